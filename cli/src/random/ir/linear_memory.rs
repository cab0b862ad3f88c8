//! Declares a linear memory, and writes the operations on it.
//!
//! Nearly all addresses lie in the memory's first or last bytes, so that accesses overlap, and so that `@main` can print
//! all that they change. An address that may be out of bounds stands behind a test, unless the program is careless.

use irtool_ir::{Atom, Memory, MemoryAccess, Op, Segment, Traits, Type};

use super::Generator;
use super::control::{Induction, MAX_TRIPS};
use super::style::Family;

/// `@main` prints so many bytes at the start of the memory. No memory is smaller.
const FIRST_BYTES: i64 = 48;
/// The most bytes that one operation, or one group of accesses, touches beyond its address.
const MAX_LENGTH: i64 = 16;

#[derive(Clone, Copy)]
struct Address {
    atom: Atom,
    /// Whether the bytes that it was chosen for are sure to be in bounds.
    is_safe: bool,
}

impl Generator<'_> {
    pub(super) fn declare_linear_memory(&mut self) {
        if !self.style.has(Family::LinearMemory) {
            return;
        }
        let size = self.dice.pick(&[FIRST_BYTES as u64, 61, 64, 256, 4096]);
        let segment = |address: u64| {
            let bytes = self.dice.picks(&[0, 1, 2, 0x7f, 0x80, 0xf8, 0xff, 0xff], self.dice.between(1..=16));
            Segment { address, bytes: bytes.into() }
        };
        let data = self.dice.sample(&[0, 3, 16, size - 16], self.dice.below(4)).into_iter().map(segment).collect();
        let max_size = size + self.dice.pick(&[0, 0, 0, 8, 100, 8192]);
        self.module.symbols.memory = Memory { size, max_size, data };
    }

    pub(super) fn print_linear_memory(&mut self) {
        if !self.module.symbols.memory.is_declared() {
            return;
        }
        let size = self.define(Op::MemSize, &[]);
        let mut digest = size;
        let last = [16, 8].map(|distance| self.define(Op::Sub, &[size, distance.into()]));
        for address in (0..FIRST_BYTES).step_by(8).map(Atom::from).chain(last) {
            let word = self.define(Op::MemLoad, &[address, 8.into()]);
            let rotated = self.define(Op::Rotate, &[digest, 7.into()]);
            digest = self.define(Op::Add, &[rotated, word]);
        }
        self.print(digest);
    }

    fn initial_size(&self) -> i64 {
        self.module.symbols.memory.size.cast_signed()
    }

    fn width(&self) -> i64 {
        self.dice.pick(&Memory::WIDTHS).cast_signed()
    }

    fn offset(&mut self, base: Atom, offset: i64) -> Atom {
        if offset == 0 { base } else { self.define(Op::Add, &[base, offset.into()]) }
    }

    /// An address for so many bytes.
    fn address(&mut self, length: i64) -> Address {
        let excess = self.dice.pick(&[0, 0, 0, 1, -1, length]);
        let last = self.initial_size() - length;
        match self.dice.below(12) {
            0..=2 => Address { atom: self.dice.pick(&[0, 0, 1, 2, 4, 8, 12, 16]).into(), is_safe: true },
            3..=6 => {
                let index = self.index();
                let low_bits = self.define(Op::BitAnd, &[index, self.dice.pick(&[3, 7, 12, 15]).into()]);
                Address { atom: self.offset(low_bits, self.dice.pick(&[0, 0, 1, 4, 16])), is_safe: true }
            }
            7 => Address { atom: (last + excess).into(), is_safe: excess <= 0 },
            8 => {
                // Its range ends at the edge of the memory, or just beyond.
                let low_bits = self.at_most_three();
                Address { atom: self.offset(low_bits, last - 3 + excess), is_safe: excess <= 0 }
            }
            9 => {
                let size = self.define(Op::MemSize, &[]);
                Address { atom: self.offset(size, excess - length), is_safe: excess <= 0 }
            }
            10 => {
                let pointer = self.narrow_expression(Type::INT, self.dice.below(2));
                Address { atom: self.offset(pointer, self.dice.pick(&[0, 1, 8])), is_safe: false }
            }
            _ => Address { atom: self.index(), is_safe: false },
        }
    }

    /// The test that so many bytes at an address are in bounds, unless there is to be none.
    fn bounds_test(&mut self, address: Address, length: i64, may_trap: bool) -> Option<Atom> {
        if address.is_safe || (may_trap && self.is_careless()) {
            return None;
        }
        let size = if self.dice.chance(0.5) { self.define(Op::MemSize, &[]) } else { self.initial_size().into() };
        let bound = self.offset(size, 1 - length);
        Some(self.define(Op::Below, &[address.atom, bound]))
    }

    /// An address that is in bounds, unless the program is careless. A test puts 0 in the place of any other.
    fn usable_address(&mut self, length: i64) -> Atom {
        let address = self.address(length);
        let test = self.bounds_test(address, length, true);
        test.map_or(address.atom, |test| self.define(Op::Select, &[address.atom, 0.into(), test]))
    }

    pub(super) fn use_linear_memory(&mut self, op: Op) -> Atom {
        let operands = match op {
            Op::MemLoad | Op::MemAt | Op::MemStore | Op::MemPut => return self.single_access(op),
            Op::MemSize => Vec::new(),
            Op::MemGrow => vec![self.dice.pick(&[0, 1, 8, 8, 64, 4096, -1, 1 << 32]).into()],
            Op::WriteBytes => return self.write_letters(),
            _ => {
                let longest = self.dice.pick(&[0, 1, 3, 8, MAX_LENGTH]);
                let length = if longest == 3 { self.at_most_three() } else { longest.into() };
                let mut operands = vec![self.usable_address(longest), length];
                match op {
                    Op::MemFill => operands.push(self.value(Type::INT)),
                    Op::MemCopy => operands.push(self.usable_address(longest)),
                    _ => {}
                }
                operands
            }
        };
        self.apply(op, &operands)
    }

    /// A program's output is compared as text, so the bytes are made letters first.
    fn write_letters(&mut self) -> Atom {
        let address = self.usable_address(2);
        let any = self.leaf(Type::INT);
        let low_bits = self.define(Op::BitAnd, &[any, 0x0f0f.into()]);
        let letters = self.define(Op::BitOr, &[low_bits, 0x6060.into()]);
        self.define(Op::MemStore, &[address, 2.into(), letters]);
        self.define(Op::WriteBytes, &[address, 2.into(), false.into()])
    }

    fn single_access(&mut self, op: Op) -> Atom {
        let width = self.width();
        let address = self.address(width);
        let mut operands = vec![address.atom, width.into()];
        if op.info().result == Type::UNIT {
            operands.push(self.value_to_store(width));
        }
        let test = self.bounds_test(address, width, !op.is(Traits::CLAIM));
        self.guarded(test, self.declared_type(op, &operands), op, &operands)
    }

    fn value_to_store(&mut self, width: i64) -> Atom {
        let (float, encode) = match (self.dice.below(6), width) {
            (0, 4) => (self.narrow_expression(Type::NUM, 1), Op::ToBits32),
            (0, 8) => (self.leaf(Type::NUM), Op::ToBits),
            (0..=1, _) => return self.narrow_expression(Type::INT, 1),
            (2, _) => return self.constant(Type::INT).expect("integers have constants").into(),
            _ => return self.leaf(Type::INT),
        };
        self.define(encode, &[float])
    }

    /// A load whose result may be extended with its sign or decoded, or a store.
    fn load_or_store(&mut self, address: Atom, width: i64, is_safe: bool) {
        let stored = self.dice.chance(0.5).then(|| self.value_to_store(width));
        let is_checked = !is_safe || self.dice.chance(0.8);
        let op = MemoryAccess { address, width: width.cast_unsigned(), stored, is_checked }.op();
        let operands: Vec<Atom> = [address, width.into()].into_iter().chain(stored).collect();
        let result = self.define(op, &operands);
        let read = match (self.dice.below(4), width) {
            _ if stored.is_some() => return,
            (0, 1 | 2 | 4) => self.define(Op::SignExtend, &[result, (8 * width).into()]),
            (1, 4) => self.define(Op::FromBits32, &[result]),
            (1, 8) => self.define(Op::FromBits, &[result]),
            _ => result,
        };
        self.offer(read);
    }

    pub(super) fn memory_idiom(&mut self) {
        if self.may_loop() && self.dice.chance(0.3) { self.loop_over_memory() } else { self.overlapping_accesses() }
    }

    /// Accesses of mixed widths at constant offsets from one base, with others between them that may alias.
    fn overlapping_accesses(&mut self) {
        let mut base = self.address(MAX_LENGTH);
        if let Some(test) = self.bounds_test(base, MAX_LENGTH, true) {
            self.leave_unless(test);
            base.is_safe = true;
        }
        let usual_width = self.width();
        for _ in 0..self.dice.between(3..=6) {
            let width = if self.dice.chance(0.6) { usual_width } else { self.width() };
            let address = self.offset(base.atom, self.dice.pick(&[0, 0, 0, 1, 3, 4, 8, MAX_LENGTH - width]));
            self.load_or_store(address, width, base.is_safe);
            if self.dice.chance(0.2) {
                let writers = [Op::MemStore, Op::MemStore, Op::MemFill, Op::MemCopy, Op::MemGrow];
                let calls = self.style.has(Family::Calls) && self.dice.chance(0.3);
                self.operation(if calls { Op::Call } else { self.dice.pick(&writers) }, Type::ANY);
            }
        }
    }

    /// A loop over a few items, which often ends at the edge of the memory. In a careless program it may pass that.
    fn loop_over_memory(&mut self) {
        let width = self.width();
        let count = self.dice.between(1..=MAX_TRIPS) as i64;
        let is_safe = !self.is_careless();
        let at_edge = self.initial_size() - count * width + i64::from(!is_safe);
        let first = self.dice.pick(&[0, 4, at_edge, at_edge]);
        // The counter is an index or a pointer.
        let (scale, start) = self.dice.pick(&[(width, 0), (1, first)]);
        let step = width / scale;
        let induction = Induction {
            start: start.into(),
            step: step.into(),
            test: self.dice.pick(&[Op::Lt, Op::Ne, Op::Below]),
            end: (start + count * step).into(),
        };
        self.loop_over(Type::INT, induction, |this, counter| {
            let known = this.body.values.len();
            let scaled = this.define(Op::Mul, &[counter, scale.into()]);
            let address = this.offset(scaled, first - start);
            for _ in 0..this.dice.between(1..=3) {
                // An invariant access may be hoisted, unless another one overlaps it.
                let address = if this.dice.chance(0.25) { first.into() } else { address };
                this.load_or_store(address, width, is_safe);
            }
            this.observe_values_from(known);
        });
    }
}
