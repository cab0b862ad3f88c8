//! Hats and broadcasts.

use super::In::*;
use super::sensing::{NO_LOUDNESS, TOUCHED, touches};
use super::{Block, Body, Waits};
use crate::scratch::manifest::Hat;
use crate::scratch::project::Node;
use crate::scratch::values::number;

pub fn all() -> Vec<Block> {
    let hat = |opcode, hat| Block::new(opcode, &[], Body::Hat(hat));
    vec![
        hat("event_whenflagclicked", |_| Hat::Flag),
        hat("event_whenthisspriteclicked", |_| Hat::SpriteClicked),
        hat("event_whenstageclicked", |_| Hat::StageClicked),
        hat("event_whenkeypressed", |node| Hat::Key(upper(node, "KEY_OPTION"))),
        hat("event_whenbackdropswitchesto", |node| Hat::Backdrop(upper(node, "BACKDROP"))),
        hat("event_whenbroadcastreceived", |node| Hat::Message(upper(node, "BROADCAST_OPTION"))),
        Block::edge("event_whentouchingobject", TOUCHED, |world, a| touches(world, &a[0])),
        Block::edge("event_whengreaterthan", &[Text("WHENGREATERTHANMENU"), Num("VALUE")], |world, a| {
            match a[0].to_string().to_lowercase().as_str() {
                "timer" => world.clock.timer() > number(&a[1]),
                // Deterministic mode prescribes that this hat never fires.
                "loudness" => !world.clock.is_virtual() && NO_LOUDNESS > number(&a[1]),
                _ => false,
            }
        }),
        Block::host("event_broadcast", &[Text("BROADCAST_INPUT")], |world, a| drop(world.broadcast(&a[0]))),
        Block::host("event_broadcastandwait", &[Text("BROADCAST_INPUT")], |world, a| {
            let started = world.broadcast(&a[0]);
            world.wait_for(started, a[1].is_true())
        })
        .waiting(Waits::Sometimes),
    ]
}

fn upper(node: &Node, field: &str) -> String {
    node.choice(field).unwrap_or_default().to_uppercase()
}
