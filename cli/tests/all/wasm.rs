//! WebAssembly, WASI and the standard streams.

use std::time::{Duration, Instant};

use irtool::frontends::Source;
use irtool::{Toolchain, testing};

use crate::command::{Folder, Outcome, backends};
use crate::support::{lower, root};

/// A module with a section on each line. Through a table, its `_start` calls `invert`, which divides 1 by 0.
const BINARY: &[u8] = b"\0asm\x01\0\0\0\
    \x01\x09\x02\x60\x01\x7f\x01\x7f\x60\0\0\
    \x03\x03\x02\0\x01\
    \x04\x04\x01\x70\0\x01\
    \x05\x03\x01\0\x01\
    \x07\x0a\x01\x06_start\0\x01\
    \x09\x07\x01\0\x41\0\x0b\x01\0\
    \x0a\x14\x02\x07\0\x41\x01\x20\0\x6e\x0b\x0a\0\x41\0\x41\0\x11\0\0\x1a\x0b\
    \x0b\x08\x01\0\x41\0\x0b\x02hi\
    \0\x10\x04name\x01\x09\x01\0\x06invert";

fn with_programs(names: &[&str]) -> Folder {
    let folder = Folder::with(&[("a.wasm", BINARY)]);
    for name in names {
        std::fs::copy(root().join("testdata/wasm/programs").join(name), folder.path(name)).unwrap();
    }
    folder
}

#[test]
fn scripts_pass() {
    testing::scripts(&Toolchain::default(), root().join("testdata/wasm/scripts"));
}

#[test]
fn programs_print_what_is_expected() {
    testing::programs(&Toolchain::default(), root().join("testdata/wasm/programs"));
}

#[test]
fn refusals_name_their_place_and_cause() {
    testing::errors(&Toolchain::default(), root().join("testdata/wasm/errors"));
}

#[test]
fn a_script_fails_by_each_false_assertion_and_unsupported_directive() {
    let script = r#"(module (func (export "one") (result f32) (f32.const 1)) (func (export "trap") unreachable))
        (assert_return (invoke "one") (f32.const 2))
        (assert_return (invoke "one") (f32.const nan:arithmetic))
        (assert_return (invoke "one"))
        (assert_trap (invoke "one") "unreachable")
        (assert_trap (invoke "trap") "integer overflow")
        (assert_invalid (module) "type mismatch")
        (assert_malformed (module quote "(func)") "unexpected token")
        (assert_unlinkable (module) "unknown import")
        (register "m")
        (invoke "missing")"#;
    let folder = Folder::with(&[("a.wast", script.as_bytes()), ("b.wast", b"(module\n(oops))")]);
    let causes = [
        "with `--backend interp -O1`: 10 of 11 directive(s) failed",
        "line 2: it gives [f32 0x3f800000]",
        "line 6: it traps with \"unreachable\", and not with \"integer overflow\"",
        "line 10: `register` is not supported",
    ];
    folder.assert_fails("test a.wast --backend interp -O1", 1, &causes);
    folder.assert_fails("test b.wast", 1, &["b.wast:2:2"]);
}

#[test]
fn a_binary_is_located_by_the_lines_of_its_disassembly() {
    let folder = with_programs(&[]);
    let source = Source::new("a.wasm", BINARY);
    let toolchain = Toolchain::default();
    let module = toolchain.load(&source, None).unwrap().module;
    let outline = toolchain.reader_of(&source).outline(&source, &module).unwrap();
    let line_of = |start: &str| 1 + outline.lines().iter().position(|it| it.text.trim().starts_with(start)).unwrap();
    let backtrace = format!(
        "division by zero\n  at @invert, line {}\n  at @_start, line {}\n",
        line_of("i32.div_u"),
        line_of("call_")
    );
    assert!(outline.lines()[line_of("(func $invert") - 1].text.contains("(param i32) (result i32)"));
    for backend in backends() {
        folder.assert_fails(&format!("run a.wasm --backend {backend}"), 1, &[&backtrace]);
    }
    assert!(folder.feed("run -", BINARY).errors.contains(&backtrace), "it is recognised without a name");
}

#[test]
fn a_damaged_binary_is_refused_with_an_offset_or_is_valid() {
    let toolchain = Toolchain::default();
    let truncated = (1..BINARY.len()).map(|length| BINARY[..length].to_vec());
    let changed = (1..BINARY.len()).flat_map(|at| {
        [0, 1, 0x0b, 0x40, 0x7b, 0x80, 0xff].map(|byte| [&BINARY[..at], &[byte], &BINARY[at + 1..]].concat())
    });
    let mut refused = 0;
    for bytes in truncated.chain(changed) {
        if let Err(error) = toolchain.load(&Source::new("a.wasm", bytes.clone()), None) {
            assert!(error.to_string().starts_with("at offset 0x"), "{bytes:x?}: {error:#}");
            refused += 1;
        }
    }
    assert!(refused > BINARY.len());
}

#[test]
fn a_few_bytes_cannot_declare_locals_without_end() {
    // Each of 201 functions has 50,000 locals.
    let functions = [&b"\x03\xcb\x01\xc9\x01"[..], &[0; 201]].concat();
    let code = [&b"\x0a\x81\x0b\xc9\x01"[..], &b"\x06\x01\xd0\x86\x03\x7f\x0b".repeat(201)].concat();
    let bytes = [&b"\0asm\x01\0\0\0\x01\x04\x01\x60\0\0"[..], &functions, &code].concat();
    Folder::with(&[("a.wasm", &bytes)]).assert_fails("verify a.wasm", 1, &["limit of 10000000 locals"]);
}

