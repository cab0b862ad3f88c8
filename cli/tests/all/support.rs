use std::path::{Path, PathBuf};

use irtool::frontends::{RunOptions, Source};
use irtool::passes::Step;
use irtool::{Compiled, Pipeline, Program, Toolchain};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The files in a folder of testdata that have an extension. There must be some.
pub fn files(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root().join("testdata").join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = entries.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    paths.sort();
    assert!(!paths.is_empty(), "no .{extension} files in {folder}");
    paths
}

pub fn source(path: &Path) -> Source {
    Source { name: path.file_name().unwrap().to_str().unwrap().into(), bytes: std::fs::read(path).unwrap() }
}

pub fn load(path: &Path) -> Program {
    Toolchain::default().load(&source(path), None).unwrap_or_else(|error| panic!("{}: {error:#}", path.display()))
}

pub fn parse(text: &str) -> Program {
    let module = irtool::ir::text::parse(text).unwrap_or_else(|errors| panic!("{}", errors.render("test.ir", text)));
    Program { module, trusted: true }
}

pub struct Ending {
    /// With its backtrace.
    pub trap: Option<String>,
    pub state: Option<String>,
}

/// One way to run a program.
#[derive(Clone, Debug)]
pub struct Way {
    pub backend: &'static str,
    pub pipeline: Pipeline,
}

impl Way {
    /// Every back end at -O0 and -O2, and the interpreter on flat IR, where it checks the reference counting.
    /// The first, which runs no pass, defines what the rest must do.
    pub fn all() -> Vec<Way> {
        let backends = Toolchain::default().backends.into_iter().map(|backend| (backend.name(), None));
        let ways = backends.chain([("interp", Some(Step::from("track-garbage")))]).flat_map(|(backend, pass)| {
            [0, 2].map(|level| {
                let pipeline =
                    Pipeline { passes: pass.iter().cloned().collect(), verify_each: true, ..Pipeline::level(level) };
                Way { backend, pipeline }
            })
        });
        ways.collect()
    }

    pub fn compile(&self, program: &Program) -> Compiled {
        let toolchain = Toolchain::default();
        let compiled = toolchain.compile(program.clone(), &self.pipeline, toolchain.backend(self.backend).unwrap());
        compiled.unwrap_or_else(|error| panic!("{self:?}: {error:#}\n{}", program.module))
    }

    /// What the program prints, and how it ends. Unless it traps, it must leak nothing.
    pub fn run(&self, program: &Program, options: &RunOptions) -> (String, Ending) {
        let mut output = Vec::new();
        let finished = self.compile(program).run(options, &mut output).unwrap();
        assert!(finished.trap.is_some() || finished.leaked == 0, "{self:?} leaks\n{}", program.module);
        (
            String::from_utf8(output).unwrap(),
            Ending { trap: finished.trap.map(|trap| trap.to_string()), state: finished.state },
        )
    }
}
