//! The tests that are one file each. `testdata/README.md` says how to write them.

use irtool::ir::Rule;
use irtool::{Toolchain, testing};

use crate::support::{files, root};

#[test]
fn passes_give_their_snapshots_and_keep_behaviour() {
    testing::passes(&Toolchain::default(), root().join("testdata/passes"));
}

#[test]
fn every_pass_has_a_golden_test() {
    let texts: Vec<String> = files("passes", "ir").iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
    for pass in Toolchain::default().passes {
        let runs_it = |line: &&str| line.split([' ', '<']).any(|word| word == pass.name);
        assert!(
            texts.iter().any(|text| testing::directives(text, "opt").iter().any(runs_it)),
            "none for {}",
            pass.name
        );
    }
}

#[test]
fn programs_print_what_is_expected() {
    testing::programs(&Toolchain::default(), root().join("testdata/programs"));
}

#[test]
fn tiny_programs_print_what_is_expected() {
    testing::programs(&Toolchain::default(), root().join("testdata/tiny"));
}

#[test]
fn bril_programs_print_what_is_expected() {
    testing::programs(&Toolchain::default(), root().join("testdata/bril"));
}

#[test]
fn broken_files_give_their_errors_and_cover_every_rule() {
    let errors = testing::errors(&Toolchain::default(), root().join("testdata/errors"));
    // No file can hold another builder's id. `builder.rs` tests that rule.
    let is_tested = |rule: Rule| rule == Rule::ForeignId || errors.iter().any(|error| error.rule == Some(rule));
    let untested: Vec<_> = Rule::ALL.iter().filter(|&&rule| !is_tested(rule)).collect();
    assert!(untested.is_empty(), "{untested:?}");
}
