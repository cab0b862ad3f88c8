//! The formula of each operation: its meaning in [`ops`], restated for an SMT solver.
//!
//! `irtool prove` builds its proofs from these, and tests compare each with the meaning on awkward values. Nothing here
//! runs a solver.
//!
//! A formula is exact, except for the functions of strings and for the remainder of doubles, which are partly
//! uninterpreted. Such a formula admits the true result and others too. So a proof that uses it holds, but a
//! counterexample may be spurious.

mod bits;
mod script;
mod strings;
mod symbolic;
mod terms;

use irtool_ir::{Op, Type};
pub use script::{Model, Precision};
use symbolic::Case;
pub use symbolic::{Class, Symbolic};
pub use terms::{Sort, Term, Terms};

use crate::text::NO_WORD;
use crate::{Value, ops};

/// What an operation does with symbolic operands.
pub struct Formula {
    /// The result, unless the operation traps.
    pub value: Symbolic,
    /// The condition of the trap "division by zero".
    pub divides_by_zero: Term,
}

/// The doubles whose magnitude is below this convert to integers without saturating.
const INT_LIMIT: f64 = (1_u64 << 63) as f64;

/// A longer string is not folded, because each `concat` can double the length.
const MAX_FOLDED_TEXT: usize = 4096;

impl Terms {
    /// As [`Terms::formula`], but an operation on constants is folded by its meaning.
    pub fn evaluate(&self, op: Op, operands: &[Symbolic]) -> Option<Formula> {
        let formula = self.formula(op, operands)?;
        let constants: Option<Vec<Value>> = operands.iter().map(|operand| self.as_constant(operand)).collect();
        let result = constants.and_then(|mut constants| ops::eval(op, &mut constants)?.ok());
        let is_short = |value: &Value| value.as_str().is_none_or(|units| units.len() <= MAX_FOLDED_TEXT);
        let folded = result.filter(is_short).and_then(|value| self.constant(&value));
        Some(Formula { value: folded.unwrap_or(formula.value), ..formula })
    }

