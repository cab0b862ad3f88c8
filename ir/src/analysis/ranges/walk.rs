//! One walk of the range analysis over the dominator tree, given assumptions about the phis of loop headers.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::{Range, Ranges};
use crate::analysis::{Cfg, Dominators, Induction, ScopedTable};
use crate::{
    Atom, BlockId, Const, Function, Memory, MemoryAccess, Op, Repr, SSADef, SsaId, Statement, StmtId, Symbol, Type,
};

/// How many levels of `and`, `or` and `not` in a branch's condition are looked through.
const MAX_CONDITION_DEPTH: usize = 3;

/// The range of a number. None stands for a double that may not be whole.
type Known = Option<Range>;

fn join(a: Known, b: Known) -> Known {
    Some(a?.join(b?))
}

fn is_within(inner: Known, outer: Known) -> bool {
    outer.is_none_or(|outer| inner.is_some_and(|inner| inner.is_within(outer)))
}

/// The range that each phi of a loop header is taken to have.
#[derive(Default)]
pub struct Assumptions {
    ranges: IndexMap<SsaId, Known, FxBuildHasher>,
    is_pessimistic: bool,
    induction: Option<Rc<Induction>>,
}

impl Assumptions {
    pub fn new(induction: Option<Rc<Induction>>) -> Assumptions {
        Assumptions { induction, ..Assumptions::default() }
    }

    pub fn pessimistic() -> Assumptions {
        Assumptions { is_pessimistic: true, ..Assumptions::default() }
    }

    /// Whether every input of every phi has stayed within the phi's assumed range.
    pub fn cover(&self, walk: &Walk<'_>) -> bool {
        self.ranges.iter().all(|(&phi, &assumed)| is_within(walk.inputs_of(phi), assumed))
    }

    pub fn widen(&mut self, walk: &Walk<'_>) {
        for (&phi, assumed) in &mut self.ranges {
            *assumed = walk.widen(phi, *assumed);
        }
    }

    /// Assumes exactly what has arrived at each phi. Returns whether that is less than before for any.
    pub fn narrow(&mut self, walk: &Walk<'_>) -> bool {
        let mut has_narrowed = false;
        for (&phi, assumed) in &mut self.ranges {
            has_narrowed |= std::mem::replace(assumed, walk.inputs_of(phi)) != *assumed;
        }
        has_narrowed
    }
}

/// What one edge of a branch shows about values.
type Constraints = SmallVec<[(SsaId, Range); 4]>;

pub struct Walk<'a> {
    function: &'a Function,
    block: BlockId,
    defined: SecondaryMap<SsaId, Known>,
    narrowed: ScopedTable<'a, SsaId, Range>,
    /// For each phi, the join of the inputs that have arrived so far.
    inputs: SecondaryMap<SsaId, Option<Known>>,
    uses: Vec<((StmtId, SsaId), Range)>,
    decided: SecondaryMap<SsaId, Option<bool>>,
}

