//! Walks an optimised module, and groups its boxed values, allocations and calls by the loops and functions of the
//! source. Inlining and specialisation clone a loop or a function, so the findings for its clones are merged.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use irtool_frontends::Outline;
use irtool_ir::analysis::{Analyses, CallGraph, Frequencies, Loops, Node, Site};
use irtool_ir::{BlockId, FuncId, Function, Module, Op, Place, SsaId, Type};
use irtool_passes::analysis::types::Origins;
use rustc_hash::FxHashSet;

use super::causes::{Words, describe};
use super::landmarks::Landmarks;
use super::{Explanation, Held, Loop, Routine, Spot, Variable};

/// Of one variable.
const MAX_CAUSES: usize = 4;

/// The statements that a profile has counted, and then how deep in loops it lies.
type Weight = (u64, usize);

#[derive(Default)]
struct Uses {
    variables: IndexMap<(String, Held), Known>,
    /// By line.
    allocations: IndexMap<usize, Spot>,
    calls: IndexSet<String>,
    weight: Weight,
    rounds: Option<u64>,
}

#[derive(Default)]
struct Known {
    typ: Type,
    /// Where it is read.
    likely: Type,
    /// Each copy of the code has its own.
    nodes: IndexSet<Node>,
}

struct Use {
    name: String,
    node: Node,
    typ: Type,
    likely: Type,
}

impl Uses {
    fn add(&mut self, Use { name, node, typ, likely }: &Use) {
        let known = self.variables.entry((name.clone(), Held::of(*typ))).or_default();
        known.nodes.insert(*node);
        (known.typ, known.likely) = (known.typ.join(*typ), known.likely.join(*likely));
    }

    fn weigh(&mut self, (runs, depth): Weight) {
        self.weight = (self.weight.0.saturating_add(runs), self.weight.1.max(depth));
    }
}

struct Survey<'a> {
    words: Words<'a>,
    functions: IndexMap<String, Uses>,
    /// By the function and the line that they start in.
    loops: IndexMap<(String, usize), (Spot, Uses)>,
}

pub fn survey(module: &Module, outline: &Outline, landmarks: &Landmarks) -> Explanation {
    let words = Words { module, outline, landmarks, origins: Origins::new(module) };
    let (mut survey, mut analyses) =
        (Survey { words, functions: IndexMap::new(), loops: IndexMap::new() }, Analyses::default());
    let frequencies = analyses.of_module::<Frequencies>(module);
    let calls = analyses.of_module::<CallGraph>(module);
    for function in module.bodies.iter() {
        let loops = analyses.get::<Loops>(function);
        let frequency = frequencies.of(function.id);
        for &header in loops.headers().iter().rev() {
            let start = survey.start_of_loop(function, &loops, header);
            survey.visit(function, &loops.own_blocks(header).collect::<Vec<_>>(), frequency.depth(header), start);
        }
        let rest: Vec<BlockId> = function.blocks().filter(|&block| loops.innermost(block).is_none()).collect();
        let first = || function.all_statements().find_map(|id| survey.words.spot((function.id, id)));
        let start = calls.is_recursive(function.id).then(first).flatten();
        survey.visit(function, &rest, frequency.entry_depth(), start);
    }

    let Survey { words, mut functions, mut loops } = survey;
    functions.sort_by_key(|_, uses| Reverse(uses.weight));
    loops.sort_by_key(|_, (_, uses)| Reverse(uses.weight));
    let functions = functions.into_iter().map(|(name, uses)| Routine { name, variables: variables(&words, &uses) });
    let loops = loops.into_values().map(|(at, uses)| {
        let variables: Vec<Variable> =
            variables(&words, &uses).into_iter().filter(|it| it.held != Held::Unboxed).collect();
        let (allocations, calls) = (uses.allocations.into_values().collect(), uses.calls.into_iter().collect());
        Loop {
            at,
            rounds: uses.rounds,
            depth: uses.weight.1,
            unboxed: variables.is_empty(),
            variables,
            allocations,
            calls,
        }
    });
    Explanation { loops: loops.collect(), functions: functions.filter(|it| !it.variables.is_empty()).collect() }
}

