//! Keeps unboxed variables in registers, by a dataflow analysis of which variables' values are available.
//!
//! A load or a store makes a variable available, and a statement that may write it makes it unavailable. If a
//! variable is available at every latch of a loop, the pass adds a load before the loop (a *preload*), which makes the
//! variable available at the header too. Values that may be on the heap stay in memory, because a copy in a register could need a
//! `retain` and a `release`.

use cranelift_entity::SecondaryMap;
use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use irtool_ir::analysis::{Analyses, Cfg, Dataflow, Dominators, MemorySsa, ModRef, Solution};
use irtool_ir::{Atom, BlockId, Function, Op, Position, Repr, Rhs, Scope, SlotId, Statement, StmtId, Symbols};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::utils::{Variable, VariableAccess, promote_slots};

/// Only this many variables are tracked in one function, so that the work stays in proportion to its size.
const MAX_VARIABLES: usize = 256;

pub fn keep_variables(
    function: &mut Function,
    symbols: &Symbols,
    modref: &ModRef,
    memory: &MemorySsa<'_>,
    analyses: &mut Analyses,
) {
    let scope = Scope { symbols, function };
    let Some(mut availability) = Availability::new(scope, modref, memory) else { return };
    let cfg = analyses.get::<Cfg>(function);
    let mut solution = Solution::of(&availability, function, &cfg);
    if availability.plan_preloads(scope, &cfg, &analyses.get(function), &solution) {
        solution = Solution::of(&availability, function, &cfg);
    }
    let redundant = availability.redundant_loads(function, &cfg, &solution);
    if !redundant.is_empty() {
        availability.shadow_with_slots(function, symbols, &redundant);
        promote_slots(function, analyses);
    }
}

/// What one statement does to the set of available variables. A variable is an index into `Availability::variables`.
#[derive(Clone, Copy, Default)]
struct Transfer {
    loads: Option<u8>,
    /// The variables that the statement may write, as an index into `Availability::kill_sets`.
    kills: Option<u32>,
    makes_available: Option<u8>,
}

struct Availability {
    /// The variables that the function loads.
    variables: IndexSet<Variable, FxBuildHasher>,
    transfers: SecondaryMap<StmtId, Transfer>,
    kill_sets: IndexSet<FixedBitSet, FxBuildHasher>,
    /// The variables to load at the end of each block that enters a loop.
    preloads: SecondaryMap<BlockId, Vec<usize>>,
}

/// The variable whose value a statement loads, stores or casts, together with that value. None if the value may be on
/// the heap.
fn known_value(scope: Scope<'_>, memory: &MemorySsa<'_>, id: StmtId) -> Option<(Variable, Atom)> {
    let function = scope.function;
    let (variable, value) = match function[id].as_op()? {
        // A cast of a loaded value says what the variable holds, unless the variable has been written since.
        (op, &[source]) if op.is_copy() && op != Op::Box => {
            let load = function.definition(function.copy_source(source).as_value()?)?;
            let variable = VariableAccess::load(scope, load)?.variable;
            let is_current = memory.is_unchanged(scope, variable.region(), memory.before(load), memory.before(id));
            is_current.then_some((variable, function.def(id).id.into()))?
        }
        _ => VariableAccess::of(scope, id).map(|access| (access.variable, access.value))?,
    };
    (!function.type_of(value).is_counted()).then_some((variable, value))
}

impl Availability {
    /// None if no variable that the function loads can ever be available.
    fn new(scope: Scope<'_>, modref: &ModRef, memory: &MemorySsa<'_>) -> Option<Availability> {
        let function = scope.function;
        let mut availability = Availability {
            variables: IndexSet::default(),
            transfers: SecondaryMap::new(),
            kill_sets: IndexSet::default(),
            preloads: SecondaryMap::new(),
        };
        for id in function.all_statements() {
            if let Some(load) = VariableAccess::load(scope, id) {
                if availability.variables.len() < MAX_VARIABLES {
                    availability.variables.insert(load.variable);
                }
                availability.transfers[id].loads = availability.index_of(load.variable);
            }
        }
        let mut can_gain = false;
        for id in function.all_statements().filter(|_| !availability.variables.is_empty()) {
            let known = known_value(scope, memory, id).and_then(|(variable, _)| availability.index_of(variable));
            availability.transfers[id].makes_available = known;
            can_gain |= known.is_some();
        }
        can_gain.then(|| availability.with_kills(scope, modref))
    }

    fn index_of(&self, variable: Variable) -> Option<u8> {
        self.variables.get_index_of(&variable).map(|index| index as u8)
    }

