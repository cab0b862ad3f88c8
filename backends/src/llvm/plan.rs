//! Partitions a module's functions into LLVM modules, which are compiled in parallel.

use std::cmp::Reverse;

use cranelift_entity::EntitySet;
use irtool_ir::{FuncId, Module};

use crate::lower::Unit;

/// A part of fewer statements takes longer to set up than it saves.
const LEAST_PART: usize = 300;

pub struct Part {
    pub units: Vec<Unit>,
    /// Whether these are [hasty functions](crate::effort::hasty_functions). LLVM has its quickest code generator
    /// only for whole modules.
    pub is_hasty: bool,
    size: usize,
}

impl Part {
    pub fn whole(units: Vec<Unit>) -> Part {
        Part { units, is_hasty: false, size: 0 }
    }
}

pub fn parts(module: &Module, units: &[Unit], hasty: &EntitySet<FuncId>) -> Vec<Part> {
    let is_hasty = |unit: &Unit| matches!(*unit, Unit::Body(id) if hasty.contains(id));
    let (hasty, others) = units.iter().copied().partition(is_hasty);
    let mut parts = balance(module, others, false);
    parts.extend(balance(module, hasty, true));
    parts.retain(|part| !part.units.is_empty());
    parts
}

/// Parts of about one size, at most one for each core.
fn balance(module: &Module, mut units: Vec<Unit>, is_hasty: bool) -> Vec<Part> {
    let size = |unit: Unit| if let Unit::Body(id) = unit { module.bodies[id].size() } else { 1 };
    let total: usize = units.iter().copied().map(size).sum();
    let count = (total / LEAST_PART).clamp(1, rayon::current_num_threads());
    let mut parts: Vec<Part> = (0..count).map(|_| Part { units: Vec::new(), is_hasty, size: 0 }).collect();
    units.sort_by_key(|&unit| Reverse(size(unit)));
    for unit in units {
        let smallest = parts.iter_mut().min_by_key(|part| part.size).expect("there is a part");
        smallest.size += size(unit);
        smallest.units.push(unit);
    }
    parts
}
