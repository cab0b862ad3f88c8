//! Plays a note or a drum by additive synthesis: a sum of sine waves that die away, and a band of noise.

use std::f32::consts::{FRAC_PI_2, TAU};

use super::patches::{Noise, Patch};
use super::{FADE, Frame, SAMPLE_RATE};

const RATE: f32 = SAMPLE_RATE as f32;
/// The amplitude of a note at full volume, which leaves room for a chord.
const LEVEL: f32 = 0.25;
/// In seconds. Nothing stops a note, and one of 100 beats would otherwise sound for up to five minutes.
const MAX_HOLD: f32 = 10.0;
/// How many frames pass between changes of pitch.
const CONTROL_PERIOD: u32 = 64;
/// In hertz. A partial above this is left out, since it could alias.
const HIGHEST: f32 = 20_000.0;
/// What is quieter is dropped, before it decays into subnormal numbers, which are slow.
const INAUDIBLE: f32 = 1e-5;
/// In hertz.
const VIBRATO_RATE: f32 = 5.5;

pub struct Note {
    patch: &'static Patch,
    gain: f32,
    partials: Vec<Oscillator>,
    noise: Option<NoiseSource>,
    /// How many frames it has played.
    age: u32,
    /// It fades out over the last `release` frames before this age.
    end: u32,
    release: u32,
}

impl Note {
    pub fn new(patch: &'static Patch, frequency: f32, seconds: f32, gain: f32) -> Note {
        // Patches with many partials and with few then have the same power.
        let norm = patch.partials().map(|partial| partial.level.powi(2)).sum::<f32>().sqrt();
        let partials = patch.partials().filter(|partial| partial.ratio * frequency < HIGHEST).map(|partial| {
            let decay = patch.decay / (1.0 + patch.damping * (partial.ratio - 1.0));
            Oscillator::new(partial.ratio * frequency, partial.level / norm, decay)
        });
        let release = frames(patch.release);
        Note {
            patch,
            gain: gain * patch.gain * LEVEL,
            partials: partials.collect(),
            noise: patch.noise.as_ref().map(NoiseSource::new),
            age: 0,
            end: frames(seconds.min(MAX_HOLD)) + release,
            release,
        }
    }

    /// Fades it out from the level that it has.
    pub fn stop(&mut self) {
        self.gain *= self.release_level();
        self.release = FADE;
        self.end = if self.age == 0 { 0 } else { self.age + FADE };
    }

    pub fn has_ended(&self) -> bool {
        self.age >= self.end || (self.partials.is_empty() && self.noise.is_none())
    }

    /// Adds its next frames to the output, and says whether it has more.
    pub fn mix_into(&mut self, output: &mut [Frame]) -> bool {
        for [left, right] in output {
            if self.has_ended() {
                break;
            }
            let sample = self.next();
            *left += sample;
            *right += sample;
        }
        !self.has_ended()
    }

    fn next(&mut self) -> f32 {
        let seconds = self.age as f32 / RATE;
        if self.age.is_multiple_of(CONTROL_PERIOD) {
            self.update(seconds);
        }
        let tone: f32 = self.partials.iter_mut().map(Oscillator::next).sum();
        let noise = self.noise.as_mut().map_or(0.0, NoiseSource::next);
        let attack = (seconds / self.patch.attack).min(1.0);
        let tremolo = 1.0 - self.patch.tremolo.depth * (seconds * self.patch.tremolo.rate).fract();
        let envelope = attack * tremolo * tremolo * self.release_level();
        self.age += 1;
        (tone + noise) * envelope * self.gain
    }

    fn release_level(&self) -> f32 {
        ((self.end - self.age) as f32 / self.release as f32).min(1.0)
    }

    fn update(&mut self, seconds: f32) {
        self.partials.retain(Oscillator::is_audible);
        self.noise.take_if(|noise| noise.amplitude < INAUDIBLE);
        let vibrato = self.patch.vibrato * (TAU * VIBRATO_RATE * seconds).sin();
        let bend = self.patch.bend.semitones * (-seconds / self.patch.bend.decay).exp();
        let detune = ((vibrato + bend) / 12.0).exp2();
        self.partials.iter_mut().for_each(|partial| partial.tune(detune));
    }
}

fn frames(seconds: f32) -> u32 {
    (seconds * RATE) as u32
}

/// What a level is multiplied by in each frame, to decay with a time constant in seconds.
fn decay_factor(seconds: f32) -> f32 {
    (-1.0 / (seconds * RATE)).exp()
}

/// A decaying sine wave, as a complex number that is multiplied by a constant in each frame.
struct Oscillator {
    frequency: f32,
    decay_factor: f32,
    phasor: [f32; 2],
    rotation: [f32; 2],
}

impl Oscillator {
    fn new(frequency: f32, amplitude: f32, decay: f32) -> Oscillator {
        Oscillator { frequency, decay_factor: decay_factor(decay), phasor: [amplitude, 0.0], rotation: [1.0, 0.0] }
    }

    fn tune(&mut self, ratio: f32) {
        let (sin, cos) = (TAU * self.frequency * ratio / RATE).sin_cos();
        self.rotation = [cos * self.decay_factor, sin * self.decay_factor];
    }

    fn is_audible(&self) -> bool {
        let [real, imaginary] = self.phasor;
        real.abs() + imaginary.abs() > INAUDIBLE
    }

    fn next(&mut self) -> f32 {
        let [real, imaginary] = self.phasor;
        let [cos, sin] = self.rotation;
        self.phasor = [real * cos - imaginary * sin, real * sin + imaginary * cos];
        imaginary
    }
}

/// Decaying white noise through a biquad band-pass filter, in transposed direct form II.
struct NoiseSource {
    /// It has a fixed seed, so that a recording is reproducible.
    random: fastrand::Rng,
    amplitude: f32,
    decay_factor: f32,
    /// The coefficient `b0`. In this filter `b1` is 0, and `b2` is `-b0`.
    feedforward: f32,
    /// The coefficients `a1` and `a2`.
    feedback: [f32; 2],
    state: [f32; 2],
}

impl NoiseSource {
    fn new(noise: &Noise) -> NoiseSource {
        let (sin, cos) = (TAU * noise.centre / RATE).sin_cos();
        let alpha = sin * noise.width / (2.0 * noise.centre);
        // The filter passes about this share of the noise's power, which is made up for.
        let share = (FRAC_PI_2 * noise.width / (RATE / 2.0)).min(1.0);
        NoiseSource {
            random: fastrand::Rng::with_seed(noise.centre.to_bits().into()),
            amplitude: noise.level / share.sqrt(),
            decay_factor: decay_factor(noise.decay),
            feedforward: alpha / (1.0 + alpha),
            feedback: [-2.0 * cos / (1.0 + alpha), (1.0 - alpha) / (1.0 + alpha)],
            state: [0.0; 2],
        }
    }

    fn next(&mut self) -> f32 {
        let input = self.feedforward * (2.0 * self.random.f32() - 1.0);
        let output = input + self.state[0];
        self.state = [self.state[1] - self.feedback[0] * output, -input - self.feedback[1] * output];
        self.amplitude *= self.decay_factor;
        output * self.amplitude
    }
}
