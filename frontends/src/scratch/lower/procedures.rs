//! Custom blocks. Each is compiled once for each way that it is called, with or without screen refresh.
//!
//! With screen refresh, a call first yields if a call of the same block is among the six blocks around it, counting
//! C-blocks and calls. That depends on the callers, so blocks that call each other in a circle are passed the five
//! entries beyond their own call as hidden arguments.

use anyhow::Result;
use irtool_ir::{Arg, Body, FunctionFlags, Id, Op, Ty, Type};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::durations::Durations;
use super::literals::{Holder, Sink};
use super::script::{Script, Tail, Warp};
use crate::scratch::blocks::{Table, Waits};
use crate::scratch::project::{Node, Project, Target, walk};

/// How many enclosing blocks Scratch looks at for a recursive call.
const LOOKBACK: usize = 6;
/// The entry for a C-block, or for a call that cannot matter.
const OTHER: i64 = -1;

bitflags::bitflags! {
    /// What some blocks do, or the custom blocks that they call.
    #[derive(Clone, Copy, Default)]
    pub struct Traits: u8 {
        const POLLS = 1;
        const PARKS = 2;
    }
}

#[derive(Clone, Default)]
struct Facts {
    traits: Traits,
    is_called: bool,
    /// Which group of blocks that call each other it is in, if there are others in it.
    circle: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Mode {
    Refresh,
    Warp,
    /// It turns warp on itself, and may lose it: see [`Tail`].
    FragileWarp,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    target: usize,
    procedure: usize,
    mode: Mode,
}

pub struct Procedures {
    table: &'static Table,
    /// By target, then by custom block.
    facts: Vec<Vec<Facts>>,
    /// By target.
    durations: Vec<Durations>,
    declared: FxHashMap<Variant, Id>,
    wanted: Vec<(Variant, Id)>,
}

fn own_traits(table: &Table, node: &Node, facts: &[Facts]) -> Traits {
    let mut traits = node.callee.map(|callee| facts[callee].traits).unwrap_or_default();
    if let Some(block) = table.get(&node.opcode) {
        traits.set(Traits::POLLS, block.polls || traits.contains(Traits::POLLS));
        traits.set(Traits::PARKS, block.waits == Waits::Parked || traits.contains(Traits::PARKS));
    }
    traits
}

/// Marks each custom block that these are, or call at any depth.
fn reachable(graph: &DiGraph<(), ()>, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
    let mut reached = vec![false; graph.node_count()];
    let mut pending: Vec<usize> = starts.into_iter().collect();
    while let Some(procedure) = pending.pop() {
        if !std::mem::replace(&mut reached[procedure], true) {
            pending.extend(graph.neighbors(NodeIndex::new(procedure)).map(NodeIndex::index));
        }
    }
    reached
}

fn study(table: &'static Table, target: &Target) -> (Vec<Facts>, Durations) {
    let callees = |stack| walk(stack).filter_map(|node| node.callee);
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<NodeIndex> = target.procedures.iter().map(|_| graph.add_node(())).collect();
    for (&caller, procedure) in nodes.iter().zip(&target.procedures) {
        graph.extend_with_edges(callees(&procedure.body).map(|callee| (caller, nodes[callee])));
    }

    let mut facts = vec![Facts::default(); nodes.len()];
    let mut durations = Durations::new(table, nodes.len());
    // Callees come first.
    for (index, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
        let is_recursive = members.len() > 1 || graph.contains_edge(members[0], members[0]);
        let members: Vec<usize> = members.into_iter().map(NodeIndex::index).collect();
        let blocks = members.iter().flat_map(|&member| walk(&target.procedures[member].body));
        let traits: Traits = blocks.map(|node| own_traits(table, node, &facts)).collect();
        let circle = (members.len() > 1).then_some(index);
        members.iter().for_each(|&member| facts[member] = Facts { traits, circle, is_called: false });
        durations.measure(&target.procedures, &members, is_recursive);
    }

    let called = reachable(&graph, target.scripts.iter().flat_map(|script| callees(script)));
    facts.iter_mut().zip(called).for_each(|(facts, is_called)| facts.is_called = is_called);
    (facts, durations)
}

impl Procedures {
    pub fn new(project: &Project) -> Procedures {
        let (facts, durations) = project.targets.iter().map(|target| study(project.table, target)).unzip();
        Procedures { table: project.table, facts, durations, declared: FxHashMap::default(), wanted: Vec::new() }
    }

