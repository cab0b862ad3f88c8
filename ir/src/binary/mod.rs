//! The binary form, `.irb`: a magic number, a version, and then a zlib stream, whose checksum detects corruption.
//!
//! The stream follows the order of the builder's calls. Numbers are in LEB128, with zigzag encoding if they are signed.
//! Symbols are numbered in the order of their declarations, and so are a function's slots and values. A value or a
//! block is referred to by its distance from the current one. That keeps the numbers small, and makes similar code
//! compress well. A text, a shared string or a location is written in full at its first use, and as an index
//! afterwards.

mod reader;
mod writer;

pub use reader::read;
pub use writer::{uncompressed, write};

pub const MAGIC: &[u8] = b"\0irb";
/// The version is raised whenever an older reader could not read the output. A file names its operations, so adding an
/// operation does not raise it.
pub const VERSION: u8 = 3;
/// The oldest version that opens. It differs only in that its stream ends before the memory.
const VERSION_WITHOUT_MEMORY: u8 = 2;

mod statement {
    pub const ASSIGN: u64 = 0;
    pub const JUMP: u64 = 1;
    pub const BRANCH: u64 = 2;
    pub const SWITCH: u64 = 3;
    pub const RETURN: u64 = 4;
    pub const TRAP: u64 = 5;
    pub const PHI: u64 = 6;
    /// The tag of an operation is this plus its index in the file's own list of operation names.
    pub const OP: u64 = 7;
}

mod atom {
    pub const UNIT: u64 = 0;
    pub const FALSE: u64 = 1;
    pub const TRUE: u64 = 2;
    pub const INT: u64 = 3;
    pub const NUM: u64 = 4;
    pub const TEXT: u64 = 5;
    pub const SYMBOL: u64 = 6;
    pub const SLOT: u64 = 7;
    pub const TYPE: u64 = 8;
    /// The tag of a value is this plus its zigzag distance back from the next value to be defined.
    pub const VALUE: u64 = 9;
}

mod start {
    pub const NONE: u64 = 0;
    pub const CONST: u64 = 1;
    pub const LIST: u64 = 2;
    pub const RECORD: u64 = 3;
}

mod location {
    pub const NONE: u64 = 0;
    pub const LINE: u64 = 1;
    pub const LABEL: u64 = 2;
    /// The tag of a location that has been written before is this plus its distance back from the newest.
    pub const EARLIER: u64 = 3;
}
