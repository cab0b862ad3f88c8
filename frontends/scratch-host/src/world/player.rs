//! A project in the hands of another Rust program, which runs it frame by frame.

use std::io::Write;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use image::RgbaImage;
use irtool_ir::{Access, Module, Place, Type};
use irtool_runtime::{Cause, Interrupter, List, Machine, Record, Trap, Value};

use super::input::Input;
use super::link::place_named;
use super::performance::Performance;
use super::{Event, Reading};
use crate::Mixer;
use crate::Primitives;
use crate::Scene;
use crate::manifest::Manifest;
use crate::overlay::{MonitorView, Overlay};
use irtool_hosts::{Bundle, RunOptions, RunReport};

/// The most items in a list, as in Scratch.
const MAX_ITEMS: usize = 200_000;

/// Declares that the embedder will write a variable or list, so that passes assume nothing of it. It must come before
/// they run.
pub fn declare_written(module: &mut Module, sprite: &str, name: &str) -> Result<()> {
    let manifest = Manifest::of(module.host.as_ref())?;
    let target = manifest.targets.iter().find(|target| target.name == sprite);
    let data = &target.with_context(|| format!("there is no sprite {sprite:?}"))?.data;
    ensure!(data.iter().any(|datum| datum.0 == name), "{sprite:?} has no variable or list {name:?}");
    for (_, symbol) in data.iter().filter(|datum| datum.0 == name) {
        let place = place_named(&module.symbols, symbol)?;
        module.symbols.cell_mut(place).access = Access::Shared;
    }
    Ok(())
}

/// Variables and lists go by the name of their sprite, which is "Stage" for those of all sprites.
pub struct Player {
    performance: Performance<'static>,
    /// The trap that has ended the last frame.
    trap: Option<Trap>,
    /// Whether any script's code ran in the last frame.
    was_busy: bool,
}

impl Player {
    /// For a machine that has these primitives as its externs. [`Player::finish`] gives the results that the options ask for.
    pub fn new(table: &'static Primitives, machine: Rc<Machine>, options: &RunOptions) -> Result<Player> {
        let mut performance = Performance::new(table, machine, options, Box::new(std::io::sink()))?;
        performance.world.events = Some(Vec::new());
        Ok(Player { performance, trap: None, was_busy: false })
    }

    /// For a project that `irtool build` has written.
    ///
    /// # Safety
    /// As for [`Bundle::load`].
    #[allow(unsafe_code)]
    pub unsafe fn load(bundle: &Bundle, table: &'static Primitives, options: &mut RunOptions) -> Result<Player> {
        options.is_interactive = true;
        // SAFETY: by the caller's promise.
        let compiled = unsafe { bundle.load(table, options)? };
        Player::new(table, compiled.machine().clone(), options)
    }

    /// Prints what sprites say and think, as `irtool run` does. `step` then gives no events.
    pub fn print_to(&mut self, output: Box<dyn Write>) {
        self.performance.world.output = output;
        self.performance.world.events = None;
    }

    /// Stops everything, and starts the flag's scripts.
    pub fn click_flag(&mut self) {
        self.performance.world.click_flag();
    }

    pub fn stop(&mut self) {
        self.performance.world.stop_from_outside();
    }

    /// Runs one frame, and does not wait for the next. After an error it runs no more, but see [`Player::recover`].
    pub fn step(&mut self) -> Result<Vec<Event>> {
        ensure!(self.trap.is_none(), "the project has trapped");
        match self.performance.world.machine.clone().enter(|| self.performance.frame())? {
            Ok(was_busy) => self.was_busy = was_busy,
            Err(trap) => bail!("trap: {}", self.trap.insert(trap)),
        }
        Ok(self.performance.world.events.as_mut().map(std::mem::take).unwrap_or_default())
    }

    /// Lets another thread end the frame that is under way, whatever its scripts are doing. `step` then fails.
    pub fn interrupter(&self) -> Interrupter {
        self.performance.world.machine.store().interrupter()
    }

    /// Ends the run between two frames, as an interruption would within one.
    pub fn interrupt(&mut self) {
        self.trap.get_or_insert_with(Trap::interrupted);
    }

