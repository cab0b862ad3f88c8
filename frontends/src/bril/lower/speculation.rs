//! Lowers `speculate`, `guard` and `commit`.
//!
//! `speculate` copies each variable that may need restoring to a second slot, and a failed `guard` copies it back.
//! SSA construction then removes the copies. Where speculations can nest, the second slots of the outer ones wait on a
//! list. The depth is a slot too, so its tests fold away wherever it is known.

use indexmap::IndexMap;
use irtool_ir::{Arg, Id, Op, Ty, Type};

use super::function::{Lowered, Lowering};

pub struct Speculation {
    depth: Id,
    /// The list for outer speculations, if they can nest.
    stack: Option<Arg>,
    backups: Vec<Backup>,
    /// For each block that a guard names, the code that restores the variables and goes there.
    rollbacks: IndexMap<usize, Id>,
}

#[derive(Clone, Copy)]
struct Backup {
    variable: Id,
    copy: Id,
    typ: Ty,
}

impl Lowering<'_> {
    pub fn begin_speculation(&mut self) {
        let Some(speculated) = &self.routine.speculated else { return };
        let depth = self.body.slot("speculation depth", Type::INT);
        self.body.assign(depth, Arg::Int(0));
        let stack = speculated.nests.then(|| self.body.op(Op::ListNew, &[]));
        let mut backups = Vec::new();
        for &name in &speculated.variables {
            let slot = self.slots[name];
            if !slot.variable.is_restored {
                continue;
            }
            let typ = self.ty(slot.variable.values);
            let copy = self.body.slot(&format!("{name} backup"), typ);
            self.body.assign(copy, Arg::Unit);
            backups.push(Backup { variable: slot.id, copy, typ });
        }
        self.speculation = Some(Speculation { depth, stack, backups, rollbacks: IndexMap::new() });
    }

    pub fn speculate(&mut self) {
        let Speculation { depth, stack, backups, .. } = self.speculation.as_ref().expect("the function speculates");
        for backup in backups {
            if let Some(stack) = *stack {
                let outer = self.body.op(Op::Load, &[backup.copy.into()]);
                self.body.op(Op::ListPush, &[stack, outer]);
            }
            let value = self.body.op(Op::Load, &[backup.variable.into()]);
            self.body.assign(backup.copy, value);
        }
        self.add_to_slot(*depth, 1);
    }

    /// As in the reference interpreter, this ends the outer speculations too.
    pub fn commit(&mut self) {
        self.require_depth(Op::Gt, "a `commit` is outside any speculation");
        let Speculation { depth, stack, .. } = self.speculation.as_ref().expect("the function speculates");
        self.body.assign(*depth, Arg::Int(0));
        if let Some(stack) = *stack {
            self.body.op(Op::ListClear, &[stack]);
        }
    }

    /// Leaves the block open, on the path where the condition holds.
    pub fn guard(&mut self, condition: Arg, target: Lowered<usize>) {
        let holds = self.body.block("holds");
        let aborts = self.body.block("aborts");
        self.body.branch(condition, holds, aborts);
        self.body.enter_cold(aborts);
        self.require_depth(Op::Gt, "a `guard` fails outside any speculation");
        match target {
            Ok(target) => {
                let rollbacks = &mut self.speculation.as_mut().expect("the function speculates").rollbacks;
                let rollback = *rollbacks.entry(target).or_insert_with(|| self.body.block("rollback"));
                self.body.jump(rollback);
            }
            Err(fault) => self.fail(fault),
        }
        self.body.enter(holds);
    }

    pub fn forbid_while_speculating(&mut self, what: &str) {
        self.require_depth(Op::Eq, &format!("{what} is reached during a speculation"));
    }

    pub fn lower_rollbacks(&mut self) {
        let Some(Speculation { depth, stack, backups, rollbacks }) = self.speculation.take() else { return };
        for (target, rollback) in rollbacks {
            self.body.enter(rollback);
            for backup in backups.iter().rev() {
                let value = self.body.op(Op::Load, &[backup.copy.into()]);
                self.body.assign(backup.variable, value);
                if let Some(stack) = stack {
                    let popped = self.primitive("bril.pop", &[stack]);
                    let outer = self.body.op_as(backup.typ, Op::Assume, &[popped]);
                    self.body.assign(backup.copy, outer);
                }
            }
            self.add_to_slot(depth, -1);
            self.body.jump(self.label(target));
        }
    }

    /// Traps unless the depth stands in this relation to 0. A function that never speculates has nothing to test.
    fn require_depth(&mut self, relation: Op, message: &str) {
        let Some(speculation) = &self.speculation else { return };
        let depth = self.body.op(Op::Load, &[speculation.depth.into()]);
        let holds = self.body.op(relation, &[depth, Arg::Int(0)]);
        self.require(holds, message);
    }
}
