//! Cranelift code that counts its own work, for profiling.
//!
//! An IR statement does not say whether its native code takes the inline fast path or calls the runtime. So the counters
//! go into the Cranelift IR, after the shared lowering: each block counts its executions, and a table says which
//! statements and which calls of the runtime the block holds. The counts depend on neither the clock nor the processor.
//!
//! The counters are reached by their addresses, so this code must not outlive the process that has compiled it.

use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, ExternalName, InstBuilder, InstructionData, MemFlagsData, Opcode, types};
use cranelift_entity::EntityRef;
use irtool_ir::{FuncId, Function, Module, Op, StmtId};
use irtool_runtime::native::Helper;
use irtool_runtime::{Executable, store};
use rustc_hash::FxHashMap;

use super::Cranelift;
use super::declarations::{Callee, Declared};
use crate::{Backend, Listing, Settings};

/// The Cranelift back end, with counters in its code. It is for one module, and one run of that.
pub struct Metered(Arc<Meter>);

/// What the native code of one statement has done.
#[derive(Clone, Debug, Default)]
pub struct Metering {
    /// How often the statement has run.
    pub runs: u64,
    /// The machine operations of its inline code.
    pub operations: u64,
    /// How often it has called each function of the runtime.
    pub helpers: Vec<(Helper, u64)>,
}

impl Metered {
    /// The machine operations that a call of the runtime or of an extern counts as.
    pub const CALL_COST: u64 = 60;

    /// Once the code has executed `fuel` machine operations, it stops at the next safepoint as if it were interrupted.
    pub fn with_fuel(fuel: u64) -> Metered {
        let fuel = AtomicI64::new(fuel.try_into().unwrap_or(i64::MAX));
        Metered(Arc::new(Meter { fuel, sink: AtomicU64::new(0), functions: Mutex::default() }))
    }

    pub fn is_out_of_fuel(&self) -> bool {
        self.0.fuel.load(Relaxed) < 0
    }

    /// The counts so far. A statement that has no code or has not run is left out.
    pub fn read(&self) -> FxHashMap<(FuncId, StmtId), Metering> {
        let mut found: FxHashMap<(FuncId, StmtId), Metering> = FxHashMap::default();
        for function in self.0.functions.lock().expect("no thread panics with the lock").iter() {
            for (parts, count) in function.blocks.iter().zip(&function.counts) {
                let count = count.load(Relaxed);
                for part in parts.iter().filter(|_| count > 0) {
                    // The lowering emits first the block in which a statement's code starts.
                    let first = || Metering { runs: count, ..Metering::default() };
                    let metering = found.entry((function.id, part.statement)).or_insert_with(first);
                    metering.operations += count * part.operations;
                    metering.helpers.extend(part.helpers.iter().map(|&helper| (helper, count)));
                }
            }
        }
        found
    }
}

impl Backend for Metered {
    fn name(&self) -> &'static str {
        Cranelift.name()
    }

    fn needs_flat(&self) -> bool {
        true
    }

    #[allow(unsafe_code)]
    fn compile(&self, module: &Rc<Module>, settings: &Settings) -> Result<Box<dyn Executable>> {
        let artifact = super::emit(module, settings, Some(self.0.clone()))?;
        // SAFETY: it has just been emitted, and the counters that it writes live as long as it does.
        let code = unsafe { artifact.load() }.map_err(|reason| anyhow::anyhow!(reason))?;
        Ok(Box::new(code.keeping(self.0.clone())))
    }

    fn list(&self, module: &Module, level: u8, listing: Listing) -> Result<String> {
        Cranelift.list(module, level, listing)
    }
}

/// The memory that metered code writes.
pub(super) struct Meter {
    fuel: AtomicI64,
    /// While there is fuel, the store that would interrupt the run goes here, so that the test needs no branch.
    sink: AtomicU64,
    functions: Mutex<Vec<MeteredFunction>>,
}

struct MeteredFunction {
    id: FuncId,
    /// The contents of each Cranelift block.
    blocks: Vec<Vec<Part>>,
    /// The executions of each of those blocks.
    counts: Box<[AtomicU64]>,
}

/// The code that one statement has in one Cranelift block.
struct Part {
    statement: StmtId,
    operations: u64,
    helpers: Vec<Helper>,
    /// Its calls of helpers and of externs.
    calls: u64,
}

