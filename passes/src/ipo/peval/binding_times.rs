//! The `binding-times` view, which shows whether the partial evaluator knows each value at compile time.

use irtool_ir::analysis::Analyses;
use irtool_ir::text::{Name, Notes};
use irtool_ir::{Const, FuncId, Module, ShapeId, SsaId, Symbols, Type};
use irtool_runtime::Extern;
use rustc_hash::FxHashMap;

use super::PASS;
use super::driver::Driver;
use super::evaluator::Evaluator;
use super::heap::{Heap, PartialValue};
use super::link::Linked;
use super::remarks::Event;
use crate::analysis::notes_on_values;
use crate::{PassContext, View};

pub const BINDING_TIMES: View =
    View { name: "binding-times", summary: "Whether `peval` finds each value static, partly static or dynamic", notes };

/// The binding time of each value that was evaluated, joined over all the calls and versions that it is in.
pub type BindingTimes = FxHashMap<(FuncId, SsaId), BindingTime>;

/// Runs the pass on a copy of the module, and describes each value that it reached.
fn notes(module: &Module, externs: &[Extern]) -> Notes {
    let step = PASS.name.into();
    let mut analyses = Analyses::default();
    let mut context = PassContext::new(&PASS, &step, externs, &mut analyses);
    let mut times = BindingTimes::default();
    Driver::new(module, &mut context, Some(&mut times)).run(&mut module.clone());
    notes_on_values(module, |function, value, _| {
        if function.type_of(value) == Type::UNIT {
            return None;
        }
        Some(times.get(&(function.id, value))?.describe(&module.symbols))
    })
}

/// How much of a value is known at compile time. A constant, shape or length is None if it differs between versions.
#[derive(Clone, Copy, PartialEq)]
pub enum BindingTime {
    Static(Option<Const>),
    Record(Option<ShapeId>),
    List(Option<usize>),
    /// The value is a virtual object in some versions, and a constant or another kind of object in the others.
    PartlyStatic,
    /// The value is dynamic in some versions, but not in all.
    SometimesDynamic,
    Dynamic,
}

impl BindingTime {
    pub fn of(value: PartialValue, heap: &Heap) -> BindingTime {
        match value {
            PartialValue::Static(constant) => BindingTime::Static(Some(constant)),
            PartialValue::Virtual(object) if heap[object].is_list() => {
                BindingTime::List(Some(heap[object].items.len()))
            }
            PartialValue::Virtual(object) => BindingTime::Record(heap[object].shape),
            PartialValue::Dynamic(_) => BindingTime::Dynamic,
        }
    }

    fn join(self, other: BindingTime) -> BindingTime {
        use BindingTime::*;
        match (self, other) {
            _ if self == other => self,
            (Dynamic | SometimesDynamic, _) | (_, Dynamic | SometimesDynamic) => SometimesDynamic,
            (Static(_), Static(_)) => Static(None),
            (Record(_), Record(_)) => Record(None),
            (List(_), List(_)) => List(None),
            _ => PartlyStatic,
        }
    }

    fn describe(self, symbols: &Symbols) -> String {
        use BindingTime::*;
        match self {
            Static(Some(constant)) => format!("static: {}", symbols.show_const(constant)),
            Static(None) => "static".into(),
            Record(Some(shape)) => format!("partly static: a {}", Name('@', &symbols.shapes[shape].name)),
            Record(None) => "partly static: a record".into(),
            List(Some(length @ 1..)) => format!("partly static: a list of {length}"),
            List(_) => "partly static: a list".into(),
            PartlyStatic => "partly static".into(),
            SometimesDynamic => "dynamic in some versions".into(),
            Dynamic => "dynamic".into(),
        }
    }
}

impl Evaluator<'_> {
    pub fn add_binding_times(&self, linked: &Linked, times: &mut BindingTimes) {
        for (event, point) in self.events(linked) {
            if let Event::Bound(value, time) = event {
                let joined = times.entry((self.contexts[point.context].function, value)).or_insert(time);
                *joined = joined.join(time);
            }
        }
    }
}
