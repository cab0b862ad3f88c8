//! The shadow heap: the records and lists that have been made in the source, and not yet in the code that is left.

use std::rc::Rc;

use irtool_ir::{Atom, Const, FieldId, Init, Op, ShapeId, SsaId, Symbols, Type};
use rustc_hash::FxHashSet;

use super::code::{Code, Pen, Site};
use super::report::{Escape, Note};
use super::versions::VersionId;

/// What is known of a value while compiling.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Known {
    Static(Const),
    /// An index in the shadow heap. No dynamic value can be this object.
    Deferred(usize),
    /// A value of the code that is left.
    Dynamic(SsaId),
}

impl Known {
    pub fn as_object(self) -> Option<usize> {
        if let Known::Deferred(object) = self { Some(object) } else { None }
    }

    pub fn as_atom(self) -> Option<Atom> {
        match self {
            Known::Static(constant) => Some(constant.into()),
            Known::Dynamic(value) => Some(value.into()),
            Known::Deferred(_) => None,
        }
    }
}

/// Where an object was made. It steers what is copied, and no result depends on it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    pub version: VersionId,
    pub site: Site,
}

#[derive(Clone)]
pub struct Object {
    /// None for a list.
    pub shape: Option<ShapeId>,
    pub items: Vec<Known>,
    pub origin: Origin,
}

impl Object {
    pub fn typ(&self) -> Type {
        self.shape.map_or(Type::LIST, Type::record)
    }

    pub fn field(&self, index: usize, symbols: &Symbols) -> Option<FieldId> {
        self.shape.map(|shape| symbols.shapes[shape].fields[index])
    }
}

/// Paths share the objects that neither has changed.
#[derive(Clone, Default)]
pub struct Heap(Vec<(Rc<Object>, Option<SsaId>)>);

impl std::ops::Index<usize> for Heap {
    type Output = Object;

    fn index(&self, object: usize) -> &Object {
        &self.0[object].0
    }
}

impl std::ops::IndexMut<usize> for Heap {
    fn index_mut(&mut self, object: usize) -> &mut Object {
        Rc::make_mut(&mut self.0[object].0)
    }
}

/// What a field can hold while the object that belongs in it does not exist yet.
fn placeholder(field: FieldId, symbols: &Symbols) -> Option<Const> {
    let blanks = [Const::Unit, Const::Bool(false), Const::Int(0), Const::num(0.0), Const::empty_text()];
    let cell = &symbols.fields[field].cell;
    blanks.into_iter().find(|blank| blank.typ().is_within(cell.typ) && cell.access != irtool_ir::Access::Const)
}

impl Heap {
    pub fn add(&mut self, object: Object) -> Known {
        self.0.push((Rc::new(object), None));
        Known::Deferred(self.0.len() - 1)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.0.iter().map(|entry| &*entry.0)
    }

    /// An object that has been built is a dynamic value to all that hold it.
    pub fn resolve(&self, known: Known) -> Known {
        known.as_object().and_then(|object| self.0[object].1).map_or(known, Known::Dynamic)
    }

    pub fn type_of(&self, known: Known, code: &Code) -> Type {
        match known {
            Known::Static(constant) => constant.typ(),
            Known::Deferred(object) => self[object].typ(),
            Known::Dynamic(value) => code.type_of(value.into()),
        }
    }

    /// The deferred objects that can be reached from one along these items, each after those that it reaches but for cycles.
    pub fn reached_from(&self, start: usize, follows: impl Fn(&Object, usize) -> bool) -> Vec<usize> {
        let (mut seen, mut stack, mut order) = (FxHashSet::from_iter([start]), vec![(start, 0)], Vec::new());
        while let Some((object, index)) = stack.pop() {
            let Some(&item) = self[object].items.get(index) else {
                order.push(object);
                continue;
            };
            stack.push((object, index + 1));
            let next =
                self.resolve(item).as_object().filter(|&next| follows(&self[object], index) && seen.insert(next));
            stack.extend(next.map(|next| (next, 0)));
        }
        order
    }

    /// The deferred objects that must be built before this one, and then itself.
    fn needed_for(&self, object: usize, symbols: &Symbols) -> Vec<usize> {
        self.reached_from(object, |holder, index| {
            holder
                .field(index, symbols)
                .is_some_and(|field| symbols.fields[field].cell.init.is_none() && placeholder(field, symbols).is_none())
        })
    }

    /// Whether a deferred `set` could be built later. A cycle needs a link that can be filled in last.
    pub fn can_link(&self, holder: usize, field: FieldId, value: Known, symbols: &Symbols) -> bool {
        placeholder(field, symbols).is_some()
            || value.as_object().is_none_or(|value| !self.needed_for(value, symbols).contains(&holder))
    }

    /// The value as an operand. A deferred object is built here, with all that it holds.
    pub fn build(&mut self, known: Known, escape: Escape, pen: &mut Pen<'_>, symbols: &Symbols) -> Atom {
        if let Known::Deferred(object) = self.resolve(known) {
            let mut missing = Vec::new();
            for held in self.reached_from(object, |_, _| true) {
                for needed in self.needed_for(held, symbols) {
                    if self.0[needed].1.is_none() {
                        let because = if needed == object { escape } else { Escape::Held };
                        pen.note(Note::Built(self[needed].origin.site, because));
                        self.0[needed].1 = Some(self.allocate(needed, pen, symbols, &mut missing));
                    }
                }
            }
            let built = |known| self.resolve(known).as_atom().expect("all that it holds has been built");
            for (holder, index) in missing {
                let [made, item] = [Known::Deferred(holder), self[holder].items[index]].map(built);
                match self[holder].field(index, symbols) {
                    Some(field) => pen.op(Type::UNIT, Op::Set, &[made, field.into(), item]),
                    None => pen.op(Type::UNIT, Op::ListPush, &[made, item]),
                };
            }
        }
        self.resolve(known).as_atom().expect("it has been built")
    }

    /// Notes as `missing` each item that the object is made without.
    fn allocate(
        &self,
        object: usize,
        pen: &mut Pen<'_>,
        symbols: &Symbols,
        missing: &mut Vec<(usize, usize)>,
    ) -> SsaId {
        let Object { shape, items, .. } = &self[object];
        let Some(shape) = *shape else {
            missing.extend((0..items.len()).map(|index| (object, index)));
            return pen.op(Type::LIST, Op::ListNew, &[]);
        };
        let mut operands = vec![shape.into()];
        for (index, (&field, &item)) in symbols.shapes[shape].fields.iter().zip(items).enumerate() {
            match (&symbols.fields[field].cell.init, self.resolve(item).as_atom()) {
                (None, Some(atom)) => operands.push(atom),
                (&Some(Init::Const(first)), _) if item == Known::Static(first) => {}
                (init, _) => {
                    operands.extend(placeholder(field, symbols).filter(|_| init.is_none()).map(Atom::from));
                    missing.push((object, index));
                }
            }
        }
        pen.op(Type::record(shape), Op::New, &operands)
    }
}