impl Meter {
    /// Adds the counters to the code of a function. Each instruction must be marked with its statement.
    pub fn instrument(&self, code: &mut ir::Function, function: &Function, declared: &Declared) {
        let blocks: Vec<ir::Block> = code.layout.blocks().collect();
        let contents: Vec<Vec<Part>> = blocks.iter().map(|&block| parts_of(code, block, function, declared)).collect();
        let counts: Box<[AtomicU64]> = blocks.iter().map(|_| AtomicU64::new(0)).collect();
        let store = code.dfg.block_params(blocks[0])[0];

        for ((&block, parts), count) in blocks.iter().zip(&contents).zip(&counts) {
            let is_cold = code.layout.is_cold(block);
            let mut cursor = FuncCursor::new(code).at_first_inst(block);
            // The landing pads of a trap are cold blocks, and their work is no part of the program's.
            let step =
                if is_cold { one_unless_trapped(&mut cursor, store) } else { cursor.ins().iconst(types::I64, 1) };
            add_to(&mut cursor, count.as_ptr(), step);

            let cost: u64 = parts.iter().map(|part| part.operations + part.calls * Metered::CALL_COST).sum();
            let charge = cursor.ins().iconst(types::I64, -(cost as i64));
            let fuel = add_to(&mut cursor, self.fuel.as_ptr(), charge);
            let is_safepoint = |part: &Part| {
                matches!(function[part.statement].as_op(), Some((Op::Poll | Op::Stopping | Op::Overdue, _)))
            };
            if block == blocks[0] || parts.iter().any(is_safepoint) {
                self.interrupt_if_negative(&mut cursor, fuel, store);
            }
        }
        let metered = MeteredFunction { id: function.id, blocks: contents, counts };
        self.functions.lock().expect("no thread panics with the lock").push(metered);
    }

    fn interrupt_if_negative(&self, cursor: &mut FuncCursor<'_>, fuel: ir::Value, store: ir::Value) {
        let zero = cursor.ins().iconst(types::I64, 0);
        let is_spent = cursor.ins().icmp(IntCC::SignedLessThan, fuel, zero);
        let sink = address_of(cursor, self.sink.as_ptr());
        let interrupted = cursor.ins().iconst(types::I64, store::INTERRUPTED as i64);
        for word in [store::STACK_LIMIT, store::TURN_LIMIT] {
            let offset = cursor.ins().iconst(types::I64, 8 * word as i64);
            let limit = cursor.ins().iadd(store, offset);
            let target = cursor.ins().select(is_spent, limit, sink);
            cursor.ins().store(MemFlagsData::trusted(), interrupted, target, 0);
        }
    }
}

fn address_of<T>(cursor: &mut FuncCursor<'_>, word: *mut T) -> ir::Value {
    cursor.ins().iconst(types::I64, word.expose_provenance() as i64)
}

/// Adds to a word of memory, and returns the sum.
fn add_to<T>(cursor: &mut FuncCursor<'_>, word: *mut T, amount: ir::Value) -> ir::Value {
    let address = address_of(cursor, word);
    let old = cursor.ins().load(types::I64, MemFlagsData::trusted(), address, 0);
    let new = cursor.ins().iadd(old, amount);
    cursor.ins().store(MemFlagsData::trusted(), new, address, 0);
    new
}

fn one_unless_trapped(cursor: &mut FuncCursor<'_>, store: ir::Value) -> ir::Value {
    let trapped = cursor.ins().load(types::I64, MemFlagsData::trusted(), store, 8 * store::TRAPPED as i32);
    let zero = cursor.ins().iconst(types::I64, 0);
    let is_running = cursor.ins().icmp(IntCC::Equal, trapped, zero);
    cursor.ins().uextend(types::I64, is_running)
}

fn parts_of(code: &ir::Function, block: ir::Block, function: &Function, declared: &Declared) -> Vec<Part> {
    let mut parts: Vec<Part> = Vec::new();
    for instruction in code.layout.block_insts(block) {
        let statement = match code.srcloc(instruction) {
            // The prologue has no statement of its own.
            mark if mark.is_default() => function.first_after_phis(function.entry()),
            mark => StmtId::new(mark.bits() as usize),
        };
        if parts.last().is_none_or(|part| part.statement != statement) {
            parts.push(Part { statement, operations: 0, helpers: Vec::new(), calls: 0 });
        }
        let part = parts.last_mut().expect("one has been pushed");
        let data = &code.dfg.insts[instruction];
        // A constant is mostly an immediate operand, and a jump mostly falls through.
        part.operations +=
            u64::from(!matches!(data.opcode(), Opcode::Iconst | Opcode::F32const | Opcode::F64const | Opcode::Jump));
        match callee_of(code, data, declared) {
            Some(Callee::Helper(helper) | Callee::Shielded(helper)) => {
                part.helpers.push(helper);
                part.calls += 1;
            }
            Some(Callee::ShieldedIndirect(_)) => part.calls += 1,
            Some(Callee::Unit(_) | Callee::Wrapper(_)) => {}
            None => part.calls += u64::from(data.opcode() == Opcode::CallIndirect),
        }
    }
    parts
}

fn callee_of(code: &ir::Function, data: &InstructionData, declared: &Declared) -> Option<Callee> {
    let &InstructionData::Call { func_ref, .. } = data else { return None };
    let ExternalName::User(name) = code.dfg.ext_funcs[func_ref].name else { return None };
    let id = cranelift_module::FuncId::from_u32(code.params.user_named_funcs()[name].index);
    declared.callees.get(&id).copied()
}
