//! What passes and front ends in other languages can ask of irtool. `cli/python/test` tests the Python package.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::command::{Folder, Outcome};

const LOOP: &str = "var @g: int = 0
func @main() -> unit {
    slot $i: int
entry:
    $i = 0
    jump head
head:
    %i: int = load $i
    %more: bool = lt %i, 10
    branch %more, body, done
body:
    %half: int = div %i, 2
    %stored: unit = store @g, %half
    %next: int = add %i, 1
    $i = %next
    jump head
done:
    return
}";

/// Runs a pass that makes this request, and then saves its input as `given.json` and leaves the module as it is.
fn with_request(request: Value, options: &str) -> (Folder, Outcome) {
    let script = "cat > given.json; if grep -q '\"analyses\"' given.json; then cat given.json; else cat request; fi";
    let request = json!({"request": request}).to_string();
    let folder =
        Folder::with(&[("a.ir", LOOP.as_bytes()), ("pass.sh", script.as_bytes()), ("request", request.as_bytes())]);
    let outcome = folder.shell(&format!("irtool opt a.ir --pass 'exec:sh pass.sh' {options}"));
    (folder, outcome)
}

#[test]
fn a_pass_that_asks_is_given_the_table_and_the_analyses() {
    let names: Vec<&str> = irtool::ir::json::analysis_names().collect();
    let (folder, outcome) = with_request(json!({"analyses": names}), "");
    assert!(outcome.status == 0 && outcome.output.contains("= phi "), "{outcome:?}");
    let given = folder.json("given.json");
    let found = &given["analyses"];
    assert_eq!(found["operations"].as_object().unwrap().len(), irtool::ir::Op::ALL.len());
    assert_eq!(found["operations"]["div"]["facts"]["effects"], json!(["traps"]));
    assert_eq!(found["operations"]["list_set"]["roles"], json!(["container", "index", "stored"]));
    // This division cannot trap.
    assert_eq!(found["facts"]["main"]["body"][0]["pure"], true);
    assert_eq!(found["facts"]["main"]["done"], json!([null]));
    assert_eq!(found["cfg"]["main"]["predecessors"]["head"], json!(["entry", "body"]));
    assert_eq!(found["dominators"]["main"]["head"], json!({"parent": "entry", "first": 1, "last": 3}));
    assert_eq!(found["post-dominators"]["main"]["head"], "done");
    let only_loop = json!({
        "header": "head", "parent": null, "preheader": "entry", "blocks": ["head", "body"], "latches": ["body"],
        "exits": [["head", "done"]],
    });
    assert_eq!(found["loops"]["main"], json!([only_loop]));
    let phi = given["functions"][0]["blocks"][1]["statements"][0]["dest"].as_str().unwrap();
    assert_eq!(found["induction"]["main"]["head"], json!({"steps": {phi: "1"}, "trip_count": "10"}));
    assert_eq!(found["liveness"]["main"]["body"], json!([phi]));
    assert_eq!(found["ranges"]["main"]["next"], json!(["1", "10"]));
    assert_eq!(found["mod-ref"]["main"]["body"][1], json!({"reads": [], "writes": [["variable", "g"]]}));
    assert!(found["likelihood"]["main"]["body"].as_f64().unwrap() > 1.0);
}

#[test]
fn a_pass_is_given_only_what_it_asks_for() {
    let (folder, outcome) = with_request(json!({"analyses": ["operations"]}), "");
    assert!(outcome.output.contains("slot $i"), "{outcome:?}");
    assert_eq!(folder.json("given.json")["analyses"].as_object().unwrap().len(), 1);
    let (folder, outcome) = with_request(json!({"needs": ["ssa"]}), "");
    assert!(outcome.output.contains("= phi ") && folder.json("given.json")["analyses"] == json!({}), "{outcome:?}");
}

#[test]
fn a_request_that_cannot_be_met_is_an_error() {
    let cases = [
        (json!({"analyses": ["lops"]}), "", "it asks for the analysis \"lops\"; did you mean `loops`?"),
        (json!({"needs": ["sa"]}), "", "there is no pass \"sa\""),
        (json!({"needs": ["exec:cat"]}), "", "only irtool's own passes"),
        (json!({"needs": ["unssa"], "analyses": ["ranges"]}), "", "do not leave the SSA form"),
        (json!({"needs": ["dce"]}), "--disable-pass dce", "it needs `dce`, which is disabled"),
        (json!({"wants": []}), "", "its request is not valid: unknown field `wants`"),
        (json!({}), "--pass 'exec:cat request'", "it makes a second request"),
    ];
    for (request, options, cause) in cases {
        let (_, outcome) = with_request(request, options);
        assert!(outcome.status == 1 && outcome.errors.contains(cause), "{outcome:?}");
    }
}

/// The source that a report holds.
fn source_in(page: &str) -> Value {
    let words = page.split(|letter: char| !letter.is_ascii_alphanumeric() && !"+/=".contains(letter));
    let packed = BASE64_STANDARD.decode(words.max_by_key(|word| word.len()).unwrap()).unwrap();
    let mut history = String::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut history).unwrap();
    serde_json::from_str::<Value>(&history).unwrap()["source"].take()
}

#[test]
fn a_report_shows_the_source_that_an_outside_front_end_names() {
    let module = |source: &str| {
        let statement = json!({"op": "return", "loc": [{"function": "main", "site": 2}]});
        let main = json!({"name": "main", "result": "unit", "blocks": [{"label": "entry", "statements": [statement]}]});
        json!({"irtool": 1, "source": source, "functions": [main]}).to_string()
    };
    let text = "; source: a.calc\nfunc @main() -> unit {\n loc @main 2\n return\n}";
    let folder = Folder::with(&[
        ("a.calc", b"\xef\xbb\xbf# nothing\r\nstop\r\n"),
        (".private", b"secret"),
        ("a.json", module("a.calc").as_bytes()),
        ("a.ir", text.as_bytes()),
    ]);
    std::fs::create_dir(folder.path("inner")).unwrap();
    for line in
        ["irtool report a.json", "irtool report a.ir", "irtool report - < a.json", "cd inner; irtool report ../a.json"]
    {
        assert_eq!(source_in(&folder.shell(&format!("{line} -o -")).output), json!(["# nothing", "stop"]), "{line}");
    }
    folder.assert_fails("report a.json -o a.calc", 2, &["which would be lost"]);

    for (name, cause) in
        [("gone.calc", "there is no such file"), ("../a.calc", "below neither"), ("../.private", "hidden")]
    {
        std::fs::write(folder.path("inner/b.json"), module(name)).unwrap();
        let line =
            if cause == "hidden" { "irtool report inner/b.json -o -" } else { "cd inner; irtool report b.json -o -" };
        let outcome = folder.shell(line);
        assert!(
            outcome.status == 0 && outcome.errors.starts_with("warning:") && outcome.errors.contains(cause),
            "{name}"
        );
        assert_eq!(source_in(&outcome.output), json!(["@main, line 2"]));
    }
}
