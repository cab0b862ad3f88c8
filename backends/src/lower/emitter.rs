//! The machine operations that a native back end must provide.
#![warn(missing_docs)]

use irtool_ir::{FuncId, Repr, StmtId};
use irtool_runtime::native::Helper;
use smallvec::SmallVec;

/// The type of a machine value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    /// A boolean.
    Flag,
    /// 64 bits: an integer, a NaN-boxed value or an address.
    Word,
    /// An IEEE 754 double.
    Float,
    /// A 32-bit integer.
    Half,
    /// An IEEE 754 single-precision float.
    Single,
}

impl From<Repr> for Ty {
    fn from(repr: Repr) -> Ty {
        match repr {
            Repr::Unit | Repr::Bool => Ty::Flag,
            Repr::Int | Repr::Boxed => Ty::Word,
            Repr::Num => Ty::Float,
        }
    }
}

/// A machine operation on one value. One on floats takes either precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// Logical not of a flag.
    Not,
    /// Flips the sign of a float.
    FloatNeg,
    /// Clears the sign of a float.
    Abs,
    /// Rounds a float towards negative infinity.
    Floor,
    /// Rounds a float towards positive infinity.
    Ceil,
    /// Rounds a float towards zero.
    Trunc,
    /// Rounds a float to the nearest whole number, and a tie to the even one.
    RoundEven,
    /// The square root of a float.
    Sqrt,
    /// Extends a flag to the word 0 or 1.
    FlagToWord,
    /// Converts a signed word to the nearest double.
    IntToFloat,
    /// Converts a double to a signed word. It rounds towards zero, saturates, and gives 0 for NaN.
    FloatToInt,
    /// Reinterprets an integer as the float of its size. It must keep the payload of a NaN.
    BitsToFloat,
    /// Reinterprets a float as the integer of its size.
    FloatToBits,
    /// The low half of a word.
    LowHalf,
    /// Extends a half to a word with zeros.
    ZeroExtend,
    /// Extends the low 8, 16 or 32 bits of an integer with their sign, to an integer of this type.
    SignExtend(u32, Ty),
    /// Rounds a double to the nearest single.
    Demote,
    /// Converts a single to a double.
    Promote,
    /// The number of leading zero bits of a word, which is 64 for 0.
    LeadingZeros,
    /// The number of trailing zero bits of a word, which is 64 for 0.
    TrailingZeros,
    /// The number of one bits of a word.
    CountOnes,
}

/// A machine operation on two values of one type. One on words also takes halves, and one on floats either precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    /// Wrapping addition of words.
    Add,
    /// Wrapping subtraction of words.
    Sub,
    /// Wrapping multiplication of words.
    Mul,
    /// Signed division of words. The divisor is neither 0 nor -1.
    Div,
    /// Signed remainder of words. The divisor is neither 0 nor -1.
    Rem,
    /// Unsigned division of words. The divisor is not 0.
    DivUnsigned,
    /// Unsigned remainder of words. The divisor is not 0.
    RemUnsigned,
    /// Bitwise and of words or of flags.
    And,
    /// Bitwise or of words or of flags.
    Or,
    /// Bitwise exclusive or of words.
    Xor,
    /// Left rotation of a word. The count of every rotation and shift is taken modulo the number of bits.
    Rotate,
    /// Left shift of a word.
    ShiftLeft,
    /// Logical right shift of a word.
    ShiftRight,
    /// Arithmetic right shift of a word.
    ShiftRightSigned,
    /// Addition of floats.
    FloatAdd,
    /// Subtraction of floats.
    FloatSub,
    /// Multiplication of floats.
    FloatMul,
    /// Division of floats.
    FloatDiv,
    /// The first float with the sign of the second.
    CopySign,
    /// The lesser of two floats, or NaN if either is NaN. -0 is less than 0.
    Min,
    /// The greater of two floats, or NaN if either is NaN. -0 is less than 0.
    Max,
}

/// A comparison of two integers, which is signed, or of two floats. All but `Ne` are false if an operand is NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// Equal.
    Eq,
    /// Not equal.
    Ne,
    /// Less than.
    Lt,
    /// Less than or equal.
    Le,
    /// Greater than.
    Gt,
    /// Greater than or equal.
    Ge,
    /// Unsigned less-than, for integers only.
    Below,
    /// Unsigned greater-than or equal, for integers only.
    NotBelow,
    /// Neither operand is NaN, for floats only.
    Ordered,
}

/// A part of memory. No two regions alias, which an emitter may tell its own optimiser, or may ignore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Memory that is readable and unchanged from the function's entry to its exit.
    Constant,
    /// The module's globals.
    Globals,
    /// The fields of records.
    Fields,
    /// The length, the capacity and the items pointer of each list.
    ListHeads,
    /// The items of lists.
    ListItems,
    /// The bounds of the linear memory.
    Bounds,
    /// The bytes of the linear memory.
    Memory,
    /// Reference counts, strings, the store's control words and the stack.
    Runtime,
}

