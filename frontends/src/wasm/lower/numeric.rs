//! Constants, arithmetic, comparisons and conversions.
//!
//! The IR's integers have 64 bits. An i32 is always extended with zeros, so a signed operation first extends its
//! operands with their signs, and a result that may spill over is masked. The IR's floats are doubles. An f32 operation
//! is done on doubles and then rounded, which gives the same result because a double has more than twice the precision.

use irtool_ir::{Arg, Op};
use wasmparser::ValType::{F32, F64, I32, I64};
use wasmparser::{Operator, ValType};

use super::function::FunctionLowering;
use super::operands::Precision::{self, Double, Single};
use super::operands::{Condition, Float, LOW_32, Operand, Sign, Views};

/// The type and signedness of the integer in a conversion.
#[derive(Clone, Copy)]
enum Integer {
    S32,
    U32,
    S64,
    U64,
}

use Integer::{S32, S64, U32, U64};

impl Integer {
    /// The nearest doubles on each side that do not truncate to such an integer.
    fn outer_bounds(self) -> [f64; 2] {
        match self {
            S32 => [f64::from(i32::MIN) - 1.0, f64::from(i32::MAX) + 1.0],
            U32 => [-1.0, f64::from(u32::MAX) + 1.0],
            S64 => [(i64::MIN as f64).next_down(), -(i64::MIN as f64)],
            U64 => [-1.0, -2.0 * i64::MIN as f64],
        }
    }
}

