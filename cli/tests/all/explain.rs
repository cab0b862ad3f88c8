//! `irtool explain`: the places that it ranks first, the calls and causes that it names, and that the mend which it suggests works.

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
    let hottest = |options: &str| {
        let explained: Value =
            serde_json::from_str(&folder.output(&format!("explain a.tiny --json{options}"))).unwrap();
        json!([explained["ranked_by"], explained["loops"][0]["at"]["line"], explained["loops"][0]["rounds"]])
    };
    assert_eq!(hottest(" --no-run"), json!(["depth", 5, null]));
    assert_eq!(hottest(""), json!(["run", 8, null]));
    assert_eq!(hottest(" --profile p"), json!(["profile", 8, 8998]));
    assert!(folder.output("explain a.tiny --no-run").contains("1. `main`, line 5 (depth 2): unboxed"));
}

/// The loop that the arguments make longer is the hotter one, and `pow` is an extern on a path that is seldom taken.
const POWERS: &str = "fn main() {
    let total = 0;
    let i = 0;
    while i < num(args()[0]) { total = total + sqrt(i); i = i + 1; }
    let j = 0;
    while j < 4000 {
        if j % 4 == 0 { total = total + pow(j, 0.3); }
        j = j + 1;
    }
    print(\"not shown \" + str(total));
}";

#[test]
fn a_run_takes_arguments_and_counts_the_calls_of_each_line() {
    let folder = Folder::with(&[("a.tiny", POWERS.as_bytes()), ("a.args", b"3\n")]);
    let explain = |line| serde_json::from_str::<Value>(&folder.output(line)).unwrap();
    assert_eq!(explain("explain a.tiny --json -- 900000")["loops"][0]["at"]["line"], 4);
    let explained = explain("explain a.tiny --json");
    let (hottest, call) = (&explained["loops"][0], &explained["loops"][0]["runtime_calls"][0]);
    assert_eq!(hottest["at"]["line"], 6);
    assert!(hottest["share"].as_f64().unwrap() > 0.9, "{hottest:#}");
    assert_eq!(
        json!([call["count"], call["block"], call["at"]["line"], call["kind"]]),
        json!([1000, "pow", 7, "extern"])
    );
    let text = folder.output("explain a.tiny");
    assert!(text.contains("1,000 calls of the extern") && text.contains("for `pow` in `main`, line 7"), "{text}");
    assert!(!text.lines().any(|line| line.starts_with("not shown")), "{text}");
}

#[test]
fn a_call_of_the_runtime_is_counted_only_where_the_fast_path_misses() {
    let text = "func @main() -> unit {
entry:
    %items: list = list_new
    jump fill
fill:
    %i: int = phi [entry: 0], [fill: %next]
    %0: unit = list_push %items, %i
    %next: int = add %i, 1
    %more: bool = lt %next, 300
    branch %more, fill, done
done:
    %1: unit = print %items
    return
}";
    let explained = explain("a.ir", text.as_bytes());
    let call = &explained["loops"][0]["runtime_calls"][0];
    assert_eq!(json!([call["operation"], call["kind"], call["at"]["line"]]), json!(["list_push", "runtime", 7]));
    // Only a push that has to grow the list leaves the inline code.
    assert!((1..30).contains(&call["count"].as_u64().unwrap()), "{call:#}");
}

#[test]
fn a_scratch_block_is_named_with_the_length_of_its_list_and_a_question_waits_for_nobody() {
    let list = json!({"LIST": ["xs", "id"]});
    let blocks = json!({
        "a": {"opcode": "control_repeat", "inputs": {"TIMES": [1, [6, "500"]], "SUBSTACK": [2, "add"]}, "next": "ask"},
        "add": {"opcode": "data_addtolist", "fields": list, "inputs": {"ITEM": [2, "search"]}},
        "search": {"opcode": "data_itemnumoflist", "fields": list, "inputs": {"ITEM": [1, [10, "pear"]]}},
        "ask": {"opcode": "sensing_askandwait", "inputs": {"QUESTION": [1, [10, "More?"]]}},
    });
    let mut project: Value = serde_json::from_str(&crate::sb3::project(blocks)).unwrap();
    project["targets"][0]["lists"] = json!({"id": ["xs", ["apple"]]});
    let explained = explain("a.sb3", &crate::sb3::zip("project.json", &project.to_string()));
    assert_eq!(explained["run"]["ending"], "finished");
    assert_eq!(explained["loops"][0]["at"]["text"], "repeat (500)");
    let call = &explained["loops"][0]["runtime_calls"][0];
    assert_eq!(json!([call["count"], call["block"], call["list_length"]]), json!([500, "item # of in", 251]));
    assert_eq!(call["at"]["text"], "add (item # of [pear] in [xs]) to [xs]");
}

