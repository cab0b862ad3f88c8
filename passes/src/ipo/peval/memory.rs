//! Evaluates the operations on virtual objects and on constant lists.
//!
//! Each function here returns None if it cannot evaluate its operation, which is then left for run time.

use irtool_ir::analysis::Node;
use irtool_ir::{Atom, FieldId, Init, Op, Role, ShapeId, Symbol};

use super::heap::{AllocationSite, Object, ObjectId, PartialValue};
use super::operations::Operation;
use super::remarks::Event;
use super::slices::SliceKind;
use super::walk::Walk;

/// The most virtual objects that one path may have.
const MAX_OBJECTS: usize = 2048;
/// The most items that a virtual list may have.
const MAX_ITEMS: usize = 2048;

/// A static index, checked against a length.
enum Index {
    InBounds(usize),
    OutOfBounds,
}

impl Index {
    /// None if the index is dynamic.
    fn check(index: PartialValue, length: usize) -> Option<Index> {
        Some(match usize::try_from(index.as_atom()?.as_int()?) {
            Ok(index) if index < length => Index::InBounds(index),
            _ => Index::OutOfBounds,
        })
    }

    fn in_bounds(self) -> Option<usize> {
        if let Index::InBounds(index) = self { Some(index) } else { None }
    }
}

/// Evaluates an operation that only reads a list. `arguments` are the operands after the list.
fn read_list(
    op: Op,
    arguments: &[PartialValue],
    length: usize,
    item_at: impl Fn(usize) -> PartialValue,
) -> Option<PartialValue> {
    match (op, arguments) {
        (Op::ListLen, []) => Some(PartialValue::from_atom((length as i64).into())),
        (Op::ListGet, &[index, default]) => Some(Index::check(index, length)?.in_bounds().map_or(default, item_at)),
        (Op::ListAt, &[index]) => Index::check(index, length)?.in_bounds().map(item_at),
        _ => None,
    }
}

/// Evaluates an operation that changes a virtual list. `arguments` are the operands after the list.
fn write_list(op: Op, arguments: &[PartialValue], items: &mut Vec<PartialValue>) -> Option<PartialValue> {
    const SUCCEEDED: Option<PartialValue> = Some(PartialValue::TRUE);
    const FAILED: Option<PartialValue> = Some(PartialValue::FALSE);
    match (op, arguments) {
        (Op::ListSet, &[index, item]) => {
            let Index::InBounds(index) = Index::check(index, items.len())? else { return FAILED };
            items[index] = item;
            SUCCEEDED
        }
        (Op::ListPut, &[index, item]) => {
            let index = Index::check(index, items.len())?.in_bounds()?;
            items[index] = item;
            Some(PartialValue::UNIT)
        }
        (Op::ListPush, &[item]) if items.len() < MAX_ITEMS => {
            items.push(item);
            Some(PartialValue::UNIT)
        }
        (Op::ListInsert, &[index, item]) if items.len() < MAX_ITEMS => {
            let Index::InBounds(index) = Index::check(index, items.len() + 1)? else { return FAILED };
            items.insert(index, item);
            SUCCEEDED
        }
        (Op::ListRemove, &[index]) => {
            let Index::InBounds(index) = Index::check(index, items.len())? else { return FAILED };
            items.remove(index);
            SUCCEEDED
        }
        (Op::ListClear, []) => {
            items.clear();
            Some(PartialValue::UNIT)
        }
        _ => None,
    }
}

