//! One run of a project, frame by frame: its world, its user, and what is recorded of it. A whole [run](super::run) and a
//! [`Player`](super::Player) each drive one.

use std::io::{Cursor, Write};
use std::rc::Rc;

use anyhow::{Result, ensure};
use image::{ImageFormat, RgbaImage};
use irtool_hosts::{Pace, RunOptions, RunReport};
use irtool_runtime::{Cause, Machine, Trap};

use super::input::User;
use super::recording::Recording;
use super::{World, input_file};
use crate::Primitives;
use crate::overlay::Overlay;
use crate::sound;

/// How many frames a deterministic run has unless it is told.
const DEFAULT_FRAMES: u64 = 1800;

pub struct Performance<'a> {
    pub world: World<'a>,
    pub user: User,
    /// The most frames that it is to have.
    frames: u64,
    recording: Option<Recording>,
    wants_state: bool,
    wants_picture: bool,
    shows_monitors: bool,
}

impl<'a> Performance<'a> {
    pub fn new(
        table: &'a Primitives,
        machine: Rc<Machine>,
        options: &RunOptions,
        output: Box<dyn Write + 'a>,
    ) -> Result<Self> {
        ensure!(options.arguments.is_empty(), "a Scratch project takes no arguments");
        let mut world = World::new(table, machine, options, output)?;
        world.audio.recording = options.sound_recording.clone().map(sound::Recording::new).transpose()?;
        let mut user = User::new(options, &world)?;
        user.journal = options.records_input.then(String::new);
        let stage_size = world.stage.edges().size().map(|side| side as u16);
        let default_frames =
            if options.pace == Pace::Deterministic && !options.is_interactive { DEFAULT_FRAMES } else { u64::MAX };
        Ok(Performance {
            frames: options.frames.or(user.frames).unwrap_or(default_frames),
            recording: options.recording.clone().map(|file| Recording::new(file, stage_size)).transpose()?,
            wants_state: options.wants_state,
            wants_picture: options.wants_picture,
            shows_monitors: options.shows_monitors,
            world,
            user,
        })
    }

    /// Runs a frame, and says whether any script's code ran. It must be called on the machine's stack.
    pub fn frame(&mut self) -> Result<bool, Trap> {
        let world = &mut self.world;
        world.start_frame();
        self.user.play(world)?;
        let was_busy = world.step_frame()?;
        if let Some(recording) = self.recording.as_mut().filter(|recording| recording.is_due(world.clock.now())) {
            let added = world.picture().and_then(|picture| recording.add(picture, world.clock.now()));
            added.map_err(|error| Trap::new(format!("{error:#}")))?;
        }
        if let Some(recording) = &mut world.audio.recording {
            recording.write_until(world.clock.now()).map_err(|error| Trap::new(format!("{error:#}")))?;
        }
        Ok(was_busy)
    }

    pub fn has_frames_left(&self) -> bool {
        self.world.clock.frames < self.frames
    }

    /// Whether nothing will happen any more, unless an embedder sends an input.
    pub fn is_idle(&self) -> bool {
        self.user.is_done() && self.user.frames.is_none() && self.world.is_idle()
    }

    /// `ending` says why it has stopped, in the words of the final state.
    pub fn finish(mut self, ending: Result<&'static str, Trap>) -> Result<RunReport> {
        let stopped = match &ending {
            Ok(reason) => Some(*reason),
            Err(trap) => (trap.cause() == Cause::Interruption).then_some("interrupted"),
        };
        let input = self.user.journal.take().map(|lines| lines + &input_file::last_line(self.world.clock.frames));
        let mut report = RunReport { trap: ending.err(), recorded_input: input, ..RunReport::default() };
        let Some(stopped) = stopped else { return Ok(report) };
        self.world.machine.store().clear_interruption();
        if self.wants_picture {
            self.screenshot()?.write_to(&mut Cursor::new(report.picture.insert(Vec::new())), ImageFormat::Png)?;
        }
        let world = &mut self.world;
        if let Some(mut recording) = self.recording {
            // A run may be cut off in mid-frame. This also corrects the colours that the last frame got wrong.
            recording.add(world.picture()?, world.clock.now())?;
            recording.finish(world.clock.now() + 1000.0 / world.stage.settings.frame_rate)?;
            report.has_recorded = true;
        }
        report.state = self.wants_state.then(|| world.state(stopped)).transpose()?;
        if let Some(mut recording) = world.audio.recording.take() {
            // The virtual clock stands still during a frame, so it has yet to count the last.
            let all_frames = world.clock.frames as f64 * 1000.0 / world.stage.settings.frame_rate;
            recording.write_until(if world.clock.is_virtual() { all_frames } else { world.clock.now() })?;
            if stopped == "idle" {
                recording.write_tail()?;
            }
            recording.finish()?;
            report.has_recorded = true;
        }
        Ok(report)
    }

    fn screenshot(&mut self) -> Result<RgbaImage> {
        let mut picture = self.world.picture()?;
        if self.shows_monitors {
            let mut overlay = Overlay::new(self.world.stage.renderer.fonts);
            overlay.set_monitors(self.world.view_monitors()?);
            overlay.draw(&mut picture, 1.0);
        }
        Ok(picture)
    }
}
