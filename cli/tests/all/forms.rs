//! Text, binary and JSON hold exactly the same, and refuse what is damaged.

use fastrand::Rng;
use irtool::ir::{Builder, Module, Rule, binary, json, text};
use irtool::passes::Step;
use irtool::{Pipeline, Toolchain};

use crate::command::Folder;
use crate::random::{program, seeds};
use crate::support::{files, load, parse};

/// Each form reads back to a module that writes every form alike.
pub fn assert_round_trips(module: &Module) {
    let write = |module: &Module| (format!("{module:#}"), binary::write(module), json::write(module));
    let (text, packed, document) = write(module);
    let reread = [text::parse(&text), binary::read(&packed), json::read(&document)];
    for (form, again) in ["text", "binary", "JSON"].into_iter().zip(reread) {
        let again = again.unwrap_or_else(|errors| panic!("{form}: {errors}\n{text}"));
        assert!(write(&again).0 == text && write(&again).2 == document, "{form} changes:\n{text}\n{again:#}");
        let once = binary::write(&again);
        assert!(binary::write(&binary::read(&once).unwrap()) == once, "{form}, then binary, does not settle:\n{text}");
    }
}

fn in_every_form(mut module: Module) {
    assert_round_trips(&module);
    for (level, passes) in [(0, "ssa"), (2, ""), (0, "unssa"), (0, "polls,track-garbage")] {
        let pipeline = Pipeline { passes: Step::parse_list(passes).unwrap(), ..Pipeline::level(level) };
        Toolchain::default().optimise(&mut module, &pipeline, &mut ()).unwrap();
        assert_round_trips(&module);
    }
}

#[test]
fn random_programs_round_trip() {
    seeds(40).for_each(|seed| in_every_form(parse(&program(seed)).module));
}

#[test]
fn test_files_and_projects_round_trip() {
    let paths = [
        files("passes", "ir"),
        files("programs", "ir"),
        files("tiny", "tiny"),
        files("bril", "bril"),
        files("scratch/states", "sb3"),
    ]
    .concat();
    paths.iter().for_each(|path| in_every_form(load(path).module));
}

#[test]
fn awkward_constants_and_names_come_back_as_they_were() {
    let constants = r#"[nan, -0.0, -inf, 5e-324, 1.7976931348623157e308, 0.1, -9223372036854775808, "\ud800", "\udc00\ud800\u0000\n", "é😀", ()]"#;
    let source = format!(
        "const @\"a \\\"b\\\"\\n\": list = {constants}\n\n\
         func @\"\"(%\"%\": any) -> unit {{\n    slot $\"$ \": any\n\"a: b\":\n    jump slot\ncold slot:\n    jump \"7\"\n\"7\":\n    return\n}}\n\n\
         host \"my host\" {{\n>> \n>>   ; }} \"\n}}\n"
    );
    let module = parse(&source).module;
    assert_eq!(module.to_string(), source);
    assert_round_trips(&module);
}

#[test]
fn a_memory_comes_back_with_its_segments_and_every_byte() {
    let mut builder = Builder::new();
    builder.define_memory(1 << 16, 1 << 32);
    builder.add_data(1024, (0..=255).collect::<Vec<u8>>());
    builder.add_data(1280, *b"it's \"next\"\n\0");
    builder.add_data(1 << 16, []);
    let module = builder.finish().unwrap();
    let printed = module.to_string();
    assert!(printed.starts_with("memory 65536 max 4294967296\ndata 1024 \"\\x00\\x01"), "{printed}");
    assert!(printed.ends_with("data 1280 \"it's \\\"next\\\"\\n\\x00\"\ndata 65536 \"\"\n"), "{printed}");
    assert!(printed.lines().all(|line| line.len() <= 120));
    assert_eq!(parse(&printed).module.symbols.memory, module.symbols.memory);
    assert_round_trips(&module);
    assert!(text::dot(&module).to_string().contains(r"memory 65536 max 4294967296\ldata 1024: 256 byte(s)\l"));
}

#[test]
fn integers_may_be_hexadecimal_and_data_may_come_first() {
    let source = "data 0x10 \"é\"\n; a comment\n \"\\xFf\"\nmemory 0x20\n\
                  const @a: list = [0xfe, -0x10, 0xFFFFFFFFFFFFFFFF, -0x8000000000000000]";
    let expected = "const @a: list = [254, -16, -1, -9223372036854775808]\n\nmemory 32\ndata 16 \"\\xc3\\xa9\\xff\"\n";
    assert_eq!(parse(source).module.to_string(), expected);
}

