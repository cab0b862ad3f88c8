//! The music extension.

use irtool_runtime::Value;
use irtool_runtime::ops::round;

use super::In::{self, *};
use super::{Primitive, Waits};
use crate::sound::{DRUMS, INSTRUMENTS};
use crate::values::{number, wrap};
use crate::world::World;

const DRUM: &[In] = &[Num("DRUM"), Num("BEATS")];

/// The drum, from 0, that Scratch has for each of General MIDI's, which start at 35.
const MIDI_DRUMS: [u8; 47] = [
    1, 1, 2, 0, 7, 0, 1, 5, 1, 5, 1, 4, 1, 1, 3, 1, 4, 3, 4, 6, 3, 10, 3, 16, 4, 12, 12, 13, 13, 13, 12, 12, 10, 10,
    14, 14, 17, 17, 15, 15, 8, 9, 9, 17, 17, 11, 11,
];
/// The same for instruments, both from 1, in General MIDI's families of eight.
const MIDI_INSTRUMENTS: [[u8; 8]; 16] = [
    [1, 1, 1, 1, 2, 2, 4, 4],
    [17, 17, 17, 16, 19, 16, 17, 17],
    [3; 8],
    [4, 4, 5, 5, 5, 5, 5, 5],
    [6; 8],
    [8, 8, 8, 8, 8, 7, 8, 19],
    [8, 8, 8, 8, 15, 15, 15, 19],
    [9; 8],
    [11, 11, 11, 11, 14, 14, 14, 10],
    [12, 12, 13, 13, 13, 13, 12, 12],
    [20; 8],
    [21; 8],
    [21; 8],
    [4, 4, 4, 4, 17, 14, 8, 10],
    [17, 17, 18, 19, 1, 1, 1, 1],
    [21; 8],
];

pub fn all() -> Vec<Primitive> {
    let timed = [
        Primitive::host("music_playDrumForBeats", DRUM, |world, a| drum(world, round(number(&a[0])), a)),
        Primitive::host("music_midiPlayDrumForBeats", DRUM, |world, a| {
            drum(world, entry(&MIDI_DRUMS, number(&a[0]) - 35.0).unwrap_or(2.0) + 1.0, a)
        }),
        Primitive::host("music_restForBeats", &[Num("BEATS")], |world, a| {
            world.pause(seconds(world, &a[0]), a[1].is_true())
        }),
        Primitive::host("music_playNoteForBeats", &[Num("NOTE"), Num("BEATS")], |world, a| {
            let (note, seconds) = (number(&a[0]).clamp(0.0, 130.0), seconds(world, &a[1]));
            if seconds > 0.0 {
                world.play_note(note, seconds);
            }
            seconds > 0.0 && world.pause(seconds, a[2].is_true())
        }),
    ];
    let others = [
        Primitive::host("music_setInstrument", &[Num("INSTRUMENT")], |world, a| take_up(world, round(number(&a[0])))),
        Primitive::host("music_midiSetInstrument", &[Num("INSTRUMENT")], |world, a| {
            take_up(world, entry(MIDI_INSTRUMENTS.as_flattened(), number(&a[0]) - 1.0).unwrap_or(0.0));
        }),
        Primitive::host("music_setTempo", &[Num("TEMPO")], |world, a| set_tempo(world, number(&a[0]))),
        Primitive::host("music_changeTempo", &[Num("TEMPO")], |world, a| set_tempo(world, world.tempo + number(&a[0]))),
        Primitive::host("music_getTempo", &[], |world, _| world.tempo),
    ];
    timed.map(|block| block.waiting(Waits::Sometimes)).into_iter().chain(others).collect()
}

fn entry(table: &[u8], index: f64) -> Option<f64> {
    table.get(usize::try_from(round(index) as i64).ok()?).map(|&entry| entry.into())
}

/// A place in a menu, from 1 and wrapping, as an index.
fn chosen(place: f64, count: usize) -> usize {
    (wrap(place - 1.0, 0.0, count as f64 - 1.0) as usize).min(count - 1)
}

fn seconds(world: &World<'_>, beats: &Value) -> f64 {
    60.0 / world.tempo * number(beats).clamp(0.0, 100.0)
}

fn drum(world: &mut World<'_>, place: f64, arguments: &[Value]) -> bool {
    world.play_drum(chosen(place, DRUMS.len()));
    world.pause(seconds(world, &arguments[1]), arguments[2].is_true())
}

fn take_up(world: &mut World<'_>, place: f64) {
    world.stage[world.current].voice.instrument = chosen(place, INSTRUMENTS.len());
}

fn set_tempo(world: &mut World<'_>, tempo: f64) {
    world.tempo = tempo.clamp(20.0, 500.0);
}
