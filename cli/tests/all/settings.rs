//! The settings that TurboWarp stores in a project.

use std::time::{Duration, Instant};

use irtool::blocks;
use irtool::frontends::{Pace, RunOptions, Source};
use irtool::scratch::testing::{Test, TestBlock};
use irtool::scratch::{Embedding, Event, Player};
use serde_json::json;

use crate::command::Folder;
use crate::support::{lower, ways};

const WIDE: &str = r#"{"width":640,"height":200}"#;
const UNFENCED: &str = r#"{"runtimeOptions":{"fencing":false}}"#;
const UNLIMITED: &str = r#"{"runtimeOptions":{"miscLimits":false}}"#;

fn project(settings: &str, test: &Test) -> String {
    let mut project = test.project();
    let text = format!("Configuration for https://turbowarp.org/\n{settings} // _twconfig_");
    project["targets"][0]["comments"] = json!({"a": {"text": "A note on _twconfig_"}, "b": {"text": text}});
    project.to_string()
}

/// The lines that it says, joined by spaces. Every back end must agree on them.
fn said(project: &str, stored_settings: bool) -> String {
    let program = lower("project.json", project);
    let options = RunOptions { pace: Pace::Deterministic, stored_settings, wants_picture: true, ..Default::default() };
    let optimised = ways().into_iter().filter(|way| way.pipeline.level > 0 && way.pipeline.passes.is_empty());
    let mut outputs: Vec<String> = optimised
        .map(|way| {
            let (output, ending) = way.run(&program, &options);
            assert_eq!(ending.trap, None, "{way}");
            output.trim_end().replace('\n', " ")
        })
        .collect();
    outputs.dedup();
    assert_eq!(outputs.len(), 1, "{outputs:?}");
    outputs.remove(0)
}

/// `in_turbowarp` is what the VM and renderer of `@turbowarp/packager` 3.13.0 say, on the same virtual clock.
#[track_caller]
fn assert_says(settings: &str, test: &Test, in_turbowarp: &str, in_scratch: &str) {
    let project = project(settings, test);
    assert_eq!(said(&project, true), in_turbowarp, "{settings}");
    assert_eq!(said(&project, false), in_scratch, "{settings} is ignored");
}

fn load(settings: &str, blocks: Vec<TestBlock>, stored_settings: bool) -> (Player, Vec<String>) {
    let source = Source::new("project.json", project(settings, &Test::new(blocks)));
    let embedding = Embedding { stored_settings, pace: Pace::Deterministic, backend: "interp", ..Embedding::default() };
    let (mut player, mut warnings) = embedding.load(source).unwrap();
    warnings.retain(|warning| !warning.contains("missing or broken"));
    player.click_flag();
    (player, warnings)
}

fn folder(settings: &str, blocks: Vec<TestBlock>) -> Folder {
    Folder::with(&[("project.json", project(settings, &Test::new(blocks)).as_bytes())])
}

