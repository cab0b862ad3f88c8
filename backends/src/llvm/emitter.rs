//! Translates the machine operations of the shared lowering into LLVM IR.
//!
//! LLVM's builder fails only if it is misused. That would be a bug here and not bad input, so its results are unwrapped.

use inkwell::attributes::AttributeLoc;
use inkwell::basic_block::BasicBlock;
use inkwell::builder::Builder;
use inkwell::context::Context;
use inkwell::intrinsics::Intrinsic;
use inkwell::types::{BasicType, BasicTypeEnum, IntType};
use inkwell::values::{
    BasicMetadataValueEnum, BasicValue, BasicValueEnum, FunctionValue, InstructionOpcode, InstructionValue,
    MetadataValue, PhiValue, PointerValue,
};
use inkwell::{AddressSpace, AtomicOrdering, FloatPredicate, IntPredicate};
use irtool_ir::{FuncId, StmtId};
use irtool_runtime::native::Helper;
use irtool_runtime::store;
use smallvec::SmallVec;

use super::declarations::{Declared, flag, llvm_type};
use crate::lower::{Binary, CEmitter, Comparison, Edge, Emitter, Region, Ty, Unary, Unit};

/// The size of the words that every store starts with, which hold the base and the bounds of the linear memory.
const CONTROL_BYTES: i32 = 8 * store::FIRST_VALUE as i32;

struct Block<'c> {
    native: BasicBlock<'c>,
    phis: SmallVec<[PhiValue<'c>; 2]>,
    cold: bool,
}

pub(super) struct LlvmEmitter<'d, 'm, 'c> {
    declared: &'d Declared<'m, 'c>,
    context: &'c Context,
    builder: Builder<'c>,
    function: FunctionValue<'c>,
    blocks: Vec<Block<'c>>,
    current: BasicBlock<'c>,
}

impl<'d, 'm, 'c> LlvmEmitter<'d, 'm, 'c> {
    pub fn new(declared: &'d Declared<'m, 'c>, function: FunctionValue<'c>, is_hasty: bool) -> Self {
        let context = declared.context;
        if is_hasty {
            function.add_attribute(AttributeLoc::Function, flag(context, "optnone"));
        }
        let (builder, current) = (context.create_builder(), context.append_basic_block(function, ""));
        builder.position_at_end(current);
        declared.lines.iter().for_each(|lines| builder.set_current_debug_location(lines.of(function, None)));
        LlvmEmitter { declared, context, builder, function, blocks: Vec::new(), current }
    }

    /// Feeds the phis of an edge's block, and gives that block.
    fn connect(&self, (block, arguments): Edge<'_, Self>) -> BasicBlock<'c> {
        let block = &self.blocks[block];
        block.phis.iter().zip(arguments).for_each(|(phi, argument)| phi.add_incoming(&[(argument, self.current)]));
        block.native
    }

    fn emit_call(&self, function: FunctionValue<'c>, arguments: &[BasicValueEnum<'c>]) -> BasicValueEnum<'c> {
        let arguments: SmallVec<[BasicMetadataValueEnum<'c>; 4]> =
            arguments.iter().map(|&value| value.into()).collect();
        let call = self.builder.build_call(function, &arguments, "").unwrap();
        call.set_call_convention(function.get_call_conventions());
        call.try_as_basic_value().unwrap_basic()
    }

