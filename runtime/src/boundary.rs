//! The host boundary. It checks what a host gives to a program, because compiled code assumes that its module's
//! declarations and claims hold.
//!
//! | The code relies on | So the host |
//! | --- | --- |
//! | The declared type of each global, field, parameter and extern | Gives only values of that type |
//! | Seeing every write to a `var` or `const` | Writes only what is `shared` |
//! | The layout of a shape | Gives only this machine's records |
//! | The claimed type of a list's items | Changes or gives only an open list, or one that it has made |
//! | The state that a frame is suspended in | Neither gives, writes nor copies a frame |
//! | Memory staying as it is across a call | Writes, or runs the program, only between runs or in an extern that `writes` |
//! | An `argmem` extern changing only its arguments | Changes only the lists that are arguments of that call |
//!
//! A list of the program's becomes *open* when the host gets it in a way that the passes know of: as an entry point's
//! result or yielded value, from a `shared` global or field, from an open list, or as an argument of an extern that
//! `writes` or may give a list.

use std::ops::{Bound, RangeBounds};

use irtool_ir::text::Name;
use irtool_ir::{Access, Cell, FieldId, GlobalId, Opaque, Place, ShapeId};

use crate::store::global_word;
use crate::value::{Owner, is_any_list_borrowed};
use crate::{List, Record, Store, Trap, Value, ops};

/// The part of a program's state that the host may change at the moment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Writable {
    /// No program is running, or it has called an extern that declares `writes`. The host may also run the program.
    Everything,
    /// The program has called an extern that declares `writes` and `argmem`.
    GivenLists,
    Nothing,
}

impl Store {
    pub fn global(&self, id: GlobalId) -> Value {
        self.read(&self.symbols().globals[id], self.get(global_word(id)))
    }

    /// Writes a `shared` global.
    pub fn set_global(&self, id: GlobalId, value: Value) -> Result<(), Trap> {
        self.check_unlocked()?;
        self.admit_to(&self.symbols().globals[id], &value)?;
        self.replace(global_word(id), value);
        Ok(())
    }

    pub fn field(&self, record: Record<'_>, id: FieldId) -> Result<Value, Trap> {
        let index = self.index_in(record, id)?;
        Ok(self.read(&self.symbols().fields[id].cell, record.get(index)))
    }

    /// Writes a `shared` field.
    pub fn set_field(&self, record: Record<'_>, id: FieldId, value: Value) -> Result<(), Trap> {
        self.check_unlocked()?;
        let index = self.index_in(record, id)?;
        self.admit_to(&self.symbols().fields[id].cell, &value)?;
        record.replace(index, value);
        Ok(())
    }

    /// The size of the linear memory in bytes.
    pub fn memory_size(&self) -> usize {
        self.memory.size()
    }

    /// Fills a buffer from the linear memory.
    pub fn read_memory(&self, address: usize, buffer: &mut [u8]) -> Result<(), Trap> {
        buffer.copy_from_slice(&self.memory.bytes(address as i64, buffer.len() as i64)?);
        Ok(())
    }

    pub fn write_memory(&self, address: usize, bytes: &[u8]) -> Result<(), Trap> {
        self.check_unlocked()?;
        self.memory.bytes(address as i64, bytes.len() as i64)?.copy_from_slice(bytes);
        Ok(())
    }

    /// Replaces a range of an open list's items, as [`Vec::splice`] does.
    pub fn splice(&self, list: List<'_>, range: impl RangeBounds<usize>, items: Vec<Value>) -> Result<(), Trap> {
        let range: (Bound<usize>, Bound<usize>) = (range.start_bound().cloned(), range.end_bound().cloned());
        if !self.is_given(list) || is_any_list_borrowed() {
            self.check_unlocked()?;
        }
        let removed = list.with(|old| old.get(range).map(<[Value]>::len));
        let removed =
            removed.ok_or_else(|| Trap::new(format!("the range is not within the list's {} items", list.len())))?;
        if list.len() - removed + items.len() > ops::MAX_LIST {
            return Err(ops::too_many_items());
        }
        items.iter().chain([list.value()]).try_for_each(|value| self.admit(value))?;
        list.edit(|old| drop(old.splice(range, items)));
        Ok(())
    }

    /// Makes a record, given a value for each field that has no initial one. Those fields must be `shared`.
    pub fn new_record(&self, shape: ShapeId, given: Vec<Value>) -> Result<Value, Trap> {
        let symbols = self.symbols();
        self.check_not_frame(shape)?;
        let wanted = symbols.required_fields(shape).count();
        if wanted != given.len() {
            let name = Name('@', &symbols.shapes[shape].name);
            return Err(Trap::new(format!("a {name} takes {wanted} value(s), and is given {}", given.len())));
        }
        for (field, value) in symbols.required_fields(shape).zip(&given) {
            self.admit_to(&symbols.fields[field].cell, value)?;
        }
        Ok(self.make_record(shape, given.into_iter()))
    }

    /// Another record of the same shape, with the same values and its own copy of each list.
    pub fn duplicate(&self, record: Record<'_>) -> Result<Value, Trap> {
        self.check_record(record)?;
        if self.symbols().opaque(record.shape()) == Some(Opaque::Task) {
            return Err(Trap::new("a task cannot be copied"));
        }
        let copy = |index: usize| {
            let field = record.get(index);
            let Some(list) = field.as_list() else { return Ok(field) };
            list.with(|items| {
                // A list of frames may be given to `run`, so two lists must not share one.
                items.iter().filter_map(Value::as_record).try_for_each(|item| self.check_not_frame(item.shape()))?;
                let place = Place::Field(self.symbols().shapes[record.shape()].fields[index]);
                Ok(self.make_list_for(place, items.to_vec()))
            })
        };
        let count = self.symbols().shapes[record.shape()].fields.len();
        let fields: Vec<Value> = (0..count).map(copy).collect::<Result<_, Trap>>()?;
        Ok(self.watched(Value::record(self.owner, record.shape(), fields.into_iter())))
    }

