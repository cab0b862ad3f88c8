//! Plays the user: the events of an input file, and then answers typed at the terminal.

use std::collections::VecDeque;
use std::io::{BufRead, Write};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};

use anyhow::{Result, bail};
use irtool_runtime::Value;

use super::World;
use super::devices::{NAMED_KEYS, key_name};
use super::input_file::{self, Event};
use super::stage::Stage;
use crate::manifest::Hat;
use crate::render::Point;
use irtool_hosts::{Pace, RunOptions};

/// Something that the user does.
pub enum Input {
    Key(String, bool),
    Mouse(Point, Option<bool>),
    Click(usize),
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
        Ok(Input::Key(key_name(&name.into()), down))
    }
}

impl World<'_> {
    pub(super) fn take(&mut self, input: Input) {
        match input {
            Input::Key(name, down) => {
                self.devices.set_key(&name, down, self.clock.now());
                for key in [name.to_uppercase(), "ANY".to_owned()].into_iter().filter(|_| down) {
                    self.start_hats(&Hat::Key(key), None);
                }
            }
            Input::Mouse(point @ [x, y], down) => {
                self.devices.mouse = point;
                let Some(down) = down.filter(|&down| down != self.devices.mouse_down) else { return };
                self.devices.mouse_down = down;
                let edges = self.stage.edges();
                if x.abs() < edges.right && y.abs() < edges.top {
                    // What can be dragged is clicked when it is let go.
                    let target = self.stage.target_at(point);
                    if down != self.stage[target].pose.draggable {
                        self.take(Input::Click(target));
                    }
                }
            }
            Input::Click(target) => {
                [Hat::SpriteClicked, Hat::StageClicked].iter().for_each(|hat| drop(self.start_hats(hat, Some(target))));
            }
        }
    }
}

pub struct User {
    /// By frame, and within one as in the file.
    events: VecDeque<(u64, Event)>,
    answers: VecDeque<Value>,
    terminal: Option<Terminal>,
}

impl User {
    pub fn new(options: &RunOptions, stage: &Stage) -> Result<User> {
        let events = options.input.as_ref().map(|file| input_file::read(file, stage)).transpose()?.unwrap_or_default();
        let terminal = (options.pace != Pace::Deterministic).then(Terminal::default);
        Ok(User { events: events.into(), answers: VecDeque::new(), terminal })
    }

    pub fn is_done(&self) -> bool {
        self.events.is_empty()
    }

    /// Applies this frame's events, and gives an open question one answer.
    pub fn play(&mut self, world: &mut World<'_>) {
        while let Some((_, event)) = self.events.pop_front_if(|event| event.0 <= world.clock.frame()) {
            match event {
                Event::Input(input) => world.take(input),
                Event::Answer(answer) => self.answers.push_back(answer),
            }
        }
        if let Some(question) = world.talk.open_question()
            && let terminal = self.terminal.as_mut().filter(|_| self.events.is_empty())
            && let Some(answer) = self.answers.pop_front().or_else(|| terminal?.answer(question))
        {
            world.answer(answer);
        }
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
