//! A whole run, as the command line wants it: from the flag until the project is idle or its frames are up.

use std::io::{Cursor, Write};
use std::rc::Rc;

use anyhow::{Result, ensure};
use image::ImageFormat;
use irtool_ir::HostSection;
use irtool_runtime::{Cause, Machine, Trap};

use super::World;
use super::input::User;
use super::recording::Recording;
use crate::Primitives;
use crate::manifest::{Hat, Manifest};
use irtool_hosts::{Pace, RunOptions, RunReport};

/// How many frames a deterministic run has unless it is told.
const DEFAULT_FRAMES: u64 = 1800;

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
    is_watched || hats != [&Hat::Flag]
}

pub fn run(
    table: &Primitives,
    machine: &Rc<Machine>,
    options: &RunOptions,
    output: &mut dyn Write,
) -> Result<RunReport> {
    ensure!(options.arguments.is_empty(), "a Scratch project takes no arguments");
    let mut world = World::new(table, machine.clone(), options, Box::new(output))?;
    let mut user = User::new(options, &world.stage)?;
    let stage_size = world.stage.edges().size().map(|side| side as u16);
    let mut recording = options.recording.clone().map(|file| Recording::new(file, stage_size)).transpose()?;
    let frames = options.frames.unwrap_or(if options.pace == Pace::Deterministic { DEFAULT_FRAMES } else { u64::MAX });
    machine.enter(|| {
        let ending = world.play(&mut user, frames, &mut recording);
        let stopped = match &ending {
            Ok(reason) => Some(*reason),
            Err(trap) => (trap.cause() == Cause::Interruption).then_some("interrupted"),
        };
        let mut report = RunReport { trap: ending.err(), ..RunReport::default() };
        let Some(stopped) = stopped else { return Ok(report) };
        if options.wants_picture {
            world.picture()?.write_to(&mut Cursor::new(report.picture.insert(Vec::new())), ImageFormat::Png)?;
        }
        if let Some(mut recording) = recording {
            // A run may be cut off in mid-frame. This also corrects the colours that the last frame got wrong.
            recording.add(world.picture()?, world.clock.now())?;
            recording.finish(world.clock.now() + 1000.0 / world.stage.settings.frame_rate)?;
            report.has_recorded = true;
        }
        report.state = options.wants_state.then(|| world.state(stopped)).transpose()?;
        Ok(report)
    })?
}

impl World<'_> {
    /// Says why it stopped.
    fn play(&mut self, user: &mut User, frames: u64, recording: &mut Option<Recording>) -> Result<&'static str, Trap> {
        self.click_flag();
        while self.clock.frames < frames {
            self.start_frame();
            user.play(self);
            let was_busy = self.step_frame()?;
            if let Some(recording) = recording.as_mut().filter(|recording| recording.is_due(self.clock.now())) {
                let added = self.picture().and_then(|picture| recording.add(picture, self.clock.now()));
                added.map_err(|error| Trap::new(format!("{error:#}")))?;
            }
            if user.is_done() && self.is_idle() {
                return Ok("idle");
            }
            if self.clock.frames < frames && self.clock.waits_after(was_busy) {
                self.output.flush()?;
                self.clock.sleep_until_next_frame();
            }
        }
        Ok("frames")
    }
}
