//! Translates the machine operations of the shared lowering into Cranelift IR.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self, AbiParam, AliasRegionData, Block, BlockArg, ExtFuncData, ExternalName, FuncRef, InstBuilder, InstructionData,
    MemFlagsData, StackSlotData, StackSlotKind, UserExternalName, Value, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_entity::EntityRef;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use irtool_ir::{FuncId, Module, StmtId};
use irtool_runtime::native::Helper;
use irtool_runtime::store;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::declarations::{Callee, Declared};
use crate::lower::{Binary, CEmitter, Comparison, Edge, Emitter, Region, Ty, Unary, Unit};

const MAX_COMPARED_CASES: usize = 3;
/// The namespaces in which `cranelift_module` numbers an object's symbols.
const FUNCTIONS: u32 = 0;
const DATA: u32 = 1;
const SPARE: i32 = 8 * store::SPARE as i32;

fn clif_type(ty: Ty) -> ir::Type {
    match ty {
        Ty::Flag => types::I8,
        Ty::Word => types::I64,
        Ty::Float => types::F64,
        Ty::Half => types::I32,
        Ty::Single => types::F32,
    }
}

fn int_type(bytes: u64) -> ir::Type {
    ir::Type::int_with_byte_size(bytes as u16).expect("a width is a power of two")
}

pub(super) fn signature(call_conv: CallConv, params: &[Ty], result: Option<Ty>) -> ir::Signature {
    let abi = |types: &[Ty]| types.iter().map(|&ty| AbiParam::new(clif_type(ty))).collect();
    ir::Signature { params: abi(params), returns: abi(result.as_slice()), call_conv }
}

fn user_name(function: &mut ir::Function, namespace: u32, index: u32) -> ExternalName {
    ExternalName::user(function.declare_imported_user_function(UserExternalName { namespace, index }))
}

fn block_arguments(values: &[Value]) -> SmallVec<[BlockArg; 4]> {
    values.iter().map(|&value| value.into()).collect()
}

pub(super) struct ClifEmitter<'a> {
    builder: FunctionBuilder<'a>,
    module: &'a Module,
    declared: &'a Declared,
    imported: FxHashMap<Callee, FuncRef>,
    entry: Block,
    marks: bool,
}

impl<'a> ClifEmitter<'a> {
    /// Returns the shields that the function calls.
    pub fn build(
        function: &'a mut ir::Function,
        context: &'a mut FunctionBuilderContext,
        module: &'a Module,
        declared: &'a Declared,
        callee: Callee,
        marks: bool,
    ) -> Vec<Callee> {
        let mut builder = FunctionBuilder::new(function, context);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let mut emitter = ClifEmitter { builder, module, declared, imported: FxHashMap::default(), entry, marks };
        match callee {
            Callee::Unit(unit) => unit.lower(module, &mut emitter),
            Callee::Wrapper(wrapper) => wrapper.lower(module, &mut emitter),
            Callee::Helper(helper) | Callee::Shielded(helper) => {
                let params = emitter.params();
                let result = emitter.call_helper(helper, &params);
                emitter.leave_shield(params[0], result);
            }
            Callee::ShieldedIndirect(arity) => {
                let params = emitter.params();
                let result = emitter.call_indirect(params[arity], &params[..arity]);
                emitter.leave_shield(params[0], result);
            }
        }
        emitter.builder.seal_all_blocks();
        emitter.builder.finalize(declared.isa.frontend_config());
        let is_shield = |callee: &Callee| matches!(callee, Callee::Shielded(_) | Callee::ShieldedIndirect(_));
        emitter.imported.into_keys().filter(is_shield).collect()
    }

    fn leave_shield(&mut self, store: Value, result: Value) {
        self.store(Region::Runtime, result, store, SPARE);
        self.builder.ins().return_(&[]);
    }

    /// The first argument is the store, where the shield leaves its result.
    fn call_shield(&mut self, shield: Callee, arguments: &[Value]) -> Value {
        self.emit_call(shield, arguments);
        self.load(Ty::Word, Region::Runtime, arguments[0], SPARE)
    }

