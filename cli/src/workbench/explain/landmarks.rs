//! Records where each loop starts and where each constant is written. This happens before any pass runs, because the
//! passes move and merge those statements.

use irtool_frontends::Outline;
use irtool_ir::analysis::{Analyses, Loops};
use irtool_ir::{Atom, Const, Function, Module, Op, Place, Statement, StmtId, Symbol, Symbols};
use rustc_hash::FxHashMap;

/// Lines are indices into an [`Outline`].
#[derive(Default)]
pub struct Landmarks {
    /// For each line that is in a loop, the line that the innermost starts on.
    pub loop_heads: FxHashMap<usize, usize>,
    /// The first line on which a function assigns a constant to a variable, by their names.
    constants: FxHashMap<(String, String, Const), usize>,
    /// The lines on which each constant is an operand, with the name of the function of each.
    mentions: FxHashMap<Const, FxHashMap<usize, String>>,
}

/// A field's own name, without those of what it is in.
pub fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl Landmarks {
    pub fn of(module: &Module, outline: &Outline) -> Landmarks {
        let (mut found, symbols) = (Landmarks::default(), &module.symbols);
        for function in module.bodies.iter() {
            let line_of = |id| outline.lines_of(symbols, function.location(id)).next();
            let lines = |block| function.statements(block).filter_map(line_of).map(|found| found.0);
            let loops = Analyses::default().get::<Loops>(function);
            for &header in loops.headers() {
                let Some(head) = lines(header).next() else { continue };
                loops
                    .own_blocks(header)
                    .flat_map(lines)
                    .for_each(|line| _ = found.loop_heads.entry(line).or_insert(head));
            }
            for id in function.all_statements() {
                let Some((line, name)) = line_of(id) else { continue };
                for constant in function[id].operands().filter_map(|operand| operand.as_const()) {
                    found.mentions.entry(constant).or_default().entry(line).or_insert_with(|| name.to_owned());
                }
                for (variable, value) in assignments(symbols, function, id) {
                    if let Some(constant) = value.as_const() {
                        found.constants.entry((name.to_owned(), variable.to_owned(), constant)).or_insert(line);
                    }
                }
            }
        }
        found
    }

    pub fn line_that_assigns(&self, function: &str, variable: &str, constant: Const) -> Option<usize> {
        self.constants.get(&(function.to_owned(), last_part(variable).to_owned(), constant)).copied()
    }

    pub fn mentions(&self, line: usize, constant: Const) -> bool {
        self.mentions.get(&constant).is_some_and(|lines| lines.contains_key(&line))
    }

    /// The lines that have a constant in them, each with its function, in no order.
    pub fn lines_with(&self, constant: Const) -> impl Iterator<Item = (usize, &str)> {
        self.mentions.get(&constant).into_iter().flatten().map(|(&line, function)| (line, function.as_str()))
    }
}

/// The names of the variables and fields that a statement writes, each with its new value.
fn assignments<'a>(symbols: &'a Symbols, function: &'a Function, id: StmtId) -> Vec<(&'a str, Atom)> {
    if let Statement::Assign(slot, value) = function[id] {
        return vec![(&function.slots[slot].name, value)];
    }
    match function[id].as_op() {
        Some((Op::New, &[Atom::Symbol(Symbol::Shape(shape)), ref values @ ..])) => {
            let cells = symbols.shapes[shape].fields.iter().map(|&field| &symbols.fields[field].cell);
            let names = cells.filter(|cell| cell.init.is_none()).map(|cell| last_part(&cell.name));
            names.zip(values.iter().copied()).collect()
        }
        Some((op, operands @ &[.., value])) if let Some(place) = Place::accessed_by(op, operands) => {
            vec![(last_part(&symbols.cell(place).name), value)]
        }
        _ => Vec::new(),
    }
}
