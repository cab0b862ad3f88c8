//! Saying, thinking and asking.

use std::collections::VecDeque;
use std::rc::Rc;

use irtool_runtime::{Host, Value, cast};
use serde::Serialize;

use super::stage::Stage;
use super::threads::Thread;
use super::touch::Drawn;
use super::{Event, World};
use crate::values::units;

const BUBBLE_LIMIT: usize = 330;
const LOG_LIMIT: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Speech {
    #[default]
    Say,
    Think,
    Ask,
}

#[derive(Default)]
pub struct Bubble {
    pub kind: Speech,
    /// None for empty text.
    pub text: Option<Value>,
    /// Tells one utterance from the next, so that the end of a timed one does not clear a later one.
    serial: u64,
    pub(super) drawn: bool,
}

pub struct Utterance {
    pub frame: u64,
    pub sprite: usize,
    pub kind: Speech,
    pub text: Value,
}

struct TimedSpeech {
    due: f64,
    target: usize,
    serial: u64,
}

struct Question {
    number: u64,
    text: Value,
    /// None if a clone asked it after being deleted. Such a question stays in the queue, and has no bubble.
    target: Option<usize>,
    in_bubble: bool,
    thread: Option<Rc<Thread>>,
}

impl Question {
    /// The target whose bubble shows it.
    fn speaker(&self) -> Option<usize> {
        self.target.filter(|_| self.in_bubble)
    }
}

pub struct Talk {
    pub answer: Value,
    pub log: Vec<Utterance>,
    pub log_count: u64,
    serial: u64,
    timed: Vec<TimedSpeech>,
    /// The first is being asked.
    questions: VecDeque<Question>,
}

impl Default for Talk {
    fn default() -> Talk {
        Talk {
            answer: Value::EMPTY,
            log: Vec::new(),
            log_count: 0,
            serial: 0,
            timed: Vec::new(),
            questions: VecDeque::new(),
        }
    }
}

impl Talk {
    /// With a number that tells it from every other.
    pub fn open_question(&self) -> Option<(u64, &Value)> {
        self.questions.front().map(|question| (question.number, &question.text))
    }

    pub fn asks_in_bubble(&self) -> bool {
        self.questions.front().is_some_and(|question| question.speaker().is_some())
    }
}

impl Stage {
    /// A bubble that appears, changes or goes needs a redraw.
    pub(super) fn draw_bubble(&mut self, id: usize) {
        let shows = self[id].pose.visible && self[id].bubble.text.is_some() && self.is_living(id);
        let showed = std::mem::replace(&mut self[id].bubble.drawn, shows);
        self.redraw |= showed || shows;
        if shows {
            self.drawn.extend((!showed).then_some(Drawn::Bubble(id)));
            self.trace(id);
        } else if showed {
            self.drawn.retain(|&drawn| drawn != Drawn::Bubble(id));
        }
    }
}

fn bubble_text(message: &Value) -> Value {
    let text = match message.as_num() {
        Some(number) if number.abs() >= 0.01 && number.is_finite() && number.fract() != 0.0 => {
            cast::to_fixed(number, 2).as_str().into()
        }
        _ => cast::to_str(message.clone()),
    };
    if units(&text).len() > BUBBLE_LIMIT { units(&text)[..BUBBLE_LIMIT].into() } else { text }
}

impl World<'_> {
    fn set_bubble(&mut self, target: usize, kind: Speech, text: Value) {
        self.talk.serial += 1;
        let bubble = &mut self.stage[target].bubble;
        (bubble.kind, bubble.text, bubble.serial) =
            (kind, Some(text).filter(|text| !units(text).is_empty()), self.talk.serial);
        self.stage.draw_bubble(target);
    }

    pub(super) fn clear_bubble(&mut self, target: usize) {
        self.set_bubble(target, Speech::Say, Value::EMPTY);
    }

    fn note(&mut self, kind: Speech, text: &Value) {
        self.tell(|world| Event::Spoke {
            sprite: world.stage.sprite(world.current).name.clone(),
            kind,
            text: text.to_string(),
        });
        self.talk.log_count += 1;
        if self.talk.log.len() < LOG_LIMIT {
            let sprite = self.stage[self.current].sprite;
            self.talk.log.push(Utterance { frame: self.clock.frame(), sprite, kind, text: text.clone() });
        }
    }

    pub fn speak(&mut self, kind: Speech, message: &Value) {
        let text = bubble_text(message);
        self.note(kind, &text);
        if !units(&text).is_empty() {
            let printed = self.print(&text);
            self.or_fail(printed);
        }
        self.set_bubble(self.current, kind, text);
    }

    pub fn speak_for(&mut self, kind: Speech, message: &Value, seconds: f64) {
        self.speak(kind, message);
        let due = self.clock.after(1000.0 * seconds);
        self.talk.timed.push(TimedSpeech { due, target: self.current, serial: self.talk.serial });
        self.sleep(1000.0 * seconds);
    }

    pub(super) fn end_due_speeches(&mut self) {
        let now = self.clock.now();
        for speech in self.talk.timed.extract_if(.., |speech| speech.due <= now).collect::<Vec<_>>() {
            if self.stage[speech.target].bubble.serial == speech.serial {
                self.clear_bubble(speech.target);
            }
        }
    }

    pub fn ask(&mut self, text: &Value) {
        self.note(Speech::Ask, text);
        let in_bubble = self.pose().visible && self.current != self.stage.stage;
        self.talk.questions.push_back(Question {
            number: self.talk.log_count,
            text: text.clone(),
            target: Some(self.current).filter(|&target| self.stage.is_living(target)),
            in_bubble,
            thread: self.threads.park(),
        });
        if self.talk.questions.len() == 1 {
            self.show_question();
        }
    }

    fn show_question(&mut self) {
        if let Some(question) = self.talk.questions.front()
            && let Some(target) = question.speaker()
        {
            self.set_bubble(target, Speech::Say, bubble_text(&question.text));
        }
    }

    pub(super) fn answer(&mut self, answer: Value) {
        let Some(question) = self.talk.questions.pop_front() else { return };
        self.talk.answer = answer;
        if let Some(target) = question.speaker() {
            self.clear_bubble(target);
        }
        question.thread.inspect(|thread| thread.wake());
        self.show_question();
    }

    pub(super) fn drop_questions_of(&mut self, target: usize) {
        let was_asking = self.talk.questions.front().is_some_and(|question| question.target == Some(target));
        self.talk.questions.retain(|question| question.target != Some(target));
        if was_asking {
            self.clear_bubble(target);
            self.show_question();
        }
    }

    pub(super) fn silence_all(&mut self) {
        self.talk.questions.clear();
        self.stage.living().into_iter().for_each(|target| self.clear_bubble(target));
    }
}
