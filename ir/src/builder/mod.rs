//! The only way to make a module. Every reader and front end is its client. `docs/builder.md` is its state model.
//!
//! Calls are only recorded, so they may name nodes that are not yet defined. In what is recorded, each typed id holds
//! the index of a node. [`Builder::finish`] checks every such reference, and only then makes the module.

mod check;
mod cursor;
mod handles;
mod record;
mod resolve;
mod table;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use cranelift_entity::EntityRef;
pub use cursor::Body;
pub use handles::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Access, Diagnostic, Diagnostics, Effects, HostSection, Init, LocId, Location, Memory, Module, Op, Rhs, Rule,
    SSADef, Segment, ShapeId, Site, SlotId, Span, SsaId, Statement, Type, typing,
};

pub struct Builder {
    /// The upper half of each id, which tells this builder's from another's.
    serial: u32,
    nodes: Vec<Node>,
    declarations: Vec<(usize, Declaration)>,
    statements: Vec<Recorded>,
    /// Has the texts, the locations, the memory, the host section and the form. The rest is added by `finish`.
    module: Module,
    symbols_by_name: FxHashMap<Box<str>, usize>,
    text_nodes: cranelift_entity::SecondaryMap<crate::TextId, Option<usize>>,
    params: FxHashMap<usize, Vec<Id>>,
    /// The functions that have a parent or a frame.
    nesting: FxHashMap<usize, FunctionFlags>,
    memory_spans: MemorySpans,
    location: Option<LocId>,
    span: Option<Span>,
    errors: Vec<Diagnostic>,
    /// The nodes that a reader has already reported as undefined.
    given_up: FxHashSet<usize>,
}

struct Node {
    /// None while it is only reserved.
    kind: Option<Kind>,
    /// For a block, slot or value its function, and for a field its shape. For a text or location, its own id.
    owner: usize,
    /// The type of its value, or of what a load or call of it gives.
    typ: Type,
    /// For a block, whether it has its terminator.
    closed: bool,
    name: Option<Box<str>>,
    span: Option<Span>,
}

/// What a definition says beyond what its node holds.
enum Declaration {
    Function(FunctionFlags),
    Param,
    Extern(Vec<Type>, Effects),
    Cell(Access, Option<Init>),
    Shape { resume: Option<usize>, suspensions: Vec<Option<LocId>> },
    Slot,
    Block { cold: bool },
}

struct Recorded {
    block: usize,
    statement: Statement,
    location: Option<LocId>,
    span: Option<Span>,
}

/// Where the parts of the memory were read from.
#[derive(Default)]
struct MemorySpans {
    /// None until the memory is defined.
    size: Option<Option<Span>>,
    data: Vec<Option<Span>>,
}

/// A call has been refused, and its error noted.
struct Refused;

impl Default for Builder {
    fn default() -> Builder {
        Builder::new()
    }
}

