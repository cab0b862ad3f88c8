//! `irtool play` and built projects in their window, as a user plays them.

use std::process::Command;

use irtool::blocks;
use irtool::scratch::testing::Test;
use serde_json::json;

use crate::command::Folder;
use crate::desktop::{Desktop, eventually};
use crate::support::root;

const TOOLBAR_HEIGHT: i32 = 36;
const CLICK_FLAG: &str = "mousemove 18 18 click 1";
const CLICK_STOP: &str = "mousemove 90 18 click 1";
const QUIT: &str = "key ctrl+q";

const WHITE: u32 = 0xffffff;
/// What white is dimmed to until the flag is clicked.
const DIMMED: u32 = 0xc0c0c0;
/// Behind a button that is on.
const LIT: u32 = 0xbdd6ff;
const SKY: u32 = 0x102040;
const HULL: u32 = 0xf0f0f0;
const STAR: u32 = 0xffcc00;
const TRAIL: u32 = 0x00ffff;

/// The window's pixel at a point of the stage, at `--scale 2`.
fn pixel(x: i32, y: i32) -> [usize; 2] {
    [2 * (240 + x), TOOLBAR_HEIGHT + 2 * (180 - y)].map(|along| along as usize)
}

fn point_at(x: i32, y: i32) -> String {
    let [column, row] = pixel(x, y);
    format!("mousemove {column} {row}")
}

fn rocket() -> Folder {
    Folder::with(&[("rocket.sb3", &std::fs::read(root().join("testdata/tour/rocket.sb3")).unwrap())])
}

fn with_project(test: &Test) -> Folder {
    let mut project = test.project();
    for target in project["targets"].as_array_mut().unwrap() {
        target["costumes"] = json!([{"name": "blank", "md5ext": "blank.svg"}]);
    }
    let blank = br#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"/>"#;
    Folder::with(&[("project.json", project.to_string().as_bytes()), ("blank.svg", blank)])
}

#[test]
fn a_game_is_played_and_its_record_replays_it() {
    let (desktop, folder) = (Desktop::start(), rocket());
    let play = "play rocket.sb3 --scale 2 --state played.json --record-input rocket.input.jsonl";
    let game = desktop.launch(folder.command(play));
    desktop.focus("rocket");
    desktop.await_colour(pixel(-150, -40), 0xb4b4b4);
    desktop.act(CLICK_FLAG);

    let in_ask_box = pixel(100, -148);
    desktop.await_colour(in_ask_box, WHITE);
    desktop.act("key A d x BackSpace a Return");
    desktop.await_colour(in_ask_box, 0x555577);

    desktop.act(&format!("{} mousedown 1 {} mouseup 1", point_at(-200, 146), point_at(-50, 100)));
    desktop.act("keydown Right");
    desktop.await_colour(pixel(170, -40), HULL);
    desktop.await_colour(pixel(110, -40), TRAIL);
    desktop.act("keyup Right");
    // At twice the size, the edge of a line is still no wider than a pixel.
    assert_eq!([-38, -37].map(|y| desktop.colour_at(pixel(0, y))), [TRAIL, SKY]);

    desktop.act(&format!("{} mousedown 1 {}", point_at(0, 80), point_at(150, -40)));
    desktop.await_colour(pixel(150, -40), STAR);
    desktop.act("mouseup 1");
    desktop.await_colour(pixel(150, -40), HULL);
    desktop.act(QUIT);

    let outcome = game.wait();
    assert_eq!((outcome.status, outcome.output.as_str()), (0, "Catch the star, Ada!\n"), "{outcome:?}");
    assert_eq!(outcome.errors.matches("there will be no sound").count(), 1, "{outcome:?}");
    let state = folder.json("played.json");
    assert_eq!(state["targets"][0]["variables"], json!({"score": 1, "speed": 10}));
    assert_eq!(state["targets"][0]["lists"], json!({"pilots": ["Ada"]}));
    assert_eq!((&state["targets"][1]["x"], &state["targets"][1]["y"]), (&json!(150), &json!(-40)));

    assert_eq!(folder.output("run rocket.sb3 --deterministic --state replayed.json"), outcome.output);
    assert_eq!(folder.json("replayed.json"), state);
    folder.output("check rocket.sb3");
}

#[test]
fn the_window_answers_while_a_script_never_yields() {
    let folder = with_project(&Test::new(blocks! {
        pen_setPenSizeTo(SIZE: 50); pen_penDown(); control_wait(DURATION: 0.1);
        procedures_call(proccode: "spin")
    })
    .script(blocks! { procedures_definition(proccode: "spin", warp: "true"); control_forever(SUBSTACK: { motion_turnright(DEGREES: 1) }) })
    .script(blocks! { event_whenkeypressed(KEY_OPTION: "c"); pen_clear() }));
    let desktop = Desktop::start();
    // On the virtual clock, which a recorded play has, nothing cuts the script off.
    for options in ["--mute", "--mute --record-input record"] {
        let game = desktop.launch(folder.command(&format!("play project.json --scale 2 {options}")));
        desktop.focus("project");
        desktop.await_colour(pixel(100, 100), DIMMED);
        desktop.act("key F5");
        desktop.await_colour(pixel(0, 0), 0x0000ff);
        desktop.act("sleep 0.3 key F8");
        desktop.await_colour([114, 18], LIT);
        desktop.act(CLICK_STOP);
        eventually("the pen is cleared", || {
            desktop.act("key c");
            desktop.colour_at(pixel(0, 0)) == WHITE
        });
        desktop.act(QUIT);
        assert_eq!(game.wait().status, 0);
    }
}

