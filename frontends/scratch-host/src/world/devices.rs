//! The keyboard and the mouse.

use std::collections::VecDeque;

use irtool_runtime::{Value, cast};

use crate::values::{is_text, units};

pub const NAMED_KEYS: [&str; 6] = ["space", "left arrow", "up arrow", "right arrow", "down arrow", "enter"];
const LONGEST_HISTORY: usize = 100;

#[derive(Default)]
pub struct Devices {
    /// Each is one of the named keys, or a letter in upper case.
    pressed: Vec<String>,
    /// The latest presses, each as the first word of its key's name, with its time.
    pub(super) history: VecDeque<(String, f64)>,
    pub mouse: [f64; 2],
    pub mouse_down: bool,
}

/// Scratch's name for a key that is given by name, or by text that starts with its letter.
pub fn key_name(key: &Value) -> String {
    match (NAMED_KEYS.into_iter().find(|name| is_text(key, name)), units(key)) {
        (Some(name), _) => name.to_owned(),
        (None, [0x20, ..]) => "space".to_owned(),
        (None, units) => String::from_utf16_lossy(&units[..units.len().min(1)]).to_uppercase(),
    }
}

impl Devices {
    pub(super) fn set_key(&mut self, name: &str, down: bool, now: f64) {
        self.pressed.retain(|key| key != name);
        if down {
            self.pressed.push(name.to_owned());
            self.history.push_back((name.trim_end_matches(" arrow").to_uppercase(), now));
            self.history.drain(..self.history.len().saturating_sub(LONGEST_HISTORY));
        }
    }

    /// Whether presses that ended after a time were these words.
    pub fn has_spelt(&self, words: &str, after: f64) -> bool {
        let ends = (0..self.history.len()).rev().take_while(|&end| self.history[end].1 > after);
        let spelling = |end| self.history.range(..=end).rev().map(|press| press.0.as_str());
        ends.into_iter().any(|end| spelling(end).take(words.split(' ').count()).eq(words.rsplit(' ')))
    }

    /// A number is a key code, if it is that of a key that Scratch knows.
    pub fn is_pressed(&self, key: &Value) -> bool {
        if self.pressed.is_empty() || is_text(key, "any") {
            return !self.pressed.is_empty();
        }
        self.pressed.contains(&match key.as_num() {
            Some(code @ 48.0..=90.0) => char::from(code as u8).to_string(),
            Some(32.0) => NAMED_KEYS[0].to_owned(),
            Some(code @ (37.0 | 38.0 | 39.0 | 40.0)) => NAMED_KEYS[code as usize - 36].to_owned(),
            _ => key_name(&cast::to_str(key.clone())),
        })
    }
}
