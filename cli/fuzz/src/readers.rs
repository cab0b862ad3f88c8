//! Whatever a reader accepts must come back from each stored form, get through the passes, and run.

use std::io::{Cursor, Read, Write};
use std::rc::Rc;

use flate2::Compression;
use irtool::backends::{Backend, Cranelift, Interpreter, Settings};
use irtool::frontends::{Pace, RunOptions, Source};
use irtool::ir::{Diagnostics, Module, binary, json, text};
use irtool::{Pipeline, Program, Toolchain};

use crate::{contents, files};

const FUEL: u64 = 5000;
const SB2_FILES: [&str; 2] = ["project.json", "0.svg"];

pub fn exercise(program: Program) {
    let (toolchain, printed) = (Toolchain::default(), program.module.to_string());
    let module = &program.module;
    for read in [text::parse(&printed), binary::read(&binary::write(module)), json::read(&json::write(module))] {
        assert_eq!(read.unwrap_or_else(|errors| panic!("{errors}\n{printed}")).to_string(), printed);
    }
    for (level, backend) in [(0, &Interpreter as &dyn Backend), (2, &Cranelift)] {
        let prepared = toolchain.prepare(program.clone(), &Pipeline::level(level), backend, &mut ());
        interpret(&toolchain, prepared.unwrap_or_else(|error| panic!("{error:#}")));
    }
}

fn interpret(toolchain: &Toolchain, module: Module) {
    // It may lack a `@main` or its host's externs, and may trap.
    if let Ok(compiled) =
        toolchain.generate(Rc::new(module), &Interpreter, &Settings { fuel: Some(FUEL), ..Settings::default() })
    {
        compiled.machine().set_memory_limit(10 << 20);
        let options =
            RunOptions { pace: Pace::Deterministic, frames: Some(3), wants_state: true, ..RunOptions::default() };
        let finished = compiled.run(&options, &mut std::io::sink());
        assert!(!finished.is_ok_and(|finished| finished.leaked > 0), "it leaks");
    }
}

fn read(name: &str, bytes: &[u8]) {
    match Toolchain::default().load(&Source::new(name, bytes), None) {
        Ok(program) => exercise(program),
        Err(error) => drop(
            error.downcast_ref::<Diagnostics>().map(|all| all.render(name, str::from_utf8(bytes).unwrap_or_default())),
        ),
    }
}

pub fn text(bytes: &[u8]) {
    read("a.ir", bytes);
}

/// The bytes are the stream within the file, since nearly every change to the file itself only breaks its checksum.
pub fn binary(stream: &[u8]) {
    let mut packer = flate2::write::ZlibEncoder::new([binary::MAGIC, &[binary::VERSION]].concat(), Compression::none());
    read("a.irb", &packer.write_all(stream).and_then(|()| packer.finish()).expect("memory takes it"));
}

pub fn json(bytes: &[u8]) {
    read("a.json", bytes);
}

pub fn tiny(bytes: &[u8]) {
    read("a.tiny", bytes);
}

pub fn bril(bytes: &[u8]) {
    read(if bytes.starts_with(b"{") { "a.json" } else { "a.bril" }, bytes);
}

pub fn project(bytes: &[u8]) {
    read("a.sb3", bytes);
}

/// The bytes are a project.json, and then perhaps a zero byte and the SVG file that the seeds use as a costume.
pub fn sb2(bytes: &[u8]) {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in SB2_FILES.into_iter().zip(bytes.splitn(2, |&byte| byte == 0)) {
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        writer.start_file(name, stored).expect("the names differ");
        writer.write_all(content).expect("memory takes it");
    }
    read("a.sb2", &writer.finish().expect("memory takes it").into_inner());
}

pub fn text_seeds() -> Vec<Vec<u8>> {
    let small_projects = project_seeds().into_iter().filter(|bytes| bytes.len() < 2500).take(4);
    let lowered = small_projects.filter_map(|bytes| Toolchain::default().load(&Source::new("a.sb3", bytes), None).ok());
    let written = contents(&["passes", "programs", "errors", "stored"], "ir").into_iter();
    written.chain(lowered.map(|program| program.module.to_string().into())).collect()
}

fn modules() -> impl Iterator<Item = Module> {
    text_seeds().into_iter().filter_map(|bytes| text::parse(str::from_utf8(&bytes).ok()?).ok())
}

pub fn binary_seeds() -> Vec<Vec<u8>> {
    let unpack = |file: Vec<u8>| read_all(flate2::read::ZlibDecoder::new(&file[binary::MAGIC.len() + 1..]));
    modules().map(|module| unpack(binary::write(&module))).collect()
}

pub fn json_seeds() -> Vec<Vec<u8>> {
    modules().map(|module| json::write(&module).into()).collect()
}

pub fn bril_seeds() -> Vec<Vec<u8>> {
    let json = br#"{"functions": [{"name": "main", "args": [], "instrs": [{"label": "top"},
        {"op": "const", "dest": "n", "type": "int", "value": 2}, {"op": "alloc", "dest": "p", "type": {"ptr": "float"}, "args": ["n"]},
        {"op": "lt", "dest": "c", "type": "bool", "args": ["n", "n"]}, {"op": "br", "args": ["c"], "labels": ["top", "end"]},
        {"label": "end"}, {"op": "call", "funcs": ["main"]}, {"op": "free", "args": ["p"]}]}]}"#;
    contents(&["bril", "errors"], "bril").into_iter().chain([json.to_vec()]).collect()
}

pub fn project_seeds() -> Vec<Vec<u8>> {
    let unzip = |path| {
        let mut zip = zip::ZipArchive::new(std::fs::File::open(path).ok()?).ok()?;
        Some(read_all(zip.by_name("project.json").ok()?))
    };
    files(&["scratch/semantics", "scratch/states"], "sb3")
        .into_iter()
        .filter_map(unzip)
        .filter(|text| text.len() < 12_000)
        .collect()
}

pub fn sb2_seeds() -> Vec<Vec<u8>> {
    let unzip = |file: Vec<u8>| {
        let mut zip = zip::ZipArchive::new(Cursor::new(file)).expect("a seed is a zip");
        SB2_FILES.map(|name| read_all(zip.by_name(name).expect("a seed has both files"))).join(&0)
    };
    contents(&["scratch/sb2"], "sb2").into_iter().map(unzip).collect()
}

fn read_all(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).expect("a seed is whole");
    bytes
}