#[test]
fn a_conversion_that_two_branches_share_is_charged_to_one_of_them() {
    let text = "func @show(%value: num|str, %twice: bool) -> unit {
entry:
    branch %twice, first, second
first:
    %0: str = to_str %value
    %1: str = concat %0, %0
    %2: unit = print %1
    return
second:
    %3: str = to_str %value
    %4: unit = print %3
    return
}
func @main() -> unit {
entry:
    %0: unit = call @show(\"a\", true)
    jump next
next:
    %x: num = phi [entry: 0.5], [next: %y]
    %y: num = add %x, 1.0
    %more: bool = lt %y, 300.0
    %1: unit = call @show(%y, %more)
    branch %more, next, done
done:
    return
}";
    let explained = explain("a.ir", text.as_bytes());
    let hotspots = ["loops", "hot_functions"].into_iter().flat_map(|key| explained[key].as_array().unwrap());
    let calls = hotspots.flat_map(|hotspot| hotspot["runtime_calls"].as_array().unwrap());
    let lines: Vec<&Value> =
        calls.filter(|call| call["operation"] == "to_str").map(|call| &call["at"]["line"]).collect();
    assert!(!lines.is_empty() && lines.iter().all(|&line| line == 5 || line == 10), "{lines:?}");
}

#[test]
fn a_program_that_never_ends_traps_or_cannot_start_is_still_explained() {
    let endless = b"fn main() {\nlet i = 0;\nwhile true {\ni = i + sin(i) + 2;\nprint(i);\n}\n}";
    let folder = Folder::with(&[
        ("endless.tiny", endless),
        ("deep.tiny", b"fn f(n) { return f(n + 1) + 1; } fn main() { f(0); }"),
        ("trap.tiny", b"fn main() {\nlet i = 0;\nwhile i < 5000 { i = i + sqrt(i) + 1; }\nerror(str(i > 0));\n}"),
        ("needy.ir", b"func @main(%n: int) -> int {\n return %n\n}"),
    ]);
    let explain = |options: &str| folder.output(&format!("explain --json {options}"));
    let ending = |options| {
        let explained: Value = serde_json::from_str(&explain(options)).unwrap();
        json!([explained["run"]["ending"], explained["ranked_by"], explained["loops"][0]["at"]["line"]])
    };
    assert_eq!(ending("endless.tiny --fuel 100000"), json!(["fuel", "run", 3]));
    assert_eq!(explain("endless.tiny --fuel 100000"), explain("endless.tiny --fuel 100000"));
    assert_eq!(ending("endless.tiny --fuel 1000000000000000 --time-limit 0.5")[0], "time_limit");
    assert_eq!(ending("deep.tiny --fuel 100000"), json!(["fuel", "run", 1]));
    assert_eq!(ending("trap.tiny"), json!(["trap", "run", 3]));
    assert_eq!(ending("needy.ir"), json!(["not_started", "depth", null]));
    let refused = folder.feed("explain needy.ir -- many", b"");
    assert!(refused.status == 1 && refused.errors.contains("\"many\" is not of type `int`"), "{refused:?}");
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
        for command in ["explain --fuel 1000000", "explain -O0 --fuel 1000000", "report -o page.html"] {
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

/// Every cause of every variable in the section on types.
fn all_causes(explained: &Value) -> Vec<&Value> {
    let variables =
        explained["functions"].as_array().unwrap().iter().flat_map(|it| it["variables"].as_array().unwrap());
    variables.flat_map(|variable| variable["causes"].as_array().unwrap()).collect()
}

#[test]
fn no_conversion_is_advised_for_what_cannot_become_a_number() {
    for write in ["{ points: len(args()) }", "[len(args())]", "len(args()) > 2"] {
        let explained = explain("a.tiny", GAMES.replace("SAVED", write).as_bytes());
        let causes = all_causes(&explained);
        assert!(causes.iter().any(|cause| cause["at"]["line"] == 2), "{write}: {causes:#?}");
        assert!(causes.iter().all(|cause| cause["mend"].is_null()), "{write}: {causes:#?}");
    }
}

const CELLS: &str = "fn cell(value, next) {
    return { value: value, next: next };
}
fn main() {
    let last = cell(1, nil);
    let first = cell(2, last);
    first.value = \"two\";
    print(first);
    let chosen = [first, last][len(args())];
    print(chosen.next, chosen.value);
}";

#[test]
fn a_record_that_is_allocated_where_it_escapes_keeps_the_lines_that_made_it() {
    let explained = explain("a.tiny", CELLS.as_bytes());
    let messages: Vec<&str> = all_causes(&explained).iter().map(|cause| cause["message"].as_str().unwrap()).collect();
    assert!(messages.contains(&"`next` can be nothing: set to nothing in `main`, line 5"), "{messages:#?}");
    assert!(messages.contains(&"`value` can be text: set to \"two\" in `main`, line 7"), "{messages:#?}");
    assert!(messages.contains(&"`next` can be a record: set from `{}` in `cell`, line 2"), "{messages:#?}");
}

#[test]
fn the_result_of_an_inlined_function_is_placed_at_its_call() {
    let text = "fn pick(n) {
        if n > 5 { return n * 2; }
        return slice(\"abcdef\", 0, n);
    }
    fn main() {
        for i in 0..len(args()) {
            print(pick(i));
        }
    }";
    let explained = explain("a.tiny", text.as_bytes());
    let variables = explained["loops"][0]["variables"].as_array().unwrap();
    let dynamic: Vec<&Value> = variables.iter().filter(|it| it["held"] == "dynamic").map(|it| &it["name"]).collect();
    assert_eq!(dynamic, ["a value in `main`, line 7"], "{variables:#?}");
}
