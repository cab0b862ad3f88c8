//! Carries out one operation: on constants, on the shadow heap, or else by leaving it for run time.

use irtool_ir::{Atom, Const, Effects, Init, Op, Place, Rhs, Scope, ShapeId, Symbol, Type};
use smallvec::SmallVec;

use super::heap::{Known, Object, Origin};
use super::report::{Escape, Note};
use super::slices::Reach;
use super::walk::{Walk, remember};
use crate::rules::{Rules, Term};
use crate::utils::Variable;
use crate::utils::{decide, evaluate};
use irtool_ir::analysis::Node;

/// The most objects that one path defers, and the most items in one.
const MAX_OBJECTS: usize = 2048;
const MAX_ITEMS: usize = 2048;

const UNIT: Known = Known::Static(Const::Unit);

fn as_int(known: Known) -> Option<i64> {
    known.as_atom()?.as_int()
}

fn within(index: i64, length: usize) -> Option<usize> {
    usize::try_from(index).ok().filter(|&index| index < length)
}

fn length(items: usize) -> Known {
    Known::Static(Const::Int(items as i64))
}

impl Walk<'_, '_> {
    /// None if the operation never gives a value.
    pub fn evaluate(&mut self, op: Op, operands: &[Atom], declared: Type) -> Option<Known> {
        let values: SmallVec<[Known; 4]> =
            operands.iter().filter(|atom| atom.as_symbol().is_none()).map(|&atom| self.known(atom)).collect();
        let result = (self.on_shadow_heap(op, operands, &values))
            .or_else(|| self.on_table(op, operands, &values))
            .or_else(|| self.decided(op, operands, &values, declared))
            .unwrap_or_else(|| self.leave_for_run_time(op, operands, &values, declared));
        // What a list is claimed to hold may be narrower than what the shadow heap knows.
        match self.type_of(result) {
            typ if !typ.overlaps(declared) => None,
            typ if typ.is_within(declared) => Some(result),
            typ => {
                let value = self.build(result, Escape::Used);
                Some(Known::Dynamic(self.pen().op(typ.meet(declared), Op::Assume, &[value])))
            }
        }
    }

    fn defer(&mut self, shape: Option<ShapeId>, items: Vec<Known>) -> Option<Known> {
        let origin = Origin { version: self.version, site: self.path.site };
        (self.path.heap.len() < MAX_OBJECTS).then(|| {
            self.pen().note(Note::Deferred);
            self.path.heap.add(Object { shape, items, origin })
        })
    }

    fn on_shadow_heap(&mut self, op: Op, operands: &[Atom], values: &[Known]) -> Option<Known> {
        let symbols = &*self.evaluator.symbols;
        match (op, operands.iter().find_map(|atom| atom.as_symbol()), values) {
            (Op::ListNew, ..) => self.defer(None, Vec::new()),
            (Op::New | Op::Local, Some(Symbol::Shape(shape)), given) => {
                let mut given = given.iter().copied();
                let item = |&field| match symbols.fields[field].cell.init {
                    None => given.next(),
                    Some(Init::Const(constant)) => Some(Known::Static(constant)),
                    Some(_) => None,
                };
                let items = symbols.shapes[shape].fields.iter().map(item).collect::<Option<_>>()?;
                self.defer(Some(shape), items)
            }
            (Op::Get, Some(Symbol::Field(field)), &[Known::Deferred(holder)]) => {
                let item = self.path.heap.resolve(self.path.heap[holder].items[symbols.fields[field].index]);
                self.evaluator.reads += usize::from(item.as_object().is_some());
                Some(item)
            }
            (Op::Set, Some(Symbol::Field(field)), &[Known::Deferred(holder), value]) => {
                self.evaluator.code.unpaid += value.as_object().map_or(0, |_| self.path.heap.len() / 32);
                self.path.heap.can_link(holder, field, value, symbols).then(|| {
                    self.path.heap[holder].items[symbols.fields[field].index] = value;
                    UNIT
                })
            }
            (Op::Same, _, &[a, b]) => a.as_object().or(b.as_object()).map(|_| Known::Static(Const::Bool(a == b))),
            (_, _, &[Known::Deferred(list), ref rest @ ..]) if self.path.heap[list].shape.is_none() => {
                self.on_list(op, list, rest).inspect(|_| self.note_index(operands))
            }
            _ => None,
        }
    }

