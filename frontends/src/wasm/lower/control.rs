//! Structured control flow. A label gets a block, and slots for its values, only when something first branches to it.

use irtool_ir::{Arg, Id, Op, Terminator};
use rustc_hash::FxHashMap;
use wasmparser::{BlockType, BrTable, Operator, ValType};

use super::function::FunctionLowering;
use super::operands::{Operand, Variable};
use super::result_global;
use crate::wasm::Refusal;

/// A block, loop or `if` that has not ended. The outermost is the function's body.
pub struct Frame {
    /// The height of the operand stack below the frame's own values.
    height: usize,
    /// The types of the values that a branch to it carries.
    carried: Vec<ValType>,
    label: Option<Label>,
    kind: Kind,
}

enum Kind {
    Block,
    Loop,
    /// An `if` before its `else`, which starts with the same parameters.
    Then {
        otherwise: Id,
        params: Vec<Operand>,
    },
}

struct Label {
    block: Id,
    variables: Vec<Variable>,
}

impl Frame {
    pub fn of_function(results: &[ValType]) -> Frame {
        Frame { height: 0, carried: results.to_vec(), label: None, kind: Kind::Block }
    }
}

impl FunctionLowering<'_, '_> {
    /// Lowers a control instruction, and tells whether it was one. Unreachable instructions all count as such.
    pub fn control(&mut self, operator: &Operator<'_>) -> Result<bool, Refusal> {
        if !self.out.body.is_open() {
            self.skip(operator);
            return Ok(true);
        }
        match *operator {
            Operator::Nop => {}
            Operator::Unreachable => self.trap("unreachable"),
            Operator::Block { blockty } => {
                let (params, results) = self.block_type(blockty);
                self.open(params.len(), results, Kind::Block);
            }
            Operator::Loop { blockty } => self.open_loop(blockty),
            Operator::If { blockty } => self.open_if(blockty),
            Operator::Else => self.start_else(),
            Operator::End => self.end(),
            Operator::Br { relative_depth } => self.jump(relative_depth),
            Operator::BrIf { relative_depth } => {
                let condition = self.pop_condition();
                let target = self.pass_values(relative_depth);
                let next = self.new_block();
                self.out.branch(condition, target, next);
                self.out.body.enter(next);
            }
            Operator::BrTable { ref targets } => self.switch(targets)?,
            Operator::Return => self.ret(),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn skip(&mut self, operator: &Operator<'_>) {
        match (operator, self.skipped_blocks) {
            (Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. }, _) => self.skipped_blocks += 1,
            (Operator::Else, 0) => self.start_else(),
            (Operator::End, 0) => self.end(),
            (Operator::End, _) => self.skipped_blocks -= 1,
            _ => {}
        }
    }

    fn new_block(&mut self) -> Id {
        self.out.body.builder.reserve()
    }

    fn trap(&mut self, message: &str) {
        self.out.located().trap(message);
    }

    /// The parameters and the results.
    fn block_type(&self, typ: BlockType) -> (Vec<ValType>, Vec<ValType>) {
        match typ {
            BlockType::Empty => (Vec::new(), Vec::new()),
            BlockType::Type(result) => (Vec::new(), vec![result]),
            BlockType::FuncType(index) => {
                let typ = &self.module.sections.types[index as usize];
                (typ.params().to_vec(), typ.results().to_vec())
            }
        }
    }

    fn open(&mut self, params: usize, carried: Vec<ValType>, kind: Kind) {
        self.frames.push(Frame { height: self.stack.len() - params, carried, label: None, kind });
    }

    fn open_loop(&mut self, typ: BlockType) {
        let (params, _) = self.block_type(typ);
        self.open(params.len(), params, Kind::Loop);
        self.jump(0);
        self.enter_label();
    }

    fn open_if(&mut self, typ: BlockType) {
        let (params, results) = self.block_type(typ);
        let condition = self.pop_condition();
        let (then, otherwise) = (self.new_block(), self.new_block());
        self.out.branch(condition, then, otherwise);
        self.out.body.enter(then);
        let params = self.stack[self.stack.len() - params.len()..].to_vec();
        self.open(params.len(), results, Kind::Then { otherwise, params });
    }

    fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("validated: an open block")
    }

    fn start_else(&mut self) {
        if self.out.body.is_open() {
            self.jump(0);
        }
        let frame = self.innermost();
        let height = frame.height;
        let Kind::Then { otherwise, params } = std::mem::replace(&mut frame.kind, Kind::Block) else {
            unreachable!("validated: an `else` follows an `if`")
        };
        self.stack.truncate(height);
        self.stack.extend(params);
        self.out.body.enter(otherwise);
    }

    fn end(&mut self) {
        let frame = self.innermost();
        if let Kind::Then { otherwise, .. } = frame.kind {
            if frame.label.is_none() && frame.carried.is_empty() {
                frame.label = Some(Label { block: otherwise, variables: Vec::new() });
            } else {
                self.start_else();
            }
        }
        let frame = self.innermost();
        if frame.label.is_some() && !matches!(frame.kind, Kind::Loop) {
            if self.out.body.is_open() {
                self.jump(0);
            }
            self.enter_label();
        }
        if self.frames.len() == 1 && self.out.body.is_open() {
            self.ret();
        }
        self.frames.pop();
    }

    /// Goes on at the innermost frame's label, with the values that were passed to it.
    fn enter_label(&mut self) {
        let frame = self.frames.last().expect("validated: an open block");
        let label = frame.label.as_ref().expect("something has branched to it");
        self.out.body.enter(label.block);
        self.stack.truncate(frame.height);
        self.stack.extend(label.variables.iter().map(|&variable| self.out.read(variable)));
    }

    /// Assigns the top of the stack to a label's slots, and gives its block. Only that block reads them, so it does no
    /// harm if the branch is then not taken.
    fn pass_values(&mut self, depth: u32) -> Id {
        let frame = self.frames.iter_mut().nth_back(depth as usize).expect("validated: a label");
        let label = frame.label.get_or_insert_with(|| Label {
            block: self.out.body.builder.reserve(),
            variables: frame.carried.iter().map(|&typ| self.out.variable("value", typ)).collect(),
        });
        let values = &self.stack[self.stack.len() - label.variables.len()..];
        for (&variable, &value) in label.variables.iter().zip(values) {
            self.out.write(variable, value);
        }
        label.block
    }

    fn jump(&mut self, depth: u32) {
        let target = self.pass_values(depth);
        self.out.terminate(Terminator::Jump(target));
    }

    fn switch(&mut self, table: &BrTable<'_>) -> Result<(), Refusal> {
        let index = self.pop_bits();
        let mut blocks = FxHashMap::default();
        let mut targets = Vec::new();
        for depth in table.targets().chain([Ok(table.default())]) {
            let depth = depth?;
            targets.push(*blocks.entry(depth).or_insert_with(|| self.pass_values(depth)));
        }
        self.out.terminate(Terminator::Switch(index, &targets));
        Ok(())
    }

    fn ret(&mut self) {
        let results = self.pop_all(self.frames[0].carried.len());
        for (position, &result) in results.iter().enumerate().skip(1) {
            let global = result_global(self.out.body.builder, position);
            self.out.op(Op::Store, &[global.into(), result]);
        }
        self.out.terminate(Terminator::Return(results.first().copied().unwrap_or(Arg::Unit)));
    }
}