#[test]
fn a_play_ends_promptly_and_keeps_its_results_however_much_the_pen_draws() {
    let folder = with_project(&Test::new(blocks! {
        pen_setPenSizeTo(SIZE: 300); pen_penDown();
        control_forever(SUBSTACK: { motion_goto(TO: "_random_") })
    }));
    let desktop = Desktop::start();
    // The second is what a desktop does to a program that seems to hang: it cuts the connection.
    for ending in [QUIT, "getwindowfocus -f windowkill"] {
        let game = desktop.launch(folder.command("play project.json --scale 2 --mute --turbo --state state.json"));
        desktop.focus("project");
        desktop.await_colour(pixel(100, 100), DIMMED);
        desktop.act("key F5");
        desktop.await_colour(pixel(100, 100), 0x0000ff);
        desktop.act(&format!("sleep 0.5 {ending}"));
        assert_eq!(game.wait().status, 0);
        assert_ne!(folder.json("state.json")["frames"], 0);
        std::fs::remove_file(folder.path("state.json")).unwrap();
    }
}

#[test]
fn a_restart_forgets_what_has_been_typed_and_a_notch_of_the_wheel_counts_once() {
    let test = Test::new(blocks! { sensing_askandwait(QUESTION: ""); looks_say(MESSAGE: sensing_answer()) })
        .script(blocks! { event_whenkeypressed(KEY_OPTION: "up arrow"); pen_setPenSizeTo(SIZE: 50); pen_penDown() });
    let (desktop, folder) = (Desktop::start(), with_project(&test));
    let game = desktop.launch(folder.command("play project.json --scale 2 --mute --record-input record"));
    desktop.focus("project");
    desktop.await_colour(pixel(100, 100), DIMMED);
    desktop.act("key F5");
    let on_tick = pixel(208, -139);
    desktop.await_colour(on_tick, 0x855cd6);
    desktop.act(&format!("key F6 o Return h F5 {} click 4", point_at(100, 100)));
    desktop.await_colour(pixel(0, -10), 0x0000ff);
    desktop.act("key x Return");
    desktop.await_colour(on_tick, WHITE);
    desktop.act(QUIT);
    assert_eq!(game.wait().output, "x\n");
    assert_eq!(folder.read("record").matches("wheel").count(), 1);
}

#[test]
fn a_pause_stops_the_clock_and_the_stage_follows_the_size_of_the_window() {
    let folder = with_project(&Test::new(blocks! {
        pen_setPenSizeTo(SIZE: 50); pen_penDown();
        control_wait(DURATION: 2); pen_clear()
    }));
    let desktop = Desktop::start();
    let game = desktop.launch(folder.command("play project.json --scale 1 --mute"));
    desktop.focus("project");
    desktop.await_colour([100, 100], DIMMED);
    desktop.act(CLICK_FLAG);
    desktop.await_colour([240, 216], 0x0000ff);
    desktop.act("key F6 getwindowfocus -f windowsize 960 756 sleep 2.5");
    desktop.await_colour(pixel(24, 0), 0x0000ff);
    assert_eq!(desktop.colour_at(pixel(26, 0)), WHITE);
    desktop.act("key F6");
    desktop.await_colour(pixel(24, 0), WHITE);
    desktop.act(QUIT);
    assert_eq!(game.wait().status, 0);
}

#[test]
fn a_deterministic_play_ends_as_a_run_does_at_any_scale_and_when_built() {
    let (desktop, folder) = (Desktop::start(), rocket());
    let input = [json!({"frame": 0, "answer": "Ada"}), json!({"frame": 2, "key": "up arrow", "down": true})];
    let input = [&input[..], &[json!({"frame": 2, "key": "right arrow", "down": true})]].concat();
    std::fs::write(folder.path("keys"), input.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    let options = "--deterministic --frames 60 --input keys --state state.json";
    let said = folder.output(&format!("run rocket.sb3 {options}"));
    let state = folder.json("state.json");
    assert_ne!(state["targets"][0]["variables"]["score"], 0);

    folder.output("build rocket.sb3 -o rocket");
    let mut built = Command::new(folder.path("rocket"));
    built.args(options.split(' ')).current_dir(folder.path(""));
    let plays = ["0.5", "1.3"].map(|scale| folder.command(&format!("play rocket.sb3 {options} --scale {scale}")));
    for command in plays.into_iter().chain([built]) {
        std::fs::remove_file(folder.path("state.json")).unwrap();
        let outcome = desktop.launch(command).wait();
        assert_eq!((outcome.status, &outcome.output, outcome.errors.as_str()), (0, &said, ""));
        assert_eq!(folder.json("state.json"), state);
    }
}

#[test]
fn a_deterministic_play_ignores_the_real_pointer() {
    let folder = with_project(&Test::new(blocks! { control_wait(DURATION: 5); looks_say(MESSAGE: sensing_mousex()) }));
    let desktop = Desktop::start();
    desktop.act(&point_at(-100, 0));
    assert_eq!(desktop.launch(folder.command("play project.json --deterministic --scale 2")).wait().output, "0\n");
}

#[test]
fn without_a_display_the_message_says_what_to_do() {
    let folder = rocket();
    let cases = [
        ("irtool play rocket.sb3", "`irtool run` runs a project without one"),
        ("irtool build rocket.sb3 -o rocket && ./rocket", "--headless runs without one"),
        ("echo 'fn main() {}' >a.tiny && irtool play a.tiny", "only a Scratch project can be played"),
    ];
    for (script, advice) in cases {
        let outcome = folder.shell(&format!("unset DISPLAY; {script}"));
        assert!(outcome.status == 1 && outcome.errors.contains(advice), "{outcome:?}");
    }
    let outcome = folder.shell("unset DISPLAY; irtool build rocket.sb3 --headless -o rocket && ./rocket --frames 1");
    assert_eq!(outcome.status, 0, "{outcome:?}");
}