#[test]
fn the_frame_rate_and_turbo_mode_set_the_virtual_clock() {
    let test = Test::new(blocks! {
        control_repeat(TIMES: 30, SUBSTACK: { motion_turnright(DEGREES: 1) });
        looks_say(MESSAGE: operator_round(NUM: operator_multiply(NUM1: sensing_timer(), NUM2: 1000)))
    });
    let cases = [
        (r#"{"framerate":60}"#, "516"),
        (r#"{"framerate":0}"#, "516"),
        (r#"{"framerate":12.5}"#, "2480"),
        (r#"{"framerate":Infinity}"#, "124"),
        (r#"{"framerate":-5}"#, "31000"),
        (r#"{"framerate":"60"}"#, "1033"),
        (r#"{"framerate":60"#, "1033"),
        (r#"[60]"#, "1033"),
        (r#"{"turbo":true}"#, "33"),
    ];
    for (settings, milliseconds) in cases {
        assert_says(settings, &test, milliseconds, "1033");
    }
}

#[test]
fn the_frame_rate_paces_the_real_clock() {
    let turning = blocks! { control_forever(SUBSTACK: { motion_turnright(DEGREES: 1) }) };
    let program = lower("project.json", &project(r#"{"framerate":5}"#, &Test::new(turning)));
    let start = Instant::now();
    ways()[0].run(&program, &RunOptions { stored_settings: true, frames: Some(4), ..RunOptions::default() });
    assert!(start.elapsed() >= Duration::from_millis(590), "{:?}", start.elapsed());
}

#[test]
fn the_stage_size_moves_the_fence_and_the_edges() {
    let test = Test::new(blocks! {
        motion_gotoxy(X: 900, Y: 900); looks_say(MESSAGE: motion_xposition()); looks_say(MESSAGE: motion_yposition());
        motion_gotoxy(X: 230, Y: 0); looks_say(MESSAGE: sensing_touchingobject(TOUCHINGOBJECTMENU: "_edge_"));
        motion_setx(X: 280); motion_ifonedgebounce(); looks_say(MESSAGE: motion_xposition());
        looks_setsizeto(SIZE: 9000); looks_say(MESSAGE: looks_size())
    });
    let in_scratch = "289 229 true 176.50 422";
    assert_says(WIDE, &test, "369 149 false 256.50 234", in_scratch);
    assert_says(r#"{"width":"601","height":300.6}"#, &test, "349 199 false 237 353", in_scratch);
}

#[test]
fn random_positions_fill_the_stage() {
    let test = Test::new(blocks! {
        motion_goto(TO: "_random_"); looks_say(MESSAGE: motion_xposition()); looks_say(MESSAGE: motion_yposition())
    });
    assert_says(WIDE, &test, "81 -99", "61 -179");
}

#[test]
fn without_fencing_a_sprite_goes_anywhere_at_any_size() {
    let test = Test::new(blocks! {
        motion_setx(X: 900); looks_say(MESSAGE: motion_xposition());
        looks_setsizeto(SIZE: 9000); looks_say(MESSAGE: looks_size());
        looks_setsizeto(SIZE: (-5)); looks_say(MESSAGE: looks_size())
    });
    assert_says(UNFENCED, &test, "900 9000 0", "289 422 4");
}

#[test]
fn without_fencing_sprites_touch_off_the_stage() {
    // "Other" reaches from 136 to 264, and the stage to 240.
    let test = Test::new(blocks! {
        motion_setx(X: 320); looks_say(MESSAGE: sensing_touchingobject(TOUCHINGOBJECTMENU: "Other"));
        motion_setx(X: 340); looks_say(MESSAGE: sensing_touchingobject(TOUCHINGOBJECTMENU: "Other"))
    });
    assert_says(UNFENCED, &test, "true false", "true true");
}

#[test]
fn without_fencing_absurd_places_and_sizes_do_no_harm() {
    for far in ["1e12", "1e300", "Infinity"] {
        let test = Test::new(blocks! {
            pen_penDown(); motion_gotoxy(X: (far), Y: (far)); pen_stamp(); looks_think(MESSAGE: "far");
            looks_say(MESSAGE: sensing_touchingobject(TOUCHINGOBJECTMENU: "Other"));
            motion_ifonedgebounce(); motion_gotoxy(X: 0, Y: 0); looks_setsizeto(SIZE: (far)); pen_stamp();
            sensing_touchingcolor(COLOR: "#ffffff"); looks_say(MESSAGE: motion_xposition())
        });
        let words = said(&project(UNFENCED, &test), true);
        assert!(words.starts_with("far ") && words.ends_with(" 0"), "{far}: {words}");
    }
}

#[test]
fn the_clone_limit_may_be_higher_or_lower() {
    let test = Test::new(blocks! {
        control_repeat(TIMES: 400, SUBSTACK: { control_create_clone_of(CLONE_OPTION: "_myself_") });
        control_wait(DURATION: 0); looks_say(MESSAGE: control_get_counter())
    });
    let test = test.script(blocks! { control_start_as_clone(); control_incr_counter() });
    for (limit, count) in [("Infinity", "400"), ("2.5", "3"), ("NaN", "0")] {
        assert_says(&format!(r#"{{"runtimeOptions":{{"maxClones":{limit}}}}}"#), &test, count, "300");
    }
}

#[test]
fn unlimited_clones_stop_at_our_limit() {
    let test = Test::new(blocks! {
        looks_hide();
        procedures_call(proccode: "fill"); control_wait(DURATION: 0); looks_say(MESSAGE: control_get_counter())
    });
    let test = test.script(blocks! { control_start_as_clone(); control_incr_counter() }).script(blocks! {
        procedures_definition(proccode: "fill", warp: "true");
        control_repeat(TIMES: 50_010, SUBSTACK: { control_create_clone_of(CLONE_OPTION: "_myself_") })
    });
    let program = lower("project.json", &project(r#"{"runtimeOptions":{"maxClones":Infinity}}"#, &test));
    let options = RunOptions { pace: Pace::Deterministic, stored_settings: true, ..RunOptions::default() };
    assert_eq!(ways()[0].run(&program, &options).0, "50000\n");
}

#[test]
fn without_miscellaneous_limits_sound_blocks_do_not_wait() {
    let test = Test::new(blocks! {
        sound_setvolumeto(VOLUME: 50); sound_seteffectto(EFFECT: "PITCH", VALUE: 10); looks_say(MESSAGE: sensing_timer())
    });
    assert_says(UNLIMITED, &test, "0.03", "0.10");
}

#[test]
fn without_miscellaneous_limits_the_pitch_and_the_pen_go_further() {
    for (limits, pitch, is_covered) in [(false, 1000.0, true), (true, 360.0, false)] {
        let blocks = blocks! {
            looks_hide(); motion_setx(X: 900); pen_setPenSizeTo(SIZE: "Infinity"); pen_penDown();
            sound_seteffectto(EFFECT: "PITCH", VALUE: 5000); sound_play(SOUND_MENU: "beep")
        };
        let settings = format!(r#"{{"runtimeOptions":{{"miscLimits":{limits},"fencing":false}}}}"#);
        let (mut player, _) = load(&settings, blocks, true);
        let events = [player.step().unwrap(), player.step().unwrap()].concat();
        let has_pitch = |event: &Event| matches!(event, Event::SoundStarted { voice, .. } if voice.pitch == pitch);
        assert!(events.iter().any(has_pitch), "{events:?}");
        // A dot that is 1200 wide does not reach the stage from there.
        assert_eq!(player.picture().unwrap().get_pixel(0, 0).0 == [0, 0, 255, 255], is_covered);
    }
}

#[test]
fn pictures_and_the_mouse_have_the_stage_size() {
    for [width, height] in [[640, 200], [601, 301]] {
        let blocks = blocks! {
            looks_hide(); pen_setPenSizeTo(SIZE: 10); motion_gotoxy(X: 290, Y: (-90)); pen_penDown();
            looks_say(MESSAGE: sensing_mousex())
        };
        let (mut player, _) = load(&format!(r#"{{"width":{width},"height":{height}}}"#), blocks, true);
        player.set_mouse(9000, 0, false);
        let events = player.step().unwrap();
        assert!(matches!(&events[..], [Event::Spoke { text, .. }] if *text == (width / 2).to_string()), "{events:?}");
        let picture = player.picture().unwrap();
        assert_eq!((player.stage_size(), picture.dimensions()), ([width, height], (width, height)));
        let [x, y] = [width / 2 + 290, height / 2 + 90];
        assert_eq!([picture.get_pixel(x, y).0, picture.get_pixel(x + 7, y).0], [[0, 0, 255, 255], [255; 4]]);
    }
}

#[test]
fn a_recording_has_the_stage_size_and_lasts_as_long_as_the_run() {
    let turning = blocks! { control_forever(SUBSTACK: { motion_turnright(DEGREES: 1) }) };
    let folder = folder(r#"{"framerate":200,"width":101,"height":50}"#, turning);
    std::fs::write(folder.path("in"), r#"{"frame": 0, "mouse": [51, 0]}"#).unwrap();
    folder.assert_fails("run . --stored-settings --input in", 1, &["off the stage", "50.5"]);
    assert_eq!(folder.feed("run . --stored-settings --deterministic --frames 100 --record a.gif", b"").status, 0);

    let file = std::io::Cursor::new(std::fs::read(folder.path("a.gif")).unwrap());
    let frames = image::AnimationDecoder::into_frames(image::codecs::gif::GifDecoder::new(file).unwrap());
    let frames = frames.collect_frames().unwrap();
    assert_eq!(frames[0].buffer().dimensions(), (101, 50));
    let length: Duration = frames.iter().map(|frame| Duration::from(frame.delay())).sum();
    assert!((500..=540).contains(&length.as_millis()), "{length:?}");
}

#[test]
fn there_is_one_warning_and_only_for_ignored_settings_that_matter() {
    let warnings = |settings, honoured| load(settings, Vec::new(), honoured).1;
    let all = r#"{"framerate":60,"runtimeOptions":{"maxClones":Infinity,"miscLimits":false,"fencing":false},"turbo":true,"width":640}"#;
    let expected = "the project stores settings for TurboWarp (a frame rate of 60, turbo mode, a stage of 640 by 360, \
        no fencing, no clone limit, no miscellaneous limits), which are ignored as in Scratch; --stored-settings honours them";
    assert_eq!(warnings(all, false), [expected]);
    assert_eq!(warnings(all, true), [""; 0]);
    let harmless =
        r#"{"framerate":30,"runtimeOptions":{"maxClones":300,"fencing":true},"interpolation":true,"hq":true}"#;
    assert_eq!(warnings(harmless, false), [""; 0]);
}

#[test]
fn hostile_values_are_bounded_with_a_warning() {
    let (player, warnings) = load(r#"{"framerate":1e-9,"width":Infinity,"height":-3}"#, Vec::new(), true);
    assert_eq!((player.frame_rate(), player.stage_size()), (1.0, [4096, 1]));
    assert!(
        matches!(&warnings[..], [only] if only.ends_with("a frame rate of 1, a stage of 4096 by 1")),
        "{warnings:?}"
    );
    assert_eq!(load(&"[".repeat(100_000), Vec::new(), true).0.stage_size(), [480, 360]);
}

#[test]
fn a_lowered_project_keeps_its_settings() {
    let folder = folder(UNFENCED, blocks! { motion_setx(X: 900); looks_say(MESSAGE: motion_xposition()) });
    assert!(!folder.feed("opt . -o p.ir", b"").errors.contains("TurboWarp"));
    for (line, x, warnings) in [("run p.ir", "289\n", 1), ("run p.ir --stored-settings", "900\n", 0)] {
        let outcome = folder.feed(line, b"");
        assert_eq!((outcome.output.as_str(), outcome.errors.matches("TurboWarp").count()), (x, warnings), "{line}");
    }

    let edited = folder.read("p.ir").replace(r#""width": 480"#, r#""width": 0"#);
    std::fs::write(folder.path("p.ir"), edited.replace(r#""frame_rate": 30.0"#, r#""frame_rate": -1"#)).unwrap();
    let outcome = folder.feed("run p.ir --stored-settings --deterministic --screenshot a.png", b"");
    assert!(outcome.status == 0 && outcome.errors.contains("a stage of 1 by 360"), "{outcome:?}");
}
