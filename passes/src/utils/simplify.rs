//! Simplifies definitions by constants, types and rewrite rules, until none can be simplified further.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Range, Ranges};
use irtool_ir::{
    Atom, Const, FieldId, Function, LocId, Op, Position, Rhs, SSADef, Scope, StmtId, Symbol, Symbols, Type,
};
use irtool_runtime::Extern;

use super::evaluate;
use crate::rules::{Operands, Rule, Rules, Term};

/// A function gets this many rewrites for each of its statements. A user's rules that need more are taken to undo each
/// other. The built-in rules never do that, so they just stop.
const REWRITES_PER_STATEMENT: usize = 64;

pub struct Simplifier<'a> {
    pub rules: &'a Rules,
    /// Whether to fold constants, phis and types too, and not only to apply the rules.
    pub folds: bool,
    /// The externs whose calls can be folded.
    pub externs: &'a [Extern],
    /// The ranges that rules may ask for. Without them, a value has the range of its type.
    pub ranges: Option<&'a Ranges>,
}

impl<'a> Simplifier<'a> {
    /// A simplifier with the built-in rules.
    pub fn new(externs: &'a [Extern]) -> Simplifier<'a> {
        Simplifier { rules: Rules::built_in(), folds: true, externs, ranges: None }
    }

    /// Simplifies a function's definitions, and tells `on_rewrite` of each rule that applies. It leaves the control-flow
    /// graph alone, and leaves unused definitions for `dce`. An error names a rule that cannot be right.
    pub fn run(
        &self,
        function: &mut Function,
        symbols: &mut Symbols,
        mut on_rewrite: impl FnMut(&Rule, Option<LocId>),
    ) -> Result<(), String> {
        let mut fuel = REWRITES_PER_STATEMENT * function.size();
        let mut pending = Worklist::new(function);
        while let Some(id) = pending.pop() {
            let Some(def) = function[id].as_def().filter(|_| function.contains(id)) else { continue };
            let value = def.id;
            if let Some(replacement) = self.fold(function, symbols, def) {
                pending.revisit(function.possible_users(value));
                function.replace_def(id, replacement);
                continue;
            }
            let Rhs::Op(op, operands) = &def.rhs else { continue };
            let context = InFunction { function, ranges: self.ranges, id };
            let Some((rule, term)) = self.rules.apply(*op, operands, &context, symbols) else { continue };
            match fuel {
                0 if self.rules.is_built_in() => break,
                0 => return Err(format!("the rules never end: `{}` still applies", rule.name)),
                _ => fuel -= 1,
            }
            on_rewrite(rule, function.location(id));
            pending.revisit(function.possible_users(value));
            replace(function, symbols, id, &term, &mut pending)
                .map_err(|problem| format!("the rule `{}` {problem}", rule.name))?;
        }
        Ok(())
    }

    fn fold(&self, function: &Function, symbols: &mut Symbols, def: &SSADef) -> Option<Atom> {
        if !self.folds {
            return None;
        }
        let replacement = match &def.rhs {
            Rhs::Phi(inputs) => {
                let mut others = inputs.iter().map(|&(_, input)| input).filter(|&input| input != def.id.into());
                others.next().filter(|&first| others.all(|input| input == first))
            }
            Rhs::Op(op, operands) => {
                let scope = Scope { symbols, function };
                decide(scope, *op, operands, def.typ, |atom| function.type_of(atom))
                    .or_else(|| initial_value(scope, *op, operands))
                    .or_else(|| evaluate(*op, operands, symbols, self.externs).map(Atom::from))
            }
        };
        // A false claim, or a value that never exists, may have a type that its replacement does not fit.
        replacement.filter(|&atom| function.type_of(atom).is_within(def.typ))
    }
}

/// The reachable statements that are still to be simplified. Definitions come before their users, because a chain of
/// operations that is rewritten from its end takes quadratic time.
struct Worklist {
    /// Every statement, with the blocks in reverse postorder.
    order: Vec<StmtId>,
    /// How many of `order` have been taken.
    taken: usize,
    /// Each statement's index in `order`. A new statement has the index of the one that it is inserted before.
    positions: SecondaryMap<StmtId, Option<u32>>,
    /// The statements to take before any more of `order`, earliest first.
    revisits: BinaryHeap<Reverse<(u32, StmtId)>>,
}

impl Worklist {
    fn new(function: &Function) -> Worklist {
        let cfg = Cfg::new(function);
        let order: Vec<StmtId> = cfg.order().iter().flat_map(|&block| function.statements(block)).collect();
        let mut positions = SecondaryMap::new();
        for (position, &id) in (0..).zip(&order) {
            positions[id] = Some(position);
        }
        Worklist { order, taken: 0, positions, revisits: BinaryHeap::new() }
    }

