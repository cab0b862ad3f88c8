//! Scratch's blocks as immutable trees, so that one may be used in many places.
//!
//! Rust's operators build operator blocks, and `&`, `|` and `!` stand for `and`, `or` and `not`.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Not, Rem, Sub};
use std::rc::Rc;

/// A literal, or something that reports a value.
#[derive(Clone)]
pub enum Value {
    Bool(bool),
    Number(f64),
    Text(String),
    Variable(Name),
    /// Used as a value, a list reports its joined contents.
    List(Name),
    Reporter(Rc<Block>),
}

/// The name of a variable, a list or a message. It is unique in its project, and so serves as the id too.
pub type Name = Rc<str>;

#[derive(Clone)]
pub struct Block {
    pub opcode: &'static str,
    pub parts: Vec<(&'static str, Part)>,
    pub mutation: Vec<(&'static str, String)>,
}

/// A sequence of commands. Each function that makes a command gives one, and [`stack!`] joins them.
pub type Stack = Vec<Block>;

#[derive(Clone)]
pub enum Part {
    /// A round input, with the file format's code for its kind of type-in box.
    Slot(u8, Value),
    /// A hexagonal input.
    Condition(Value),
    Substack(Stack),
    /// A menu, or a part of a custom block's definition.
    Shadow(Block),
    Message(Name),
    /// A drop-down that takes no reporter.
    Field(&'static str),
    /// A drop-down that names a variable, a list or a message.
    Reference(Name),
}

/// Anything that can stand in a round input.
pub trait ToValue {
    fn to_value(&self) -> Value;
}

macro_rules! to_value {
    ($($source:ty => $convert:expr,)*) => {$(
        impl ToValue for $source {
            fn to_value(&self) -> Value {
                $convert(self)
            }
        }
    )*};
}

to_value! {
    Value => Value::clone,
    bool => |&truth| Value::Bool(truth),
    i32 => |&number| Value::Number(f64::from(number)),
    usize => |&number| Value::Number(number as f64),
    f64 => |&number| Value::Number(number),
    str => |text: &str| Value::Text(text.to_owned()),
    String => |text: &String| Value::Text(text.clone()),
    Variable => |variable: &Variable| Value::Variable(variable.0.clone()),
    List => |list: &List| Value::List(list.0.clone()),
}

impl<T: ToValue + ?Sized> ToValue for &T {
    fn to_value(&self) -> Value {
        (**self).to_value()
    }
}

/// A `Vec<Value>` of things of different types, which it only borrows.
macro_rules! values {
    ($($item:expr),* $(,)?) => { Vec::from([$($crate::random::scratch::blocks::ToValue::to_value(&$item)),*]) };
}

/// Joins stacks, which it only borrows.
macro_rules! stack {
    ($($part:expr),* $(,)?) => { [$(Vec::as_slice(&$part)),*].concat() };
}

pub(super) use {stack, values};

pub fn to_values(items: impl IntoIterator<Item = impl ToValue>) -> Vec<Value> {
    items.into_iter().map(|item| item.to_value()).collect()
}

impl Value {
    /// The text that one would type into the editor for a literal. A reporter has none.
    pub fn spelling(&self) -> Option<String> {
        match self {
            Value::Bool(truth) => Some(truth.to_string()),
            Value::Text(text) => Some(text.clone()),
            Value::Number(number) => {
                let shortest = format!("{number:?}");
                Some(match shortest.split_once('e') {
                    Some((digits, power)) => format!("{digits}e{:+03}", power.parse::<i32>().ok()?),
                    None => shortest.strip_suffix(".0").unwrap_or(&shortest).to_owned(),
                })
            }
            _ => None,
        }
    }
}

const NUMBER: u8 = 4;
const POSITIVE: u8 = 5;
const WHOLE: u8 = 6;
const INTEGER: u8 = 7;
const TEXT: u8 = 10;

fn num(value: impl ToValue) -> Part {
    Part::Slot(NUMBER, value.to_value())
}

fn text(value: impl ToValue) -> Part {
    Part::Slot(TEXT, value.to_value())
}

fn block(opcode: &'static str, parts: impl IntoIterator<Item = (&'static str, Part)>) -> Block {
    Block { opcode, parts: parts.into_iter().collect(), mutation: Vec::new() }
}

fn reporter(opcode: &'static str, parts: impl IntoIterator<Item = (&'static str, Part)>) -> Value {
    Value::Reporter(block(opcode, parts).into())
}

fn command(opcode: &'static str, parts: impl IntoIterator<Item = (&'static str, Part)>) -> Stack {
    vec![block(opcode, parts)]
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident $opcode:literal,)*) => {$(
        arithmetic!(@for Value, $operator $method $opcode);
        arithmetic!(@for &Value, $operator $method $opcode);
        arithmetic!(@for &Variable, $operator $method $opcode);
    )*};
    (@for $left:ty, $operator:ident $method:ident $opcode:literal) => {
        impl<Right: ToValue> $operator<Right> for $left {
            type Output = Value;

            fn $method(self, right: Right) -> Value {
                reporter($opcode, [("NUM1", num(self)), ("NUM2", num(right))])
            }
        }
    };
}

