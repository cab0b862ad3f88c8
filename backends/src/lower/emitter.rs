//! The few machine operations that a native back end must provide.

use irtool_ir::{FuncId, Repr, StmtId};
use irtool_runtime::native::Helper;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Flag,
    /// 64 bits: an integer, a box or an address.
    Word,
    Float,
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

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Not,
    FloatNeg,
    Abs,
    Floor,
    Ceil,
    Sqrt,
    FlagToWord,
    IntToFloat,
    /// Saturates, and gives 0 for NaN.
    FloatToInt,
    BitsToFloat,
    FloatToBits,
}

#[derive(Clone, Copy, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Signed, as is `Rem`. The divisor is neither 0 nor -1.
    Div,
    Rem,
    /// On flags too, as is `Or`.
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    CopySign,
}

/// On words the order is signed. On floats all but `Ne` are false for NaN.
#[derive(Clone, Copy, Debug)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// Unsigned less, for words.
    Below,
    /// Neither is NaN, for floats.
    Ordered,
}

/// Parts of memory that never overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Readable and unchanged from the function's entry to its exit.
    Constant,
    Globals,
    Fields,
    ListHeads,
    ListItems,
    /// Counts, text, the store's control words and the stack.
    Runtime,
}

/// A block, and the values for its parameters.
pub type Edge<'a, E> = (<E as Emitter>::Block, &'a [<E as Emitter>::Value]);

/// Builds one native function, starting in its entry block.
pub trait Emitter {
    type Value: Copy;
    type Block: Copy;

    fn params(&mut self) -> SmallVec<[Self::Value; 4]>;
    /// Says which statement the next operations are for, in case the code is to be shown.
    fn mark(&mut self, statement: StmtId);

    fn block(&mut self, params: &[Ty], cold: bool) -> Self::Block;
    /// Goes on in a block that is still empty, and gives its parameters.
    fn enter(&mut self, block: Self::Block) -> SmallVec<[Self::Value; 4]>;
    fn jump(&mut self, to: Edge<'_, Self>);
    fn branch(&mut self, condition: Self::Value, if_true: Edge<'_, Self>, if_false: Edge<'_, Self>);
    /// To blocks without parameters. The index is below the number of cases, unless `default` is to be taken.
    fn switch(&mut self, index: Self::Value, cases: &[Self::Block], default: Self::Block);
    fn ret(&mut self, value: Self::Value);

    fn constant(&mut self, ty: Ty, bits: u64) -> Self::Value;
    fn unary(&mut self, op: Unary, a: Self::Value) -> Self::Value;
    fn binary(&mut self, op: Binary, a: Self::Value, b: Self::Value) -> Self::Value;
    /// `a * b + c`, rounded once.
    fn fused_multiply_add(&mut self, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value;
    fn compare(&mut self, how: Comparison, a: Self::Value, b: Self::Value) -> Self::Value;
    fn select(&mut self, condition: Self::Value, if_true: Self::Value, if_false: Self::Value) -> Self::Value;

    fn load(&mut self, ty: Ty, region: Region, base: Self::Value, offset: i32) -> Self::Value;
    /// Sixteen bits of text, as a word.
    fn load_unit(&mut self, base: Self::Value, offset: i32) -> Self::Value;
    /// A word that another thread may write.
    fn load_shared(&mut self, base: Self::Value, offset: i32) -> Self::Value;
    fn store(&mut self, region: Region, value: Self::Value, base: Self::Value, offset: i32);
    /// The address of this many words of the function's stack frame. Asked for only in the entry block.
    fn reserve_stack(&mut self, words: usize) -> Self::Value;
    fn stack_pointer(&mut self) -> Self::Value;

    fn call(&mut self, function: FuncId, arguments: &[Self::Value]) -> Self::Value;
    fn call_helper(&mut self, helper: Helper, arguments: &[Self::Value]) -> Self::Value;
}
