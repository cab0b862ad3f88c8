//! If-conversion: replaces a short branch in hot code with `select` operations.
//!
//! ```text
//!        branch %less, new, join                %min = select %x, %old, %less
//! new:   jump join                              jump join
//! join:  %min = phi [head: %old], [new: %x]
//! ```
//!
//! Such a branch often depends on the data, as that of a minimum does, so the processor would mispredict it. Each arm
//! may hold a few cheap operations, which are then always computed, and stores to a few variables, which then
//! store the selected values. An arm that other blocks lead to as well stays in place for them.

use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use irtool_ir::analysis::{Cfg, Frequencies, ModRef};
use irtool_ir::{
    Atom, BlockId, Function, Module, Op, Position, Repr, SSADef, Scope, Statement, StmtId, Symbols, Traits, Type,
};
use rustc_hash::FxBuildHasher;

use crate::utils::{CloneMap, Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module("select", "Replaces a short branch in hot code with a `select`", run)
    .also_called(&["if-convert"])
    .needs(&["ssa"]);

/// The most operations in one arm, besides its stores, and the most `select` operations for one branch.
const MAX_OPERATIONS: usize = 3;
const MAX_SELECTS: usize = 3;
/// How many operations back from a condition a continuous quantity is looked for.
const MAX_CONDITION_DEPTH: usize = 5;
/// How many statements back the value of a variable is looked for.
const MAX_SEARCH: usize = 64;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let modref = context.analyses.of_module::<ModRef>(module);
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let frequency = frequencies.of(function.id);
        let is_hot = |&block: &BlockId| frequency.is_in_cycle(block) || frequency.entry_depth() > 0;
        let mut predecessors = SecondaryMap::new();
        cfg.order().iter().for_each(|&block| predecessors[block] = cfg.predecessors(block).to_vec());
        let mut converter = Converter { function, symbols: &module.symbols, modref: &modref, predecessors };
        for block in cfg.order().iter().copied().filter(is_hot) {
            if converter.function.has_block(block) && converter.convert(block).is_some() {
                let location = converter.function.location(converter.function.terminator(block));
                context.remark(location, || "selects, and does not branch".into());
            }
        }
    }
}

/// One path from a branch to the block where its two paths meet.
struct Arm {
    /// None if the branch goes straight to the join.
    block: Option<BlockId>,
    join: BlockId,
    operations: Vec<StmtId>,
    stores: Vec<VariableAccess>,
}

/// What a phi or a variable gets on each of the two arms.
type Choice = [Atom; 2];

struct Converter<'a> {
    function: &'a mut Function,
    symbols: &'a Symbols,
    modref: &'a ModRef,
    /// Kept up to date, so that a branch can be converted after one that is nested in it.
    predecessors: SecondaryMap<BlockId, Vec<BlockId>>,
}

