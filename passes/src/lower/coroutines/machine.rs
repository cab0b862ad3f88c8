//! Turns the body of a function that can yield into its resume function, and lays out the coroutine state.

use std::collections::BTreeMap;
use std::iter::once;

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{Analyses, Liveness};
use irtool_ir::{
    Access, Atom, BlockId, Cell, Const, FieldId, FuncId, Function, Init, Op, Place, Position, SSADef, ShapeId,
    Signature, SlotId, SsaId, Statement, StmtId, Symbols, Type, frame,
};

use crate::utils::{demote, move_to_heap, promote_slots};

/// Makes the resume function from the original body, and adds the fields of the coroutine state to `shape`.
pub fn resume_function(
    original: Function,
    shape: ShapeId,
    yielding: &EntitySet<FuncId>,
    symbols: &mut Symbols,
    analyses: &mut Analyses,
) -> Function {
    let mut machine = StateMachine::new(symbols, original, shape);
    let start = machine.add_entry();
    machine.lower_returns();
    let points = machine.split_at_suspension_points(yielding);
    let liveness = analyses.get::<Liveness>(&machine.function);
    for (index, &point) in points.iter().enumerate() {
        machine.save_live_values(point, &liveness);
        machine.suspend(point, index + 1);
    }
    machine.add_dispatch(start, &points);

    let StateMachine { mut function, saved, .. } = machine;
    for (value, SavedValue { slot, .. }) in saved {
        demote(&mut function, value, slot);
    }
    promote_slots(&mut function, analyses);
    function
}

/// A resume function under construction.
struct StateMachine<'a> {
    symbols: &'a mut Symbols,
    function: Function,
    shape: ShapeId,
    /// The parameter that holds the coroutine state.
    coroutine: Atom,
    mailbox: FieldId,
    /// The field that holds the number of the current suspension point.
    state: FieldId,
    saved: BTreeMap<SsaId, SavedValue>,
}

#[derive(Clone, Copy)]
struct SuspensionPoint {
    /// A `yield`, or a call of a function that can yield. Only the terminator follows it in its block.
    statement: StmtId,
    /// The block in which the coroutine continues.
    resume: BlockId,
}

/// The storage of a value that is live across a suspension point.
#[derive(Clone, Copy)]
struct SavedValue {
    /// The field that holds the value while the coroutine is suspended.
    field: FieldId,
    /// The slot that stands for the value until SSA form is restored.
    slot: SlotId,
}

