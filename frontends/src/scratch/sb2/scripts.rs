//! Turns scripts into Scratch 3's table of linked blocks.
//!
//! A script is `[x, y, stack]`, a stack is an array of blocks, and a block is `[selector, argument...]`. An argument is
//! a literal, a block or a stack. The seventh block of a target's second script gets the id `2.7`.

use indexmap::IndexMap;
use serde::Serialize;

use super::blocks::{self, Slot};
use super::json::{Json, Scalar, scalar};
use super::names::{Kind, Names, STAGE};

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Block<'a> {
    opcode: &'static str,
    next: Option<String>,
    top_level: bool,
    /// Each begins with a code for the state of its shadow, which is of no use outside the editor.
    inputs: IndexMap<String, (u8, Operand<'a>)>,
    fields: IndexMap<&'static str, Field<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mutation: Option<Box<Mutation>>,
}

/// The value, and the id of the variable, list or message that it names.
pub type Field<'a> = (Scalar<'a>, Option<String>);

#[derive(Serialize)]
#[serde(untagged)]
enum Operand<'a> {
    Block(String),
    /// [`LITERAL`] and the value.
    Literal(u8, Scalar<'a>),
    /// [`MESSAGE`], the name and the id.
    Message(u8, String, String),
}

const LITERAL: u8 = 10;
const MESSAGE: u8 = 11;

/// The lists of arguments are JSON inside strings.
#[derive(Serialize)]
struct Mutation {
    proccode: String,
    argumentids: String,
    argumentnames: String,
    argumentdefaults: String,
    warp: bool,
}

/// The blocks that Scratch 3 does not know, and leaves out.
#[derive(Default)]
pub struct Skipped {
    first: Option<String>,
    count: usize,
}

impl Skipped {
    pub fn warning(self) -> Option<String> {
        let which = match (self.first?, self.count - 1) {
            (first, 0) => format!("{first} is"),
            (first, more) => format!("{first} and {more} more are"),
        };
        Some(format!("{which} unknown to Scratch 3, and left out as it is there"))
    }
}

pub fn upgrade<'a>(
    scripts: &Json<'a>,
    target: usize,
    target_name: &str,
    names: &mut Names,
    skipped: &mut Skipped,
) -> IndexMap<String, Block<'a>> {
    let mut writer = Writer { target, target_name, names, skipped, blocks: IndexMap::new(), script: 0, count: 0 };
    for script in scripts.items() {
        writer.script += 1;
        writer.count = 0;
        if let Some(first) = writer.stack(script[2].items()) {
            writer.blocks[&first].top_level = true;
        }
    }
    writer.blocks
}

/// The name and the content of the field that an argument becomes. None if the slot is not a field.
pub fn field<'a>(
    slot: Slot,
    argument: &Json<'a>,
    target: usize,
    names: &mut Names,
) -> Option<(&'static str, Field<'a>)> {
    let mut datum = |kind| (argument.scalar(), Some(names.id(target, kind, &argument.to_string())));
    Some(match slot {
        Slot::Field(name) => (name, (argument.scalar(), None)),
        Slot::Fixed(name, value) => (name, (scalar(value), None)),
        Slot::Variable => ("VARIABLE", datum(Kind::Variable)),
        Slot::List => ("LIST", datum(Kind::List)),
        Slot::Received => ("BROADCAST_OPTION", (argument.scalar(), Some(names.message(&argument.to_string())))),
        Slot::TimeUnit => ("CURRENTMENU", (scalar(argument.to_string().to_uppercase().replace(' ', "")), None)),
        _ => return None,
    })
}

struct Writer<'w, 'a> {
    target: usize,
    target_name: &'w str,
    names: &'w mut Names,
    skipped: &'w mut Skipped,
    blocks: IndexMap<String, Block<'a>>,
    /// The number of the current script, and how many of its blocks have an id.
    script: usize,
    count: usize,
}

