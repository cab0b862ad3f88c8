//! Prints modules. The output depends only on a module's meaning and names, and never on its ids.

use std::fmt::{self, Display, Formatter, Write, from_fn};

use rustc_hash::{FxHashMap, FxHashSet};

use super::{ACCESS_WORDS, EFFECT_WORDS};
use crate::names::{LocalNames, is_name_char};
use crate::{
    Atom, BlockId, Cell, Const, FuncId, Function, Init, Kinds, LocId, Module, Rhs, Site, SsaId, Statement, StmtId,
    Symbol, Symbols, Type,
};

/// Displays a sigil and a name, with quotes if the name needs them.
pub struct Name<'a>(pub char, pub &'a str);

/// Displays a label or the name of a host, neither of which has a sigil.
fn word(name: &str) -> impl Display {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(is_name_char);
    from_fn(move |f| if is_plain { f.write_str(name) } else { quote(f, name.encode_utf16()) })
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Name(sigil, name) = *self;
        f.write_char(sigil)?;
        if !name.is_empty() && name.chars().all(is_name_char) {
            f.write_str(name)
        } else {
            quote(f, name.encode_utf16())
        }
    }
}

fn quote(f: &mut Formatter<'_>, units: impl Iterator<Item = u16>) -> fmt::Result {
    f.write_char('"')?;
    for decoded in char::decode_utf16(units) {
        match decoded {
            Ok(c @ ('"' | '\\' | '\n' | '\r' | '\t')) => write!(f, "{}", c.escape_default())?,
            Ok(c) if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
            Ok(c) => f.write_char(c)?,
            Err(lone) => write!(f, "\\u{:04x}", lone.unpaired_surrogate())?,
        }
    }
    f.write_char('"')
}

fn commas(items: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    from_fn(move |f| {
        items
            .clone()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

impl Symbols {
    /// A type as the text form spells it.
    pub fn show(&self, typ: Type) -> impl Display {
        from_fn(move |f| {
            let mut left = typ.kinds();
            let mut separator = "";
            for (name, part) in Type::NAMES {
                let is_shaped_any = part == Type::ANY && typ.shape().is_some();
                if left.contains(part.kinds()) && part.is_never() == typ.is_never() && !is_shaped_any {
                    write!(f, "{}{name}", std::mem::replace(&mut separator, "|"))?;
                    if let Some(shape) = typ.shape().filter(|_| part.kinds() == Kinds::RECORD) {
                        write!(f, "<{}>", Name('@', &self.shapes[shape].name))?;
                    }
                    left -= part.kinds();
                }
            }
            Ok(())
        })
    }

    /// A constant as the text form spells it.
    pub fn show_const(&self, constant: Const) -> impl Display {
        from_fn(move |f| match constant {
            Const::Unit => f.write_str("()"),
            Const::Bool(value) => write!(f, "{value}"),
            Const::Int(value) => write!(f, "{value}"),
            Const::Num(bits) if f64::from_bits(bits).is_nan() => f.write_str("nan"),
            Const::Num(bits) => write!(f, "{:?}", f64::from_bits(bits)),
            Const::Str(text) => quote(f, self.texts()[text].iter().copied()),
        })
    }

    /// The location to print. One that is only a line number is omitted, unless `all` is set.
    fn shown(&self, location: Option<LocId>, all: bool) -> Option<LocId> {
        location.filter(|&id| all || matches!(self.locations[id].site, Site::Label(_)))
    }

    fn show_location(&self, location: Option<LocId>) -> impl Display {
        from_fn(move |f| {
            let Some(innermost) = location else { return f.write_str("loc none") };
            self.chain(innermost).enumerate().try_for_each(|(index, link)| {
                write!(f, "{} {} ", if index == 0 { "loc" } else { " at" }, Name('@', &link.function))?;
                match &link.site {
                    Site::Line(line) => write!(f, "{line}"),
                    Site::Label(label) => quote(f, label.encode_utf16()),
                }
            })
        })
    }

    /// The declaration of a global or a field, as the text form spells it.
    pub fn show_cell<'a>(&'a self, cell: &'a Cell) -> impl Display {
        from_fn(move |f| {
            for (word, _) in ACCESS_WORDS.iter().filter(|word| word.1 == cell.access) {
                write!(f, "{word} {}: {}", Name('@', &cell.name), self.show(cell.typ))?;
            }
            match &cell.init {
                None => Ok(()),
                Some(Init::Const(constant)) => write!(f, " = {}", self.show_const(*constant)),
                Some(Init::List(items)) => write!(f, " = [{}]", commas(items.iter().map(|&c| self.show_const(c)))),
                Some(Init::Record(shape)) => write!(f, " = new {}", Name('@', &self.shapes[*shape].name)),
            }
        })
    }
}

/// A line of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Line {
    Head,
    Label(BlockId),
    Statement(StmtId),
}

/// The comments to print beside some lines.
pub type Notes = FxHashMap<(FuncId, Line), String>;

/// The column at which a note starts, unless its line is longer.
const NOTE_COLUMN: usize = 60;

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, &Notes::default())
    }
}

