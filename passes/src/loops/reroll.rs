//! Loop rerolling: turns a long run of statements that differ only in their constants into a loop over tables.
//!
//! ```text
//! list_push %l, "apple"              loop:  %i = phi [entry: 0], [loop: %next]
//! list_push %l, "pear"                      %item = list_at (load @table), %i
//! ... and 5,000 more                        list_push %l, %item
//! ```
//!
//! Programs often fill their lists in this way, and such code takes far longer to compile than to run. A *step* is the
//! group of statements that repeats, and a *run* is a sequence of steps. The pass comes before primitives are inlined,
//! while each step is still one or two statements. All the steps get the source location of the first, so the pass
//! leaves alone any step that could trap or do input or output.

use cranelift_entity::EntitySet;
use irtool_ir::{
    Access, Atom, BlockId, Cell, Const, Effects, Expected, FuncId, Function, Init, Module, Op, Position, Rhs, Scope,
    SsaId, Statement, StmtId, Symbols, Type,
};
use rustc_hash::FxHashMap;

use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass = Pass::on_module(
    "reroll",
    "Turns repeated statements that differ only in their constants into a loop over a table",
    run,
)
.also_called(&["loop-reroll"])
.needs(&["ssa"])
.with_options(&[PassOption {
    name: "steps",
    default: "64",
    meaning: "The fewest repetitions that are turned into a loop",
}]);

/// The most statements in one step.
const MAX_PERIOD: usize = 4;

/// Consecutive statements, in steps of `period` each.
#[derive(Clone, Copy)]
struct Run<'a> {
    statements: &'a [StmtId],
    period: usize,
}

impl Run<'_> {
    fn steps(self) -> usize {
        self.statements.len() / self.period
    }
}

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let min_steps = context.number("steps").max(2);
    let mut quiet_functions = EntitySet::new();
    for function in module.bodies.iter().filter(|function| module.symbols.funcs[function.id].inline) {
        if function.all_statements().all(|id| is_quiet(module.scope(function.id), &function[id])) {
            quiet_functions.insert(function.id);
        }
    }
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        for block in function.blocks().collect::<Vec<_>>() {
            let statements: Vec<StmtId> = function.statements(block).collect();
            let scope = Scope { symbols: &module.symbols, function };
            let runs = Finder { scope, quiet_functions: &quiet_functions }.runs(&statements, min_steps);
            // Going from last to first means that splitting a block moves each statement at most once.
            for run in runs.into_iter().rev() {
                let location = function.location(run.statements[0]);
                context.remark(location, || format!("made a loop of {} repeated steps", run.steps()));
                roll(function, &mut module.symbols, block, run);
            }
        }
    }
}

/// Whether a statement does nothing but compute, read and write.
fn is_quiet(scope: Scope<'_>, statement: &Statement) -> bool {
    let only_touches_memory = (Effects::READS | Effects::WRITES).contains(scope.facts_of(statement).effects);
    only_touches_memory && statement.as_call().is_none() && !matches!(statement, Statement::Trap(_))
}

struct Finder<'a> {
    scope: Scope<'a>,
    quiet_functions: &'a EntitySet<FuncId>,
}

