//! Finds the references that a flat function owns at each statement. A trap at that statement must release them.
//!
//! The owned references at one statement are a linked list, newest first, and the lists share their tails. So all of a
//! function's lists form one tree, with about one node for each reference that the function acquires, however many of
//! its statements can trap.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use irtool_ir::analysis::{Cfg, References};
use irtool_ir::{Atom, BlockId, Op, Scope, Statement, StmtId, Symbol, Traits};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A function that owns more references than this at once gets no tree.
const MAX_OWNED: usize = 256;

/// A list of owned references.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NodeId(u32);
entity_impl!(NodeId);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Node {
    pub reference: Atom,
    /// Always made before this node.
    pub rest: Option<NodeId>,
}

#[derive(Default)]
pub struct OwnedTree {
    pub nodes: PrimaryMap<NodeId, Node>,
    /// What the function owns if the statement traps.
    pub at_trap: SecondaryMap<StmtId, Option<NodeId>>,
}

/// How one statement or edge changes what the function owns. Each reference is named by its root.
#[derive(Default)]
pub struct Transfer {
    /// Given up even if the statement traps.
    pub consumed_before: SmallVec<[Atom; 2]>,
    /// Given up only if it does not.
    pub consumed_after: SmallVec<[Atom; 2]>,
    pub acquired: SmallVec<[Atom; 2]>,
}

impl Transfer {
    pub fn of_statement(scope: Scope<'_>, references: &References<'_>, statement: &Statement) -> Transfer {
        let mut transfer = Transfer::default();
        if statement.operands().any(|operand| references.root(operand).is_some()) {
            let operands = statement.operands().zip(scope.expected(statement));
            let consumed = operands.filter(|(_, expected)| expected.is_consumed());
            let roots = consumed.filter_map(|(operand, _)| references.root(operand)).collect();
            match statement.as_op() {
                // A helper drops what it is given, but this record is allocated first and then filled inline.
                Some((Op::New, &[Atom::Symbol(Symbol::Shape(shape)), ..]))
                    if !scope.symbols.starts_with_list(shape) =>
                {
                    transfer.consumed_after = roots;
                }
                _ => transfer.consumed_before = roots,
            }
        }
        transfer.acquired.extend(match (statement.as_op(), statement.as_def()) {
            (Some((Op::Retain, &[value])), _) => references.root(value),
            (Some((op, _)), Some(def)) if !op.is(Traits::BORROWED) => references.root(def.id),
            _ => None,
        });
        transfer
    }

    /// The owning phis take over their inputs.
    pub fn of_edge(scope: Scope<'_>, references: &References<'_>, from: BlockId, to: BlockId) -> Transfer {
        let mut transfer = Transfer::default();
        for (phi, input) in scope.function.phi_inputs(from, to).filter(|&(phi, _)| references.is_owning_phi(phi)) {
            transfer.consumed_before.extend(references.root(input));
            transfer.acquired.push(phi.into());
        }
        transfer
    }
}

/// The references that are owned at one point, oldest first.
#[derive(Clone, Default)]
struct Owned {
    references: Vec<Atom>,
    /// The nodes of as many of them as have one yet.
    nodes: Vec<NodeId>,
}

impl Owned {
    fn give_up(&mut self, consumed: &[Atom]) {
        for reference in consumed {
            if let Some(index) = self.references.iter().rposition(|owned| owned == reference) {
                self.references.remove(index);
                self.nodes.truncate(index);
            }
        }
    }

    fn finish(&mut self, transfer: &Transfer) {
        self.give_up(&transfer.consumed_after);
        self.references.extend(&transfer.acquired);
    }
}

impl OwnedTree {
    /// None if the tree would be larger than the function. Giving up an old reference needs a new node for each
    /// younger one, so a function that owns many at once can need quadratically many.
    pub fn new(scope: Scope<'_>, cfg: &Cfg, references: &References<'_>) -> Option<OwnedTree> {
        let function = scope.function;
        let budget = function.size() + MAX_OWNED;
        let mut tree = OwnedTree::default();
        let mut interned: FxHashMap<Node, NodeId> = FxHashMap::default();
        let mut on_entry: SecondaryMap<BlockId, Option<Owned>> = SecondaryMap::new();
        for &block in cfg.order() {
            let mut owned = on_entry[block].replace(Owned::default()).unwrap_or_default();
            for id in function.statements(block).filter(|&id| !function[id].is_phi()) {
                let transfer = Transfer::of_statement(scope, references, &function[id]);
                owned.give_up(&transfer.consumed_before);
                if may_trap(&function[id]) {
                    for &reference in &owned.references[owned.nodes.len()..] {
                        let node = Node { reference, rest: owned.nodes.last().copied() };
                        owned.nodes.push(*interned.entry(node).or_insert_with(|| tree.nodes.push(node)));
                    }
                    tree.at_trap[id] = owned.nodes.last().copied();
                }
                owned.finish(&transfer);
                if owned.references.len() > MAX_OWNED || tree.nodes.len() > budget {
                    return None;
                }
            }
            // The verifier has seen that every edge into a block brings the same references, so the first decides.
            for next in function.distinct_successors(block) {
                if on_entry[next].is_none() {
                    let transfer = Transfer::of_edge(scope, references, block, next);
                    let mut arriving = owned.clone();
                    arriving.give_up(&transfer.consumed_before);
                    arriving.finish(&transfer);
                    on_entry[next] = Some(arriving);
                }
            }
        }
        Some(tree)
    }
}

/// This errs towards yes, since a lowering may allocate a box, and so meet the memory limit, where the table has no trap.
fn may_trap(statement: &Statement) -> bool {
    match statement.as_op() {
        Some((op, _)) => !op.is(Traits::COUNTING),
        None => matches!(statement, Statement::Trap(_)),
    }
}
