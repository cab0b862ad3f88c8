//! `irtool explain`: the cause that it names, and that the mend which it suggests works.

use serde_json::{Value, json};

use crate::command::Folder;
use crate::support::{files, root};

fn explain(name: &str, bytes: &[u8]) -> Value {
    serde_json::from_str(&Folder::with(&[(name, bytes)]).output(&format!("explain --json {name}"))).unwrap()
}

fn causes(variable: &Value) -> Vec<&str> {
    variable["causes"].as_array().unwrap().iter().map(|cause| cause["message"].as_str().unwrap()).collect()
}

#[test]
fn an_answer_in_another_sprite_is_named_and_adding_zero_unboxes_the_loop() {
    let [slow, mended] = ["score", "score_mended"].map(|name| {
        explain("a.sb3", &std::fs::read(root().join(format!("testdata/tour/{name}.sb3"))).unwrap())["loops"][0].clone()
    });
    assert_eq!(
        slow["at"],
        json!({"function": "sprite Dog, define play (n) rounds", "line": null, "text": "repeat (n)"})
    );
    assert_eq!(
        causes(&slow["variables"][0]),
        ["`score` can be text: set from `answer` in sprite Cat, when I receive start"]
    );
    assert!(
        causes(&slow["variables"][1])[0]
            .starts_with("`best` can be text: it gets that from `score`, which is set from `answer`")
    );
    assert!(slow["variables"][0]["causes"][0]["mend"].as_str().unwrap().ends_with("((answer) + (0))"));
    assert_eq!((&slow["unboxed"], &mended["unboxed"], &mended["at"]), (&json!(false), &json!(true), &slow["at"]));
}

/// The loop's list is too long to be taken apart.
const GAMES: &str = "fn restore(game) {
    game.score = SAVED;
}
fn main() {
    let games = [];
    while len(games) < 5000 { push(games, { score: 0 }); }
    if len(args()) > 0 { restore(games[1]); }
    let round = 0;
    while round < 100 {
        let i = 0;
        while i < 5000 {
            games[i].score = games[i].score + 1;
            i = i + 1;
        }
        round = round + 1;
    }
}";

#[test]
fn a_far_away_write_in_tiny_is_named_with_its_line_and_each_mend_unboxes_the_loop() {
    let cases = [
        (
            "slice(\"12\", 0, len(args()))",
            "set from `slice`",
            "num(text) + 0",
            "num(slice(\"12\", 0, len(args()))) + 0",
        ),
        ("\"none\"", "set to \"none\"", "use one there", "0"),
    ];
    for (write, cause, advice, mend) in cases {
        let [slow, mended] =
            [write, mend].map(|it| explain("a.tiny", GAMES.replace("SAVED", it).as_bytes())["loops"][0].clone());
        assert_eq!(slow["at"], json!({"function": "`main`", "line": 11, "text": "while i < 5000 {"}));
        assert_eq!(causes(&slow["variables"][0]), [format!("`score` can be text: {cause} in `restore`, line 2")]);
        assert!(slow["variables"][0]["causes"][0]["mend"].as_str().unwrap().contains(advice));
        assert_eq!((&mended["unboxed"], &mended["at"]), (&json!(true), &slow["at"]), "{mended:#}");
    }
}

#[test]
fn a_profile_puts_the_loop_that_ran_most_first() {
    let text = "fn main() {\nlet i = 0;\nwhile i < 3 {\nlet j = 0;\nwhile j < 3 { j = j + 1; }\ni = i + 1;\n}\nwhile i < 9000 {\ni = i + 1;\n}\nprint(i);\n}";
    let folder = Folder::with(&[("a.tiny", text.as_bytes())]);
    folder.output("run a.tiny --profile-out p");
    assert!(folder.output("explain a.tiny").contains("1. `main`, line 5 (depth 2): unboxed"));
    assert!(folder.output("explain a.tiny --profile p").contains("1. `main`, line 8 (8,998 rounds): unboxed"));
}

#[test]
fn a_monitor_costs_a_list_nothing_of_its_type() {
    let list = json!({"LIST": ["xs", "id"]});
    let blocks = json!({
        "a": {"opcode": "data_addtolist", "fields": list, "inputs": {"ITEM": [2, "timer"]}},
        "timer": {"opcode": "sensing_timer"},
        "b": {"opcode": "event_whenflagclicked", "topLevel": true, "next": "c"},
        "c": {"opcode": "looks_say", "inputs": {"MESSAGE": [2, "d"]}},
        "d": {"opcode": "data_itemoflist", "fields": list, "inputs": {"INDEX": [1, [7, "1"]]}},
    });
    let mut project: Value = serde_json::from_str(&crate::sb3::project(blocks)).unwrap();
    project["targets"][0]["lists"] = json!({"id": ["xs", []]});
    project["monitors"] =
        json!([{"id": "id", "opcode": "data_listcontents", "params": {"LIST": "xs"}, "visible": true}]);
    let items =
        &explain("a.sb3", &crate::sb3::zip("project.json", &project.to_string()))["functions"][0]["variables"][0];
    assert_eq!((&items["name"], &items["type"]), (&json!("an item of `xs`"), &json!("a number")));
}

#[test]
fn every_kind_of_input_can_be_explained_and_reported() {
    let kinds = [("passes", "ir"), ("tiny", "tiny"), ("bril", "bril"), ("scratch/states", "sb3"), ("stored", "irb")];
    let folder = Folder::with(&[]);
    for path in kinds.into_iter().flat_map(|(place, extension)| files(place, extension).into_iter().step_by(7)) {
        for command in ["explain", "explain -O0", "report -o page.html"] {
            let outcome = folder.feed(&format!("{command} {}", path.display()), b"");
            assert_eq!(outcome.status, 0, "{command} {path:?}: {}", outcome.errors);
        }
    }
}

#[test]
fn a_local_is_traced_to_its_own_line_also_if_it_comes_from_before_the_loop() {
    let text = "fn main() {
        let i = 0;
        while i < 100000 { i = i + 1; }
        let step = 1;
        if len(args()) > 3 {
            step = \"x\";
        }
        let rounds = num(args()[0]);
        let best = nil;
        while i < rounds {
            if step == i { best = i; }
            i = i + 1;
        }
        print(best);
    }";
    let explained = explain("a.tiny", text.as_bytes());
    let hot = explained["loops"].as_array().unwrap().iter().find(|found| found["at"]["line"] == 10).unwrap();
    let mut found: Vec<&str> = hot["variables"].as_array().unwrap().iter().flat_map(causes).collect();
    found.sort();
    assert_eq!(
        found,
        [
            "`best` can be nothing: set to nothing in `main`, line 9",
            "`step` can be text: set to \"x\" in `main`, line 6",
            "a value in `main`, line 8 can be nothing: set from what may be nothing, before or in `main`, line 8",
        ]
    );
}

#[test]
fn saved_ir_is_not_quoted_by_the_lines_of_its_source() {
    let folder = Folder::with(&[("a.tiny", GAMES.replace("SAVED", "0").as_bytes())]);
    for name in ["a.json", "a.irb", "a.ir"] {
        folder.output(&format!("opt a.tiny --locations -o {name}"));
        assert!(folder.output(&format!("explain {name}")).contains("| @main, line 11\n"), "{name}");
    }
}
