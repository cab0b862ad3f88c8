//! The tree of nested functions, and the environment that each statement needs.

use cranelift_entity::SecondaryMap;

use crate::{Atom, FuncId, Module, Op, Scope, Statement, Symbol};

pub struct Nesting {
    preorder: Vec<FuncId>,
    nodes: SecondaryMap<FuncId, Node>,
}

/// A function whose chain of parents is cyclic, which the verifier refuses, keeps the default and encloses nothing.
#[derive(Clone, Default)]
struct Node {
    /// The range of the preorder that holds the function and all the functions nested in it.
    range: std::ops::Range<usize>,
    depth: usize,
    needs: Option<FuncId>,
}

impl Nesting {
    pub fn new(module: &Module) -> Nesting {
        let funcs = &module.symbols.funcs;
        let (mut children, mut pending) = (SecondaryMap::<FuncId, Vec<FuncId>>::new(), Vec::new());
        for id in module.bodies.ids().into_iter().rev() {
            funcs[id].parent.map_or(&mut pending, |parent| &mut children[parent]).push(id);
        }
        let mut nesting = Nesting { preorder: Vec::new(), nodes: SecondaryMap::new() };
        while let Some(id) = pending.pop() {
            let (start, parent) = (nesting.preorder.len(), funcs[id].parent);
            nesting.nodes[id] = Node {
                range: start..start + 1,
                depth: parent.map_or(0, |parent| nesting.depth(parent) + 1),
                needs: parent.filter(|_| !module.bodies[id].uses(Op::Adopt)),
            };
            nesting.preorder.push(id);
            pending.extend(&children[id]);
        }
        for &id in nesting.preorder.iter().rev() {
            if let Some(parent) = funcs[id].parent {
                nesting.nodes[parent].range.end = nesting.nodes[parent].range.end.max(nesting.nodes[id].range.end);
            }
        }
        nesting
    }

    /// Every function, each before those that are nested in it.
    pub fn preorder(&self) -> &[FuncId] {
        &self.preorder
    }

    /// How many functions this one is nested in.
    pub fn depth(&self, function: FuncId) -> usize {
        self.nodes[function].depth
    }

    /// Whether `outer` is `inner` or one of its ancestors.
    pub fn encloses(&self, outer: FuncId, inner: FuncId) -> bool {
        let inner = &self.nodes[inner].range;
        !inner.is_empty() && self.nodes[outer].range.contains(&inner.start)
    }

    /// The function whose environment a caller must pass. That is the callee's parent, unless the callee has an
    /// `adopt`.
    pub fn needed_by(&self, callee: FuncId) -> Option<FuncId> {
        self.nodes[callee].needs
    }

    /// The function whose environment a statement uses without having it as an operand.
    pub fn reached_by(&self, scope: Scope<'_>, statement: &Statement) -> Option<FuncId> {
        let symbols = scope.symbols;
        match statement.as_op()? {
            (Op::Frame, _) => Some(scope.function.id),
            (Op::FrameFor, &[Atom::Symbol(Symbol::Func(child))]) => symbols.funcs[child].parent,
            (Op::Call | Op::Spawn, &[Atom::Symbol(Symbol::Func(callee)), ..]) => self.needed_by(callee),
            (Op::Load | Op::Store, &[Atom::Symbol(Symbol::Field(variable)), ..]) => {
                symbols.shapes[symbols.fields[variable].shape].owner
            }
            _ => None,
        }
    }
}
