//! Makes each frame a record of its captured variables, which nested functions are given as their first argument.
//!
//! A variable that only its own function uses becomes a slot. A frame links to its parent only if something below it
//! reaches further up. It is made as late in the first block as can be, so that the variables stored before then are
//! born with their values, and one that is never stored again is `const`.

use cranelift_entity::{EntitySet, SecondaryMap};
use irtool_ir::analysis::Nesting;
use irtool_ir::{
    Access, Atom, Cell, FieldId, FuncId, Function, Init, Module, Op, Place, Position, Rhs, Scope, ShapeId, Statement,
    StmtId, Symbol, Symbols, Type,
};
use rustc_hash::FxHashMap;

use crate::PassContext;

pub fn lower(module: &mut Module, nesting: &Nesting, context: &mut PassContext<'_>) {
    let mut usage = Usage::of(module, nesting);
    for &id in nesting.preorder() {
        context.focus(id);
        let (function, symbols) = (&mut module.bodies[id], &mut module.symbols);
        let own_params = function.params().iter().map(|&param| param.into()).collect();
        let needs: Vec<(StmtId, FuncId)> = (function.all_statements())
            .filter_map(|site| Some((site, nesting.reached_by(Scope { symbols, function }, &function[site])?)))
            .collect();
        let mut lowering = Lowering { function, symbols, nesting, usage: &mut usage, frames: FxHashMap::default() };
        lowering.find_ancestors();
        if let Some(shape) = lowering.symbols.funcs[id].frame {
            let variables = lowering.symbols.shapes[shape].fields.len();
            lowering.make_frame(shape, own_params, &needs);
            let fields = &lowering.symbols.shapes[shape].fields;
            let captured = fields.iter().filter(|&&field| lowering.usage.captured.contains(field)).count();
            context.remark(None, || format!("{captured} of its {variables} variable(s) live in its frame"));
        }
        needs.into_iter().for_each(|(site, owner)| lowering.rewrite(site, owner));
        function.find(Op::FrameFor).collect::<Vec<_>>().into_iter().for_each(|id| function.replace_def(id, Atom::UNIT));
    }
    for function in module.bodies.iter_mut() {
        for site in function.find(Op::NewFrame).collect::<Vec<_>>() {
            let Some((_, &[Atom::Symbol(Symbol::Func(owner)), parent])) = function[site].as_op() else { continue };
            let shape = module.symbols.funcs[owner].frame.map(Atom::from);
            function
                .set_rhs(site, Rhs::Op(Op::New, shape.into_iter().chain(usage.links[owner].map(|_| parent)).collect()));
        }
    }
    module.symbols.funcs.values_mut().for_each(|declared| (declared.parent, declared.frame) = (None, None));
    module.symbols.shapes.values_mut().for_each(|shape| shape.owner = None);
}

/// The frame's variable that a statement names, if any.
fn variable_in(statement: &Statement, symbols: &Symbols) -> Option<FieldId> {
    let (op, operands) = statement.as_op()?;
    let Place::Field(field) = Place::accessed_by(op, operands)? else { return None };
    symbols.shapes[symbols.fields[field].shape].owner.map(|_| field)
}

/// The functions whose environments the program uses as ordinary values. The host may come to read such a record, so
/// it keeps all of its variables and its link.
fn exposed_environments(module: &Module) -> EntitySet<FuncId> {
    let mut exposed = EntitySet::new();
    for function in module.bodies.iter() {
        let scope = module.scope(function.id);
        for site in [Op::Frame, Op::FrameFor, Op::NewFrame].into_iter().flat_map(|op| function.find(op)) {
            let environment = function.def(site).id;
            let exposes = |user: StmtId| match function[user].as_op() {
                Some((Op::Closure | Op::NewFrame | Op::Adopt | Op::Get, _)) => false,
                Some((Op::Set | Op::ApplyIn, [_, _, values @ ..])) => values.contains(&environment.into()),
                _ => true,
            };
            if function.users(environment).into_iter().any(exposes) {
                let (op, operands) = function[site].as_op().expect("it was found by its operation");
                let shape = scope.result_type(op, operands, Type::ANY).shape();
                exposed.extend(shape.and_then(|shape| module.symbols.shapes[shape].owner));
            }
        }
    }
    exposed
}

struct Usage {
    captured: EntitySet<FieldId>,
    stores: SecondaryMap<FieldId, usize>,
    /// The functions whose frames must exist.
    framed: EntitySet<FuncId>,
    /// Those whose frames `new_frame` makes too, so that their variables must keep their initial values.
    scopes: EntitySet<FuncId>,
    /// The depth of the outermost frame that each function needs, and that any function nested in it does.
    reach: SecondaryMap<FuncId, usize>,
    reach_below: SecondaryMap<FuncId, usize>,
    links: SecondaryMap<FuncId, Option<FieldId>>,
}