    /// The custom blocks of a target that some script can reach.
    pub fn called(&self, target: usize) -> impl Iterator<Item = usize> {
        (0..self.facts[target].len()).filter(move |&procedure| self.facts[target][procedure].is_called)
    }

    pub fn durations(&self, target: usize) -> &Durations {
        &self.durations[target]
    }

    pub fn traits(&self, target: usize, nodes: &[Node]) -> Traits {
        walk(nodes).map(|node| own_traits(self.table, node, &self.facts[target])).collect()
    }

    /// A function that is called and has yet to be lowered.
    pub fn next_wanted(&mut self) -> Option<(Variant, Id)> {
        self.wanted.pop()
    }

    fn hidden_arguments(&self, variant: Variant) -> usize {
        if variant.mode != Mode::Warp && self.facts[variant.target][variant.procedure].circle.is_some() {
            LOOKBACK - 1
        } else {
            0
        }
    }
}

/// The custom block that is being lowered.
pub struct Frame {
    pub procedure: usize,
    /// The calls and C-blocks around its body, innermost first, starting with its own call.
    around: Vec<Arg>,
    /// Whether it returns if it ended by being woken: see [`Tail`].
    pub reports_waking: bool,
}

impl<'m, 'p> Script<'m, 'p> {
    pub(super) fn lower_procedure(b: Body<'m>, shared: &'m mut Lowering<'p>, variant: Variant) -> Result<()> {
        let Variant { target, procedure, mode } = variant;
        let definition = &shared.project.targets[target].procedures[procedure];
        let reports_waking = shared.procedures.facts[target][procedure].traits.contains(Traits::PARKS);
        let mut script = Script::new(b, shared, target);
        for (index, param) in definition.params.iter().enumerate() {
            let value = script.b.params()[1 + index];
            script.b.builder.name(value, &param.name);
        }
        let hidden = script.b.params()[1 + definition.params.len()..].iter().map(|&param| param.into());
        let around = [(procedure as i64).into()].into_iter().chain(hidden).collect();
        script.frame = Some(Frame { procedure, around, reports_waking });
        script.warp = match mode {
            Mode::Refresh => Warp::Off,
            Mode::Warp => Warp::On,
            Mode::FragileWarp => {
                let slot = script.b.slot("warp", Type::BOOL);
                script.b.assign(slot, true.into());
                Warp::While(slot)
            }
        };
        let woken = script.watch(&definition.body, |script, tail| script.stack(&definition.body, tail))?;
        script.finish(if reports_waking { woken } else { Arg::Unit });
        Ok(())
    }

    /// Outside its own custom block, an argument reads 0.
    pub fn argument(&mut self, reporter: &Node) -> Result<Arg> {
        let procedures = &self.project().targets[self.target].procedures;
        let index = self.frame.as_ref().and_then(|frame| procedures[frame.procedure].param_for(reporter));
        Ok(index.map_or(0.0.into(), |index| self.b.params()[1 + index].into()))
    }

    pub(crate) fn call_procedure(&mut self, node: &Node, tail: Tail) -> Result<()> {
        let Some(procedure) = node.callee else { return self.evaluate(node).map(drop) };
        let arguments = self.arguments(node, procedure)?;
        // A call that has been put off lies on Scratch's stack, and so this one takes itself for a recursive call.
        if !self.late_calls.is_empty() && !self.project().targets[self.target].procedures[procedure].warp {
            let in_warp = self.in_warp();
            let refreshes = self.not(in_warp);
            self.when(refreshes, Script::give_way);
        }
        self.call_with(procedure, &arguments, tail)
    }

    pub(super) fn put_off_call(&mut self, node: &Node, procedure: usize) -> Result<()> {
        self.arguments(node, procedure).map(|arguments| self.late_calls.push((procedure, arguments)))
    }

