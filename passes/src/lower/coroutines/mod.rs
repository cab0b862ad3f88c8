//! Turns each function that can yield into a state machine. All others stay as they are.
//!
//! ```text
//! func @f(%n) {            func @f(%n) -> record<@f.frame> { return new @f.frame(%n) }
//!     %a = ...
//!     yield %v             func @f.resume(%frame) -> small {
//!     ... %a ...               switch (get %frame.state), start, resume
//! }                        start:  %a = ...
//!                                  set %frame.a, %a;  set %frame.state, 1;  set %frame.mailbox, %v
//!                                  return YIELDED
//!                          resume: ... (get %frame.a) ...
//!                          }
//! ```
//!
//! A call of such a function suspends too: the caller hands the callee's frame to its task, which keeps the stack of
//! frames, so a resume costs the same at any depth. See [`irtool_ir::frame`]. The result uses only records and
//! branches, which back ends know already. A frame owns just what is live where it is suspended, so dropping a
//! stopped task frees all of that. [`tasks`] lowers the operations with which a program runs tasks of its own.

mod tasks;

use cranelift_entity::EntitySet;
use irtool_ir::analysis::{CallGraph, Cfg, Liveness};
use irtool_ir::{
    Access, Atom, BlockId, Cell, Const, FieldId, FuncId, Function, Init, Module, Op, Place, Position, SSADef, Shape,
    ShapeId, Signature, SlotId, SsaId, Statement, StmtId, Symbols, Type, frame,
};
use rustc_hash::FxHashMap;

use crate::utils::move_to_heap;
use crate::utils::{demote, promote_slots};
use crate::{Pass, PassContext};

pub const PASS: Pass = Pass::on_module("coroutines", "Turns each function that can yield into a state machine", run)
    .needs(&["ssa"])
    .done_when(|module| !module.uses_any(&[Op::Yield]) && !module.uses_any_with(irtool_ir::Traits::TASKS));

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let mut yielding = CallGraph::new(module).yielding(module);
    tasks::wrap_plain_functions(module, &mut yielding);
    let symbols = &mut module.symbols;
    // Every such function gives a frame from now on, and its callers must know of which shape.
    let mut shapes = Vec::new();
    for id in yielding.iter() {
        let shape = symbols.add_shape(&format!("{}.frame", symbols.funcs[id].name));
        symbols.funcs[id].signature.result = Type::record(shape);
        shapes.push((id, shape));
    }
    for (id, shape) in shapes {
        context.focus(id);
        let original = module.bodies.remove(id);
        module.bodies.insert(make_starter(&original, shape, symbols));
        let mut machine = Machine::new(symbols, original, shape);
        let start = machine.take_arguments_from_frame();
        machine.add_suspensions(start, &yielding);
        promote_slots(&mut machine.function, context.analyses);
        module.bodies.insert(machine.function);
        let Shape { fields, suspensions, .. } = &symbols.shapes[shape];
        context.remark(None, || {
            format!("it suspends at {} place(s), in a frame of {} fields", suspensions.len() - 1, fields.len())
        });
    }
    tasks::lower(module);
}

/// The function that takes the original's place: it only makes the frame, with the parameters that are used.
fn make_starter(original: &Function, shape: ShapeId, symbols: &Symbols) -> Function {
    let mut function = Function::new(original.id, &symbols.funcs[original.id].signature.params);
    for (param, &old) in function.params().to_vec().into_iter().zip(original.params()) {
        original.name(old).inspect(|name| function.set_name(param, name));
    }
    let kept = function.params().iter().zip(original.params()).filter(|param| original.use_count(*param.1) > 0);
    let operands: Vec<Atom> = [shape.into()].into_iter().chain(kept.map(|(&param, _)| param.into())).collect();
    let end = Position::End(function.entry());
    let frame = function.insert_op(end, Type::record(shape), Op::New, &operands);
    function.insert(end, Statement::Return(frame));
    function
}

/// A resume function under construction.
struct Machine<'a> {
    symbols: &'a mut Symbols,
    function: Function,
    shape: ShapeId,
    frame: Atom,
    mailbox: FieldId,
    state: FieldId,
}

/// Where a value waits while its function is suspended, and the slot that stands for it until SSA form is restored.
#[derive(Clone, Copy)]
struct Saved {
    field: FieldId,
    slot: SlotId,
}

