//! Runs a lowered project: the world that its externs act on, and the frames that drive it.

mod clock;
mod devices;
mod drag;
mod event;
mod input;
mod input_file;
mod link;
mod monitors;
mod pen;
mod performance;
mod player;
mod recording;
mod run;
mod scheduler;
mod sound;
mod stage;
mod state;
mod talk;
mod threads;
mod touch;

use std::any::Any;
use std::io::Write;
use std::rc::Rc;

use anyhow::{Context, Result, anyhow};
use clock::Clock;
use devices::Devices;
pub use event::Event;
use image::RgbaImage;
pub use input::Input;
use irtool_ir::Place;
use irtool_runtime::{Expiry, Host, Machine, Plain, Trap, Value};
pub use link::stored_settings;
use link::{Linked, Messages};
use monitors::Monitor;
pub use monitors::Reading;
pub use pen::Pen;
pub use player::{Player, declare_written};
pub use run::{may_cut_off, run};
use rustc_hash::FxHashMap;
use sound::Playback;
pub use sound::Voice;
use stage::Stage;
pub use talk::Speech;
use talk::Talk;
use threads::Threads;

use super::manifest::{Hat, Pose};
use super::values::is_text;
use crate::Primitives;
use crate::assets::Archive;
use crate::sound::{ClipCache, Outputs};
use irtool_hosts::{Pace, RunOptions};

/// All that a block can see and change, but for variables and lists.
pub struct World<'a> {
    table: &'a Primitives,
    machine: Rc<Machine>,
    output: Box<dyn Write + 'a>,
    /// Since the embedder last took them, if there is one.
    events: Option<Vec<Event>>,
    pub stage: Stage,
    pub clock: Clock,
    pub devices: Devices,
    pub talk: Talk,
    threads: Threads,
    playing: Vec<Playback>,
    /// In milliseconds, for each sound file that has been played. None if the file could not be measured.
    sound_lengths: FxHashMap<String, Option<f64>>,
    clips: ClipCache,
    audio: Outputs,
    messages: Messages,
    monitors: Vec<Monitor>,
    /// The target whose code is running.
    pub current: usize,
    /// How often the running script has read the clock, keys or mouse in this turn.
    pub(crate) polls: u64,
    /// In beats a minute.
    pub tempo: f64,
    /// Of the hidden counter blocks.
    pub(crate) counter: f64,
    kept: Vec<Box<dyn Any>>,
    pub(crate) random_state: u32,
    /// What went wrong in the extern that is running.
    failure: Option<Trap>,
}

impl<'a> World<'a> {
    fn new(
        table: &'a Primitives,
        machine: Rc<Machine>,
        options: &RunOptions,
        output: Box<dyn Write + 'a>,
    ) -> Result<Self> {
        let open = |source| Archive::open(source).with_context(|| format!("cannot take pictures from {}", source.name));
        let assets = options
            .assets
            .as_ref()
            .map(open)
            .or_else(|| options.packed_assets.clone().map(Archive::open_packed))
            .transpose()?;
        let Linked { stage, messages, monitors, tempo } =
            link::link(&machine, assets, options).context("the host section is broken")?;
        let unseeded = || if options.pace == Pace::Deterministic { 1 } else { fastrand::u32(..) };
        Ok(World {
            table,
            machine,
            output,
            events: None,
            current: stage.stage,
            clock: Clock::new(options.pace, &stage.settings),
            stage,
            devices: Devices::default(),
            talk: Talk::default(),
            threads: Threads::default(),
            playing: Vec::new(),
            sound_lengths: FxHashMap::default(),
            clips: ClipCache::default(),
            audio: Outputs::default(),
            messages,
            monitors,
            polls: 0,
            tempo,
            counter: 0.0,
            kept: Vec::new(),
            random_state: options.seed.unwrap_or_else(unseeded),
            failure: None,
        })
    }

    fn stop_from_outside(&mut self) {
        self.stop_all();
        self.threads.forget_abandoned();
        self.stage.sweep();
    }

    fn click_flag(&mut self) {
        self.stop_from_outside();
        self.clock.reset_timer();
        self.talk.answer = Value::EMPTY;
        self.stage.living().into_iter().for_each(|target| self.stage[target].edges.fill(false));
        self.start_hats(&Hat::Flag, None);
    }

    /// What comes before the user's input.
    fn start_frame(&mut self) {
        self.clock.start_frame();
        self.end_due_speeches();
        self.end_due_sounds();
        self.threads.wake_sleepers(self.clock.now());
    }

    fn is_idle(&self) -> bool {
        self.stage.edge_hats.is_empty() && !self.threads.any_alive()
    }

    fn read(&self, target: usize, place: Place) -> Value {
        match (place, self.stage[target].instance.as_record()) {
            (Place::Global(global), _) => self.machine.store().global(global),
            (Place::Field(field), record) => {
                record.map(|record| record.get(self.machine.image().symbols.fields[field].index)).unwrap_or_default()
            }
        }
    }

    fn picture(&mut self) -> Result<RgbaImage> {
        let picture = self.stage.picture();
        self.check_pictures().map(|()| picture).map_err(|trap| anyhow!("{}", trap.message()))
    }

    /// IR holds no pictures, and going on without one would give a wrong answer.
    #[inline]
    fn check_pictures(&self) -> Result<(), Trap> {
        let Some(costume) = &self.stage.renderer.lacking else { return Ok(()) };
        Err(Trap::new(format!("the picture of the costume {costume:?} is needed: name its project with --assets")))
    }

    /// Of the target whose code is running.
    #[inline]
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

    /// The run's one value of a type, in which an extension keeps its state.
    pub fn kept<T: Default + 'static>(&mut self) -> &mut T {
        if !self.kept.iter().any(|value| value.is::<T>()) {
            self.kept.push(Box::<T>::default());
        }
        self.kept.iter_mut().find_map(|value| value.downcast_mut()).expect("there is one")
    }

    /// The event is only made if someone listens.
    pub fn tell(&mut self, event: impl FnOnce(&Self) -> Event) {
        if let Some(mut events) = self.events.take() {
            events.push(event(self));
            self.events = Some(events);
        }
    }

    /// Makes the running block end in the trap, if there is one.
    pub fn or_fail<T>(&mut self, result: Result<T, Trap>) -> Option<T> {
        result.map_err(|trap| self.failure = Some(trap)).ok()
    }

    pub(crate) fn show_monitor(&mut self, index: usize, visible: bool) {
        self.monitors.get_mut(index).into_iter().for_each(|monitor| monitor.spec.visible = visible);
    }
}

impl Host for World<'_> {
    fn print(&mut self, line: &Value) -> Result<(), Trap> {
        Plain(&mut self.output).print(line)
    }

    fn call(&mut self, index: usize, arguments: &[Value]) -> Result<Value, Trap> {
        let result = self.table.act(index, self, arguments);
        self.check_pictures()?;
        self.failure.take().map_or(Ok(result), Err)
    }

    fn preempting(&mut self, expiry: Expiry) {
        self.cut_off(expiry);
    }
}
