//! The instruments and drums of the music extension, as settings of the [synthesiser](super::synth). Scratch plays
//! recordings, and these only resemble them, but each instrument has Scratch's time of release.
//!
//! Times are in seconds and frequencies in hertz. A decay is a time constant: the level falls to 1/e in that time.

/// In the order of the extension's menu.
#[rustfmt::skip]
pub static INSTRUMENTS: [Patch; 21] = [
    // Piano
    harmonic(&[1.0, 0.6, 0.3, 0.25, 0.15, 0.1, 0.04, 0.05]).decay(1.1, 0.35).noise(0.1, 900.0, 900.0, 0.01).release(0.5),
    // Electric piano
    modal(&[(1.0, 1.0), (2.0, 0.25), (3.0, 0.05), (7.0, 0.25), (14.0, 0.2)]).decay(1.6, 0.6).release(0.5),
    // Organ
    harmonic(&[1.0, 0.9, 0.7, 0.6, 0.0, 0.4, 0.0, 0.5]).attack(0.01).release(0.5),
    // Guitar
    harmonic(&[0.8, 1.0, 0.6, 0.3, 0.0, 0.2, 0.2, 0.1]).decay(0.7, 0.5).noise(0.15, 2500.0, 2000.0, 0.006).release(0.5),
    // Electric guitar
    harmonic(&[0.7, 0.6, 1.0, 0.5, 0.7, 0.3, 0.5, 0.2, 0.3, 0.1, 0.2]).decay(1.5, 0.08).bend(0.3, 0.05).release(0.5),
    // Bass
    harmonic(&[1.0, 0.7, 0.15, 0.06]).decay(0.8, 0.8).attack(0.006).bend(0.5, 0.03).gain(1.4).release(0.25),
    // Pizzicato
    harmonic(&[1.0, 0.6, 0.4, 0.25, 0.15, 0.1]).decay(0.15, 0.5).gain(1.5).release(0.25),
    // Cello
    harmonic(&[1.0, 0.7, 0.35, 0.5, 0.3, 0.2, 0.25, 0.12, 0.1, 0.08]).attack(0.09).vibrato(0.18).release(0.1),
    // Trombone
    harmonic(&[0.6, 0.9, 1.0, 0.8, 0.6, 0.4, 0.25, 0.15]).attack(0.04).bend(-0.8, 0.03),
    // Clarinet
    harmonic(&[1.0, 0.03, 0.7, 0.05, 0.45, 0.05, 0.2, 0.02, 0.1]).attack(0.03),
    // Saxophone
    harmonic(&[1.0, 0.9, 0.4, 0.6, 0.5, 0.3, 0.15, 0.2, 0.1]).attack(0.025).bend(-0.5, 0.05).vibrato(0.1).breath(0.04),
    // Flute
    harmonic(&[1.0, 0.45, 0.12, 0.04]).attack(0.06).vibrato(0.12).breath(0.04),
    // Wooden flute
    harmonic(&[1.0, 0.03, 0.2, 0.0, 0.04]).attack(0.03).bend(0.4, 0.04).noise(0.3, 1500.0, 1200.0, 0.15),
    // Bassoon
    harmonic(&[0.4, 1.0, 0.8, 0.25, 0.3, 0.1, 0.05]).attack(0.04),
    // Choir
    modal(&[(1.0, 1.0), (1.004, 0.5), (1.995, 0.5), (2.006, 0.4), (3.0, 0.6), (3.99, 0.3), (10.0, 0.06)])
        .attack(0.15).vibrato(0.2).breath(0.02).release(0.25),
    // Vibraphone
    modal(&[(1.0, 1.0), (1.011, 0.3), (4.0, 0.4), (10.0, 0.1)]).decay(1.8, 0.7).release(0.5),
    // Music box
    modal(&[(1.0, 1.0), (2.0, 0.1), (6.27, 0.6), (17.55, 0.3)]).decay(0.6, 0.25).attack(0.001).release(0.25),
    // Steel drum
    modal(&[(1.0, 1.0), (2.01, 0.9), (2.98, 0.4), (4.04, 0.3), (5.3, 0.15)]).decay(0.4, 0.2).attack(0.008).release(0.5),
    // Marimba
    modal(&[(1.0, 1.0), (3.92, 0.5), (9.24, 0.2)]).decay(0.25, 1.5).gain(1.5),
    // Synth lead
    harmonic(&[1.0, 0.5, 0.33, 0.25, 0.2, 0.17, 0.14, 0.13, 0.11, 0.1, 0.09, 0.08, 0.08, 0.07]).release(0.1),
    // Synth pad
    modal(&[(1.0, 1.0), (1.006, 0.7), (1.99, 0.5), (2.01, 0.5), (2.99, 0.25), (3.02, 0.25), (4.0, 0.2)])
        .attack(0.3).release(0.25),
];

