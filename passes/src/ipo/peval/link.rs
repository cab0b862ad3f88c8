//! Links the residual code of the versions, and turns it into a function.

use cranelift_entity::EntitySet;
use irtool_ir::analysis::Cfg;
use irtool_ir::{Atom, BlockId, Function, LocId, Position, Rhs, SSADef, SsaId, Statement, Type};
use rustc_hash::FxHashMap;

use super::evaluator::Evaluator;
use super::remarks::EscapeReason;
use super::residual::{Emitter, ProgramPoint};
use super::state::PhiInput;
use super::unfolding::ContextId;
use super::versions::{ENTRY_VERSION, Exit, VersionId};
use crate::utils::{CloneMap, Simplifier, inlined_at, tidy};

/// The phis of the first block of each version that some edge goes to.
type Phis = FxHashMap<BlockId, Vec<SSADef>>;

/// For a location of the source in a context, the location that it has in the residual function.
type Locations = FxHashMap<(ContextId, Option<LocId>), Option<LocId>>;

/// The part of the residual code that the entry reaches.
pub struct Linked {
    /// The entry block comes first.
    pub blocks: Vec<BlockId>,
    phis: Phis,
    /// The number of statements, without phis and jumps.
    pub size: usize,
}

impl Linked {
    /// Whether a block starts a version that some edge goes to.
    pub fn starts_used_version(&self, block: BlockId) -> bool {
        self.phis.contains_key(&block)
    }
}

