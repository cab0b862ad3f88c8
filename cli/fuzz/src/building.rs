//! Any calls of the builder, in any order and with any ids, give a verified module or errors.

use irtool::Program;
use irtool::ir::{Access, Arg, Builder, CellDef, Effects, FunctionFlags, Id, Op, Site, Start, Terminator, Ty, verify};

use crate::choices::Choices;

struct Caller<'a> {
    choices: Choices<'a>,
    builder: Builder,
    /// The first is another builder's.
    ids: Vec<Id>,
}

pub fn calls(bytes: &[u8]) {
    let mut caller = Caller { choices: Choices(bytes), builder: Builder::new(), ids: vec![Builder::new().reserve()] };
    while !caller.choices.0.is_empty() {
        caller.call();
    }
    match caller.builder.finish() {
        Ok(module) => {
            verify(&module).expect("a builder gives only what verifies");
            crate::readers::exercise(Program { module, trusted: false });
        }
        Err(errors) => assert!(!errors.to_string().is_empty()),
    }
}

impl Caller<'_> {
    /// Counts back from the newest, and reserves one for the first choice.
    fn id(&mut self) -> Id {
        let back = self.choices.below(self.ids.len() + 1);
        self.ids.extend((back == 0).then(|| self.builder.reserve()));
        self.ids[self.ids.len() - back.max(1)]
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.choices.below(4) == 1).then(|| make(self))
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.choices.below(5)).map(|_| make(self)).collect()
    }

    fn name(&mut self) -> &'static str {
        self.choices.pick(&["main", "a", "b", "c", "entry", "", "0", "a b\n\"", "é"])
    }

    fn ty(&mut self) -> Ty {
        self.maybe(Self::id).map_or_else(|| self.choices.typ().into(), Ty::record)
    }

    fn arg(&mut self) -> Arg {
        match self.choices.below(8) {
            0 => Arg::Unit,
            1 => self.choices.flag().into(),
            2 => self.choices.int().into(),
            3 => self.choices.num().into(),
            4 => self.ty().into(),
            _ => self.id().into(),
        }
    }

    fn cell(&mut self) -> CellDef<'static> {
        let start = match self.choices.below(4) {
            0 => Some(Start::Const(self.arg())),
            1 => Some(Start::List(self.some(Self::arg))),
            2 => Some(Start::Record(self.id())),
            _ => None,
        };
        CellDef {
            name: self.name(),
            access: self.choices.pick(&[Access::Var, Access::Const, Access::Shared]),
            typ: self.ty(),
            start,
        }
    }

    fn call(&mut self) {
        let (kind, id) = (self.choices.below(17), self.id());
        match kind {
            0 => {
                let [entry, inline] = [(); 2].map(|()| self.choices.flag());
                let flags = FunctionFlags { entry, inline, parent: self.maybe(Self::id), frame: self.maybe(Self::id) };
                let (name, result) = (self.name(), self.ty());
                self.builder.define_function(id, name, result, flags);
            }
            1 | 2 => {
                let (function, typ) = (self.id(), self.ty());
                if kind == 1 {
                    self.builder.define_param(id, function, typ)
                } else {
                    self.builder.define_slot(id, function, typ)
                }
            }
            3 => {
                let (name, params, result) = (self.name(), self.some(Self::ty), self.ty());
                self.builder.define_extern(id, name, &params, result, Effects::from_bits_truncate(self.choices.byte()));
            }
            4 => {
                let (shape, cell) = (self.maybe(Self::id), self.cell());
                self.builder.define_cell(id, shape, &cell);
            }
            5 => {
                let (name, resume, suspensions) =
                    (self.name(), self.maybe(Self::id), self.some(|this| this.maybe(Self::id)));
                self.builder.define_shape(id, name, resume, &suspensions);
            }
            6 => {
                let function = self.id();
                self.builder.define_block(id, function, self.choices.flag());
            }
            7 | 8 => {
                let (block, typ, op, operands) =
                    (self.id(), self.maybe(Self::ty), self.choices.pick(Op::ALL), self.some(Self::arg));
                self.builder.define_value(id, block, typ, op, &operands);
            }
            9 => {
                let (block, typ, inputs) = (self.id(), self.ty(), self.some(|this| (this.id(), this.arg())));
                self.builder.define_phi(id, block, typ, &inputs);
            }
            10 => {
                let (slot, value) = (self.id(), self.arg());
                self.builder.assign(id, slot, value);
            }
            11 => self.terminate(id),
            12 => {
                let name = self.name();
                self.builder.name(id, name);
            }
            13 => {
                let (name, is_inlined) = (self.name(), self.choices.flag());
                self.ids.push(self.builder.location(name.into(), Site::Label(name.into()), is_inlined.then_some(id)));
            }
            14 => self.builder.locate(Some(id)),
            15 => {
                let units = self.some(|this| this.choices.pick(&[0x61, 0, 0xd800]));
                self.ids.push(self.builder.text(&units));
            }
            _ => self.builder.set_flat(),
        }
    }

    fn terminate(&mut self, block: Id) {
        let (kind, value, targets) = (self.choices.below(5), self.arg(), self.some(Self::id));
        let terminator = match (kind, &targets[..]) {
            (1, &[target, ..]) => Terminator::Jump(target),
            (2, &[yes, no, ..]) => Terminator::Branch(value, yes, no),
            (3, targets) => Terminator::Switch(value, targets),
            (4, _) => Terminator::Trap(value),
            _ => Terminator::Return(value),
        };
        self.builder.terminate(block, terminator);
    }
}
