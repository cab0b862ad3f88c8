//! Small typed indices. An id names one thing for the life of its owner, and is never a position.

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);
        cranelift_entity::entity_impl!($name, $prefix);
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
    /// A kind of record.
    ShapeId "shape",
    /// A field of one kind of record.
    FieldId "field",
    /// An interned string constant.
    TextId "text",
    /// A source location.
    LocId "loc",
}
