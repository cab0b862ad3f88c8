//! Walks an optimised module, and groups its boxed values, allocations and calls by the loops and functions of the
//! source. Inlining and specialisation clone a loop or a function, so the findings for its clones are merged.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};
use irtool_ir::analysis::{Analyses, CallGraph, Frequencies, Loops, Node, Site};
use irtool_ir::{BlockId, FuncId, Function, Op, Place, SsaId, StmtId, Type};
use irtool_passes::analysis::types::Origins;
use rustc_hash::FxHashSet;

use super::causes::{Words, describe};
use super::names::{Names, Region};
use super::{Held, Routine, Spot, Variable};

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
    /// Where the function starts, if this is a recursion.
    recursion: Option<Spot>,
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
    /// Each loop, and each function without its loops.
    regions: IndexMap<Region, Uses>,
}

/// What the types say of a module.
pub struct Findings {
    /// The hottest first, by the profile or else by their depth.
    pub regions: IndexMap<Region, RegionFindings>,
    /// In the same order. Each has the variables of its loops too.
    pub functions: Vec<Routine>,
}

#[derive(Default)]
pub struct RegionFindings {
    /// The statements that a profile has counted.
    pub statements: u64,
    pub rounds: Option<u64>,
    pub depth: usize,
    /// Where the function starts, if this is a recursion.
    pub recursion: Option<Spot>,
    pub unboxed: bool,
    /// Those that are not unboxed.
    pub variables: Vec<Variable>,
    pub allocations: Vec<Spot>,
    pub calls: Vec<String>,
}

pub fn survey(names: Names<'_>) -> Findings {
    let module = names.module;
    let words = Words { names, origins: Origins::new(module) };
    let mut survey = Survey { words, functions: IndexMap::new(), regions: IndexMap::new() };
    let mut analyses = Analyses::default();
    let frequencies = analyses.of_module::<Frequencies>(module);
    let calls = analyses.of_module::<CallGraph>(module);
    for function in module.bodies.iter() {
        let loops = analyses.get::<Loops>(function);
        let frequency = frequencies.of(function.id);
        for &header in loops.headers().iter().rev() {
            let region = names.region_of_loop(function, &loops, header);
            survey.visit(function, &loops.own_blocks(header).collect::<Vec<_>>(), frequency.depth(header), region);
        }
        let rest: Vec<BlockId> = function.blocks().filter(|&block| loops.innermost(block).is_none()).collect();
        let body = names.title(function.id).map(|title| Region::Body { title });
        survey.visit(function, &rest, frequency.entry_depth(), body.clone());
        if let Some(body) = body.filter(|_| calls.is_recursive(function.id)) {
            let first = function.all_statements().find_map(|id| names.spot((function.id, id)));
            survey.regions[&body].recursion = first.map(|(_, spot)| spot);
        }
    }

    let Survey { words, mut functions, mut regions } = survey;
    functions.sort_by_key(|_, uses| Reverse(uses.weight));
    regions.sort_by_key(|_, uses| Reverse(uses.weight));
    let functions = functions.into_iter().map(|(name, uses)| Routine { name, variables: variables(&words, &uses) });
    let functions = functions.filter(|function| !function.variables.is_empty()).collect();
    let regions = regions.into_iter().map(|(region, uses)| {
        let (statements, depth) = uses.weight;
        let variables: Vec<Variable> =
            variables(&words, &uses).into_iter().filter(|it| it.held != Held::Unboxed).collect();
        let findings = RegionFindings {
            statements,
            rounds: uses.rounds,
            depth,
            unboxed: variables.is_empty(),
            variables,
            recursion: uses.recursion,
            allocations: uses.allocations.into_values().collect(),
            calls: uses.calls.into_iter().collect(),
        };
        (region, findings)
    });
    Findings { regions: regions.collect(), functions }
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
            words.names.module.symbols.show(*typ).to_string(),
            *held == Held::Dynamic && !likely.is_never() && likely.is_within(Type::NUM),
        );
        Variable { name: name.clone(), typ: describe(*typ), ir_type, held: *held, likely_number, causes }
    };
    let mut all: Vec<Variable> = uses.variables.iter().map(variable).collect();
    all.sort_by_key(|variable| variable.held);
    all
}

impl Survey<'_> {
    /// The first of the blocks is the entry, or heads a loop. `region` is what they are in the source.
    fn visit(&mut self, function: &Function, blocks: &[BlockId], depth: usize, region: Option<Region>) {
        let symbols = &self.words.names.module.symbols;
        let is_start = blocks[0] == function.entry();
        let statements = |block| function.statements(block);
        let mut round = region.map(|region| self.regions.entry(region).or_default());
        if let Some(round) = &mut round {
            round.weigh((0, depth));
            round.rounds = round.rounds.max(symbols.runs(function.location(function.terminator(blocks[0]))));
        }

        let (title, within) =
            (is_start.then(|| self.words.names.title(function.id)).flatten(), blocks.iter().collect::<FxHashSet<_>>());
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
            let Some((line, spot)) = self.words.names.spot((function.id, located)) else { continue };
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
            round.calls.extend(function[id].as_call().and_then(|call| self.words.names.title(call.0)));
            if matches!(function[id].as_op(), Some((Op::New | Op::ListNew | Op::Concat | Op::Prepend | Op::Spawn, _))) {
                round.allocations.insert(line, spot);
            }
        }
    }
}

impl Words<'_> {
    fn use_of(&self, node: Node, at: Site) -> Option<Use> {
        let (typ, function) = (self.origins.type_of(node), &self.names.module.bodies[at.0]);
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
        let statement = &self.names.module.bodies[func][id];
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
            let is_dynamic = |atom| Held::of(self.names.module.bodies[func].type_of(atom)) == Held::Dynamic;
            let starts = node == Node::Value(func, value) && !statement.operands().any(is_dynamic);
            self.use_of_dynamic(func, value).filter(|_| starts)
        })
    }

    fn use_of_dynamic(&self, func: FuncId, value: SsaId) -> Option<Use> {
        let (function, node) = (&self.names.module.bodies[func], Node::Value(func, value));
        let typ = Some(self.origins.type_of(node)).filter(|&typ| Held::of(typ) == Held::Dynamic)?;
        let inputs = function.definition(value).and_then(|id| function[id].as_phi()).unwrap_or_default();
        let candidates = [value].into_iter().chain(inputs.iter().filter_map(|input| input.1.as_value()));
        let made_at = candidates.filter_map(|value| function.definition(value)).find(|&id| !function[id].is_phi());
        let spot = || {
            // A phi that joins the returns of an inlined function is the value of the call.
            let returns: Vec<StmtId> = inputs.iter().map(|&(block, _)| function.terminator(block)).collect();
            let fallback = made_at.unwrap_or_else(|| function.first_after_phis(function.home(value)));
            self.names.common_spot(func, &returns).or_else(|| self.names.spot((func, fallback)).map(|(_, spot)| spot))
        };
        let name = self.names.name_of_value(func, value.into()).or_else(|| Some(format!("a value in {}", spot()?)))?;
        Some(Use { name, node, typ, likely: self.origins.likely_type_of(node) })
    }
}
