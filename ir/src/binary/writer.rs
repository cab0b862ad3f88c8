//! Writes the binary form.

use std::io::Write;

use cranelift_entity::{EntityRef, SecondaryMap};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{MAGIC, VERSION, atom, location, start, statement};
use crate::names::is_numbered;
use crate::text::ACCESS_WORDS;
use crate::{
    Atom, BlockId, Cell, Const, Function, Init, LocId, Module, Op, Rhs, Site, SsaId, Statement, Symbol, TextId, Type,
};

/// Encodes a module, which must have been verified.
pub fn write(module: &Module) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new([MAGIC, &[VERSION]].concat(), Compression::default());
    encoder.write_all(&uncompressed(module)).and_then(|()| encoder.finish()).expect("writing to memory does not fail")
}

/// The bytes that [`write()`] compresses. They are a quick way to tell whether two modules are the same.
pub fn uncompressed(module: &Module) -> Vec<u8> {
    let symbols = &module.symbols;
    let with_fields = |(id, shape): (_, &crate::Shape)| {
        [Symbol::Shape(id)]
            .into_iter()
            .chain(shape.fields.iter().map(|&field| Symbol::Field(field)))
            .collect::<Vec<_>>()
    };
    let order = (symbols.externs.keys().map(Symbol::Extern))
        .chain(symbols.shapes.iter().flat_map(with_fields))
        .chain(symbols.globals.keys().map(Symbol::Global))
        .chain(module.bodies.iter().map(|function| Symbol::Func(function.id)));
    let (bytes, texts, strings, locations, values, blocks) = Default::default();
    let numbers = order.zip(0..).collect();
    let mut writer =
        Writer { module, bytes, numbers, texts, strings, locations, values, blocks, next_value: 0, block: 0, line: 0 };
    writer.module();
    writer.bytes
}

struct Writer<'a> {
    module: &'a Module,
    bytes: Vec<u8>,
    numbers: FxHashMap<Symbol, u64>,
    texts: FxHashMap<TextId, u64>,
    strings: FxHashMap<&'a str, u64>,
    locations: FxHashMap<LocId, u64>,
    values: SecondaryMap<SsaId, i64>,
    blocks: SecondaryMap<BlockId, i64>,
    next_value: i64,
    block: i64,
    line: i64,
}

fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

impl<'a> Writer<'a> {
    fn number(&mut self, number: u64) {
        leb128::write::unsigned(&mut self.bytes, number).expect("writing to memory does not fail");
    }

