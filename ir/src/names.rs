//! The names used in files. A writer gives each local a unique name, and a reader turns names into the builder's ids.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashMap;

use crate::{BlockId, Builder, Diagnostic, Diagnostics, Function, Id, Module, Rule, SlotId, Span, SsaId};

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

/// Whether a name is only `prefix` followed by a number. Writers renumber such names.
pub fn is_numbered(name: &str, prefix: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Generates names, each different from all that it has generated before.
#[derive(Default)]
struct Namer {
    /// Each name that has been generated, with the last suffix that was tried on it.
    taken: FxHashMap<String, usize>,
    numbered: usize,
}

impl Namer {
    fn name(&mut self, wanted: Option<&str>, prefix: &str) -> String {
        let Some(wanted) = wanted.filter(|name| !is_numbered(name, prefix)) else {
            self.numbered += 1;
            return format!("{prefix}{}", self.numbered - 1);
        };
        let mut name = wanted.to_owned();
        while self.taken.contains_key(&name) {
            let suffix = self.taken.entry(wanted.to_owned()).and_modify(|suffix| *suffix += 1).or_default();
            name = format!("{wanted}.{suffix}");
        }
        self.taken.insert(name.clone(), 0);
        name
    }
}

/// The names that one function's locals are written with. They depend on the locals' order and preferred names, and
/// never on their ids.
pub struct LocalNames {
    pub values: SecondaryMap<SsaId, String>,
    pub slots: SecondaryMap<SlotId, String>,
    pub labels: SecondaryMap<BlockId, String>,
}

impl LocalNames {
    fn of_slots(function: &Function) -> LocalNames {
        let (mut slots, mut namer) = (SecondaryMap::new(), Namer::default());
        function.slots.iter().for_each(|(id, slot)| slots[id] = namer.name(Some(&slot.name), ""));
        LocalNames { values: SecondaryMap::new(), slots, labels: SecondaryMap::new() }
    }

    pub fn of(function: &Function) -> LocalNames {
        let mut names = LocalNames::of_slots(function);
        let [mut values, mut labels]: [Namer; 2] = Default::default();
        function.all_values().for_each(|value| names.values[value] = values.name(function.name(value), ""));
        function.blocks().for_each(|block| names.labels[block] = labels.name(function.label(block), "b"));
        names
    }

    /// Makes names that end with their ids, so that an edit renames nothing that it does not touch.
    pub fn by_id(function: &Function) -> LocalNames {
        let mut names = LocalNames::of_slots(function);
        let numbered =
            |name: Option<&str>, plain: &str, index: usize| match name.filter(|name| name.parse::<usize>().is_err()) {
                Some(name) => format!("{name}.{index}"),
                None => format!("{plain}{index}"),
            };
        function.all_values().for_each(|value| names.values[value] = numbered(function.name(value), "", value.index()));
        function.blocks().for_each(|block| names.labels[block] = numbered(function.label(block), "b", block.index()));
        names
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Symbol,
    Value,
    Slot,
    Block,
}

struct Mention {
    id: Id,
    first: Span,
    declared: bool,
}

/// Wraps a builder so that entities can be addressed by name. An id is reserved when its name is first seen.
pub struct Reader<'b> {
    pub builder: &'b mut Builder,
    pub errors: Vec<Diagnostic>,
    spaces: [FxHashMap<Box<str>, Mention>; 4],
    /// The ids of the values `%0`, `%1` and so on. Most values have such names, and an array of them stays in the cache
    /// better than a hash table does.
    numbered: Vec<Option<Id>>,
}

impl<'b> Reader<'b> {
    pub fn new(builder: &'b mut Builder) -> Reader<'b> {
        Reader { builder, errors: Vec::new(), spaces: Default::default(), numbered: Vec::new() }
    }

    pub fn mention(&mut self, space: Space, name: &str, span: Span) -> Id {
        self.note(space, name, span, false)
    }

    /// As [`Reader::mention`], for the declaration that is about to define the name.
    pub fn declare(&mut self, space: Space, name: &str, span: Span) -> Id {
        self.note(space, name, span, true)
    }

    fn note(&mut self, space: Space, name: &str, first: Span, declared: bool) -> Id {
        if let Some(number) = self.number_of(space, name) {
            self.numbered.resize(self.numbered.len().max(number + 1), None);
            return *self.numbered[number].get_or_insert_with(|| self.builder.reserve_named(name));
        }
        if let Some(known) = self.spaces[space as usize].get_mut(name) {
            known.declared |= declared;
            return known.id;
        }
        if let Some(id) = (space == Space::Symbol).then(|| self.builder.lookup(name)).flatten() {
            return id;
        }
        let id = self.builder.reserve_named(name);
        self.spaces[space as usize].insert(name.into(), Mention { id, first, declared });
        id
    }

    /// The index of a name in `numbered`, if it belongs there. A number far beyond the others goes in the hash table
    /// and stays there, so that one name cannot cause a huge allocation.
    fn number_of(&self, space: Space, name: &str) -> Option<usize> {
        let number =
            name.parse().ok().filter(|_| space == Space::Value && (name == "0" || !name.starts_with(['0', '+'])));
        number.filter(|&number: &usize| {
            number < self.numbered.len() + 16 && !self.spaces[space as usize].contains_key(name)
        })
    }

    fn close(&mut self, space: Space, problem: &str) {
        for (name, mention) in
            std::mem::take(&mut self.spaces[space as usize]).into_iter().filter(|entry| !entry.1.declared)
        {
            let hint = if space == Space::Block && &*name == "entry" {
                ": to name the first block, write `entry:`"
            } else {
                ""
            };
            self.builder.give_up_on(
                mention.id,
                Diagnostic::new(Rule::UndefinedName, [problem, hint].concat(), Some(mention.first)),
            );
        }
    }

    /// Forgets the function's locals. An undefined value is left for the builder, which reports each use of it.
    pub fn end_function(&mut self) {
        self.spaces[Space::Value as usize] = FxHashMap::default();
        self.numbered.clear();
        self.close(Space::Slot, "this slot is never declared");
        self.close(Space::Block, "no block has this label");
    }

    /// Ends the reading. If it found errors, this reports them with the builder's errors so far. The builder's `finish`
    /// is then not called, because it would mostly report their consequences.
    pub fn end(mut self) -> Result<(), Diagnostics> {
        self.close(Space::Symbol, "nothing is declared by this name");
        if self.errors.is_empty() {
            return Ok(());
        }
        self.errors.extend_from_slice(self.builder.errors());
        Diagnostics::check(self.errors)
    }
}

/// Builds a module with one of the readers.
pub fn read_module(read: impl FnOnce(&mut Builder) -> Result<(), Diagnostics>) -> Result<Module, Diagnostics> {
    let mut builder = Builder::new();
    read(&mut builder)?;
    builder.finish()
}

/// Refuses a source that is too long for a span, whose offsets have 32 bits.
pub fn check_length(source: &str) -> Result<(), Diagnostic> {
    u32::try_from(source.len())
        .map(drop)
        .map_err(|_| Diagnostic::new(Rule::Syntax, "the file is over the limit of 4 GiB", None))
}
