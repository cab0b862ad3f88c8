//! The evaluator's values, and the shadow heap: the records and lists that the source has allocated, but that the
//! residual code has not.
//!
//! Materialising an object allocates it and everything that it reaches. Objects may form cycles, so a field can be
//! given a placeholder at first and be set afterwards. A field that admits no placeholder must be filled by the
//! allocation itself, and the heap never allows a cycle that consists only of such fields.

use std::rc::Rc;

use irtool_ir::{Access, Atom, Const, FieldId, Init, Op, ShapeId, SsaId, Symbols, Type};
use rustc_hash::FxHashSet;

use super::remarks::{EscapeReason, Event};
use super::residual::{Emitter, ProgramPoint, ResidualCode};
use super::versions::VersionId;

/// An index into a shadow heap.
pub type ObjectId = usize;

/// What the evaluator knows of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PartialValue {
    Static(Const),
    /// An object of the shadow heap. It has not escaped, so no dynamic value can alias it.
    Virtual(ObjectId),
    /// A value of the residual code.
    Dynamic(SsaId),
}

impl PartialValue {
    pub const UNIT: PartialValue = PartialValue::Static(Const::Unit);
    pub const TRUE: PartialValue = PartialValue::Static(Const::Bool(true));
    pub const FALSE: PartialValue = PartialValue::Static(Const::Bool(false));

    /// Takes a constant or a value of the residual code.
    pub fn from_atom(atom: Atom) -> PartialValue {
        match atom {
            Atom::Const(constant) => PartialValue::Static(constant),
            Atom::Value(value) => PartialValue::Dynamic(value),
            Atom::Symbol(_) => unreachable!("a symbol is not a value"),
        }
    }

    pub fn as_const(self) -> Option<Const> {
        if let PartialValue::Static(constant) = self { Some(constant) } else { None }
    }

    pub fn as_object(self) -> Option<ObjectId> {
        if let PartialValue::Virtual(object) = self { Some(object) } else { None }
    }

    /// The value as an operand of the residual code. A virtual object has none.
    pub fn as_atom(self) -> Option<Atom> {
        match self {
            PartialValue::Static(constant) => Some(constant.into()),
            PartialValue::Dynamic(value) => Some(value.into()),
            PartialValue::Virtual(_) => None,
        }
    }
}

/// Where an object was allocated. It guides which versions are made and gives a location, so no result depends on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AllocationSite {
    pub version: VersionId,
    pub point: ProgramPoint,
}

#[derive(Clone)]
pub struct Object {
    /// None for a list.
    pub shape: Option<ShapeId>,
    /// The items of a list, or the fields of a record.
    pub items: Vec<PartialValue>,
    pub allocated_at: AllocationSite,
}

impl Object {
    pub fn is_list(&self) -> bool {
        self.shape.is_none()
    }

    /// The field at an index, if the object is a record.
    pub fn field(&self, index: usize, symbols: &Symbols) -> Option<FieldId> {
        self.shape.map(|shape| symbols.shapes[shape].fields[index])
    }
}

#[derive(Clone, Default)]
pub struct Heap {
    entries: Vec<HeapEntry>,
}

#[derive(Clone)]
struct HeapEntry {
    /// The object is copied on write, so paths share it until one of them changes it.
    object: Rc<Object>,
    /// The residual value that the object has become, if it has been materialised.
    materialized: Option<SsaId>,
}

/// An item of an object.
#[derive(Clone, Copy)]
struct ItemRef {
    object: ObjectId,
    index: usize,
}

impl std::ops::Index<ObjectId> for Heap {
    type Output = Object;

    fn index(&self, object: ObjectId) -> &Object {
        &self.entries[object].object
    }
}

impl std::ops::IndexMut<ObjectId> for Heap {
    fn index_mut(&mut self, object: ObjectId) -> &mut Object {
        Rc::make_mut(&mut self.entries[object].object)
    }
}

/// A constant that a field can hold until the object that belongs in it has been allocated.
fn placeholder(field: FieldId, symbols: &Symbols) -> Option<Const> {
    let cell = &symbols.fields[field].cell;
    if cell.access == Access::Const {
        return None;
    }
    let candidates = [Const::Unit, Const::Bool(false), Const::Int(0), Const::num(0.0), Const::empty_text()];
    candidates.into_iter().find(|candidate| candidate.typ().is_within(cell.typ))
}

