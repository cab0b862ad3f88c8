//! Runs a lowered project: the world that its externs act on, and the frames that drive it.

mod clock;
mod devices;
mod fence;
mod input;
mod link;
mod scheduler;
mod stage;
mod state;
mod talk;
mod threads;

use std::io::Write;

use anyhow::{Context, Result, ensure};
use clock::Clock;
use devices::Devices;
use input::Player;
use irtool_runtime::{Cause, Host, Machine, Plain, Trap, Value};
use link::{Messages, Monitor};
use stage::Stage;
pub use talk::Speech;
use talk::Talk;
use threads::Threads;

use super::blocks::TABLE;
use super::manifest::{Hat, Pose};
use super::values::is_text;
use crate::{Pace, RunOptions, RunReport};

/// How many frames a deterministic run has unless it is told.
const DEFAULT_FRAMES: u64 = 1800;

pub struct World<'a> {
    machine: &'a Machine,
    output: &'a mut dyn Write,
    pub stage: Stage,
    pub clock: Clock,
    pub devices: Devices,
    pub talk: Talk,
    threads: Threads,
    messages: Messages,
    monitors: Vec<Monitor>,
    /// The target whose code is running.
    pub current: usize,
    /// How often the running script has read the clock, keys or mouse in this turn.
    pub polls: u64,
    /// Of the hidden counter blocks.
    pub counter: f64,
    random_state: u32,
    /// What went wrong in the extern that is running.
    failure: Option<Trap>,
}

pub fn run(machine: &Machine, options: &RunOptions, output: &mut dyn Write) -> Result<RunReport> {
    ensure!(options.arguments.is_empty(), "a Scratch project takes no arguments");
    let deterministic = options.pace == Pace::Deterministic;
    let (stage, messages, monitors) = link::link(machine).context("the host section is broken")?;
    let mut player = Player::new(options, &stage)?;
    let mut world = World {
        machine,
        output,
        current: stage.stage,
        stage,
        clock: Clock::new(options.pace),
        devices: Devices::default(),
        talk: Talk::default(),
        threads: Threads::default(),
        messages,
        monitors,
        polls: 0,
        counter: 0.0,
        random_state: options.seed.unwrap_or_else(|| if deterministic { 1 } else { fastrand::u32(..) }),
        failure: None,
    };
    let frames = options.frames.unwrap_or(if deterministic { DEFAULT_FRAMES } else { u64::MAX });
    let ending = machine.enter(|| world.play(&mut player, frames));
    let stopped = match &ending {
        Ok(reason) => Some(*reason),
        Err(trap) => (trap.cause() == Cause::Interruption).then_some("interrupted"),
    };
    let state = stopped.filter(|_| options.wants_state).map(|reason| world.state(reason)).transpose()?;
    Ok(RunReport { trap: ending.err(), state })
}

impl World<'_> {
    /// Clicks the flag and runs frames. Says why it stopped.
    fn play(&mut self, player: &mut Player, frames: u64) -> Result<&'static str, Trap> {
        let can_idle = !self.stage.has_hat(&Hat::Edge);
        self.start_hats(&Hat::Flag, None);
        while self.clock.frames < frames {
            self.clock.start_frame();
            self.end_due_speeches();
            player.play(self);
            let was_busy = self.step_frame()?;
            if can_idle && player.is_done() && !self.threads.any_alive() {
                return Ok("idle");
            }
            if self.clock.frames < frames && self.clock.waits_after(was_busy) {
                self.output.flush()?;
                self.clock.sleep_until_next_frame();
            }
        }
        Ok("frames")
    }

    pub fn pose(&self) -> Pose {
        self.stage[self.current].pose
    }

    /// Of the mouse, or of the sprite with this name.
    pub fn position_of(&self, name: &Value) -> Option<[f64; 2]> {
        if is_text(name, "_mouse_") {
            return Some(self.devices.mouse);
        }
        self.stage.sprite_named(name).map(|sprite| [self.stage[sprite].pose.x, self.stage[sprite].pose.y])
    }

    /// From 0 up to 1. This is mulberry32, which deterministic mode prescribes.
    pub fn random(&mut self) -> f64 {
        self.random_state = self.random_state.wrapping_add(0x6d2b_79f5);
        let seed = self.random_state;
        let mut mixed = (seed ^ seed >> 15).wrapping_mul(seed | 1);
        mixed ^= mixed.wrapping_add((mixed ^ mixed >> 7).wrapping_mul(mixed | 61));
        f64::from(mixed ^ mixed >> 14) / 4_294_967_296.0
    }

    /// Makes the running extern end in the trap, if there is one.
    pub fn or_fail<T>(&mut self, result: Result<T, Trap>) -> Option<T> {
        result.map_err(|trap| self.failure = Some(trap)).ok()
    }

    pub fn show_monitor(&mut self, index: usize, visible: bool) {
        self.monitors.get_mut(index).into_iter().for_each(|monitor| monitor.spec.visible = visible);
    }
}

impl Host for World<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        Plain(self.output).print(line)
    }

    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap> {
        let result = TABLE.act(index, self, arguments);
        self.failure.take().map_or(Ok(result), Err)
    }
}
