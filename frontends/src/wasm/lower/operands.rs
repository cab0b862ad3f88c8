//! The values on the operand stack, and the statements that turn one into the form that its user needs.
//!
//! A value stays in the form that its instruction gave until another is asked for. So a comparison that only feeds a
//! branch never becomes an integer, and a float that is only copied never becomes a number. The second matters for more
//! than speed: the IR has one NaN, and only a float's bits keep a NaN's sign and payload.

use irtool_ir::{Arg, Body, Id, Op, Site, Terminator, Type};
use wasmparser::ValType;

use super::{PRELUDE, is_narrow};
use crate::wasm::encoding::Lines;

pub const LOW_32: i64 = 0xffff_ffff;

#[derive(Clone, Copy)]
pub enum Operand {
    /// An i64, a reference, or an i32 that is extended with zeros.
    Int(Arg),
    /// An i32 that is 1 or 0.
    Bool(Condition),
    Float(Float),
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub test: Arg,
    pub is_negated: bool,
}

impl Condition {
    pub fn negated(self) -> Condition {
        Condition { is_negated: !self.is_negated, ..self }
    }

    /// Puts what goes with true and with false in the order that the test needs.
    pub fn order<T>(self, if_true: T, if_false: T) -> (T, T) {
        if self.is_negated { (if_false, if_true) } else { (if_true, if_false) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Single,
    Double,
}

impl Precision {
    pub fn of(typ: ValType) -> Option<Precision> {
        match typ {
            ValType::F32 => Some(Precision::Single),
            ValType::F64 => Some(Precision::Double),
            _ => None,
        }
    }

    pub fn sign_bit(self) -> i64 {
        if self == Precision::Single { 1 << 31 } else { i64::MIN }
    }

    /// The bits other than the sign.
    pub fn magnitude(self) -> i64 {
        self.sign_bit().wrapping_sub(1)
    }
}

#[derive(Clone, Copy)]
pub struct Float {
    pub precision: Precision,
    pub views: Views,
    /// What `neg` and `abs` have done to it, which is applied to a view when that is asked for.
    pub sign: Sign,
}

/// The number of an f32 is the double that equals it.
#[derive(Clone, Copy)]
pub enum Views {
    Bits(Arg),
    /// The result of arithmetic. If it is a NaN, it is the canonical one.
    Number(Arg),
    Both {
        bits: Arg,
        number: Arg,
    },
}

/// The sign is first cleared and then flipped.
#[derive(Clone, Copy, Default)]
pub struct Sign {
    pub is_cleared: bool,
    pub is_flipped: bool,
}

impl Operand {
    pub fn float(precision: Precision, views: Views) -> Operand {
        Operand::Float(Float { precision, views, sign: Sign::default() })
    }

    /// The value of a type that has this encoding.
    pub fn of_bits(typ: ValType, bits: Arg) -> Operand {
        Precision::of(typ).map_or(Operand::Int(bits), |precision| Operand::float(precision, Views::Bits(bits)))
    }
}

/// The slots that carry a value across control flow. A float has both views there, and the one that is not used is
/// dead code.
#[derive(Clone, Copy)]
pub struct Variable {
    bits: Id,
    number: Option<(Precision, Id)>,
}

/// Appends statements to a function, each at the line of the current instruction.
pub struct Emitter<'a> {
    pub body: Body<'a>,
    lines: &'a Lines,
    /// The offset of the current instruction, until it has emitted something.
    unlocated: Option<u64>,
    line: u32,
}

impl<'a> Emitter<'a> {
    pub fn new(body: Body<'a>, lines: &'a Lines) -> Emitter<'a> {
        Emitter { body, lines, unlocated: None, line: 0 }
    }

    pub fn move_to(&mut self, offset: u64) {
        self.unlocated = Some(offset);
    }

