//! Declares a program's shapes and globals, and writes the `@main` that calls the function under test.

use irtool_ir::{Access, Atom, Cell, FuncId, Init, Module, Op, Signature, Statement, Type};

use super::functions::{Callee, Purpose};
use super::style::Family;
use super::values::CONSTANT;
use super::{Body, Generator};

pub fn declare_main(module: &mut Module) -> FuncId {
    module.symbols.add_function("main", Signature::new([], Type::UNIT))
}

impl Generator<'_> {
    /// There are few shapes and globals, so that a store and a load often name the same one.
    pub(super) fn declare_variables(&mut self) {
        for number in 0..if self.style.has(Family::Records) { self.dice.between(1..=2) } else { 0 } {
            self.declare_shape(&format!("S{number}"));
        }
        for number in 0..if self.style.has(Family::Variables) { self.dice.between(1..=3) } else { 0 } {
            let access = self.dice.pick(&[Access::Var, Access::Var, Access::Var, Access::Shared, Access::Const]);
            let mut cell = self.initialised_cell(&format!("g{number}"), access);
            let symbols = &self.module.symbols;
            let needs_no_values = self.shapes.iter().filter(|&&shape| symbols.required_fields(shape).next().is_none());
            if let Some(&shape) = self.dice.pick_any(needs_no_values)
                && self.style.has(Family::Records)
                && self.dice.chance(0.4)
            {
                cell = Cell { typ: Type::record(shape), init: Some(Init::Record(shape)), ..cell };
            }
            self.globals.push(self.module.symbols.add_global(cell));
        }
    }

    /// A field may hold the records of an earlier shape, or any value at all, so records can form cycles.
    pub(super) fn declare_shape(&mut self, name: &str) {
        let shape = self.module.symbols.add_shape(name);
        for number in 0..self.dice.between(1..=3) {
            let name = format!("{name}.f{number}");
            let access = if number > 0 && self.dice.chance(0.25) { Access::Const } else { Access::Var };
            let cell = match self.dice.chance(0.5) {
                true => self.initialised_cell(&name, access),
                false => Cell::new(&name, access, self.any_type(), None),
            };
            self.module.symbols.add_field(shape, cell);
        }
        self.shapes.push(shape);
        if self.style.has(Family::Records) {
            self.style.types.extend([Type::record(shape); 2]);
        }
    }

    /// A variable of one of the program's types that starts as a constant or a list.
    pub(super) fn initialised_cell(&mut self, name: &str, access: Access) -> Cell {
        let mut typ = self.any_type();
        if typ.is_within(Type::RECORD) {
            typ = Type::ANY;
        }
        let init = match self.constant(typ) {
            Some(constant) => Init::Const(constant),
            None => {
                let items = self.dice.pick(&[self.style.numbers[0], CONSTANT]);
                self.list_of(items, self.dice.below(5))
            }
        };
        Cell::new(name, access, typ, Some(init))
    }

    fn list_of(&mut self, typ: Type, length: usize) -> Init {
        Init::List((0..length).filter_map(|_| self.constant(typ)).collect())
    }

    pub(super) fn finish_main(mut self) -> Module {
        let tested = self.new_function(Purpose::UnderTest, Type::ANY);
        if self.options.scalar || self.options.acyclic || (!self.style.is_algebraic && self.dice.chance(0.25)) {
            self.call_in_sequence(&tested);
        } else {
            self.call_in_a_loop(&tested);
        }
        let exit = self.body.exit;
        self.end_block(Statement::Jump(exit), exit);
        self.append(Statement::Return(Atom::UNIT));

        let placeholder = Body::new(self.body.function.id, &[], 0);
        let main = std::mem::replace(&mut self.body, placeholder);
        self.add_body(main);
        self.module
    }

    /// Some arguments are constants, for the passes that specialise a function.
    fn call_in_sequence(&mut self, tested: &Callee) {
        for _ in 0..self.dice.between(1..=3) {
            self.call_and_print(tested, |this, typ| match this.dice.chance(0.5) {
                true => this.constant(typ).map(Atom::from),
                false => this.unknown(typ),
            });
        }
    }

    /// The arguments come from lists that the host may replace. They are chosen last, so that they can be near the
    /// constants of the function.
    fn call_in_a_loop(&mut self, tested: &Callee) {
        const CALLS: usize = 8;
        let slot = self.body.function.add_slot("call", Type::INT);
        let [header, after] = [(); 2].map(|()| self.body.function.reserve_block(None));
        self.append(Statement::Assign(slot, 0.into()));
        self.end_block(Statement::Jump(header), header);
        let number = self.define_as(Type::INT, Op::Load, &[slot.into()]);
        self.call_and_print(tested, |this, typ| {
            if !typ.overlaps(CONSTANT) {
                return None;
            }
            let inputs = Some(Init::List(this.inputs(typ, CALLS)));
            let global = this.module.symbols.add_global(Cell::new("inputs", Access::Shared, Type::LIST, inputs));
            let list = this.define(Op::Load, &[global.into()]);
            let item = this.define(Op::ListGet, &[list, number, Atom::UNIT]);
            Some(this.define_as(typ, Op::Cast, &[item]))
        });
        let next = self.define(Op::Add, &[number, 1.into()]);
        self.append(Statement::Assign(slot, next));
        let goes_on = self.define(Op::Lt, &[next, (CALLS as i64).into()]);
        self.end_block(Statement::Branch(goes_on, [header, after]), after);
    }

    /// `input` gives an argument, unless its type has no constants.
    fn call_and_print(&mut self, tested: &Callee, input: impl Fn(&mut Self, Type) -> Option<Atom>) {
        let mut arguments = Vec::new();
        for &sort in &tested.params {
            let typ = self.type_of_sort(sort);
            arguments.push(input(self, typ).unwrap_or_else(|| self.leaf(typ)));
        }
        let result = self.define(Op::Call, &[&[tested.id.into()], &arguments[..]].concat());
        self.print(result);
        self.print_linear_memory();
        for argument in arguments {
            if !self.type_of(argument).overlaps(CONSTANT) {
                self.print(argument);
            }
        }
    }
}
