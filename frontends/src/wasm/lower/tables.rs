//! Tables, function references and indirect calls.
//!
//! A table is a list of references in a global. The functions that can be referred to are numbered from 1, sorted by
//! type, so the references of one type are a range. An indirect call checks its reference against that range, and then
//! goes through the [function table](Builder::function_table) of the type, which is a dense switch.

use std::ops::Range;

use indexmap::IndexMap;
use irtool_ir::{Arg, Builder, FunctionFlags, Id, Op, Type};
use rustc_hash::FxHashMap;
use wasmparser::FuncType;

use super::{Function, PRELUDE, list_global, signature};
use crate::wasm::sections::{Constant, Sections};

pub struct Tables<'a> {
    sections: &'a Sections<'a>,
    pub lists: Vec<Id>,
    /// For each type, the first type that equals it.
    canonical_types: Vec<u32>,
    /// The function that each reference names, less one.
    targets: Vec<u32>,
    references: FxHashMap<u32, i64>,
    /// For each table and canonical type that some `call_indirect` has, the function that makes such a call.
    callers: IndexMap<(u32, u32), Id>,
}

impl<'a> Tables<'a> {
    pub fn new(sections: &'a Sections<'a>) -> Tables<'a> {
        let mut first: FxHashMap<&FuncType, u32> = FxHashMap::default();
        let canonical_types: Vec<u32> =
            (0..).zip(&sections.types).map(|(index, typ)| *first.entry(typ).or_insert(index)).collect();
        let mut targets: Vec<u32> = sections.address_taken.iter().copied().collect();
        targets.sort_by_key(|&function| canonical_types[sections.functions[function as usize] as usize]);
        let references = targets.iter().copied().zip(1..).collect();
        Tables { sections, lists: Vec::new(), canonical_types, targets, references, callers: IndexMap::new() }
    }

    /// Declares the tables, with the active segments in them. An error is the message with which instantiation traps.
    pub fn declare(&mut self, builder: &mut Builder) -> Result<(), &'static str> {
        let nulls = |length: u64| vec![Constant::Bits(0); length as usize];
        let mut contents: Vec<Vec<Constant>> = self.sections.tables.iter().map(|table| nulls(table.initial)).collect();
        let mut outcome = Ok(());
        for segment in &self.sections.elements {
            let Some(target) = segment.target else { continue };
            let start = target.start as usize;
            match contents[target.index as usize].get_mut(start..start + segment.items.len()) {
                Some(part) => part.copy_from_slice(&segment.items),
                None => outcome = Err("out of bounds table access"),
            }
        }
        for (index, items) in contents.into_iter().enumerate() {
            let list =
                list_global(builder, &format!("wasm.table.{index}"), items.into_iter().map(|it| self.value_of(it)));
            self.lists.push(list);
        }
        outcome
    }

    pub fn value_of(&self, constant: Constant) -> Arg {
        match constant {
            Constant::Bits(bits) => bits.into(),
            Constant::Function(index) => self.references[&index].into(),
        }
    }

    /// The list that holds the references of an element segment. That of an active segment has already been dropped.
    pub fn element_segment(&self, builder: &mut Builder, index: u32) -> Id {
        let segment = &self.sections.elements[index as usize];
        let items = segment.items.iter().filter(|_| segment.target.is_none());
        list_global(builder, &format!("wasm.elements.{index}"), items.map(|&item| self.value_of(item)))
    }

    /// The function that takes an index into a table and then the arguments of this type, and makes the call.
    pub fn caller(&mut self, builder: &mut Builder, table: u32, typ: u32) -> Id {
        let typ = self.canonical_types[typ as usize];
        *self.callers.entry((table, typ)).or_insert_with(|| {
            let (mut params, result) = signature(&self.sections.types[typ as usize]);
            params.insert(0, Type::INT.into());
            builder.function(&format!("wasm.call_indirect.{table}.{typ}"), &params, result, FunctionFlags::default())
        })
    }

    /// Gives each [caller](Tables::caller) its body, which has no location, so that backtraces leave it out.
    pub fn define_callers(&self, builder: &mut Builder, functions: &[Function]) {
        for (&(table, typ), &caller) in &self.callers {
            let range = self.targets_of(typ);
            let name = format!("wasm.dispatch.{typ}");
            let dispatcher = builder.lookup(&name).unwrap_or_else(|| {
                let (params, result) = signature(&self.sections.types[typ as usize]);
                let targets: Vec<Id> =
                    self.targets[range.clone()].iter().map(|&it| functions[it as usize].id).collect();
                builder.function_table(&name, &params, result, &targets)
            });
            let mut body = builder.body(caller);
            let mut arguments: Vec<Arg> = body.params().iter().map(|&param| param.into()).collect();
            let list = body.op(Op::Load, &[self.lists[table as usize].into()]);
            let (first, count) = (range.start as i64 + 1, range.len() as i64);
            arguments[0] = PRELUDE.call(&mut body, "wasm.callee", &[list, arguments[0], first.into(), count.into()]);
            let result = body.call(dispatcher, &arguments);
            body.ret(result);
        }
    }

    fn targets_of(&self, typ: u32) -> Range<usize> {
        let type_of = |function: u32| self.canonical_types[self.sections.functions[function as usize] as usize];
        self.targets.partition_point(|&it| type_of(it) < typ)..self.targets.partition_point(|&it| type_of(it) <= typ)
    }
}