impl<'a> Writer<'_, 'a> {
    /// Gives the id of the first block, unless every block is left out.
    fn stack(&mut self, stack: &[Json<'a>]) -> Option<String> {
        let ids: Vec<String> = stack.iter().filter_map(|block| self.block(block)).collect();
        for [id, next] in ids.array_windows() {
            self.blocks[id].next = Some(next.clone());
        }
        ids.into_iter().next()
    }

    fn block(&mut self, source: &Json<'a>) -> Option<String> {
        let (selector, arguments) = source.items().split_first()?;
        let selector = selector.to_string();
        self.count += 1;
        let id = format!("{}.{}", self.script, self.count);
        let Some((opcode, slots)) = blocks::find(&selector, arguments, self.target == STAGE) else {
            let describe = || format!("the block {selector:?} (sprite {:?}, block {id:?})", self.target_name);
            self.skipped.first.get_or_insert_with(describe);
            self.skipped.count += 1;
            return None;
        };
        // A block comes before those that are in it.
        let (index, _) = self.blocks.insert_full(id.clone(), Block::default());
        let mut block = Block { opcode, ..Block::default() };
        for (at, &slot) in slots.iter().enumerate() {
            let argument = &source[at + 1];
            block.fields.extend(field(slot, argument, self.target, self.names));
            if let Some(name) = slot.input_name() {
                self.fill(&mut block, name, slot, argument);
            }
        }
        match opcode {
            "procedures_definition" => self.define(&mut block, &id, source),
            "procedures_call" => self.call(&mut block, source),
            _ => {}
        }
        self.blocks[index] = block;
        Some(id)
    }

    fn fill(&mut self, block: &mut Block<'a>, name: &str, slot: Slot, argument: &Json<'a>) {
        let first = match argument[0].is_array() {
            true => self.stack(argument.items()),
            false => self.block(argument),
        };
        if let Some(operand) = first.map(Operand::Block).or_else(|| self.literal(slot, argument)) {
            block.inputs.insert(name.to_owned(), (1, operand));
        }
    }

    /// What an input holds if no block is in it. In the place of a block that was left out, that is a default.
    fn literal(&mut self, slot: Slot, argument: &Json<'a>) -> Option<Operand<'a>> {
        let lost_block = argument.is_array();
        let value = match slot {
            Slot::Blocks(_) => return None,
            Slot::Sent => {
                let name = if lost_block { String::new() } else { argument.to_string() };
                let id = self.names.message(&name);
                return Some(Operand::Message(MESSAGE, name, id));
            }
            Slot::Colour(_) if lost_block => scalar("#990000"),
            Slot::Colour(_) => scalar(colour(argument.number())),
            Slot::Object if lost_block || argument.to_string() == "Stage" => scalar("_stage_"),
            Slot::Number(_) if lost_block => scalar(10),
            Slot::Note if lost_block => scalar(60),
            _ if lost_block => scalar(""),
            _ => argument.scalar(),
        };
        Some(Operand::Literal(LITERAL, value))
    }

    /// The source is `["procDef", code, names, defaults, warp]`.
    fn define(&mut self, block: &mut Block<'a>, id: &str, source: &Json<'a>) {
        let mutation = Mutation {
            argumentnames: scalar(source[2].scalars()).get().to_owned(),
            argumentdefaults: scalar(source[3].scalars()).get().to_owned(),
            warp: source[4].to_string() == "true",
            ..Mutation::new(source[1].to_string())
        };
        let prototype = Block { opcode: "procedures_prototype", mutation: Some(mutation.into()), ..Block::default() };
        let prototype_id = format!("{id} prototype");
        self.blocks.insert(prototype_id.clone(), prototype);
        block.inputs.insert("custom_block".to_owned(), (1, Operand::Block(prototype_id)));
    }

    /// The source is `["call", code, argument...]`.
    fn call(&mut self, block: &mut Block<'a>, source: &Json<'a>) {
        let code = source[1].to_string();
        for (at, slot) in parameters(&code).into_iter().enumerate() {
            self.fill(block, &parameter_id(at), slot, &source[at + 2]);
        }
        block.mutation = Some(Mutation::new(code).into());
    }
}

impl Mutation {
    fn new(proccode: String) -> Mutation {
        let ids: Vec<String> = (0..parameters(&proccode).len()).map(parameter_id).collect();
        Mutation {
            proccode,
            argumentids: scalar(ids).get().to_owned(),
            argumentnames: "[]".to_owned(),
            argumentdefaults: "[]".to_owned(),
            warp: false,
        }
    }
}

fn parameter_id(index: usize) -> String {
    format!("input{index}")
}

/// The slots of a custom block with a code such as `move %n to %s`. A placeholder counts only after a space, and any
/// `%` that begins the code counts as one.
fn parameters(code: &str) -> Vec<Slot> {
    let code = code.trim_start();
    let slot = |(at, _): (usize, &str)| {
        let starts_word = at == 0 || code[..at].ends_with(char::is_whitespace);
        match code.as_bytes().get(at + 1) {
            Some(b'n') if starts_word => Some(Slot::Number("")),
            Some(b's') if starts_word => Some(Slot::Text("")),
            Some(b'b') if starts_word => Some(Slot::Blocks("")),
            _ => (at == 0).then_some(Slot::Blocks("")),
        }
    };
    code.match_indices('%').filter_map(slot).collect()
}

/// Scratch 2 saves a colour as an integer, which is negative if it includes an alpha of 255. Any other is black.
fn colour(number: Option<f64>) -> String {
    const COLOURS: f64 = (1 << 24) as f64;
    let rgb = number.map(|number| if number < 0.0 { number + COLOURS } else { number });
    let rgb = rgb.filter(|rgb| (0.0..COLOURS).contains(rgb) && rgb.fract() == 0.0);
    format!("#{:06x}", rgb.unwrap_or(0.0) as u32)
}