    /// Undoes an interruption, and has the next frame stop all scripts. A trap of any other kind stays.
    pub fn recover(&mut self) {
        self.trap.take_if(|trap| trap.cause() == Cause::Interruption);
        self.performance.world.machine.store().clear_interruption();
        self.performance.user.sent.insert(0, Input::Stop);
    }

    pub fn has_trapped(&self) -> bool {
        self.trap.is_some()
    }

    /// Whether the frames that the options or their input file ask for are still to be run.
    pub fn has_frames_left(&self) -> bool {
        self.performance.has_frames_left()
    }

    /// Ends the run. The report has any trap, and the state, pictures and recordings that the options have asked for.
    pub fn finish(self, is_idle: bool) -> Result<RunReport> {
        let Player { mut performance, trap, .. } = self;
        let trap = trap.or(performance.world.output.flush().err().map(Trap::from));
        let ending = trap.map_or(Ok(if is_idle { "idle" } else { "frames" }), Err);
        performance.world.machine.clone().enter(|| performance.finish(ending))?
    }

    /// Whether to wait for the next frame's time, which in turbo mode is only while every script is waiting.
    pub fn should_wait(&self) -> bool {
        self.performance.world.clock.waits_after(self.was_busy)
    }

    /// Sleeps until the next frame is due.
    pub fn wait(&mut self) {
        self.performance.world.clock.sleep_until_next_frame();
    }

    pub fn is_turbo(&self) -> bool {
        self.performance.world.clock.is_turbo()
    }

    /// Leaves a pause since the last frame out of the project's time.
    pub fn skip_time(&mut self, pause: Duration) {
        self.performance.world.clock.skip(pause);
    }

    /// How often `step` should be called in a second: 30 times, unless stored settings are honoured.
    pub fn frame_rate(&self) -> f64 {
        self.performance.world.stage.settings.frame_rate
    }

    /// The width and height: 480 by 360, unless stored settings are honoured.
    pub fn stage_size(&self) -> [u32; 2] {
        [self.performance.world.stage.settings.width, self.performance.world.stage.settings.height]
    }

    /// Whether nothing will happen until the user does something.
    pub fn is_idle(&self) -> bool {
        self.performance.is_idle()
    }

    /// The input takes effect at the start of the next frame, as one from an `--input` file does.
    pub fn send(&mut self, input: Input) {
        self.performance.user.sent.push(input);
    }

    /// A key is one character, `space`, `enter`, or an arrow such as `left arrow`.
    pub fn set_key(&mut self, key: &str, down: bool) -> Result<()> {
        Input::key(key, down).map(|input| self.send(input))
    }

    /// In the stage's coordinates. A press clicks what is under it.
    pub fn set_mouse(&mut self, x: i32, y: i32, down: bool) {
        self.send(Input::Mouse { at: [x.into(), y.into()], down: Some(down) });
    }

    /// What an `ask` block is waiting to have answered.
    pub fn question(&self) -> Option<String> {
        self.performance.world.talk.open_question().map(|question| question.1.to_string())
    }

    /// Tells that question from an earlier one with the same words.
    pub fn question_number(&self) -> Option<u64> {
        self.performance.world.talk.open_question().map(|question| question.0)
    }

    /// Whether that question shows in a sprite's bubble. If not, it belongs above the box for the answer.
    pub fn asks_in_bubble(&self) -> bool {
        self.performance.world.talk.asks_in_bubble()
    }

    pub fn answer(&mut self, answer: &str) -> Result<()> {
        ensure!(self.question().is_some(), "nothing is being asked");
        self.performance.world.answer(answer.into());
        Ok(())
    }

    fn find(&self, sprite: &str, name: &str, is_list: bool) -> Result<(usize, Place)> {
        let (stage, kind) = (&self.performance.world.stage, if is_list { "list" } else { "variable" });
        let target = stage.original_named(sprite).with_context(|| format!("there is no sprite {sprite:?}"))?;
        let fits = |datum: &&(String, Place)| {
            datum.0 == name && self.performance.world.read(target, datum.1).as_list().is_some() == is_list
        };
        let datum = stage.sprite(target).data.iter().find(fits);
        Ok((target, datum.with_context(|| format!("{sprite:?} has no {kind} {name:?}"))?.1))
    }

