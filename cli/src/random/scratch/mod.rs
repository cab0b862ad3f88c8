//! Random Scratch projects that end.
//!
//! Half of them stress [`types`]. The rest are made of the idioms of real projects, with values at the edges of
//! irtool's representations.

mod blocks;
mod list_idioms;
mod project;
mod scene;
mod types;
mod value_idioms;

use blocks::{Procedure, Stack, repeat, stack, when_flag};
use project::Project;
use scene::Scene;

use super::dice::Dice;

/// An idiom with its name, which becomes that of its custom block.
type Idiom = (&'static str, fn(&Scene<'_>) -> Stack);

/// The bytes of an .sb3 file.
pub fn project(seed: u64) -> Vec<u8> {
    let dice = Dice::new(seed);
    let project = Project::default();
    if dice.chance(0.5) {
        write_idioms(&dice, &project);
    } else {
        types::write(&dice, &project);
    }
    project.into_sb3()
}

fn write_idioms(dice: &Dice, project: &Project) {
    let reuses_variables = dice.chance(0.4);
    let mut main = Stack::new();
    for (name, idiom) in dice.picks(&[value_idioms::ALL, list_idioms::ALL].concat(), dice.between(1..=3)) {
        let procedure = Procedure { name: project.fresh_name(name), params: &[], warp: dice.chance(0.8) };
        project.script(&stack![procedure.define(), idiom(&Scene::new(dice, project, reuses_variables))]);
        main.extend(procedure.call(Vec::new()));
    }
    // A second run starts from what the first left in the variables and lists.
    if dice.chance(0.2) {
        main = repeat(2, main);
    }
    project.script(&stack![when_flag(), main]);
}
