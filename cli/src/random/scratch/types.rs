//! Random Scratch projects that stress types.
//!
//! Most of what each does is what fast code speculates on: counters, indices and plain numbers. How often something odd
//! comes instead differs from project to project, so that guards both hold and fail.

use super::blocks::*;
use super::project::{OWNERS, Owner, Project};
use crate::random::dice::Dice;

const PLAIN: [i32; 10] = [0, 1, 1, 2, 3, 4, 5, 7, 10, 255];
#[rustfmt::skip]
const EDGES: [f64; 11] = [
    -1.0, -3.0, 0.5, 2.5, -0.25, 2_147_483_648.0, 140_737_488_355_326.0, 140_737_488_355_328.0,
    9_007_199_254_740_991.0, 1e308, 5e-324,
];
const NUMERIC_TEXT: [&str; 8] = ["-0", "01", " 2 ", "1e3", "0x10", "1.0", "Infinity", "-Infinity"];
#[rustfmt::skip]
const WORDS: [&str; 15] = [
    "", " ", "a", "A", "NaN", "last", "all", "true", "É", "triangle", "infinity", "1234567", "12345678", "12345679x",
    "TRIANGLES",
];
const DIVISORS: [i32; 8] = [2, 2, 3, 4, 5, 8, 10, 256];

pub fn write(dice: &Dice, project: &Project) {
    let mut writer = Writer {
        dice,
        project,
        oddness: dice.pick(&[0.0, 0.02, 0.1, 0.3]),
        uses_text: dice.chance(0.5),
        variables: Vec::new(),
        counters: (0..2).map(|_| project.variable(dice.pick(&OWNERS), "i", 1)).collect(),
        lists: Vec::new(),
        procedures: Vec::new(),
        arguments: Vec::new(),
    };
    writer.variables = (0..3).map(|_| project.variable(dice.pick(&OWNERS), "v", writer.literal())).collect();
    writer.lists = (0..2).map(|_| writer.new_list()).collect();
    for _ in 0..dice.pick(&[1, 1, 2]) {
        writer.add_procedure();
    }
    writer.add_scripts();
}

struct Writer<'a> {
    dice: &'a Dice,
    project: &'a Project,
    /// How often an edge value or an unusual construct comes instead of a plain one.
    oddness: f64,
    uses_text: bool,
    variables: Vec<Variable>,
    counters: Vec<Variable>,
    lists: Vec<List>,
    /// The custom blocks that are finished.
    procedures: Vec<Procedure>,
    /// The inputs of the custom block that is being written.
    arguments: Vec<Value>,
}

