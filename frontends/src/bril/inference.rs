//! Finds the [`Values`] that each variable, parameter, result and region of memory may hold.
//!
//! Bril checks at run time that a variable is assigned and of the right type. With these sets only the reads that can
//! fail need a test, and a well-formed program has almost none. The analysis is Andersen's: it covers the whole program,
//! ignores the order of instructions, and adds the edges of a load or store as the pointer's regions become known.

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::{Block, GET, PHI_COPY, SET, Speculated};
use super::operations::operation;
use super::program::{Base, Declared, Dialect, Function, Instruction};
use super::values::{Region, Values};

/// A function with its body in blocks.
pub struct Routine<'a> {
    pub function: &'a Function,
    pub blocks: &'a [Block],
    pub speculated: Option<Speculated<'a>>,
}

/// The index of each function by its name, or None if two have that name.
pub type Callees<'a> = FxHashMap<&'a str, Option<usize>>;

pub struct Inferred<'a> {
    /// In the order of the routines.
    pub functions: Vec<FunctionValues<'a>>,
    cells: Vec<Values>,
}

pub struct FunctionValues<'a> {
    pub params: Vec<Values>,
    /// [`Values::UNASSIGNED`] stands for returning nothing.
    pub result: Values,
    pub variables: IndexMap<&'a str, Variable>,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub values: Values,
    /// Whether it is a parameter, or the destination of any instruction.
    pub is_assigned: bool,
    /// Whether a speculation may assign it, and it may be read after a failed guard.
    pub is_restored: bool,
}

impl Inferred<'_> {
    /// What a load through one of these pointers may give.
    pub fn loaded_through(&self, pointers: Values) -> Values {
        pointers.regions().fold(Values::NONE, |all, region| all | self.cells[region.index()])
    }
}

/// The pointer that an `alloc` gives, if its type allows one.
pub fn allocated_by(alloc: &Instruction, dialect: Dialect) -> Option<Values> {
    let untyped = Declared { pointers: 1, base: Base::Any };
    match (alloc.typ, dialect) {
        (Some(typ), _) if typ.pointers > 0 => Some(Values::usual_for(typ)),
        (None | Some(Declared { base: Base::Any, .. }), Dialect::Checked) => Some(Values::usual_for(untyped)),
        _ => None,
    }
}

/// The reference interpreter ignores what `@main` returns, unless another function has called it. A result type that
/// is unknown is the caller's error too.
pub fn may_return_anything(function: &Function, dialect: Dialect) -> bool {
    dialect == Dialect::Reference && (function.name == "main" || function.result == Some(Base::Unknown.into()))
}

pub fn infer<'a>(routines: &[Routine<'a>], callees: &Callees<'_>, dialect: Dialect) -> Inferred<'a> {
    let mut graph = Graph::default();
    // A region's node has the region's index.
    for region in Values::POINTERS.regions() {
        graph.add_node(Values::usual_for(region.cell_type()));
    }
    let signatures: Vec<Signature<'_>> =
        routines.iter().map(|routine| Signature::add(&mut graph, routine.function, dialect)).collect();
    let mut all_usages = Vec::new();
    for (routine, own) in routines.iter().zip(&signatures) {
        let usages = IndexMap::new();
        let mut walk = Walk { graph: &mut graph, signatures: &signatures, callees, dialect, own, usages };
        walk.routine(routine);
        all_usages.push(walk.usages);
    }
    graph.solve();

    let values = |node: usize| graph.nodes[node].values;
    let describe = |(signature, usages): (&Signature<'_>, IndexMap<&'a str, Usage>)| {
        let variable = |usage: Usage| Variable {
            // A variable that only failing instructions assign still needs a type.
            values: Some(values(usage.node)).filter(|values| !values.is_empty()).unwrap_or(Values::UNASSIGNED),
            is_assigned: !usage.assigned_in.is_empty(),
            is_restored: usage.is_restored,
        };
        FunctionValues {
            params: signature.params.iter().map(|&param| values(param)).collect(),
            result: values(signature.result),
            variables: usages.into_iter().map(|(name, usage)| (name, variable(usage))).collect(),
        }
    };
    let functions = signatures.iter().zip(all_usages).map(describe).collect();
    Inferred { functions, cells: (0..Region::COUNT).map(values).collect() }
}

/// The nodes of a function's parameters and result.
struct Signature<'a> {
    function: &'a Function,
    params: Vec<usize>,
    result: usize,
}

impl<'a> Signature<'a> {
    /// They start with their declared types, so that a function that is never called has types too.
    fn add(graph: &mut Graph, function: &'a Function, dialect: Dialect) -> Signature<'a> {
        let usual =
            |typ| Some(Values::usual_for(typ)).filter(|values| !values.is_empty()).unwrap_or(Values::UNASSIGNED);
        let params = function.params.iter().map(|param| graph.add_node(usual(param.typ))).collect();
        let result = graph.add_node(function.result.map_or(Values::UNASSIGNED, usual));
        if may_return_anything(function, dialect) {
            graph.include(result, Values::UNASSIGNED);
        }
        Signature { function, params, result }
    }
}

struct Usage {
    node: usize,
    assigned_in: FxHashSet<usize>,
    /// The blocks that read the variable before they assign it.
    read_in: Vec<usize>,
    is_restored: bool,
}

impl Usage {
    /// The blocks from whose start the variable may be read before it is assigned.
    fn live_in(&self, predecessors: &[Vec<usize>]) -> FxHashSet<usize> {
        let mut pending = self.read_in.clone();
        let mut seen = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                pending.extend(predecessors[block].iter().filter(|from| !self.assigned_in.contains(from)));
            }
        }
        seen
    }
}

