//! Optimised loops add to a variable's string in place, and so allocate only when its buffer is full.

use irtool::blocks;
use irtool::frontends::{Pace, RunOptions};
use irtool::scratch::testing::Test;

use crate::support::{lower, ways};

/// A copy of the text in each round would show as an allocation in each.
#[test]
fn text_grows_in_place_where_an_index_is_tested_between_two_appends() {
    let tiny = "fn main() { let xs = [\"a\", \"b\"]; let s = \"\"; let i = 0;
                while i < 1000 { s = s + \",\" + xs[i % 2]; i = i + 1; } print(len(s)); }";
    let script = blocks! {
        procedures_definition(proccode: "grow", warp: "true");
        data_addtolist(LIST: "l", ITEM: "a");
        control_repeat(TIMES: 1000, SUBSTACK: {
            data_setvariableto(VARIABLE: "s", VALUE: operator_join(
                STRING1: operator_join(STRING1: data_variable(VARIABLE: "s"), STRING2: ","),
                STRING2: data_itemoflist(LIST: "l", INDEX: 1)
            ))
        });
        looks_say(MESSAGE: operator_length(STRING: data_variable(VARIABLE: "s")))
    };
    let project = Test::new(blocks!(procedures_call(proccode: "grow"))).script(script).project();
    for program in [lower("a.tiny", tiny), lower("project.json", &project.to_string())] {
        let way = ways().into_iter().rfind(|way| way.backend == "cranelift").unwrap();
        let (mut output, options) = (Vec::new(), RunOptions { pace: Pace::Turbo, ..Default::default() });
        let finished = way.compile(&program).run(&options, &mut output).unwrap();
        assert!(
            output.starts_with(b"200") && finished.allocations < 50,
            "{}: {}",
            output.escape_ascii(),
            finished.allocations
        );
    }
}

#[test]
fn text_grows_in_place_at_both_ends_and_leaves_an_older_value_alone() {
    let tiny = "let s = \"\"; let old = \"\";
                fn main() { let i = 0;
                while i < 3000 { s = \"(\" + s + \")\"; if i == 20 { old = s; } i = i + 1; } print(old); print(s); }";
    let nested = |depth: usize| "(".repeat(depth) + &")".repeat(depth);
    let way = ways().into_iter().rfind(|way| way.backend == "cranelift").unwrap();
    let mut output = Vec::new();
    let finished = way.compile(&lower("a.tiny", tiny)).run(&RunOptions::default(), &mut output).unwrap();
    assert_eq!(String::from_utf8(output).unwrap(), format!("{}\n{}\n", nested(21), nested(3000)));
    assert!(finished.allocations < 50, "{}", finished.allocations);
}
