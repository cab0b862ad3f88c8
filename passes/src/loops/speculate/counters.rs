//! Finds the numbers that are worth testing for being whole: the variables that lead to an index, and their steps.

use cranelift_entity::EntitySet;
use irtool_ir::{Atom, Function, Op, Place, SsaId, StmtId, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::types::{Prediction, takes_bits};

#[derive(Default)]
pub struct Counters {
    pub values: EntitySet<SsaId>,
    /// Those that bits are taken from.
    pub naturals: EntitySet<SsaId>,
    pub places: FxHashSet<Place>,
}

impl Counters {
    pub fn of(function: &Function, likely: &Prediction) -> Counters {
        let mut accesses: FxHashMap<Place, Vec<StmtId>> = FxHashMap::default();
        for id in function.all_statements() {
            let place = function[id].as_op().and_then(|(op, operands)| Place::accessed_by(op, operands));
            place.inspect(|&place| accesses.entry(place).or_default().push(id));
        }
        // Each with whether it is kept from one round to the next, and so must be in range.
        let mut pending: Vec<(Atom, bool)> =
            function.find(Op::ToInt).flat_map(|id| function[id].operands()).map(|index| (index, false)).collect();
        let (mut counters, mut seen) = (Counters::default(), EntitySet::new());
        while let Some((atom, is_kept)) = pending.pop() {
            let is_whole = |_: &SsaId| likely.of_atom(function.id, atom).is_within(Type::WHOLE);
            let Some(value) = atom.as_value().filter(is_whole) else { continue };
            let statement = function.definition(value).map(|id| &function[id]);
            let operation = statement.and_then(|statement| statement.as_op());
            if is_kept || matches!(operation, None | Some((Op::Mul | Op::Floor | Op::Load | Op::Get, _))) {
                counters.values.insert(value);
            }
            match (statement.filter(|_| seen.insert(value)), operation) {
                (None, _) => {}
                (Some(phi), None) => pending.extend(phi.operands().map(|input| (input, true))),
                (_, Some((Op::Add | Op::Sub | Op::Mul | Op::Rem | Op::ToNum | Op::Assume, operands))) => {
                    let takes_bits = operation.is_some_and(|(op, _)| op == Op::Rem) && takes_bits(operands);
                    counters.naturals.extend(operands[0].as_value().filter(|_| takes_bits));
                    pending.extend(operands.iter().map(|&operand| (operand, false)));
                }
                (_, Some((op, operands))) => {
                    let Some(place) = Place::accessed_by(op, operands).filter(|&place| counters.places.insert(place))
                    else {
                        continue;
                    };
                    pending.extend(accesses[&place].iter().map(|&id| match function[id].as_op() {
                        Some((Op::Store | Op::Set, &[.., stored])) => (stored, true),
                        _ => (function.def(id).id.into(), true),
                    }));
                }
            }
        }
        counters
    }
}
