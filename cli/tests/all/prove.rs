//! `irtool prove` on functions.

use std::path::Path;

use crate::command::{Folder, Outcome};
use crate::support::{files, root};

/// Each file of testdata/prove has two modules, the second after a line `; after`, and the whole expected output.
///
/// With `--samples 0`, every difference is the solver's. The samples must then change no verdict.
#[test]
fn pairs_of_modules_get_their_verdicts() {
    let mut failures = String::new();
    for path in files("prove", "pair") {
        let text = std::fs::read_to_string(&path).unwrap();
        let (before, after) = text.split_once("; after\n").unwrap();
        let folder = Folder::with(&[("a.ir", before.as_bytes()), ("b.ir", after.as_bytes())]);
        let expected: String =
            text.lines().filter_map(|line| line.strip_prefix(";> ")).map(|line| format!("{line}\n")).collect();
        let by_solver = folder.feed("prove a.ir b.ir --samples 0", b"");
        let by_both = folder.feed("prove a.ir b.ir", b"");
        let status = i32::from(expected.contains("differs: "));
        let is_right =
            |outcome: &Outcome| outcome.status == status && outcome.output.lines().last() == expected.lines().last();
        if !(is_right(&by_solver) && is_right(&by_both) && by_both.output == expected) {
            failures +=
                &format!("{path:?}\n{}{}with no samples:\n{}", by_both.output, by_both.errors, by_solver.output);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn prove_pass(pass: &str, path: &Path) -> Outcome {
    let mut command = Folder::with(&[]).command("prove --effort 2 --samples 16 --pass");
    Outcome::of(command.arg(pass).arg(path).current_dir(root()).output().unwrap())
}

#[test]
fn no_scalar_pass_changes_the_behaviour_of_its_golden_tests() {
    for pass in [
        "fold",
        "rewrite",
        "sccp",
        "cse",
        "narrow",
        "thread-jumps",
        "ranges",
        "select",
        "simplify-cfg",
        "dce",
        "integers",
    ] {
        let is_own = |path: &&std::path::PathBuf| {
            path.file_name().unwrap().to_str().unwrap().starts_with(&pass.replace('-', "_"))
        };
        let outcomes: Vec<Outcome> =
            files("passes", "ir").iter().filter(is_own).map(|path| prove_pass(pass, path)).collect();
        assert!(outcomes.iter().all(|outcome| outcome.status == 0), "{pass}: {outcomes:?}");
        let is_proved = |outcome: &Outcome| outcome.output.contains("proved: ") || outcome.output.contains("bounded: ");
        assert!(outcomes.iter().any(is_proved), "{pass}: {outcomes:?}");
    }
}

/// The interpreter is the judge here: a function that it has seen differ must not be proved by the solver alone.
#[test]
fn a_random_function_with_a_visible_mutation_is_never_proved() {
    const MUTATIONS: [(&str, &str); 6] = [
        ("= add ", "= sub "),
        ("= lt ", "= le "),
        ("= and ", "= or "),
        ("= eq ", "= ne "),
        (" 0\n", " 1\n"),
        ("true", "false"),
    ];
    let subjects = |outcome: Outcome, verdict: &str| -> Vec<String> {
        let lines = outcome.output.lines().filter_map(|line| line.strip_prefix(verdict));
        lines.map(|rest| rest.split(',').next().unwrap().to_owned()).collect()
    };
    let mut seen = 0;
    let mut refuted = 0;
    for seed in 0..40 {
        let text = irtool::random::module(seed, &Default::default()).to_string();
        let places =
            MUTATIONS.iter().flat_map(|&(old, new)| text.match_indices(old).map(move |(at, _)| (at, old, new)));
        let Some((at, old, new)) = fastrand::Rng::with_seed(seed).choice(places.collect::<Vec<_>>()) else { continue };
        let mutant = [&text[..at], new, &text[at + old.len()..]].concat();
        let folder = Folder::with(&[("a.ir", text.as_bytes()), ("b.ir", mutant.as_bytes())]);
        let different = subjects(folder.feed("prove a.ir b.ir --effort 1", b""), "differs: ");
        if !different.is_empty() {
            let by_solver = folder.feed("prove a.ir b.ir --effort 1 --samples 0", b"");
            seen += 1;
            refuted += usize::from(by_solver.output.contains("differs: "));
            assert!(subjects(by_solver, "proved: ").iter().all(|name| !different.contains(name)), "seed {seed}");
        }
    }
    assert!(seen >= 8 && 2 * refuted >= seen, "the solver has refuted {refuted} of {seen}");
}

#[test]
fn a_wrong_pass_is_refuted_in_each_program_of_a_folder() {
    let half = |name: &str| format!("func @{name}(%x: int) -> int {{\n %0: int = div %x, 2\n return %0\n}}\n");
    let folder = Folder::with(&[
        ("a.ir", half("a").as_bytes()),
        ("b.ir", half("b").as_bytes()),
        ("shift.rules", b"shift: div(x, 2) => shift_right(x, 1)"),
    ]);
    let Outcome { status, output, .. } = folder.feed("prove . --pass rewrite<file=shift.rules>", b"");
    let difference =
        |name| format!("differs: ./{name}.ir: @{name}, with %x = -1\n  before: returns 0\n  after: returns -1\n");
    assert_eq!((status, output), (1, difference("a") + &difference("b") + "0 proved, 2 different\n"));
    assert_eq!(folder.feed("prove - --pass fold", half("a").as_bytes()).output, "0 proved, 1 unchanged\n");
}

#[test]
fn a_difference_beyond_the_bound_needs_a_larger_one() {
    let count = |last: i64| {
        format!(
            "func @f(%n: int) -> int {{
            entry: jump head
            head: %i: int = phi [entry: 0], [head: %next]
                %next: int = add %i, 1
                %more: bool = lt %next, %n
                branch %more, head, done
            done: %is_late: bool = eq %i, 10
                %result: int = select {last}, 0, %is_late
                return %result
            }}"
        )
    };
    let folder = Folder::with(&[("a.ir", count(1).as_bytes()), ("b.ir", count(2).as_bytes())]);
    let bounded = "bounded: @f: proved for runs that loop or recurse at most 9 time(s)\n0 proved, 1 bounded\n";
    assert_eq!(folder.output("prove a.ir b.ir --unroll 9 --strict"), bounded);
    assert!(folder.feed("prove a.ir b.ir --unroll 10", b"").output.starts_with("differs: @f, with %n = 11\n"));
}

#[test]
fn nested_functions_are_lowered_first_with_a_note() {
    let program = b"fn main() { let n = 2 + 3; fn inner() { return n; } print(inner()); }";
    let Outcome { status, errors, .. } =
        Folder::with(&[("a.tiny", program)]).feed("prove a.tiny --pass dce --effort 1", b"");
    assert!(status == 0 && errors.starts_with("note: a.tiny: the pass `closures` lowers"), "{errors}");
}

#[test]
fn bad_usage_and_bad_input_are_told_apart() {
    let named = |name: &str| format!("func @{name}() -> unit {{\n return\n}}\n");
    let folder = Folder::with(&[("a.ir", named("a").as_bytes()), ("b.ir", named("b").as_bytes()), ("c.rules", b"")]);
    for (line, status, message) in [
        ("a.ir", 2, "give two programs"),
        ("a.ir b.ir a.ir", 2, "give two programs"),
        ("a.ir c.rules", 2, "give two programs"),
        ("c.rules --pass fold", 2, "give two programs"),
        ("a.ir --pass flod", 2, "did you mean `fold`?"),
        ("a.ir missing.ir", 1, "missing.ir"),
        ("a.ir b.ir", 1, "a.ir and b.ir have no function of the same name"),
    ] {
        let outcome = folder.feed(&format!("prove {line}"), b"");
        assert!(outcome.status == status && outcome.errors.contains(message), "{line}: {outcome:?}");
    }
}