    fn with_kills(mut self, scope: Scope<'_>, modref: &ModRef) -> Availability {
        let function = scope.function;
        // What a statement kills depends only on its operation and on the variable or callee that it names.
        let mut cache = FxHashMap::default();
        for id in function.all_statements().filter(|&id| modref.may_write_any(scope, &function[id])) {
            let statement = &function[id];
            let key = (statement.as_op().map(|(op, _)| op), statement.operands().find_map(Atom::as_symbol));
            let set = *cache.entry(key).or_insert_with(|| {
                let is_killed = |&index: &usize| modref.may_write(scope, statement, self.variables[index].region());
                let (set, _) = self.kill_sets.insert_full((0..self.variables.len()).filter(is_killed).collect());
                set as u32
            });
            self.transfers[id].kills = Some(set);
        }
        self
    }

    /// Plans a preload of each variable that is available at every latch of a loop. Returns whether it planned any.
    fn plan_preloads(
        &mut self,
        scope: Scope<'_>,
        cfg: &Cfg,
        dominators: &Dominators,
        solution: &Solution<FixedBitSet>,
    ) -> bool {
        let is_available =
            |block: BlockId, index: usize| solution.leaving(block).is_some_and(|set| set.contains(index));
        let mut has_planned = false;
        for &header in cfg.order().iter().filter(|&&block| cfg.heads_cycle(block)) {
            let (latches, entrances): (Vec<BlockId>, Vec<BlockId>) =
                cfg.predecessors(header).iter().partition(|&&from| cfg.is_back_edge(from, header));
            for index in solution.leaving(latches[0]).into_iter().flat_map(FixedBitSet::ones) {
                let variable = self.variables[index];
                let home = variable.holder_value().map(|holder| scope.function.home(holder));
                let suits = scope.symbols.cell(variable.place).typ.repr() != Repr::Boxed
                    && home.is_none_or(|home| home != header && dominators.dominates(home, header))
                    && latches.iter().all(|&latch| is_available(latch, index));
                for &entrance in entrances.iter().filter(|&&entrance| suits && !is_available(entrance, index)) {
                    self.preloads[entrance].push(index);
                    has_planned = true;
                }
            }
        }
        has_planned
    }

    /// The loads of available variables, each with its variable's index.
    fn redundant_loads(
        &self,
        function: &Function,
        cfg: &Cfg,
        solution: &Solution<FixedBitSet>,
    ) -> Vec<(StmtId, usize)> {
        let mut redundant = Vec::new();
        let mut available = self.boundary();
        for &block in cfg.order() {
            available.clone_from(solution.entering(block).expect("the block is reachable"));
            for id in function.statements(block) {
                let loaded = self.transfers[id].loads.map(usize::from);
                redundant.extend(loaded.filter(|&index| available.contains(index)).map(|index| (id, index)));
                self.transfer(function, id, &mut available);
            }
        }
        redundant
    }

    /// Gives a slot to each variable that has a redundant load, so that SSA construction finds the values.
    fn shadow_with_slots(&self, function: &mut Function, symbols: &Symbols, redundant: &[(StmtId, usize)]) {
        let mut slots: Vec<Option<SlotId>> = vec![None; self.variables.len()];
        let mut replaced = cranelift_entity::EntitySet::new();
        for &(load, index) in redundant {
            let cell = symbols.cell(self.variables[index].place);
            let slot = *slots[index].get_or_insert_with(|| function.add_slot(&cell.name, cell.typ));
            function.set_rhs(load, Rhs::op(Op::Load, &[slot.into()]));
            replaced.insert(load);
        }
        for id in function.all_statements().filter(|&id| !replaced.contains(id)).collect::<Vec<_>>() {
            if let Some(slot) = self.transfers[id].makes_available.and_then(|index| slots[usize::from(index)]) {
                let stored = VariableAccess::store(Scope { symbols, function }, id);
                let value = stored.map_or(function.def(id).id.into(), |store| store.value);
                function.insert(Position::After(id), Statement::Assign(slot, value));
            }
        }
        for (block, indices) in self.preloads.iter() {
            for (index, slot) in indices.iter().filter_map(|&index| Some((index, slots[index]?))) {
                let end = Position::Before(function.terminator(block));
                let value = function.insert_def(end, function.slots[slot].typ, self.variables[index].load());
                function.insert(end, Statement::Assign(slot, value.into()));
            }
        }
    }
}

impl Dataflow for Availability {
    type Fact = FixedBitSet;

    fn boundary(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.variables.len())
    }

    fn join(&self, available: &mut FixedBitSet, other: &FixedBitSet) {
        available.intersect_with(other);
    }

    fn transfer(&self, function: &Function, id: StmtId, available: &mut FixedBitSet) {
        let Transfer { kills, makes_available, .. } = self.transfers[id];
        kills.inspect(|&set| available.difference_with(&self.kill_sets[set as usize]));
        available.extend(makes_available.map(usize::from));
        if function.next(id).is_none() {
            let block = function.block_of(id);
            // A cold block with only a jump is a side exit. No variable is available after it, because otherwise the
            // fast path would hold values in registers only to save loads in the general code.
            if function.is_cold(block)
                && function.first_after_phis(block) == id
                && matches!(function[id], Statement::Jump(_))
            {
                available.clear();
            }
            available.extend(self.preloads[block].iter().copied());
        }
    }
}
