//! A project as trees of blocks, with every variable, message and custom block resolved.

use irtool_ir::{Arg, Builder};
use irtool_runtime::{Value, View};

use super::blocks::Table;
use irtool_scratch_host::manifest::{Costume, OddMembers, Pose, Sound};
use irtool_scratch_host::settings::Settings;
use irtool_scratch_host::values::name_of;

pub struct Project {
    /// The blocks that it was read with.
    pub table: &'static Table,
    /// In the order of the file.
    pub targets: Vec<Target>,
    pub stage: usize,
    /// The targets from back to front.
    pub layers: Vec<usize>,
    /// Every variable and list.
    pub data: Vec<Datum>,
    pub messages: Vec<String>,
    pub monitors: Vec<Monitor>,
    pub tempo: f64,
    pub settings: Settings,
    /// What the user should know about the file. Each names its place, and quotes the project's text with `{:?}`.
    pub warnings: Vec<String>,
}

impl Project {
    /// The first variable of this name that is the target's own.
    pub fn variable_named(&self, owner: usize, name: &str) -> Option<DatumId> {
        self.data.iter().position(|datum| datum.owner == owner && !datum.is_list() && datum.name == name)
    }
}

/// A sprite, or the stage.
pub struct Target {
    pub name: String,
    pub pose: Pose,
    pub odd_members: OddMembers,
    pub costumes: Vec<Costume>,
    pub sounds: Vec<Sound>,
    /// Each starts with a hat.
    pub scripts: Vec<Vec<Node>>,
    pub procedures: Vec<Procedure>,
}

impl Target {
    /// For errors, and as the site of the block's statements.
    pub fn place_of(&self, node: &Node) -> String {
        format!("sprite {:?}, block {:?}", self.name, node.id)
    }
}

/// An index into [`Project::data`].
pub type DatumId = usize;

pub struct Datum {
    pub name: String,
    pub owner: usize,
    pub saved: Saved,
}

pub enum Saved {
    Variable(Value),
    List(Vec<Value>),
}

impl Datum {
    pub fn is_list(&self) -> bool {
        matches!(self.saved, Saved::List(_))
    }
}

/// A custom block.
pub struct Procedure {
    pub code: String,
    pub warp: bool,
    pub params: Vec<Param>,
    pub body: Vec<Node>,
}

impl Procedure {
    /// The parameter that an argument reporter means. Of two with one name, that is the last.
    pub fn param_for(&self, reporter: &Node) -> Option<usize> {
        let name = reporter.choice("VALUE").filter(|_| reporter.opcode.starts_with("argument_reporter"))?;
        self.params.iter().rposition(|param| param.name == name)
    }
}

pub struct Param {
    /// The name of the input that calls fill.
    pub id: String,
    pub name: String,
    pub default: Value,
}

pub struct Monitor {
    /// The reporter, with the monitor's id as its own.
    pub node: Node,
    pub target: usize,
    pub sprite: Option<String>,
    pub params: serde_json::Map<String, serde_json::Value>,
    pub visible: bool,
    pub shows_zero: bool,
    pub layout: irtool_scratch_host::manifest::Layout,
    /// What it showed when the project was saved.
    pub saved: Value,
}

#[derive(Default)]
pub struct Node {
    pub id: String,
    pub opcode: String,
    /// Fields, and then inputs in the order that Scratch evaluates them.
    pub inputs: Vec<(String, Input)>,
    pub datum: Option<DatumId>,
    /// For a call of a custom block that exists, its index in the target.
    pub callee: Option<usize>,
}

pub enum Input {
    Literal(Value),
    Reporter(Node),
    Stack(Vec<Node>),
}

impl Input {
    pub fn blocks(&self) -> &[Node] {
        match self {
            Input::Literal(_) => &[],
            Input::Reporter(node) => std::slice::from_ref(node),
            Input::Stack(stack) => stack,
        }
    }
}

/// The choice of the `stop` block that the reader puts where a link leads to a lost block. It ends the script, even from
/// within a custom block.
pub const STOP_AT_LOST_BLOCK: &str = "at a lost block";

impl Node {
    pub fn input(&self, name: &str) -> Option<&Input> {
        self.inputs.iter().rev().find(|input| input.0 == name).map(|input| &input.1)
    }

    /// The value that is typed into an input. None if the input is computed or missing.
    pub fn literal(&self, name: &str) -> Option<&Value> {
        if let Some(Input::Literal(value)) = self.input(name) { Some(value) } else { None }
    }

    pub fn stack(&self, name: &str) -> &[Node] {
        if let Some(Input::Stack(stack)) = self.input(name) { stack } else { &[] }
    }

    /// The text of a field or menu. None if it is computed.
    pub fn choice(&self, name: &str) -> Option<String> {
        match self.input(name) {
            Some(Input::Literal(value)) => Some(name_of(value)),
            Some(_) => None,
            None => Some(Value::UNIT.to_string()),
        }
    }

    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.inputs.iter().flat_map(|(_, input)| input.blocks())
    }
}

/// The nodes of a stack and all that is nested in them.
pub fn walk(stack: &[Node]) -> impl Iterator<Item = &Node> {
    let mut pending: Vec<&Node> = stack.iter().rev().collect();
    std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.children())))
}

/// A saved or typed value as a constant.
pub fn constant(value: &Value, builder: &mut Builder) -> Arg {
    match value.view() {
        View::Bool(truth) => truth.into(),
        View::Num(number) => number.into(),
        View::Str(units) => builder.text(units).into(),
        _ => Arg::Unit,
    }
}
