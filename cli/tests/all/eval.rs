//! `irtool eval`. Its failures are in `tests/planted`.

use crate::command::Folder;
use crate::support::{files, ways};

const SUM: &str = "fn twice(x) { return x + x; }
fn main() { let i = 0; while i < num(args()[0]) { i = twice(i) + 1; } print(i); }";

#[test]
fn native_code_counts_what_the_interpreter_executes() {
    let folder = Folder::with(&[]);
    for path in files("tiny", "tiny").into_iter().filter(|path| !path.with_extension("args").exists()).step_by(3) {
        let count = |backend: &str| {
            let options =
                format!("--backend {backend} --pass coroutines,stack,polls,track-garbage --count-instructions");
            let has_ended = folder.feed(&format!("run {} {options} --stats s.json", path.display()), b"").status == 0;
            has_ended.then(|| folder.json("s.json")["instructions"].as_u64().unwrap())
        };
        ways().iter().step_by(2).for_each(|way| assert_eq!(count(way.backend), count("interp"), "{path:?} on {way}"));
    }
}

#[test]
fn the_means_are_those_of_the_ratios_and_every_form_has_them() {
    let commented = format!("// ARGS: 50\n{SUM}");
    let folder = Folder::with(&[
        ("a.tiny", SUM.as_bytes()),
        ("a.args", b"\xef\xbb\xbf9000\r\n"),
        ("b.tiny", commented.as_bytes()),
        ("a.json", b"{}"),
        ("a.input.jsonl", b""),
    ]);
    let table =
        folder.output("eval . --pipeline -O1 --pipeline -O2 --runs 2 --json out.json --csv out.csv --svg out.svg");
    let found = folder.json("out.json");
    let count = |program: usize, pipeline: usize| {
        found["programs"][program]["results"][pipeline]["instructions"].as_f64().unwrap()
    };
    let mean = (count(0, 2) / count(0, 0) * count(1, 2) / count(1, 0)).sqrt();
    assert!(count(0, 0) > count(1, 0) && mean < 0.9);
    assert!((found["pipelines"][2]["geometric_means"]["instructions"].as_f64().unwrap() - mean).abs() < 1e-9);
    assert_eq!(found["programs"][1]["results"][1]["run_ms"].as_array().unwrap().len(), 2);
    assert!(table.lines().last().unwrap().contains(&format!(" {mean:.3} ")), "{table}");
    assert!(folder.read("out.csv").contains(&format!("\"b.tiny\",\"'-O2\",\"\",{},", count(1, 2))));
    assert_eq!(folder.read("out.svg").matches("<circle").count(), 2 * 2 * 5);
}

#[test]
fn leaving_one_out_shows_the_pass_that_matters() {
    let folder = Folder::with(&[("a.tiny", SUM.as_bytes()), ("a.args", b"9000")]);
    folder.output("eval a.tiny --leave-one-out --runs 1 --json out.json");
    let summaries = folder.json("out.json")["pipelines"].as_array().unwrap().clone();
    let worth = |pass: &str| {
        let summary = summaries.iter().find(|summary| summary["name"] == format!("without {pass}"));
        summary.map(|summary| summary["geometric_means"]["instructions"].as_f64().unwrap())
    };
    assert!(worth("types") > Some(1.1) && worth("results") == Some(1.0) && worth("ssa").is_none(), "{summaries:#?}");
}

