//! The edits that make the linear memory and its data smaller.

use std::ops::Range;

use irtool_ir::{Memory, Segment};

/// What to keep of a segment of data.
#[derive(Clone, Copy)]
pub enum Keep {
    Nothing,
    FirstHalf,
    SecondHalf,
}

impl Keep {
    /// Cuts a segment, and leaves the earlier ones at their indices.
    pub fn of_segment(self, memory: &mut Memory, index: usize) {
        let Some(segment) = memory.data.get_mut(index) else { return };
        let length = segment.bytes.len();
        match self {
            Keep::Nothing => _ = memory.data.remove(index),
            Keep::FirstHalf => cut(segment, 0..length / 2),
            Keep::SecondHalf => cut(segment, length / 2..length),
        }
    }
}

fn cut(segment: &mut Segment, kept: Range<usize>) {
    segment.address += kept.start as u64;
    segment.bytes = segment.bytes[kept].into();
}

/// Divides the size, drops the data beyond it, and forbids growth.
pub fn divide_size(memory: &mut Memory, divisor: u64) {
    let size = memory.size / divisor;
    memory.data.retain(|segment| segment.address < size);
    for segment in memory.data.iter_mut().filter(|segment| segment.end() > size) {
        cut(segment, 0..(size - segment.address) as usize);
    }
    memory.size = size;
    memory.max_size = size;
}