/// Adds the edges of one function.
struct Walk<'w, 'a> {
    graph: &'w mut Graph,
    signatures: &'w [Signature<'w>],
    callees: &'w Callees<'w>,
    dialect: Dialect,
    own: &'w Signature<'w>,
    usages: IndexMap<&'a str, Usage>,
}

impl<'a> Walk<'_, 'a> {
    fn usage(&mut self, name: &'a str) -> &mut Usage {
        let new = || Usage {
            node: self.graph.add_node(Values::NONE),
            assigned_in: FxHashSet::default(),
            read_in: Vec::new(),
            is_restored: false,
        };
        self.usages.entry(name).or_insert_with(new)
    }

    fn read(&mut self, name: &'a str, block: usize) -> usize {
        let usage = self.usage(name);
        if !usage.assigned_in.contains(&block) {
            usage.read_in.push(block);
        }
        usage.node
    }

    fn assign(&mut self, name: &'a str, block: usize) -> usize {
        let usage = self.usage(name);
        usage.assigned_in.insert(block);
        usage.node
    }

    fn routine(&mut self, routine: &Routine<'a>) {
        for (param, &node) in routine.function.params.iter().zip(&self.own.params) {
            let variable = self.assign(&param.name, 0);
            self.graph.add_edge(node, variable, Values::ALL);
        }
        let mut predecessors = vec![Vec::new(); routine.blocks.len()];
        for (index, block) in routine.blocks.iter().enumerate() {
            block.successors().for_each(|successor| predecessors[successor].push(index));
            for instruction in &block.instructions {
                let args: Vec<usize> = instruction.args.iter().map(|name| self.read(name, index)).collect();
                let dest = instruction.assigned().map(|name| self.assign(name, index));
                self.instruction(instruction, &args, dest);
            }
        }
        for (name, usage) in &mut self.usages {
            let live_in = usage.live_in(&predecessors);
            usage.is_restored = routine.speculated.as_ref().is_some_and(|speculated| {
                speculated.variables.contains(name) && !live_in.is_disjoint(&speculated.recoveries)
            });
            // A rollback may undo a variable's first assignment.
            if usage.is_restored || live_in.contains(&0) {
                self.graph.include(usage.node, Values::UNASSIGNED);
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, args: &[usize], dest: Option<usize>) {
        let graph = &mut *self.graph;
        let may_return_value =
            self.own.function.result.is_some() || may_return_anything(self.own.function, self.dialect);
        match (instruction.op.as_str(), args, dest) {
            ("id" | SET | GET, &[source], Some(dest)) => graph.add_edge(source, dest, Values::ASSIGNED),
            (PHI_COPY, &[source], Some(dest)) => graph.add_edge(source, dest, Values::ALL),
            ("ptradd", &[pointer, _], Some(dest)) => graph.add_edge(pointer, dest, Values::POINTERS),
            ("load", &[pointer], Some(dest)) => graph.nodes[pointer].loaded_into.push(dest),
            ("store", &[pointer, value], _) => graph.nodes[pointer].stored_from.push(value),
            ("ret", &[value], _) if may_return_value => graph.add_edge(value, self.own.result, Values::ASSIGNED),
            ("call", ..) => {
                let index = instruction.funcs.first().and_then(|name| *self.callees.get(name.as_str())?);
                let Some(callee) = index.map(|index| &self.signatures[index]) else { return };
                for ((&argument, &node), param) in args.iter().zip(&callee.params).zip(&callee.function.params) {
                    graph.add_edge(argument, node, Values::accepted_by(param.typ));
                }
                if let Some(dest) = dest {
                    graph.add_edge(callee.result, dest, instruction.typ.map_or(Values::ASSIGNED, Values::accepted_by));
                }
            }
            (op, _, Some(dest)) => {
                let made = match op {
                    "const" => instruction.value.map(Values::of_literal),
                    "undef" => Some(Values::UNDEF),
                    "alloc" => allocated_by(instruction, self.dialect),
                    _ => operation(op).map(|operation| operation.result),
                };
                graph.include(dest, made.unwrap_or_default());
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Node {
    values: Values,
    /// The values that have been passed along the edges already.
    passed_on: Values,
    edges: Vec<Edge>,
    /// The destination of each load through this pointer, and the operand of each store through it.
    loaded_into: Vec<usize>,
    stored_from: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Edge {
    to: usize,
    /// The values that get through. Any other makes the instruction fail.
    filter: Values,
}

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    pending: Vec<usize>,
}

impl Graph {
    fn add_node(&mut self, values: Values) -> usize {
        let node = self.nodes.len();
        self.nodes.push(Node::default());
        self.include(node, values);
        node
    }

    fn include(&mut self, node: usize, values: Values) {
        let held = &mut self.nodes[node].values;
        if !values.is_within(*held) {
            *held = *held | values;
            self.pending.push(node);
        }
    }

    fn add_edge(&mut self, from: usize, to: usize, filter: Values) {
        self.nodes[from].edges.push(Edge { to, filter });
        self.include(to, self.nodes[from].passed_on & filter);
    }

    /// Each value goes along each edge once, so this takes time in proportion to the program.
    fn solve(&mut self) {
        while let Some(index) = self.pending.pop() {
            let node = &mut self.nodes[index];
            let new = node.values - node.passed_on;
            if new.is_empty() {
                continue;
            }
            node.passed_on = node.values;
            for Edge { to, filter } in node.edges.clone() {
                self.include(to, new & filter);
            }
            for region in new.regions() {
                for dest in self.nodes[index].loaded_into.clone() {
                    self.add_edge(region.index(), dest, Values::ALL);
                }
                for value in self.nodes[index].stored_from.clone() {
                    self.add_edge(value, region.index(), region.accepts());
                }
            }
        }
    }
}