/// The modes of a drum's head.
const MEMBRANE: &[(f32, f32)] = &[(1.0, 1.0), (1.59, 0.4), (2.14, 0.2), (2.3, 0.1)];
/// Modes that have no common pitch.
const METAL: &[(f32, f32)] = &[(1.0, 1.0), (1.34, 0.9), (1.73, 0.9), (2.19, 0.8), (2.71, 0.7), (3.37, 0.6)];

/// In the order of the extension's menu.
#[rustfmt::skip]
pub static DRUMS: [Drum; 18] = [
    // Snare drum
    drum(185.0, 0.35, modal(MEMBRANE).decay(0.04, 0.5).bend(3.0, 0.01).noise(1.3, 4000.0, 6000.0, 0.06)),
    // Bass drum
    drum(52.0, 0.6, harmonic(&[1.0]).decay(0.11, 0.0).bend(20.0, 0.02).noise(0.1, 1500.0, 2000.0, 0.004).gain(1.75)),
    // Side stick
    drum(480.0, 0.1, modal(MEMBRANE).decay(0.012, 0.2).noise(0.9, 2200.0, 2000.0, 0.008)),
    // Crash cymbal
    drum(2300.0, 2.5, modal(METAL).decay(0.12, 0.0).noise(3.0, 6500.0, 8000.0, 0.5).gain(0.31)),
    // Open hi-hat
    drum(4100.0, 0.9, modal(METAL).decay(0.1, 0.0).noise(3.0, 9500.0, 5000.0, 0.17).gain(0.22)),
    // Closed hi-hat
    drum(4100.0, 0.15, modal(METAL).decay(0.012, 0.0).noise(3.0, 10_000.0, 5000.0, 0.02).gain(0.22)),
    // Tambourine
    drum(4900.0, 0.45, modal(METAL).decay(0.09, 0.0).noise(1.5, 8000.0, 3000.0, 0.08).tremolo(0.5, 28.0).gain(0.37)),
    // Hand clap
    drum(0.0, 0.25, NO_TONE.noise(1.8, 1300.0, 1100.0, 0.04).tremolo(0.6, 85.0)),
    // Claves
    drum(2500.0, 0.15, harmonic(&[1.0]).decay(0.025, 0.0)),
    // Wood block
    drum(880.0, 0.2, modal(&[(1.0, 1.0), (2.57, 0.4)]).decay(0.03, 1.0).noise(0.2, 2000.0, 2000.0, 0.004)),
    // Cowbell
    drum(560.0, 0.6, modal(&[(1.0, 1.0), (1.48, 0.9), (3.0, 0.3), (4.44, 0.3)]).decay(0.11, 0.3).gain(0.75)),
    // Triangle
    drum(1650.0, 2.5, modal(&[(1.0, 0.4), (2.76, 1.0), (4.1, 0.7), (5.4, 0.8), (7.3, 0.4)]).decay(0.6, 0.03).gain(0.37)),
    // Bongo
    drum(390.0, 0.25, modal(MEMBRANE).decay(0.045, 1.5).bend(2.0, 0.01).noise(0.2, 2500.0, 2500.0, 0.004)),
    // Conga
    drum(210.0, 0.5, modal(MEMBRANE).decay(0.1, 2.0).bend(1.5, 0.02).noise(0.15, 1500.0, 1500.0, 0.005)),
    // Cabasa
    drum(0.0, 0.2, NO_TONE.noise(1.6, 7500.0, 5000.0, 0.035).attack(0.1)),
    // Guiro
    drum(0.0, 0.3, NO_TONE.noise(0.7, 2600.0, 900.0, 0.5).tremolo(1.0, 55.0).attack(0.12)),
    // Vibraslap
    drum(2200.0, 1.4, modal(&[(1.0, 1.0), (1.41, 0.6)]).decay(0.3, 0.0).noise(1.2, 3000.0, 1500.0, 0.3)
        .tremolo(1.0, 32.0).gain(0.62)),
    // Cuica
    drum(620.0, 0.22, harmonic(&[1.0, 0.4, 0.15]).decay(0.25, 0.0).bend(-10.0, 0.07).attack(0.08).gain(0.81)),
];

