//! `irtool opt`: runs passes on a program, and writes the result as IR, as a graph or as a back end's code.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::{Args, ValueEnum};
use irtool_backends::lower::CInterface;
use irtool_backends::{Listing, ObjectForm, Settings};
use irtool_hosts::WasiRunner;
use irtool_ir::Module;
use irtool_ir::text::Name;
use irtool_player::options::is_scratch;
use irtool_runtime::Extern;

use super::listings;
use super::watch::Watcher;
use crate::console::terminal::tell;
use crate::failure::Failure;
use crate::files::{self, FileId, OutputPath};
use crate::options::{CpuOption, Input, Passes, Watch};
use crate::{Form, Toolchain};

#[derive(Args)]
#[command(mut_arg("file", |file| file.required(false).required_unless_present_any(["list_passes", "print_pipeline"])))]
pub struct Opt {
    #[command(flatten)]
    input: Option<Input>,
    #[command(flatten)]
    passes: Passes,
    /// List the passes, their options and the analyses, and do nothing else
    #[arg(long)]
    list_passes: bool,
    /// Print the phases and passes that the other options ask for, at -O2 by default, and do nothing else
    #[arg(long, conflicts_with = "list_passes")]
    print_pipeline: bool,
    /// Write to this file instead of standard output. Its extension picks the format: .ir, .irb, .json, .dot, .ll, .clif, .s or .o
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    output: OutputPath,
    /// Write this format [default: the one that OUT's extension names, otherwise ir]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    /// Print the IR with the results of this analysis as comments. --list-passes lists the analyses
    #[arg(long, value_name = "NAME", conflicts_with = "emit")]
    print_analysis: Option<String>,
    /// In text IR, also print the source line of each statement
    #[arg(long)]
    locations: bool,
    /// Take the assembly or the object file from this back end: cranelift or llvm
    #[arg(long, value_name = "NAME", default_value = "cranelift")]
    backend: String,
    #[command(flatten)]
    cpu: CpuOption,
    #[command(flatten)]
    watch: Watch,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Emit {
    /// irtool's IR as text
    Ir,
    /// irtool's IR in binary
    Irb,
    /// irtool's IR as JSON
    Json,
    /// Control-flow graphs for Graphviz
    Dot,
    /// LLVM IR, which clang compiles to an object file
    Llvm,
    /// Cranelift IR
    Clif,
    /// The assembly that --backend generates
    Asm,
    /// An object file from --backend, to link with C and the runtime library
    Obj,
}

const EXTENSIONS: [(&str, Emit); 8] = [
    ("ir", Emit::Ir),
    ("irb", Emit::Irb),
    ("json", Emit::Json),
    ("dot", Emit::Dot),
    ("ll", Emit::Llvm),
    ("clif", Emit::Clif),
    ("s", Emit::Asm),
    ("o", Emit::Obj),
];

enum Format<'a> {
    Module(Form),
    Native { backend: &'a str, listing: Listing },
    Object { backend: &'a str, form: ObjectForm },
}

impl Opt {
    /// Refuses an extension that would make the file pass for something that it is not.
    fn emit(&self, toolchain: &Toolchain) -> Result<Emit> {
        let extension = self.output.format();
        let named = EXTENSIONS.iter().find(|(known, _)| *known == extension).map(|&(_, emit)| emit);
        if named.is_none() && toolchain.frontend_for(&self.output).is_some() {
            let writable = EXTENSIONS.map(|(extension, _)| format!(".{extension}")).join(", ");
            bail!("irtool reads .{extension} files but cannot write them. It writes {writable}");
        }
        if self.print_analysis.is_some() && named.is_some_and(|emit| emit != Emit::Ir) {
            bail!("--print-analysis writes text IR, and not a .{extension} file");
        }
        Ok(self.emit.or(named).unwrap_or(Emit::Ir))
    }

    fn format(&self, emit: Emit) -> Format<'_> {
        match emit {
            Emit::Ir if self.locations => Format::Module(Form::TextWithLines),
            Emit::Ir => Format::Module(Form::Text),
            Emit::Irb => Format::Module(Form::Binary),
            Emit::Json => Format::Module(Form::Json),
            Emit::Dot => Format::Module(Form::Dot),
            Emit::Llvm => Format::Object { backend: "llvm", form: ObjectForm::OwnIr },
            Emit::Obj => Format::Object { backend: &self.backend, form: ObjectForm::Elf },
            Emit::Clif => Format::Native { backend: "cranelift", listing: Listing::OwnIr },
            Emit::Asm => Format::Native { backend: &self.backend, listing: Listing::Assembly },
        }
    }

    /// The input, if it is IR that is to be rewritten in place, in the form that it already has.
    pub fn input_to_rewrite(&self, toolchain: &Toolchain) -> Option<&Path> {
        let input = self
            .input
            .as_ref()
            .filter(|input| !self.list_passes && !self.print_pipeline && !files::is_standard(&input.file))?;
        if !self.output.is_regular_file() || FileId::of_path(&self.output)? != FileId::of_path(&input.file)? {
            return None;
        }
        let source = files::read(&input.file).ok()?;
        let reader = input.chosen_frontend(toolchain).ok()?.unwrap_or_else(|| toolchain.reader_of(&source));
        let is_same_form = matches!(
            (reader.name(), self.emit(toolchain).ok()?),
            ("ir", Emit::Ir) | ("irb", Emit::Irb) | ("json", Emit::Json)
        );
        is_same_form.then_some(&*input.file)
    }
}

pub fn opt(toolchain: &Toolchain, arguments: &Opt) -> Result<()> {
    let emit = arguments.emit(toolchain).map_err(Failure::Usage)?;
    if arguments.print_pipeline {
        let pipeline = arguments.passes.pipeline(2);
        toolchain.validate(&pipeline).map_err(Failure::Usage)?;
        return arguments.output.write(listings::pipeline(toolchain, &pipeline));
    }
    let Some(input) = arguments.input.as_ref().filter(|_| !arguments.list_passes) else {
        return arguments.output.write(listings::passes(toolchain));
    };
    if matches!(emit, Emit::Irb | Emit::Obj) && arguments.output.is_stdout() && std::io::stdout().is_terminal() {
        let what = if emit == Emit::Irb { "binary IR" } else { "an object file" };
        return Err(Failure::Usage(anyhow!("{what} is not for a terminal: write it to a file with -o")).into());
    }
    let pipeline = arguments.passes.pipeline(0);
    toolchain.validate(&pipeline).map_err(Failure::Usage)?;
    let view =
        arguments.print_analysis.as_ref().map(|name| toolchain.view(name)).transpose().map_err(Failure::Usage)?;
    let mut watcher = Watcher::new(toolchain, &arguments.watch)?;
    let name = || files::name_of(&input.file);
    let prepare_for = |backend: &str, watcher: &mut Watcher<'_>| -> Result<_> {
        let backend = toolchain.backend(backend).map_err(Failure::Usage)?;
        let (program, _) = input.load_for(&arguments.passes, toolchain)?;
        Ok((backend, toolchain.prepare(program, &pipeline, backend, watcher).with_context(name)?))
    };
    let bytes = match arguments.format(emit) {
        Format::Module(form) => {
            let (mut program, _) = input.load_for(&arguments.passes, toolchain)?;
            toolchain.optimise(&mut program.module, &pipeline, &mut watcher).with_context(name)?;
            match view {
                Some(view) => toolchain.annotate(program.module, view).with_context(name)?.into(),
                None => form.write(&program.module),
            }
        }
        Format::Native { backend, listing } => {
            let (backend, module) = prepare_for(backend, &mut watcher)?;
            backend.list(&module, pipeline.settings().level, listing).with_context(name)?.into()
        }
        Format::Object { backend, form } => {
            let (backend, module) = prepare_for(backend, &mut watcher)?;
            let settings = Settings { cpu: arguments.cpu.get(), ..pipeline.settings() };
            match (hosted_externs(toolchain, &module), form) {
                (Err(cause), ObjectForm::OwnIr) => {
                    tell(format_args!("warning: {}: this listing cannot be linked: {cause}", name()));
                    backend.list(&module, settings.level, Listing::OwnIr).with_context(name)?.into()
                }
                (hosted, _) => {
                    let bytes = backend.emit_for_c(&module, hosted.with_context(name)?, &settings, form);
                    if form == ObjectForm::Elf {
                        hidden_entries(&module).for_each(|fact| tell(format_args!("warning: {}: {fact}", name())));
                    }
                    bytes.with_context(name)?
                }
            }
        }
    };
    watcher.finish();
    arguments.output.write(bytes)
}

/// Those that the runtime library has for a module. It fails if the module cannot be linked with that library.
fn hosted_externs(toolchain: &Toolchain, module: &Module) -> Result<&'static [Extern]> {
    let host = toolchain.host_of(module)?;
    ensure!(host.player().is_some(), "the runtime library does not have the host `{}` of a plug-in", host.name());
    CInterface::imports(module, host.externs())?;
    Ok(host.externs())
}

/// Says of each entry point that is meant for C why it has no symbol. Those of a project's scripts are for its host.
fn hidden_entries(module: &Module) -> impl Iterator<Item = String> {
    module.entries.iter().filter(|_| !is_scratch(module.host.as_ref())).filter_map(|&entry| {
        let name = &module.symbols.funcs[entry].name;
        let is_for_runtime = Some(entry) == module.main() || name == WasiRunner::INSTANTIATE;
        let obstacle = CInterface::obstacle(module, entry).filter(|_| !is_for_runtime)?;
        Some(format!("C cannot call {}: {obstacle}", Name('@', name)))
    })
}
