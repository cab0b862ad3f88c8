//! Block profiles: instruments a module to count how often each block runs, and applies such counts to a module.
//!
//! A profile identifies a block by the name of its function, by its place in the source, and by how many earlier blocks
//! of the function have that same place. So a profile depends only on the program, and survives most changes to the way
//! in which the program is lowered.

use std::collections::BTreeMap;
use std::slice;

use irtool_ir::analysis::{Analyses, Loops};
use irtool_ir::{
    Access, Atom, BlockId, Cell, Const, FuncId, Function, GlobalId, Init, LocId, Location, Module, Op, Position, Site,
    StmtId, Symbols, Type,
};
use irtool_runtime::{Store, Value};
use rustc_hash::FxHashMap;

use crate::utils::untrack;

/// A block is cold if the header of its loop, or else the entry of its function, runs over this many times as often.
const COLD_RATIO: u64 = 100;

/// The execution count of each block, by the name of its function and then by its place in the source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile(pub BTreeMap<String, BTreeMap<String, Vec<u64>>>);

/// The counters of an instrumented module.
pub struct Counters {
    /// The global that holds the list of counts.
    list: GlobalId,
    /// The block that each item of that list counts.
    blocks: Vec<BlockKey>,
}

#[derive(Clone)]
struct BlockKey {
    function: String,
    place: String,
}

/// Primitives are not profiled, because the counts of a primitive would mix all of its uses.
fn profiled_functions(module: &Module) -> Vec<FuncId> {
    module.bodies.ids().into_iter().filter(|&id| !module.symbols.funcs[id].inline).collect()
}

/// The place in the source of the first statement of a block that has one.
fn place_of(function: &Function, block: BlockId, symbols: &Symbols) -> String {
    match function.statements(block).find_map(|id| function.location(id)).map(|id| &symbols.locations[id].site) {
        Some(Site::Line(line)) => format!("line {line}"),
        Some(Site::Label(label)) => label.to_string(),
        None => String::new(),
    }
}

impl Counters {
    /// Makes each block count its executions. The counting is plain IR, so it works at any level and on any back end.
    pub fn add_to(module: &mut Module) -> Counters {
        untrack(module);
        let list = module.symbols.globals.next_key();
        let mut blocks = Vec::new();
        for id in profiled_functions(module) {
            let function = &mut module.bodies[id];
            for block in function.blocks().collect::<Vec<_>>() {
                let place = place_of(function, block, &module.symbols);
                insert_increment(function, block, list, blocks.len());
                blocks.push(BlockKey { function: module.symbols.funcs[id].name.clone(), place });
            }
        }
        let name = [Cell::INSTRUMENT, "counts"].concat();
        let zeros = Init::List(vec![Const::Int(0); blocks.len()]);
        module.symbols.add_global(Cell::new(&name, Access::Const, Type::LIST, Some(zeros)));
        Counters { list, blocks }
    }

    /// The profile that the running module has counted so far.
    pub fn read(&self, store: &Store) -> Profile {
        let counts: Vec<i64> = match store.global(self.list).as_list() {
            Some(list) => list.with(|items| items.iter().filter_map(Value::as_int).collect()),
            None => Vec::new(),
        };
        let mut by_function: BTreeMap<String, BTreeMap<String, Vec<u64>>> = BTreeMap::new();
        for (BlockKey { function, place }, count) in self.blocks.iter().cloned().zip(counts) {
            by_function.entry(function).or_default().entry(place).or_default().push(count as u64);
        }
        Profile(by_function)
    }
}

/// Makes a block increment one item of the list of counts.
fn insert_increment(function: &mut Function, block: BlockId, list: GlobalId, index: usize) {
    let must_come_first = |id: StmtId| function[id].is_phi() || matches!(function[id].as_op(), Some((Op::Adopt, _)));
    let first = function.statements(block).find(|&id| !must_come_first(id)).expect("a block ends in a terminator");
    let start = Position::Before(first);
    let index = Atom::from(index as i64);
    let counts = function.insert_op(start, Type::LIST, Op::Load, &[list.into()]);
    let old = function.insert_op(start, Type::INT, Op::ListAt, &[counts, index]);
    let new = function.insert_op(start, Type::INT, Op::Add, &[old, 1.into()]);
    function.insert_op(start, Type::UNIT, Op::ListPut, &[counts, index, new, Type::INT.into()]);
}

impl Profile {
    /// Marks the rarely executed blocks as cold, and gives each location its count. No pass may have run on the module.
    pub fn apply(&self, module: &mut Module) {
        let Profile(by_function) = self;
        for id in profiled_functions(module) {
            let Some(by_place) = by_function.get(&module.symbols.funcs[id].name) else { continue };
            let function = &mut module.bodies[id];
            let mut unmatched: FxHashMap<&str, slice::Iter<'_, u64>> =
                by_place.iter().map(|(place, counts)| (place.as_str(), counts.iter())).collect();
            let mut counts = FxHashMap::default();
            for block in function.blocks().collect::<Vec<_>>() {
                let place = place_of(function, block, &module.symbols);
                if let Some(&count) = unmatched.get_mut(place.as_str()).and_then(Iterator::next) {
                    attach_count(function, block, count, &mut module.symbols);
                    counts.insert(block, count);
                }
            }
            mark_cold_blocks(function, &counts);
        }
    }
}

/// Gives a block's statements new locations that carry its count, since other blocks may share the old ones.
fn attach_count(function: &mut Function, block: BlockId, count: u64, symbols: &mut Symbols) {
    let mut replacements: FxHashMap<LocId, LocId> = FxHashMap::default();
    for id in function.statements(block).collect::<Vec<_>>() {
        let Some(old) = function.location(id) else { continue };
        let add_location = || symbols.locations.push(Location { runs: Some(count), ..symbols.locations[old].clone() });
        let new = *replacements.entry(old).or_insert_with(add_location);
        function.set_location(id, Some(new));
    }
}

fn mark_cold_blocks(function: &mut Function, counts: &FxHashMap<BlockId, u64>) {
    let loops = Analyses::default().get::<Loops>(function);
    for (&block, &count) in counts {
        let header = loops.innermost(block).unwrap_or(function.entry());
        let is_rare = counts.get(&header).is_some_and(|&of_header| count.saturating_mul(COLD_RATIO) < of_header);
        if block != function.entry() && (count == 0 || is_rare) {
            function.set_cold(block, true);
        }
    }
}
