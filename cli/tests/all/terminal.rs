//! What a terminal gets: help, colour, completions, and no escape sequence from a program.

use std::process::Command;

use serde_json::json;

use crate::command::Folder;
use crate::sb3::{project, say, zip};

#[test]
fn every_command_has_an_example_in_its_help() {
    let folder = Folder::with(&[]);
    let help = folder.output("--help");
    let listed = help.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&name| name != "help").collect();
    assert_eq!(
        commands,
        [
            "opt",
            "verify",
            "run",
            "play",
            "build",
            "check",
            "test",
            "fuzz",
            "reduce",
            "prove",
            "explain",
            "report",
            "eval",
            "brili",
            "completions"
        ]
    );
    for name in commands {
        assert!(folder.output(&format!("{name} --help")).contains(&format!("Example: irtool {name} ")), "{name}");
    }
}

#[test]
fn colour_is_only_for_a_terminal_that_has_not_declined_it() {
    let folder = Folder::with(&[("a.tiny", b"fn main() { while len(args()) > 0 { print(1); } }")]);
    for line in ["explain a.tiny", "verify missing.ir"] {
        // `script` lends a terminal.
        let has_colour = |before: &str, after: &str| {
            let mut script = Command::new("script");
            script.args(["-qc", &format!("{before} '{}' {line} {after}", env!("CARGO_BIN_EXE_irtool")), "/dev/null"]);
            script.env_clear().env("TERM", "xterm").env("PATH", std::env::var("PATH").unwrap());
            script.current_dir(folder.path("")).output().unwrap().stdout.windows(3).any(|bytes| bytes == b"[0m")
        };
        assert_eq!(
            [has_colour("", ""), has_colour("NO_COLOR=1", ""), has_colour("", "2>&1 | cat")],
            [true, false, false]
        );
    }
}

#[test]
fn bash_completes_commands_options_and_passes() {
    let script = Folder::with(&[]).output("completions bash");
    for (words, expected) in
        [("tr", ""), ("red", "reduce"), ("eval --leave", "--leave-one-out"), ("run --pass pev", "peval")]
    {
        let ask = "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _irtool irtool ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo ${COMPREPLY[*]}";
        let done = Command::new("bash")
            .args(["-c", &format!("{script}\nCOMP_WORDS=(irtool {words}); {ask}")])
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(done.stdout).unwrap().trim(), expected);
    }
}

#[test]
fn no_text_from_a_program_sends_an_escape_sequence_to_a_terminal() {
    // Clear the screen, set the title, and the one-character form of ESC [.
    let evil = "\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}1mEVIL";
    let escaped = r"\u001b[2J\u001b]0;title\u0007\u009b1mEVIL";
    let mut named: serde_json::Value = serde_json::from_str(&project(json!({"a": say(evil)}))).unwrap();
    named["targets"][0]["costumes"] = json!([{"name": evil, "md5ext": "gone.svg"}]);
    named["targets"][0]["variables"] = json!({"v": [evil, evil]});
    let traps = format!(
        "func @\"{escaped}\"() -> unit {{\n trap \"{escaped}\"\n}}\n\
         func @main() -> unit {{\n %0: unit = print \"{escaped}\"\n %1: unit = call @\"{escaped}\"()\n return\n}}"
    );
    let folder = Folder::with(&[
        ("p.sb3", &zip("project.json", &named.to_string())),
        ("unknown.sb3", &zip("project.json", &project(json!({"a": {"opcode": evil}})))),
        ("traps.ir", traps.as_bytes()),
        ("host.ir", format!("{traps}\nhost other {{\n>> {evil}\n}}\n").as_bytes()),
        ("broken.tiny", format!("fn main() {{ {evil} }}").as_bytes()),
        (&format!("{evil}.bril"), b"@main {}"),
    ]);
    std::fs::write(folder.path("loud.sh"), format!("echo '{evil}' >&2; cat")).unwrap();
    let lines = [
        "run p.sb3 --deterministic --state -",
        "run p.sb3 --deterministic --state /dev/tty --trace",
        "run unknown.sb3",
        "run traps.ir --remarks --print-after-all",
        "run traps.ir --trace",
        "check traps.ir --backend interp",
        "check . --backend interp -O0",
        "opt p.sb3",
        "opt host.ir",
        "opt p.sb3 --emit json",
        "opt traps.ir --pass 'exec:sh loud.sh' -o /dev/null",
        "verify broken.tiny",
        "verify traps.ir *.bril",
        "eval *.bril --runs 1 --csv -",
    ];
    for line in lines {
        std::fs::write(folder.path("line.sh"), format!("irtool {line}")).unwrap();
        // `script` lends a terminal.
        let shown = folder.shell("NO_COLOR=1 script -qc 'sh line.sh' /dev/null").output;
        let has_escape = ["\u{1b}[2J", "\u{1b}]", "\u{7}", "\u{9b}"].iter().any(|sequence| shown.contains(sequence));
        assert!(shown.contains("EVIL") && !has_escape, "{line}: {shown:?}");
    }
    assert_eq!(folder.feed("run traps.ir", b"").output, format!("{evil}\n"), "a pipe gets the exact text");
}