    fn intrinsic(
        &self,
        name: &str,
        overloads: &[BasicTypeEnum<'c>],
        arguments: &[BasicValueEnum<'c>],
    ) -> BasicValueEnum<'c> {
        let function = Intrinsic::find(name).and_then(|found| found.get_declaration(self.declared.native, overloads));
        self.emit_call(function.expect("LLVM 19 has this intrinsic"), arguments)
    }

    /// Calls an intrinsic that is overloaded on the type of its first argument.
    fn overloaded(&self, name: &str, arguments: &[BasicValueEnum<'c>]) -> BasicValueEnum<'c> {
        self.intrinsic(name, &[arguments[0].get_type()], arguments)
    }

    fn pointer(&self, base: BasicValueEnum<'c>, offset: i32) -> PointerValue<'c> {
        self.indexed(base, self.context.i64_type().const_int(offset as u64, true).into())
    }

    #[allow(unsafe_code)]
    fn indexed(&self, base: BasicValueEnum<'c>, index: BasicValueEnum<'c>) -> PointerValue<'c> {
        let pointer = self.context.ptr_type(AddressSpace::default());
        let pointer = self.builder.build_int_to_ptr(base.into_int_value(), pointer, "").unwrap();
        if let Some(conversion) = pointer.as_instruction().filter(|_| self.is_store(base)) {
            let bytes = self.context.i64_type().const_int(CONTROL_BYTES as u64, false);
            self.annotate(conversion, "dereferenceable", self.context.metadata_node(&[bytes.into()]));
        }
        // SAFETY: one index is right for a plain byte.
        unsafe { self.builder.build_gep(self.context.i8_type(), pointer, &[index.into_int_value()], "") }.unwrap()
    }

    fn is_store(&self, base: BasicValueEnum<'c>) -> bool {
        self.function.get_first_param() == Some(base) && !self.declared.is_wrapper(self.function)
    }

    fn int_type(&self, bytes: u64) -> IntType<'c> {
        let context = self.context;
        [context.i8_type(), context.i16_type(), context.i32_type(), context.i64_type()][bytes.ilog2() as usize]
    }

    /// Truncates an integer, or extends it, to a type.
    fn resize(&self, integer: BasicValueEnum<'c>, typ: IntType<'c>, is_signed: bool) -> BasicValueEnum<'c> {
        self.builder.build_int_cast_sign_flag(integer.into_int_value(), typ, is_signed, "").unwrap().into()
    }

    /// A shift by more than the width would be poison. The code generator drops the mask where hardware has it.
    fn shift_count(&self, count: BasicValueEnum<'c>) -> BasicValueEnum<'c> {
        let typ = count.into_int_value().get_type();
        let mask = typ.const_int(u64::from(typ.get_bit_width() - 1), false);
        self.builder.build_and(count.into_int_value(), mask, "").unwrap().into()
    }

    fn in_linear_memory(&self, access: InstructionValue<'c>) {
        access.set_alignment(1).unwrap();
        self.place_in(access, Region::Memory);
    }

    fn annotate(&self, instruction: InstructionValue<'c>, kind: &str, node: MetadataValue<'c>) {
        instruction.set_metadata(node, self.context.get_kind_id(kind)).unwrap();
    }

    /// Tells alias analysis that each region is a type of its own.
    fn place_in(&self, access: InstructionValue<'c>, region: Region) {
        let context = self.context;
        if region == Region::Constant {
            return self.annotate(access, "invariant.load", context.metadata_node(&[]));
        }
        let (root, zero) =
            (context.metadata_node(&[context.metadata_string("irtool").into()]), context.i64_type().const_zero());
        let typ =
            context.metadata_node(&[context.metadata_string(&format!("{region:?}")).into(), root.into(), zero.into()]);
        self.annotate(access, "tbaa", context.metadata_node(&[typ.into(), typ.into(), zero.into()]));
    }

    fn emit_load(
        &self,
        typ: BasicTypeEnum<'c>,
        base: BasicValueEnum<'c>,
        offset: i32,
    ) -> (BasicValueEnum<'c>, InstructionValue<'c>) {
        let value = self.builder.build_load(typ, self.pointer(base, offset), "").unwrap();
        (value, value.as_instruction_value().expect("a load is never folded"))
    }

    fn cast(&self, opcode: InstructionOpcode, value: BasicValueEnum<'c>, to: Ty) -> BasicValueEnum<'c> {
        self.builder.build_cast(opcode, value, llvm_type(self.context, to), "").unwrap()
    }

    /// LLVM's saturating conversion tests the range each time. On x86 the plain one gives the least integer for
    /// whatever does not fit, so only that result needs a second look.
    fn float_to_int(&mut self, number: BasicValueEnum<'c>) -> BasicValueEnum<'c> {
        let types = [self.context.i64_type().into(), self.context.f64_type().into()];
        if !cfg!(target_arch = "x86_64") {
            return self.intrinsic("llvm.fptosi.sat", &types, &[number]);
        }
        let (vector, first) = (self.context.f64_type().vec_type(2).get_poison(), self.context.i32_type().const_zero());
        let vector = self.builder.build_insert_element(vector, number, first, "").unwrap();
        let quick = self.intrinsic("llvm.x86.sse2.cvttsd2si64", &[], &[vector.into()]);
        let least = self.constant(Ty::Word, i64::MIN as u64);
        let fits = self.compare(Comparison::Ne, quick, least);
        let (slow, join) = (self.block(&[], true), self.block(&[Ty::Word], false));
        self.branch(fits, (join, &[quick]), (slow, &[]));
        self.enter(slow);
        let saturated = self.intrinsic("llvm.fptosi.sat", &types, &[number]);
        self.jump((join, &[saturated]));
        self.enter(join)[0]
    }
}

impl<'c> Emitter for LlvmEmitter<'_, '_, 'c> {
    type Value = BasicValueEnum<'c>;
    type Block = usize;

    fn params(&mut self) -> SmallVec<[Self::Value; 4]> {
        self.function.get_param_iter().collect()
    }

    fn mark(&mut self, statement: StmtId) {
        if let Some(lines) = &self.declared.lines {
            self.builder.set_current_debug_location(lines.of(self.function, Some(statement)));
        }
    }

    fn block(&mut self, params: &[Ty], cold: bool) -> usize {
        let native = self.context.append_basic_block(self.function, "");
        self.builder.position_at_end(native);
        let phis = params.iter().map(|&ty| self.builder.build_phi(llvm_type(self.context, ty), "").unwrap()).collect();
        self.builder.position_at_end(self.current);
        self.blocks.push(Block { native, phis, cold });
        self.blocks.len() - 1
    }

    fn enter(&mut self, block: usize) -> SmallVec<[Self::Value; 4]> {
        self.current = self.blocks[block].native;
        self.builder.position_at_end(self.current);
        self.blocks[block].phis.iter().map(|phi| phi.as_basic_value()).collect()
    }

    fn jump(&mut self, to: Edge<'_, Self>) {
        self.builder.build_unconditional_branch(self.connect(to)).unwrap();
    }

    fn branch(&mut self, condition: Self::Value, yes: Edge<'_, Self>, no: Edge<'_, Self>) {
        let branch = self
            .builder
            .build_conditional_branch(condition.into_int_value(), self.connect(yes), self.connect(no))
            .unwrap();
        let cold = [yes.0, no.0].map(|block| self.blocks[block].cold);
        if cold[0] != cold[1] {
            let [yes, no] =
                cold.map(|cold| self.context.i32_type().const_int(if cold { 1 } else { 2000 }, false).into());
            self.annotate(
                branch,
                "prof",
                self.context.metadata_node(&[self.context.metadata_string("branch_weights").into(), yes, no]),
            );
        }
    }

    fn switch(&mut self, index: Self::Value, cases: &[usize], default: usize) {
        let case = |(number, &block): (u64, &usize)| {
            (self.context.i64_type().const_int(number, false), self.blocks[block].native)
        };
        let cases: Vec<_> = (0..).zip(cases).map(case).collect();
        self.builder.build_switch(index.into_int_value(), self.blocks[default].native, &cases).unwrap();
    }

    fn ret(&mut self, value: Self::Value) {
        self.builder.build_return(Some(&value)).unwrap();
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> Self::Value {
        match ty {
            Ty::Float => self.context.f64_type().const_float(f64::from_bits(bits)).into(),
            Ty::Single => self.context.f32_type().const_float(f32::from_bits(bits as u32).into()).into(),
            _ => llvm_type(self.context, ty).into_int_type().const_int(bits, false).into(),
        }
    }

    fn unary(&mut self, op: Unary, a: Self::Value) -> Self::Value {
        let is_narrow = [Ty::Half, Ty::Single].iter().any(|&ty| a.get_type() == llvm_type(self.context, ty));
        let zero_is_defined = self.constant(Ty::Flag, 0);
        match op {
            Unary::Not => self.builder.build_not(a.into_int_value(), "").unwrap().into(),
            Unary::FloatNeg => self.builder.build_float_neg(a.into_float_value(), "").unwrap().into(),
            Unary::Abs => self.overloaded("llvm.fabs", &[a]),
            Unary::Floor => self.overloaded("llvm.floor", &[a]),
            Unary::Ceil => self.overloaded("llvm.ceil", &[a]),
            Unary::Sqrt => self.overloaded("llvm.sqrt", &[a]),
            Unary::FlagToWord => self.cast(InstructionOpcode::ZExt, a, Ty::Word),
            Unary::IntToFloat => self.cast(InstructionOpcode::SIToFP, a, Ty::Float),
            Unary::FloatToInt => self.float_to_int(a),
            Unary::BitsToFloat if is_narrow => self.cast(InstructionOpcode::BitCast, a, Ty::Single),
            Unary::BitsToFloat => self.cast(InstructionOpcode::BitCast, a, Ty::Float),
            Unary::FloatToBits if is_narrow => self.cast(InstructionOpcode::BitCast, a, Ty::Half),
            Unary::FloatToBits => self.cast(InstructionOpcode::BitCast, a, Ty::Word),
            Unary::Trunc => self.overloaded("llvm.trunc", &[a]),
            Unary::RoundEven => self.overloaded("llvm.roundeven", &[a]),
            Unary::LowHalf => self.cast(InstructionOpcode::Trunc, a, Ty::Half),
            Unary::ZeroExtend => self.cast(InstructionOpcode::ZExt, a, Ty::Word),
            Unary::SignExtend(bits, ty) => {
                let low = self.resize(a, self.int_type(u64::from(bits) / 8), true);
                self.cast(InstructionOpcode::SExt, low, ty)
            }
            Unary::Demote => self.cast(InstructionOpcode::FPTrunc, a, Ty::Single),
            Unary::Promote => self.cast(InstructionOpcode::FPExt, a, Ty::Float),
            Unary::LeadingZeros => self.overloaded("llvm.ctlz", &[a, zero_is_defined]),
            Unary::TrailingZeros => self.overloaded("llvm.cttz", &[a, zero_is_defined]),
            Unary::CountOnes => self.overloaded("llvm.ctpop", &[a]),
        }
    }

    fn binary(&mut self, op: Binary, a: Self::Value, b: Self::Value) -> Self::Value {
        let opcode = match op {
            Binary::Add => InstructionOpcode::Add,
            Binary::Sub => InstructionOpcode::Sub,
            Binary::Mul => InstructionOpcode::Mul,
            Binary::Div => InstructionOpcode::SDiv,
            Binary::Rem => InstructionOpcode::SRem,
            Binary::DivUnsigned => InstructionOpcode::UDiv,
            Binary::RemUnsigned => InstructionOpcode::URem,
            Binary::Xor => InstructionOpcode::Xor,
            Binary::And => InstructionOpcode::And,
            Binary::Or => InstructionOpcode::Or,
            Binary::ShiftLeft => InstructionOpcode::Shl,
            Binary::ShiftRight => InstructionOpcode::LShr,
            Binary::ShiftRightSigned => InstructionOpcode::AShr,
            Binary::FloatAdd => InstructionOpcode::FAdd,
            Binary::FloatSub => InstructionOpcode::FSub,
            Binary::FloatMul => InstructionOpcode::FMul,
            Binary::FloatDiv => InstructionOpcode::FDiv,
            Binary::CopySign => return self.overloaded("llvm.copysign", &[a, b]),
            Binary::Min => return self.overloaded("llvm.minimum", &[a, b]),
            Binary::Max => return self.overloaded("llvm.maximum", &[a, b]),
            Binary::Rotate => return self.overloaded("llvm.fshl", &[a, a, b]),
        };
        let is_shift = matches!(op, Binary::ShiftLeft | Binary::ShiftRight | Binary::ShiftRightSigned);
        let b = if is_shift { self.shift_count(b) } else { b };
        self.builder.build_binop(opcode, a, b, "").unwrap()
    }

    fn fused_multiply_add(&mut self, a: Self::Value, b: Self::Value, c: Self::Value) -> Self::Value {
        self.overloaded("llvm.fma", &[a, b, c])
    }

    fn compare(&mut self, how: Comparison, a: Self::Value, b: Self::Value) -> Self::Value {
        let (on_ints, on_floats) = match how {
            Comparison::Eq => (IntPredicate::EQ, FloatPredicate::OEQ),
            Comparison::Ne => (IntPredicate::NE, FloatPredicate::UNE),
            Comparison::Lt => (IntPredicate::SLT, FloatPredicate::OLT),
            Comparison::Le => (IntPredicate::SLE, FloatPredicate::OLE),
            Comparison::Gt => (IntPredicate::SGT, FloatPredicate::OGT),
            Comparison::Ge => (IntPredicate::SGE, FloatPredicate::OGE),
            // Each of these is for only one of the two.
            Comparison::Below | Comparison::Ordered => (IntPredicate::ULT, FloatPredicate::ORD),
            Comparison::NotBelow => (IntPredicate::UGE, FloatPredicate::UGE),
        };
        let flag = match a {
            BasicValueEnum::FloatValue(a) => self.builder.build_float_compare(on_floats, a, b.into_float_value(), ""),
            _ => self.builder.build_int_compare(on_ints, a.into_int_value(), b.into_int_value(), ""),
        };
        flag.unwrap().into()
    }

    fn select(&mut self, condition: Self::Value, if_true: Self::Value, if_false: Self::Value) -> Self::Value {
        self.builder.build_select(condition.into_int_value(), if_true, if_false, "").unwrap()
    }

    fn load(&mut self, ty: Ty, region: Region, base: Self::Value, offset: i32) -> Self::Value {
        let (value, load) = self.emit_load(llvm_type(self.context, ty), base, offset);
        self.place_in(load, region);
        // LLVM hoists a load above a branch only if it knows the address to be valid and aligned, and it cannot be told
        // the alignment of a converted integer.
        if self.is_store(base) && offset < CONTROL_BYTES {
            load.set_alignment(1).unwrap();
        }
        value
    }

    fn load_unit(&mut self, base: Self::Value, offset: i32) -> Self::Value {
        let (unit, load) = self.emit_load(self.context.i16_type().into(), base, offset);
        self.place_in(load, Region::Runtime);
        self.cast(InstructionOpcode::ZExt, unit, Ty::Word)
    }

    fn load_shared(&mut self, base: Self::Value, offset: i32) -> Self::Value {
        let (value, load) = self.emit_load(llvm_type(self.context, Ty::Word), base, offset);
        load.set_atomic_ordering(AtomicOrdering::Monotonic).unwrap();
        self.place_in(load, Region::Runtime);
        value
    }

    fn store(&mut self, region: Region, value: Self::Value, base: Self::Value, offset: i32) {
        self.place_in(self.builder.build_store(self.pointer(base, offset), value).unwrap(), region);
    }

    fn load_bytes(&mut self, ty: Ty, width: u64, base: Self::Value, index: Self::Value) -> Self::Value {
        let wanted = llvm_type(self.context, ty);
        let loaded = if wanted.is_int_type() { self.int_type(width).into() } else { wanted };
        let value = self.builder.build_load(loaded, self.indexed(base, index), "").unwrap();
        self.in_linear_memory(value.as_instruction_value().expect("a load is never folded"));
        if loaded == wanted { value } else { self.cast(InstructionOpcode::ZExt, value, ty) }
    }

    fn store_bytes(&mut self, value: Self::Value, width: u64, base: Self::Value, index: Self::Value) {
        let value = if value.is_int_value() { self.resize(value, self.int_type(width), false) } else { value };
        self.in_linear_memory(self.builder.build_store(self.indexed(base, index), value).unwrap());
    }

    fn reserve_stack(&mut self, words: usize) -> Self::Value {
        let array = self.builder.build_alloca(self.context.i64_type().array_type(words as u32), "").unwrap();
        self.cast(InstructionOpcode::PtrToInt, array.into(), Ty::Word)
    }

    fn stack_pointer(&mut self) -> Self::Value {
        let pointer = self.intrinsic("llvm.stacksave", &[self.context.ptr_type(AddressSpace::default()).into()], &[]);
        self.cast(InstructionOpcode::PtrToInt, pointer, Ty::Word)
    }

    fn call(&mut self, function: FuncId, arguments: &[Self::Value]) -> Self::Value {
        self.emit_call(self.declared.units[&Unit::Body(function)], arguments)
    }

    fn call_helper(&mut self, helper: Helper, arguments: &[Self::Value]) -> Self::Value {
        self.emit_call(self.declared.helpers[&helper], arguments)
    }

    fn confine_call(&mut self, result: Self::Value, region: Region) {
        self.place_in(result.as_instruction_value().expect("a call is never folded"), region);
    }

    fn call_indirect(&mut self, address: Self::Value, arguments: &[Self::Value]) -> Self::Value {
        let word = self.context.i64_type();
        let signature = word.fn_type(&vec![word.into(); arguments.len()], false);
        let arguments: Vec<BasicMetadataValueEnum<'c>> = arguments.iter().map(|&value| value.into()).collect();
        let call = self.builder.build_indirect_call(signature, self.pointer(address, 0), &arguments, "").unwrap();
        call.add_attribute(AttributeLoc::Function, flag(self.context, "nounwind"));
        call.try_as_basic_value().unwrap_basic()
    }
}

impl CEmitter for LlvmEmitter<'_, '_, '_> {
    fn table(&mut self) -> Self::Value {
        let table = self.declared.table.expect("a wrapper has a table");
        self.cast(InstructionOpcode::PtrToInt, table.as_pointer_value().into(), Ty::Word)
    }

    fn call_c(&mut self, symbol: &str, arguments: &[Self::Value], result: Ty) -> Self::Value {
        let params: Vec<_> = arguments.iter().map(|value| value.get_type().into()).collect();
        let signature = llvm_type(self.context, result).fn_type(&params, false);
        let native = self.declared.native;
        let function = native.get_function(symbol).unwrap_or_else(|| native.add_function(symbol, signature, None));
        self.emit_call(function, arguments)
    }
}
