//! `irtool play`: `run`, with a Scratch project in a window.

use anyhow::{Result, anyhow, ensure};
use clap::Args;
use irtool_ir::Module;
use irtool_player::window::{Open, Window, WindowFlags, title_of};

use crate::files;
use crate::options::Run;

pub const OPEN_WINDOW: Option<Open> = cfg_select! {
    feature = "window" => Some(irtool_window::open),
    _ => None,
};

#[derive(Args)]
pub struct PlayInWindow {
    #[command(flatten)]
    pub run: Run,
    #[command(flatten)]
    pub window: WindowFlags,
}

pub fn open_window(arguments: &Run, flags: &WindowFlags, module: &Module) -> Result<Box<dyn Window>> {
    let file = &arguments.input.file;
    let is_scratch = module.host.as_ref().is_some_and(|host| host.name == irtool_scratch_host::HOST);
    ensure!(is_scratch, "{}: only a Scratch project can be played; `irtool run` runs this", files::name_of(file));
    let open = OPEN_WINDOW.ok_or_else(|| anyhow!("this irtool was built without its feature `window`"));
    open.and_then(|open| open(&title_of(file), flags, &arguments.flags))
        .map_err(|cause| anyhow!("cannot open a window: {cause}; `irtool run` runs a project without one"))
}
