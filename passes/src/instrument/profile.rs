//! How often each block of a program ran: counting that, and putting it where passes can see it.
//!
//! A block is known by its function, its place in the source, and how many before it in the function have that place.
//! So a profile needs nothing but the program, and outlasts most changes to how that is lowered.

use std::collections::BTreeMap;

use irtool_ir::analysis::{Analyses, Loops};
use irtool_ir::{
    Access, Atom, BlockId, Cell, Const, FuncId, Function, GlobalId, Init, Location, Module, Op, Position, Site,
    Symbols, Type,
};
use irtool_runtime::{Store, Value};
use rustc_hash::FxHashMap;

use crate::utils::untrack;

/// A block is cold if it runs this much less often than its loop goes round, or its function is called.
const RARITY: u64 = 100;

/// By function and then by place, a count for each block.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile(pub BTreeMap<String, BTreeMap<String, Vec<u64>>>);

/// Where a module that has been instrumented keeps its counts, and whose they are.
pub struct Counters {
    list: GlobalId,
    blocks: Vec<(String, String)>,
}

/// A primitive is left out, since its counts would mix all its uses.
fn counted(module: &Module) -> Vec<FuncId> {
    module.bodies.ids().into_iter().filter(|&id| !module.symbols.funcs[id].inline).collect()
}

fn place_of(function: &Function, block: BlockId, symbols: &Symbols) -> String {
    match function.statements(block).find_map(|id| function.location(id)).map(|id| &symbols.locations[id].site) {
        Some(Site::Line(line)) => format!("line {line}"),
        Some(Site::Label(label)) => label.to_string(),
        None => String::new(),
    }
}

impl Counters {
    /// Makes each block count its runs. That is plain IR, so it works at any level and on any back end.
    pub fn add_to(module: &mut Module) -> Counters {
        untrack(module);
        let (list, mut blocks) = (module.symbols.globals.next_key(), Vec::new());
        for id in counted(module) {
            let function = &mut module.bodies[id];
            for block in function.blocks().collect::<Vec<_>>() {
                let index = Atom::from(blocks.len() as i64);
                blocks.push((module.symbols.funcs[id].name.clone(), place_of(function, block, &module.symbols)));
                let opens = |&id: &_| function[id].is_phi() || matches!(function[id].as_op(), Some((Op::Adopt, _)));
                let start =
                    Position::Before(function.statements(block).find(|id| !opens(id)).expect("a terminator ends it"));
                let counts = function.insert_op(start, Type::LIST, Op::Load, &[list.into()]);
                let old = function.insert_op(start, Type::INT, Op::ListAt, &[counts, index]);
                let new = function.insert_op(start, Type::INT, Op::Add, &[old, 1.into()]);
                function.insert_op(start, Type::UNIT, Op::ListPut, &[counts, index, new, Type::INT.into()]);
            }
        }
        let zeros = Init::List(vec![Const::Int(0); blocks.len()]);
        module.symbols.add_global(Cell::new(
            &[Cell::INSTRUMENT, "counts"].concat(),
            Access::Const,
            Type::LIST,
            Some(zeros),
        ));
        Counters { list, blocks }
    }

    /// What the module has counted so far.
    pub fn read(&self, store: &Store) -> Profile {
        let (mut profile, list) = (Profile::default(), store.global(self.list));
        let counts: Vec<i64> = list
            .as_list()
            .map_or(Vec::new(), |list| list.with(|items| items.iter().filter_map(Value::as_int).collect()));
        for ((function, place), count) in self.blocks.iter().cloned().zip(counts) {
            profile.0.entry(function).or_default().entry(place).or_default().push(count as u64);
        }
        profile
    }
}

impl Profile {
    /// Marks the rare blocks of a module, as its front end gives it, as cold, and gives each location its count.
    pub fn apply(&self, module: &mut Module) {
        for id in counted(module) {
            let Some(places) = self.0.get(&module.symbols.funcs[id].name) else { continue };
            let (function, symbols) = (&mut module.bodies[id], &mut module.symbols);
            let mut unused: FxHashMap<&str, _> =
                places.iter().map(|(place, counts)| (place.as_str(), counts.iter())).collect();
            let count = |block| Some((block, *unused.get_mut(place_of(function, block, symbols).as_str())?.next()?));
            let counts: Vec<(BlockId, u64)> = function.blocks().filter_map(count).collect();
            counts.iter().for_each(|&(block, runs)| note_runs(function, block, runs, symbols));
            mark_cold(function, &counts.into_iter().collect());
        }
    }
}

/// Blocks may share a location, so each gets its own.
fn note_runs(function: &mut Function, block: BlockId, runs: u64, symbols: &mut Symbols) {
    let mut own = FxHashMap::default();
    for id in function.statements(block).collect::<Vec<_>>() {
        let Some(old) = function.location(id) else { continue };
        let counted = || symbols.locations.push(Location { runs: Some(runs), ..symbols.locations[old].clone() });
        function.set_location(id, Some(*own.entry(old).or_insert_with(counted)));
    }
}

fn mark_cold(function: &mut Function, counts: &FxHashMap<BlockId, u64>) {
    let loops = Analyses::default().get::<Loops>(function);
    for (&block, &runs) in counts {
        let scope = loops.innermost(block).unwrap_or(function.entry());
        let is_rare = counts.get(&scope).is_some_and(|&all| runs.saturating_mul(RARITY) < all);
        if block != function.entry() && (runs == 0 || is_rare) {
            function.set_cold(block, true);
        }
    }
}