arithmetic! {
    Add add "operator_add",
    Sub sub "operator_subtract",
    Mul mul "operator_multiply",
    Div div "operator_divide",
    Rem rem "operator_mod",
}

impl BitAnd for Value {
    type Output = Value;

    fn bitand(self, right: Value) -> Value {
        reporter("operator_and", [("OPERAND1", Part::Condition(self)), ("OPERAND2", Part::Condition(right))])
    }
}

impl BitOr for Value {
    type Output = Value;

    fn bitor(self, right: Value) -> Value {
        reporter("operator_or", [("OPERAND1", Part::Condition(self)), ("OPERAND2", Part::Condition(right))])
    }
}

impl Not for Value {
    type Output = Value;

    fn not(self) -> Value {
        reporter("operator_not", [("OPERAND", Part::Condition(self))])
    }
}

/// A literal as the left operand of arithmetic.
pub fn literal(value: impl ToValue) -> Value {
    value.to_value()
}

/// A literal in a block is text, and arithmetic makes a number of it. This keeps -0.
pub fn number(value: impl ToValue) -> Value {
    value.to_value() * 1
}

pub const COMPARISONS: [&str; 3] = ["operator_lt", "operator_equals", "operator_gt"];

pub fn comparison(opcode: &'static str, left: impl ToValue, right: impl ToValue) -> Value {
    reporter(opcode, [("OPERAND1", text(left)), ("OPERAND2", text(right))])
}

pub fn lt(left: impl ToValue, right: impl ToValue) -> Value {
    comparison("operator_lt", left, right)
}

pub fn eq(left: impl ToValue, right: impl ToValue) -> Value {
    comparison("operator_equals", left, right)
}

pub fn gt(left: impl ToValue, right: impl ToValue) -> Value {
    comparison("operator_gt", left, right)
}

/// `function` is the entry of the menu, such as "floor".
pub fn mathop(function: &'static str, value: impl ToValue) -> Value {
    reporter("operator_mathop", [("OPERATOR", Part::Field(function)), ("NUM", num(value))])
}

pub fn round(value: impl ToValue) -> Value {
    reporter("operator_round", [("NUM", num(value))])
}

pub fn join(first: impl ToValue, second: impl ToValue) -> Value {
    reporter("operator_join", [("STRING1", text(first)), ("STRING2", text(second))])
}

pub fn letter(index: impl ToValue, string: impl ToValue) -> Value {
    reporter("operator_letter_of", [("LETTER", Part::Slot(WHOLE, index.to_value())), ("STRING", text(string))])
}

pub fn length(string: impl ToValue) -> Value {
    reporter("operator_length", [("STRING", text(string))])
}

pub fn contains(string: impl ToValue, part: impl ToValue) -> Value {
    reporter("operator_contains", [("STRING1", text(string)), ("STRING2", text(part))])
}

pub fn if_then(condition: Value, body: Stack) -> Stack {
    command("control_if", [("CONDITION", Part::Condition(condition)), ("SUBSTACK", Part::Substack(body))])
}

pub fn if_else(condition: Value, then: Stack, otherwise: Stack) -> Stack {
    let arms = [("SUBSTACK", Part::Substack(then)), ("SUBSTACK2", Part::Substack(otherwise))];
    command("control_if_else", [("CONDITION", Part::Condition(condition))].into_iter().chain(arms))
}

pub fn repeat(times: impl ToValue, body: Stack) -> Stack {
    command("control_repeat", [("TIMES", Part::Slot(WHOLE, times.to_value())), ("SUBSTACK", Part::Substack(body))])
}

pub fn repeat_until(condition: Value, body: Stack) -> Stack {
    command("control_repeat_until", [("CONDITION", Part::Condition(condition)), ("SUBSTACK", Part::Substack(body))])
}

pub fn wait(seconds: impl ToValue) -> Stack {
    command("control_wait", [("DURATION", Part::Slot(POSITIVE, seconds.to_value()))])
}

pub fn stop_this_script() -> Stack {
    let stop = block("control_stop", [("STOP_OPTION", Part::Field("this script"))]);
    vec![Block { mutation: vec![("hasnext", "false".into())], ..stop }]
}

