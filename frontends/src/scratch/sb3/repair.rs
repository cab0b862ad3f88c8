//! Mends links to blocks that a file has lost.
//!
//! An input has a *shadow*, which is its type-in box or menu, and may have a reporter that covers the shadow. Scratch
//! replaces a lost shadow when it opens a project. At a lost reporter it throws an exception in every frame, which
//! helps nobody, so there the shadow is uncovered.

use indexmap::IndexMap;
use irtool_runtime::Value;
use rustc_hash::FxHashMap;

use super::json::{BlockFile, Loose};

type Blocks<'a> = IndexMap<&'a str, BlockFile>;

/// The first item of an input that has only a shadow, and of one that has only a reporter.
const SHADOW_ONLY: f64 = 1.0;
const NO_SHADOW: f64 = 2.0;
/// The first item of a packed text box.
const TEXT: f64 = 10.0;

/// Gives the place of each input that has lost its block.
pub fn mend_inputs(blocks: &mut Blocks<'_>) -> Vec<String> {
    let is_lost = |link: &Loose| link.id().is_some_and(|id| !blocks.contains_key(id.as_str()));
    let mut peers = None;
    let mut mended = Vec::new();
    let mut places = Vec::new();
    // The inputs of a prototype only label it.
    for (index, (id, block)) in blocks.iter().enumerate().filter(|(_, (_, it))| &*it.opcode != "procedures_prototype") {
        for (slot, (name, input)) in block.inputs.0.iter().enumerate() {
            let (shown, shadow) = (input.item(1), shadow_of(input));
            let is_empty = shown.items().is_empty() && shown.id().is_none();
            if name.starts_with("SUBSTACK") || !(is_lost(shown) || is_empty && is_lost(shadow)) {
                continue;
            }
            let replacement = if is_lost(shadow) {
                let peer = peers.get_or_insert_with(|| first_boxes(blocks)).get(&(&*block.opcode, &**name));
                peer.map_or_else(|| Loose::array([TEXT.into(), Value::EMPTY]), |&peer| peer.clone())
            } else {
                shadow.clone()
            };
            mended.push((index, slot, Loose::Array(vec![Loose::Scalar(SHADOW_ONLY.into()), replacement])));
            places.push(format!("block {id:?}, input {:?}", &**name));
        }
    }
    for (index, slot, input) in mended {
        blocks[index].inputs.0[slot] = input;
    }
    places
}

fn shadow_of(input: &Loose) -> &Loose {
    match input.at(0).as_num() {
        Some(SHADOW_ONLY) => input.item(1),
        Some(NO_SHADOW) => Loose::MISSING,
        _ => input.item(2),
    }
}

/// For each opcode and input, the first shadow that is a type-in box or a message. Scratch copies that one, with what
/// is typed in it, in place of a lost shadow.
fn first_boxes<'a>(blocks: &'a Blocks<'_>) -> FxHashMap<(&'a str, &'a str), &'a Loose> {
    let is_box = |shadow: &Loose| match shadow.id() {
        Some(id) => blocks.get(id.as_str()).is_some_and(|block| {
            let others = ["text", "colour_picker", "event_broadcast_menu"];
            block.opcode.starts_with("math_") || others.contains(&&*block.opcode)
        }),
        None => !shadow.items().is_empty(),
    };
    let mut boxes = FxHashMap::default();
    for block in blocks.values() {
        for (name, input) in block.inputs.0.iter().filter(|(_, input)| is_box(shadow_of(input))) {
            boxes.entry((&*block.opcode, &**name)).or_insert(shadow_of(input));
        }
    }
    boxes
}
