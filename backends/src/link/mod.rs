//! A small static linker, which makes an [`Artifact`] of the ELF objects that a back end has written.
//!
//! It lays out their code and constants in one block, and resolves every reference within that block. So the runtime's
//! loader knows no instruction set: it only writes the addresses of the imports.

mod relocation;

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use irtool_ir::Module;
use irtool_runtime::artifact::{Code, Cpu, Import, address_of_import};
use irtool_runtime::{Artifact, CodeRange, Image};
use object::read::elf::ElfFile64;
use object::{
    Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionIndex, SectionKind, SymbolKind,
};
use rustc_hash::FxHashMap;

use crate::lower::Unit;

/// Links objects that define each of the module's [units](Unit::all), and that have been compiled for `cpu`. They may
/// call each other and the runtime's helpers, and have no writable data.
pub fn link(module: &Module, objects: &[Vec<u8>], cpu: Cpu) -> Result<Artifact> {
    let mut linker = Linker::default();
    let placed = objects.iter().map(|bytes| linker.place(bytes)).collect::<Result<Vec<_>>>()?;
    placed.iter().try_for_each(|object| linker.relocate(object))?;

    let titles: FxHashMap<String, String> =
        Unit::all(module)?.into_iter().map(|unit| (unit.name(module), unit.title(module))).collect();
    let titled = |(name, function): (&&str, &Function)| CodeRange {
        name: titles.get(*name).map_or(*name, String::as_str).to_owned(),
        address: function.offset,
        size: function.size,
    };
    let entry = |root| {
        let name = Unit::Entry(root).name(module);
        let function = linker.functions.get(name.as_str()).with_context(|| format!("no object defines {name}"))?;
        Ok((root, function.offset))
    };
    let code = Code {
        requirements: cpu.requirements(),
        entries: module.roots().into_iter().map(entry).collect::<Result<_>>()?,
        functions: linker.functions.iter().map(titled).collect(),
        imports: linker
            .imports
            .into_iter()
            .map(|(symbol, offsets)| Import { symbol: symbol.into(), offsets })
            .collect(),
        bytes: linker.bytes,
    };
    Ok(Artifact { image: Image::of(module), code })
}

#[derive(Default)]
struct Linker<'a> {
    bytes: Vec<u8>,
    functions: IndexMap<&'a str, Function>,
    /// The offsets at which the loader is to write each import's address.
    imports: IndexMap<&'a str, Vec<usize>>,
    /// The offset of the code that jumps to each import, for calls that cannot reach far.
    stubs: FxHashMap<&'a str, usize>,
}

struct Function {
    offset: usize,
    size: usize,
}

struct PlacedObject<'a> {
    file: ElfFile64<'a>,
    /// The offset of each section that is needed at run time.
    sections: IndexMap<SectionIndex, usize>,
}

impl PlacedObject<'_> {
    fn offset_of<'a>(&self, symbol: &impl ObjectSymbol<'a>) -> Option<usize> {
        Some(self.sections.get(&symbol.section_index()?)? + symbol.address() as usize)
    }
}

impl<'a> Linker<'a> {
    fn append(&mut self, bytes: &[u8], alignment: usize) -> usize {
        let offset = self.bytes.len().next_multiple_of(alignment.max(1));
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        offset
    }

    fn place(&mut self, bytes: &'a [u8]) -> Result<PlacedObject<'a>> {
        let file = ElfFile64::parse(bytes).context("the back end has not written an ELF object")?;
        let mut sections = IndexMap::new();
        for section in file.sections() {
            if matches!(section.kind(), SectionKind::Text | SectionKind::ReadOnlyData | SectionKind::ReadOnlyString) {
                sections.insert(section.index(), self.append(section.data()?, section.align() as usize));
            }
        }
        let object = PlacedObject { file, sections };
        for symbol in object.file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            if let Some(offset) = object.offset_of(&symbol) {
                self.functions.insert(symbol.name()?, Function { offset, size: symbol.size() as usize });
            }
        }
        Ok(object)
    }

    fn relocate(&mut self, object: &PlacedObject<'a>) -> Result<()> {
        for (&index, &start) in &object.sections {
            for (offset, relocation) in object.file.section_by_index(index)?.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    bail!("a relocation has no symbol");
                };
                let place = start + offset as usize;
                let symbol = object.file.symbol_by_index(symbol)?;
                let name = symbol.name()?;
                let defined = object.offset_of(&symbol).or_else(|| Some(self.functions.get(name)?.offset));
                let target = match defined {
                    Some(target) => target,
                    None if r_type == relocation::ADDRESS && relocation.addend() == 0 => {
                        self.import(name, place)?;
                        continue;
                    }
                    None => self.stub(name)?,
                };
                let target = target as i64 + relocation.addend();
                relocation::apply(r_type, &mut self.bytes[place..], place as i64, target)?;
            }
        }
        Ok(())
    }

    fn import(&mut self, name: &'a str, offset: usize) -> Result<()> {
        let is_known = self.imports.contains_key(name) || address_of_import(name).is_some();
        ensure!(is_known, "the code refers to {name:?}, which the runtime does not have");
        self.imports.entry(name).or_default().push(offset);
        Ok(())
    }

    fn stub(&mut self, name: &'a str) -> Result<usize> {
        if let Some(&offset) = self.stubs.get(name) {
            return Ok(offset);
        }
        let offset = self.append(&relocation::STUB, 16);
        let address = self.append(&[0; 8], 8);
        self.import(name, address)?;
        self.stubs.insert(name, offset);
        Ok(offset)
    }
}
