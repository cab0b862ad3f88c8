//! The JSON form, for programs in any language. `docs/ir.schema.json` is generated from the types here.

mod analyses;
mod reader;
mod writer;

pub use analyses::{OPERATIONS, analysis_names};
pub use reader::{named_source, read};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use writer::{write, write_with_analyses};

/// The version is raised whenever a key changes its meaning. A key that is written only where it is needed does not
/// raise it.
pub const VERSION: u32 = 1;

/// The JSON Schema of a module.
pub fn schema() -> String {
    format!("{:#}\n", schemars::schema_for!(Document<Statement>).as_value())
}

/// What a pass that is another program asks for, by writing `{"request": {...}}` in place of a module.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// The passes that must run first.
    #[serde(default)]
    pub needs: Vec<String>,
    /// Some of [`analysis_names`].
    #[serde(default)]
    pub analyses: Vec<String>,
}

impl Request {
    /// None if the text is not meant as a request.
    pub fn read(text: &str) -> Option<Result<Request, String>> {
        #[derive(Deserialize)]
        struct Envelope {
            request: serde_json::Value,
        }
        let Envelope { request } = serde_json::from_str(text.trim_start_matches('\u{feff}')).ok()?;
        Some(serde_json::from_value(request).map_err(|error| error.to_string()))
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}

/// A module of irtool's IR. Types are written as in the text form, and names have no sigil except in an operand.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, bound(deserialize = "S: Deserialize<'de>"))]
#[schemars(rename = "Module", bound = "S: JsonSchema")]
struct Document<S> {
    /// The version of this format: 1.
    irtool: u32,
    #[serde(default, skip_serializing_if = "is_false")]
    flat: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    externs: Vec<Extern>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    records: Vec<Record>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    globals: Vec<Cell>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memory: Option<Memory>,
    functions: Vec<Function<S>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    host: Option<Host>,
    /// The file whose lines the locations count, for `report` and `explain` to show. irtool does not write this key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    /// The analyses that a pass has requested. They are ignored when a module is read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Value>")]
    analyses: Option<Box<serde_json::value::RawValue>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Extern {
    name: String,
    params: Vec<String>,
    result: String,
    /// The effects: any of reads, writes, io, traps, creates, argmem and commutes.
    #[serde(default)]
    effects: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Record {
    name: String,
    fields: Vec<Cell>,
    /// If the shape is a coroutine state, the name of its resume function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resumes: Option<String>,
    /// If the shape is a coroutine state, the location of each suspension point.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    suspensions: Vec<Vec<Link>>,
}

/// A global or field.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Cell {
    name: String,
    /// Who may write the variable: const, var or shared.
    access: String,
    #[serde(rename = "type")]
    typ: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    init: Option<Init>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Init {
    Value(Atom),
    List(Vec<Atom>),
    New(String),
}

/// The linear memory.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Memory {
    /// The initial size in bytes.
    size: u64,
    /// The size that the memory may grow to. Without this key, it cannot grow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max: Option<u64>,
    /// The initial contents, which are written in this order over zeros.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    data: Vec<Segment>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Segment {
    address: u64,
    /// The bytes in Base64, with the standard alphabet and with padding.
    base64: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Host {
    name: String,
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Function")]
struct Function<S> {
    name: String,
    #[serde(default, skip_serializing_if = "is_false")]
    entry: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    inline: bool,
    /// The function that this one is nested in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
    /// The shape of the function's environment, which holds the variables that it shares with its nested functions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    frame: Option<String>,
    #[serde(default)]
    params: Vec<Local>,
    result: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    slots: Vec<Local>,
    /// The first block is the entry.
    blocks: Vec<Block<S>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Local {
    name: String,
    #[serde(rename = "type")]
    typ: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Block")]
struct Block<S> {
    label: String,
    #[serde(default, skip_serializing_if = "is_false")]
    cold: bool,
    statements: Vec<S>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Statement {
    /// The value that an operation or phi defines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dest: Option<String>,
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    typ: Option<String>,
    /// An operation of the table, or phi, assign, jump, branch, switch, return or trap.
    op: String,
    /// The operands. Where the text form writes `op head(values)`, the head comes first. For assign, the slot comes
    /// first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    args: Vec<Atom>,
    /// A terminator's targets, or the block that each of a phi's args comes from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    /// The location at which the statement was written, and then each call that it has been inlined at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    loc: Vec<Link>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Link {
    function: String,
    site: Site,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a site is a line number or a label")]
enum Site {
    Line(u32),
    Label(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = r#"an operand is null, a boolean, "%value", "$slot", "@symbol", or an object with one of int (whole, and of 64 bits), num, str and type"#
)]
enum Atom {
    Unit(()),
    Bool(bool),
    /// A value, slot or symbol: its name after %, $ or @.
    Name(String),
    Tagged(Tagged),
    /// A nested statement is never valid. It is parsed only so that the error can say what it is.
    #[schemars(skip)]
    Nested {
        op: String,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Tagged {
    Int(Int),
    Num(Num),
    Str(Text),
    Type(String),
}

/// An integer. Beyond 2^53 it is written as a string of digits, so that JavaScript does not round it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Int {
    Number(i64),
    Digits(String),
}

/// A double. The values nan, inf, -inf and -0.0 are written as strings.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Num {
    Number(f64),
    Spelt(String),
}

/// A string. If it has an unpaired surrogate, it is written as an array of UTF-16 code units.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Text {
    Unicode(String),
    Units(Vec<u16>),
}
