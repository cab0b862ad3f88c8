//! The two modules that are compared, and how the names of one correspond to those of the other.

use std::collections::BTreeSet;

use irtool_ir::text::{FunctionText, Name};
use irtool_ir::{
    Access, Cell, FuncId, Function, GlobalId, Init, Module, Op, Place, Regions, Signature, Statement, Symbol, Symbols,
    Type,
};
use irtool_runtime::Extern;
use rustc_hash::FxHashSet;

/// One of the two modules. It has no nested function and no reference counting.
pub struct Side {
    pub module: Module,
    /// The externs that are offered to the module.
    pub externs: Vec<Extern>,
    pub roots: Vec<FuncId>,
    /// The functions that run as tasks.
    coroutines: BTreeSet<FuncId>,
    /// The globals that the program or its host may write.
    written: FxHashSet<GlobalId>,
}

pub struct Pair {
    pub before: Side,
    pub after: Side,
}

/// A global that may be written, and so may hold anything when a function is called.
pub struct Variable {
    pub name: String,
    /// The values that both modules allow.
    pub typ: Type,
}

impl Side {
    pub fn new(module: Module, externs: Vec<Extern>) -> Side {
        let mut coroutines: BTreeSet<FuncId> =
            module.symbols.shapes.values().filter_map(|shape| shape.resume).collect();
        let shared = module.symbols.globals.iter().filter(|(_, cell)| cell.access == Access::Shared);
        let mut written: FxHashSet<GlobalId> = shared.map(|(id, _)| id).collect();
        for function in module.bodies.iter() {
            coroutines.extend(function.find(Op::Spawn).filter_map(|id| function[id].named_function()));
            written.extend(function.find(Op::Store).filter_map(|id| global_of(&function[id])));
        }
        Side { roots: module.roots(), module, externs, coroutines, written }
    }

    pub fn function_named(&self, name: &str) -> Option<FuncId> {
        self.module.symbols.function_named(name).filter(|&id| self.module.bodies.contains(id))
    }

    pub fn global_named(&self, name: &str) -> Option<GlobalId> {
        if let Symbol::Global(id) = self.module.symbols.lookup(name)? { Some(id) } else { None }
    }

    /// The functions that a statement may start or resume.
    pub fn run_by(&self, statement: &Statement) -> Vec<FuncId> {
        match statement.as_op() {
            Some((op, _)) if op != Op::Call && op.info().facts.writes.contains(Regions::ALL) && op != Op::Yield => {
                self.coroutines.iter().copied().collect()
            }
            _ => statement.named_function().into_iter().collect(),
        }
    }

    pub fn callees(&self, id: FuncId) -> BTreeSet<FuncId> {
        let function = &self.module.bodies[id];
        function.all_statements().flat_map(|statement| self.run_by(&function[statement])).collect()
    }

    /// A function and all that it may run, at any depth.
    pub fn reachable_from(&self, id: FuncId) -> BTreeSet<FuncId> {
        let mut reached = BTreeSet::from([id]);
        let mut pending = vec![id];
        while let Some(caller) = pending.pop() {
            pending.extend(self.callees(caller).into_iter().filter(|&callee| reached.insert(callee)));
        }
        reached
    }

    /// The names of the globals that these functions load or store.
    pub fn globals_in(&self, functions: &BTreeSet<FuncId>) -> BTreeSet<&str> {
        let bodies = functions.iter().map(|&id| &self.module.bodies[id]);
        let globals = bodies.flat_map(|body| body.all_statements().filter_map(|id| global_of(&body[id])));
        globals.map(|id| self.module.symbols.globals[id].name.as_str()).collect()
    }

    /// A function's text, and the declaration of everything that it names.
    fn text_of(&self, function: &Function) -> String {
        let symbols = &self.module.symbols;
        let named =
            function.all_statements().flat_map(|id| function[id].operands()).filter_map(|atom| atom.as_symbol());
        let mut seen = FxHashSet::default();
        let declarations =
            named.filter(|&symbol| seen.insert(symbol)).map(|symbol| declaration(symbols, symbol) + "\n");
        FunctionText::new(symbols, function).to_string() + &declarations.collect::<String>()
    }
}

fn uses_memory(function: &Function) -> bool {
    let touches_memory = |op: &Op| (op.info().facts.reads | op.info().facts.writes).contains(Regions::MEMORY);
    Op::ALL.iter().any(|op| touches_memory(op) && function.uses(*op))
}

fn global_of(statement: &Statement) -> Option<GlobalId> {
    let (op, operands) = statement.as_op()?;
    if let Place::Global(id) = Place::accessed_by(op, operands)? { Some(id) } else { None }
}