impl Builder {
    pub fn new() -> Builder {
        static NEXT_SERIAL: AtomicU32 = AtomicU32::new(1);
        Builder {
            serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed),
            nodes: Vec::new(),
            declarations: Vec::new(),
            statements: Vec::new(),
            module: Module::default(),
            symbols_by_name: FxHashMap::default(),
            text_nodes: cranelift_entity::SecondaryMap::new(),
            params: FxHashMap::default(),
            nesting: FxHashMap::default(),
            memory_spans: MemorySpans::default(),
            location: None,
            span: None,
            errors: Vec::new(),
            given_up: FxHashSet::default(),
        }
    }

    /// An id that any call may name, and that one call must define.
    pub fn reserve(&mut self) -> Id {
        self.nodes.push(Node { kind: None, owner: 0, typ: Type::ANY, closed: false, name: None, span: self.span });
        self.id(self.nodes.len() - 1)
    }

    /// A string constant. The same units give the same id.
    pub fn text(&mut self, units: &[u16]) -> Id {
        let text = self.module.symbols.intern(units);
        let node = *self.text_nodes[text].get_or_insert(self.nodes.len());
        if node == self.nodes.len() {
            self.add_defined(Kind::Text, text.index(), crate::Const::Str(text).typ());
        }
        self.id(node)
    }

    /// A place in the source of the function `function`, for [`Builder::locate`].
    pub fn location(&mut self, function: Arc<str>, site: Site, inlined_at: Option<Id>) -> Id {
        let inlined_at = self.location_of(inlined_at).unwrap_or(None);
        let location = self.module.symbols.locations.push(Location { function, site, inlined_at, runs: None });
        self.add_defined(Kind::Location, location.index(), Type::NEVER)
    }

    /// Says where the next statements come from, for backtraces.
    pub fn locate(&mut self, location: Option<Id>) {
        self.location = self.location_of(location).unwrap_or(self.location);
    }

    /// As [`Builder::location`] and then [`Builder::locate`], for a place that no other call needs an id for.
    pub fn locate_at(&mut self, function: Arc<str>, site: Site) {
        self.location =
            Some(self.module.symbols.locations.push(Location { function, site, inlined_at: None, runs: None }));
    }

    /// Allocates for about so many more statements at once, so that none is moved as the record grows. Only a hint.
    pub fn make_room(&mut self, statements: usize) {
        let _ = (self.nodes.try_reserve(statements), self.statements.try_reserve(statements));
    }

    /// As [`Builder::make_room`], for a reader that gives each statement a location of its own.
    pub(crate) fn make_room_for_locations(&mut self, locations: usize) {
        self.module.symbols.locations.reserve(locations);
    }

    /// Says what part of a file the next calls are read from, for errors.
    pub fn read_at(&mut self, span: Span) {
        self.span = Some(span);
    }

    /// What [`Builder::locate`] and [`Builder::read_at`] have last said, for a reader to put back.
    pub(crate) fn place(&self) -> (Option<LocId>, Option<Span>) {
        (self.location, self.span)
    }

    pub(crate) fn return_to(&mut self, place: (Option<LocId>, Option<Span>)) {
        (self.location, self.span) = place;
    }

    /// What a value, slot or block is to be printed as. A symbol is named by its definition.
    pub fn name(&mut self, id: Id, name: &str) {
        match self.own(id).map(|node| (node, self.nodes[node].kind)) {
            Ok((node, None | Some(Kind::Value | Kind::Slot | Kind::Block))) => {
                self.nodes[node].name = Some(name.into())
            }
            Ok(_) => _ = self.refuse(Rule::WrongKind, "only a value, slot or block can be given a name"),
            Err(Refused) => {}
        }
    }

    pub fn define_function(&mut self, id: Id, name: &str, result: Ty, flags: FunctionFlags) {
        let is_accepted = self.declare(id, Kind::Function, Some(name), |b| {
            [flags.parent, flags.frame].into_iter().flatten().try_for_each(|named| b.own(named).map(drop))?;
            Ok((0, b.typ(result)?, Declaration::Function(flags)))
        });
        if is_accepted && (flags.parent.is_some() || flags.frame.is_some()) {
            self.nesting.insert(index_of(id), flags);
        }
    }

    /// The function's next parameter.
    pub fn define_param(&mut self, id: Id, function: Id, typ: Ty) {
        if self.declare(id, Kind::Value, None, |b| Ok((b.own(function)?, b.typ(typ)?, Declaration::Param))) {
            self.params.entry(index_of(function)).or_default().push(id);
        }
    }

    pub fn define_extern(&mut self, id: Id, name: &str, params: &[Ty], result: Ty, effects: Effects) {
        self.declare(id, Kind::Extern, Some(name), |b| {
            let params = params.iter().map(|&param| b.typ(param)).collect::<Result<_, _>>()?;
            Ok((0, b.typ(result)?, Declaration::Extern(params, effects)))
        });
    }

    pub fn define_global(&mut self, id: Id, cell: &CellDef<'_>) {
        self.declare(id, Kind::Global, Some(cell.name), |b| Ok((0, b.typ(cell.typ)?, b.cell(cell)?)));
    }

    /// A kind of record. A state machine's frame has a `resume` function, and for each state the call that it waits in.
    pub fn define_shape(&mut self, id: Id, name: &str, resume: Option<Id>, suspensions: &[Option<Id>]) {
        self.declare(id, Kind::Shape, Some(name), |b| {
            let resume = resume.map(|resume| b.own(resume)).transpose()?;
            let suspensions = suspensions.iter().map(|&location| b.location_of(location)).collect::<Result<_, _>>()?;
            Ok((0, Type::record(ShapeId::new(index_of(id))), Declaration::Shape { resume, suspensions }))
        });
    }

    /// The shape's next field.
    pub fn define_field(&mut self, id: Id, shape: Id, cell: &CellDef<'_>) {
        self.declare(id, Kind::Field, Some(cell.name), |b| Ok((b.own(shape)?, b.typ(cell.typ)?, b.cell(cell)?)));
    }

    /// A field if there is a shape, and else a global.
    pub fn define_cell(&mut self, id: Id, shape: Option<Id>, cell: &CellDef<'_>) {
        match shape {
            Some(shape) => self.define_field(id, shape, cell),
            None => self.define_global(id, cell),
        }
    }

    pub fn define_slot(&mut self, id: Id, function: Id, typ: Ty) {
        self.declare(id, Kind::Slot, None, |b| Ok((b.own(function)?, b.typ(typ)?, Declaration::Slot)));
    }

    /// The function's next block, open for statements. The first is its entry.
    pub fn define_block(&mut self, id: Id, function: Id, cold: bool) {
        self.declare(id, Kind::Block, None, |b| Ok((b.own(function)?, Type::NEVER, Declaration::Block { cold })));
    }

    /// Appends `id = op operands`. With no type stated, it has the one that follows from what is defined so far.
    pub fn define_value(&mut self, id: Id, block: Id, typ: Option<Ty>, op: Op, operands: &[Arg]) {
        self.append(block, |b| {
            let node = b.undefined(id)?;
            let operands =
                operands.iter().map(|&operand| b.atom(operand)).collect::<Result<smallvec::SmallVec<[_; 3]>, _>>()?;
            let head = operands.first().and_then(|head| head.as_value()).map(SsaId::index);
            let typ = match (typ, op) {
                (Some(typ), _) => b.typ(typ)?,
                (None, Op::Frame) => b.frame_type(Some(b.nodes[index_of(block)].owner)),
                (None, Op::FrameFor) => {
                    b.frame_type(head.and_then(|child| b.nesting.get(&child)?.parent.map(index_of)))
                }
                (None, Op::NewFrame) => b.frame_type(head),
                (None, _) => typing::result_type(op, &operands, Type::ANY, |atom| b.type_of(atom)),
            };
            Ok(Statement::Def(SSADef { id: SsaId::new(node), typ, rhs: Rhs::Op(op, operands) }))
        });
    }

    /// Appends a phi, with a block and an operand for each input.
    pub fn define_phi(&mut self, id: Id, block: Id, typ: Ty, inputs: &[(Id, Arg)]) {
        self.append(block, |b| {
            let node = b.undefined(id)?;
            let inputs =
                inputs.iter().map(|&(from, value)| Ok((b.target(from)?, b.atom(value)?))).collect::<Result<_, _>>()?;
            Ok(Statement::Def(SSADef { id: SsaId::new(node), typ: b.typ(typ)?, rhs: Rhs::Phi(inputs) }))
        });
    }

    pub fn assign(&mut self, block: Id, slot: Id, value: Arg) {
        self.append(block, |b| Ok(Statement::Assign(SlotId::new(b.own(slot)?), b.atom(value)?)));
    }

    /// Closes a block.
    pub fn terminate(&mut self, block: Id, terminator: Terminator<'_>) {
        self.append(block, |b| {
            Ok(match terminator {
                Terminator::Jump(to) => Statement::Jump(b.target(to)?),
                Terminator::Branch(on, yes, no) => Statement::Branch(b.atom(on)?, [b.target(yes)?, b.target(no)?]),
                Terminator::Switch(on, targets) => {
                    Statement::Switch(b.atom(on)?, targets.iter().map(|&to| b.target(to)).collect::<Result<_, _>>()?)
                }
                Terminator::Return(value) => Statement::Return(b.atom(value)?),
                Terminator::Trap(message) => Statement::Trap(b.atom(message)?),
            })
        });
    }

    /// Says which front end runs the module, for one that needs nothing else in the host section.
    pub fn set_host_name(&mut self, name: &str) {
        self.set_host(HostSection { name: name.to_owned(), text: String::new() });
    }

    pub fn set_host(&mut self, host: HostSection) {
        self.module.host = Some(host);
    }

    /// Declares the module's one linear memory: its initial size in bytes, and the size that it may grow to.
    pub fn define_memory(&mut self, size: u64, max_size: u64) {
        if self.memory_spans.size.is_some() {
            self.refuse(Rule::Redefinition, "this is a second memory");
            return;
        }
        self.memory_spans.size = Some(self.span);
        self.module.symbols.memory.size = size;
        self.module.symbols.memory.max_size = max_size;
    }

    /// Adds initial contents to the memory. Where segments overlap, the later one wins.
    pub fn add_data(&mut self, address: u64, bytes: impl Into<Arc<[u8]>>) {
        self.memory_spans.data.push(self.span);
        self.module.symbols.memory.data.push(Segment { address, bytes: bytes.into() });
    }

    /// [`Builder::define_memory`], and [`Builder::add_data`] for each segment.
    pub fn set_memory(&mut self, memory: Memory) {
        self.define_memory(memory.size, memory.max_size);
        memory.data.into_iter().for_each(|segment| self.add_data(segment.address, segment.bytes));
    }

    pub fn set_flat(&mut self) {
        self.module.flat = true;
    }

    /// The symbol that has been defined by this name.
    pub fn lookup(&self, name: &str) -> Option<Id> {
        self.symbols_by_name.get(name).map(|&node| self.id(node))
    }

    /// What a node is called. It is empty if the node has no name, or is not this builder's.
    pub fn name_of(&self, id: Id) -> &str {
        let node = self.nodes.get(index_of(id)).filter(|_| self.id(index_of(id)) == id);
        node.and_then(|node| node.name.as_deref()).unwrap_or_default()
    }

    /// `wanted`, with a suffix if a symbol already has that name.
    pub fn fresh_name(&self, wanted: &str) -> String {
        crate::symbols::fresh_name(wanted, self.symbols_by_name.len(), |name| self.symbols_by_name.contains_key(name))
    }

    /// The errors of the calls that have been refused so far. Such a call has done nothing else.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    /// Reports an id that will never be defined, in place of the errors that `finish` would give for its uses.
    pub(crate) fn give_up_on(&mut self, id: Id, error: Diagnostic) {
        self.given_up.insert(index_of(id));
        self.errors.push(error);
    }

    /// Gives a verified module, or every error and no module.
    pub fn finish(mut self) -> Result<Module, Diagnostics> {
        let module = check::references(&mut self).map(|unsound| resolve::module(&mut self, &unsound));
        self.errors.sort_by_key(|error| error.span.map(|span| span.start));
        module.filter(|_| self.errors.is_empty()).ok_or(Diagnostics(self.errors))
    }
}

fn index_of(id: Id) -> usize {
    id.0 as u32 as usize
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
