//! Plays the user: the events of an input file, those that an embedder sends, and answers typed at the terminal.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use anyhow::{Result, bail};
use irtool_hosts::RunOptions;
use irtool_runtime::{Trap, Value};

use super::World;
use super::devices::{NAMED_KEYS, key_name};
use super::input_file;
use crate::manifest::Hat;
use crate::render::Point;

/// Something that the user does. Each has a line in an `--input` file.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Input {
    /// [`Input::key`] makes one.
    #[non_exhaustive]
    Key {
        name: String,
        down: bool,
    },
    /// The mouse moves to a point of the stage, and its button may change. A press clicks what is there.
    Mouse {
        at: Point,
        down: Option<bool>,
    },
    /// The mouse moves, and drags any draggable sprite that it has been pressed on.
    Drag {
        to: Point,
    },
    /// Starts the scripts of the up or down arrow, without pressing that key.
    Wheel {
        is_up: bool,
    },
    /// Starts the click scripts of the sprite with this name, or of the stage.
    Click(String),
    /// Is kept until a question is asked, if none is open.
    Answer(String),
    /// Moves the slider that has this [label](crate::overlay::MonitorView::label).
    Slider {
        label: String,
        value: f64,
    },
    Flag,
    Stop,
    Turbo(bool),
}

impl Input {
    /// A key's name may be in any case, and an arrow may be spelt as browsers do (`ArrowLeft`) or by its direction alone.
    pub fn key(key: &str, down: bool) -> Result<Input> {
        let letters = |name: &str| name.to_lowercase().replace([' ', '_', '-'], "").replace("arrow", "");
        let name = match NAMED_KEYS.into_iter().find(|name| letters(name) == letters(key)) {
            Some(name) => name,
            None if key.encode_utf16().count() == 1 => key,
            None => bail!("there is no key {key:?}: a key is one character, or one of {NAMED_KEYS:?}"),
        };
        Ok(Input::Key { name: name.to_owned(), down })
    }
}

impl World<'_> {
    fn press_key(&mut self, name: &str, down: bool) {
        self.devices.set_key(name, down, self.clock.now());
        for key in [name.to_uppercase(), "ANY".to_owned()].into_iter().filter(|_| down) {
            self.start_hats(&Hat::Key(key), None);
        }
    }

    /// The mouse's coordinates are whole, and end at the stage's edges.
    fn move_mouse(&mut self, [x, y]: Point) -> Point {
        let edges = self.stage.edges();
        let within =
            |coordinate: f64, edge: f64| f64::from((coordinate.round() as i32).clamp(-edge as i32, edge as i32));
        self.devices.mouse = [within(x, edges.right), within(y, edges.top)];
        self.devices.mouse
    }

    fn press_mouse(&mut self, down: bool) {
        if std::mem::replace(&mut self.devices.mouse_down, down) == down || self.stage.let_go() {
            return;
        }
        let (point @ [x, y], edges) = (self.devices.mouse, self.stage.edges());
        if x.abs() < edges.right && y.abs() < edges.top {
            let target = self.stage.target_at(point);
            if down {
                self.stage.take_hold(target, point);
            }
            // What can be dragged is clicked when it is let go.
            if down != self.stage[target].pose.draggable {
                self.click(target);
            }
        }
    }

    fn click(&mut self, target: usize) {
        [Hat::SpriteClicked, Hat::StageClicked].iter().for_each(|hat| drop(self.start_hats(hat, Some(target))));
    }
}

#[derive(Default)]
pub struct User {
    /// By frame, and within one as in the file.
    events: VecDeque<(u64, Input)>,
    /// The number of frames that the file asks for.
    pub frames: Option<u64>,
    /// What an embedder has sent since the last frame.
    pub sent: Vec<Input>,
    answers: VecDeque<Value>,
    terminal: Option<Terminal>,
    /// Every input so far, as the lines of a file, if it is being recorded.
    pub journal: Option<String>,
}

impl User {
    pub fn new(options: &RunOptions, world: &World<'_>) -> Result<User> {
        let script = options.input.as_ref().map(|file| input_file::read(file, world)).transpose()?.unwrap_or_default();
        Ok(User { events: script.events.into(), frames: script.frames, ..User::default() })
    }

    pub fn ask_at_terminal(&mut self) {
        self.terminal = Some(Terminal::default());
    }

    pub fn is_done(&self) -> bool {
        self.events.is_empty() && self.sent.is_empty()
    }

    /// Applies this frame's events, and gives an open question one answer.
    pub fn play(&mut self, world: &mut World<'_>) -> Result<(), Trap> {
        while let Some((_, input)) = self.events.pop_front_if(|event| event.0 <= world.clock.frame()) {
            self.apply(input, world)?;
        }
        std::mem::take(&mut self.sent).into_iter().try_for_each(|input| self.apply(input, world))?;
        if let Some(question) = world.talk.open_question()
            && let terminal = self.terminal.as_mut().filter(|_| self.events.is_empty())
            && let Some(answer) = self.answers.pop_front().or_else(|| terminal?.answer(question))
        {
            world.answer(answer);
        }
        Ok(())
    }

    /// An input that names no sprite or slider does nothing.
    fn apply(&mut self, mut input: Input, world: &mut World<'_>) -> Result<(), Trap> {
        match &mut input {
            Input::Key { name, down } => world.press_key(&key_name(&name.as_str().into()), *down),
            Input::Mouse { at, down } => {
                *at = world.move_mouse(*at);
                down.inspect(|&down| world.press_mouse(down));
            }
            Input::Drag { to } => {
                *to = world.move_mouse(*to);
                world.stage.drag_to(*to);
            }
            Input::Wheel { is_up } => {
                world.start_hats(&Hat::Key(if *is_up { "UP ARROW" } else { "DOWN ARROW" }.to_owned()), None);
            }
            Input::Click(name) => {
                let Some(target) = world.stage.original_named(name) else { return Ok(()) };
                world.click(target);
            }
            Input::Answer(text) => self.answers.push_back(text.as_str().into()),
            Input::Slider { label, value } => {
                let Some(monitor) = world.slider_named(label).filter(|_| value.is_finite()) else { return Ok(()) };
                world.move_slider(monitor, *value)?;
            }
            Input::Flag => world.click_flag(),
            Input::Stop => world.stop_from_outside(),
            Input::Turbo(is_on) => world.clock.set_turbo(*is_on),
        }
        if let Some(journal) = &mut self.journal {
            *journal += &input_file::line(world.clock.frame(), &input);
        }
        Ok(())
    }
}

/// Asks on standard error and reads standard input, without holding up the other scripts.
#[derive(Default)]
struct Terminal {
    lines: Option<Receiver<Vec<u8>>>,
    /// The number of the question that was last shown.
    shown: Option<u64>,
}

impl Terminal {
    /// Once the input has ended, every answer is empty.
    fn answer(&mut self, (number, question): (u64, &Value)) -> Option<Value> {
        if self.shown.replace(number) != Some(number) {
            // If standard error is closed, the answer can still be read.
            let _ = writeln!(std::io::stderr(), "{}", question.to_string().replace(char::is_control, " "));
        }
        let lines = self.lines.get_or_insert_with(|| {
            let (sender, receiver) = sync_channel(0);
            std::thread::spawn(move || {
                std::io::stdin().lock().split(b'\n').map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            receiver
        });
        match lines.try_recv() {
            Err(TryRecvError::Empty) => None,
            line => Some(String::from_utf8_lossy(&line.unwrap_or_default()).trim_end_matches('\r').into()),
        }
    }
}
