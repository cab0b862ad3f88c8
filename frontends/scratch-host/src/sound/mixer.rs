//! Live sound: the mix that a device's thread pulls frames from.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::mix::Mix;
use super::{Command, Frame, SAMPLE_RATE, SILENCE};

/// How many frames a pause takes to fade out or in.
const PAUSE_FADE: usize = SAMPLE_RATE as usize / 200;

/// A project's sound, for a device to play. Its clones are handles to the same sound.
#[derive(Clone, Default)]
pub struct Mixer(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    mix: Mix,
    is_paused: bool,
    /// How far a pause has faded it out, up to [`PAUSE_FADE`].
    faded: usize,
}

impl Mixer {
    /// In frames a second.
    pub const SAMPLE_RATE: u32 = SAMPLE_RATE;

    /// While it is paused it gives silence, and each sound keeps its place.
    pub fn set_paused(&self, is_paused: bool) {
        self.lock().is_paused = is_paused;
    }

    /// Overwrites the buffer with the next frames. A frame is a left and a right sample, each from -1 to 1.
    pub fn fill(&self, buffer: &mut [[f32; 2]]) {
        self.lock().fill(buffer);
    }

    pub(super) fn apply(&self, command: &Command) {
        self.lock().mix.apply(command);
    }

    pub(super) fn downgrade(&self) -> WeakMixer {
        WeakMixer(Arc::downgrade(&self.0))
    }

    /// A panic on the device's thread must not end the project.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn fill(&mut self, buffer: &mut [Frame]) {
        let audible = if self.is_paused { buffer.len().min(PAUSE_FADE - self.faded) } else { buffer.len() };
        let (audible, silent) = buffer.split_at_mut(audible);
        self.mix.render(audible);
        for frame in audible {
            self.faded = if self.is_paused { self.faded + 1 } else { self.faded.saturating_sub(1) };
            let gain = 1.0 - self.faded as f32 / PAUSE_FADE as f32;
            *frame = frame.map(|sample| sample * gain);
        }
        silent.fill(SILENCE);
    }
}

#[derive(Default)]
pub struct WeakMixer(Weak<Mutex<State>>);

impl WeakMixer {
    pub fn upgrade(&self) -> Option<Mixer> {
        self.0.upgrade().map(Mixer)
    }
}

#[cfg(test)]
mod tests {
    use super::super::Outputs;
    use super::super::testing::{PLAIN, channel, level, play, steepest};
    use super::*;

    #[test]
    fn a_pause_does_not_click_and_keeps_the_place() {
        let mixer = Mixer::default();
        mixer.apply(&play(0, &level(), PLAIN));
        let mut frames = vec![[9.0; 2]; 3 * SAMPLE_RATE as usize];
        let (before, rest) = frames.split_at_mut(1000);
        let (paused, after) = rest.split_at_mut(2 * SAMPLE_RATE as usize);
        mixer.fill(before);
        mixer.set_paused(true);
        paused.chunks_mut(100).for_each(|buffer| mixer.fill(buffer));
        mixer.set_paused(false);
        mixer.fill(after);
        assert!(paused[PAUSE_FADE..].iter().all(|&frame| frame == SILENCE));
        assert_eq!(after[PAUSE_FADE], [0.5; 2]);
        assert!(steepest(&channel(&frames[100..100_000], 0)) < 0.003);
    }

    #[test]
    fn live_sound_ends_with_the_last_handle() {
        let mut outputs = Outputs::default();
        let handles = [outputs.mixer(), outputs.mixer()];
        assert!(Arc::ptr_eq(&handles[0].0, &handles[1].0) && !outputs.is_empty());
        drop(handles);
        assert!(outputs.is_empty());
    }
}
