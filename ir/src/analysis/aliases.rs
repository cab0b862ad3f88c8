//! Alias analysis of lists: two lists can be the same object only if they are in the same alias class.
//!
//! This is Steensgaard's analysis (1996) on the flows of the module. Whenever a list can flow from one node to another,
//! the two nodes' classes are unified, and so are the classes of the lists among their items. The work is almost
//! linear in the module.

use std::fmt;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::flows::{self, Port};
use super::{Analyses, FlowKind, ModuleAnalysis, Node};
use crate::{Atom, FuncId, Function, Module, SsaId, Statement, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AliasClass(u32);

impl AliasClass {
    /// The class of the lists that the host or the runtime can reach, and can put anything in.
    pub const OUTSIDE: AliasClass = AliasClass(0);
    /// Stands for the class of a value that was made after the analysis ran. It may be any list.
    pub const UNKNOWN: AliasClass = AliasClass(u32::MAX);

    pub fn may_alias(self, other: AliasClass) -> bool {
        self == other || self == AliasClass::UNKNOWN || other == AliasClass::UNKNOWN
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for AliasClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            AliasClass::OUTSIDE => f.write_str("outside"),
            AliasClass::UNKNOWN => f.write_str("unknown"),
            AliasClass(number) => write!(f, "L{number}"),
        }
    }
}

#[derive(Default)]
pub struct AliasClasses {
    of_values: SecondaryMap<FuncId, SecondaryMap<SsaId, Option<AliasClass>>>,
    of_others: FxHashMap<Node, Option<AliasClass>>,
    /// A union-find forest while the analysis runs, and afterwards each class's representative.
    parents: Vec<AliasClass>,
    /// For each representative, the class of the lists that are items of its lists.
    items: Vec<Option<AliasClass>>,
}

impl ModuleAnalysis for AliasClasses {
    fn compute(module: &Module, _: &mut Analyses) -> AliasClasses {
        let mut classes = AliasClasses::default();
        classes.class_of(Node::Outside);
        classes.items[AliasClass::OUTSIDE.index()] = Some(AliasClass::OUTSIDE);
        for place in module.symbols.places().map(Node::Place).filter(|&place| may_be_list(module, place)) {
            classes.class_of(place);
        }
        flows::across_boundary(module, |from, to, _| classes.connect(module, Port::Node(from), Port::Node(to)));
        for function in module.bodies.iter().filter(|function| function.has_values_of(Type::LIST)) {
            classes.add_function(module, function);
        }
        for index in 0..classes.parents.len() {
            classes.parents[index] = classes.find(classes.parents[index]);
        }
        classes
    }
}

fn may_be_list(module: &Module, node: Node) -> bool {
    node.declared_type(module).overlaps(Type::LIST)
}

impl AliasClasses {
    /// The class of the lists that a node may hold.
    pub fn of(&self, node: Node) -> AliasClass {
        let class = match node {
            Node::Value(function, value) => self.of_values[function][value],
            _ => self.of_others.get(&node).copied().flatten(),
        };
        class.map_or(AliasClass::UNKNOWN, |class| self.parents[class.index()])
    }

    pub fn of_operand(&self, function: FuncId, list: Atom) -> AliasClass {
        Node::of(function, list).map_or(AliasClass::UNKNOWN, |node| self.of(node))
    }

    /// Calls `emit` with the source, the destination and the kind of each edge that one statement adds to the
    /// [`ValueFlow`](super::ValueFlow) graph. This serves a solver that visits statements and needs no graph.
    pub fn flows(
        &self,
        module: &Module,
        function: &Function,
        statement: &Statement,
        mut emit: impl FnMut(Node, Node, FlowKind),
    ) {
        let resolve = |port: Port| match port {
            Port::Node(node) => node,
            Port::ItemsOf(list) => Node::Items(self.of(list)),
        };
        flows::of_statement(module, function, statement, |from, to, kind| emit(resolve(from), resolve(to), kind));
    }

    fn add_function(&mut self, module: &Module, function: &Function) {
        for &param in function.params().iter().filter(|&&param| function.type_of(param).overlaps(Type::LIST)) {
            self.class_of(Node::Value(function.id, param));
        }
        for statement in function.all_statements().map(|id| &function[id]) {
            let list_result = statement.as_def().filter(|def| def.typ.overlaps(Type::LIST));
            if let Some(def) = list_result {
                self.class_of(Node::Value(function.id, def.id));
            }
            if list_result.is_some() || statement.uses().any(|value| function.type_of(value).overlaps(Type::LIST)) {
                flows::of_statement(module, function, statement, |from, to, _| self.connect(module, from, to));
            }
        }
    }

    fn connect(&mut self, module: &Module, from: Port, to: Port) {
        let carries_lists = |port: Port| match port {
            Port::Node(node) | Port::ItemsOf(node) => may_be_list(module, node),
        };
        if carries_lists(from) && carries_lists(to) {
            let from = self.class_at(from);
            let to = self.class_at(to);
            self.unify(from, to);
        }
    }

    fn class_at(&mut self, port: Port) -> AliasClass {
        match port {
            Port::Node(node) => self.class_of(node),
            Port::ItemsOf(list) => {
                let list = self.class_of(list);
                let items = self.items[list.index()].unwrap_or_else(|| self.add_class());
                self.items[list.index()] = Some(items);
                items
            }
        }
    }

    /// The representative of a node's class, which is a new one if the node has none yet.
    fn class_of(&mut self, node: Node) -> AliasClass {
        let class = self.entry(node).to_owned().unwrap_or_else(|| self.add_class());
        *self.entry(node) = Some(class);
        self.find(class)
    }

    fn entry(&mut self, node: Node) -> &mut Option<AliasClass> {
        match node {
            Node::Value(function, value) => &mut self.of_values[function][value],
            _ => self.of_others.entry(node).or_default(),
        }
    }

    fn add_class(&mut self) -> AliasClass {
        let class = AliasClass(self.parents.len() as u32);
        self.parents.push(class);
        self.items.push(None);
        class
    }

    fn find(&mut self, mut class: AliasClass) -> AliasClass {
        while self.parents[class.index()] != class {
            let grandparent = self.parents[self.parents[class.index()].index()];
            self.parents[class.index()] = grandparent;
            class = grandparent;
        }
        class
    }

    fn unify(&mut self, a: AliasClass, b: AliasClass) {
        let mut pending = Some((a, b));
        while let Some((a, b)) = pending.take() {
            let (a, b) = (self.find(a), self.find(b));
            if a == b {
                return;
            }
            // The older class represents both, so that `OUTSIDE` always represents itself.
            let (kept, merged) = (a.min(b), a.max(b));
            self.parents[merged.index()] = kept;
            pending = self.items[kept.index()].zip(self.items[merged.index()]);
            self.items[kept.index()] = self.items[kept.index()].or(self.items[merged.index()]);
        }
    }
}
