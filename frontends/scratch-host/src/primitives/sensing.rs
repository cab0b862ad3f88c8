//! Touching, the clock, keys, mouse, questions, and what one sprite can see of another.

use irtool_ir::Type;
use irtool_runtime::Value;

use super::Cares;
use super::In::{self, *};
use super::{Primitive, Waits};
use crate::render::colour;
use crate::values::{is_text, number};
use crate::world::World;

const KEY: In = Any("KEY_OPTION", Cares::all());
const COLOURS: &[In] = &[Any("COLOR", Cares::empty()), Any("COLOR2", Cares::empty())];
pub const TOUCHED: &[In] = &[Text("TOUCHINGOBJECTMENU")];

/// The loudness that Scratch reports with no microphone.
pub const NO_LOUDNESS: f64 = -1.0;

pub fn all() -> Vec<Primitive> {
    vec![
        Primitive::host("sensing_touchingobject", TOUCHED, |world, a| touches(world, &a[0])),
        Primitive::host("sensing_touchingcolor", &COLOURS[..1], |world, a| {
            world.stage.touches_colour(world.current, &colour::named_by(&a[0]), None)
        }),
        Primitive::host("sensing_coloristouchingcolor", COLOURS, |world, a| {
            world.stage.touches_colour(world.current, &colour::named_by(&a[1]), Some(&colour::named_by(&a[0])))
        }),
        Primitive::host("sensing_timer", &[], |world, _| world.clock.timer()).giving(Type::FINITE).polling(),
        Primitive::host("sensing_resettimer", &[], |world, _| world.clock.reset_timer()),
        Primitive::host("sensing_dayssince2000", &[], |world, _| world.clock.days_since_2000())
            .giving(Type::FINITE)
            .polling(),
        Primitive::host("sensing_current", &[Text("CURRENTMENU")], |world, a| {
            let now = world.clock.calendar();
            f64::from(match a[0].to_string().to_lowercase().as_str() {
                "year" => now.year(),
                "month" => now.month().into(),
                "date" => now.day().into(),
                "dayofweek" => now.weekday().to_sunday_one_offset().into(),
                "hour" => now.hour().into(),
                "minute" => now.minute().into(),
                "second" => now.second().into(),
                _ => 0,
            })
        })
        .polling(),
        Primitive::host("sensing_keypressed", &[KEY], |world, a| world.devices.is_pressed(&a[0])).polling(),
        Primitive::host("sensing_mousex", &[], |world, _| world.devices.mouse[0]).giving(Type::FINITE).polling(),
        Primitive::host("sensing_mousey", &[], |world, _| world.devices.mouse[1]).giving(Type::FINITE).polling(),
        Primitive::host("sensing_mousedown", &[], |world, _| world.devices.mouse_down).polling(),
        Primitive::host("sensing_askandwait", &[Text("QUESTION")], |world, a| world.ask(&a[0])).waiting(Waits::Parked),
        Primitive::host("sensing_answer", &[], |world, _| world.talk.answer.clone()).giving(Type::STR),
        Primitive::host("sensing_setdragmode", &[Text("DRAG_MODE")], |world, a| {
            world.stage[world.current].pose.draggable =
                world.current != world.stage.stage && is_text(&a[0], "draggable");
        }),
        Primitive::host("sensing_distanceto", &[Text("DISTANCETOMENU")], |world, a| {
            let point = world.position_of(&a[0]).filter(|_| world.current != world.stage.stage);
            let offset = point.map(|[x, y]| [world.pose().x - x, world.pose().y - y]);
            offset.map_or(10000.0, |[dx, dy]| (dx * dx + dy * dy).sqrt())
        }),
        Primitive::host("scratch_find_target", &[Text("OBJECT")], |world, a| {
            let target =
                if is_text(&a[0], "_stage_") { Some(world.stage.stage) } else { world.stage.sprite_named(&a[0]) };
            target.map_or(-1, |target| target as i64)
        }),
        Primitive::host("scratch_attribute", &[Num("TARGET"), Num("ATTRIBUTE")], |world, a| {
            let read = ATTRIBUTES
                .get(number(&a[1]) as usize)
                .filter(|_| (number(&a[0]) as usize) < world.stage.sprite_count());
            read.map(|attribute| (attribute.read)(world, number(&a[0]) as usize)).unwrap_or_default()
        }),
        Primitive::function("sensing_username", &[], Type::STR, |_| Value::EMPTY),
    ]
}

pub fn touches(world: &mut World<'_>, what: &Value) -> bool {
    match what {
        _ if is_text(what, "_mouse_") => world.stage.touches_point(world.current, world.devices.mouse),
        _ if is_text(what, "_edge_") => world.stage.touches_edge(world.current),
        _ => world.stage.sprite_named(what).is_some_and(|sprite| world.stage.touches_sprite(world.current, sprite)),
    }
}

/// A built-in property that the `of` block can read.
pub struct Attribute {
    pub of_sprite: &'static [&'static str],
    pub of_stage: &'static [&'static str],
    read: fn(&World<'_>, usize) -> Value,
}

pub const ATTRIBUTES: [Attribute; 7] = [
    Attribute { of_sprite: &["x position"], of_stage: &[], read: |world, id| world.stage[id].pose.x.into() },
    Attribute { of_sprite: &["y position"], of_stage: &[], read: |world, id| world.stage[id].pose.y.into() },
    Attribute { of_sprite: &["direction"], of_stage: &[], read: |world, id| world.stage[id].pose.direction.into() },
    Attribute { of_sprite: &["size"], of_stage: &[], read: |world, id| world.stage[id].pose.size.into() },
    Attribute { of_sprite: &["volume"], of_stage: &["volume"], read: |world, id| world.stage[id].pose.volume.into() },
    Attribute {
        of_sprite: &["costume name"],
        of_stage: &["backdrop name"],
        read: |world, id| world.stage.costume_name(id),
    },
    Attribute {
        of_sprite: &["costume #"],
        of_stage: &["backdrop #", "background #"],
        read: |world, id| (world.stage[id].pose.costume as f64 + 1.0).into(),
    },
];
