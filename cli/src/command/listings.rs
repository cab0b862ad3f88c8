//! The text of `irtool opt --list-passes` and `irtool opt --print-pipeline`.

use irtool_passes::pipeline::{CONSTRAINTS, Stage};
use irtool_passes::{Pass, Step, flattening};

use crate::{Pipeline, Toolchain};

fn row(name: &str, text: &str) -> String {
    format!("{name:18} {text}\n")
}

pub fn passes(toolchain: &Toolchain) -> String {
    let mut text = String::new();
    for pass in &toolchain.passes {
        text += &match pass.aliases {
            [] => row(pass.name, pass.summary),
            aliases => row(pass.name, &format!("{} (also called {})", pass.summary, aliases.join(", "))),
        };
        for option in pass.options {
            text += &row(&format!("  <{}={}>", option.name, option.default), option.meaning);
        }
    }
    text += "\nFor --print-analysis:\n";
    text + &toolchain.views.iter().map(|view| row(view.name, view.summary)).collect::<String>()
}

fn listed(steps: &[Step]) -> String {
    steps.iter().map(Step::to_string).collect::<Vec<_>>().join(", ")
}

pub fn pipeline(toolchain: &Toolchain, pipeline: &Pipeline) -> String {
    let mut text = String::new();
    let stages = toolchain.stages(pipeline);
    for Stage { phase, steps } in &stages {
        text += &row(phase.map_or("(added)", |phase| phase.name), &listed(steps));
    }
    text += &row("(for native code)", &listed(&flattening()));

    let is_used = |pass: &&Pass| stages.iter().flat_map(|stage| &stage.steps).any(|step| pass.answers_to(&step.name));
    for group in toolchain.passes.iter().filter(is_used).filter(|pass| !pass.members().is_empty()) {
        let alone = Pipeline { level: 0, passes: vec![group.name.into()], ..pipeline.clone() };
        let members = listed(&toolchain.expanded_steps(&alone, 1));
        text += &format!("\n{} runs these passes to a fixed point: {members}\n", group.name);
    }

    let all = [toolchain.expanded_steps(pipeline, 1), flattening()].concat();
    let runs = |name: &str| all.iter().any(|step| step.name == name);
    text += "\nReasons for the order:\n";
    for constraint in CONSTRAINTS.iter().filter(|constraint| runs(constraint.before) && runs(constraint.after)) {
        text += &format!("  {} before {}, because {}\n", constraint.before, constraint.after, constraint.reason);
    }
    text
}
