//! Lowers one function in a single walk over its instructions, with a stack of the operands that they leave.
//!
//! This file has the instructions on variables, memory and tables, and calls. [`control`](super::control) and
//! [`numeric`](super::numeric) have the rest.

use irtool_ir::{Arg, Builder, Id, Op, Type};
use wasmparser::ValType::{F32, F64, I32, I64};
use wasmparser::{FuncType, FunctionBody, MemArg, Operator, ValType};

use super::control::Frame;
use super::locals::Locals;
use super::operands::{Condition, Emitter, Operand, Views};
use super::{ModuleScope, PAGE_BITS, is_narrow, result_global};
use crate::wasm::Refusal;
use crate::wasm::encoding::Lines;
use crate::wasm::sections::{Constant, MAX_ELEMENTS};

pub struct FunctionLowering<'a, 'm> {
    pub module: &'a mut ModuleScope<'m>,
    pub out: Emitter<'a>,
    pub stack: Vec<Operand>,
    pub frames: Vec<Frame>,
    /// How many blocks have begun in unreachable code, and not ended.
    pub skipped_blocks: usize,
    locals: Locals,
}

pub fn lower(
    builder: &mut Builder,
    module: &mut ModuleScope<'_>,
    lines: &Lines,
    index: u32,
    source: &FunctionBody<'_>,
) -> Result<(), Refusal> {
    let typ = module.sections.type_of(index);
    let mut local_types = typ.params().to_vec();
    for group in source.get_locals_reader()? {
        let (count, typ) = group?;
        local_types.extend(std::iter::repeat_n(typ, count as usize));
    }
    let code: Vec<_> = source.get_operators_reader()?.into_iter_with_offsets().collect::<Result<_, _>>()?;

    let function = &module.functions[index as usize];
    let mut out = Emitter::new(builder.body(function.id), lines);
    out.body.set_source_name(&function.name);
    out.move_to(source.range().start);
    let params = out.body.params().to_vec();
    let arguments = params.into_iter().zip(typ.params()).map(|(param, &typ)| out.receive(typ, param.into())).collect();
    let locals = Locals::new(&mut out, &local_types, arguments, &code);

    let frames = vec![Frame::of_function(typ.results())];
    let mut lowering = FunctionLowering { module, out, stack: Vec::new(), frames, skipped_blocks: 0, locals };
    for (position, (operator, offset)) in code.iter().enumerate() {
        lowering.out.move_to(*offset);
        if !(lowering.control(operator)? || lowering.access(position, operator) || lowering.numeric(operator)) {
            return Err(Refusal::new(*offset, format!("the instruction {operator:?} is not supported")));
        }
    }
    Ok(())
}

impl FunctionLowering<'_, '_> {
    pub fn pop(&mut self) -> Operand {
        self.stack.pop().expect("validated: an operand")
    }

    pub fn pop_bits(&mut self) -> Arg {
        let operand = self.pop();
        self.out.bits(operand)
    }

    pub fn pop_condition(&mut self) -> Condition {
        let operand = self.pop();
        self.out.condition(operand)
    }

    /// The bits of so many operands, in the order in which they were pushed.
    pub fn pop_all(&mut self, count: usize) -> Vec<Arg> {
        self.stack.drain(self.stack.len() - count..).map(|operand| self.out.bits(operand)).collect()
    }

    pub fn pop_ints<const N: usize>(&mut self) -> [Arg; N] {
        let mut operands = self.stack.drain(self.stack.len() - N..);
        std::array::from_fn(|_| self.out.bits(operands.next().expect("so many are drained")))
    }

    pub fn push_int(&mut self, value: Arg) {
        self.stack.push(Operand::Int(value));
    }

