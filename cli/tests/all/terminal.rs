//! Help, colour and completions.

use std::process::Command;

use crate::command::Folder;

#[test]
fn every_command_has_an_example_in_its_help() {
    let folder = Folder::with(&[]);
    let help = folder.output("--help");
    let listed = help.split_once("Commands:\n").unwrap().1.lines().map_while(|line| line.split_whitespace().next());
    let commands: Vec<&str> = listed.filter(|&name| name != "help").collect();
    assert_eq!(commands, ["opt", "verify", "run", "check", "reduce", "explain", "report", "eval", "completions"]);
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
        [("t", ""), ("red", "reduce"), ("eval --leave", "--leave-one-out"), ("run --pass pev", "peval")]
    {
        let ask = "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _irtool irtool ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo ${COMPREPLY[*]}";
        let done = Command::new("bash")
            .args(["-c", &format!("{script}\nCOMP_WORDS=(irtool {words}); {ask}")])
            .output()
            .unwrap();
        assert_eq!(String::from_utf8(done.stdout).unwrap().trim(), expected);
    }
}
