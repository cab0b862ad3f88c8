//! The operations, and the vocabulary in which the operation table describes them.
//!
//! A row of the table gives an operation's operands, the [`Role`] of each, its widest result, and its [`Facts`]: the
//! memory that it reads and writes, its other effects, and its [`Traits`]. The parser, the printer, the verifier, the
//! analyses and the reference page all read the table, and none of them keeps a list of operations of its own.
//! [`Scope::facts`](crate::Scope::facts) gives the same facts for one statement, whether it uses an operation or an
//! extern.

mod facts;
mod table;

pub use facts::{Effects, Facts, Regions, Traits};
use table::COMPARISONS;
pub use table::Op;

use crate::Type;

/// What may stand at one position of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A value of this type, which the operation borrows.
    Of(Type),
    /// A value of this type, whose reference the operation consumes.
    Consumed(Type),
    /// Any value, boxed or not, which the operation borrows.
    Anything,
    /// Any value, boxed or not, whose reference the operation consumes.
    AnythingConsumed,
    /// An `int` or a `num`. All such operands of one statement have the same one of the two types.
    Number,
    /// A record that has the field named by the next operand.
    Holder,
    /// A value for the global or field named by the previous operand. The operation consumes it.
    Stored,
    /// The arguments of the function, or the field values of the shape, that the previous operand names.
    Arguments,
    /// Any number of values, which are checked when the statement runs.
    Values,
    /// The environment of the parent of the function that the previous operand names, or else of the current function.
    ParentFrame,
    /// A global, a slot, or a variable in the environment of this function or of one that it is nested in.
    Readable,
    /// As [`Operand::Readable`], but not a slot.
    Writable,
    Function,
    Field,
    Shape,
    Callee,
    TypeName,
    /// A number of bytes, which is one of the integer constants [`Memory::WIDTHS`](crate::Memory::WIDTHS).
    Width,
}

/// What an operation does with one operand. The value-flow graph is derived from these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The operand is a symbol, a type or a width, and not a value.
    Name,
    /// The operation only inspects the value.
    Read,
    /// The value is the list or record whose contents the operation reads or writes.
    Container,
    /// The value is an index into operand 0.
    Index,
    /// The value is stored: in the global or field that the statement names, or else among the items of operand 0.
    Stored,
    /// The value itself may be the result.
    Copied,
    /// The values become the callee's parameters, or the new record's fields.
    Passed,
    /// The value is handed to code that an analysis cannot see, which may keep it or change it.
    Escapes,
}

/// One row of the operation table.
#[derive(Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub operands: &'static [Operand],
    /// One role for each entry of `operands`.
    pub roles: &'static [Role],
    /// The widest result. [`Scope::result_type`](crate::Scope::result_type) narrows it from the operands.
    pub result: Type,
    /// The worst case over all operands. [`Scope::facts`](crate::Scope::facts) narrows it for one statement.
    pub facts: Facts,
    pub meaning: &'static str,
}

// A function notes the operations that it has in 128 bits.
const _: () = assert!(Op::ALL.len() <= 128);

impl Op {
    /// Whether the operation has all of these traits.
    pub fn is(self, traits: Traits) -> bool {
        self.info().facts.traits.contains(traits)
    }

    /// The operations that have all of these traits.
    pub fn all_with(traits: Traits) -> impl Iterator<Item = Op> {
        Op::ALL.iter().copied().filter(move |op| op.is(traits))
    }

    /// The role of the operand at an index. The last role serves for every argument of a call.
    pub fn role(self, index: usize) -> Role {
        let roles = self.info().roles;
        roles.get(index).or(roles.last()).copied().unwrap_or(Role::Read)
    }

    /// Whether the result is always the operand itself, with another type or representation.
    pub fn is_copy(self) -> bool {
        self.info().roles == [Role::Copied]
    }

    /// For a signed comparison, the one that gives the same result with the operands exchanged.
    pub fn swapped(self) -> Option<Op> {
        COMPARISONS.iter().find(|row| row.op == self).map(|row| row.swapped)
    }

    /// For a signed comparison, the one that gives the opposite result unless an operand is NaN.
    pub fn negated(self) -> Option<Op> {
        COMPARISONS.iter().find(|row| row.op == self).map(|row| row.negated)
    }

    /// Whether the operation traps on integers exactly if its second operand is 0.
    pub fn is_division(self) -> bool {
        matches!(self, Op::Div | Op::Rem | Op::DivUnsigned | Op::RemUnsigned)
    }

    /// Whether the operation is written as `op head(values)`.
    pub fn is_written_as_call(self) -> bool {
        matches!(self.info().operands.last(), Some(Operand::Arguments | Operand::Values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn roles_and_facts_agree() {
        for &op in Op::ALL {
            let OpInfo { operands, roles, facts, .. } = op.info();
            let touched = facts.reads | facts.writes;
            if touched.intersects(Regions::LIST) && !touched.contains(Regions::ALL) {
                assert_eq!(roles[0], Role::Container, "{op:?} must say which list it touches");
            }
            if roles.contains(&Role::Stored) {
                assert!(facts.writes.intersects(Regions::VARIABLE | Regions::ITEMS), "{op:?} stores without a write");
            }
            // A read of an item is checked against writes of items alone.
            assert!(!facts.writes.contains(Regions::LENGTH) || facts.writes.contains(Regions::ITEMS), "{op:?}");
            if op.is(Traits::BORROWED) {
                assert!(!facts.reads.is_empty() || op.is_copy(), "{op:?} borrows from nothing");
            }
            if op.is(Traits::COMMUTES) {
                assert!(operands.len() == 2 && operands[0] == operands[1], "{op:?}");
            }
        }
    }
}
