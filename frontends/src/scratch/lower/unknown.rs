//! Blocks that could run and that are not in the table. Scratch skips some, and cannot open a project with others.

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::procedures::Procedures;
use crate::scratch::project::{Project, walk};

/// The most kinds of skipped block that get a warning of their own.
const MAX_WARNINGS: usize = 20;

/// Refuses a project that needs a custom extension. Otherwise gives a warning for each kind of block that is skipped.
pub fn check(project: &Project, procedures: &Procedures) -> Result<Vec<String>> {
    let mut needed = String::new();
    let mut warnings = Vec::new();
    for (opcode, place) in first_places(project, procedures) {
        let name = opcode.escape_debug();
        match project.table.custom_extension_of(opcode) {
            Some("tw") => needed += &format!("\n  {name} ({place}), from TurboWarp"),
            Some(extension) => needed += &format!("\n  {name} ({place}), from the custom extension {extension:?}"),
            None => warnings.push(format!("{place}: Scratch has no block {opcode:?}, so it is skipped, as in Scratch")),
        }
    }
    if !needed.is_empty() {
        bail!(
            "the project needs blocks that Scratch itself does not have. Run it in the editor that made it, or \
             replace these:{needed}"
        );
    }
    if warnings.len() > MAX_WARNINGS {
        let more = warnings.split_off(MAX_WARNINGS).len();
        warnings.push(format!("further kinds of block that are skipped: {more}"));
    }
    Ok(warnings)
}

/// Each unknown opcode in a script, in a custom block that is called, or in a visible monitor.
fn first_places<'p>(project: &'p Project, procedures: &Procedures) -> IndexMap<&'p str, String> {
    let is_unknown = |opcode: &str| project.table.get(opcode).is_none();
    let mut places: IndexMap<&str, String> = IndexMap::new();
    for (index, target) in project.targets.iter().enumerate() {
        let called = procedures.called(index).map(|procedure| &target.procedures[procedure].body);
        let nodes = target.scripts.iter().chain(called).flat_map(|stack| walk(stack));
        for node in nodes.filter(|node| is_unknown(&node.opcode)) {
            places.entry(&node.opcode).or_insert_with(|| target.place_of(node));
        }
    }
    for monitor in project.monitors.iter().filter(|monitor| monitor.visible && is_unknown(&monitor.node.opcode)) {
        places.entry(&monitor.node.opcode).or_insert_with(|| "a monitor".to_owned());
    }
    places
}
