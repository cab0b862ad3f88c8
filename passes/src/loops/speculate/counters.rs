//! Finds the *counters* of a function: the doubles that are likely to be whole and that an index is computed from.
//!
//! Once a guard has shown that a counter is whole, the `integers` pass can compute the index with integer instructions.
//! Other doubles gain nothing from such a guard. The search takes a backward slice from each `to_int`, through
//! arithmetic, phis and variables.

use cranelift_entity::EntitySet;
use irtool_ir::{Atom, Function, Op, Place, Role, SsaId, StmtId, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::types::{Prediction, divides_by_power_of_two};

#[derive(Default)]
pub struct Counters {
    /// The values to guard for being whole.
    pub values: EntitySet<SsaId>,
    /// The dividends of remainders by a power of two. Such a remainder is a bit mask if its dividend is not negative.
    pub naturals: EntitySet<SsaId>,
    /// The globals and fields that hold counters.
    pub places: FxHashSet<Place>,
}

/// An operand that an index is computed from.
struct Source {
    atom: Atom,
    /// Whether a phi or a variable carries the value to another iteration. Such a value could grow without bound,
    /// so it needs a guard whichever operation computes it.
    is_carried: bool,
}

impl Source {
    fn carried(atom: Atom) -> Source {
        Source { atom, is_carried: true }
    }

    fn temporary(atom: Atom) -> Source {
        Source { atom, is_carried: false }
    }
}

impl Counters {
    pub fn of(function: &Function, likely: &Prediction) -> Counters {
        let accesses = accesses_by_place(function);
        let indices = function.find(Op::ToInt).flat_map(|id| function[id].operands());
        let mut pending: Vec<Source> = indices.map(Source::temporary).collect();
        let mut counters = Counters::default();
        let mut visited = EntitySet::new();
        while let Some(Source { atom, is_carried }) = pending.pop() {
            let Some(value) = atom.as_value() else { continue };
            if !likely.of_atom(function.id, atom).is_within(Type::WHOLE) {
                continue;
            }
            let operation = function.made_by(atom);
            if is_carried || matches!(operation, None | Some((Op::Mul | Op::Floor | Op::Load | Op::Get, _))) {
                counters.values.insert(value);
            }
            let Some(definition) = function.definition(value) else { continue };
            if !visited.insert(value) {
                continue;
            }
            match operation {
                None => pending.extend(function[definition].operands().map(Source::carried)),
                Some((
                    op @ (Op::Add | Op::Sub | Op::Mul | Op::Rem | Op::ToNum | Op::Numeric | Op::Assume),
                    operands,
                )) => {
                    if op == Op::Rem && divides_by_power_of_two(operands) {
                        counters.naturals.extend(operands[0].as_value());
                    }
                    pending.extend(operands.iter().copied().map(Source::temporary));
                }
                Some((op, operands)) => {
                    let Some(place) = Place::accessed_by(op, operands) else { continue };
                    if counters.places.insert(place) {
                        let values = accesses[&place].iter().map(|&access| value_accessed(function, access));
                        pending.extend(values.map(Source::carried));
                    }
                }
            }
        }
        counters
    }
}

/// The loads and stores of each global and field. Unlike `VariableAccess`, this includes the loads of a `const`.
fn accesses_by_place(function: &Function) -> FxHashMap<Place, Vec<StmtId>> {
    let mut accesses: FxHashMap<Place, Vec<StmtId>> = FxHashMap::default();
    for id in function.all_statements() {
        if let Some(place) = function[id].as_op().and_then(|(op, operands)| Place::accessed_by(op, operands)) {
            accesses.entry(place).or_default().push(id);
        }
    }
    accesses
}

/// The value that a store writes or that a load returns.
fn value_accessed(function: &Function, access: StmtId) -> Atom {
    match function[access].as_op() {
        Some((op, operands @ &[.., stored])) if op.role(operands.len() - 1) == Role::Stored => stored,
        _ => function.def(access).id.into(),
    }
}
