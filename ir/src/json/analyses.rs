//! The operation table and the analyses as JSON, for a pass that is another program. `docs/python.md` has the format.

use cranelift_entity::SecondaryMap;
use serde_json::{Map, Value, json};

use crate::analysis::{
    AliasClass, Analyses, Cfg, Dominators, Frequencies, Induction, InductionVariable, Liveness, Loops, ModRef,
    PostDominators, Ranges, Region, RegionSet,
};
use crate::names::LocalNames;
use crate::{BlockId, Facts, Function, Module, Op, SsaId, StmtId};

/// The name under which the operation table is asked for. It alone says nothing about the module.
pub const OPERATIONS: &str = "operations";

type Describe = fn(&Subject<'_>, &mut Analyses) -> Value;

const OF_FUNCTIONS: [(&str, Describe); 10] = [
    ("facts", facts),
    ("cfg", cfg),
    ("dominators", dominators),
    ("post-dominators", post_dominators),
    ("loops", loops),
    ("induction", induction),
    ("liveness", liveness),
    ("ranges", ranges),
    ("mod-ref", mod_ref),
    ("likelihood", likelihood),
];

/// The names that can be asked for.
pub fn analysis_names() -> impl Iterator<Item = &'static str> + Clone {
    [OPERATIONS].into_iter().chain(OF_FUNCTIONS.map(|(name, _)| name))
}

pub(super) fn describe(module: &Module, wanted: &[String], analyses: &mut Analyses) -> Value {
    let is_wanted = |name: &str| wanted.iter().any(|word| word == name);
    let modref = is_wanted("mod-ref").then(|| analyses.of_module::<ModRef>(module));
    let frequencies = is_wanted("likelihood").then(|| analyses.of_module::<Frequencies>(module));
    let subject = |function| Subject {
        module,
        function,
        names: LocalNames::of(function),
        modref: modref.as_deref(),
        frequencies: frequencies.as_deref(),
    };
    let subjects: Vec<Subject<'_>> = module.bodies.iter().map(subject).collect();

    let mut all = Map::new();
    if is_wanted(OPERATIONS) {
        all.insert(OPERATIONS.into(), Op::ALL.iter().map(|&op| (op.info().name, operation(op))).collect());
    }
    for (name, describe) in OF_FUNCTIONS.into_iter().filter(|(name, _)| is_wanted(name)) {
        let of_each = subjects.iter().map(|it| (&module.symbols.funcs[it.function.id].name, describe(it, analyses)));
        all.insert(name.into(), of_each.collect());
    }
    all.into()
}

/// One function, with the analyses of its module that are wanted.
struct Subject<'a> {
    module: &'a Module,
    function: &'a Function,
    names: LocalNames,
    modref: Option<&'a ModRef>,
    frequencies: Option<&'a Frequencies>,
}

impl Subject<'_> {
    fn label(&self, block: BlockId) -> &str {
        &self.names.labels[block]
    }

    fn labels(&self, blocks: impl IntoIterator<Item = BlockId>) -> Value {
        blocks.into_iter().map(|block| self.label(block)).collect()
    }

    fn per_block(&self, describe: impl Fn(BlockId) -> Value) -> Value {
        self.function.blocks().map(|block| (self.label(block), describe(block))).collect()
    }

    fn per_statement(&self, describe: impl Fn(StmtId) -> Value) -> Value {
        self.per_block(|block| self.function.statements(block).map(&describe).collect())
    }

    fn regions(&self, set: &RegionSet) -> Value {
        let of_list = |part: &str, class: AliasClass| match class {
            AliasClass::UNKNOWN => json!([part]),
            _ => json!([part, class.to_string()]),
        };
        let path = |region: &Region| match *region {
            Region::Place(place) => json!(["variable", self.module.symbols.cell(place).name]),
            Region::Memory => json!(["memory"]),
            Region::Items(class) => of_list("items", class),
            Region::Length(class) => of_list("length", class),
        };
        set.regions().map_or_else(|| json!([[]]), |regions| regions.iter().map(path).collect())
    }
}

