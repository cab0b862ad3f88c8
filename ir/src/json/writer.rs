//! Writes the JSON form.

use base64::prelude::{BASE64_STANDARD, Engine};
use rustc_hash::FxHashSet;
use serde_json::value::{RawValue, to_raw_value};

use super::*;
use crate::analysis::Analyses;
use crate::names::LocalNames;
use crate::text::{ACCESS_WORDS, EFFECT_WORDS};
use crate::{self as ir, Const, LocId, Module, Symbol, Symbols, Type};

const INFALLIBLE: &str = "these types have only string keys";

/// Writes a verified module as indented JSON, with each statement on one line.
pub fn write(module: &Module) -> String {
    write_document(module, None)
}

/// As [`write()`], with the wanted ones of the [`analysis_names`] under the key `"analyses"`. Any but the operation table
/// needs a module in SSA form, with no unreachable block.
pub fn write_with_analyses(module: &Module, wanted: &[String], cache: &mut Analyses) -> String {
    write_document(module, Some(to_raw_value(&analyses::describe(module, wanted, cache)).expect(INFALLIBLE)))
}

fn write_document(module: &Module, analyses: Option<Box<RawValue>>) -> String {
    let symbols = &module.symbols;
    let externs = symbols.externs.values().map(|declared| Extern {
        name: declared.name.clone(),
        params: declared.signature.params.iter().map(|&param| typ(symbols, param)).collect(),
        result: typ(symbols, declared.signature.result),
        effects: EFFECT_WORDS
            .iter()
            .filter(|word| declared.effects.contains(word.1))
            .map(|word| word.0.into())
            .collect(),
    });
    let records = symbols.shapes.values().map(|shape| Record {
        name: shape.name.clone(),
        fields: shape.fields.iter().map(|&field| cell(symbols, &symbols.fields[field].cell)).collect(),
        resumes: shape.resume.map(|resume| symbols.funcs[resume].name.clone()),
        suspensions: shape.suspensions.iter().map(|&location| chain(symbols, location)).collect(),
    });
    let entries: FxHashSet<_> = module.entries.iter().collect();
    let document = Document {
        irtool: VERSION,
        flat: module.flat,
        externs: externs.collect(),
        records: records.collect(),
        globals: symbols.globals.values().map(|global| cell(symbols, global)).collect(),
        memory: symbols.memory.is_declared().then(|| memory(&symbols.memory)),
        functions: module.bodies.iter().map(|body| function(symbols, body, entries.contains(&body.id))).collect(),
        host: module.host.clone().map(|host| Host { name: host.name, text: host.text }),
        source: None,
        analyses,
    };
    serde_json::to_string_pretty(&document).expect(INFALLIBLE) + "\n"
}

fn memory(memory: &ir::Memory) -> Memory {
    let segment =
        |segment: &ir::Segment| Segment { address: segment.address, base64: BASE64_STANDARD.encode(&segment.bytes) };
    Memory {
        size: memory.size,
        max: memory.can_grow().then_some(memory.max_size),
        data: memory.data.iter().map(segment).collect(),
    }
}

fn typ(symbols: &Symbols, typ: Type) -> String {
    symbols.show(typ).to_string()
}

fn chain(symbols: &Symbols, location: Option<LocId>) -> Vec<Link> {
    let links = location.into_iter().flat_map(|id| symbols.chain(id)).map(|link| Link {
        function: link.function.to_string(),
        site: match &link.site {
            ir::Site::Line(line) => Site::Line(*line),
            ir::Site::Label(label) => Site::Label(label.to_string()),
        },
    });
    links.collect()
}

