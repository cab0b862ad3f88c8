//! The blocks that join and take apart text.
//!
//! Projects use these blocks on numbers too, to pack several into one and to read their digits. Where no use can tell a
//! number from the text that spells it (see [`Cares`]), the digits of natural numbers never become text.

use anyhow::Result;
use irtool_ir::{Arg, Op};

use super::In::{self, *};
use super::{Block, Body};
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::{DatumId, Input, Node};

const STRING: In = Any("STRING", Cares::empty());
const PARTS: [&str; 2] = ["STRING1", "STRING2"];
const JOINED: &[In] = &[Any(PARTS[0], Cares::empty()), Any(PARTS[1], Cares::empty())];

pub fn all() -> Vec<Block> {
    vec![
        Block::new("operator_join", JOINED, Body::Lowered(join)),
        Block::new("operator_letter_of", &[Num("LETTER"), STRING], Body::Lowered(letter_of)),
        Block::new("operator_length", &[STRING], Body::Prelude),
    ]
}

fn letter_of(script: &mut Script<'_, '_>, node: &Node, inputs: &[Arg]) -> Result<Arg> {
    let keeps_digits = script.is_likely_number(node, "STRING") && !script.result_cares_for(Cares::DIGITS);
    let letter = script.call(if keeps_digits { "scratch_letter_or_digit" } else { "scratch_letter" }, inputs);
    Ok(if script.result_is_converted() { script.call("scratch_value_of_letter", &[letter]) } else { letter })
}

fn join(script: &mut Script<'_, '_>, node: &Node, parts: &[Arg]) -> Result<Arg> {
    let joins_numbers = PARTS.iter().all(|part| script.is_likely_number(node, part));
    // A plain `concat` lets a variable that is added to grow in place.
    let grows_variable = PARTS.iter().filter_map(|end| variable_at(node, end)).any(|it| script.result_goes_to(it));
    if joins_numbers && !grows_variable && !script.result_cares_for(Cares::OTHERS) {
        return Ok(script.call("scratch_join_digits", parts));
    }
    let texts = [script.text(parts[0]), script.text(parts[1])];
    Ok(script.b.op(Op::Concat, &texts))
}

/// The variable at one end of a join, through any joins that are nested at that end.
fn variable_at(mut node: &Node, end: &str) -> Option<DatumId> {
    while node.opcode == "operator_join" {
        let Input::Reporter(part) = node.input(end)? else { return None };
        node = part;
    }
    node.datum.filter(|_| node.opcode == "data_variable")
}
