//! Formats an explanation as text for the terminal. Each cause is printed once, at the first variable that it affects.

use rustc_hash::FxHashSet;

use super::{Explanation, Held, Loop, Variable};
use crate::console::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, inert, styled};
use crate::workbench::grouped;

/// Longer names and types push their own line to the right, and no other.
const MAX_COLUMN: usize = 32;

#[derive(Default)]
struct Page<'a> {
    lines: Vec<String>,
    told: FxHashSet<&'a str>,
}

pub fn layout(explanation: &Explanation) -> String {
    let (mut page, Explanation { loops, functions }) = (Page::default(), explanation);
    let order = if loops.iter().any(|it| it.rounds.is_some()) { "by the profile" } else { "by their depth" };
    page.lines.push(styled(
        BOLD,
        if loops.is_empty() { "No loop is left".into() } else { format!("Loops, the hottest first {order}") },
    ));
    (1..).zip(loops).for_each(|(number, found)| page.add_loop(number, found));
    page.lines.extend((!functions.is_empty()).then(|| format!("\n{}", styled(BOLD, "Types"))));
    for function in functions {
        page.lines.push(format!("\n{}", inert(&function.name)));
        page.add_variables(&function.variables);
    }
    page.lines.join("\n") + "\n"
}

impl<'a> Page<'a> {
    fn add_loop(&mut self, number: usize, found: &'a Loop) {
        let heat = match (found.rounds, found.depth) {
            (Some(rounds), _) => format!("{} rounds", grouped(rounds)),
            (_, 0) => "yields".into(),
            (_, depth) => format!("depth {depth}"),
        };
        let verdict = if found.unboxed { format!(": {}", styled(GOOD, "unboxed")) } else { String::new() };
        self.lines.push(format!("\n{number}. {} ({heat}){verdict}", inert(&found.at)));
        self.lines.push(format!("   {}", styled(DIM, format_args!("| {}", found.at.text))));
        self.add_variables(&found.variables);
        for spot in &found.allocations {
            self.lines.push(format!(
                "   may allocate in {}\n     {}",
                inert(spot),
                styled(DIM, format_args!("| {}", spot.text))
            ));
        }
        self.lines.extend(found.calls.iter().map(|callee| format!("   calls {}", inert(callee))));
    }

    fn add_variables(&mut self, variables: &'a [Variable]) {
        let width =
            |column: fn(&Variable) -> &str| variables.iter().map(|it| column(it).chars().count().min(MAX_COLUMN)).max();
        let [names, types] = [width(|it| &it.name), width(|it| &it.typ)].map(Option::unwrap_or_default);
        for variable in variables {
            let mark = match variable.held {
                Held::Dynamic if variable.likely_number => styled(DOUBTFUL, "dynamic, but likely a number"),
                Held::Dynamic => styled(BAD, "dynamic"),
                Held::Boxed => styled(DOUBTFUL, "boxed"),
                Held::Unboxed => String::new(),
            };
            self.lines.push(
                format!("   {:names$}  {:types$}  {mark}", inert(&variable.name), variable.typ).trim_end().into(),
            );
            for cause in variable.causes.iter().filter(|cause| self.told.insert(&cause.message)) {
                self.lines.push(format!("     {}", inert(&cause.message)));
                self.lines
                    .extend(cause.at.iter().map(|at| format!("       {}", styled(DIM, format_args!("| {}", at.text)))));
                self.lines
                    .extend(cause.mend.iter().map(|mend| format!("       {} {}", styled(GOOD, "fix:"), inert(mend))));
            }
        }
    }
}
