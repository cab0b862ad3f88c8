//! Control-flow analysis: finds the functions that each value may be a closure of. This is Shivers' 0-CFA (1988), with
//! sets of bounded size.
//!
//! Sets of functions flow forwards along the value-flow graph, from the `closure` statements. When a function reaches
//! an `apply`, edges are added from the arguments to its parameters, and from its result back. A set that outgrows the
//! bound stands for every closure, as does whatever comes from a task or from the host. So each set changes only a few
//! times, and the work is linear in the module.

use irtool_ir::analysis::{Analyses, FlowKind, Nesting, Node, Site, ValueFlow};
use irtool_ir::{Atom, FuncId, Module, Op, SsaId, Statement, Symbol, Type};
use rustc_hash::{FxHashMap, FxHashSet};

/// A sorted set of functions. None is the top of the lattice: it stands for every function that a closure is made of.
pub type TargetSet = Option<Vec<FuncId>>;

pub struct Targets {
    /// Every function that a closure is made of, sorted.
    pub all: Vec<FuncId>,
    sets: FxHashMap<Node, TargetSet>,
}

impl Targets {
    /// The functions that an operand may be a closure of.
    pub fn of(&self, function: FuncId, atom: Atom) -> TargetSet {
        Node::of(function, atom).map_or(Some(Vec::new()), |node| self.at(node))
    }

    fn at(&self, node: Node) -> TargetSet {
        self.sets.get(&node).cloned().unwrap_or(Some(Vec::new()))
    }
}

/// The operands of an `apply` or an `apply_in`.
pub struct ClosureCall<'a> {
    pub closure: Atom,
    /// The environment that `apply_in` passes in place of the closure's own.
    pub environment: Option<Atom>,
    pub arguments: &'a [Atom],
}

impl ClosureCall<'_> {
    pub fn of(statement: &Statement) -> Option<ClosureCall<'_>> {
        match statement.as_op()? {
            (Op::Apply, &[closure, ref arguments @ ..]) => Some(ClosureCall { closure, environment: None, arguments }),
            (Op::ApplyIn, &[closure, environment, ref arguments @ ..]) => {
                Some(ClosureCall { closure, environment: Some(environment), arguments })
            }
            _ => None,
        }
    }
}

/// A function's parameters, without the environment that lowering has added as the first of them.
pub fn own_params<'m>(module: &'m Module, nesting: &Nesting, function: FuncId) -> &'m [SsaId] {
    &module.bodies[function].params()[usize::from(nesting.needed_by(function).is_some())..]
}

/// `roots` are the functions that the host may call. `limit` is the most functions that a set may have.
pub fn find(module: &Module, nesting: &Nesting, roots: &[FuncId], limit: usize, analyses: &mut Analyses) -> Targets {
    let mut solver = Solver {
        module,
        nesting,
        limit,
        targets: Targets { all: Vec::new(), sets: FxHashMap::default() },
        successors: FxHashMap::default(),
        calls: FxHashMap::default(),
        connected: FxHashSet::default(),
        pending: Vec::new(),
    };
    solver.add_statements();
    solver.add_edges(&ValueFlow::carrying(Type::RECORD, module, analyses));
    solver.widen(Node::Outside, &None);
    for &root in roots {
        solver.widen_params(root);
    }
    solver.solve();
    solver.targets
}

struct Solver<'a> {
    module: &'a Module,
    nesting: &'a Nesting,
    limit: usize,
    targets: Targets,
    successors: FxHashMap<Node, Vec<Node>>,
    /// The statements that call the closures of each node.
    calls: FxHashMap<Node, Vec<Site>>,
    /// The pairs of a call and a function whose edges have been added.
    connected: FxHashSet<(Site, FuncId)>,
    pending: Vec<Node>,
}