#[test]
fn deep_blocks_with_many_locals_lower_to_few_statements() {
    const COUNT: usize = 20_000;
    let opening: String = (1..=COUNT).map(|i| format!("block local.get {} local.tee {i} br_if 0\n", i - 1)).collect();
    let text =
        format!("(module (func (param i32) (local {}) {opening} {}))", "i32 ".repeat(COUNT), "end ".repeat(COUNT));
    let module = lower("a.wat", &text).module;
    let function = module.bodies.iter().next().unwrap();
    assert!(function.slots.is_empty() && function.size() < 4 * COUNT, "{}", function.size());
}

#[test]
fn a_module_without_start_is_a_library_of_its_exports() {
    let folder =
        Folder::with(&[("a.wat", br#"(module (func (export "f") (result i32) (i32.const 1)) (func $unused))"#)]);
    let optimised = folder.output("opt -O2 a.wat");
    assert!(optimised.contains("entry func @f() -> ") && !optimised.contains("unused"), "{optimised}");
    folder.assert_fails("run a.wat", 1, &["exports no function `_start`"]);
}

#[test]
fn bytes_pass_through_the_streams_and_the_exit_status_is_the_programs() {
    let folder = with_programs(&["copy.wat"]);
    std::fs::write(folder.path("bytes"), b"\x1b[2J\xff\0\r\n").unwrap();
    folder.output("opt -O2 copy.wat -o saved.irb");
    for run in ["irtool run copy.wat < bytes", "irtool run saved.irb --input bytes < copy.wat"] {
        let outcome = folder.shell(&format!("{run} > out; echo $?; cmp bytes out"));
        assert_eq!((outcome.status, outcome.output.as_str(), outcome.errors.as_str()), (0, "8\n", ""), "{run}");
    }
    let outcome = folder.shell("irtool run - < copy.wat");
    assert_eq!((outcome.status, outcome.output.as_str()), (0, ""), "the program has used up the input");
}

#[test]
fn plain_ir_has_the_streams_too() {
    let program = "memory 8\nfunc @main() -> unit {\n %0: int = read_bytes 0, 8\n %1: unit = print %0\n \
                   %2: unit = write_bytes 0, %0, true\n return\n}\n";
    let folder = Folder::with(&[("a.ir", program.as_bytes())]);
    let outcome = folder.feed("run a.ir", b"abc");
    assert_eq!((outcome.output.as_str(), outcome.errors.as_str()), ("3\n", "abc"));
}

#[test]
fn output_and_errors_stay_in_order_and_a_terminal_is_reported() {
    let folder = with_programs(&["wasi.wat"]);
    assert_eq!(folder.shell("irtool run wasi.wat -- a b c 2>&1").output, "wasi.wat\na\nb\nc\n");
    assert_eq!(folder.feed("run wasi.wat -- a b c", b"").errors, "a\nc\n");
    // The program traps if its output is a terminal, which `script` lends.
    let on_terminal = |options| folder.shell(&format!("script -qc 'irtool run wasi.wat {options}' /dev/null")).output;
    assert!(on_terminal("").contains("at @descriptors") && !on_terminal("--deterministic").contains("trap"));
}

#[test]
fn the_time_limit_ends_a_wait_for_input() {
    let folder = with_programs(&["copy.wat"]);
    let mut child = folder.command("run copy.wat --time-limit 0.2").spawn().unwrap();
    let (_still_open, start) = (child.stdin.take(), Instant::now());
    let outcome = Outcome::of(child.wait_with_output().unwrap());
    assert!(outcome.status == 1 && outcome.errors.contains("still running at the time limit"), "{outcome:?}");
    assert!(start.elapsed() < Duration::from_secs(30));
}

#[test]
fn the_state_has_the_memory_which_only_a_seed_makes_repeatable() {
    let folder = with_programs(&["wasi.wat"]);
    let memory = |options: &str| {
        folder.output(&format!("run wasi.wat --state state.json{options}"));
        folder.json("state.json")["memory"].clone()
    };
    let first = memory(" --deterministic");
    assert_eq!(first["size"], 65536);
    assert_eq!(memory(" --deterministic --backend interp"), first);
    assert_ne!(memory(" --deterministic --seed 2"), first);
    assert_ne!(memory(""), first);
}

#[test]
fn the_workbench_replays_the_input_and_compares_the_exit_status() {
    let folder = with_programs(&["copy.wat", "copy.stdin"]);
    assert!(folder.output("check copy.wat").starts_with("ok"));
    assert!(folder.output("eval copy.wat --runs 1").contains("copy.wat"));
    assert!(folder.output("explain copy.wat").contains("_start"));
    folder.output("report a.wasm -o report.html");

    // This pass makes the count of bytes start at 3.
    std::fs::write(folder.path("wrong.sh"), r#"sed '/"name": "total"/,/}/ s/0/3/'"#).unwrap();
    let outcome = folder.shell("irtool check copy.wat -O0 --pass 'exec:sh wrong.sh'");
    assert!(outcome.errors.contains("before: exit status 21\nafter: exit status 24"), "{outcome:?}");
    let outcome = folder.shell(r#"irtool eval copy.wat --runs 1 --pipeline "-O0 --pass 'exec:sh wrong.sh'""#);
    assert!(outcome.status == 1 && outcome.output.contains("its exit status differs"), "{outcome:?}");
}

#[test]
fn text_is_recognised_after_a_byte_order_mark_and_comments() {
    let reader = |text: &str| irtool::Toolchain::default().reader_of(&irtool::frontends::Source::new("-", text)).name();
    assert_eq!(reader("\u{feff}(; a (; nested ;) comment ;)\r\n;; another\r\n( module)"), "wasm");
    assert_ne!(reader(";; (module)\nfunc @main() -> unit {\n return\n}"), "wasm");
}
