//! Each limit of `docs/limits.md`, and what must work below them. Every run has a cap on memory and on time.

use std::io::{Cursor, Write};
use std::process::Command;

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::command::{Folder, HELLO, Outcome, backends};
use crate::sb3::{project, say, zip};

/// In 7 GB of address space and a minute of processor time.
fn capped(name: &str, bytes: &[u8], line: &str) -> Outcome {
    capped_at(7000, name, bytes, line)
}

fn capped_at(megabytes: u32, name: &str, bytes: &[u8], line: &str) -> Outcome {
    let (folder, script) =
        (Folder::with(&[(name, bytes)]), format!("ulimit -v {megabytes}000; ulimit -t 60; exec \"$0\" {line}"));
    let mut command = Command::new("sh");
    Outcome::of(
        command.args(["-c", &script, env!("CARGO_BIN_EXE_irtool")]).current_dir(folder.path("")).output().unwrap(),
    )
}

fn assert_refused(name: &str, bytes: &[u8], flags: &str, cause: &str) {
    let Outcome { status, errors, .. } = capped(name, bytes, &format!("run {name} {flags}"));
    let start: String = errors.chars().take(1000).collect();
    assert!(status == 1 && errors.contains(cause) && errors.len() < 10_000, "{name} {flags}: {status}: {start}");
}

fn assert_prints(name: &str, bytes: &[u8], expected: &str) {
    for backend in backends() {
        let outcome = capped(name, bytes, &format!("run {name} --turbo --backend {backend}"));
        assert_eq!((outcome.status, outcome.output.as_str()), (0, expected), "{backend}: {}", outcome.errors);
    }
}

/// A project with a costume for each of these names, and one file under each of those.
fn with_costumes(costumes: &[String], files: &[String], mut bytes: impl std::io::Read) -> Vec<u8> {
    let mut packer = ZipWriter::new(Cursor::new(Vec::new()));
    packer.start_file("file", SimpleFileOptions::default().compression_level(Some(2))).unwrap();
    std::io::copy(&mut bytes, &mut packer).unwrap();
    let (mut packed, mut writer) =
        (ZipArchive::new(packer.finish().unwrap()).unwrap(), ZipWriter::new(Cursor::new(Vec::new())));
    files.iter().for_each(|name| writer.raw_copy_file_rename(packed.by_index(0).unwrap(), name).unwrap());
    let next = json!({"opcode": "looks_nextbackdrop", "next": "c"});
    let clear = json!({"opcode": "sensing_touchingcolor", "inputs": {"COLOR": [1, [9, "#123456"]]}});
    let mut file: Value = serde_json::from_str(&project(json!({
        "a": {"opcode": "control_repeat", "inputs": {"TIMES": [1, [6, costumes.len()]], "SUBSTACK": [2, "b"]}},
        "b": next,
        "c": {"opcode": "control_if", "inputs": {"CONDITION": [2, "d"]}},
        "d": clear,
    })))
    .unwrap();
    file["targets"][0]["costumes"] = costumes.iter().map(|name| json!({"name": name, "md5ext": name})).collect();
    writer.start_file("project.json", SimpleFileOptions::default()).unwrap();
    writer.write_all(file.to_string().as_bytes()).unwrap();
    writer.finish().unwrap().into_inner()
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{index}.png")).collect()
}

fn zeros(mebibytes: u64) -> impl std::io::Read {
    std::io::Read::take(std::io::repeat(0), mebibytes << 20)
}

#[test]
fn an_archive_is_bounded_in_its_files_and_their_sizes() {
    let cases = [
        (with_costumes(&names(1), &names(1), zeros(513)), "\"0.png\" unpacks to more than the limit of 512 MiB"),
        (with_costumes(&names(1), &names(100_000), zeros(0)), "more files than the limit of 100000"),
        (with_costumes(&names(1), &names(257), zeros(8)), "the zip unpacks to more than the limit of 2 GiB"),
        (
            with_costumes(&vec!["0.png".into(); 257], &names(1), zeros(8)),
            "the costumes unpack to more than the limit of 2 GiB",
        ),
    ];
    cases.iter().for_each(|(bytes, cause)| assert_refused("a.sb3", bytes, "", cause));
}