impl Evaluator<'_> {
    /// Adds the edges between the versions that the entry reaches, and finds the reachable blocks.
    pub fn link(&mut self) -> Linked {
        let mut phis = Phis::default();
        let mut pending = vec![ENTRY_VERSION];
        while let Some(version) = pending.pop() {
            for exit in std::mem::take(&mut self.versions[version].exits) {
                if !phis.contains_key(&self.first_block(exit.to)) {
                    pending.push(exit.to);
                }
                self.link_exit(exit, &mut phis);
            }
        }

        let mut linked = Linked { blocks: vec![self.first_block(ENTRY_VERSION)], phis, size: 0 };
        let mut visited = EntitySet::new();
        for next in 0.. {
            let Some(&block) = linked.blocks.get(next) else { break };
            let statements = &self.code.blocks[block].statements;
            let targets = statements.last().map_or(&[][..], |(terminator, _)| terminator.targets());
            for &target in targets {
                if visited.insert(target) {
                    linked.blocks.push(target);
                }
            }
            linked.size += statements.len() - usize::from(targets.len() == 1);
        }
        linked
    }

    fn first_block(&self, version: VersionId) -> BlockId {
        self.versions[version].block.expect("every version has been evaluated")
    }

    /// Ends an exit's block: materialises the objects that the target takes in phis, and jumps to the target.
    fn link_exit(&mut self, Exit { from, mut state, to }: Exit, phis: &mut Phis) {
        let target = self.first_block(to);
        let inputs = self.versions[to].entry_state.phi_inputs(&state, &self.code);
        let empty_phi = |&PhiInput { phi, .. }: &PhiInput| SSADef {
            id: phi,
            typ: self.code.type_of(phi.into()),
            rhs: Rhs::Phi(Vec::new()),
        };
        let phis = phis.entry(target).or_insert_with(|| inputs.iter().map(empty_phi).collect());
        let mut emitter = Emitter { code: &mut self.code, block: from, point: self.versions[to].point };
        for (phi, PhiInput { value, .. }) in phis.iter_mut().zip(inputs) {
            let input = state.heap.materialize(value, EscapeReason::Merged, &mut emitter, self.symbols);
            if let Rhs::Phi(phi_inputs) = &mut phi.rhs {
                phi_inputs.push((from, input));
            }
        }
        emitter.emit(Statement::Jump(target));
    }

    /// Moves the linked code into an empty function, and simplifies that.
    pub fn finish(mut self, linked: Linked, mut function: Function) -> Function {
        let mut clones = CloneMap::default();
        clones.values.extend(self.code.params().zip(function.params().iter().map(|&param| param.into())));
        self.add_blocks(&linked, &mut function, &mut clones);
        self.add_statements(linked, &mut function, &mut clones);

        let simplifier = Simplifier::new(self.externs);
        simplifier.run(&mut function, self.symbols, |_, _| {}).expect("the built-in rules are right");
        let analyses = self.analyses.into_inner();
        tidy(&mut function, analyses);
        function.lay_out(analyses.get::<Cfg>(&function).order());
        function
    }

    fn add_blocks(&self, linked: &Linked, function: &mut Function, clones: &mut CloneMap) {
        clones.blocks.insert(linked.blocks[0], function.entry());
        for &block in &linked.blocks[1..] {
            let start = self.code.blocks[block].start;
            let source = self.body(start.context);
            let clone = function.add_block_at_end();
            if let Some(label) = source.label(source.block_of(start.id)).filter(|&label| label != "entry") {
                function.set_label(clone, label);
            }
            function.set_cold(clone, self.call_stack(start).any(|point| self.is_cold(point)));
            clones.blocks.insert(block, clone);
        }
    }

    fn is_cold(&self, point: ProgramPoint) -> bool {
        let source = self.body(point.context);
        source.is_cold(source.block_of(point.id))
    }

    /// Every value is added before any statement is, since a phi may use a value that is defined later.
    fn add_statements(&mut self, mut linked: Linked, function: &mut Function, clones: &mut CloneMap) {
        let phi_names = self.phi_names();
        let mut statements = Vec::new();
        for &block in &linked.blocks {
            let start = self.code.blocks[block].start;
            let phis = linked.phis.remove(&block).into_iter().flatten().map(|phi| (Statement::Def(phi), start));
            for (statement, point) in phis.chain(std::mem::take(&mut self.code.blocks[block].statements)) {
                if let Some(def) = statement.as_def() {
                    let name = phi_names.get(&def.id).map(String::as_str).or_else(|| self.source_name(def, point));
                    clones.add_value(function, def.id, name);
                }
                statements.push((block, statement, point));
            }
        }
        let mut locations = Locations::default();
        for (block, statement, point) in statements {
            let id = function.insert(Position::End(clones.block(block)), clones.remap(statement));
            function.set_location(id, self.inlined_location(point, &mut locations));
        }
    }

    /// Names each phi after the value or the field that it holds.
    fn phi_names(&self) -> FxHashMap<SsaId, String> {
        let mut names = FxHashMap::default();
        for version in &self.versions[ENTRY_VERSION + 1..] {
            let live = self.merge_points[&version.point].live.iter();
            let value_names = live.map(|live| self.bodies[live.function].name(live.value));
            let item_names = version.entry_state.heap.objects().flat_map(|object| {
                (0..object.items.len()).map(|index| match object.field(index, self.symbols) {
                    Some(field) => self.symbols.fields[field].cell.name.rsplit('.').next(),
                    None => Some("item"),
                })
            });
            for (name, value) in value_names.chain(item_names).zip(version.entry_state.all_values()) {
                if let (Some(name), Some(Atom::Value(phi))) = (name, value.as_atom()) {
                    names.insert(phi, name.to_owned());
                }
            }
        }
        names
    }

    /// The name of the source's definition at a point, if a residual definition is that same operation.
    fn source_name(&self, def: &SSADef, point: ProgramPoint) -> Option<&str> {
        let source = self.body(point.context);
        let (source_op, _) = source[point.id].as_op()?;
        let is_same_operation = matches!(def.rhs, Rhs::Op(op, _) if op == source_op);
        if is_same_operation && def.typ != Type::UNIT { source.name(source.def(point.id).id) } else { None }
    }

    /// The location that inlining would give the statement at a point.
    fn inlined_location(&mut self, point: ProgramPoint, locations: &mut Locations) -> Option<LocId> {
        let source = self.body(point.context);
        let own = source.location(point.id);
        let Some(call) = self.contexts[point.context].call else { return own };
        if let Some(&location) = locations.get(&(point.context, own)) {
            return location;
        }
        let of_call = self.inlined_location(call, locations);
        let is_primitive = self.symbols.funcs[source.id].inline;
        let location = match own {
            Some(own) if !is_primitive => inlined_at(self.symbols, own, of_call),
            _ => of_call,
        };
        locations.insert((point.context, own), location);
        location
    }
}