impl Finder<'_> {
    fn runs<'s>(&self, mut statements: &'s [StmtId], min_steps: usize) -> Vec<Run<'s>> {
        let mut runs = Vec::new();
        while statements.len() >= min_steps {
            let mut candidates = (1..=MAX_PERIOD).map(|period| self.longest_run(statements, period));
            let found = candidates.find(|run| run.steps() >= min_steps);
            statements = &statements[found.map_or(1, |run| run.statements.len())..];
            runs.extend(found);
        }
        runs
    }

    /// The run at the start of `statements`, which may be empty.
    fn longest_run<'s>(&self, statements: &'s [StmtId], period: usize) -> Run<'s> {
        let mut chunks = statements.chunks_exact(period);
        let first = chunks.next().unwrap_or_default();
        let repeats = chunks.take_while(|step| self.are_alike(first, step) && self.can_be_step(step)).count();
        let steps = if repeats > 0 && self.can_be_step(first) { 1 + repeats } else { 0 };
        Run { statements: &statements[..steps * period], period }
    }

    /// Whether every statement of the step is [quiet](is_quiet), and no result is used outside the step.
    fn can_be_step(&self, step: &[StmtId]) -> bool {
        let function = self.scope.function;
        let is_used_within = |value: SsaId| {
            let uses = step.iter().flat_map(|&user| function[user].uses());
            uses.filter(|&used| used == value).count() == function.use_count(value)
        };
        step.iter().all(|&id| {
            let is_quiet = match function[id].as_call() {
                Some((callee, _)) => self.quiet_functions.contains(callee),
                None => function[id].as_op().is_some() && is_quiet(self.scope, &function[id]),
            };
            is_quiet && is_used_within(function.def(id).id)
        })
    }

    fn are_alike(&self, first: &[StmtId], other: &[StmtId]) -> bool {
        let function = self.scope.function;
        let pairs = || first.iter().copied().zip(other.iter().copied());
        let correspond = |id: StmtId, a: Atom, b: Atom, expected: Expected| match (a, b) {
            _ if a == b => true,
            (Atom::Const(_), Atom::Const(_)) => self.accepts_any_value(id, a, expected),
            (Atom::Value(a), Atom::Value(b)) => {
                pairs().any(|(one, two)| function.def(one).id == a && function.def(two).id == b)
            }
            _ => false,
        };
        pairs().all(|(one, two)| {
            let form =
                |id: StmtId| function[id].as_op().map(|(op, operands)| (op, operands.len(), function.def(id).typ));
            let operands = function[one].operands().zip(function[two].operands());
            form(one).is_some()
                && form(one) == form(two)
                && operands
                    .zip(self.scope.expected(&function[one]))
                    .all(|((a, b), expected)| correspond(one, a, b, expected))
        })
    }

    /// Whether a statement stays well typed if a value of any type replaces one of its constants. A table's item has
    /// the joined type of all the constants, which may be wider than the type of each.
    fn accepts_any_value(&self, id: StmtId, constant: Atom, expected: Expected) -> bool {
        let function = self.scope.function;
        let Some((op, operands)) = function[id].as_op() else { return false };
        let declared = function.def(id).typ;
        let type_of = |atom: Atom| if atom == constant { Type::ANY } else { function.type_of(atom) };
        matches!(expected, Expected::Value { typ: Type::ANY, .. })
            && self.scope.result_type_given(op, operands, declared, type_of).is_within(declared)
    }
}

/// Makes the run's first step the body of a loop, and removes the others.
fn roll(function: &mut Function, symbols: &mut Symbols, before: BlockId, run: Run<'_>) {
    let (first, others) = run.statements.split_at(run.period);
    let after = function.split_after(run.statements[run.statements.len() - 1]);
    let body = function.split_before(first[0]);
    function.insert(Position::End(before), Statement::Jump(body));
    let index = function.insert_def(Position::Start(body), Type::INT, Rhs::Phi(vec![(before, 0.into())]));

    for (offset, &id) in first.iter().enumerate() {
        let mut looked_up = FxHashMap::default();
        for position in 0..function[id].operands().count() {
            let column = run.statements[offset..].iter().step_by(run.period);
            let constants: Option<Vec<Const>> =
                column.map(|&like| function[like].operands().nth(position)?.as_const()).collect();
            if let Some(constants) = constants.filter(|all| all.iter().any(|&constant| constant != all[0])) {
                looked_up.insert(position, look_up(function, symbols, id, constants, index));
            }
        }
        function.update(id, |statement| {
            for (position, operand) in statement.operands_mut().enumerate() {
                *operand = looked_up.get(&position).copied().unwrap_or(*operand);
            }
        });
    }
    others.iter().rev().for_each(|&id| function.remove(id));

    let end = Position::End(body);
    let next = function.insert_op(end, Type::INT, Op::Add, &[index.into(), 1.into()]);
    let has_more = function.insert_op(end, Type::BOOL, Op::Lt, &[next, (run.steps() as i64).into()]);
    function.insert(end, Statement::Branch(has_more, [body, after]));
    let phi = function.definition(index).expect("the index is a phi");
    function.add_phi_input(phi, body, next);
}

/// Declares a table, and reads its item at `index` just before a statement.
fn look_up(function: &mut Function, symbols: &mut Symbols, user: StmtId, items: Vec<Const>, index: SsaId) -> Atom {
    let typ = items.iter().fold(Type::NEVER, |typ, item| typ.join(item.typ()));
    let name = format!("{}{}.table", Cell::INSTRUMENT, symbols.funcs[function.id].name);
    let table = symbols.add_global(Cell::new(&name, Access::Const, Type::LIST, Some(Init::List(items))));
    let list = function.insert_op(Position::Before(user), Type::LIST, Op::Load, &[table.into()]);
    function.insert_op(Position::Before(user), typ, Op::ListAt, &[list, index.into()])
}
