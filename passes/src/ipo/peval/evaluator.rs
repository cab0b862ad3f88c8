//! One attempt at one function. It evaluates versions from a worklist until no entry state needs generalising.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use irtool_ir::analysis::{Analyses, Analysis};
use irtool_ir::{Bodies, Function, Module, SsaId, Symbols, Type};
use irtool_runtime::Extern;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::clones::Specialization;
use super::feedback::Feedback;
use super::heap::PartialValue;
use super::residual::{ProgramPoint, ResidualCode};
use super::source_facts::SourceFacts;
use super::state::State;
use super::unfolding::CallContext;
use super::versions::{ENTRY_VERSION, MergePoint, Priority, SpecializationKey, Version, VersionId, VersionKey};
use crate::PassContext;

/// The limits that the pass's options of the same names set.
#[derive(Clone, Copy)]
pub struct Budget {
    pub size: usize,
    pub growth: usize,
    pub work: usize,
}

impl Budget {
    pub fn min(self, other: Budget) -> Budget {
        Budget {
            size: self.size.min(other.size),
            growth: self.growth.min(other.growth),
            work: self.work.min(other.work),
        }
    }
}

/// The error that ends an attempt.
pub struct OverBudget;

pub struct Evaluator<'a> {
    pub bodies: &'a Bodies,
    pub symbols: &'a mut Symbols,
    pub externs: &'a [Extern],
    /// The pass manager's cache. Read it through [`Evaluator::analysis`].
    pub analyses: RefCell<&'a mut Analyses>,
    pub facts: &'a SourceFacts,
    pub feedback: &'a mut Feedback,
    /// The budget of this attempt, whose `work` counts down.
    pub budget: Budget,
    pub records_binding_times: bool,
    pub code: ResidualCode,
    /// The context of the function itself, and then that of each unfolded call.
    pub contexts: IndexSet<CallContext, FxBuildHasher>,
    pub merge_points: IndexMap<ProgramPoint, MergePoint, FxBuildHasher>,
    pub versions: Vec<Version>,
    /// The versions that are new or have been generalised, and so must be evaluated.
    pub worklist: BTreeSet<(Priority, VersionId)>,
    /// How often a path has indexed static data, or followed a reference between virtual objects.
    pub static_reads: usize,
}

impl<'a> Evaluator<'a> {
    /// `params` are the parameter types of the residual function.
    pub fn new(
        module: &'a mut Module,
        context: &'a mut PassContext<'_>,
        facts: &'a SourceFacts,
        feedback: &'a mut Feedback,
        budget: Budget,
        params: &[Type],
    ) -> Evaluator<'a> {
        Evaluator {
            bodies: &module.bodies,
            symbols: &mut module.symbols,
            externs: context.externs,
            analyses: RefCell::new(context.analyses),
            facts,
            feedback,
            budget,
            records_binding_times: false,
            code: ResidualCode::new(params),
            contexts: IndexSet::default(),
            merge_points: IndexMap::default(),
            versions: Vec::new(),
            worklist: BTreeSet::new(),
            static_reads: 0,
        }
    }

    pub fn analysis<A: Analysis>(&self, function: &Function) -> Rc<A> {
        self.analyses.borrow_mut().get(function)
    }

    /// Charges work to the budget. Emitted statements are charged too, since one step can materialise a whole heap.
    pub fn spend(&mut self, work: usize) -> Result<(), OverBudget> {
        let uncharged = std::mem::take(&mut self.code.uncharged);
        self.budget.work = self.budget.work.saturating_sub(work + 2 * uncharged);
        if self.budget.work == 0 { Err(OverBudget) } else { Ok(()) }
    }

    pub fn run_to_fixed_point(&mut self, specialization: &Specialization) -> Result<(), OverBudget> {
        self.add_entry_version(specialization);
        self.walk(ENTRY_VERSION)?;
        while let Some((_, version)) = self.worklist.pop_first() {
            self.walk(version)?;
        }
        Ok(())
    }

    fn add_entry_version(&mut self, specialization: &Specialization) {
        let keys = specialization.constants.iter().map(|constant| constant.map(SpecializationKey::Const));
        let outermost = CallContext { function: specialization.source, call: None, arguments: keys.collect() };
        let (context, _) = self.contexts.insert_full(outermost);
        let source = self.body(context);

        let arguments = specialization.source_arguments(self.code.params()).into_iter().map(PartialValue::from_atom);
        let arguments: FxHashMap<SsaId, PartialValue> = source.params().iter().copied().zip(arguments).collect();
        let point = ProgramPoint { context, id: source.first_after_phis(source.entry()) };
        let values = self.merge_point(point).live.iter().map(|live| arguments[&live.value]).collect();
        self.versions.push(Version::new(point, State { values, ..State::default() }, VersionKey::default()));
    }
}
