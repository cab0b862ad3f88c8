//! A module's linear memory, and the statements that load from it and store to it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Atom, Op, Statement, Traits};

/// The declaration of an array of bytes that can grow. The default is that of a module which declares none: it has no
/// bytes, and cannot grow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// The initial size in bytes.
    pub size: u64,
    /// The size that `mem_grow` does not exceed.
    pub max_size: u64,
    /// The initial contents, which are written in this order over zeros.
    pub data: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Segment {
    pub address: u64,
    #[serde(with = "crate::serial::shared_slice")]
    pub bytes: Arc<[u8]>,
}

impl Segment {
    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes.len() as u64)
    }
}

impl Memory {
    /// The greatest maximum size that a module may declare.
    pub const LIMIT: u64 = 1 << 32;
    /// The numbers of bytes that one load or store can take.
    pub const WIDTHS: [u64; 4] = [1, 2, 4, 8];

    pub fn is_declared(&self) -> bool {
        *self != Memory::default()
    }

    pub fn can_grow(&self) -> bool {
        self.size < self.max_size
    }
}

/// A load or a store of one integer in the linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub address: Atom,
    /// The number of bytes.
    pub width: u64,
    /// The value of a store, or None for a load.
    pub stored: Option<Atom>,
    /// Whether the access traps out of bounds. Otherwise it claims to be in bounds.
    pub is_checked: bool,
}

impl MemoryAccess {
    pub fn of(statement: &Statement) -> Option<MemoryAccess> {
        let (op, operands) = statement.as_op()?;
        MemoryAccess::by(op, operands)
    }

    pub fn by(op: Op, operands: &[Atom]) -> Option<MemoryAccess> {
        let (Op::MemLoad | Op::MemStore | Op::MemAt | Op::MemPut, &[address, width, ref rest @ ..]) = (op, operands)
        else {
            return None;
        };
        let width = width.as_int()?.cast_unsigned();
        Some(MemoryAccess { address, width, stored: rest.first().copied(), is_checked: !op.is(Traits::CLAIM) })
    }

    /// The operation that makes this access.
    pub fn op(self) -> Op {
        match (self.stored, self.is_checked) {
            (None, true) => Op::MemLoad,
            (None, false) => Op::MemAt,
            (Some(_), true) => Op::MemStore,
            (Some(_), false) => Op::MemPut,
        }
    }

    /// The bits of an integer that the access reads or writes.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.width)
    }
}