    /// Lowers an instruction that reaches beyond the operand stack, and tells whether it was one.
    fn access(&mut self, position: usize, operator: &Operator<'_>) -> bool {
        match *operator {
            Operator::LocalGet { local_index } => {
                self.stack.push(self.locals.get(&mut self.out, position, local_index as usize));
            }
            Operator::LocalSet { local_index } => {
                let value = self.pop();
                self.locals.set(&mut self.out, position, local_index as usize, value);
            }
            Operator::LocalTee { local_index } => {
                let value = self.pop();
                self.stack.push(self.locals.set(&mut self.out, position, local_index as usize, value));
            }
            Operator::GlobalGet { global_index } => self.get_global(global_index),
            Operator::GlobalSet { global_index } => self.set_global(global_index),
            Operator::Drop => _ = self.pop(),
            Operator::Select | Operator::TypedSelect { .. } => self.select(),

            Operator::Call { function_index } => {
                let typ = self.module.sections.type_of(function_index);
                self.call(self.module.functions[function_index as usize].id, None, typ);
            }
            Operator::CallIndirect { type_index, table_index } => {
                let caller = self.module.tables.caller(self.out.body.builder, table_index, type_index);
                let index = self.pop_bits();
                self.call(caller, Some(index), &self.module.sections.types[type_index as usize]);
            }
            _ => return self.access_memory(operator) || self.access_table(operator),
        }
        true
    }

    fn get_global(&mut self, index: u32) {
        let typ = self.module.sections.globals[index as usize].typ.content_type;
        let bits = match self.module.constant_global(index) {
            Some(constant) => self.module.tables.value_of(constant),
            None => self.out.op(Op::Load, &[self.module.globals[index as usize].into()]),
        };
        self.stack.push(self.out.receive(typ, bits));
    }

    fn set_global(&mut self, index: u32) {
        let mut bits = self.pop_bits();
        let typ = self.module.sections.globals[index as usize].typ.content_type;
        if is_narrow(typ) && !self.out.body.has_type(bits, Type::SMALL) {
            bits = self.out.mask(bits);
        }
        self.out.op(Op::Store, &[self.module.globals[index as usize].into(), bits]);
    }

    fn select(&mut self) {
        let condition = self.pop_condition();
        let (second, first) = (self.pop(), self.pop());
        let [first_bits, second_bits] = [first, second].map(|operand| self.out.bits(operand));
        let bits = self.out.select(condition, first_bits, second_bits);
        let Operand::Float(float) = first else { return self.push_int(bits) };
        let [first_number, second_number] = [first, second].map(|operand| self.out.number(operand));
        let number = self.out.select(condition, first_number, second_number);
        self.stack.push(Operand::float(float.precision, Views::Both { bits, number }));
    }

    fn call(&mut self, callee: Id, table_index: Option<Arg>, typ: &FuncType) {
        let mut operands = vec![callee.into()];
        operands.extend(table_index);
        operands.extend(self.pop_all(typ.params().len()));
        let mut bits = self.out.op(Op::Call, &operands);
        for (position, &result) in typ.results().iter().enumerate() {
            if position > 0 {
                let global = result_global(self.out.body.builder, position);
                bits = self.out.op(Op::Load, &[global.into()]);
            }
            self.stack.push(self.out.receive(result, bits));
        }
    }

    fn access_memory(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        match *operator {
            I32Load8U { memarg } | I64Load8U { memarg } => self.load(memarg, 1, I64),
            I32Load16U { memarg } | I64Load16U { memarg } => self.load(memarg, 2, I64),
            I32Load { memarg } | I64Load32U { memarg } => self.load(memarg, 4, I64),
            I64Load { memarg } => self.load(memarg, 8, I64),
            F32Load { memarg } => self.load(memarg, 4, F32),
            F64Load { memarg } => self.load(memarg, 8, F64),
            I32Load8S { memarg } => self.load_signed(memarg, 1, I32),
            I32Load16S { memarg } => self.load_signed(memarg, 2, I32),
            I64Load8S { memarg } => self.load_signed(memarg, 1, I64),
            I64Load16S { memarg } => self.load_signed(memarg, 2, I64),
            I64Load32S { memarg } => self.load_signed(memarg, 4, I64),
            I32Store8 { memarg } | I64Store8 { memarg } => self.store(memarg, 1),
            I32Store16 { memarg } | I64Store16 { memarg } => self.store(memarg, 2),
            I32Store { memarg } | I64Store32 { memarg } | F32Store { memarg } => self.store(memarg, 4),
            I64Store { memarg } | F64Store { memarg } => self.store(memarg, 8),
            MemorySize { .. } => {
                let size = self.out.op(Op::MemSize, &[]);
                self.push_pages(size);
            }
            MemoryGrow { .. } => {
                let pages = self.pop_bits();
                let more = self.out.op(Op::ShiftLeft, &[pages, PAGE_BITS.into()]);
                let old_size = self.out.op(Op::MemGrow, &[more]);
                self.push_pages(old_size);
            }
            MemoryFill { .. } => {
                let [address, value, length] = self.pop_ints();
                self.out.op(Op::MemFill, &[address, length, value]);
            }
            MemoryCopy { .. } => {
                let [to, from, length] = self.pop_ints();
                self.out.op(Op::MemCopy, &[to, length, from]);
            }
            MemoryInit { data_index, .. } => {
                let segment = self.module.data_segment(self.out.body.builder, data_index);
                self.on_lists("wasm.memory_init", &[segment], 3);
            }
            DataDrop { data_index } => {
                let segment = self.module.data_segment(self.out.body.builder, data_index);
                self.on_list(Op::ListClear, segment);
            }
            _ => return false,
        }
        true
    }

