//! What a random idiom is built from: values of every kind, and places to keep them.

use std::cell::RefCell;

use super::blocks::*;
use super::project::{OWNERS, Owner, Project};
use crate::random::dice::Dice;
use crate::random::source_values::{BLANKS, FLAGS, NON_LATIN, NUMBERS, NUMERIC_TEXT, WORDS};

/// The variables and lists of one idiom. The final state shows every value that it notes.
pub struct Scene<'a> {
    pub dice: &'a Dice,
    pub project: &'a Project,
    /// A variable that an earlier idiom has used holds several types by turns.
    spare: RefCell<Vec<Variable>>,
    pub notes: List,
}

impl<'a> Scene<'a> {
    pub fn new(dice: &'a Dice, project: &'a Project, reuses_variables: bool) -> Scene<'a> {
        let spare = if reuses_variables { dice.shuffled(&project.variables_of_sprite()) } else { Vec::new() };
        Scene { dice, project, spare: spare.into(), notes: project.list(Owner::Stage, "notes", &[]) }
    }

    /// No other part of this idiom has it. The caller sets it before reading it.
    pub fn variable(&self) -> Variable {
        self.spare.borrow_mut().pop().unwrap_or_else(|| {
            let leftover = if self.dice.chance(0.3) { self.literal() } else { literal(0) };
            self.project.variable(self.dice.pick(&OWNERS), "variable", leftover)
        })
    }

    pub fn table(&self, items: &[Value]) -> List {
        self.project.list(self.dice.pick(&OWNERS), "list", items)
    }

    /// A custom block of one input.
    pub fn procedure(&self, body: impl FnOnce(&Value) -> Stack) -> Procedure {
        let procedure = Procedure { name: self.project.fresh_name("block"), params: &["x"], warp: true };
        self.project.script(&stack![procedure.define(), body(&argument("x"))]);
        procedure
    }

    /// They are mostly of one or two kinds, so that a list of them has a narrow type.
    pub fn literals(&self, count: usize) -> Vec<Value> {
        let mut kinds = vec![values![true, false], to_values(NUMBERS)];
        kinds.extend([&BLANKS[..], &FLAGS, &NUMERIC_TEXT, &WORDS, &NON_LATIN].map(to_values));
        let kinds = self.dice.sample(&kinds, self.dice.pick(&[1, 1, 2, 2, kinds.len()]));
        (0..count).map(|_| self.dice.pick(&kinds[self.dice.below(kinds.len())])).collect()
    }

    fn literal(&self) -> Value {
        self.literals(1).remove(0)
    }

    /// A literal as it is typed, or blocks that compute it.
    pub fn constant(&self, value: impl ToValue) -> Value {
        match value.to_value() {
            Value::Bool(truth) => eq(1, i32::from(truth)),
            typed if self.dice.chance(0.6) => typed,
            Value::Text(text) => {
                let cut = text.ceil_char_boundary(self.dice.between(0..=text.len()));
                join(&text[..cut], &text[cut..])
            }
            other => number(other),
        }
    }

    pub fn any_constant(&self) -> Value {
        if self.dice.chance(0.1) {
            return number(self.dice.pick(&[0, 1, -1])) / self.dice.pick(&values![0, "-Infinity"]);
        }
        self.constant(self.literal())
    }

    /// A loop whose counter goes up from 1.
    pub fn count(&self, times: impl ToValue, body: impl FnOnce(&Value) -> Stack) -> Stack {
        let i = self.variable();
        stack![i.set(1), repeat(times, stack![body(&i.to_value()), i.change(1)])]
    }

    /// A loop over a list of the literals, which the optimiser cannot take for constants.
    pub fn each(&self, literals: &[Value], body: impl FnOnce(&Value) -> Stack) -> Stack {
        let table = self.table(literals);
        let times = self.dice.pick(&values![literals.len(), table.length(), table.length() + 1]);
        if self.dice.chance(0.5) {
            return self.count(times, |i| body(&table.item(i)));
        }
        let held = self.variable();
        self.count(times, |i| stack![held.set(table.item(i)), body(&held.to_value())])
    }

    pub fn note(&self, value: impl ToValue) -> Stack {
        self.notes.push(value)
    }

    /// A test is compiled differently as a value and as a branch.
    pub fn note_test(&self, test: Value) -> Stack {
        if self.dice.chance(0.5) { self.note(test) } else { if_else(test, self.note(1), self.note(0)) }
    }

    pub fn compare(&self, left: impl ToValue, right: impl ToValue) -> Stack {
        let sides = self.dice.shuffled(&values![left, right]);
        let opcodes = self.dice.sample(&COMPARISONS, self.dice.between(1..=3));
        opcodes.into_iter().flat_map(|opcode| self.note_test(comparison(opcode, &sides[0], &sides[1]))).collect()
    }

    /// Uses a value in two ways: as it is, as a number, as text or in a test.
    pub fn uses(&self, value: impl ToValue) -> Stack {
        self.dice.sample(&USES, 2).into_iter().flat_map(|way| way(self, &value.to_value())).collect()
    }

    pub fn one_use(&self, value: impl ToValue) -> Stack {
        self.dice.pick(&USES)(self, &value.to_value())
    }
}

const USES: [fn(&Scene<'_>, &Value) -> Stack; 9] = [
    |scene, value| scene.note(value),
    |scene, value| scene.note(value + 1),
    |scene, value| scene.note(literal(1) / number(value)),
    |scene, value| scene.note(length(value)),
    |scene, value| scene.note(join(value, scene.any_constant())),
    |scene, value| scene.note(letter(scene.dice.pick(&values![1, 2, length(value)]), value)),
    |scene, value| scene.note(scene.table(&to_values(10..22)).item(value)),
    |scene, value| scene.compare(value, scene.any_constant()),
    |scene, value| scene.compare(value, scene.dice.pick(&values!["", 0, 5, number(value)])),
];
