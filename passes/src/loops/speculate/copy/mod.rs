//! Makes the fast copy of a region.
//!
//! A *stretch* runs from one side effect to the next. A test that fails goes to where its stretch begins in the general
//! code, which computes the rest again. So a NaN needs no test until it is about to matter: arithmetic passes it on,
//! and one test at the end of an expression stands for all.

mod reentry;

use cranelift_entity::{EntitySet, SecondaryMap};
use indexmap::{IndexMap, IndexSet};
use irtool_ir::analysis::{Cfg, Dominators, Loops};
use irtool_ir::{
    Atom, BlockId, Effects, Function, LocId, Op, Place, Position, Repr, Rhs, SSADef, Scope, SlotId, SsaId, Statement,
    StmtId, Symbols, Type,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::counters::Counters;
use super::regions::Region;
use crate::analysis::types::Prediction;
use irtool_ir::analysis::Node;

/// A loop with more blocks has its variables tested where it reads them, and not before it too.
const MAX_PRETESTED: usize = 2000;

pub struct Copier<'a> {
    function: &'a mut Function,
    symbols: &'a Symbols,
    certain: &'a Prediction,
    likely: &'a Prediction,
    counters: &'a Counters,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    loops: &'a Loops,
    /// For the start of each stretch that a test can leave, the block that goes there.
    exits: IndexMap<StmtId, BlockId, FxBuildHasher>,
    /// Each statement that the general code tries the copy in front of, and the block that it goes to.
    entrances: FxHashMap<StmtId, BlockId>,
    /// The values that the general code or the copy may need from the other, each with a slot that both assign.
    shared: Vec<(SsaId, SlotId)>,

    // Of the region at hand.
    twins: FxHashMap<SsaId, Atom>,
    /// The first block of each block's copy, and the last.
    copies: FxHashMap<BlockId, [BlockId; 2]>,
    stretches: SecondaryMap<StmtId, Option<StmtId>>,
    /// The twins that are NaN where the general code would have made 0 of one.
    untested: EntitySet<SsaId>,
    /// The definitions among those that are also used after the end of their stretch or block.
    awaiting_guard: Vec<StmtId>,
    // Where statements now go.
    block: BlockId,
    stretch: StmtId,
    location: Option<LocId>,
    /// Between a `concat` and the next store nothing is tested: `append-in-place` needs the two in one block.
    is_appending: bool,
}

/// How the copies are to be joined to the general code.
pub struct Seams {
    /// They have no terminator yet.
    pub exits: IndexMap<StmtId, BlockId, FxBuildHasher>,
    pub entrances: FxHashMap<StmtId, BlockId>,
    pub shared: Vec<(SsaId, SlotId)>,
}

impl<'a> Copier<'a> {
    pub fn new(
        function: &'a mut Function,
        symbols: &'a Symbols,
        [certain, likely]: &'a [Prediction; 2],
        counters: &'a Counters,
        (cfg, dominators, loops): (&'a Cfg, &'a Dominators, &'a Loops),
    ) -> Copier<'a> {
        Copier {
            block: function.entry(),
            stretch: function.terminator(function.entry()),
            location: None,
            is_appending: false,
            function,
            symbols,
            certain,
            likely,
            counters,
            cfg,
            dominators,
            loops,
            exits: IndexMap::default(),
            entrances: FxHashMap::default(),
            shared: Vec::new(),
            twins: FxHashMap::default(),
            copies: FxHashMap::default(),
            stretches: SecondaryMap::new(),
            untested: EntitySet::new(),
            awaiting_guard: Vec::new(),
        }
    }

    pub fn finish(self) -> Seams {
        Seams { exits: self.exits, entrances: self.entrances, shared: self.shared }
    }

