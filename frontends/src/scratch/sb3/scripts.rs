//! Turns one target's table of linked blocks into trees.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::json::{BlockFile, Loose, Mutation, Object, TargetFile};
use super::names::{Kind, Names};
use super::repair::mend_inputs;
use super::scalars::Name;
use super::{MAX_NESTING, summary};
use crate::scratch::blocks::{Table, is_menu};
use crate::scratch::project::{Input, Node, Param, Procedure, STOP_AT_LOST_BLOCK};
use irtool_scratch_host::values::utf16;

/// A file may link to one block from several places. This bounds how far that may multiply it.
const MAX_COPIES: usize = 16;

/// The places, in all targets, of each kind of fault that does not keep a project from running.
#[derive(Default)]
pub struct Damage {
    lost_inputs: Vec<String>,
    lost_links: Vec<String>,
    broken_prototypes: Vec<String>,
    unknown_tops: Vec<String>,
}

impl Damage {
    pub fn warnings(&self) -> Vec<String> {
        let kinds = [
            (&self.lost_inputs, "the block in this input is lost, so the input's own value or a default is used"),
            (&self.lost_links, "this block is lost, so a script that reaches it ends, as in Scratch"),
            (&self.broken_prototypes, "the list of this custom block's inputs is broken, so it takes none"),
            (&self.unknown_tops, "Scratch has no such hat, so the blocks under it never run"),
        ];
        kinds.into_iter().filter_map(|(places, what)| Some(format!("{}: {what}", summary(places)?))).collect()
    }
}

pub fn read(
    file: &TargetFile<'_>,
    target: usize,
    names: &mut Names,
    table: &Table,
    damage: &mut Damage,
) -> Result<(Vec<Vec<Node>>, Vec<Procedure>)> {
    let mut blocks: IndexMap<&str, BlockFile> = IndexMap::new();
    for (id, raw) in &file.blocks.0 {
        let id: &str = id;
        let block = match raw.get().starts_with('[') {
            true => serde_json::from_str(raw.get()).map(|packed| unpack(&packed)),
            false => serde_json::from_str(raw.get()),
        };
        let mut block: BlockFile = block.with_context(|| format!("block {id:?} is broken"))?;
        // Scratch drops a field that is not an array.
        block.fields.0.retain(|_, field| matches!(field, Loose::Array(_)));
        blocks.insert(id, block);
    }
    let sprite = format!("sprite {:?}", file.name.text());
    damage.lost_inputs.extend(mend_inputs(&mut blocks).iter().map(|place| format!("{sprite}, {place}")));
    bind_all(&blocks, target, names);

    let mut definitions: IndexMap<String, (&BlockFile, &Mutation)> = IndexMap::new();
    for block in blocks.values().filter(|block| &*block.opcode == "procedures_definition") {
        let prototype = block.inputs.0.get("custom_block").and_then(|input| blocks.get(input.item(1).text().as_str()));
        if let Some(mutation @ Mutation { proccode: Some(code), .. }) =
            prototype.and_then(|block| block.mutation.as_ref())
        {
            definitions.entry(code.text()).or_insert((block, mutation));
        }
    }

    let callees = definitions.keys().enumerate().map(|(index, code)| (code.as_str(), index)).collect();
    let budget = MAX_COPIES * blocks.len();
    let open = FxHashSet::default();
    let mut reader =
        Reader { table, blocks: &blocks, target, names, callees, open, depth: 0, budget, lost: Vec::new() };
    let mut scripts = Vec::new();
    for (id, block) in blocks.iter().filter(|(_, block)| block.top_level.is_true() && !block.shadow.is_true()) {
        match Top::of(block, table) {
            Top::Hat => scripts.push(reader.stack(Some(id))?),
            Top::Unknown => damage.unknown_tops.push(format!("{sprite}, block {id:?}, {:?}", &*block.opcode)),
            Top::Loose => {}
        }
    }
    let mut procedures = Vec::new();
    for (code, &(block, mutation)) in &definitions {
        let warp = mutation.warp.as_ref().is_some_and(|warp| warp.text() == "true");
        let params = params(mutation).unwrap_or_else(|| {
            damage.broken_prototypes.push(format!("{sprite}, custom block {code:?}"));
            Vec::new()
        });
        procedures.push(Procedure { code: code.clone(), warp, params, body: reader.stack(block.next.as_deref())? });
    }
    damage.lost_links.extend(reader.lost.iter().map(|id| format!("{sprite}, block {id:?}")));
    Ok((scripts, procedures))
}