    /// The body, for a statement of the current instruction. An instruction that has none costs no location.
    pub fn located(&mut self) -> &mut Body<'a> {
        if let Some(line) = self.unlocated.take().map(|offset| self.lines.at(offset)).filter(|&line| line != self.line)
        {
            self.line = line;
            self.body.locate(Site::Line(line));
        }
        &mut self.body
    }

    /// Emits an operation, unless it is one of the lowering's own adjustments and its result is plain.
    pub fn op(&mut self, op: Op, operands: &[Arg]) -> Arg {
        match (op, operands) {
            (Op::Add, &[value, Arg::Int(0)]) => value,
            (Op::Add, &[Arg::Int(a), Arg::Int(b)]) => a.wrapping_add(b).into(),
            (Op::BitAnd, &[Arg::Int(a), Arg::Int(b)]) => (a & b).into(),
            (Op::Neg, &[Arg::Int(a)]) => a.wrapping_neg().into(),
            (Op::SignExtend, &[Arg::Int(a), Arg::Int(32)]) => i64::from(a as i32).into(),
            (Op::FromBits, &[Arg::Int(bits)]) => f64::from_bits(bits.cast_unsigned()).into(),
            (Op::FromBits32, &[Arg::Int(bits)]) => f64::from(f32::from_bits(bits as u32)).into(),
            _ => self.located().op(op, operands),
        }
    }

    pub fn primitive(&mut self, name: &str, arguments: &[Arg]) -> Arg {
        PRELUDE.call(self.located(), name, arguments)
    }

    pub fn terminate(&mut self, terminator: Terminator<'_>) {
        self.located().terminate(terminator);
    }

    pub fn branch(&mut self, condition: Condition, if_true: Id, if_false: Id) {
        let (first, second) = condition.order(if_true, if_false);
        self.terminate(Terminator::Branch(condition.test, first, second));
    }

    pub fn select(&mut self, condition: Condition, if_true: Arg, if_false: Arg) -> Arg {
        let (first, second) = condition.order(if_true, if_false);
        self.op(Op::Select, &[first, second, condition.test])
    }

    pub fn mask(&mut self, value: Arg) -> Arg {
        self.op(Op::BitAnd, &[value, LOW_32.into()])
    }

    /// A value from a caller, a callee or a global. The mask changes nothing, but shows the analyses its width.
    pub fn receive(&mut self, typ: ValType, bits: Arg) -> Operand {
        Operand::of_bits(typ, if is_narrow(typ) { self.mask(bits) } else { bits })
    }

    /// An integer itself, or the encoding of a float.
    pub fn bits(&mut self, operand: Operand) -> Arg {
        let Float { precision, views, sign } = match operand {
            Operand::Int(value) => return value,
            Operand::Bool(condition) => return self.select(condition, Arg::Int(1), Arg::Int(0)),
            Operand::Float(float) => float,
        };
        let mut bits = match (views, precision) {
            (Views::Bits(bits) | Views::Both { bits, .. }, _) => bits,
            (Views::Number(number), Precision::Single) => self.op(Op::ToBits32, &[number]),
            (Views::Number(number), Precision::Double) => self.op(Op::ToBits, &[number]),
        };
        if sign.is_cleared {
            bits = self.op(Op::BitAnd, &[bits, precision.magnitude().into()]);
        }
        if sign.is_flipped { self.op(Op::BitXor, &[bits, precision.sign_bit().into()]) } else { bits }
    }

    pub fn number(&mut self, operand: Operand) -> Arg {
        let Operand::Float(Float { precision, views, sign }) = operand else { unreachable!("validated: a float") };
        let mut number = match (views, precision) {
            (Views::Number(number) | Views::Both { number, .. }, _) => number,
            (Views::Bits(bits), Precision::Single) => self.op(Op::FromBits32, &[bits]),
            (Views::Bits(bits), Precision::Double) => self.op(Op::FromBits, &[bits]),
        };
        if sign.is_cleared {
            number = self.op(Op::Abs, &[number]);
        }
        if sign.is_flipped { self.op(Op::Neg, &[number]) } else { number }
    }

    /// Whether an integer is not zero.
    pub fn condition(&mut self, operand: Operand) -> Condition {
        match operand {
            Operand::Bool(condition) => condition,
            _ => {
                let value = self.bits(operand);
                Condition { test: self.op(Op::Ne, &[value, Arg::Int(0)]), is_negated: false }
            }
        }
    }

    pub fn variable(&mut self, name: &str, typ: ValType) -> Variable {
        let number = Precision::of(typ).map(|precision| (precision, self.body.slot(name, Type::NUM)));
        let bits = if number.is_some() {
            self.body.slot(&format!("{name}.bits"), Type::INT)
        } else {
            self.body.slot(name, Type::INT)
        };
        Variable { bits, number }
    }

    pub fn read(&mut self, variable: Variable) -> Operand {
        let bits = self.op(Op::Load, &[variable.bits.into()]);
        let Some((precision, slot)) = variable.number else { return Operand::Int(bits) };
        Operand::float(precision, Views::Both { bits, number: self.op(Op::Load, &[slot.into()]) })
    }

    /// Returns the value with the views that writing it has made.
    pub fn write(&mut self, variable: Variable, value: Operand) -> Operand {
        let bits = self.bits(value);
        self.located().assign(variable.bits, bits);
        let Some((precision, slot)) = variable.number else { return value };
        let number = self.number(value);
        self.body.assign(slot, number);
        Operand::float(precision, Views::Both { bits, number })
    }
}