impl FunctionLowering<'_, '_> {
    /// Lowers a numeric instruction, and tells whether it was one.
    pub fn numeric(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        match *operator {
            I32Const { value } => self.push_int(Arg::Int(value.cast_unsigned().into())),
            I64Const { value } => self.push_int(value.into()),
            F32Const { value } => self.stack.push(Operand::of_bits(F32, Arg::Int(value.bits().into()))),
            F64Const { value } => self.stack.push(Operand::of_bits(F64, value.bits().cast_signed().into())),

            I32Eqz | I64Eqz | RefIsNull => {
                let condition = self.pop_condition();
                self.stack.push(Operand::Bool(condition.negated()));
            }
            I32Eq | I64Eq => self.compare(Op::Eq, I64),
            I32Ne | I64Ne => self.compare(Op::Ne, I64),
            I32LtS => self.compare(Op::Lt, I32),
            I32GtS => self.compare(Op::Gt, I32),
            I32LeS => self.compare(Op::Le, I32),
            I32GeS => self.compare(Op::Ge, I32),
            I64LtS => self.compare(Op::Lt, I64),
            I64GtS => self.compare(Op::Gt, I64),
            I64LeS => self.compare(Op::Le, I64),
            I64GeS => self.compare(Op::Ge, I64),
            I32LtU | I64LtU => self.compare_unsigned(Op::Lt),
            I32GtU | I64GtU => self.compare_unsigned(Op::Gt),
            I32LeU | I64LeU => self.compare_unsigned(Op::Le),
            I32GeU | I64GeU => self.compare_unsigned(Op::Ge),
            F32Eq | F64Eq => self.compare_floats(Op::Eq),
            F32Ne | F64Ne => self.compare_floats(Op::Ne),
            F32Lt | F64Lt => self.compare_floats(Op::Lt),
            F32Gt | F64Gt => self.compare_floats(Op::Gt),
            F32Le | F64Le => self.compare_floats(Op::Le),
            F32Ge | F64Ge => self.compare_floats(Op::Ge),

            I32Add => self.binary(Op::Add, I32),
            I32Sub => self.binary(Op::Sub, I32),
            I32Mul => self.binary(Op::Mul, I32),
            I64Add => self.binary(Op::Add, I64),
            I64Sub => self.binary(Op::Sub, I64),
            I64Mul => self.binary(Op::Mul, I64),
            I32DivS => self.divide(I32),
            I64DivS => self.divide(I64),
            I32RemS => {
                let operands = self.pop_signed::<2>(I32);
                let remainder = self.out.op(Op::Rem, &operands);
                self.push_wrapped(remainder, I32);
            }
            I64RemS => self.binary(Op::Rem, I64),
            I32DivU | I64DivU => self.binary(Op::DivUnsigned, I64),
            I32RemU | I64RemU => self.binary(Op::RemUnsigned, I64),
            I32And | I64And => self.logical(Op::BitAnd, Op::And),
            I32Or | I64Or => self.logical(Op::BitOr, Op::Or),
            I32Xor | I64Xor => self.binary(Op::BitXor, I64),
            I32Shl => self.shift32(Op::ShiftLeft),
            I32ShrS => self.shift32(Op::ShiftRight),
            I32ShrU => self.shift32(Op::ShiftRightUnsigned),
            I64Shl => self.binary(Op::ShiftLeft, I64),
            I64ShrS => self.binary(Op::ShiftRight, I64),
            I64ShrU => self.binary(Op::ShiftRightUnsigned, I64),
            I32Rotl => self.binary(Op::Rotate32, I64),
            I64Rotl => self.binary(Op::Rotate, I64),
            I32Rotr => self.rotate_right(Op::Rotate32),
            I64Rotr => self.rotate_right(Op::Rotate),
            I32Clz => {
                self.unary(Op::LeadingZeros);
                self.push_int(Arg::Int(32));
                self.binary(Op::Sub, I32);
            }
            I32Ctz => {
                self.push_int(Arg::Int(LOW_32 + 1));
                self.binary(Op::BitOr, I64);
                self.unary(Op::TrailingZeros);
            }
            I64Clz => self.unary(Op::LeadingZeros),
            I64Ctz => self.unary(Op::TrailingZeros),
            I32Popcnt | I64Popcnt => self.unary(Op::CountOnes),

            F32Abs | F64Abs => self.change_sign(|_| Sign { is_cleared: true, is_flipped: false }),
            F32Neg | F64Neg => self.change_sign(|sign| Sign { is_flipped: !sign.is_flipped, ..sign }),
            F32Copysign => self.copy_sign(Single),
            F64Copysign => self.copy_sign(Double),
            F32Ceil | F64Ceil => self.exact::<1>(Op::Ceil),
            F32Floor | F64Floor => self.exact::<1>(Op::Floor),
            F32Trunc | F64Trunc => self.exact::<1>(Op::Trunc),
            F32Nearest | F64Nearest => self.exact::<1>(Op::RoundEven),
            F32Min | F64Min => self.exact::<2>(Op::Min),
            F32Max | F64Max => self.exact::<2>(Op::Max),
            F32Sqrt | F64Sqrt => self.rounded::<1>(Op::Sqrt),
            F32Add | F64Add => self.rounded::<2>(Op::Add),
            F32Sub | F64Sub => self.rounded::<2>(Op::Sub),
            F32Mul | F64Mul => self.rounded::<2>(Op::Mul),
            F32Div | F64Div => self.rounded::<2>(Op::Div),

            I32WrapI64 => {
                let value = self.pop_bits();
                self.push_wrapped(value, I32);
            }
            I64ExtendI32U => {}
            I32Extend8S => self.extend_sign(8, I32),
            I32Extend16S => self.extend_sign(16, I32),
            I64Extend8S => self.extend_sign(8, I64),
            I64Extend16S => self.extend_sign(16, I64),
            I64Extend32S | I64ExtendI32S => self.extend_sign(32, I64),
            I32TruncF32S | I32TruncF64S => self.truncate(S32),
            I32TruncF32U | I32TruncF64U => self.truncate(U32),
            I64TruncF32S | I64TruncF64S => self.truncate(S64),
            I64TruncF32U | I64TruncF64U => self.truncate(U64),
            I32TruncSatF32S | I32TruncSatF64S => self.saturate(S32),
            I32TruncSatF32U | I32TruncSatF64U => self.saturate(U32),
            I64TruncSatF32S | I64TruncSatF64S => self.saturate(S64),
            I64TruncSatF32U | I64TruncSatF64U => self.saturate(U64),
            F32ConvertI32S => self.convert(S32, Single),
            F32ConvertI32U => self.convert(U32, Single),
            F32ConvertI64S => self.convert(S64, Single),
            F32ConvertI64U => self.convert(U64, Single),
            F64ConvertI32S => self.convert(S32, Double),
            F64ConvertI32U => self.convert(U32, Double),
            F64ConvertI64S => self.convert(S64, Double),
            F64ConvertI64U => self.convert(U64, Double),
            F32DemoteF64 => self.change_precision(Single),
            F64PromoteF32 => self.change_precision(Double),
            I32ReinterpretF32 | I64ReinterpretF64 => self.reinterpret(I64),
            F32ReinterpretI32 => self.reinterpret(F32),
            F64ReinterpretI64 => self.reinterpret(F64),
            _ => return false,
        }
        true
    }

