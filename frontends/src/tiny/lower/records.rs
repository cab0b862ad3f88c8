//! Each list of field names in a record literal is one shape. A field is reached through a function that tries each
//! shape that has it, which comes down to one `get` or `set` wherever the shape is known.

use indexmap::IndexMap;
use irtool_ir::{Access, Arg, Builder, CellDef, FunctionFlags, Id, Op, Ty, Type};

use crate::Prelude;

#[derive(Default)]
pub(super) struct Records<'s> {
    shapes: IndexMap<Vec<&'s str>, Id>,
    /// For each name, the shapes that have it and their field.
    fields: IndexMap<&'s str, Vec<(Id, Id)>>,
    /// By the field's name, and `get` or `set`.
    accessors: IndexMap<(&'s str, Op), Id>,
    type_function: Option<Id>,
}

impl<'s> Records<'s> {
    /// The host prints a record by these names: `{N}` for the shape, and `{N}.x` for its field.
    pub fn shape(&mut self, builder: &mut Builder, names: Vec<&'s str>) -> Id {
        let title = format!("{{{}}}", self.shapes.len());
        *self.shapes.entry(names).or_insert_with_key(|names| {
            let shape = builder.reserve();
            builder.define_shape(shape, &title, None, &[]);
            for &name in names {
                let (field, full_name) = (builder.reserve(), format!("{title}.{name}"));
                let cell = CellDef { name: &full_name, access: Access::Var, typ: Type::ANY.into(), start: None };
                builder.define_field(field, shape, &cell);
                self.fields.entry(name).or_default().push((shape, field));
            }
            shape
        })
    }

    pub fn accessor(&mut self, builder: &mut Builder, name: &'s str, op: Op) -> Id {
        *self.accessors.entry((name, op)).or_insert_with(|| builder.reserve())
    }

    /// The built-in `type`, which is not in the prelude because it has to know the program's shapes.
    pub fn type_function(&mut self, builder: &mut Builder) -> Id {
        *self.type_function.get_or_insert_with(|| builder.reserve())
    }

    /// For when every shape is known.
    pub fn define_type_function(&self, builder: &mut Builder, prelude: &Prelude) {
        let Some(function) = self.type_function else { return };
        let value = Arg::from(define_primitive(builder, function, "tiny.type", 1)[0]);
        let mut body = builder.body(function);
        let (record, other) = (body.block("record"), body.block("other"));
        let mut next = body.block("next");
        let is_candidate = body.op(Op::Is, &[value, Ty::from(Type::RECORD).into()]);
        body.branch(is_candidate, next, other);
        for &shape in self.shapes.values() {
            body.enter(next);
            next = body.block("next");
            let has_shape = body.op(Op::Is, &[value, Ty::record(shape).into()]);
            body.branch(has_shape, record, next);
        }
        body.enter(next);
        body.jump(other);

        body.enter(record);
        let name = body.text("record");
        body.ret(name);
        body.enter(other);
        let name = prelude.call(&mut body, "tiny.type_of_other", &[value]);
        body.ret(name);
    }

    /// For when every shape is known.
    pub fn define_accessors(&self, builder: &mut Builder, prelude: &Prelude) {
        for (&(name, op), &function) in &self.accessors {
            let arity = if op == Op::Set { 2 } else { 1 };
            let params = define_primitive(builder, function, &format!("{}.{name}", op.info().name), arity);
            let (mut body, holder) = (builder.body(function), Arg::from(params[0]));
            for &(shape, field) in self.fields.get(name).into_iter().flatten() {
                let (found, next) = (body.block("found"), body.block("next"));
                let has_shape = body.op(Op::Is, &[holder, Ty::record(shape).into()]);
                body.branch(has_shape, found, next);
                body.enter(found);
                let mut operands = vec![body.op_as(Ty::record(shape), Op::Assume, &[holder]), field.into()];
                operands.extend(params.get(1).map(|&value| Arg::from(value)));
                let result = body.op(op, &operands);
                body.ret(result);
                body.enter(next);
            }
            let message = body.text(&format!("$1 has no field `{name}`?1"));
            let never = prelude.call(&mut body, "tiny.fail", &[message, holder, Arg::Unit]);
            body.ret(never);
        }
    }
}

/// Declares an `inline` function of values of any type, and returns its parameters.
fn define_primitive(builder: &mut Builder, function: Id, name: &str, arity: usize) -> Vec<Id> {
    let flags = FunctionFlags { inline: true, ..FunctionFlags::default() };
    builder.define_function(function, &builder.fresh_name(name), Type::ANY.into(), flags);
    let params: Vec<Id> = (0..arity).map(|_| builder.reserve()).collect();
    params.iter().for_each(|&param| builder.define_param(param, function, Type::ANY.into()));
    params
}
