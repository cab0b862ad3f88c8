//! The blocks `<`, `=` and `>`.
//!
//! Scratch compares two values as numbers if both read as numbers, and otherwise as text in lower case. The prelude
//! has that rule in full. A literal operand decides most of it, so a comparison with one is lowered to what remains.

use anyhow::Result;
use irtool_ir::{Arg, Op};
use irtool_runtime::text::{KELVIN_SIGN, KEY_UNITS, NO_WORD};
use irtool_runtime::{Value, text};

use super::In::{self, Any};
use super::{Block, Body};
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::Node;
use irtool_scratch_host::values::numeric;

const SIDES: [&str; 2] = ["OPERAND1", "OPERAND2"];
const COMPARED: &[In] = &[Any(SIDES[0], Cares::empty()), Any(SIDES[1], Cares::empty())];

pub fn all() -> Vec<Block> {
    vec![
        Block::new("operator_lt", COMPARED, Body::Lowered(|script, node, a| Ok(less(script, node, a[0], a[1])))),
        Block::new("operator_gt", COMPARED, Body::Lowered(|script, node, a| Ok(less(script, node, a[1], a[0])))),
        Block::new("operator_equals", COMPARED, Body::Lowered(equals)),
    ]
}

fn less(script: &mut Script<'_, '_>, node: &Node, left: Arg, right: Arg) -> Arg {
    let has_number = SIDES.iter().any(|side| node.literal(side).and_then(numeric).is_some());
    script.call(if has_number { "scratch_less_as_numbers" } else { "scratch_less" }, &[left, right])
}

fn equals(script: &mut Script<'_, '_>, node: &Node, operands: &[Arg]) -> Result<Arg> {
    let special = match SIDES.map(|side| node.literal(side)) {
        [_, Some(literal)] => equals_literal(script, operands[0], literal),
        [Some(literal), None] => equals_literal(script, operands[1], literal),
        [None, None] => None,
    };
    Ok(special.unwrap_or_else(|| script.call("scratch_equal", operands)))
}

/// None if the literal needs the whole rule.
fn equals_literal(script: &mut Script<'_, '_>, value: Arg, literal: &Value) -> Option<Arg> {
    let units = literal.as_str();
    if let Some(number) = numeric(literal) {
        // A boolean and an infinity also equal some texts that read as no number.
        let is_plain = number.is_finite() && (units.is_some() || literal.as_num().is_some());
        return is_plain.then(|| {
            let read = script.b.op(Op::Numeric, &[value]);
            script.b.op(Op::Eq, &[read, number.into()])
        });
    }
    let word = String::from_utf16(&text::to_lower(units?)).ok()?;
    // These are also the texts of values that are no strings.
    let spells_other_kind = word == "nan" || word == "undefined" || word.contains("infinity");
    if literal.word_key() == NO_WORD || spells_other_kind {
        return None;
    }
    Some(equals_word(script, value, &word))
}

/// The word is in lower case, has a key, and reads as no number.
fn equals_word(script: &mut Script<'_, '_>, value: Arg, word: &str) -> Arg {
    let mut units: Vec<u16> = word.encode_utf16().collect();
    let lower: Arg = script.b.builder.text(&units).into();
    let mut equal = match units.len() {
        0 | 1 => script.b.op(Op::Same, &[value, lower]),
        // A string without a key can equal a word only by a Kelvin sign.
        ..=KEY_UNITS if !word.contains('k') => {
            let key = script.b.op(Op::WordKey, &[value]);
            script.b.op(Op::Eq, &[key, Value::from(word).word_key().into()])
        }
        _ => script.call("scratch_is_word", &[value, lower]),
    };

    let mut other_forms: Vec<Arg> = word.parse::<bool>().into_iter().map(Arg::from).collect();
    if let &[letter @ b'a'..=b'z'] = word.as_bytes() {
        units = vec![letter.to_ascii_uppercase().into()];
        units.extend((letter == b'k').then_some(KELVIN_SIGN));
        other_forms.extend(units.iter().map(|&unit| Arg::from(script.b.builder.text(&[unit]))));
    }
    for form in other_forms {
        let is_same = script.b.op(Op::Same, &[value, form]);
        equal = script.b.op(Op::Or, &[equal, is_same]);
    }
    equal
}
