//! Decides which text can be held as the number that it spells.
//!
//! The editor saves every literal as text, so taken at its word no variable would be a number. But "12" and 12 differ
//! to very few blocks. This follows values backwards from those blocks, through variables, lists and arguments.

use irtool_runtime::Value;
use rustc_hash::FxHashMap;

use crate::scratch::project::{DatumId, Input, Node, Project, walk};
use irtool_scratch_host::{Cares, In};

/// Something that a value can be left in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Datum(DatumId),
    Param { target: usize, procedure: usize, index: usize },
}

/// Where an input's value goes.
#[derive(Clone, Copy)]
pub enum Sink {
    Use(Cares),
    /// An input that is converted to a number.
    Number,
    Holder(Holder),
}

impl Sink {
    pub fn of(project: &Project, target: usize, node: &Node, input: &str) -> Sink {
        if let Some(procedure) = node.callee {
            let index = project.targets[target].procedures[procedure].params.iter().position(|param| param.id == input);
            return index
                .map_or(Sink::Use(Cares::empty()), |index| Sink::Holder(Holder::Param { target, procedure, index }));
        }
        let declared = project.table.get(&node.opcode).map_or(&[][..], |block| block.inputs);
        let sink = declared.iter().find_map(|&declared| match declared {
            In::Num(name) if name == input => Some(Sink::Number),
            In::Any(name, cares) if name == input => Some(Sink::Use(cares)),
            In::Stored(name) if name == input => node.datum.map(|datum| Sink::Holder(Holder::Datum(datum))),
            _ => None,
        });
        sink.unwrap_or(Sink::Use(Cares::empty()))
    }
}

pub struct Literals(FxHashMap<Holder, Cares>);

impl Literals {
    pub fn new(project: &Project) -> Literals {
        let mut pending: Vec<(Holder, Cares)> = Vec::new();
        let mut fed_by: FxHashMap<Holder, Vec<Holder>> = FxHashMap::default();
        for (scope, node) in each_node(project) {
            let joined_list = node.datum.filter(|_| node.opcode == "data_listcontents");
            pending.extend(joined_list.map(|list| (Holder::Datum(list), Cares::DIGITS)));
            for (name, input) in &node.inputs {
                let Input::Reporter(reporter) = input else { continue };
                let sources = sources(project, scope, reporter);
                match Sink::of(project, scope.target, node, name) {
                    Sink::Use(cares) => pending.extend(sources.into_iter().map(|source| (source, cares))),
                    Sink::Number => {}
                    Sink::Holder(holder) => fed_by.entry(holder).or_default().extend(sources),
                }
            }
        }

        let mut cares: FxHashMap<Holder, Cares> = FxHashMap::default();
        while let Some((holder, more)) = pending.pop() {
            let known = cares.entry(holder).or_default();
            if !known.contains(more) {
                *known |= more;
                pending.extend(fed_by.get(&holder).into_iter().flatten().map(|&source| (source, more)));
            }
        }
        Literals(cares)
    }

    pub fn cares(&self, sink: Sink) -> Cares {
        match sink {
            Sink::Use(cares) => cares,
            Sink::Number => Cares::empty(),
            Sink::Holder(holder) => self.0.get(&holder).copied().unwrap_or_default(),
        }
    }

    /// What to hold a value as that is bound for `sink`.
    pub fn simplest(&self, value: &Value, sink: Sink) -> Value {
        self.cares(sink).simplest(value)
    }
}

/// The target that a block belongs to, and the custom block if it is in one.
#[derive(Clone, Copy)]
pub struct Scope {
    pub target: usize,
    pub procedure: Option<usize>,
}

pub fn each_node(project: &Project) -> impl Iterator<Item = (Scope, &Node)> {
    project.targets.iter().enumerate().flat_map(|(index, target)| {
        let scripts = target.scripts.iter().map(|script| (None, script));
        let procedures = target.procedures.iter().enumerate().map(|(at, procedure)| (Some(at), &procedure.body));
        scripts
            .chain(procedures)
            .flat_map(move |(procedure, stack)| walk(stack).map(move |node| (Scope { target: index, procedure }, node)))
    })
}

/// The holders whose values a reporter can pass on unchanged.
pub fn sources(project: &Project, Scope { target, procedure }: Scope, reporter: &Node) -> Vec<Holder> {
    match reporter.opcode.as_str() {
        "data_variable" | "data_itemoflist" => reporter.datum.map(Holder::Datum).into_iter().collect(),
        "sensing_of" => {
            let property = reporter.choice("PROPERTY");
            (0..project.data.len())
                .filter(|&datum| property.as_ref() == Some(&project.data[datum].name))
                .map(Holder::Datum)
                .collect()
        }
        _ => {
            let param =
                procedure.and_then(|at| Some((at, project.targets[target].procedures[at].param_for(reporter)?)));
            param.map(|(procedure, index)| Holder::Param { target, procedure, index }).into_iter().collect()
        }
    }
}
