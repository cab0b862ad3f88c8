//! Replaces a branch in a loop with a `select`, where each way only works out a number or two. Such a branch often goes
//! by the data, as a minimum does, and the processor would guess it wrongly.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::Cfg;
use irtool_ir::{Atom, BlockId, Effects, Function, Op, Position, Repr, Scope, Statement, StmtId, Symbols, Type};

use crate::forward::{Variable, access};
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("select", "Replaces a short branch in a loop with a `select`", run).needs(&["ssa"]);

const MAX_ARM: usize = 4;
/// How many operations back from a condition a fraction is looked for.
const MEASURED_DEPTH: usize = 5;
/// How many statements back the value of a variable is looked for.
const MAX_SEARCH: usize = 48;

/// One way from a branch to where the two meet.
struct Arm {
    /// None if the branch goes straight there.
    block: Option<BlockId>,
    join: BlockId,
    store: Option<(StmtId, Variable, Atom)>,
}

type Predecessors = SecondaryMap<BlockId, Vec<BlockId>>;

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let cfg = context.analyses.get::<Cfg>(function);
    let (in_loops, mut predecessors) = (cfg.cyclic_blocks(), Predecessors::new());
    in_loops.iter().for_each(|block| predecessors[block] = cfg.predecessors(block).to_vec());
    let mut emptied = cranelift_entity::EntitySet::new();
    for &block in cfg.order().iter().filter(|&&block| in_loops.contains(block)) {
        if !emptied.contains(block)
            && let Some(arms) = convert(function, symbols, &predecessors, block)
        {
            let (join, gone) = (arms[0].join, arms.map(|arm| arm.block));
            predecessors[join].retain(|&from| from != block && !gone.contains(&Some(from)));
            predecessors[join].push(block);
            emptied.extend(gone.into_iter().flatten());
            context.remark(function.location(function.terminator(block)), || "selects, and does not branch".into());
        }
    }
}

/// The block as an arm, if all in it can run whichever way the branch goes, but for one store at its end.
fn arm(scope: Scope<'_>, predecessors: &Predecessors, block: BlockId) -> Option<Arm> {
    let function = scope.function;
    let Statement::Jump(join) = function[function.terminator(block)] else { return None };
    let mut work: Vec<StmtId> = function.statements_backwards(block).skip(1).take(MAX_ARM + 1).collect();
    let store = work.first().and_then(|&id| Some((id, access(scope, id).filter(|access| !access.1)?)));
    work.drain(..usize::from(store.is_some()));
    let is_cheap = |&id: &StmtId| match function[id].as_op() {
        // A claim holds only on this way, so it is made again of what is selected.
        Some((Op::Assume, &[value])) => {
            let is_last_use = |&user: &StmtId| function[user].is_phi() || store.is_some_and(|store| store.0 == user);
            function.type_of(value).repr() != Repr::Boxed && function.users(function.def(id).id).iter().all(is_last_use)
        }
        Some((Op::ToNum, &[value, _])) => function.type_of(value).repr() == Repr::Int,
        operation => matches!(operation, Some((Op::Add | Op::Sub | Op::Neg, _))),
    };
    let suits =
        predecessors[block].len() == 1 && !function.is_cold(block) && work.len() < MAX_ARM && work.iter().all(is_cheap);
    suits.then(|| Arm {
        block: Some(block),
        join,
        store: store.map(|(id, (variable, _, value))| (id, variable, value)),
    })
}

/// Whether a value comes from roots, quotients or fractions. Such a quantity mostly changes by little from round to
/// round, so a branch on it is guessed well, while a `select` would have to wait for it.
fn is_measured(function: &Function, atom: Atom, depth: usize) -> bool {
    match function.made_by(atom).filter(|_| depth > 0) {
        Some((Op::Sqrt | Op::Div, _)) => function.type_of(atom).repr() == Repr::Num,
        Some((Op::Floor | Op::Ceil | Op::Round | Op::ToInt | Op::Call | Op::ListGet | Op::ListAt, _)) => false,
        Some((_, operands)) => operands.iter().any(|&operand| is_measured(function, operand, depth - 1)),
        None => atom.as_num().is_some_and(|number| number.is_finite() && number.fract() != 0.0),
    }
}

/// What has last been stored in a variable on the only way to the end of a block.
fn last_stored(scope: Scope<'_>, predecessors: &Predecessors, block: BlockId, wanted: Variable) -> Option<Atom> {
    let way = std::iter::successors(Some(block), |&block| {
        predecessors[block].first().copied().filter(|_| predecessors[block].len() == 1)
    });
    for id in way.flat_map(|block| scope.function.statements_backwards(block)).take(MAX_SEARCH) {
        match (access(scope, id), scope.function[id].as_op()) {
            (Some((variable, _, value)), _) if variable == wanted => return Some(value),
            (Some((variable, ..)), _) if variable.place != wanted.place => {}
            (_, Some((op, operands))) if scope.effects(op, operands).contains(Effects::WRITES) => return None,
            _ => {}
        }
    }
    None
}

