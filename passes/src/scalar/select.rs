//! If-conversion: replaces a short branch in a loop with `select` operations.
//!
//! ```text
//!        branch %less, new, join                %min = select %x, %old, %less
//! new:   jump join                              jump join
//! join:  %min = phi [head: %old], [new: %x]
//! ```
//!
//! Such a branch often depends on the data, as that of a minimum does, so the processor would mispredict it. Each arm
//! may hold a few cheap operations, which are then always computed, and may end in a store to one variable.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Frequencies, ModRef};
use irtool_ir::{Atom, BlockId, Function, Module, Op, Position, Repr, Scope, Statement, StmtId, Symbols, Traits};

use crate::utils::{Variable, VariableAccess};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module("select", "Replaces a short branch in a loop with a `select`", run)
    .also_called(&["if-convert"])
    .needs(&["ssa"]);

/// The most operations in one arm, besides its store, and the most `select` operations for one branch.
const MAX_OPERATIONS: usize = 3;
const MAX_SELECTS: usize = 3;
/// How many operations back from a condition a continuous quantity is looked for.
const MAX_CONDITION_DEPTH: usize = 5;
/// How many statements back the value of a variable is looked for.
const MAX_SEARCH: usize = 48;

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let frequencies = context.analyses.of_module::<Frequencies>(module);
    let modref = context.analyses.of_module::<ModRef>(module);
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let cfg = context.analyses.get::<Cfg>(function);
        let frequency = frequencies.of(function.id);
        let in_cycles = || cfg.order().iter().copied().filter(|&block| frequency.is_in_cycle(block));
        let mut predecessors = SecondaryMap::new();
        in_cycles().for_each(|block| predecessors[block] = cfg.predecessors(block).to_vec());
        let mut converter = Converter { function, symbols: &module.symbols, modref: &modref, predecessors };
        for block in in_cycles() {
            if converter.function.has_block(block) && converter.convert(block).is_some() {
                let location = converter.function.location(converter.function.terminator(block));
                context.remark(location, || "selects, and does not branch".into());
            }
        }
    }
}

/// One path from a branch to the block where its two paths meet.
#[derive(Clone, Copy)]
struct Arm {
    /// None if the branch goes straight to the join.
    block: Option<BlockId>,
    join: BlockId,
    store: Option<(StmtId, VariableAccess)>,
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
        let arms = self.arms(targets).filter(|_| !is_continuous(self.function, condition, MAX_CONDITION_DEPTH))?;
        let join = arms[0].join;
        let sources = arms.map(|arm| arm.block.unwrap_or(block));
        let [first, second] = sources.map(|from| self.function.phi_inputs(from, join).map(|(_, input)| input));
        let mut choices: Vec<Choice> = first.zip(second).map(Choice::from).collect();
        let store = arms.iter().find_map(|arm| arm.store);
        if let Some((_, access)) = store {
            choices.push(self.stored_values(block, arms, access.variable)?);
        }
        let differing = || choices.iter().filter(|[a, b]| a != b);
        let is_numeric = |choice: &Choice| {
            matches!(
                choice.map(|atom| self.function.type_of(atom).repr()),
                [Repr::Int, Repr::Int] | [Repr::Num, Repr::Num]
            )
        };
        if differing().count() > MAX_SELECTS || !differing().all(is_numeric) {
            return None;
        }