impl Module {
    /// The text form, with the notes as comments.
    pub fn annotated(&self, notes: &Notes) -> impl Display {
        from_fn(move |f| self.write(f, notes))
    }

    fn write(&self, f: &mut Formatter<'_>, notes: &Notes) -> fmt::Result {
        let symbols = &self.symbols;
        let mut gap = "";
        let mut paragraph = |f: &mut Formatter<'_>| f.write_str(std::mem::replace(&mut gap, "\n"));

        if self.flat {
            paragraph(f)?;
            writeln!(f, "form flat")?;
        }
        if !symbols.externs.is_empty() {
            paragraph(f)?;
        }
        for decl in symbols.externs.values() {
            let params = commas(decl.signature.params.iter().map(|&typ| symbols.show(typ)));
            write!(f, "extern {}({params}) -> {}", Name('@', &decl.name), symbols.show(decl.signature.result))?;
            for (word, _) in EFFECT_WORDS.iter().filter(|word| decl.effects.contains(word.1)) {
                write!(f, " {word}")?;
            }
            writeln!(f)?;
        }
        for shape in symbols.shapes.values() {
            paragraph(f)?;
            write!(f, "record {}", Name('@', &shape.name))?;
            if let Some(resume) = shape.resume {
                write!(f, " resumes {}", Name('@', &symbols.funcs[resume].name))?;
            }
            writeln!(f, " {{")?;
            for &field in &shape.fields {
                writeln!(f, "    {}", symbols.show_cell(&symbols.fields[field].cell))?;
            }
            let suspensions: Vec<_> =
                shape.suspensions.iter().map(|&location| symbols.shown(location, f.alternate())).collect();
            if f.alternate() || suspensions.iter().any(Option::is_some) {
                suspensions
                    .into_iter()
                    .try_for_each(|location| writeln!(f, "    {}", symbols.show_location(location)))?;
            }
            writeln!(f, "}}")?;
        }
        if !symbols.globals.is_empty() {
            paragraph(f)?;
        }
        for global in symbols.globals.values() {
            writeln!(f, "{}", symbols.show_cell(global))?;
        }
        if symbols.memory.is_declared() {
            paragraph(f)?;
            symbols.memory.fmt(f)?;
        }
        let entries: FxHashSet<_> = self.entries.iter().collect();
        for function in self.bodies.iter() {
            paragraph(f)?;
            f.write_str(if entries.contains(&function.id) { "entry " } else { "" })?;
            FunctionText::new(symbols, function).write(f, notes)?;
        }
        if let Some(host) = &self.host {
            paragraph(f)?;
            writeln!(f, "host {} {{", word(&host.name))?;
            host.text.lines().try_for_each(|line| writeln!(f, ">> {line}"))?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

/// Prints one function, or parts of it.
pub struct FunctionText<'a> {
    symbols: &'a Symbols,
    function: &'a Function,
    names: LocalNames,
}

impl<'a> FunctionText<'a> {
    pub fn new(symbols: &'a Symbols, function: &'a Function) -> FunctionText<'a> {
        FunctionText { symbols, function, names: LocalNames::of(function) }
    }

    /// Prints with names that end with their ids, and so are the same before and after a pass.
    pub fn with_stable_names(symbols: &'a Symbols, function: &'a Function) -> FunctionText<'a> {
        FunctionText { symbols, function, names: LocalNames::by_id(function) }
    }

    pub fn head(&self) -> impl Display {
        from_fn(move |f| {
            let decl = &self.symbols.funcs[self.function.id];
            let inline = if decl.inline { "inline " } else { "" };
            let params = commas(self.function.params().iter().map(|&param| self.typed(param)));
            write!(
                f,
                "{inline}func {}({params}) -> {}",
                Name('@', &decl.name),
                self.symbols.show(decl.signature.result)
            )?;
            decl.parent.iter().try_for_each(|&id| write!(f, " in {}", self.atom(id.into())))?;
            decl.frame.iter().try_for_each(|&id| write!(f, " with {}", self.atom(id.into())))
        })
    }

    pub fn label(&self, block: BlockId) -> impl Display {
        word(&self.names.labels[block])
    }

