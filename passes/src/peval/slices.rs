//! Follows values back to what they are computed from, across calls and through variables.

use cranelift_entity::SecondaryMap;
use irtool_ir::{Atom, Bodies, FuncId, Module, Op, Place, Statement, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::types::Fact;

pub type Slice = FxHashSet<Fact>;

/// How far a slice goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// To what alone decides a value, without a detour through memory.
    Directly,
    /// The same, through globals and fields too.
    Solely,
    /// To all that has a part in it.
    Partly,
}

/// What flows into each parameter, result and variable.
pub struct Flows {
    sources: FxHashMap<Fact, Vec<Fact>>,
    /// The parameter that holds each position of each function.
    params: SecondaryMap<FuncId, Vec<Fact>>,
}

impl Flows {
    pub fn new(module: &Module) -> Flows {
        let mut flows = Flows { sources: FxHashMap::default(), params: SecondaryMap::new() };
        for function in module.bodies.iter() {
            flows.params[function.id] =
                function.params().iter().map(|&param| Fact::Value(function.id, param)).collect();
        }
        for function in module.bodies.iter() {
            let mut flow = |atoms: &[Atom], destinations: &mut dyn Iterator<Item = Fact>| {
                for (value, to) in atoms.iter().zip(destinations).filter_map(|(atom, to)| Some((atom.as_value()?, to)))
                {
                    flows.sources.entry(to).or_default().push(Fact::Value(function.id, value));
                }
            };
            for statement in function.all_statements().map(|id| &function[id]) {
                match (statement, statement.as_op()) {
                    (&Statement::Return(value), _) => flow(&[value], &mut [Fact::Result(function.id)].into_iter()),
                    (_, Some((Op::Call, [Atom::Symbol(Symbol::Func(callee)), arguments @ ..]))) => {
                        flow(arguments, &mut flows.params[*callee].iter().copied());
                    }
                    (_, Some((Op::New | Op::Local, [Atom::Symbol(Symbol::Shape(shape)), values @ ..]))) => {
                        flow(values, &mut module.symbols.required_fields(*shape).map(Place::Field).map(Fact::Place));
                    }
                    (_, Some((op @ (Op::Store | Op::Set), operands @ &[.., value]))) => {
                        flow(&[value], &mut Place::accessed_by(op, operands).map(Fact::Place).into_iter());
                    }
                    _ => {}
                }
            }
        }
        flows
    }

    pub fn params(&self, function: FuncId) -> &[Fact] {
        &self.params[function]
    }

    /// Adds a value to a slice, with its sources. An item of a list or a string has none.
    pub fn extend(&self, slice: &mut Slice, start: Fact, reach: Reach, bodies: &Bodies) {
        let mut pending = vec![start];
        while let Some(fact) = pending.pop() {
            if !slice.insert(fact) {
                continue;
            }
            pending.extend(self.sources.get(&fact).into_iter().flatten());
            let Fact::Value(func, value) = fact else { continue };
            let Some(statement) = bodies[func].definition(value).map(|id| &bodies[func][id]) else { continue };
            let operands = statement.uses().map(|operand| Fact::Value(func, operand));
            match (statement.as_call(), statement.as_op()) {
                (Some((callee, _)), _) => pending.push(Fact::Result(callee)),
                (_, Some((op @ (Op::Load | Op::Get), atoms))) => {
                    pending.extend(Place::accessed_by(op, atoms).filter(|_| reach != Reach::Directly).map(Fact::Place));
                }
                (_, Some((Op::ListGet | Op::ListAt | Op::ListLen | Op::StrAt | Op::StrLen | Op::Is, _))) => {}
                _ if reach == Reach::Partly || statement.is_phi() || statement.uses().count() == 1 => {
                    pending.extend(operands)
                }
                _ => {}
            }
        }
    }
}
