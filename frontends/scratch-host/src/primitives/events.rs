//! Broadcasts, and the hats that test a condition.

use super::In::*;
use super::sensing::{NO_LOUDNESS, TOUCHED, touches};
use super::{Primitive, Waits};
use crate::values::number;

pub fn all() -> Vec<Primitive> {
    vec![
        Primitive::edge("event_whentouchingobject", TOUCHED, |world, a| touches(world, &a[0])),
        Primitive::edge("event_whengreaterthan", &[Text("WHENGREATERTHANMENU"), Num("VALUE")], |world, a| {
            match a[0].to_string().to_lowercase().as_str() {
                "timer" => world.clock.timer() > number(&a[1]),
                // Deterministic mode prescribes that this hat never fires.
                "loudness" => !world.clock.is_virtual() && NO_LOUDNESS > number(&a[1]),
                _ => false,
            }
        }),
        Primitive::host("event_broadcast", &[Text("BROADCAST_INPUT")], |world, a| drop(world.broadcast(&a[0]))),
        Primitive::host("event_broadcastandwait", &[Text("BROADCAST_INPUT")], |world, a| {
            let started = world.broadcast(&a[0]);
            world.wait_for(started, a[1].is_true())
        })
        .waiting(Waits::Sometimes),
    ]
}
