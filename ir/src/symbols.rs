//! The symbol table of a module: everything that a statement can name outside its own function.

use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{
    Atom, Const, Effects, ExternId, Facts, FieldId, FuncId, GlobalId, LocId, Location, Memory, Op, Regions, ShapeId,
    Symbol, TextId, Type,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    pub params: Vec<Type>,
    pub result: Type,
}

impl Signature {
    pub fn new(params: impl IntoIterator<Item = Type>, result: Type) -> Signature {
        Signature { params: params.into_iter().collect(), result }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FuncDecl {
    pub name: String,
    pub signature: Signature,
    /// Whether the function is a primitive of some language, and so is inlined wherever it is called.
    pub inline: bool,
    /// The function that this one is nested in.
    pub parent: Option<FuncId>,
    /// The shape of the function's environment, which holds the variables that it shares with its nested functions.
    pub frame: Option<ShapeId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExternDecl {
    pub name: String,
    pub signature: Signature,
    #[serde(with = "crate::serial::bits")]
    pub effects: Effects,
}

impl ExternDecl {
    /// The extern's declared effects, as the facts that the operation table gives for an operation.
    pub fn facts(&self) -> Facts {
        Facts::of_extern(self.effects, self.signature.result.overlaps(Type::HEAP))
    }
}

/// Who may write a global or field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Access {
    /// The variable is never written after its initialisation.
    Const,
    /// Only the program writes the variable, so passes may narrow its type.
    Var,
    /// The host may also write the variable, with any value of the declared type.
    Shared,
}

impl Access {
    /// Parses the keyword that the text form uses.
    pub fn named(word: &str) -> Option<Access> {
        crate::text::ACCESS_WORDS.iter().find(|known| known.0 == word).map(|known| known.1)
    }
}

/// The initial value of a global or a field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Init {
    Const(Const),
    /// A new list.
    List(#[serde(deserialize_with = "crate::serial::long_list::deserialize")] Vec<Const>),
    /// A new record, all of whose fields have initial values. Only a global may start as one.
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

/// The declaration of a global or of a field.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cell {
    pub name: String,
    pub typ: Type,
    pub access: Access,
    /// The initial value, which a global must have. A field without one gets its value from an operand of `new`.
    pub init: Option<Init>,
}

impl Cell {
    /// The prefix of the names of the globals that irtool adds, such as counters and tables. They are no part of the
    /// program's state.
    pub const INSTRUMENT: &str = "irtool.";

    pub fn new(name: &str, access: Access, typ: Type, init: Option<Init>) -> Cell {
        Cell { name: name.to_owned(), typ, access, init }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    pub shape: ShapeId,
    pub index: usize,
    pub cell: Cell,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shape {
    pub name: String,
    pub fields: Vec<FieldId>,
    /// If the shape is an environment, the function that has it as its [`frame`](FuncDecl::frame).
    pub owner: Option<FuncId>,
    /// If the shape is a coroutine state, the function that runs it to its next suspension point. See [`frame`].
    pub resume: Option<FuncId>,
    /// If the shape is a coroutine state, the location of each suspension point. Backtraces use these.
    pub suspensions: Vec<Option<LocId>>,
}

/// The protocol between a lowered coroutine and the code that runs it.
///
/// The resume function takes the coroutine state, leaves a value in the state's field [`MAILBOX`](frame::MAILBOX), and
/// returns one of three signals, which says what that value is.
pub mod frame {
    /// The index of the mailbox, which is a `shared` field of type `any`.
    pub const MAILBOX: usize = 0;
    /// The index of the field that holds the number of the current suspension point.
    pub const STATE: usize = 1;
    /// The coroutine has returned, and the mailbox holds its result.
    pub const RETURNED: i64 = 0;
    /// The coroutine has yielded, and the mailbox holds the yielded value.
    pub const YIELDED: i64 = 1;
    /// The mailbox holds the state of a callee. The runner must run that, put its result in the mailbox, and resume.
    pub const CALLED: i64 = 2;
}

/// A global, or a field. A field stands for that field of every record of its shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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

/// Everything in a module that a statement can name. Names are unique: a name that is already taken gets a suffix.
///
/// Its serde form keeps every id, for compiled code to rely on. That form may change with any version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Symbols {
    #[serde(with = "crate::serial::entities")]
    pub funcs: PrimaryMap<FuncId, FuncDecl>,
    #[serde(with = "crate::serial::entities")]
    pub externs: PrimaryMap<ExternId, ExternDecl>,
    #[serde(with = "crate::serial::entities")]
    pub globals: PrimaryMap<GlobalId, Cell>,
    #[serde(with = "crate::serial::entities")]
    pub shapes: PrimaryMap<ShapeId, Shape>,
    #[serde(with = "crate::serial::entities")]
    pub fields: PrimaryMap<FieldId, Field>,
    #[serde(with = "crate::serial::locations")]
    pub locations: PrimaryMap<LocId, Location>,
    pub memory: Memory,
    texts: Texts,
    by_name: FxHashMap<String, Symbol>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Vec<Vec<u16>>", into = "Vec<Vec<u16>>")]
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

impl From<Vec<Vec<u16>>> for Texts {
    fn from(texts: Vec<Vec<u16>>) -> Texts {
        let all: PrimaryMap<TextId, Arc<[u16]>> = texts.into_iter().map(Arc::from).collect();
        Texts { ids: all.iter().map(|(id, text)| (text.clone(), id)).collect(), all }
    }
}

impl From<Texts> for Vec<Vec<u16>> {
    fn from(texts: Texts) -> Vec<Vec<u16>> {
        texts.all.values().map(|text| text.to_vec()).collect()
    }
}

/// Makes a name unique. Suffixes start from the number of existing names, so the first one tried is nearly always free.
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

    /// Removes the fields of a shape that `keep` rejects. No statement may name them afterwards.
    pub fn retain_fields(&mut self, shape: ShapeId, keep: impl Fn(FieldId) -> bool) {
        self.shapes[shape].fields.retain(|&field| keep(field));
        for (index, &field) in self.shapes[shape].fields.iter().enumerate() {
            self.fields[field].index = index;
        }
    }

    /// Whether a field's shape lists the field at its index.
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

    /// The fields that `new` takes values for, in order.
    pub fn required_fields(&self, shape: ShapeId) -> impl Iterator<Item = FieldId> {
        self.shapes[shape].fields.iter().copied().filter(|&field| self.fields[field].cell.init.is_none())
    }

    /// Whether allocating a record of this shape also allocates a list, as the initial value of a field.
    pub fn starts_with_list(&self, shape: ShapeId) -> bool {
        self.shapes[shape].fields.iter().any(|&field| matches!(self.fields[field].cell.init, Some(Init::List(_))))
    }

    /// The type of a function's environment. It is `unit` if there is no function, or if the function has no
    /// environment.
    pub fn frame_type(&self, function: Option<FuncId>) -> Type {
        function.and_then(|id| self.funcs[id].frame).map_or(Type::UNIT, Type::record)
    }
}
