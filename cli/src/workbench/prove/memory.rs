//! The model of the linear memory.
//!
//! A *version* of the contents is a term. It is either arbitrary, as at the start and after a call, or it is an earlier
//! version with one range of bytes replaced, or a choice between two versions. Reading a byte walks back through the
//! versions, and gives a chain of if-then-else that ends in an uninterpreted function. That is the theory of arrays,
//! expanded eagerly, and it makes a fill or a copy of any length as cheap as a store.
//!
//! A store is not an event. Instead, each event at which the memory can be seen has one more value: the byte at the
//! *probe*, which is an address that the solver chooses. Two memories differ exactly if they do at some probe. So a pass
//! may forward, reorder or remove loads and stores, and still be proved.

use irtool_ir::{Memory, Op};
use irtool_runtime::formulas::{Class, Sort, Symbolic, Term, Terms};
use rustc_hash::FxHashMap;

/// The most pairs of a version and an address to work out.
const MAX_READS: usize = 200_000;

#[derive(Clone, Copy)]
pub struct MemoryState {
    pub version: Term,
    pub size: Term,
}

/// What is written to a range of addresses.
#[derive(Clone, Copy)]
pub enum Source {
    /// The bytes of an integer, lowest first.
    Word(Term),
    /// The low byte of an integer, repeated.
    Fill(Term),
    /// The bytes from this address on, as they were before the write.
    Copy(Term),
}

#[derive(Clone, Copy)]
enum Version {
    Written { earlier: Term, start: Term, length: Term, source: Source },
    Chosen { condition: Term, yes: Term, no: Term },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Read {
    version: Term,
    address: Term,
}

/// A byte of the contents that a function starts with, which a counterexample must supply.
pub struct InitialByte {
    pub address: Term,
    pub value: Term,
}

pub struct MemoryModel<'a> {
    terms: &'a Terms,
    declared: &'a Memory,
    /// A version that is not here is arbitrary.
    versions: FxHashMap<Term, Version>,
    bytes: FxHashMap<Read, Term>,
    pub initial_bytes: Vec<InitialByte>,
}

impl<'a> MemoryModel<'a> {
    pub fn new(terms: &'a Terms, declared: &'a Memory) -> Self {
        MemoryModel {
            terms,
            declared,
            versions: FxHashMap::default(),
            bytes: FxHashMap::default(),
            initial_bytes: Vec::new(),
        }
    }

    /// If so, some reads have been given made-up values, and the model must not be used.
    pub fn is_too_large(&self) -> bool {
        self.bytes.len() > MAX_READS
    }

    /// Any contents, and any size that the memory may have grown to.
    pub fn start(&self) -> MemoryState {
        let version = self.terms.unknown(Sort::Word, "the initial memory", &[]);
        MemoryState { version, size: self.some_size(&[]) }
    }

    fn some_size(&self, operands: &[Term]) -> Term {
        let [least, most] = [self.declared.size, self.declared.max_size].map(u64::cast_signed);
        if least == most {
            return self.terms.word(least);
        }
        // The bounds are part of the name, so that one module's bounds never constrain another's size.
        let size = self.terms.unknown(Sort::Word, &format!("a size from {least} to {most}"), operands);
        self.terms.note(size, self.terms.is_between(size, least, most));
        size
    }

    /// Forgets the contents, after the event at a position. The memory may also have grown.
    pub fn clobber(&self, state: &mut MemoryState, position: Term) {
        if self.declared.is_declared() {
            let size = self.some_size(&[position]);
            state.size = self.terms.ite(self.below(size, state.size), state.size, size);
            state.version = self.terms.unknown(Sort::Word, "the memory after", &[position]);
        }
    }

    pub fn choose(&mut self, condition: Term, yes: MemoryState, no: MemoryState) -> MemoryState {
        let version = self.terms.ite(condition, yes.version, no.version);
        if version != yes.version && version != no.version {
            self.versions.insert(version, Version::Chosen { condition, yes: yes.version, no: no.version });
        }
        MemoryState { version, size: self.terms.ite(condition, yes.size, no.size) }
    }

    /// The values by which an event compares the memory.
    pub fn observe(&mut self, state: MemoryState) -> Vec<Symbolic> {
        if !self.declared.is_declared() {
            return Vec::new();
        }
        let probe = self.terms.unknown(Sort::Word, "the probe", &[]);
        let byte = self.byte(Read { version: state.version, address: probe });
        let visible = self.terms.ite(self.below(probe, state.size), byte, self.terms.word(0));
        [state.size, visible].map(|word| Symbolic::of(Class::Int, word)).into()
    }