impl Writer<'_> {
    fn new_list(&self) -> List {
        let items = match self.uses_text && self.dice.chance(0.15) {
            true => values!["01", "02", "03"],
            false => (0..self.dice.pick(&[0, 5, 12])).map(|_| self.literal()).collect(),
        };
        self.project.list(self.dice.pick(&OWNERS), "l", &items)
    }

    fn is_odd(&self) -> bool {
        self.dice.chance(self.oddness)
    }

    fn literal(&self) -> Value {
        let mut odd = to_values(EDGES);
        if self.uses_text {
            odd.extend(to_values(NUMERIC_TEXT.into_iter().chain(WORDS)));
        }
        if self.is_odd() { self.dice.pick(&odd) } else { self.dice.pick(&PLAIN).to_value() }
    }

    fn variable(&self) -> Variable {
        let counters = if self.is_odd() { &self.counters[..] } else { &[] };
        self.dice.pick(&[&self.variables, counters].concat())
    }

    fn leaf(&self) -> Value {
        self.dice.pick(&[to_values(&self.variables), to_values(&self.counters), self.arguments.clone()].concat())
    }

    /// It is whole, unless something odd has happened.
    fn index(&self, depth: usize) -> Value {
        if self.is_odd() {
            return self.value(depth);
        }
        let (dice, deeper) = (self.dice, depth + 1);
        let (counter, divisor) = (dice.pick(&self.counters).to_value(), dice.pick(&DIVISORS));
        match dice.below(if depth > 2 { 1 } else { 8 }) {
            0 | 1 => counter,
            2 => self.leaf(),
            3 => counter + self.index(deeper),
            4 => counter - self.literal(),
            5 => self.leaf() * self.index(deeper) + 1,
            6 => self.expression(deeper) % divisor + 1,
            _ => mathop("floor", self.leaf() / divisor) % dice.pick(&DIVISORS) + self.index(deeper),
        }
    }

    fn value(&self, depth: usize) -> Value {
        if self.dice.chance(0.25) { self.literal() } else { self.expression(depth) }
    }

    fn expression(&self, depth: usize) -> Value {
        let (dice, deeper) = (self.dice, depth + 1);
        if depth > 2 || dice.chance(0.3) {
            return self.leaf();
        }
        let items = dice.pick(&self.lists);
        match dice.below(if self.uses_text { 15 } else { 10 }) {
            0 | 1 => items.item(self.index(deeper)),
            2 => self.expression(deeper) + self.value(deeper),
            3 => self.expression(deeper) - self.value(deeper),
            4 => self.expression(deeper) * self.value(deeper),
            5 => self.expression(deeper) / self.value(deeper),
            6 => self.expression(deeper) % self.value(deeper),
            7 => mathop(dice.pick(&["abs", "floor", "ceiling", "sqrt"]), self.value(deeper)),
            8 => round(self.value(deeper)),
            9 => dice.pick(&[items.length(), items.index_of(self.value(deeper))]),
            // One side of a join is short, so that no loop doubles a string.
            10 => join(self.leaf(), letter(self.index(deeper), self.value(deeper))),
            11 => join(self.literal(), self.value(deeper)),
            12 => letter(self.index(deeper), self.value(deeper)),
            13 => length(self.value(deeper)),
            _ => self.condition(deeper),
        }
    }

    fn condition(&self, depth: usize) -> Value {
        let dice = self.dice;
        let other = if self.is_odd() { dice.pick(&WORDS).to_value() } else { self.value(depth + 1) };
        let test = comparison(dice.pick(&COMPARISONS), self.expression(depth), &other);
        if depth > 1 || dice.chance(0.7) {
            return test;
        }
        match dice.below(5) {
            0 => !test,
            1 => test & self.condition(2),
            2 => test | self.condition(2),
            3 => dice.pick(&self.lists).contains(other),
            _ => contains(self.leaf(), other),
        }
    }

    fn counted_loop(&self, depth: usize) -> Stack {
        let dice = self.dice;
        let (counter, times) = (dice.pick(&self.counters), dice.between(2..=7));
        let start = counter.set(if self.is_odd() { self.value(2) } else { dice.between(0..=2).to_value() });
        let step = counter.change(if self.is_odd() { self.index(2) } else { dice.pick(&[1, 1, 2, -1]).to_value() });
        let body = stack![self.stack(depth + 1), step];
        if dice.chance(0.7) {
            return stack![start, repeat(if self.is_odd() { self.leaf() % times } else { times.to_value() }, body)];
        }
        // Only this loop writes its own counter, and so it ends.
        let own = self.project.variable(Owner::Sprite, "iterations", 0);
        let ends = if self.is_odd() { gt(&own, times) | self.condition(1) } else { gt(&own, times) };
        stack![start, own.set(0), repeat_until(ends, stack![own.change(1), body])]
    }

    fn command(&self, depth: usize) -> Stack {
        let dice = self.dice;
        let (items, kind) = (dice.pick(&self.lists), dice.fraction());
        if kind < 0.35 - 0.15 * depth as f64 {
            return self.counted_loop(depth);
        }
        if kind < 0.45 - 0.1 * depth as f64 {
            return if_else(self.condition(1), self.stack(depth + 2), self.stack(depth + 3));
        }
        if kind > 0.88 && !self.procedures.is_empty() && depth < 2 {
            return dice.pick(&self.procedures).call(vec![self.index(2), self.value(1)]);
        }
        if dice.chance(0.15) {
            return match dice.below(5) {
                0 => items.insert(self.index(1), self.value(1)),
                1 => items.delete(self.index(1)),
                2 => say(self.value(1)),
                3 => wait(0),
                _ => if_then(self.condition(1), stop_this_script()),
            };
        }
        match dice.below(6) {
            0 => self.variable().set(self.value(0)),
            1 => self.variable().set(self.index(1)),
            2 => self.variable().change(self.value(0)),
            3 => self.variable().change(items.item(self.index(1))),
            4 => items.set(self.index(1), self.value(1)),
            _ => items.push(self.value(1)),
        }
    }

    fn stack(&self, depth: usize) -> Stack {
        let count = self.dice.between(1..=4_usize.saturating_sub(depth).max(1));
        (0..count).flat_map(|_| self.command(depth)).collect()
    }

    fn add_procedure(&mut self) {
        let dice = self.dice;
        let procedure =
            Procedure { name: self.project.fresh_name("block"), params: &["n", "x"], warp: dice.chance(0.85) };
        self.arguments = procedure.params.iter().copied().map(argument).collect();
        let body = if dice.chance(0.3) {
            let n = argument("n");
            let again = (0..dice.between(1..=2)).flat_map(|_| procedure.call(vec![&n - 1, self.value(1)])).collect();
            stack![self.stack(3), if_then(gt(&n, 0) & lt(&n, 4), again), self.stack(3)]
        } else {
            stack![self.counted_loop(0), self.stack(2)]
        };
        self.project.script(&stack![procedure.define(), body]);
        self.procedures.push(procedure);
        self.arguments.clear();
    }

    fn add_scripts(&self) {
        let (dice, project) = (self.dice, self.project);
        let last = self.procedures.last().expect("a project has a custom block");
        let mut main = vec![self.stack(3), last.call(values![dice.between(0..=3), self.value(1)])];
        if dice.chance(0.3) {
            project.script(&stack![when_cloned(), self.stack(1)]);
            main.insert(dice.between(0..=2), repeat(2, create_clone()));
        }
        if dice.chance(0.3) {
            let message = project.message();
            project.script(&stack![when_received(&message), self.stack(1)]);
            main.insert(dice.between(0..=2), broadcast(&message, dice.chance(0.5)));
        }
        project.script(&stack![when_flag(), main.concat()]);
    }
}