    pub fn statement(&self, id: StmtId) -> impl Display {
        from_fn(move |f| self.write_statement(f, &self.function[id]))
    }

    pub fn atom(&self, atom: Atom) -> impl Display {
        from_fn(move |f| match atom {
            Atom::Value(value) => Name('%', &self.names.values[value]).fmt(f),
            Atom::Const(constant) => self.symbols.show_const(constant).fmt(f),
            Atom::Symbol(Symbol::Slot(slot)) => Name('$', &self.names.slots[slot]).fmt(f),
            Atom::Symbol(Symbol::Type(typ)) => self.symbols.show(typ).fmt(f),
            Atom::Symbol(symbol) => Name('@', self.symbols.name(symbol).unwrap_or_default()).fmt(f),
        })
    }

    fn atoms(&self, atoms: &[Atom]) -> impl Display {
        commas(atoms.iter().map(|&atom| self.atom(atom)))
    }

    fn typed(&self, value: SsaId) -> impl Display {
        from_fn(move |f| write!(f, "{}: {}", self.atom(value.into()), self.symbols.show(self.function.type_of(value))))
    }

    fn rhs(&self, f: &mut Formatter<'_>, rhs: &Rhs) -> fmt::Result {
        match rhs {
            Rhs::Phi(inputs) => {
                let input = |&(from, atom): &(BlockId, Atom)| format!("[{}: {}]", self.label(from), self.atom(atom));
                write!(f, "phi {}", commas(inputs.iter().map(input)))
            }
            Rhs::Op(op, operands) => match (op.info(), operands.as_slice()) {
                (info, []) => f.write_str(info.name),
                (info, [head, arguments @ ..]) if op.is_written_as_call() => {
                    write!(f, "{} {}({})", info.name, self.atom(*head), self.atoms(arguments))
                }
                (info, operands) => write!(f, "{} {}", info.name, self.atoms(operands)),
            },
        }
    }

    fn write_statement(&self, f: &mut Formatter<'_>, statement: &Statement) -> fmt::Result {
        let targets = commas(statement.targets().iter().map(|&target| self.label(target)));
        match statement {
            Statement::Def(def) => write!(f, "{} = ", self.typed(def.id)).and_then(|()| self.rhs(f, &def.rhs)),
            Statement::Assign(slot, value) => write!(f, "{} = {}", self.atom((*slot).into()), self.atom(*value)),
            Statement::Jump(_) => write!(f, "jump {targets}"),
            Statement::Branch(condition, _) => write!(f, "branch {}, {targets}", self.atom(*condition)),
            Statement::Switch(index, _) => write!(f, "switch {}, {targets}", self.atom(*index)),
            Statement::Return(Atom::UNIT) => f.write_str("return"),
            Statement::Return(value) => write!(f, "return {}", self.atom(*value)),
            Statement::Trap(message) => write!(f, "trap {}", self.atom(*message)),
        }
    }
}

impl Display for FunctionText<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write(f, &Notes::default())
    }
}

impl FunctionText<'_> {
    fn write(&self, f: &mut Formatter<'_>, notes: &Notes) -> fmt::Result {
        let FunctionText { symbols, function, .. } = self;
        let line = |f: &mut Formatter<'_>, line: Line, text: fmt::Arguments<'_>| match notes.get(&(function.id, line)) {
            Some(note) => writeln!(f, "{:NOTE_COLUMN$} ; {}", text.to_string(), note.replace(char::is_control, " ")),
            None => writeln!(f, "{text}"),
        };
        line(f, Line::Head, format_args!("{} {{", self.head()))?;
        for (id, slot) in &function.slots {
            writeln!(f, "    slot {}: {}", self.atom(id.into()), symbols.show(slot.typ))?;
        }
        // The parser locates a statement before any `loc` at its own line. So `{:#}` always starts with a `loc`.
        let mut current = (!f.alternate()).then_some(None);
        let chain = |location: Option<LocId>| {
            location.into_iter().flat_map(|id| symbols.chain(id)).map(|link| (&link.function, &link.site))
        };
        for block in function.blocks() {
            let cold = if function.is_cold(block) { "cold " } else { "" };
            line(f, Line::Label(block), format_args!("{cold}{}:", self.label(block)))?;
            for id in function.statements(block) {
                let location = symbols.shown(function.location(id), f.alternate());
                if current
                    .replace(location)
                    .is_none_or(|previous| previous != location && !chain(previous).eq(chain(location)))
                {
                    writeln!(f, "    {}", symbols.show_location(location))?;
                }
                line(f, Line::Statement(id), format_args!("    {}", self.statement(id)))?;
            }
        }
        writeln!(f, "}}")
    }
}
