//! Reads the binary form.

use std::io::Read;
use std::sync::Arc;

use flate2::bufread::ZlibDecoder;
use smallvec::SmallVec;

use super::{MAGIC, VERSION, VERSION_WITHOUT_MEMORY, atom, location, start, statement};
use crate::names::read_module;
use crate::text::ACCESS_WORDS;
use crate::{
    Arg, Builder, CellDef, Diagnostic, Diagnostics, Effects, FunctionFlags, HostSection, Id, Kinds, Module, Op, Rule,
    Site, Start, Terminator, Ty,
};

/// The most bytes that the stream may decompress to.
const MAX_STREAM: u64 = 1 << 30;

/// Reads a module from its binary form, and verifies it.
pub fn read(bytes: &[u8]) -> Result<Module, Diagnostics> {
    let refuse = |message: String| Diagnostic::new(Rule::Format, message, None);
    let (version, packed) = (bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first))
        .ok_or_else(|| refuse("this does not start as an .irb file does".into()))?;
    if *version > VERSION {
        return Err(
            refuse(format!("this file is of version {version}, and this irtool reads only up to {VERSION}")).into()
        );
    }
    let (mut stream, mut decoder) = (Vec::new(), ZlibDecoder::new(packed));
    let unpacked = decoder.by_ref().take(MAX_STREAM + 1).read_to_end(&mut stream);
    if stream.len() as u64 > MAX_STREAM {
        return Err(refuse("this file unpacks to more than the limit of 1 GiB".into()).into());
    }
    let is_whole = *version >= VERSION_WITHOUT_MEMORY && unpacked.is_ok() && decoder.into_inner().is_empty();
    read_module(|builder| {
        let (ops, symbols, texts, strings, locations, values, slots, blocks) = Default::default();
        let mut reader = Reader {
            builder,
            rest: &stream,
            ops,
            symbols,
            declared: 0,
            texts,
            strings,
            locations,
            line: 0,
            values,
            next_value: 0,
            slots,
            blocks,
        };
        let read = is_whole.then(|| reader.module(*version)).flatten().filter(|()| reader.rest.is_empty());
        Ok(read.ok_or_else(|| match reader.ops.iter().find_map(|op| op.err()) {
            Some(name) => {
                refuse(format!("this file is damaged, or needs a newer irtool that has the operation {name:?}"))
            }
            None => refuse("this file is damaged or cut short".into()),
        })?)
    })
}

/// Each method returns None if the stream is malformed.
struct Reader<'a> {
    builder: &'a mut Builder,
    rest: &'a [u8],
    /// The operations that the file names. An operation that this version does not know is kept as its name.
    ops: Vec<Result<Op, &'a str>>,
    symbols: Vec<Id>,
    declared: usize,
    texts: Vec<Id>,
    strings: Vec<Arc<str>>,
    locations: Vec<Id>,
    line: i64,
    values: Vec<Id>,
    next_value: usize,
    slots: Vec<Id>,
    blocks: Vec<Id>,
}

