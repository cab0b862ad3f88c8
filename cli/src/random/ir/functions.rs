//! Writes functions, and the calls, closures and tasks that use them.
//!
//! A function is written when a statement first needs it. A closure or a task is passed only through operands that
//! have its [`Sort`], and never through memory that another function reads, so it cannot come to call itself.

use irtool_ir::analysis::Analyses;
use irtool_ir::{Access, Atom, Cell, FuncId, Op, Place, Signature, Statement, Symbol, Type};
use irtool_passes::utils::{promote_slots, remove_unreachable};

use super::style::Family;
use super::{Body, Generator, Sort, Variable};

/// No call is made if it would add more than this to the [cost](Body::cost) of its caller.
const MAX_CALL_COST: usize = 1500;

/// The cost of a call through a closure, whose target is not known.
const CLOSURE_COST: usize = 60;

/// The most calls that one recursion makes.
const RECURSIVE_CALLS: usize = 4;

#[derive(Clone)]
pub struct Callee {
    pub id: FuncId,
    /// A recursive function takes its depth before these.
    pub params: Vec<Sort>,
    pub result: Sort,
    pub purpose: Purpose,
    cost: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The function that `@main` calls.
    UnderTest,
    Helper,
    Recursion,
    ClosureTarget,
    Task,
}

