//! Rules about reference counts in flat form. A function gives up each reference that it acquires exactly once, and it
//! uses no value that may have been freed.
//!
//! A value may be used while the function *owns* a reference to it, or while it is *borrowed* from something that keeps
//! it alive. A parameter is borrowed from the caller. A loaded value is borrowed from the memory that it was read from,
//! and that *loan* ends when the memory may be written. The result of a `cast` or an `assume` is an alias of its
//! operand. A phi that is marked with `borrow` takes over the loans of its inputs.
//!
//! All the edges into a block must bring the same owned references. A loan survives only if every edge brings one,
//! and it then depends on all that each of them depends on.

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

/// Which loans are derived from which. A walk carries a support across only one back edge, so a chain of borrowing phis
/// would need a walk for each phi. Solving this graph between two walks carries it along the whole chain at once.
#[derive(Default)]
struct LoanGraph {
    /// All that each value's loan is known to depend on.
    loans: FxHashMap<Atom, Loan>,
    /// For each borrowed value, the values that take over its loan.
    heirs: FxHashMap<Atom, SmallVec<[Atom; 2]>>,
}

impl LoanGraph {
    /// Gives each loan the supports of the loans that it is derived from.
    fn solve(&mut self) {
        let heirs = std::mem::take(&mut self.heirs);
        let mut pending: Vec<(Atom, Loan)> = self.loans.iter().map(|(&value, loan)| (value, loan.clone())).collect();
        while let Some((value, supports)) = pending.pop() {
            for &heir in heirs.get(&value).into_iter().flatten() {
                let loan = self.loans.entry(heir).or_default();
                let known = loan.len();
                if add_supports(loan, &supports) {
                    pending.push((heir, Loan::from_slice(&loan[known..])));
                }
            }
        }
    }
}

struct Checker<'a> {
    scope: Scope<'a>,
    modref: &'a ModRef,
    references: References<'a>,
}

struct Violation {
    rule: Rule,
    statement: StmtId,
    message: String,
}

fn violation<T>(rule: Rule, statement: StmtId, message: String) -> Result<T, Violation> {
    Err(Violation { rule, statement, message })
}

/// Reports only the first violation, since the others would follow from it.
pub(super) fn check(modref: &ModRef, report: &mut Report<'_, '_>) {
    let cfg = Cfg::new(report.scope.function);
    let checker = Checker { scope: report.scope, modref, references: References::new(report.scope, &cfg) };
    if let Err(Violation { rule, statement, message }) = checker.check_function(&cfg) {
        report.error(rule, statement, message);
    }
}