impl Heap {
    pub fn add(&mut self, object: Object) -> PartialValue {
        self.entries.push(HeapEntry { object: Rc::new(object), materialized: None });
        PartialValue::Virtual(self.entries.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.entries.iter().map(|entry| &*entry.object)
    }

    /// Replaces a reference to an object that has been materialised with the dynamic value that it has become.
    pub fn resolve(&self, value: PartialValue) -> PartialValue {
        value.as_object().and_then(|object| self.entries[object].materialized).map_or(value, PartialValue::Dynamic)
    }

    pub fn type_of(&self, value: PartialValue, code: &ResidualCode) -> Type {
        match value {
            PartialValue::Static(constant) => constant.typ(),
            PartialValue::Virtual(object) => self[object].shape.map_or(Type::LIST, Type::record),
            PartialValue::Dynamic(value) => code.type_of(value.into()),
        }
    }

    /// The virtual objects that `start` reaches through the items that `follows` accepts, in postorder.
    fn postorder(&self, start: ObjectId, follows: impl Fn(ItemRef) -> bool) -> Vec<ObjectId> {
        let mut visited = FxHashSet::from_iter([start]);
        let mut stack = vec![ItemRef { object: start, index: 0 }];
        let mut order = Vec::new();
        while let Some(item @ ItemRef { object, index }) = stack.pop() {
            let Some(&value) = self[object].items.get(index) else {
                order.push(object);
                continue;
            };
            stack.push(ItemRef { object, index: index + 1 });
            if let Some(next) = self.resolve(value).as_object()
                && follows(item)
                && visited.insert(next)
            {
                stack.push(ItemRef { object: next, index: 0 });
            }
        }
        order
    }

    /// The virtual objects that must be allocated before this one, and then the object itself.
    fn allocation_order(&self, object: ObjectId, symbols: &Symbols) -> Vec<ObjectId> {
        let is_required = |field| symbols.fields[field].cell.init.is_none() && placeholder(field, symbols).is_none();
        self.postorder(object, |item| self[item.object].field(item.index, symbols).is_some_and(is_required))
    }

    /// Whether a virtual record could still be materialised after a store to one of its fields.
    pub fn can_store(&self, record: ObjectId, field: FieldId, value: PartialValue, symbols: &Symbols) -> bool {
        placeholder(field, symbols).is_some()
            || value.as_object().is_none_or(|stored| !self.allocation_order(stored, symbols).contains(&record))
    }

    /// Returns a value as a residual operand. A virtual object is first allocated, with all that it reaches.
    /// The statements that build an object take the source location of its allocation, and not that of its escape.
    pub fn materialize(
        &mut self,
        value: PartialValue,
        reason: EscapeReason,
        emitter: &mut Emitter<'_>,
        symbols: &Symbols,
    ) -> Atom {
        let PartialValue::Virtual(root) = self.resolve(value) else { return self.operand(value) };
        let mut unfilled = Vec::new();
        for reached in self.postorder(root, |_| true) {
            for object in self.allocation_order(reached, symbols) {
                if self.entries[object].materialized.is_none() {
                    let reason = if object == root { reason } else { EscapeReason::Referenced };
                    emitter.record(Event::Materialized { allocated_at: self[object].allocated_at.point, reason });
                    let emitter = &mut emitter.at(self[object].allocated_at.point);
                    self.entries[object].materialized = Some(self.allocate(object, emitter, symbols, &mut unfilled));
                }
            }
        }
        for ItemRef { object, index } in unfilled {
            let holder = self.operand(PartialValue::Virtual(object));
            let item = self.operand(self[object].items[index]);
            let mut emitter = emitter.at(self[object].allocated_at.point);
            match self[object].field(index, symbols) {
                Some(field) => emitter.op(Type::UNIT, Op::Set, &[holder, field.into(), item]),
                None => emitter.op(Type::UNIT, Op::ListPush, &[holder, item]),
            };
        }
        self.operand(value)
    }

    fn operand(&self, value: PartialValue) -> Atom {
        self.resolve(value).as_atom().expect("the object has been materialised")
    }

    /// Emits the allocation of one object, and adds each item that the allocation does not fill to `unfilled`.
    fn allocate(
        &self,
        object: ObjectId,
        emitter: &mut Emitter<'_>,
        symbols: &Symbols,
        unfilled: &mut Vec<ItemRef>,
    ) -> SsaId {
        let Object { shape, items, .. } = &self[object];
        let Some(shape) = *shape else {
            unfilled.extend((0..items.len()).map(|index| ItemRef { object, index }));
            return emitter.op(Type::LIST, Op::ListNew, &[]);
        };
        let mut operands = vec![shape.into()];
        for (index, (&field, &item)) in symbols.shapes[shape].fields.iter().zip(items).enumerate() {
            match (&symbols.fields[field].cell.init, self.resolve(item).as_atom()) {
                (None, Some(atom)) => operands.push(atom),
                (None, None) => {
                    operands.extend(placeholder(field, symbols).map(Atom::from));
                    unfilled.push(ItemRef { object, index });
                }
                (&Some(Init::Const(initial)), _) if item == PartialValue::Static(initial) => {}
                (Some(_), _) => unfilled.push(ItemRef { object, index }),
            }
        }
        emitter.op(Type::record(shape), Op::New, &operands)
    }
}