    /// The formula of an operation, for operands of the types that the table asks for.
    ///
    /// It is None for an operation that needs more than the values of its operands. The match is exhaustive, so a new
    /// operation does not compile until it says whether it has a formula.
    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    pub fn formula(&self, op: Op, operands: &[Symbolic]) -> Option<Formula> {
        let truth = |index: usize| self.payload(&operands[index], Class::Bool);
        let int = |index: usize| self.payload(&operands[index], Class::Int);
        let num = |index: usize| self.payload(&operands[index], Class::Num);
        let text = |index: usize| self.payload(&operands[index], Class::Str);
        let [a_bool, an_int, a_num, a_text] =
            [Class::Bool, Class::Int, Class::Num, Class::Str].map(|class| move |term| Symbolic::of(class, term));
        let by_number = |on_ints: &dyn Fn() -> Symbolic, on_nums: &dyn Fn() -> Symbolic| {
            let first = operands[0].clone().restricted(Type::INT.or(Type::NUM));
            self.by_class(&first, |case| if case.class == Class::Int { on_ints() } else { on_nums() })
        };
        let cheap_ints = |name| an_int(self.builtin(Sort::Word, name, &[int(0), int(1)]));
        let costly_ints = |name| an_int(self.costly(Sort::Word, name, &[int(0), int(1)]));
        let costly_nums = |name| a_num(self.costly(Sort::Double, name, &[num(0), num(1)]));
        let of_num = |name| a_num(self.builtin(Sort::Double, name, &[num(0)]));
        let compare = |on_ints, on_nums| {
            let ints = || a_bool(self.test(on_ints, &[int(0), int(1)]));
            by_number(&ints, &|| a_bool(self.test(on_nums, &[num(0), num(1)])))
        };
        let key = |of_text: &dyn Fn(Term) -> Term, otherwise: i64| {
            an_int(self.ite(operands[0].is(Class::Str), of_text(text(0)), self.word(otherwise)))
        };

        let value = match op {
            Op::Add => by_number(&|| cheap_ints("bvadd"), &|| costly_nums("fp.add RNE")),
            Op::Sub => by_number(&|| cheap_ints("bvsub"), &|| costly_nums("fp.sub RNE")),
            Op::Mul => by_number(&|| costly_ints("bvmul"), &|| costly_nums("fp.mul RNE")),
            Op::Div => by_number(&|| costly_ints("bvsdiv"), &|| costly_nums("fp.div RNE")),
            Op::Rem => by_number(&|| costly_ints("bvsrem"), &|| a_num(self.remainder(num(0), num(1)))),
            Op::Neg => by_number(&|| an_int(self.builtin(Sort::Word, "bvneg", &[int(0)])), &|| of_num("fp.neg")),
            Op::Abs => of_num("fp.abs"),
            Op::Floor => of_num("fp.roundToIntegral RTN"),
            Op::Ceil => of_num("fp.roundToIntegral RTP"),
            Op::Round => a_num(self.round(num(0))),
            Op::Sqrt => a_num(self.costly(Sort::Double, "fp.sqrt RNE", &[num(0)])),
            Op::Select => self.choose(truth(2), &operands[0], &operands[1]),
            Op::Trunc => of_num("fp.roundToIntegral RTZ"),
            Op::RoundEven => of_num("fp.roundToIntegral RNE"),
            Op::Min => a_num(self.extreme(num(0), num(1), [num(0), num(1)])),
            Op::Max => a_num(self.extreme(num(1), num(0), [num(0), num(1)])),
            Op::CopySign => a_num(self.copy_sign(num(0), num(1))),
            Op::ToSingle => a_num(self.nearest_single(num(0))),
            Op::ToBits => an_int(self.bits_of_double(num(0))),
            Op::FromBits => a_num(self.double_with_bits(int(0))),
            Op::ToBits32 => an_int(self.bits_of_single(num(0))),
            Op::FromBits32 => a_num(self.single_with_bits(int(0))),

            Op::DivUnsigned => costly_ints("bvudiv"),
            Op::RemUnsigned => costly_ints("bvurem"),
            Op::BitAnd => cheap_ints("bvand"),
            Op::BitOr => cheap_ints("bvor"),
            Op::BitXor => cheap_ints("bvxor"),
            Op::ShiftLeft => an_int(self.shift("bvshl", int(0), int(1))),
            Op::ShiftRight => an_int(self.shift("bvashr", int(0), int(1))),
            Op::ShiftRightUnsigned => an_int(self.shift("bvlshr", int(0), int(1))),
            Op::Rotate => an_int(self.rotate(int(0), int(1))),
            Op::Rotate32 => an_int(self.rotate32(int(0), int(1))),
            Op::SignExtend => an_int(self.sign_extend(int(0), int(1))),
            Op::LeadingZeros => an_int(self.leading_zeros(int(0))),
            Op::TrailingZeros => an_int(self.trailing_zeros(int(0))),
            Op::CountOnes => an_int(self.count_ones(int(0))),

            Op::Eq => compare("=", "fp.eq"),
            Op::Ne => a_bool(self.not(self.payload(&compare("=", "fp.eq"), Class::Bool))),
            Op::Lt => compare("bvslt", "fp.lt"),
            Op::Le => compare("bvsle", "fp.leq"),
            Op::Gt => compare("bvsgt", "fp.gt"),
            Op::Ge => compare("bvsge", "fp.geq"),
            Op::Below => a_bool(self.test("bvult", &[int(0), int(1)])),
            Op::And => a_bool(self.and(truth(0), truth(1))),
            Op::Or => a_bool(self.or(truth(0), truth(1))),
            Op::Not => a_bool(self.not(truth(0))),

            Op::Same => a_bool(self.related(&operands[0], &operands[1], |class, left, right| {
                if class == Class::Num { self.test("fp.eq", &[left, right]) } else { self.equal(left, right) }
            })),
            Op::Box => operands[0].clone(),
            Op::ToInt => an_int(self.saturate(num(0))),
            Op::ToNum => {
                let number = self.as_number(&operands[0], "to_num");
                a_num(self.ite(self.test("fp.isNaN", &[number]), num(1), number))
            }
            Op::Numeric => a_num(self.as_number(&operands[0], "numeric")),
            Op::ToStr => self.by_class(&operands[0], |case| a_text(self.spelling(case))),

            Op::Concat => a_text(self.concatenation(text(0), text(1))),
            Op::Prepend => a_text(self.concatenation(text(1), text(0))),
            Op::StrLen => an_int(self.text_length(text(0))),
            Op::StrAt => {
                let is_in_bounds = self.test("bvult", &[int(1), self.text_length(text(0))]);
                a_text(self.ite(is_in_bounds, self.some_text("str_at", &[text(0), int(1)]), self.word(0)))
            }
            Op::StrKey => key(&|text| self.text_key(text), -1),
            Op::WordKey => key(&|text| self.of_text(Sort::Word, "word_key", text), NO_WORD),

            // The prover models the rest. These need a type or a symbol of the statement,
            Op::Is | Op::Cast | Op::Assume => return None,
            Op::Load | Op::Store | Op::New | Op::Local | Op::Get | Op::Set => return None,
            // these need the heap,
            Op::ListNew | Op::ListLen | Op::ListGet | Op::ListSet | Op::ListAt | Op::ListPut => return None,
            Op::ListPush | Op::ListInsert | Op::ListRemove | Op::ListClear => return None,
            // these need the linear memory,
            Op::MemLoad | Op::MemStore | Op::MemAt | Op::MemPut | Op::MemFill | Op::MemCopy => return None,
            Op::MemSize | Op::MemGrow | Op::ReadBytes | Op::WriteBytes => return None,
            // these need the calls that are under way,
            Op::Call | Op::Frame | Op::FrameFor | Op::NewFrame | Op::Adopt | Op::Closure => return None,
            Op::Apply | Op::ApplyIn | Op::Yield | Op::Spawn | Op::Resume | Op::Done | Op::Run => return None,
            // and these need the host or the counts of references.
            Op::Poll | Op::Stopping | Op::Overdue | Op::Preempt => return None,
            Op::Print | Op::Retain | Op::Release | Op::Borrow => return None,
        };
        let divides_by_zero = match op.is_division() {
            true => self.and(operands[1].is(Class::Int), self.equal(int(1), self.word(0))),
            false => Term::FALSE,
        };
        Some(Formula { value, divides_by_zero })
    }

