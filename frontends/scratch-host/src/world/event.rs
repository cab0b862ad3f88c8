//! What an embedder is told of.

use super::{Speech, Voice};

/// A clone goes by its sprite's name. Volumes run from 0 to 100.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A say, think or ask block has run.
    Spoke {
        sprite: String,
        kind: Speech,
        text: String,
    },
    /// [`Player::asset`](super::Player::asset) gives the file, unless it is missing.
    SoundStarted {
        sprite: String,
        sound: String,
        asset: Option<String>,
        volume: f64,
        voice: Voice,
    },
    SoundChanged {
        sprite: String,
        sound: String,
        volume: f64,
        voice: Voice,
    },
    /// Before its end.
    SoundStopped {
        sprite: String,
        sound: String,
    },
    /// The note is MIDI's: 60 is middle C.
    Note {
        note: f64,
        seconds: f64,
        volume: f64,
        instrument: usize,
    },
    /// From 0, in the order of the music extension's menu.
    Drum {
        drum: usize,
        volume: f64,
    },
}
