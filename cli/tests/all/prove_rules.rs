//! `irtool prove` on rewrite rules. With `--samples 0`, every verdict is the solver's.

use irtool::passes::rules::Rules;

use crate::command::{Folder, Outcome};
use crate::support::root;

fn prove(rules: &str, options: &str) -> Outcome {
    Folder::with(&[("my.rules", rules.as_bytes())]).feed(&format!("prove my.rules {options}"), b"")
}

fn subjects<'a>(output: &'a str, verdict: &str) -> Vec<&'a str> {
    let lines = output.lines().filter_map(|line| line.strip_prefix(verdict)?.strip_prefix(": "));
    lines.map(|rest| rest.split([':', ',']).next().unwrap()).collect()
}

#[test]
fn every_built_in_rule_is_proved() {
    let rules = std::fs::read_to_string(root().join("passes/src/rules/built_in.rules")).unwrap();
    let Outcome { status, output, errors } = prove(&rules, "--samples 0 --strict");
    assert_eq!(status, 0, "{output}{errors}");
    let names: Vec<&str> = Rules::built_in().all().iter().map(|rule| rule.name.as_str()).collect();
    assert_eq!(subjects(&output, "proved"), names);
}

/// Each wrong rule, and its simplest counterexample.
const WRONG: [(&str, &str); 12] = [
    ("minus-zero: add(x, 0.0) => x", "x = -0.0\n  before: 0.0\n  after: -0.0"),
    ("zero-minus: sub(0.0, x) => neg(x)", "x = 0.0\n  before: 0.0\n  after: -0.0"),
    ("not-nan: eq(x, x) => true", "x = nan\n  before: false\n  after: true"),
    ("infinity: sub(x: ordered, x) => 0.0", "x = inf\n  before: nan\n  after: 0.0"),
    ("least: lt(neg(x), 0) => gt(x, 0)", "x = -9223372036854775808\n  before: true\n  after: false"),
    ("overflow: lt(x: int, add(x, 1)) => true", "x = 9223372036854775807\n  before: false\n  after: true"),
    ("signed-division: div(x, 2) => shift_right(x, 1)", "x = -1\n  before: 0\n  after: -1"),
    ("signed-remainder: rem(x, 2) => bit_and(x, 1)", "x = -1\n  before: -1\n  after: 1"),
    ("lost-trap: div(0, x) => 0", "x = 0\n  before: traps: division by zero\n  after: 0"),
    ("wrong-class: mul(x, 0.0) => 0", "x = 0.0\n  before: 0.0\n  after: 0"),
    ("ill-typed: neg(x) => mul(x, -1)", "x = 0.0\n  before: -0.0\n  after: gives `mul` an operand of the wrong type"),
    (
        "wide: to_int(to_num(x: int, 0.0)) => x",
        "x = 9007199254740993\n  before: 9007199254740992\n  after: 9007199254740993",
    ),
];

#[test]
fn classic_wrong_rules_are_refuted_with_arguments() {
    let rules: Vec<&str> = WRONG.iter().map(|&(rule, _)| rule).collect();
    let difference =
        |(rule, shown): (&str, &str)| format!("differs: {}, with {shown}\n", rule.split(':').next().unwrap());
    let expected = WRONG.map(difference).concat() + "0 proved, 12 different\n";
    for options in ["--samples 0", "--samples 128"] {
        let Outcome { status, output, errors } = prove(&rules.join("\n"), options);
        assert_eq!(
            (status, output, errors.as_str()),
            (1, expected.clone(), "error: found a difference in 12 rule(s)\n")
        );
    }
}