fn convert(
    function: &mut Function,
    symbols: &Symbols,
    predecessors: &Predecessors,
    block: BlockId,
) -> Option<[Arm; 2]> {
    let (scope, end) = (Scope { symbols, function }, function.terminator(block));
    let Statement::Branch(condition, [yes, no]) = function[end] else { return None };
    if is_measured(function, condition, MEASURED_DEPTH) {
        return None;
    }
    let direct = |join: BlockId| Arm { block: None, join, store: None };
    let arms = match [yes, no].map(|target| arm(scope, predecessors, target)) {
        [Some(a), Some(b)] if a.join == b.join && yes != no => [a, b],
        [Some(a), _] if a.join == no => [a, direct(no)],
        [_, Some(b)] if b.join == yes => [direct(yes), b],
        _ => return None,
    };
    let (join, sources) = (arms[0].join, [0, 1].map(|side| arms[side].block.unwrap_or(block)));
    let inputs = function.phi_inputs(sources[0], join).zip(function.phi_inputs(sources[1], join));
    let mut choices: Vec<[Atom; 2]> = inputs.map(|(a, b)| [a.1, b.1]).collect();
    let stored = arms.iter().find_map(|arm| arm.store);
    if let Some((_, variable, _)) = stored {
        let [a, b] = [0, 1].map(|side| match arms[side].store {
            Some((_, other, value)) => (other == variable).then_some(value),
            None => last_stored(scope, predecessors, block, variable),
        });
        let typ = symbols.cell(variable.place).typ;
        let is_one_sided = arms.iter().any(|arm| arm.store.is_none());
        // If nothing comes of this, `dce` removes the load.
        let mut old = || {
            (is_one_sided && typ.repr() != Repr::Boxed)
                .then(|| function.insert_def(Position::Before(end), typ, variable.load()).into())
        };
        choices.push([a.or_else(&mut old)?, b.or_else(old)?]);
    }
    let reprs = |choice: &[Atom; 2]| choice.map(|atom| function.type_of(atom).repr());
    let differing: Vec<_> = choices.iter().filter(|choice| choice[0] != choice[1]).map(reprs).collect();
    if differing.len() > 3
        || !differing.iter().all(|reprs| matches!(reprs, [Repr::Int, Repr::Int] | [Repr::Num, Repr::Num]))
    {
        return None;
    }

    for source in arms.iter().filter_map(|arm| arm.block) {
        let stays = |id: &StmtId| !matches!(function[*id].as_op(), Some((Op::Add | Op::Sub | Op::Neg | Op::ToNum, _)));
        let moved: Vec<StmtId> = function.statements(source).filter(|id| !stays(id)).collect();
        moved.into_iter().for_each(|id| function.move_to(id, Position::Before(end)));
    }
    let mut chosen: Vec<Atom> = choices.iter().map(|&choice| select(function, end, condition, choice, &arms)).collect();
    if let Some((id, variable, _)) = stored {
        let store = variable.store(chosen.pop().expect("it is the last choice"));
        function.set_rhs(id, store);
        function.move_to(id, Position::Before(end));
    }
    function.retain_predecessors(join, |from| !sources.contains(&from));
    for (phi, value) in function.phis(join).zip(chosen).collect::<Vec<_>>() {
        function.add_phi_input(phi, block, value);
    }
    function.replace(end, Statement::Jump(join));
    arms.iter().filter_map(|arm| arm.block).for_each(|source| function.remove_block(source));
    Some(arms)
}

fn select(function: &mut Function, end: StmtId, condition: Atom, choice: [Atom; 2], arms: &[Arm; 2]) -> Atom {
    if choice[0] == choice[1] {
        return choice[0];
    }
    let is_in_an_arm = |atom: Atom| {
        atom.as_value().is_some_and(|value| arms.iter().any(|arm| arm.block == Some(function.home(value))))
    };
    let unclaimed =
        choice.map(|atom| function.made_by(atom).filter(|_| is_in_an_arm(atom)).map_or(atom, |made| made.1[0]));
    let [claimed, proved]: [Type; 2] = [choice, unclaimed].map(|[a, b]| function.type_of(a).join(function.type_of(b)));
    let selected =
        function.insert_op(Position::Before(end), proved, Op::Select, &[unclaimed[0], unclaimed[1], condition]);
    if claimed == proved {
        selected
    } else {
        function.insert_op(Position::Before(end), claimed, Op::Assume, &[selected])
    }
}
