//! A module's declarations: all that a statement can name outside its own function.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::{
    Atom, Const, Effects, ExternId, Facts, FieldId, FuncId, GlobalId, LocId, Location, Op, Regions, ShapeId, Symbol,
    TextId, Type,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub params: Vec<Type>,
    pub result: Type,
}

impl Signature {
    pub fn new(params: impl IntoIterator<Item = Type>, result: Type) -> Signature {
        Signature { params: params.into_iter().collect(), result }
    }
}

#[derive(Clone, Debug)]
pub struct FuncDecl {
    pub name: String,
    pub signature: Signature,
    /// Whether it stands for a primitive of some language, and is to be inlined wherever it is called.
    pub inline: bool,
    /// The function that it is nested in.
    pub parent: Option<FuncId>,
    /// The record of the variables that it shares with the functions nested in it.
    pub frame: Option<ShapeId>,
}

#[derive(Clone, Debug)]
pub struct ExternDecl {
    pub name: String,
    pub signature: Signature,
    pub effects: Effects,
}

impl ExternDecl {
    /// What the declared effects mean, in the terms of the operation table.
    pub fn facts(&self) -> Facts {
        Facts::of_extern(self.effects, self.signature.result.overlaps(Type::HEAP))
    }
}

/// Who may write a global or field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Nobody, once it has its first value.
    Const,
    /// The program alone, so passes may narrow its type.
    Var,
    /// The host too, with any value of the declared type.
    Shared,
}

impl Access {
    /// From its word in the text form.
    pub fn named(word: &str) -> Option<Access> {
        crate::text::ACCESS_WORDS.iter().find(|known| known.0 == word).map(|known| known.1)
    }
}

/// The value that a global or field starts with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Init {
    Const(Const),
    /// A new list.
    List(Vec<Const>),
    /// A new record, all of whose fields have initial values. For globals only.
    Record(ShapeId),
}

impl Init {
    pub fn typ(&self) -> Type {
        match self {
            Init::Const(constant) => constant.typ(),
            Init::List(_) => Type::LIST,
            Init::Record(shape) => Type::record(*shape),
        }
    }
}

/// A global, or a field of each record of a shape.
#[derive(Clone, Debug)]
pub struct Cell {
    pub name: String,
    pub typ: Type,
    pub access: Access,
    /// A global must have one. A field without one gets its value from `new`.
    pub init: Option<Init>,
}

impl Cell {
    /// How the name of a global starts that only measures the program, and is no part of its state.
    pub const INSTRUMENT: &str = "irtool.";

    pub fn new(name: &str, access: Access, typ: Type, init: Option<Init>) -> Cell {
        Cell { name: name.to_owned(), typ, access, init }
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub shape: ShapeId,
    pub index: usize,
    pub cell: Cell,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub name: String,
    pub fields: Vec<FieldId>,
    /// The function that has this as its [`frame`](FuncDecl::frame).
    pub owner: Option<FuncId>,
    /// For the frame of a suspended call, the function that takes it one step further. See [`frame`].
    pub resume: Option<FuncId>,
    /// For a frame, where it waits in each of its states, for backtraces.
    pub suspensions: Vec<Option<LocId>>,
}

/// How a function that has become a state machine talks to whoever runs it.
///
/// The resume function takes the frame, leaves a value in the frame's field [`MAILBOX`](frame::MAILBOX), and returns
/// one of three signals that says what that value is.
pub mod frame {
    /// The index of a shared field of type `any`.
    pub const MAILBOX: usize = 0;
    /// The index of the field that says where it is suspended.
    pub const STATE: usize = 1;
    /// The call is over, and the mailbox holds its result.
    pub const RETURNED: i64 = 0;
    /// The task is suspended, and the mailbox holds what it yields.
    pub const YIELDED: i64 = 1;
    /// The mailbox holds a callee's frame. Run that, put its result in the mailbox, and resume.
    pub const CALLED: i64 = 2;
}

/// A global, or one field of any record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    Global(GlobalId),
    Field(FieldId),
}

