//! What types a statement's operands must have, and what type its result then has.
//!
//! The verifier checks by these rules and the `types` pass predicts by them, so a prediction is a proof.

use smallvec::SmallVec;

use crate::doubles::{self, Double, when};
use crate::{Atom, Const, Effects, Function, Op, Operand, Place, Rhs, SSADef, Statement, Symbol, Symbols, Type};

/// What a statement asks of one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Value {
        typ: Type,
        /// Whether it may stay in its own representation, and need not take that of `typ`.
        any_repr: bool,
        /// Whether the statement takes over a reference to it.
        given: bool,
    },
    /// A symbol of the kind that the table names.
    Symbol(Operand),
}

impl Expected {
    fn lent(typ: Type) -> Expected {
        Expected::Value { typ, any_repr: false, given: false }
    }

    fn given(typ: Type) -> Expected {
        Expected::Value { typ, any_repr: false, given: true }
    }

    pub fn is_given(self) -> bool {
        matches!(self, Expected::Value { given: true, .. })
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
            Statement::Def(def) => return statement.operands().map(|_| Expected::given(def.typ)).collect(),
            Statement::Jump(_) => return SmallVec::new(),
            Statement::Assign(slot, _) => Expected::given(self.function.slots[*slot].typ),
            Statement::Branch(..) => Expected::lent(Type::BOOL),
            Statement::Switch(..) => Expected::lent(Type::INT),
            Statement::Return(_) => Expected::given(self.symbols.funcs[self.function.id].signature.result),
            Statement::Trap(_) => Expected::lent(Type::STR),
        };
        smallvec::smallvec![sole]
    }

    fn expected_by(self, op: Op, operands: &[Atom]) -> SmallVec<[Expected; 4]> {
        let symbol = operands.iter().find_map(|operand| operand.as_symbol());
        let mut expected = SmallVec::new();
        for &operand in op.info().operands {
            match (operand, symbol) {
                (Operand::Of(typ), _) => expected.push(Expected::lent(typ)),
                (Operand::Given(typ), _) => expected.push(Expected::given(typ)),
                (Operand::Anything | Operand::AnythingGiven, _) => expected.push(Expected::Value {
                    typ: Type::ANY,
                    any_repr: true,
                    given: operand == Operand::AnythingGiven,
                }),
                (Operand::Number, _) => {
                    // A `never` stands for either kind, so the first operand that has a kind decides.
                    let decider = operands.iter().find(|&&atom| !self.function.type_of(atom).is_never());
                    let integral = decider.is_some_and(|&atom| self.is_int(atom));
                    expected.push(Expected::lent(if integral { Type::INT } else { Type::NUM }));
                }
                (Operand::Holder, Some(Symbol::Field(field))) => {
                    expected.push(Expected::lent(Type::record(self.symbols.fields[field].shape)));
                }
                (Operand::Holder, _) => expected.push(Expected::lent(Type::ANY)),
                (Operand::Stored, _) => {
                    let place = symbol.and_then(Place::named_by);
                    expected.push(Expected::given(place.map_or(Type::ANY, |place| self.symbols.cell(place).typ)));
                }
                (Operand::ParentFrame, _) => {
                    let child = if let Some(Symbol::Func(child)) = symbol { child } else { self.function.id };
                    expected.push(Expected::lent(self.symbols.frame_type(self.symbols.funcs[child].parent)));
                }
                (Operand::Values, _) => expected.resize(operands.len().max(expected.len()), Expected::lent(Type::ANY)),
                (Operand::Arguments, Some(Symbol::Shape(shape))) => {
                    let fields = self.symbols.required_fields(shape);
                    expected.extend(fields.map(|field| Expected::given(self.symbols.fields[field].cell.typ)));
                }
                (Operand::Arguments, _) => {
                    let params = symbol.and_then(|callee| self.symbols.signature(callee)).map(|s| s.params.iter());
                    expected.extend(params.into_iter().flatten().map(|&typ| Expected::lent(typ)));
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

    /// As [`Scope::result_type`], for other types of the operands. It is monotone in them.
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

    /// The effects of one use of an operation. A call of one of the module's functions may do anything, though only
    /// `yield` itself has `YIELDS`: ask `CallGraph::yielding` about a call.
    pub fn effects(self, op: Op, operands: &[Atom]) -> Effects {
        match (op, operands) {
            (Op::Div | Op::Rem, &[first, _]) if !self.is_int(first) => Effects::empty(),
            (Op::Div | Op::Rem, &[_, Atom::Const(Const::Int(divisor))]) if divisor != 0 => Effects::empty(),
            (Op::Call, &[Atom::Symbol(Symbol::Extern(id)), ..]) => self.symbols.externs[id].effects,
            (Op::Load | Op::Get, _) if Place::accessed_by(op, operands).is_some_and(|p| self.symbols.is_const(p)) => {
                Effects::empty()
            }
            _ => op.info().effects,
        }
    }
}

/// For a symbol, `type_of` gives the type of what a load or call of it gives.
pub(crate) fn result_type(op: Op, operands: &[Atom], declared: Type, type_of: impl Fn(Atom) -> Type) -> Type {
    let first = operands.first().map_or(Type::NEVER, |&atom| type_of(atom));
    match (op, operands) {
        (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Neg, _) if first.overlaps(Type::INT) => Type::INT,
        (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem, &[a, b]) => {
            let [left, right] = [a, b].map(|atom| Double { typ: type_of(atom), constant: atom.as_num() });
            doubles::binary(op, left, right, a == b)
        }
        (Op::Neg | Op::Abs | Op::Floor | Op::Ceil | Op::Round | Op::Sqrt, _) => doubles::unary(op, first),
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
        (Op::Same, &[_, other]) => {
            // But for the two zeros, values of different kinds are never the same.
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

fn truth(may_be_true: bool, may_be_false: bool) -> Type {
    when(may_be_true, Type::TRUE).join(when(may_be_false, Type::FALSE))
}
