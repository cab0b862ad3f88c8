//! Bubbles, costumes, size, effects and layers.

use irtool_runtime::Value;
use irtool_runtime::ops::round;

use super::Cares;
use super::In::{self, *};
use super::{Primitive, Waits};
use crate::values::{is_text, number, numeric};
use crate::world::{Speech, World};

const MESSAGE: In = Any("MESSAGE", Cares::FRACTIONS);
const COSTUME: In = Any("COSTUME", Cares::all());
const BACKDROP: In = Any("BACKDROP", Cares::all());

pub fn all() -> Vec<Primitive> {
    vec![
        Primitive::host("looks_say", &[MESSAGE], |world, a| world.speak(Speech::Say, &a[0])),
        Primitive::host("looks_think", &[MESSAGE], |world, a| world.speak(Speech::Think, &a[0])),
        Primitive::host("looks_sayforsecs", &[MESSAGE, Num("SECS")], |world, a| {
            world.speak_for(Speech::Say, &a[0], number(&a[1]))
        })
        .waiting(Waits::Parked),
        Primitive::host("looks_thinkforsecs", &[MESSAGE, Num("SECS")], |world, a| {
            world.speak_for(Speech::Think, &a[0], number(&a[1]))
        })
        .waiting(Waits::Parked),
        Primitive::host("looks_show", &[], |world, _| world.stage.set_visible(world.current, true)),
        Primitive::host("looks_hide", &[], |world, _| world.stage.set_visible(world.current, false)),
        Primitive::host("looks_switchcostumeto", &[COSTUME], |world, a| {
            let index = requested(world, world.current, &a[0], ["next costume", "previous costume"]);
            index.into_iter().for_each(|index| world.stage.wear(world.current, index));
        }),
        Primitive::host("looks_nextcostume", &[], |world, _| {
            world.stage.wear(world.current, world.pose().costume as f64 + 1.0)
        }),
        Primitive::host("looks_switchbackdropto", &[BACKDROP], |world, a| {
            let index = requested_backdrop(world, &a[0]);
            world.switch_backdrop(index);
        }),
        Primitive::host("looks_switchbackdroptoandwait", &[BACKDROP], |world, a| {
            let index = requested_backdrop(world, &a[0]);
            world.switch_backdrop_and_wait(index, a[1].is_true())
        })
        .waiting(Waits::Sometimes),
        Primitive::host("looks_nextbackdrop", &[], |world, _| {
            world.switch_backdrop(Some(world.stage[world.stage.stage].pose.costume as f64 + 1.0));
        }),
        Primitive::host("looks_costumenumbername", &[Text("NUMBER_NAME")], |world, a| {
            costume(world, world.current, &a[0])
        }),
        Primitive::host("looks_backdropnumbername", &[Text("NUMBER_NAME")], |world, a| {
            costume(world, world.stage.stage, &a[0])
        }),
        Primitive::host("looks_seteffectto", &[Text("EFFECT"), Num("VALUE")], |world, a| {
            world.stage.set_effect(world.current, &a[0], |_| number(&a[1]));
        }),
        Primitive::host("looks_changeeffectby", &[Text("EFFECT"), Num("CHANGE")], |world, a| {
            world.stage.set_effect(world.current, &a[0], |old| old + number(&a[1]));
        }),
        Primitive::host("looks_cleargraphiceffects", &[], |world, _| world.stage.clear_effects(world.current)),
        Primitive::host("looks_setsizeto", &[Num("SIZE")], |world, a| world.stage.resize(world.current, number(&a[0]))),
        Primitive::host("looks_changesizeby", &[Num("CHANGE")], |world, a| {
            world.stage.resize(world.current, world.pose().size + number(&a[0]));
        }),
        Primitive::host("looks_size", &[], |world, _| round(world.pose().size)),
        Primitive::host("looks_gotofrontback", &[Text("FRONT_BACK")], |world, a| {
            world
                .stage
                .move_layers(world.current, if is_text(&a[0], "front") { f64::INFINITY } else { f64::NEG_INFINITY });
        }),
        Primitive::host("looks_goforwardbackwardlayers", &[Text("FORWARD_BACKWARD"), Num("NUM")], |world, a| {
            world
                .stage
                .move_layers(world.current, if is_text(&a[0], "forward") { number(&a[1]) } else { -number(&a[1]) });
        }),
    ]
}

/// The index, still to be wrapped, of the costume that an input asks for. Text is tried as a name first.
fn requested(world: &World<'_>, target: usize, request: &Value, [next, previous]: [&str; 2]) -> Option<f64> {
    let current = world.stage[target].pose.costume as f64;
    match request.as_num() {
        Some(number) => Some(number - 1.0),
        None => (world.stage.costume_named(target, request).map(|index| index as f64))
            .or(is_text(request, next).then_some(current + 1.0))
            .or(is_text(request, previous).then_some(current - 1.0))
            .or_else(|| numeric(request).map(|number| number - 1.0)),
    }
}

fn requested_backdrop(world: &mut World<'_>, request: &Value) -> Option<f64> {
    let stage = world.stage.stage;
    requested(world, stage, request, ["next backdrop", "previous backdrop"]).or_else(|| {
        let others = world.stage.sprite(stage).costume_names.len() as f64 - 1.0;
        let index = (is_text(request, "random backdrop") && others > 0.0).then(|| (world.random() * others).floor())?;
        Some(if index >= world.stage[stage].pose.costume as f64 { index + 1.0 } else { index })
    })
}

fn costume(world: &World<'_>, target: usize, what: &Value) -> Value {
    if is_text(what, "number") {
        (world.stage[target].pose.costume as f64 + 1.0).into()
    } else {
        world.stage.costume_name(target)
    }
}
