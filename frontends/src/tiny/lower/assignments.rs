//! Lowers `=`, and `+=` and its kin. Those read their target before they evaluate the right side, as `x = x + e` does,
//! but they evaluate the target's holder and index only once.

use irtool_ir::{Arg, Op};

use super::{Lowering, Meaning};
use crate::tiny::syntax::{Assignment, Target, Word};

impl<'p, 's> Lowering<'_, 'p, 's> {
    pub(super) fn assignment(&mut self, assignment: &'p Assignment<'s>) {
        match &assignment.target {
            Target::Variable(name) => {
                let Some(variable) = self.assignable(*name) else {
                    // The right side may have errors of its own.
                    self.expression(&assignment.value);
                    return;
                };
                let value = self.new_value(assignment, |this| {
                    this.locate(name.at);
                    this.value_of(variable)
                });
                self.assign(variable, value);
            }
            Target::Item { holder, index } => {
                let holder = self.expression(holder);
                let position = self.expression(index);
                let value = self.new_value(assignment, |this| this.primitive("tiny.item", &[holder, position]));
                self.locate(index.at);
                self.primitive("tiny.set_item", &[holder, position, value]);
            }
            Target::Field { holder, name } => {
                self.shared.field_names.note_use(*name);
                let holder = self.expression(holder);
                let value = self.new_value(assignment, |this| this.access(*name, Op::Get, &[holder]));
                self.access(*name, Op::Set, &[holder, value]);
            }
        }
    }

    /// The value to store. `read` gives the target's old value, and is called only if there is an operator.
    fn new_value(&mut self, assignment: &'p Assignment<'s>, read: impl FnOnce(&mut Self) -> Arg) -> Arg {
        let Some(operator) = assignment.operator else { return self.expression(&assignment.value) };
        let old_value = read(self);
        self.binary(old_value, operator, &assignment.value)
    }

    /// The variable with a name. It reports an error if there is none.
    fn assignable(&mut self, name: Word<'s>) -> Option<Meaning> {
        let problem = match self.shared.scopes.find(name.text, self.level) {
            Some(Meaning::Function(..)) => "is a function, and cannot be assigned",
            Some(variable) => return Some(variable),
            None => "is not a variable: `let` declares one",
        };
        self.error(name.at, format!("`{}` {problem}", name.text));
        None
    }
}
