//! Cuts a function into basic blocks, turns both of Bril's kinds of SSA into copies, and finds what a failed `guard`
//! has to undo.
//!
//! `set` and `get` copy to and from a shadow variable. A `phi` is such a `get`, with a `set` at the end of each block
//! that it names, so the phis of a block act at once.

use indexmap::IndexSet;
use irtool_ir::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::program::{Dialect, Instruction, Item};

#[derive(Default)]
pub struct Block {
    pub label: Option<String>,
    pub instructions: Vec<Instruction>,
    /// How many of the instructions are the program's own, and not the copies of a `phi`.
    pub size: usize,
    /// The block that each label of its terminator names, if there is such a label and such a block.
    pub targets: Vec<Option<usize>>,
    /// The following block, if control can fall into it.
    pub next: Option<usize>,
    pub is_reachable: bool,
}

// These operations take the place of `set`, `get` and `phi`. Each copies its one argument to its destination.
pub const SET: &str = "set a shadow";
pub const GET: &str = "get a shadow";
/// Unlike the others, it may copy a variable that has not been assigned.
pub const PHI_COPY: &str = "copy for a phi";

/// No variable in Bril's text form has a space in its name.
const SHADOW: &str = " shadow";

fn shadow(name: &str) -> String {
    format!("{name}{SHADOW}")
}

/// The first block has no label, so that nothing goes to it.
pub fn cut(items: Vec<Item>, dialect: Dialect, errors: &mut Vec<Diagnostic>) -> Vec<Block> {
    let mut blocks = vec![Block::default()];
    let mut labelled = FxHashMap::default();
    for item in items {
        match item {
            Item::Label(label, at) => {
                // The reference interpreter jumps to the first of two equal labels.
                if *labelled.entry(label.clone()).or_insert(blocks.len()) != blocks.len() && dialect == Dialect::Checked
                {
                    errors.push(Diagnostic::at(at, format!("the label `.{label}` is given twice")));
                }
                blocks.push(Block { label: Some(label), ..Block::default() });
            }
            Item::Instruction(instruction) => match blocks.last_mut() {
                Some(block) if block.terminator().is_none() => block.instructions.push(instruction),
                _ => blocks.push(Block { instructions: vec![instruction], ..Block::default() }),
            },
        }
    }
    if blocks.last().is_some_and(Block::ends_in_guard) {
        blocks.push(Block::default());
    }

    let count = blocks.len();
    for (index, block) in blocks.iter_mut().enumerate() {
        block.size = block.instructions.len();
        let falls_through = block.terminator().is_none() || block.ends_in_guard();
        block.next = Some(index + 1).filter(|&next| falls_through && next < count);
        if let Some(last) = block.terminator() {
            let find = |position| last.labels.get(position).and_then(|label| labelled.get(label)).copied();
            block.targets = (0..last.target_count().unwrap_or(0)).map(find).collect();
        }
    }
    mark_reachable(&mut blocks);
    blocks.iter_mut().flat_map(|block| &mut block.instructions).for_each(expand_shadow);
    // The reference interpreter no longer runs `phi`.
    if dialect == Dialect::Checked {
        expand_phis(&mut blocks, &labelled, errors);
    }
    blocks
}

fn mark_reachable(blocks: &mut [Block]) {
    let mut pending = vec![0];
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut blocks[index].is_reachable, true) {
            pending.extend(blocks[index].successors());
        }
    }
}

/// A `set` or `get` that is misshapen stays as it is, to be reported with the other operations.
fn expand_shadow(instruction: &mut Instruction) {
    let (op, dest, source) = match (instruction.op.as_str(), &instruction.dest, instruction.args.as_slice()) {
        ("set", _, [dest, source]) => (SET, shadow(dest), source.clone()),
        ("get", Some(dest), []) => (GET, dest.clone(), shadow(dest)),
        _ => return,
    };
    instruction.op = op.into();
    instruction.dest = Some(dest);
    instruction.args = vec![source];
}

