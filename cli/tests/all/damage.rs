//! Projects with damage that Scratch mends or ignores, and what only shows on the real clock.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::command::{Folder, Outcome, backends};
use crate::sb3::{project, say};
use crate::scratch::{read_state, same};
use crate::support::{files, root};

const PLAIN: &[u8] = br#"<svg viewBox="0 0 1 1"/>"#;

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        writer.start_file(name, SimpleFileOptions::default()).unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn document(blocks: Value) -> Value {
    serde_json::from_str(&project(blocks)).unwrap()
}

/// Runs an unzipped project.
fn run(document: &Value, flags: &str) -> Outcome {
    let folder = Folder::with(&[("project.json", document.to_string().as_bytes()), ("plain.svg", PLAIN)]);
    folder.feed(format!("run . {flags}").trim_end(), b"")
}

fn assert_warns_once(outcome: &Outcome, output: &str, words: &[&str]) {
    assert_eq!(
        (outcome.status, outcome.output.as_str(), outcome.errors.lines().count()),
        (0, output, 1),
        "{outcome:?}"
    );
    assert!(outcome.errors.starts_with("warning: "), "{outcome:?}");
    assert!(words.iter().all(|word| outcome.errors.contains(word)), "{outcome:?}");
}

#[test]
fn odd_projects_end_as_in_scratch() {
    let folder = Folder::with(&[]);
    for path in files("scratch/odd", "sb3") {
        let mut wanted = read_state(&std::fs::read_to_string(path.with_extension("json")).unwrap());
        wanted.as_object_mut().unwrap().remove("usedLibm");
        for backend in backends() {
            let flags =
                format!("run --deterministic --frames 300 --backend {backend} --state s.json --screenshot s.png");
            let outcome = Outcome::of(folder.command(&flags).arg(&path).output().unwrap());
            assert_eq!(outcome.status, 0, "{path:?} on {backend}: {}", outcome.errors);
            let state = read_state(&folder.read("s.json"));
            assert!(same(&state, &wanted, 0.0), "{path:?} on {backend}\n{state}\n{wanted}");
        }
        if path.with_extension("png").exists() {
            let [ours, theirs] =
                [folder.path("s.png"), path.with_extension("png")].map(|path| image::open(path).unwrap().to_rgb8());
            let differs = |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|at| a[at].abs_diff(b[at]) > 32);
            let count = ours.pixels().zip(theirs.pixels()).filter(differs).count();
            // The edge of a drawing that Scratch measures falls between two pixels, and either may get it.
            assert!(count < 400, "{path:?}: {count} pixels differ");
        }
    }
}

