//! Runs every built-in rule on awkward values, and compares both of its sides by the runtime's definitions.

use irtool_ir::{Const, Symbols};

use super::{Binding, Rule, Rules};

fn awkward_values(symbols: &mut Symbols) -> Vec<Const> {
    let integers = [0, 1, -1, 2, 3, 4, -4, 7, -7, 255, 1 << 47, -(1 << 47), (1 << 53) + 1, i64::MAX, i64::MIN];
    let large = [(1_u64 << 47) as f64, (1_u64 << 53) as f64, f64::MAX, f64::INFINITY, 2_f64.powi(1023)];
    let magnitudes = [0.0, 0.5, 1.0, 2.5, 3.0, 4.0, 5e-324, f64::MIN_POSITIVE].into_iter().chain(large);
    let doubles = magnitudes.flat_map(|size| [size, -size]).chain([f64::NAN]);
    let texts = ["", "a", "12", "longer than a key"].map(|text| Const::Str(symbols.intern_str(text)));
    let others = [Const::Unit, Const::Bool(false), Const::Bool(true)];
    integers.map(Const::Int).into_iter().chain(doubles.map(Const::num)).chain(texts).chain(others).collect()
}

/// Returns how often the rule applied, or else the values on which its two sides differ.
fn try_on_awkward_values(rule: &Rule) -> Result<usize, Vec<Const>> {
    let mut symbols = Symbols::default();
    let awkward = awkward_values(&mut symbols);
    let variables = rule.variables.len() as u32;
    let mut applications = 0;
    for number in 0..awkward.len().pow(variables) {
        let digit = |position| awkward[number / awkward.len().pow(position) % awkward.len()];
        let values: Vec<Const> = (0..variables).map(digit).collect();
        let bindings: Vec<Binding> = values.iter().map(|&value| Binding { value, range: None }).collect();
        let Some(sides) = rule.try_on(&bindings, &mut symbols) else { continue };
        if sides.pattern != sides.replacement {
            return Err(values);
        }
        applications += 1;
    }
    Ok(applications)
}

#[test]
fn every_built_in_rule_applies_and_keeps_the_result() {
    for rule in Rules::built_in().all() {
        let outcome = try_on_awkward_values(rule);
        assert!(matches!(outcome, Ok(1..)), "`{}` with {:?}: {outcome:?}", rule.name, rule.variables);
    }
}

#[test]
fn classic_wrong_rules_are_caught() {
    let wrong = "
        minus-zero:  add(x, 0.0) => x
        not-nan:     eq(x, x) => true
        infinity:    sub(x: num, x) => 0.0
        signed:      div(x, #c) => shift_right(x, log2(#c))
        least:       lt(x: int, add(x, 1)) => true
        rounding:    div(x: num, #c) => mul(x, div(1.0, #c))";
    for rule in Rules::parse(wrong).unwrap().all() {
        assert!(try_on_awkward_values(rule).is_err(), "`{}` passes", rule.name);
    }
}

#[test]
fn an_error_names_its_place_and_cause() {
    for (text, error) in [
        ("a: ad(x, 0) => x", "1:4: there is no operation `ad`; did you mean `add`?"),
        ("a: add(x) => x", "1:9: `add` takes 2 operand(s), and has 1"),
        ("\r\na: add(x, 0) => y", "2:17: the pattern has no variable `y`"),
        ("a: add(x: integer, 0) => x", "1:11: there is no type `integer`"),
        ("a: list_len(x) => 0", "1:4: a rule cannot use `list_len`: it depends on more than its operands' values"),
        (
            "a: add(x, y) => x if eq(y, 0)",
            "1:25: a condition needs a constant: match `#y`, or use `lowest(y)` or `highest(y)`",
        ),
        ("add(x, 0) => x", "1:4: expected `:` after the rule's name, and found `(`"),
        ("a: add(x, 0) =>\n", "1:16: expected an expression, but the file ends"),
        ("\u{feff}a: ad(x, 0) => x", "1:4: there is no operation `ad`; did you mean `add`?"),
        ("a: add(x, 1) => x if 3", "1:22: a condition must be true or false, such as `gt(#c, 0)`"),
        (
            "a: or(or(or(or(or(or(or(or(or(x, 1), 2), 3), 4), 5), 6), 7), 8), 9) => x",
            "1:28: a pattern may have at most 8 commutative operations",
        ),
        ("# note", "1:1: expected a rule's name, and found `#`; a comment starts with `;`"),
        ("a: add(x, 9223372036854775808) => x", "1:11: 9223372036854775808 does not fit an `int`"),
    ] {
        assert_eq!(Rules::parse(text).err().unwrap().to_string(), error);
    }
}