    fn pop(&mut self) -> Option<StmtId> {
        if let Some(Reverse((_, id))) = self.revisits.pop() {
            return Some(id);
        }
        let id = *self.order.get(self.taken)?;
        self.taken += 1;
        Some(id)
    }

    /// Queues again those of the statements that have already been taken.
    fn revisit(&mut self, statements: impl IntoIterator<Item = StmtId>) {
        for id in statements {
            if let Some(position) = self.positions[id].filter(|&position| (position as usize) < self.taken) {
                self.revisits.push(Reverse((position, id)));
            }
        }
    }

    fn add_before(&mut self, before: StmtId, new: StmtId) {
        self.positions[new] = self.positions[before];
        self.revisit([new]);
    }
}

/// The result of an operation, if the types of its operands alone decide it. That is the operand of a cast that cannot
/// fail, or the constant of a type that has one value, as the result of a type test may.
pub fn decide(
    scope: Scope<'_>,
    op: Op,
    operands: &[Atom],
    declared: Type,
    type_of: impl Fn(Atom) -> Type,
) -> Option<Atom> {
    if op.is_copy() && type_of(operands[0]).is_within(declared) {
        return Some(operands[0]);
    }
    let constant = Const::sole_value_of(scope.result_type_given(op, operands, declared, type_of))?;
    (!scope.effects(op, operands).are_observable()).then_some(constant.into())
}

/// What a `const` field holds, if its record is made in this function.
fn initial_value(scope: Scope<'_>, op: Op, operands: &[Atom]) -> Option<Atom> {
    let (Op::Get, &[record, Atom::Symbol(Symbol::Field(field))]) = (op, operands) else { return None };
    let (_, [Atom::Symbol(Symbol::Shape(shape)), values @ ..]) = scope.function.made_by(record)? else { return None };
    let position = scope.symbols.required_fields(*shape).position(|other: FieldId| other == field)?;
    scope.facts(op, operands).is_pure().then_some(values[position])
}

/// Makes a definition compute a term, and notes each statement that it writes as `pending`.
fn replace(
    function: &mut Function,
    symbols: &Symbols,
    id: StmtId,
    term: &Term,
    pending: &mut Worklist,
) -> Result<(), String> {
    let &SSADef { id: value, typ: declared, .. } = function.def(id);
    let result = insert(function, symbols, id, term, pending);
    let found = function.type_of(result);
    if !found.overlaps(declared) {
        return Err(format!("gives `{}` in place of `{}`", symbols.show(found), symbols.show(declared)));
    }
    if !found.is_within(declared) {
        // The two are equal, so what was proved of the old value holds of the new one.
        function.set_rhs(id, Rhs::op(Op::Assume, &[result]));
    } else if let (Term::Op(..), Some(new)) = (term, result.as_value().and_then(|new| function.definition(new))) {
        // The old definition takes over the operation, so that the value keeps its name and its known range.
        function.set_rhs(id, function.def(new).rhs.clone());
        function.set_type(value, found);
        function.remove(new);
        pending.revisit([id]);
    } else {
        function.replace_def(id, result);
    }
    Ok(())
}

fn insert(function: &mut Function, symbols: &Symbols, before: StmtId, term: &Term, pending: &mut Worklist) -> Atom {
    let (op, terms) = match term {
        Term::Atom(atom) => return *atom,
        Term::Op(op, terms) => (*op, terms),
    };
    let operands: Vec<Atom> = terms.iter().map(|term| insert(function, symbols, before, term, pending)).collect();
    let typ = Scope { symbols, function }.result_type(op, &operands, Type::ANY);
    let value = function.insert_def(Position::Before(before), typ, Rhs::op(op, &operands));
    pending.add_before(before, function.definition(value).expect("the value was just defined"));
    value.into()
}

/// The operands of one statement of a function, as rules see them.
struct InFunction<'a> {
    function: &'a Function,
    ranges: Option<&'a Ranges>,
    id: StmtId,
}

impl Operands for InFunction<'_> {
    fn type_of(&self, atom: Atom) -> Type {
        self.function.type_of(atom)
    }

    fn made_by(&self, atom: Atom) -> Option<(Op, &[Atom])> {
        self.function.made_by(atom)
    }

    fn range_of(&self, atom: Atom) -> Option<Range> {
        self.ranges?.at(self.function, self.id, atom)
    }
}