#[test]
fn each_kind_of_damage_gets_one_warning_with_its_place() {
    let cases = [
        ("zip_bad_crc", "one\ntwo\n", r#"the file "project.json": the checksum is wrong"#),
        ("zip_bad_costume_crc", "", r#".png": the checksum is wrong"#),
        ("latin1_comment", "one\ntwo\n", "project.json, from byte 124"),
        ("lost_shadow_with_peer", "peer\npeer\npeer\n", r#"sprite "A", block "b2", input "MESSAGE" (and 1 more)"#),
        ("lost_next_ends_the_script", "in\nother\n", r#"sprite "A", block "gone" (and 1 more)"#),
        ("unknown_core_opcode", "one\ntwo\n", r#"sprite "A", block "b3": Scratch has no block "motion_nosuchblock""#),
    ];
    for (name, output, warning) in cases {
        let bytes = std::fs::read(root().join(format!("testdata/scratch/odd/{name}.sb3"))).unwrap();
        assert_warns_once(
            &Folder::with(&[("p.sb3", &bytes)]).feed("run p.sb3 --deterministic", b""),
            output,
            &[warning],
        );
    }
}

#[test]
fn a_skipped_block_is_named_once_and_cannot_send_an_escape_sequence() {
    let skipped = |next: &str| json!({"opcode": "looks_\u{1b}[2J\nerror: x", "next": next});
    let outcome = run(&document(json!({"a": skipped("b"), "b": skipped("c"), "c": say("hi")})), "");
    assert_warns_once(&outcome, "hi\n", &[r#""looks_\u{1b}[2J\nerror: x""#]);
}

#[test]
fn a_lost_reporter_uncovers_the_value_under_it() {
    let block = json!({"opcode": "looks_say", "inputs": {"MESSAGE": [3, "gone", [10, "under"]]}});
    assert_warns_once(&run(&document(json!({"a": block})), ""), "under\n", &[r#"block "a", input "MESSAGE""#]);
}

#[test]
fn a_loose_block_of_a_custom_extension_does_no_harm() {
    let alone = json!({"opcode": "other_whenPinged", "topLevel": true});
    let outcome = run(&document(json!({"a": say("hi"), "b": alone})), "");
    assert_eq!((outcome.status, outcome.output.as_str(), outcome.errors.as_str()), (0, "hi\n", ""));
    let stack = json!({"opcode": "other_ping", "topLevel": true, "next": "c"});
    let outcome = run(&document(json!({"a": say("hi"), "b": stack, "c": say("never")})), "");
    assert_warns_once(&outcome, "hi\n", &["other_ping", "never run"]);
}

#[test]
fn a_broken_monitor_or_prototype_does_no_harm() {
    let mut file = document(json!({"a": say("hi")}));
    file["monitors"] = json!([null, {"opcode": null}]);
    assert_warns_once(&run(&file, ""), "hi\n", &["monitor 1 (and 1 more)"]);
    let file = document(json!({
        "a": say("hi"),
        "b": {"opcode": "procedures_definition", "topLevel": true, "inputs": {"custom_block": [1, "c"]}},
        "c": {"opcode": "procedures_prototype", "mutation": {"proccode": "f", "argumentids": "[oops"}},
    }));
    assert_warns_once(&run(&file, ""), "hi\n", &[r#"custom block "f""#]);
}

#[test]
fn numbers_and_booleans_may_be_saved_as_text() {
    let with_sprite = |x: Value, size: Value, visible: Value, costume: Value| {
        let mut file = document(json!({"a": say("hi")}));
        let costumes = ["one", "two"].map(|name| json!({"name": name, "md5ext": "plain.svg", "rotationCenterX": x}));
        let sprite = json!({"name": "A", "x": x, "size": size, "visible": visible, "currentCostume": costume, "costumes": costumes});
        file["targets"].as_array_mut().unwrap().push(sprite);
        run(&file, "--deterministic --state /dev/stdout")
    };
    let clean = with_sprite(json!(-1.5), json!(50), json!(false), json!(1));
    assert!(clean.output.contains("\"x\": -1.5"), "{clean:?}");
    assert_eq!(with_sprite(json!("-1.5"), json!(" 5e1"), json!("false"), json!("1")).output, clean.output);
    let unclear = with_sprite(json!("1,5"), json!(50), json!(false), json!(1));
    assert!(unclear.status == 1 && unclear.errors.contains(r#"in sprite "A": its x is "1,5""#), "{unclear:?}");
}

#[test]
fn an_asset_is_found_wherever_scratch_or_a_zip_tool_leaves_it() {
    let mut file = document(json!({"a": say("hi")}));
    file["targets"][0]["costumes"] =
        json!([{"name": "c", "assetId": "id", "dataFormat": "svg", "md5ext": "stated.svg"}]);
    let text = file.to_string();
    let layouts = [
        ("project.json", "id.svg"),
        ("project.json", "stated.svg"),
        ("project.json", "assets/id.svg"),
        ("project.json", "assets\\id.svg"),
        ("game\\project.json", "game\\id.svg"),
        ("game/project.json", "id.svg"),
        ("game/project.json", "assets/id.svg"),
    ];
    for (project, asset) in layouts {
        let folder = Folder::with(&[("p.sb3", &zip(&[(project, text.as_bytes()), (asset, PLAIN)]))]);
        let outcome = folder.feed("run p.sb3 --screenshot s.png", b"");
        assert_eq!((outcome.output.as_str(), outcome.errors.as_str()), ("hi\n", ""), "{project} {asset}");
    }

    let folder = Folder::with(&[("project.json", text.as_bytes())]);
    std::fs::create_dir(folder.path("assets")).unwrap();
    std::fs::write(folder.path("assets/id.svg"), PLAIN).unwrap();
    assert_eq!(folder.feed("run project.json", b"").errors, "");
    folder.assert_fails("run project.json --state assets/id.svg", 2, &["would be lost"]);

    // A link to a folder is not followed.
    std::fs::create_dir(folder.path("inner")).unwrap();
    std::fs::write(folder.path("inner/project.json"), text).unwrap();
    std::os::unix::fs::symlink("../assets", folder.path("inner/assets")).unwrap();
    assert_warns_once(&folder.feed("run inner", b""), "hi\n", &["missing or broken"]);
}

#[test]
fn loudness_exceeds_only_numbers_below_minus_one_and_only_on_the_real_clock() {
    let above = |level: &str, next: &str| {
        let fields = json!({"WHENGREATERTHANMENU": ["LOUDNESS"]});
        let inputs = json!({"VALUE": [1, [4, level]]});
        json!({"opcode": "event_whengreaterthan", "topLevel": true, "next": next, "fields": fields, "inputs": inputs})
    };
    let blocks =
        json!({"a": say("flag"), "b": above("-2", "c"), "c": say("-2"), "d": above("-1", "e"), "e": say("-1")});
    let file = document(blocks);
    assert_eq!(run(&file, "--frames 3").output, "flag\n-2\n");
    assert_eq!(run(&file, "--frames 3 --deterministic").output, "flag\n");
}

/// Silence at 8,000 samples a second, of one byte each.
fn wav(samples: u32) -> Vec<u8> {
    let format = [16, 0x1_0001, 8000, 8000, 0x8_0001].map(u32::to_le_bytes).concat();
    let data = [b"data", &samples.to_le_bytes()[..], &vec![128; samples as usize]].concat();
    [b"RIFF", &(36 + samples).to_le_bytes()[..], b"WAVEfmt ", &format, &data].concat()
}

#[test]
fn a_sound_lasts_as_long_as_its_data_but_in_deterministic_mode() {
    let mut file = document(json!({
        "a": {"opcode": "sound_playuntildone", "inputs": {"SOUND_MENU": [1, [10, "s"]]}, "next": "b"},
        "b": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "c"]}},
        "c": {"opcode": "sensing_timer"},
    }));
    file["targets"][0]["sounds"] = json!([{"name": "s", "md5ext": "s.wav", "rate": "1000", "sampleCount": "20000"}]);
    let text = file.to_string();
    let folder = Folder::with(&[("project.json", text.as_bytes()), ("plain.svg", PLAIN), ("s.wav", &wav(2400))]);
    let seconds = |line: &str| folder.feed(line, b"").output.trim().parse::<f64>().unwrap();
    assert!((0.29..10.0).contains(&seconds("run .")));
    assert_eq!(seconds("run . --deterministic"), 20.03);
    std::fs::remove_file(folder.path("s.wav")).unwrap();
    assert!(seconds("run .") < 10.0);
}
