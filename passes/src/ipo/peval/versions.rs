//! The versions of each merge point, and the choice of the version in which a path continues.
//!
//! Paths share a version, whose entry state is generalised to cover them all, unless that would lose one of two things:
//!
//! - A *key value*. That is a constant from which an index into static data is computed, or a cursor into a structure
//!   of virtual objects. So an interpreter's loop gets a version for each instruction, while a plain counter becomes a
//!   phi.
//! - A virtual object that is allocated in each iteration of a loop. So a path on which the object escapes does not
//!   force the other paths to materialise it.

use std::cell::RefCell;
use std::iter::once;
use std::rc::Rc;

use irtool_ir::analysis::{Analyses, Analysis, Liveness, Loops, Node};
use irtool_ir::{BlockId, Const, FuncId, Function, Place, SsaId, StmtId, Type};
use rustc_hash::FxHashMap;

use super::evaluator::{Evaluator, OverBudget};
use super::heap::{AllocationSite, Heap, PartialValue};
use super::residual::ProgramPoint;
use super::state::{ConstantVariable, State};
use super::unfolding::ContextId;

/// An index into [`Evaluator::versions`].
pub type VersionId = usize;

/// The version in which the function starts.
pub const ENTRY_VERSION: VersionId = 0;

/// The most versions that one merge point may have.
const MAX_VERSIONS: usize = 512;
/// The most versions of one merge point that may have the same key values.
const MAX_SIBLINGS: usize = 8;
/// A loop that gets this many versions in a row without reading static data has run out of it.
const MAX_IDLE_VERSIONS: usize = 8;

/// The identity of a static value or a virtual object, by which code can be specialised.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SpecializationKey {
    Const(Const),
    Object(AllocationSite),
}

impl SpecializationKey {
    pub fn of(value: PartialValue, heap: &Heap) -> Option<SpecializationKey> {
        match value {
            PartialValue::Static(constant) => Some(SpecializationKey::Const(constant)),
            PartialValue::Virtual(object) => Some(SpecializationKey::Object(heap[object].allocated_at)),
            PartialValue::Dynamic(_) => None,
        }
    }
}

/// A value or variable of the source, and what it holds in one version.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct KeyValue {
    pub node: Node,
    key: SpecializationKey,
}

/// What tells the versions of a merge point apart.
#[derive(Default)]
pub struct VersionKey {
    pub values: Vec<KeyValue>,
    /// For each loop-variant value: its type if it is a virtual object or `()`, and otherwise `any`.
    object_types: Vec<Type>,
}

/// A value of the source that is live at a merge point.
#[derive(Clone, Copy)]
pub struct LiveValue {
    pub context: ContextId,
    pub function: FuncId,
    pub value: SsaId,
    /// Whether the value is computed within the innermost loop around the merge point. Without a loop, every value is.
    is_loop_variant: bool,
}

/// A loop of the source, in one context.
#[derive(Clone, Copy)]
struct SourceLoop {
    context: ContextId,
    header: BlockId,
}

/// A point where paths meet: the start of a block, or the statement after an unfolded call that has several returns.
pub struct MergePoint {
    /// What each value of a state here stands for. The innermost shadow frame comes first.
    pub live: Rc<[LiveValue]>,
    /// The innermost loop around the point, which may be in a caller.
    enclosing_loop: Option<SourceLoop>,
    pub versions: Vec<VersionId>,
    pub last_walked: Option<VersionId>,
    /// The evaluator's count of static reads when it first came here.
    static_reads_before: usize,
    /// Whether the point heads a loop whose first iteration read no static data. Unrolling that loop gains nothing.
    is_dynamic_loop: bool,
    /// The evaluator's count of static reads when a back edge made each of its versions.
    static_reads_at_versions: Vec<usize>,
}

pub struct Version {
    pub point: ProgramPoint,
    pub entry_state: State,
    pub key: VersionKey,
    /// The first block of the version's residual code. It is None until the version has been evaluated.
    pub block: Option<BlockId>,
    /// The edges from that code to other versions.
    pub exits: Vec<Exit>,
}

impl Version {
    pub fn new(point: ProgramPoint, entry_state: State, key: VersionKey) -> Version {
        Version { point, entry_state, key, block: None, exits: Vec::new() }
    }
}

/// An edge from a residual block to a version. Its jump is emitted only by linking, once the target's phis are final.
pub struct Exit {
    pub from: BlockId,
    pub state: State,
    pub to: VersionId,
}

