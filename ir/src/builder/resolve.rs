//! Turns a builder's checked record into a module, and verifies that.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Builder, Declaration, Kind, Node, Recorded, index_of};
use crate::verify::{Subject, verify_some};
use crate::{
    Atom, BlockId, Cell, FuncId, Function, Init, Module, Position, ShapeId, Signature, SlotId, Span, SsaId, Statement,
    Symbol, TextId, Type,
};
use crate::{ExternId, FieldId, GlobalId};

/// Adds the verifier's errors to the builder's. The functions in `unsound` are left empty and are not verified.
pub(super) fn module(builder: &mut Builder, unsound: &FxHashSet<usize>) -> Module {
    let module = std::mem::take(&mut builder.module);
    let mut resolver = Resolver {
        ids: vec![0; builder.nodes.len()],
        nodes: std::mem::take(&mut builder.nodes),
        module,
        declared_at: FxHashMap::default(),
    };
    let mut declarations = std::mem::take(&mut builder.declarations);
    // Shapes are named by types, and functions own their parameters, slots and blocks.
    declarations.sort_by_key(|(_, declaration)| match declaration {
        Declaration::Shape { .. } => 0,
        Declaration::Function(_) => 1,
        _ => 2,
    });
    let mut has_entry = FxHashSet::default();
    declarations.iter().for_each(|(node, declaration)| resolver.declare(*node, declaration, &mut has_entry));
    declarations.iter().for_each(|(node, declaration)| resolver.connect(*node, declaration));

    let mut statements = std::mem::take(&mut builder.statements);
    statements.retain(|recorded| !unsound.contains(&resolver.nodes[recorded.block].owner));
    let mut spans: SecondaryMap<FuncId, Vec<Option<Span>>> = SecondaryMap::new();
    statements.iter().for_each(|recorded| spans[resolver.function_of(recorded.block)].push(recorded.span));
    resolver.module.bodies.iter_mut().for_each(|function| function.make_room(spans[function.id].len()));
    for def in statements.iter().filter_map(|recorded| recorded.statement.as_def()) {
        resolver.reserve_value(def.id.index());
    }
    statements.into_iter().for_each(|recorded| resolver.append(recorded));

    let skipped: FxHashSet<FuncId> = unsound.iter().map(|&node| FuncId::new(resolver.ids[node])).collect();
    let Resolver { module, declared_at, nodes, ids } = resolver;
    // The verifier can then reuse their memory.
    drop((nodes, ids));
    for (subject, mut error) in verify_some(&module, |id| !skipped.contains(&id)) {
        error.span = match subject {
            Subject::Symbol(symbol) => declared_at.get(&symbol).copied(),
            Subject::Memory => builder.memory_spans.size.flatten(),
            Subject::Segment(index) => builder.memory_spans.data[index],
            Subject::Statement(function, id) => spans[function][id.index()],
        };
        builder.errors.push(error);
    }
    module
}

struct Resolver {
    nodes: Vec<Node>,
    /// For each node, the index of its typed id in the module.
    ids: Vec<usize>,
    module: Module,
    declared_at: FxHashMap<Symbol, Span>,
}

impl Resolver {
    fn function_of(&self, local: usize) -> FuncId {
        FuncId::new(self.ids[self.nodes[local].owner])
    }

    fn body_of(&mut self, local: usize) -> &mut Function {
        let id = self.function_of(local);
        &mut self.module.bodies[id]
    }

    fn typ(&self, typ: Type) -> Type {
        typ.with_shape(typ.shape().map(|shape| ShapeId::new(self.ids[shape.index()])))
    }