impl Solver<'_> {
    fn add_statements(&mut self) {
        for function in self.module.bodies.iter() {
            for id in function.all_statements() {
                if let Some(call) = ClosureCall::of(&function[id]) {
                    let closure = Node::of(function.id, call.closure).expect("a closure is not a symbol");
                    self.calls.entry(closure).or_default().push((function.id, id));
                } else if let Some((Op::Closure, &[Atom::Symbol(Symbol::Func(target)), _])) = function[id].as_op() {
                    self.targets.all.push(target);
                    self.widen(Node::Value(function.id, function.def(id).id), &Some(vec![target]));
                }
            }
        }
        self.targets.all.sort_unstable();
        self.targets.all.dedup();
    }

    /// Copies the edges of the value-flow graph, except for two kinds. The graph routes each call of a closure through
    /// the outside, and this analysis finds the real edges instead. The graph's edges for the host's calls are too
    /// many, because lowering the environments has made nested functions look like roots.
    fn add_edges(&mut self, graph: &ValueFlow) {
        for edge in graph.edges() {
            let is_replaced = match edge.site {
                Some((function, id)) => ClosureCall::of(&self.module.bodies[function][id]).is_some(),
                None => edge.kind == FlowKind::Indirect || matches!(edge.to, Node::Value(..)),
            };
            if !is_replaced {
                self.connect(edge.from, edge.to);
            }
        }
    }

    /// Joins more functions into the set of a node, and queues the node if its set has changed.
    fn widen(&mut self, node: Node, more: &TargetSet) {
        if !node.declared_type(self.module).overlaps(Type::RECORD) {
            return;
        }
        let old = self.targets.at(node);
        let new = old.as_deref().zip(more.as_deref()).and_then(|(old, more)| {
            let mut union = [old, more].concat();
            union.sort_unstable();
            union.dedup();
            (union.len() <= self.limit).then_some(union)
        });
        if new != old {
            self.targets.sets.insert(node, new);
            self.pending.push(node);
        }
    }

    fn connect(&mut self, from: Node, to: Node) {
        self.successors.entry(from).or_default().push(to);
        self.widen(to, &self.targets.at(from));
    }

    /// Lets each parameter of a function be any closure.
    fn widen_params(&mut self, function: FuncId) {
        for &param in self.module.bodies[function].params() {
            self.widen(Node::Value(function, param), &None);
        }
    }

    fn solve(&mut self) {
        let module = self.module;
        // The functions that no call of an unknown closure has reached yet, by their number of parameters.
        let mut unreached: FxHashMap<usize, Vec<FuncId>> = FxHashMap::default();
        for &target in &self.targets.all {
            unreached.entry(own_params(module, self.nesting, target).len()).or_default().push(target);
        }
        while let Some(node) = self.pending.pop() {
            let set = self.targets.at(node);
            for successor in self.successors.get(&node).cloned().unwrap_or_default() {
                self.widen(successor, &set);
            }
            for site @ (caller, id) in self.calls.get(&node).cloned().unwrap_or_default() {
                let arguments = ClosureCall::of(&module.bodies[caller][id]).expect("it calls a closure").arguments;
                let result = Node::Value(caller, module.bodies[caller].def(id).id);
                let Some(targets) = &set else {
                    for target in unreached.remove(&arguments.len()).unwrap_or_default() {
                        self.widen_params(target);
                    }
                    self.widen(result, &None);
                    continue;
                };
                for &target in targets {
                    self.connect_call(site, arguments, result, target);
                }
            }
        }
    }

    /// Adds the edges of a call to one target, unless they exist or the call would trap on its number of arguments.
    fn connect_call(&mut self, site @ (caller, _): Site, arguments: &[Atom], result: Node, target: FuncId) {
        let params = own_params(self.module, self.nesting, target);
        if params.len() != arguments.len() || !self.connected.insert((site, target)) {
            return;
        }
        for (argument, &param) in arguments.iter().filter_map(|&argument| Node::of(caller, argument)).zip(params) {
            self.connect(argument, Node::Value(target, param));
        }
        self.connect(Node::Result(target), result);
    }
}