impl Generator<'_> {
    /// The current function and those that it is nested in, innermost first.
    pub(super) fn enclosing(&self) -> Vec<FuncId> {
        std::iter::successors(Some(self.body.function.id), |&id| self.module.symbols.funcs[id].parent).collect()
    }

    fn any_sort(&self) -> Sort {
        match self.dice.below(8) {
            0..=1 if self.spare_functions > 0 && self.style.has(Family::Closures) => Sort::Closure,
            2 if self.spare_functions > 0 && self.style.has(Family::Tasks) => Sort::Task,
            _ => Sort::Plain(self.any_type()),
        }
    }

    /// Writes a function. Its result has the type `wanted`, if the purpose leaves that open.
    pub(super) fn new_function(&mut self, purpose: Purpose, wanted: Type) -> Callee {
        let size = match purpose {
            Purpose::UnderTest => self.style.size,
            _ if self.spare_functions == 0 => 0,
            _ => self.dice.between(3..=self.style.size / 2),
        };
        self.spare_functions = self.spare_functions.saturating_sub(usize::from(purpose != Purpose::UnderTest));
        let mut callee = self.declare_function(purpose, wanted);

        let params = self.module.symbols.funcs[callee.id].signature.params.clone();
        let caller = std::mem::replace(&mut self.body, Body::new(callee.id, &params, size));
        self.write_body(&callee);
        let body = std::mem::replace(&mut self.body, caller);
        callee.cost = body.cost * if purpose == Purpose::Recursion { RECURSIVE_CALLS } else { 1 };
        self.add_body(body);
        self.callees.push(callee.clone());
        callee
    }

    pub(super) fn add_body(&mut self, Body { mut function, .. }: Body) {
        let mut analyses = Analyses::default();
        remove_unreachable(&mut function, &mut analyses);
        if self.style.has_phis {
            promote_slots(&mut function, &mut analyses);
        }
        self.module.bodies.insert(function);
    }

    fn declare_function(&mut self, purpose: Purpose, wanted: Type) -> Callee {
        let mut params: Vec<Sort> = match purpose {
            Purpose::ClosureTarget => self.style.closure_params.iter().copied().map(Sort::Plain).collect(),
            Purpose::UnderTest => (0..self.dice.between(2..=4)).map(|_| Sort::Plain(self.any_type())).collect(),
            _ => (0..self.dice.below(4)).map(|_| self.any_sort()).collect(),
        };
        let result = match purpose {
            Purpose::ClosureTarget => Sort::Plain(self.style.closure_result),
            Purpose::UnderTest => Sort::Plain(self.any_type()),
            _ if wanted != Type::ANY => Sort::Plain(wanted),
            Purpose::Recursion if self.dice.chance(0.5) => Sort::Plain(Type::UNIT),
            _ if self.dice.chance(0.15) => Sort::Plain(Type::UNIT),
            _ => self.any_sort(),
        };
        let current = self.body.function.id;
        let can_nest = self.module.symbols.funcs[current].frame.is_some();
        let parent = (can_nest && self.dice.chance(0.8)).then_some(current);
        if purpose == Purpose::Helper && self.dice.chance(0.3) {
            params.extend(parent.map(Sort::Environment));
        }

        let depth = (purpose == Purpose::Recursion).then_some(Type::INT);
        let types: Vec<Type> = depth.into_iter().chain(params.iter().map(|&sort| self.type_of_sort(sort))).collect();
        let signature = Signature::new(types, self.type_of_sort(result));
        let name = format!("f{}", self.module.symbols.funcs.len());
        let id = self.module.symbols.add_function(&name, signature);
        self.module.symbols.funcs[id].parent = parent;
        if self.style.has(Family::Closures) && self.dice.chance(0.7) {
            let first = params.first().filter(|_| depth.is_none());
            self.declare_environment(id, first.copied());
        } else if parent.is_none() {
            let is_entry = self.options.scalar || (purpose == Purpose::UnderTest && self.dice.chance(0.3));
            self.module.entries.extend(is_entry.then_some(id));
            self.module.symbols.funcs[id].inline = !is_entry && purpose == Purpose::Helper && self.dice.chance(0.15);
        }
        Callee { id, params, result, purpose, cost: 0 }
    }

    fn declare_environment(&mut self, owner: FuncId, first_param: Option<Sort>) {
        let name = self.module.symbols.funcs[owner].name.clone();
        let shape = self.module.symbols.add_shape(&format!("{name}.vars"));
        self.module.symbols.shapes[shape].owner = Some(owner);
        self.module.symbols.funcs[owner].frame = Some(shape);
        if let Some(Sort::Plain(typ)) = first_param.filter(|_| self.dice.chance(0.4)) {
            let access = self.dice.pick(&[Access::Var, Access::Const]);
            self.module.symbols.add_field(shape, Cell::new(&format!("{name}.param"), access, typ, None));
        }
        for number in 0..self.dice.between(1..=2) {
            let cell = self.initialised_cell(&format!("{name}.v{number}"), Access::Var);
            self.module.symbols.add_field(shape, cell);
        }
    }

    fn write_body(&mut self, callee: &Callee) {
        let mut params: Vec<Atom> = self.body.function.params().iter().map(|&param| param.into()).collect();
        self.body.recursion_depth = (callee.purpose == Purpose::Recursion).then(|| params.remove(0));
        self.body.is_task = callee.purpose == Purpose::Task;
        for (param, &sort) in params.into_iter().zip(&callee.params) {
            match sort {
                Sort::Environment(_) => _ = self.define(Op::Adopt, &[param]),
                _ => _ = self.offer_as(param, sort),
            }
        }
        let most_variables = (self.body.wanted_size / 6).min(4);
        for _ in 0..self.dice.between(most_variables / 2..=most_variables) {
            self.declare_variable();
        }

        let in_entry = self.body.values.len();
        // A draw may write nothing, so the number of draws has a bound of its own.
        self.statements(self.body.wanted_size);
        self.recurse();
        self.return_result(callee.result, in_entry);
    }

    fn declare_variable(&mut self) {
        // Variables of one sort can be exchanged.
        let alike = self.body.variables.last().map(|last| last.sort).filter(|_| self.dice.chance(0.4));
        let sort = alike.unwrap_or_else(|| self.any_sort());
        let first = match sort {
            Sort::Plain(typ) if self.dice.chance(0.3) => self.constant(typ).map_or_else(|| self.leaf(typ), Atom::from),
            Sort::Plain(typ) => self.leaf(typ),
            // Making a closure or a task may branch to the exit, which needs every variable to be assigned.
            _ => match self.earlier(sort) {
                Some(param) => param,
                None if sort == Sort::Closure => self.new_closure(),
                None => return,
            },
        };
        let slot = self.body.function.add_slot("v", self.type_of_sort(sort));
        self.append(Statement::Assign(slot, first));
        self.body.variables.push(Variable { slot, sort });
    }

    /// Writes the exit block. The last block often has a `return` of its own, so that the function has two.
    fn return_result(&mut self, result: Sort, in_entry: usize) {
        let exit = self.body.exit;
        let early_result = self.dice.chance(0.5).then(|| self.value_of(result));
        self.observe_values_from(in_entry);
        if early_result.is_some() {
            self.print_variables();
        }
        self.end_block(early_result.map_or(Statement::Jump(exit), Statement::Return), exit);

        self.print_variables();
        // From here on, nothing may branch to the exit.
        let value = match result {
            Sort::Plain(typ) => self.load_variable(result).unwrap_or_else(|| self.leaf(typ)),
            Sort::Closure => self.load_variable(result).unwrap_or_else(|| self.new_closure()),
            _ => self.earlier(result).unwrap_or_else(|| self.new_task_in_one_block()),
        };
        self.append(Statement::Return(value));
    }

    fn print_variables(&mut self) {
        // Some helpers have no effect but their result.
        if self.body.wanted_size < self.style.size && self.dice.chance(self.style.quietness) {
            return;
        }
        for Variable { slot, sort } in self.body.variables.clone() {
            if let Sort::Plain(typ) = sort {
                let value = self.define_as(typ, Op::Load, &[slot.into()]);
                self.print(value);
            }
        }
    }

    /// A finished function that can be called from here at a bearable cost, or sometimes none though there is one.
    fn reusable(&self, suits: impl Fn(&Callee) -> bool) -> Option<Callee> {
        let enclosing = self.enclosing();
        let is_callable = |callee: &&Callee| {
            let is_visible = self.module.symbols.funcs[callee.id].parent.is_none_or(|it| enclosing.contains(&it));
            is_visible && callee.cost * self.body.frequency <= MAX_CALL_COST && suits(callee)
        };
        let found = self.dice.pick_any(self.callees.iter().filter(is_callable));
        found.filter(|_| self.spare_functions == 0 || self.dice.chance(0.5)).cloned()
    }

    /// The operands of a `call` or a `spawn`.
    fn invocation(&mut self, callee: &Callee) -> Vec<Atom> {
        self.body.cost += callee.cost * self.body.frequency;
        let mut operands = vec![callee.id.into()];
        if callee.purpose == Purpose::Recursion {
            let depth = if self.dice.chance(0.5) { (self.dice.below(4) as i64).into() } else { self.at_most_three() };
            operands.push(depth);
        }
        self.push_arguments(&mut operands, &callee.params);
        operands
    }

    fn push_arguments(&mut self, operands: &mut Vec<Atom>, params: &[Sort]) {
        self.body.expression_depth += 1;
        operands.extend(params.iter().map(|&sort| self.value_of(sort)));
        self.body.expression_depth -= 1;
    }

    pub(super) fn call(&mut self, wanted: Type) -> Option<Atom> {
        let callee = match self.reusable(|callee| self.type_of_sort(callee.result).is_within(wanted)) {
            Some(callee) => callee,
            None if self.spare_functions == 0 => return None,
            None if !self.options.acyclic && self.dice.chance(0.25) => self.new_function(Purpose::Recursion, wanted),
            None => self.new_function(Purpose::Helper, wanted),
        };
        let operands = self.invocation(&callee);
        // A pass must know whether the callee reads or writes a variable that is in use around the call.
        let variable = self.symbol(Op::Store, Type::ANY).filter(|_| self.dice.chance(0.3)).and_then(Place::named_by);
        if let Some(place) = variable {
            let value = self.leaf(self.module.symbols.cell(place).typ);
            self.define(Op::Store, &[Symbol::from(place).into(), value]);
        }
        let result = self.define_as(self.type_of_sort(callee.result), Op::Call, &operands);
        if let Some(place) = variable {
            self.apply(Op::Load, &[Symbol::from(place).into()]);
        }
        Some(self.offer_as(result, callee.result))
    }

    /// Calls the current function, if its depth allows.
    pub(super) fn recurse(&mut self) {
        let Some(depth) = self.body.recursion_depth.take() else { return };
        let goes_deeper = self.define(Op::Gt, &[depth, 0.into()]);
        let own_params: Vec<Atom> = self.body.function.params().iter().map(|&param| param.into()).collect();
        self.when(goes_deeper, |this| {
            let first = this.body.values.len();
            let mut operands = vec![this.body.function.id.into(), this.define(Op::Sub, &[depth, 1.into()])];
            for &param in &own_params[1..] {
                let typ = this.type_of(param);
                let is_passed_on = typ == Type::RECORD || this.dice.chance(0.4);
                operands.push(if is_passed_on { param } else { this.value(typ) });
            }
            let result = this.define(Op::Call, &operands);
            this.offer(result);
            this.update();
            this.observe_values_from(first);
        });
    }

    /// An environment of the current function or of one that it is nested in. It is sometimes a new one.
    pub(super) fn environment(&mut self, owner: FuncId) -> Atom {
        let symbols = &self.module.symbols;
        let declared = &symbols.funcs[owner];
        let shape = declared.frame.expect("the function has an environment");
        if symbols.required_fields(shape).next().is_none() && self.dice.chance(0.25) {
            let parent = self.parent_environment(owner);
            return self.define(Op::NewFrame, &[owner.into(), parent]);
        }
        match self.enclosing().into_iter().find(|&inner| symbols.funcs[inner].parent == Some(owner)) {
            Some(child) => self.define(Op::FrameFor, &[child.into()]),
            None => self.define(Op::Frame, &[]),
        }
    }

    fn parent_environment(&mut self, function: FuncId) -> Atom {
        self.module.symbols.funcs[function].parent.map_or(Atom::UNIT, |parent| self.environment(parent))
    }

    fn closure_target(&mut self) -> FuncId {
        let reused = self.reusable(|callee| callee.purpose == Purpose::ClosureTarget);
        reused.unwrap_or_else(|| self.new_function(Purpose::ClosureTarget, Type::ANY)).id
    }

    pub(super) fn new_closure(&mut self) -> Atom {
        let target = self.closure_target();
        self.closure_of(target)
    }

    fn closure_of(&mut self, target: FuncId) -> Atom {
        let environment = self.parent_environment(target);
        let mut closure = self.define(Op::Closure, &[target.into(), environment]);
        if self.dice.chance(0.2) {
            closure = self.through_a_list(closure);
        }
        self.offer_as(closure, Sort::Closure)
    }

    /// The same value, which an analysis can follow only through memory.
    pub(super) fn through_a_list(&mut self, value: Atom) -> Atom {
        let list = self.define(Op::ListNew, &[]);
        self.define(Op::ListPush, &[list, value]);
        let item = self.define(Op::ListGet, &[list, 0.into(), Atom::UNIT]);
        self.define_as(self.type_of(value), Op::Cast, &[item])
    }

    pub(super) fn use_nesting(&mut self, op: Op) -> Option<Atom> {
        // A function that is written without room to spare must not ask for yet another.
        if self.body.wanted_size == 0 {
            return None;
        }
        match op {
            Op::Closure => Some(self.new_closure()),
            Op::Adopt => self.call(Type::ANY),
            Op::Apply | Op::ApplyIn => self.apply_closure(op),
            _ => self.access_environment(),
        }
    }

    fn apply_closure(&mut self, op: Op) -> Option<Atom> {
        if CLOSURE_COST * self.body.frequency > MAX_CALL_COST {
            return None;
        }
        self.body.cost += CLOSURE_COST * self.body.frequency;
        let mut operands = if op == Op::ApplyIn {
            let target = self.closure_target();
            vec![self.closure_of(target), self.parent_environment(target)]
        } else {
            vec![self.value_of(Sort::Closure)]
        };
        let mut params: Vec<Sort> = self.style.closure_params.iter().copied().map(Sort::Plain).collect();
        if self.is_careless() && self.dice.chance(0.2) {
            params = (0..self.dice.below(3)).map(|_| Sort::Plain(self.any_type())).collect();
        }
        self.push_arguments(&mut operands, &params);
        let untyped = self.define(op, &operands);
        let result = self.define_as(self.style.closure_result, Op::Cast, &[untyped]);
        Some(self.offer(result))
    }

    /// Reads or writes a variable through an explicit environment.
    fn access_environment(&mut self) -> Option<Atom> {
        let symbols = &self.module.symbols;
        let owners = self.enclosing().into_iter().filter_map(|owner| Some((owner, symbols.funcs[owner].frame?)));
        let (owner, shape) = self.dice.pick_any(owners)?;
        let field = self.dice.pick(&symbols.shapes[shape].fields);
        let Cell { typ, access, .. } = symbols.fields[field].cell;
        let environment = self.environment(owner);
        if access == Access::Const || self.dice.chance(0.5) {
            return Some(self.apply(Op::Get, &[environment, field.into()]));
        }
        let value = self.value(typ);
        Some(self.apply(Op::Set, &[environment, field.into(), value]))
    }

    pub(super) fn new_task(&mut self) -> Atom {
        // The arguments of a task may not be tasks that have yet to be made, or there would be no end to them.
        let reused = self.reusable(|callee| !callee.params.contains(&Sort::Task));
        let callee = reused.unwrap_or_else(|| self.new_function(Purpose::Task, Type::ANY));
        let operands = self.invocation(&callee);
        let task = self.define(Op::Spawn, &operands);
        self.offer_as(task, Sort::Task)
    }

    /// As [`Generator::new_task`], but no argument takes a branch.
    fn new_task_in_one_block(&mut self) -> Atom {
        let target = self.closure_target();
        let mut operands = vec![target.into()];
        for typ in self.style.closure_params.clone() {
            operands.push(self.leaf(typ));
        }
        self.define(Op::Spawn, &operands)
    }

    pub(super) fn use_task(&mut self, op: Op) -> Option<Atom> {
        if self.body.wanted_size == 0 {
            return None;
        }
        let task = if op == Op::Spawn { self.new_task() } else { self.value_of(Sort::Task) };
        if op == Op::Done {
            return Some(self.apply(op, &[task]));
        }
        for _ in 0..self.dice.between(1..=2) {
            let is_suspended = (!self.is_careless()).then(|| {
                let is_done = self.define(Op::Done, &[task]);
                self.define(Op::Not, &[is_done])
            });
            self.guarded(is_suspended, Type::ANY, Op::Resume, &[task]);
        }
        None
    }
}
