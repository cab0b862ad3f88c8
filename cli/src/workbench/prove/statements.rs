//! The symbolic effect of a definition.
//!
//! An operation on plain values has a formula in the runtime. Type tests, claims, globals, calls and reads of the heap
//! are modelled here, and the linear memory in [`memory`](super::memory). Every other operation is opaque, and its row of the table says what that means: it is an event if
//! it has an effect, and otherwise an uninterpreted function.

use std::mem::take;

use anyhow::Result;
use cranelift_entity::EntityRef;
use irtool_ir::{
    Atom, Effects, Expected, FieldId, GlobalId, Init, MemoryAccess, Op, Place, Regions, Scope, Statement, Symbol,
    Traits, Type,
};
use irtool_runtime::formulas::{Class, Sort, Symbolic, Term};
use irtool_runtime::ops::MAX_LIST;
use irtool_runtime::{Trap, Value};

use super::execute::{Executor, State};
use super::memory::Source;
use super::pair::declaration;
use super::trace::{Event, ExternCall};

impl Executor<'_> {
    /// Executes a definition that is not a phi, and returns its value.
    pub fn define(&mut self, scope: Scope<'_>, statement: &Statement, state: &mut State) -> Result<Symbolic> {
        let def = statement.as_def().expect("a definition");
        let (op, atoms) = statement.as_op().expect("phis are run on the way into their block");
        let values = atoms.iter().filter(|atom| atom.as_symbol().is_none());
        let operands: Vec<Symbolic> = values.map(|&atom| self.read(atom, state)).collect();
        self.spend_copies(state.variables.len())?;

        let value = match self.terms.evaluate(op, &operands) {
            Some(formula) => {
                self.trap_if(state, formula.divides_by_zero, &Trap::division_by_zero());
                formula.value
            }
            None => self.operate(scope, statement, &operands, state)?,
        };
        let has_type = self.terms.has_type(&value, def.typ, scope.symbols);
        if scope.is_claim(def) {
            let is_evident = op.is_copy() && scope.function.type_of(atoms[0]).is_within(def.typ);
            self.claim(state, if is_evident { Term::TRUE } else { has_type });
            return Ok(value.restricted(def.typ));
        }
        // The verifier has proved the type, which is all that is known of a product that is left uninterpreted.
        if self.is_first_side() && op != Op::Cast {
            let fact = self.terms.implies(self.guard(state), has_type);
            let inputs: Vec<Term> = operands.iter().flat_map(Symbolic::terms).collect();
            for term in value.terms().filter(|term| self.terms.is_costly(*term) && !inputs.contains(term)) {
                self.terms.note(term, fact);
            }
        }
        Ok(value)
    }

    /// Only the first function's facts may be assumed. After a difference, the second runs on inputs that are made up.
    fn is_first_side(&self) -> bool {
        std::ptr::eq(self.side, &self.pair.before)
    }

    fn operate(
        &mut self,
        scope: Scope<'_>,
        statement: &Statement,
        operands: &[Symbolic],
        state: &mut State,
    ) -> Result<Symbolic> {
        let terms = self.terms;
        let (op, atoms) = statement.as_op().expect("an operation");
        let has_type = |typ: Type| match scope.function.type_of(atoms[0]) {
            known if known.is_within(typ) => Term::TRUE,
            known if !known.overlaps(typ) => Term::FALSE,
            _ => terms.has_type(&operands[0], typ, scope.symbols),
        };
        Ok(match (op, atoms.iter().find_map(|atom| atom.as_symbol())) {
            (Op::Is, Some(Symbol::Type(typ))) => Symbolic::of(Class::Bool, has_type(typ)),
            (Op::Assume, _) => operands[0].clone(),
            (Op::Cast, _) => {
                let typ = statement.as_def().expect("a definition").typ;
                self.end(state, terms.not(has_type(typ)), "failed cast", operands[0].clone());
                operands[0].clone().restricted(typ)
            }

            (Op::Load, Some(Symbol::Slot(slot))) => state.locals.slots[slot.index()].clone(),
            (Op::Load, Some(Symbol::Global(global))) => match self.variable_index(global) {
                Some(index) => state.variables[index].clone().restricted(scope.symbols.globals[global].typ),
                None => self.initial_value(global),
            },
            (Op::Store, Some(Symbol::Global(global))) => {
                let index = self.variable_index(global).expect("a global that is stored to is tracked");
                state.variables[index] = operands[0].clone();
                Symbolic::unit()
            }
            (Op::Get, Some(Symbol::Field(field))) => self.field(&operands[0], field, state),

            (Op::ListLen, _) => Symbolic::of(Class::Int, self.length(&operands[0], state)),
            (Op::ListGet, _) => terms.choose(self.has_item(operands, state), &self.item(operands, state), &operands[2]),
            (Op::ListAt, _) => {
                self.claim(state, self.has_item(operands, state));
                self.item(operands, state)
            }
            (Op::ListSet, _) => Symbolic::of(Class::Bool, self.replace_item(operands, state)),
            (Op::ListPut, Some(Symbol::Type(claimed))) => {
                let has_type = terms.has_type(&self.item(operands, state), claimed, scope.symbols);
                self.claim(state, terms.and(self.has_item(operands, state), has_type));
                self.replace_item(operands, state);
                Symbolic::unit()
            }

            _ if let Some(access) = MemoryAccess::by(op, atoms) => self.access_memory(access, state),
            (Op::MemFill | Op::MemCopy, _) => {
                let [start, length, third] = [0, 1, 2].map(|index| terms.payload(&operands[index], Class::Int));
                self.check_bounds(state, start, length);
                if op == Op::MemCopy {
                    self.check_bounds(state, third, length);
                }
                let source = if op == Op::MemCopy { Source::Copy(third) } else { Source::Fill(third) };
                self.memory.write(&mut state.memory, start, length, source);
                Symbolic::unit()
            }
            (Op::MemSize, _) => Symbolic::of(Class::Int, state.memory.size),
            (Op::MemGrow, _) => {
                let more = terms.payload(&operands[0], Class::Int);
                Symbolic::of(Class::Int, self.memory.grow(&mut state.memory, more))
            }

            (Op::Call, Some(Symbol::Func(callee))) if self.unfolding.inlines => {
                let locals = take(&mut state.locals);
                match self.call(callee, operands, state.clone())? {
                    Some(returned) => {
                        // The callee's branches only add to the reasons why the run may have ended.
                        let has_returned = if returned.path == state.path { Term::TRUE } else { returned.path };
                        let running = terms.and(returned.running, has_returned);
                        *state = State { path: state.path, running, ..returned };
                    }
                    None => state.running = Term::FALSE,
                }
                std::mem::replace(&mut state.locals, locals).result
            }
            (Op::New | Op::Local, Some(Symbol::Shape(shape))) => {
                let record = self.opaque(scope, statement, operands, state);
                for (field, operand) in scope.symbols.required_fields(shape).zip(operands) {
                    if self.is_first_side() && scope.symbols.is_const(Place::Field(field)) {
                        let is_held = terms.identical(&self.field(&record, field, state), operand);
                        terms.note(terms.payload(&record, Class::Record), terms.implies(self.guard(state), is_held));
                    }
                }
                record
            }

            // A proof is about runs that the host neither interrupts nor preempts.
            (Op::Poll, _) => Symbolic::unit(),
            (Op::Stopping | Op::Overdue, _) => Symbolic::of(Class::Bool, Term::FALSE),
            _ => self.opaque(scope, statement, operands, state),
        })
    }

    fn access_memory(&mut self, access: MemoryAccess, state: &mut State) -> Symbolic {
        let terms = self.terms;
        let address = terms.payload(&self.read(access.address, state), Class::Int);
        let width = terms.word(access.width.cast_signed());
        if access.is_checked {
            self.check_bounds(state, address, width);
        } else {
            self.claim(state, self.memory.is_in_bounds(state.memory, address, width));
        }
        let Some(stored) = access.stored else {
            return Symbolic::of(Class::Int, self.memory.load(state.memory, address, access.width));
        };
        let stored = terms.payload(&self.read(stored, state), Class::Int);
        self.memory.write(&mut state.memory, address, width, Source::Word(stored));
        Symbolic::unit()
    }

    fn check_bounds(&mut self, state: &mut State, address: Term, length: Term) {
        let is_outside = self.terms.not(self.memory.is_in_bounds(state.memory, address, length));
        self.trap_if(state, is_outside, &Trap::out_of_bounds());
    }

    fn trap_if(&mut self, state: &mut State, condition: Term, trap: &Trap) {
        let message = self.terms.constant(&trap.message().into()).expect("a string");
        self.end(state, condition, "trap", message);
    }

    fn claim(&mut self, state: &State, holds: Term) {
        let is_false = self.terms.and(self.guard(state), self.terms.not(holds));
        if is_false != Term::FALSE {
            self.trace.false_claims.push(is_false);
        }
    }

    fn variable_index(&self, global: GlobalId) -> Option<usize> {
        let name = &self.side.module.symbols.globals[global].name;
        self.variables.binary_search_by(|variable| variable.name.cmp(name)).ok()
    }

    /// The value of a global that nothing writes. The contents of a list or a record may still change.
    fn initial_value(&self, global: GlobalId) -> Symbolic {
        let symbols = &self.side.module.symbols;
        match symbols.globals[global].init.as_ref().expect("verified: an initial value") {
            Init::Const(constant) => self.terms.constant(&Value::of_const(*constant, symbols)).expect("a constant"),
            object => self.terms.arbitrary(&declaration(symbols, Symbol::Global(global)), &[], object.typ(), symbols),
        }
    }

    fn field(&self, record: &Symbolic, field: FieldId, state: &State) -> Symbolic {
        let symbols = &self.side.module.symbols;
        let mut operands = vec![self.terms.payload(record, Class::Record)];
        if !symbols.is_const(Place::Field(field)) {
            operands.push(state.heap_version);
        }
        let name = format!("get {}", declaration(symbols, Symbol::Field(field)));
        self.terms.arbitrary(&name, &operands, symbols.fields[field].cell.typ, symbols)
    }

    fn length(&self, list: &Symbolic, state: &State) -> Term {
        let terms = self.terms;
        let length = terms.unknown(Sort::Word, "list_len", &[terms.payload(list, Class::List), state.heap_version]);
        terms.note(length, terms.is_between(length, 0, MAX_LIST as i64));
        length
    }

    /// The operands start with a list and an index, as they do in the next two methods.
    fn has_item(&self, operands: &[Symbolic], state: &State) -> Term {
        self.terms.test("bvult", &[self.terms.payload(&operands[1], Class::Int), self.length(&operands[0], state)])
    }

    fn item(&self, operands: &[Symbolic], state: &State) -> Symbolic {
        let list = self.terms.payload(&operands[0], Class::List);
        let index = self.terms.payload(&operands[1], Class::Int);
        self.terms.arbitrary("item", &[list, index, state.heap_version], Type::ANY, &self.side.module.symbols)
    }

    /// Returns the condition that the index is in bounds.
    fn replace_item(&mut self, operands: &[Symbolic], state: &mut State) -> Term {
        let has_item = self.has_item(operands, state);
        let length = self.length(&operands[0], state);
        self.emit(state, "list_set".to_owned(), operands.to_vec());
        state.heap_version = self.terms.successor(state.heap_version);
        if self.is_first_side() {
            let new_length = self.length(&operands[0], state);
            self.terms.note(new_length, self.terms.implies(self.guard(state), self.terms.equal(new_length, length)));
        }
        has_item
    }

    fn emit(&mut self, state: &mut State, label: String, values: Vec<Symbolic>) {
        self.trace.events.push(Event { label, guard: self.guard(state), position: state.position, values });
        state.position = self.terms.successor(state.position);
    }

    /// Models an operation or a call by nothing but its declared facts.
    fn opaque(
        &mut self,
        scope: Scope<'_>,
        statement: &Statement,
        operands: &[Symbolic],
        state: &mut State,
    ) -> Symbolic {
        let (op, atoms) = statement.as_op().expect("an operation");
        let symbol = atoms.iter().find_map(|atom| atom.as_symbol());
        let declared = symbol.map(|symbol| declaration(scope.symbols, symbol)).unwrap_or_default();
        let label = format!("{}/{} {declared}", op.info().name, operands.len());
        let typ = scope.result_type(op, atoms, op.info().result);
        let guard = self.guard(state);
        self.trace.callees.extend(self.side.run_by(statement));

        let result = if (scope.effects(op, atoms) - Effects::READS).is_empty() {
            if let Some(constant) = self.fold_extern(atoms, operands) {
                return constant;
            }
            let inputs = self.inputs_of_function(scope, statement, operands, state);
            self.terms.arbitrary(&label, &inputs, typ, scope.symbols)
        } else {
            let result = self.terms.arbitrary(&label, &[state.position], typ, scope.symbols);
            self.perform(scope, statement, label, operands, state);
            result
        };
        if typ.is_never() {
            self.trace.endings.push(guard);
            state.running = Term::FALSE;
        }
        if let Some(Symbol::Extern(id)) = symbol {
            let name = scope.symbols.externs[id].name.clone();
            self.trace.extern_calls.push(ExternCall { name, guard, result: result.clone() });
        }
        result
    }

    /// The result of a pure extern that has a body, if its arguments are constants.
    fn fold_extern(&self, atoms: &[Atom], operands: &[Symbolic]) -> Option<Symbolic> {
        let Symbol::Extern(id) = atoms.first()?.as_symbol()? else { return None };
        let declared = &self.side.module.symbols.externs[id];
        let offer = self.side.externs.iter().find(|offer| offer.name == declared.name)?;
        let body = offer.body.as_ref().filter(|_| offer.is(declared) && declared.facts().is_pure())?;
        let arguments: Vec<Value> =
            operands.iter().map(|value| self.terms.as_constant(value)).collect::<Option<_>>()?;
        // A false claim can leave a constant of another type.
        let fit = arguments.iter().zip(&declared.signature.params).all(|(argument, &typ)| argument.has_type(typ));
        self.terms.constant(&fit.then(|| body.call(offer.name, &arguments))?.ok()?)
    }

    /// All that the result of an operation without effects depends on.
    fn inputs_of_function(
        &self,
        scope: Scope<'_>,
        statement: &Statement,
        operands: &[Symbolic],
        state: &State,
    ) -> Vec<Term> {
        let facts = scope.facts_of(statement);
        let types = scope.expected(statement).into_iter().filter_map(|expected| match expected {
            Expected::Value { typ, .. } => Some(typ),
            Expected::Symbol(_) => None,
        });
        let mut inputs: Vec<Vec<Term>> =
            operands.iter().zip(types).map(|(value, typ)| self.terms.flatten(value, typ)).collect();
        if facts.traits.contains(Traits::COMMUTES) {
            inputs.sort();
        }
        if !facts.reads.is_empty() {
            inputs.push(vec![state.heap_version]);
        }
        if facts.reads.contains(Regions::ALL) {
            inputs.extend(state.variables.iter().map(|value| self.terms.flatten(value, Type::ANY)));
            if scope.symbols.memory.is_declared() {
                inputs.push(vec![state.memory.version, state.memory.size]);
            }
        }
        inputs.concat()
    }

    /// Adds the event of an operation with effects, and forgets whatever it may write.
    fn perform(
        &mut self,
        scope: Scope<'_>,
        statement: &Statement,
        label: String,
        operands: &[Symbolic],
        state: &mut State,
    ) {
        let terms = self.terms;
        let facts = scope.facts_of(statement);
        let may_not_return = facts.effects.intersects(Effects::TRAPS | Effects::YIELDS);
        let position = state.position;
        let mut values = operands.to_vec();
        // What may write a global may also leave it as it is, and so passes its value on.
        if may_not_return || (facts.reads | facts.writes).contains(Regions::ALL) {
            values.extend(state.variables.iter().cloned());
            values.extend(self.memory.observe(state.memory));
        }
        self.emit(state, label, values);
        if may_not_return {
            state.running = terms.and(state.running, terms.unknown(Sort::Bool, "returns", &[position]));
        }
        if !facts.writes.is_empty() {
            state.heap_version = terms.successor(state.heap_version);
        }
        if facts.writes.intersects(Regions::ALL | Regions::MEMORY) {
            self.memory.clobber(&mut state.memory, position);
        }
        if facts.writes.contains(Regions::ALL) {
            for (value, variable) in state.variables.iter_mut().zip(self.variables) {
                let name = format!("written to @{}", variable.name);
                *value = terms.arbitrary(&name, &[position], variable.typ, &self.pair.before.module.symbols);
            }
        }
    }
}
