//! Names the statements, loops, functions and values of an optimised module in the terms of the source.

use irtool_frontends::Outline;
use irtool_ir::analysis::{Loops, Site};
use irtool_ir::{Atom, BlockId, FuncId, Function, Module, Op, Place, StmtId, Symbol};

use super::Spot;
use super::landmarks::{Landmarks, last_part};

/// Of a line or a text that is quoted.
const MAX_QUOTED: usize = 120;

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub module: &'a Module,
    pub outline: &'a Outline,
    pub landmarks: &'a Landmarks,
}

/// A part of the source that work is attributed to. It is the same for every clone that the passes have made.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Region {
    /// A loop without the loops inside it. `line` is the index of its first line in the outline.
    Loop { line: usize, at: Spot },
    /// A function or a script, without its loops.
    Body { title: String },
}

pub fn shortened(text: &str) -> String {
    let kept: String = text.chars().take(MAX_QUOTED).collect();
    if kept.len() < text.len() { kept + "…" } else { kept }
}

impl Names<'_> {
    /// Where a statement was written. A module with no source at all is its own.
    pub fn spot(&self, (func, id): Site) -> Option<(usize, Spot)> {
        let symbols = &self.module.symbols;
        if self.outline.lines().is_empty() {
            return Some((
                0,
                Spot { function: format!("`{}`", symbols.funcs[func].name), line: None, text: String::new() },
            ));
        }
        let (index, function) = self.outline.lines_of(symbols, self.module.bodies[func].location(id)).next()?;
        Some((index, self.spot_of_line(index, function)))
    }

    /// The index of a statement's line and then of each call that it was inlined at, with the function of each.
    pub fn lines_of(&self, (func, id): Site) -> impl Iterator<Item = (usize, &str)> {
        self.outline.lines_of(&self.module.symbols, self.module.bodies[func].location(id))
    }

    /// The innermost line that all of some statements are on, or were inlined at.
    pub fn common_spot(&self, func: FuncId, statements: &[StmtId]) -> Option<Spot> {
        let (&first, others) = statements.split_first()?;
        let has_line = |id, line| self.lines_of((func, id)).any(|(own, _)| own == line);
        let (line, function) =
            self.lines_of((func, first)).find(|&(line, _)| others.iter().all(|&id| has_line(id, line)))?;
        Some(self.spot_of_line(line, function))
    }

    pub fn spot_of_line(&self, index: usize, function: &str) -> Spot {
        let line = &self.outline.lines()[index];
        let function = line.script.as_ref().map_or_else(|| format!("`{function}`"), |script| script.to_string());
        Spot { function, line: line.script.is_none().then_some(index + 1), text: shortened(line.text.trim()) }
    }

    /// A global's, a field's or an extern's name in the source.
    pub fn word_for(&self, symbol: Symbol) -> String {
        let name = self.module.symbols.name(symbol).unwrap_or_default();
        let plain = if let Symbol::Field(_) = symbol { last_part(name) } else { name };
        format!("`{}`", self.outline.names.get(name).map_or(plain, String::as_str))
    }

    /// The name of the function that this one is, or is a copy of.
    pub fn title(&self, func: FuncId) -> Option<String> {
        let (function, symbols) = (&self.module.bodies[func], &self.module.symbols);
        let outermost = |id| self.outline.lines_of(symbols, function.location(id)).last();
        match function.all_statements().find_map(outermost) {
            Some((index, name)) => Some(self.spot_of_line(index, name).function),
            None => self.outline.lines().is_empty().then(|| format!("`{}`", symbols.funcs[func].name)),
        }
    }

    /// The variable that a value is, or has just been read from.
    pub fn name_of_value(&self, func: FuncId, mut atom: Atom) -> Option<String> {
        let function = &self.module.bodies[func];
        loop {
            match (function.name(atom.as_value()?), function.made_by(atom)) {
                (_, Some((op, operands))) if let Some(place) = Place::accessed_by(op, operands) => {
                    return Some(self.word_for(place.into()));
                }
                // A variable that is kept in a register has its symbol's name.
                (Some(name), _) if let Some(place) = self.module.symbols.lookup(name).and_then(Place::named_by) => {
                    return Some(self.word_for(place.into()));
                }
                (Some(name), _) if name.parse::<usize>().is_err() => return Some(format!("`{name}`")),
                (_, Some((Op::Cast | Op::Assume | Op::Box, &[inner]))) => atom = inner,
                _ => return None,
            }
        }
    }

    /// Whether [`Names::spot`] finds one.
    pub fn has_spot(&self, (func, id): Site) -> bool {
        let mut lines = self.outline.lines_of(&self.module.symbols, self.module.bodies[func].location(id));
        self.outline.lines().is_empty() || lines.next().is_some()
    }

    /// The innermost loop of the source that is around a statement, or around a call that it was inlined at. In a module
    /// with no source, that is one of `loops`, which are those of the statement's function.
    pub fn loop_around(&self, (func, id): Site, loops: &Loops) -> Option<Region> {
        let function = &self.module.bodies[func];
        if self.outline.lines().is_empty() {
            return self.region_of_loop(function, loops, loops.innermost(function.block_of(id))?);
        }
        self.outline.lines_of(&self.module.symbols, function.location(id)).find_map(|(inner, name)| {
            let line = *self.landmarks.loop_heads.get(&inner)?;
            Some(Region::Loop { line, at: self.spot_of_line(line, name) })
        })
    }

    /// The loop of the source that a loop's exits come from, or else anything in it.
    pub fn region_of_loop(&self, function: &Function, loops: &Loops, header: BlockId) -> Option<Region> {
        let Names { module, outline, landmarks } = *self;
        let leaves = |&block: &BlockId| {
            function.successors(block).iter().any(|&next| !loops.contains(header, next) && !function.is_cold(next))
        };
        let exits = loops.own_blocks(header).filter(leaves).map(|block| function.terminator(block));
        let rest = loops.own_blocks(header).flat_map(|block| function.statements_backwards(block));
        let mut telling = exits.chain(rest.filter(|&id| function[id].as_op().is_some()));
        let head = telling.find_map(|id| {
            outline
                .lines_of(&module.symbols, function.location(id))
                .find_map(|(line, name)| Some((*landmarks.loop_heads.get(&line)?, name)))
        });
        let (line, at) = match head {
            Some((line, name)) => (line, self.spot_of_line(line, name)),
            None => function.statements(header).find_map(|id| self.spot((function.id, id)))?,
        };
        Some(Region::Loop { line, at })
    }
}

impl std::fmt::Display for Spot {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.function)?;
        self.line.iter().try_for_each(|line| write!(f, ", line {line}"))
    }
}