impl<'a> Walk<'a> {
    pub fn run(function: &'a Function, cfg: &Cfg, dominators: &'a Dominators, assumed: &mut Assumptions) -> Walk<'a> {
        let mut walk = Walk {
            function,
            block: function.entry(),
            defined: SecondaryMap::new(),
            narrowed: ScopedTable::new(dominators),
            inputs: SecondaryMap::new(),
            uses: Vec::new(),
            decided: SecondaryMap::new(),
        };
        for &param in function.params() {
            walk.defined[param] = Range::of_type(function.type_of(param));
        }
        for &block in dominators.preorder() {
            walk.block = block;
            if let &[from] = cfg.predecessors(block) {
                let constraints = walk.constraints_on_edge(from, block);
                constraints.into_iter().for_each(|(value, range)| walk.learn(value, range));
            }
            let heads_cycle = cfg.heads_cycle(block);
            for id in function.statements(block) {
                match function[id].as_op() {
                    Some((op, operands)) => walk.visit_operation(id, op, operands),
                    None if function[id].is_phi() => walk.visit_phi(function.def(id), heads_cycle, assumed),
                    None => walk.feed_successors(),
                }
            }
        }
        walk
    }

    pub fn finish(self) -> Ranges {
        Ranges { of_values: self.defined, of_uses: self.uses.into_iter().collect(), decided: self.decided }
    }

    fn inputs_of(&self, phi: SsaId) -> Known {
        self.within_type(phi, self.inputs[phi].flatten())
    }

    /// Combines a range with that of the value's type.
    fn within_type(&self, value: SsaId, range: Known) -> Known {
        let of_type = Range::of_type(self.function.type_of(value));
        of_type.zip(range).map(|(of_type, range)| of_type.meet(range)).or(of_type).or(range)
    }

    fn widen(&self, phi: SsaId, assumed: Known) -> Known {
        let widened = assumed.zip(self.inputs_of(phi)).map(|(assumed, arrived)| assumed.widen(arrived));
        let is_double = self.function.type_of(phi).repr() == Repr::Num;
        self.within_type(phi, widened.filter(|range| !is_double || range.is_within(Range::EXACT)))
    }

    fn visit_phi(&mut self, phi: &SSADef, heads_cycle: bool, assumptions: &mut Assumptions) {
        if !is_number(phi.typ) {
            return;
        }
        // The preorder has visited every predecessor but those on back edges.
        let entering = self.inputs_of(phi.id);
        self.defined[phi.id] = if !heads_cycle {
            entering
        } else if assumptions.is_pessimistic {
            Range::of_type(phi.typ)
        } else {
            let assumed = assumptions.ranges.entry(phi.id).or_insert(entering);
            *assumed = self.widen(phi.id, *assumed);
            let induction = assumptions.induction.as_ref().filter(|_| phi.typ.repr() == Repr::Int);
            let counted = induction.and_then(|induction| induction.range_of_counter(self.block, phi.id, entering?));
            assumed.map(|assumed| counted.map_or(assumed, |counted| assumed.meet(counted)))
        };
    }

    fn feed_successors(&mut self) {
        let function = self.function;
        for successor in function.distinct_successors(self.block) {
            if function.phis(successor).next().is_none() {
                continue;
            }
            let constraints = self.constraints_on_edge(self.block, successor);
            for (phi, input) in function.phi_inputs(self.block, successor) {
                if !is_number(function.type_of(phi)) {
                    continue;
                }
                let on_edge = constraints.iter().filter(|&&(value, _)| input == value.into());
                let range = self.range_of(input).map(|range| on_edge.fold(range, |range, &(_, by)| range.meet(by)));
                self.inputs[phi] = Some(self.inputs[phi].map_or(range, |earlier| join(earlier, range)));
            }
        }
    }

    /// The range of an operand here, from its definition and from the branches that have tested it.
    fn tested_range_of(&mut self, atom: Atom) -> Known {
        match atom {
            Atom::Value(value) => self.defined[value].map(|own| self.narrowed.get(value, self.block).unwrap_or(own)),
            _ => atom.as_whole().map(Range::single),
        }
    }

    /// As [`Walk::tested_range_of`]. For `x + c` it also uses what has been learnt of `x` since the sum was computed.
    fn range_of(&mut self, atom: Atom) -> Known {
        let own = self.tested_range_of(atom)?;
        let Some((base, offset)) = self.function.offset_of(atom) else { return Some(own) };
        let shifted = self.tested_range_of(base).and_then(|base| Range::apply(Op::Add, base, Range::single(offset)));
        Some(shifted.map_or(own, |shifted| own.meet(shifted)))
    }

    fn learn(&mut self, value: SsaId, range: Range) {
        if let Some(old) = self.tested_range_of(value.into()).filter(|&old| old.meet(range) != old) {
            self.narrowed.insert(value, self.block, old.meet(range));
        }
    }

    fn constraints_on_edge(&mut self, from: BlockId, to: BlockId) -> Constraints {
        let mut constraints = Constraints::new();
        if let Statement::Branch(condition, [yes, no]) = self.function[self.function.terminator(from)]
            && yes != no
        {
            self.add_constraints(condition, to == yes, MAX_CONDITION_DEPTH, &mut constraints);
        }
        constraints
    }

    fn add_constraints(&mut self, condition: Atom, holds: bool, depth: usize, constraints: &mut Constraints) {
        match (self.function.made_by(condition), holds) {
            (Some((Op::Not, &[inner])), _) if depth > 0 => self.add_constraints(inner, !holds, depth - 1, constraints),
            (Some((Op::And, parts)), true) | (Some((Op::Or, parts)), false) if depth > 0 => {
                parts.iter().for_each(|&part| self.add_constraints(part, holds, depth - 1, constraints));
            }
            (Some((op, &[left, right])), _) => {
                let (Some(a), Some(b)) = (self.range_of(left), self.range_of(right)) else { return };
                let (relation, a) = match op {
                    Op::Below if holds && b.low >= 0 => (Some(Op::Lt), a.meet(Range::NON_NEGATIVE)),
                    Op::Below if a.low >= 0 && b.low >= 0 => (Some(Op::Ge), a),
                    _ if holds => (Some(op), a),
                    _ => (op.negated(), a),
                };
                if let Some((relation, swapped)) = relation.zip(relation.and_then(Op::swapped)) {
                    self.constrain(left, a.restrict(relation, b), constraints);
                    self.constrain(right, b.restrict(swapped, a), constraints);
                }
            }
            _ => {}
        }
    }

    /// A constraint on `x + c` is one on `x` too, unless subtracting `c` again may wrap around. So is one on an
    /// extension of `x` that has changed no bit.
    fn constrain(&self, atom: Atom, range: Range, constraints: &mut Constraints) {
        constraints.extend(atom.as_value().map(|value| (value, range)));
        if let Some((Op::SignExtend, &[Atom::Value(source), Atom::Const(Const::Int(bits @ 1..63))])) =
            self.function.made_by(atom)
            && range.low >= 0
            && self.defined[source].is_some_and(|own| own.is_within(Range::with_bits_of(1 << (bits - 1))))
        {
            constraints.push((source, range));
        }
        if let Some((Atom::Value(base), offset)) = self.function.offset_of(atom) {
            constraints.extend(Range::apply(Op::Sub, range, Range::single(offset)).map(|range| (base, range)));
        }
    }

    fn visit_operation(&mut self, id: StmtId, op: Op, operands: &[Atom]) {
        let &SSADef { id: value, typ, .. } = self.function.def(id);
        if !is_number(typ) && typ != Type::BOOL && MemoryAccess::by(op, operands).is_none() {
            return;
        }
        let mut ranges = [None; 2];
        for (range, &operand) in ranges.iter_mut().zip(operands) {
            *range = self.range_of(operand);
            if let (Atom::Value(used), Some(range)) = (operand, *range)
                && self.defined[used] != Some(range)
            {
                self.uses.push(((id, used), range));
            }
        }
        if typ == Type::BOOL {
            self.decided[value] = self.decide(op, operands, ranges);
            return;
        }
        if !is_number(typ) {
            return;
        }
        let computed = match op {
            _ if op.is_copy() => ranges[0].filter(|_| self.function.type_of(operands[0]).repr() == typ.repr()),
            _ if typ.repr() == Repr::Int => self.of_integer(op, operands, ranges),
            _ => of_double(op, ranges).filter(|range| range.is_within(Range::EXACT)),
        };
        self.defined[value] = self.within_type(value, computed);

        // A claim that a converted integer is whole is also a claim about the integer.
        if let (Op::Assume, Some(claimed)) = (op, Range::of_type(typ).filter(|_| typ.repr() == Repr::Num))
            && let Some((Op::ToNum, &[Atom::Value(integer), _])) = self.function.made_by(operands[0])
            && self.function.type_of(integer).repr() == Repr::Int
        {
            self.learn(integer, claimed);
        }
    }

    fn decide(&self, op: Op, operands: &[Atom], [left, right]: [Known; 2]) -> Option<bool> {
        let (Op::Is, &[number, Atom::Symbol(Symbol::Type(tested))]) = (op, operands) else {
            return Range::compare(op, left?, right?);
        };
        let typ = left.filter(|_| self.function.type_of(number).repr() == Repr::Num)?.double_type();
        if typ.is_within(tested) { Some(true) } else { (!typ.overlaps(tested)).then_some(false) }
    }

    fn of_integer(&self, op: Op, operands: &[Atom], [left, right]: [Known; 2]) -> Known {
        match op {
            Op::ListLen | Op::StrLen => Some(Range::LENGTH),
            Op::ToInt if self.function.type_of(operands[0]).is_within(Type::UNSIGNED) => {
                left.or(Some(Range::NON_NEGATIVE))
            }
            Op::ToInt => left,
            Op::MemSize => Some(Range { low: 0, high: Memory::LIMIT as i64 }),
            Op::Rotate32 | Op::ToBits32 => Some(Range::with_bits_of(u32::MAX.into())),
            Op::LeadingZeros | Op::TrailingZeros | Op::CountOnes => Some(Range { low: 0, high: 64 }),
            _ if let Some(load) = MemoryAccess::by(op, operands) => {
                i64::try_from(load.mask()).ok().map(Range::with_bits_of)
            }
            Op::Select => join(left, right),
            Op::Neg => Range::apply(Op::Sub, Range::single(0), left?),
            _ => Range::apply(op, left?, right?),
        }
    }
}

fn is_number(typ: Type) -> bool {
    matches!(typ.repr(), Repr::Int | Repr::Num)
}

/// The range of a double. Where the result may be -0, as that of `0 * -1` is, there is none.
fn of_double(op: Op, [left, right]: [Known; 2]) -> Known {
    let a = left?;
    match op {
        Op::ToNum | Op::Floor | Op::Ceil | Op::Round => left,
        Op::Abs => Some(Range { low: 0, high: i64::try_from(a.magnitude()).ok()? }),
        Op::Neg if !a.contains(0) => Range::apply(Op::Sub, Range::single(0), a),
        Op::Select => join(left, right),
        Op::Add | Op::Sub => Range::apply(op, a, right?),
        Op::Mul => {
            let gives_minus_zero = |a: Range, b: Range| a.contains(0) && b.low < 0;
            let b = right.filter(|&b| !gives_minus_zero(a, b) && !gives_minus_zero(b, a))?;
            Range::apply(op, a, b)
        }
        Op::Rem if a.low >= 0 => Range::apply(op, a, right?),
        _ => None,
    }
}
