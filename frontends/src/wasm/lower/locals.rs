//! Locals. Most accesses need no statement, and most locals of unoptimised code need no slot.
//!
//! An instruction dominates the rest of its *arm*: the block, loop or branch of an `if` that it stands in. So a
//! `local.get` can reuse the value of the local's latest access if that access's arm is still open, unless a loop has
//! begun since then that assigns the local further on. Only the other reads load a slot, and the `ssa` pass places their
//! phis. One scan backwards and one forwards decide all this before any statement is emitted.

use irtool_ir::Arg;
use wasmparser::{Operator, ValType};

use super::operands::{Emitter, Operand, Variable};

pub struct Locals {
    /// For each instruction that accesses a local, whether it loads or assigns the slot.
    uses_slot: Vec<bool>,
    variables: Vec<Option<Variable>>,
    /// The value at each local's latest access.
    latest: Vec<Operand>,
}

impl Locals {
    /// Declares the slots that the code needs. The locals after the arguments start as zero.
    pub fn new(
        out: &mut Emitter<'_>,
        types: &[ValType],
        arguments: Vec<Operand>,
        code: &[(Operator<'_>, u64)],
    ) -> Locals {
        let Survey { uses_slot, usages, .. } = Survey::of(code, types.len());
        let mut latest = arguments;
        latest.extend(types[latest.len()..].iter().map(|&typ| Operand::of_bits(typ, Arg::Int(0))));
        let mut variables = vec![None; types.len()];
        for (index, usage) in usages.iter().enumerate().filter(|(_, usage)| usage.is_loaded) {
            let variable = out.variable(&format!("l{index}"), types[index]);
            if usage.needs_initial_value {
                out.write(variable, latest[index]);
            }
            variables[index] = Some(variable);
        }
        Locals { uses_slot, variables, latest }
    }

    fn variable_at(&self, position: usize, local: usize) -> Option<Variable> {
        self.variables[local].filter(|_| self.uses_slot[position])
    }

    pub fn get(&mut self, out: &mut Emitter<'_>, position: usize, local: usize) -> Operand {
        if let Some(variable) = self.variable_at(position, local) {
            self.latest[local] = out.read(variable);
        }
        self.latest[local]
    }

    /// Returns the value, as `local.tee` does.
    pub fn set(&mut self, out: &mut Emitter<'_>, position: usize, local: usize, value: Operand) -> Operand {
        self.latest[local] = self.variable_at(position, local).map_or(value, |variable| out.write(variable, value));
        self.latest[local]
    }
}

#[derive(Clone, Copy, Default)]
struct Usage {
    is_loaded: bool,
    /// Whether some load is not dominated by an assignment.
    needs_initial_value: bool,
    /// The arm of the latest assignment or load, and the position after it. At first that is the function's start.
    known_in: usize,
    known_from: usize,
    /// The outermost open arm that has assigned the local, if that arm is still open.
    assigned_in: Option<usize>,
    latest_assignment: Option<usize>,
}

struct Loop {
    arm: usize,
    start: usize,
    end: usize,
}

struct Survey {
    uses_slot: Vec<bool>,
    usages: Vec<Usage>,
    /// For each arm so far, in the order of their starts.
    is_open: Vec<bool>,
    open_arms: Vec<usize>,
    open_loops: Vec<Loop>,
    /// Control has run straight through since this position.
    latest_branch: usize,
}

impl Survey {
    fn of(code: &[(Operator<'_>, u64)], locals: usize) -> Survey {
        let mut survey = Survey {
            uses_slot: vec![false; code.len()],
            usages: vec![Usage::default(); locals],
            is_open: vec![true],
            open_arms: vec![0],
            open_loops: Vec::new(),
            latest_branch: 0,
        };
        for (position, ((operator, _), ahead)) in code.iter().zip(look_ahead(code, locals)).enumerate() {
            match *operator {
                Operator::LocalGet { local_index } => survey.get(position, local_index as usize, ahead),
                Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                    survey.set(position, local_index as usize);
                }
                Operator::Block { .. } | Operator::If { .. } => survey.open(position),
                Operator::Loop { .. } => {
                    survey.open_loops.push(Loop { arm: survey.is_open.len(), start: position, end: ahead });
                    survey.open(position);
                }
                Operator::Else => {
                    survey.close(position);
                    survey.open(position);
                }
                Operator::End => survey.close(position),
                Operator::Br { .. } | Operator::BrIf { .. } | Operator::BrTable { .. } => {
                    survey.latest_branch = position
                }
                _ => {}
            }
        }
        survey
    }

    fn open(&mut self, position: usize) {
        self.open_arms.push(self.is_open.len());
        self.is_open.push(true);
        self.latest_branch = position;
    }

    fn close(&mut self, position: usize) {
        let arm = self.open_arms.pop().expect("validated: an open block");
        self.is_open[arm] = false;
        self.open_loops.pop_if(|innermost| innermost.arm == arm);
        self.latest_branch = position;
    }

    fn get(&mut self, position: usize, local: usize, next_assignment: usize) {
        let usage = &mut self.usages[local];
        let entered_since = self.open_loops.partition_point(|open| open.start < usage.known_from);
        let changes_in_loop =
            self.open_loops.get(entered_since).is_some_and(|outermost| next_assignment < outermost.end);
        if self.is_open[usage.known_in] && !changes_in_loop {
            return;
        }
        usage.is_loaded = true;
        usage.needs_initial_value |= !usage.assigned_in.is_some_and(|arm| self.is_open[arm]);
        self.access_slot(position, local);
    }

    fn set(&mut self, position: usize, local: usize) {
        let usage = &mut self.usages[local];
        if let Some(overwritten) = usage.latest_assignment.replace(position).filter(|&it| it > self.latest_branch) {
            self.uses_slot[overwritten] = false;
        }
        usage.assigned_in = usage.assigned_in.filter(|&arm| self.is_open[arm]).or(self.open_arms.last().copied());
        self.access_slot(position, local);
    }

    fn access_slot(&mut self, position: usize, local: usize) {
        self.uses_slot[position] = true;
        self.usages[local].known_in = *self.open_arms.last().expect("validated: an open block");
        self.usages[local].known_from = position + 1;
    }
}

/// For each `local.get` the position of the local's next assignment, and for each block the position of its `end`.
fn look_ahead(code: &[(Operator<'_>, u64)], locals: usize) -> Vec<usize> {
    let mut ahead = vec![usize::MAX; code.len()];
    let mut next_assignments = vec![usize::MAX; locals];
    let mut ends = Vec::new();
    for (position, (operator, _)) in code.iter().enumerate().rev() {
        match *operator {
            Operator::LocalGet { local_index } => ahead[position] = next_assignments[local_index as usize],
            Operator::LocalSet { local_index } | Operator::LocalTee { local_index } => {
                next_assignments[local_index as usize] = position;
            }
            Operator::End => ends.push(position),
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => {
                ahead[position] = ends.pop().expect("validated: each block has an end");
            }
            _ => {}
        }
    }
    ahead
}
