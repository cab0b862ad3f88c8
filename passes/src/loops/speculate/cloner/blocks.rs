//! Clones blocks with their phis and terminators, and divides them into side-exit regions.

use irtool_ir::{Atom, BlockId, Effects, Op, Position, Rhs, SSADef, StmtId};

use super::Cloner;

impl Cloner<'_> {
    /// Fills the clone of a block. Its phis get their inputs later, when every block has been cloned.
    pub(super) fn clone_block(&mut self, block: BlockId, region_start: BlockId) {
        self.cursor.block = self.clones.block(block);
        self.cursor.is_appending = false;
        let sole_predecessor = self.sole_predecessor(block, region_start);
        let is_warmed = sole_predecessor.is_some_and(|from| self.always_follows_warm_block(from, block));
        self.function.set_cold(self.cursor.block, self.function.is_cold(block) && !is_warmed);

        let statements: Vec<StmtId> = self.function.statements(block).collect();
        let (phis, body) = statements.split_at(self.function.phis(block).count());
        self.find_resume_points(body, sole_predecessor);
        self.clone_phis(phis);
        for &id in body {
            self.cursor.resume_point = self.resume_points[id].expect("the block's resume points have been found");
            self.cursor.location = self.function.location(id);
            let is_terminator = self.function[id].is_terminator();
            if is_terminator || self.has_side_effect(id) {
                self.claim_guarded_values();
            }
            if is_terminator {
                self.clone_terminator(block, id);
            } else {
                self.clone_operation(id);
            }
        }
        self.last_blocks[block] = Some(self.cursor.block);
    }

    /// The only block from which the clone of a block can be reached, if there is only one.
    fn sole_predecessor(&self, block: BlockId, region_start: BlockId) -> Option<BlockId> {
        let may_have_entrance = block == region_start || self.general.loops.is_header(block);
        if may_have_entrance {
            return None;
        }
        let mut predecessors = self.general.cfg.predecessors(block).iter().filter(|&&from| self.has_edge(from, block));
        let first = *predecessors.next()?;
        predecessors.next().is_none().then_some(first)
    }

    /// Whether the clone of `from` is *warm* (not cold) and goes only to the clone of `block`, which is then warm too.
    fn always_follows_warm_block(&self, from: BlockId, block: BlockId) -> bool {
        let has_other_edge = self.general.cfg.successors(from).iter().any(|&to| to != block && self.has_edge(from, to));
        !has_other_edge && !self.function.is_cold(self.last_block(from))
    }

    /// A side-exit region starts at each join and after each side effect. Otherwise it continues from block to block.
    fn find_resume_points(&mut self, body: &[StmtId], sole_predecessor: Option<BlockId>) {
        let mut current = sole_predecessor.and_then(|from| self.resume_points[self.function.terminator(from)]);
        for &id in body {
            self.resume_points[id] = Some(current.unwrap_or(id));
            current = if self.has_side_effect(id) { None } else { self.resume_points[id] };
        }
    }

    /// Whether the general code must not repeat a statement after a side exit. That includes `concat`, because keeping
    /// its operand for a repetition would stop the string from growing in place.
    pub(super) fn has_side_effect(&self, id: StmtId) -> bool {
        let statement = &self.function[id];
        let effects = self.scope().facts_of(statement).effects;
        effects.intersects(Effects::WRITES | Effects::IO | Effects::YIELDS)
            || matches!(statement.as_op(), Some((Op::Concat, _)))
    }

    fn clone_phis(&mut self, phis: &[StmtId]) {
        for &phi in phis {
            let &SSADef { id: value, typ, .. } = self.function.def(phi);
            let clone = self.function.insert_def(Position::End(self.cursor.block), typ, Rhs::Phi(Vec::new()));
            if let Some(name) = self.function.name(value).map(str::to_owned) {
                self.function.set_name(clone, &name);
            }
            self.clones.values.insert(value, clone.into());
        }
        for &phi in phis {
            self.share(phi);
        }
    }

    fn clone_terminator(&mut self, block: BlockId, id: StmtId) {
        for &target in self.general.cfg.successors(block) {
            let is_back_edge = self.general.loops.contains(target, block);
            if self.is_cloned(target) && self.has_edge(block, target) && !is_back_edge {
                self.guard_before_loop(target);
            }
        }
        let mut clone = self.function[id].clone();
        for operand in clone.operands_mut() {
            *operand = self.clones.atom(*operand);
        }
        for target in clone.targets_mut() {
            *target = if self.has_edge(block, *target) { self.clones.block(*target) } else { self.side_exit() };
        }
        self.emit(clone);
    }

    /// Adds the phi inputs for the edges that leave a block's clone, whether they stay in the region or leave it.
    pub(super) fn add_phi_inputs_from(&mut self, block: BlockId) {
        for target in self.function.distinct_successors(block) {
            if self.has_edge(block, target) {
                let inputs = self.function.phi_inputs(block, target);
                let inputs = inputs.map(|(_, input)| self.clones.atom(input)).collect();
                self.add_phi_inputs(self.last_block(block), self.clones.block(target), inputs);
            }
        }
    }

    /// Gives each phi of `to` its input for the edge from `from`.
    pub(super) fn add_phi_inputs(&mut self, from: BlockId, to: BlockId, inputs: Vec<Atom>) {
        let phis: Vec<StmtId> = self.function.phis(to).collect();
        for (phi, input) in phis.into_iter().zip(inputs) {
            self.function.add_phi_input(phi, from, input);
        }
    }
}