    fn read(&self, cell: &Cell, value: Value) -> Value {
        if cell.access == Access::Shared {
            self.open(&value);
        }
        value
    }

    /// Notes that the host has got a value in a way that the passes know of.
    #[inline]
    pub(crate) fn open(&self, value: &Value) {
        if value.as_list().is_some() && value.owner() == Some(self.owner) {
            value.set_owner(self.owner.open());
        }
    }

    /// Opens the lists among an extern's arguments, and notes what that extern may change.
    pub(crate) fn lend(&self, arguments: &[Value], writable: Writable) {
        arguments.iter().for_each(|argument| self.open(argument));
        self.writable.set(writable);
        if writable == Writable::GivenLists {
            // Such an extern cannot run the program, so no other call replaces these before it returns.
            let mut given = self.given_lists.borrow_mut();
            given.clear();
            given.extend(arguments.iter().filter(|argument| argument.as_list().is_some()).map(Value::bits));
        }
    }

    /// Whether the list is an argument of the `argmem writes` extern that is running.
    fn is_given(&self, list: List<'_>) -> bool {
        self.writable.get() == Writable::GivenLists && self.given_lists.borrow().contains(&list.value().bits())
    }

    #[inline]
    pub(crate) fn check_unlocked(&self) -> Result<(), Trap> {
        if self.writable.get() != Writable::Everything || is_any_list_borrowed() { Err(self.locked()) } else { Ok(()) }
    }

    #[cold]
    fn locked(&self) -> Trap {
        Trap::new(match self.writable.get() {
            Writable::Nothing => {
                "while a program runs, only an extern that declares `writes` may change its state or call it"
            }
            Writable::GivenLists if !is_any_list_borrowed() => {
                "an extern that declares `argmem` may change only the lists that it is given, and cannot call the program"
            }
            Writable::GivenLists | Writable::Everything => {
                "while a list's items are borrowed, no program can be changed or run"
            }
        })
    }

    fn admit_to(&self, cell: &Cell, value: &Value) -> Result<(), Trap> {
        let (symbols, name) = (self.symbols(), Name('@', &cell.name));
        if cell.access != Access::Shared {
            return Err(Trap::new(format!("{name} is not declared `shared`, so the host cannot write it")));
        }
        self.admit(value)?;
        if !value.has_type(cell.typ) {
            let (wanted, found) = (symbols.show(cell.typ), symbols.show(value.typ()));
            return Err(Trap::new(format!("{name} holds `{wanted}`, and the host gives it `{found}`")));
        }
        Ok(())
    }

    /// Checks that the program can be given a value, at any type that holds it. The host's lists in it become open.
    #[inline]
    pub(crate) fn admit(&self, value: &Value) -> Result<(), Trap> {
        if value.owner().is_none() { Ok(()) } else { self.admit_container(value) }
    }

    fn admit_container(&self, value: &Value) -> Result<(), Trap> {
        let mut adopted = Vec::new();
        let mut outcome = self.admit_shallowly(value, &mut adopted);
        let mut next = 0;
        while let (Ok(()), Some(list)) = (&outcome, adopted.get(next).cloned()) {
            outcome = ops::list(&list)
                .with(|items| items.iter().try_for_each(|item| self.admit_shallowly(item, &mut adopted)));
            next += 1;
        }
        match outcome {
            Ok(()) => adopted.iter().for_each(|list| self.watch(list)),
            Err(_) => adopted.iter().for_each(|list| list.set_owner(Owner::NOBODY)),
        }
        outcome
    }

    /// A list that has belonged to nobody is added to `adopted`, and its items are still to be checked.
    #[inline]
    fn admit_shallowly(&self, value: &Value, adopted: &mut Vec<Value>) -> Result<(), Trap> {
        if let Some(record) = value.as_record() {
            return self.check_record(record);
        }
        match value.owner() {
            Some(Owner::NOBODY) => {
                value.set_owner(self.owner.open());
                adopted.push(value.clone());
                Ok(())
            }
            Some(owner) if owner == self.owner => {
                Err(Trap::new("the program relies on what this list holds, since it has not shared it with the host"))
            }
            Some(owner) if owner != self.owner.open() => Err(Trap::new("this list belongs to another machine")),
            _ => Ok(()),
        }
    }

    fn check_record(&self, record: Record<'_>) -> Result<(), Trap> {
        match record.value().owner() {
            Some(owner) if owner == self.owner => self.check_not_frame(record.shape()),
            Some(Owner::NOBODY) => {
                Err(Trap::new("this record was only lent, to an extern that declares that it keeps nothing"))
            }
            _ => Err(Trap::new("this record belongs to another machine")),
        }
    }

    fn check_not_frame(&self, shape: ShapeId) -> Result<(), Trap> {
        let shape = &self.symbols().shapes[shape];
        match shape.resume {
            Some(_) => Err(Trap::new(format!("a {} is a frame, which only its task may use", Name('@', &shape.name)))),
            None => Ok(()),
        }
    }

    fn index_in(&self, record: Record<'_>, id: FieldId) -> Result<usize, Trap> {
        self.check_record(record)?;
        let field = &self.symbols().fields[id];
        if field.shape != record.shape() {
            let shape = Name('@', &self.symbols().shapes[record.shape()].name);
            return Err(Trap::new(format!("a {shape} has no field {}", Name('@', &field.cell.name))));
        }
        Ok(field.index)
    }
}
