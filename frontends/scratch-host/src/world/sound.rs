//! Sounds and notes as scripts see them: they take their time, and the embedder is told. That is the same whether or not
//! they are heard, which is the business of [`crate::sound`].

use std::rc::Rc;

use super::threads::Thread;
use super::{Event, World};
use crate::sound::{Clip, Command, Controls, SoundId};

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

/// A sound that is playing.
pub struct Playback {
    id: SoundId,
    /// The sprite or clone that started it, unless that has been deleted.
    target: Option<usize>,
    due: f64,
    awaited_by: Option<Rc<Thread>>,
}

impl World<'_> {
    /// The command is only made if there is an output.
    fn send_audio(&mut self, command: impl FnOnce(&mut Self) -> Option<Command>) {
        if !self.audio.is_empty()
            && let Some(command) = command(self)
        {
            self.audio.send(&command, self.clock.now());
        }
    }

    /// Those of the running target.
    fn controls(&self) -> Controls {
        let Voice { pitch, pan, .. } = self.stage[self.current].voice;
        Controls { volume: self.pose().volume, pitch, pan }
    }

    /// None if the file is not at hand. With no output it is only measured, once, and so is not cached.
    fn clip(&mut self, file: &str) -> Option<Clip> {
        let mut read = || self.stage.renderer.asset(file);
        if self.audio.is_empty() { read().map(Clip::new) } else { self.clips.get(file, read) }
    }

    /// In milliseconds. Scratch takes a sound's length from its file, and plays a missing one as silence of no length.
    /// Deterministic mode prescribes the length that project.json states, which also serves if the file is not at hand.
    fn length_of(&mut self, sound: usize) -> f64 {
        let sound = &self.stage.sprite(self.current).sounds[sound];
        let stated = sound.milliseconds;
        if self.clock.is_virtual() {
            return stated;
        }
        let Some(file) = sound.asset.clone() else { return 0.0 };
        if let Some(measured) = self.sound_lengths.get(&file) {
            return measured.unwrap_or(stated);
        }
        let measured = self.clip(&file).and_then(|clip| clip.milliseconds());
        self.sound_lengths.insert(file, measured);
        measured.unwrap_or(stated)
    }

    pub fn play_sound(&mut self, sound: usize, waits: bool) {
        let (target, sprite, voice) = (self.current, self.stage[self.current].sprite, self.stage[self.current].voice);
        let id = SoundId { sprite, sound };
        self.stop_sounds(|playback| playback.id == id);
        let milliseconds = self.length_of(sound) / (voice.pitch / 120.0).exp2();
        let awaited_by = waits.then(|| self.threads.park()).flatten();
        let starter = Some(target).filter(|&target| self.stage.is_living(target));
        self.playing.push(Playback { id, target: starter, due: self.clock.after(milliseconds), awaited_by });
        self.send_audio(|world| {
            let file = world.stage.sprite(target).sounds[sound].asset.clone()?;
            Some(Command::Play { id, target: starter, clip: world.clip(&file)?, controls: world.controls() })
        });
        self.tell(|world| {
            let (owner, volume) = (world.stage.sprite(target), world.pose().volume);
            let (sprite, sound) = (owner.name.clone(), owner.sounds[sound].clone());
            Event::SoundStarted { sprite, sound: sound.name, asset: sound.asset, volume, voice }
        });
    }

    /// The note is MIDI's: 60 is middle C.
    pub(crate) fn play_note(&mut self, note: f64, seconds: f64) {
        let (volume, instrument) = (self.pose().volume, self.stage[self.current].voice.instrument);
        self.send_audio(|_| Some(Command::Note { instrument, note, seconds, volume }));
        self.tell(|_| Event::Note { note, seconds, volume, instrument });
    }

    pub(crate) fn play_drum(&mut self, drum: usize) {
        let volume = self.pose().volume;
        self.send_audio(|_| Some(Command::Drum { drum, volume }));
        self.tell(|_| Event::Drum { drum, volume });
    }

    /// Whoever waits for one goes on in the next frame. It is for the caller to silence them.
    fn stop_sounds(&mut self, stops: impl Fn(&Playback) -> bool) {
        for playback in self.playing.extract_if(.., |playback| stops(playback)).collect::<Vec<_>>() {
            self.threads.sleepers.extend(playback.awaited_by.map(|thread| (self.clock.now(), thread)));
            self.tell(|world| {
                let sprite = world.stage.sprite(playback.id.sprite);
                Event::SoundStopped {
                    sprite: sprite.name.clone(),
                    sound: sprite.sounds[playback.id.sound].name.clone(),
                }
            });
        }
    }

    pub fn stop_all_sounds(&mut self) {
        self.send_audio(|_| Some(Command::StopAll));
        self.stop_sounds(|_| true);
    }

    pub(super) fn stop_sounds_awaited_by(&mut self, target: usize) {
        let is_awaited = |playback: &Playback| playback.target == Some(target) && playback.awaited_by.is_some();
        for playback in self.playing.iter().filter(|playback| is_awaited(playback)) {
            self.audio.send(&Command::Stop(playback.id), self.clock.now());
        }
        self.stop_sounds(is_awaited);
        if !self.stage.is_living(target) {
            // The other sounds of a deleted clone play on, and are not those of the next clone with its index.
            self.playing.iter_mut().for_each(|playback| _ = playback.target.take_if(|starter| *starter == target));
            self.send_audio(|_| Some(Command::Detach { target }));
        }
    }

    pub(super) fn end_due_sounds(&mut self) {
        let now = self.clock.now();
        let ended = self.playing.extract_if(.., |playback| playback.due <= now);
        ended.filter_map(|playback| playback.awaited_by).for_each(|thread| thread.wake());
    }

    /// Gives the running target's sounds the volume and effects that it now has.
    pub fn retune_sounds(&mut self) {
        self.send_audio(|world| Some(Command::Adjust { target: world.current, controls: world.controls() }));
        let sounds = self.playing.iter().filter(|playback| playback.target == Some(self.current));
        for sound in sounds.map(|playback| playback.id.sound).collect::<Vec<_>>() {
            self.tell(|world| {
                let (target, sprite) = (&world.stage[world.current], world.stage.sprite(world.current));
                let (sprite, sound) = (sprite.name.clone(), sprite.sounds[sound].name.clone());
                Event::SoundChanged { sprite, sound, volume: target.pose.volume, voice: target.voice }
            });
        }
    }
}
