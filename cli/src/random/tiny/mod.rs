//! Random Tiny programs. Each one stresses either [`types`] or [`objects`], and some start with [`idioms`].

mod idioms;
mod objects;
mod types;

pub use idioms::WRONG_RESULT;

use super::dice::Dice;

pub fn program(seed: u64) -> String {
    let dice = Dice::new(seed);
    if dice.chance(0.4) { objects::program(&dice) } else { types::program(&dice) }
}

/// Gives out names that no other variable or function has.
#[derive(Default)]
struct Names(usize);

impl Names {
    fn fresh(&mut self, prefix: &str) -> String {
        self.0 += 1;
        format!("{prefix}{}", self.0)
    }
}

fn braced(statements: &[String]) -> String {
    format!("{{\n{}\n}}", statements.join("\n"))
}