impl Converter<'_> {
    fn scope(&self) -> Scope<'_> {
        Scope { symbols: self.symbols, function: self.function }
    }

    /// Converts the branch that ends a block. It returns None if the branch does not suit.
    fn convert(&mut self, block: BlockId) -> Option<()> {
        let end = self.function.terminator(block);
        let Statement::Branch(condition, targets) = self.function[end] else { return None };
        if self.function.is_cold(block) || is_continuous(self.function, condition, MAX_CONDITION_DEPTH) {
            return None;
        }
        let arms = self.arms(targets)?;
        let join = arms[0].join;
        let sources = arms.each_ref().map(|arm| arm.block.unwrap_or(block));
        let [first, second] = sources.map(|from| self.function.phi_inputs(from, join).map(|(_, input)| input));
        let of_phis: Vec<Choice> = first.zip(second).map(Choice::from).collect();
        let variables = stored_variables(&arms)?;
        let of_variables: Vec<Choice> =
            variables.iter().map(|&variable| self.stored_values(block, &arms, variable)).collect::<Option<_>>()?;
        let differing: IndexSet<Choice, FxBuildHasher> =
            of_phis.iter().chain(&of_variables).copied().filter(|[a, b]| a != b).collect();
        if differing.len() > MAX_SELECTS || !differing.iter().all(|&choice| self.is_numeric(choice)) {
            return None;
        }

        let hoisted = self.hoist(&arms, end);
        let selects: Vec<Atom> =
            differing.iter().map(|&choice| self.select(end, condition, choice, &hoisted)).collect();
        let chosen = |choice: Choice| differing.get_index_of(&choice).map_or(choice[0], |index| selects[index]);
        for (variable, choice) in variables.into_iter().zip(of_variables) {
            self.function.insert_def(Position::Before(end), Type::UNIT, variable.store(chosen(choice)));
        }
        self.bypass(block, &arms);
        for (phi, choice) in self.function.phis(join).zip(of_phis).collect::<Vec<_>>() {
            self.function.add_phi_input(phi, block, chosen(choice));
        }
        self.remove_unused(&arms);
        Some(())
    }

    fn is_numeric(&self, choice: Choice) -> bool {
        let reprs = choice.map(|atom| self.function.type_of(atom).repr());
        matches!(reprs, [Repr::Int, Repr::Int] | [Repr::Num, Repr::Num])
    }

    /// Clones the arms' operations to just before the branch. A claim holds only on its own arm, so its operand stands
    /// for it.
    fn hoist(&mut self, arms: &[Arm; 2], branch: StmtId) -> CloneMap {
        let mut hoisted = CloneMap::default();
        for &id in arms.iter().flat_map(|arm| &arm.operations) {
            let &SSADef { id: value, typ, .. } = self.function.def(id);
            let (op, operands) = self.function[id].as_op().expect("an arm has no phi");
            let operands: Vec<Atom> = operands.iter().map(|&operand| hoisted.atom(operand)).collect();
            let clone = if op == Op::Assume {
                operands[0]
            } else {
                self.function.insert_op(Position::Before(branch), typ, op, &operands)
            };
            hoisted.values.insert(value, clone);
        }
        hoisted
    }

    /// Makes the block jump straight to the join, whose phis are left with no input for that edge.
    fn bypass(&mut self, block: BlockId, arms: &[Arm; 2]) {
        let join = arms[0].join;
        for target in arms.iter().map(|arm| arm.block.unwrap_or(join)) {
            self.predecessors[target].retain(|&from| from != block);
        }
        self.function.retain_predecessors(join, |from| from != block);
        self.function.replace(self.function.terminator(block), Statement::Jump(join));
        self.predecessors[join].push(block);
    }

    fn remove_unused(&mut self, arms: &[Arm; 2]) {
        for &Arm { block, join, .. } in arms {
            if let Some(unused) = block.filter(|&block| self.predecessors[block].is_empty()) {
                self.function.retain_predecessors(join, |from| from != unused);
                self.predecessors[join].retain(|&from| from != unused);
                self.function.remove_block(unused);
            }
        }
    }

    /// The two arms of a diamond or a triangle.
    fn arms(&self, [yes, no]: [BlockId; 2]) -> Option<[Arm; 2]> {
        let direct = |join: BlockId| Arm { block: None, join, operations: Vec::new(), stores: Vec::new() };
        match [yes, no].map(|target| self.arm(target)) {
            _ if yes == no => None,
            [Some(a), Some(b)] if a.join == b.join => Some([a, b]),
            [Some(a), _] if a.join == no => Some([a, direct(no)]),
            [_, Some(b)] if b.join == yes => Some([direct(yes), b]),
            _ => None,
        }
    }

    /// The block as an arm, if everything in it may run on both paths, except for its stores.
    fn arm(&self, block: BlockId) -> Option<Arm> {
        let function = &*self.function;
        let Statement::Jump(join) = function[function.terminator(block)] else { return None };
        let mut arm = Arm { block: Some(block), join, operations: Vec::new(), stores: Vec::new() };
        for id in function.statements(block).filter(|&id| !function[id].is_terminator()) {
            match VariableAccess::store(self.scope(), id) {
                Some(store) if arm.stores.len() < MAX_SELECTS && function.use_count(function.def(id).id) == 0 => {
                    arm.stores.push(store)
                }
                None if arm.operations.len() < MAX_OPERATIONS && (self.is_cheap(id) || self.is_final_claim(id)) => {
                    arm.operations.push(id)
                }
                _ => return None,
            }
        }
        (join != block && !function.is_cold(block)).then_some(arm)
    }

    /// Whether a statement is a claim that only phis and stores use. It can then be made again of the selected value.
    fn is_final_claim(&self, id: StmtId) -> bool {
        let function = &*self.function;
        let Some((Op::Assume, &[value])) = function[id].as_op() else { return false };
        let is_final = |&user: &StmtId| function[user].is_phi() || VariableAccess::store(self.scope(), user).is_some();
        function.type_of(value).repr() != Repr::Boxed && function.users(function.def(id).id).iter().all(is_final)
    }

    fn is_cheap(&self, id: StmtId) -> bool {
        match self.function[id].as_op() {
            Some((Op::ToNum, &[value, _])) => self.function.type_of(value).repr() == Repr::Int,
            _ => self.function[id].is(Traits::CHEAP),
        }
    }

    /// What a variable holds at the end of each arm. On an arm with no store, that is what it holds at the branch.
    fn stored_values(&mut self, block: BlockId, arms: &[Arm; 2], variable: Variable) -> Option<Choice> {
        let [first, second] = arms.each_ref().map(|arm| {
            let last_store = arm.stores.iter().rfind(|store| store.variable == variable);
            last_store.map(|store| store.value).or_else(|| self.value_at_end(block, variable))
        });
        Some([first?, second?])
    }

    /// The value of a variable at the end of a block. It adds a load if need be, which `dce` removes if it is not used.
    fn value_at_end(&mut self, block: BlockId, variable: Variable) -> Option<Atom> {
        let typ = self.symbols.cell(variable.place).typ;
        let end = Position::Before(self.function.terminator(block));
        let mut budget = MAX_SEARCH;
        let known = self.last_accessed(block, variable, &mut budget);
        known
            .or_else(|| (typ.repr() != Repr::Boxed).then(|| self.function.insert_def(end, typ, variable.load()).into()))
    }

    /// What has last been loaded from or stored in a variable, on every path to the end of a block. `budget` counts the
    /// statements that may still be looked at.
    fn last_accessed(&self, block: BlockId, variable: Variable, budget: &mut usize) -> Option<Atom> {
        for id in self.function.statements_backwards(block) {
            *budget = budget.checked_sub(1)?;
            if let Some(access) = VariableAccess::of(self.scope(), id).filter(|access| access.variable == variable) {
                return Some(access.value);
            }
            if self.modref.may_write(self.scope(), &self.function[id], variable.region()) {
                return None;
            }
        }
        let arriving = |&from: &BlockId| Some((from, self.last_accessed(from, variable, budget)?));
        let inputs: Vec<(BlockId, Atom)> = self.predecessors[block].iter().map(arriving).collect::<Option<_>>()?;
        if let &[(_, value)] = &inputs[..] {
            return Some(value);
        }
        let merges = |&phi: &StmtId| {
            self.function[phi].as_phi().is_some_and(|own| own.iter().all(|input| inputs.contains(input)))
        };
        self.function.phis(block).find(merges).map(|phi| self.function.def(phi).id.into())
    }

    fn select(&mut self, end: StmtId, condition: Atom, choice: Choice, hoisted: &CloneMap) -> Atom {
        let function = &mut *self.function;
        let unclaimed = choice.map(|atom| hoisted.atom(atom));
        let [claimed, proved] = [choice, unclaimed].map(|[a, b]| function.type_of(a).join(function.type_of(b)));
        let before = Position::Before(end);
        let selected = function.insert_op(before, proved, Op::Select, &[unclaimed[0], unclaimed[1], condition]);
        if claimed == proved { selected } else { function.insert_op(before, claimed, Op::Assume, &[selected]) }
    }
}

