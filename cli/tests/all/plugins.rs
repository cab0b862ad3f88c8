//! Passes that are other programs, and what a toolchain is given. `cli/examples/plugin` tests a whole plug-in.

use std::rc::Rc;

use irtool::backends::{Backend, Interpreter, Listing, Settings};
use irtool::frontends::{Frontend, RunOptions, Source};
use irtool::ir::{Module, text};
use irtool::runtime::Executable;
use irtool::{Pipeline, Toolchain};

use crate::command::{Folder, HELLO, Outcome};
use crate::support::root;

/// Runs irtool with a shell script as its one pass.
fn with_script(script: &str, command: &str, program: &str) -> Outcome {
    let folder = Folder::with(&[("my pass.sh", script.as_bytes()), ("a.ir", program.as_bytes())]);
    Outcome::of(folder.command(command).args(["a.ir", "--pass", "exec:sh 'my pass.sh'"]).output().unwrap())
}

#[test]
fn the_python_example_rewrites_a_module_with_closures_in_it() {
    let folder = Folder::with(&[("a.tiny", b"fn main() { let n = 21; print(fn() { return n * 2; }()); }")]);
    let pass = format!("exec:'{}'", root().join("cli/examples/double_by_adding.py").display());
    let run = |command| Outcome::of(folder.command(command).args(["a.tiny", "--pass", &pass]).output().unwrap()).output;
    let printed = run("opt");
    assert!(printed.contains("add %1, %1") && !printed.contains("mul"), "{printed}");
    assert_eq!(run("run -O0"), "42\n");
    assert!(run("check").starts_with("ok"));
}

#[test]
fn a_program_that_fails_or_prints_nonsense_is_named_with_its_standard_error() {
    let cases = [
        ("echo oops >&2; exit 3", "it ended badly (exit status: 3)"),
        ("echo oops >&2; kill -9 $$", "it ended badly (signal: 9"),
        ("echo oops >&2", "it printed nothing"),
        ("echo oops >&2; printf '\\377'", "what it printed is not UTF-8"),
        ("echo oops >&2; echo done", "what it printed is not a valid module\nerror[syntax]"),
        ("echo oops >&2; sed s/print/neg/", "what it printed is not a valid module\nerror[type-mismatch]"),
    ];
    for (script, reason) in cases {
        let Outcome { status, output, errors } = with_script(script, "opt", HELLO);
        assert!(errors.contains(&format!("the pass `exec:sh 'my pass.sh'` failed: {reason}")), "{errors}");
        assert!(errors.ends_with("its standard error:\noops\n") && output.is_empty() && status == 1, "{errors}");
    }
    let missing = Folder::with(&[("a.ir", HELLO.as_bytes())]).feed("opt a.ir --pass exec:./missing.py", b"");
    assert!(missing.status == 1 && missing.errors.contains("cannot run ./missing.py"), "{missing:?}");
}

#[test]
fn a_module_larger_than_a_pipe_goes_through() {
    let lines: String = (0..5000).map(|n| format!("%{n}: unit = print {n}\n")).collect();
    let outcome = with_script(
        "echo note >&2; cat",
        "run --backend interp",
        &format!("func @main() -> unit {{\n{lines}return\n}}"),
    );
    assert_eq!((outcome.output.lines().count(), outcome.errors.as_str()), (5000, "note\n"));
}

#[test]
fn the_claims_that_a_program_leaves_are_checked() {
    let program = "shared @g: any = 1\nfunc @main() -> unit {\n%0: any = load @g\n%1: list = cast %0\n%2: small = list_len %1\nreturn\n}";
    let outcome = with_script("sed s/cast/assume/", "run -O0", program);
    assert!(outcome.status == 1 && outcome.errors.contains("is not of the type that is needed"), "{outcome:?}");
}

/// Reads IR in capitals.
struct Shouted;

impl Frontend for Shouted {
    fn name(&self) -> &'static str {
        "shouted"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["tiny"]
    }

    fn lower(&self, source: &Source) -> irtool::anyhow::Result<Module> {
        Ok(text::parse(&source.text()?.to_lowercase())?)
    }
}

/// The interpreter, on flat IR.
struct Flat;

impl Backend for Flat {
    fn name(&self) -> &'static str {
        "flat"
    }

    fn needs_flat(&self) -> bool {
        true
    }

    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> irtool::anyhow::Result<Box<dyn Executable>> {
        assert!(module.flat);
        Interpreter.compile(module, settings)
    }

    fn list(&self, module: &Module, _: u8, _: Listing) -> irtool::anyhow::Result<String> {
        Ok(module.to_string())
    }
}

#[test]
fn a_plugged_in_front_end_gets_its_extension_and_a_back_end_its_name() {
    let toolchain = Toolchain::default().with_frontend(&Shouted).with_backend(&Flat);
    let program = toolchain.load(&Source::new("a.tiny", HELLO.to_uppercase()), None).unwrap();
    let compiled = toolchain.compile(program, &Pipeline::level(2), toolchain.backend("flat").unwrap()).unwrap();
    let mut output = Vec::new();
    compiled.run(&RunOptions::default(), &mut output).unwrap();
    assert_eq!(output, b"hello\n");
}

#[test]
fn quotes_keep_a_comma_in_a_command() {
    let steps = irtool::passes::Step::parse_list(r#"exec:sh -c "cat <&0, '",dce"#).unwrap();
    assert_eq!(steps, [r#"exec:sh -c "cat <&0, '""#.into(), "dce".into()]);
}

#[test]
fn a_toolchain_prints_an_analysis_of_its_own() {
    let notes = |module: &Module, _: &[irtool::runtime::Extern]| {
        module.bodies.iter().map(|it| ((it.id, text::Line::Head), format!("{} statements", it.size()))).collect()
    };
    let toolchain = Toolchain::default().with_view(irtool::passes::View { name: "sizes", summary: "", notes });
    let printed = toolchain.annotate(text::parse(HELLO).unwrap(), toolchain.view("sizes").unwrap()).unwrap();
    assert!(printed.lines().next().unwrap().ends_with("; 2 statements"), "{printed}");
}

const TWO_FUNCTIONS: &str = "func @f() -> int {\n return 41\n}\nfunc @g() -> int {\n return 7\n}\n";

#[test]
fn a_program_is_watched_by_its_whole_name() {
    let errors = with_script("sed s/41/42/", "opt --pass exec:cat --print-after exec:cat", TWO_FUNCTIONS).errors;
    assert!(errors.starts_with("; *** after exec:cat ***\n") && errors.matches("; ***").count() == 1, "{errors}");
    assert!(errors.contains("return 41"), "{errors}");
}

#[test]
fn only_the_functions_that_a_program_changes_are_reported_as_edited() {
    let remarks =
        |script| with_script(script, "opt --remarks", TWO_FUNCTIONS).errors.replace("exec:sh 'my pass.sh'", "");
    assert_eq!(remarks("tr -d '\\n'"), "remark[]: found nothing to do\n");
    assert_eq!(remarks("sed s/41/42/"), "remark[]: @f: edited, from 1 statement(s) to 1\n");
    assert_eq!(remarks(r#"sed 's/"name": "g"/"name": "h"/'"#), "remark[]: @h: added\nremark[]: @g: removed\n");
}
