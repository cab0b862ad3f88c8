//! Waiting, stopping and clones.

use irtool_ir::Type;

use super::In::*;
use super::{Primitive, Waits};
use crate::values::{is_text, number};

pub fn all() -> Vec<Primitive> {
    vec![
        Primitive::host("control_wait", &[Num("DURATION")], |world, a| world.wait(number(&a[0]), a[1].is_true()))
            .waiting(Waits::Sometimes),
        Primitive::host("scratch_stop_all", &[], |world, _| world.stop_all()),
        Primitive::host("scratch_end_script", &[], |world, _| world.end_script()),
        Primitive::host("scratch_stop_others", &[], |world, _| world.stop_others()),
        Primitive::host("scratch_redraw", &[], |world, _| world.stage.request_redraw()),
        Primitive::host("scratch_polled_enough", &[], |world, _| world.has_polled_enough()),
        // Only projects that version 0.1.0 has lowered and stored call this.
        Primitive::host("scratch_is_overdue", &[], |world, _| world.clock.is_turn_overdue()),
        Primitive::host("scratch_is_parked", &[], |world, _| world.is_parked()),
        Primitive::host("control_create_clone_of", &[Text("CLONE_OPTION")], |world, a| {
            let parent = if is_text(&a[0], "_myself_") { Some(world.current) } else { world.stage.sprite_named(&a[0]) };
            parent.into_iter().for_each(|parent| world.create_clone(parent));
        })
        .reading(),
        Primitive::host("control_delete_this_clone", &[], |world, _| world.delete_clone()).waiting(Waits::Sometimes),
        Primitive::host("control_get_counter", &[], |world, _| world.counter).giving(Type::FINITE),
        Primitive::host("control_incr_counter", &[], |world, _| world.counter += 1.0),
        Primitive::host("control_clear_counter", &[], |world, _| world.counter = 0.0),
    ]
}
