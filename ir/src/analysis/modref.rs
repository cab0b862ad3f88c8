//! Mod/ref analysis: which regions of memory a statement may read or write, callees included.
//!
//! Memory is divided into disjoint [`Region`]s: one for each global, one for each field of a shape, one for the linear
//! memory, and two for each alias class of lists, its items and its length. What a statement touches comes from the
//! operation table. A call has its callee's [`Footprint`], and those are computed bottom-up over the call graph.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{AliasClass, AliasClasses, Analyses, CallGraph, ModuleAnalysis};
use crate::{Atom, Effects, Facts, FuncId, Module, Op, Place, Regions, Role, Scope, Statement, StmtId, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Region {
    Place(Place),
    /// The linear memory.
    Memory,
    Items(AliasClass),
    Length(AliasClass),
}

impl Region {
    pub fn overlaps(self, other: Region) -> bool {
        match (self, other) {
            (Region::Items(a), Region::Items(b)) | (Region::Length(a), Region::Length(b)) => a.may_alias(b),
            _ => self == other,
        }
    }
}

/// A set of more variables than this stands for all of memory, and one of more list regions for all lists. That keeps
/// the work on long call chains linear.
const MAX_REGIONS: usize = 256;

/// A set of regions.
#[derive(Clone, Debug, Default)]
pub struct RegionSet {
    is_everything: bool,
    /// Sorted, so variables and the linear memory come first, and an unknown alias class last among its kind.
    regions: Vec<Region>,
}

impl RegionSet {
    pub fn is_empty(&self) -> bool {
        !self.is_everything && self.regions.is_empty()
    }

    /// The regions of the set, or None if it is all of memory.
    pub fn regions(&self) -> Option<&[Region]> {
        (!self.is_everything).then_some(&self.regions)
    }

    pub fn overlaps(&self, region: Region) -> bool {
        let has = |region: Region| self.regions.binary_search(&region).is_ok();
        match region {
            _ if self.is_everything => true,
            Region::Place(_) | Region::Memory => has(region),
            Region::Items(AliasClass::UNKNOWN) | Region::Length(AliasClass::UNKNOWN) => {
                self.regions.iter().any(|other| other.overlaps(region))
            }
            Region::Items(_) => has(region) || has(Region::Items(AliasClass::UNKNOWN)),
            Region::Length(_) => has(region) || has(Region::Length(AliasClass::UNKNOWN)),
        }
    }

    fn add(&mut self, region: Region) {
        if self.regions.last() != Some(&region) {
            self.regions.push(region);
        }
    }

    fn add_all(&mut self, other: &RegionSet) {
        self.is_everything |= other.is_everything;
        if !self.is_everything {
            self.regions.extend(&other.regions);
        }
    }

    fn normalize(&mut self) {
        self.regions.sort_unstable();
        self.regions.dedup();
        let variables = self.regions.partition_point(|&region| region <= Region::Memory);
        self.is_everything |= variables > MAX_REGIONS;
        if self.is_everything {
            self.regions = Vec::new();
        } else if self.regions.len() - variables > MAX_REGIONS {
            let resizes = matches!(self.regions.last(), Some(Region::Length(_)));
            self.regions.truncate(variables);
            self.regions.push(Region::Items(AliasClass::UNKNOWN));
            self.regions.extend(resizes.then_some(Region::Length(AliasClass::UNKNOWN)));
        }
    }
}

/// All that some code may read and write, such as a function or a loop.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub reads: RegionSet,
    pub writes: RegionSet,
    /// Whether a `yield` can run.
    pub yields: bool,
}

impl Footprint {
    fn add_all(&mut self, other: &Footprint) {
        self.reads.add_all(&other.reads);
        self.writes.add_all(&other.writes);
        self.yields |= other.yields;
    }
}

/// A pass may keep this while it edits, as long as it makes no function touch a region that it did not touch before.
pub struct ModRef {
    pub classes: Rc<AliasClasses>,
    functions: SecondaryMap<FuncId, Rc<Footprint>>,
    /// The classes of the lists that some statement is given and writes.
    written: FxHashSet<AliasClass>,
}

impl ModuleAnalysis for ModRef {
    fn compute(module: &Module, analyses: &mut Analyses) -> ModRef {
        let classes = analyses.of_module(module);
        let mut modref = ModRef { classes, functions: SecondaryMap::new(), written: FxHashSet::default() };
        let mut written = FxHashSet::from_iter([AliasClass::OUTSIDE]);
        for component in analyses.of_module::<CallGraph>(module).bottom_up() {
            let scopes = component.iter().map(|&member| module.scope(member));
            let statements = scopes.flat_map(|scope| scope.function.all_statements().map(move |id| (scope, id)));
            let footprint = Rc::new(modref.gather(statements, [], |class| _ = written.insert(class)));
            component.iter().for_each(|&member| modref.functions[member] = footprint.clone());
        }
        modref.written = written;
        modref
    }
}

/// Which of the two sets of a statement's facts, or of a footprint, a question is about.
#[derive(Clone, Copy)]
enum Mode {
    Read,
    Write,
}

impl ModRef {
    pub fn of_function(&self, function: FuncId) -> &Footprint {
        &self.functions[function]
    }

    /// The footprint of some statements, joined with footprints that are known already, such as those of inner loops.
    pub fn footprint<'a>(
        &'a self,
        statements: impl IntoIterator<Item = (Scope<'a>, StmtId)>,
        known: impl IntoIterator<Item = &'a Footprint>,
    ) -> Footprint {
        self.gather(statements, known, |_| {})
    }