    fn writable(&self, sprite: &str, name: &str, is_list: bool, values: &[Value]) -> Result<(usize, Place)> {
        let (target, place) = self.find(sprite, name, is_list)?;
        ensure!(
            self.performance.world.machine.image().symbols.cell(place).access == Access::Shared,
            "{name:?} was not declared as written when the project was loaded, so its code relies on what it holds"
        );
        let is_plain = |value: &Value| value.typ().is_within(Type::NUM.join(Type::STR).join(Type::BOOL));
        ensure!(values.iter().all(is_plain), "Scratch holds only numbers (`f64`), text and booleans");
        Ok((target, place))
    }

    /// Text that spells a number may come as that number.
    pub fn variable(&self, sprite: &str, name: &str) -> Result<Value> {
        self.find(sprite, name, false).map(|(target, place)| self.performance.world.read(target, place))
    }

    pub fn list(&self, sprite: &str, name: &str) -> Result<Vec<Value>> {
        let (target, place) = self.find(sprite, name, true)?;
        Ok(self.performance.world.read(target, place).as_list().map(List::to_vec).unwrap_or_default())
    }

    pub fn set_variable(&mut self, sprite: &str, name: &str, value: impl Into<Value>) -> Result<()> {
        let (value, machine) = (value.into(), &self.performance.world.machine);
        let (target, place) = self.writable(sprite, name, false, std::slice::from_ref(&value))?;
        ensure!(value.typ().is_within(machine.image().symbols.cell(place).typ), "{name:?} cannot hold {value}");
        match place {
            Place::Global(global) => machine.store().set_global(global, value)?,
            Place::Field(field) => machine.store().set_field(self.instance(target), field, value)?,
        }
        Ok(())
    }

    pub fn set_list(&mut self, sprite: &str, name: &str, items: Vec<Value>) -> Result<()> {
        ensure!(items.len() <= MAX_ITEMS, "a list holds at most {MAX_ITEMS} items");
        let (target, place) = self.writable(sprite, name, true, &items)?;
        let store = self.performance.world.machine.store();
        let list = match place {
            Place::Global(global) => store.global(global),
            Place::Field(field) => store.field(self.instance(target), field)?,
        };
        Ok(store.splice(list.as_list().expect("`find` has seen a list"), .., items)?)
    }

    fn instance(&self, target: usize) -> Record<'_> {
        self.performance.world.stage[target].instance.as_record().expect("linking has seen a record")
    }

    /// Those that are visible.
    pub fn monitors(&mut self) -> Result<Vec<Reading>> {
        self.performance.world.read_monitors()
    }

    /// The visible monitors, for an [`Overlay`] to draw.
    pub fn monitor_views(&mut self) -> Result<Vec<MonitorView>> {
        self.performance.world.machine.clone().enter(|| self.performance.world.view_monitors())?
    }

    /// Scrolls the list that a monitor shows.
    pub fn scroll(&mut self, monitor: usize, rows: isize) {
        if let Some(monitor) = self.performance.world.monitors.get_mut(monitor) {
            monitor.first_row = monitor.first_row.saturating_add_signed(rows);
        }
    }

    pub fn scroll_to(&mut self, monitor: usize, first_row: usize) {
        if let Some(monitor) = self.performance.world.monitors.get_mut(monitor) {
            monitor.first_row = first_row;
        }
    }

    /// An overlay that has this project's fonts.
    pub fn overlay(&self) -> Overlay {
        Overlay::new(self.performance.world.stage.renderer.fonts)
    }

    /// What the stage shows now, for a [`Painter`](crate::Painter).
    pub fn scene(&mut self) -> Result<Scene> {
        let stage = &mut self.performance.world.stage;
        stage.renderer.scene(stage.visible_layers())
    }

    /// It has the [stage's size](Player::stage_size).
    pub fn picture(&mut self) -> Result<RgbaImage> {
        irtool_runtime::on_large_stack(|| self.performance.world.picture())?
    }

    /// Starts live sound: what the project plays from now on can be heard, for as long as the mixer or a clone of it is kept.
    pub fn mixer(&mut self) -> Mixer {
        self.performance.world.audio.mixer()
    }

    /// A file of the project, such as the sound that an [`Event`] names.
    pub fn asset(&mut self, name: &str) -> Option<Vec<u8>> {
        self.performance.world.stage.renderer.asset(name)
    }
}
