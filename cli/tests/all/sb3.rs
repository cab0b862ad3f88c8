//! Project files that are odd, broken or beyond us.

use std::io::{Cursor, Write};

use irtool::frontends::{Pace, RunOptions, Source};
use irtool::{Program, Toolchain};
use serde_json::{Value, json};

use crate::support::ways;

pub fn zip(name: &str, text: &str) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    writer.start_file("plain.svg", zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(br#"<svg viewBox="0 0 1 1"/>"#).unwrap();
    writer.finish().unwrap().into_inner()
}

/// A stage whose flag script starts at the block "a".
pub fn project(mut blocks: Value) -> String {
    blocks["flag"] = json!({"opcode": "event_whenflagclicked", "topLevel": true, "next": "a"});
    json!({"targets": [{"isStage": true, "name": "Stage", "costumes": [{"name": "plain", "md5ext": "plain.svg"}], "blocks": blocks}]})
        .to_string()
}

pub fn say(text: &str) -> Value {
    json!({"opcode": "looks_say", "inputs": {"MESSAGE": [1, [10, text]]}})
}

fn load(bytes: Vec<u8>) -> Result<Program, String> {
    Toolchain::default().load(&Source::new("P.SB3", bytes), None).map_err(|error| format!("{error:#}"))
}

fn refusal(text: &str) -> String {
    load(zip("project.json", text)).err().expect("it is refused")
}

fn assert_says(bytes: Vec<u8>, expected: &str) {
    let (program, options) = (load(bytes).unwrap(), RunOptions { pace: Pace::Deterministic, ..RunOptions::default() });
    ways().iter().for_each(|way| assert_eq!(way.run(&program, &options).0, expected));
}

#[test]
fn a_folder_in_the_zip_and_a_byte_order_mark_change_nothing() {
    let text = project(json!({"a": say("hi")}));
    assert_says(zip("my game/project.json", &text), "hi\n");
    assert_says(zip("project.json", &format!("\u{feff}{text}")), "hi\n");
}

#[test]
fn a_second_sprite_of_one_name_is_numbered() {
    let of = json!({"opcode": "sensing_of", "fields": {"PROPERTY": ["x position"]}, "inputs": {"OBJECT": [1, [10, "Cat2"]]}});
    let mut file: Value =
        serde_json::from_str(&project(json!({"a": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "b"]}}, "b": of})))
            .unwrap();
    file["targets"]
        .as_array_mut()
        .unwrap()
        .extend([1, 2].map(|x| json!({"name": "Cat", "x": x, "costumes": [{"name": "plain", "md5ext": "plain.svg"}]})));
    assert_says(zip("project.json", &file.to_string()), "2\n");
}

#[test]
fn a_block_that_we_lack_is_refused_by_name_if_it_could_run() {
    let pen = json!({"opcode": "tw_shine", "next": "b"});
    let touching = json!({"opcode": "looks_say", "inputs": {"MESSAGE": [2, "c"]}});
    let unknown = json!({"opcode": "other_value", "fields": {"WHICH": ["x"]}});
    let error = refusal(&project(
        json!({"a": pen, "b": touching, "c": unknown, "d": {"opcode": "other_whenStarted", "topLevel": true, "next": "b"}}),
    ));
    for line in [
        r#"tw_shine (sprite "Stage", block "a"), from TurboWarp"#,
        "other_value",
        "other_whenStarted",
        r#"custom extension "other""#,
    ] {
        assert!(error.contains(line), "{error}");
    }
    assert_says(
        zip("project.json", &project(json!({"a": say("hi"), "loose": {"opcode": "looks_shine", "topLevel": true}}))),
        "hi\n",
    );
}

#[test]
fn broken_projects_are_refused_with_the_cause() {
    let cases = [
        ("{".to_owned(), "project.json is broken"),
        (r#"{"targets": []}"#.to_owned(), "no stage"),
        (project(json!({"a": {"opcode": 7}})), r#"in sprite "Stage": block "a" is broken"#),
        (project(json!({"a": {"opcode": "looks_show", "next": "a"}})), r#"block "a" is linked to itself"#),
        (project(json!({"a": {"opcode": "operator_not", "inputs": {"OPERAND": [2, "a"]}}})), "linked to itself"),
        (project(json!({"a": {"opcode": "data_addtolist", "fields": {"VARIABLE": ["x", "x"]}}})), "does not name its"),
    ];
    for (text, cause) in cases {
        assert!(refusal(&text).contains(cause), "{}", refusal(&text));
    }
    let whole = zip("project.json", &project(json!({})));
    assert!(load(whole[..whole.len() / 2].to_vec()).err().unwrap().contains("not a whole one"));
    assert!(load(zip("other.txt", "")).err().unwrap().contains("no project.json"));
}

fn nested(depth: usize, inputs: &[&str]) -> String {
    let mut blocks = json!({"a": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "n0"]}}});
    for level in 0..depth {
        let inner = if level + 1 < depth { json!([2, format!("n{}", level + 1)]) } else { json!([1, [4, "1"]]) };
        let inputs: serde_json::Map<_, _> = inputs.iter().map(|&name| (name.to_owned(), inner.clone())).collect();
        blocks[format!("n{level}")] = json!({"opcode": "operator_add", "inputs": inputs});
    }
    project(blocks)
}

#[test]
fn nesting_works_up_to_its_limit_and_sharing_cannot_explode() {
    assert_says(zip("project.json", &nested(9990, &["NUM1"])), "1\n");
    assert!(refusal(&nested(10_001, &["NUM1"])).contains("deeper than the limit of 10000"));
    assert!(refusal(&nested(60, &["NUM1", "NUM2"])).contains("too many places"));
}