impl Usage {
    fn of(module: &Module, nesting: &Nesting) -> Usage {
        let (captured, stores, framed, scopes, links) = Default::default();
        let nowhere = SecondaryMap::with_default(usize::MAX);
        let mut usage = Usage { captured, stores, framed, scopes, reach: nowhere.clone(), reach_below: nowhere, links };
        let mut exposed = exposed_environments(module);
        for &id in nesting.preorder().iter().rev() {
            let scope = module.scope(id);
            if exposed.contains(id) {
                let declared = &module.symbols.funcs[id];
                let shape = declared.frame.expect("verified: the function has an environment");
                usage.captured.extend(module.symbols.shapes[shape].fields.iter().copied());
                if let Some(parent) = declared.parent {
                    usage.reach_below[id] = usage.reach_below[id].min(nesting.depth(parent));
                    exposed.insert(parent);
                }
            }
            for statement in scope.function.all_statements().map(|site| &scope.function[site]) {
                let (owner, variable) = (nesting.reached_by(scope, statement), variable_in(statement, scope.symbols));
                if let Some((Op::NewFrame, &[Atom::Symbol(Symbol::Func(scope)), _])) = statement.as_op() {
                    usage.scopes.insert(scope);
                }
                if let Some(variable) = variable {
                    usage.stores[variable] += usize::from(matches!(statement.as_op(), Some((Op::Store | Op::Set, _))));
                    let starts_as_list = matches!(scope.symbols.fields[variable].cell.init, Some(Init::List(_)));
                    if owner == Some(id) && !starts_as_list {
                        continue;
                    }
                    usage.captured.insert(variable);
                    usage.framed.extend(scope.symbols.shapes[scope.symbols.fields[variable].shape].owner);
                }
                usage.framed.extend(owner);
                usage.reach[id] = usage.reach[id].min(owner.map_or(usize::MAX, |owner| nesting.depth(owner)));
            }
            if let Some(parent) = module.symbols.funcs[id].parent {
                usage.reach_below[parent] = usage.reach_below[parent].min(usage.reach[id]).min(usage.reach_below[id]);
            }
        }
        usage
    }
}

struct Lowering<'a> {
    function: &'a mut Function,
    symbols: &'a mut Symbols,
    nesting: &'a Nesting,
    usage: &'a mut Usage,
    /// The value that is the frame of this function, or of an ancestor.
    frames: FxHashMap<FuncId, Atom>,
}