    pub fn copy(&mut self, &Region { start, .. }: &Region) {
        let all = if start == self.function.entry() { self.cfg.order() } else { self.loops.blocks(start) };
        let is_reached =
            |block: &BlockId| self.likely.reaches(self.function.id, self.function.first_after_phis(*block));
        let mut blocks: Vec<BlockId> = all.iter().copied().filter(is_reached).collect();
        blocks.sort_by_key(|&block| self.cfg.rank(block));
        if blocks.first() != Some(&start) {
            return;
        }
        self.twins.clear();
        self.begin_entrance(start);
        self.copies = blocks.iter().map(|&block| (block, [self.function.add_block_at_end(); 2])).collect();

        let outer =
            blocks.iter().flat_map(|&block| self.function.statements(block)).flat_map(|id| self.function[id].uses());
        let outer: IndexSet<SsaId, FxBuildHasher> =
            outer.filter(|&value| self.comes_from_outside(value, start)).collect();
        for value in outer {
            let twin = self.as_likely(value, value.into());
            self.twins.insert(value, twin);
        }
        let first_round = self.end_entrance(start);
        blocks.iter().for_each(|&block| self.copy_block(block, start));
        self.feed_header(start, first_round);
        blocks.iter().for_each(|&block| self.feed_successors(block));
        self.add_side_entrances(start, &blocks);
    }

    fn begin_entrance(&mut self, header: BlockId) {
        (self.block, self.stretch) = (self.function.add_block_at_end(), self.function.first_after_phis(header));
        self.entrances.insert(self.stretch, self.block);
        self.exit();
    }

    /// Gives its last block, and what the phis of the header's copy get from there.
    fn end_entrance(&mut self, header: BlockId) -> (BlockId, Vec<Atom>) {
        let phis: Vec<SsaId> = self.function.phis(header).map(|phi| self.function.def(phi).id).collect();
        let values = phis.iter().map(|&phi| self.as_likely(phi, phi.into())).collect();
        self.test_variables_of(header);
        self.emit(Statement::Jump(self.copies[&header][0]));
        (self.block, values)
    }

    fn feed_header(&mut self, header: BlockId, (from, values): (BlockId, Vec<Atom>)) {
        for (phi, value) in self.function.phis(self.copies[&header][0]).zip(values).collect::<Vec<_>>() {
            self.function.add_phi_input(phi, from, value);
        }
    }

    /// Whether a value is there before the region is entered. Not all that the phis of a loop's header take are.
    fn comes_from_outside(&self, value: SsaId, start: BlockId) -> bool {
        let home = self.function.home(value);
        self.function.definition(value).is_none() || (home != start && self.dominators.dominates(home, start))
    }

    fn takes(&self, from: BlockId, to: BlockId) -> bool {
        self.copies.contains_key(&from) && self.likely.takes(self.function.id, from, to)
    }

    fn copy_block(&mut self, block: BlockId, start: BlockId) {
        self.block = self.copies[&block][0];
        let mut sources = self.cfg.predecessors(block).iter().copied().filter(|&from| self.takes(from, block));
        // A loop may be entered from the general code too.
        let is_entered = block == start || self.loops.is_header(block);
        let sole = sources.next().filter(|_| !is_entered && sources.next().is_none());
        // What was cold is not if there is now no other way.
        let is_only_way =
            |from: BlockId| self.cfg.successors(from).iter().all(|&to| to == block || !self.takes(from, to));
        let follows_warm = sole.is_some_and(|from| is_only_way(from) && !self.function.is_cold(self.copies[&from][1]));
        self.function.set_cold(self.block, self.function.is_cold(block) && !follows_warm);

        let statements: Vec<StmtId> = self.function.statements(block).collect();
        let (phis, rest) = statements.split_at(self.function.phis(block).count());
        let mut stretch = sole.and_then(|from| self.stretches[self.function.terminator(from)]).unwrap_or(rest[0]);
        for (&id, &next) in rest.iter().zip(rest[1..].iter().chain(rest.last())) {
            self.stretches[id] = Some(stretch);
            stretch = if self.has_side_effect(id) { next } else { stretch };
        }
        for &phi in phis {
            let &SSADef { id, typ, .. } = self.function.def(phi);
            let twin = self.function.insert_def(Position::End(self.block), typ, Rhs::Phi(Vec::new()));
            self.function.name(id).map(String::from).inspect(|name| self.function.set_name(twin, name));
            self.twins.insert(id, twin.into());
        }
        phis.iter().for_each(|&phi| self.share(phi));

        self.is_appending = false;
        for &id in rest {
            (self.stretch, self.location) =
                (self.stretches[id].expect("it has just been given one"), self.function.location(id));
            if self.function[id].is_terminator() || self.has_side_effect(id) {
                self.claim_guarded_values();
            }
            if self.function[id].is_terminator() { self.copy_terminator(block, id) } else { self.copy_definition(id) }
        }
        self.copies.entry(block).and_modify(|copy| copy[1] = self.block);
    }