    fn is_cold(&self) -> bool {
        self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block))
    }

    fn flags(&mut self, region: Region) -> MemFlagsData {
        if region == Region::Constant {
            return MemFlagsData::trusted().with_readonly().with_can_move();
        }
        let regions = &mut self.builder.func.dfg.alias_regions;
        let user_id = region as u32;
        let alias = regions.get(user_id);
        let alias = alias
            .unwrap_or_else(|| regions.insert(AliasRegionData { user_id, description: format!("{region:?}").into() }));
        let flags = if region == Region::Memory { MemFlagsData::new().with_notrap() } else { MemFlagsData::trusted() };
        flags.with_alias_region(Some(alias))
    }

    fn emit_call(&mut self, callee: Callee, arguments: &[Value]) -> Option<Value> {
        let function = *self.imported.entry(callee).or_insert_with(|| {
            let signature = self.builder.import_signature(self.declared.signature(self.module, callee));
            let name = user_name(self.builder.func, FUNCTIONS, self.declared.ids[&callee].as_u32());
            let colocated = !matches!(callee, Callee::Helper(_));
            self.builder.import_function(ExtFuncData { name, signature, colocated, patchable: false })
        });
        let call = self.builder.ins().call(function, arguments);
        self.builder.inst_results(call).first().copied()
    }
}