impl Lowering<'_> {
    /// Takes the parent's frame from the caller or from the `adopt`, and follows its links as far as is needed.
    fn find_ancestors(&mut self) {
        let id = self.function.id;
        let Some(mut owner) = self.symbols.funcs[id].parent else { return };
        let adoption = self.function.find(Op::Adopt).next();
        let mut frame = adoption.and_then(|site| self.function[site].operands().next()).unwrap_or_else(|| {
            let typ = self.symbols.frame_type(Some(owner));
            let param = self.function.add_first_param(typ);
            self.function.set_name(param, "parent");
            self.symbols.funcs[id].signature.params.insert(0, typ);
            param.into()
        });
        let first = adoption.unwrap_or(self.function.first_after_phis(self.function.entry()));
        loop {
            self.frames.insert(owner, frame);
            let is_needed = self.nesting.depth(owner) > self.usage.reach[id];
            let Some((outer, link)) =
                self.symbols.funcs[owner].parent.zip(self.usage.links[owner]).filter(|_| is_needed)
            else {
                break;
            };
            let typ = self.symbols.fields[link].cell.typ;
            (owner, frame) =
                (outer, self.function.insert_op(Position::Before(first), typ, Op::Get, &[frame, link.into()]));
        }
        adoption.inspect(|&site| self.function.replace_def(site, Atom::UNIT));
    }

    fn make_frame(&mut self, shape: ShapeId, params: Vec<Atom>, needs: &[(StmtId, FuncId)]) {
        let id = self.function.id;
        let mut values: FxHashMap<FieldId, Atom> = self.symbols.required_fields(shape).zip(params).collect();
        let own_sites = needs.iter().filter(|need| need.1 == id).map(|need| need.0);
        let sites = self.give_slots(own_sites, &values);
        let birth = Position::Before(self.run_until_frame_is_needed(sites, &mut values));
        self.symbols.retain_fields(shape, |field| self.usage.captured.contains(field));

        let mut operands = vec![shape.into()];
        for field in self.symbols.shapes[shape].fields.clone() {
            let cell = &mut self.symbols.fields[field].cell;
            if let Some(&value) = values.get(&field) {
                cell.init = None;
                operands.push(value);
            }
            if cell.access == Access::Var && self.usage.stores[field] == 0 {
                cell.access = Access::Const;
            }
        }
        if self.usage.reach_below[id] < self.nesting.depth(id) {
            let (parent, name) = (self.symbols.funcs[id].parent, format!("{}.parent", self.symbols.shapes[shape].name));
            let link = Cell::new(&name, Access::Const, self.symbols.frame_type(parent), None);
            self.usage.links[id] = Some(self.symbols.add_field(shape, link));
            operands.extend(parent.map(|parent| self.frames[&parent]));
        }
        if self.usage.framed.contains(id) {
            let frame = self.function.insert_def(birth, Type::record(shape), Rhs::op(Op::New, &operands));
            self.function.set_name(frame, "frame");
            self.frames.insert(id, frame.into());
        }
    }

    fn value_of(&self, variable: FieldId, values: &FxHashMap<FieldId, Atom>) -> Option<Atom> {
        match self.symbols.fields[variable].cell.init {
            Some(Init::Const(constant)) if !values.contains_key(&variable) => Some(constant.into()),
            _ => values.get(&variable).copied(),
        }
    }

    /// Turns the variables that are not captured into slots, and gives the sites that are left.
    fn give_slots(&mut self, sites: impl Iterator<Item = StmtId>, values: &FxHashMap<FieldId, Atom>) -> Vec<StmtId> {
        let (mut slots, mut left) = (FxHashMap::default(), Vec::new());
        for site in sites {
            let variable = variable_in(&self.function[site], self.symbols);
            let Some(variable) = variable.filter(|&variable| !self.usage.captured.contains(variable)) else {
                left.push(site);
                continue;
            };
            let slot = *slots.entry(variable).or_insert_with(|| {
                let Cell { name, typ, .. } = &self.symbols.fields[variable].cell;
                let slot = self.function.add_slot(name.rsplit('.').next().unwrap_or(name), *typ);
                let start = self.value_of(variable, values).expect("verified: an initial value or a parameter");
                self.function.insert(Position::Start(self.function.entry()), Statement::Assign(slot, start));
                slot
            });
            if let Some((Op::Store, &[_, value])) = self.function[site].as_op() {
                self.function.insert(Position::After(site), Statement::Assign(slot, value));
                self.function.replace_def(site, Atom::UNIT);
            } else {
                self.function.set_rhs(site, Rhs::op(Op::Load, &[slot.into()]));
            }
        }
        left
    }

    /// Carries out the first block's loads and stores on `values`, and gives the statement that it cannot.
    fn run_until_frame_is_needed(&mut self, sites: Vec<StmtId>, values: &mut FxHashMap<FieldId, Atom>) -> StmtId {
        let entry = self.function.entry();
        for site in sites {
            if self.function.block_of(site) != entry {
                break;
            }
            let variable = variable_in(&self.function[site], self.symbols);
            let Some(variable) = variable.filter(|_| !self.usage.scopes.contains(self.function.id)) else {
                return site;
            };
            if let Some((Op::Store, &[_, value])) = self.function[site].as_op() {
                values.insert(variable, value);
                self.usage.stores[variable] -= 1;
                self.function.replace_def(site, Atom::UNIT);
            } else {
                let Some(value) = self.value_of(variable, values) else { return site };
                self.function.replace_def(site, value);
            }
        }
        self.function.terminator(entry)
    }

    /// Gives a statement the frame of `owner` as an operand, unless it has gone or now names a slot.
    fn rewrite(&mut self, site: StmtId, owner: FuncId) {
        let Some(&frame) = self.frames.get(&owner).filter(|_| self.function.contains(site)) else { return };
        let is_variable = variable_in(&self.function[site], self.symbols).is_some();
        let rhs = match self.function[site].as_op() {
            Some((Op::Load, &[variable])) if is_variable => Rhs::op(Op::Get, &[frame, variable]),
            Some((Op::Store, &[variable, value])) => Rhs::op(Op::Set, &[frame, variable, value]),
            Some((op @ (Op::Call | Op::Spawn), &[callee, ref rest @ ..])) => {
                Rhs::op(op, &[&[callee, frame], rest].concat())
            }
            Some((Op::Frame | Op::FrameFor, _)) => return self.function.replace_def(site, frame),
            _ => return,
        };
        self.function.set_rhs(site, rhs);
    }
}
