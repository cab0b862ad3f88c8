//! Records where each loop starts and where each variable is assigned. This happens before any pass runs, because the
//! passes move and merge those statements.

use irtool_frontends::Outline;
use irtool_ir::analysis::{Analyses, Loops};
use irtool_ir::{Const, Module, Place, Statement};
use rustc_hash::FxHashMap;

/// Lines are indices into an [`Outline`].
#[derive(Default)]
pub struct Landmarks {
    /// For each line that is in a loop, the line that the innermost starts on.
    pub loop_heads: FxHashMap<usize, usize>,
    /// The first line on which a function assigns a constant to a variable, by their names.
    constants: FxHashMap<(String, String, Const), usize>,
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
                let variable =
                    match (&function[id], function[id].as_op().and_then(|(op, atoms)| Place::accessed_by(op, atoms))) {
                        (&Statement::Assign(slot, _), _) => &function.slots[slot].name,
                        (_, Some(place)) => last_part(&symbols.cell(place).name),
                        _ => continue,
                    };
                if let Some((constant, (line, name))) =
                    function[id].operands().last().and_then(|it| it.as_const()).zip(line_of(id))
                {
                    found.constants.entry((name.to_owned(), variable.to_owned(), constant)).or_insert(line);
                }
            }
        }
        found
    }

    pub fn line_that_assigns(&self, function: &str, variable: &str, constant: Const) -> Option<usize> {
        self.constants.get(&(function.to_owned(), last_part(variable).to_owned(), constant)).copied()
    }
}
