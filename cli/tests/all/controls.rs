//! Sliders, dragging, the wheel and the player's buttons, as an `--input` file works them.

use irtool::blocks;
use irtool::scratch::testing::Test;
use serde_json::{Value, json};

use crate::command::{Folder, backends};

const RUN: &str = "run project.json --deterministic --frames 12 --input input --state state.json";

fn folder(project: &Value, input: &[Value]) -> Folder {
    let lines: String = input.iter().map(|event| format!("{event}\n")).collect();
    Folder::with(&[("project.json", project.to_string().as_bytes()), ("input", lines.as_bytes())])
}

fn said(folder: &Folder, options: &str) -> Vec<String> {
    let outcome = folder.feed(format!("{RUN} {options}").trim_end(), b"");
    assert_eq!(outcome.status, 0, "{outcome:?}");
    outcome.output.lines().map(String::from).collect()
}

/// The project only ever gives the variable a whole number, which is all that its type would otherwise allow.
fn with_slider(is_discrete: bool) -> Value {
    let test = Test::new(blocks! { data_setvariableto(VARIABLE: "v", VALUE: 1) }).script(blocks! {
        event_whenkeypressed(KEY_OPTION: "space");
        looks_say(MESSAGE: operator_multiply(NUM1: data_variable(VARIABLE: "v"), NUM2: 2))
    });
    let mut project = test.project();
    project["targets"][0]["variables"] = json!({"v": ["v", 1]});
    project["monitors"] = json!([{
        "id": "v", "opcode": "data_variable", "params": {"VARIABLE": "v"}, "visible": true, "x": 20, "y": 20,
        "mode": "slider", "sliderMin": -5, "sliderMax": 5, "isDiscrete": is_discrete,
    }]);
    project
}

#[test]
fn a_slider_writes_its_variable_within_its_range_and_on_its_steps() {
    let slide = |(frame, value)| {
        let space = |down| json!({"frame": frame, "key": "space", "down": down});
        [json!({"frame": frame, "slider": "v", "value": value}), space(true), space(false)]
    };
    let input = [(2, -1.254), (5, 70.0)].map(slide).concat();
    for (is_discrete, expected) in [(true, ["-2", "10"]), (false, ["-2.50", "10"])] {
        let folder = folder(&with_slider(is_discrete), &input);
        backends().for_each(|backend| assert_eq!(said(&folder, &format!("--backend {backend}")), expected));
    }
}

#[test]
fn a_screenshot_shows_monitors_only_on_request() {
    let folder = folder(&with_slider(true), &[]);
    let colours = ["", "--monitors"].map(|option| {
        said(&folder, &format!("--screenshot out.png {option}"));
        image::open(folder.path("out.png")).unwrap().to_rgb8().get_pixel(24, 30).0
    });
    assert_eq!(colours, [[255; 3], [0xe5, 0xf0, 0xff]]);
}

#[test]
fn only_a_draggable_sprite_follows_a_drag_and_that_is_no_click() {
    let test = Test::new(Vec::new()).script(blocks! { event_whenthisspriteclicked(); looks_say(MESSAGE: "clicked") });
    let input = [
        json!({"frame": 1, "mouse": [10, 0], "down": true}),
        json!({"frame": 2, "drag": [-40, 30]}),
        json!({"frame": 3, "mouse": [-40, 30], "down": false}),
    ];
    for (is_draggable, place, clicks) in [(true, [-50, 30], 0), (false, [0, 0], 1)] {
        let mut project = test.project();
        project["targets"][1]["draggable"] = is_draggable.into();
        let folder = folder(&project, &input);
        assert_eq!(said(&folder, "").len(), clicks);
        let state = folder.json("state.json");
        let sprite = state["targets"].as_array().unwrap().iter().find(|target| target["name"] == "Sprite").unwrap();
        assert_eq!([&sprite["x"], &sprite["y"]], place.map(Value::from).each_ref());
    }
}

#[test]
fn the_buttons_and_the_wheel_act_in_their_frames() {
    let test =
        Test::new(blocks! { control_forever(SUBSTACK: { looks_say(MESSAGE: "go"); control_wait(DURATION: 0.15) }) })
            .script(blocks! { event_whenkeypressed(KEY_OPTION: "up arrow"); looks_say(MESSAGE: "up") });
    let input = [
        json!({"frame": 1, "button": "stop"}),
        json!({"frame": 2, "wheel": "down"}),
        json!({"frame": 7, "wheel": "Up"}),
        json!({"frame": 9, "button": "flag"}),
    ];
    assert_eq!(said(&folder(&test.project(), &input), ""), ["go", "up", "go"]);
}