    /// Each untested value has by now passed its NaN on to a guard. That guard has held, so the value is not NaN.
    fn claim_guarded_values(&mut self) {
        for id in std::mem::take(&mut self.awaiting_guard) {
            let &SSADef { id: value, typ, .. } = self.function.def(id);
            let untested = self.twins[&value];
            let ordered =
                self.op(typ.meet(self.function.type_of(untested)).meet(Type::ORDERED), Op::Assume, &[untested]);
            self.twins.insert(value, ordered);
            self.share(id);
        }
    }

    /// A `concat` counts, since an exit that did it again would keep its text from growing in place.
    fn has_side_effect(&self, id: StmtId) -> bool {
        let effects = |(op, operands)| self.scope().effects(op, operands);
        self.function[id].as_op().is_some_and(|op| {
            op.0 == Op::Concat || effects(op).intersects(Effects::WRITES | Effects::IO | Effects::YIELDS)
        })
    }

    fn copy_terminator(&mut self, block: BlockId, id: StmtId) {
        for &target in self.cfg.successors(block) {
            if self.copies.contains_key(&target) && self.takes(block, target) && !self.loops.contains(target, block) {
                self.test_variables_of(target);
            }
        }
        let mut copy = self.function[id].clone();
        copy.operands_mut().for_each(|operand| *operand = self.twin(*operand));
        for target in copy.targets_mut() {
            *target = if self.takes(block, *target) {
                self.copies.get(target).map_or(*target, |copy| copy[0])
            } else {
                self.exit()
            };
        }
        self.emit(copy);
    }

    fn feed_successors(&mut self, block: BlockId) {
        for target in self
            .function
            .distinct_successors(block)
            .into_iter()
            .filter(|&target| self.takes(block, target))
            .collect::<Vec<_>>()
        {
            let phis = self.function.phis(self.copies.get(&target).map_or(target, |copy| copy[0]));
            for (phi, (_, input)) in phis.zip(self.function.phi_inputs(block, target)).collect::<Vec<_>>() {
                self.function.add_phi_input(phi, self.copies[&block][1], self.twin(input));
            }
        }
    }