    /// SMT-LIB has no rounding mode in which a tie goes up, so this takes the steps of [`ops::round`].
    fn round(&self, number: Term) -> Term {
        let up = self.builtin(Sort::Double, "fp.roundToIntegral RTP", &[number]);
        let below_up = |distance| self.costly(Sort::Double, "fp.sub RNE", &[up, self.double(distance)]);
        self.ite(self.test("fp.gt", &[below_up(0.5), number]), below_up(1.0), up)
    }

    fn saturate(&self, number: Term) -> Term {
        let is_too_high = self.test("fp.geq", &[number, self.double(INT_LIMIT)]);
        let is_too_low = self.test("fp.leq", &[number, self.double(-INT_LIMIT)]);
        let truncated = self.costly(Sort::Word, "(_ fp.to_sbv 64) RTZ", &[number]);
        let clamped = self.ite(is_too_high, self.word(i64::MAX), self.ite(is_too_low, self.word(i64::MIN), truncated));
        self.ite(self.test("fp.isNaN", &[number]), self.word(0), clamped)
    }

    fn nearest_double(&self, integer: Term) -> Term {
        let double = self.costly(Sort::Double, "(_ to_fp 11 53) RNE", &[integer]);
        self.note(double, self.not(self.test("fp.isNaN", &[double])));
        double
    }

    /// SMT-LIB's `fp.rem` rounds its quotient to the nearest, and its circuit is too large for a solver. So the result
    /// is exact for whole numbers and for the special cases, and otherwise has only its sign and a bound.
    fn remainder(&self, dividend: Term, divisor: Term) -> Term {
        let magnitude = |number| self.builtin(Sort::Double, "fp.abs", &[number]);
        let is_smaller = |number| self.test("fp.lt", &[magnitude(number), magnitude(divisor)]);
        let is_negative = |number| self.test("fp.isNegative", &[number]);
        let is_nan = self.any([
            self.test("fp.isNaN", &[dividend]),
            self.test("fp.isNaN", &[divisor]),
            self.test("fp.isInfinite", &[dividend]),
            self.test("fp.isZero", &[divisor]),
        ]);
        let result = self.unknown(Sort::Double, "rem", &[dividend, divisor]);
        let are_whole = self.all([dividend, divisor].map(|number| self.is_whole_below(number, INT_LIMIT)));
        let of_integers = self.costly(Sort::Word, "bvsrem", &[self.saturate(dividend), self.saturate(divisor)]);
        let known = self.all([
            is_smaller(result),
            self.equal(is_negative(result), is_negative(dividend)),
            self.implies(are_whole, self.test("fp.eq", &[result, self.nearest_double(of_integers)])),
        ]);
        self.note(result, self.or(is_nan, known));
        self.ite(is_nan, self.double(f64::NAN), self.ite(is_smaller(dividend), dividend, result))
    }

    /// JavaScript's `Number`, with the named uninterpreted function for strings.
    fn as_number(&self, value: &Symbolic, of_text: &str) -> Term {
        let number = self.by_class(value, |Case { class, payload, .. }| {
            let number = match class {
                Class::Num => payload,
                Class::Int => self.nearest_double(payload),
                Class::Bool => self.ite(payload, self.double(1.0), self.double(0.0)),
                Class::Str => self.of_text(Sort::Double, of_text, payload),
                Class::Unit | Class::List | Class::Record => self.double(f64::NAN),
            };
            Symbolic::of(Class::Num, number)
        });
        self.payload(&number, Class::Num)
    }

    /// JavaScript's `String`.
    fn spelling(&self, Case { class, payload, .. }: Case) -> Term {
        let word = |text: &str| self.text(&text.into());
        match class {
            Class::Str => payload,
            Class::Int | Class::Num => self.some_text("to_str", &[payload]),
            Class::Bool => self.ite(payload, word("true"), word("false")),
            Class::Unit => word("undefined"),
            Class::List => word("[list]"),
            Class::Record => word("[record]"),
        }
    }
}