    fn on_list(&mut self, op: Op, list: usize, rest: &[Known]) -> Option<Known> {
        let heap = &mut self.path.heap;
        let (count, truth) = (heap[list].items.len(), |done: bool| Known::Static(Const::Bool(done)));
        let at = |index: Known, end: usize| as_int(index).map(|index| within(index, end));
        Some(match (op, rest) {
            (Op::ListLen, []) => length(count),
            (Op::ListGet, &[index, fallback]) => {
                at(index, count)?.map_or(fallback, |at| heap.resolve(heap[list].items[at]))
            }
            (Op::ListAt, &[index]) => heap.resolve(heap[list].items[at(index, count)??]),
            (Op::ListSet, &[index, item]) => truth(at(index, count)?.map(|at| heap[list].items[at] = item).is_some()),
            (Op::ListPut, &[index, item]) => at(index, count)?.map(|at| heap[list].items[at] = item).and(Some(UNIT))?,
            (Op::ListPush, &[item]) if count < MAX_ITEMS => {
                heap[list].items.push(item);
                UNIT
            }
            (Op::ListInsert, &[index, item]) if count < MAX_ITEMS => {
                truth(at(index, count + 1)?.map(|at| heap[list].items.insert(at, item)).is_some())
            }
            (Op::ListRemove, &[index]) => truth(at(index, count)?.map(|at| heap[list].items.remove(at)).is_some()),
            (Op::ListClear, []) => {
                heap[list].items.clear();
                UNIT
            }
            _ => return None,
        })
    }

    fn on_table(&mut self, op: Op, operands: &[Atom], values: &[Known]) -> Option<Known> {
        let items = self.evaluator.survey.table(self.source(), *operands.first()?, self.evaluator.symbols)?;
        let item =
            |index: Known| as_int(index).map(|index| within(index, items.len()).map(|at| Known::Static(items[at])));
        let result = match (op, values) {
            (Op::ListLen, _) => length(items.len()),
            (Op::ListGet, &[_, index, fallback]) => item(index)?.unwrap_or(fallback),
            (Op::ListAt, &[_, index]) => item(index)??,
            _ => return None,
        };
        self.pen().note(Note::ReadTable);
        self.note_index_if_dispatching(operands);
        Some(result)
    }

    /// A loop over data that is only computed with would grow for little gain.
    fn note_index_if_dispatching(&mut self, operands: &[Atom]) {
        if self.evaluator.survey.dispatches_on(self.source(), self.path.site.id) {
            self.note_index(operands);
        }
    }

    fn note_index(&mut self, operands: &[Atom]) {
        let (function, evaluator) = (self.source(), &mut *self.evaluator);
        if let Some(&Atom::Value(index)) = operands.get(1)
            && !matches!(function[self.path.site.id].as_op(), Some((Op::ListPush, _)))
        {
            let index = Node::Value(function.id, index);
            evaluator.survey.flows.extend(&mut evaluator.lessons.indices, index, Reach::Partly, evaluator.bodies);
            evaluator.reads += 1;
        }
    }

    /// The variable that an operation names, if it is the same one wherever it is named so.
    fn variable(&self, op: Op, operands: &[Atom], values: &[Known]) -> Option<Variable> {
        match (Place::accessed_by(op, operands)?, values.first()) {
            (place @ Place::Global(_), _) => Some(Variable { place, holder: None }),
            (place, Some(&Known::Dynamic(holder))) if self.evaluator.code.is_param(holder) => {
                Some(Variable { place, holder: Some(holder.into()) })
            }
            _ => None,
        }
    }

    /// The operands with what is known in the place of each value. None if one is a deferred object.
    fn atoms(operands: &[Atom], values: &[Known]) -> Option<SmallVec<[Atom; 3]>> {
        let mut values = values.iter();
        operands
            .iter()
            .map(|&atom| if atom.as_symbol().is_some() { Some(atom) } else { values.next()?.as_atom() })
            .collect()
    }

