//! Views: analyses printed as comments beside the IR, for `irtool opt --print-analysis`.

use irtool_ir::analysis::{
    AliasClasses, Analyses, Bits, Cfg, DemandedBits, Dominators, Frequencies, Induction, KnownBits, Liveness, Loops,
    ModRef, Node, PostDominators, Range, Ranges, Region, RegionSet, ValueFlow,
};
use irtool_ir::text::{FunctionText, Line, Name, Notes};
use irtool_ir::{BlockId, FuncId, Function, Module, Place, Repr, SsaId, StmtId, Type};
use irtool_runtime::Extern;

use super::types::{Certainty, Prediction};

#[derive(Clone, Copy)]
pub struct View {
    pub name: &'static str,
    pub summary: &'static str,
    /// It is given a module in SSA form, and the externs that the module's host offers.
    pub notes: fn(&Module, &[Extern]) -> Notes,
}

/// Makes the notes of a view that says something about parameters and definitions.
pub fn notes_on_values(module: &Module, note: impl Fn(&Function, SsaId, &mut Analyses) -> Option<String>) -> Notes {
    let mut notes = Notes::default();
    let analyses = &mut Analyses::default();
    for function in module.bodies.iter() {
        let text = FunctionText::new(&module.symbols, function);
        let of_param =
            |&param: &SsaId| Some(format!("{} {}", text.atom(param.into()), note(function, param, analyses)?));
        let params: Vec<String> = function.params().iter().filter_map(of_param).collect();
        notes.extend((!params.is_empty()).then(|| ((function.id, Line::Head), params.join("; "))));
    }
    notes.extend(notes_on_statements(module, |function, id, analyses| {
        note(function, function[id].as_def()?.id, analyses)
    }));
    notes
}

/// Makes the notes of a view that says something about statements.
pub fn notes_on_statements(
    module: &Module,
    note: impl Fn(&Function, StmtId, &mut Analyses) -> Option<String>,
) -> Notes {
    let mut notes = Notes::default();
    let analyses = &mut Analyses::default();
    for function in module.bodies.iter() {
        for id in function.all_statements() {
            notes.extend(note(function, id, analyses).map(|said| ((function.id, Line::Statement(id)), said)));
        }
    }
    notes
}

