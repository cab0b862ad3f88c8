//! All that is playing on one output, and the commands that start and stop it.

use super::patches::{DRUMS, INSTRUMENTS};
use super::sampler::{Sampler, gain};
use super::synth::Note;
use super::{Clip, Controls, Frame, SILENCE};

/// A sound beyond these is not played. To stop the oldest instead would often stop the background music.
const MAX_SOUNDS: usize = 128;
/// A note or drum beyond these stops the oldest. Scratch has about as many.
const MAX_NOTES: usize = 32;

/// A sprite and its clones play each of its sounds at most once at a time.
#[derive(Clone, Copy, PartialEq)]
pub struct SoundId {
    pub sprite: usize,
    pub sound: usize,
}

/// A target is the index of a sprite or clone. A volume runs from 0 to 100.
pub enum Command {
    /// Starts a sound, or starts it again.
    Play {
        id: SoundId,
        target: Option<usize>,
        clip: Clip,
        controls: Controls,
    },
    /// Changes the sounds that a target has started.
    Adjust {
        target: usize,
        controls: Controls,
    },
    /// The target has been deleted. Its sounds play on, and are not those of the next target with its index.
    Detach {
        target: usize,
    },
    Stop(SoundId),
    /// As in Scratch, notes and drums ring on.
    StopAll,
    /// The note is MIDI's: 60 is middle C.
    Note {
        instrument: usize,
        note: f64,
        seconds: f64,
        volume: f64,
    },
    Drum {
        drum: usize,
        volume: f64,
    },
}

struct Channel {
    id: SoundId,
    target: Option<usize>,
    sampler: Sampler,
}

#[derive(Default)]
pub struct Mix {
    channels: Vec<Channel>,
    /// The oldest is first.
    notes: Vec<Note>,
    /// What has been stopped and is fading out. Only what has been heard comes here, so the limits bound these too.
    fading_sounds: Vec<Sampler>,
    fading_notes: Vec<Note>,
}

impl Mix {
    pub fn apply(&mut self, command: &Command) {
        match *command {
            Command::Play { id, target, ref clip, controls } => self.play(id, target, clip, controls),
            Command::Adjust { target, controls } => {
                self.channels_of(target).for_each(|channel| channel.sampler.adjust(controls));
            }
            Command::Detach { target } => self.channels_of(target).for_each(|channel| channel.target = None),
            Command::Stop(id) => self.stop(|playing| playing == id),
            Command::StopAll => self.stop(|_| true),
            Command::Note { instrument, note, seconds, volume } => {
                let frequency = 440.0 * ((note - 69.0) / 12.0).exp2();
                self.strike(Note::new(&INSTRUMENTS[instrument], frequency as f32, seconds as f32, gain(volume)));
            }
            Command::Drum { drum, volume } => {
                let drum = &DRUMS[drum];
                self.strike(Note::new(&drum.patch, drum.frequency, drum.seconds, gain(volume)));
            }
        }
    }

    fn channels_of(&mut self, target: usize) -> impl Iterator<Item = &mut Channel> {
        self.channels.iter_mut().filter(move |channel| channel.target == Some(target))
    }

    fn play(&mut self, id: SoundId, target: Option<usize>, clip: &Clip, controls: Controls) {
        // As in Scratch, a sound that has only just started goes on, so that a loop that keeps starting it is heard.
        if let Some(channel) = self.channels.iter_mut().find(|channel| channel.id == id)
            && channel.sampler.is_starting()
        {
            channel.target = target;
            channel.sampler.adjust(controls);
            return;
        }
        self.stop(|playing| playing == id);
        if self.channels.len() < MAX_SOUNDS {
            self.channels.push(Channel { id, target, sampler: Sampler::new(clip.clone(), controls) });
        }
    }

    fn stop(&mut self, stops: impl Fn(SoundId) -> bool) {
        for Channel { mut sampler, .. } in self.channels.extract_if(.., |channel| stops(channel.id)) {
            sampler.stop();
            if !sampler.has_faded_out() {
                self.fading_sounds.push(sampler);
            }
        }
    }

    fn strike(&mut self, note: Note) {
        if self.notes.len() == MAX_NOTES {
            let mut oldest = self.notes.remove(0);
            oldest.stop();
            if !oldest.has_ended() {
                self.fading_notes.push(oldest);
            }
        }
        self.notes.push(note);
    }

    pub fn is_silent(&self) -> bool {
        self.channels.is_empty()
            && self.notes.is_empty()
            && self.fading_sounds.is_empty()
            && self.fading_notes.is_empty()
    }

