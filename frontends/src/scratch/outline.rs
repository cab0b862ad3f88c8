//! A project's scripts as text, with a line for each command, much as Scratch's forums write them.

use std::sync::Arc;

use irtool_ir::Site;
use irtool_runtime::cast;
use rustc_hash::FxHashMap;

use super::project::{Input, Node, Procedure, Project, Target};
use super::wording::wording;
use crate::{Advice, Outline};
use irtool_scratch_host::manifest::Manifest;

/// Deeper blocks are indented no further, so that the text stays linear in the project.
const MAX_INDENT: usize = 30;

/// The operations and parts of blocks that give text, and the blocks that they stand for.
const PARTS: [(&str, &str); 5] = [
    ("concat", "join"),
    ("to_str", "join"),
    ("str_at", "letter of"),
    ("scratch_attribute", "of"),
    ("data_listcontents", "a whole list"),
];

/// The choices that are saved under another name than they are shown by.
const MENUS: [(&str, &str); 5] = [
    ("_myself_", "myself"),
    ("_edge_", "edge"),
    ("_mouse_", "mouse-pointer"),
    ("_random_", "random position"),
    ("_stage_", "Stage"),
];

pub fn outline(project: &Project, manifest: &Manifest) -> Outline {
    let mut outline = Outline::default();
    outline.advice = Advice {
        on_write: "if it is always a number, add 0 to it there, as in ((answer) + (0))",
        on_start: "if a number will do, let it hold only numbers when the project is saved",
        ..Advice::default()
    };
    outline.names.extend(project.table.opcodes().map(|opcode| (opcode.to_owned(), bare(&wording(opcode)))));
    outline.names.extend(PARTS.map(|(name, block)| (name.to_owned(), block.to_owned())));
    outline
        .names
        .extend(manifest.targets.iter().flat_map(|target| &target.data).map(|it| (it.1.clone(), it.0.clone())));

    for (index, target) in project.targets.iter().enumerate() {
        let owner = if index == project.stage { "the stage".to_owned() } else { format!("sprite {}", target.name) };
        let mut writer =
            Writer { project, target, outline: &mut outline, script: "".into(), titles: FxHashMap::default() };
        for (hat, body) in target.scripts.iter().filter_map(|script| script.split_first()) {
            writer.script(&owner, writer.text(hat), body);
        }
        for procedure in &target.procedures {
            writer.script(&owner, definition(procedure), &procedure.body);
        }
    }
    outline
}

/// A block's words without its inputs.
fn bare(wording: &str) -> String {
    wording.split_whitespace().filter(|word| !word.starts_with('{')).collect::<Vec<_>>().join(" ")
}

/// The words of a custom block, with `input` called for each gap.
fn custom(procedure: &Procedure, text: &mut String, mut input: impl FnMut(usize, &mut String)) {
    let mut gaps = 0..;
    for (index, word) in procedure.code.split(' ').enumerate() {
        text.extend((index > 0).then_some(' '));
        match word {
            "%s" | "%n" | "%b" => gaps.next().into_iter().for_each(|gap| input(gap, text)),
            _ => text.push_str(word),
        }
    }
}

fn definition(procedure: &Procedure) -> String {
    let mut text = "define ".to_owned();
    custom(procedure, &mut text, |gap, text| {
        text.extend(["(", procedure.params.get(gap).map_or("", |param| &param.name), ")"]);
    });
    text
}

struct Writer<'a> {
    project: &'a Project,
    target: &'a Target,
    outline: &'a mut Outline,
    script: Arc<str>,
    /// How many of the target's scripts have had each title.
    titles: FxHashMap<String, usize>,
}

impl Writer<'_> {
    fn script(&mut self, owner: &str, hat: String, body: &[Node]) {
        let title = format!("{owner}, {}", hat.replace(['[', ']'], ""));
        let count = self.titles.entry(title.clone()).and_modify(|count| *count += 1).or_insert(1);
        self.script = if *count == 1 { title } else { format!("{title} (script {count})") }.into();
        self.line(0, &format!("// {owner}"), None);
        self.line(0, &hat, None);
        self.stack(body, 0);
        self.line(0, "", None);
    }

    fn line(&mut self, depth: usize, text: &str, node: Option<&Node>) {
        let site = node.map(|node| Site::Label(self.target.place_of(node).into()));
        self.outline.push("  ".repeat(depth.min(MAX_INDENT)) + text, site, Some(self.script.clone()));
    }

    fn stack(&mut self, nodes: &[Node], depth: usize) {
        for node in nodes {
            self.line(depth, &self.text(node), Some(node));
            if node.inputs.iter().any(|input| matches!(input.1, Input::Stack(_))) {
                self.stack(node.stack("SUBSTACK"), depth + 1);
                if node.opcode == "control_if_else" {
                    self.line(depth, "else", None);
                    self.stack(node.stack("SUBSTACK2"), depth + 1);
                }
                self.line(depth, "end", None);
            }
        }
    }

    fn text(&self, node: &Node) -> String {
        let mut text = String::new();
        self.block(node, &mut text);
        text
    }

    fn block(&self, node: &Node, text: &mut String) {
        let datum = node.datum.map_or("", |datum| &self.project.data[datum].name);
        if let Some(procedure) = node.callee.map(|callee| &self.target.procedures[callee]) {
            return custom(procedure, text, |gap, text| {
                self.input(procedure.params.get(gap).and_then(|param| node.input(&param.id)), text);
            });
        }
        match node.opcode.as_str() {
            "data_variable" | "data_listcontents" => return text.push_str(datum),
            name if name.starts_with("argument_reporter") => return text.extend(node.choice("VALUE")),
            _ => {}
        }
        let wording = wording(&node.opcode);
        let mut parts = wording.split('{');
        text.extend(parts.next());
        for (name, rest) in parts.filter_map(|part| part.split_once('}')) {
            match name {
                "" => text.extend(["[", datum, "]"]),
                _ => self.input(node.input(name), text),
            }
            text.push_str(rest);
        }
        for (_, input) in
            node.inputs.iter().filter(|input| !wording.contains('{') && !matches!(input.1, Input::Stack(_)))
        {
            text.push(' ');
            self.input(Some(input), text);
        }
    }

    fn input(&self, input: Option<&Input>, text: &mut String) {
        match input {
            Some(Input::Literal(value)) => {
                let written = value.to_string();
                let written = MENUS.iter().find(|it| it.0 == written).map_or(written, |it| it.1.to_owned());
                let is_number = !written.trim().is_empty() && !cast::to_num(value).is_nan();
                text.extend(if is_number { ["(", &written, ")"] } else { ["[", &written, "]"] });
            }
            Some(Input::Reporter(node)) => {
                let [open, close] = if is_boolean(node) { ['<', '>'] } else { ['(', ')'] };
                text.push(open);
                self.block(node, text);
                text.push(close);
            }
            _ => text.push_str("()"),
        }
    }
}

fn is_boolean(node: &Node) -> bool {
    let name = node.opcode.strip_prefix("operator_").unwrap_or(&node.opcode);
    matches!(name, "and" | "or" | "not" | "lt" | "equals" | "gt" | "argument_reporter_boolean")
        || wording(&node.opcode).ends_with('?')
}
