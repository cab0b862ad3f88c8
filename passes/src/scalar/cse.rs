//! Global value numbering: replaces a definition with an equal one that dominates it.
//!
//! Two operations are equal if they are pure and have the same operands, in either order if they commute, and
//! `lt %a, %b` equals `gt %b, %a`. Two phis of one block are equal if their inputs are. The inputs of a loop header's
//! phis depend on the phis themselves, so the pass first assumes that two such phis are equal, and then checks the
//! assumption. Reads of memory are left to `forward`.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Dominators};
use irtool_ir::{Atom, BlockId, Effects, Function, Rhs, Scope, SsaId, StmtId, Symbols, Traits, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_function("cse", "Reuses the results of equal pure operations and of equal phis", run)
    .also_called(&["gvn"])
    .keeping_modref()
    .needs(&["ssa"]);

/// A phi is compared with at most this many others, and each comparison assumes at most this many pairs to be equal.
const MAX_CANDIDATES: usize = 8;
const MAX_ASSUMPTIONS: usize = 32;

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let cfg = context.analyses.get::<Cfg>(function);
    let dominators = context.analyses.get::<Dominators>(function);
    let mut table = Expressions::default();
    for &block in dominators.preorder() {
        merge_equal_phis(function, &cfg, block);
        for id in function.statements(block).collect::<Vec<_>>() {
            let Some(latest) = table.latest_like(Scope { symbols, function }, id) else { continue };
            match latest.filter(|&earlier| dominators.dominates(function.block_of(earlier), block)) {
                Some(earlier) => function.replace_def(id, function.def(earlier).id.into()),
                None => *latest = Some(id),
            }
        }
    }
}

/// An operation with its operands in a canonical order, and its type.
type Expression = (Rhs, Type);

/// The latest definition of each expression. In a preorder walk, a definition that does not dominate the current block
/// dominates no later one, so the latest is enough.
#[derive(Default)]
struct Expressions {
    /// One entry for each value. An expression uses the entry of its operand with the highest id, unless a different
    /// expression has taken that entry. Only then, or if no operand is a value, does it need the hash table `others`.
    first_on: SecondaryMap<SsaId, Option<StmtId>>,
    others: FxHashMap<Expression, Option<StmtId>>,
}

impl Expressions {
    /// The entry for a statement's expression, or None if running the statement again may give something else.
    fn latest_like(&mut self, scope: Scope<'_>, id: StmtId) -> Option<&mut Option<StmtId>> {
        let own = expression(scope, id)?;
        let is_free =
            |value: &SsaId| self.first_on[*value].is_none_or(|first| expression(scope, first).as_ref() == Some(&own));
        Some(match scope.function[id].uses().max().filter(is_free) {
            Some(newest) => &mut self.first_on[newest],
            None => self.others.entry(own).or_default(),
        })
    }
}

fn expression(scope: Scope<'_>, id: StmtId) -> Option<Expression> {
    let (op, operands) = scope.function[id].as_op()?;
    let facts = scope.facts(op, operands);
    // An operation whose only effect is to trap on certain operands can be reused too. If the dominating one did not
    // trap, then a later one with the same operands cannot trap either.
    if !facts.is_pure() && (facts.effects != Effects::TRAPS || operands.is_empty()) {
        return None;
    }
    let mut operands: SmallVec<[Atom; 3]> = operands.into();
    let when_swapped = if facts.traits.contains(Traits::COMMUTES) { Some(op) } else { op.swapped() };
    let mut op = op;
    if let (Some(swapped), [.., left, right]) = (when_swapped, &mut operands[..])
        && left.as_value() < right.as_value()
    {
        std::mem::swap(left, right);
        op = swapped;
    }
    Some((Rhs::Op(op, operands), scope.function.def(id).typ))
}

fn merge_equal_phis(function: &mut Function, cfg: &Cfg, block: BlockId) {
    if function.phis(block).nth(1).is_none() {
        return;
    }
    // Only phis whose inputs from forward edges are equal need to be compared.
    let mut groups: FxHashMap<Vec<(BlockId, Atom)>, Vec<StmtId>> = FxHashMap::default();
    for phi in function.phis(block).collect::<Vec<_>>() {
        let mut entering = sorted_inputs(function, phi);
        entering.retain(|&(from, _)| !cfg.is_back_edge(from, block));
        let group = groups.entry(entering).or_default();
        let equal = group.iter_mut().rev().take(MAX_CANDIDATES).find(|other| are_equal(function, phi, **other));
        let Some(other) = equal else {
            group.push(phi);
            continue;
        };
        let (own, earlier) = (function.def(phi), function.def(*other));
        if earlier.typ.is_within(own.typ) {
            function.replace_def(phi, earlier.id.into());
        } else if own.typ.is_within(earlier.typ) {
            function.replace_def(std::mem::replace(other, phi), own.id.into());
        }
    }
}

/// A phi's inputs by predecessor, each without the casts and claims that only rename it.
fn sorted_inputs(function: &Function, phi: StmtId) -> Vec<(BlockId, Atom)> {
    let inputs = function[phi].as_phi().unwrap_or_default();
    let mut inputs: Vec<_> = inputs.iter().map(|&(from, input)| (from, function.copy_source(input))).collect();
    inputs.sort_unstable_by_key(|&(from, _)| from);
    inputs
}

/// Whether two phis of one block are equal. Wherever their inputs are phis too, those must be equal in turn.
fn are_equal(function: &Function, first: StmtId, second: StmtId) -> bool {
    let as_phi = |atom: Atom| function.definition(atom.as_value()?).filter(|&id| function[id].is_phi());
    let mut assumed = vec![(first, second)];
    let mut checked = 0;
    while let Some(&(a, b)) = assumed.get(checked) {
        checked += 1;
        if function.block_of(a) != function.block_of(b) || assumed.len() > MAX_ASSUMPTIONS {
            return false;
        }
        for ((_, left), (_, right)) in sorted_inputs(function, a).into_iter().zip(sorted_inputs(function, b)) {
            match as_phi(left).zip(as_phi(right)) {
                _ if left == right => {}
                Some(pair) if assumed.contains(&pair) => {}
                Some(pair) => assumed.push(pair),
                None => return false,
            }
        }
    }
    true
}
