//! Loop-invariant code motion: hoists to a loop's preheader the statements that have the same result in every
//! iteration.
//!
//! A statement is invariant if its operands are defined outside the loop, and if [`ModRef`] shows that the loop does
//! not write the memory that it reads. Inner loops are done first, so a statement can rise through a whole nest.
//! Nothing is hoisted out of a loop that yields, because keeping a value across a yield costs more than most
//! operations do.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Dominators, Footprint, Loops, ModRef, Region};
use irtool_ir::{BlockId, Function, Module, Op, Position, Role, Scope, StmtId, Symbols};

use crate::analysis::types::{Certainty, Prediction};
use crate::utils::make_preheader;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_module("licm", "Hoists loop-invariant operations and reads out of loops", run).needs(&["ssa"]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let modref = context.analyses.of_module::<ModRef>(module);
    let types = module.uses_any(&[Op::ListGet]).then(|| Prediction::new(module, Certainty::Certain, context.analyses));
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let loops = context.analyses.get::<Loops>(function);
        for &header in loops.headers() {
            make_preheader(function, &cfg, &loops, header);
        }
        let hoister = Hoister {
            symbols: &module.symbols,
            modref: &modref,
            types: types.as_ref(),
            cfg: &context.analyses.get(function),
            dominators: &context.analyses.get(function),
            loops: &context.analyses.get(function),
        };
        hoister.hoist_all(function);
    }
}

struct Hoister<'a> {
    symbols: &'a Symbols,
    modref: &'a ModRef,
    /// None if the module has no `list_get`.
    types: Option<&'a Prediction>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
}

impl Hoister<'_> {
    fn hoist_all(&self, function: &mut Function) {
        let mut of_inner_loops: SecondaryMap<BlockId, Vec<Footprint>> = SecondaryMap::new();
        for &header in self.loops.headers() {
            let statements: Vec<StmtId> =
                self.loops.own_blocks(header).flat_map(|block| function.statements(block)).collect();
            let scope = Scope { symbols: self.symbols, function };
            let inner = std::mem::take(&mut of_inner_loops[header]);
            let footprint = self.modref.footprint(statements.iter().map(|&id| (scope, id)), &inner);
            let preheader = self.loops.preheader(self.cfg, header).expect("every loop has been given one");
            for id in statements.into_iter().filter(|_| !footprint.yields) {
                let scope = Scope { symbols: self.symbols, function };
                if self.is_invariant(scope, header, &footprint, id) && self.pays(scope, header, id) {
                    function.move_to(id, Position::Before(function.terminator(preheader)));
                }
            }
            if let Some(outer) = self.loops.parent(header) {
                of_inner_loops[outer].push(footprint);
            }
        }
    }

    fn is_invariant(&self, scope: Scope<'_>, header: BlockId, footprint: &Footprint, id: StmtId) -> bool {
        let statement = &scope.function[id];
        let facts = scope.facts_of(statement);
        let is_unwritten = |region| !footprint.writes.overlaps(region);
        statement.as_op().is_some()
            && statement.uses().all(|value| !self.loops.contains(header, scope.function.home(value)))
            && (facts.is_speculatable() || self.is_proved_list_get(scope.function, id))
            && (facts.is_pure()
                || self.modref.region_loaded(scope, statement).is_some_and(is_unwritten)
                || self.lists_read_by_extern(scope, id).is_some_and(|lists| lists.into_iter().all(is_unwritten)))
    }

    /// Whether a statement is a `list_get` whose declared type includes both its default value and every item that its
    /// list can ever hold. That type is then right on every path, so the statement may move above a branch.
    fn is_proved_list_get(&self, function: &Function, id: StmtId) -> bool {
        let (Some((Op::ListGet, &[list, _, default])), Some(types)) = (function[id].as_op(), self.types) else {
            return false;
        };
        let items = types.of(types.items_of(function.id, list));
        // Inference reports the item type `never` for a list that it has not seen, so `never` proves nothing.
        !items.is_never() && items.join(function.type_of(default)).is_within(function.def(id).typ)
    }

    /// The regions that a call of an `argmem` extern reads. It is None for any other statement.
    fn lists_read_by_extern(&self, scope: Scope<'_>, id: StmtId) -> Option<Vec<Region>> {
        let (Op::Call, _) = scope.function[id].as_op()? else { return None };
        self.modref.footprint([(scope, id)], []).reads.regions().map(<[Region]>::to_vec)
    }

    fn pays(&self, scope: Scope<'_>, header: BlockId, id: StmtId) -> bool {
        let function = scope.function;
        // An operation that consumes an operand, such as `concat`, stays in the loop. Its result then has one owner,
        // so the next operation can reuse the string's memory.
        if scope.expected(&function[id]).iter().any(|operand| operand.is_consumed()) {
            return false;
        }
        let block = function.block_of(id);
        // A plain load is worth hoisting even if some iterations skip it. At worst its value is spilled, and the reload
        // costs no more than the original load.
        let is_plain_load = function[id].as_op().is_some_and(|(op, _)| {
            !op.info().facts.reads.is_empty()
                && op.info().roles.iter().all(|role| matches!(role, Role::Name | Role::Container))
        });
        let runs_every_time =
            || self.loops.latches(self.cfg, header).all(|latch| self.dominators.dominates(block, latch));
        (is_plain_load && !function.is_cold(block)) || runs_every_time()
    }
}