/// What the block at the top of a stack makes of that stack.
enum Top {
    Hat,
    /// The block is not in the table, and the stack under it is not run.
    Unknown,
    Loose,
}

impl Top {
    fn of(block: &BlockFile, table: &Table) -> Top {
        let opcode: &str = &block.opcode;
        if table.is_hat(opcode) {
            return Top::Hat;
        }
        if table.get(opcode).is_some() || opcode == "procedures_definition" || block.next.is_none() {
            return Top::Loose;
        }
        // The hat of a custom extension makes a script, for the lowering to refuse. Only its name tells it from a command.
        if table.custom_extension_of(opcode).is_some() && is_named_like_a_hat(opcode) { Top::Hat } else { Top::Unknown }
    }
}

fn is_named_like_a_hat(opcode: &str) -> bool {
    let name = opcode.split_once('_').map_or(opcode, |(_, name)| name).to_lowercase();
    name.starts_with("on") || ["when", "hat", "event", "receive"].iter().any(|word| name.contains(word))
}

/// None if one of the lists is broken.
fn params(mutation: &Mutation) -> Option<Vec<Param>> {
    let parse = |list: &Option<Loose>| match list {
        None => Some(Loose::Array(Vec::new())),
        Some(Loose::Array(_)) => list.clone(),
        Some(json) => serde_json::from_str::<Loose>(&json.text()).ok(),
    };
    let ids = parse(&mutation.argumentids)?;
    let names = parse(&mutation.argumentnames)?;
    let defaults = parse(&mutation.argumentdefaults)?;
    let param =
        |(at, id): (usize, &Loose)| Param { id: id.text(), name: names.item(at).text(), default: defaults.at(at) };
    Some(ids.items().iter().enumerate().map(param).collect())
}

/// The block that an array `[code, value, id]` is short for.
fn unpack(packed: &Loose) -> BlockFile {
    let (opcode, field) = match packed.at(0).as_num() {
        Some(11.0) => ("event_broadcast_menu", "BROADCAST_OPTION"),
        Some(12.0) => ("data_variable", "VARIABLE"),
        Some(13.0) => ("data_listcontents", "LIST"),
        _ => ("text", "TEXT"),
    };
    let value = Loose::Array(packed.items().iter().skip(1).take(2).cloned().collect());
    BlockFile {
        opcode: Name(opcode.to_owned()),
        fields: Object([(Name(field.to_owned()), value)].into()),
        ..BlockFile::default()
    }
}

/// Even a block that never runs makes the variable that it names, if there is none.
fn bind_all(blocks: &IndexMap<&str, BlockFile>, target: usize, names: &mut Names) {
    let mut bind = |block: &BlockFile| {
        for (name, field) in &block.fields.0 {
            Kind::of_field(name).map(|kind| names.bind(target, kind, field));
        }
    };
    blocks.values().for_each(&mut bind);
    let packed = blocks.values().flat_map(|block| block.inputs.0.values()).flat_map(Loose::items);
    packed.filter(|item| item.items().len() > 2).for_each(|item| bind(&unpack(item)));
}

struct Reader<'a> {
    table: &'a Table,
    blocks: &'a IndexMap<&'a str, BlockFile>,
    target: usize,
    names: &'a mut Names,
    callees: FxHashMap<&'a str, usize>,
    /// The blocks on the way from the top of the script to here.
    open: FxHashSet<&'a str>,
    depth: usize,
    budget: usize,
    /// The ids of the lost blocks that stacks lead to.
    lost: Vec<String>,
}