/// A text that two symbols share only if they are declared alike. The ids of two modules have nothing in common.
pub fn declaration(symbols: &Symbols, symbol: Symbol) -> String {
    let name = Name('@', symbols.name(symbol).unwrap_or_default());
    let signature = |signature: &Signature| {
        let params: Vec<String> = signature.params.iter().map(|&typ| symbols.show(typ).to_string()).collect();
        format!("{name}({}) -> {}", params.join(", "), symbols.show(signature.result))
    };
    let cell = |cell: &Cell| format!("{}{}", symbols.show_cell(cell), start_of_record(symbols, cell));
    match symbol {
        Symbol::Func(id) => format!("func {}", signature(&symbols.funcs[id].signature)),
        Symbol::Extern(id) => {
            format!("extern {} {:?}", signature(&symbols.externs[id].signature), symbols.externs[id].effects)
        }
        Symbol::Global(id) => cell(&symbols.globals[id]),
        Symbol::Field(id) => cell(&symbols.fields[id].cell),
        Symbol::Shape(id) => {
            let shape = &symbols.shapes[id];
            let fields = shape.fields.iter().map(|&field| Symbol::Field(field));
            let parts: Vec<String> =
                fields.chain(shape.resume.map(Symbol::Func)).map(|part| declaration(symbols, part)).collect();
            format!("record {name} {{{}}}", parts.join(", "))
        }
        Symbol::Type(typ) => symbols.show(typ).to_string(),
        Symbol::Slot(_) => String::new(),
    }
}

/// What a global or field starts with, including the fields of a record that it starts with.
fn start_of(symbols: &Symbols, cell: &Cell) -> String {
    // What the host may write is part of a program's interface, but any other type may be narrowed.
    let shown = match cell.access {
        Access::Shared => cell.clone(),
        _ => Cell { typ: Type::ANY, access: Access::Var, ..cell.clone() },
    };
    format!("{}{}", symbols.show_cell(&shown), start_of_record(symbols, cell))
}

/// Empty unless the global or field starts with a record.
fn start_of_record(symbols: &Symbols, cell: &Cell) -> String {
    let Some(Init::Record(shape)) = cell.init else { return String::new() };
    let fields = symbols.shapes[shape].fields.iter().map(|&field| start_of(symbols, &symbols.fields[field].cell));
    format!(" {{{}}}", fields.collect::<Vec<_>>().join(", "))
}

impl Pair {
    pub fn is_unchanged(&self, before: FuncId, after: FuncId) -> bool {
        let [first, second] = [&self.before.module.bodies[before], &self.after.module.bodies[after]];
        self.before.text_of(first) == self.after.text_of(second) && (self.has_one_memory() || !uses_memory(first))
    }

    /// Whether the modules declare their memories alike.
    pub fn has_one_memory(&self) -> bool {
        self.before.module.symbols.memory == self.after.module.symbols.memory
    }

    /// A type of the second module as one of the first. It forgets a shape that the first module does not have.
    pub fn translate(&self, typ: Type) -> Type {
        let name = typ.shape().map(|shape| &self.after.module.symbols.shapes[shape].name);
        match name.and_then(|name| self.before.module.symbols.lookup(name)) {
            Some(Symbol::Shape(shape)) => typ.without(Type::RECORD).join(Type::record(shape)),
            _ => Type::of(typ.kinds()),
        }
    }

    /// Those of the named globals that either module may write. The others keep their initial values.
    pub fn variables<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<Variable> {
        let variable = |name: &str| {
            let before = self.before.global_named(name);
            let after = self.after.global_named(name);
            let is_written = before.is_some_and(|id| self.before.written.contains(&id))
                || after.is_some_and(|id| self.after.written.contains(&id));
            let first = before.map_or(Type::ANY, |id| self.before.module.symbols.globals[id].typ);
            let second = after.map_or(Type::ANY, |id| self.translate(self.after.module.symbols.globals[id].typ));
            // If the types have nothing in common, the initial values differ, and that is reported by itself.
            let typ = if first.overlaps(second) { first.meet(second) } else { first.join(second) };
            is_written.then(|| Variable { name: name.to_owned(), typ })
        };
        names.into_iter().filter_map(variable).collect()
    }

    /// The globals of the first module that the second lacks, starts differently or shares differently.
    pub fn unmatched_globals(&self) -> impl Iterator<Item = &str> {
        let start = |side: &Side, id: GlobalId| start_of(&side.module.symbols, &side.module.symbols.globals[id]);
        let differs = move |&(id, cell): &(GlobalId, &Cell)| {
            let other = self.after.global_named(&cell.name);
            !cell.name.starts_with(Cell::INSTRUMENT)
                && other.is_none_or(|other| start(&self.before, id) != start(&self.after, other))
        };
        self.before.module.symbols.globals.iter().filter(differs).map(|(_, cell)| cell.name.as_str())
    }
}
