//! On the real clock, a Scratch script that runs without screen refresh is cut off so that everything else can go on.

use std::time::Duration;

use irtool::frontends::Pace;
use irtool::runtime::{HeapCounts, TIME_SLICE};
use irtool::scratch::Player;
use irtool::scratch::testing::{Part, Test, TestBlock};
use irtool::{Toolchain, blocks};

use crate::command::{Folder, backends};
use crate::embedding::{players, said, source};

fn set_flag() -> Vec<TestBlock> {
    blocks! { event_whenflagclicked(); data_setvariableto(VARIABLE: "flag", VALUE: 1) }
}

fn stop_on_flag() -> Vec<TestBlock> {
    blocks!(control_if(CONDITION: data_variable(VARIABLE: "flag"), SUBSTACK: { control_stop(STOP_OPTION: "this script") }))
}

fn around(mut c_block: Vec<TestBlock>, body: Vec<TestBlock>) -> Vec<TestBlock> {
    c_block[0].parts.push(("SUBSTACK", Part::Blocks(body)));
    c_block
}

/// A loop whose count is not known until it runs.
fn long_loop(body: Vec<TestBlock>) -> Vec<TestBlock> {
    around(blocks!(control_repeat(TIMES: operator_random(FROM: 1e14, TO: 2e14))), body)
}

fn define(name: &str, body: Vec<TestBlock>) -> Vec<TestBlock> {
    [blocks!(procedures_definition(proccode: name, warp: "true")), body].concat()
}

fn without_refresh(body: Vec<TestBlock>) -> Test {
    let definition = [blocks!(procedures_definition(proccode: "fast %s", warp: "true")), body].concat();
    Test::new(blocks! { procedures_call(proccode: "fast %s", x: 0); looks_say(MESSAGE: "out") }).script(definition)
}

#[test]
fn a_loop_without_refresh_that_waits_for_another_script_is_cut_off() {
    let test = without_refresh(blocks!(control_repeat_until(CONDITION: data_variable(VARIABLE: "flag"))))
        .script(blocks! { event_whenflagclicked(); data_setvariableto(VARIABLE: "flag", VALUE: 1) });
    for mut player in players(&test, &[], Pace::RealTime) {
        assert_eq!([player.step(), player.step()].map(|events| said(events.unwrap())).concat(), ["out"]);
    }
}

/// Runs frames until something is said.
fn first_words(player: &mut Player) -> Vec<String> {
    (0..200).map(|_| said(player.step().unwrap())).find(|words| !words.is_empty()).unwrap_or_default()
}

#[test]
fn a_loop_is_cut_off_whatever_it_waits_for() {
    let waiting = [
        blocks!(control_repeat(TIMES: 999_999_999_999.0, SUBSTACK: {
            control_if(CONDITION: data_variable(VARIABLE: "flag"), SUBSTACK: { control_stop(STOP_OPTION: "this script") })
        })),
        // The other script also turns the counter from a number into text.
        blocks!(control_repeat_until(CONDITION: operator_equals(OPERAND1: data_variable(VARIABLE: "flag"), OPERAND2: "go"), SUBSTACK: {
            control_if(CONDITION: operator_lt(OPERAND1: data_variable(VARIABLE: "flag"), OPERAND2: 1e300), SUBSTACK: {
                data_setvariableto(VARIABLE: "flag", VALUE: operator_multiply(NUM1: data_variable(VARIABLE: "flag"), NUM2: 1))
            })
        })),
    ];
    for body in waiting {
        let other = blocks! { event_whenflagclicked(); data_setvariableto(VARIABLE: "flag", VALUE: "go") };
        for mut player in players(&without_refresh(body).script(other), &[], Pace::RealTime) {
            assert_eq!(first_words(&mut player), ["out"]);
        }
    }
}

#[test]
fn two_loops_without_refresh_can_wait_for_each_other() {
    let wait_for = |turn: f64| {
        blocks!(control_repeat(TIMES: 999_999_999_999.0, SUBSTACK: {
            control_if(CONDITION: operator_equals(OPERAND1: data_variable(VARIABLE: "turn"), OPERAND2: turn), SUBSTACK: {
                data_changevariableby(VARIABLE: "turn", VALUE: 1)
            });
            control_if(CONDITION: operator_gt(OPERAND1: data_variable(VARIABLE: "turn"), OPERAND2: 1), SUBSTACK: {
                control_stop(STOP_OPTION: "this script")
            })
        }))
    };
    let definition = [blocks!(procedures_definition(proccode: "other", warp: "true")), wait_for(1.0)].concat();
    let test = without_refresh(wait_for(0.0))
        .script(definition)
        .script(blocks! { event_whenflagclicked(); procedures_call(proccode: "other") });
    for mut player in players(&test, &[], Pace::RealTime) {
        assert_eq!(first_words(&mut player), ["out"]);
    }
}

#[test]
fn a_recursion_without_refresh_that_waits_for_another_script_is_cut_off() {
    let waiting = blocks!(control_if(CONDITION: operator_not(OPERAND: data_variable(VARIABLE: "flag")), SUBSTACK: {
        procedures_call(proccode: "fast %s", x: 0)
    }));
    // A custom block that can yield keeps its calls on the heap, and not on the stack.
    let may_yield =
        blocks!(control_if(CONDITION: data_variable(VARIABLE: "flag"), SUBSTACK: { control_wait(DURATION: 0) }));
    for body in [waiting.clone(), [waiting, may_yield].concat()] {
        for mut player in players(&without_refresh(body).script(set_flag()), &[], Pace::RealTime) {
            assert!(said(player.step().unwrap()).is_empty());
            std::thread::sleep(TIME_SLICE + Duration::from_millis(10));
            assert_eq!(first_words(&mut player), ["out"]);
        }
    }
}