    /// The sum has 64 bits, so it cannot wrap around into the memory.
    fn pop_address(&mut self, memarg: MemArg) -> Arg {
        let base = self.pop_bits();
        self.out.op(Op::Add, &[base, memarg.offset.cast_signed().into()])
    }

    fn load(&mut self, memarg: MemArg, width: i64, typ: ValType) {
        let address = self.pop_address(memarg);
        let bits = self.out.op(Op::MemLoad, &[address, width.into()]);
        self.stack.push(Operand::of_bits(typ, bits));
    }

    fn load_signed(&mut self, memarg: MemArg, width: i64, typ: ValType) {
        self.load(memarg, width, typ);
        self.extend_sign(8 * width, typ);
    }

    fn store(&mut self, memarg: MemArg, width: i64) {
        let bits = self.pop_bits();
        let address = self.pop_address(memarg);
        self.out.op(Op::MemStore, &[address, width.into(), bits]);
    }

    /// The shift is arithmetic, so the -1 of a failed growth stays -1.
    fn push_pages(&mut self, bytes: Arg) {
        let pages = self.out.op(Op::ShiftRight, &[bytes, PAGE_BITS.into()]);
        self.push_wrapped(pages, I32);
    }

    fn access_table(&mut self, operator: &Operator<'_>) -> bool {
        let list = |table: u32| self.module.tables.lists[table as usize];
        match *operator {
            Operator::RefNull { .. } => self.push_int(Arg::Int(0)),
            Operator::RefFunc { function_index } => {
                self.push_int(self.module.tables.value_of(Constant::Function(function_index)));
            }
            Operator::TableGet { table } => {
                let reference = self.on_lists("wasm.table_get", &[list(table)], 1);
                self.push_int(reference);
            }
            Operator::TableSet { table } => _ = self.on_lists("wasm.table_set", &[list(table)], 2),
            Operator::TableSize { table } => {
                let size = self.on_list(Op::ListLen, list(table));
                self.push_wrapped(size, I32);
            }
            Operator::TableGrow { table } => {
                let list = list(table);
                let declared = self.module.sections.tables[table as usize].maximum;
                self.push_int(declared.unwrap_or(u64::MAX).min(MAX_ELEMENTS).cast_signed().into());
                let old_size = self.on_lists("wasm.table_grow", &[list], 3);
                self.push_wrapped(old_size, I32);
            }
            Operator::TableFill { table } => _ = self.on_lists("wasm.table_fill", &[list(table)], 3),
            Operator::TableCopy { dst_table, src_table } => {
                self.on_lists("wasm.table_copy", &[list(dst_table), list(src_table)], 3);
            }
            Operator::TableInit { elem_index, table } => {
                let list = list(table);
                let segment = self.module.tables.element_segment(self.out.body.builder, elem_index);
                self.on_lists("wasm.table_copy", &[list, segment], 3);
            }
            Operator::ElemDrop { elem_index } => {
                let segment = self.module.tables.element_segment(self.out.body.builder, elem_index);
                self.on_list(Op::ListClear, segment);
            }
            _ => return false,
        }
        true
    }

    fn on_list(&mut self, op: Op, global: Id) -> Arg {
        let list = self.out.op(Op::Load, &[global.into()]);
        self.out.op(op, &[list])
    }

    /// Calls a primitive with the lists in these globals, and then so many operands.
    fn on_lists(&mut self, primitive: &str, globals: &[Id], operands: usize) -> Arg {
        let mut arguments: Vec<Arg> = globals.iter().map(|&global| self.out.op(Op::Load, &[global.into()])).collect();
        arguments.extend(self.pop_all(operands));
        self.out.primitive(primitive, &arguments)
    }
}
