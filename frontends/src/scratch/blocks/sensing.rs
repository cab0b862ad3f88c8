//! Touching, the clock, keys, mouse, questions, and what one sprite can see of another.

use anyhow::Result;
use irtool_ir::{Arg, Op, Terminator, Type};
use irtool_runtime::Value;

use super::In::{self, *};
use super::{Block, Body, Waits};
use crate::scratch::host::World;
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::Node;
use crate::scratch::render::colour;
use crate::scratch::values::{is_text, number};

const KEY: In = Any("KEY_OPTION", Cares::all());
const COLOURS: &[In] = &[Any("COLOR", Cares::empty()), Any("COLOR2", Cares::empty())];
pub const TOUCHED: &[In] = &[Text("TOUCHINGOBJECTMENU")];

/// The loudness that Scratch reports with no microphone.
pub const NO_LOUDNESS: f64 = -1.0;

pub fn all() -> Vec<Block> {
    vec![
        Block::host("sensing_touchingobject", TOUCHED, |world, a| touches(world, &a[0])),
        Block::host("sensing_touchingcolor", &COLOURS[..1], |world, a| {
            world.stage.touches_colour(world.current, &colour::named_by(&a[0]), None)
        }),
        Block::host("sensing_coloristouchingcolor", COLOURS, |world, a| {
            world.stage.touches_colour(world.current, &colour::named_by(&a[1]), Some(&colour::named_by(&a[0])))
        }),
        Block::host("sensing_timer", &[], |world, _| world.clock.timer()).giving(Type::FINITE).polling(),
        Block::host("sensing_resettimer", &[], |world, _| world.clock.reset_timer()),
        Block::host("sensing_dayssince2000", &[], |world, _| world.clock.days_since_2000())
            .giving(Type::FINITE)
            .polling(),
        Block::host("sensing_current", &[Text("CURRENTMENU")], |world, a| {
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
        Block::host("sensing_keypressed", &[KEY], |world, a| world.devices.is_pressed(&a[0])).polling(),
        Block::host("sensing_mousex", &[], |world, _| world.devices.mouse[0]).giving(Type::FINITE).polling(),
        Block::host("sensing_mousey", &[], |world, _| world.devices.mouse[1]).giving(Type::FINITE).polling(),
        Block::host("sensing_mousedown", &[], |world, _| world.devices.mouse_down).polling(),
        Block::host("sensing_askandwait", &[Text("QUESTION")], |world, a| world.ask(&a[0])).waiting(Waits::Parked),
        Block::host("sensing_answer", &[], |world, _| world.talk.answer.clone()).giving(Type::STR),
        Block::host("sensing_setdragmode", &[Text("DRAG_MODE")], |world, a| {
            world.stage[world.current].pose.draggable =
                world.current != world.stage.stage && is_text(&a[0], "draggable");
        }),
        Block::host("sensing_distanceto", &[Text("DISTANCETOMENU")], |world, a| {
            let point = world.position_of(&a[0]).filter(|_| world.current != world.stage.stage);
            let offset = point.map(|[x, y]| [world.pose().x - x, world.pose().y - y]);
            offset.map_or(10000.0, |[dx, dy]| (dx * dx + dy * dy).sqrt())
        }),
        Block::new("sensing_of", &[Text("OBJECT")], Body::Lowered(attribute)),
        Block::host("scratch_find_target", &[Text("OBJECT")], |world, a| {
            let target =
                if is_text(&a[0], "_stage_") { Some(world.stage.stage) } else { world.stage.sprite_named(&a[0]) };
            target.map_or(-1, |target| target as i64)
        }),
        Block::host("scratch_attribute", &[Num("TARGET"), Num("ATTRIBUTE")], |world, a| {
            let read = ATTRIBUTES
                .get(number(&a[1]) as usize)
                .filter(|_| (number(&a[0]) as usize) < world.stage.sprite_count());
            read.map(|attribute| (attribute.read)(world, number(&a[0]) as usize)).unwrap_or_default()
        }),
        // There is no microphone, no network and nobody signed in.
        Block::constant("sensing_loudness", NO_LOUDNESS),
        Block::constant("sensing_loud", false),
        Block::constant("sensing_online", false),
        Block::function("sensing_username", &[], Type::STR, |_| Value::EMPTY),
        Block::inert("sensing_userid"),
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
struct Attribute {
    of_sprite: &'static [&'static str],
    of_stage: &'static [&'static str],
    read: fn(&World<'_>, usize) -> Value,
}

const ATTRIBUTES: [Attribute; 7] = [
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

/// Variables are read in the IR, where passes can see it, so a computed sprite becomes a switch over them all.
fn attribute(script: &mut Script<'_, '_>, node: &Node, object: &[Arg]) -> Result<Arg> {
    let (project, property) = (script.project(), script.choice(node, "PROPERTY")?);
    if let Some(name) = node.choice("OBJECT") {
        let is_named =
            |&target: &usize| name == if target == project.stage { "_stage_" } else { &project.targets[target].name };
        let target = (0..project.targets.len()).find(is_named);
        return Ok(target.map_or(0.0.into(), |target| property_of(script, target, &property)));
    }
    let (found, result) = (script.call("scratch_find_target", object), script.b.slot("property", Type::ANY));
    let (cases, done): (Vec<_>, _) =
        (project.targets.iter().map(|_| script.b.block("of")).collect(), script.b.block("found"));
    script.b.assign(result, 0.0.into());
    script.b.terminate(Terminator::Switch(found, &[cases.as_slice(), &[done]].concat()));
    for (target, case) in cases.into_iter().enumerate() {
        script.b.enter(case);
        let value = property_of(script, target, &property);
        script.b.assign(result, value);
        script.b.jump(done);
    }
    script.b.enter(done);
    Ok(script.b.op(Op::Load, &[result.into()]))
}

fn property_of(script: &mut Script<'_, '_>, target: usize, property: &str) -> Arg {
    let project = script.project();
    let names = |attribute: &Attribute| if target == project.stage { attribute.of_stage } else { attribute.of_sprite };
    if let Some(index) = ATTRIBUTES.iter().position(|attribute| names(attribute).contains(&property)) {
        return script.call("scratch_attribute", &[(target as f64).into(), (index as f64).into()]);
    }
    project.variable_named(target, property).map_or(0.0.into(), |variable| script.read_original(variable))
}