impl<'a> Reader<'a> {
    /// None for a link to nothing, where Scratch finds no block either.
    fn open(&mut self, id: &str) -> Result<Option<(&'a str, &'a BlockFile)>> {
        let Some((&id, block)) = self.blocks.get_key_value(id) else { return Ok(None) };
        ensure!(self.open.insert(id), "block {id:?} is linked to itself in a circle");
        self.budget = self.budget.checked_sub(1).with_context(|| format!("block {id:?} is used in too many places"))?;
        Ok(Some((id, block)))
    }

    fn stack(&mut self, first: Option<&str>) -> Result<Vec<Node>> {
        let mut nodes = Vec::new();
        let mut next = first;
        while let Some((id, block)) = next.map(|id| self.open(id)).transpose()?.flatten() {
            nodes.push(self.node(id, block)?);
            next = block.next.as_deref();
        }
        nodes.iter().for_each(|node| _ = self.open.remove(node.id.as_str()));
        if let Some(id) = next.filter(|id| !id.is_empty()) {
            self.lost.push(id.to_owned());
            let inputs = vec![("STOP_OPTION".to_owned(), Input::Literal(STOP_AT_LOST_BLOCK.into()))];
            nodes.push(Node { id: id.to_owned(), opcode: "control_stop".to_owned(), inputs, ..Node::default() });
        }
        Ok(nodes)
    }

    fn node(&mut self, id: &str, block: &BlockFile) -> Result<Node> {
        self.depth += 1;
        ensure!(self.depth <= MAX_NESTING, "block {id:?} is nested deeper than the limit of {MAX_NESTING}");
        let code = block.mutation.as_ref().and_then(|mutation| mutation.proccode.as_ref());
        let callee = code
            .filter(|_| &*block.opcode == "procedures_call")
            .and_then(|code| self.callees.get(code.text().as_str()).copied());
        let mut node = Node { id: id.to_owned(), opcode: block.opcode.to_string(), callee, ..Node::default() };
        for (name, field) in &block.fields.0 {
            match Kind::of_field(name).map(|kind| (kind, self.names.bind(self.target, kind, field))) {
                Some((Kind::Message, index)) => {
                    let message = utf16(self.names.name(Kind::Message, index));
                    node.inputs.push((name.to_string(), Input::Literal(message.as_slice().into())));
                }
                Some((_, index)) => node.datum = Some(index),
                None => node.inputs.push((name.to_string(), Input::Literal(field.at(0)))),
            }
        }
        // Scratch never enters the stacks of a block that it does not have.
        let is_known = self.table.get(&block.opcode).is_some();
        for (name, input) in block.inputs.0.iter().filter(|(name, _)| is_known || !name.starts_with("SUBSTACK")) {
            node.inputs.extend(self.input(id, name, input)?.map(|input| (name.to_string(), input)));
        }
        self.depth -= 1;
        Ok(node)
    }

    /// An input is `[kind, block, shadow]`, where each of the two is an id, a packed block or null.
    fn input(&mut self, parent: &str, name: &str, input: &Loose) -> Result<Option<Input>> {
        let shown = input.item(1);
        if let Loose::Array(_) = shown {
            return self.reporter(parent, &unpack(shown)).map(Some);
        }
        let Some(id) = shown.id() else { return Ok(None) };
        if name.starts_with("SUBSTACK") {
            return Ok(Some(Input::Stack(self.stack(Some(&id))?)));
        }
        let Some((id, block)) = self.open(&id)? else { return Ok(None) };
        let reporter = self.reporter(id, block)?;
        self.open.remove(id);
        Ok(Some(reporter))
    }

    /// In Scratch, a block that has nothing to run, one field and no input reports that field.
    fn reporter(&mut self, id: &str, block: &BlockFile) -> Result<Input> {
        let mut node = self.node(id, block)?;
        let opcode: &str = &block.opcode;
        let has_nothing_to_run = self.table.get(opcode).is_none()
            && (block.shadow.is_true() || is_menu(opcode) || self.table.custom_extension_of(opcode).is_none());
        if has_nothing_to_run && block.fields.0.len() == 1 && block.inputs.0.is_empty() {
            return Ok(node.inputs.pop().map_or_else(|| Input::Literal(block.fields.0[0].at(0)), |(_, field)| field));
        }
        Ok(Input::Reporter(node))
    }
}
