//! Lowers statements and control flow. A phi becomes a block parameter.

use indexmap::IndexMap;
use irtool_ir::analysis::Loops;
use irtool_ir::{Atom, BlockId, Statement, Type};
use irtool_runtime::native::Helper;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Emitter, Lowering, Unary, Values};

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn statement(&mut self, block: BlockId, statement: &Statement, loops: &Loops) {
        match statement {
            // An operand of type `never` has no value, so this statement never runs, and no lowering has to expect one.
            Statement::Def(def) if statement.uses().any(|value| self.type_of(value.into()).is_never()) => {
                self.values[def.id] = Some(self.e.constant(self.held(def.id), 0));
            }
            Statement::Def(def) if let Some(ty) = self.widths.of(def.id) => {
                let (op, operands) = statement.as_op().expect("phis are block parameters");
                self.values[def.id] = Some(self.narrow_operation(op, operands, ty));
            }
            Statement::Def(def) => {
                let (op, operands) = statement.as_op().expect("phis are block parameters");
                let (value, given) =
                    (self.operation(op, operands, def.typ), self.scope.result_type(op, operands, def.typ));
                // What never gives a value may be declared to give any.
                self.values[def.id] = Some(if given.is_never() { self.zero(def.typ.repr()) } else { value });
            }
            Statement::Assign(..) => unreachable!("verified: flat IR has no slots"),
            Statement::Jump(target) => {
                let is_side_exit = self.cold && !self.scope.function.is_cold(*target);
                let (target, mut arguments) = self.edge(block, *target);
                // Otherwise a value of the fast path shares a register with a phi of the general code, and is spilled
                // for the calls there.
                for argument in arguments.iter_mut().filter(|_| is_side_exit) {
                    *argument = self.e.split_live_range(*argument);
                }
                self.e.jump((target, &arguments));
            }
            &Statement::Branch(condition, [yes, no]) => {
                let condition = self.operand_as(condition, Type::BOOL);
                // Cranelift takes the second way first. If that left the loop, it would lay the loop out in pieces, and
                // compute invariants anew in the rest of it.
                let leaves = |to: BlockId| loops.innermost(block).is_some_and(|header| !loops.contains(header, to));
                let swaps = leaves(no) && !leaves(yes);
                let (condition, yes, no) =
                    if swaps { (self.e.unary(Unary::Not, condition), no, yes) } else { (condition, yes, no) };
                let (yes, no) = (self.edge(block, yes), if yes == no { None } else { Some(self.edge(block, no)) });
                match no {
                    Some(no) => self.e.branch(condition, (yes.0, &yes.1), (no.0, &no.1)),
                    None => self.e.jump((yes.0, &yes.1)),
                }
            }
            Statement::Switch(index, targets) => self.switch(block, *index, targets),
            Statement::Return(value) => {
                let value = self.outgoing(*value, self.scope.symbols.funcs[self.scope.function.id].signature.result);
                self.e.ret(value);
            }
            Statement::Trap(message) => {
                let message = self.boxed_operand(*message);
                self.helper(Helper::Trap, &[message]);
                self.leave();
            }
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> (E::Block, Values<E>) {
        match self.counting_edge(from, to) {
            Some(block) => (block, SmallVec::new()),
            None => self.direct_edge(from, to),
        }
    }

    pub(super) fn direct_edge(&mut self, from: BlockId, to: BlockId) -> (E::Block, Values<E>) {
        let function = self.scope.function;
        let argument = |(phi, input)| match self.widths.of(phi) {
            Some(ty) => self.number_in(input, ty),
            None => self.operand_as(input, function.type_of(phi)),
        };
        let arguments = function.phi_inputs(from, to).map(argument).collect();
        (self.blocks[to].expect("a successor is reachable"), arguments)
    }

    fn switch(&mut self, block: BlockId, index: Atom, targets: &[BlockId]) {
        let index = self.operand_as(index, Type::INT);
        let mut landings: IndexMap<BlockId, E::Block, FxBuildHasher> = IndexMap::default();
        let cases: Vec<E::Block> =
            targets.iter().map(|&target| *landings.entry(target).or_insert_with(|| self.block(&[], false))).collect();
        let (&default, cases) = cases.split_last().expect("verified: a target");
        self.e.switch(index, cases, default);
        for (target, landing) in landings {
            self.e.enter(landing);
            let (target, arguments) = self.edge(block, target);
            self.e.jump((target, &arguments));
        }
    }
}