impl<'a> Machine<'a> {
    /// The original's body becomes the resume function's, where it stands.
    fn new(symbols: &'a mut Symbols, mut function: Function, shape: ShapeId) -> Machine<'a> {
        let name = format!("{}.resume", symbols.funcs[function.id].name);
        function.id = symbols.add_function(&name, Signature::new([Type::record(shape)], Type::SMALL));
        symbols.shapes[shape].resume = Some(function.id);
        move_to_heap(&mut function);
        let frame = function.add_first_param(Type::record(shape));
        function.set_name(frame, "frame");
        let mailbox = add_field(symbols, shape, "mailbox", Access::Shared, Type::ANY, Some(Const::Unit));
        let state = add_field(symbols, shape, "state", Access::Var, Type::SMALL, Some(Const::Int(0)));
        Machine { symbols, function, shape, frame: frame.into(), mailbox, state }
    }

    fn get(&mut self, position: Position, field: FieldId) -> Atom {
        self.function.insert_op(position, self.symbols.fields[field].cell.typ, Op::Get, &[self.frame, field.into()])
    }

    fn set(&mut self, position: Position, field: FieldId, value: Atom) {
        self.function.insert_op(position, Type::UNIT, Op::Set, &[self.frame, field.into(), value]);
    }

    /// Puts a new entry in front of the original's, which it gives, and sends each result through the mailbox.
    fn take_arguments_from_frame(&mut self) -> BlockId {
        let exits: Vec<StmtId> = self.function.blocks().map(|block| self.function.terminator(block)).collect();
        let (start, entry) = (self.function.entry(), self.function.add_entry());
        self.function.set_label(start, "start");
        for param in self.function.remove_params_from(1) {
            if self.function.use_count(param) > 0 {
                let (name, typ) = (self.function.name(param).unwrap_or("argument"), self.function.type_of(param));
                let field = add_field(self.symbols, self.shape, name, Access::Const, typ, None);
                let argument = self.get(Position::End(entry), field);
                self.function.replace_uses(param, argument);
            }
        }
        self.function.insert(Position::End(entry), Statement::Jump(start));
        for exit in exits {
            if let Statement::Return(value) = self.function[exit] {
                self.set(Position::Before(exit), self.mailbox, value);
                self.function.replace(exit, Statement::Return(frame::RETURNED.into()));
            }
        }
        start
    }

    fn add_suspensions(&mut self, start: BlockId, yielding: &EntitySet<FuncId>) {
        let function = &mut self.function;
        let suspends = |statement: &Statement| {
            matches!(statement.as_op(), Some((Op::Yield, _)))
                || statement.as_call().is_some_and(|call| yielding.contains(call.0))
        };
        let sites: Vec<StmtId> = function.all_statements().filter(|&id| suspends(&function[id])).collect();
        // Last to first, so that splitting a block moves each statement at most once.
        let mut points: Vec<(StmtId, BlockId)> =
            sites.into_iter().rev().map(|site| (site, self.split_at(site))).collect();
        points.reverse();

        let liveness = Liveness::new(&self.function, &Cfg::new(&self.function), |_| true);
        let mut saved: FxHashMap<SsaId, Saved> = FxHashMap::default();
        let mut targets = vec![start];
        let sites = points.iter().map(|point| self.function.location(point.0));
        self.symbols.shapes[self.shape].suspensions = [None].into_iter().chain(sites).collect();
        for (site, rest) in points {
            let exit = self.function.terminator(self.function.block_of(site));
            let resumed = Position::Before(self.function.first_after_phis(rest));
            for &value in liveness.live_in(rest) {
                if !self.reload_on_entry(value) {
                    let home = *saved.entry(value).or_insert_with(|| self.make_room_for(value));
                    self.set(Position::Before(exit), home.field, value.into());
                    self.restore(resumed, home);
                }
            }
            self.set(Position::Before(exit), self.state, (targets.len() as i64).into());
            self.suspend(site, exit);
            targets.push(rest);
        }

        let dispatch = self.function.terminator(self.function.entry());
        let state = self.get(Position::Before(dispatch), self.state);
        self.function.replace(dispatch, Statement::Switch(state, targets));
        let mut saved: Vec<(SsaId, Saved)> = saved.into_iter().collect();
        saved.sort_unstable_by_key(|entry| entry.0);
        saved.into_iter().for_each(|(value, home)| demote(&mut self.function, value, home.slot));
    }

    /// Ends the block at a suspension point, and gives the block that goes on with the point's result.
    fn split_at(&mut self, site: StmtId) -> BlockId {
        let rest = self.function.split_after(site);
        self.function.set_label(rest, "resume");
        self.function.insert(Position::After(site), Statement::Jump(rest));
        let &SSADef { id: result, typ, .. } = self.function.def(site);
        if self.function[site].as_call().is_none() {
            self.function.replace_uses(result, Atom::UNIT);
        } else if self.function.use_count(result) > 0 {
            let first = Position::Before(self.function.first_after_phis(rest));
            let mail = self.get(first, self.mailbox);
            let returned = self.function.insert_op(first, typ, Op::Assume, &[mail]);
            self.function.replace_uses(result, returned);
        }
        rest
    }

    fn suspend(&mut self, site: StmtId, exit: StmtId) {
        let (mail, signal) = if let Some((callee, _)) = self.function[site].as_call() {
            let callee_frame = self.function.def(site).id;
            self.function.set_type(callee_frame, self.symbols.funcs[callee].signature.result);
            (callee_frame.into(), frame::CALLED)
        } else {
            let yielded = self.function[site].operands().next().expect("a yield has an operand");
            self.function.remove(site);
            (yielded, frame::YIELDED)
        };
        self.set(Position::Before(exit), self.mailbox, mail);
        self.function.replace(exit, Statement::Return(signal.into()));
    }

    /// Whether a value is at hand after any resume. A load of a `const` is moved to the entry to make it so.
    fn reload_on_entry(&mut self, value: SsaId) -> bool {
        let entry = self.function.entry();
        let Some(id) = self.function.definition(value).filter(|_| self.function.home(value) != entry) else {
            return true;
        };
        let Some((op @ (Op::Load | Op::Get), operands)) = self.function[id].as_op() else { return false };
        let holder = operands[0].as_value();
        let movable = Place::accessed_by(op, operands).is_some_and(|place| self.symbols.is_const(place))
            && holder.is_none_or(|holder| self.function.home(holder) == entry);
        if movable {
            self.function.move_to(id, Position::Before(self.function.terminator(entry)));
        }
        movable
    }

    fn make_room_for(&mut self, value: SsaId) -> Saved {
        let typ = self.function.type_of(value);
        let name = self.function.name(value).unwrap_or("saved").to_owned();
        let blanks = [Const::Bool(false), Const::Int(0), Const::num(0.0)];
        let blank = blanks.into_iter().find(|blank| blank.typ().repr() == typ.repr()).unwrap_or(Const::Unit);
        let field = add_field(self.symbols, self.shape, &name, Access::Var, typ.join(blank.typ()), Some(blank));
        Saved { field, slot: self.function.add_slot(&name, typ) }
    }

    fn restore(&mut self, position: Position, Saved { field, slot }: Saved) {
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
