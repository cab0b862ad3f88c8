//! Writes the arithmetic of a language with 32-bit integers and single-precision floats.
//!
//! The IR has neither, so such a language masks each sum and rounds each product. The passes and the back ends look for
//! those idioms, and chance alone would seldom make one. Some are near misses, with another mask or with no rounding,
//! on which a narrowing that checks too little goes wrong.

use irtool_ir::{Access, Atom, Cell, Const, Init, Op, Statement, Type};

use super::style::Family;
use super::{Generator, Sort};
use crate::random::edge_values::{HALVES, NAN_ENCODINGS, SINGLES};

const LOW_HALF: i64 = 0xffff_ffff;
const NEAR_MISS: f64 = 0.1;

impl Generator<'_> {
    pub(super) fn narrow_arithmetic(&mut self) {
        let number = self.dice.pick(&[Type::INT, Type::INT, Type::NUM]);
        let result = match self.dice.below(10) {
            0 => return self.spread_nan(),
            1..=2 if self.may_loop() && !self.style.is_algebraic => self.carry_around_loop(number),
            3 => self.carry_through_branch(number),
            4..=5 => self.narrow_comparison(number, 1),
            _ => self.narrow_expression(number, self.dice.between(1..=2)),
        };
        self.offer(result);
        if self.dice.chance(0.5) {
            self.print(result);
        }
    }

    /// A 32-bit integer that is extended with zeros, or a single-precision float, after so many levels of operations.
    pub(super) fn narrow_expression(&mut self, number: Type, depth: usize) -> Atom {
        let Some(below) = depth.checked_sub(1) else { return self.narrow_leaf(number) };
        let left = self.narrow_expression(number, below);
        self.narrow_step(number, left, below)
    }

    fn narrow_leaf(&mut self, number: Type) -> Atom {
        let constant = match number {
            Type::INT => Const::Int(self.dice.pick(&HALVES)),
            _ => Const::num(self.dice.pick(&SINGLES)),
        };
        let wide = match self.dice.below(10) {
            0..=1 => return constant.into(),
            2..=4 => self.hidden(constant, number),
            5 if number == Type::NUM => {
                let bits = self.narrow_leaf(Type::INT);
                return self.define(Op::FromBits32, &[bits]);
            }
            5..=6 => self.load_variable(Sort::Plain(number)).unwrap_or_else(|| self.leaf(number)),
            _ => self.leaf(number),
        };
        self.narrow(number, wide)
    }

    fn narrow(&mut self, number: Type, wide: Atom) -> Atom {
        let is_near_miss = self.dice.chance(NEAR_MISS);
        match number {
            Type::INT if is_near_miss => {
                let mask = self.dice.pick(&[-1, LOW_HALF >> 1, LOW_HALF << 1, LOW_HALF << 1 | 1, 0xffff]);
                self.define(Op::BitAnd, &[wide, mask.into()])
            }
            Type::INT => self.define(Op::BitAnd, &[wide, LOW_HALF.into()]),
            _ if is_near_miss => wide,
            _ => self.define(Op::ToSingle, &[wide]),
        }
    }

    /// Applies one operation to `left`, and to a new expression of this depth.
    fn narrow_step(&mut self, number: Type, left: Atom, depth: usize) -> Atom {
        let right = self.narrow_expression(number, self.dice.between(0..=depth));
        match number {
            _ if self.dice.chance(0.1) => {
                let condition = self.narrow_comparison(number, 0);
                self.define(Op::Select, &[left, right, condition])
            }
            Type::INT => self.half_step(left, right),
            _ => self.single_step(left, right),
        }
    }

    fn half_step(&mut self, left: Atom, right: Atom) -> Atom {
        let wide = match self.dice.below(17) {
            0..=4 => self.define(self.dice.pick(&[Op::Add, Op::Add, Op::Sub, Op::Mul]), &[left, right]),
            5..=6 => {
                return self.define(self.dice.pick(&[Op::BitAnd, Op::BitOr, Op::BitXor, Op::Rotate32]), &[left, right]);
            }
            7..=10 => {
                let op = self.dice.pick(&[Op::ShiftLeft, Op::ShiftRight, Op::ShiftRightUnsigned]);
                // Either shift to the right gives other bits on the other's kind of operand.
                let is_signed = (op == Op::ShiftRight) != self.dice.chance(0.3);
                let shifted = if is_signed { self.signed(left) } else { left };
                let count = self.shift_count(right);
                self.define(op, &[shifted, count])
            }
            11..=12 => {
                let operands = [left, right].map(|operand| self.signed(operand));
                self.apply(self.dice.pick(&[Op::Div, Op::Rem]), &operands)
            }
            13 => return self.apply(self.dice.pick(&[Op::DivUnsigned, Op::RemUnsigned]), &[left, right]),
            14 => self.define(Op::SignExtend, &[left, self.dice.pick(&[8, 16, 32]).into()]),
            15 => {
                let unary = self.dice.pick(&[Op::Neg, Op::LeadingZeros, Op::TrailingZeros, Op::CountOnes]);
                let result = self.define(unary, &[left]);
                self.define(Op::Sub, &[result, right])
            }
            _ => {
                let integer = if self.dice.chance(0.5) { self.signed(left) } else { left };
                let double = self.define(Op::ToNum, &[integer, 0.0.into()]);
                let single = self.narrow(Type::NUM, double);
                self.define(self.dice.pick(&[Op::ToInt, Op::ToBits32]), &[single])
            }
        };
        self.narrow(Type::INT, wide)
    }

    fn signed(&mut self, half: Atom) -> Atom {
        let bits: &[i64] = if self.dice.chance(NEAR_MISS) { &[0, 1, 31, 33] } else { &[8, 16, 32, 32, 32, 32] };
        self.define(Op::SignExtend, &[half, self.dice.pick(bits).into()])
    }

    fn shift_count(&mut self, half: Atom) -> Atom {
        if self.dice.chance(0.4) {
            return self.dice.pick(&[0, 1, 5, 8, 16, 24, 31, 32, 33, 64]).into();
        }
        self.define(Op::BitAnd, &[half, self.dice.pick(&[31, 31, 31, 31, 15, 32, 63]).into()])
    }

    fn single_step(&mut self, left: Atom, right: Atom) -> Atom {
        let exact = [Op::Neg, Op::Abs, Op::Floor, Op::Ceil, Op::Trunc, Op::RoundEven, Op::Min, Op::Max, Op::CopySign];
        let rounded = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Sqrt];
        let op = if self.dice.chance(0.3) { self.dice.pick(&exact) } else { self.dice.pick(&rounded) };
        let result = self.define(op, &[left, right][..op.info().operands.len()]);
        if self.dice.chance(NEAR_MISS) {
            // A later use may need the digits that the rounding drops.
            self.offer(result);
        }
        if exact.contains(&op) { result } else { self.narrow(Type::NUM, result) }
    }

    fn narrow_comparison(&mut self, number: Type, depth: usize) -> Atom {
        let mut operands = [depth, 0].map(|depth| self.narrow_expression(number, depth));
        let mut comparisons = vec![Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge];
        if number == Type::INT {
            comparisons.extend([Op::Below; 2]);
            for operand in &mut operands[..self.dice.pick(&[0, 1, 2, 2])] {
                *operand = self.signed(*operand);
            }
        }
        self.define(self.dice.pick(&comparisons), &operands)
    }

    fn carry_around_loop(&mut self, number: Type) -> Atom {
        self.carry(number, |this, update| {
            let induction = this.induction(Type::INT);
            this.loop_over(Type::INT, induction, |this, _| update(this));
        })
    }

    fn carry_through_branch(&mut self, number: Type) -> Atom {
        self.carry(number, |this, update| {
            let condition = this.narrow_comparison(number, 0);
            this.when(condition, update);
        })
    }

    /// Keeps a narrow value in a variable, which `surround` updates within some control flow. That makes a phi.
    fn carry(&mut self, number: Type, surround: impl FnOnce(&mut Self, &dyn Fn(&mut Self))) -> Atom {
        let slot = self.body.function.add_slot("narrow", number);
        let first = self.narrow_leaf(number);
        self.append(Statement::Assign(slot, first));
        surround(self, &|this| {
            let known = this.body.values.len();
            let old = this.define_as(number, Op::Load, &[slot.into()]);
            let new = this.narrow_step(number, old, 1);
            this.append(Statement::Assign(slot, new));
            this.body.values.truncate(known);
        });
        let last = self.define_as(number, Op::Load, &[slot.into()]);
        // If every use narrows it, its high bits are not demanded.
        if self.dice.chance(0.5) { self.narrow(number, last) } else { last }
    }

    /// Decodes a NaN with a payload, and sends it where that payload would show or would pass for a box.
    fn spread_nan(&mut self) {
        let bits = self.hidden(Const::Int(self.dice.pick(&NAN_ENCODINGS).cast_signed()), Type::INT);
        let mut nan = self.define(self.dice.pick(&[Op::FromBits, Op::FromBits32]), &[bits]);
        if self.dice.chance(0.4) {
            nan = self.narrow_step(Type::NUM, nan, 0);
        }
        self.offer(nan);
        let widest = if self.options.scalar { Type::NUM } else { Type::ANY };
        let shown = match self.dice.below(7) {
            0 => self.define(Op::CopySign, &[1.0.into(), nan]),
            1 => self.define(self.dice.pick(&[Op::ToBits, Op::ToBits32]), &[nan]),
            2 => self.through_a_global(nan, self.dice.pick(&[Type::NUM, widest])),
            3 if !self.options.scalar => self.through_a_list(nan),
            4 if self.style.has(Family::Calls) => self.call(Type::ANY).unwrap_or(nan),
            _ => self.define_as(widest, Op::Box, &[nan]),
        };
        let is_number = self.define(Op::Is, &[shown, self.dice.pick(&[Type::NUM, Type::NAN]).into()]);
        self.print(is_number);
        self.print(shown);
    }

    fn through_a_global(&mut self, number: Atom, typ: Type) -> Atom {
        let cell = Cell::new("passage", Access::Shared, typ, Some(Init::Const(Const::num(0.0))));
        let global = self.module.symbols.add_global(cell);
        self.define(Op::Store, &[global.into(), number]);
        self.define_as(typ, Op::Load, &[global.into()])
    }
}