fn expand_phis(blocks: &mut [Block], labelled: &FxHashMap<String, usize>, errors: &mut Vec<Diagnostic>) {
    let mut sets = Vec::new();
    let reachable = blocks.iter_mut().filter(|block| block.is_reachable);
    for phi in reachable.flat_map(|block| &mut block.instructions).filter(|instruction| instruction.op == "phi") {
        let Some(dest) = phi.dest.as_ref().filter(|_| phi.args.len() == phi.labels.len()) else { continue };
        let own = shadow(&format!("{dest} {}", phi.at.start));
        let sources = std::mem::replace(&mut phi.args, vec![own.clone()]);
        for (label, source) in std::mem::take(&mut phi.labels).into_iter().zip(sources) {
            let set = Instruction { dest: Some(own.clone()), args: vec![source], ..Instruction::new(phi.at, PHI_COPY) };
            match labelled.get(&label) {
                Some(&from) => sets.push((from, set)),
                None => errors.push(Diagnostic::at(phi.at, format!("there is no label `.{label}`"))),
            }
        }
        phi.op = PHI_COPY.into();
    }
    for (index, set) in sets {
        let end = blocks[index].instructions.len() - usize::from(blocks[index].terminator().is_some());
        blocks[index].instructions.insert(end, set);
    }
}

impl Block {
    pub fn terminator(&self) -> Option<&Instruction> {
        self.instructions.last().filter(|last| last.target_count().is_some())
    }

    fn ends_in_guard(&self) -> bool {
        self.terminator().is_some_and(|last| last.op == "guard")
    }

    pub fn successors(&self) -> impl Iterator<Item = usize> {
        self.targets.iter().flatten().copied().chain(self.next)
    }
}

/// What a function does between a `speculate` and its end.
#[derive(Default)]
pub struct Speculated<'a> {
    /// The variables that it may assign. Shadow variables and memory are not rolled back.
    pub variables: IndexSet<&'a str>,
    /// The blocks that its guards go to when they fail.
    pub recoveries: FxHashSet<usize>,
    /// Whether it may reach another `speculate`.
    pub nests: bool,
}

impl<'a> Speculated<'a> {
    /// None for a function that has no instruction of the speculation extension.
    pub fn of(blocks: &'a [Block]) -> Option<Speculated<'a>> {
        let mut instructions = blocks.iter().flat_map(|block| &block.instructions);
        if !instructions.any(|instruction| matches!(instruction.op.as_str(), "speculate" | "guard" | "commit")) {
            return None;
        }
        // A failed guard ends the speculation, unless another lies around it.
        let flat = Speculated::search(blocks, false);
        Some(if flat.nests { Speculated::search(blocks, true) } else { flat })
    }

    fn search(blocks: &'a [Block], follows_failures: bool) -> Speculated<'a> {
        let mut found = Speculated::default();
        let mut is_entered_speculating = vec![false; blocks.len()];
        let mut pending: Vec<usize> = (0..blocks.len()).filter(|&index| blocks[index].is_reachable).collect();
        while let Some(index) = pending.pop() {
            let block = &blocks[index];
            let mut is_speculating = is_entered_speculating[index];
            for instruction in &block.instructions {
                match instruction.op.as_str() {
                    "speculate" => found.nests |= std::mem::replace(&mut is_speculating, true),
                    "commit" => is_speculating = false,
                    _ => {
                        let assigned = instruction.assigned().filter(|name| is_speculating && !name.ends_with(SHADOW));
                        found.variables.extend(assigned);
                    }
                }
            }
            if block.ends_in_guard() {
                found.recoveries.extend(block.targets.iter().flatten());
            }
            let skipped = usize::from(block.ends_in_guard() && !follows_failures);
            for successor in block.targets.iter().skip(skipped).flatten().copied().chain(block.next) {
                if is_speculating && !std::mem::replace(&mut is_entered_speculating[successor], true) {
                    pending.push(successor);
                }
            }
        }
        found
    }
}
