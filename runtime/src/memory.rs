//! The linear memory of a running program, and the meaning of the operations on it.
//!
//! Address space for the declared maximum is reserved at the start, so the bytes never move and native code can keep
//! their address in a register. The system supplies a page only when it is first touched. Every access is checked against
//! the current size, so there are no guard pages and no signal handler.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::Range;

use bytesize::ByteSize;
use memmap2::{MmapMut, MmapOptions};

use crate::{Trap, address_space_limit, heap};

pub(crate) struct Memory {
    reserved: RefCell<MmapMut>,
    size: Cell<usize>,
    max_size: usize,
}

impl Memory {
    pub fn new(declared: &irtool_ir::Memory) -> Result<Memory, String> {
        let (size, max_size) = (declared.size as usize, declared.max_size as usize);
        let mut reserved = reserve(size, max_size)?;
        for segment in &declared.data {
            reserved[segment.address as usize..][..segment.bytes.len()].copy_from_slice(&segment.bytes);
        }
        heap::note_resized(0, size);
        Ok(Memory { reserved: reserved.into(), size: size.into(), max_size })
    }

    pub fn base(&self) -> usize {
        self.reserved.borrow_mut().as_mut_ptr().expose_provenance()
    }

    pub fn size(&self) -> usize {
        self.size.get()
    }

    /// So many bytes at an address. It traps unless they are all in bounds.
    pub fn bytes(&self, address: i64, length: i64) -> Result<RefMut<'_, [u8]>, Trap> {
        let range = self.range(address, length)?;
        let reserved = self.reserved.try_borrow_mut().map_err(|_| Trap::new("the memory is in use by a stream"))?;
        Ok(RefMut::map(reserved, |reserved| &mut reserved[range]))
    }

    /// The address and the length are both unsigned.
    fn range(&self, address: i64, length: i64) -> Result<Range<usize>, Trap> {
        let start = address as usize;
        let end = start.checked_add(length as usize).filter(|&end| end <= self.size());
        Ok(start..end.ok_or_else(Trap::out_of_bounds)?)
    }

    pub fn load(&self, address: i64, width: i64) -> Result<i64, Trap> {
        let mut word = [0; 8];
        word[..width as usize].copy_from_slice(&self.bytes(address, width)?);
        Ok(i64::from_le_bytes(word))
    }

    pub fn store(&self, address: i64, width: i64, value: i64) -> Result<(), Trap> {
        self.bytes(address, width)?.copy_from_slice(&value.to_le_bytes()[..width as usize]);
        Ok(())
    }

    pub fn fill(&self, address: i64, length: i64, value: i64) -> Result<(), Trap> {
        self.bytes(address, length)?.fill(value as u8);
        Ok(())
    }

    pub fn copy(&self, to: i64, length: i64, from: i64) -> Result<(), Trap> {
        let (target, source) = (self.range(to, length)?, self.range(from, length)?);
        self.reserved.borrow_mut().copy_within(source, target.start);
        Ok(())
    }

    /// Returns the old size, or None if the new one would exceed the maximum.
    pub fn grow(&self, more: usize) -> Result<Option<usize>, Trap> {
        let old = self.size();
        let Some(new) = old.checked_add(more).filter(|&new| new <= self.max_size) else { return Ok(None) };
        heap::reserve(more)?;
        if new > self.reserved.borrow().len() {
            return Err(Trap::exhausted(format!("the system refuses a memory of {}", ByteSize(new as u64))));
        }
        heap::note_resized(old, new);
        self.size.set(new);
        Ok(Some(old))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        heap::note_resized(self.size(), 0);
    }
}

/// Reserves as much of the maximum as the system grants.
fn reserve(size: usize, max_size: usize) -> Result<MmapMut, String> {
    // Under a limit, most of the address space is left for the stack and the heap.
    let mut bytes = address_space_limit().map_or(max_size, |limit| (limit / 4).clamp(size, max_size));
    loop {
        match MmapOptions::new().len(bytes).no_reserve_swap().map_anon() {
            Ok(reserved) => return Ok(reserved),
            Err(_) if bytes > size => bytes = size.max(bytes / 2),
            Err(error) => return Err(format!("the system refuses a memory of {}: {error}", ByteSize(size as u64))),
        }
    }
}