/// The variables that either arm stores to. It is None if two of them may alias.
fn stored_variables(arms: &[Arm; 2]) -> Option<Vec<Variable>> {
    let mut variables: Vec<Variable> = Vec::new();
    for store in arms.iter().flat_map(|arm| &arm.stores) {
        match variables.iter().find(|known| known.place == store.variable.place) {
            Some(&known) if known != store.variable => return None,
            Some(_) => {}
            None => variables.push(store.variable),
        }
    }
    Some(variables)
}

/// Whether a value is computed from roots, quotients or fractions. Such a quantity mostly changes by little from one
/// iteration to the next, so a branch on it is predicted well, while a `select` would have to wait for it.
fn is_continuous(function: &Function, atom: Atom, depth: usize) -> bool {
    match function.made_by(atom).filter(|_| depth > 0) {
        Some((Op::Sqrt | Op::Div, _)) => function.type_of(atom).repr() == Repr::Num,
        Some((Op::Floor | Op::Ceil | Op::Round | Op::ToInt, _)) => false,
        Some((op, _)) if !op.info().facts.reads.is_empty() => false,
        Some((_, operands)) => operands.iter().any(|&operand| is_continuous(function, operand, depth - 1)),
        None => atom.as_num().is_some_and(|number| number.is_finite() && number.fract() != 0.0),
    }
}