fn variables(words: &Words<'_>, uses: &Uses) -> Vec<Variable> {
    let variable = |((name, held), Known { typ, likely, nodes }): (&(String, Held), &Known)| {
        let mut causes = IndexSet::new();
        for &node in nodes {
            causes.extend(words.causes(name, node, *typ));
            if causes.len() >= MAX_CAUSES {
                break;
            }
        }
        let causes = causes.into_iter().take(MAX_CAUSES).collect();
        let (ir_type, likely_number) = (
            words.module.symbols.show(*typ).to_string(),
            *held == Held::Dynamic && !likely.is_never() && likely.is_within(Type::NUM),
        );
        Variable { name: name.clone(), typ: describe(*typ), ir_type, held: *held, likely_number, causes }
    };
    let mut all: Vec<Variable> = uses.variables.iter().map(variable).collect();
    all.sort_by_key(|variable| variable.held);
    all
}

impl Survey<'_> {
    /// The first of the blocks is the entry, or heads a loop. If they repeat, `spot` says where that starts.
    fn visit(&mut self, function: &Function, blocks: &[BlockId], depth: usize, spot: Option<(usize, Spot)>) {
        let symbols = &self.words.module.symbols;
        let is_start = blocks[0] == function.entry();
        let statements = |block| function.statements(block);
        let mut round = spot.map(|(line, spot)| {
            &mut self.loops.entry((spot.function.clone(), line)).or_insert((spot, Uses::default())).1
        });
        if let Some(round) = &mut round {
            round.weigh((0, depth));
            round.rounds = round.rounds.max(symbols.runs(function.location(function.terminator(blocks[0]))));
        }

        let (title, within) =
            (is_start.then(|| self.words.title(function.id)).flatten(), blocks.iter().collect::<FxHashSet<_>>());
        for &param in function.params().iter().filter(|_| title.is_some()) {
            let at = (function.id, function.terminator(function.entry()));
            if let Some(found) =
                self.words.use_of(Node::Value(function.id, param), at).filter(|_| function.use_count(param) > 0)
            {
                self.functions.entry(title.clone().unwrap_or_default()).or_default().add(&found);
                round.iter_mut().for_each(|round| round.add(&found));
            }
        }
        for (block, id) in blocks.iter().flat_map(|&block| statements(block).map(move |id| (block, id))) {
            // A phi has no line of its own.
            let located = if function[id].is_phi() { function.first_after_phis(block) } else { id };
            let Some((line, spot)) = self.words.spot((function.id, located)) else { continue };
            let (found, weight) =
                (self.words.use_at((function.id, id)), (symbols.runs(function.location(id)).unwrap_or(0), depth));
            let own = self.functions.entry(spot.function.clone()).or_default();
            own.weigh(weight);
            found.iter().for_each(|found| own.add(found));

            let Some(round) = round.as_mut().filter(|_| !function.is_cold(block)) else { continue };
            round.weigh(weight);
            found.iter().for_each(|found| round.add(found));
            let comes_in = |value: &SsaId| !function[id].is_phi() && !within.contains(&function.home(*value));
            let brought =
                function[id].uses().filter(comes_in).filter_map(|value| self.words.use_of_dynamic(function.id, value));
            brought.for_each(|found| round.add(&found));
            round.calls.extend(function[id].as_call().and_then(|call| self.words.title(call.0)));
            if matches!(function[id].as_op(), Some((Op::New | Op::ListNew | Op::Concat | Op::Spawn, _))) {
                round.allocations.insert(line, spot);
            }
        }
    }

    /// The loop of the source that a loop's exits come from, or else anything in it.
    fn start_of_loop(&self, function: &Function, loops: &Loops, header: BlockId) -> Option<(usize, Spot)> {
        let Words { module, outline, landmarks, .. } = self.words;
        let leaves = |&block: &BlockId| {
            function.successors(block).iter().any(|&next| !loops.contains(header, next) && !function.is_cold(next))
        };
        let exits = loops.own_blocks(header).filter(leaves).map(|block| function.terminator(block));
        let rest = loops.own_blocks(header).flat_map(|block| function.statements_backwards(block));
        let mut telling = exits.chain(rest.filter(|&id| function[id].as_op().is_some()));
        let head = telling.find_map(|id| {
            outline
                .lines_of(&module.symbols, function.location(id))
                .find_map(|(line, name)| Some((*landmarks.loop_heads.get(&line)?, name)))
        });
        match head {
            Some((line, name)) => Some((line, self.words.spot_of_line(line, name))),
            None => function.statements(header).find_map(|id| self.words.spot((function.id, id))),
        }
    }
}