impl<'a> StateMachine<'a> {
    fn new(symbols: &'a mut Symbols, mut function: Function, shape: ShapeId) -> StateMachine<'a> {
        let name = format!("{}.resume", symbols.funcs[function.id].name);
        function.id = symbols.add_function(&name, Signature::new([Type::record(shape)], Type::SMALL));
        symbols.shapes[shape].resume = Some(function.id);
        // The stack frame does not outlive a suspension.
        move_to_heap(&mut function);
        let coroutine = function.add_first_param(Type::record(shape));
        function.set_name(coroutine, "frame");
        let mailbox = add_field(symbols, shape, "mailbox", Access::Shared, Type::ANY, Some(Const::Unit));
        let state = add_field(symbols, shape, "state", Access::Var, Type::SMALL, Some(Const::Int(0)));
        StateMachine { symbols, function, shape, coroutine: coroutine.into(), mailbox, state, saved: BTreeMap::new() }
    }

    fn get(&mut self, position: Position, field: FieldId) -> Atom {
        let typ = self.symbols.fields[field].cell.typ;
        self.function.insert_op(position, typ, Op::Get, &[self.coroutine, field.into()])
    }

    fn set(&mut self, position: Position, field: FieldId, value: Atom) {
        self.function.insert_op(position, Type::UNIT, Op::Set, &[self.coroutine, field.into(), value]);
    }

    /// Adds an entry block that loads the original parameters from the coroutine state. Returns the original entry.
    fn add_entry(&mut self) -> BlockId {
        let start = self.function.entry();
        let entry = self.function.add_entry();
        self.function.set_label(start, "start");
        for param in self.function.remove_params_from(1) {
            if self.function.use_count(param) > 0 {
                let name = self.function.name(param).unwrap_or("argument");
                let field =
                    add_field(self.symbols, self.shape, name, Access::Const, self.function.type_of(param), None);
                let argument = self.get(Position::End(entry), field);
                self.function.replace_uses(param, argument);
            }
        }
        self.function.insert(Position::End(entry), Statement::Jump(start));
        start
    }

    /// Makes each `return` leave its result in the mailbox, and return the signal for that.
    fn lower_returns(&mut self) {
        for block in self.function.blocks().collect::<Vec<_>>() {
            let terminator = self.function.terminator(block);
            if let Statement::Return(result) = self.function[terminator] {
                self.mail(Position::Before(terminator), result);
                self.function.replace(terminator, Statement::Return(frame::RETURNED.into()));
            }
        }
    }

    /// Ends a block after each suspension point, and records the points' locations for backtraces.
    fn split_at_suspension_points(&mut self, yielding: &EntitySet<FuncId>) -> Vec<SuspensionPoint> {
        let suspends = |statement: &Statement| {
            matches!(statement.as_op(), Some((Op::Yield, _)))
                || statement.as_call().is_some_and(|(callee, _)| yielding.contains(callee))
        };
        let statements: Vec<StmtId> =
            self.function.all_statements().filter(|&id| suspends(&self.function[id])).collect();
        let locations = statements.iter().map(|&id| self.function.location(id));
        self.symbols.shapes[self.shape].suspensions = once(None).chain(locations).collect();

        // Going from last to first means that splitting a block moves each statement at most once.
        let mut points: Vec<SuspensionPoint> = statements.into_iter().rev().map(|id| self.split_after(id)).collect();
        points.reverse();
        points
    }

    /// For now, a jump leads to the new block, so that liveness can be computed. A call's result comes from the
    /// mailbox.
    fn split_after(&mut self, statement: StmtId) -> SuspensionPoint {
        let resume = self.function.split_after(statement);
        self.function.set_label(resume, "resume");
        self.function.insert(Position::After(statement), Statement::Jump(resume));
        let &SSADef { id: result, typ, .. } = self.function.def(statement);
        if self.function[statement].as_call().is_none() || typ == Type::UNIT {
            self.function.replace_uses(result, Atom::UNIT);
        } else {
            let first = Position::Before(self.function.first_after_phis(resume));
            let mailed = self.get(first, self.mailbox);
            self.set(first, self.mailbox, Atom::UNIT);
            let returned = self.function.insert_op(first, typ, Op::Assume, &[mailed]);
            self.function.replace_uses(result, returned);
        }
        SuspensionPoint { statement, resume }
    }

    /// Stores each value that is live across a suspension point before the point, and restores it afterwards.
    fn save_live_values(&mut self, point: SuspensionPoint, liveness: &Liveness) {
        let before = Position::Before(self.function.terminator(self.function.block_of(point.statement)));
        let after = Position::Before(self.function.first_after_phis(point.resume));
        let entry = self.function.entry();
        for &value in liveness.live_in(point.resume) {
            // The entry block runs at every resume, so its values need no saving.
            if self.function.home(value) == entry {
                continue;
            }
            if let Some(load) = self.rematerializable_load(value) {
                self.function.move_to(load, Position::Before(self.function.terminator(entry)));
                continue;
            }
            let saved = self.storage_for(value);
            self.set(before, saved.field, value.into());
            self.restore(after, saved);
        }
    }

    /// The definition of a value, if it is a load of a `const` that the entry block could do instead.
    fn rematerializable_load(&self, value: SsaId) -> Option<StmtId> {
        let id = self.function.definition(value)?;
        let (op @ (Op::Load | Op::Get), operands) = self.function[id].as_op()? else { return None };
        let is_const = self.symbols.is_const(Place::accessed_by(op, operands)?);
        let has_operands = self.function[id].uses().all(|holder| self.function.home(holder) == self.function.entry());
        (is_const && has_operands).then_some(id)
    }

    /// The field and the slot for a value, which are added when the value is first saved.
    fn storage_for(&mut self, value: SsaId) -> SavedValue {
        *self.saved.entry(value).or_insert_with(|| {
            let typ = self.function.type_of(value);
            let name = self.function.name(value).unwrap_or("saved").to_owned();
            // The field needs an initial value, and one of the same representation keeps the field unboxed.
            let zeros = [Const::Bool(false), Const::Int(0), Const::num(0.0)];
            let initial = zeros.into_iter().find(|zero| zero.typ().repr() == typ.repr()).unwrap_or(Const::Unit);
            let field = add_field(self.symbols, self.shape, &name, Access::Var, typ.join(initial.typ()), Some(initial));
            SavedValue { field, slot: self.function.add_slot(&name, typ) }
        })
    }

    /// Loads a saved value into its slot. A reference is cleared from the field, so that it does not stay alive there.
    fn restore(&mut self, position: Position, SavedValue { field, slot }: SavedValue) {
        let typ = self.function.slots[slot].typ;
        let mut value = self.get(position, field);
        if self.function.type_of(value) != typ {
            value = self.function.insert_op(position, typ, Op::Assume, &[value]);
        }
        if typ.is_counted() {
            self.set(position, field, Atom::UNIT);
        }
        self.function.insert(position, Statement::Assign(slot, value));
    }

    /// Makes a suspension point record its number, fill the mailbox and return its signal.
    fn suspend(&mut self, SuspensionPoint { statement, .. }: SuspensionPoint, number: usize) {
        let terminator = self.function.terminator(self.function.block_of(statement));
        self.set(Position::Before(terminator), self.state, (number as i64).into());
        let (mailed, signal) = if let Some((callee, _)) = self.function[statement].as_call() {
            let callee_state = self.function.def(statement).id;
            self.function.set_type(callee_state, self.symbols.funcs[callee].signature.result);
            (callee_state.into(), frame::CALLED)
        } else {
            let yielded = self.function[statement].operands().next().expect("a yield has an operand");
            self.function.remove(statement);
            (yielded, frame::YIELDED)
        };
        self.mail(Position::Before(terminator), mailed);
        self.function.replace(terminator, Statement::Return(signal.into()));
    }

    /// The mailbox holds `()` while the coroutine runs, so that value needs no store.
    fn mail(&mut self, position: Position, value: Atom) {
        if value != Atom::UNIT {
            self.set(position, self.mailbox, value);
        }
    }

    /// Ends the entry block with a switch on the number of the suspension point.
    fn add_dispatch(&mut self, start: BlockId, points: &[SuspensionPoint]) {
        let terminator = self.function.terminator(self.function.entry());
        let number = self.get(Position::Before(terminator), self.state);
        let targets = once(start).chain(points.iter().map(|point| point.resume)).collect();
        self.function.replace(terminator, Statement::Switch(number, targets));
    }
}

fn add_field(
    symbols: &mut Symbols,
    shape: ShapeId,
    name: &str,
    access: Access,
    typ: Type,
    init: Option<Const>,
) -> FieldId {
    let name = format!("{}.{name}", symbols.shapes[shape].name);
    symbols.add_field(shape, Cell::new(&name, access, typ, init.map(Init::Const)))
}
