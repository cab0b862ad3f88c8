//! The generators of random programs, and `irtool fuzz` on passes that need no plug-in.

use irtool::Toolchain;
use irtool::ir::analysis::{Analyses, Cfg, Dominators};
use irtool::ir::{Function, Module, Op, Type, verify};
use irtool::random::{Language, Options, is_generated, module, source};

use crate::command::Folder;
use crate::random::seeds;

fn modules(count: u64, options: &Options) -> Vec<Module> {
    let verified = |seed| {
        let module = module(seed, options);
        verify(&module).unwrap_or_else(|errors| panic!("seed {seed}: {errors}\n{module}"));
        module
    };
    seeds(count).map(verified).collect()
}

/// For each edge that closes a cycle, whether its target dominates its source.
fn retreating_edges(function: &Function) -> Vec<bool> {
    let mut analyses = Analyses::default();
    let (cfg, dominators) = (analyses.get::<Cfg>(function), analyses.get::<Dominators>(function));
    let order = cfg.order();
    let mut edges = Vec::new();
    for (position, &block) in order.iter().enumerate() {
        let retreating = function.successors(block).iter().filter(|target| order[..=position].contains(target));
        edges.extend(retreating.map(|&target| dominators.dominates(target, block)));
    }
    edges
}

#[test]
fn random_modules_are_valid_and_have_every_operation_and_irreducible_flow() {
    let modules = modules(1500, &Options::default());
    for &op in Op::ALL {
        let count = modules.iter().filter(|module| module.uses_any(&[op])).count();
        assert!(if is_generated(op) { count >= 3 } else { count == 0 }, "{count} modules have {op:?}");
    }
    let functions = modules.iter().flat_map(|module| module.bodies.iter());
    assert!(functions.filter(|function| retreating_edges(function).contains(&false)).count() > 20);
}

#[test]
fn the_options_leave_out_objects_and_cycles() {
    let scalar = Type::UNIT.or(Type::BOOL).or(Type::INT).or(Type::NUM);
    for module in modules(500, &Options { scalar: true, acyclic: true, ..Options::default() }) {
        for function in module.bodies.iter() {
            assert!(function.all_values().all(|value| function.type_of(value).is_within(scalar)), "{module}");
            assert!(retreating_edges(function).is_empty(), "{module}");
            assert!(function.all_statements().all(|id| function[id].named_function() != Some(function.id)));
        }
    }
}

#[test]
fn the_result_does_not_depend_on_the_number_of_processes() {
    let folder = Folder::with(&[]);
    let [one, three] =
        [1, 3].map(|jobs| folder.output(&format!("fuzz --pass gvn --backend interp --count 120 -j {jobs}")));
    assert_eq!(one, three);
    let changed: u32 = one.split_once("cse  changed").unwrap().1.trim().parse().unwrap();
    assert!(one.starts_with("no fault in 120 program(s)") && (20..120).contains(&changed), "{one}");
}

#[test]
fn a_wrong_rule_is_found_at_the_same_seed_by_any_number_of_processes() {
    let folder = Folder::with(&[("a.rules", b"halves: mul(div(add(x: int, 12345), 2), 2) => add(x, 12345)")]);
    let fuzz = |options: &str| folder.feed(&format!("fuzz --pass rewrite<file=a.rules> {options}"), b"");
    let (one, two) = (fuzz("-j 1"), fuzz("-j 2 -o bug.ir"));
    assert_eq!((one.status, two.status), (1, 1));
    assert_eq!(one.output, folder.read("bug.ir"));
    assert!(one.output.contains("; opt: --pass 'rewrite<file=a.rules>'") && one.output.lines().count() < 30, "{one:?}");

    let fault = one.errors.split_once("error: seed ").unwrap().1;
    assert!(two.errors.ends_with(fault), "{two:?}");
    let alone = fuzz(&format!("--seed {} --count 1", fault.split_once(':').unwrap().0));
    assert!(alone.errors.ends_with(fault), "{alone:?}");
}

#[test]
fn a_pass_that_changes_nothing_is_said_to_be_untested() {
    let outcome = Folder::with(&[]).feed("fuzz --pass exec:cat --count 5 --backend interp", b"");
    assert!(outcome.status == 0 && outcome.output.contains("exec:cat  changed 0"), "{outcome:?}");
    assert!(outcome.errors.contains("warning: `exec:cat` changed none of the programs"), "{outcome:?}");
}

#[test]
fn what_cannot_be_fuzzed_is_refused() {
    let folder = Folder::with(&[("bad.rules", b"a: ad(x, 0) => x"), ("seed0.ir", b"mine")]);
    for (options, status, words) in [
        ("--pass fodl", 2, "did you mean `fold`?"),
        ("--backend none", 2, "there is no back end"),
        ("--language tiny --scalar", 2, "apply only to --language ir"),
        ("--count 0", 2, "--count"),
        ("--seed 18446744073709551615", 2, "does not fit"),
        ("-o bug.irb", 2, "a golden test is text"),
        ("--pass rewrite<file=bad.rules> -o bad.rules", 2, "would be lost"),
        ("--pass rewrite<file=bad.rules>", 1, "bad.rules:1:4: there is no operation `ad`"),
        ("--pass exec:./missing", 1, "cannot run ./missing"),
        ("--write-programs .", 1, "seed0.ir: it exists, with other contents"),
    ] {
        let outcome = folder.feed(&format!("fuzz {options}"), b"");
        assert!(outcome.status == status && outcome.errors.contains(words), "{options}: {outcome:?}");
        assert_eq!(outcome.output, "", "{options}");
    }
    assert_eq!(folder.read("seed0.ir"), "mine");
}

#[test]
fn source_programs_are_repeatable_and_are_accepted_without_a_warning() {
    let toolchain = Toolchain::default();
    for language in [Language::Tiny, Language::Scratch] {
        for seed in seeds(60) {
            let [first, second] = [(); 2].map(|()| source(language, seed, &Options::default()));
            assert!(first.bytes == second.bytes, "{}", first.name);
            let program = toolchain.load(&first, None).unwrap_or_else(|error| panic!("{}: {error:#}", first.name));
            assert_eq!(toolchain.warnings(&program.module), [""; 0], "{}", first.name);
        }
    }
}

#[test]
fn a_wrong_rule_is_found_in_each_source_language() {
    let folder = Folder::with(&[("a.rules", b"wrong: add(x: num, y) => sub(x, y)")]);
    for language in ["tiny", "scratch"] {
        let line =
            format!("fuzz --language {language} --backend interp --pass inline-primitives,rewrite<file=a.rules>");
        let outcome = folder.feed(&line, b"");
        assert!(outcome.status == 1 && outcome.output.starts_with("; | the pass `rewrite`"), "{outcome:?}");
    }
}

#[test]
fn programs_are_written_to_a_folder() {
    let folder = Folder::with(&[]);
    for _ in 0..2 {
        folder.output("fuzz --scalar --seed 5 --count 2 --write-programs made/here");
    }
    assert_eq!(folder.path("made/here").read_dir().unwrap().count(), 2);
    assert_eq!(
        folder.read("made/here/seed6.ir"),
        module(6, &Options { scalar: true, ..Options::default() }).to_string()
    );
}
