//! Checks reference counting in flat IR at run time. A ledger lists the references that one stack frame owns.

use irtool_ir::{Op, Scope, Statement, Traits};
use irtool_runtime::{Trap, Value};

#[derive(Default)]
pub struct Ledger(Vec<Value>);

impl Ledger {
    /// Before a statement runs: removes the references that it consumes, and adds the one that it retains.
    pub fn give(&mut self, scope: Scope<'_>, statement: &Statement, operands: &[Value]) -> Result<(), Trap> {
        if !operands.iter().any(Value::is_on_heap) {
            return Ok(());
        }
        let atoms = statement.operands().zip(scope.expected(statement)).filter(|(atom, _)| atom.as_symbol().is_none());
        for ((atom, expected), value) in atoms.zip(operands) {
            if value.is_on_heap() && scope.function.type_of(atom).is_counted() {
                if expected.is_consumed() {
                    let held = self.0.iter().rposition(|held| held.bits() == value.bits());
                    self.0.swap_remove(held.ok_or_else(|| Trap::new("this gives up a reference that is not owned"))?);
                } else if let Some((Op::Retain, _)) = statement.as_op() {
                    self.0.push(value.clone());
                }
            }
        }
        Ok(())
    }

    /// After a definition has run: adds its result, if that is an owned reference.
    pub fn receive(&mut self, statement: &Statement, result: &Value) {
        let is_owned = statement.as_def().is_some_and(|def| def.typ.is_counted())
            && statement.as_op().is_some_and(|(op, _)| !op.is(Traits::BORROWED));
        if is_owned && result.is_on_heap() {
            self.0.push(result.clone());
        }
    }

    /// What a call still owns when it returns is never freed, and so is counted as leaked.
    pub fn close(self) {
        self.0.into_iter().for_each(std::mem::forget);
    }
}