    /// Whether the lists of a class stay as they are made. The host and externs can write only the outside class.
    pub fn is_immutable(&self, class: AliasClass) -> bool {
        class != AliasClass::UNKNOWN && !self.written.contains(&class)
    }

    fn gather<'a>(
        &'a self,
        statements: impl IntoIterator<Item = (Scope<'a>, StmtId)>,
        known: impl IntoIterator<Item = &'a Footprint>,
        mut note_written: impl FnMut(AliasClass),
    ) -> Footprint {
        let mut footprint = Footprint::default();
        let mut callees = Vec::new();
        for (scope, id) in statements {
            let statement = &scope.function[id];
            if let Some((callee, _)) = statement.as_call() {
                callees.push(callee);
            } else if let Some((op, operands)) = statement.as_op() {
                let facts = scope.facts(op, operands);
                footprint.yields |= facts.effects.contains(Effects::YIELDS);
                for (set, regions) in [(&mut footprint.reads, facts.reads), (&mut footprint.writes, facts.writes)] {
                    set.is_everything |= regions.contains(Regions::ALL);
                    self.for_each_region(scope, op, operands, regions, |region| set.add(region));
                }
            }
        }
        for region in &footprint.writes.regions {
            if let Region::Items(class) = region {
                note_written(*class);
            }
        }
        callees.sort_unstable();
        callees.dedup();
        let of_callees = callees.into_iter().map(|callee| self.of_function(callee));
        of_callees.chain(known).for_each(|other| footprint.add_all(other));
        footprint.reads.normalize();
        footprint.writes.normalize();
        footprint
    }

    pub fn may_read(&self, scope: Scope<'_>, statement: &Statement, region: Region) -> bool {
        self.touches(scope, statement, region, Mode::Read)
    }

    pub fn may_write(&self, scope: Scope<'_>, statement: &Statement, region: Region) -> bool {
        self.touches(scope, statement, region, Mode::Write)
    }

    /// Whether a region must be up to date before a statement: the statement may read it, or the host may, because
    /// the run ends or is suspended there. That holds at every call, since a call can exhaust the stack.
    pub fn may_observe(&self, scope: Scope<'_>, statement: &Statement, region: Region) -> bool {
        scope.facts_of(statement).may_leave() || self.may_read(scope, statement, region)
    }

    pub fn may_write_any(&self, scope: Scope<'_>, statement: &Statement) -> bool {
        match statement.as_call() {
            Some((callee, _)) => !self.of_function(callee).writes.is_empty(),
            None => !scope.facts_of(statement).writes.is_empty(),
        }
    }

    /// The one region that decides the result of a statement whose only effect is to read. It is None for any other
    /// statement, and for a load of a `const` or of a slot.
    pub fn region_loaded(&self, scope: Scope<'_>, statement: &Statement) -> Option<Region> {
        let (op, operands) = statement.as_op()?;
        let Facts { reads, effects, .. } = scope.facts(op, operands);
        if effects != Effects::READS || op.info().facts.reads.contains(Regions::ALL) {
            return None;
        }
        let class = || self.class_of(scope, operands[0]);
        if reads.contains(Regions::VARIABLE) {
            Place::accessed_by(op, operands).map(Region::Place)
        } else if reads.contains(Regions::MEMORY) {
            Some(Region::Memory)
        } else if reads.contains(Regions::ITEMS) {
            // Whatever changes a length counts as writing the items too.
            Some(Region::Items(class()))
        } else {
            Some(Region::Length(class()))
        }
    }

    /// A cast that is newer than the analysis still has the class of its operand.
    fn class_of(&self, scope: Scope<'_>, list: Atom) -> AliasClass {
        self.classes.of_operand(scope.function.id, scope.function.copy_source(list))
    }

    fn touches(&self, scope: Scope<'_>, statement: &Statement, region: Region, mode: Mode) -> bool {
        if let Some((callee, _)) = statement.as_call() {
            return match mode {
                Mode::Read => self.of_function(callee).reads.overlaps(region),
                Mode::Write => self.of_function(callee).writes.overlaps(region),
            };
        }
        let Some((op, operands)) = statement.as_op() else { return false };
        let regions = match mode {
            Mode::Read => scope.facts(op, operands).reads,
            Mode::Write => scope.facts(op, operands).writes,
        };
        let mut touches = regions.contains(Regions::ALL);
        self.for_each_region(scope, op, operands, regions, |touched| touches |= touched.overlaps(region));
        touches
    }

    /// Turns the table's regions, which are relative to the operands, into those of the module.
    fn for_each_region(
        &self,
        scope: Scope<'_>,
        op: Op,
        operands: &[Atom],
        regions: Regions,
        mut visit: impl FnMut(Region),
    ) {
        if regions.contains(Regions::VARIABLE)
            && let Some(place) = Place::accessed_by(op, operands)
        {
            visit(Region::Place(place));
        }
        if regions.contains(Regions::MEMORY) {
            visit(Region::Memory);
        }
        if !regions.intersects(Regions::LIST) {
            return;
        }
        for (index, &operand) in operands.iter().enumerate() {
            let is_container = matches!(op.role(index), Role::Container | Role::Passed);
            if is_container && scope.function.type_of(operand).overlaps(Type::LIST) {
                let class = self.class_of(scope, operand);
                if regions.contains(Regions::ITEMS) {
                    visit(Region::Items(class));
                }
                if regions.contains(Regions::LENGTH) {
                    visit(Region::Length(class));
                }
            }
        }
    }
}
