//! Chooses the lowering of each operation. The match is exhaustive, so a new operation does not compile without one.

use irtool_ir::{Atom, MemoryAccess, Op, Repr, Symbol, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::store;

use super::{Binary, Comparison, Emitter, Lowering, Ty, Unary, offset};

impl<E: Emitter> Lowering<'_, E> {
    /// Returns the result in the representation of `result`. The verifier has checked the number of operands.
    #[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
    pub(super) fn operation(&mut self, op: Op, operands: &[Atom], result: Type) -> E::Value {
        let at = |index: usize| operands[index];
        let access = || MemoryAccess::by(op, operands).expect("verified: a width");
        match op {
            Op::Add => self.arithmetic(Binary::Add, Binary::FloatAdd, at(0), at(1)),
            Op::Sub => self.arithmetic(Binary::Sub, Binary::FloatSub, at(0), at(1)),
            Op::Mul => self.multiply(at(0), at(1)),
            Op::Div | Op::Rem | Op::DivUnsigned | Op::RemUnsigned => self.divide(op, at(0), at(1)),
            Op::Neg => self.negate(at(0)),
            Op::Abs => self.unary(Unary::Abs, Type::NUM, at(0)),
            Op::Floor => self.unary(Unary::Floor, Type::NUM, at(0)),
            Op::Ceil => self.unary(Unary::Ceil, Type::NUM, at(0)),
            Op::Round => self.round(at(0)),
            Op::Sqrt => self.unary(Unary::Sqrt, Type::NUM, at(0)),
            Op::Select => self.select(at(0), at(1), at(2), result),
            Op::Trunc => self.unary(Unary::Trunc, Type::NUM, at(0)),
            Op::RoundEven => self.unary(Unary::RoundEven, Type::NUM, at(0)),
            Op::Min => self.binary(Binary::Min, Type::NUM, at(0), at(1)),
            Op::Max => self.binary(Binary::Max, Type::NUM, at(0), at(1)),
            Op::CopySign => self.copy_sign(at(0), at(1), Ty::Float),
            Op::FromBits => self.number_in(at(0), Ty::Float),
            Op::ToSingle | Op::FromBits32 | Op::ToBits | Op::ToBits32 => {
                unreachable!("the result of {op:?} is held in a type of its own")
            }

            Op::BitAnd => self.binary(Binary::And, Type::INT, at(0), at(1)),
            Op::BitOr => self.binary(Binary::Or, Type::INT, at(0), at(1)),
            Op::BitXor => self.binary(Binary::Xor, Type::INT, at(0), at(1)),
            Op::ShiftLeft => self.binary(Binary::ShiftLeft, Type::INT, at(0), at(1)),
            Op::ShiftRight => self.binary(Binary::ShiftRightSigned, Type::INT, at(0), at(1)),
            Op::ShiftRightUnsigned => self.binary(Binary::ShiftRight, Type::INT, at(0), at(1)),
            Op::Rotate => self.binary(Binary::Rotate, Type::INT, at(0), at(1)),
            Op::Rotate32 => self.rotate32(at(0), at(1)),
            Op::SignExtend => self.extend_sign(at(0), at(1)),
            Op::LeadingZeros => self.unary(Unary::LeadingZeros, Type::INT, at(0)),
            Op::TrailingZeros => self.unary(Unary::TrailingZeros, Type::INT, at(0)),
            Op::CountOnes => self.unary(Unary::CountOnes, Type::INT, at(0)),

            Op::Eq => self.compare(Comparison::Eq, at(0), at(1)),
            Op::Ne => self.compare(Comparison::Ne, at(0), at(1)),
            Op::Lt => self.compare(Comparison::Lt, at(0), at(1)),
            Op::Le => self.compare(Comparison::Le, at(0), at(1)),
            Op::Gt => self.compare(Comparison::Gt, at(0), at(1)),
            Op::Ge => self.compare(Comparison::Ge, at(0), at(1)),
            Op::Below => self.compare(Comparison::Below, at(0), at(1)),
            Op::And => self.binary(Binary::And, Type::BOOL, at(0), at(1)),
            Op::Or => self.binary(Binary::Or, Type::BOOL, at(0), at(1)),
            Op::Not => self.unary(Unary::Not, Type::BOOL, at(0)),

            Op::Same => self.same(at(0), at(1)),
            Op::Is => self.is(at(0), named_type(at(1))),
            Op::Cast => self.cast(at(0), result),
            Op::Assume => self.operand_as(at(0), result),
            Op::Box => self.box_to_keep(at(0), result),
            Op::ToInt => self.truncate(at(0)),
            Op::ToNum => self.read_as_number(at(0), at(1)),
            Op::Numeric => self.numeric(at(0)),
            Op::ToStr => self.read_as_text(at(0)),

            Op::Concat => self.concat(at(0), at(1)),
            Op::Prepend => self.prepend(at(0), at(1)),
            Op::StrLen => self.str_len(at(0)),
            Op::StrAt => self.str_at(at(0), at(1)),
            Op::StrKey => self.str_key(at(0)),
            Op::WordKey => self.word_key(at(0)),

            Op::ListNew => self.helper_that_can_trap(Helper::ListNew, &[]),
            Op::ListLen => self.list_len(at(0)),
            Op::ListGet => self.list_get(at(0), at(1), at(2), result),
            Op::ListSet => self.list_set(at(0), at(1), at(2)),
            Op::ListAt => self.list_at(at(0), at(1), result),
            Op::ListPut => self.unit(|this| this.list_put(at(0), at(1), at(2), named_type(at(3)))),
            Op::ListPush => self.list_push(at(0), at(1)),
            Op::ListInsert => self.list_insert(at(0), at(1), at(2)),
            Op::ListRemove => self.list_remove(at(0), at(1)),
            Op::ListClear => self.unit(|this| this.list_clear(at(0))),

            Op::MemLoad | Op::MemAt => self.load_memory(access(), Ty::Word),
            Op::MemStore | Op::MemPut => self.unit(|this| this.store_memory(access())),
            Op::MemFill => self.in_runtime(Helper::MemFill, operands, Type::UNIT),
            Op::MemCopy => self.in_runtime(Helper::MemCopy, operands, Type::UNIT),
            Op::MemSize => self.bound(1),
            Op::MemGrow => self.in_runtime(Helper::MemGrow, operands, Type::SMALL),
            Op::ReadBytes => self.in_runtime(Helper::ReadBytes, operands, Type::SMALL),
            Op::WriteBytes => self.in_runtime(Helper::WriteBytes, operands, Type::UNIT),

            Op::Load | Op::Get => self.read(op, operands),
            Op::Store | Op::Set => self.unit(|this| this.write(op, operands)),
            Op::New | Op::Local => self.record(op, at(0), &operands[1..]),

            Op::Call => self.call(at(0), &operands[1..]),
            Op::Run => {
                let frames = self.boxed_operand(at(0));
                self.helper_that_can_trap(Helper::Run, &[frames])
            }
            Op::Poll => self.unit(Self::poll),
            Op::Stopping => self.is_stopping(),
            Op::Overdue => self.is_stack_below(store::TURN_LIMIT),
            Op::Preempt => self.unit(|this| _ = this.helper_that_can_trap(Helper::Preempt, &[])),
            Op::Print => self.unit(|this| this.print(at(0))),
            Op::Retain if self.current.is_some_and(|retain| self.takes_reference(retain)) => self.zero(Repr::Unit),
            Op::Borrow => self.unit(|_| {}),
            Op::Retain => self.unit(|this| this.count_operand(at(0), 1)),
            Op::Release => self.unit(|this| this.count_operand(at(0), -1)),

            Op::Frame
            | Op::FrameFor
            | Op::NewFrame
            | Op::Adopt
            | Op::Closure
            | Op::Apply
            | Op::ApplyIn
            | Op::Yield
            | Op::Spawn
            | Op::Resume
            | Op::Done => unreachable!("verified: passes have lowered {op:?} before the IR is flat"),
        }
    }

    /// Lowers an operation whose result is `unit`.
    fn unit(&mut self, lower: impl FnOnce(&mut Self)) -> E::Value {
        lower(self);
        self.zero(Repr::Unit)
    }

    fn count_operand(&mut self, value: Atom, change: i64) {
        if self.type_of(value).is_counted() && self.may_be_on_heap(value) {
            let boxed = self.boxed_operand(value);
            self.count(boxed, self.type_of(value), change);
        }
    }

    fn print(&mut self, value: Atom) {
        let boxed = self.boxed_operand(value);
        self.helper(Helper::Print, &[boxed]);
        self.drop_temporary(value, boxed);
        self.leave_if_trapped();
    }

    fn poll(&mut self) {
        let is_stopping = self.is_stopping();
        self.trap_if(is_stopping, |this| this.helper(Helper::OverLimit, &[]));
    }

    fn is_stopping(&mut self) -> E::Value {
        let limit = self.e.load_shared(self.store, offset(store::STACK_LIMIT));
        self.compare_word(Comparison::Eq, limit, store::INTERRUPTED)
    }

    /// A wide integer's box is allocated, and since the program may keep it, it counts towards the memory limit.
    fn box_to_keep(&mut self, value: Atom, result: Type) -> E::Value {
        if self.type_of(value).repr() != Repr::Int || result.repr() != Repr::Boxed {
            return self.operand_as(value, result);
        }
        let integer = self.operand(value);
        self.box_int(integer, self.type_of(value), |this| this.helper_that_can_trap(Helper::BoxIntToKeep, &[integer]))
    }

    fn cast(&mut self, value: Atom, typ: Type) -> E::Value {
        let fits = self.is(value, typ);
        let fails = self.e.unary(Unary::Not, fits);
        self.trap_if(fails, |this| {
            let boxed = this.boxed_operand(value);
            let nothing = this.helper(Helper::FailedCast, &[boxed]);
            this.drop_temporary(value, boxed);
            nothing
        });
        self.operand_as(value, typ)
    }
}

fn named_type(operand: Atom) -> Type {
    let Atom::Symbol(Symbol::Type(typ)) = operand else { unreachable!("verified: a type") };
    typ
}