impl Emitter for ClifEmitter<'_> {
    type Value = Value;
    type Block = Block;

    fn params(&mut self) -> SmallVec<[Value; 4]> {
        self.builder.block_params(self.entry).into()
    }

    fn mark(&mut self, statement: StmtId) {
        if self.marks {
            self.builder.set_srcloc(ir::SourceLoc::new(statement.index() as u32));
        }
    }

    fn block(&mut self, params: &[Ty], cold: bool) -> Block {
        let block = self.builder.create_block();
        params.iter().for_each(|&ty| _ = self.builder.append_block_param(block, clif_type(ty)));
        if cold {
            self.builder.set_cold_block(block);
        }
        block
    }

    fn enter(&mut self, block: Block) -> SmallVec<[Value; 4]> {
        self.builder.switch_to_block(block);
        self.builder.block_params(block).into()
    }

    fn jump(&mut self, (block, arguments): Edge<'_, Self>) {
        self.builder.ins().jump(block, &block_arguments(arguments));
    }

    fn branch(&mut self, condition: Value, yes: Edge<'_, Self>, no: Edge<'_, Self>) {
        self.builder.ins().brif(condition, yes.0, &block_arguments(yes.1), no.0, &block_arguments(no.1));
    }

    fn switch(&mut self, index: Value, cases: &[Block], default: Block) {
        // Cranelift would make a jump table even of two cases, which takes nine instructions.
        if cases.len() <= MAX_COMPARED_CASES {
            for (number, &case) in (0..).zip(cases) {
                let next = self.block(&[], false);
                let is_case = self.builder.ins().icmp_imm_u(IntCC::Equal, index, number);
                self.branch(is_case, (case, &[]), (next, &[]));
                self.enter(next);
            }
            return self.jump((default, &[]));
        }
        let mut switch = cranelift_frontend::Switch::new();
        (0..).zip(cases).for_each(|(index, &case)| switch.set_entry(index, case));
        switch.emit(&mut self.builder, index, default);
    }

    fn ret(&mut self, value: Value) {
        self.builder.ins().return_(&[value]);
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Value {
        match ty {
            Ty::Float => self.builder.ins().f64const(Ieee64::with_bits(bits)),
            Ty::Single => self.builder.ins().f32const(Ieee32::with_bits(bits as u32)),
            _ => self.builder.ins().iconst(clif_type(ty), bits as i64),
        }
    }

    fn unary(&mut self, op: Unary, a: Value) -> Value {
        let dfg = &self.builder.func.dfg;
        let from = dfg.value_type(a);
        let (origin, ins) = (dfg.value_def(a).inst().map(|inst| dfg.insts[inst]), self.builder.ins());
        match op {
            // Cranelift would not join the two, nor then the comparison to its branch.
            Unary::Not if let Some(InstructionData::FloatCompare { cond, args: [x, y], .. }) = origin => {
                ins.fcmp(cond.complement(), x, y)
            }
            Unary::Not => ins.icmp_imm_u(IntCC::Equal, a, 0),
            Unary::FloatNeg => ins.fneg(a),
            Unary::Abs => ins.fabs(a),
            Unary::Floor => ins.floor(a),
            Unary::Ceil => ins.ceil(a),
            Unary::Sqrt => ins.sqrt(a),
            Unary::FlagToWord => ins.uextend(types::I64, a),
            Unary::IntToFloat => ins.fcvt_from_sint(types::F64, a),
            Unary::FloatToInt => ins.fcvt_to_sint_sat(types::I64, a),
            Unary::BitsToFloat if from == types::I32 => ins.bitcast(types::F32, MemFlagsData::new(), a),
            Unary::BitsToFloat => ins.bitcast(types::F64, MemFlagsData::new(), a),
            Unary::FloatToBits => ins.bitcast(from.as_int(), MemFlagsData::new(), a),
            Unary::Trunc => ins.trunc(a),
            Unary::RoundEven => ins.nearest(a),
            Unary::LowHalf => ins.ireduce(types::I32, a),
            Unary::ZeroExtend => ins.uextend(types::I64, a),
            Unary::SignExtend(bits, ty) => {
                let low = if bits < from.bits() { ins.ireduce(int_type(u64::from(bits) / 8), a) } else { a };
                self.builder.ins().sextend(clif_type(ty), low)
            }
            Unary::Demote => ins.fdemote(types::F32, a),
            Unary::Promote => ins.fpromote(types::F64, a),
            Unary::LeadingZeros => ins.clz(a),
            Unary::TrailingZeros => ins.ctz(a),
            Unary::CountOnes => ins.popcnt(a),
        }
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            Binary::Add => ins.iadd(a, b),
            Binary::Sub => ins.isub(a, b),
            Binary::Mul => ins.imul(a, b),
            Binary::Div => ins.sdiv(a, b),
            Binary::Rem => ins.srem(a, b),
            Binary::DivUnsigned => ins.udiv(a, b),
            Binary::RemUnsigned => ins.urem(a, b),
            Binary::Xor => ins.bxor(a, b),
            Binary::Rotate => ins.rotl(a, b),
            Binary::Min => ins.fmin(a, b),
            Binary::Max => ins.fmax(a, b),
            Binary::And => ins.band(a, b),
            Binary::Or => ins.bor(a, b),
            Binary::ShiftLeft => ins.ishl(a, b),
            Binary::ShiftRight => ins.ushr(a, b),
            Binary::ShiftRightSigned => ins.sshr(a, b),
            Binary::FloatAdd => ins.fadd(a, b),
            Binary::FloatSub => ins.fsub(a, b),
            Binary::FloatMul => ins.fmul(a, b),
            Binary::FloatDiv => ins.fdiv(a, b),
            Binary::CopySign => ins.fcopysign(a, b),
        }
    }

    fn fused_multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        self.builder.ins().fma(a, b, c)
    }

    fn compare(&mut self, how: Comparison, a: Value, b: Value) -> Value {
        let (on_ints, on_floats) = match how {
            Comparison::Eq => (IntCC::Equal, FloatCC::Equal),
            Comparison::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            Comparison::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            Comparison::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Comparison::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            Comparison::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
            Comparison::Below => return self.builder.ins().icmp(IntCC::UnsignedLessThan, a, b),
            Comparison::NotBelow => return self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, a, b),
            Comparison::Ordered => return self.builder.ins().fcmp(FloatCC::Ordered, a, b),
        };
        match self.builder.func.dfg.value_type(a) {
            types::F64 | types::F32 => self.builder.ins().fcmp(on_floats, a, b),
            _ => self.builder.ins().icmp(on_ints, a, b),
        }
    }

    fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let dfg = &self.builder.func.dfg;
        let is_extreme = match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::FloatCompare { cond: FloatCC::LessThan, args, .. }) => {
                args == [if_true, if_false] || args == [if_false, if_true]
            }
            _ => false,
        };
        if !dfg.value_type(if_true).is_float() || is_extreme {
            return self.builder.ins().select(condition, if_true, if_false);
        }
        // On x86, Cranelift selects a float by a branch, unless it is a minimum or a maximum.
        let [if_true, if_false] = [if_true, if_false].map(|float| self.unary(Unary::FloatToBits, float));
        let bits = self.builder.ins().select(condition, if_true, if_false);
        self.unary(Unary::BitsToFloat, bits)
    }

    /// Cranelift has no copy that its optimiser keeps, but adding -0 changes no float. Words have no such operation.
    fn split_live_range(&mut self, value: Value) -> Value {
        if self.builder.func.dfg.value_type(value) != types::F64 {
            return value;
        }
        let zero = self.constant(Ty::Float, (-0.0_f64).to_bits());
        self.builder.ins().fadd(value, zero)
    }

    fn load(&mut self, ty: Ty, region: Region, base: Value, offset: i32) -> Value {
        let flags = self.flags(region);
        self.builder.ins().load(clif_type(ty), flags, base, offset)
    }

    fn load_unit(&mut self, base: Value, offset: i32) -> Value {
        let flags = self.flags(Region::Runtime);
        self.builder.ins().uload16(types::I64, flags, base, offset)
    }

    fn load_shared(&mut self, base: Value, offset: i32) -> Value {
        let offset = self.constant(Ty::Word, offset as u64);
        let address = self.builder.ins().iadd(base, offset);
        self.builder.ins().atomic_load(types::I64, MemFlagsData::trusted(), address)
    }

    fn store(&mut self, region: Region, value: Value, base: Value, offset: i32) {
        let flags = self.flags(region);
        self.builder.ins().store(flags, value, base, offset);
    }

    fn load_bytes(&mut self, ty: Ty, width: u64, base: Value, index: Value) -> Value {
        let (flags, address, typ) = (self.flags(Region::Memory), self.builder.ins().iadd(base, index), clif_type(ty));
        match width {
            _ if width == u64::from(typ.bytes()) => self.builder.ins().load(typ, flags, address, 0),
            1 => self.builder.ins().uload8(typ, flags, address, 0),
            2 => self.builder.ins().uload16(typ, flags, address, 0),
            _ => self.builder.ins().uload32(flags, address, 0),
        }
    }

    fn store_bytes(&mut self, value: Value, width: u64, base: Value, index: Value) {
        let (flags, address) = (self.flags(Region::Memory), self.builder.ins().iadd(base, index));
        let is_whole = width == u64::from(self.builder.func.dfg.value_type(value).bytes());
        let value = if is_whole { value } else { self.builder.ins().ireduce(int_type(width), value) };
        self.builder.ins().store(flags, value, address, 0);
    }

    fn reserve_stack(&mut self, words: usize) -> Value {
        let slot =
            self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8 * words as u32, 3));
        self.builder.ins().stack_addr(types::I64, slot, 0)
    }

    fn stack_pointer(&mut self) -> Value {
        self.builder.ins().get_stack_pointer(types::I64)
    }

    fn call(&mut self, function: FuncId, arguments: &[Value]) -> Value {
        self.emit_call(Callee::Unit(Unit::Body(function)), arguments).expect("every function has a result")
    }

    fn call_helper(&mut self, helper: Helper, arguments: &[Value]) -> Value {
        if self.is_cold() {
            return self.call_shield(Callee::Shielded(helper), arguments);
        }
        self.emit_call(Callee::Helper(helper), arguments).expect("every helper has a result")
    }

    fn call_indirect(&mut self, address: Value, arguments: &[Value]) -> Value {
        if self.is_cold() {
            return self.call_shield(Callee::ShieldedIndirect(arguments.len()), &[arguments, &[address]].concat());
        }
        let params = vec![Ty::Word; arguments.len()];
        let signature = signature(self.declared.isa.default_call_conv(), &params, Some(Ty::Word));
        let signature = self.builder.import_signature(signature);
        let call = self.builder.ins().call_indirect(signature, address, arguments);
        self.builder.inst_results(call)[0]
    }
}

impl CEmitter for ClifEmitter<'_> {
    fn table(&mut self) -> Value {
        let name = user_name(self.builder.func, DATA, self.declared.table.expect("a wrapper has a table").as_u32());
        let symbol = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false };
        let symbol = self.builder.create_global_value(symbol);
        self.builder.ins().symbol_value(types::I64, symbol)
    }

    fn call_c(&mut self, symbol: &str, arguments: &[Value], result: Ty) -> Value {
        let mut signature = signature(self.declared.isa.default_call_conv(), &[], Some(result));
        signature.params.extend(arguments.iter().map(|&value| AbiParam::new(self.builder.func.dfg.value_type(value))));
        let signature = self.builder.import_signature(signature);
        let name = user_name(self.builder.func, FUNCTIONS, self.declared.c_functions[symbol].as_u32());
        let function =
            self.builder.import_function(ExtFuncData { name, signature, colocated: false, patchable: false });
        let call = self.builder.ins().call(function, arguments);
        self.builder.inst_results(call)[0]
    }
}
