//! A back end from outside, which has only the public lowering. It lists the machine operations as text.

use std::fmt::Arguments;

use irtool::backends::lower::{Binary, Comparison, Edge, Emitter, Region, Ty, Unary, Unit, Values};
use irtool::ir::FuncId;
use irtool::runtime::native::Helper;

use crate::support::parse;

/// Values and blocks are numbers.
#[derive(Default)]
struct Lister {
    lines: Vec<String>,
    params: Vec<usize>,
    block_params: Vec<Vec<usize>>,
    value_count: usize,
}

impl Lister {
    fn new_values(&mut self, count: usize) -> Vec<usize> {
        self.value_count += count;
        (self.value_count - count..self.value_count).collect()
    }

    fn emit(&mut self, operation: Arguments<'_>) {
        self.lines.push(operation.to_string());
    }

    fn define(&mut self, operation: Arguments<'_>) -> usize {
        let value = self.new_values(1)[0];
        self.emit(format_args!("v{value} = {operation}"));
        value
    }
}

impl Emitter for Lister {
    type Value = usize;
    type Block = usize;

    fn params(&mut self) -> Values<Self> {
        self.params.iter().copied().collect()
    }

    fn block(&mut self, params: &[Ty], _cold: bool) -> usize {
        let params = self.new_values(params.len());
        self.block_params.push(params);
        self.block_params.len() - 1
    }

    fn enter(&mut self, block: usize) -> Values<Self> {
        let params = self.block_params[block].clone();
        self.emit(format_args!("b{block} {params:?}:"));
        params.into_iter().collect()
    }

    fn jump(&mut self, to: Edge<'_, Self>) {
        self.emit(format_args!("jump {to:?}"));
    }

    fn branch(&mut self, condition: usize, if_true: Edge<'_, Self>, if_false: Edge<'_, Self>) {
        self.emit(format_args!("branch v{condition} {if_true:?} {if_false:?}"));
    }

    fn switch(&mut self, index: usize, cases: &[usize], default: usize) {
        self.emit(format_args!("switch v{index} {cases:?} b{default}"));
    }

    fn ret(&mut self, value: usize) {
        self.emit(format_args!("return v{value}"));
    }

    fn constant(&mut self, ty: Ty, bits: u64) -> usize {
        self.define(format_args!("{ty:?} {bits}"))
    }

    fn unary(&mut self, op: Unary, a: usize) -> usize {
        self.define(format_args!("{op:?} v{a}"))
    }

    fn binary(&mut self, op: Binary, a: usize, b: usize) -> usize {
        self.define(format_args!("{op:?} v{a} v{b}"))
    }

    fn fused_multiply_add(&mut self, a: usize, b: usize, c: usize) -> usize {
        self.define(format_args!("fma v{a} v{b} v{c}"))
    }

    fn compare(&mut self, how: Comparison, a: usize, b: usize) -> usize {
        self.define(format_args!("{how:?} v{a} v{b}"))
    }

    fn select(&mut self, condition: usize, if_true: usize, if_false: usize) -> usize {
        self.define(format_args!("select v{condition} v{if_true} v{if_false}"))
    }

    fn load(&mut self, ty: Ty, region: Region, base: usize, offset: i32) -> usize {
        self.define(format_args!("load {ty:?} {region:?} v{base}+{offset}"))
    }

    fn load_unit(&mut self, base: usize, offset: i32) -> usize {
        self.define(format_args!("load_unit v{base}+{offset}"))
    }

    fn load_shared(&mut self, base: usize, offset: i32) -> usize {
        self.define(format_args!("load_shared v{base}+{offset}"))
    }

    fn store(&mut self, region: Region, value: usize, base: usize, offset: i32) {
        self.emit(format_args!("store {region:?} v{value} v{base}+{offset}"));
    }

    fn load_bytes(&mut self, ty: Ty, width: u64, base: usize, index: usize) -> usize {
        self.define(format_args!("load_bytes {ty:?} {width} v{base}+v{index}"))
    }

    fn store_bytes(&mut self, value: usize, width: u64, base: usize, index: usize) {
        self.emit(format_args!("store_bytes v{value} {width} v{base}+v{index}"));
    }

    fn reserve_stack(&mut self, words: usize) -> usize {
        self.define(format_args!("reserve_stack {words}"))
    }

    fn stack_pointer(&mut self) -> usize {
        self.define(format_args!("stack_pointer"))
    }

    fn call(&mut self, function: FuncId, arguments: &[usize]) -> usize {
        self.define(format_args!("call {function:?} {arguments:?}"))
    }

    fn call_helper(&mut self, helper: Helper, arguments: &[usize]) -> usize {
        self.define(format_args!("call {} {arguments:?}", helper.name()))
    }

    fn call_indirect(&mut self, address: usize, arguments: &[usize]) -> usize {
        self.define(format_args!("call v{address} {arguments:?}"))
    }
}

/// The listing of the module's first function.
fn listing(text: &str) -> Vec<String> {
    let module = parse(text).module;
    let unit = Unit::all(&module).unwrap()[0];
    let (params, _result) = unit.signature(&module);
    let mut lister = Lister::default();
    lister.params = lister.new_values(params.len());
    unit.lower(&module, &mut lister);
    lister.lines
}

#[test]
fn an_outside_emitter_gets_the_machine_operations() {
    let lines = listing("form flat\nfunc @f(%x: int) -> int {\n %0: int = shift_right %x, %x\n return %0\n}");
    assert_eq!(lines, ["v2 = ShiftRightSigned v1 v1", "return v2"]);
}

#[test]
fn an_extern_is_called_through_the_store_with_no_box() {
    let function = "func @f(%x: int) -> int {\n %0: int = call @g(%x)\n return %0\n}";
    let lines = listing(&format!("form flat\nextern @g(int) -> int\n{function}"));
    assert!(lines[0].starts_with("v2 = load Word Constant v0+"), "{lines:#?}");
    assert_eq!(lines[1..3], ["v3 = Word 0", "v4 = call v2 [0, 3, 1]"]);
    assert!(lines.contains(&"return v4".to_owned()), "{lines:#?}");
}

#[test]
fn masked_arithmetic_is_done_in_32_bits_with_no_mask() {
    let body = "%0: int = mul %x, %x\n %1: int = bit_and %0, 0xffffffff\n return %1";
    let lines = listing(&format!("form flat\nfunc @f(%x: int) -> int {{\n {body}\n}}"));
    assert_eq!(lines, ["v2 = LowHalf v1", "v3 = LowHalf v1", "v4 = Mul v2 v3", "v5 = ZeroExtend v4", "return v5"]);
}

#[test]
fn rounded_arithmetic_on_singles_is_done_in_single_precision() {
    let body = "%0: num = to_single %x\n %1: num = add %0, %0\n %2: num = to_single %1\n return %2";
    let lines = listing(&format!("form flat\nfunc @f(%x: num) -> num {{\n {body}\n}}"));
    assert_eq!(lines, ["v2 = Demote v1", "v3 = FloatAdd v2 v2", "v4 = Promote v3", "return v4"]);
}