#[test]
fn errors_in_the_memory_of_a_json_file_name_their_lines() {
    let source = r#"{"irtool": 1, "functions": [],
        "memory": {"size": 4, "max": 2, "data": [
            {"address": 0, "base64": "AAAA"},
            {"address": 2, "base64": "AAAA"},
            {"address": 0, "base64": "?"}]}}"#;
    let errors = |source: &str| -> Vec<(u32, Rule)> {
        let errors = json::read(source).expect_err("it is refused").0;
        errors.iter().map(|error| (error.span.unwrap().line, error.rule.unwrap())).collect()
    };
    assert_eq!(errors(source), [(5, Rule::Syntax)]);
    assert_eq!(errors(&source.replace('?', "")), [(2, Rule::Memory), (4, Rule::Memory)]);
}

#[test]
fn names_may_be_typed_in_any_script() {
    let module = parse("func @größe(%長さ: int) -> int {\nначало: jump 1\n1: jump .end\n.end: return %長さ\n}").module;
    assert!(module.to_string().contains("\"начало\":\n    jump \"1\""));
    assert_round_trips(&module);
}

fn refusal(result: Result<Module, irtool::ir::Diagnostics>) -> (Rule, String) {
    let error = result.expect_err("it is refused").0.remove(0);
    (error.rule.unwrap(), error.message)
}

#[test]
fn a_newer_version_is_refused_as_such() {
    let module = parse(&program(1)).module;
    let mut packed = binary::write(&module);
    packed[binary::MAGIC.len()] += 1;
    let newer = json::write(&module).replacen("\"irtool\": 1", "\"irtool\": 2, \"novelty\": true", 1);
    for (result, known) in [(binary::read(&packed), 3), (json::read(&newer), 1)] {
        let message = format!("this file is of version {}, and this irtool reads only up to {known}", known + 1);
        assert_eq!(refusal(result), (Rule::Format, message));
    }
}

#[test]
fn a_binary_file_that_is_cut_or_changed_anywhere_is_refused() {
    let module = load(&files("programs", "ir")[0]).module;
    let packed = binary::write(&module);
    for at in 0..packed.len() {
        assert_eq!(refusal(binary::read(&packed[..at])).0, Rule::Format, "cut at {at}");
        let mut changed = packed.clone();
        changed[at] ^= 0x21;
        assert_eq!(refusal(binary::read(&changed)).0, Rule::Format, "changed at {at}");
    }
    assert_eq!(refusal(binary::read(&[&packed[..], b"more"].concat())).0, Rule::Format);
}

/// Damage behind a good checksum, and in JSON, gets to the readers themselves.
#[test]
fn damaged_contents_never_panic_a_reader() {
    use std::io::{Read, Write};
    let (mut refused, mut accepted) = (0, 0);
    for seed in seeds(1500) {
        let (mut rng, module) = (Rng::with_seed(seed), load(&files("passes", "ir")[seed as usize % 16]).module);
        let (packed, header) = (binary::write(&module), binary::MAGIC.len() + 1);
        let mut stream = Vec::new();
        flate2::read::ZlibDecoder::new(&packed[header..]).read_to_end(&mut stream).unwrap();
        let at = rng.usize(..stream.len());
        stream[at] = if rng.bool() { rng.u8(..) } else { rng.u8(..16) };
        let mut encoder = flate2::write::ZlibEncoder::new(packed[..header].to_vec(), flate2::Compression::fast());
        encoder.write_all(&stream).unwrap();

        let document = json::write(&module);
        let mut pieces: Vec<&str> = document.split('"').collect();
        let (a, b) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        pieces[a] = pieces[b];
        let document = pieces.join("\"");
        for (result, source) in [(binary::read(&encoder.finish().unwrap()), ""), (json::read(&document), &document)] {
            match result {
                Ok(module) => {
                    assert_round_trips(&module);
                    accepted += 1;
                }
                Err(errors) => refused += usize::from(errors.render("damaged", source).starts_with("error[")),
            }
        }
    }
    assert!(refused > 1000 && accepted > 50, "{refused} refused, {accepted} accepted");
}

#[test]
fn reduce_shrinks_the_memory_and_its_data() {
    let source = "memory 65536 max 131072\ndata 0 \"unused\"\ndata 8 \"abcdQfgh\"\n\
                  func @main() -> unit {\n %0: int = mem_load 12, 1\n %1: unit = print %0\n return\n}";
    let folder = Folder::with(&[("a.ir", source.as_bytes())]);
    let test = format!("sh -c '\"$0\" run --backend interp \"$1\" | grep -qx 81' '{}'", env!("CARGO_BIN_EXE_irtool"));
    let output = folder.command("reduce a.ir --test").arg(test).output().unwrap().stdout;
    let output = String::from_utf8(output).unwrap();
    assert!(output.contains("\nmemory 16\ndata 12 \"Q\"\n") && output.contains("mem_load 12, 1"), "{output}");
}
