//! `irtool opt`.

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use irtool_backends::Listing;

use super::arguments::{Emit, Opt};
use super::watch::Watcher;
use super::{Failure, load_for};
use crate::{Form, Toolchain, files};

enum Output<'a> {
    Module(Form),
    Native(&'a str, Listing),
}

pub fn opt(toolchain: &Toolchain, arguments: &Opt) -> Result<()> {
    let Some(input) = arguments.input.as_ref().filter(|_| !arguments.list_passes) else {
        return files::write(&arguments.output, list_passes(toolchain).as_bytes());
    };
    let pipeline = arguments.passes.pipeline(0);
    toolchain.validate(&pipeline).map_err(Failure::Usage)?;
    let mut watcher = Watcher::new(toolchain, &arguments.watch)?;
    let name = || files::name_of(&input.file);
    let bytes = match output(arguments) {
        _ if let Some(view) = &arguments.print_analysis => {
            let view = toolchain.view(view).map_err(Failure::Usage)?;
            let mut module = load_for(&arguments.passes, toolchain, input)?.0.module;
            toolchain.optimise(&mut module, &pipeline, &mut watcher).with_context(name)?;
            toolchain.annotate(module, view).with_context(name)?.into()
        }
        Output::Module(Form::Binary) if arguments.output == Path::new("-") && std::io::stdout().is_terminal() => {
            return Err(Failure::Usage(anyhow!("binary IR is not for a terminal: write it to a file with -o")).into());
        }
        Output::Module(form) => {
            let mut module = load_for(&arguments.passes, toolchain, input)?.0.module;
            toolchain.optimise(&mut module, &pipeline, &mut watcher).with_context(name)?;
            form.write(&module)
        }
        Output::Native(backend, listing) => {
            let backend = toolchain.backend(backend).map_err(Failure::Usage)?;
            let module =
                toolchain.prepare(load_for(&arguments.passes, toolchain, input)?.0, &pipeline, backend, &mut watcher);
            module
                .and_then(|module| backend.list(&module, pipeline.settings().level, listing))
                .with_context(name)?
                .into()
        }
    };
    watcher.finish();
    files::write(&arguments.output, &bytes)
}

fn output(arguments: &Opt) -> Output<'_> {
    let extension = arguments.output.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let form =
        |form| Output::Module(if form == Form::Text && arguments.locations { Form::TextWithLines } else { form });
    let Some(emit) = arguments.emit else { return form(Form::named(&extension).unwrap_or(Form::Text)) };
    match emit {
        Emit::Ir => form(Form::Text),
        Emit::Irb => form(Form::Binary),
        Emit::Json => form(Form::Json),
        Emit::Dot => form(Form::Dot),
        Emit::Llvm => Output::Native("llvm", Listing::OwnIr),
        Emit::Clif => Output::Native("cranelift", Listing::OwnIr),
        Emit::Asm => Output::Native(&arguments.backend, Listing::Assembly),
    }
}

fn list_passes(toolchain: &Toolchain) -> String {
    let rows = toolchain.passes.iter().flat_map(|pass| {
        let options =
            pass.options.iter().map(|option| (format!("  <{}={}>", option.name, option.default), option.meaning));
        [(pass.name.to_owned(), pass.summary)].into_iter().chain(options)
    });
    let show = |(name, meaning): (String, &str)| format!("{name:18} {meaning}\n");
    let views = toolchain.views.iter().map(|view| (view.name.to_owned(), view.summary));
    rows.map(show).chain(["\nFor --print-analysis:\n".into()]).chain(views.map(show)).collect()
}
