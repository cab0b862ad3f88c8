//! Attributes the work of a run to the loops and functions of the source, and each call of the runtime to the line and
//! the block that cause it.
//!
//! A statement belongs to the innermost loop of the source that is around it or around a call that it was inlined at.
//! Failing that, it belongs to the function that it now stands in. A function of the language's prelude has no lines, so
//! its work is divided among its callers in proportion to their calls, as gprof does.

use indexmap::IndexMap;
use irtool_ir::analysis::{Analyses, CallGraph, Loops};
use irtool_ir::{FuncId, Function, Op, StmtId};
use irtool_runtime::Extern;
use rustc_hash::FxHashMap;

use super::costs::calls_of;
use super::marks::{Mark, Marks};
use super::names::{Names, Region};
use super::run::Counts;
use super::sizes::Sizes;
use super::{CalleeKind, RuntimeCall, Spot};

/// Calls with a smaller share of the work are left out.
const LEAST_SHARE: f64 = 0.001;

/// The work of a run, in estimated machine operations.
pub struct Work {
    pub total: f64,
    pub regions: IndexMap<Region, RegionWork>,
}

#[derive(Clone, Default)]
pub struct RegionWork {
    /// That of the inline code and of the calls together.
    pub cost: f64,
    calls: IndexMap<CallKey, CallWork>,
}

/// The clones of a statement, and the like statements of one line, are reported together.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CallKey {
    name: String,
    kind: CalleeKind,
    /// The operation whose code makes the call.
    op: Op,
    origin: Origin,
}

/// What in the source causes a call.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Origin {
    line: usize,
    at: Option<Spot>,
    mark: Mark,
}

#[derive(Clone, Copy, Default)]
struct CallWork {
    count: f64,
    cost: f64,
    /// The sum over all the calls of the length of the list, and of the longest text.
    items: f64,
    units: f64,
    /// Whether this is a proportion of the work of a prelude function with several callers.
    is_estimate: bool,
}

impl CallWork {
    fn add(&mut self, more: CallWork, proportion: f64) {
        self.count += more.count * proportion;
        self.cost += more.cost * proportion;
        self.items += more.items * proportion;
        self.units += more.units * proportion;
        self.is_estimate |= more.is_estimate || proportion < 1.0;
    }
}

impl RegionWork {
    /// Adds a proportion of other work, all of whose calls have this origin.
    fn add(&mut self, more: &RegionWork, proportion: f64, origin: &Origin) {
        self.cost += more.cost * proportion;
        for (key, &work) in &more.calls {
            self.calls.entry(CallKey { origin: origin.clone(), ..key.clone() }).or_default().add(work, proportion);
        }
    }

    /// The calls that matter, the costliest first.
    pub fn runtime_calls(&self, total: f64) -> Vec<RuntimeCall> {
        let mut calls: Vec<_> = self.calls.iter().filter(|(_, work)| work.cost >= LEAST_SHARE * total).collect();
        calls.sort_by(|(_, first), (_, second)| second.cost.total_cmp(&first.cost));
        let describe = |(key, work): (&CallKey, &CallWork)| {
            let mean = |sum: f64| Some((sum / work.count).round() as u64).filter(|&mean| mean > 0);
            let info = key.op.info();
            RuntimeCall {
                name: key.name.clone(),
                kind: key.kind,
                operation: info.name,
                meaning: (key.name == info.name)
                    .then(|| info.meaning.split_inclusive(". ").next())
                    .flatten()
                    .map(str::trim),
                count: work.count.round() as u64,
                estimated: work.is_estimate,
                share: Some(super::share(work.cost, total)),
                at: key.origin.at.clone(),
                block: key.origin.mark.block.clone(),
                operand: key.origin.mark.operand.clone(),
                list_length: mean(work.items),
                text_length: mean(work.units),
            }
        };
        calls.into_iter().map(describe).collect()
    }
}

struct Attribution<'a> {
    names: Names<'a>,
    marks: &'a Marks,
    counts: &'a Counts,
    externs: &'a [Extern],
    /// How often each function has been called by the module's own code.
    entries: FxHashMap<FuncId, u64>,
    /// The work of each function that has no lines.
    preludes: FxHashMap<FuncId, RegionWork>,
    regions: IndexMap<Region, RegionWork>,
}

