//! Capture analysis: finds the variables that must live in an environment, and the environments that each function
//! needs.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::Nesting;
use irtool_ir::{
    Atom, FieldId, FuncId, Init, Module, Op, Place, Role, Scope, Statement, StmtId, Symbol, Symbols, Type,
};

/// The variable of an environment that a statement accesses, if any.
pub fn variable_accessed_by(statement: &Statement, symbols: &Symbols) -> Option<FieldId> {
    let (op, operands) = statement.as_op()?;
    let Place::Field(field) = Place::accessed_by(op, operands)? else { return None };
    owner_of(field, symbols).map(|_| field)
}

/// The function whose environment a field belongs to, if any.
fn owner_of(field: FieldId, symbols: &Symbols) -> Option<FuncId> {
    symbols.shapes[symbols.fields[field].shape].owner
}

/// The functions whose environments the program uses as ordinary values. The host may come to read such a record, so
/// it keeps all of its variables and its static link.
fn exposed_environments(module: &Module) -> EntitySet<FuncId> {
    let mut exposed = EntitySet::new();
    for function in module.bodies.iter() {
        let scope = module.scope(function.id);
        for id in [Op::Frame, Op::FrameFor, Op::NewFrame].into_iter().flat_map(|op| function.find(op)) {
            let environment = function.def(id).id;
            let exposes = |user: StmtId| match function[user].as_op() {
                Some((Op::Closure | Op::NewFrame | Op::Adopt | Op::Get, _)) => false,
                Some((Op::Set | Op::ApplyIn, [_, _, values @ ..])) => values.contains(&environment.into()),
                _ => true,
            };
            if function.users(environment).into_iter().any(exposes) {
                let (op, operands) = function[id].as_op().expect("it was found by its operation");
                let shape = scope.result_type(op, operands, Type::ANY).shape();
                exposed.extend(shape.and_then(|shape| module.symbols.shapes[shape].owner));
            }
        }
    }
    exposed
}

pub struct Captures {
    /// The variables that must live in an environment. The others become slots.
    pub captured: EntitySet<FieldId>,
    /// How many statements store to each variable.
    pub store_counts: SecondaryMap<FieldId, usize>,
    /// The functions whose environments must be allocated.
    pub needs_environment: EntitySet<FuncId>,
    /// The functions whose environments `new_frame` also allocates. Their variables must keep their initial values.
    pub has_new_frame: EntitySet<FuncId>,
    /// For each function, the nesting depth of the outermost environment that it uses.
    pub outermost_used: SecondaryMap<FuncId, usize>,
    /// For each function, the nesting depth of the outermost environment that any function nested in it uses.
    pub outermost_used_by_nested: SecondaryMap<FuncId, usize>,
}

impl Captures {
    pub fn of(module: &Module, nesting: &Nesting) -> Captures {
        let mut captures = Captures {
            captured: EntitySet::new(),
            store_counts: SecondaryMap::new(),
            needs_environment: EntitySet::new(),
            has_new_frame: EntitySet::new(),
            outermost_used: SecondaryMap::with_default(usize::MAX),
            outermost_used_by_nested: SecondaryMap::with_default(usize::MAX),
        };
        let mut exposed = exposed_environments(module);
        for &id in nesting.preorder().iter().rev() {
            if exposed.contains(id) {
                captures.keep_whole_environment(id, &module.symbols, nesting);
                // The static link exposes the parent's environment too.
                exposed.extend(module.symbols.funcs[id].parent);
            }
            let scope = module.scope(id);
            for statement in scope.function.all_statements() {
                captures.add_statement(scope, &scope.function[statement], nesting);
            }
            if let Some(parent) = module.symbols.funcs[id].parent {
                let depth = captures.outermost_used[id].min(captures.outermost_used_by_nested[id]);
                captures.outermost_used_by_nested[parent] = captures.outermost_used_by_nested[parent].min(depth);
            }
        }
        captures
    }

    /// Keeps every variable of a function's environment, and its static link.
    fn keep_whole_environment(&mut self, id: FuncId, symbols: &Symbols, nesting: &Nesting) {
        let declared = &symbols.funcs[id];
        let shape = declared.frame.expect("verified: the function has an environment");
        self.captured.extend(symbols.shapes[shape].fields.iter().copied());
        if let Some(parent) = declared.parent {
            self.outermost_used_by_nested[id] = self.outermost_used_by_nested[id].min(nesting.depth(parent));
        }
    }

    fn add_statement(&mut self, scope: Scope<'_>, statement: &Statement, nesting: &Nesting) {
        let Some((op, operands)) = statement.as_op() else { return };
        let id = scope.function.id;
        if let (Op::NewFrame, &[Atom::Symbol(Symbol::Func(owner)), _]) = (op, operands) {
            self.has_new_frame.insert(owner);
        }
        let owner = nesting.reached_by(scope, statement);
        if let Some(variable) = variable_accessed_by(statement, scope.symbols) {
            if op.info().roles.contains(&Role::Stored) {
                self.store_counts[variable] += 1;
            }
            // A slot cannot start as a new list, so such a variable stays in the environment. So does every variable
            // of an exposed environment, which is marked as captured before its function's statements are seen.
            let starts_as_list = matches!(scope.symbols.fields[variable].cell.init, Some(Init::List(_)));
            if owner == Some(id) && !starts_as_list && !self.captured.contains(variable) {
                return;
            }
            self.captured.insert(variable);
            self.needs_environment.extend(owner_of(variable, scope.symbols));
        }
        if let Some(owner) = owner {
            self.needs_environment.insert(owner);
            self.outermost_used[id] = self.outermost_used[id].min(nesting.depth(owner));
        }
    }
}
