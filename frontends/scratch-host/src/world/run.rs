//! A whole run, as the command line wants it: from the flag until the project is idle or its frames are up.

use std::io::Write;
use std::rc::Rc;

use anyhow::Result;
use irtool_hosts::{Pace, RunOptions, RunReport};
use irtool_ir::HostSection;
use irtool_runtime::{Machine, Trap};

use super::performance::Performance;
use crate::Primitives;
use crate::manifest::{Hat, Manifest};

/// Whether a script that runs without screen refresh could keep anything waiting: another script, input, the frames of a
/// recording, or the count of frames that ends the run.
pub fn may_cut_off(host: &HostSection, options: &RunOptions) -> bool {
    if options.pace == Pace::Deterministic {
        return false;
    }
    let Ok(manifest) = Manifest::of(Some(host)) else { return true };
    let hats: Vec<&Hat> =
        manifest.targets.iter().flat_map(|target| &target.scripts).map(|script| &script.hat).collect();
    let is_watched = options.input.is_some() || options.recording.is_some() || options.frames.is_some();
    is_watched || options.is_interactive || hats != [&Hat::Flag]
}

pub fn run(
    table: &Primitives,
    machine: &Rc<Machine>,
    options: &RunOptions,
    output: &mut dyn Write,
) -> Result<RunReport> {
    let mut performance = Performance::new(table, machine.clone(), options, Box::new(output))?;
    if options.pace != Pace::Deterministic {
        performance.user.ask_at_terminal();
    }
    machine.enter(|| {
        let ending = play(&mut performance);
        performance.finish(ending)
    })?
}

/// Says why it stopped.
fn play(performance: &mut Performance<'_>) -> Result<&'static str, Trap> {
    performance.world.click_flag();
    while performance.has_frames_left() {
        let was_busy = performance.frame()?;
        if performance.is_idle() {
            return Ok("idle");
        }
        if performance.has_frames_left() && performance.world.clock.waits_after(was_busy) {
            performance.world.output.flush()?;
            performance.world.clock.sleep_until_next_frame();
        }
    }
    Ok("frames")
}
