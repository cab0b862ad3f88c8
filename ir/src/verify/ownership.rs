//! Rules about reference counts in flat form. A function gives up each reference that it acquires exactly once, and it
//! uses no value that may have been freed.
//!
//! A value may be used while the function *owns* a reference to it, or while it is *borrowed* from something that keeps
//! it alive. A parameter is borrowed from the caller. A loaded value is borrowed from the memory that it was read from,
//! and that *loan* ends when the memory may be written. The result of a `cast` or an `assume` is an alias of its
//! operand.
//!
//! All the edges into a block must bring the same owned references. A loan survives only if every edge brings it.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::flow::value_name;
use super::{Report, Rule};
use crate::analysis::{Cfg, Liveness, ModRef, Origin, References, Region};
use crate::{Atom, BlockId, Op, Scope, SsaId, Statement, StmtId, Traits};

/// A condition that a loan depends on: that some memory is not written, or that some value stays owned.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Support {
    Unwritten(Region),
    Owned(Atom),
}

type Loan = SmallVec<[Support; 2]>;

#[derive(Clone, Default)]
struct Holdings {
    owned: IndexMap<Atom, usize, FxBuildHasher>,
    /// The loans that can end, for the values that are still live.
    borrowed: IndexMap<Atom, Loan, FxBuildHasher>,
}

struct Checker<'a> {
    scope: Scope<'a>,
    modref: &'a ModRef,
    references: References<'a>,
}

type Breach = (Rule, StmtId, String);

/// Reports only the first violation, since the others would follow from it.
pub(super) fn check(modref: &ModRef, report: &mut Report<'_, '_>) {
    let cfg = Cfg::new(report.scope.function);
    let checker = Checker { scope: report.scope, modref, references: References::new(report.scope, &cfg) };
    if let Err((rule, id, message)) = checker.settle(&cfg) {
        report.error(rule, id, message);
    }
}