/// A block, and the arguments for its parameters.
pub type Edge<'a, E> = (<E as Emitter>::Block, &'a [<E as Emitter>::Value]);

/// A short list of an emitter's values, which `collect` can make.
pub type Values<E> = SmallVec<[<E as Emitter>::Value; 4]>;

/// Builds one native function in SSA form with block parameters. It starts in the function's entry block.
///
/// Each operation is appended to the current block. The lowering fills each block once, and ends it with a jump, a
/// branch, a switch or a return. Loads and stores never fault, and any call may read and write all regions but
/// [`Region::Constant`].
pub trait Emitter {
    /// The back end's handle of a machine value.
    type Value: Copy;
    /// The back end's handle of a basic block.
    type Block: Copy;

    /// The function's parameters, with the types of [`Unit::signature`](super::Unit::signature).
    fn params(&mut self) -> Values<Self>;
    /// Names the statement that the next operations come from, for listings and debug information.
    fn mark(&mut self, _statement: StmtId) {}

    /// Creates an empty block, and leaves the current block as it is. A cold block is expected to run rarely.
    fn block(&mut self, params: &[Ty], cold: bool) -> Self::Block;
    /// Makes an empty block the current one, and returns its parameters.
    fn enter(&mut self, block: Self::Block) -> Values<Self>;
    /// Ends the block with an unconditional jump.
    fn jump(&mut self, to: Edge<'_, Self>);
    /// Ends the block with a branch on a flag.
    fn branch(&mut self, condition: Self::Value, if_true: Edge<'_, Self>, if_false: Edge<'_, Self>);
    /// Ends the block with a jump to the case at an index, or to `default` if there is none. No target has parameters.
    fn switch(&mut self, index: Self::Value, cases: &[Self::Block], default: Self::Block);
    /// Ends the block by returning from the function.
    fn ret(&mut self, value: Self::Value);

    /// The constant with these bits. A flag's are 0 or 1.
    fn constant(&mut self, ty: Ty, bits: u64) -> Self::Value;
    /// Applies an operation to one value.
    fn unary(&mut self, op: Unary, a: Self::Value) -> Self::Value;
    /// Applies an operation to two values.
    fn binary(&mut self, op: Binary, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Computes `a * b + c` on floats, and rounds only once.
    fn fused_multiply_add(&mut self, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value;
    /// Compares two values, and returns a flag.
    fn compare(&mut self, how: Comparison, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Picks one of two values of any one type, by a flag.
    fn select(&mut self, condition: Self::Value, if_true: Self::Value, if_false: Self::Value) -> Self::Value;

    /// Returns the same value. It suggests that the register allocator treat the result apart from the original.
    fn split_live_range(&mut self, value: Self::Value) -> Self::Value {
        value
    }

    /// Loads a word or a float from `offset` bytes past an address.
    fn load(&mut self, ty: Ty, region: Region, base: Self::Value, offset: i32) -> Self::Value;
    /// Loads a 16-bit code unit from [`Region::Runtime`], and extends it to a word with zeros.
    fn load_unit(&mut self, base: Self::Value, offset: i32) -> Self::Value;
    /// Loads a word atomically, since another thread may write it. The load must not be hoisted out of a loop.
    fn load_shared(&mut self, base: Self::Value, offset: i32) -> Self::Value;
    /// Stores a word or a float. The address may be aligned to only two bytes, when the value is part of a string.
    fn store(&mut self, region: Region, value: Self::Value, base: Self::Value, offset: i32);
    /// Loads `width` bytes of [`Region::Memory`] from `index` bytes past an address, which need not be aligned. An
    /// integer is extended with zeros to its type, and a float has that width.
    fn load_bytes(&mut self, ty: Ty, width: u64, base: Self::Value, index: Self::Value) -> Self::Value;
    /// Stores the low `width` bytes of an integer, or a float of that width, as [`Emitter::load_bytes`] loads them.
    fn store_bytes(&mut self, value: Self::Value, width: u64, base: Self::Value, index: Self::Value);
    /// Reserves this many words in the stack frame, and returns their address. It is called only in the entry block.
    fn reserve_stack(&mut self, words: usize) -> Self::Value;
    /// The stack pointer, for the check against overflow. The stack grows downwards.
    fn stack_pointer(&mut self) -> Self::Value;

    /// Calls a function's [`Unit::Body`](super::Unit::Body). It must not be a tail call, or endless recursion would
    /// never fail the stack check.
    fn call(&mut self, function: FuncId, arguments: &[Self::Value]) -> Self::Value;
    /// Calls a function of the runtime, whose symbol is [`Helper::name`]. It is a C function that takes and returns words.
    fn call_helper(&mut self, helper: Helper, arguments: &[Self::Value]) -> Self::Value;
    /// Calls the C function at an address. It takes and returns words, and its first argument is the store.
    fn call_indirect(&mut self, address: Self::Value, arguments: &[Self::Value]) -> Self::Value;
    /// Says that the call which has returned this value reads and writes only one region.
    fn confine_call(&mut self, _result: Self::Value, _region: Region) {}
}
