//! The typing rules: the types that a statement's operands must have, and the type that its result then has.
//!
//! The verifier and type inference use the same rules, so the verifier accepts every type that inference finds.

use smallvec::SmallVec;

use crate::doubles::{self, Double, when};
use crate::{
    Atom, Const, Effects, Facts, Function, Op, Operand, Place, Regions, Rhs, SSADef, Statement, Symbol, Symbols,
    Traits, Type,
};

/// What a statement requires of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Value {
        typ: Type,
        /// Whether the operand may keep its own representation, and need not take that of `typ`.
        any_repr: bool,
        /// Whether the statement consumes a reference to the operand.
        consumed: bool,
    },
    /// A symbol of the kind that the table names, or a width.
    Symbol(Operand),
}

impl Expected {
    fn borrowed(typ: Type) -> Expected {
        Expected::Value { typ, any_repr: false, consumed: false }
    }

    fn consumed(typ: Type) -> Expected {
        Expected::Value { typ, any_repr: false, consumed: true }
    }

    pub fn is_consumed(self) -> bool {
        matches!(self, Expected::Value { consumed: true, .. })
    }
}

/// A function with the declarations that its statements can name.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub symbols: &'a Symbols,
    pub function: &'a Function,
}

impl Scope<'_> {
    /// One entry for each operand that `statement` should have.
    pub fn expected(self, statement: &Statement) -> SmallVec<[Expected; 4]> {
        let sole = match statement {
            Statement::Def(SSADef { rhs: Rhs::Op(op, operands), .. }) => return self.expected_by(*op, operands),
            Statement::Def(def) => return statement.operands().map(|_| Expected::consumed(def.typ)).collect(),
            Statement::Jump(_) => return SmallVec::new(),
            Statement::Assign(slot, _) => Expected::consumed(self.function.slots[*slot].typ),
            Statement::Branch(..) => Expected::borrowed(Type::BOOL),
            Statement::Switch(..) => Expected::borrowed(Type::INT),
            Statement::Return(_) => Expected::consumed(self.symbols.funcs[self.function.id].signature.result),
            Statement::Trap(_) => Expected::borrowed(Type::STR),
        };
        smallvec::smallvec![sole]
    }

    fn expected_by(self, op: Op, operands: &[Atom]) -> SmallVec<[Expected; 4]> {
        let symbol = operands.iter().find_map(|operand| operand.as_symbol());
        let mut expected = SmallVec::new();
        for &operand in op.info().operands {
            match (operand, symbol) {
                (Operand::Of(typ), _) => expected.push(Expected::borrowed(typ)),
                (Operand::Consumed(typ), _) => expected.push(Expected::consumed(typ)),
                (Operand::Anything | Operand::AnythingConsumed, _) => expected.push(Expected::Value {
                    typ: Type::ANY,
                    any_repr: true,
                    consumed: operand == Operand::AnythingConsumed,
                }),
                (Operand::Number, _) => {
                    // An operand of type `never` fits both `int` and `num`, so the first operand of another type
                    // decides.
                    let decider = operands.iter().find(|&&atom| !self.function.type_of(atom).is_never());
                    let integral = decider.is_some_and(|&atom| self.is_int(atom));
                    expected.push(Expected::borrowed(if integral { Type::INT } else { Type::NUM }));
                }
                (Operand::Holder, Some(Symbol::Field(field))) => {
                    expected.push(Expected::borrowed(Type::record(self.symbols.fields[field].shape)));
                }
                (Operand::Holder, _) => expected.push(Expected::borrowed(Type::ANY)),
                (Operand::Stored, _) => {
                    let place = symbol.and_then(Place::named_by);
                    expected.push(Expected::consumed(place.map_or(Type::ANY, |place| self.symbols.cell(place).typ)));
                }
                (Operand::ParentFrame, _) => {
                    let child = if let Some(Symbol::Func(child)) = symbol { child } else { self.function.id };
                    expected.push(Expected::borrowed(self.symbols.frame_type(self.symbols.funcs[child].parent)));
                }
                (Operand::Values, _) => {
                    expected.resize(operands.len().max(expected.len()), Expected::borrowed(Type::ANY))
                }
                (Operand::Arguments, Some(Symbol::Shape(shape))) => {
                    let fields = self.symbols.required_fields(shape);
                    expected.extend(fields.map(|field| Expected::consumed(self.symbols.fields[field].cell.typ)));
                }
                (Operand::Arguments, _) => {
                    let params = symbol.and_then(|callee| self.symbols.signature(callee)).map(|s| s.params.iter());
                    expected.extend(params.into_iter().flatten().map(|&typ| Expected::borrowed(typ)));
                }
                _ => expected.push(Expected::Symbol(operand)),
            }
        }
        expected
    }

    fn is_int(self, atom: Atom) -> bool {
        self.function.type_of(atom).overlaps(Type::INT)
    }

    /// The narrowest type that the result is known to have. `declared` matters only to casts and claims.
    pub fn result_type(self, op: Op, operands: &[Atom], declared: Type) -> Type {
        self.result_type_given(op, operands, declared, |atom| self.function.type_of(atom))
    }

    /// As [`Scope::result_type`], but `type_of` supplies the operands' types. The result is monotone in those types.
    pub fn result_type_given(self, op: Op, operands: &[Atom], declared: Type, type_of: impl Fn(Atom) -> Type) -> Type {
        match (op, operands) {
            (Op::Frame, _) => self.symbols.frame_type(Some(self.function.id)),
            (Op::NewFrame, &[Atom::Symbol(Symbol::Func(owner)), _]) => self.symbols.frame_type(Some(owner)),
            (Op::FrameFor, &[Atom::Symbol(Symbol::Func(child))]) => {
                self.symbols.frame_type(self.symbols.funcs[child].parent)
            }
            _ => result_type(op, operands, declared, |atom| {
                atom.as_symbol().map_or_else(|| type_of(atom), |symbol| self.type_behind(symbol))
            }),
        }
    }

    fn type_behind(self, symbol: Symbol) -> Type {
        match symbol {
            Symbol::Func(id) => self.symbols.funcs[id].signature.result,
            Symbol::Extern(id) => self.symbols.externs[id].signature.result,
            Symbol::Global(id) => self.symbols.globals[id].typ,
            Symbol::Field(id) => self.symbols.fields[id].cell.typ,
            Symbol::Shape(id) => Type::record(id),
            Symbol::Slot(id) => self.function.slots[id].typ,
            Symbol::Type(typ) => typ,
        }
    }

    /// The facts of one use of an operation or an extern, which may be narrower than the table's.
    ///
    /// A call of one of the module's functions may do anything, though only `yield` itself has `YIELDS`. Ask
    /// [`ModRef`](crate::analysis::ModRef) what such a call really touches.
    pub fn facts(self, op: Op, operands: &[Atom]) -> Facts {
        let facts = op.info().facts;
        let without_effects = Facts { traits: facts.traits, ..Facts::PURE };
        match (op, operands) {
            (Op::Div | Op::Rem, &[first, _]) if !self.is_int(first) => without_effects,
            (_, &[_, Atom::Const(Const::Int(divisor))]) if op.is_division() && divisor != 0 => without_effects,
            (Op::Call, &[Atom::Symbol(Symbol::Extern(id)), ..]) => self.symbols.externs[id].facts(),
            _ if facts.reads == Regions::VARIABLE && self.reads_const(op, operands) => without_effects,
            _ => facts,
        }
    }

    fn reads_const(self, op: Op, operands: &[Atom]) -> bool {
        Place::accessed_by(op, operands).is_some_and(|place| self.symbols.is_const(place))
    }

    /// As [`Scope::facts`]. A statement that is not an operation counts as pure.
    ///
    /// A definition whose type is a claim is pinned, since the claim may hold only on the paths that reach it. The
    /// exception is a square, whose claim holds everywhere.
    pub fn facts_of(self, statement: &Statement) -> Facts {
        let Some(def @ SSADef { rhs: Rhs::Op(op, operands), .. }) = statement.as_def() else { return Facts::PURE };
        let mut facts = self.facts(*op, operands);
        let is_square = *op == Op::Mul && operands[0] == operands[1];
        if op.is(Traits::NARROWS) && !is_square && self.is_claim(def) {
            facts.traits |= Traits::PINNED;
        }
        facts
    }

    /// The effects among [`Scope::facts`].
    pub fn effects(self, op: Op, operands: &[Atom]) -> Effects {
        self.facts(op, operands).effects
    }

    /// Whether a definition asserts something that the verifier cannot prove.
    pub fn is_claim(self, def: &SSADef) -> bool {
        let Rhs::Op(op, operands) = &def.rhs else { return false };
        let is_proved = || self.result_type(*op, operands, op.info().result).is_within(def.typ);
        op.is(Traits::CLAIM) || (op.is(Traits::NARROWS) && !is_proved())
    }

    /// The narrowest type that a definition may declare, whether that is proved or claimed.
    ///
    /// A square is never negative. But that two operands are equal is lost when they are copied, as through a slot, so
    /// no rule may depend on it. Any product of doubles may therefore claim to be a square.
    pub(crate) fn narrowest_type(self, op: Op, operands: &[Atom], declared: Type) -> Type {
        let proved = self.result_type(op, operands, declared);
        let (Op::Mul, &[a, b]) = (op, operands) else { return proved };
        let [left, right] = [a, b].map(|atom| self.function.type_of(atom));
        if !left.meet(right).overlaps(Type::NUM) || a.as_const().and(b.as_const()).is_some() {
            return proved;
        }
        proved.meet(Type::UNSIGNED.or(Type::PLUS_INF)).join(left.join(right).meet(Type::NAN))
    }
}