    /// What constants, types or the path so far decide.
    fn decided(&mut self, op: Op, operands: &[Atom], values: &[Known], declared: Type) -> Option<Known> {
        let scope = Scope { symbols: self.evaluator.symbols, function: self.source() };
        match (op, values) {
            // A cast that this path has tested for cannot fail, though its result keeps the cast's type.
            (Op::Cast, &[value]) if self.type_here(value).is_within(declared) => return Some(value),
            (_, &[value]) if op.is_copy() => return self.type_of(value).is_within(declared).then_some(value),
            (Op::Poll, _) if self.path.has_polled => return Some(UNIT),
            (Op::Load | Op::Get, _) if let Some(variable) = self.variable(op, operands, values) => {
                return self
                    .path
                    .variables
                    .iter()
                    .find(|known| known.0 == variable)
                    .map(|known| Known::Static(known.1));
            }
            _ => {}
        }
        if let Some(atom) = decide(scope, op, operands, declared, |atom| self.type_here(self.known(atom))) {
            return Some(self.known(atom));
        }
        let atoms = Self::atoms(operands, values)?;
        if let Some(constant) = evaluate(op, &atoms, self.evaluator.symbols, self.evaluator.externs) {
            if op == Op::StrAt {
                self.note_index_if_dispatching(operands);
            }
            return Some(Known::Static(constant));
        }
        // A rule that leaves an operation is applied when the drafts have been linked.
        match Rules::built_in().apply(op, &atoms, &self.evaluator.code, self.evaluator.symbols) {
            Some((_, Term::Atom(Atom::Const(constant)))) => return Some(Known::Static(constant)),
            Some((_, Term::Atom(Atom::Value(value)))) => return Some(Known::Dynamic(value)),
            _ => {}
        }
        let rhs = Rhs::Op(op, atoms);
        self.path.tests.iter().find(|test| test.0 == rhs).map(|test| Known::Dynamic(test.1))
    }

    fn leave_for_run_time(&mut self, op: Op, operands: &[Atom], values: &[Known], declared: Type) -> Known {
        let escape = match (op, values) {
            (Op::Call | Op::Spawn, _) => Escape::Passed,
            (Op::Store | Op::Set | Op::New | Op::Local | Op::ListPush, _) => Escape::Stored,
            (Op::ListGet | Op::ListAt | Op::ListSet | Op::ListPut, [Known::Deferred(_), ..]) => Escape::Indexed,
            (Op::ListSet | Op::ListPut | Op::ListInsert, _) => Escape::Stored,
            _ => Escape::Used,
        };
        values.iter().for_each(|&value| _ = self.build(value, escape));
        let values: SmallVec<[Known; 4]> = values.iter().map(|&value| self.path.heap.resolve(value)).collect();
        let atoms = Self::atoms(operands, &values).expect("the operands have been built");
        let (function, evaluator) = (self.source(), &*self.evaluator);
        let scope = Scope { symbols: evaluator.symbols, function };
        let typ = scope.result_type_given(op, &atoms, declared, |atom| evaluator.code.type_of(atom));
        let (statement, effects) = (&function[self.path.site.id], scope.effects(op, operands));

        self.path.variables.retain(|known| !evaluator.survey.modref.may_write(scope, statement, known.0.region()));
        if let (Op::Store | Op::Set, Some(&Known::Static(constant))) = (op, values.last())
            && let Some(variable) = self.variable(op, operands, &values)
        {
            remember(&mut self.path.variables, (variable, constant));
        }
        self.path.has_polled =
            op == Op::Poll || (self.path.has_polled && !effects.intersects(Effects::IO | Effects::YIELDS));
        // Unfolding may have put a `local` in a loop. `stack` decides anew.
        let result = self.pen().op(typ, if op == Op::Local { Op::New } else { op }, &atoms);
        if let (Op::Cast, &[Atom::Value(value)]) = (op, &atoms[..]) {
            remember(&mut self.path.shown, (value, typ));
        }
        if effects.is_empty() && typ == Type::BOOL && op != Op::Assume {
            remember(&mut self.path.tests, (Rhs::Op(op, atoms), result));
        }
        Known::Dynamic(result)
    }
}