#[test]
fn wrong_rules_of_several_variables_are_refuted_too() {
    let rules = "unordered: not(lt(x, y)) => ge(x, y)
                 any-amount: gt(add(x, #c), x) => true if gt(#c, 0)
                 any-power: div(x, #c) => shift_right(x, log2(#c))
                 rounding: add(add(x, #a), #b) => add(x, add(#a, #b))";
    for options in ["--samples 0", "--samples 128"] {
        let output = prove(rules, options).output;
        assert_eq!(subjects(&output, "differs"), ["unordered", "any-amount", "any-power", "rounding"], "{output}");
    }
}

#[test]
fn the_solver_finds_what_no_awkward_value_shows() {
    let output = prove("needle: eq(mul(x, 3), 1) => false", "--samples 128").output;
    assert!(output.starts_with("differs: needle, with x = -6148914691236517205\n"), "{output}");
}

#[test]
fn a_rule_must_hold_for_every_range_that_holds_its_variable() {
    let rules = "right: lt(x: int, 0) => false if ge(lowest(x), 0)
                 wrong: lt(x: int, 0) => false if ge(highest(x), 0)
                 of-doubles: abs(x) => x if ge(lowest(x), 0)";
    let output = prove(rules, "--samples 128").output;
    assert_eq!(subjects(&output, "proved"), ["right", "of-doubles"], "{output}");
    assert!(output.contains("differs: wrong, with x = -") && output.contains(" in the range ["), "{output}");
}

#[test]
fn an_intrinsic_has_a_result_for_its_whole_domain_and_no_more() {
    let rules = "top-power: lt(#c, 4611686018427387904) => true if ge(log2(#c), 0)
                 positive: gt(#c, 0) => true if ge(log2(#c), 0)
                 exponent: shift_right(#c, 0) => 1 if eq(log2(#c), 0)
                 top: lt(#c, 4.49423283715579e307) => true if gt(exact_reciprocal(#c), 0.0)
                 bottom: lt(#c, -2.2250738585072014e-308) => true if lt(exact_reciprocal(#c), 0.0)
                 within: le(abs(#c), 4.49423283715579e307) => true if ne(exact_reciprocal(#c), 0.0)
                 quarter: neg(#c) => 4.0 if eq(exact_reciprocal(#c), -0.25)";
    let output = prove(rules, "--samples 0").output;
    assert_eq!(subjects(&output, "proved"), ["positive", "exponent", "within", "quarter"], "{output}");
    assert_eq!(subjects(&output, "differs"), ["top-power", "top", "bottom"], "{output}");
}

#[test]
fn rules_may_use_bits_encodings_and_hexadecimal_constants() {
    let rules = "low-byte: sign_extend(bit_and(x, 0xfe), 8) => bit_and(sign_extend(x, 8), -0x2)
                 turn: rotate32(x, 32) => bit_and(x, 0xFFFFFFFF)
                 ones: count_ones(bit_xor(x, 0xffffffffffffffff)) => count_ones(x)
                 twice: to_single(from_bits32(x)) => from_bits32(x)
                 payload: to_bits(from_bits(x)) => x
                 any-type: select(x: str, y: list, true) => x";
    let Outcome { output, .. } = prove(rules, "--samples 0");
    assert_eq!(subjects(&output, "proved"), ["low-byte", "turn", "twice", "any-type"], "{output}");
    assert_eq!(subjects(&output, "differs"), ["ones", "payload"], "{output}");
}

#[test]
fn what_is_undecided_is_named_and_fails_only_a_strict_proof() {
    let rules = "never: add(x: str, 1) => x
                 strings: concat(concat(x, y), z) => concat(x, concat(y, z))
                 hard: add(mul(div(x: int, y), y), rem(x, y)) => x";
    let Outcome { status, output, .. } = prove(rules, "--effort 1");
    assert_eq!((status, subjects(&output, "undecided")), (0, vec!["never", "strings", "hard"]), "{output}");
    for reason in ["it never applies", "a run does not confirm it", "the solver gave up at --effort 1"] {
        assert!(output.contains(reason), "{output}");
    }
    let Outcome { status, errors, .. } = prove("never: add(x: str, 1) => x", "--strict");
    assert_eq!((status, errors.as_str()), (1, "error: could not decide 1 rule(s)\n"));
}

#[test]
fn a_bad_file_of_rules_is_an_error_with_its_place() {
    assert_eq!(prove("\u{feff}a: add(x, 0) => x\r\n", "--strict").output, "proved: a\n1 proved\n");
    assert_eq!(
        prove("a: add(x) => x", "--strict").errors,
        "error: my.rules:1:9: `add` takes 2 operand(s), and has 1\n"
    );
    assert_eq!(prove("; nothing\n", "--strict").errors, "error: my.rules: the file has no rule\n");
}

#[test]
fn without_the_solver_the_command_says_how_to_get_it() {
    for solver in ["./missing", "true"] {
        let Outcome { status, output, errors } = prove("a: add(x, 0) => x", &format!("--solver {solver}"));
        assert!(status == 1 && output.is_empty() && errors.contains("pip install z3-solver"), "{errors}");
    }
}

#[test]
fn an_answer_after_an_error_of_the_solver_is_no_proof() {
    let solver =
        "#!/bin/sh\n[ $1 = --version ] && echo 'Z3 version 1' || printf '(error \"no such sort\")\\nunsat\\n'\n";
    let folder = Folder::with(&[("my.rules", b"a: add(x, 0) => x"), ("text", solver.as_bytes())]);
    let outcome = folder.shell("install text broken && irtool prove my.rules --solver ./broken");
    assert!(outcome.status == 1 && outcome.output.is_empty() && outcome.errors.contains("no such sort"), "{outcome:?}");
}
