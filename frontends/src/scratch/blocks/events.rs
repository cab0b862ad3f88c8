//! The hats that an event starts.

use super::{Block, Body};
use crate::scratch::project::Node;
use irtool_scratch_host::manifest::Hat;

pub fn all() -> Vec<Block> {
    let hat = |opcode, hat| Block::new(opcode, &[], Body::Hat(hat));
    vec![
        hat("event_whenflagclicked", |_| Hat::Flag),
        hat("event_whenthisspriteclicked", |_| Hat::SpriteClicked),
        hat("event_whenstageclicked", |_| Hat::StageClicked),
        hat("event_whenkeypressed", |node| Hat::Key(upper(node, "KEY_OPTION"))),
        hat("event_whenbackdropswitchesto", |node| Hat::Backdrop(upper(node, "BACKDROP"))),
        hat("event_whenbroadcastreceived", |node| Hat::Message(upper(node, "BROADCAST_OPTION"))),
    ]
}

fn upper(node: &Node, field: &str) -> String {
    node.choice(field).unwrap_or_default().to_uppercase()
}
