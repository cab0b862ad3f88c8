//! The operation table. A row must give a role for each operand and the operation's facts, or it does not compile.

use super::{Effects, Facts, OpInfo, Operand, Regions, Role, Traits};
use crate::Type;

macro_rules! operations {
    ($(
        $(#[doc = $doc:literal])+
        $op:ident $name:literal ($($role:ident: $operand:expr),*) -> $result:expr, $facts:expr;
    )*) => {
        /// An operation. [`Op::info`] gives its row of the operation table.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[doc = $doc])+ $op,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            pub fn info(self) -> &'static OpInfo {
                use Operand::*;
                static TABLE: &[OpInfo] = &[$(OpInfo {
                    name: $name,
                    operands: &[$($operand),*],
                    roles: &[$(Role::$role),*],
                    result: $result,
                    facts: $facts,
                    meaning: concat!($($doc),+).trim_ascii(),
                }),*];
                &TABLE[self as usize]
            }

            pub fn named(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$op),)*
                    _ => None,
                }
            }
        }
    };
}

const ANY: Type = Type::ANY;
const BOOL: Type = Type::BOOL;
const INT: Type = Type::INT;
const LIST: Type = Type::LIST;
const NUM: Type = Type::NUM;
const NUMBER: Type = INT.or(NUM);
const RECORD: Type = Type::RECORD;
const SMALL: Type = Type::SMALL;
const STR: Type = Type::STR;
const UNIT: Type = Type::UNIT;

const PURE: Facts = Facts::PURE;
const ARITHMETIC: Facts = PURE.with(Traits::PROPAGATES_NAN);
const COMMUTATIVE: Facts = PURE.with(Traits::COMMUTES);
const CLAIM: Facts = PURE.with(Traits::CLAIM).with(Traits::PINNED);
const ALLOCATION: Facts = PURE.may(Effects::CREATES).with(Traits::ALLOCATES);
const RESIZE: Facts = PURE.reads(Regions::LIST).writes(Regions::LIST);
const QUERY: Facts = PURE.may(Effects::IO).with(Traits::QUERY);
const COUNTING: Facts = PURE.may(Effects::IO).with(Traits::COUNTING);
const BITWISE: Facts = PURE.with(Traits::CHEAP);
const MEMORY_READ: Facts = PURE.reads(Regions::MEMORY).may(Effects::TRAPS);
const MEMORY_WRITE: Facts = MEMORY_READ.writes(Regions::MEMORY);
/// The facts of running code that the statement does not name.
const ANY_CALL: Facts = ALLOCATION.reads(Regions::ALL).writes(Regions::ALL).may(Effects::IO).may(Effects::TRAPS);