#[test]
fn inner_loops_and_long_calls_are_cut_off_too() {
    let in_a_loop = without_refresh(long_loop([blocks!(procedures_call(proccode: "inner")), stop_on_flag()].concat()))
        .script(define("inner", long_loop(stop_on_flag())));

    let deeper = || blocks!(procedures_call(proccode: "fast %s", x: operator_add(NUM1: argument_reporter_string_number(VALUE: "x"), NUM2: 1)));
    let if_shallow = blocks!(control_if(CONDITION: operator_lt(OPERAND1: argument_reporter_string_number(VALUE: "x"), OPERAND2: 60)));
    let branching = without_refresh([stop_on_flag(), around(if_shallow, [deeper(), deeper()].concat())].concat());

    // Each custom block calls the next twice, so there is neither a loop nor a recursion.
    let call = |level: usize| blocks!(procedures_call(proccode: (format!("level {level}"))));
    let doubling = (0..60).fold(without_refresh(call(0)), |test, level| {
        test.script(define(&format!("level {level}"), [stop_on_flag(), call(level + 1), call(level + 1)].concat()))
    });

    for test in [in_a_loop, branching, doubling] {
        for mut player in players(&test.script(set_flag()), &[], Pace::RealTime) {
            assert_eq!(first_words(&mut player), ["out"]);
        }
    }
}

#[test]
fn a_script_that_is_cut_off_sees_the_embedder_s_writes_and_frees_all_when_it_is_stopped() {
    let grow = blocks! {
        data_setvariableto(VARIABLE: "text", VALUE: operator_join(STRING1: argument_reporter_string_number(VALUE: "x"), STRING2: "?"))
    };
    let test = without_refresh(blocks!(procedures_call(proccode: "hold %s", x: operator_join(STRING1: "a text on the heap ", STRING2: sensing_answer()))))
        .script(define("hold %s", long_loop([grow, stop_on_flag()].concat())));
    let before = HeapCounts::now().live();
    for mut player in players(&test, &[("Stage", "flag")], Pace::RealTime) {
        assert!(said(player.step().unwrap()).is_empty());
        player.click_flag();
        assert!(said(player.step().unwrap()).is_empty());
        player.set_variable("Stage", "flag", 1.0).unwrap();
        assert_eq!(first_words(&mut player), ["out"]);
    }
    assert_eq!(HeapCounts::now().live(), before);
}

#[test]
fn a_recursion_is_still_cut_off_after_it_has_restarted_a_script_that_was() {
    let waiting = [stop_on_flag(), blocks!(procedures_call(proccode: "fast %s", x: 0))].concat();
    let test = Test::new(blocks! {
        event_broadcast(BROADCAST_INPUT: "spin"); control_wait(DURATION: 0); event_broadcast(BROADCAST_INPUT: "spin");
        procedures_call(proccode: "fast %s", x: 0); looks_say(MESSAGE: "out")
    })
    .script(define("fast %s", waiting))
    .script(define("spin", long_loop(stop_on_flag())))
    .script(blocks! { event_whenbroadcastreceived(BROADCAST_OPTION: "spin"); procedures_call(proccode: "spin") });
    for mut player in players(&test, &[("Stage", "flag")], Pace::RealTime) {
        (0..2).for_each(|_| assert!(said(player.step().unwrap()).is_empty()));
        player.set_variable("Stage", "flag", 1.0).unwrap();
        std::thread::sleep(TIME_SLICE);
        assert_eq!(first_words(&mut player), ["out"]);
    }
}

#[test]
fn a_lone_script_is_cut_off_when_the_frames_are_counted() {
    let project = source(&without_refresh(long_loop(long_loop(Vec::new()))));
    let folder = Folder::with(&[("project.json", &project.bytes)]);
    for backend in backends() {
        let outcome = folder.feed(&format!("run project.json --backend {backend} --frames 1 --stats stats.json"), b"");
        assert_eq!((outcome.status, outcome.output.as_str()), (0, ""));
        assert_eq!(folder.json("stats.json")["leaked"], 0);
    }
}

#[test]
fn only_a_loop_that_is_sure_to_be_brief_has_no_checkpoint() {
    let has_checkpoint = |body| {
        let module = Toolchain::default().load(&source(&without_refresh(body)), None).unwrap().module;
        module.to_string().contains("call @scratch_checkpoint")
    };
    let repeat = |times: f64, body: Vec<TestBlock>| around(blocks!(control_repeat(TIMES: times)), body);
    assert!(!has_checkpoint(repeat(20.0, repeat(20.0, Vec::new()))));
    assert!(has_checkpoint(repeat(100.0, repeat(100.0, Vec::new()))));
    assert!(has_checkpoint(repeat(500.0, blocks!(pen_stamp()))));
    assert!(has_checkpoint(blocks!(control_repeat(TIMES: data_variable(VARIABLE: "n")))));
}