#[test]
fn a_name_stays_text_and_a_broken_program_stops_no_other() {
    let name = "=cmd|<b>&\u{1b}[0m.tiny";
    let folder = Folder::with(&[
        (name, b"fn main() {}"),
        ("broken.tiny", b"fn main() { f(); }"),
        ("traps.tiny", b"fn main() { error(7); }"),
    ]);
    let outcome = folder.feed("eval . --runs 1 --csv out.csv --svg out.svg", b"");
    assert_eq!((outcome.status, outcome.errors.as_str()), (1, "error: 4 of 6 measurements failed\n"));
    assert!(outcome.output.contains("failed: traps.tiny with `-O2`: trap: 7") && !outcome.output.contains('\u{1b}'));
    assert!(folder.read("out.csv").contains(&format!("\n\"'{name}\",")));
    assert!(folder.read("out.svg").contains("=cmd|&lt;b&gt;&amp;\u{fffd}[0m.tiny"));
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let folder = Folder::with(&[("a.tiny", b"fn main() { while true {} }")]);
    folder.assert_fails("eval a.tiny --pipeline --pass=inlin", 2, &["did you mean `inline`"]);
    folder.assert_fails("eval a.tiny --pipeline --fast", 2, &["in `--fast`", "unexpected argument"]);
    folder.assert_fails("eval a.tiny --pipeline --turbo", 2, &["itself sets"]);
    folder.assert_fails("eval a.tiny --leave-one-out --baseline -O0", 2, &["no pass to leave out"]);
    folder.assert_fails("eval a.tiny --csv missing/out.csv", 1, &["cannot write missing/out.csv"]);
    folder.assert_fails("eval . --csv a.tiny", 2, &["would be lost"]);
    folder.assert_fails("report a.tiny -o ./a.tiny", 2, &["would be lost"]);
    folder.assert_fails("eval a.tiny b.tiny", 1, &["cannot read b.tiny"]);
}

#[test]
fn an_unzipped_project_gets_the_events_beside_its_folder() {
    let read = |name: &str| std::fs::read(crate::support::root().join("testdata/tour").join(name)).unwrap();
    let (project, events) = (read("score.sb3"), read("score.input.jsonl"));
    let folder = Folder::with(&[("a.sb3", &project), ("a.input.jsonl", &events), ("b.input.jsonl", &events)]);
    zip::ZipArchive::new(std::io::Cursor::new(project)).unwrap().extract(folder.path("b")).unwrap();
    std::os::unix::fs::symlink("nowhere", folder.path("notes.txt")).unwrap();
    folder.output("eval . --runs 1 --json out.json");
    let [zipped, unzipped] = [0, 1].map(|index| folder.json("out.json")["programs"][index].clone());
    assert_eq!(unzipped["name"], "b");
    assert_eq!(zipped["results"][0]["instructions"], unzipped["results"][0]["instructions"]);
}

#[test]
fn an_external_pass_is_charged_only_for_what_it_changes() {
    let primes = std::fs::read(crate::support::root().join("testdata/scratch/primes.sb3")).unwrap();
    let folder = Folder::with(&[("a.sb3", &primes), ("rename.sed", br#"s/"entry"\([],]\)/"start"\1/g"#)]);
    let renaming = "--pass 'exec:sed -f rename.sed'";
    assert_ne!(folder.shell(&format!("irtool opt a.sb3 {renaming}")).output, folder.output("opt a.sb3"));
    let options = format!("--baseline -O2 --pipeline '--pass exec:cat' --pipeline \"{renaming}\"");
    let outcome = folder.shell(&format!("irtool eval a.sb3 --runs 1 --json out.json {options}"));
    assert_eq!(outcome.status, 0, "{outcome:?}");
    let results = &folder.json("out.json")["programs"][0]["results"];
    let count = |pipeline: usize, metric: &str| results[pipeline][metric].as_u64().unwrap();
    for metric in ["instructions", "allocations", "statements"] {
        assert_eq!([count(1, metric), count(2, metric)], [count(0, metric); 2], "{metric}");
    }
    assert_eq!(count(1, "code_bytes"), count(0, "code_bytes"));

    // `run` has not seen the claims hold, and so still tests them.
    folder.shell(&format!("irtool run a.sb3 {renaming} --deterministic --count-instructions --stats s.json"));
    assert!(folder.json("s.json")["instructions"].as_u64().unwrap() > count(0, "instructions"));
}

#[test]
fn a_false_claim_of_an_external_pass_is_a_failure_and_is_never_trusted() {
    let program = "shared @g: any = 1\nfunc @main() -> unit {\n%0: any = load @g\n%1: int = cast %0\n%2: unit = print 1\nreturn\n}";
    let folder =
        Folder::with(&[("a.ir", program.as_bytes()), ("lie.sed", br#"s/"int","op":"cast"/"list","op":"assume"/"#)]);
    let outcome = folder.shell("irtool eval a.ir --runs 1 --pipeline \"-O0 --pass 'exec:sed -f lie.sed'\"");
    assert!(outcome.status == 1 && outcome.output.contains("is not of the type that is needed"), "{outcome:?}");
}
