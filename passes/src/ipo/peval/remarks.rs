//! The events that the evaluator records beside the residual code, and the remarks that are made from them.
//!
//! An event belongs to a residual block, so the events of abandoned code are never reported.

use indexmap::{IndexMap, IndexSet};
use irtool_ir::analysis::{Cfg, Node};
use irtool_ir::text::Name;
use irtool_ir::{Atom, FuncId, LocId, SsaId, StmtId};

use super::binding_times::BindingTime;
use super::evaluator::Evaluator;
use super::feedback::BlowUpCause;
use super::link::Linked;
use super::residual::ProgramPoint;

#[derive(Clone, Copy)]
pub enum Event {
    /// An allocation made a virtual object.
    Virtualized,
    Materialized {
        allocated_at: ProgramPoint,
        reason: EscapeReason,
    },
    Unfolded(FuncId),
    ReadConstantList,
    /// A value of the source got this binding time.
    Bound(SsaId, BindingTime),
}

/// Why a virtual object has to be materialised.
#[derive(Clone, Copy)]
pub enum EscapeReason {
    Returned,
    Passed,
    Stored,
    Indexed,
    Used,
    Merged,
    Referenced,
}

impl EscapeReason {
    fn describe(self) -> &'static str {
        match self {
            EscapeReason::Returned => "it is returned",
            EscapeReason::Passed => "it is passed to a call that is not unfolded",
            EscapeReason::Stored => "it is stored in memory",
            EscapeReason::Indexed => "it is indexed by a dynamic value",
            EscapeReason::Used => "an operation needs the object itself",
            EscapeReason::Merged => "it merges with a different value from another path",
            EscapeReason::Referenced => "an object that refers to it is allocated",
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct Remark {
    pub location: Option<LocId>,
    pub text: String,
}

/// A statement of the user's own code, whichever context it is evaluated in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct UserStatement {
    function: FuncId,
    id: StmtId,
}

/// What has become of the virtual objects of one allocating statement.
struct Allocation {
    point: ProgramPoint,
    /// Where and why the objects are materialised.
    escapes: IndexSet<String>,
}

impl Evaluator<'_> {
    pub fn events(&self, linked: &Linked) -> impl Iterator<Item = (Event, ProgramPoint)> {
        linked.blocks.iter().flat_map(|&block| &self.code.blocks[block].events).copied()
    }

    /// Whether the evaluator has done anything that the simpler passes would not.
    pub fn has_gained(&self, linked: &Linked) -> bool {
        self.events(linked).any(|(event, _)| !matches!(event, Event::Bound(..)))
    }

    /// The remarks on a successful attempt, without duplicates.
    pub fn remarks(&self, linked: &Linked) -> Vec<Remark> {
        let mut remarks = IndexSet::new();
        for (event, point) in self.events(linked) {
            let text = match event {
                Event::Unfolded(callee) if !self.symbols.funcs[callee].inline => {
                    format!("unfolded {}", Name('@', &self.symbols.funcs[callee].name))
                }
                Event::ReadConstantList => "read a constant list at compile time".into(),
                _ => continue,
            };
            remarks.insert(self.remark_at(point, text));
        }
        for allocation in self.allocations(linked) {
            remarks.extend(self.remarks_on_allocation(allocation));
        }
        remarks.extend(self.remarks_on_loops(linked));
        remarks.into_iter().collect()
    }

    fn allocations(&self, linked: &Linked) -> impl Iterator<Item = Allocation> {
        let mut allocations: IndexMap<UserStatement, Allocation> = IndexMap::new();
        for (event, point) in self.events(linked) {
            let (allocated_at, escape) = match event {
                Event::Virtualized => (point, None),
                Event::Materialized { allocated_at, reason } => {
                    let place = self.user_location(point).map(|id| format!(" at {}", self.symbols.locations[id]));
                    (allocated_at, Some(format!("{}, because {}", place.unwrap_or_default(), reason.describe())))
                }
                _ => continue,
            };
            let new = Allocation { point: allocated_at, escapes: IndexSet::new() };
            allocations.entry(self.user_statement(allocated_at)).or_insert(new).escapes.extend(escape);
        }
        allocations.into_values()
    }

    fn remarks_on_allocation(&self, Allocation { point, escapes }: Allocation) -> Vec<Remark> {
        let shape = self.body(point.context)[point.id].operands().next().and_then(Atom::as_symbol);
        let shape_name = shape.and_then(|shape| self.symbols.name(shape));
        let object = shape_name.map_or("list".into(), |name| Name('@', name).to_string());
        if escapes.is_empty() {
            return vec![self.remark_at(point, format!("removed the allocation of a {object}"))];
        }
        let texts = escapes.iter().map(|escape| format!("deferred a {object}, which is allocated{escape}"));
        texts.map(|text| self.remark_at(point, text)).collect()
    }

    fn remarks_on_loops(&self, linked: &Linked) -> impl Iterator<Item = Remark> {
        self.merge_points.iter().filter_map(|(&point, merge_point)| {
            let function = self.body(point.context);
            let is_loop = self.analysis::<Cfg>(function).heads_cycle(function.block_of(point.id));
            let blocks = merge_point.versions.iter().filter_map(|&id| self.versions[id].block);
            let count = blocks.filter(|&block| linked.starts_used_version(block)).count();
            (is_loop && count > 1).then(|| self.remark_at(point, format!("made {count} versions of a loop's body")))
        })
    }

    fn remark_at(&self, point: ProgramPoint, text: String) -> Remark {
        Remark { location: self.user_location(point), text }
    }

    /// The statement at a point or, if the point is in a primitive, the call of that primitive.
    fn user_statement(&self, point: ProgramPoint) -> UserStatement {
        let is_user_code = |point: &ProgramPoint| !self.symbols.funcs[self.contexts[point.context].function].inline;
        let point = self.call_stack(point).find(is_user_code).unwrap_or(point);
        UserStatement { function: self.contexts[point.context].function, id: point.id }
    }

    fn user_location(&self, point: ProgramPoint) -> Option<LocId> {
        let UserStatement { function, id } = self.user_statement(point);
        self.bodies[function].location(id)
    }

    /// The remark on an attempt that was over budget.
    pub fn describe_cause(&self, cause: BlowUpCause) -> String {
        let name = match cause {
            BlowUpCause::Callee(callee) => {
                let name = Name('@', &self.symbols.funcs[callee].name);
                return format!("did not unfold {name}, because that is over budget");
            }
            BlowUpCause::KeyValue(Node::Place(place)) => Some(Name('@', &self.symbols.cell(place).name)),
            BlowUpCause::KeyValue(Node::Value(function, value)) => {
                self.bodies[function].name(value).map(|name| Name('%', name))
            }
            BlowUpCause::KeyValue(_) => None,
        };
        let name = name.map_or("an index".into(), |name| name.to_string());
        format!("left {name} to run time, because a version for each of its values is over budget")
    }
}
