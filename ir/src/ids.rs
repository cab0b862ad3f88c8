//! Small typed indices. An id names one entity for as long as its owner exists, and edits never renumber it.

use std::fmt;
use std::num::NonZeroU32;

use cranelift_entity::EntityRef;
use serde::{Deserialize, Serialize};

// An id holds its index plus one, so that an optional id also takes four bytes.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(NonZeroU32);

        impl EntityRef for $name {
            fn new(index: usize) -> $name {
                $name(u32::try_from(index + 1).ok().and_then(NonZeroU32::new).expect("an index fits 32 bits"))
            }

            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, "{}"), self.index())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

ids! {
    /// A parameter, or the result of an [`SSADef`](crate::SSADef).
    SsaId "v",
    /// A statement of one function.
    StmtId "s",
    /// A block of one function.
    BlockId "b",
    /// A mutable local of one function.
    SlotId "slot",
    /// A function of the module.
    FuncId "func",
    /// A function that the host provides.
    ExternId "extern",
    /// A global of the module.
    GlobalId "global",
    /// A shape, which is the type of a record.
    ShapeId "shape",
    /// A field of one shape.
    FieldId "field",
    /// An interned string constant.
    TextId "text",
    /// A source location.
    LocId "loc",
}