impl Checker<'_> {
    fn name(&self, atom: Atom) -> String {
        atom.as_value()
            .map_or("a string constant".into(), |value| format!("`{}`", value_name(self.scope.function, value)))
    }

    fn check_function(&self, cfg: &Cfg) -> Result<(), Violation> {
        let can_die = |value: SsaId| self.references.root(value).is_some() && !self.references.origin(value).is_pinned;
        let liveness = Liveness::new(self.scope.function, cfg, can_die);
        let mut entering = SecondaryMap::new();
        let mut graph = LoanGraph::default();
        while self.walk(cfg, &liveness, &mut entering, &mut graph)? {
            graph.solve();
        }
        Ok(())
    }

    /// Checks every block once. Returns whether a loan has weakened at a loop header, so that another walk is needed.
    fn walk(
        &self,
        cfg: &Cfg,
        liveness: &Liveness,
        entering: &mut SecondaryMap<BlockId, Option<Holdings>>,
        graph: &mut LoanGraph,
    ) -> Result<bool, Violation> {
        let function = self.scope.function;
        let mut is_stale = false;
        for &block in cfg.order() {
            let mut held = entering[block].clone().unwrap_or_default();
            self.check_block(block, liveness, &mut held, graph)?;
            for next in function.distinct_successors(block) {
                let live = liveness.live_in(next).iter().filter_map(|&value| self.references.root(value)).collect();
                let arriving = self.cross(block, next, held.clone(), &live, graph)?;
                if let Some(first) = &mut entering[next] {
                    let has_weakened = self.meet(first, &arriving, function.terminator(block))?;
                    is_stale |= has_weakened && cfg.is_back_edge(block, next);
                } else {
                    entering[next] = Some(arriving);
                }
            }
        }
        Ok(is_stale)
    }

    /// Each loan is forgotten at its value's last use, so that the loans which a write must check stay few.
    fn check_block(
        &self,
        block: BlockId,
        liveness: &Liveness,
        held: &mut Holdings,
        graph: &mut LoanGraph,
    ) -> Result<(), Violation> {
        let function = self.scope.function;
        let end = function.terminator(block);
        let uses = function.statements(block).flat_map(|id| function[id].uses().map(move |value| (value, id)));
        let later_uses = liveness.live_out(function, block).into_iter().map(|value| (value, end));
        let last_uses: FxHashMap<Atom, StmtId> =
            uses.chain(later_uses).filter_map(|(value, id)| Some((self.references.root(value)?, id))).collect();

        for id in function.statements(block).filter(|&id| !function[id].is_phi()) {
            self.check_operands(id, held)?;
            self.apply_result(id, held, graph)?;
            let result = function[id].as_def().map(|def| def.id);
            for root in function[id].uses().chain(result).filter_map(|value| self.references.root(value)) {
                if id != end && last_uses.get(&root).is_none_or(|&last| last == id) {
                    held.borrowed.swap_remove(&root);
                }
            }
        }
        Ok(())
    }

    fn require_alive(&self, atom: Atom, held: &Holdings, id: StmtId) -> Result<(), Violation> {
        let Origin { root: Some(root), is_pinned: false } = self.references.origin(atom) else { return Ok(()) };
        if held.owned.contains_key(&root) || held.borrowed.contains_key(&root) {
            return Ok(());
        }
        violation(Rule::UseAfterRelease, id, format!("{} may have been freed", self.name(atom)))
    }

    fn consume(&self, atom: Atom, held: &mut Holdings, id: StmtId) -> Result<(), Violation> {
        let Some(root) = self.references.root(atom) else { return Ok(()) };
        let Some(count) = held.owned.get_mut(&root) else {
            let message = format!("this gives up {}, which is not owned", self.name(atom));
            return violation(Rule::DoubleRelease, id, message);
        };
        *count -= 1;
        if *count == 0 {
            held.owned.swap_remove(&root);
            held.borrowed.retain(|_, loan| !loan.contains(&Support::Owned(root)));
        }
        Ok(())
    }

    /// A borrowed operand must stay alive through all of the statement's effects, so it is checked after them.
    fn check_operands(&self, id: StmtId, held: &mut Holdings) -> Result<(), Violation> {
        let statement = &self.scope.function[id];
        if statement.operands().all(|operand| self.references.root(operand).is_none()) {
            self.end_loans(statement, held);
            return Ok(());
        }
        let operands = || statement.operands().zip(self.scope.expected(statement));
        for (consumed, _) in operands().filter(|(_, expected)| expected.is_consumed()) {
            self.consume(consumed, held, id)?;
        }
        self.end_loans(statement, held);
        for (borrowed, _) in operands().filter(|(_, expected)| !expected.is_consumed()) {
            self.require_alive(borrowed, held, id)?;
        }
        Ok(())
    }

    /// Ends the loans from memory that a statement may write.
    fn end_loans(&self, statement: &Statement, held: &mut Holdings) {
        if held.borrowed.is_empty() || !self.modref.may_write_any(self.scope, statement) {
            return;
        }
        let is_broken = |support: &Support| match *support {
            Support::Unwritten(region) => self.modref.may_write(self.scope, statement, region),
            Support::Owned(_) => false,
        };
        held.borrowed.retain(|_, loan| !loan.iter().any(is_broken));
    }

    /// Records the reference or the loan that a statement gives. A `return` must leave nothing owned.
    fn apply_result(&self, id: StmtId, held: &mut Holdings, graph: &mut LoanGraph) -> Result<(), Violation> {
        let statement = &self.scope.function[id];
        if let Some((Op::Retain, &[value])) = statement.as_op() {
            if let Some(root) = self.references.root(value) {
                *held.owned.entry(root).or_default() += 1;
            }
        } else if let Some(result) = self.new_reference(statement) {
            if statement.is(Traits::BORROWED) {
                let memory = self.modref.region_loaded(self.scope, statement).map(Support::Unwritten);
                let loan = self.loan(result, memory, statement.operands(), held, graph);
                held.borrowed.insert(result, loan);
            } else {
                *held.owned.entry(result).or_default() += 1;
            }
        } else if let Statement::Return(_) = statement
            && let Some((&kept, _)) = held.owned.first()
        {
            return violation(Rule::Leak, id, format!("{} is still owned", self.name(kept)));
        }
        Ok(())
    }

    /// The result of a statement, if it is a counted reference that is neither an alias nor pinned.
    fn new_reference(&self, statement: &Statement) -> Option<Atom> {
        let result = Atom::from(statement.as_def()?.id);
        let origin = self.references.origin(result);
        (origin.root == Some(result) && !origin.is_pinned).then_some(result)
    }

    /// The loan of `value`. It lasts while the memory is unwritten and every source is alive. Each source is alive now.
    fn loan(
        &self,
        value: Atom,
        memory: Option<Support>,
        sources: impl IntoIterator<Item = Atom>,
        held: &Holdings,
        graph: &mut LoanGraph,
    ) -> Loan {
        let loan = graph.loans.entry(value).or_default();
        add_supports(loan, memory.as_slice());
        for operand in sources {
            let Origin { root: Some(source), is_pinned: false } = self.references.origin(operand) else { continue };
            if held.owned.contains_key(&source) {
                add_supports(loan, &[Support::Owned(source)]);
            } else {
                add_supports(loan, &held.borrowed[&source]);
                graph.heirs.entry(source).or_default().push(value);
            }
        }
        loan.clone()
    }

    /// Follows an edge, on which the phis consume or borrow their inputs. Only the loans of `live` values are kept.
    fn cross(
        &self,
        from: BlockId,
        to: BlockId,
        mut held: Holdings,
        live: &FxHashSet<Atom>,
        graph: &mut LoanGraph,
    ) -> Result<Holdings, Violation> {
        let function = self.scope.function;
        let end = function.terminator(from);
        let owning_phis = || function.phi_inputs(from, to).filter(|&(phi, _)| self.references.is_owning_phi(phi));
        let borrowing_phis = || function.phi_inputs(from, to).filter(|&(phi, _)| self.references.is_borrowing_phi(phi));
        for (_, input) in owning_phis() {
            self.consume(input, &mut held, end)?;
        }
        // The phis act at once, so every input's loan is read before any phi's is written.
        let mut loans = Vec::new();
        for (phi, input) in borrowing_phis() {
            self.require_alive(input, &held, end)?;
            loans.push((Atom::from(phi), self.loan(phi.into(), None, [input], &held, graph)));
        }
        held.borrowed.retain(|root, _| live.contains(root));
        for (phi, loan) in loans {
            if held.owned.contains_key(&phi) {
                return self.still_owned(phi, end);
            }
            held.borrowed.insert(phi, loan);
        }
        for (phi, _) in owning_phis() {
            if held.owned.insert(phi.into(), 1).is_some() {
                return self.still_owned(phi.into(), end);
            }
        }
        Ok(held)
    }

    fn still_owned<T>(&self, phi: Atom, end: StmtId) -> Result<T, Violation> {
        violation(Rule::Leak, end, format!("{} is still owned when it gets its next value", self.name(phi)))
    }

    /// Merges the holdings of another edge into those of a block. Returns whether a loan is lost or weakened.
    fn meet(&self, first: &mut Holdings, arriving: &Holdings, end: StmtId) -> Result<bool, Violation> {
        let differs = |root: &&Atom| first.owned.get(*root) != arriving.owned.get(*root);
        if let Some(&root) = first.owned.keys().chain(arriving.owned.keys()).find(differs) {
            let message = format!("the paths that meet after this differ in whether they own {}", self.name(root));
            return violation(Rule::Leak, end, message);
        }
        let mut has_weakened = false;
        first.borrowed.retain(|root, loan| {
            let other = arriving.borrowed.get(root);
            has_weakened |= other.is_none_or(|other| add_supports(loan, other));
            other.is_some()
        });
        Ok(has_weakened)
    }
}

/// Returns whether any of them is new.
fn add_supports(loan: &mut Loan, supports: &[Support]) -> bool {
    let before = loan.len();
    for support in supports {
        if !loan.contains(support) {
            loan.push(*support);
        }
    }
    loan.len() > before
}