    fn copy_definition(&mut self, id: StmtId) {
        let (op, operands) = self.function[id].as_op().expect("phis are copied first");
        let operands: Vec<Atom> = operands.iter().map(|&operand| self.twin(operand)).collect();
        let &SSADef { id: value, typ, .. } = self.function.def(id);
        let mut is_untested =
            operands.iter().any(|operand| operand.as_value().is_some_and(|value| self.untested.contains(value)));
        self.is_appending = op == Op::Concat || (self.is_appending && !matches!(op, Op::Store | Op::Set));
        let mut twin = match (op, &operands[..]) {
            _ if self.is_appending => self.op(typ, op, &operands),
            (Op::ToNum, &[number, _]) if self.reads_a_number(id) => {
                is_untested = self.function.type_of(number).overlaps(Type::NAN)
                    || self.function.type_of(number).repr() == Repr::Boxed;
                let is_boxed = self.function.type_of(number).repr() == Repr::Boxed;
                if is_boxed {
                    self.narrow(number, Type::ORDERED)
                } else {
                    self.op(self.function.type_of(number), Op::Assume, &[number])
                }
            }
            (Op::ListGet, &[list, index, _]) => {
                self.test_index(list, index);
                let original = self.function[id].operands().next().expect("it has a list");
                let item = self.certain.of(self.certain.items_of(self.function.id, original));
                self.op(if item.is_never() { typ } else { typ.meet(item) }, Op::ListAt, &[list, index])
            }
            (Op::ListSet, &[list, index, item]) => {
                self.test_index(list, index);
                self.op(Type::UNIT, Op::ListPut, &[list, index, item, Type::ANY.into()]);
                true.into()
            }
            _ => self.op(if is_untested { typ.join(Type::NAN) } else { typ }, op, &operands),
        };

        let is_local = |user: &StmtId| {
            self.function.block_of(*user) == self.function.block_of(id) && self.stretches[*user] == self.stretches[id]
        };
        let passes_it_on = |user: &StmtId| {
            self.function[*user]
                .as_op()
                .is_some_and(|(op, _)| op.is(irtool_ir::Traits::PROPAGATES_NAN) || self.reads_a_number(*user))
        };
        let users = self.function.users(value);
        let stays = users.iter().all(is_local);
        let can_wait = users.iter().any(is_local) && users.iter().filter(|user| is_local(user)).all(passes_it_on);
        if is_untested && can_wait && !self.counters.values.contains(value) {
            self.untested.extend(twin.as_value());
            self.twins.insert(value, twin);
            self.awaiting_guard.extend((!stays).then_some(id));
            return;
        }
        if is_untested {
            twin = self.narrow(twin, self.bet_on(value, twin).unwrap_or(Type::ORDERED));
        }
        self.twins.insert(value, twin);
        if !stays || self.has_side_effect(id) {
            self.share(id);
        }
        self.stretch = self.function.next(id).and_then(|next| self.stretches[next]).expect("a terminator follows");
        let twin = if self.is_appending { twin } else { self.as_likely(value, twin) };
        self.twins.insert(value, twin);
    }

    fn reads_a_number(&self, id: StmtId) -> bool {
        let Some((Op::ToNum, &[operand, _])) = self.function[id].as_op() else { return false };
        let likely = self.likely.of_atom(self.function.id, operand);
        !likely.is_never() && likely.is_within(Type::ORDERED)
    }

    /// Lets the general code have a definition's value.
    fn share(&mut self, id: StmtId) {
        let &SSADef { id: value, typ, .. } = self.function.def(id);
        if self.function.use_count(value) > 0 {
            let slot =
                self.function.add_slot(self.function.name(value).map(String::from).as_deref().unwrap_or("value"), typ);
            self.emit(Statement::Assign(slot, self.twins[&value]));
            self.shared.push((value, slot));
        }
    }

    /// What to test for, if anything: that a counter is whole, or that a boxed value is a number.
    fn bet(likely: Type, proved: Type, is_counter: bool) -> Option<Type> {
        let whole = [Type::NATURAL, Type::WHOLE].into_iter().filter(|_| is_counter);
        let mut bets = whole.chain((proved.repr() == Repr::Boxed).then_some(Type::ORDERED));
        bets.find(|&bet| !likely.is_never() && likely.is_within(bet))
    }

    fn bet_on(&self, value: SsaId, twin: Atom) -> Option<Type> {
        let likely = self.likely.of_atom(self.function.id, value.into());
        if self.counters.naturals.contains(value) && likely.overlaps(Type::NATURAL) {
            return Some(Type::NATURAL);
        }
        Copier::bet(likely, self.function.type_of(twin), self.counters.values.contains(value))
    }

    fn as_likely(&mut self, value: SsaId, twin: Atom) -> Atom {
        self.bet_on(value, twin).map_or(twin, |bet| self.narrow(twin, bet))
    }

