//! The context of a call from the host: the machine, the host, and the operations that need either of them.

use irtool_ir::{GlobalId, Op, ShapeId};

use crate::preemption::Turn;
use crate::store::global_word;
use crate::value::{Owner, is_any_list_borrowed};
use crate::{Host, List, Machine, Record, Stream, Trap, Value, ops};

/// Only a machine's own [`Executable`](crate::Executable) is given one. So its writes check no types, as a host's do:
/// native code runs only in a machine of its own, and an interpreter can spoil no objects but those of its machine.
pub struct Context<'a> {
    machine: &'a Machine,
    pub host: &'a mut dyn Host,
    /// The trap that native code is on its way out with.
    pub(crate) trap: Option<Trap>,
    /// None unless the task may be preempted.
    pub(crate) turn: Option<&'a Turn<'a>>,
}

impl<'a> Context<'a> {
    #[inline]
    pub(crate) fn new(machine: &'a Machine, host: &'a mut dyn Host) -> Context<'a> {
        Context { machine, host, trap: None, turn: None }
    }

    #[inline]
    pub fn machine(&self) -> &'a Machine {
        self.machine
    }

    /// The operation `print`.
    pub fn print(&mut self, value: &Value) -> Result<(), Trap> {
        self.machine.print_log().record(value);
        self.host.print(&ops::printed(value)?)
    }

    /// The operation `read_bytes`.
    pub fn read_bytes(&mut self, address: i64, length: i64) -> Result<i64, Trap> {
        let mut buffer = self.machine.store().memory.bytes(address, length)?;
        Ok(self.host.read(&mut buffer)?.min(buffer.len()) as i64)
    }

    /// The operation `write_bytes`.
    pub fn write_bytes(&mut self, address: i64, length: i64, is_error: bool) -> Result<(), Trap> {
        let stream = if is_error { Stream::Error } else { Stream::Output };
        self.host.write(stream, &self.machine.store().memory.bytes(address, length)?)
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

    /// As [`ops::eval`], and also the operations that make or change a list, and those on the linear memory.
    pub fn eval(&self, op: Op, operands: &mut [Value]) -> Option<Result<Value, Trap>> {
        ops::apply(op, operands, Some(self))
    }

    /// The list that an operation is about to change.
    #[inline]
    pub(crate) fn writable_list<'v>(&self, list: &'v Value) -> List<'v> {
        self.assert_writable(list);
        ops::list(list)
    }

    /// Only a faulty back end can fail this.
    #[inline]
    pub(crate) fn assert_writable(&self, container: &Value) {
        let is_own = container.owner().map(Owner::machine) == Some(self.machine.store().owner);
        assert!(is_own && !is_any_list_borrowed(), "a back end writes to an object that is not its machine's to write");
    }
}
