//! Float-to-integer conversion of arithmetic: computes whole doubles as integers, where that saves work.
//!
//! ```text
//! %i: unsigned = phi [entry: 0.0], [body: %next]        %i = phi [entry: 0], [body: %next]
//! %r = rem %i, 3.0                                      %r = rem %i, 3
//! %next = add %i, 1.0                                   %next = add %i, 1
//! ```
//!
//! It starts from the operations that are much cheaper on integers: a conversion to an index, and a remainder by a
//! constant. From those it works back through arithmetic and phis, as far as [`Ranges`] shows the doubles to be whole.
//! Each such double gets an integer *shadow*. Doubles add and multiply whole numbers exactly up to 2^53, so up to
//! there the shadow is equal to its double. Wherever the double is still needed, it is converted from its shadow, and
//! the old arithmetic is left for `dce`.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::{Cfg, Loops, Range, Ranges};
use irtool_ir::{Atom, Function, Op, Position, Repr, Rhs, SSADef, SsaId, Statement, StmtId, Symbol, Symbols, Type};

use crate::rules::exact_reciprocal;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("integers", "Replaces whole doubles with integers where they feed an index or a remainder", run)
        .also_called(&["float2int"])
        .needs(&["ssa"]);

const EXACT: f64 = (1_u64 << 53) as f64;
const WITHOUT_WRAPPING: f64 = (1_u64 << 62) as f64;

/// The integer that is computed beside a double.
#[derive(Clone, Copy)]
struct Shadow {
    integer: Atom,
    /// A bound on its magnitude. From [`EXACT`] on, the shadow can only show that the double is too large to be whole.
    bound: f64,
    /// Whether the double may be -0 where the shadow is 0.
    may_hide_sign: bool,
}

impl Shadow {
    fn within(range: Range, integer: Atom) -> Shadow {
        Shadow { integer, bound: range.magnitude() as f64, may_hide_sign: false }
    }

    fn is_exact(&self) -> bool {
        self.bound < EXACT
    }
}

fn run(function: &mut Function, _: &mut Symbols, context: &mut PassContext<'_>) {
    if !function.uses(Op::ToInt) && !function.uses(Op::Rem) {
        return;
    }
    let cfg = context.analyses.get::<Cfg>(function);
    let ranges = context.analyses.get::<Ranges>(function);
    let statements: Vec<StmtId> = cfg.order().iter().flat_map(|&block| function.statements(block)).collect();
    let loops = context.analyses.get::<Loops>(function);
    let mut rewriter = Rewriter { function, ranges: &ranges, loops: &loops, shadows: SecondaryMap::new() };
    let wanted = rewriter.find_wanted();
    let mut phis = Vec::new();
    for &id in &statements {
        match rewriter.function[id].as_def().map(|def| def.id).filter(|&value| wanted.contains(value)) {
            Some(_) if rewriter.function[id].is_phi() => phis.extend(rewriter.shadow_phi(id)),
            Some(value) => rewriter.shadows[value] = rewriter.derive(id),
            None => rewriter.rewrite_test(id),
        }
    }
    phis.into_iter().for_each(|(phi, shadow)| rewriter.feed_shadow_phi(phi, shadow));
    statements.into_iter().for_each(|id| rewriter.convert_back(id));
}

struct Rewriter<'a> {
    function: &'a mut Function,
    ranges: &'a Ranges,
    loops: &'a Loops,
    shadows: SecondaryMap<SsaId, Option<Shadow>>,
}