    /// Before a loop, so that `forward` can keep them in registers all through it.
    fn test_variables_of(&mut self, header: BlockId) {
        if !self.loops.is_header(header) || self.loops.blocks(header).len() > MAX_PRETESTED {
            return;
        }
        self.test_invariants_of(header);
        // Each with whether it is read before it is written.
        let mut variables: IndexMap<(Place, Option<Atom>), bool, FxBuildHasher> = IndexMap::default();
        let mut written: FxHashMap<Place, BlockId> = FxHashMap::default();
        for &block in self.loops.blocks(header).iter().filter(|block| self.copies.contains_key(block)) {
            for (op, operands) in self.function.statements(block).filter_map(|id| self.function[id].as_op()) {
                let Some(place) = Place::accessed_by(op, operands) else { continue };
                let is_fresh = written.get(&place).is_some_and(|&at| self.dominators.dominates(at, block));
                if matches!(op, Op::Load | Op::Get) {
                    *variables.entry((place, matches!(place, Place::Field(_)).then(|| operands[0]))).or_default() |=
                        !is_fresh;
                } else if !is_fresh {
                    written.insert(place, block);
                }
            }
        }
        for ((place, holder), _) in variables.into_iter().filter(|variable| variable.1) {
            let is_at_hand =
                holder.and_then(Atom::as_value).is_none_or(|holder| self.comes_from_outside(holder, header));
            let (typ, is_counter) = (self.symbols.cell(place).typ, self.counters.places.contains(&place));
            if let Some(bet) = Copier::bet(self.likely.of(Node::Place(place)), typ, is_counter).filter(|_| is_at_hand) {
                let loaded = match holder {
                    Some(holder) => self.op(typ, Op::Get, &[self.twin(holder), Atom::Symbol(place.into())]),
                    None => self.op(typ, Op::Load, &[Atom::Symbol(place.into())]),
                };
                self.narrow(loaded, bet);
            }
        }
    }

    /// Guards the loop-invariant values that a loop reads as numbers, so that the guards within it are redundant.
    fn test_invariants_of(&mut self, header: BlockId) {
        let blocks = self.loops.blocks(header).iter().filter(|block| self.copies.contains_key(block));
        let conversions =
            blocks.flat_map(|&block| self.function.statements(block)).filter(|&id| self.reads_a_number(id));
        let converted = conversions.filter_map(|id| self.function[id].operands().next()?.as_value());
        let invariants: IndexSet<SsaId, FxBuildHasher> =
            converted.filter(|&value| self.comes_from_outside(value, header)).collect();
        for value in invariants {
            self.narrow(self.twin(value.into()), Type::ORDERED);
        }
    }

    fn test_index(&mut self, list: Atom, index: Atom) {
        let length = self.op(Type::SMALL, Op::ListLen, &[list]);
        let exists = self.op(Type::BOOL, Op::Below, &[index, length]);
        self.go_on_if(exists);
    }

    fn narrow(&mut self, value: Atom, wanted: Type) -> Atom {
        let typ = self.function.type_of(value);
        if typ.is_within(wanted) {
            return value;
        }
        let holds = self.op(Type::BOOL, Op::Is, &[value, wanted.into()]);
        self.go_on_if(holds);
        self.op(typ.meet(wanted), Op::Assume, &[value])
    }

    fn go_on_if(&mut self, condition: Atom) {
        let (next, exit) = (self.function.add_block_after(self.block), self.exit());
        self.emit(Statement::Branch(condition, [next, exit]));
        self.block = next;
    }

    fn exit(&mut self) -> BlockId {
        *self.exits.entry(self.stretch).or_insert_with(|| {
            let exit = self.function.reserve_block(Some("exit"));
            self.function.place_block(exit, None);
            self.function.set_cold(exit, true);
            exit
        })
    }

    fn scope(&self) -> Scope<'_> {
        Scope { symbols: self.symbols, function: self.function }
    }

    fn twin(&self, atom: Atom) -> Atom {
        atom.as_value().and_then(|value| self.twins.get(&value).copied()).unwrap_or(atom)
    }

    fn emit(&mut self, statement: Statement) {
        let id = self.function.insert(Position::End(self.block), statement);
        self.function.set_location(id, self.location);
    }

    fn op(&mut self, typ: Type, op: Op, operands: &[Atom]) -> Atom {
        let id = self.function.reserve_value();
        self.emit(Statement::Def(SSADef { id, typ, rhs: Rhs::op(op, operands) }));
        id.into()
    }
}