    pub fn is_in_bounds(&self, state: MemoryState, address: Term, length: Term) -> Term {
        let is_too_long = self.below(state.size, length);
        let is_too_high = self.below(self.word(Op::Sub, state.size, length), address);
        self.terms.not(self.terms.or(is_too_long, is_too_high))
    }

    pub fn load(&mut self, state: MemoryState, address: Term, width: u64) -> Term {
        let mut loaded = self.byte(Read { version: state.version, address });
        for index in 1..width.cast_signed() {
            let address = self.word(Op::Add, address, self.terms.word(index));
            let byte = self.byte(Read { version: state.version, address });
            loaded = self.word(Op::BitOr, loaded, self.word(Op::ShiftLeft, byte, self.terms.word(8 * index)));
        }
        loaded
    }

    pub fn write(&mut self, state: &mut MemoryState, start: Term, length: Term, source: Source) {
        let (name, operand) = match source {
            Source::Word(word) => ("stored", word),
            Source::Fill(byte) => ("filled", byte),
            Source::Copy(from) => ("copied", from),
        };
        let earlier = state.version;
        state.version = self.terms.unknown(Sort::Word, name, &[earlier, start, length, operand]);
        self.versions.insert(state.version, Version::Written { earlier, start, length, source });
    }

    /// Returns the result of `mem_grow`.
    pub fn grow(&mut self, state: &mut MemoryState, more: Term) -> Term {
        let terms = self.terms;
        let old_size = state.size;
        let room = self.word(Op::Sub, terms.word(self.declared.max_size.cast_signed()), old_size);
        let is_refused = self.below(room, more);
        let added = terms.ite(is_refused, terms.word(0), more);
        self.write(state, old_size, added, Source::Fill(terms.word(0)));
        state.size = self.word(Op::Add, old_size, added);
        terms.ite(is_refused, terms.word(-1), old_size)
    }

    /// It keeps its own stack, since a chain of versions is as long as the run.
    fn byte(&mut self, wanted: Read) -> Term {
        let mut pending = vec![wanted];
        while let Some(read) = pending.pop().filter(|_| !self.is_too_large()) {
            if !self.bytes.contains_key(&read) {
                match self.derive(read) {
                    Ok(byte) => _ = self.bytes.insert(read, byte),
                    Err(needed) => pending.extend([read, needed]),
                }
            }
        }
        self.known(wanted.version, wanted.address).unwrap_or(wanted.address)
    }

    fn known(&self, version: Term, address: Term) -> Result<Term, Read> {
        let read = Read { version, address };
        self.bytes.get(&read).copied().ok_or(read)
    }

    /// The byte of a read, or else a read of an earlier version that must be worked out first.
    fn derive(&mut self, Read { version, address }: Read) -> Result<Term, Read> {
        let terms = self.terms;
        let low_byte = |word: Term| self.word(Op::BitAnd, word, terms.word(0xff));
        match self.versions.get(&version).copied() {
            None => {
                let value = low_byte(terms.unknown(Sort::Word, "byte", &[version, address]));
                if version == self.start().version {
                    self.initial_bytes.push(InitialByte { address, value });
                }
                Ok(value)
            }
            Some(Version::Chosen { condition, yes, no }) => {
                Ok(terms.ite(condition, self.known(yes, address)?, self.known(no, address)?))
            }
            Some(Version::Written { earlier, start, length, source }) => {
                let offset = self.word(Op::Sub, address, start);
                let is_written = self.below(offset, length);
                if is_written == Term::FALSE {
                    return self.known(earlier, address);
                }
                let written = match source {
                    Source::Word(word) => {
                        let count = self.word(Op::ShiftLeft, offset, terms.word(3));
                        low_byte(self.word(Op::ShiftRightUnsigned, word, count))
                    }
                    Source::Fill(byte) => low_byte(byte),
                    Source::Copy(from) => self.known(earlier, self.word(Op::Add, from, offset))?,
                };
                Ok(if is_written == Term::TRUE {
                    written
                } else {
                    terms.ite(is_written, written, self.known(earlier, address)?)
                })
            }
        }
    }

    /// An operation on two integers, folded if both are constants.
    fn apply(&self, op: Op, a: Term, b: Term) -> Symbolic {
        let operands = [a, b].map(|word| Symbolic::of(Class::Int, word));
        self.terms.evaluate(op, &operands).expect("it has a formula").value
    }

    fn word(&self, op: Op, a: Term, b: Term) -> Term {
        self.terms.payload(&self.apply(op, a, b), Class::Int)
    }

    fn below(&self, a: Term, b: Term) -> Term {
        self.terms.payload(&self.apply(Op::Below, a, b), Class::Bool)
    }
}
