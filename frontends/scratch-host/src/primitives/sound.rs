//! Sounds, their effects and volume.

use irtool_runtime::{Value, cast};

use super::Cares;
use super::In::{self, *};
use super::{Primitive, Waits};
use crate::values::{is_name, number, wrap};
use crate::world::World;

const SOUND: &[In] = &[Any("SOUND_MENU", Cares::all())];
const EFFECT: &[In] = &[Text("EFFECT"), Num("VALUE")];

pub fn all() -> Vec<Primitive> {
    let parking = [
        Primitive::host("sound_playuntildone", SOUND, |world, a| play(world, &a[0], true)),
        Primitive::host("sound_seteffectto", EFFECT, |world, a| set_effect(world, &a[0], |_| number(&a[1]))),
        Primitive::host("sound_changeeffectby", EFFECT, |world, a| set_effect(world, &a[0], |old| old + number(&a[1]))),
        Primitive::host("sound_setvolumeto", &[Num("VOLUME")], |world, a| set_volume(world, number(&a[0]))),
        Primitive::host("sound_changevolumeby", &[Num("VOLUME")], |world, a| {
            set_volume(world, world.pose().volume + number(&a[0]));
        }),
    ];
    let others = [
        Primitive::host("sound_play", SOUND, |world, a| play(world, &a[0], false)),
        Primitive::host("sound_stopallsounds", &[], |world, _| world.stop_all_sounds()),
        Primitive::host("sound_cleareffects", &[], |world, _| {
            world.stage[world.current].voice.clear_effects();
            world.retune_sounds();
        }),
        Primitive::host("sound_volume", &[], |world, _| world.pose().volume),
    ];
    parking.map(|block| block.waiting(Waits::Parked)).into_iter().chain(others).collect()
}

/// Text is tried as a name, and then anything that starts with a whole number as a place in the list.
fn play(world: &mut World<'_>, request: &Value, waits: bool) {
    let sounds = &world.stage.sprite(world.current).sounds;
    let numbered = || {
        let index = wrap(leading_integer(request)? - 1.0, 0.0, sounds.len() as f64 - 1.0);
        (0.0..sounds.len() as f64).contains(&index).then_some(index as usize)
    };
    if let Some(sound) = sounds.iter().position(|sound| is_name(request, &sound.name)).or_else(numbered) {
        world.play_sound(sound, waits);
    }
}

fn leading_integer(value: &Value) -> Option<f64> {
    let text = value.to_string();
    let text = text.trim_start_matches(|letter| u16::try_from(letter).is_ok_and(cast::is_space));
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    text[..text.len() - digits.trim_start_matches(|letter: char| letter.is_ascii_digit()).len()].parse().ok()
}

fn set_effect(world: &mut World<'_>, name: &Value, new: impl FnOnce(f64) -> f64) {
    let pitch_limit = if world.stage.settings.misc_limits { 360.0 } else { 1000.0 };
    let voice = &mut world.stage[world.current].voice;
    let (effect, limit) = match name.to_string().to_lowercase().as_str() {
        "pitch" => (&mut voice.pitch, pitch_limit),
        "pan" => (&mut voice.pan, 100.0),
        _ => return,
    };
    *effect = new(*effect).clamp(-limit, limit);
    apply_change(world);
}

fn set_volume(world: &mut World<'_>, volume: f64) {
    world.stage[world.current].pose.volume = volume.clamp(0.0, 100.0) + 0.0;
    apply_change(world);
}

/// Scratch then waits a frame, even without screen refresh. TurboWarp counts that among the miscellaneous limits.
fn apply_change(world: &mut World<'_>) {
    world.retune_sounds();
    if world.stage.settings.misc_limits {
        world.sleep(0.0);
    } else {
        world.stage.request_redraw();
    }
}