/// For a symbol, `type_of` must return the type that a load or a call of that symbol returns.
pub(crate) fn result_type(op: Op, operands: &[Atom], declared: Type, type_of: impl Fn(Atom) -> Type) -> Type {
    let first = operands.first().map_or(Type::NEVER, |&atom| type_of(atom));
    match (op, operands) {
        (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Neg, _) if first.overlaps(Type::INT) => Type::INT,
        (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem, &[a, b]) => {
            let [left, right] = [a, b].map(|atom| Double { typ: type_of(atom), constant: atom.as_num() });
            doubles::binary(op, left, right, a == b)
        }
        (Op::Neg | Op::Abs | Op::Sqrt, _) => doubles::unary(op, first),
        (Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::RoundEven, _) => doubles::unary(op, first),
        (Op::Min | Op::Max, &[_, second]) => first.join(type_of(second)).meet(Type::NUM),
        (Op::ToSingle | Op::CopySign, _) => Type::ORDERED.join(first.meet(Type::NAN)),
        (Op::BitAnd, _) if operands.iter().any(|&operand| is_small_mask(operand)) => Type::SMALL,
        (Op::SignExtend, &[_, Atom::Const(Const::Int(1..=48))]) => Type::SMALL,
        (Op::MemLoad | Op::MemAt, &[_, Atom::Const(Const::Int(..=4))]) => Type::SMALL,
        (Op::Not, _) => truth(first.overlaps(Type::FALSE), first.overlaps(Type::TRUE)),
        (Op::Is, &[_, Atom::Symbol(Symbol::Type(typ))]) => truth(first.overlaps(typ), !first.is_within(typ)),
        (Op::Cast | Op::Assume, _) => first.meet(declared),
        (Op::ListAt | Op::ListGet, _) => declared,
        (Op::Box, _) => first,
        (Op::Select, &[_, second, _]) => first.join(type_of(second)),
        (Op::ToNum, &[_, fallback]) => {
            let exact = Type::BOOL.or(Type::INT).or(Type::EMPTY);
            (first.meet(Type::ORDERED))
                .join(when(first.overlaps(Type::BOOL.or(Type::EMPTY)), Type::NATURAL))
                .join(when(first.overlaps(Type::INT), Type::FINITE))
                .join(when(first.overlaps(Type::TEXT), Type::ORDERED))
                .join(when(!first.is_within(exact.join(Type::ORDERED)), type_of(fallback)))
        }
        (Op::Numeric, _) => (first.meet(Type::NUM))
            .join(when(first.overlaps(Type::BOOL), Type::NATURAL))
            .join(when(first.overlaps(Type::INT), Type::FINITE))
            .join(when(first.overlaps(Type::TEXT), Type::NUM))
            .join(when(!first.is_within(Type::NUM.or(Type::BOOL).or(Type::INT)), Type::NAN)),
        (Op::Same, &[_, other]) => {
            // Except for the two zeros, values of different kinds are never the same.
            let zeros = Type::NATURAL.or(Type::MINUS);
            let common = first.join(when(first.overlaps(zeros), zeros)).meet(type_of(other));
            let is_sole = first == type_of(other) && [Type::UNIT, Type::FALSE, Type::TRUE].contains(&first);
            truth(!common.is_within(Type::NAN), !(is_sole || first.is_never() || type_of(other).is_never()))
        }
        (Op::Load | Op::New | Op::Local | Op::Call, _) => first,
        (Op::Get, &[_, field]) => type_of(field),
        _ => op.info().result,
    }
}

fn is_small_mask(operand: Atom) -> bool {
    operand.as_int().is_some_and(|mask| mask >= 0 && Type::of_int(mask) == Type::SMALL)
}

fn truth(may_be_true: bool, may_be_false: bool) -> Type {
    when(may_be_true, Type::TRUE).join(when(may_be_false, Type::FALSE))
}