pub struct Drum {
    pub(super) frequency: f32,
    pub(super) seconds: f32,
    pub(super) patch: Patch,
}

pub struct Patch {
    spectrum: Spectrum,
    pub(super) gain: f32,
    pub(super) attack: f32,
    pub(super) release: f32,
    /// That of the fundamental.
    pub(super) decay: f32,
    /// How much faster a partial decays for each multiple of the fundamental that it lies above it.
    pub(super) damping: f32,
    /// In semitones.
    pub(super) vibrato: f32,
    pub(super) bend: Bend,
    pub(super) tremolo: Tremolo,
    pub(super) noise: Option<Noise>,
}

enum Spectrum {
    /// The level of each harmonic, from the fundamental up.
    Harmonic(&'static [f32]),
    /// The ratio and level of each partial.
    Modal(&'static [(f32, f32)]),
}

pub struct Partial {
    /// Of its frequency to the note's.
    pub ratio: f32,
    pub level: f32,
}

/// The note starts so far above its pitch, and settles on it.
pub struct Bend {
    pub semitones: f32,
    pub decay: f32,
}

/// The level falls and jumps back, as that of a rattle does.
pub struct Tremolo {
    /// From 0 to 1.
    pub depth: f32,
    pub rate: f32,
}

pub struct Noise {
    pub level: f32,
    pub centre: f32,
    pub width: f32,
    pub decay: f32,
}

const NO_TONE: Patch = Patch {
    spectrum: Spectrum::Harmonic(&[]),
    gain: 1.0,
    attack: 0.003,
    release: 0.01,
    decay: f32::INFINITY,
    damping: 0.0,
    vibrato: 0.0,
    bend: Bend { semitones: 0.0, decay: 1.0 },
    tremolo: Tremolo { depth: 0.0, rate: 0.0 },
    noise: None,
};

const fn harmonic(levels: &'static [f32]) -> Patch {
    Patch { spectrum: Spectrum::Harmonic(levels), ..NO_TONE }
}

const fn modal(partials: &'static [(f32, f32)]) -> Patch {
    Patch { spectrum: Spectrum::Modal(partials), ..NO_TONE }
}

/// A drum is louder than a note, and its attack is quicker.
const fn drum(frequency: f32, seconds: f32, patch: Patch) -> Drum {
    Drum { frequency, seconds, patch: Patch { gain: 1.6 * patch.gain, attack: patch.attack / 4.0, ..patch } }
}

impl Patch {
    pub(super) fn partials(&self) -> impl Iterator<Item = Partial> {
        (0..).map_while(|index| match self.spectrum {
            Spectrum::Harmonic(levels) => levels.get(index).map(|&level| Partial { ratio: index as f32 + 1.0, level }),
            Spectrum::Modal(partials) => partials.get(index).map(|&(ratio, level)| Partial { ratio, level }),
        })
    }

    const fn gain(self, gain: f32) -> Patch {
        Patch { gain, ..self }
    }

    const fn attack(self, attack: f32) -> Patch {
        Patch { attack, ..self }
    }

    const fn release(self, release: f32) -> Patch {
        Patch { release, ..self }
    }

    const fn decay(self, decay: f32, damping: f32) -> Patch {
        Patch { decay, damping, ..self }
    }

    const fn vibrato(self, vibrato: f32) -> Patch {
        Patch { vibrato, ..self }
    }

    const fn bend(self, semitones: f32, decay: f32) -> Patch {
        Patch { bend: Bend { semitones, decay }, ..self }
    }

    const fn tremolo(self, depth: f32, rate: f32) -> Patch {
        Patch { tremolo: Tremolo { depth, rate }, ..self }
    }

    const fn noise(self, level: f32, centre: f32, width: f32, decay: f32) -> Patch {
        Patch { noise: Some(Noise { level, centre, width, decay }), ..self }
    }

    const fn breath(self, level: f32) -> Patch {
        self.noise(level, 2500.0, 3000.0, f32::INFINITY)
    }
}
