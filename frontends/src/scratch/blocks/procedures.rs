//! Custom blocks. `lower/procedures.rs` says how they become functions.

use super::{Block, Body};

pub fn all() -> Vec<Block> {
    let argument = |opcode| Block::new(opcode, &[], Body::Lowered(|script, node, _| script.argument(node)));
    vec![
        Block::control("procedures_call", |script, node, tail| script.call_procedure(node, tail)),
        argument("argument_reporter_string_number"),
        argument("argument_reporter_boolean"),
    ]
}