impl From<Place> for Symbol {
    fn from(place: Place) -> Symbol {
        match place {
            Place::Global(id) => Symbol::Global(id),
            Place::Field(id) => Symbol::Field(id),
        }
    }
}

impl Place {
    pub fn named_by(symbol: Symbol) -> Option<Place> {
        match symbol {
            Symbol::Global(id) => Some(Place::Global(id)),
            Symbol::Field(id) => Some(Place::Field(id)),
            _ => None,
        }
    }

    /// The global or field that an operation reads or writes by name.
    pub fn accessed_by(op: Op, operands: &[Atom]) -> Option<Place> {
        let Facts { reads, writes, .. } = op.info().facts;
        if !(reads | writes).contains(Regions::VARIABLE) {
            return None;
        }
        Place::named_by(operands.iter().find_map(|operand| operand.as_symbol())?)
    }
}

/// Everything in a module that a statement can name. Names are unique: a taken one gets a suffix.
#[derive(Clone, Debug, Default)]
pub struct Symbols {
    pub funcs: PrimaryMap<FuncId, FuncDecl>,
    pub externs: PrimaryMap<ExternId, ExternDecl>,
    pub globals: PrimaryMap<GlobalId, Cell>,
    pub shapes: PrimaryMap<ShapeId, Shape>,
    pub fields: PrimaryMap<FieldId, Field>,
    pub locations: PrimaryMap<LocId, Location>,
    texts: Texts,
    by_name: FxHashMap<String, Symbol>,
}

#[derive(Clone, Debug)]
struct Texts {
    all: PrimaryMap<TextId, Arc<[u16]>>,
    ids: FxHashMap<Arc<[u16]>, TextId>,
}

impl Default for Texts {
    fn default() -> Texts {
        let (mut all, empty) = (PrimaryMap::new(), Arc::<[u16]>::default());
        Texts { ids: [(empty.clone(), all.push(empty))].into_iter().collect(), all }
    }
}

/// Suffixes start from the number of names there are, so that the first is nearly always free.
pub(crate) fn fresh_name(wanted: &str, taken: usize, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidates = [wanted.to_owned()].into_iter().chain((taken..).map(|suffix| format!("{wanted}.{suffix}")));
    candidates.find(|name| !is_taken(name)).expect("only so many names are taken")
}

impl Symbols {
    pub fn lookup(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        if let Symbol::Func(id) = self.lookup(name)? { Some(id) } else { None }
    }

    /// The name of a symbol of the module. Slots and types have none here.
    pub fn name(&self, symbol: Symbol) -> Option<&str> {
        match symbol {
            Symbol::Func(id) => Some(&self.funcs[id].name),
            Symbol::Extern(id) => Some(&self.externs[id].name),
            Symbol::Global(id) => Some(&self.globals[id].name),
            Symbol::Shape(id) => Some(&self.shapes[id].name),
            Symbol::Field(id) => Some(&self.fields[id].cell.name),
            Symbol::Slot(_) | Symbol::Type(_) => None,
        }
    }

    fn claim_name(&mut self, wanted: &str, symbol: Symbol) -> String {
        let name = fresh_name(wanted, self.by_name.len(), |name| self.by_name.contains_key(name));
        self.by_name.insert(name.clone(), symbol);
        name
    }

    pub fn add_function(&mut self, name: &str, signature: Signature) -> FuncId {
        let name = self.claim_name(name, Symbol::Func(self.funcs.next_key()));
        self.funcs.push(FuncDecl { name, signature, inline: false, parent: None, frame: None })
    }

    pub fn add_extern(&mut self, name: &str, signature: Signature, effects: Effects) -> ExternId {
        let name = self.claim_name(name, Symbol::Extern(self.externs.next_key()));
        self.externs.push(ExternDecl { name, signature, effects })
    }

