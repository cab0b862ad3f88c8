//! Partitions a module's functions into LLVM modules, which are compiled in parallel.

use std::cmp::Reverse;

use irtool_ir::Module;

use crate::lower::Unit;

/// A part of fewer statements takes longer to set up than it saves.
const LEAST_PART: usize = 300;

/// Parts of about one size, at most one for each core.
pub fn parts(module: &Module, mut units: Vec<Unit>) -> Vec<Vec<Unit>> {
    let size = |unit: Unit| if let Unit::Body(id) = unit { module.bodies[id].size() } else { 1 };
    let total: usize = units.iter().copied().map(size).sum();
    let mut parts = vec![(0, Vec::new()); (total / LEAST_PART).clamp(1, rayon::current_num_threads())];
    units.sort_by_key(|&unit| Reverse(size(unit)));
    for unit in units {
        let smallest = parts.iter_mut().min_by_key(|part| part.0).expect("there is a part");
        smallest.0 += size(unit);
        smallest.1.push(unit);
    }
    parts.into_iter().map(|part| part.1).collect()
}