/// `names` is for the module that has run.
pub fn attribute(names: Names<'_>, marks: &Marks, counts: &Counts, externs: &[Extern]) -> Work {
    let module = &*counts.module;
    let mut entries: FxHashMap<FuncId, u64> = FxHashMap::default();
    for (&(func, id), metering) in &counts.statements {
        if let Some((callee, _)) = module.bodies[func][id].as_call() {
            *entries.entry(callee).or_default() += metering.runs;
        }
    }
    let mut attribution = Attribution {
        names,
        marks,
        counts,
        externs,
        entries,
        preludes: FxHashMap::default(),
        regions: IndexMap::new(),
    };
    for &func in CallGraph::new(module).bottom_up().iter().flatten() {
        match names.title(func) {
            Some(title) => attribution.add_function(&module.bodies[func], title),
            None => attribution.add_prelude_function(&module.bodies[func]),
        }
    }
    let regions = attribution.regions;
    Work { total: regions.values().map(|work| work.cost).sum(), regions }
}

impl Attribution<'_> {
    fn add_prelude_function(&mut self, function: &Function) {
        let mut all = RegionWork::default();
        for (work, proportion) in function.all_statements().flat_map(|id| self.work_of(function, id)) {
            all.add(&work, proportion, &Origin::default());
        }
        self.preludes.insert(function.id, all);
    }

    fn add_function(&mut self, function: &Function, title: String) {
        let names = self.names;
        let loops = Analyses::default().get::<Loops>(function);
        let is_located = |&id: &StmtId| names.has_spot((function.id, id));
        // A statement that a pass has added, such as a `release`, goes with its neighbours.
        let mut located = function.all_statements().find(is_located);
        for block in function.blocks() {
            located = function.statements(block).find(is_located).or(located);
            for id in function.statements(block) {
                located = Some(id).filter(is_located).or(located);
                for (work, proportion) in self.work_of(function, id) {
                    let site = (function.id, located.unwrap_or(id));
                    let region =
                        names.loop_around(site, &loops).unwrap_or_else(|| Region::Body { title: title.clone() });
                    let origin =
                        if work.calls.is_empty() { Origin::default() } else { self.origin(function, id, site.1) };
                    self.regions.entry(region).or_default().add(&work, proportion, &origin);
                }
            }
        }
    }

    /// The statement's own work, and then that of a prelude function which it calls, each with the proportion that is its.
    fn work_of(&self, function: &Function, id: StmtId) -> Vec<(RegionWork, f64)> {
        let Some(metering) = self.counts.statements.get(&(function.id, id)) else { return Vec::new() };
        let no_sizes = Sizes::default();
        let sizes = self.counts.sizes.get(&(function.id, id)).unwrap_or(&no_sizes);
        let mut own = RegionWork { cost: metering.operations as f64, ..RegionWork::default() };
        if let Some((op, _)) = function[id].as_op() {
            for calls in calls_of(&function[id], metering, sizes, &self.counts.module, self.externs) {
                let items = calls.count * sizes.list.unwrap_or(0.0);
                let units = calls.count * sizes.texts.iter().copied().fold(0.0, f64::max);
                let work = CallWork { count: calls.count, cost: calls.cost, items, units, is_estimate: false };
                let key = CallKey { name: calls.name, kind: calls.kind, op, origin: Origin::default() };
                own.cost += work.cost;
                own.calls.entry(key).or_default().add(work, 1.0);
            }
        }
        let of_callee = function[id].as_call().and_then(|(callee, _)| {
            let work = self.preludes.get(&callee)?.clone();
            Some((work, metering.runs as f64 / self.entries[&callee] as f64))
        });
        [(own, 1.0)].into_iter().chain(of_callee).collect()
    }

    /// `located` is the statement itself, or its nearest neighbour that has a line.
    fn origin(&self, function: &Function, id: StmtId, located: StmtId) -> Origin {
        let (line, at) = self.names.spot((function.id, located)).unzip();
        let mark = self.marks.find(&self.names.module.symbols, function.location(id));
        Origin { line: line.unwrap_or(0), at, mark: mark.cloned().unwrap_or_default() }
    }
}
