//! `irtool completions`: prints a completion script for a shell.

use std::any::TypeId;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory, ValueHint};
use clap_complete::Shell;
use irtool_passes::Pass;

use super::arguments::Arguments;
use crate::Toolchain;
use crate::console::terminal;
use crate::files::{InputPath, OutputPath};

/// The names that it offers are those of this toolchain, and so a plug-in's too.
pub fn print(toolchain: &Toolchain, shell: Shell) -> Result<()> {
    let offer_names = |option: Arg| {
        let names: Vec<&str> = match option.get_long().unwrap_or_default() {
            "pass" | "disable-pass" | "print-before" | "print-after" => {
                toolchain.passes.iter().flat_map(Pass::names).collect()
            }
            "backend" => toolchain.backends.iter().map(|it| it.name()).collect(),
            "from" => toolchain.frontends.iter().map(|it| it.name()).collect(),
            "print-analysis" => toolchain.views.iter().map(|it| it.name).collect(),
            _ if is_path(&option) => return option.value_hint(ValueHint::AnyPath),
            _ => return option,
        };
        option.value_parser(PossibleValuesParser::new(names))
    };
    let all = Arguments::command();
    // The generators do not leave out what is hidden.
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let shown = shown.map(|command| command.mut_args(offer_names));
    let mut command = clap::Command::new("irtool").version(env!("CARGO_PKG_VERSION")).subcommands(shown);

    let (binary, mut script) = (std::env::current_exe()?, Vec::new());
    clap_complete::generate(shell, &mut command, binary.file_stem().unwrap_or_default().to_string_lossy(), &mut script);
    terminal::print(script)
}

fn is_path(option: &Arg) -> bool {
    let value_type = option.get_value_parser().type_id();
    value_type == TypeId::of::<InputPath>() || value_type == TypeId::of::<OutputPath>()
}
