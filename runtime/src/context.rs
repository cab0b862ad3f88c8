//! What running code can reach.

use irtool_ir::text::Name;
use irtool_ir::{Effects, ExternId, GlobalId, Op, ShapeId, Type};

use crate::store::global_word;
use crate::value::{Owner, is_any_list_borrowed};
use crate::{Extern, Host, List, Machine, Record, Trap, Value, heap, ops};

/// Only a machine's own [`Executable`](crate::Executable) is given one. So its writes check no types, as a host's do:
/// native code runs only in a machine of its own, and an interpreter can spoil no objects but those of its machine.
pub struct Context<'a> {
    machine: &'a Machine,
    pub host: &'a mut dyn Host,
    /// The trap that native code is on its way out with.
    pub(crate) trap: Option<Trap>,
}

/// An extern of the module, joined to the host's.
#[derive(Clone, Copy)]
pub(crate) struct Linked {
    body: Option<fn(&[Value]) -> Value>,
    /// Among those that the host offers.
    index: usize,
    result: Type,
    effects: Effects,
    /// Whether the passes assume that it puts anything in the lists that it is given.
    opens_lists: bool,
}

impl Linked {
    pub fn new(index: usize, offer: &Extern) -> Linked {
        let (result, effects) = (offer.signature.result, offer.effects);
        let opens_lists = effects.contains(Effects::WRITES) || result.overlaps(Type::LIST);
        Linked { body: offer.body, index, result, effects, opens_lists }
    }
}

impl<'a> Context<'a> {
    #[inline]
    pub(crate) fn new(machine: &'a Machine, host: &'a mut dyn Host) -> Context<'a> {
        Context { machine, host, trap: None }
    }

    #[inline]
    pub fn machine(&self) -> &'a Machine {
        self.machine
    }

    /// Traps if the extern gives a value that its declaration does not allow.
    #[inline]
    pub fn call_extern(&mut self, id: ExternId, arguments: &[Value]) -> Result<Value, Trap> {
        let linked = &self.machine.externs[id];
        let result = match linked.opens_lists {
            true => self.call_opening_lists(linked, arguments)?,
            false => self.call_linked(linked, arguments)?,
        };
        if result.is_on_heap() {
            self.machine.store().admit(&result).map_err(|refusal| self.wrong_result(id, refusal.message()))?;
        }
        if !result.has_type(linked.result) {
            return Err(self.wrong_type(id, &result));
        }
        if result.is_on_heap() || linked.effects.intersects(Effects::IO | Effects::TRAPS) {
            heap::reserve(0)?;
        }
        Ok(result)
    }

    #[inline]
    fn call_linked(&mut self, linked: &Linked, arguments: &[Value]) -> Result<Value, Trap> {
        match linked.body {
            Some(body) => Ok(body(arguments)),
            None => self.host.call(linked.index, arguments),
        }
    }

    #[inline(never)]
    fn call_opening_lists(&mut self, linked: &Linked, arguments: &[Value]) -> Result<Value, Trap> {
        let store = self.machine.store();
        arguments.iter().for_each(|argument| store.open(argument));
        store.is_locked.set(!linked.effects.contains(Effects::WRITES));
        let result = self.call_linked(linked, arguments);
        store.is_locked.set(true);
        result
    }

    #[cold]
    fn wrong_type(&self, id: ExternId, result: &Value) -> Trap {
        let symbols = &self.machine.module().symbols;
        let (found, declared) = (symbols.show(result.typ()), symbols.show(symbols.externs[id].signature.result));
        self.wrong_result(id, &format!("it is `{found}`, not `{declared}`"))
    }

    #[cold]
    fn wrong_result(&self, id: ExternId, reason: &str) -> Trap {
        let name = Name('@', &self.machine.module().symbols.externs[id].name);
        Trap::new(format!("the result of the extern {name} is refused: {reason}"))
    }

    /// The operation `print`.
    pub fn print(&mut self, value: &Value) -> Result<(), Trap> {
        self.machine.print_log().record(value);
        self.host.print(&ops::printed(value)?)
    }

    /// The operation `store`.
    pub fn set_global(&self, id: GlobalId, value: Value) {
        self.machine.store().replace(global_word(id), value);
    }

    /// The operation `set`, on the field at an index within the record's shape.
    pub fn set_field(&self, record: Record<'_>, index: usize, value: Value) {
        self.assert_writable(record.value());
        record.replace(index, value);
    }

    /// The operation `new`.
    pub fn new_record(&self, shape: ShapeId, given: impl Iterator<Item = Value>) -> Value {
        self.machine.store().make_record(shape, given)
    }

    /// The operation `list_put`. Gives the old item.
    pub fn list_put(&self, list: List<'_>, index: i64, item: Value) -> Result<Value, Trap> {
        self.assert_writable(list.value());
        ops::list_put(list, index, item)
    }

    /// As [`ops::eval`], and also the operations that make or change a list.
    pub fn eval(&self, op: Op, operands: &mut [Value]) -> Option<Result<Value, Trap>> {
        match (op, operands) {
            (Op::ListNew, []) => Some(Ok(self.machine.store().make_list(Vec::new()))),
            (_, [list, rest @ ..]) if op.info().facts.effects.contains(Effects::WRITES) => {
                self.assert_writable(list);
                ops::edit_list(op, list.as_list()?, rest)
            }
            (_, operands) => ops::eval(op, operands),
        }
    }

    /// Only a faulty back end can fail this.
    #[inline]
    pub(crate) fn assert_writable(&self, container: &Value) {
        let is_own = container.owner().map(Owner::machine) == Some(self.machine.store().owner);
        assert!(is_own && !is_any_list_borrowed(), "a back end writes to an object that is not its machine's to write");
    }
}
