//! Holds each formula to the runtime's meaning: on awkward values, the solver must find the result that the runtime does.

use std::ffi::OsStr;

use irtool_ir::{Effects, Kinds, Op, Operand, Role, Symbols, Type};
use irtool_runtime::formulas::{Class, Precision, Symbolic, Term, Terms};
use irtool_runtime::{Value, ops};

use super::samples::{awkward_values, choices, show};
use super::solver::{Answer, Solver};
use crate::random::edge_values::{HALVES, NAN_ENCODINGS, SINGLES};

fn is_satisfiable(terms: &Terms, goal: Term) -> bool {
    match Solver::new(OsStr::new("z3"), 1000).unwrap().check(terms, goal, &[], &Precision::Exact).unwrap() {
        Answer::Satisfiable(_) => true,
        Answer::Unsatisfiable => false,
        Answer::Unknown => panic!("the solver gave up"),
    }
}

/// A statement about some values, which the solver must accept.
struct Example {
    description: String,
    holds: Term,
}

/// All the examples take one query. Only if that fails are they halved, to name one.
fn first_refused(examples: &[Example], accepts: &dyn Fn(&[Example]) -> bool) -> Option<String> {
    match examples {
        _ if accepts(examples) => None,
        [example] => Some(example.description.clone()),
        _ => {
            let mut halves = examples.chunks(examples.len().div_ceil(2));
            Some(halves.find_map(|half| first_refused(half, accepts)).unwrap_or("several together".into()))
        }
    }
}

/// The examples must be possible, and if the formulas are exact then nothing else may be.
fn check(terms: &Terms, examples: &[Example], is_exact: bool) {
    let accepts = |examples: &[Example]| {
        let all = terms.all(examples.iter().map(|example| example.holds));
        if is_exact { !is_satisfiable(terms, terms.not(all)) } else { is_satisfiable(terms, all) }
    };
    assert_eq!(first_refused(examples, &accepts), None);
}

fn has_formula(op: Op) -> bool {
    Terms::default().formula(op, &[Symbolic::default(), Symbolic::default(), Symbolic::default()]).is_some()
}

/// The awkward values of a type, with the limits of 32-bit integers and of singles, and the encodings of odd floats.
fn operands_of(typ: Type) -> Vec<Value> {
    let encodings = NAN_ENCODINGS.iter().step_by(3).chain(&[0x7ff0_0000_ff80_0000]).map(|bits| bits.cast_signed());
    let integers = HALVES.into_iter().chain([63, -32, -0x8000_0000, 1 << 32]).chain(encodings).map(Value::from);
    let narrow = integers.chain(SINGLES.map(Value::from)).filter(|value| value.has_type(typ));
    awkward_values(typ.without(Type::LIST)).into_iter().chain(narrow).collect()
}

/// An operation on every choice of awkward operands, with doubles or integers as its numbers.
fn examples_of(op: Op, number: Type, terms: &Terms) -> Vec<Example> {
    let pool = |operand: &Operand| match *operand {
        Operand::Of(typ) | Operand::Consumed(typ) => operands_of(typ),
        Operand::Number => awkward_values(number),
        _ => awkward_values(Type::ANY.without(Type::LIST)),
    };
    let pools: Vec<Vec<Value>> = op.info().operands.iter().map(pool).collect();
    let example = |mut values: Vec<Value>| {
        let description = format!("{op:?} of {:?}", values.iter().map(show).collect::<Vec<_>>());
        let operands: Vec<Symbolic> = values.iter().map(|value| terms.constant(value).unwrap()).collect();
        let formula = terms.formula(op, &operands).unwrap();
        let holds = match ops::eval(op, &mut values).unwrap() {
            Ok(result) => {
                let is_right = terms.identical(&formula.value, &terms.constant(&result).unwrap());
                terms.and(terms.not(formula.divides_by_zero), is_right)
            }
            Err(_) => formula.divides_by_zero,
        };
        Example { description, holds }
    };
    choices(&pools, usize::MAX).map(example).collect()
}

#[test]
fn every_formula_gives_the_result_of_the_runtime() {
    for op in Op::ALL.iter().copied().filter(|&op| has_formula(op)) {
        let takes_numbers = op.info().operands.contains(&Operand::Number);
        for &number in if takes_numbers { &[Type::INT, Type::NUM][..] } else { &[Type::NEVER] } {
            let terms = Terms::default();
            let examples = examples_of(op, number, &terms);
            assert!(examples.len() >= 2, "{op:?}");
            let makes_text = op.info().result == Type::STR;
            let is_exact = !(makes_text || (op == Op::Rem && number == Type::NUM));
            check(&terms, &examples, is_exact);
        }
    }
}

#[test]
fn every_operation_on_plain_values_has_a_formula() {
    for &op in Op::ALL {
        let info = op.info();
        let is_plain = (info.facts.effects - Effects::TRAPS).is_empty() && !info.roles.contains(&Role::Name);
        let needs_its_statement = matches!(op, Op::Cast | Op::Assume) || info.operands.is_empty();
        assert_eq!(has_formula(op), is_plain && !needs_its_statement, "{op:?}");
    }
}

#[test]
fn the_formula_of_each_type_holds_for_its_values() {
    let symbols = Symbols::default();
    let terms = Terms::default();
    let is_true = terms.payload(&terms.arbitrary("true", &[], Type::TRUE, &symbols), Class::Bool);
    let mut examples = Vec::new();
    for value in awkward_values(Type::ANY.without(Type::LIST)) {
        // The type of a constant would be decided by the runtime, so the value is hidden behind a condition.
        let other = awkward_values(Type::ANY).into_iter().find(|other| {
            let is_alike =
                [Type::BOOL, Type::INT, Type::NUM, Type::STR].map(|typ| value.has_type(typ) == other.has_type(typ));
            is_alike == [true; 4] && show(other) != show(&value)
        });
        let other = other.and_then(|other| terms.constant(&other)).unwrap_or_default();
        let hidden = terms.choose(is_true, &terms.constant(&value).unwrap(), &other);
        for typ in Kinds::all().iter().map(Type::of).flat_map(|kind| [kind, Type::ANY.without(kind)]) {
            let has_type = terms.has_type(&hidden, typ, &symbols);
            let holds = if value.has_type(typ) { has_type } else { terms.not(has_type) };
            examples.push(Example { description: format!("{} as {}", show(&value), symbols.show(typ)), holds });
        }
    }
    check(&terms, &examples, true);
}

#[test]
fn a_model_gives_back_each_value() {
    let symbols = Symbols::default();
    let terms = Terms::default();
    let values = awkward_values(Type::ANY.without(Type::LIST));
    let unknowns: Vec<Symbolic> =
        values.iter().map(|value| terms.arbitrary(&show(value), &[], Type::ANY, &symbols)).collect();
    let pinned =
        unknowns.iter().zip(&values).map(|(unknown, value)| terms.identical(unknown, &terms.constant(value).unwrap()));
    let observed: Vec<Term> = unknowns.iter().flat_map(Symbolic::terms).collect();
    let answer =
        Solver::new(OsStr::new("z3"), 1000).unwrap().check(&terms, terms.all(pinned), &observed, &Precision::Exact);
    let Answer::Satisfiable(model) = answer.unwrap() else { panic!("there is no model") };
    for (unknown, value) in unknowns.iter().zip(&values) {
        assert_eq!(show(&terms.value_in(&model, unknown).unwrap()), show(value));
    }
}
