//! Partial evaluation: does while compiling all that constants decide, and makes an object only where it is needed.
//!
//! ```text
//! loop:  %p = phi [entry: %first], [loop: %q]       loop:  %x = phi [entry: 0], [loop: %y]
//!        %q = call @moved(%p, 2)                           %y = add %x, 2
//!        ...                                               ...
//! done:  store @last, %q                            done:  store @last, (new @Point(%y))
//! ```
//!
//! It is an online partial evaluator (Jones, Gomard and Sestoft, 1993) whose merges are those of partial escape
//! analysis (Stadler, Würthinger and Mössenböck, 2014). A value is static, a deferred object in the shadow [`heap`], or
//! dynamic. [`walk`] follows the source, carries out its [`operations`], pushes a shadow frame for the [`calls`] that
//! are worth it, and drafts the [`code`] that is left. Where paths meet, each goes on in one of the place's
//! [`versions`], whose [`state`] widens until it covers them all. That fixed point is the binding-time analysis, and
//! [`link`] makes a function of it. An attempt that outgrows a budget is dropped, and leaves [`lessons`] for the next.

mod calls;
mod code;
mod copies;
mod driver;
mod evaluator;
mod heap;
mod lessons;
mod link;
mod operations;
mod report;
mod slices;
mod state;
mod survey;
mod versions;
mod walk;

use driver::Driver;
use irtool_ir::analysis::Analyses;
use irtool_ir::text::Notes;
use irtool_ir::{FuncId, Module, SsaId, Type};
use irtool_runtime::Extern;
use report::Time;
use rustc_hash::FxHashMap;

use crate::analysis::notes_on_values;
use crate::{Pass, PassContext, PassOption, View};

pub const PASS: Pass = Pass::on_module(
    "peval",
    "Runs what constants decide, across calls and loops, and makes each object only where it escapes",
    |module, context| drop(Driver::new(module, context, None).run(module)),
)
.also_called(&["partial-eval"])
.needs(&["ssa"])
.with_options(&[
    PassOption { name: "size", default: "6000", meaning: "The most statements in a function that is walked" },
    PassOption {
        name: "growth",
        default: "3000",
        meaning: "The most that one gains. Together they gain twice that, and an eighth of the module",
    },
    PassOption {
        name: "work",
        default: "400000",
        meaning: "The most steps of one attempt. All take eight times that, and 16 for each statement",
    },
]);

type Times = FxHashMap<(FuncId, SsaId), Time>;

pub const BINDING_TIMES: View = View {
    name: "binding-times",
    summary: "Whether `peval` finds each value static, partly static or dynamic",
    notes: binding_times,
};

/// Notes the binding time of each value that the pass comes to, over all the calls and versions that it is in.
fn binding_times(module: &Module, externs: &[Extern]) -> Notes {
    let step = PASS.name.into();
    let mut analyses = Analyses::default();
    let mut context = PassContext::new(&PASS, &step, externs, &mut analyses);
    let times = Driver::new(module, &mut context, Some(Times::default())).run(&mut module.clone()).unwrap_or_default();
    notes_on_values(module, |function, value, _| {
        let time = times.get(&(function.id, value)).filter(|_| function.type_of(value) != Type::UNIT)?;
        Some(time.describe(&module.symbols))
    })
}