    fn arguments(&mut self, node: &Node, procedure: usize) -> Result<Vec<Arg>> {
        let values = self.evaluate(node)?;
        let (target, definition) = (self.target, &self.project().targets[self.target].procedures[procedure]);
        let mut arguments: Vec<Arg> = vec![self.b.params()[0].into()];
        for (index, param) in definition.params.iter().enumerate() {
            let given = values.iter().rfind(|value| value.0 == param.id).map(|value| value.1);
            arguments.push(given.unwrap_or_else(|| {
                self.literal(&param.default, Sink::Holder(Holder::Param { target, procedure, index }))
            }));
        }
        Ok(arguments)
    }

    pub(super) fn call_with(&mut self, procedure: usize, arguments: &[Arg], tail: Tail) -> Result<()> {
        let (target, definition) = (self.target, &self.project().targets[self.target].procedures[procedure]);
        let parks = self.shared.procedures.facts[target][procedure].traits.contains(Traits::PARKS);
        if !self.shared.procedures.durations[target].is_brief_call(procedure) {
            self.checkpoint();
        }
        let call = |script: &mut Self, in_warp: bool| {
            let mode = match (in_warp, definition.warp) {
                (false, false) => Mode::Refresh,
                (false, true) if parks => Mode::FragileWarp,
                _ => Mode::Warp,
            };
            let woken = script.call_variant(Variant { target, procedure, mode }, arguments);
            tail.filter(|_| parks).inspect(|&slot| script.b.assign(slot, woken));
            Ok(())
        };
        match (self.warp, self.in_warp()) {
            (Warp::While(_), in_warp) => self.either(in_warp, call),
            (known, _) => call(self, known == Warp::On),
        }
    }

    fn call_variant(&mut self, variant: Variant, arguments: &[Arg]) -> Arg {
        let facts = &self.shared.procedures.facts[self.target];
        // Only a block in the callee's own circle can have been called from the callee.
        let is_related = |frame: &&Frame| {
            frame.procedure == variant.procedure
                || facts[frame.procedure].circle.is_some_and(|circle| Some(circle) == facts[variant.procedure].circle)
        };
        let outer = self.frame.as_ref().filter(is_related).map_or(&[][..], |frame| &frame.around);
        let other = std::iter::repeat(Arg::from(OTHER));
        let around: Vec<Arg> =
            other.clone().take(self.depth - 1).chain(outer.iter().copied()).chain(other).take(LOOKBACK).collect();

        if variant.mode == Mode::Refresh {
            let callee = Arg::from(variant.procedure as i64);
            let mut recurs = Arg::from(around.contains(&callee));
            for &entry in around.iter().filter(|entry| matches!(entry, Arg::Id(_)) && !around.contains(&callee)) {
                let is_callee = self.b.op(Op::Eq, &[entry, callee]);
                recurs = self.b.op(Op::Or, &[recurs, is_callee]);
            }
            self.when(recurs, Script::give_way);
        }
        let (id, hidden) = (self.declare(variant), self.shared.procedures.hidden_arguments(variant));
        self.b.call(id, &[arguments, &around[..hidden]].concat())
    }

    fn declare(&mut self, variant: Variant) -> Id {
        let Lowering { project, procedures, instances, .. } = &mut *self.shared;
        if let Some(&id) = procedures.declared.get(&variant) {
            return id;
        }
        let target = &project.targets[variant.target];
        let definition = &target.procedures[variant.procedure];
        let params: Vec<Ty> = ([Ty::record(instances[variant.target].0)].into_iter())
            .chain(definition.params.iter().map(|_| Type::ANY.into()))
            .chain(vec![Type::SMALL.into(); procedures.hidden_arguments(variant)])
            .collect();
        let parks = procedures.facts[variant.target][variant.procedure].traits.contains(Traits::PARKS);
        let name =
            format!("{}.{}{}", target.name, definition.code, if variant.mode == Mode::Refresh { "" } else { ".warp" });
        let (name, result) = (self.b.builder.fresh_name(&name), if parks { Type::BOOL } else { Type::UNIT });
        let id = self.b.builder.function(&name, &params, result.into(), FunctionFlags::default());
        procedures.declared.insert(variant, id);
        procedures.wanted.push((variant, id));
        id
    }
}
