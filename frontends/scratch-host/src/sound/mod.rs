//! Makes a project heard: decodes its sounds, synthesises its notes and drums, and mixes them.
//!
//! The world sends [`Command`]s and never reads anything back, so sound cannot change what a project does. A command goes
//! to each output that there is, and each output has a [`Mix`](mix::Mix) of its own, because each has its own clock: a
//! device pulls frames from a [`Mixer`] as it needs them, and a [`Recording`] follows the project's time.

mod cache;
mod clip;
mod mix;
mod mixer;
mod patches;
mod recording;
mod sampler;
mod synth;
#[cfg(test)]
mod testing;

pub use cache::ClipCache;
pub use clip::Clip;
pub use mix::{Command, SoundId};
pub use mixer::Mixer;
use mixer::WeakMixer;
pub use patches::{DRUMS, INSTRUMENTS};
pub use recording::Recording;
pub use sampler::Controls;

/// In frames a second.
const SAMPLE_RATE: u32 = 48_000;
/// How many frames a change of volume or pan, or a stop, is spread over, so that it does not click. As in Scratch, 25 ms.
const FADE: u32 = SAMPLE_RATE / 40;

/// A left and a right sample, each from -1 to 1.
type Frame = [f32; 2];

const SILENCE: Frame = [0.0; 2];

/// Where a project's sound goes.
#[derive(Default)]
pub struct Outputs {
    live: WeakMixer,
    pub recording: Option<Recording>,
}

impl Outputs {
    pub fn is_empty(&self) -> bool {
        self.recording.is_none() && self.live.upgrade().is_none()
    }

    /// The live output, which lasts for as long as anyone holds it.
    pub fn mixer(&mut self) -> Mixer {
        let mixer = self.live.upgrade().unwrap_or_default();
        self.live = mixer.downgrade();
        mixer
    }

    /// `milliseconds` is the project's time.
    pub fn send(&mut self, command: &Command, milliseconds: f64) {
        if let Some(mixer) = self.live.upgrade() {
            mixer.apply(command);
        }
        if let Some(recording) = &mut self.recording {
            recording.apply(command, milliseconds);
        }
    }
}
