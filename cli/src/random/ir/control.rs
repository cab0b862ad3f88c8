//! Writes statements and control flow. Values cross a join in slots, which `functions` later turns into phis.

use irtool_ir::{Atom, BlockId, Op, Repr, Statement, Type};

use super::style::Family;
use super::{Generator, Sort};

/// No loop starts at a place that one call reaches more often than this.
const MAX_FREQUENCY: usize = 8;

/// The most iterations of a loop.
pub const MAX_TRIPS: usize = 4;

/// The most blocks that one pass through a region of arbitrary jumps runs.
const FUEL: i64 = 6;

#[derive(Clone, Copy)]
pub struct Loop {
    pub counter: Atom,
    latch: BlockId,
    after: BlockId,
}

/// The counter goes from `start` in steps of `step`, while `counter test end` holds.
pub struct Induction {
    pub start: Atom,
    pub step: Atom,
    pub test: Op,
    pub end: Atom,
}

impl Generator<'_> {
    /// Writes up to `count` statements.
    pub(super) fn statements(&mut self, count: usize) {
        for _ in 0..count {
            self.statement();
            if !self.body.has_room() {
                break;
            }
        }
    }

    /// Writes statements whose values the code after them does not see.
    fn region_of(&mut self, write: impl FnOnce(&mut Self)) {
        let first = self.body.values.len();
        write(self);
        self.observe_values_from(first);
    }

    fn region(&mut self) {
        self.region_of(|this| this.statements(this.dice.between(1..=4)));
    }

    fn statement(&mut self) {
        if self.style.has(Family::Bits) && self.dice.chance(0.35) {
            return self.narrow_arithmetic();
        }
        if self.style.has(Family::LinearMemory) && self.dice.chance(0.2) {
            return self.memory_idiom();
        }
        if self.style.is_algebraic || self.dice.chance(0.03) {
            return self.algebra();
        }
        if self.body.has_room() && self.dice.chance(self.style.control_flow) {
            return self.control_flow();
        }
        match self.dice.below(24) {
            0..=2 => self.assign(),
            3..=4 => _ = self.repeat_operation(),
            5..=6 => _ = self.instantiate_rule(),
            7..=10 if self.body.recursion_depth.is_some() && self.body.frequency == 1 => self.recurse(),
            7..=10 if self.body.is_task => _ = self.operation(Op::Yield, Type::ANY),
            11..=12 => self.update(),
            13..=15 if !self.body.loops.is_empty() => _ = self.scale_counter(),
            16..=17 if self.style.has(Family::Records) || self.style.has(Family::Lists) => _ = self.access_aliases(),
            _ => match self.style.pick_operation(&self.dice) {
                Some(op) => _ = self.operation(op, Type::ANY),
                None => _ = self.condition(),
            },
        }
    }

    fn assign(&mut self) {
        let Some(&variable) = self.dice.pick_any(&self.body.variables) else { return };
        let value = self.value_of(variable.sort);
        self.append(Statement::Assign(variable.slot, value));
    }

    pub(super) fn may_loop(&self) -> bool {
        !self.options.acyclic && self.body.frequency <= MAX_FREQUENCY
    }

    fn control_flow(&mut self) {
        let may_loop = self.may_loop();
        match self.dice.below(20) {
            0..=6 if may_loop => self.counted_loop(),
            7..=8 => self.arbitrary_jumps(may_loop),
            9..=10 => self.switch(),
            11..=12 => {
                let condition = self.condition();
                self.leave_unless(condition);
            }
            13..=15 => {
                let condition = self.condition();
                self.when(condition, Self::region);
            }
            _ => self.if_else(),
        }
    }

    fn new_block(&mut self) -> BlockId {
        self.body.function.reserve_block(None)
    }

    /// Ends the current block, and goes on in another.
    pub(super) fn end_block(&mut self, terminator: Statement, next: BlockId) {
        self.append(terminator);
        self.body.function.place_block(next, None);
        self.body.function.set_cold(next, self.dice.chance(0.03));
        self.body.block = next;
    }

    pub(super) fn when(&mut self, condition: Atom, write: impl FnOnce(&mut Self)) {
        let [then, after] = [(); 2].map(|()| self.new_block());
        self.end_block(Statement::Branch(condition, [then, after]), then);
        write(self);
        self.end_block(Statement::Jump(after), after);
    }

    /// Goes on if the condition holds. Otherwise it traps, returns, or breaks or continues a loop.
    pub(super) fn leave_unless(&mut self, condition: Atom) {
        let next = self.new_block();
        if self.is_careless() && self.dice.chance(0.3) {
            let failure = self.new_block();
            let message = self.module.symbols.intern_str(self.dice.pick(&["one trap", "another trap"]));
            self.end_block(Statement::Branch(condition, [next, failure]), failure);
            return self.end_block(Statement::Trap(message.into()), next);
        }
        let loop_exits = self.body.loops.iter().flat_map(|around| [around.latch, around.after]);
        let target = self.dice.pick_any(loop_exits.chain([self.body.exit])).expect("the exit is among them");
        self.end_block(Statement::Branch(condition, [next, target]), next);
    }

    fn if_else(&mut self) {
        let condition = self.condition();
        let arms = [(); 2].map(|()| self.new_block());
        self.write_arms(Statement::Branch(condition, arms), &arms);
    }

    fn switch(&mut self) {
        let index = self.index();
        let arms: Vec<BlockId> = (0..self.dice.between(1..=3)).map(|_| self.new_block()).collect();
        let mut targets = arms.clone();
        for _ in 0..self.dice.below(3) {
            targets.insert(self.dice.between(0..=targets.len()), self.dice.pick(&arms));
        }
        self.write_arms(Statement::Switch(index, targets), &arms);
    }

    /// The arms often assign the same variable and do nothing else, so that the join has a phi to select or thread.
    fn write_arms(&mut self, mut terminator: Statement, arms: &[BlockId]) {
        let after = self.new_block();
        let merged = self.dice.pick_any(self.body.variables.clone()).filter(|_| self.dice.chance(0.5));
        for &arm in arms {
            self.end_block(terminator, arm);
            if merged.is_none() || self.dice.chance(0.3) {
                self.region();
            }
            if let Some(variable) = merged {
                let first = self.body.values.len();
                let constant = self.constant(self.type_of_sort(variable.sort)).filter(|_| self.dice.chance(0.4));
                let value = constant.map_or_else(|| self.value_of(variable.sort), Atom::from);
                self.append(Statement::Assign(variable.slot, value));
                self.observe_values_from(first);
            }
            terminator = Statement::Jump(after);
        }
        self.end_block(terminator, after);
        let Some(variable) = merged else { return };
        let typ = self.type_of_sort(variable.sort);
        let joined = self.define_as(typ, Op::Load, &[variable.slot.into()]);
        self.offer_as(joined, variable.sort);
        if let Some(constant) = self.constant(typ).filter(|_| self.dice.chance(0.4)) {
            let op = if matches!(typ.repr(), Repr::Int | Repr::Num) { Op::Lt } else { Op::Same };
            let condition = if typ == Type::BOOL { joined } else { self.define(op, &[joined, constant.into()]) };
            self.when(condition, |this| this.region_of(Self::update));
        }
    }

    pub(super) fn induction(&mut self, number: Type) -> Induction {
        let is_int = number == Type::INT;
        let constant = |value: i64| if is_int { Atom::from(value) } else { Atom::from(value as f64) };
        if self.dice.chance(0.35) {
            let bound = self.unknown_bound();
            let end = if is_int { bound } else { self.define(Op::ToNum, &[bound, 0.0.into()]) };
            return Induction { start: constant(0), step: constant(1), test: self.dice.pick(&[Op::Lt, Op::Le]), end };
        }
        // A counter that starts near a limit leaves `small` or `whole`, or wraps around.
        let limit = if is_int { self.dice.pick(&[1 << 47, i64::MAX]) } else { 1 << 47 };
        let is_near_limit = self.dice.chance(0.15);
        let step = self.dice.pick(&[1, 1, 1, 2, -1, -1, -3_i64]);
        let start = if is_near_limit { (limit - 2) * step.signum() } else { self.dice.pick(&[0, 0, 0, 1, -2, 3]) };
        let end = start.wrapping_add(step * self.dice.between(1..=MAX_TRIPS) as i64);
        let tests: &[Op] = if is_near_limit { &[Op::Ne, Op::Lt] } else { &[Op::Ne, Op::Lt, Op::Lt, Op::Le] };
        let upwards = self.dice.pick(tests);
        let test = if step > 0 { upwards } else { upwards.swapped().expect("it is a comparison") };
        Induction { start: constant(start), step: constant(step), test, end: constant(end) }
    }

    /// A small integer, which is often the length of a list.
    fn unknown_bound(&mut self) -> Atom {
        let Some(list) = self.earlier(Sort::Plain(Type::LIST)) else { return self.at_most_three() };
        let length = self.define(Op::ListLen, &[list]);
        let most = Atom::from(MAX_TRIPS as i64);
        let is_short = self.define(Op::Le, &[length, most]);
        self.define(Op::Select, &[length, most, is_short])
    }

    fn counted_loop(&mut self) {
        let number = self.dice.pick(self.style.numbers);
        let induction = self.induction(number);
        self.loop_over(number, induction, |this, _| {
            if this.dice.chance(0.25) {
                // Nothing in such a loop can see memory, so its stores may leave it.
                this.scale_counter();
                (0..this.dice.between(1..=3)).for_each(|_| this.update());
            } else {
                this.region();
            }
        });
    }

    /// Writes a loop whose counter has the type `number`. `write_body` is given the counter.
    pub(super) fn loop_over(&mut self, number: Type, induction: Induction, write_body: impl FnOnce(&mut Self, Atom)) {
        let Induction { start, step, test, end } = induction;
        let slot = self.body.function.add_slot("i", number);
        let [header, latch, after] = [(); 3].map(|()| self.new_block());
        let tests_first = self.dice.chance(0.7);
        self.append(Statement::Assign(slot, start));
        self.end_block(Statement::Jump(header), header);

        let outer_frequency = self.body.frequency;
        self.body.frequency *= MAX_TRIPS;
        let counter = self.define_as(number, Op::Load, &[slot.into()]);
        if tests_first {
            let (goes_on, inside) = (self.define(test, &[counter, end]), self.new_block());
            self.end_block(Statement::Branch(goes_on, [inside, after]), inside);
        }
        let first = self.body.values.len();
        self.offer(counter);
        self.body.loops.push(Loop { counter, latch, after });
        write_body(self, counter);
        self.body.loops.pop();
        self.body.values.truncate(first);

        self.end_block(Statement::Jump(latch), latch);
        let next = self.define(Op::Add, &[counter, step]);
        self.append(Statement::Assign(slot, next));
        let back = match tests_first {
            true => Statement::Jump(header),
            false => Statement::Branch(self.define(test, &[next, end]), [header, after]),
        };
        self.end_block(back, after);
        self.body.frequency = outer_frequency;
        if self.dice.chance(0.3) {
            let last = self.define_as(number, Op::Load, &[slot.into()]);
            self.offer(last);
        }
    }

    /// Blocks that branch to any of each other, so a cycle often has two entries. Each spends a unit of fuel.
    fn arbitrary_jumps(&mut self, may_loop: bool) {
        let count = self.dice.between(2..=3);
        // The last block is the one after the region.
        let blocks: Vec<BlockId> = (0..=count).map(|_| self.new_block()).collect();
        let fuel = self.body.function.add_slot("fuel", Type::INT);
        self.append(Statement::Assign(fuel, FUEL.into()));
        let mut terminator = Statement::Branch(self.condition(), [blocks[0], blocks[1]]);

        let outer_frequency = self.body.frequency;
        self.body.frequency *= if may_loop { MAX_TRIPS } else { 1 };
        for (position, &block) in blocks[..count].iter().enumerate() {
            self.end_block(terminator, block);
            if may_loop {
                let left = self.define_as(Type::INT, Op::Load, &[fuel.into()]);
                let less = self.define(Op::Sub, &[left, 1.into()]);
                self.append(Statement::Assign(fuel, less));
                let (has_fuel, inside) = (self.define(Op::Gt, &[left, 0.into()]), self.new_block());
                self.end_block(Statement::Branch(has_fuel, [inside, blocks[count]]), inside);
            }
            let first = self.body.values.len();
            self.statements(self.dice.between(1..=2));
            let targets = if may_loop { &blocks[..count] } else { &blocks[position + 1..] };
            terminator = match self.dice.chance(0.3) {
                true => Statement::Jump(self.dice.pick(targets)),
                false => Statement::Branch(self.condition(), [(); 2].map(|()| self.dice.pick(targets))),
            };
            self.observe_values_from(first);
        }
        self.end_block(terminator, blocks[count]);
        self.body.frequency = outer_frequency;
    }
}
