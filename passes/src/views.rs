//! Analyses as notes beside the IR, for `irtool opt --print-analysis`.

use irtool_ir::analysis::{Analyses, Cfg, Dominators, Liveness, Loops};
use irtool_ir::text::{FunctionText, Line, Notes};
use irtool_ir::{BlockId, Function, Module, SsaId, Type};
use irtool_runtime::Extern;

use crate::likelihood::Likelihood;
use crate::types::{Fact, Outlook, solve};
use crate::{PassContext, peval};

#[derive(Clone, Copy)]
pub struct View {
    pub name: &'static str,
    pub summary: &'static str,
    /// It is given a module in SSA form, and what the module's host offers.
    pub notes: fn(&Module, &[Extern]) -> Notes,
}

/// Every built-in view.
pub const VIEWS: &[View] = &[
    View {
        name: "binding-times",
        summary: "Whether `peval` finds each value static, partly static or dynamic",
        notes: binding_times,
    },
    View {
        name: "likely-types",
        summary: "The type that `speculate` would bet on, where that is narrower",
        notes: likely_types,
    },
    View { name: "likelihood", summary: "How often each block is expected to run in one call", notes: likelihood },
    View { name: "liveness", summary: "The values that are live on entry to each block", notes: liveness },
    View { name: "dominators", summary: "Each block's immediate dominator", notes: dominators },
    View { name: "loops", summary: "The innermost loop around each block", notes: loops },
];

fn beside_values(module: &Module, note: impl Fn(&Function, SsaId) -> Option<String>) -> Notes {
    let mut notes = Notes::default();
    for function in module.bodies.iter() {
        let text = FunctionText::new(&module.symbols, function);
        let of_param = |&param: &SsaId| Some(format!("{} {}", text.atom(param.into()), note(function, param)?));
        let params: Vec<String> = function.params().iter().filter_map(of_param).collect();
        notes.extend((!params.is_empty()).then(|| ((function.id, Line::Head), params.join("; "))));
        for id in function.all_statements() {
            let said = function[id].as_def().and_then(|def| note(function, def.id));
            notes.extend(said.map(|said| ((function.id, Line::Statement(id)), said)));
        }
    }
    notes
}

/// `analyse` runs once for each function, and `note` for each block.
fn beside_blocks<A>(
    module: &Module,
    analyse: impl Fn(&Function, &mut Analyses) -> A,
    note: impl Fn(&A, BlockId, &FunctionText<'_>) -> Option<String>,
) -> Notes {
    let mut notes = Notes::default();
    for function in module.bodies.iter() {
        let (analysis, text) =
            (analyse(function, &mut Analyses::default()), FunctionText::new(&module.symbols, function));
        notes.extend(
            function
                .blocks()
                .filter_map(|block| Some(((function.id, Line::Label(block)), note(&analysis, block, &text)?))),
        );
    }
    notes
}

fn binding_times(module: &Module, externs: &[Extern]) -> Notes {
    let (step, mut analyses) = (peval::PASS.name.into(), Analyses::default());
    let times = peval::binding_times(module, &mut PassContext::new(&peval::PASS, &step, externs, &mut analyses));
    beside_values(module, |function, value| {
        let time = times.get(&(function.id, value)).filter(|_| function.type_of(value) != Type::UNIT)?;
        Some(time.describe(&module.symbols))
    })
}

fn likely_types(module: &Module, _: &[Extern]) -> Notes {
    let prediction = solve(module, Outlook::Likely);
    beside_values(module, |function, value| {
        let typ = prediction.of(Fact::Value(function.id, value));
        (typ != function.type_of(value) && !typ.is_never()).then(|| format!("likely {}", module.symbols.show(typ)))
    })
}

fn likelihood(module: &Module, _: &[Extern]) -> Notes {
    beside_blocks(
        module,
        |function, analyses| {
            Likelihood::new(module.scope(function.id), &analyses.get(function), &analyses.get(function))
        },
        |likelihood, block, _| Some(format!("{:.3}", likelihood.frequency(block))),
    )
}

fn liveness(module: &Module, _: &[Extern]) -> Notes {
    beside_blocks(
        module,
        |function, analyses| Liveness::new(function, &analyses.get::<Cfg>(function), |_| true),
        |liveness, block, text| {
            let live: Vec<String> =
                liveness.live_in(block).iter().map(|&value| text.atom(value.into()).to_string()).collect();
            (!live.is_empty()).then(|| format!("live: {}", live.join(", ")))
        },
    )
}

fn dominators(module: &Module, _: &[Extern]) -> Notes {
    beside_blocks(
        module,
        |function, analyses| analyses.get::<Dominators>(function),
        |dominators, block, text| Some(format!("below {}", text.label(dominators.parent(block)?))),
    )
}

fn loops(module: &Module, _: &[Extern]) -> Notes {
    beside_blocks(
        module,
        |function, analyses| analyses.get::<Loops>(function),
        |loops, block, text| match (loops.is_header(block), loops.parent(block).map(|header| text.label(header))) {
            (true, Some(outer)) => Some(format!("heads a loop in that of {outer}")),
            (true, None) => Some("heads a loop".into()),
            (false, header) => Some(format!("in the loop of {}", header?)),
        },
    )
}
