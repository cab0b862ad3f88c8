//! Validates a binary module, and gathers what its sections declare.
//!
//! Only functions can be imported, so the other index spaces hold nothing but the module's own definitions, and every
//! constant expression is a single constant.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use wasmparser::{
    ConstExpr, DataKind, ElementItems, ElementKind, Export, FuncType, FuncValidator, FuncValidatorAllocations,
    FunctionBody, GlobalType, Import, KnownCustom, MemoryType, Name, NameMap, NameSectionReader, Operator,
    OperatorsReader, Parser, Payload, TableType, TypeRef, ValidPayload, Validator, ValidatorResources, WasmFeatures,
};

use super::Refusal;

const FEATURES: WasmFeatures = WasmFeatures::WASM2.difference(WasmFeatures::SIMD);

/// The most elements that a table can grow to, and that all tables together can start with.
pub const MAX_ELEMENTS: u64 = 10_000_000;
/// The most locals of all functions together. A few bytes can declare thousands.
const MAX_LOCALS: u64 = 10_000_000;

#[derive(Clone, Copy)]
pub enum Constant {
    /// The encoding of a number, extended with zeros. A null reference is 0.
    Bits(i64),
    Function(u32),
}

pub struct Global {
    pub typ: GlobalType,
    pub initial: Constant,
}

/// A data segment or an element segment.
pub struct Segment<Items> {
    /// Empty for a segment that only declares functions.
    pub items: Items,
    /// Where instantiation copies it, if it is active.
    pub target: Option<Target>,
}

#[derive(Clone, Copy)]
pub struct Target {
    /// The index of the table or memory.
    pub index: u32,
    pub start: u64,
}