#[test]
fn a_picture_is_bounded() {
    let mut png = Cursor::new(Vec::new());
    image::GrayImage::new(8193, 8192).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let project = with_costumes(&names(1), &names(1), &png.get_ref()[..]);
    assert_refused("a.sb3", &project, "", "the costume \"0.png\" has more pixels than the limit of 67108864");
}

#[test]
fn a_file_is_bounded_packed_or_not() {
    let outcome = capped("unused", b"", "run /dev/zero");
    assert_eq!((outcome.status, outcome.errors.as_str()), (1, "error: /dev/zero is larger than the limit of 1 GiB\n"));
    let mut packer = flate2::write::ZlibEncoder::new(b"\0irb\x02".to_vec(), flate2::Compression::fast());
    std::io::copy(&mut zeros(1025), &mut packer).unwrap();
    assert_refused("a.irb", &packer.finish().unwrap(), "", "unpacks to more than the limit of 1 GiB");
}

#[test]
fn nesting_is_bounded_in_every_reader() {
    let deep =
        |open: &str, middle: &str, close: &str| format!("{}{middle}{}", open.repeat(200_000), close.repeat(200_000));
    let bril = |typ: String| format!(r#"{{"functions": [{{"name": "main", "type": {typ}, "instrs": []}}]}}"#);
    let cases = [
        ("a.tiny", format!("fn main() {{ {}; }}", deep("(", "1", ")")), "nested more than 2000 deep"),
        ("a.ir", format!("func @main() -> unit {{\n %0: int = neg {}\n return\n}}", deep("neg(", "1", ")")), "error["),
        ("b.json", format!(r#"{{"irtool": 1, "functions": {}}}"#, deep("[", "", "]")), "error["),
        (
            "project.json",
            project(json!({"a": say("?")})).replace(r#""?""#, &deep("[", "", "]")),
            "block \"a\" is broken",
        ),
    ];
    cases.iter().for_each(|(name, text, cause)| assert_refused(name, text.as_bytes(), "", cause));
    let typ = deep(r#"{"ptr":"#, r#""int""#, "}");
    assert_refused("a.json", bril(typ).as_bytes(), "--from bril-json", "recursion limit");
    let pointer = format!("@main {{ one: int = const 1; p: {} = alloc one; free p; }}", deep("ptr<", "int", ">"));
    assert_eq!(capped("a.bril", pointer.as_bytes(), "run a.bril").status, 0);
    let svg = ["deep.svg".to_owned()];
    let project = with_costumes(&svg, &svg, format!("<svg>{}</svg>", deep("<g>", "", "</g>")).as_bytes());
    assert_eq!(capped("a.sb3", &project, "run a.sb3 --turbo --screenshot a.png").status, 0);
}

fn with_svg(body: &str) -> Vec<u8> {
    let name = ["a.svg".to_owned()];
    with_costumes(&name, &name, format!(r#"<svg viewBox="0 0 8000 8000">{body}</svg>"#).as_bytes())
}

#[test]
fn what_cannot_trap_is_bounded_too() {
    let square = r#"<rect width="8000" height="8000"/>"#;
    let layers = with_svg(&(format!(r#"<g opacity="0.5">{square}"#).repeat(40) + &"</g>".repeat(40)));
    assert_refused(
        "a.sb3",
        &layers,
        "--turbo --screenshot a.png --max-memory 1MiB",
        "than the limit of 1.0 GiB for the whole process",
    );
    let nested = |level: usize| {
        let fill = format!(r#"<rect width="9" height="9" fill="url(#p{})"/>"#, level + 1).repeat(5);
        format!(r#"<pattern id="p{level}" width="9" height="9" patternUnits="userSpaceOnUse">{fill}</pattern>"#)
    };
    let patterns =
        with_svg(&((0..14).map(nested).collect::<String>() + r#"<rect width="9" height="9" fill="url(#p0)"/>"#));
    assert_refused("a.sb3", &patterns, "--turbo --screenshot a.png --time-limit 0.1", "past the time limit of 0.1 s");
    let huge = program(
        "kept = \"ab\"; let xs = []; while true { kept = kept + kept; if len(kept) > 1e8 { while true { push(xs, kept + \"!\"); } } }",
    );
    let outcome = capped_at(3000, "a.tiny", &huge, "run a.tiny --max-memory 1TB");
    assert_eq!(
        (outcome.status, outcome.errors.as_str()),
        (1, "error: irtool needs more memory than the system allows\n")
    );
}

fn program(body: &str) -> Vec<u8> {
    format!("let kept = nil;\nfn main() {{ {body} }}").into()
}

#[test]
fn endless_allocation_is_a_trap() {
    let growers = [
        "let xs = []; while true { push(xs, 1); }",
        "while true { kept = { next: kept }; }",
        "kept = \"ab\"; while true { kept = kept + kept; }",
        "let xs = []; while len(xs) < 500000 { push(xs, 0); } let i = 0; while true { xs[i] = str(i + 0.1); i = i + 1; }",
    ];
    for (backend, grower) in backends().flat_map(|backend| growers.map(|grower| (backend, grower))) {
        let flags = format!("--backend {backend} --max-memory 10MiB");
        assert_refused("a.tiny", &program(grower), &flags, "needs more memory than the limit of 10.0 MiB\n  at @main");
    }
    let wide = "func @main() -> unit {\nstart:\n %l: list = list_new\n jump more\nmore:\n %i: int = phi [start: 1000000000000000], [more: %j]\n\
                %0: unit = list_push %l, %i\n %j: int = add %i, 1\n jump more\n}";
    assert_refused("a.ir", wide.as_bytes(), "--max-memory 1MiB", "limit of 1.0 MiB");
    assert_refused("a.tiny", &program(growers[1]), "", "needs more memory than the limit of 2.0 GiB");
}

#[test]
fn the_linear_memory_counts_towards_the_limit() {
    let growing = |declaration: &str| {
        format!(
            "{declaration}\nfunc @main() -> unit {{\n %0: int = mem_grow 0x200000\n %1: unit = print %0\n return\n}}"
        )
    };
    for backend in backends() {
        let flags = format!("--backend {backend} --max-memory 1MiB");
        let message = "needs more memory than the limit of 1.0 MiB";
        assert_refused("a.ir", growing("memory 0x200000").as_bytes(), &flags, message);
        assert_refused("a.ir", growing("memory 16 max 0x400000").as_bytes(), &flags, &format!("{message}\n  at @main"));
        // A maximum costs nothing until the memory grows, and growth beyond it is no trap.
        let folder = Folder::with(&[("a.ir", growing("memory 16 max 0x200000").as_bytes())]);
        assert_eq!(folder.output(&format!("run a.ir {flags}")), "-1\n");
    }
}

#[test]
fn strings_and_lists_are_bounded() {
    let text = program("kept = \"ab\"; while true { kept = kept + kept; }");
    assert_refused("a.tiny", &text, "--max-memory 5GiB", "a string would be longer than 536870912 units");
    let list = program("let xs = []; while true { push(xs, 1); }");
    assert_refused("a.tiny", &list, "--max-memory 5GiB", "a list would have more than 268435456 items");
}

#[test]
fn endless_recursion_is_a_trap_with_a_short_backtrace() {
    let plain = program("fn f(n) { return 1 + f(n + 1); } f(0);");
    let yielding = program("fn f(n) { if n < 0 { yield; } return 1 + f(n + 1); } resume(spawn f(len(args())));");
    for backend in backends() {
        assert_refused("a.tiny", &plain, &format!("--backend {backend}"), "calls are nested too deeply\n  at @f");
        assert_refused("a.tiny", &yielding, &format!("--backend {backend} --max-memory 20MB"), " more\n");
    }
    // Sixteen of the four million are shown.
    assert_refused("a.tiny", &yielding, "-O0", "and 3999984 more");
}

#[test]
fn a_chain_of_ten_million_is_freed_with_no_stack() {
    let chain = program("let r = nil; let i = 0; while i < 5000000 { r = { next: [r] }; i = i + 1; } print(r == nil);");
    assert_eq!(capped("a.tiny", &chain, "run a.tiny").output, "false\n");
}

#[test]
fn a_native_function_is_bounded() {
    let sums: String = (0..1_000_001).map(|index| format!("%{index}: int = select 1, 2, true\n")).collect();
    // Too many values are live throughout for `outline` to split the function.
    let early: String = (0..40).map(|index| format!("%early{index}: int = add {index}, 1\n")).collect();
    let late: String = (0..40).map(|index| format!("%late{index}: unit = print %early{index}\n")).collect();
    assert_refused(
        "a.ir",
        format!("func @main() -> unit {{\n{early}{sums}{late}return\n}}").as_bytes(),
        "-O0",
        "than the limit of 3000000",
    );
}

#[test]
fn a_long_chain_of_borrowing_phis_compiles() {
    let count = 30_000;
    let phis: String = (0..count).map(|i| format!("%p{i}: str = phi [entry: \"ab\"], [loop: %p{}]\n", i + 1)).collect();
    let text = format!(
        "var @text: str = \"cd\"\nfunc @main() -> unit {{\nentry: %p{count}: str = load @text\njump loop\n\
         loop:\n{phis}%0: unit = print %p0\njump loop\n}}"
    );
    let flat = capped("a.ir", text.as_bytes(), "opt --pass track-garbage a.ir").output;
    assert_eq!(flat.matches("= borrow ").count(), count);
}

#[test]
fn a_long_chain_of_anchored_loads_compiles() {
    let count = 100_000;
    let lists: String = (0..count).map(|i| format!("%list{i}: list = call @make()\n")).collect();
    let items: String = (0..count).map(|i| format!("%item{}: any = list_get %list{i}, 0, %item{i}\n", i + 1)).collect();
    let text = format!(
        "func @make() -> list {{\n%0: list = list_new\nreturn %0\n}}\n\
         entry func @pick(%item0: any) -> any {{\n{lists}{items}return %item{count}\n}}"
    );
    let flat = capped("a.ir", text.as_bytes(), "opt --pass track-garbage a.ir").output;
    assert_eq!(flat.matches("= list_get ").count(), count);
}

fn change(next: Value) -> Value {
    json!({"opcode": "data_changevariableby", "fields": {"VARIABLE": ["n", "n"]}, "inputs": {"VALUE": [1, [4, "1"]]}, "next": next})
}

/// A flag script that runs "b0" and then says the variable.
fn counting(mut blocks: Value) -> Vec<u8> {
    blocks["a"] =
        json!({"opcode": "control_repeat", "inputs": {"TIMES": [1, [6, "1"]], "SUBSTACK": [2, "b0"]}, "next": "end"});
    blocks["end"] = json!({"opcode": "looks_say", "inputs": {"MESSAGE": [2, [12, "n", "n"]]}});
    zip("project.json", &project(blocks))
}

fn blocks(count: usize, make: impl Fn(usize, Value) -> Vec<(&'static str, Value)>) -> Value {
    let made = |index| {
        let next = (index + 1 < count).then(|| format!("b{}", index + 1));
        make(index, json!(next)).into_iter().map(move |(name, block)| (format!("{name}{index}"), block))
    };
    Value::Object((0..count).flat_map(made).collect())
}

#[test]
fn a_script_of_a_hundred_thousand_blocks_runs() {
    assert_prints("a.sb3", &counting(blocks(100_000, |_, next| vec![("b", change(next))])), "100000\n");
}

#[test]
fn a_chain_of_five_thousand_else_ifs_runs() {
    let arm = |index: usize, next| {
        let inputs = json!({"CONDITION": [2, format!("test{index}")], "SUBSTACK": [2, format!("then{index}")], "SUBSTACK2": [2, next]});
        let test = json!({"opcode": "operator_equals", "inputs": {"OPERAND1": [2, [12, "n", "n"]], "OPERAND2": [1, [10, 4999 - index]]}});
        vec![
            ("b", json!({"opcode": "control_if_else", "inputs": inputs})),
            ("test", test),
            ("then", change(Value::Null)),
        ]
    };
    assert_prints("a.sb3", &counting(blocks(5000, arm)), "1\n");
}

#[test]
fn a_chain_of_ten_thousand_calls_runs() {
    let link = |index: usize, next| {
        let mutation = json!({"proccode": format!("p{index}"), "argumentids": "[]"});
        let inputs = json!({"custom_block": [1, format!("head{index}")]});
        vec![
            ("b", json!({"opcode": "procedures_call", "mutation": mutation})),
            ("head", json!({"opcode": "procedures_prototype", "shadow": true, "mutation": mutation})),
            (
                "define",
                json!({"opcode": "procedures_definition", "topLevel": true, "inputs": inputs, "next": format!("body{index}")}),
            ),
            ("body", change(next)),
        ]
    };
    assert_prints("a.sb3", &counting(blocks(10_000, link)), "10000\n");
}

#[test]
fn loops_nest_up_to_their_limit() {
    let nest = |depth: usize| {
        let repeat =
            |next| json!({"opcode": "control_repeat", "inputs": {"TIMES": [1, [6, "1"]], "SUBSTACK": [2, next]}});
        counting(blocks(depth, |index, next| vec![("b", if index + 1 < depth { repeat(next) } else { change(next) })]))
    };
    assert_prints("a.sb3", &nest(100), "1\n");
    assert_refused("a.sb3", &nest(101), "", "block \"b99\") is a loop in more loops than the limit of 100");
}

#[test]
fn a_name_cannot_command_the_terminal_or_break_out_of_a_listing() {
    let name = r#""x\u001b[31m\u009b\"\n}\\""#;
    let text = format!(
        "func @{name}() -> unit {{\n{name}:\n loc @{name} {name}\n trap {name}\n}}\n{}",
        HELLO.replace("print \"hello\"", &format!("call @{name}()"))
    );
    let folder = Folder::with(&[
        ("a.ir", text.as_bytes()),
        ("b.ir", text.replace(&format!("trap {name}"), "").as_bytes()),
        ("c.tiny", b"\x1b[31m"),
    ]);
    let listings =
        ["ir", "json", "dot", "clif", "asm"].into_iter().chain(backends().filter(|&backend| backend == "llvm"));
    let lines = ["run a.ir --remarks --trace", "check a.ir", "verify b.ir", "verify c.tiny"].map(String::from);
    for line in listings.map(|form| format!("opt a.ir --emit {form}")).chain(lines) {
        let Outcome { output, errors, status } = folder.feed(&line, b"");
        assert!(status < 2 && !output.contains('\x1b') && !errors.contains(['\x1b', '\u{9b}']), "{line}: {errors:?}");
        assert!(!output.contains("\n}\\"), "{line}: {output}");
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for line in ["run a.ir > /dev/full", "opt a.ir > /dev/full", "opt a.ir -o /dev/full", "run a.ir --stats /dev/full"]
    {
        let outcome = capped("a.ir", HELLO.as_bytes(), line);
        assert!(outcome.status == 1 && outcome.errors.contains("No space left on device"), "{line}: {outcome:?}");
    }
}

/// Those in which irtool has at least started, up to well past the 1 GiB that its allocator likes to reserve.
fn address_space_limits() -> impl Iterator<Item = u32> {
    (130..300).step_by(17).chain([400, 700, 1200, 1250, 1700])
}

#[test]
fn under_any_limit_on_address_space_a_command_works_or_gives_one_line() {
    let runs = backends().map(|backend| format!("run a.tiny --time-limit 30 --backend {backend}"));
    let others = ["verify a.tiny", "opt -O2 --emit asm a.tiny", "check -O0 a.tiny", "explain a.tiny"];
    for line in runs.chain(others.map(String::from)) {
        for megabytes in address_space_limits() {
            let Outcome { status, errors, .. } = capped_at(megabytes, "a.tiny", b"fn main() { print(1); }", &line);
            let is_refused = status == 1 && errors.starts_with("error: ") && errors.lines().count() == 1;
            assert!(status == 0 || (is_refused && megabytes < 700), "{line} in {megabytes} MB: {status}: {errors}");
        }
    }
}

#[test]
fn a_smaller_stack_still_ends_endless_recursion_in_a_trap() {
    let text = b"fn f(n) { return f(n + 1) + 1; } fn main() { f(0); }";
    for backend in backends().filter(|&backend| backend != "interp") {
        let Outcome { status, errors, .. } = capped_at(700, "a.tiny", text, &format!("run a.tiny --backend {backend}"));
        assert!(status == 1 && errors.contains("calls are nested too deeply"), "{backend}: {status}: {errors}");
    }
}
