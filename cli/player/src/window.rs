//! What a command needs to know of a window. The crate `irtool-window` has the one implementation, so that a player of
//! another language does without it.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use irtool_hosts::{Compiled, RunOptions, Runner};

use crate::console::terminal::inert;
use crate::files::OutputPath;
use crate::options::RunFlags;

const SCALES: std::ops::RangeInclusive<f64> = 0.25..=8.0;

#[derive(Args)]
pub struct WindowFlags {
    /// Open the window with this many pixels to the stage's unit, from 0.25 to 8 [default: 2, or less on a small screen]
    #[arg(long, value_name = "N", value_parser = scale, help_heading = "Window")]
    pub scale: Option<f64>,
    /// Open the window on the whole screen
    #[arg(long, help_heading = "Window")]
    pub full_screen: bool,
    /// Play no sound
    #[arg(long, help_heading = "Window")]
    pub mute: bool,
    /// Save the keys, clicks and answers to this file, which `run --deterministic --input` replays exactly
    #[arg(long, value_name = "OUT.jsonl", help_heading = "Window")]
    pub record_input: Option<OutputPath>,
}

fn scale(text: &str) -> Result<f64, String> {
    let scale = text.parse().ok().filter(|scale| SCALES.contains(scale));
    scale.ok_or_else(|| format!("it must be a number from {} to {}", SCALES.start(), SCALES.end()))
}

pub fn title_of(program: &Path) -> String {
    inert(program.file_stem().unwrap_or_default().display())
}

/// Opens a window with a title. The error says only why that has failed.
pub type Open = fn(&str, &WindowFlags, &RunFlags) -> Result<Box<dyn Window>>;

/// It closes when it and the program that it has been attached to are dropped.
pub trait Window {
    /// A function that shows which step of compiling is under way.
    fn progress(&self) -> Box<dyn Fn(String)>;

    /// Turns the options of a run into those of a play. That decides how the program is compiled, so it comes first.
    fn adjust(&self, options: &mut RunOptions);

    /// Makes the program run in this window.
    fn attach(&self, compiled: Compiled, runner: &'static dyn Runner) -> Result<Compiled>;
}