pub fn create_clone() -> Stack {
    let menu = block("control_create_clone_of_menu", [("CLONE_OPTION", Part::Field("_myself_"))]);
    command("control_create_clone_of", [("CLONE_OPTION", Part::Shadow(menu))])
}

pub fn when_cloned() -> Stack {
    command("control_start_as_clone", [])
}

pub fn when_flag() -> Stack {
    command("event_whenflagclicked", [])
}

pub fn when_received(message: &Name) -> Stack {
    command("event_whenbroadcastreceived", [("BROADCAST_OPTION", Part::Reference(message.clone()))])
}

pub fn broadcast(message: &Name, waits: bool) -> Stack {
    let opcode = if waits { "event_broadcastandwait" } else { "event_broadcast" };
    command(opcode, [("BROADCAST_INPUT", Part::Message(message.clone()))])
}

pub fn say(message: impl ToValue) -> Stack {
    command("looks_say", [("MESSAGE", text(message))])
}

#[derive(Clone)]
pub struct Variable(pub Name);

impl Variable {
    pub fn set(&self, value: impl ToValue) -> Stack {
        command("data_setvariableto", [("VARIABLE", Part::Reference(self.0.clone())), ("VALUE", text(value))])
    }

    pub fn change(&self, amount: impl ToValue) -> Stack {
        command("data_changevariableby", [("VARIABLE", Part::Reference(self.0.clone())), ("VALUE", num(amount))])
    }
}

/// Indices start at 1.
#[derive(Clone)]
pub struct List(pub Name);

fn index(value: impl ToValue) -> (&'static str, Part) {
    ("INDEX", Part::Slot(INTEGER, value.to_value()))
}

impl List {
    fn field(&self) -> (&'static str, Part) {
        ("LIST", Part::Reference(self.0.clone()))
    }

    pub fn item(&self, at: impl ToValue) -> Value {
        reporter("data_itemoflist", [self.field(), index(at)])
    }

    pub fn set(&self, at: impl ToValue, item: impl ToValue) -> Stack {
        command("data_replaceitemoflist", [self.field(), index(at), ("ITEM", text(item))])
    }

    pub fn insert(&self, at: impl ToValue, item: impl ToValue) -> Stack {
        command("data_insertatlist", [self.field(), index(at), ("ITEM", text(item))])
    }

    pub fn delete(&self, at: impl ToValue) -> Stack {
        command("data_deleteoflist", [self.field(), index(at)])
    }

    pub fn push(&self, item: impl ToValue) -> Stack {
        command("data_addtolist", [self.field(), ("ITEM", text(item))])
    }

    pub fn clear(&self) -> Stack {
        command("data_deletealloflist", [self.field()])
    }

    pub fn length(&self) -> Value {
        reporter("data_lengthoflist", [self.field()])
    }

    pub fn index_of(&self, item: impl ToValue) -> Value {
        reporter("data_itemnumoflist", [self.field(), ("ITEM", text(item))])
    }

    pub fn contains(&self, item: impl ToValue) -> Value {
        reporter("data_listcontainsitem", [self.field(), ("ITEM", text(item))])
    }
}

/// A custom block whose inputs are all round. The name of each input serves as its id too.
#[derive(Clone)]
pub struct Procedure {
    pub name: String,
    pub params: &'static [&'static str],
    /// Whether it runs without screen refresh.
    pub warp: bool,
}

pub fn argument(name: &'static str) -> Value {
    Value::Reporter(argument_block(name).into())
}

fn argument_block(name: &'static str) -> Block {
    block("argument_reporter_string_number", [("VALUE", Part::Field(name))])
}

impl Procedure {
    fn mutation(&self) -> Vec<(&'static str, String)> {
        vec![
            ("proccode", self.name.clone() + &" %s".repeat(self.params.len())),
            ("argumentids", serde_json::json!(self.params).to_string()),
            ("warp", self.warp.to_string()),
        ]
    }

    pub fn call(&self, arguments: Vec<Value>) -> Stack {
        let inputs = self.params.iter().copied().zip(arguments.into_iter().map(text));
        vec![Block { mutation: self.mutation(), ..block("procedures_call", inputs) }]
    }

    /// The hat of its definition.
    pub fn define(&self) -> Stack {
        let mut mutation = self.mutation();
        mutation.push(("argumentnames", serde_json::json!(self.params).to_string()));
        mutation.push(("argumentdefaults", serde_json::json!(vec![""; self.params.len()]).to_string()));
        let inputs = self.params.iter().map(|&name| (name, Part::Shadow(argument_block(name))));
        let prototype = Block { mutation, ..block("procedures_prototype", inputs) };
        command("procedures_definition", [("custom_block", Part::Shadow(prototype))])
    }
}