impl Words<'_> {
    fn use_of(&self, node: Node, at: Site) -> Option<Use> {
        let (typ, function) = (self.origins.type_of(node), &self.module.bodies[at.0]);
        // Such a value is only ever an address, and a list's items are told of apart.
        if typ.is_within(Type::LIST) || typ.is_within(Type::RECORD) || typ == Type::UNIT {
            return None;
        }
        let read = function[at.1].as_def().filter(|_| function[at.1].is(irtool_ir::Traits::BORROWED));
        let likely = match (node, read) {
            (Node::Place(_) | Node::Items(_), None) => Type::NEVER,
            (_, Some(def)) => self.origins.likely_type_of(Node::Value(at.0, def.id)),
            _ => self.origins.likely_type_of(node),
        };
        Some(Use { name: self.name_of(node, at)?, node, typ, likely })
    }

    /// The variable, list or result that a statement reads or writes, or else its value if that has a name.
    fn use_at(&self, at @ (func, id): Site) -> Option<Use> {
        use Op::*;
        let statement = &self.module.bodies[func][id];
        let value = statement.as_def()?.id;
        let node = match (statement.as_op(), statement.as_call()) {
            (Some((op, operands)), _) if let Some(place) = Place::accessed_by(op, operands) => Node::Place(place),
            (Some((ListGet | ListAt | ListSet | ListPut | ListPush | ListInsert, &[list, ..])), _) => {
                self.origins.items_of(func, list)
            }
            (_, Some((callee, _))) => Node::Result(callee),
            (Some((Cast | Assume | Box, _)), _) => return None,
            _ => Node::Value(func, value),
        };
        self.use_of(node, at).or_else(|| {
            // A value with no name is told of where it starts to be dynamic.
            let is_dynamic = |atom| Held::of(self.module.bodies[func].type_of(atom)) == Held::Dynamic;
            let starts = node == Node::Value(func, value) && !statement.operands().any(is_dynamic);
            self.use_of_dynamic(func, value).filter(|_| starts)
        })
    }

    fn use_of_dynamic(&self, func: FuncId, value: SsaId) -> Option<Use> {
        let (function, node) = (&self.module.bodies[func], Node::Value(func, value));
        let typ = Some(self.origins.type_of(node)).filter(|&typ| Held::of(typ) == Held::Dynamic)?;
        let inputs = function.definition(value).and_then(|id| function[id].as_phi()).unwrap_or_default();
        let candidates = [value].into_iter().chain(inputs.iter().filter_map(|input| input.1.as_value()));
        let made_at = candidates.filter_map(|value| function.definition(value)).find(|&id| !function[id].is_phi());
        let spot = || self.spot((func, made_at.unwrap_or_else(|| function.first_after_phis(function.home(value)))));
        let name = self.name_of_value(func, value.into()).or_else(|| Some(format!("a value in {}", spot()?.1)))?;
        Some(Use { name, node, typ, likely: self.origins.likely_type_of(node) })
    }
}