operations! {
    /// Addition. Integers wrap around.
    Add "add" (Read: Number, Read: Number) -> NUMBER, ARITHMETIC.with(Traits::COMMUTES).with(Traits::CHEAP);
    /// Subtraction. Integers wrap around.
    Sub "sub" (Read: Number, Read: Number) -> NUMBER, ARITHMETIC.with(Traits::CHEAP);
    /// Multiplication. Integers wrap around. A product of doubles may claim that it is not negative, as a square does.
    Mul "mul" (Read: Number, Read: Number) -> NUMBER, ARITHMETIC.with(Traits::COMMUTES).with(Traits::NARROWS);
    /// Division. Integer division rounds towards zero, wraps around, and traps on a zero divisor.
    Div "div" (Read: Number, Read: Number) -> NUMBER, ARITHMETIC.may(Effects::TRAPS);
    /// Remainder, with the sign of the dividend. The integer remainder traps on a zero divisor.
    Rem "rem" (Read: Number, Read: Number) -> NUMBER, ARITHMETIC.may(Effects::TRAPS);
    /// Negation. Integers wrap around.
    Neg "neg" (Read: Number) -> NUMBER, ARITHMETIC.with(Traits::CHEAP);
    /// Absolute value.
    Abs "abs" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// Rounds towards negative infinity.
    Floor "floor" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// Rounds towards positive infinity.
    Ceil "ceil" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// Rounds to the nearest whole number. A tie rounds towards positive infinity.
    Round "round" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// Square root.
    Sqrt "sqrt" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// The first operand if the third is true, and otherwise the second. In flat form its result must be unboxed.
    Select "select" (Copied: Anything, Copied: Anything, Read: Of(BOOL)) -> ANY, PURE;
    /// Rounds towards zero.
    Trunc "trunc" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// Rounds to the nearest whole number. A tie rounds to the even one.
    RoundEven "round_even" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// The lesser of two doubles, where -0 is less than 0.
    Min "min" (Read: Of(NUM), Read: Of(NUM)) -> NUM, ARITHMETIC.with(Traits::COMMUTES);
    /// The greater of two doubles, where -0 is less than 0.
    Max "max" (Read: Of(NUM), Read: Of(NUM)) -> NUM, ARITHMETIC.with(Traits::COMMUTES);
    /// The first operand with the sign of the second. The sign of NaN is positive.
    CopySign "copy_sign" (Read: Of(NUM), Read: Of(NUM)) -> NUM, PURE;
    /// Rounds to the nearest single-precision float. Applied to a sum, difference, product, quotient or square root of
    /// such floats, it gives the result of single-precision arithmetic.
    ToSingle "to_single" (Read: Of(NUM)) -> NUM, ARITHMETIC;
    /// The IEEE 754 encoding of a double. NaN gives `0x7ff8000000000000`.
    ToBits "to_bits" (Read: Of(NUM)) -> INT, PURE;
    /// The double that has this IEEE 754 encoding. Every encoding of a NaN gives the one NaN.
    FromBits "from_bits" (Read: Of(INT)) -> NUM, PURE;
    /// The IEEE 754 encoding of the nearest single-precision float. NaN gives `0x7fc00000`.
    ToBits32 "to_bits32" (Read: Of(NUM)) -> SMALL, PURE;
    /// The single-precision float whose IEEE 754 encoding is the low 32 bits of the operand.
    FromBits32 "from_bits32" (Read: Of(INT)) -> NUM, PURE;

    /// Unsigned division. It traps on a zero divisor.
    DivUnsigned "div_unsigned" (Read: Of(INT), Read: Of(INT)) -> INT, PURE.may(Effects::TRAPS);
    /// Unsigned remainder. It traps on a zero divisor.
    RemUnsigned "rem_unsigned" (Read: Of(INT), Read: Of(INT)) -> INT, PURE.may(Effects::TRAPS);
    /// Bitwise and. With a mask, it truncates an integer and extends it with zeros.
    BitAnd "bit_and" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE.with(Traits::COMMUTES);
    /// Bitwise or.
    BitOr "bit_or" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE.with(Traits::COMMUTES);
    /// Bitwise exclusive or. With -1, it is bitwise not.
    BitXor "bit_xor" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE.with(Traits::COMMUTES);
    /// Left shift. The count is taken modulo 64.
    ShiftLeft "shift_left" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE;
    /// Arithmetic right shift. The count is taken modulo 64.
    ShiftRight "shift_right" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE;
    /// Logical right shift. The count is taken modulo 64.
    ShiftRightUnsigned "shift_right_unsigned" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE;
    /// Left rotation. The count is taken modulo 64, so a negative count rotates to the right.
    Rotate "rotate" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE;
    /// Left rotation of the low 32 bits, extended with zeros. The count is taken modulo 32.
    Rotate32 "rotate32" (Read: Of(INT), Read: Of(INT)) -> SMALL, BITWISE;
    /// Truncates the first operand to as many bits as the second says, and extends it with its sign. The count is taken
    /// modulo 64, and 0 stands for 64.
    SignExtend "sign_extend" (Read: Of(INT), Read: Of(INT)) -> INT, BITWISE;
    /// The number of zero bits above the highest one bit. It is 64 for 0.
    LeadingZeros "leading_zeros" (Read: Of(INT)) -> SMALL, PURE;
    /// The number of zero bits below the lowest one bit. It is 64 for 0.
    TrailingZeros "trailing_zeros" (Read: Of(INT)) -> SMALL, PURE;
    /// The number of one bits, or population count.
    CountOnes "count_ones" (Read: Of(INT)) -> SMALL, PURE;

    /// Equality. It is false if either operand is NaN.
    Eq "eq" (Read: Number, Read: Number) -> BOOL, COMMUTATIVE;
    /// Inequality. It is true if either operand is NaN.
    Ne "ne" (Read: Number, Read: Number) -> BOOL, COMMUTATIVE;
    /// Less than. It is false if either operand is NaN.
    Lt "lt" (Read: Number, Read: Number) -> BOOL, PURE;
    /// Less than or equal. It is false if either operand is NaN.
    Le "le" (Read: Number, Read: Number) -> BOOL, PURE;
    /// Greater than. It is false if either operand is NaN.
    Gt "gt" (Read: Number, Read: Number) -> BOOL, PURE;
    /// Greater than or equal. It is false if either operand is NaN.
    Ge "ge" (Read: Number, Read: Number) -> BOOL, PURE;
    /// Unsigned less-than. Against a length, it is a bounds check.
    Below "below" (Read: Of(INT), Read: Of(INT)) -> BOOL, PURE;
    /// Logical and.
    And "and" (Read: Of(BOOL), Read: Of(BOOL)) -> BOOL, COMMUTATIVE;
    /// Logical or.
    Or "or" (Read: Of(BOOL), Read: Of(BOOL)) -> BOOL, COMMUTATIVE;
    /// Logical not.
    Not "not" (Read: Of(BOOL)) -> BOOL, PURE;

    /// Strict equality: equal numbers of one type, equal strings, the same object, or closures of the same function
    /// and environment.
    Same "same" (Read: Anything, Read: Anything) -> BOOL, COMMUTATIVE;
    /// Tests whether the value has the type.
    Is "is" (Read: Anything, Name: TypeName) -> BOOL, PURE;
    /// A checked downcast. It returns its operand, and traps unless that has the definition's type.
    Cast "cast" (Copied: Anything) -> ANY, PURE.may(Effects::TRAPS).with(Traits::BORROWED);
    /// An unchecked downcast. It returns its operand, and claims that the operand has the definition's type.
    Assume "assume" (Copied: Anything) -> ANY, CLAIM.with(Traits::BORROWED);
    /// Returns its operand in the representation of the definition's type.
    Box "box" (Copied: Anything) -> ANY, PURE;
    /// Saturating conversion to an integer. It rounds towards zero, and NaN gives 0.
    ToInt "to_int" (Read: Of(NUM)) -> INT, PURE;
    /// Converts a value to a double as JavaScript's `Number` does. If that gives NaN, it returns the second operand.
    ToNum "to_num" (Read: Anything, Read: Of(NUM)) -> NUM, PURE;
    /// The double that a value reads as, or NaN if it reads as none. Unlike `to_num`, it gives NaN for a blank string.
    Numeric "numeric" (Read: Anything) -> NUM, PURE;
    /// Converts a value to a string as JavaScript's `String` does. A list gives `[list]`, and a record `[record]`.
    ToStr "to_str" (Read: AnythingConsumed) -> STR, PURE.with(Traits::ALLOCATES);

    /// String concatenation.
    Concat "concat" (Read: Consumed(STR), Read: Of(STR)) -> STR, PURE.with(Traits::ALLOCATES);
    /// Concatenation of the second string and then the first. Like `concat`, it may reuse its first operand's memory.
    Prepend "prepend" (Read: Consumed(STR), Read: Of(STR)) -> STR, PURE.with(Traits::ALLOCATES);
    /// The length of a string in UTF-16 code units.
    StrLen "str_len" (Read: Of(STR)) -> SMALL, PURE;
    /// The code unit at an index from 0, as a string. An index out of bounds gives the empty string.
    StrAt "str_at" (Read: Of(STR), Index: Of(INT)) -> STR, PURE;
    /// An integer for testing strings for equality. A string of at most nine ASCII characters other than NUL is packed
    /// at seven bits each, with the first character lowest. Any other string gives -1 minus its length. A value that is
    /// not a string gives -1.
    StrKey "str_key" (Read: Of(ANY)) -> INT, PURE;
    /// An integer for comparing strings without regard to case. It packs the string's first seven code units in lower
    /// case, so keys sort as those prefixes do. Bit 0 is set if the string has more than seven units, and bit 1 if it
    /// reads as a number. The key is -1 if the value is not a string, or if one of the seven is NUL or not ASCII.
    WordKey "word_key" (Read: Of(ANY)) -> INT, PURE;

    /// Allocates an empty list.
    ListNew "list_new" () -> LIST, ALLOCATION;
    /// The number of items in a list.
    ListLen "list_len" (Container: Of(LIST)) -> SMALL, PURE.reads(Regions::LENGTH);
    /// The item at an index from 0, or the third operand if the index is out of bounds. A type narrower than `any` is
    /// a claim.
    ListGet "list_get" (Container: Of(LIST), Index: Of(INT), Copied: Of(ANY)) -> ANY,
        PURE.reads(Regions::LIST).with(Traits::BORROWED).with(Traits::NARROWS);
    /// Replaces the item at an index and returns true. If the index is out of bounds, it only returns false.
    ListSet "list_set" (Container: Of(LIST), Index: Of(INT), Stored: Consumed(ANY)) -> BOOL,
        PURE.reads(Regions::LENGTH).writes(Regions::ITEMS);
    /// An unchecked read of an item. It claims that the index is in bounds, and that the item has the definition's
    /// type.
    ListAt "list_at" (Container: Of(LIST), Index: Of(INT)) -> ANY, CLAIM.reads(Regions::ITEMS).with(Traits::BORROWED);
    /// An unchecked write of an item. It claims that the index is in bounds, and that the old item has the given type.
    ListPut "list_put" (Container: Of(LIST), Index: Of(INT), Stored: Consumed(ANY), Name: TypeName) -> UNIT,
        CLAIM.writes(Regions::ITEMS);
    /// Appends an item to a list.
    ListPush "list_push" (Container: Of(LIST), Stored: Consumed(ANY)) -> UNIT, RESIZE.with(Traits::ALLOCATES);
    /// Inserts an item at an index from 0 up to the length, and returns true. At any other index it only returns false.
    ListInsert "list_insert" (Container: Of(LIST), Index: Of(INT), Stored: Consumed(ANY)) -> BOOL,
        RESIZE.with(Traits::ALLOCATES);
    /// Removes the item at an index and returns true. If the index is out of bounds, it only returns false.
    ListRemove "list_remove" (Container: Of(LIST), Index: Of(INT)) -> BOOL, RESIZE;
    /// Removes every item of a list.
    ListClear "list_clear" (Container: Of(LIST)) -> UNIT, PURE.writes(Regions::LIST);

    /// Reads so many bytes at an address, as an unsigned little-endian integer. It traps if they are out of bounds.
    MemLoad "mem_load" (Read: Of(INT), Name: Width) -> INT, MEMORY_READ;
    /// Writes so many of an integer's low bytes at an address. It traps if they are out of bounds.
    MemStore "mem_store" (Read: Of(INT), Name: Width, Read: Of(INT)) -> UNIT, MEMORY_WRITE;
    /// An unchecked `mem_load`. It claims that the bytes are in bounds.
    MemAt "mem_at" (Read: Of(INT), Name: Width) -> INT, CLAIM.reads(Regions::MEMORY);
    /// An unchecked `mem_store`. It claims that the bytes are in bounds.
    MemPut "mem_put" (Read: Of(INT), Name: Width, Read: Of(INT)) -> UNIT, CLAIM.writes(Regions::MEMORY);
    /// Sets so many bytes at an address to the low byte of the third operand. If any is out of bounds, it only traps.
    MemFill "mem_fill" (Read: Of(INT), Read: Of(INT), Read: Of(INT)) -> UNIT, MEMORY_WRITE;
    /// Copies so many bytes to an address, from the address that is the third operand. The two ranges may overlap. If
    /// any byte is out of bounds, it only traps.
    MemCopy "mem_copy" (Read: Of(INT), Read: Of(INT), Read: Of(INT)) -> UNIT, MEMORY_WRITE;
    /// The size of the memory in bytes.
    MemSize "mem_size" () -> SMALL, PURE.reads(Regions::MEMORY);
    /// Appends so many zero bytes to the memory, and returns its old size. If the new size would exceed the declared
    /// maximum, it only returns -1.
    MemGrow "mem_grow" (Read: Of(INT)) -> SMALL, MEMORY_WRITE.with(Traits::ALLOCATES);
    /// Reads at most so many bytes of standard input to an address, and returns their number. That is 0 at the end of
    /// the input.
    ReadBytes "read_bytes" (Read: Of(INT), Read: Of(INT)) -> SMALL, MEMORY_WRITE.may(Effects::IO);
    /// Writes so many bytes at an address to standard output, or to standard error if the third operand is true.
    WriteBytes "write_bytes" (Read: Of(INT), Read: Of(INT), Read: Of(BOOL)) -> UNIT, MEMORY_READ.may(Effects::IO);

    /// Reads a global, a slot or a variable of an environment.
    Load "load" (Name: Readable) -> ANY, PURE.reads(Regions::VARIABLE).with(Traits::BORROWED);
    /// Writes a global or a variable of an environment.
    Store "store" (Name: Writable, Stored: Stored) -> UNIT, PURE.writes(Regions::VARIABLE);
    /// Allocates a record. It takes a value for each field that has no initial value.
    New "new" (Name: Shape, Passed: Arguments) -> RECORD, ALLOCATION;
    /// Allocates a record on the stack. It claims that nothing refers to the record once the function returns or runs
    /// this statement again.
    Local "local" (Name: Shape, Passed: Arguments) -> RECORD, CLAIM.may(Effects::CREATES);
    /// Reads a field of a record.
    Get "get" (Container: Holder, Name: Field) -> ANY, PURE.reads(Regions::VARIABLE).with(Traits::BORROWED);
    /// Writes a field of a record.
    Set "set" (Container: Holder, Name: Field, Stored: Stored) -> UNIT, PURE.writes(Regions::VARIABLE);

    /// Calls a function or an extern, and has the callee's effects.
    Call "call" (Name: Callee, Passed: Arguments) -> ANY, ANY_CALL;

    /// The environment of the current function.
    Frame "frame" () -> RECORD, PURE.with(Traits::NESTING);
    /// The environment of the named function's parent, as seen from the current function. It is `()` if the named
    /// function is not nested.
    FrameFor "frame_for" (Name: Function) -> RECORD.or(UNIT), PURE.with(Traits::NESTING);
    /// Allocates an environment of the named function without calling it, as for the scope of one loop iteration.
    NewFrame "new_frame" (Name: Function, Escapes: ParentFrame) -> RECORD, ALLOCATION.with(Traits::NESTING);
    /// Tells a nested function to use the operand as its parent's environment. A function that does this gets no
    /// environment from its callers, so it can be called from anywhere.
    Adopt "adopt" (Escapes: ParentFrame) -> UNIT, PURE.may(Effects::IO).with(Traits::NESTING);
    /// Allocates a closure of the named function and of its parent's environment.
    Closure "closure" (Name: Function, Escapes: ParentFrame) -> RECORD, ALLOCATION.with(Traits::NESTING);
    /// Calls a closure. It traps if the first operand is not a closure, or if the arguments do not fit its parameters.
    Apply "apply" (Read: Of(ANY), Escapes: Values) -> ANY, ANY_CALL.with(Traits::NESTING);
    /// As `apply`, but the second operand replaces the closure's environment. It traps if that environment belongs to
    /// another function.
    ApplyIn "apply_in" (Read: Of(ANY), Escapes: Of(ANY), Escapes: Values) -> ANY, ANY_CALL.with(Traits::NESTING);

    /// Suspends the current task and hands the value to its resumer. Any memory may be written meanwhile.
    Yield "yield" (Escapes: Of(ANY)) -> UNIT, PURE.reads(Regions::ALL).writes(Regions::ALL).may(Effects::YIELDS);
    /// Allocates a task, which makes the call when it is first resumed.
    Spawn "spawn" (Name: Function, Passed: Arguments) -> RECORD, ALLOCATION.with(Traits::TASKS);
    /// Runs a task until it yields or returns, and returns that value. It traps unless the operand is a suspended task.
    Resume "resume" (Escapes: Of(RECORD)) -> ANY, ANY_CALL.with(Traits::TASKS);
    /// Tests whether a task has returned. It traps if the operand is not a task.
    Done "done" (Read: Of(RECORD)) -> BOOL, PURE.reads(Regions::ALL).may(Effects::TRAPS).with(Traits::TASKS);
    /// The lowered form of `resume`. It runs a stack of state machines until one yields or all have returned.
    Run "run" (Escapes: Of(LIST)) -> ANY, ANY_CALL;

    /// A safepoint. It ends the run if the host has asked for that.
    Poll "poll" () -> UNIT, PURE.may(Effects::TRAPS);
    /// Tests whether a `poll` would end the run.
    Stopping "stopping" () -> BOOL, QUERY;
    /// Tests whether a `preempt` may have anything to do. A loop that branches on it to a `preempt` needs no `poll`.
    Overdue "overdue" () -> BOOL, QUERY;
    /// As `poll`, but it also suspends a preemptible task whose turn has expired. Any memory may be written meanwhile.
    /// Unlike `yield`, it does not make its function a coroutine.
    Preempt "preempt" () -> UNIT, PURE.reads(Regions::ALL).writes(Regions::ALL).may(Effects::IO).may(Effects::TRAPS);
    /// Prints the value as one line. A list is printed as its items between commas.
    Print "print" (Container: Anything) -> UNIT, PURE.reads(Regions::LIST).may(Effects::IO);
    /// Increments the value's reference count. Only flat IR may use it.
    Retain "retain" (Read: Anything) -> UNIT, COUNTING;
    /// Decrements the value's reference count, and frees the value at zero. Only flat IR may use it.
    Release "release" (Read: AnythingConsumed) -> UNIT, COUNTING;
    /// Declares that a phi borrows its inputs instead of consuming them. It has no effect at run time, and is ignored
    /// if its operand is not a phi. Only flat IR may use it.
    Borrow "borrow" (Read: Anything) -> UNIT, COUNTING;
}

pub(super) struct Comparison {
    pub op: Op,
    pub swapped: Op,
    pub negated: Op,
}

pub(super) const COMPARISONS: [Comparison; 6] = [
    Comparison { op: Op::Eq, swapped: Op::Eq, negated: Op::Ne },
    Comparison { op: Op::Ne, swapped: Op::Ne, negated: Op::Eq },
    Comparison { op: Op::Lt, swapped: Op::Gt, negated: Op::Ge },
    Comparison { op: Op::Le, swapped: Op::Ge, negated: Op::Gt },
    Comparison { op: Op::Gt, swapped: Op::Lt, negated: Op::Le },
    Comparison { op: Op::Ge, swapped: Op::Le, negated: Op::Lt },
];
