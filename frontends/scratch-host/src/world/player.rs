//! A project in the hands of another Rust program, which runs it frame by frame.

use std::rc::Rc;

use anyhow::{Context, Result, anyhow, ensure};
use image::RgbaImage;
use irtool_ir::{Access, Module, Place, Type};
use irtool_runtime::{List, Machine, Record, Value};

use super::input::Input;
use super::link::place_named;
use super::{Event, Reading, World};
use crate::Primitives;
use crate::manifest::Manifest;
use irtool_hosts::{Bundle, RunOptions};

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
    world: World<'static>,
    /// What the user has done since the last frame.
    inputs: Vec<Input>,
    has_trapped: bool,
}

impl Player {
    /// For a machine that has these primitives as its externs. Of the options it takes the pace, the seed, the assets and
    /// `stored_settings`.
    pub fn new(table: &'static Primitives, machine: Rc<Machine>, options: &RunOptions) -> Result<Player> {
        let mut world = World::new(table, machine, options, Box::new(std::io::sink()))?;
        world.events = Some(Vec::new());
        Ok(Player { world, inputs: Vec::new(), has_trapped: false })
    }

    /// For a project that `irtool build` has written.
    ///
    /// # Safety
    /// As for [`Bundle::load`].
    #[allow(unsafe_code)]
    pub unsafe fn load(bundle: &Bundle, table: &'static Primitives, options: &mut RunOptions) -> Result<Player> {
        // An embedder counts frames, so a script must be able to give up its turn.
        options.frames = Some(u64::MAX);
        // SAFETY: by the caller's promise.
        let compiled = unsafe { bundle.load(table, options)? };
        Player::new(table, compiled.machine().clone(), options)
    }

    /// Stops everything, and starts the flag's scripts.
    pub fn click_flag(&mut self) {
        self.world.click_flag();
    }

    pub fn stop(&mut self) {
        self.world.stop_from_outside();
    }

    /// Runs one frame, and does not wait for the next. After an error it runs no more.
    pub fn step(&mut self) -> Result<Vec<Event>> {
        ensure!(!self.has_trapped, "the project has trapped");
        let (world, inputs) = (&mut self.world, self.inputs.drain(..));
        let stepped = world.machine.clone().enter(|| {
            world.start_frame();
            inputs.for_each(|input| world.take(input));
            world.step_frame()
        })?;
        self.has_trapped = stepped.is_err();
        stepped.map_err(|trap| anyhow!("trap: {trap}"))?;
        Ok(self.world.events.replace(Vec::new()).unwrap_or_default())
    }

    /// How often `step` should be called in a second: 30 times, unless stored settings are honoured.
    pub fn frame_rate(&self) -> f64 {
        self.world.stage.settings.frame_rate
    }

    /// The width and height: 480 by 360, unless stored settings are honoured.
    pub fn stage_size(&self) -> [u32; 2] {
        [self.world.stage.settings.width, self.world.stage.settings.height]
    }

    /// Whether nothing will happen until the user does something.
    pub fn is_idle(&self) -> bool {
        self.inputs.is_empty() && self.world.is_idle()
    }

    /// A key is one character, `space`, `enter`, or an arrow such as `left arrow`.
    pub fn set_key(&mut self, key: &str, down: bool) -> Result<()> {
        Input::key(key, down).map(|input| self.inputs.push(input))
    }

    /// In the stage's coordinates. A press clicks what is under it.
    pub fn set_mouse(&mut self, x: i32, y: i32, down: bool) {
        let edges = self.world.stage.edges();
        let within = |coordinate: i32, edge: f64| f64::from(coordinate.clamp(-edge as i32, edge as i32));
        self.inputs.push(Input::Mouse([within(x, edges.right), within(y, edges.top)], Some(down)));
    }

    /// What an `ask` block is waiting to have answered.
    pub fn question(&self) -> Option<String> {
        self.world.talk.open_question().map(|question| question.1.to_string())
    }

    pub fn answer(&mut self, answer: &str) -> Result<()> {
        ensure!(self.question().is_some(), "nothing is being asked");
        self.world.answer(answer.into());
        Ok(())
    }

    fn find(&self, sprite: &str, name: &str, is_list: bool) -> Result<(usize, Place)> {
        let (stage, kind) = (&self.world.stage, if is_list { "list" } else { "variable" });
        let target = stage.original_named(sprite).with_context(|| format!("there is no sprite {sprite:?}"))?;
        let fits = |datum: &&(String, Place)| {
            datum.0 == name && self.world.read(target, datum.1).as_list().is_some() == is_list
        };
        let datum = stage.sprite(target).data.iter().find(fits);
        Ok((target, datum.with_context(|| format!("{sprite:?} has no {kind} {name:?}"))?.1))
    }

    fn writable(&self, sprite: &str, name: &str, is_list: bool, values: &[Value]) -> Result<(usize, Place)> {
        let (target, place) = self.find(sprite, name, is_list)?;
        ensure!(
            self.world.machine.image().symbols.cell(place).access == Access::Shared,
            "{name:?} was not declared as written when the project was loaded, so its code relies on what it holds"
        );
        let is_plain = |value: &Value| value.typ().is_within(Type::NUM.join(Type::STR).join(Type::BOOL));
        ensure!(values.iter().all(is_plain), "Scratch holds only numbers (`f64`), text and booleans");
        Ok((target, place))
    }

    /// Text that spells a number may come as that number.
    pub fn variable(&self, sprite: &str, name: &str) -> Result<Value> {
        self.find(sprite, name, false).map(|(target, place)| self.world.read(target, place))
    }

    pub fn list(&self, sprite: &str, name: &str) -> Result<Vec<Value>> {
        let (target, place) = self.find(sprite, name, true)?;
        Ok(self.world.read(target, place).as_list().map(List::to_vec).unwrap_or_default())
    }

    pub fn set_variable(&mut self, sprite: &str, name: &str, value: impl Into<Value>) -> Result<()> {
        let (value, machine) = (value.into(), &self.world.machine);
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
        let store = self.world.machine.store();
        let list = match place {
            Place::Global(global) => store.global(global),
            Place::Field(field) => store.field(self.instance(target), field)?,
        };
        Ok(store.splice(list.as_list().expect("`find` has seen a list"), .., items)?)
    }

    fn instance(&self, target: usize) -> Record<'_> {
        self.world.stage[target].instance.as_record().expect("linking has seen a record")
    }

    /// Those that are visible.
    pub fn monitors(&mut self) -> Result<Vec<Reading>> {
        self.world.read_monitors()
    }

    /// It has the [stage's size](Player::stage_size).
    pub fn picture(&mut self) -> Result<RgbaImage> {
        irtool_runtime::on_large_stack(|| self.world.picture())?
    }

    /// A file of the project, such as the sound that an [`Event`] names.
    pub fn asset(&mut self, name: &str) -> Option<Vec<u8>> {
        self.world.stage.renderer.asset(name)
    }
}
