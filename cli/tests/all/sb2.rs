//! Scratch 2 projects. `scratch.rs` checks the final states of those in `testdata/scratch/sb2`.

use std::io::{Cursor, Write};

use irtool::Toolchain;
use irtool::frontends::Source;
use serde_json::{Value, json};

use crate::command::{Folder, backends};
use crate::sb3::zip;
use crate::support::root;

fn case(file: &str) -> Vec<u8> {
    std::fs::read(root().join("testdata/scratch/sb2").join(file)).unwrap()
}

/// A stage with one flag script, whose blocks are given as JSON. Its backdrop is found by the name of its hash.
fn project(blocks: &str) -> String {
    let costumes = json!([{"costumeName": "plain", "baseLayerID": -1, "baseLayerMD5": "plain.svg"}]);
    let scripts = format!(r#"[[0, 0, [["whenGreenFlag"], {blocks}]]]"#);
    format!(r#"{{"objName": "Stage", "costumes": {costumes}, "children": [], "scripts": {scripts}}}"#)
}

fn refusal(bytes: Vec<u8>) -> String {
    format!("{:#}", Toolchain::default().load(&Source::new("a.sb2", bytes), None).err().expect("it is refused"))
}

#[test]
fn a_project_is_read_under_any_name_zipped_or_not() {
    let text = project(r#"["say:", "hi"]"#);
    let zipped = zip("project.json", &text);
    let marked = format!("\u{feff}{text}");
    let folder = Folder::with(&[
        ("a.sb2", &zipped),
        ("a.sb3", &zipped),
        ("A.SB2", &zipped),
        ("project.json", text.as_bytes()),
        ("marked.json", marked.as_bytes()),
        ("plain.svg", b"<svg/>"),
    ]);
    for name in ["a.sb2", "a.sb3", "A.SB2", "project.json", "marked.json", "."] {
        let outcome = folder.feed(&format!("run {name} --turbo"), b"");
        assert_eq!((outcome.status, outcome.output.as_str(), outcome.errors.as_str()), (0, "hi\n", ""), "{name}");
    }
    assert_eq!(folder.feed("run - --turbo", &zipped).output, "hi\n");
    assert_ne!(folder.feed("run . --state plain.svg", b"").status, 0);
    assert_eq!(folder.read("plain.svg"), "<svg/>");
}

#[test]
fn the_other_commands_take_it() {
    let looping = r#"["doRepeat", 3, [["changeVar:by:", "n", 1]]], ["say:", ["readVariable", "n"]]"#;
    let folder = Folder::with(&[("a.sb2", &zip("project.json", &project(looping)))]);
    for line in ["check .", "eval .", "explain a.sb2", "reduce a.sb2 --test true"] {
        let outcome = folder.feed(line, b"");
        assert!(outcome.status == 0 && !outcome.output.is_empty(), "{line}: {outcome:?}");
    }
}

#[test]
fn costumes_look_as_in_scratch_also_when_they_come_from_the_assets_option() {
    let folder = Folder::with(&[("a.sb2", &case("costumes.sb2"))]);
    zip::ZipArchive::new(Cursor::new(case("costumes.sb2"))).unwrap().extract(folder.path("unzipped")).unwrap();
    folder.output("opt a.sb2 -o a.ir");
    let theirs = image::load_from_memory(&case("costumes.png")).unwrap().to_rgb8();
    for program in ["a.sb2", "unzipped", "a.ir --assets a.sb2", "a.ir --assets unzipped"] {
        folder.output(&format!("run {program} --deterministic --screenshot out.png"));
        let ours = image::open(folder.path("out.png")).unwrap().to_rgb8();
        let differs = |(a, b): &(&image::Rgb<u8>, &image::Rgb<u8>)| (0..3).any(|at| a[at].abs_diff(b[at]) > 64);
        let count = ours.pixels().zip(theirs.pixels()).filter(differs).count();
        assert!(count < 100, "{program}: {count} pixels differ");
    }
}

#[test]
fn unknown_blocks_and_missing_costumes_get_one_warning_each() {
    let text = project(r#"["Weather.refresh"], ["say:", ["+", ["Weather.degrees"], 1]]"#);
    let outcome = Folder::with(&[("a.json", text.as_bytes())]).feed("run a.json --turbo", b"");
    assert_eq!((outcome.status, outcome.output.as_str(), outcome.errors.lines().count()), (0, "11\n", 2));
    for words in [r#""Weather.refresh" (sprite "Stage", block "1.2") and 1 more"#, r#"the costume "plain""#] {
        assert!(outcome.errors.contains(words), "{}", outcome.errors);
    }
}

#[test]
fn a_click_on_the_stage_starts_its_script() {
    let text = project(r#"["say:", "clicked"]"#).replace("whenGreenFlag", "whenClicked");
    let folder = Folder::with(&[("a.sb2", &zip("project.json", &text)), ("in", br#"{"frame": 1, "click": "Stage"}"#)]);
    assert_eq!(folder.output("run a.sb2 --deterministic --input in"), "clicked\n");
}

#[test]
fn a_project_without_scripts_runs_on_every_back_end() {
    let mut file: Value = serde_json::from_str(&project(r#"["show"]"#)).unwrap();
    file["scripts"].take();
    let folder = Folder::with(&[("a.sb2", &zip("project.json", &file.to_string()))]);
    for backend in backends() {
        assert_eq!(folder.output(&format!("run a.sb2 --turbo --backend {backend}")), "");
    }
}

#[test]
fn broken_projects_are_refused_with_the_cause() {
    let text = project(r#"["show"]"#);
    let mut bare: Value = serde_json::from_str(&text).unwrap();
    bare["children"] = json!([{"objName": "Cat"}]);
    assert!(refusal(bare.to_string().into()).contains(r#"in sprite "Cat": there is no costume"#));
    Folder::with(&[("a.json", &text.as_bytes()[..60])]).assert_fails("run a.json", 1, &["project.json is broken"]);
}

#[test]
fn nesting_has_the_limit_of_an_sb3() {
    let sums = |depth| project(&format!(r#"["say:", {}1{}]"#, r#"["+", "#.repeat(depth), ", 0]".repeat(depth)));
    let ifs = |depth| project(&format!(r#"{}["show"]{}"#, r#"["doIf", false, ["#.repeat(depth), "]]".repeat(depth)));
    let name = project(&format!(r#"["say:", ["readVariable", {}1{}]]"#, "[".repeat(19_000), "]".repeat(19_000)));
    for (text, said) in [(sums(9990), "1\n"), (ifs(9990), ""), (name, "0\n")] {
        let folder = Folder::with(&[("project.json", text.as_bytes()), ("plain.svg", b"<svg/>")]);
        assert_eq!(folder.output("run . --turbo --backend interp -O0 --state out.json"), said);
    }
    for text in [sums(10_001), ifs(10_001), sums(1_000_000)] {
        assert!(refusal(text.into()).contains("deeper than the limit of 10000"));
    }
}

#[test]
fn every_file_that_a_costume_is_made_from_counts_towards_the_limit() {
    let mut file: Value = serde_json::from_str(&project(r#"["show"]"#)).unwrap();
    let layered = json!({"baseLayerID": 0, "baseLayerMD5": "a.png", "textLayerID": 1, "textLayerMD5": "b.png"});
    file["costumes"] = vec![layered; 257].into();
    let mut writer = zip::ZipWriter::new_append(Cursor::new(zip("project.json", &file.to_string()))).unwrap();
    writer.start_file("1.png", zip::write::SimpleFileOptions::default()).unwrap();
    writer.write_all(&vec![0; 8 << 20]).unwrap();
    let error = refusal(writer.finish().unwrap().into_inner());
    assert!(error.contains("the costumes unpack to more than the limit of 2 GiB"), "{error}");
}