#[derive(Default)]
pub struct Sections<'a> {
    pub types: Vec<FuncType>,
    /// Each with its offset.
    pub imports: Vec<(u64, Import<'a>)>,
    /// The index of each function's type. Imported functions come first.
    pub functions: Vec<u32>,
    pub tables: Vec<TableType>,
    pub memory: Option<MemoryType>,
    pub globals: Vec<Global>,
    /// Each with its offset.
    pub exports: Vec<(u64, Export<'a>)>,
    pub start: Option<u32>,
    pub elements: Vec<Segment<Vec<Constant>>>,
    pub data: Vec<Segment<&'a [u8]>>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub function_names: FxHashMap<u32, &'a str>,
    pub global_names: FxHashMap<u32, &'a str>,
    /// The functions that a reference can name.
    pub address_taken: BTreeSet<u32>,
    pub grows_memory: bool,
    locals: u64,
}

impl<'a> Sections<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Sections<'a>, Refusal> {
        let mut sections = Sections::default();
        let mut validator = Validator::new_with_features(FEATURES);
        let mut allocations = FuncValidatorAllocations::default();
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        for payload in parser.parse_all(bytes) {
            let payload = payload?;
            if let ValidPayload::Func(function, body) = validator.payload(&payload)? {
                let mut validator = function.into_validator(allocations);
                sections.add_body(body, &mut validator)?;
                allocations = validator.into_allocations();
            } else {
                sections.add_section(payload)?;
            }
        }
        Ok(sections)
    }

    pub fn type_of(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize] as usize]
    }

    fn add_section(&mut self, payload: Payload<'a>) -> Result<(), Refusal> {
        match payload {
            Payload::TypeSection(types) => self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports_with_offsets() {
                    let (offset, import) = import?;
                    self.functions.extend(if let TypeRef::Func(typ) = import.ty { Some(typ) } else { None });
                    self.imports.push((offset, import));
                }
            }
            Payload::FunctionSection(functions) => {
                for typ in functions {
                    self.functions.push(typ?);
                }
            }
            Payload::TableSection(tables) => {
                for table in tables.into_iter_with_offsets() {
                    let (offset, table) = table?;
                    self.tables.push(table.ty);
                    if self.tables.iter().map(|table| table.initial).sum::<u64>() > MAX_ELEMENTS {
                        return Err(Refusal::new(
                            offset,
                            format!("the tables exceed the limit of {MAX_ELEMENTS} elements"),
                        ));
                    }
                }
            }
            Payload::MemorySection(memories) => self.memory = memories.into_iter().next().transpose()?,
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    let initial = self.constant(&global.init_expr)?;
                    self.globals.push(Global { typ: global.ty, initial });
                }
            }
            Payload::ExportSection(exports) => {
                self.exports = exports.into_iter_with_offsets().collect::<Result<_, _>>()?
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(segments) => segments.into_iter().try_for_each(|it| self.add_elements(it?))?,
            Payload::DataSection(segments) => segments.into_iter().try_for_each(|it| self.add_data(it?))?,
            Payload::CustomSection(custom) => {
                if let KnownCustom::Name(names) = custom.as_known() {
                    self.add_names(names);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_elements(&mut self, segment: wasmparser::Element<'a>) -> Result<(), Refusal> {
        let items: Result<Vec<Constant>, Refusal> = match (&segment.kind, segment.items) {
            (ElementKind::Declared, _) => Ok(Vec::new()),
            (_, ElementItems::Functions(indices)) => indices.into_iter().map(|it| Ok(self.reference(it?))).collect(),
            (_, ElementItems::Expressions(_, items)) => items.into_iter().map(|it| self.constant(&it?)).collect(),
        };
        let target = match segment.kind {
            ElementKind::Active { table_index, offset_expr } => {
                Some(self.target(table_index.unwrap_or(0), &offset_expr)?)
            }
            ElementKind::Passive | ElementKind::Declared => None,
        };
        self.elements.push(Segment { items: items?, target });
        Ok(())
    }

    fn add_data(&mut self, segment: wasmparser::Data<'a>) -> Result<(), Refusal> {
        let target = match segment.kind {
            DataKind::Active { memory_index, offset_expr } => Some(self.target(memory_index, &offset_expr)?),
            DataKind::Passive => None,
        };
        self.data.push(Segment { items: segment.data, target });
        Ok(())
    }

    /// A damaged name section does not make a module invalid, so the names before the damage are kept.
    fn add_names(&mut self, names: NameSectionReader<'a>) {
        let by_index = |map: NameMap<'a>| map.map_while(Result::ok).map(|naming| (naming.index, naming.name)).collect();
        for subsection in names.into_iter().map_while(Result::ok) {
            match subsection {
                Name::Function(map) => self.function_names = by_index(map),
                Name::Global(map) => self.global_names = by_index(map),
                _ => {}
            }
        }
    }

    fn add_body(
        &mut self,
        body: FunctionBody<'a>,
        validator: &mut FuncValidator<ValidatorResources>,
    ) -> Result<(), Refusal> {
        let mut reader = body.get_binary_reader();
        validator.read_locals(&mut reader)?;
        self.locals += u64::from(validator.len_locals());
        if self.locals > MAX_LOCALS {
            return Err(Refusal::new(
                body.range().start,
                format!("the functions exceed the limit of {MAX_LOCALS} locals"),
            ));
        }
        let mut operators = OperatorsReader::new(reader);
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            validator.op(offset, &operator)?;
            match operator {
                Operator::MemoryGrow { .. } => self.grows_memory = true,
                Operator::RefFunc { function_index } => _ = self.reference(function_index),
                _ => {}
            }
        }
        operators.finish()?;
        self.bodies.push(body);
        Ok(())
    }

    fn reference(&mut self, function: u32) -> Constant {
        self.address_taken.insert(function);
        Constant::Function(function)
    }

    fn constant(&mut self, expression: &ConstExpr<'_>) -> Result<Constant, Refusal> {
        Ok(match expression.get_operators_reader().read()? {
            Operator::I32Const { value } => Constant::Bits(value.cast_unsigned().into()),
            Operator::I64Const { value } => Constant::Bits(value),
            Operator::F32Const { value } => Constant::Bits(value.bits().into()),
            Operator::F64Const { value } => Constant::Bits(value.bits().cast_signed()),
            Operator::RefFunc { function_index } => self.reference(function_index),
            // That leaves `ref.null`, and the value of an imported global, whose import will be refused.
            _ => Constant::Bits(0),
        })
    }

    fn target(&mut self, index: u32, start: &ConstExpr<'_>) -> Result<Target, Refusal> {
        let Constant::Bits(start) = self.constant(start)? else { unreachable!("validated: an offset is an i32") };
        Ok(Target { index, start: start.cast_unsigned() })
    }
}