fn unzigzag(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

fn at<T: Clone>(items: &[T], index: impl TryInto<usize>) -> Option<T> {
    items.get(index.try_into().ok()?).cloned()
}

impl<'a> Reader<'a> {
    #[inline]
    fn number(&mut self) -> Option<u64> {
        leb128::read::unsigned(&mut self.rest).ok()
    }

    /// Reads a count of items. Each item takes at least one byte, so a count beyond the rest of the stream is refused,
    /// and memory stays in proportion to the stream.
    fn count(&mut self) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|&count| count <= self.rest.len())
    }

    fn each<T>(&mut self, mut read: impl FnMut(&mut Self) -> Option<T>) -> Option<SmallVec<[T; 4]>> {
        let mut items = SmallVec::new();
        for _ in 0..self.count()? {
            items.push(read(self)?);
        }
        Some(items)
    }

    fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.number()? == 0 { Some(None) } else { read(self).map(Some) }
    }

    fn reserve(&mut self) -> Option<Vec<Id>> {
        Some((0..self.count()?).map(|_| self.builder.reserve()).collect())
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.count()?;
        self.rest.split_off(..length)
    }

    fn string(&mut self) -> Option<&'a str> {
        std::str::from_utf8(self.bytes()?).ok()
    }

    fn shared_string(&mut self) -> Option<Arc<str>> {
        let index = self.strings.len().checked_sub(self.number()?.try_into().ok()?)?;
        if index == self.strings.len() {
            let text = self.string()?;
            self.strings.push(text.into());
        }
        at(&self.strings, index)
    }

    fn name(&mut self, id: Id) -> Option<()> {
        self.optional(Reader::string)?.inspect(|name| self.builder.name(id, name));
        Some(())
    }

    fn symbol(&mut self) -> Option<Id> {
        let index = self.number()?;
        at(&self.symbols, index)
    }

    /// Reads the name of the next symbol to be declared, and returns it with the symbol's id.
    fn declaration(&mut self) -> Option<(Id, &'a str)> {
        self.declared += 1;
        at(&self.symbols, self.declared - 1).zip(self.string())
    }

    fn typ(&mut self) -> Option<Ty> {
        let bits = self.number()?;
        let shape = if bits & 1 == 1 { Some(self.symbol()?) } else { None };
        let bits = (bits >> 1).try_into().ok()?;
        Some(Ty { kinds: Kinds::from_bits(bits)?, shape })
    }

    #[inline]
    fn atom(&mut self) -> Option<Arg> {
        Some(match self.number()? {
            tag @ atom::VALUE.. => {
                at(&self.values, (self.next_value as i64).checked_sub(unzigzag(tag - atom::VALUE))?)?.into()
            }
            atom::UNIT => Arg::Unit,
            atom::FALSE => false.into(),
            atom::TRUE => true.into(),
            atom::INT => unzigzag(self.number()?).into(),
            atom::NUM => f64::from_bits(self.number()?.swap_bytes()).into(),
            atom::TEXT => self.text()?.into(),
            atom::SYMBOL => self.symbol()?.into(),
            atom::SLOT => self.number().and_then(|index| at(&self.slots, index))?.into(),
            atom::TYPE => self.typ()?.into(),
        })
    }

    fn text(&mut self) -> Option<Id> {
        let index = self.texts.len().checked_sub(self.number()?.try_into().ok()?)?;
        if index == self.texts.len() {
            let units = self.each(|this| u16::try_from(this.number()?).ok())?;
            self.texts.push(self.builder.text(&units));
        }
        at(&self.texts, index)
    }

    fn location(&mut self) -> Option<Option<Id>> {
        let mut links: SmallVec<[(Arc<str>, Site); 1]> = SmallVec::new();
        let mut outer = loop {
            match self.number()? {
                location::NONE => break None,
                location::LINE => {
                    let function = self.shared_string()?;
                    self.line = self.line.checked_add(unzigzag(self.number()?))?;
                    links.push((function, Site::Line(self.line.try_into().ok()?)));
                }
                location::LABEL => links.push((self.shared_string()?, Site::Label(self.shared_string()?))),
                tag => break Some(*self.locations.iter().nth_back((tag - location::EARLIER).try_into().ok()?)?),
            }
        };
        while let Some((function, site)) = links.pop() {
            outer = Some(self.builder.location(function, site, outer));
            self.locations.extend(outer);
        }
        Some(outer)
    }

    fn cell(&mut self) -> Option<(Id, CellDef<'a>)> {
        let (id, name) = self.declaration()?;
        let (access, typ) = (at(&ACCESS_WORDS, self.number()?)?.1, self.typ()?);
        let start = match self.number()? {
            start::NONE => None,
            start::CONST => Some(Start::Const(self.atom()?)),
            start::LIST => Some(Start::List(self.each(Reader::atom)?.into_vec())),
            start::RECORD => Some(Start::Record(self.symbol()?)),
            _ => return None,
        };
        Some((id, CellDef { name, access, typ, start }))
    }

    fn module(&mut self, version: u8) -> Option<()> {
        if self.number()? == 1 {
            self.builder.set_flat();
        }
        self.ops = self.each(|this| this.string().map(|name| Op::named(name).ok_or(name)))?.into_vec();
        self.symbols = self.reserve()?;
        self.each(|this| {
            let ((id, name), params, result) = (this.declaration()?, this.each(Reader::typ)?, this.typ()?);
            let effects = Effects::from_bits(this.number()?.try_into().ok()?)?;
            this.builder.define_extern(id, name, &params, result, effects);
            Some(())
        })?;
        self.each(|this| {
            let ((shape, name), resume) = (this.declaration()?, this.optional(Reader::symbol)?);
            let suspensions = this.each(Reader::location)?;
            this.builder.define_shape(shape, name, resume, &suspensions);
            this.each(|this| this.cell().map(|(id, cell)| this.builder.define_field(id, shape, &cell))).map(drop)
        })?;
        self.each(|this| this.cell().map(|(id, cell)| this.builder.define_global(id, &cell)))?;
        self.each(Reader::function)?;
        let host =
            self.optional(|this| Some(HostSection { name: this.string()?.into(), text: this.string()?.into() }))?;
        host.into_iter().for_each(|host| self.builder.set_host(host));
        if version == VERSION_WITHOUT_MEMORY { Some(()) } else { self.memory() }
    }

    fn memory(&mut self) -> Option<()> {
        let (size, max_size) = (self.number()?, self.number()?);
        self.builder.define_memory(size, max_size);
        self.each(|this| {
            let (address, bytes) = (this.number()?, this.bytes()?);
            this.builder.add_data(address, bytes);
            Some(())
        })?;
        Some(())
    }

    fn next_value(&mut self) -> Option<(Id, Ty)> {
        let id = at(&self.values, self.next_value)?;
        self.next_value += 1;
        self.name(id)?;
        Some((id, self.typ()?))
    }

    fn function(&mut self) -> Option<()> {
        let ((function, name), flags, result) = (self.declaration()?, self.number()?, self.typ()?);
        let [entry, inline, is_nested, has_frame] = [1, 2, 4, 8].map(|bit| flags & bit != 0);
        let mut symbol_if = |is_given: bool| if is_given { self.symbol().map(Some) } else { Some(None) };
        let flags = FunctionFlags { entry, inline, parent: symbol_if(is_nested)?, frame: symbol_if(has_frame)? };
        self.builder.define_function(function, name, result, flags);
        (self.values, self.blocks, self.next_value) = (self.reserve()?, self.reserve()?, 0);
        self.each(|this| this.next_value().map(|(id, typ)| this.builder.define_param(id, function, typ)))?;
        let slots = self.each(|this| {
            let (name, typ) = (this.string()?, this.typ()?);
            let id = this.builder.reserve_named(name);
            this.builder.define_slot(id, function, typ);
            Some(id)
        });
        self.slots = slots?.into_vec();
        for index in 0..self.blocks.len() {
            self.name(self.blocks[index])?;
            let cold = self.number()? == 1;
            self.builder.define_block(self.blocks[index], function, cold);
            while self.statement(index)? {}
        }
        (self.next_value == self.values.len()).then_some(())
    }

    /// Reads one statement, and returns whether more follow in its block.
    fn statement(&mut self, index: usize) -> Option<bool> {
        let (block, location) = (self.blocks[index], self.location()?);
        self.builder.locate(location);
        let (tag, operands) = (self.number()?, self.each(Reader::atom)?);
        if let Some(op) = tag.checked_sub(statement::OP) {
            let (op, (id, typ)) = (at(&self.ops, op)?.ok()?, self.next_value()?);
            self.builder.define_value(id, block, Some(typ), op, &operands);
            return Some(true);
        }
        let named = self.each(|this| {
            this.number().and_then(|step| at(&this.blocks, (index as i64).checked_add(unzigzag(step))?))
        })?;
        let terminator = match (tag, operands.as_slice(), named.as_slice()) {
            (statement::PHI, ..) if operands.len() == named.len() => {
                let (inputs, (id, typ)): (SmallVec<[_; 4]>, _) =
                    (named.into_iter().zip(operands).collect(), self.next_value()?);
                self.builder.define_phi(id, block, typ, &inputs);
                return Some(true);
            }
            (statement::ASSIGN, &[Arg::Id(slot), value], []) => {
                self.builder.assign(block, slot, value);
                return Some(true);
            }
            (statement::JUMP, [], &[to]) => Terminator::Jump(to),
            (statement::BRANCH, &[condition], &[yes, no]) => Terminator::Branch(condition, yes, no),
            (statement::SWITCH, &[selector], targets) => Terminator::Switch(selector, targets),
            (statement::RETURN, &[value], []) => Terminator::Return(value),
            (statement::TRAP, &[message], []) => Terminator::Trap(message),
            _ => return None,
        };
        self.builder.terminate(block, terminator);
        Some(false)
    }
}