    pub fn push_wrapped(&mut self, value: Arg, typ: ValType) {
        let value = if typ == I32 { self.out.mask(value) } else { value };
        self.push_int(value);
    }

    fn pop_signed<const N: usize>(&mut self, typ: ValType) -> [Arg; N] {
        self.pop_ints()
            .map(|value| if typ == I32 { self.out.op(Op::SignExtend, &[value, Arg::Int(32)]) } else { value })
    }

    fn push_test(&mut self, op: Op, operands: [Arg; 2], is_negated: bool) {
        self.stack.push(Operand::Bool(Condition { test: self.out.op(op, &operands), is_negated }));
    }

    fn compare(&mut self, op: Op, typ: ValType) {
        let operands = self.pop_signed(typ);
        self.push_test(op, operands, false);
    }

    fn compare_unsigned(&mut self, relation: Op) {
        let [left, right] = self.pop_ints();
        let operands = if matches!(relation, Op::Lt | Op::Ge) { [left, right] } else { [right, left] };
        self.push_test(Op::Below, operands, matches!(relation, Op::Le | Op::Ge));
    }

    fn unary(&mut self, op: Op) {
        let operands = self.pop_ints::<1>();
        self.stack.push(Operand::Int(self.out.op(op, &operands)));
    }

    /// An i32 operation whose result always fits 32 bits is the same as that on i64.
    fn binary(&mut self, op: Op, typ: ValType) {
        let operands = self.pop_ints::<2>();
        let result = self.out.op(op, &operands);
        self.push_wrapped(result, typ);
    }

    /// Comparisons are combined without becoming integers.
    fn logical(&mut self, on_ints: Op, on_bools: Op) {
        let [.., Operand::Bool(left), Operand::Bool(right)] = self.stack[..] else { return self.binary(on_ints, I64) };
        self.stack.truncate(self.stack.len() - 2);
        let operands = [left, right].map(|it| if it.is_negated { self.out.op(Op::Not, &[it.test]) } else { it.test });
        self.push_test(on_bools, operands, false);
    }

    fn divide(&mut self, typ: ValType) {
        let [dividend, divisor] = self.pop_signed(typ);
        if !matches!(divisor, Arg::Int(constant) if constant != -1) {
            let least = if typ == I32 { i32::MIN.into() } else { i64::MIN };
            self.out.primitive("wasm.check_quotient", &[dividend, divisor, least.into()]);
        }
        let quotient = self.out.op(Op::Div, &[dividend, divisor]);
        self.push_wrapped(quotient, typ);
    }

    fn shift32(&mut self, op: Op) {
        let count = self.pop_bits();
        let count = self.out.op(Op::BitAnd, &[count, Arg::Int(31)]);
        let [value] = if op == Op::ShiftRight { self.pop_signed(I32) } else { self.pop_ints() };
        let result = self.out.op(op, &[value, count]);
        self.push_wrapped(result, if op == Op::ShiftRightUnsigned { I64 } else { I32 });
    }

    fn rotate_right(&mut self, rotate_left: Op) {
        self.unary(Op::Neg);
        self.binary(rotate_left, I64);
    }

    pub fn extend_sign(&mut self, bits: i64, typ: ValType) {
        self.push_int(bits.into());
        self.binary(Op::SignExtend, typ);
    }

