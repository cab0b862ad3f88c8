//! Plays a clip with Scratch's volume, pitch and pan.

use std::f32::consts::FRAC_PI_2;

use super::clip::Decoder;
use super::{Clip, FADE, Frame, SAMPLE_RATE, SILENCE};

/// In Scratch's units.
#[derive(Clone, Copy)]
pub struct Controls {
    /// From 0 to 100.
    pub volume: f64,
    /// In tenths of a semitone. It changes the speed too.
    pub pitch: f64,
    /// From -100 at the left to 100.
    pub pan: f64,
}

/// What the left output takes of each input, and then the right.
type Gains = [Frame; 2];

impl Controls {
    fn speed(self) -> f64 {
        (self.pitch / 120.0).exp2()
    }

    /// Scratch bypasses the pan effect at 0. At any other value it mixes down to mono and pans with equal power, so a pan
    /// of 1 is 3 dB quieter than none.
    fn gains(self) -> Gains {
        let gain = gain(self.volume);
        if self.pan == 0.0 {
            return [[gain, 0.0], [0.0, gain]];
        }
        let angle = (self.pan as f32 + 100.0) / 200.0 * FRAC_PI_2;
        [angle.cos(), angle.sin()].map(|share| [gain * share / 2.0; 2])
    }
}

/// A project's file can state any volume.
pub fn gain(volume: f64) -> f32 {
    (volume / 100.0).clamp(0.0, 1.0) as f32
}

pub struct Sampler {
    clip: Clip,
    /// It is made when the first frame is wanted, since a script can start and stop a sound many times before then.
    resampler: Option<Resampler>,
    speed: f64,
    gains: Ramp,
    /// How many frames it has played.
    age: u64,
    is_stopped: bool,
}

impl Sampler {
    pub fn new(clip: Clip, controls: Controls) -> Sampler {
        let gains = Ramp::constant(controls.gains());
        Sampler { clip, resampler: None, speed: controls.speed(), gains, age: 0, is_stopped: false }
    }

    /// Whether it has played for less than a fade's time.
    pub fn is_starting(&self) -> bool {
        self.age < FADE.into()
    }

    pub fn adjust(&mut self, controls: Controls) {
        self.speed = controls.speed();
        self.fade_to(controls.gains());
    }

    pub fn stop(&mut self) {
        self.is_stopped = true;
        self.fade_to([SILENCE; 2]);
    }

    fn fade_to(&mut self, gains: Gains) {
        if self.age == 0 {
            self.gains = Ramp::constant(gains);
        } else {
            self.gains.aim_at(gains);
        }
    }

    pub fn has_faded_out(&self) -> bool {
        self.is_stopped && self.gains.frames_left == 0
    }

    /// Adds its next frames to the output, and says whether it has more.
    pub fn mix_into(&mut self, output: &mut [Frame]) -> bool {
        if self.resampler.is_none() {
            self.resampler = self.clip.decode().map(Resampler::new);
        }
        let Some(resampler) = &mut self.resampler else { return false };
        let step = self.speed * f64::from(resampler.source.rate) / f64::from(SAMPLE_RATE);
        self.age += output.len() as u64;
        for frame in output {
            let Some([left, right]) = resampler.next(step) else { return false };
            for (sample, [of_left, of_right]) in frame.iter_mut().zip(self.gains.next()) {
                *sample += left * of_left + right * of_right;
            }
        }
        !self.has_faded_out()
    }
}

/// Gains that move to their target in a straight line.
struct Ramp {
    current: Gains,
    target: Gains,
    frames_left: u32,
}

impl Ramp {
    fn constant(gains: Gains) -> Ramp {
        Ramp { current: gains, target: gains, frames_left: 0 }
    }

    fn aim_at(&mut self, target: Gains) {
        self.target = target;
        self.frames_left = FADE;
    }

    fn next(&mut self) -> Gains {
        if self.frames_left == 0 {
            return self.target;
        }
        for (gain, target) in self.current.as_flattened_mut().iter_mut().zip(self.target.as_flattened()) {
            *gain += (target - *gain) / self.frames_left as f32;
        }
        self.frames_left -= 1;
        self.current
    }
}

/// Reads a clip at any speed, by Catmull-Rom interpolation.
struct Resampler {
    source: Decoder,
    /// Four frames of the source in a row.
    window: [Frame; 4],
    /// How far the next output lies after the window's second frame.
    offset: f64,
    /// How many of the window's frames lie beyond the source's end.
    padding: usize,
}

impl Resampler {
    /// How many frames must enter the window before the first of them is its second.
    const LOOKAHEAD: usize = 3;

    fn new(source: Decoder) -> Resampler {
        Resampler { source, window: [SILENCE; 4], offset: Self::LOOKAHEAD as f64, padding: 0 }
    }

    /// Gives a frame, and moves on by `step` frames of the source.
    fn next(&mut self, step: f64) -> Option<Frame> {
        while self.offset >= 1.0 {
            let incoming = self.source.next();
            self.padding += usize::from(incoming.is_none());
            if self.padding >= Self::LOOKAHEAD {
                return None;
            }
            let [_, second, third, fourth] = self.window;
            self.window = [second, third, fourth, incoming.unwrap_or(SILENCE)];
            self.offset -= 1.0;
        }
        let frame = [0, 1].map(|channel| catmull_rom(self.window.map(|frame| frame[channel]), self.offset as f32));
        self.offset += step;
        Some(frame)
    }
}

/// The spline is at `b` when `t` is 0, and at `c` when it is 1.
fn catmull_rom([a, b, c, d]: [f32; 4], t: f32) -> f32 {
    let linear = c - a;
    let quadratic = 2.0 * a - 5.0 * b + 4.0 * c - d;
    let cubic = 3.0 * (b - c) + d - a;
    b + 0.5 * t * (linear + t * (quadratic + t * cubic))
}
