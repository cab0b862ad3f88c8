//! Sounds and notes. Nothing is heard: they take their time, and the embedder is told.

use std::rc::Rc;

use super::threads::Thread;
use super::{Event, World, audio};

/// How a target sounds, but for its volume, which is part of its pose.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Voice {
    /// In tenths of a semitone.
    pub pitch: f64,
    /// From -100 at the left to 100.
    pub pan: f64,
    /// From 0, in the order of the music extension's menu.
    pub instrument: usize,
}

impl Voice {
    pub(crate) fn clear_effects(&mut self) {
        (self.pitch, self.pan) = (0.0, 0.0);
    }
}

/// A sprite and its clones play each of its sounds at most once at a time.
pub struct Playback {
    sprite: usize,
    sound: usize,
    /// The sprite or clone that started it, unless that has been deleted.
    target: Option<usize>,
    due: f64,
    awaited_by: Option<Rc<Thread>>,
}

impl World<'_> {
    /// In milliseconds. Scratch takes a sound's length from its file, and plays a missing one as silence of no length.
    /// Deterministic mode prescribes the length that project.json states, which also serves if the file is not at hand.
    fn length_of(&mut self, sound: usize) -> f64 {
        let sound = &self.stage.sprite(self.current).sounds[sound];
        let stated = sound.milliseconds;
        if self.clock.is_virtual() {
            return stated;
        }
        let Some(file) = sound.asset.clone() else { return 0.0 };
        let measure = |file: &String| audio::milliseconds(self.stage.renderer.asset(file)?);
        self.sound_lengths.entry(file).or_insert_with_key(measure).unwrap_or(stated)
    }

    pub fn play_sound(&mut self, sound: usize, waits: bool) {
        let (target, sprite, voice) = (self.current, self.stage[self.current].sprite, self.stage[self.current].voice);
        self.stop_sounds(|playback| (playback.sprite, playback.sound) == (sprite, sound));
        let milliseconds = self.length_of(sound) / (voice.pitch / 120.0).exp2();
        let awaited_by = waits.then(|| self.threads.park()).flatten();
        let starter = Some(target).filter(|&target| self.stage.is_living(target));
        self.playing.push(Playback { sprite, sound, target: starter, due: self.clock.after(milliseconds), awaited_by });
        self.tell(|world| {
            let (owner, volume) = (world.stage.sprite(target), world.pose().volume);
            let (sprite, sound) = (owner.name.clone(), owner.sounds[sound].clone());
            Event::SoundStarted { sprite, sound: sound.name, asset: sound.asset, volume, voice }
        });
    }

    /// Whoever waits for one goes on in the next frame.
    fn stop_sounds(&mut self, stops: impl Fn(&Playback) -> bool) {
        for playback in self.playing.extract_if(.., |playback| stops(playback)).collect::<Vec<_>>() {
            self.threads.sleepers.extend(playback.awaited_by.map(|thread| (self.clock.now(), thread)));
            self.tell(|world| {
                let sprite = world.stage.sprite(playback.sprite);
                Event::SoundStopped { sprite: sprite.name.clone(), sound: sprite.sounds[playback.sound].name.clone() }
            });
        }
    }

    pub fn stop_all_sounds(&mut self) {
        self.stop_sounds(|_| true);
    }

    pub(super) fn stop_sounds_awaited_by(&mut self, target: usize) {
        self.stop_sounds(|playback| playback.target == Some(target) && playback.awaited_by.is_some());
        if !self.stage.is_living(target) {
            // The other sounds of a deleted clone play on, and are not those of the next clone with its index.
            self.playing.iter_mut().for_each(|playback| _ = playback.target.take_if(|starter| *starter == target));
        }
    }

    pub(super) fn end_due_sounds(&mut self) {
        let now = self.clock.now();
        let ended = self.playing.extract_if(.., |playback| playback.due <= now);
        ended.filter_map(|playback| playback.awaited_by).for_each(|thread| thread.wake());
    }

    /// Tells the embedder of the volume and effects that the running target's sounds now have.
    pub fn retune_sounds(&mut self) {
        let sounds = self.playing.iter().filter(|playback| playback.target == Some(self.current));
        for sound in sounds.map(|playback| playback.sound).collect::<Vec<_>>() {
            self.tell(|world| {
                let (target, sprite) = (&world.stage[world.current], world.stage.sprite(world.current));
                let (sprite, sound) = (sprite.name.clone(), sprite.sounds[sound].name.clone());
                Event::SoundChanged { sprite, sound, volume: target.pose.volume, voice: target.voice }
            });
        }
    }
}