impl Checker<'_> {
    fn name(&self, atom: Atom) -> String {
        atom.as_value()
            .map_or("a string constant".into(), |value| format!("`{}`", value_name(self.scope.function, value)))
    }

    fn settle(&self, cfg: &Cfg) -> Result<(), Breach> {
        let can_die = |value: SsaId| self.references.root(value).is_some() && !self.references.origin(value).is_pinned;
        let (liveness, mut entering) = (Liveness::new(self.scope.function, cfg, can_die), SecondaryMap::new());
        while self.walk(cfg, &liveness, &mut entering)? {}
        Ok(())
    }

    /// Checks every block once. Returns whether a loop header has lost a loan, so that another walk is needed.
    fn walk(
        &self,
        cfg: &Cfg,
        liveness: &Liveness,
        entering: &mut SecondaryMap<BlockId, Option<Holdings>>,
    ) -> Result<bool, Breach> {
        let (function, mut last_uses, mut is_stale) =
            (self.scope.function, FxHashMap::<Atom, StmtId>::default(), false);
        for &block in cfg.order() {
            let end = function.terminator(block);
            let mut held = entering[block].clone().unwrap_or_default();
            let uses = function.statements(block).flat_map(|id| function[id].uses().map(move |value| (value, id)));
            let later = liveness.live_out(function, block).into_iter().map(|value| (value, end));
            last_uses.clear();
            last_uses.shrink_to(64);
            last_uses.extend(uses.chain(later).filter_map(|(value, id)| Some((self.references.root(value)?, id))));
            for id in function.statements(block).filter(|&id| !function[id].is_phi()) {
                self.step(id, &mut held)?;
                let result = function[id].as_def().map(|def| def.id);
                for root in function[id].uses().chain(result).filter_map(|value| self.references.root(value)) {
                    if id != end && last_uses.get(&root).is_none_or(|&last| last == id) {
                        held.borrowed.swap_remove(&root);
                    }
                }
            }
            for next in function.distinct_successors(block) {
                let live = liveness.live_in(next).iter().filter_map(|&value| self.references.root(value)).collect();
                let arriving = self.cross(block, next, held.clone(), &live)?;
                match &mut entering[next] {
                    Some(first) => is_stale |= self.meet(first, &arriving, end)? && cfg.is_back_edge(block, next),
                    none => *none = Some(arriving),
                }
            }
        }
        Ok(is_stale)
    }

    fn require_alive(&self, atom: Atom, held: &Holdings, id: StmtId) -> Result<(), Breach> {
        let Origin { root: Some(root), is_pinned: false } = self.references.origin(atom) else { return Ok(()) };
        if held.owned.contains_key(&root) || held.borrowed.contains_key(&root) {
            return Ok(());
        }
        Err((Rule::UseAfterRelease, id, format!("{} may have been freed", self.name(atom))))
    }

    fn consume(&self, atom: Atom, held: &mut Holdings, id: StmtId) -> Result<(), Breach> {
        let Some(root) = self.references.root(atom) else { return Ok(()) };
        match held.owned.get_mut(&root) {
            None => {
                return Err((
                    Rule::DoubleRelease,
                    id,
                    format!("this gives up {}, which is not owned", self.name(atom)),
                ));
            }
            Some(1) => {
                held.owned.swap_remove(&root);
                held.borrowed.retain(|_, loan| !loan.contains(&Support::Owned(root)));
            }
            Some(count) => *count -= 1,
        }
        Ok(())
    }

    fn step(&self, id: StmtId, held: &mut Holdings) -> Result<(), Breach> {
        let statement = &self.scope.function[id];
        let operands = || statement.operands().zip(self.scope.expected(statement));
        let has_counted = statement.operands().any(|operand| self.references.root(operand).is_some());
        for (consumed, _) in
            has_counted.then(operands).into_iter().flatten().filter(|(_, expected)| expected.is_consumed())
        {
            self.consume(consumed, held, id)?;
        }
        if !held.borrowed.is_empty() && self.modref.may_write_any(self.scope, statement) {
            let ends = |support: &Support| matches!(*support, Support::Unwritten(region) if self.modref.may_write(self.scope, statement, region));
            held.borrowed.retain(|_, loan| !loan.iter().any(ends));
        }
        // A borrowed operand must stay alive through all of the statement's effects.
        for (borrowed, _) in
            has_counted.then(operands).into_iter().flatten().filter(|(_, expected)| !expected.is_consumed())
        {
            self.require_alive(borrowed, held, id)?;
        }
        let result = statement.as_def().map(|def| (Atom::from(def.id), self.references.origin(def.id)));
        match (statement.as_op(), result.filter(|(own, origin)| origin.root == Some(*own) && !origin.is_pinned)) {
            (Some((Op::Retain, &[value])), _) => {
                self.references.root(value).into_iter().for_each(|root| *held.owned.entry(root).or_default() += 1)
            }
            (Some((op, _)), Some((own, _))) if op.is(Traits::BORROWED) => {
                _ = held.borrowed.insert(own, self.loan(statement, held))
            }
            (_, Some((own, _))) => _ = held.owned.insert(own, 1 + held.owned.get(&own).unwrap_or(&0)),
            _ => {}
        }
        match (statement, held.owned.first()) {
            (Statement::Return(_), Some((&kept, _))) => {
                Err((Rule::Leak, id, format!("{} is still owned", self.name(kept))))
            }
            _ => Ok(()),
        }
    }

    fn loan(&self, read: &Statement, held: &Holdings) -> Loan {
        let mut loan: Loan = self.modref.region_loaded(self.scope, read).map(Support::Unwritten).into_iter().collect();
        for source in read
            .operands()
            .map(|atom| self.references.origin(atom))
            .filter(|origin| !origin.is_pinned)
            .filter_map(|origin| origin.root)
        {
            let own = [Support::Owned(source)];
            let supports = if held.owned.contains_key(&source) { &own[..] } else { &held.borrowed[&source] };
            loan.extend(supports.iter().copied().filter(|support| !loan.contains(support)).collect::<Loan>());
        }
        loan
    }

    /// Follows an edge, on which the phis consume their inputs. Only the loans of `live` values are kept.
    fn cross(
        &self,
        from: BlockId,
        to: BlockId,
        mut held: Holdings,
        live: &FxHashSet<Atom>,
    ) -> Result<Holdings, Breach> {
        let (function, end) = (self.scope.function, self.scope.function.terminator(from));
        let phis = || function.phi_inputs(from, to).filter(|input| self.references.root(input.0).is_some());
        phis().try_for_each(|(_, input)| self.consume(input, &mut held, end))?;
        held.borrowed.retain(|root, _| live.contains(root));
        for (phi, _) in phis() {
            if held.owned.insert(phi.into(), 1).is_some() {
                return Err((
                    Rule::Leak,
                    end,
                    format!("{} is still owned when it gets its next value", self.name(phi.into())),
                ));
            }
        }
        Ok(held)
    }

    /// Merges the holdings of another edge into those of a block. Returns whether a loan is lost.
    fn meet(&self, first: &mut Holdings, arriving: &Holdings, end: StmtId) -> Result<bool, Breach> {
        let differs = |root: &&Atom| first.owned.get(*root) != arriving.owned.get(*root);
        if let Some(&root) = first.owned.keys().chain(arriving.owned.keys()).find(differs) {
            return Err((
                Rule::Leak,
                end,
                format!("the paths that meet after this differ in whether they own {}", self.name(root)),
            ));
        }
        let loans = first.borrowed.len();
        first.borrowed.retain(|root, loan| arriving.borrowed.get(root) == Some(loan));
        Ok(first.borrowed.len() < loans)
    }
}
