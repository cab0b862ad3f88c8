//! Nested functions and closures, by static links.
//!
//! Each call of a function that has an environment allocates one on the heap. The environment of a nested function
//! has an added last field, the static link, which points to its parent's environment. A variable is found by
//! following those links. A closure is a record of a function's id and an environment.

use std::rc::Rc;

use cranelift_entity::EntityRef;
use irtool_ir::text::Name;
use irtool_ir::{Access, Cell, FieldId, FuncId, Module, Op, Opaque, ShapeId, Symbols, Type};
use irtool_runtime::{Context, Record, Trap, Value, ops};

use super::thread::{Call, State};
use super::{Program, decode_index, encode_index};

/// The indices of a closure's fields.
const TARGET: usize = 0;
const ENVIRONMENT: usize = 1;

/// Adds a static link to the environment of each nested function.
pub fn declare_parent_links(module: &mut Rc<Module>) {
    for id in module.bodies.ids() {
        let declared = &module.symbols.funcs[id];
        if let (Some(shape), Some(_)) = (declared.frame, declared.parent) {
            let name = format!("{}.parent", module.symbols.shapes[shape].name);
            let link = Cell::new(&name, Access::Const, module.symbols.frame_type(declared.parent), None);
            Rc::make_mut(module).symbols.add_field(shape, link);
        }
    }
}

/// Declares the shape of closures, if the module makes any.
pub fn declare_shape(module: &mut Rc<Module>) -> Option<ShapeId> {
    if !module.uses_any(&[Op::Closure]) {
        return None;
    }
    let symbols = &mut Rc::make_mut(module).symbols;
    let shape = symbols.add_shape(Opaque::Closure.name());
    symbols.add_field(shape, Cell::new(Opaque::Closure.first_field(), Access::Const, Type::SMALL, None));
    symbols.add_field(shape, Cell::new("closure.frame", Access::Const, Type::RECORD.join(Type::UNIT), None));
    Some(shape)
}

fn as_environment(value: &Value) -> Record<'_> {
    value.as_record().expect("verified: an environment")
}

fn link_index(symbols: &Symbols, environment: Record<'_>) -> usize {
    symbols.shapes[environment.shape()].fields.len() - 1
}

impl Program {
    /// Allocates an environment of `owner`. Its variables with no initial value start as the first arguments.
    pub fn new_environment(&self, context: &Context<'_>, owner: FuncId, arguments: &[Value], parent: &Value) -> Value {
        let symbols = &self.module.symbols;
        let shape = symbols.funcs[owner].frame.expect("verified: the function has an environment");
        let link = symbols.funcs[owner].parent.map(|_| parent);
        let from_arguments = symbols.required_fields(shape).count() - usize::from(link.is_some());
        context.new_record(shape, arguments[..from_arguments].iter().chain(link).cloned())
    }

    pub fn new_closure(&self, context: &Context<'_>, target: FuncId, environment: Value) -> Value {
        let shape = self.closure_shape.expect("the module makes closures");
        context.new_record(shape, [encode_index(target.index()), environment].into_iter())
    }

    fn as_closure<'v>(&self, value: &'v Value) -> Option<Record<'v>> {
        value.as_record().filter(|record| Some(record.shape()) == self.closure_shape)
    }

    /// Whether both values are closures, of the same function and the same environment.
    pub fn are_same_closure(&self, left: &Value, right: &Value) -> bool {
        let (Some(left), Some(right)) = (self.as_closure(left), self.as_closure(right)) else { return false };
        [TARGET, ENVIRONMENT].into_iter().all(|field| ops::same(&left.get(field), &right.get(field)))
    }
}

impl State {
    /// The environment of the current function, or of one that encloses it.
    pub fn environment_of(&mut self, program: &Program, owner: FuncId) -> Value {
        let symbols = &program.module.symbols;
        let &mut Call { function, base, .. } = self.current();
        let layout = &program.layouts[function];
        let nearest = if owner == function { layout.environment } else { layout.parent_environment };
        let mut environment = self.registers[base + nearest.expect("verified: an environment in reach")].clone();
        loop {
            let record = as_environment(&environment);
            if symbols.shapes[record.shape()].owner == Some(owner) {
                return environment;
            }
            environment = record.get(link_index(symbols, record));
        }
    }

    fn environment_with(&mut self, program: &Program, variable: FieldId) -> Value {
        let symbols = &program.module.symbols;
        let owner = symbols.shapes[symbols.fields[variable].shape].owner;
        self.environment_of(program, owner.expect("verified: a variable of an environment"))
    }

    pub fn load_variable(&mut self, program: &Program, variable: FieldId) -> Value {
        let environment = self.environment_with(program, variable);
        as_environment(&environment).get(program.module.symbols.fields[variable].index)
    }

    pub fn store_variable(&mut self, program: &Program, context: &Context<'_>, variable: FieldId, value: Value) {
        let environment = self.environment_with(program, variable);
        context.set_field(as_environment(&environment), program.module.symbols.fields[variable].index, value);
    }

    /// Sets the parent's environment. The verifier has seen that nothing uses an environment before this.
    pub fn adopt(&mut self, program: &Program, context: &Context<'_>, parent: Value) {
        let &mut Call { function, base, .. } = self.current();
        let layout = &program.layouts[function];
        if let Some(offset) = layout.environment {
            let own = as_environment(&self.registers[base + offset]);
            context.set_field(own, link_index(&program.module.symbols, own), parent.clone());
        }
        self.registers[base + layout.parent_environment.expect("verified: a nested function")] = parent;
    }

    /// Starts a call of a closure, with the operands as its arguments. An `environment` replaces the closure's own.
    pub fn apply(
        &mut self,
        program: &Program,
        context: &Context<'_>,
        closure: &Value,
        environment: Option<Value>,
    ) -> Result<(), Trap> {
        let symbols = &program.module.symbols;
        let closure = program.as_closure(closure).ok_or_else(|| Trap::new("what is called is not a function"))?;
        let target = FuncId::new(decode_index(&closure.get(TARGET)));
        let params = &symbols.funcs[target].signature.params;
        if params.len() != self.operands.len() {
            let (takes, given) = (params.len(), self.operands.len());
            let name = Name('@', &symbols.funcs[target].name);
            return Err(Trap::new(format!("the function {name} takes {takes} argument(s), and is given {given}")));
        }
        let owner = program.layouts[target].needs_environment_of;
        let environment = match owner {
            Some(_) => environment.unwrap_or_else(|| closure.get(ENVIRONMENT)),
            None => Value::UNIT,
        };
        let expectations = [(&environment, symbols.frame_type(owner))].into_iter();
        for (value, typ) in expectations.chain(self.operands.iter().zip(params.iter().copied())) {
            if !value.has_type(typ) {
                return Err(Trap::failed_cast(value, symbols));
            }
        }
        self.check_stack(context)?;
        self.enter(program, context, target, environment);
        Ok(())
    }
}
