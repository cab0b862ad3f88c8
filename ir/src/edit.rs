//! The methods that edit a function. Each keeps the definitions and use lists up to date, and takes time in proportion
//! to what it touches.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::function::{BlockData, Identity, Origin, StatementPlace, ValueData};
use crate::{Atom, BlockId, FuncId, Function, LocId, Op, Rhs, SSADef, Slot, SlotId, SsaId, Statement, StmtId, Type};

/// Where to put a statement.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    Before(StmtId),
    After(StmtId),
    Start(BlockId),
    End(BlockId),
}

impl Function {
    /// Makes a function with these parameters and an empty entry block.
    pub fn new(id: FuncId, params: &[Type]) -> Function {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData { placed: true, ..BlockData::default() });
        let mut function = Function {
            id,
            slots: PrimaryMap::new(),
            params: Vec::new(),
            values: PrimaryMap::new(),
            statements: PrimaryMap::new(),
            places: PrimaryMap::new(),
            names: SecondaryMap::new(),
            labels: SecondaryMap::new(),
            blocks,
            entry,
            last_block: entry,
            size: 0,
            phi_count: 0,
            ops_seen: 0,
            types_seen: Type::NEVER,
            identity: Identity::new(),
            edits: 0,
            graph_edits: 0,
        };
        function.set_label(entry, "entry");
        params.iter().for_each(|&typ| _ = function.add_param(typ));
        function
    }

    /// Appends a parameter. The caller must update the function's signature.
    pub fn add_param(&mut self, typ: Type) -> SsaId {
        let param = self.reserve_value();
        self.set_type(param, typ);
        self.params.push(param);
        param
    }

    /// As [`Function::add_param`], but the new parameter comes first.
    pub fn add_first_param(&mut self, typ: Type) -> SsaId {
        let param = self.add_param(typ);
        self.params.rotate_right(1);
        param
    }

    /// Removes and returns the parameters from a position on. The caller must replace their uses.
    pub fn remove_params_from(&mut self, position: usize) -> Vec<SsaId> {
        self.edits += 1;
        self.params.split_off(position)
    }

    /// Adds an empty block, and makes it the entry.
    pub fn add_entry(&mut self) -> BlockId {
        self.graph_edits += 1;
        let block = self.blocks.push(BlockData { placed: true, next: Some(self.entry), ..BlockData::default() });
        self.blocks[self.entry].previous = Some(block);
        self.entry = block;
        self.set_label(block, "entry");
        block
    }

    /// Reserves memory for this many statements, and for half as many again, which passes are likely to add.
    pub(crate) fn make_room(&mut self, statements: usize) {
        let room = statements + statements / 2;
        self.statements.reserve(room);
        self.places.reserve(room);
        self.values.reserve(room);
    }

    /// Reserves the id of a value, which statements may use before its definition has been inserted.
    pub fn reserve_value(&mut self) -> SsaId {
        self.values.push(ValueData { origin: Origin::Undefined, use_count: 0, users: SmallVec::new() })
    }

    pub fn set_name(&mut self, value: SsaId, name: &str) {
        self.names[value] = Some(name.into());
    }

    pub fn set_type(&mut self, value: SsaId, typ: Type) {
        self.edits += u64::from(self.type_of(value) != typ || !self.is_defined(value));
        self.types_seen = self.types_seen.or(typ);
        match &mut self.values[value].origin {
            Origin::Def(id) => {
                if let Statement::Def(def) = &mut self.statements[*id] {
                    def.typ = typ;
                }
            }
            origin => *origin = Origin::Param(typ),
        }
    }

    pub fn add_slot(&mut self, name: &str, typ: Type) -> SlotId {
        self.slots.push(Slot { name: name.to_owned(), typ })
    }

    /// Reserves a block, which statements may name before [`Function::place_block`] makes it part of the function.
    pub fn reserve_block(&mut self, label: Option<&str>) -> BlockId {
        let block = self.blocks.push(BlockData::default());
        label.inspect(|label| self.set_label(block, label));
        block
    }

    /// Places a reserved block after another, or else at the end of the function.
    pub fn place_block(&mut self, block: BlockId, after: Option<BlockId>) {
        self.graph_edits += 1;
        let previous = after.unwrap_or(self.last_block);
        let next = self.blocks[previous].next.replace(block);
        match next {
            Some(next) => self.blocks[next].previous = Some(block),
            None => self.last_block = block,
        }
        let data = &mut self.blocks[block];
        (data.placed, data.previous, data.next) = (true, Some(previous), next);
    }

    /// Reorders the blocks. `order` must have each block once, with the entry first.
    pub fn lay_out(&mut self, order: &[BlockId]) {
        (self.blocks[self.entry].next, self.last_block) = (None, self.entry);
        order[1..].iter().for_each(|&block| self.place_block(block, None));
    }

    pub fn add_block_at_end(&mut self) -> BlockId {
        let block = self.reserve_block(None);
        self.place_block(block, None);
        block
    }

    /// Adds an empty block after another. The new block is cold if the other is.
    pub fn add_block_after(&mut self, after: BlockId) -> BlockId {
        let block = self.reserve_block(None);
        self.place_block(block, Some(after));
        self.set_cold(block, self.is_cold(after));
        block
    }

    pub fn set_label(&mut self, block: BlockId, label: &str) {
        self.labels[block] = Some(label.into());
    }

    pub fn set_cold(&mut self, block: BlockId, cold: bool) {
        self.edits += u64::from(self.is_cold(block) != cold);
        self.blocks[block].cold = cold;
    }

    /// Removes a block other than the entry, with its statements. The caller must update the phis that name it.
    pub fn remove_block(&mut self, block: BlockId) {
        while let Some(last) = self.last(block) {
            self.remove(last);
        }
        self.graph_edits += 1;
        let BlockData { previous, next, .. } = std::mem::take(&mut self.blocks[block]);
        let previous = previous.expect("the entry block stays");
        self.blocks[previous].next = next;
        match next {
            Some(next) => self.blocks[next].previous = Some(previous),
            None => self.last_block = previous,
        }
    }

    /// The first position at which a definition's value can be used.
    pub fn just_after(&self, id: StmtId) -> Position {
        if self[id].is_phi() { Position::Before(self.first_after_phis(self.block_of(id))) } else { Position::After(id) }
    }

    /// Inserts a statement. If the position is relative to another statement, the new one takes that one's location.
    pub fn insert(&mut self, position: Position, statement: Statement) -> StmtId {
        let location = match position {
            Position::Before(neighbour) | Position::After(neighbour) => self.location(neighbour),
            Position::Start(_) | Position::End(_) => None,
        };
        let id = self.statements.push(statement);
        self.places.push(StatementPlace { location, ..StatementPlace::default() });
        self.link(id, position);
        self.register(id);
        id
    }

    pub fn insert_def(&mut self, position: Position, typ: Type, rhs: Rhs) -> SsaId {
        let id = self.reserve_value();
        self.insert(position, Statement::Def(SSADef { id, typ, rhs }));
        id
    }

    pub fn insert_op(&mut self, position: Position, typ: Type, op: Op, operands: &[Atom]) -> Atom {
        self.insert_def(position, typ, Rhs::op(op, operands)).into()
    }

    pub fn set_location(&mut self, id: StmtId, location: Option<LocId>) {
        self.places[id].location = location;
    }

    pub fn remove(&mut self, id: StmtId) {
        self.unregister(id);
        self.unlink(id);
    }

    pub fn move_to(&mut self, id: StmtId, position: Position) {
        self.unlink(id);
        self.link(id, position);
    }

    /// Changes a statement in place.
    pub fn update(&mut self, id: StmtId, change: impl FnOnce(&mut Statement)) {
        self.unregister(id);
        self.note_edit(id);
        change(&mut self.statements[id]);
        self.note_edit(id);
        self.register(id);
    }

    pub fn replace(&mut self, id: StmtId, statement: Statement) {
        self.update(id, |old| *old = statement);
    }

    /// Gives a definition another right-hand side.
    pub fn set_rhs(&mut self, id: StmtId, rhs: Rhs) {
        let &SSADef { id: value, typ, .. } = self.def(id);
        self.replace(id, Statement::Def(SSADef { id: value, typ, rhs }));
    }

    pub fn replace_uses(&mut self, value: SsaId, replacement: Atom) {
        self.edits += 1;
        let users = self.users(value);
        self.values[value].users.clear();
        self.values[value].use_count = 0;
        for user in users {
            for operand in self.statements[user].operands_mut().filter(|atom| **atom == value.into()) {
                *operand = replacement;
                if let Atom::Value(new) = replacement {
                    self.values[new].note_use(user);
                }
            }
        }
    }

    /// Removes a definition, and replaces every use of its value with `replacement`.
    pub fn replace_def(&mut self, id: StmtId, replacement: Atom) {
        let value = self.def(id).id;
        self.remove(id);
        self.replace_uses(value, replacement);
    }

    /// Moves the statements after this one into a new block, and returns that. The old block is left without a
    /// terminator.
    pub fn split_after(&mut self, id: StmtId) -> BlockId {
        self.split_before(self.next(id).expect("a terminator follows"))
    }

    /// As [`Function::split_after`], with the statement itself in the new block.
    pub fn split_before(&mut self, id: StmtId) -> BlockId {
        let (block, mut next) = (self.block_of(id), Some(id));
        let rest = self.add_block_after(block);
        while let Some(moved) = next {
            next = self.next(moved);
            self.move_to(moved, Position::End(rest));
        }
        for successor in self.distinct_successors(rest) {
            self.rename_predecessor(successor, block, rest);
        }
        rest
    }

    /// Splits an edge with a new block, and returns that block.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let between = self.add_block_after(from);
        self.set_cold(between, self.is_cold(from) || self.is_cold(to));
        self.insert(Position::End(between), Statement::Jump(to));
        self.retarget(from, to, between);
        self.rename_predecessor(to, from, between);
        between
    }

    /// Redirects every edge from `block` to `old` so that it goes to `new`. The caller must update the phis.
    pub fn retarget(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        let terminator = self.terminator(block);
        self.note_edit(terminator);
        for target in self.statements[terminator].targets_mut().iter_mut().filter(|target| **target == old) {
            *target = new;
        }
    }

    /// Replaces a block's terminator with one whose targets are among the old ones. The successors that it loses have
    /// their phis updated.
    pub fn set_terminator(&mut self, block: BlockId, terminator: Statement) {
        for left in self.distinct_successors(block) {
            if !terminator.targets().contains(&left) {
                self.retain_predecessors(left, |predecessor| predecessor != block);
            }
        }
        self.replace(self.terminator(block), terminator);
    }

    pub fn rename_predecessor(&mut self, block: BlockId, old: BlockId, new: BlockId) {
        for phi in self.phis(block).collect::<Vec<_>>() {
            self.inputs_mut(phi).iter_mut().filter(|input| input.0 == old).for_each(|input| input.0 = new);
        }
    }

    /// Removes the inputs of the block's phis whose predecessors `keep` rejects.
    pub fn retain_predecessors(&mut self, block: BlockId, keep: impl Fn(BlockId) -> bool) {
        for phi in self.phis(block).collect::<Vec<_>>() {
            let dropped: Vec<_> = self.inputs_mut(phi).extract_if(.., |input| !keep(input.0)).collect();
            for value in dropped.into_iter().filter_map(|input| input.1.as_value()) {
                self.values[value].use_count -= 1;
            }
        }
    }

    pub fn add_phi_input(&mut self, phi: StmtId, predecessor: BlockId, input: Atom) {
        self.inputs_mut(phi).push((predecessor, input));
        if let Atom::Value(value) = input {
            self.values[value].note_use(phi);
        }
    }

    fn note_edit(&mut self, id: StmtId) {
        *if self[id].is_terminator() { &mut self.graph_edits } else { &mut self.edits } += 1;
    }

    fn inputs_mut(&mut self, phi: StmtId) -> &mut Vec<(BlockId, Atom)> {
        self.edits += 1;
        match &mut self.statements[phi] {
            Statement::Def(SSADef { rhs: Rhs::Phi(inputs), .. }) => inputs,
            _ => panic!("{phi} is not a phi"),
        }
    }

    fn register(&mut self, id: StmtId) {
        let statement = &self.statements[id];
        self.size += 1;
        self.phi_count += usize::from(statement.is_phi());
        self.types_seen = self.types_seen.or(statement.as_def().map_or(Type::NEVER, |def| def.typ));
        self.ops_seen |= statement.as_op().map_or(0, |(op, _)| 1 << op as u8);
        // A second definition of a value does not replace the first as its origin, so the verifier can detect it.
        if let Some(def) = statement.as_def()
            && self.values[def.id].origin == Origin::Undefined
        {
            self.values[def.id].origin = Origin::Def(id);
        }
        for value in statement.uses() {
            self.values[value].note_use(id);
        }
    }

    fn unregister(&mut self, id: StmtId) {
        let statement = &self.statements[id];
        self.size -= 1;
        self.phi_count -= usize::from(statement.is_phi());
        if let Some(def) = statement.as_def()
            && self.values[def.id].origin == Origin::Def(id)
        {
            self.values[def.id].origin = Origin::Undefined;
        }
        for value in statement.uses() {
            self.values[value].use_count -= 1;
        }
    }

    fn link(&mut self, id: StmtId, position: Position) {
        let (block, previous, next) = match position {
            Position::Before(next) => (self.block_of(next), self.places[next].previous, Some(next)),
            Position::After(previous) => (self.block_of(previous), Some(previous), self.next(previous)),
            Position::Start(block) => (block, None, self.blocks[block].first),
            Position::End(block) => (block, self.last(block), None),
        };
        self.note_edit(id);
        self.places[id].block = Some(block);
        self.connect(block, previous, Some(id));
        self.connect(block, Some(id), next);
    }

    fn unlink(&mut self, id: StmtId) {
        let StatementPlace { previous, next, .. } = self.places[id];
        self.connect(self.block_of(id), previous, next);
        self.note_edit(id);
        self.places[id].block = None;
    }

    fn connect(&mut self, block: BlockId, previous: Option<StmtId>, next: Option<StmtId>) {
        match previous {
            Some(previous) => self.places[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.places[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }
}

impl ValueData {
    fn note_use(&mut self, user: StmtId) {
        self.use_count += 1;
        if self.users.last() != Some(&user) {
            self.users.push(user);
        }
    }
}