/// The order of the worklist. A point comes after the points that lead to it, and a loop comes before what follows it.
/// It is the position of the block in each shadow frame, outermost first, and then the position within the block.
pub type Priority = Vec<usize>;

impl Evaluator<'_> {
    pub fn priority(&self, point: ProgramPoint) -> Priority {
        let block_position = |point: ProgramPoint| {
            let function = self.body(point.context);
            1 + self.analysis::<Loops>(function).position(function.block_of(point.id))
        };
        let function = self.body(point.context);
        let starts_block = function.first_after_phis(function.block_of(point.id)) == point.id;
        let within_block = if starts_block { 0 } else { usize::MAX };
        let mut priority: Priority = once(within_block).chain(self.call_stack(point).map(block_position)).collect();
        priority.reverse();
        priority
    }

    /// The merge point at a point, which is added if it is new.
    pub fn merge_point(&mut self, point: ProgramPoint) -> &mut MergePoint {
        if !self.merge_points.contains_key(&point) {
            self.merge_points.insert(point, self.new_merge_point(point));
        }
        &mut self.merge_points[&point]
    }

    fn new_merge_point(&self, point: ProgramPoint) -> MergePoint {
        let mut live = Vec::new();
        let mut enclosing_loop = None;
        for ProgramPoint { context, id } in self.call_stack(point) {
            let function = self.body(context);
            let loops = self.analysis::<Loops>(function);
            let header = loops.innermost(function.block_of(id));
            // A caller resumes after its call, whose result does not exist yet.
            let is_caller = context != point.context;
            let resumes_at = if is_caller { function.next(id).expect("a terminator follows") } else { id };
            let pending_result = is_caller.then(|| function.def(id).id);
            for &value in self.analysis::<StatementLiveness>(function).live_before(function, resumes_at).iter() {
                if Some(value) != pending_result {
                    let is_in_loop = header.is_none_or(|header| loops.contains(header, function.home(value)));
                    let is_loop_variant = enclosing_loop.is_none() && is_in_loop;
                    live.push(LiveValue { context, function: function.id, value, is_loop_variant });
                }
            }
            enclosing_loop = enclosing_loop.or(header.map(|header| SourceLoop { context, header }));
        }
        MergePoint {
            live: live.into(),
            enclosing_loop,
            versions: Vec::new(),
            last_walked: None,
            static_reads_before: self.static_reads,
            is_dynamic_loop: false,
            static_reads_at_versions: Vec::new(),
        }
    }

    /// Returns the version in which a path continues, after generalising that version to cover the path's state.
    pub fn arrive(&mut self, point: ProgramPoint, state: &State, is_back_edge: bool) -> Result<VersionId, OverBudget> {
        self.spend(state.all_values().count())?;
        let merge_point = &mut self.merge_points[&point];
        merge_point.is_dynamic_loop |= is_back_edge && merge_point.static_reads_before == self.static_reads;
        let merge_point = &self.merge_points[&point];
        // Key values are discovered during evaluation, so the key of the version that was just walked may be stale.
        if let Some(walked) = merge_point.last_walked {
            self.versions[walked].key = self.version_key(merge_point, &self.versions[walked].entry_state);
        }

        let existing = self.find_version(merge_point, state, is_back_edge);
        // A new version generalises the state with itself, which turns its dynamic values into phis.
        let old = existing.map_or(state, |id| &self.versions[id].entry_state);
        let matching = old.match_objects(state);
        match existing {
            Some(id) if old.covers(state, &matching, &self.code) => return Ok(id),
            None if merge_point.versions.len() >= MAX_VERSIONS => return Err(OverBudget),
            _ => {}
        }
        let bounds = merge_point.live.iter().map(|live| self.bodies[live.function].type_of(live.value));
        let entry_state = old.generalize(state, &matching, bounds, &mut self.code, self.symbols);
        let key = self.version_key(merge_point, &entry_state);
        let version = Version::new(point, entry_state, key);

        let id = existing.unwrap_or(self.versions.len());
        if existing.is_some() {
            self.versions[id] = version;
        } else {
            self.versions.push(version);
            let merge_point = &mut self.merge_points[&point];
            merge_point.versions.push(id);
            merge_point.static_reads_at_versions.extend(is_back_edge.then_some(self.static_reads));
            if merge_point.static_reads_at_versions.iter().nth_back(MAX_IDLE_VERSIONS) == Some(&self.static_reads) {
                return Err(OverBudget);
            }
        }
        self.worklist.insert((self.priority(point), id));
        Ok(id)
    }

    /// The existing version that a state must share. It is None if the state deserves a new one.
    fn find_version(&self, merge_point: &MergePoint, state: &State, is_back_edge: bool) -> Option<VersionId> {
        let key = self.version_key(merge_point, state);
        let has_same_key_values = |&id: &VersionId| self.versions[id].key.values == key.values;
        let siblings: Vec<VersionId> = merge_point.versions.iter().copied().filter(has_same_key_values).collect();
        if siblings.is_empty() && is_back_edge && merge_point.is_dynamic_loop {
            return merge_point.last_walked;
        }
        let exact = siblings.iter().find(|&&id| self.versions[id].key.object_types == key.object_types);
        exact.or(siblings.get(MAX_SIBLINGS - 1)).copied()
    }

    fn version_key(&self, merge_point: &MergePoint, state: &State) -> VersionKey {
        let mut key = VersionKey { values: self.key_values_in_memory(state), object_types: Vec::new() };
        let mut is_referenced = vec![false; state.heap.len()];
        for object in state.heap.objects().flat_map(|object| &object.items).filter_map(|item| item.as_object()) {
            is_referenced[object] = true;
        }
        for (live, &value) in merge_point.live.iter().zip(&state.values) {
            let node = Node::Value(live.function, live.value);
            let is_key = match value {
                // A cursor moves through a structure that was allocated before the loop.
                PartialValue::Virtual(object) => {
                    let is_new = |source_loop| self.is_allocated_in(state.heap[object].allocated_at, source_loop);
                    live.is_loop_variant
                        && is_referenced[object]
                        && !self.feedback.generalized.contains(&node)
                        && !merge_point.enclosing_loop.is_some_and(is_new)
                }
                _ => self.feedback.is_key(node),
            };
            if is_key {
                key.values.extend(SpecializationKey::of(value, &state.heap).map(|key| KeyValue { node, key }));
            }
            if live.is_loop_variant {
                let keeps_type = matches!(value, PartialValue::Virtual(_) | PartialValue::UNIT);
                key.object_types.push(if keeps_type { state.heap.type_of(value, &self.code) } else { Type::ANY });
            }
        }
        key
    }

    /// The key values among the fields of virtual objects, and among the variables that are known to hold constants.
    fn key_values_in_memory(&self, state: &State) -> Vec<KeyValue> {
        let mut key_values = Vec::new();
        let mut add_if_key = |place: Place, constant: Const| {
            let node = Node::Place(place);
            if self.feedback.is_key(node) {
                key_values.push(KeyValue { node, key: SpecializationKey::Const(constant) });
            }
        };
        for object in state.heap.objects() {
            for (index, item) in object.items.iter().enumerate() {
                if let (Some(field), Some(constant)) = (object.field(index, self.symbols), item.as_const()) {
                    add_if_key(Place::Field(field), constant);
                }
            }
        }
        for &ConstantVariable { variable, constant } in &state.variables {
            add_if_key(variable.place, constant);
        }
        key_values
    }

    fn is_allocated_in(&self, site: AllocationSite, SourceLoop { context, header }: SourceLoop) -> bool {
        let function = self.body(context);
        let Some(point) = self.call_stack(site.point).find(|point| point.context == context) else { return false };
        self.analysis::<Loops>(function).contains(header, function.block_of(point.id))
    }
}

/// Liveness at single statements. Each answer is kept, since a call is asked about for every merge point in its callee.
struct StatementLiveness {
    blocks: Rc<Liveness>,
    statements: RefCell<FxHashMap<StmtId, Rc<[SsaId]>>>,
}

impl Analysis for StatementLiveness {
    fn compute(function: &Function, analyses: &mut Analyses) -> StatementLiveness {
        StatementLiveness { blocks: analyses.get(function), statements: RefCell::default() }
    }
}

impl StatementLiveness {
    /// The values that are live just before a statement, in ascending order.
    fn live_before(&self, function: &Function, start: StmtId) -> Rc<[SsaId]> {
        let compute = || {
            let block = function.block_of(start);
            let mut live = self.blocks.live_out(function, block);
            for id in function.statements_backwards(block).take_while(|&id| id != start).chain([start]) {
                if let Some(def) = function[id].as_def() {
                    live.remove(&def.id);
                }
                live.extend(function[id].uses());
            }
            let mut live: Vec<SsaId> = live.into_iter().collect();
            live.sort_unstable();
            live.into()
        };
        self.statements.borrow_mut().entry(start).or_insert_with(compute).clone()
    }
}