    pub fn add_global(&mut self, mut cell: Cell) -> GlobalId {
        cell.name = self.claim_name(&cell.name, Symbol::Global(self.globals.next_key()));
        self.globals.push(cell)
    }

    pub fn add_shape(&mut self, name: &str) -> ShapeId {
        let name = self.claim_name(name, Symbol::Shape(self.shapes.next_key()));
        self.shapes.push(Shape { name, fields: Vec::new(), owner: None, resume: None, suspensions: Vec::new() })
    }

    pub fn add_field(&mut self, shape: ShapeId, mut cell: Cell) -> FieldId {
        let id = self.fields.next_key();
        cell.name = self.claim_name(&cell.name, Symbol::Field(id));
        let fields = &mut self.shapes[shape].fields;
        fields.push(id);
        self.fields.push(Field { shape, index: fields.len() - 1, cell })
    }

    /// Drops a shape's other fields, which no statement may name any more.
    pub fn retain_fields(&mut self, shape: ShapeId, keep: impl Fn(FieldId) -> bool) {
        self.shapes[shape].fields.retain(|&field| keep(field));
        for (index, &field) in self.shapes[shape].fields.iter().enumerate() {
            self.fields[field].index = index;
        }
    }

    /// Whether a field is in its place in its shape.
    pub(crate) fn has_field(&self, id: FieldId) -> bool {
        self.fields.get(id).and_then(|field| self.shapes.get(field.shape)?.fields.get(field.index)) == Some(&id)
    }

    pub fn intern(&mut self, units: &[u16]) -> TextId {
        if let Some(&id) = self.texts.ids.get(units) {
            return id;
        }
        let id = self.texts.all.push(units.into());
        self.texts.ids.insert(self.texts.all[id].clone(), id);
        id
    }

    pub fn intern_str(&mut self, text: &str) -> TextId {
        self.intern(&text.encode_utf16().collect::<Vec<_>>())
    }

    /// Every string constant, as UTF-16 that need not be well formed.
    pub fn texts(&self) -> &PrimaryMap<TextId, Arc<[u16]>> {
        &self.texts.all
    }

    pub fn signature(&self, callee: Symbol) -> Option<&Signature> {
        match callee {
            Symbol::Func(id) => Some(&self.funcs[id].signature),
            Symbol::Extern(id) => Some(&self.externs[id].signature),
            _ => None,
        }
    }

    pub fn cell(&self, place: Place) -> &Cell {
        match place {
            Place::Global(id) => &self.globals[id],
            Place::Field(id) => &self.fields[id].cell,
        }
    }

    pub fn cell_mut(&mut self, place: Place) -> &mut Cell {
        match place {
            Place::Global(id) => &mut self.globals[id],
            Place::Field(id) => &mut self.fields[id].cell,
        }
    }

    pub fn is_const(&self, place: Place) -> bool {
        self.cell(place).access == Access::Const
    }

    pub fn places(&self) -> impl Iterator<Item = Place> + use<> {
        let fields: Vec<FieldId> = self.fields.keys().filter(|&field| self.has_field(field)).collect();
        self.globals.keys().map(Place::Global).chain(fields.into_iter().map(Place::Field))
    }

    /// The fields that `new` must be given values for, in order.
    pub fn required_fields(&self, shape: ShapeId) -> impl Iterator<Item = FieldId> {
        self.shapes[shape].fields.iter().copied().filter(|&field| self.fields[field].cell.init.is_none())
    }

    /// Whether making such a record makes a list too.
    pub fn starts_with_list(&self, shape: ShapeId) -> bool {
        self.shapes[shape].fields.iter().any(|&field| matches!(self.fields[field].cell.init, Some(Init::List(_))))
    }

    /// The type of a function's frame. With no function, or one that has no frame, it is `unit`.
    pub fn frame_type(&self, function: Option<FuncId>) -> Type {
        function.and_then(|id| self.funcs[id].frame).map_or(Type::UNIT, Type::record)
    }
}
