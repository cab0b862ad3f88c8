//! Makes sounds for the tests, and measures what comes out.

use std::f64::consts::TAU;

use super::{Clip, Command, Controls, Frame, SoundId};

// WAV's format tags.
pub const PCM: u16 = 1;
pub const FLOAT: u16 = 3;
pub const ADPCM: u16 = 17;

/// `tone(440.0, 22_050, 0.25)`, encoded by `lame -b 32 -t`.
pub const MP3: &[u8] = include_bytes!("tone.mp3");
pub const PLAIN: Controls = Controls { volume: 100.0, pitch: 0.0, pan: 0.0 };

/// ADPCM has blocks of 512 bytes, as Scratch saves it.
pub fn wav(format: u16, channels: u16, rate: u32, bits: u16, data: &[u8]) -> Vec<u8> {
    let words = |words: &[u16]| words.iter().copied().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let chunk = |name: &[u8], body: &[u8]| [name, &(body.len() as u32).to_le_bytes(), body].concat();
    let layout = if format == ADPCM { words(&[512, bits, 2, 1017]) } else { words(&[channels * bits / 8, bits]) };
    let byte_rate = rate * u32::from(channels * bits) / 8;
    let header = [&words(&[format, channels])[..], &rate.to_le_bytes(), &byte_rate.to_le_bytes(), &layout].concat();
    chunk(b"RIFF", &[b"WAVE".to_vec(), chunk(b"fmt ", &header), chunk(b"data", data)].concat())
}

/// A sine wave with an amplitude of 0.5.
pub fn tone(frequency: f64, rate: u32, seconds: f64) -> Vec<u8> {
    let sample = |index| (16384.0 * (TAU * frequency * f64::from(index) / f64::from(rate)).sin()) as i16;
    let length = (seconds * f64::from(rate)) as u32;
    let data: Vec<u8> = (0..length).map(sample).flat_map(i16::to_le_bytes).collect();
    wav(PCM, 1, rate, 16, &data)
}

/// A second in which each sample is 0.5, so that the output shows the gain.
pub fn level() -> Vec<u8> {
    wav(PCM, 1, 8000, 8, &[0xc0; 8000])
}

/// Plays a sprite's first sound.
pub fn play(sprite: usize, file: &[u8], controls: Controls) -> Command {
    Command::Play { id: SoundId { sprite, sound: 0 }, target: Some(sprite), clip: Clip::new(file.to_vec()), controls }
}

pub fn channel(frames: &[Frame], channel: usize) -> Vec<f32> {
    frames.iter().map(|frame| frame[channel]).collect()
}

pub fn peak(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample.abs()).fold(0.0, f32::max)
}

/// The largest step from one sample to the next.
pub fn steepest(samples: &[f32]) -> f32 {
    samples.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max)
}

/// The amplitude of one frequency, by Goertzel's algorithm.
pub fn amplitude_at(samples: &[f32], frequency: f64, rate: u32) -> f32 {
    let coefficient = 2.0 * (TAU * frequency / f64::from(rate)).cos();
    let step = |[last, before]: [f64; 2], &sample: &f32| [f64::from(sample) + coefficient * last - before, last];
    let [last, before] = samples.iter().fold([0.0; 2], step);
    let power = last * last + before * before - coefficient * last * before;
    (2.0 * power.sqrt() / samples.len() as f64) as f32
}