    fn top_float(&mut self) -> &mut Float {
        let Some(Operand::Float(float)) = self.stack.last_mut() else { unreachable!("validated: a float") };
        float
    }

    fn pop_numbers<const N: usize>(&mut self) -> [Arg; N] {
        let mut operands = self.stack.drain(self.stack.len() - N..);
        std::array::from_fn(|_| self.out.number(operands.next().expect("so many are drained")))
    }

    fn push_rounded(&mut self, number: Arg, precision: Precision) {
        let number = if precision == Single { self.out.op(Op::ToSingle, &[number]) } else { number };
        self.stack.push(Operand::float(precision, Views::Number(number)));
    }

    fn compare_floats(&mut self, op: Op) {
        let operands = self.pop_numbers();
        self.push_test(op, operands, false);
    }

    /// An operation whose result needs no more precision than its operands have.
    fn exact<const N: usize>(&mut self, op: Op) {
        let precision = self.top_float().precision;
        let operands = self.pop_numbers::<N>();
        self.stack.push(Operand::float(precision, Views::Number(self.out.op(op, &operands))));
    }

    fn rounded<const N: usize>(&mut self, op: Op) {
        let precision = self.top_float().precision;
        let operands = self.pop_numbers::<N>();
        let result = self.out.op(op, &operands);
        self.push_rounded(result, precision);
    }

    fn change_sign(&mut self, change: fn(Sign) -> Sign) {
        let float = self.top_float();
        float.sign = change(float.sign);
    }

    /// The operation `copy_sign` would not see the sign of a NaN.
    fn copy_sign(&mut self, precision: Precision) {
        let [first, second] = self.pop_ints();
        let magnitude = self.out.op(Op::BitAnd, &[first, precision.magnitude().into()]);
        let sign = self.out.op(Op::BitAnd, &[second, precision.sign_bit().into()]);
        self.stack.push(Operand::float(precision, Views::Bits(self.out.op(Op::BitOr, &[magnitude, sign]))));
    }

    fn truncate(&mut self, to: Integer) {
        let [number] = self.pop_numbers();
        let [low, high] = to.outer_bounds();
        self.out.primitive("wasm.check_range", &[number, low.into(), high.into()]);
        self.push_truncated(number, to);
    }

    fn saturate(&mut self, to: Integer) {
        let [mut number] = self.pop_numbers();
        let [low, high] = to.outer_bounds();
        if let S32 | U32 | U64 = to {
            number = self.out.op(Op::Max, &[number, (low + 1.0).into()]);
        }
        if let S32 | U32 = to {
            number = self.out.op(Op::Min, &[number, (high - 1.0).into()]);
        }
        self.push_truncated(number, to);
    }

    fn push_truncated(&mut self, number: Arg, to: Integer) {
        let integer = match to {
            S32 | U32 | S64 => self.out.op(Op::ToInt, &[number]),
            U64 => self.out.primitive("wasm.to_unsigned", &[number]),
        };
        self.push_wrapped(integer, if let S32 | U32 = to { I32 } else { I64 });
    }

    fn convert(&mut self, from: Integer, precision: Precision) {
        let [mut integer] = if let S32 = from { self.pop_signed(I32) } else { self.pop_ints() };
        if let (S64 | U64, Single) = (from, precision) {
            integer = self.out.primitive("wasm.round_to_odd", &[integer, matches!(from, S64).into()]);
        }
        let number = match from {
            S32 | U32 | S64 => self.out.op(Op::ToNum, &[integer, Arg::Num(0.0)]),
            U64 => self.out.primitive("wasm.from_unsigned", &[integer]),
        };
        self.push_rounded(number, precision);
    }

    fn change_precision(&mut self, precision: Precision) {
        let [number] = self.pop_numbers();
        self.push_rounded(number, precision);
    }

    fn reinterpret(&mut self, typ: ValType) {
        let bits = self.pop_bits();
        self.stack.push(Operand::of_bits(typ, bits));
    }
}
