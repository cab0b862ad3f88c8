//! A project with a stage and one sprite, and its .sb3 file.
//!
//! As in the Scratch editor, every literal input is saved as text. The initial values of variables and lists keep
//! their types. The official VM must load the file too, so it has all that the editor would write.

use std::cell::{Cell, RefCell};
use std::io::{Cursor, Write};

use serde_json::{Map, Value as Json, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use super::blocks::{Block, List, Name, Part, Stack, ToValue, Value, Variable};

const COSTUME: &str = r##"<svg xmlns="http://www.w3.org/2000/svg" width="2" height="2" viewBox="0 0 2 2"><rect width="2" height="2" fill="#888"/></svg>"##;
const COSTUME_MD5: &str = "0c6bf905242b84547e30f8ccda7f42e8";

/// The file format's codes for the forms of an input, and for the blocks that stand in an input as arrays.
const SHADOW_ONLY: u8 = 1;
const NO_SHADOW: u8 = 2;
const COVERED_SHADOW: u8 = 3;
const MESSAGE: u8 = 11;
const VARIABLE: u8 = 12;
const LIST: u8 = 13;

#[derive(Clone, Copy)]
pub enum Owner {
    Stage,
    Sprite,
}

pub const OWNERS: [Owner; 2] = [Owner::Stage, Owner::Sprite];

#[derive(Default)]
struct Target {
    variables: Map<String, Json>,
    lists: Map<String, Json>,
    broadcasts: Map<String, Json>,
    blocks: Map<String, Json>,
}

/// Its methods take a shared reference, so that a block's input can declare what it needs.
#[derive(Default)]
pub struct Project {
    stage: RefCell<Target>,
    sprite: RefCell<Target>,
    names: Cell<usize>,
}

impl Project {
    fn target(&self, owner: Owner) -> &RefCell<Target> {
        match owner {
            Owner::Stage => &self.stage,
            Owner::Sprite => &self.sprite,
        }
    }

    pub fn fresh_name(&self, prefix: &str) -> String {
        format!("{prefix} {}", self.names.replace(self.names.get() + 1))
    }

    pub fn variable(&self, owner: Owner, prefix: &str, initial: impl ToValue) -> Variable {
        let name = self.fresh_name(prefix);
        self.target(owner).borrow_mut().variables.insert(name.clone(), json!([name, stored(&initial.to_value())]));
        Variable(name.into())
    }

    pub fn list(&self, owner: Owner, prefix: &str, items: &[Value]) -> List {
        let name = self.fresh_name(prefix);
        let items: Vec<Json> = items.iter().map(stored).collect();
        self.target(owner).borrow_mut().lists.insert(name.clone(), json!([name, items]));
        List(name.into())
    }

    pub fn message(&self) -> Name {
        let name = self.fresh_name("message");
        self.stage.borrow_mut().broadcasts.insert(name.clone(), json!(name));
        name.into()
    }

    pub fn variables_of_sprite(&self) -> Vec<Variable> {
        self.sprite.borrow().variables.keys().map(|name| Variable(name.as_str().into())).collect()
    }

    /// Adds a script to the sprite. Its first block is its hat.
    pub fn script(&self, script: &Stack) {
        let mut sprite = self.sprite.borrow_mut();
        let column = 30 * sprite.blocks.len();
        if let Some(top) = sprite.add_stack(script, None) {
            let hat = &mut sprite.blocks[&top];
            hat["topLevel"] = true.into();
            hat["x"] = column.into();
            hat["y"] = 0.into();
        }
    }

    pub fn into_sb3(self) -> Vec<u8> {
        let stage = json!({
            "name": "Stage", "isStage": true, "layerOrder": 0, "tempo": 60,
            "videoTransparency": 50, "videoState": "off", "textToSpeechLanguage": null,
        });
        let sprite = json!({
            "name": "Sprite", "isStage": false, "layerOrder": 1, "visible": true, "x": 0, "y": 0,
            "size": 100, "direction": 90, "draggable": false, "rotationStyle": "all around",
        });
        let document = json!({
            "targets": [self.stage.into_inner().into_json(stage), self.sprite.into_inner().into_json(sprite)],
            "monitors": [],
            "extensions": [],
            "meta": {"semver": "3.0.0", "vm": "5.0.300", "agent": ""},
        });
        let files = [("project.json".to_owned(), document.to_string()), (format!("{COSTUME_MD5}.svg"), COSTUME.into())];
        let write = || -> zip::result::ZipResult<Vec<u8>> {
            let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
            for (name, contents) in files {
                archive.start_file(name, SimpleFileOptions::default().last_modified_time(zip::DateTime::default()))?;
                archive.write_all(contents.as_bytes())?;
            }
            Ok(archive.finish()?.into_inner())
        };
        write().expect("writing to memory does not fail")
    }
}

fn stored(value: &Value) -> Json {
    match value {
        Value::Bool(truth) => json!(truth),
        Value::Number(number) => json!(number),
        Value::Text(text) => json!(text),
        _ => panic!("an initial value is a literal"),
    }
}

impl Target {
    fn into_json(self, mut target: Json) -> Json {
        target["variables"] = self.variables.into();
        target["lists"] = self.lists.into();
        target["broadcasts"] = self.broadcasts.into();
        target["blocks"] = self.blocks.into();
        target["comments"] = json!({});
        target["sounds"] = json!([]);
        target["volume"] = 100.into();
        target["currentCostume"] = 0.into();
        target["costumes"] = json!([{
            "name": "square", "bitmapResolution": 1, "dataFormat": "svg", "assetId": COSTUME_MD5,
            "md5ext": format!("{COSTUME_MD5}.svg"), "rotationCenterX": 1, "rotationCenterY": 1,
        }]);
        target
    }

    /// Gives the id of the first block.
    fn add_stack(&mut self, stack: &Stack, parent: Option<&str>) -> Option<String> {
        let mut ids: Vec<String> = Vec::new();
        for block in stack {
            let id = self.add_block(block, ids.last().map(String::as_str).or(parent), false);
            if let Some(previous) = ids.last() {
                self.blocks[previous]["next"] = json!(id);
            }
            ids.push(id);
        }
        ids.into_iter().next()
    }

    fn add_block(&mut self, block: &Block, parent: Option<&str>, is_shadow: bool) -> String {
        let id = format!("b{}", self.blocks.len());
        // The entry is reserved first, so that the blocks in its inputs get other ids.
        self.blocks.insert(id.clone(), Json::Null);
        let mut entry = json!({
            "opcode": block.opcode, "next": null, "parent": parent, "inputs": {}, "fields": {},
            "shadow": is_shadow, "topLevel": false,
        });
        for (name, part) in &block.parts {
            let (table, encoded) = match part {
                Part::Field(choice) => ("fields", json!([choice, null])),
                Part::Reference(named) => ("fields", json!([**named, **named])),
                Part::Message(named) => ("inputs", json!([SHADOW_ONLY, [MESSAGE, **named, **named]])),
                Part::Shadow(inner) => ("inputs", json!([SHADOW_ONLY, self.add_block(inner, Some(&id), true)])),
                Part::Condition(value) => ("inputs", json!([NO_SHADOW, self.add_reporter(value, &id)])),
                Part::Substack(stack) if stack.is_empty() => continue,
                Part::Substack(stack) => ("inputs", json!([NO_SHADOW, self.add_stack(stack, Some(&id))])),
                Part::Slot(kind, value) => match value.spelling() {
                    Some(text) => ("inputs", json!([SHADOW_ONLY, [kind, text]])),
                    None => ("inputs", json!([COVERED_SHADOW, self.add_reporter(value, &id), [kind, ""]])),
                },
            };
            entry[table][name] = encoded;
        }
        if !block.mutation.is_empty() {
            entry["mutation"] = json!({"tagName": "mutation", "children": []});
            block.mutation.iter().for_each(|(key, value)| entry["mutation"][key] = json!(value));
        }
        self.blocks[&id] = entry;
        id
    }

    fn add_reporter(&mut self, value: &Value, parent: &str) -> Json {
        match value {
            Value::Variable(name) => json!([VARIABLE, **name, **name]),
            Value::List(name) => json!([LIST, **name, **name]),
            Value::Reporter(block) => json!(self.add_block(block, Some(parent), false)),
            _ => panic!("a literal is not a reporter"),
        }
    }
}
