//! What the partial evaluator has to say: its remarks, and the binding time of each value.

use indexmap::{IndexMap, IndexSet};
use irtool_ir::text::Name;
use irtool_ir::{Atom, Const, FuncId, LocId, ShapeId, SsaId, StmtId, Symbols};

use super::Times;
use super::code::Site;
use super::evaluator::Evaluator;
use super::heap::{Heap, Known};
use super::lessons::Culprit;
use super::link::Linked;
use irtool_ir::analysis::Node;

#[derive(Clone, Copy)]
pub enum Note {
    Deferred,
    /// The object that was made at this site.
    Built(Site, Escape),
    Unfolded(FuncId),
    ReadTable,
    Time(SsaId, Time),
}

/// Why an object has to be built.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Escape {
    Returned,
    Passed,
    Stored,
    Indexed,
    Used,
    Merged,
    Held,
}

impl Escape {
    fn reason(self) -> &'static str {
        match self {
            Escape::Returned => "it is returned",
            Escape::Passed => "it is passed to a call that stays",
            Escape::Stored => "it is stored in memory",
            Escape::Indexed => "its index is not known",
            Escape::Used => "it is used whole",
            Escape::Merged => "another path has something else in its place",
            Escape::Held => "what holds it is built",
        }
    }
}

/// When a value is known. None stands for what differs between versions.
#[derive(Clone, Copy, PartialEq)]
pub enum Time {
    Static(Option<Const>),
    Record(Option<ShapeId>),
    List(Option<usize>),
    /// An object in some versions, and in the others a constant or an object of the other kind.
    PartlyStatic,
    /// In some versions it is not.
    SometimesDynamic,
    Dynamic,
}

impl Time {
    pub fn of(known: Known, heap: &Heap) -> Time {
        match known {
            Known::Static(constant) => Time::Static(Some(constant)),
            Known::Deferred(object) if heap[object].shape.is_some() => Time::Record(heap[object].shape),
            Known::Deferred(object) => Time::List(Some(heap[object].items.len())),
            Known::Dynamic(_) => Time::Dynamic,
        }
    }

    pub fn join(self, other: Time) -> Time {
        use Time::*;
        match (self, other) {
            _ if self == other => self,
            (Dynamic | SometimesDynamic, _) | (_, Dynamic | SometimesDynamic) => SometimesDynamic,
            (Static(_), Static(_)) => Static(None),
            (Record(_), Record(_)) => Record(None),
            (List(_), List(_)) => List(None),
            _ => PartlyStatic,
        }
    }

    pub fn describe(self, symbols: &Symbols) -> String {
        match self {
            Time::Static(Some(constant)) => format!("static: {}", symbols.show_const(constant)),
            Time::Static(None) => "static".into(),
            Time::Record(Some(shape)) => format!("partly static: a {}", Name('@', &symbols.shapes[shape].name)),
            Time::Record(None) => "partly static: a record".into(),
            Time::List(Some(length @ 1..)) => format!("partly static: a list of {length}"),
            Time::List(_) => "partly static: a list".into(),
            Time::PartlyStatic => "partly static".into(),
            Time::SometimesDynamic => "dynamic in some versions".into(),
            Time::Dynamic => "dynamic".into(),
        }
    }
}

/// A statement of the source, in whichever call.
type Source = (FuncId, StmtId);

impl Evaluator<'_> {
    pub fn notes(&self, linked: &Linked) -> impl Iterator<Item = (Note, Site)> {
        linked.blocks.iter().flat_map(|&block| &self.code.blocks[block].notes).copied()
    }

    pub fn add_times(&self, linked: &Linked, times: &mut Times) {
        for (note, site) in self.notes(linked) {
            if let Note::Time(value, time) = note {
                times
                    .entry((self.calls[site.call].function, value))
                    .and_modify(|old| *old = old.join(time))
                    .or_insert(time);
            }
        }
    }

    /// Where a site is in the user's own code, and so not in a primitive.
    fn source_of(&self, site: Site) -> Source {
        let is_users = |site: &Site| !self.symbols.funcs[self.calls[site.call].function].inline;
        let site = self.stack(site).find(is_users).unwrap_or(site);
        (self.calls[site.call].function, site.id)
    }

    fn location(&self, (function, id): Source) -> Option<LocId> {
        self.bodies[function].location(id)
    }

    pub fn remarks(&self, linked: &Linked) -> IndexSet<(Option<LocId>, String)> {
        let (mut remarks, mut objects) = (IndexSet::new(), IndexMap::<Source, (Site, IndexSet<String>)>::new());
        for (note, site) in self.notes(linked) {
            let location = self.location(self.source_of(site));
            match note {
                Note::Deferred => _ = objects.entry(self.source_of(site)).or_insert((site, IndexSet::new())),
                Note::Built(origin, escape) => {
                    let place = location.map(|id| format!(" at {}", self.symbols.locations[id])).unwrap_or_default();
                    let built = &mut objects.entry(self.source_of(origin)).or_insert((origin, IndexSet::new())).1;
                    built.insert(format!("built{place}: {}", escape.reason()));
                }
                Note::Unfolded(callee) if !self.symbols.funcs[callee].inline => {
                    remarks.insert((location, format!("unfolded {}", Name('@', &self.symbols.funcs[callee].name))));
                }
                Note::ReadTable => _ = remarks.insert((location, "read a list that nothing changes".into())),
                Note::Unfolded(_) | Note::Time(..) => {}
            }
        }
        for (source, (site, built)) in objects {
            let shape = self.body(site.call)[site.id].operands().next().and_then(Atom::as_symbol);
            let what = shape
                .and_then(|shape| self.symbols.name(shape))
                .map_or("list".into(), |name| Name('@', name).to_string());
            let fates = if built.is_empty() { vec!["never built".into()] } else { Vec::from_iter(built) };
            remarks.extend(
                fates.iter().map(|fate| (self.location(source), format!("deferred a {what}, which is {fate}"))),
            );
        }
        for (&site, meeting) in &self.meetings {
            let function = self.body(site.call);
            let used = meeting
                .versions
                .iter()
                .filter_map(|&id| self.versions[id].block)
                .filter(|&block| linked.has_version(block));
            let (count, is_loop) =
                (used.count(), self.survey.graph(function).cfg.heads_cycle(function.block_of(site.id)));
            let remark = (self.location(self.source_of(site)), format!("made {count} versions of a loop's round"));
            remarks.extend((is_loop && count > 1).then_some(remark));
        }
        remarks
    }

    pub fn blame(&self, culprit: Culprit) -> String {
        let name = |symbol| Name('@', self.symbols.name(symbol).unwrap_or_default()).to_string();
        let value = match culprit {
            Culprit::Callee(callee) => {
                return format!("did not unfold {}: that is over budget", name(irtool_ir::Symbol::Func(callee)));
            }
            Culprit::Value(Node::Place(place)) => Some(name(place.into())),
            Culprit::Value(Node::Value(function, value)) => {
                self.bodies[function].name(value).map(|name| Name('%', name).to_string())
            }
            Culprit::Value(_) => None,
        };
        format!(
            "left {} to run time: a version for each of its values is over budget",
            value.as_deref().unwrap_or("an index")
        )
    }
}
