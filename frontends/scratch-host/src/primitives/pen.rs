//! The pen extension.

use irtool_runtime::Value;

use super::Cares;
use super::In::{self, *};
use super::Primitive;
use crate::render::colour;
use crate::values::{is_text, number};
use crate::world::{Pen, World};

const COLOUR: &[In] = &[Any("COLOR", Cares::empty())];
const PART: &[In] = &[Text("COLOR_PARAM"), Num("VALUE")];

pub fn all() -> Vec<Primitive> {
    vec![
        Primitive::host("pen_clear", &[], |world, _| {
            world.stage.renderer.clear_pen();
            world.stage.request_redraw();
        }),
        Primitive::host("pen_stamp", &[], |world, _| {
            let look = world.stage.look(world.current);
            world.stage.renderer.stamp(look);
            world.stage.request_redraw();
        }),
        Primitive::host("pen_penDown", &[], |world, _| {
            pen(world).is_down = true;
            world.stage.draw_from(world.current, [world.pose().x, world.pose().y]);
        }),
        Primitive::host("pen_penUp", &[], |world, _| pen(world).is_down = false),
        Primitive::host("pen_setPenSizeTo", &[Num("SIZE")], |world, a| {
            world.stage.set_pen_width(world.current, number(&a[0]))
        }),
        Primitive::host("pen_changePenSizeBy", &[Num("SIZE")], |world, a| {
            let width = pen(world).width + number(&a[0]);
            world.stage.set_pen_width(world.current, width);
        }),
        Primitive::host("pen_setPenColorToColor", COLOUR, |world, a| pen(world).set_colour(colour::named_by(&a[0]))),
        Primitive::host("pen_setPenColorParamTo", PART, |world, a| set_part(world, &a[0], |_| number(&a[1]))),
        Primitive::host("pen_changePenColorParamBy", PART, |world, a| {
            set_part(world, &a[0], |old| old + number(&a[1]))
        }),
        // Those of Scratch 2, whose hues ran to 200.
        Primitive::host("pen_setPenHueToNumber", &[Num("HUE")], |world, a| {
            pen(world).change_old_colour(|pen| (pen.hue, pen.transparency) = (number(&a[0]) / 2.0, 0.0));
        }),
        Primitive::host("pen_changePenHueBy", &[Num("HUE")], |world, a| {
            pen(world).change_old_colour(|pen| pen.hue += number(&a[0]) / 2.0);
        }),
        Primitive::host("pen_setPenShadeToNumber", &[Num("SHADE")], |world, a| {
            pen(world).change_old_colour(|pen| pen.shade = number(&a[0]));
        }),
        Primitive::host("pen_changePenShadeBy", &[Num("SHADE")], |world, a| {
            pen(world).change_old_colour(|pen| pen.shade += number(&a[0]));
        }),
    ]
}

fn pen<'w>(world: &'w mut World<'_>) -> &'w mut Pen {
    &mut world.stage[world.current].pen
}

fn set_part(world: &mut World<'_>, name: &Value, new: impl FnOnce(f64) -> f64) {
    pen(world).change_colour(|pen| {
        let parts = [&mut pen.hue, &mut pen.saturation, &mut pen.brightness, &mut pen.transparency];
        let mut named = ["color", "saturation", "brightness", "transparency"].into_iter().zip(parts);
        if let Some((_, part)) = named.find(|part| is_text(name, part.0)) {
            *part = new(*part);
        }
    });
}