fn words<T>(flags: impl Iterator<Item = (&'static str, T)>) -> Value {
    flags.map(|(name, _)| name.to_lowercase()).collect()
}

fn describe_facts(facts: Facts) -> Value {
    json!({
        "effects": words(facts.effects.iter_names()),
        "traits": words(facts.traits.iter_names()),
        "pure": facts.is_pure(),
        "observable": facts.effects.are_observable(),
        "speculatable": facts.is_speculatable(),
        "may_leave": facts.may_leave(),
    })
}

fn operation(op: Op) -> Value {
    let info = op.info();
    json!({
        "roles": info.roles.iter().map(|role| format!("{role:?}").to_lowercase()).collect::<Value>(),
        "result": crate::Symbols::default().show(info.result).to_string(),
        "reads": words(info.facts.reads.iter_names()),
        "writes": words(info.facts.writes.iter_names()),
        "facts": describe_facts(info.facts),
        "meaning": info.meaning,
    })
}

fn facts(subject: &Subject<'_>, _: &mut Analyses) -> Value {
    let scope = subject.module.scope(subject.function.id);
    subject.per_statement(|id| {
        let statement = &subject.function[id];
        statement.as_op().map(|_| describe_facts(scope.facts_of(statement))).into()
    })
}

fn cfg(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let cfg = analyses.get::<Cfg>(subject.function);
    let predecessors = subject.per_block(|block| subject.labels(cfg.predecessors(block).iter().copied()));
    json!({"order": subject.labels(cfg.order().iter().copied()), "predecessors": predecessors})
}

fn dominators(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let tree = analyses.get::<Dominators>(subject.function);
    let mut first: SecondaryMap<BlockId, usize> = SecondaryMap::new();
    let mut last: SecondaryMap<BlockId, usize> = SecondaryMap::new();
    for (position, &block) in tree.preorder().iter().enumerate().rev() {
        first[block] = position;
        last[block] = last[block].max(position);
        if let Some(parent) = tree.parent(block) {
            last[parent] = last[parent].max(last[block]);
        }
    }
    subject.per_block(|block| {
        let parent = tree.parent(block).map(|parent| subject.label(parent));
        json!({"parent": parent, "first": first[block], "last": last[block]})
    })
}

fn post_dominators(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let tree = analyses.get::<PostDominators>(subject.function);
    subject.per_block(|block| tree.parent(block).map(|parent| subject.label(parent)).into())
}

fn loops(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let cfg = analyses.get::<Cfg>(subject.function);
    let loops = analyses.get::<Loops>(subject.function);
    let describe = |&header: &BlockId| {
        let exits = loops.exit_edges(&cfg, header).into_iter().map(|(from, to)| subject.labels([from, to]));
        json!({
            "header": subject.label(header),
            "parent": loops.parent(header).map(|parent| subject.label(parent)),
            "preheader": loops.preheader(&cfg, header).map(|preheader| subject.label(preheader)),
            "blocks": subject.labels(loops.blocks(header).iter().copied()),
            "latches": subject.labels(loops.latches(&cfg, header)),
            "exits": exits.collect::<Value>(),
        })
    };
    loops.headers().iter().map(describe).collect()
}

fn induction(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let induction = analyses.get::<Induction>(subject.function);
    let step = |variable: &InductionVariable| (&subject.names.values[variable.phi], variable.step.to_string());
    let describe = |&header: &BlockId| {
        let steps: Value = induction.variables(header).iter().map(step).collect();
        let trip_count = induction.trip_count(header).map(|count| count.to_string());
        (subject.label(header), json!({"steps": steps, "trip_count": trip_count}))
    };
    analyses.get::<Loops>(subject.function).headers().iter().map(describe).collect()
}

fn liveness(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let liveness = analyses.get::<Liveness>(subject.function);
    subject
        .per_block(|block| liveness.live_in(block).iter().map(|&value| subject.names.values[value].as_str()).collect())
}

fn ranges(subject: &Subject<'_>, analyses: &mut Analyses) -> Value {
    let function = subject.function;
    let ranges = analyses.get::<Ranges>(function);
    let defined = function.all_statements().filter_map(|id| Some(function[id].as_def()?.id));
    let describe = |value: SsaId| {
        let range = ranges.of(function, value.into())?;
        Some((&subject.names.values[value], json!([range.low.to_string(), range.high.to_string()])))
    };
    function.params().iter().copied().chain(defined).filter_map(describe).collect()
}

fn mod_ref(subject: &Subject<'_>, _: &mut Analyses) -> Value {
    let modref = subject.modref.expect("it is computed when it is wanted");
    subject.per_statement(|id| {
        let footprint = modref.footprint([(subject.module.scope(subject.function.id), id)], []);
        json!({"reads": subject.regions(&footprint.reads), "writes": subject.regions(&footprint.writes)})
    })
}

fn likelihood(subject: &Subject<'_>, _: &mut Analyses) -> Value {
    let frequency = subject.frequencies.expect("it is computed when it is wanted").of(subject.function.id);
    subject.per_block(|block| frequency.of_block(block).into())
}
