//! Where variables and functions live in the IR.
//!
//! A function with functions in it keeps its variables in its frame, and the `closures` pass takes out those that are
//! not captured. Any other has slots. Each round of a loop needs fresh variables, so a loop with functions in it makes
//! a frame for each round. That frame belongs to a function which is never called, and which they are nested in.

use irtool_ir::{Access, Arg, Body, Builder, CellDef, FunctionFlags, Id, Op, Start, Type};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy)]
pub struct Declared {
    pub id: Id,
    pub frame: Option<Id>,
    pub arity: usize,
}

/// What a name stands for. If it is declared in a round of the function being lowered, it comes with that frame.
#[derive(Clone, Copy)]
pub enum Meaning {
    Slot(Id),
    /// A global, or a variable in a frame.
    Cell(Id, Option<Arg>),
    Function(Declared, Option<Arg>),
}

impl Meaning {
    /// For a nested function, which finds every frame by itself.
    pub fn without_frame(self) -> Meaning {
        match self {
            Meaning::Slot(_) => self,
            Meaning::Cell(cell, _) => Meaning::Cell(cell, None),
            Meaning::Function(function, _) => Meaning::Function(function, None),
        }
    }
}

pub fn declare_function(
    builder: &mut Builder,
    name: &str,
    arity: usize,
    parent: Option<Id>,
    has_frame: bool,
) -> Declared {
    let (name, frame) = (builder.fresh_name(name), has_frame.then(|| builder.reserve()));
    let flags = FunctionFlags { parent, frame, ..FunctionFlags::default() };
    let id = builder.function(&name, &vec![Type::ANY.into(); arity], Type::ANY.into(), flags);
    frame.inspect(|&frame| builder.define_shape(frame, &builder.fresh_name(&format!("{name}.vars")), None, &[]));
    Declared { id, frame, arity }
}

/// What a variable holds before its `let` has run.
pub const NIL: Start = Start::Const(Arg::Unit);

/// A global if there is no frame. A variable with no `start` starts as the function's next parameter.
pub fn declare_cell(builder: &mut Builder, name: &str, frame: Option<Id>, start: Option<Start>) -> Id {
    let name = builder.fresh_name(&frame.map_or(name.to_owned(), |frame| format!("{}.{name}", builder.name_of(frame))));
    let id = builder.reserve();
    builder.define_cell(id, frame, &CellDef { name: &name, access: Access::Var, typ: Type::ANY.into(), start });
    id
}

/// Where the declarations of a block go.
#[derive(Clone, Copy)]
pub struct Home<'p, 's> {
    function: Id,
    /// The function itself, or else that of its innermost round.
    scope: Declared,
    /// The round's frame, and the names that have to be in it.
    round: Option<(Arg, &'p FxHashSet<&'s str>)>,
}

impl<'p, 's> Home<'p, 's> {
    pub fn of(function: Declared) -> Home<'p, 's> {
        Home { function: function.id, scope: function, round: None }
    }

    fn round_frame(self) -> Option<Arg> {
        self.round.map(|round| round.0)
    }

    pub fn open_round(self, body: &mut Body<'_>, captures: &'p FxHashSet<&'s str>) -> Home<'p, 's> {
        let scope = declare_function(body.builder, "round", 0, Some(self.scope.id), true);
        body.builder.body(scope.id).ret(Arg::Unit);
        let parent = self.round_frame().unwrap_or_else(|| body.op(Op::Frame, &[]));
        Home { scope, round: Some((body.op(Op::NewFrame, &[scope.id.into(), parent]), captures)), ..self }
    }

    pub fn function(self, builder: &mut Builder, name: &str, arity: usize, has_frame: bool) -> (Declared, Meaning) {
        let declared = declare_function(builder, name, arity, Some(self.scope.id), has_frame);
        (declared, Meaning::Function(declared, self.round_frame()))
    }

    pub fn variable(self, builder: &mut Builder, name: &str, is_param: bool) -> Meaning {
        if self.scope.frame.is_some() && self.round.is_none_or(|round| round.1.contains(name)) {
            let start = (!is_param).then_some(NIL);
            return Meaning::Cell(declare_cell(builder, name, self.scope.frame, start), self.round_frame());
        }
        let slot = builder.reserve_named(name);
        builder.define_slot(slot, self.function, Type::ANY.into());
        Meaning::Slot(slot)
    }
}