/// Makes the notes of a view that says something about blocks.
pub fn notes_on_blocks(
    module: &Module,
    note: impl Fn(&Function, BlockId, &FunctionText<'_>, &mut Analyses) -> Option<String>,
) -> Notes {
    let mut notes = Notes::default();
    let analyses = &mut Analyses::default();
    for function in module.bodies.iter() {
        let text = FunctionText::new(&module.symbols, function);
        for block in function.blocks() {
            notes.extend(note(function, block, &text, analyses).map(|said| ((function.id, Line::Label(block)), said)));
        }
    }
    notes
}

/// A label and its items between commas, or None if there are no items.
fn listed(label: &str, items: impl IntoIterator<Item = String>) -> Option<String> {
    let items: Vec<String> = items.into_iter().collect();
    (!items.is_empty()).then(|| format!("{label} {}", items.join(", ")))
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    parts.into_iter().flatten().reduce(|all, part| format!("{all}; {part}"))
}

pub const DOMINATORS: View = View {
    name: "dominators",
    summary: "The immediate dominator of each block",
    notes: |module, _| {
        notes_on_blocks(module, |function, block, text, analyses| {
            Some(format!("dominated by {}", text.label(analyses.get::<Dominators>(function).parent(block)?)))
        })
    },
};

pub const POST_DOMINATORS: View = View {
    name: "post-dominators",
    summary: "The immediate post-dominator of each block",
    notes: |module, _| {
        notes_on_blocks(module, |function, block, text, analyses| {
            Some(format!("post-dominated by {}", text.label(analyses.get::<PostDominators>(function).parent(block)?)))
        })
    },
};

pub const LOOPS: View = View {
    name: "loops",
    summary: "The innermost loop around each block, and each loop's preheader, latches and exits",
    notes: |module, _| notes_on_blocks(module, describe_loop),
};

fn describe_loop(
    function: &Function,
    block: BlockId,
    text: &FunctionText<'_>,
    analyses: &mut Analyses,
) -> Option<String> {
    let (cfg, loops) = (analyses.get::<Cfg>(function), analyses.get::<Loops>(function));
    let label = |block: BlockId| text.label(block).to_string();
    let outer = loops.parent(block).map(|header| format!("in the loop of {}", label(header)));
    if !loops.is_header(block) {
        return outer;
    }
    let exits = loops.exit_edges(&cfg, block).into_iter().map(|(_, target)| label(target));
    joined([
        Some("loop header".into()),
        outer,
        listed("preheader", loops.preheader(&cfg, block).map(label)),
        listed("latch", loops.latches(&cfg, block).map(label)),
        listed("exit", exits),
    ])
}

pub const INDUCTION: View = View {
    name: "induction",
    summary: "The induction variables of each loop, its exit test and its trip count",
    notes: |module, _| notes_on_blocks(module, describe_induction),
};

fn describe_induction(
    function: &Function,
    header: BlockId,
    text: &FunctionText<'_>,
    analyses: &mut Analyses,
) -> Option<String> {
    let induction = analyses.get::<Induction>(function);
    let variables = induction.variables(header).iter().map(|variable| {
        Some(format!("{} from {} by {}", text.atom(variable.phi.into()), text.atom(variable.start), variable.step))
    });
    let test = induction.exit_test(header).map(|test| {
        let offset = if test.offset == 0 { String::new() } else { format!("{:+}", test.offset) };
        format!(
            "while {} {}{offset}, {}",
            test.relation.info().name,
            text.atom(test.variable.phi.into()),
            text.atom(test.bound)
        )
    });
    joined(variables.chain([test, induction.trip_count(header).map(|trips| format!("trip count {trips}"))]))
}

pub const FREQUENCY: View = View {
    name: "likelihood",
    summary: "Block frequency: how often each block is expected to run in one call, and how many loops are around it",
    notes: |module, _| {
        let frequencies = Analyses::default().of_module::<Frequencies>(module);
        notes_on_blocks(module, |function, block, _, _| {
            let frequency = frequencies.of(function.id);
            Some(format!("{:.3}, at depth {}", frequency.of_block(block), frequency.depth(block)))
        })
    },
};

pub const LIVENESS: View = View {
    name: "liveness",
    summary: "The values that are live on entry to each block",
    notes: |module, _| {
        notes_on_blocks(module, |function, block, text, analyses| {
            let liveness = analyses.get::<Liveness>(function);
            listed("live:", liveness.live_in(block).iter().map(|&value| text.atom(value.into()).to_string()))
        })
    },
};

pub const RANGES: View = View {
    name: "ranges",
    summary: "The range of each integer and whole double, and the comparisons that ranges decide",
    notes: |module, _| {
        notes_on_values(module, |function, value, analyses| {
            let ranges = analyses.get::<Ranges>(function);
            let range = ranges.of(function, value.into()).filter(|&range| range != Range::INT);
            range.map(|range| range.to_string()).or_else(|| Some(format!("always {}", ranges.decide(value)?)))
        })
    },
};

pub const BITS: View = View {
    name: "bits",
    summary: "The bits of each integer that are known to be zero or one, and the bits that its uses demand",
    notes: |module, _| {
        notes_on_values(module, |function, value, analyses| {
            let Bits { zeros, ones } = analyses.get::<KnownBits>(function).of(value.into());
            let demanded = analyses.get::<DemandedBits>(function).of(value);
            let facts = [("zeros", zeros, 0), ("ones", ones, 0), ("demanded", demanded, u64::MAX)];
            let news = facts.into_iter().filter(|&(_, bits, usual)| bits != usual);
            let notes: Vec<String> = news.map(|(name, bits, _)| format!("{name} {bits:#x}")).collect();
            (function.type_of(value).repr() == Repr::Int && !notes.is_empty()).then(|| notes.join(", "))
        })
    },
};

fn place_name(module: &Module, place: Place) -> String {
    Name('@', &module.symbols.cell(place).name).to_string()
}

pub const VALUE_FLOW: View = View {
    name: "value-flow",
    summary: "The edges that each statement adds to the value-flow graph",
    notes: |module, _| value_flow(module),
};

fn value_flow(module: &Module) -> Notes {
    let text_of = |function: &Function| (function.id, FunctionText::new(&module.symbols, &module.bodies[function.id]));
    let texts: rustc_hash::FxHashMap<FuncId, FunctionText<'_>> = module.bodies.iter().map(text_of).collect();
    let function_name = |function: FuncId| Name('@', &module.symbols.funcs[function].name);
    let name = |node: Node, seen_from: FuncId| match node {
        Node::Const(constant) => module.symbols.show_const(constant).to_string(),
        Node::Value(function, value) if function == seen_from => texts[&function].atom(value.into()).to_string(),
        Node::Value(function, value) => {
            format!("{} of {}", texts[&function].atom(value.into()), function_name(function))
        }
        Node::Result(function) => format!("result of {}", function_name(function)),
        Node::Place(place) => place_name(module, place),
        Node::Items(class) => format!("items of {class}"),
        Node::Outside => "outside".into(),
    };
    let mut notes = Notes::default();
    for edge in Analyses::default().of_module::<ValueFlow>(module).edges() {
        let Some((function, id)) = edge.site else { continue };
        let said = format!("{} -> {}", name(edge.from, function), name(edge.to, function));
        notes.entry((function, Line::Statement(id))).and_modify(|all| *all = format!("{all}; {said}")).or_insert(said);
    }
    notes
}

pub const ALIASES: View = View {
    name: "aliases",
    summary: "The alias class of each value that may be a list",
    notes: |module, _| {
        let classes = Analyses::default().of_module::<AliasClasses>(module);
        notes_on_values(module, |function, value, _| {
            let class = classes.of(Node::Value(function.id, value));
            function.type_of(value).overlaps(Type::LIST).then(|| format!("class {class}"))
        })
    },
};

pub const MOD_REF: View = View {
    name: "mod-ref",
    summary: "The regions of memory that each statement may read and write, callees included",
    notes: |module, _| {
        let modref = Analyses::default().of_module::<ModRef>(module);
        notes_on_statements(module, |function, id, _| {
            let footprint = modref.footprint([(module.scope(function.id), id)], []);
            joined([
                describe_regions(module, "reads", &footprint.reads),
                describe_regions(module, "writes", &footprint.writes),
            ])
        })
    },
};

fn describe_regions(module: &Module, verb: &str, set: &RegionSet) -> Option<String> {
    let Some(regions) = set.regions() else { return Some(format!("{verb} anything")) };
    let name = |region: &Region| match *region {
        Region::Place(place) => place_name(module, place),
        Region::Memory => "memory".into(),
        Region::Items(class) => format!("items of {class}"),
        Region::Length(class) => format!("length of {class}"),
    };
    listed(verb, regions.iter().map(name))
}

pub const LIKELY_TYPES: View = View {
    name: "likely-types",
    summary: "The type that `speculate` would guard for, where that is narrower than the proved type",
    notes: |module, _| {
        let prediction = Prediction::new(module, Certainty::Likely, &mut Analyses::default());
        notes_on_values(module, |function, value, _| {
            let typ = prediction.of(Node::Value(function.id, value));
            (typ != function.type_of(value) && !typ.is_never()).then(|| format!("likely {}", module.symbols.show(typ)))
        })
    },
};