    /// Overwrites the output with the next frames. What is too loud is clipped, as a browser clips it.
    pub fn render(&mut self, output: &mut [Frame]) {
        output.fill(SILENCE);
        self.channels.retain_mut(|channel| channel.sampler.mix_into(output));
        self.fading_sounds.retain_mut(|sampler| sampler.mix_into(output));
        self.notes.retain_mut(|note| note.mix_into(output));
        self.fading_notes.retain_mut(|note| note.mix_into(output));
        for sample in output.as_flattened_mut() {
            *sample = sample.clamp(-1.0, 1.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{PCM, PLAIN, amplitude_at, channel, level, peak, play, steepest, tone, wav};
    use super::super::{FADE, SAMPLE_RATE};
    use super::*;

    fn mix_of(commands: impl IntoIterator<Item = Command>) -> Mix {
        let mut mix = Mix::default();
        commands.into_iter().for_each(|command| mix.apply(&command));
        mix
    }

    fn render(mix: &mut Mix, milliseconds: usize) -> Vec<Frame> {
        let mut frames = vec![SILENCE; milliseconds * SAMPLE_RATE as usize / 1000];
        mix.render(&mut frames);
        frames
    }

    fn left(mix: &mut Mix, milliseconds: usize) -> Vec<f32> {
        channel(&render(mix, milliseconds), 0)
    }

    fn note(instrument: usize, note: f64, seconds: f64) -> Command {
        Command::Note { instrument, note, seconds, volume: 100.0 }
    }

    #[track_caller]
    fn assert_near(found: f32, expected: f32) {
        assert!((found - expected).abs() < 0.01, "{found} is not {expected}");
    }

    #[test]
    fn a_sound_keeps_its_frequency_and_length_at_any_rate() {
        for rate in [8000, 11_025, 22_050, 44_100, 48_000, 96_000] {
            let mut mix = mix_of([play(0, &tone(440.0, rate, 0.2), PLAIN)]);
            assert_near(amplitude_at(&left(&mut mix, 199), 440.0, SAMPLE_RATE), 0.5);
            assert!(!mix.is_silent());
            render(&mut mix, 2);
            assert!(mix.is_silent());
        }
    }

    #[test]
    fn a_pitch_of_120_is_an_octave_and_halves_the_length() {
        let mut mix = mix_of([play(0, &tone(440.0, 22_050, 0.2), Controls { pitch: 120.0, ..PLAIN })]);
        assert_near(amplitude_at(&left(&mut mix, 100), 880.0, SAMPLE_RATE), 0.5);
        render(&mut mix, 1);
        assert!(mix.is_silent());
    }

    #[test]
    fn volume_is_linear_and_pan_has_equal_power() {
        let only_left = wav(PCM, 2, 8000, 8, &[0xc0, 0x80].repeat(800));
        let cases = [
            (&level(), 40.0, 0.0, [0.2, 0.2]),
            (&level(), 1e9, 0.0, [0.5, 0.5]),
            (&level(), 100.0, -100.0, [0.5, 0.0]),
            (&level(), 100.0, 50.0, [0.191, 0.462]),
            (&only_left, 100.0, 0.0, [0.5, 0.0]),
            (&only_left, 100.0, 100.0, [0.0, 0.25]),
        ];
        for (file, volume, pan, [left, right]) in cases {
            let frame = render(&mut mix_of([play(0, file, Controls { volume, pan, ..PLAIN })]), 10)[100];
            assert_near(frame[0], left);
            assert_near(frame[1], right);
        }
    }

    #[test]
    fn a_target_changes_only_its_own_sounds_and_only_while_it_lives() {
        let mut mix = mix_of(
            [440.0, 1000.0]
                .into_iter()
                .enumerate()
                .map(|(target, frequency)| play(target, &tone(frequency, 22_050, 1.0), PLAIN)),
        );
        render(&mut mix, 50);
        let controls = Controls { volume: 50.0, pitch: -120.0, ..PLAIN };
        mix.apply(&Command::Adjust { target: 0, controls });
        mix.apply(&Command::Detach { target: 1 });
        mix.apply(&Command::Adjust { target: 1, controls });
        render(&mut mix, 25);
        let samples = left(&mut mix, 100);
        assert_near(amplitude_at(&samples, 220.0, SAMPLE_RATE), 0.25);
        assert_near(amplitude_at(&samples, 1000.0, SAMPLE_RATE), 0.5);
    }

    #[test]
    fn a_stop_or_a_change_does_not_click() {
        let commands = [
            Command::StopAll,
            Command::Stop(SoundId { sprite: 0, sound: 0 }),
            Command::Adjust { target: 0, controls: Controls { volume: 0.0, ..PLAIN } },
            Command::Adjust { target: 0, controls: Controls { pan: 100.0, ..PLAIN } },
        ];
        for command in commands {
            let mut mix = mix_of([play(0, &level(), PLAIN)]);
            render(&mut mix, 10);
            mix.apply(&command);
            let samples = left(&mut mix, 30);
            assert_near(samples[0], 0.5);
            assert!(steepest(&samples) < 0.001);
            assert!(peak(&samples[FADE as usize..]) < 1e-6);
        }
    }

    #[test]
    fn a_sound_starts_again_unless_it_has_only_just_started() {
        for (delay, lasts) in [(20, false), (40, true)] {
            let start = play(0, &tone(440.0, 8000, 0.1), PLAIN);
            let mut mix = Mix::default();
            mix.apply(&start);
            render(&mut mix, delay);
            mix.apply(&start);
            render(&mut mix, 90);
            assert_eq!(!mix.is_silent(), lasts);
        }
    }

    #[test]
    fn an_overload_is_clipped() {
        let mut mix = mix_of((0..5).map(|target| play(target, &level(), PLAIN)));
        assert!(left(&mut mix, 10).iter().all(|&sample| sample == 1.0));
    }

    #[test]
    fn what_is_no_sound_is_silent() {
        let mut mix = mix_of([play(0, b"not a sound", PLAIN), play(1, b"", PLAIN)]);
        assert_eq!(peak(&left(&mut mix, 10)), 0.0);
        assert!(mix.is_silent());
    }

    #[test]
    fn voices_are_bounded() {
        let mut mix = Mix::default();
        for _ in 0..3 {
            for target in 0..500 {
                mix.apply(&play(target, &level(), PLAIN));
                mix.apply(&note(2, 60.0, 5.0));
            }
            assert_eq!([mix.channels.len(), mix.notes.len()], [MAX_SOUNDS, MAX_NOTES]);
            assert!(mix.fading_sounds.len() <= MAX_SOUNDS && mix.fading_notes.len() <= MAX_NOTES);
            render(&mut mix, 30);
        }
    }

    #[test]
    fn each_instrument_is_in_tune_and_ends_after_its_release() {
        for instrument in 0..INSTRUMENTS.len() {
            let mut mix = mix_of([note(instrument, 69.0, 0.3), Command::StopAll]);
            let held = left(&mut mix, 300);
            let [below, tuned, above] = [415.3, 440.0, 466.2].map(|pitch| amplitude_at(&held, pitch, SAMPLE_RATE));
            assert!(tuned > 0.03 && tuned > 3.0 * below.max(above), "{instrument}: {below} {tuned} {above}");
            assert!(peak(&held) < 0.7, "{instrument}");
            render(&mut mix, 510);
            assert!(mix.is_silent(), "{instrument}");
        }
    }

    /// Note 130 is 14,917 Hz, and its octave would fold back to 18,166 Hz.
    #[test]
    fn a_high_note_does_not_alias() {
        let samples = left(&mut mix_of([note(19, 130.0, 1.0)]), 100);
        assert!(amplitude_at(&samples, 14_917.2, SAMPLE_RATE) > 0.1);
        assert!(amplitude_at(&samples, 18_165.5, SAMPLE_RATE) < 0.001);
    }

    #[test]
    fn each_drum_is_heard_and_dies_away() {
        for drum in 0..DRUMS.len() {
            let mut mix = mix_of([Command::Drum { drum, volume: 100.0 }]);
            let loudest = peak(&left(&mut mix, 3000));
            assert!((0.15..1.0).contains(&loudest), "{drum}: {loudest}");
            assert!(mix.is_silent(), "{drum}");
        }
    }

    #[test]
    fn no_two_instruments_or_drums_sound_the_same() {
        let notes = (0..INSTRUMENTS.len()).map(|instrument| note(instrument, 60.0, 0.5));
        let drums = (0..DRUMS.len()).map(|drum| Command::Drum { drum, volume: 100.0 });
        let sounds: Vec<Vec<f32>> = notes.chain(drums).map(|command| left(&mut mix_of([command]), 500)).collect();
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        for (index, sound) in sounds.iter().enumerate() {
            for (other_index, other) in sounds[..index].iter().enumerate() {
                let correlation = dot(sound, other) / (dot(sound, sound) * dot(other, other)).sqrt();
                assert!(correlation < 0.98, "{index} and {other_index}: {correlation}");
            }
        }
    }

    #[test]
    fn the_size_of_a_buffer_changes_nothing() {
        let start = || {
            let sound = play(0, &tone(440.0, 22_050, 0.05), Controls { pitch: 7.0, ..PLAIN });
            mix_of([sound, note(11, 60.0, 0.05), Command::Drum { drum: 0, volume: 50.0 }])
        };
        let whole = render(&mut start(), 100);
        let mut pieces = vec![SILENCE; whole.len()];
        let mut mix = start();
        pieces.chunks_mut(37).for_each(|piece| mix.render(piece));
        assert!(whole == pieces);
    }
}