    fn each<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        let items: smallvec::SmallVec<[T; 4]> = items.into_iter().collect();
        self.number(items.len() as u64);
        items.into_iter().for_each(|item| write(self, item));
    }

    fn byte_string(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.bytes.extend(bytes);
    }

    fn string(&mut self, text: &str) {
        self.byte_string(text.as_bytes());
    }

    fn shared_string(&mut self, text: &'a str) {
        let next = self.strings.len() as u64;
        let index = *self.strings.entry(text).or_insert(next);
        self.number(next - index);
        if index == next {
            self.string(text);
        }
    }

    fn value_name(&mut self, name: Option<&str>) {
        self.each(name.filter(|name| !is_numbered(name, "")), Writer::string);
    }

    fn symbol(&mut self, symbol: Symbol) {
        self.number(self.numbers[&symbol]);
    }

    fn typ(&mut self, typ: Type) {
        self.number(u64::from(typ.kinds().bits()) << 1 | u64::from(typ.shape().is_some()));
        typ.shape().inspect(|&shape| self.symbol(Symbol::Shape(shape)));
    }

    fn atom(&mut self, atom: Atom) {
        let (tag, payload) = match atom {
            Atom::Value(value) => (atom::VALUE + zigzag(self.next_value - self.values[value]), None),
            Atom::Const(Const::Unit) => (atom::UNIT, None),
            Atom::Const(Const::Bool(truth)) => (if truth { atom::TRUE } else { atom::FALSE }, None),
            Atom::Const(Const::Int(integer)) => (atom::INT, Some(zigzag(integer))),
            // The bits of a round number end in zeros. Swapping the bytes makes those leading zeros, which LEB128
            // omits.
            Atom::Const(Const::Num(bits)) => (atom::NUM, Some(bits.swap_bytes())),
            Atom::Const(Const::Str(text)) => return self.text(text),
            Atom::Symbol(Symbol::Slot(slot)) => (atom::SLOT, Some(slot.index() as u64)),
            Atom::Symbol(Symbol::Type(typ)) => {
                self.number(atom::TYPE);
                return self.typ(typ);
            }
            Atom::Symbol(symbol) => (atom::SYMBOL, Some(self.numbers[&symbol])),
        };
        [tag].into_iter().chain(payload).for_each(|number| self.number(number));
    }

    fn text(&mut self, text: TextId) {
        let next = self.texts.len() as u64;
        let index = *self.texts.entry(text).or_insert(next);
        self.number(atom::TEXT);
        self.number(next - index);
        if index == next {
            self.each(self.module.symbols.texts()[text].iter(), |this, &unit| this.number(unit.into()));
        }
    }

    /// Writes an inlining chain from the innermost location outwards, up to the first that has been written before.
    fn location(&mut self, mut next: Option<LocId>) {
        let mut written = Vec::new();
        while let Some(id) = next.filter(|id| !self.locations.contains_key(id)) {
            let link = &self.module.symbols.locations[id];
            self.number(if let Site::Line(_) = link.site { location::LINE } else { location::LABEL });
            self.shared_string(&link.function);
            match &link.site {
                &Site::Line(line) => {
                    let previous = std::mem::replace(&mut self.line, line.into());
                    self.number(zigzag(i64::from(line) - previous));
                }
                Site::Label(label) => self.shared_string(label),
            }
            written.push(id);
            next = link.inlined_at;
        }
        self.number(
            next.map_or(location::NONE, |id| location::EARLIER + self.locations.len() as u64 - 1 - self.locations[&id]),
        );
        written.into_iter().rev().for_each(|id| _ = self.locations.insert(id, self.locations.len() as u64));
    }

    fn cell(&mut self, cell: &Cell) {
        self.string(&cell.name);
        self.number(ACCESS_WORDS.iter().take_while(|word| word.1 != cell.access).count() as u64);
        self.typ(cell.typ);
        match &cell.init {
            None => self.number(start::NONE),
            Some(Init::Const(constant)) => {
                self.number(start::CONST);
                self.atom((*constant).into());
            }
            Some(Init::List(items)) => {
                self.number(start::LIST);
                self.each(items, |this, &item| this.atom(item.into()));
            }
            Some(Init::Record(shape)) => {
                self.number(start::RECORD);
                self.symbol(Symbol::Shape(*shape));
            }
        }
    }

    fn module(&mut self) {
        let module = self.module;
        let symbols = &module.symbols;
        self.number(module.flat.into());
        self.each(Op::ALL, |this, op| this.string(op.info().name));
        self.number(self.numbers.len() as u64);
        self.each(symbols.externs.values(), |this, declared| {
            this.string(&declared.name);
            this.each(&declared.signature.params, |this, &param| this.typ(param));
            this.typ(declared.signature.result);
            this.number(declared.effects.bits().into());
        });
        self.each(symbols.shapes.values(), |this, shape| {
            this.string(&shape.name);
            this.each(shape.resume, |this, resume| this.symbol(Symbol::Func(resume)));
            this.each(&shape.suspensions, |this, &location| this.location(location));
            this.each(&shape.fields, |this, &field| this.cell(&symbols.fields[field].cell));
        });
        self.each(symbols.globals.values(), Writer::cell);
        let entries: FxHashSet<_> = module.entries.iter().collect();
        self.each(module.bodies.iter(), |this, function| this.function(function, entries.contains(&function.id)));
        self.each(&module.host, |this, host| [&host.name, &host.text].into_iter().for_each(|text| this.string(text)));
        self.number(symbols.memory.size);
        self.number(symbols.memory.max_size);
        self.each(&symbols.memory.data, |this, segment| {
            this.number(segment.address);
            this.byte_string(&segment.bytes);
        });
    }

    fn function(&mut self, function: &Function, is_entry: bool) {
        let declared = &self.module.symbols.funcs[function.id];
        self.string(&declared.name);
        let named = [declared.parent.map(Symbol::Func), declared.frame.map(Symbol::Shape)];
        let flags = [is_entry, declared.inline, named[0].is_some(), named[1].is_some()];
        self.number(flags.into_iter().rev().fold(0, |bits, flag| bits << 1 | u64::from(flag)));
        self.typ(declared.signature.result);
        named.into_iter().flatten().for_each(|symbol| self.symbol(symbol));
        let values = function.all_values().zip(0..).map(|(value, number)| self.values[value] = number).count();
        let blocks = function.blocks().zip(0..).map(|(block, number)| self.blocks[block] = number).count();
        [values, blocks].into_iter().for_each(|count| self.number(count as u64));
        self.each(function.params(), |this, &param| {
            this.value_name(function.name(param));
            this.typ(function.type_of(param));
        });
        self.each(function.slots.values(), |this, slot| {
            this.string(&slot.name);
            this.typ(slot.typ);
        });
        self.next_value = function.params().len() as i64;
        for block in function.blocks() {
            self.block = self.blocks[block];
            // An entry block with no label would be read back with the label "entry".
            self.each(
                function.label(block).filter(|label| block == function.entry() || !is_numbered(label, "b")),
                Writer::string,
            );
            self.number(function.is_cold(block).into());
            for id in function.statements(block) {
                self.location(function.location(id));
                self.statement(function, &function[id]);
            }
        }
    }

    /// A block is written without a count of its statements, because its terminator marks its end.
    fn statement(&mut self, function: &Function, written: &Statement) {
        self.number(match written {
            Statement::Assign(..) => statement::ASSIGN,
            Statement::Jump(_) => statement::JUMP,
            Statement::Branch(..) => statement::BRANCH,
            Statement::Switch(..) => statement::SWITCH,
            Statement::Return(_) => statement::RETURN,
            Statement::Trap(_) => statement::TRAP,
            Statement::Def(def) => {
                if let Rhs::Op(op, _) = def.rhs {
                    statement::OP + op as u64
                } else {
                    statement::PHI
                }
            }
        });
        let slot = if let Statement::Assign(slot, _) = written { Some(Atom::from(*slot)) } else { None };
        self.each(slot.into_iter().chain(written.operands()), Writer::atom);
        if written.as_op().is_none() {
            self.each(written.blocks(), |this, block| this.number(zigzag(this.blocks[block] - this.block)));
        }
        if let Some(def) = written.as_def() {
            self.value_name(function.name(def.id));
            self.typ(def.typ);
            self.next_value += 1;
        }
    }
}