fn constant(symbols: &Symbols, constant: Const) -> Atom {
    Atom::Tagged(match constant {
        Const::Unit => return Atom::Unit(()),
        Const::Bool(truth) => return Atom::Bool(truth),
        Const::Int(integer) if integer.unsigned_abs() <= 1 << 53 => Tagged::Int(Int::Number(integer)),
        Const::Int(integer) => Tagged::Int(Int::Digits(integer.to_string())),
        Const::Num(bits) => Tagged::Num(match f64::from_bits(bits) {
            number if number.is_finite() && bits != (-0_f64).to_bits() => Num::Number(number),
            number => Num::Spelt(format!("{number:?}").to_lowercase()),
        }),
        Const::Str(text) => {
            let units = &symbols.texts()[text];
            Tagged::Str(String::from_utf16(units).map_or_else(|_| Text::Units(units.to_vec()), Text::Unicode))
        }
    })
}

fn cell(symbols: &Symbols, cell: &ir::Cell) -> Cell {
    let init = cell.init.as_ref().map(|init| match init {
        ir::Init::Const(value) => Init::Value(constant(symbols, *value)),
        ir::Init::List(items) => Init::List(items.iter().map(|&item| constant(symbols, item)).collect()),
        ir::Init::Record(shape) => Init::New(symbols.shapes[*shape].name.clone()),
    });
    let access = ACCESS_WORDS.iter().filter(|word| word.1 == cell.access).map(|word| word.0).collect();
    Cell { name: cell.name.clone(), access, typ: typ(symbols, cell.typ), init }
}

fn function(symbols: &Symbols, body: &ir::Function, entry: bool) -> Function<Box<RawValue>> {
    let (names, declared) = (LocalNames::of(body), &symbols.funcs[body.id]);
    let atom = |atom: ir::Atom| match atom {
        ir::Atom::Value(value) => Atom::Name(format!("%{}", names.values[value])),
        ir::Atom::Const(value) => constant(symbols, value),
        ir::Atom::Symbol(Symbol::Slot(slot)) => Atom::Name(format!("${}", names.slots[slot])),
        ir::Atom::Symbol(Symbol::Type(named)) => Atom::Tagged(Tagged::Type(typ(symbols, named))),
        ir::Atom::Symbol(symbol) => Atom::Name(format!("@{}", symbols.name(symbol).unwrap_or_default())),
    };
    let statement = |id: ir::StmtId| {
        let (op, slot) = match body[id] {
            ir::Statement::Def(_) => (body[id].as_op().map_or("phi", |(op, _)| op.info().name), None),
            ir::Statement::Assign(slot, _) => ("assign", Some(slot.into())),
            ir::Statement::Jump(_) => ("jump", None),
            ir::Statement::Branch(..) => ("branch", None),
            ir::Statement::Switch(..) => ("switch", None),
            ir::Statement::Return(_) => ("return", None),
            ir::Statement::Trap(_) => ("trap", None),
        };
        let statement = Statement {
            dest: body[id].as_def().map(|def| names.values[def.id].clone()),
            typ: body[id].as_def().map(|def| typ(symbols, def.typ)),
            op: op.into(),
            args: slot.into_iter().chain(body[id].operands()).map(atom).collect(),
            labels: body[id].blocks().map(|block| names.labels[block].clone()).collect(),
            loc: chain(symbols, body.location(id)),
        };
        to_raw_value(&statement).expect(INFALLIBLE)
    };
    let block = |block| Block {
        label: names.labels[block].clone(),
        cold: body.is_cold(block),
        statements: body.statements(block).map(statement).collect(),
    };
    Function {
        name: declared.name.clone(),
        entry,
        inline: declared.inline,
        parent: declared.parent.map(|parent| symbols.funcs[parent].name.clone()),
        frame: declared.frame.map(|frame| symbols.shapes[frame].name.clone()),
        params: body
            .params()
            .iter()
            .map(|&param| Local { name: names.values[param].clone(), typ: typ(symbols, body.type_of(param)) })
            .collect(),
        result: typ(symbols, declared.signature.result),
        slots: body
            .slots
            .iter()
            .map(|(id, slot)| Local { name: names.slots[id].clone(), typ: typ(symbols, slot.typ) })
            .collect(),
        blocks: body.blocks().map(block).collect(),
    }
}