impl Rewriter<'_> {
    /// The range of a double that is known to be whole.
    fn range_of(&self, atom: Atom) -> Option<Range> {
        self.ranges.of(self.function, atom).filter(|_| self.function.type_of(atom).repr() == Repr::Num)
    }

    /// Whether an operand of a statement is a finite double whose sign is plus.
    fn is_unsigned(&self, user: StmtId, atom: Atom) -> bool {
        self.function.type_of(atom).is_within(Type::UNSIGNED)
            || self.ranges.at(self.function, user, atom).is_some_and(|range| range.low >= 0)
    }

    /// The doubles that should have a shadow, if they can.
    fn find_wanted(&self) -> EntitySet<SsaId> {
        let function = &*self.function;
        let indices = function.find(Op::ToInt).flat_map(|id| function[id].uses());
        let remainders = function.find(Op::Rem).map(|id| function.def(id).id).filter(|&remainder| {
            let is_by_constant = matches!(function.made_by(remainder.into()), Some((_, [_, Atom::Const(_)])));
            let dividend = function.made_by(remainder.into()).and_then(|(_, operands)| self.range_of(operands[0]));
            is_by_constant && dividend.is_some_and(|range| range.low >= 0)
        });
        let mut pending: Vec<SsaId> = indices.chain(remainders).collect();
        let mut wanted = EntitySet::new();
        while let Some(value) = pending.pop() {
            let Some(id) = function.definition(value).filter(|_| wanted.insert(value)) else { continue };
            let follows_operands = match function[id].as_op() {
                Some((op, _)) => matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Floor | Op::Assume),
                None => self.range_of(value.into()).is_some(),
            };
            if follows_operands {
                pending.extend(function[id].uses().filter(|&operand| function.type_of(operand).is_within(Type::NUM)));
            }
        }
        wanted
    }

    /// Gives a whole phi a shadow with no inputs yet, and returns the two statements.
    fn shadow_phi(&mut self, phi: StmtId) -> Option<(StmtId, StmtId)> {
        let value = self.function.def(phi).id;
        let range = self.range_of(value.into())?;
        let integer = self.function.insert_def(Position::After(phi), Type::INT, Rhs::Phi(Vec::new()));
        self.shadows[value] = Some(Shadow::within(range, integer.into()));
        Some((phi, self.function.definition(integer)?))
    }

    fn feed_shadow_phi(&mut self, phi: StmtId, shadow: StmtId) {
        for (from, input) in self.function[phi].as_phi().unwrap_or_default().to_vec() {
            let integer = self.shadow(input).map(|shadow| shadow.integer).unwrap_or_else(|| {
                let end = Position::Before(self.function.terminator(from));
                self.function.insert_op(end, Type::INT, Op::ToInt, &[input])
            });
            self.function.add_phi_input(shadow, from, integer);
        }
    }

    /// The shadow of an operand. A whole double that has none gets one by conversion, just after its definition.
    fn shadow(&mut self, atom: Atom) -> Option<Shadow> {
        let Atom::Value(value) = atom else {
            let range = self.range_of(atom)?;
            return Some(Shadow::within(range, range.low.into()));
        };
        if let (None, Some(range)) = (self.shadows[value], self.range_of(atom)) {
            self.shadows[value] = Some(Shadow::within(range, self.convert(value)));
        }
        self.shadows[value]
    }

    fn convert(&mut self, whole: SsaId) -> Atom {
        if let Some((Op::ToNum, &[integer, _])) = self.function.made_by(whole.into())
            && self.function.type_of(integer).repr() == Repr::Int
        {
            return integer;
        }
        let start = Position::Start(self.function.entry());
        let position = self.function.definition(whole).map_or(start, |id| self.function.just_after(id));
        self.function.insert_op(position, Type::INT, Op::ToInt, &[whole.into()])
    }

    fn exact_shadow(&mut self, atom: Atom) -> Option<Shadow> {
        self.shadow(atom).filter(Shadow::is_exact)
    }

    /// Computes the shadow of an operation from the shadows of its operands.
    fn derive(&mut self, id: StmtId) -> Option<Shadow> {
        let &SSADef { id: value, typ, .. } = self.function.def(id);
        let shadow = match self.function[id].as_op()? {
            (Op::ToNum, &[integer, _]) if self.function.type_of(integer).repr() == Repr::Int => {
                Shadow::within(self.range_of(value.into())?, integer)
            }
            (Op::Assume, &[Atom::Value(source)]) => self.shadows[source]?,
            (Op::Floor, &[number]) => self.derive_floor(id, number)?,
            (op @ (Op::Add | Op::Sub | Op::Mul | Op::Rem), &[left, right]) if typ.is_within(Type::NUM) => {
                self.derive_arithmetic(id, op, left, right)?
            }
            _ => return None,
        };
        Some(match self.range_of(value.into()) {
            Some(range) => Shadow { bound: shadow.bound.min(range.magnitude() as f64), may_hide_sign: false, ..shadow },
            None => shadow,
        })
    }

    fn derive_arithmetic(&mut self, id: StmtId, op: Op, left: Atom, right: Atom) -> Option<Shadow> {
        let (a, b) = (self.exact_shadow(left)?, self.exact_shadow(right)?);
        let is_positive = |atom: Atom| atom.as_num().is_some_and(|number| number > 0.0);
        let (bound, may_hide_sign) = match op {
            Op::Mul if is_positive(left) || is_positive(right) => {
                (a.bound * b.bound, a.may_hide_sign || b.may_hide_sign)
            }
            Op::Mul => (a.bound * b.bound, !self.is_unsigned(id, left) || !self.is_unsigned(id, right)),
            // Only a remainder by a constant pays, because the back ends turn that into a multiplication.
            Op::Rem if is_positive(right) => (b.bound, !self.is_unsigned(id, left)),
            Op::Rem => return None,
            _ => (a.bound + b.bound, a.may_hide_sign),
        };
        if bound > WITHOUT_WRAPPING {
            return None;
        }
        let integer = self.function.insert_op(Position::Before(id), Type::INT, op, &[a.integer, b.integer]);
        Some(Shadow { integer, bound, may_hide_sign })
    }

    /// Below 2^53 a quotient never rounds up to a whole number, so its floor is the quotient of integer division.
    fn derive_floor(&mut self, id: StmtId, number: Atom) -> Option<Shadow> {
        let before = Position::Before(id);
        if let Some((dividend, divisor)) = self.as_natural_quotient(number)
            && let Some(shadow) = self.exact_shadow(dividend)
        {
            let integer = self.function.insert_op(before, Type::INT, Op::Div, &[shadow.integer, divisor.into()]);
            return Some(Shadow { integer, bound: shadow.bound / divisor as f64, may_hide_sign: false });
        }
        if !self.is_unsigned(id, number) {
            return None;
        }
        let integer = self.function.insert_op(before, Type::INT, Op::ToInt, &[number]);
        Some(Shadow { integer, bound: f64::MAX, may_hide_sign: false })
    }

    /// The dividend and the divisor of a division of an unsigned double by a positive whole constant.
    fn as_natural_quotient(&self, number: Atom) -> Option<(Atom, i64)> {
        let division = self.function.definition(number.as_value()?)?;
        let (dividend, divisor) = match self.function[division].as_op()? {
            (Op::Div, &[dividend, divisor]) => (dividend, divisor.as_num()?),
            (Op::Mul, &[dividend, factor]) => (dividend, exact_reciprocal(factor.as_num()?)?),
            _ => return None,
        };
        let suits = self.is_unsigned(division, dividend) && divisor > 0.0 && Type::of_num(divisor) == Type::NATURAL;
        suits.then_some((dividend, divisor as i64))
    }

    /// Makes a conversion, a type test or a comparison use the shadows that its operands have.
    fn rewrite_test(&mut self, id: StmtId) {
        let existing = |atom: Atom| self.shadows[atom.as_value()?];
        match self.function[id].as_op() {
            Some((Op::ToInt, &[number])) => {
                if let Some(shadow) = existing(number).filter(Shadow::is_exact) {
                    self.function.replace_def(id, shadow.integer);
                }
            }
            Some((Op::Is, &[number, Atom::Symbol(Symbol::Type(typ))])) if self.function.def(id).typ == Type::BOOL => {
                if let Some(shadow) = existing(number).filter(|shadow| !shadow.may_hide_sign) {
                    self.rewrite_type_test(id, shadow.integer, typ);
                }
            }
            Some((op, &[left, right])) if op.swapped().is_some() && existing(left).or(existing(right)).is_some() => {
                if let Some((a, b)) = self.exact_shadow(left).zip(self.exact_shadow(right)) {
                    self.function.set_rhs(id, Rhs::op(op, &[a.integer, b.integer]));
                } else if self.shadows_exactly(left) {
                    self.compare_with_invariant(id, op, left, right);
                } else if let Some(swapped) = op.swapped().filter(|_| self.shadows_exactly(right)) {
                    self.compare_with_invariant(id, swapped, right, left);
                }
            }
            _ => {}
        }
    }

    fn shadows_exactly(&self, atom: Atom) -> bool {
        atom.as_value().and_then(|value| self.shadows[value]).is_some_and(|shadow| shadow.is_exact())
    }

    /// Compares a whole double with any other double as integers, if the other can be rounded before the loop.
    fn compare_with_invariant(&mut self, id: StmtId, op: Op, whole: Atom, bound: Atom) {
        let rounding = match op {
            Op::Lt | Op::Ge => Op::Ceil,
            Op::Le | Op::Gt => Op::Floor,
            _ => return,
        };
        let (Some(value), Some(header)) = (bound.as_value(), self.loops.innermost(self.function.block_of(id))) else {
            return;
        };
        if self.loops.contains(header, self.function.home(value))
            || !self.function.type_of(bound).is_within(Type::ORDERED)
        {
            return;
        }
        let Some(shadow) = self.shadow(whole) else { return };
        // The conversion saturates, far beyond any exact shadow. `licm` hoists it.
        let rounded = self.function.insert_op(Position::Before(id), Type::NUM, rounding, &[bound]);
        let integer = self.function.insert_op(Position::Before(id), Type::INT, Op::ToInt, &[rounded]);
        self.function.set_rhs(id, Rhs::op(op, &[shadow.integer, integer]));
    }

    fn rewrite_type_test(&mut self, id: StmtId, integer: Atom, typ: Type) {
        let Range { low, high } = match typ {
            Type::WHOLE => Range::WHOLE,
            Type::NATURAL => Range { low: 0, ..Range::WHOLE },
            Type::UNSIGNED => return self.function.set_rhs(id, Rhs::op(Op::Ge, &[integer, 0.into()])),
            _ => return,
        };
        let above_low = self.function.insert_op(Position::Before(id), Type::INT, Op::Sub, &[integer, low.into()]);
        self.function.set_rhs(id, Rhs::op(Op::Below, &[above_low, (high - low + 1).into()]));
    }

    /// Redefines a whole double as the conversion of its shadow, unless the shadow is a conversion of the double.
    fn convert_back(&mut self, id: StmtId) {
        let Some(&SSADef { id: value, typ, .. }) = self.function[id].as_def().filter(|_| self.function.contains(id))
        else {
            return;
        };
        let Some((shadow, range)) = self.shadows[value].zip(self.range_of(value.into())) else { return };
        let is_converted = matches!(self.function[id].as_op(), Some((Op::ToNum, _)));
        if is_converted || matches!(self.function.made_by(shadow.integer), Some((Op::ToInt, _))) {
            return;
        }
        if self.function[id].is_phi() {
            let position = self.function.just_after(id);
            self.function.move_to(id, position);
        }
        let double =
            self.function.insert_op(Position::Before(id), Type::FINITE, Op::ToNum, &[shadow.integer, 0.0.into()]);
        let narrowed = Some(typ.meet(range.double_type())).filter(|typ| !typ.is_never()).unwrap_or(typ);
        self.function
            .replace(id, Statement::Def(SSADef { id: value, typ: narrowed, rhs: Rhs::op(Op::Assume, &[double]) }));
    }
}
