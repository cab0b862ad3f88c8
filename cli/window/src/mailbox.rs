//! What the user has asked for, from when the window learns of it until the project's next frame.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use irtool_runtime::Interrupter;
use irtool_scratch_host::Input;

/// How long the flag, the stop button or closing waits for the frame under way, before it cuts that frame short.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// For the first click on the flag.
    Waiting,
    Running,
    Paused,
    Closed,
}

pub struct Mailbox(Mutex<Contents>);

struct Contents {
    mode: Mode,
    inputs: Vec<Input>,
    /// How many of those were held back from the last delivery.
    held_back: usize,
    scrolls: Vec<Scroll>,
    /// When the frame under way is to be cut short.
    deadline: Option<Instant>,
    has_interrupted: bool,
    /// None before and after the play.
    interrupter: Option<Interrupter>,
    /// None once the project has been compiled.
    progress: Option<String>,
}

pub enum Scroll {
    By { monitor: usize, rows: isize },
    To { monitor: usize, row: usize },
}

pub struct Delivery {
    pub mode: Mode,
    pub inputs: Vec<Input>,
    pub scrolls: Vec<Scroll>,
    /// Whether the window has interrupted the machine. It will not do so again for anything in this delivery.
    pub has_interrupted: bool,
}

impl Mailbox {
    pub fn new(mode: Mode) -> Mailbox {
        Mailbox(Mutex::new(Contents {
            mode,
            inputs: Vec::new(),
            held_back: 0,
            scrolls: Vec::new(),
            deadline: None,
            has_interrupted: false,
            interrupter: None,
            progress: Some("starting".to_owned()),
        }))
    }

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_progress(&self, step: String) {
        self.lock().progress = Some(step);
    }

    /// None once the project has been compiled.
    pub fn progress(&self) -> Option<String> {
        self.lock().progress.clone()
    }

    pub fn connect(&self, interrupter: Interrupter) {
        let mut contents = self.lock();
        contents.interrupter = Some(interrupter);
        contents.progress = None;
    }

    /// The play is over, and its results must not be interrupted.
    pub fn disconnect(&self) {
        self.lock().interrupter = None;
    }

    /// Ends the play when there is no event loop left to enforce the deadline.
    pub fn close_unattended(&self) {
        self.set_mode(Mode::Closed);
        while let Some(deadline) = self.enforce_deadline() {
            std::thread::sleep(deadline.saturating_duration_since(Instant::now()));
        }
    }

    pub fn mode(&self) -> Mode {
        self.lock().mode
    }

    pub fn set_mode(&self, mode: Mode) {
        let mut contents = self.lock();
        if contents.mode != Mode::Closed {
            contents.mode = mode;
        }
        if mode == Mode::Closed {
            contents.hurry();
        }
    }

    pub fn post(&self, input: Input) {
        let mut contents = self.lock();
        if matches!(input, Input::Flag | Input::Stop) {
            contents.hurry();
        }
        match contents.inputs.last_mut() {
            Some(last) if supersedes(&input, last) => *last = input,
            _ => contents.inputs.push(input),
        }
    }

    pub fn scroll(&self, scroll: Scroll) {
        self.lock().scrolls.push(scroll);
    }

    /// Interrupts a frame that has kept the user waiting for too long. The result says when to call again.
    pub fn enforce_deadline(&self) -> Option<Instant> {
        let mut contents = self.lock();
        if contents.deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
            contents.has_interrupted = contents.interrupter.as_ref().map(Interrupter::interrupt).is_some();
        }
        contents.deadline
    }

    /// Inputs stay here unless the project is running.
    pub fn collect(&self) -> Delivery {
        let mut contents = self.lock();
        contents.deadline = None;
        Delivery {
            mode: contents.mode,
            inputs: if contents.mode == Mode::Running { contents.inputs_of_frame() } else { Vec::new() },
            scrolls: std::mem::take(&mut contents.scrolls),
            has_interrupted: std::mem::take(&mut contents.has_interrupted),
        }
    }
}

impl Contents {
    fn hurry(&mut self) {
        self.deadline.get_or_insert_with(|| Instant::now() + PATIENCE);
    }

    /// A script that polls would miss a tap that began and ended between two frames. So the release, and all after it,
    /// waits for one more frame. Nothing waits twice, and nothing waits before the flag or the stop button.
    fn inputs_of_frame(&mut self) -> Vec<Input> {
        let inputs = &self.inputs;
        let is_urgent = inputs.iter().any(|input| matches!(input, Input::Flag | Input::Stop));
        let ends_tap = |&index: &usize| inputs[..index].iter().any(|earlier| releases(&inputs[index], earlier));
        let end = (self.held_back..inputs.len()).find(ends_tap).filter(|_| !is_urgent).unwrap_or(inputs.len());
        self.held_back = inputs.len() - end;
        self.inputs.drain(..end).collect()
    }
}

/// Only the end of a movement matters to a frame.
fn supersedes(later: &Input, earlier: &Input) -> bool {
    match (later, earlier) {
        (Input::Mouse { down: None, .. }, Input::Mouse { down: None, .. }) => true,
        (Input::Slider { label, .. }, Input::Slider { label: earlier, .. }) => label == earlier,
        _ => matches!((later, earlier), (Input::Drag { .. }, Input::Drag { .. })),
    }
}

fn releases(later: &Input, earlier: &Input) -> bool {
    match (later, earlier) {
        (Input::Key { name, down: false, .. }, Input::Key { name: pressed, down: true, .. }) => name == pressed,
        (Input::Mouse { down: Some(false), .. }, Input::Mouse { down: Some(true), .. }) => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str, down: bool) -> Input {
        Input::key(name, down).unwrap()
    }

    #[test]
    fn a_tap_lasts_for_a_frame_and_nothing_waits_for_two() {
        let mailbox = Mailbox::new(Mode::Running);
        let taps = [key("a", true), key("a", false), key("b", true), key("b", false)];
        taps.iter().cloned().for_each(|input| mailbox.post(input));
        assert_eq!(mailbox.collect().inputs, taps[..1]);
        assert_eq!(mailbox.collect().inputs, taps[1..]);
        assert_eq!(mailbox.collect().inputs, []);
    }

    #[test]
    fn a_pause_keeps_only_the_end_of_a_movement() {
        let mailbox = Mailbox::new(Mode::Paused);
        let move_to = |x: i32| Input::Mouse { at: [x.into(), 0.0], down: None };
        (0..100).for_each(|x| mailbox.post(move_to(x)));
        assert_eq!(mailbox.collect().inputs, []);
        mailbox.set_mode(Mode::Running);
        assert_eq!(mailbox.collect().inputs, [move_to(99)]);
    }
}