    fn declare(&mut self, index: usize, declaration: &Declaration, has_entry: &mut FxHashSet<usize>) {
        let name = self.nodes[index].name.take();
        let Node { kind, owner, typ, span, .. } = self.nodes[index];
        let (name, typ) = (name.as_deref(), self.typ(typ));
        let symbol_name = name.unwrap_or_default();
        self.ids[index] = match declaration {
            Declaration::Shape { suspensions, .. } => {
                let id = self.module.symbols.add_shape(symbol_name);
                self.module.symbols.shapes[id].suspensions.clone_from(suspensions);
                id.index()
            }
            Declaration::Function(flags) => {
                let id = self.module.symbols.add_function(symbol_name, Signature::new([], typ));
                self.module.symbols.funcs[id].inline = flags.inline;
                self.module.entries.extend(flags.entry.then_some(id));
                self.module.bodies.insert(Function::new(id, &[]));
                id.index()
            }
            Declaration::Extern(params, effects) => {
                let signature = Signature::new(params.iter().map(|&param| self.typ(param)), typ);
                self.module.symbols.add_extern(symbol_name, signature, *effects).index()
            }
            Declaration::Cell(access, init) => {
                let init =
                    init.as_ref().map(|init| self.typ(init.typ()).shape().map_or_else(|| init.clone(), Init::Record));
                let cell = Cell::new(symbol_name, *access, typ, init);
                match kind {
                    Some(Kind::Field) => self.module.symbols.add_field(ShapeId::new(self.ids[owner]), cell).index(),
                    _ => self.module.symbols.add_global(cell).index(),
                }
            }
            Declaration::Param => {
                let function = self.function_of(index);
                self.module.symbols.funcs[function].signature.params.push(typ);
                let param = self.body_of(index).add_param(typ);
                name.inspect(|name| self.body_of(index).set_name(param, name));
                param.index()
            }
            Declaration::Slot => self.body_of(index).add_slot(name.unwrap_or("slot"), typ).index(),
            Declaration::Block { cold } => {
                let body = self.body_of(index);
                let block = if has_entry.insert(owner) { body.entry() } else { body.add_block_at_end() };
                name.inspect(|name| body.set_label(block, name));
                body.set_cold(block, *cold);
                block.index()
            }
        };
        if let (Atom::Symbol(symbol), Some(span)) = (self.atom(index), span) {
            self.declared_at.insert(symbol, span);
        }
    }

    /// Fills in what names a function, now that all have their ids.
    fn connect(&mut self, node: usize, declaration: &Declaration) {
        let (ids, symbols) = (&self.ids, &mut self.module.symbols);
        match *declaration {
            Declaration::Shape { resume, .. } => {
                symbols.shapes[ShapeId::new(ids[node])].resume = resume.map(|resume| FuncId::new(ids[resume]));
            }
            Declaration::Function(flags) => {
                let (id, frame) = (FuncId::new(ids[node]), flags.frame.map(|frame| ShapeId::new(ids[index_of(frame)])));
                symbols.funcs[id].parent = flags.parent.map(|parent| FuncId::new(ids[index_of(parent)]));
                symbols.funcs[id].frame = frame;
                frame.inspect(|&frame| symbols.shapes[frame].owner = Some(id));
            }
            _ => {}
        }
    }

    fn reserve_value(&mut self, node: usize) {
        let name = self.nodes[node].name.take();
        let body = self.body_of(node);
        let value = body.reserve_value();
        if name.is_some() {
            body.names[value] = name;
        }
        self.ids[node] = value.index();
    }

    fn atom(&self, node: usize) -> Atom {
        let id = self.ids[node];
        match self.nodes[node].kind {
            Some(Kind::Value) => SsaId::new(id).into(),
            Some(Kind::Text) => TextId::new(self.nodes[node].owner).into(),
            Some(Kind::Slot) => SlotId::new(id).into(),
            Some(Kind::Function) => FuncId::new(id).into(),
            Some(Kind::Extern) => ExternId::new(id).into(),
            Some(Kind::Global) => GlobalId::new(id).into(),
            Some(Kind::Shape) => ShapeId::new(id).into(),
            Some(Kind::Field) => FieldId::new(id).into(),
            Some(Kind::Block | Kind::Location) | None => Atom::UNIT,
        }
    }

    fn append(&mut self, Recorded { block, mut statement, location, .. }: Recorded) {
        for operand in statement.operands_mut() {
            *operand = match *operand {
                Atom::Value(node) => self.atom(node.index()),
                Atom::Symbol(Symbol::Type(typ)) => self.typ(typ).into(),
                constant => constant,
            };
        }
        statement.blocks_mut().for_each(|named| *named = BlockId::new(self.ids[named.index()]));
        match &mut statement {
            Statement::Def(def) => (def.id, def.typ) = (SsaId::new(self.ids[def.id.index()]), self.typ(def.typ)),
            Statement::Assign(slot, _) => *slot = SlotId::new(self.ids[slot.index()]),
            _ => {}
        }
        let end = Position::End(BlockId::new(self.ids[block]));
        let body = self.body_of(block);
        let id = body.insert(end, statement);
        body.set_location(id, location);
    }
}
