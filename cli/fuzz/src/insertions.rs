//! Edits that add what a module's own statements seldom have, and that chance alone would almost never make valid.

use irtool::ir::{
    Access, Atom, Cell, Const, FuncId, Function, Init, Module, Op, Operand, Position, Rhs, Signature, Statement,
    StmtId, Type, frame,
};

use crate::choices::Choices;

pub const ALL: [fn(&mut Site<'_, '_>) -> Option<()>; 5] =
    [trap_at_some_depth, make_operand_never, apply_any_operation, hold_in_records, run_state_machine];

/// The statement before which an edit inserts.
pub struct Site<'a, 'b> {
    pub module: &'a mut Module,
    pub function: FuncId,
    pub target: StmtId,
    pub choices: &'a mut Choices<'b>,
}

impl Site<'_, '_> {
    fn body(&mut self) -> &mut Function {
        &mut self.module.bodies[self.function]
    }

    /// Gives it the narrowest type that it can have.
    fn insert_at(&mut self, position: Position, op: Op, operands: &[Atom]) -> Atom {
        let typ = self.module.scope(self.function).result_type(op, operands, Type::ANY);
        self.body().insert_op(position, typ, op, operands)
    }

    fn insert(&mut self, op: Op, operands: &[Atom]) -> Atom {
        self.insert_at(Position::Before(self.target), op, operands)
    }

    /// A constant, a parameter or an earlier value of the block, that lies within a type.
    fn operand(&mut self, typ: Type) -> Option<Atom> {
        let constants = [Atom::UNIT, self.choices.flag().into(), self.choices.int().into(), self.choices.num().into()];
        let function = &self.module.bodies[self.function];
        let earlier = function.statements(function.block_of(self.target)).take_while(|&id| id != self.target);
        let defined = earlier.filter_map(|id| Some(function[id].as_def()?.id));
        let values = function.params().iter().copied().chain(defined).map(Atom::from);
        let fitting: Vec<Atom> =
            values.chain(constants).filter(|&atom| function.type_of(atom).is_within(typ)).collect();
        (!fitting.is_empty()).then(|| self.choices.pick(&fitting))
    }

    /// Uses a value at the end of the block, so that it is live across all that can trap until then.
    fn keep_alive(&mut self, value: Atom) {
        let (target, function) = (self.target, self.body());
        let end = function.terminator(function.block_of(target));
        self.insert_at(Position::Before(end), Op::Print, &[value]);
    }
}

/// Counts down in a global, and divides by the count. So it traps in some later iteration or some deeper call.
fn trap_at_some_depth(site: &mut Site<'_, '_>) -> Option<()> {
    let start = Init::Const(Const::Int(1 + site.choices.below(6) as i64));
    let counter = site.module.symbols.add_global(Cell::new("countdown", Access::Var, Type::INT, Some(start)));
    let old = site.insert(Op::Load, &[counter.into()]);
    let new = site.insert(Op::Sub, &[old, 1.into()]);
    site.insert(Op::Store, &[counter.into(), new]);
    site.insert(Op::Div, &[1.into(), new]);
    Some(())
}

fn make_operand_never(site: &mut Site<'_, '_>) -> Option<()> {
    let target = site.target;
    let mut statement = site.body()[target].clone();
    let at = site.choices.below(statement.operands().count().max(1));
    let operand = statement.operands_mut().nth(at).filter(|operand| operand.as_symbol().is_none())?;
    *operand = site.body().insert_op(Position::Before(target), Type::NEVER, Op::Cast, &[*operand]);
    site.body().replace(target, statement);
    Some(())
}

/// Any operation that takes only values, on operands that fit it.
fn apply_any_operation(site: &mut Site<'_, '_>) -> Option<()> {
    let op = site.choices.pick(Op::ALL);
    let number = site.choices.pick(&[Type::INT, Type::NUM]);
    let mut operands = Vec::new();
    for &operand in op.info().operands {
        operands.push(site.operand(match operand {
            Operand::Of(typ) | Operand::Consumed(typ) => typ,
            Operand::Number => number,
            Operand::Anything | Operand::AnythingConsumed => Type::ANY,
            _ => return None,
        })?);
    }
    let result = site.insert(op, &operands);
    site.keep_alive(result);
    Some(())
}

/// Wraps a value in a few new records, of which some may start with a list or come to be on a cycle.
fn hold_in_records(site: &mut Site<'_, '_>) -> Option<()> {
    let mut held = site.operand(Type::ANY)?;
    for _ in 0..=site.choices.below(3) {
        let typ = site.body().type_of(held);
        let (init, access) = match site.choices.below(3) {
            0 => (Init::Const(Const::Unit), Access::Var),
            1 => (Init::List(Vec::new()), Access::Var),
            _ => (Init::List(Vec::new()), Access::Shared),
        };
        let symbols = &mut site.module.symbols;
        let shape = symbols.add_shape("Holder");
        symbols.add_field(shape, Cell::new("Holder.held", Access::Const, typ, None));
        let other = symbols.add_field(shape, Cell::new("Holder.other", access, Type::ANY, Some(init)));
        held = site.insert(Op::New, &[shape.into(), held]);
        if site.choices.flag() {
            let stored = if site.choices.flag() { held } else { site.operand(Type::ANY)? };
            site.insert(Op::Set, &[held, other.into(), stored]);
        }
    }
    site.keep_alive(held);
    Some(())
}

/// Adds a state machine as one might be written by hand, and runs it. Later edits can change its resume function.
fn run_state_machine(site: &mut Site<'_, '_>) -> Option<()> {
    let takes_nothing = |&id: &FuncId| site.module.symbols.funcs[id].signature.params.is_empty();
    let callees: Vec<FuncId> = site.module.bodies.ids().into_iter().filter(takes_nothing).collect();
    let symbols = &mut site.module.symbols;
    let shape = symbols.add_shape("Machine");
    let mailbox = symbols.add_field(shape, Cell::new("Machine.mailbox", Access::Shared, Type::ANY, None));
    let resume = symbols.add_function("step", Signature::new([Type::record(shape)], Type::INT));
    symbols.shapes[shape].resume = Some(resume);

    let mut body = Function::new(resume, &[Type::record(shape)]);
    let (own_frame, end) = (Atom::from(body.params()[0]), Position::End(body.entry()));
    let mail = match site.choices.below(4) {
        0 => own_frame,
        1 => body.insert_op(end, Type::ANY, Op::Get, &[own_frame, mailbox.into()]),
        2 => body.insert_op(end, Type::UNIT, Op::Yield, &[own_frame]),
        _ => {
            let callee = *callees.get(site.choices.below(callees.len().max(1)))?;
            body.insert_def(end, Type::ANY, Rhs::op(Op::Call, &[callee.into()])).into()
        }
    };
    body.insert_op(end, Type::UNIT, Op::Set, &[own_frame, mailbox.into(), mail]);
    let signal = site.choices.pick(&[frame::RETURNED, frame::YIELDED, frame::CALLED, i64::MAX]);
    body.insert(end, Statement::Return(signal.into()));
    site.module.bodies.insert(body);

    let first_mail = site.operand(Type::ANY)?;
    let machine = site.insert(Op::New, &[shape.into(), first_mail]);
    let frames = site.insert(Op::ListNew, &[]);
    site.insert(Op::ListPush, &[frames, machine]);
    for _ in 0..=site.choices.below(2) {
        let result = site.insert(Op::Run, &[frames]);
        site.keep_alive(result);
    }
    Some(())
}
