//! Turns each environment into a record of its captured variables, which nested functions take as their first argument.
//!
//! A variable that only its own function uses becomes a slot. An environment has a *static link* to its parent's only
//! if some function nested in it uses an environment further out.
//!
//! The record is allocated as late in the entry block as possible. A store that comes before the allocation becomes an
//! operand of it, and a variable that is never stored afterwards becomes `const`.

use std::iter::once;

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::Nesting;
use irtool_ir::{
    Access, Atom, Cell, FieldId, FuncId, Function, Init, Module, Op, Position, Rhs, Scope, ShapeId, SlotId, Statement,
    StmtId, Symbol, Symbols, Type,
};
use rustc_hash::FxHashMap;

use super::captures::{Captures, variable_accessed_by};
use crate::PassContext;

/// For each function, the field of its environment that points to its parent's environment, if it needs one.
type StaticLinks = SecondaryMap<FuncId, Option<FieldId>>;

/// A statement that uses the environment of `owner` without having it as an operand.
#[derive(Clone, Copy)]
struct ImplicitUse {
    id: StmtId,
    owner: FuncId,
}

pub fn lower(module: &mut Module, nesting: &Nesting, context: &mut PassContext<'_>) {
    let mut captures = Captures::of(module, nesting);
    let mut static_links = StaticLinks::new();
    // Parents come first, so that the static links that a function follows already exist.
    for &id in nesting.preorder() {
        context.focus(id);
        let lowering = Lowering {
            function: &mut module.bodies[id],
            symbols: &mut module.symbols,
            nesting,
            captures: &mut captures,
            static_links: &mut static_links,
            environments: FxHashMap::default(),
            initial_values: FxHashMap::default(),
        };
        lowering.lower_function(context);
    }
    for function in module.bodies.iter_mut() {
        lower_new_frames(function, &module.symbols, &static_links);
    }
    for declared in module.symbols.funcs.values_mut() {
        declared.parent = None;
        declared.frame = None;
    }
    for shape in module.symbols.shapes.values_mut() {
        shape.owner = None;
    }
}

fn lower_new_frames(function: &mut Function, symbols: &Symbols, static_links: &StaticLinks) {
    for id in function.find(Op::NewFrame).collect::<Vec<_>>() {
        let Some((_, &[Atom::Symbol(Symbol::Func(owner)), parent])) = function[id].as_op() else { continue };
        let shape = symbols.funcs[owner].frame.map(Atom::from);
        let static_link = static_links[owner].map(|_| parent);
        function.set_rhs(id, Rhs::Op(Op::New, shape.into_iter().chain(static_link).collect()));
    }
}

/// The lowering of one function.
struct Lowering<'a> {
    function: &'a mut Function,
    symbols: &'a mut Symbols,
    nesting: &'a Nesting,
    captures: &'a mut Captures,
    static_links: &'a mut StaticLinks,
    /// The value that holds the environment of this function, and that of each ancestor that it needs.
    environments: FxHashMap<FuncId, Atom>,
    /// The variables that get their first values from parameters, or from stores that precede the allocation.
    initial_values: FxHashMap<FieldId, Atom>,
}

