//! `--input` files, as people type them.

use serde_json::json;

use crate::command::Folder;
use crate::sb3::{project, say, zip};

/// It says the name of each key that it knows, and repeats the answer to its question.
fn with_input(events: &[u8]) -> Folder {
    let mut blocks = json!({
        "a": {"opcode": "sensing_askandwait", "inputs": {"QUESTION": [1, [10, "?"]]}, "next": "b"},
        "b": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "c"]}, "next": "d"},
        "c": {"opcode": "sensing_answer"},
        "d": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "e"]}},
        "e": {"opcode": "sensing_mousex"},
    });
    for key in ["space", "left arrow", "a", "1", "-"] {
        let next = format!("say {key}");
        blocks[format!("when {key}")] =
            json!({"opcode": "event_whenkeypressed", "fields": {"KEY_OPTION": [key]}, "topLevel": true, "next": next});
        blocks[next] = say(key);
    }
    Folder::with(&[("p.sb3", &zip("project.json", &project(blocks))), ("in", events)])
}

const RUN: &str = "run p.sb3 --deterministic --frames 9 --backend interp -O0 --input in";

#[test]
fn a_key_may_be_spelt_in_any_usual_way() {
    let cases = [
        ("space", &[r#""Space""#, r#""SPACE""#, r#"" ""#, r#"" space ""#][..]),
        ("left arrow", &[r#""Left Arrow""#, r#""ArrowLeft""#, r#""left""#, r#""left_arrow""#]),
        ("a", &[r#""A""#]),
        ("1", &["1"]),
        ("-", &[r#""-""#]),
    ];
    for (key, spellings) in cases {
        for spelling in spellings {
            let event = format!(r#"{{"frame": 1, "key": {spelling}, "down": true}}"#);
            assert_eq!(with_input(event.as_bytes()).output(RUN), format!("{key}\n"), "{spelling}");
        }
    }
}

#[test]
fn numbers_blank_lines_and_line_ends_may_be_typed_in_any_way() {
    let typed = [
        r#"{"frame": 0.0, "mouse": [10.0, "-2e1"]}"#,
        "",
        " \t",
        r#"  {"frame": "2", "key": "a", "down": "True", "answer": null} "#,
        r#"{"frame": 4e0, "answer": 1.50}"#,
    ];
    for line_end in ["\n", "\r\n", "\r", "\n\u{feff}"] {
        assert_eq!(with_input(typed.join(line_end).as_bytes()).output(RUN), "a\n1.50\n10\n", "{line_end:?}");
    }
}

#[test]
fn anything_else_is_refused_with_its_line_and_cause() {
    let cases = [
        (r#"{"frame": 1.5, "answer": ""}"#, r#""frame" must be a whole number from 0, not 1.5"#),
        (r#"{"frame": -1, "answer": ""}"#, "not -1"),
        (r#"{"answer": ""}"#, "missing field `frame`"),
        (r#"{"frame": 1, "key": "shift", "down": true}"#, r#"there is no key "shift""#),
        (r#"{"frame": 1, "key": "", "down": true}"#, r#"there is no key """#),
        (r#"{"frame": 1, "key": "a"}"#, r#"a key needs "down""#),
        (r#"{"frame": 1, "key": "a", "down": 2}"#, r#""down" must be true or false, not 2"#),
        (r#"{"frame": 1, "keys": "a"}"#, "unknown field `keys`"),
        (r#"{"frame": 1, "mouse": [1]}"#, "two whole numbers"),
        (r#"{"frame": 1, "mouse": [0, 181]}"#, "off the stage"),
        (r#"{"frame": 1, "click": "Cat"}"#, r#"no sprite "Cat""#),
        (r#"{"frame": 1, "slider": "v", "value": 1}"#, r#"no slider "v""#),
        (r#"{"frame": 1, "wheel": "left"}"#, r#"the wheel turns "up" or "down""#),
        (r#"{"frame": 1, "button": "pause"}"#, r#"no button "pause""#),
        (r#"{"frame": 1, "answer": []}"#, r#""answer" must be text"#),
        (r#"{"frame": 1, "answer": ""},"#, "trailing characters at column 27"),
        (r#"[{"frame": 1, "answer": ""}]"#, "each line must hold one whole event"),
        ("{", "each line must hold one whole event"),
    ];
    for (line, cause) in cases {
        with_input(format!("\r\n{line}\r\n").as_bytes()).assert_fails(RUN, 1, &["in, line 2: ", cause]);
    }
    with_input(b"\xff\xfe{\0").assert_fails(RUN, 1, &["in: this is not UTF-8 text"]);
}
