//! Sparse conditional constant propagation (Wegman and Zadeck, 1991).
//!
//! The analysis is optimistic. It assumes that each block is unreachable and each value undefined until it finds
//! otherwise, and a phi ignores the edges that are not taken. So, unlike `fold`, it can prove that a loop-carried
//! value is constant:
//!
//! ```text
//! loop:  %x = phi [entry: 1], [loop: %y]      ; 1
//!        %y = mul %x, %x                      ; 1
//! ```

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::{Atom, BlockId, Const, Function, Rhs, SSADef, SsaId, Statement, StmtId, Symbols};
use irtool_runtime::Extern;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::utils::{evaluate, remove_unreachable};
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("sccp", "Propagates constants along the edges that can be taken, also around loops", run)
        .needs(&["ssa"]);

#[derive(Clone, Copy, Default, PartialEq)]
enum Lattice {
    #[default]
    Undefined,
    Constant(Const),
    Varying,
}

impl Lattice {
    fn meet(self, other: Lattice) -> Lattice {
        match (self, other) {
            (Lattice::Undefined, known) | (known, Lattice::Undefined) => known,
            _ if self == other => self,
            _ => Lattice::Varying,
        }
    }
}

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let values = Solver::solve(function, symbols, context.externs);
    for id in function.all_statements().collect::<Vec<_>>() {
        if let Some(def) = function[id].as_def()
            && let Lattice::Constant(constant) = values[def.id]
        {
            function.replace_def(id, constant.into());
        }
    }
    for block in function.blocks().collect::<Vec<_>>() {
        let terminator = &function[function.terminator(block)];
        let selector = terminator.operands().next().and_then(Atom::as_const);
        if let Some(target) = selector.and_then(|constant| terminator.target_for(constant)) {
            function.set_terminator(block, Statement::Jump(target));
        }
    }
    remove_unreachable(function, context.analyses);
}

struct Solver<'a> {
    function: &'a Function,
    symbols: &'a mut Symbols,
    externs: &'a [Extern],
    values: SecondaryMap<SsaId, Lattice>,
    reached: EntitySet<BlockId>,
    taken: FxHashSet<(BlockId, BlockId)>,
    pending: Vec<StmtId>,
}

impl Solver<'_> {
    fn solve(function: &Function, symbols: &mut Symbols, externs: &[Extern]) -> SecondaryMap<SsaId, Lattice> {
        let mut solver = Solver {
            function,
            symbols,
            externs,
            values: SecondaryMap::new(),
            reached: EntitySet::new(),
            taken: FxHashSet::default(),
            pending: Vec::new(),
        };
        function.params().iter().for_each(|&param| solver.values[param] = Lattice::Varying);
        solver.reach(function.entry());
        while let Some(id) = solver.pending.pop() {
            match function[id].as_def() {
                Some(def) => solver.visit_definition(def),
                None => solver.visit_terminator(id),
            }
        }
        solver.values
    }

    fn of(&self, atom: Atom) -> Lattice {
        match atom {
            Atom::Value(value) => self.values[value],
            Atom::Const(constant) => Lattice::Constant(constant),
            Atom::Symbol(_) => Lattice::Varying,
        }
    }

    /// A block is visited whole when it is first reached. Each further edge into it changes only its phis.
    fn reach(&mut self, block: BlockId) {
        if self.reached.insert(block) {
            self.pending.extend(self.function.statements_backwards(block));
        } else {
            self.pending.extend(self.function.phis(block));
        }
    }

    fn visit_terminator(&mut self, id: StmtId) {
        let terminator = &self.function[id];
        let from = self.function.block_of(id);
        let sole_target = match terminator.operands().next().map(|selector| self.of(selector)) {
            Some(Lattice::Undefined) => return,
            Some(Lattice::Constant(constant)) => terminator.target_for(constant),
            _ => None,
        };
        for &to in terminator.targets().iter().filter(|&&to| sole_target.is_none_or(|sole| sole == to)) {
            if self.taken.insert((from, to)) {
                self.reach(to);
            }
        }
    }

    fn visit_definition(&mut self, def: &SSADef) {
        let old = self.values[def.id];
        if old == Lattice::Varying {
            return;
        }
        self.values[def.id] = match old.meet(self.compute(def)) {
            // A constant outside the declared type comes from a failing cast or a false claim, which must not fold.
            Lattice::Constant(constant) if !constant.typ().is_within(def.typ) => Lattice::Varying,
            new => new,
        };
        if self.values[def.id] != old {
            let users = self.function.users(def.id).into_iter();
            self.pending.extend(users.filter(|&user| self.reached.contains(self.function.block_of(user))));
        }
    }

    fn compute(&mut self, def: &SSADef) -> Lattice {
        let (op, operands) = match &def.rhs {
            Rhs::Op(op, operands) if op.is_copy() => return self.of(operands[0]),
            Rhs::Op(op, operands) => (*op, operands),
            Rhs::Phi(inputs) => {
                let block = self.function.home(def.id);
                let arriving = inputs.iter().filter(|&&(from, _)| self.taken.contains(&(from, block)));
                return arriving.map(|&(_, input)| self.of(input)).fold(Lattice::Undefined, Lattice::meet);
            }
        };
        let mut constants: SmallVec<[Atom; 3]> = operands.clone();
        for operand in constants.iter_mut().filter(|operand| operand.as_value().is_some()) {
            match self.of(*operand) {
                Lattice::Constant(constant) => *operand = constant.into(),
                undefined_or_varying => return undefined_or_varying,
            }
        }
        evaluate(op, &constants, self.symbols, self.externs).map_or(Lattice::Varying, Lattice::Constant)
    }
}