impl Lowering<'_> {
    fn lower_function(mut self, context: &mut PassContext<'_>) {
        let scope = Scope { symbols: self.symbols, function: self.function };
        let as_use = |id| Some(ImplicitUse { id, owner: self.nesting.reached_by(scope, &scope.function[id])? });
        let uses: Vec<ImplicitUse> = scope.function.all_statements().filter_map(as_use).collect();
        let own_params: Vec<Atom> = self.function.params().iter().map(|&param| param.into()).collect();

        self.load_ancestor_environments();
        if let Some(shape) = self.symbols.funcs[self.function.id].frame {
            let variables = &self.symbols.shapes[shape].fields;
            let captured = variables.iter().filter(|&&variable| self.captures.captured.contains(variable)).count();
            context.remark(None, || format!("{captured} of {} variable(s) live in the environment", variables.len()));
            self.initial_values = self.symbols.required_fields(shape).zip(own_params).collect();
            self.lower_own_environment(shape, &uses);
        }
        for implicit_use in uses {
            self.make_explicit(implicit_use);
        }
        // Each `frame_for` that is left names a function that is not nested.
        for id in self.function.find(Op::FrameFor).collect::<Vec<_>>() {
            self.function.replace_def(id, Atom::UNIT);
        }
    }

    /// Takes the parent's environment from the `adopt` or from a new parameter, and follows static links from there.
    fn load_ancestor_environments(&mut self) {
        let id = self.function.id;
        let Some(mut owner) = self.symbols.funcs[id].parent else { return };
        let adopt = self.function.find(Op::Adopt).next();
        let mut environment = match adopt {
            Some(adopt) => self.function[adopt].operands().next().expect("`adopt` has an operand"),
            None => self.add_parent_param(owner),
        };
        let position = Position::Before(adopt.unwrap_or(self.function.first_after_phis(self.function.entry())));
        self.environments.insert(owner, environment);
        while self.nesting.depth(owner) > self.captures.outermost_used[id]
            && let Some(outer) = self.symbols.funcs[owner].parent
            && let Some(link) = self.static_links[owner]
        {
            let typ = self.symbols.fields[link].cell.typ;
            environment = self.function.insert_op(position, typ, Op::Get, &[environment, link.into()]);
            owner = outer;
            self.environments.insert(owner, environment);
        }
        if let Some(adopt) = adopt {
            self.function.replace_def(adopt, Atom::UNIT);
        }
    }

    fn add_parent_param(&mut self, parent: FuncId) -> Atom {
        let typ = self.symbols.frame_type(Some(parent));
        let param = self.function.add_first_param(typ);
        self.function.set_name(param, "parent");
        self.symbols.funcs[self.function.id].signature.params.insert(0, typ);
        param.into()
    }

    /// Reduces the environment's shape to the captured variables and the static link, and allocates the record.
    fn lower_own_environment(&mut self, shape: ShapeId, uses: &[ImplicitUse]) {
        let id = self.function.id;
        let own_uses = uses.iter().filter(|implicit| implicit.owner == id).map(|implicit| implicit.id);
        let remaining_uses = self.move_uncaptured_to_slots(own_uses);
        let position = Position::Before(self.fold_leading_accesses(remaining_uses));
        self.symbols.retain_fields(shape, |field| self.captures.captured.contains(field));

        let mut operands = vec![shape.into()];
        for field in self.symbols.shapes[shape].fields.clone() {
            let cell = &mut self.symbols.fields[field].cell;
            if let Some(&value) = self.initial_values.get(&field) {
                cell.init = None;
                operands.push(value);
            }
            if cell.access == Access::Var && self.captures.store_counts[field] == 0 {
                cell.access = Access::Const;
            }
        }
        if self.captures.outermost_used_by_nested[id] < self.nesting.depth(id) {
            let parent = self.symbols.funcs[id].parent;
            let name = format!("{}.parent", self.symbols.shapes[shape].name);
            let link = Cell::new(&name, Access::Const, self.symbols.frame_type(parent), None);
            self.static_links[id] = Some(self.symbols.add_field(shape, link));
            operands.extend(parent.map(|parent| self.environments[&parent]));
        }
        if self.captures.needs_environment.contains(id) {
            let environment = self.function.insert_def(position, Type::record(shape), Rhs::op(Op::New, &operands));
            self.function.set_name(environment, "frame");
            self.environments.insert(id, environment.into());
        }
    }

    /// The value that a variable has before the environment is allocated. It is None if the variable starts as a list.
    fn initial_value(&self, variable: FieldId) -> Option<Atom> {
        self.initial_values.get(&variable).copied().or(match self.symbols.fields[variable].cell.init {
            Some(Init::Const(constant)) => Some(constant.into()),
            _ => None,
        })
    }

    /// Turns the variables that are not captured into slots. Returns the uses that still need the environment.
    fn move_uncaptured_to_slots(&mut self, uses: impl Iterator<Item = StmtId>) -> Vec<StmtId> {
        let mut slots: FxHashMap<FieldId, SlotId> = FxHashMap::default();
        let mut remaining = Vec::new();
        for id in uses {
            let variable = variable_accessed_by(&self.function[id], self.symbols);
            let Some(variable) = variable.filter(|&variable| !self.captures.captured.contains(variable)) else {
                remaining.push(id);
                continue;
            };
            let slot = *slots.entry(variable).or_insert_with(|| self.add_slot_for(variable));
            if let Some((Op::Store, &[_, value])) = self.function[id].as_op() {
                self.function.insert(Position::After(id), Statement::Assign(slot, value));
                self.function.replace_def(id, Atom::UNIT);
            } else {
                self.function.set_rhs(id, Rhs::op(Op::Load, &[slot.into()]));
            }
        }
        remaining
    }

    fn add_slot_for(&mut self, variable: FieldId) -> SlotId {
        let Cell { name, typ, .. } = &self.symbols.fields[variable].cell;
        let slot = self.function.add_slot(name.rsplit('.').next().unwrap_or(name), *typ);
        let initial = self.initial_value(variable).expect("a variable has an initial value or a parameter");
        self.function.insert(Position::Start(self.function.entry()), Statement::Assign(slot, initial));
        slot
    }

    /// Folds the first loads and stores of the entry block into the initial values. Returns the first statement that
    /// needs the record itself, or else the block's terminator.
    fn fold_leading_accesses(&mut self, uses: Vec<StmtId>) -> StmtId {
        let entry = self.function.entry();
        for id in uses {
            if self.function.block_of(id) != entry {
                break;
            }
            if self.captures.has_new_frame.contains(self.function.id) {
                return id;
            }
            let Some(variable) = variable_accessed_by(&self.function[id], self.symbols) else { return id };
            if let Some((Op::Store, &[_, value])) = self.function[id].as_op() {
                self.initial_values.insert(variable, value);
                self.captures.store_counts[variable] -= 1;
                self.function.replace_def(id, Atom::UNIT);
            } else {
                let Some(value) = self.initial_value(variable) else { return id };
                self.function.replace_def(id, value);
            }
        }
        self.function.terminator(entry)
    }

    /// Gives a statement its environment as an operand, unless the statement has been removed or now uses a slot.
    fn make_explicit(&mut self, ImplicitUse { id, owner }: ImplicitUse) {
        if !self.function.contains(id) {
            return;
        }
        let Some(&environment) = self.environments.get(&owner) else { return };
        let is_variable = variable_accessed_by(&self.function[id], self.symbols).is_some();
        let rhs = match self.function[id].as_op() {
            Some((Op::Load, &[variable])) if is_variable => Rhs::op(Op::Get, &[environment, variable]),
            Some((Op::Store, &[variable, value])) => Rhs::op(Op::Set, &[environment, variable, value]),
            Some((op @ (Op::Call | Op::Spawn), &[callee, ref arguments @ ..])) => {
                Rhs::Op(op, once(callee).chain([environment]).chain(arguments.iter().copied()).collect())
            }
            Some((Op::Frame | Op::FrameFor, _)) => return self.function.replace_def(id, environment),
            _ => return,
        };
        self.function.set_rhs(id, rhs);
    }
}