impl Walk<'_, '_> {
    pub fn evaluate_on_shadow_heap(&mut self, operation: Operation<'_>) -> Option<PartialValue> {
        let symbol = operation.operands.iter().find_map(|atom| atom.as_symbol());
        match (operation.op, symbol, operation.values) {
            (Op::ListNew, ..) => self.allocate_virtual(None, Vec::new()),
            (Op::New | Op::Local, Some(Symbol::Shape(shape)), arguments) => self.allocate_record(shape, arguments),
            (Op::Get, Some(Symbol::Field(field)), &[PartialValue::Virtual(record)]) => {
                Some(self.get_field(record, field))
            }
            (Op::Set, Some(Symbol::Field(field)), &[PartialValue::Virtual(record), value]) => {
                self.set_field(record, field, value)
            }
            // A virtual object is the same as itself and as nothing else.
            (Op::Same, _, &[a, b]) if a.as_object().is_some() || b.as_object().is_some() => {
                Some(if a == b { PartialValue::TRUE } else { PartialValue::FALSE })
            }
            (op, _, &[PartialValue::Virtual(list), ref arguments @ ..]) if self.path.heap[list].is_list() => {
                let heap = &mut self.path.heap;
                let result = if op.info().facts.writes.is_empty() {
                    read_list(op, arguments, heap[list].items.len(), |index| heap.resolve(heap[list].items[index]))?
                } else {
                    write_list(op, arguments, &mut heap[list].items)?
                };
                self.note_static_index(operation);
                Some(result)
            }
            _ => None,
        }
    }

    fn allocate_record(&mut self, shape: ShapeId, arguments: &[PartialValue]) -> Option<PartialValue> {
        let symbols = &*self.evaluator.symbols;
        let mut arguments = arguments.iter().copied();
        let initial_value = |&field: &FieldId| match symbols.fields[field].cell.init {
            None => arguments.next(),
            Some(Init::Const(constant)) => Some(PartialValue::Static(constant)),
            Some(_) => None,
        };
        let items = symbols.shapes[shape].fields.iter().map(initial_value).collect::<Option<_>>()?;
        self.allocate_virtual(Some(shape), items)
    }

    fn allocate_virtual(&mut self, shape: Option<ShapeId>, items: Vec<PartialValue>) -> Option<PartialValue> {
        if self.path.heap.len() >= MAX_OBJECTS {
            return None;
        }
        self.emitter().record(Event::Virtualized);
        let allocated_at = AllocationSite { version: self.version, point: self.path.point };
        Some(self.path.heap.add(Object { shape, items, allocated_at }))
    }

    fn get_field(&mut self, record: ObjectId, field: FieldId) -> PartialValue {
        let index = self.evaluator.symbols.fields[field].index;
        let value = self.path.heap.resolve(self.path.heap[record].items[index]);
        if value.as_object().is_some() {
            self.evaluator.static_reads += 1;
        }
        value
    }

    fn set_field(&mut self, record: ObjectId, field: FieldId, value: PartialValue) -> Option<PartialValue> {
        if value.as_object().is_some() {
            // The search for a cycle may visit the whole heap.
            self.evaluator.code.uncharged += self.path.heap.len() / 32;
        }
        let symbols = &*self.evaluator.symbols;
        if !self.path.heap.can_store(record, field, value, symbols) {
            return None;
        }
        self.path.heap[record].items[symbols.fields[field].index] = value;
        Some(PartialValue::UNIT)
    }

    pub fn read_constant_list(&mut self, operation: Operation<'_>) -> Option<PartialValue> {
        let list = *operation.operands.first()?;
        let items = self.evaluator.facts.constant_list(self.source(), list, self.evaluator.symbols)?;
        let arguments = &operation.values[1..];
        let result = read_list(operation.op, arguments, items.len(), |index| PartialValue::Static(items[index]))?;
        self.emitter().record(Event::ReadConstantList);
        self.note_index_of_opcode(operation);
        Some(result)
    }

    /// Notes a static index only if the item is dispatched on. Unrolling a loop over plain data would gain little.
    pub fn note_index_of_opcode(&mut self, operation: Operation<'_>) {
        if self.evaluator.facts.is_dispatched_on(self.source(), self.path.point.id) {
            self.note_static_index(operation);
        }
    }

    /// Makes key values of everything that the operation's index is computed from, if it has an index.
    fn note_static_index(&mut self, operation: Operation<'_>) {
        if let Some(&Atom::Value(index)) = operation.operands.get(1)
            && operation.op.role(1) == Role::Index
        {
            let index = Node::Value(self.source().id, index);
            let evaluator = &mut *self.evaluator;
            evaluator.facts.slicer.extend(&mut evaluator.feedback.indices, index, SliceKind::Full, evaluator.bodies);
            evaluator.static_reads += 1;
        }
    }
}
