//! Runs the project frame by frame, with the user's input, and sends the window what to show.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use irtool_hosts::{RunOptions, RunReport};
use irtool_player::console::program_output::ProgramOutput;
use irtool_player::console::terminal::tell;
use irtool_runtime::Machine;
use irtool_scratch_host::{Input, Mixer, Player, Primitives};
use irtool_speaker::Speaker;

use crate::Link;
use crate::frames::{Foreground, Question, Setting};
use crate::mailbox::{Delivery, Mode, Scroll};

/// Turbo mode can run frames far faster than a screen shows them.
const SCREEN_PERIOD: Duration = Duration::from_millis(16);

#[derive(Clone, Copy)]
pub struct Plan {
    /// Whether the play never waits, and ends when `run` would.
    pub is_unattended: bool,
    pub is_turbo: bool,
    pub is_muted: bool,
}

pub struct Session<'a> {
    player: Player,
    options: &'a RunOptions,
    link: &'a Link,
    plan: Plan,
    sound: Option<(Mixer, Speaker)>,
    has_started: bool,
    /// Since when the project has been paused, or has waited to be started.
    halted_since: Option<Instant>,
    last_shown: Instant,
}

impl<'a> Session<'a> {
    pub fn new(
        table: &'static Primitives,
        machine: Rc<Machine>,
        options: &'a RunOptions,
        link: &'a Link,
        plan: Plan,
    ) -> Result<Session<'a>> {
        let mut player = Player::new(table, machine, options)?;
        player.print_to(Box::new(ProgramOutput::new(false)?));
        if plan.is_turbo {
            player.send(Input::Turbo(true));
        }
        let sound = if plan.is_muted || plan.is_unattended { None } else { open_sound(&mut player) };
        let now = Instant::now();
        Ok(Session { player, options, link, plan, sound, has_started: false, halted_since: Some(now), last_shown: now })
    }

    pub fn play(mut self) -> Result<RunReport> {
        self.link.mailbox.connect(self.player.interrupter());
        self.link.frames.introduce(Setting { stage_size: self.player.stage_size(), overlay: self.player.overlay() });
        let ending = self.run_frames();
        if self.plan.is_unattended {
            self.link.frames.flush(|| self.is_ending());
        }
        self.sound = None;
        let closing = self.link.close();
        // The results are worth more to the user than the window was.
        if let Err(error) = closing {
            tell(format_args!("warning: the window has failed: {error:#}"));
        }
        match ending {
            Err(error) if !self.player.has_trapped() => Err(error),
            ending => self.player.finish(ending.unwrap_or(false)),
        }
    }

    /// Says whether it has ended because the project is idle.
    fn run_frames(&mut self) -> Result<bool> {
        // A frame that is interrupted fails, and what becomes of that depends on the next delivery.
        let mut last_frame = self.show();
        loop {
            let delivery = self.link.mailbox.collect();
            if delivery.has_interrupted {
                self.recover();
            }
            if self.is_stopped_from_outside() {
                self.player.interrupt();
            }
            if self.player.has_trapped() {
                return Ok(false);
            }
            last_frame.or_else(|error| if delivery.has_interrupted { Ok(()) } else { Err(error) })?;
            let mode = delivery.mode;
            self.deliver(delivery);
            last_frame = match mode {
                Mode::Closed => return Ok(false),
                Mode::Waiting | Mode::Paused => self.halt(),
                Mode::Running => {
                    self.resume();
                    if !self.player.has_frames_left() {
                        return Ok(false);
                    }
                    self.step()
                }
            };
            if last_frame.is_ok() && mode == Mode::Running && self.plan.is_unattended && self.player.is_idle() {
                return Ok(true);
            }
        }
    }

    /// By a signal, or by the time limit.
    fn is_stopped_from_outside(&self) -> bool {
        self.options.console.as_ref().is_some_and(|console| console.is_stopped())
    }

    fn is_ending(&self) -> bool {
        self.is_stopped_from_outside() || self.link.mailbox.mode() == Mode::Closed
    }

    fn recover(&mut self) {
        if self.options.records_input && self.player.has_trapped() {
            tell("warning: a frame has been cut short, and a replay will try to run all of it");
        }
        self.player.recover();
    }

    fn deliver(&mut self, delivery: Delivery) {
        for scroll in delivery.scrolls {
            match scroll {
                Scroll::By { monitor, rows } => self.player.scroll(monitor, rows),
                Scroll::To { monitor, row } => self.player.scroll_to(monitor, row),
            }
        }
        // An answer must not be kept for a later question: not a second one, nor one whose question is about to be stopped.
        let stops = delivery.inputs.iter().any(|input| matches!(input, Input::Flag | Input::Stop));
        let mut is_asking = self.player.question().is_some() && !stops;
        for input in delivery.inputs {
            let is_stale = matches!(input, Input::Answer(_)) && !std::mem::take(&mut is_asking);
            // A pointer that only happens to lie over the window must not change how an unattended play ends.
            let is_button = matches!(input, Input::Flag | Input::Stop | Input::Turbo(_));
            if !is_stale && (is_button || !self.plan.is_unattended) {
                self.player.send(input);
            }
        }
    }

    fn halt(&mut self) -> Result<()> {
        self.halted_since.get_or_insert_with(Instant::now);
        self.pause_sound(true);
        self.show()?;
        self.player.wait();
        Ok(())
    }

    fn resume(&mut self) {
        let Some(since) = self.halted_since.take() else { return };
        self.player.skip_time(since.elapsed());
        self.pause_sound(false);
        if !std::mem::replace(&mut self.has_started, true) {
            self.player.click_flag();
        }
    }

    fn pause_sound(&self, is_paused: bool) {
        if let Some((mixer, _)) = &self.sound {
            mixer.set_paused(is_paused);
        }
    }

    fn step(&mut self) -> Result<()> {
        self.player.step()?;
        // The virtual clock of a recorded play would never wait.
        let waits = !self.plan.is_unattended && (self.options.records_input || self.player.should_wait());
        if waits || self.plan.is_unattended || self.last_shown.elapsed() >= SCREEN_PERIOD {
            self.show()?;
        }
        if waits {
            self.player.wait();
        }
        Ok(())
    }

    fn show(&mut self) -> Result<()> {
        let player = &mut self.player;
        let text = player.question().filter(|_| !player.asks_in_bubble()).unwrap_or_default();
        let question = player.question_number().map(|number| Question { number, text });
        let foreground = Foreground { monitors: player.monitor_views()?, question, is_turbo: player.is_turbo() };
        let scene = player.scene()?;
        self.link.frames.send(scene, foreground, || self.is_ending());
        self.last_shown = Instant::now();
        Ok(())
    }
}

fn open_sound(player: &mut Player) -> Option<(Mixer, Speaker)> {
    let mixer = player.mixer();
    let speaker = Speaker::open(mixer.clone());
    let speaker = speaker.inspect_err(|error| tell(format_args!("warning: there will be no sound: {error:#}")));
    Some((mixer, speaker.ok()?))
}