        let arm_blocks: Vec<BlockId> = arms.iter().filter_map(|arm| arm.block).collect();
        let statements = arm_blocks.iter().flat_map(|&arm| self.function.statements(arm));
        for id in statements.filter(|&id| self.is_cheap(id)).collect::<Vec<_>>() {
            self.function.move_to(id, Position::Before(end));
        }
        let mut chosen: Vec<Atom> =
            choices.iter().map(|&choice| self.select(end, condition, choice, &arm_blocks)).collect();
        if let Some((id, access)) = store {
            self.function.set_rhs(id, access.variable.store(chosen.pop()?));
            self.function.move_to(id, Position::Before(end));
        }
        self.function.retain_predecessors(join, |from| !sources.contains(&from));
        for (phi, value) in self.function.phis(join).zip(chosen).collect::<Vec<_>>() {
            self.function.add_phi_input(phi, block, value);
        }
        self.function.replace(end, Statement::Jump(join));
        arm_blocks.into_iter().for_each(|arm| self.function.remove_block(arm));
        self.predecessors[join].retain(|from| !sources.contains(from));
        self.predecessors[join].push(block);
        Some(())
    }

    /// The two arms of a diamond or a triangle.
    fn arms(&self, [yes, no]: [BlockId; 2]) -> Option<[Arm; 2]> {
        let direct = |join: BlockId| Arm { block: None, join, store: None };
        match [yes, no].map(|target| self.arm(target)) {
            [Some(a), Some(b)] if a.join == b.join && yes != no => Some([a, b]),
            [Some(a), _] if a.join == no => Some([a, direct(no)]),
            [_, Some(b)] if b.join == yes => Some([direct(yes), b]),
            _ => None,
        }
    }

    /// The block as an arm, if everything in it may run on both paths, except for one store at its end.
    fn arm(&self, block: BlockId) -> Option<Arm> {
        let function = &*self.function;
        let Statement::Jump(join) = function[function.terminator(block)] else { return None };
        let mut body = function.statements_backwards(block).skip(1).peekable();
        let store = body.peek().and_then(|&id| Some((id, VariableAccess::store(self.scope(), id)?)));
        let operations: Vec<StmtId> = body.skip(usize::from(store.is_some())).take(MAX_OPERATIONS + 1).collect();
        // A claim holds only on its own arm. If only the join uses it, it can be made again of the selected value.
        let is_final_claim = |id: StmtId| {
            let Some((Op::Assume, &[value])) = function[id].as_op() else { return false };
            let is_at_join = |&user: &StmtId| function[user].is_phi() || store.is_some_and(|(store, _)| store == user);
            function.type_of(value).repr() != Repr::Boxed && function.users(function.def(id).id).iter().all(is_at_join)
        };
        let suits = self.predecessors[block].len() == 1
            && !function.is_cold(block)
            && operations.len() <= MAX_OPERATIONS
            && operations.iter().all(|&id| self.is_cheap(id) || is_final_claim(id));
        suits.then_some(Arm { block: Some(block), join, store })
    }

    fn is_cheap(&self, id: StmtId) -> bool {
        match self.function[id].as_op() {
            Some((Op::ToNum, &[value, _])) => self.function.type_of(value).repr() == Repr::Int,
            _ => self.function[id].is(Traits::CHEAP),
        }
    }

    /// What a variable holds at the end of each arm. On an arm with no store, that is what it holds at the branch.
    fn stored_values(&mut self, block: BlockId, arms: [Arm; 2], variable: Variable) -> Option<Choice> {
        let [first, second] = arms.map(|arm| match arm.store {
            Some((_, access)) => (access.variable == variable).then_some(access.value),
            None => self.value_at_end(block, variable),
        });
        Some([first?, second?])
    }

    /// The value of a variable at the end of a block. It adds a load if need be, which `dce` removes if it is not used.
    fn value_at_end(&mut self, block: BlockId, variable: Variable) -> Option<Atom> {
        let typ = self.symbols.cell(variable.place).typ;
        let end = Position::Before(self.function.terminator(block));
        let known = self.last_accessed(block, variable);
        known
            .or_else(|| (typ.repr() != Repr::Boxed).then(|| self.function.insert_def(end, typ, variable.load()).into()))
    }

    /// What has last been loaded from or stored in a variable, on the only path to the end of a block.
    fn last_accessed(&self, block: BlockId, variable: Variable) -> Option<Atom> {
        let sole_predecessor =
            |&block: &BlockId| if let [from] = self.predecessors[block][..] { Some(from) } else { None };
        let path = std::iter::successors(Some(block), sole_predecessor);
        for id in path.flat_map(|block| self.function.statements_backwards(block)).take(MAX_SEARCH) {
            if let Some(access) = VariableAccess::of(self.scope(), id).filter(|access| access.variable == variable) {
                return Some(access.value);
            }
            if self.modref.may_write(self.scope(), &self.function[id], variable.region()) {
                return None;
            }
        }
        None
    }

    fn select(&mut self, end: StmtId, condition: Atom, choice: Choice, arm_blocks: &[BlockId]) -> Atom {
        if choice[0] == choice[1] {
            return choice[0];
        }
        let function = &mut *self.function;
        // All that is left in the arms is claims.
        let unclaimed = choice.map(|atom| match (atom, function.made_by(atom)) {
            (Atom::Value(value), Some((_, &[source]))) if arm_blocks.contains(&function.home(value)) => source,
            _ => atom,
        });
        let [claimed, proved] = [choice, unclaimed].map(|[a, b]| function.type_of(a).join(function.type_of(b)));
        let before = Position::Before(end);
        let selected = function.insert_op(before, proved, Op::Select, &[unclaimed[0], unclaimed[1], condition]);
        if claimed == proved { selected } else { function.insert_op(before, claimed, Op::Assume, &[selected]) }
    }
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
