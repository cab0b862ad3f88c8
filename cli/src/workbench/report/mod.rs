//! `irtool report`: writes one self-contained HTML page. [`history`] records the IR after each pass, and the scripts in
//! `page/` display it.

mod history;

use std::io::Write;

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use flate2::Compression;
use flate2::write::GzEncoder;
use history::{History, Recorder};

use crate::Toolchain;
use crate::console::progress::Progress;
use crate::failure::Failure;
use crate::files::{self, OutputPath};
use crate::options::{Input, Passes};

const SCRIPT: &str = concat!(
    include_str!("page/history.js"),
    include_str!("page/rows.js"),
    include_str!("page/graph.js"),
    include_str!("page/main.js")
);

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    passes: Passes,
    /// Write the page to this file, or to standard output for -
    #[arg(short, long, value_name = "OUT.html")]
    output: OutputPath,
    /// Show the machine code of this back end: cranelift or llvm
    #[arg(long, value_name = "NAME", default_value = "cranelift")]
    backend: String,
}

/// If a pass panics or leaves invalid IR, the page shows all that came before it.
pub fn report(toolchain: &Toolchain, arguments: &Report) -> Result<()> {
    let pipeline = crate::Pipeline { verify_each: true, ..arguments.passes.pipeline(2) };
    let backend =
        toolchain.validate(&pipeline).and_then(|()| toolchain.backend(&arguments.backend)).map_err(Failure::Usage)?;
    if !backend.needs_flat() {
        return Err(Failure::Usage(anyhow!("the back end `{}` makes no machine code", backend.name())).into());
    }
    let (program, _, outline) = super::load_with_outline(toolchain, &arguments.input, &arguments.passes)?;
    let (name, progress) = (files::name_of(&arguments.input.file), Progress::on_terminal());

    let mut recorder = Recorder::new(&outline, &program.module, &progress);
    let ending = toolchain.prepare(program, &pipeline, backend, &mut recorder).and_then(|module| {
        progress.tell(format_args!("generating code with `{}`", backend.name()));
        backend.disassemble(&module, pipeline.settings().level).map(|code| recorder.add_code(&module, code))
    });
    let title = arguments.input.file.file_name().map_or(name.clone(), |name| name.to_string_lossy().into());
    let failure = ending.as_ref().err().map(|error| format!("{error:#}"));
    let page = page(&History { title, backend: backend.name(), failure, ..recorder.finish() })?;
    drop(progress);
    arguments.output.write(page)?;
    ending.context(name)
}

/// All that comes from the program is in Base64, where no text of its own can become markup.
fn page(history: &History<'_>) -> Result<String> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(&serde_json::to_vec(history)?)?;
    Ok(format!(
        include_str!("page/page.html"),
        style = include_str!("page/page.css"),
        script = SCRIPT,
        history = BASE64_STANDARD.encode(packer.finish()?)
    ))
}
