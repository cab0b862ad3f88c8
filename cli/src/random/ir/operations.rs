//! Writes one operation, with the operands that its row of the operation table asks for.

use cranelift_entity::EntityRef;
use irtool_ir::{
    Atom, Effects, Expected, Op, Operand, Place, Rhs, Role, SSADef, SsaId, Statement, Symbol, Traits, Type,
};

use super::style::{Family, SCALAR};
use super::values::CONSTANT;
use super::{Generator, Sort};

/// Whether random modules have an operation. Those that are left out appear only once a pass has lowered a module.
pub fn is_generated(op: Op) -> bool {
    !op.is(Traits::COUNTING) && !matches!(op, Op::Local | Op::Run)
}

impl Generator<'_> {
    /// Whether an operation is worth trying for an operand of this type.
    pub(super) fn may_give(op: Op, typ: Type) -> bool {
        let info = op.info();
        let names_its_type = info.roles.contains(&Role::Name) || matches!(op, Op::Cast | Op::Assume | Op::Select);
        let is_opaque = op.is(Traits::NESTING) || op.is(Traits::TASKS);
        !is_opaque && info.result.overlaps(typ) && (info.result != Type::ANY || typ == Type::ANY || names_its_type)
    }

    /// Tries for a result of the type `wanted`. None if there is no result, or nothing to apply the operation to.
    pub(super) fn operation(&mut self, op: Op, wanted: Type) -> Option<Atom> {
        match op {
            Op::Call => self.call(wanted),
            Op::Cast | Op::Assume => self.downcast(op, wanted),
            Op::Select => Some(self.select(wanted)),
            _ if Family::of(op) == Family::LinearMemory => Some(self.use_linear_memory(op)),
            _ if op.is(Traits::NESTING) => self.use_nesting(op),
            _ if op.is(Traits::TASKS) => self.use_task(op),
            _ => {
                let operands = self.operands(op, wanted)?;
                Some(self.apply(op, &operands))
            }
        }
    }

    /// What the verifier asks of each operand, given the symbol that the statement names and its type of number.
    pub(super) fn expected(&self, op: Op, symbol: Option<Symbol>, number: Type) -> Vec<Expected> {
        // The callers look for identities among numbers.
        if op == Op::Select {
            return [number, number, Type::BOOL]
                .map(|typ| Expected::Value { typ, any_repr: false, consumed: false })
                .into();
        }
        let example = if number == Type::INT { Atom::from(0) } else { Atom::from(0.0) };
        let known: Vec<Atom> = symbol.map(Atom::from).into_iter().chain([example]).collect();
        let probe = SSADef { id: SsaId::new(0), typ: Type::ANY, rhs: Rhs::op(op, &known) };
        self.scope().expected(&Statement::Def(probe)).into_vec()
    }

    /// The two values often have one type, so that both may be lists or records of one shape.
    fn select(&mut self, wanted: Type) -> Atom {
        let typ = if wanted == Type::ANY && self.dice.chance(0.8) { self.any_type() } else { wanted };
        let if_true = self.varying(typ);
        let if_false = self.second_operand(typ);
        let condition = self.varying(Type::BOOL);
        self.apply(Op::Select, &[if_true, if_false, condition])
    }

    /// `int` or `num`, for an operation that takes either.
    pub(super) fn number_type(&self, op: Op, wanted: Type) -> Type {
        let gives_a_number = op.info().result.is_within(Type::INT.or(Type::NUM));
        let required = [Type::INT, Type::NUM].into_iter().find(|&number| gives_a_number && wanted.is_within(number));
        required.unwrap_or_else(|| self.dice.pick(self.style.numbers))
    }

    fn operands(&mut self, op: Op, wanted: Type) -> Option<Vec<Atom>> {
        let info = op.info();
        let symbol = if info.roles.contains(&Role::Name) { Some(self.symbol(op, wanted)?) } else { None };
        let expected = self.expected(op, symbol, self.number_type(op, wanted));
        // Only one operand of a join may be long, or else a loop could double a string in each iteration.
        let joins_strings = info.result == Type::STR && op.is(Traits::ALLOCATES);
        let long_operand = self.dice.below(expected.len().max(1));

        let mut operands: Vec<Atom> = Vec::new();
        for (position, expected) in expected.into_iter().enumerate() {
            let operand = match expected {
                Expected::Symbol(_) => symbol?.into(),
                Expected::Value { .. } if op.role(position) == Role::Index => self.index(),
                Expected::Value { typ: Type::STR, .. } if joins_strings && position != long_operand => {
                    self.short_string()
                }
                Expected::Value { typ, .. } => match operands.first() {
                    None => self.varying(typ),
                    Some(&first) => self.related_to(first, typ).unwrap_or_else(|| self.second_operand(typ)),
                },
            };
            operands.push(operand);
        }
        if op.is(Traits::COMMUTES) && self.dice.chance(0.2) {
            operands.reverse();
        }
        Some(operands)
    }

    /// The symbol or type that an operation names. If it reads a variable, that has a type within `wanted`.
    pub(super) fn symbol(&self, op: Op, wanted: Type) -> Option<Symbol> {
        let operand = op.info().operands[op.info().roles.iter().position(|&role| role == Role::Name)?];
        let symbols = &self.module.symbols;
        let writes = !op.info().facts.writes.is_empty();
        let suits = |&place: &Place| match writes {
            true => !symbols.is_const(place),
            false => symbols.cell(place).typ.is_within(wanted),
        };
        let fields_of = |shape| symbols.shapes[shape].fields.iter().copied().map(Place::Field);
        match operand {
            Operand::Readable | Operand::Writable => {
                let environments = self.enclosing().into_iter().filter_map(|owner| symbols.funcs[owner].frame);
                let places = self.globals.iter().copied().map(Place::Global).chain(environments.flat_map(fields_of));
                self.dice.pick_any(places.filter(suits)).map(Symbol::from)
            }
            Operand::Field => {
                self.dice.pick_any(self.shapes.iter().copied().flat_map(fields_of).filter(suits)).map(Symbol::from)
            }
            Operand::Shape => self.dice.pick_any(&self.shapes).map(|&shape| Symbol::Shape(shape)),
            // A claim about a type is sure to be true only of `any`.
            Operand::TypeName if op.is(Traits::CLAIM) => Some(Symbol::Type(Type::ANY)),
            Operand::TypeName => Some(Symbol::Type(self.type_to_test())),
            _ => None,
        }
    }

    fn type_to_test(&self) -> Type {
        let refined = [Type::SMALL, Type::NATURAL, Type::WHOLE, Type::FINITE, Type::ORDERED, Type::NAN, Type::MINUS];
        if self.dice.chance(0.5) { self.dice.pick(&refined) } else { self.any_type() }
    }

    /// Sometimes the first operand again or one of its own operands, as in `x - x` and `(x + y) - y`.
    fn related_to(&self, first: Atom, typ: Type) -> Option<Atom> {
        let related = match self.dice.below(10) {
            0 => vec![first],
            1..=2 => self.body.function.made_by(first).map(|(_, operands)| operands.to_vec()).unwrap_or_default(),
            _ => return None,
        };
        let fits = |&atom: &Atom| atom.as_symbol().is_none() && self.type_of(atom).is_within(typ.meet(CONSTANT));
        self.dice.pick_any(related.into_iter().filter(fits))
    }

    fn second_operand(&mut self, typ: Type) -> Atom {
        let constant = if self.dice.chance(0.25) { self.constant(typ) } else { None };
        constant.map_or_else(|| self.value(typ), Atom::from)
    }

    pub(super) fn short_string(&mut self) -> Atom {
        let short = match self.dice.below(4) {
            0 => self.unknown(Type::STR),
            1 => {
                let number = self.leaf(self.dice.pick(self.style.numbers));
                Some(self.define(Op::ToStr, &[number]))
            }
            _ => self.constant(Type::STR).map(Atom::from),
        };
        short.expect("strings have constants")
    }

    /// Appends an operation behind the test of its precondition, if it has one, and offers its result.
    pub(super) fn apply(&mut self, op: Op, operands: &[Atom]) -> Atom {
        let may_trap = self.scope().effects(op, operands).contains(Effects::TRAPS);
        let precondition = match (op, operands) {
            (_, &[_, divisor]) if op.is_division() && may_trap && !self.is_careless() => {
                Some(self.define(Op::Ne, &[divisor, 0.into()]))
            }
            (_, &[list, index, ..]) if op.is(Traits::CLAIM) && op.role(1) == Role::Index => {
                let length = self.define(Op::ListLen, &[list]);
                Some(self.define(Op::Below, &[index, length]))
            }
            _ => {
                assert!(!op.is(Traits::CLAIM), "`{}` is a claim, and needs a test here", op.info().name);
                None
            }
        };
        let typ = match op {
            Op::Box if !self.options.scalar => Type::ANY,
            _ => self.declared_type(op, operands),
        };
        self.guarded(precondition, typ, op, operands)
    }

    pub(super) fn is_careless(&self) -> bool {
        self.dice.chance(self.style.carelessness)
    }

    /// Runs an operation only if a condition holds. Otherwise control leaves, or another value takes the result's place.
    pub(super) fn guarded(&mut self, condition: Option<Atom>, typ: Type, op: Op, operands: &[Atom]) -> Atom {
        let result = match condition {
            None => self.define_as(typ, op, operands),
            Some(condition) if !self.style.is_algebraic && self.dice.chance(0.25) => {
                self.leave_unless(condition);
                self.define_as(typ, op, operands)
            }
            Some(condition) if typ == Type::UNIT => {
                self.when(condition, |this| _ = this.define_as(typ, op, operands));
                Atom::UNIT
            }
            Some(condition) => {
                let slot = self.body.function.add_slot("result", typ);
                let otherwise = self.constant(typ).map_or_else(|| self.leaf(typ), Atom::from);
                self.append(Statement::Assign(slot, otherwise));
                self.when(condition, |this| {
                    let result = this.define_as(typ, op, operands);
                    this.append(Statement::Assign(slot, result));
                });
                self.define_as(typ, Op::Load, &[slot.into()])
            }
        };
        self.offer(result)
    }

    fn downcast(&mut self, op: Op, wanted: Type) -> Option<Atom> {
        let target = if wanted == Type::ANY { self.type_to_test() } else { wanted };
        let wider = [Type::BOOL, Type::INT, Type::NUM].into_iter().find(|&kind| target.is_within(kind));
        let operand = match wider {
            Some(wider) if self.options.scalar || self.dice.chance(0.3) => self.varying(wider),
            None if self.options.scalar => self.varying(SCALAR),
            _ => self.varying(Type::ANY),
        };
        let target = target.meet(self.type_of(operand));
        if target.is_never() {
            return None;
        }
        let is_tested = op.is(Traits::CLAIM) || !self.is_careless();
        let test = is_tested.then(|| self.define(Op::Is, &[operand, target.into()]));
        Some(self.guarded(test, target, op, &[operand]))
    }

    /// Repeats an earlier operation, which memory may or may not have changed under.
    pub(super) fn repeat_operation(&mut self) -> Option<Atom> {
        let earlier = self.earlier(Sort::Plain(Type::ANY))?;
        let (op, operands) = self.body.function.made_by(earlier)?;
        let effects = self.scope().effects(op, operands);
        if op.is(Traits::CLAIM) || op.is(Traits::NESTING) || !(effects - Effects::READS).is_empty() {
            return None;
        }
        let mut operands = operands.to_vec();
        // With its operands exchanged, an operation is the same only if it commutes.
        let takes_alike = matches!(op.info().operands, [left, right] if left == right);
        if takes_alike && self.dice.chance(0.3) {
            operands.reverse();
        }
        Some(self.apply(op, &operands))
    }
}
