//! Replaces each phi with a slot: its predecessors assign it, and its block loads it first thing.
//!
//! The loads give SSA values before any assignment can run, so phis that name each other still act at once, and a
//! value that outlives the next round is not lost. A predecessor with other successors assigns the slot on the way
//! to those as well, which is harmless, since only this block reads it. So no edge is split.

use irtool_ir::{Function, Op, Position, Rhs, Statement};

use crate::Pass;

pub const PASS: Pass = Pass::on_function("unssa", "Replaces phis with slots", |function, _, _| run(function));

pub fn run(function: &mut Function) {
    if !function.has_phis() {
        return;
    }
    for phi in function.blocks().flat_map(|block| function.phis(block)).collect::<Vec<_>>() {
        let def = function.def(phi);
        let (name, typ) = (function.name(def.id).unwrap_or("phi").to_owned(), def.typ);
        let slot = function.add_slot(&name, typ);
        for (from, input) in function[phi].as_phi().unwrap_or_default().to_vec() {
            function.insert(Position::Before(function.terminator(from)), Statement::Assign(slot, input));
        }
        function.set_rhs(phi, Rhs::op(Op::Load, &[slot.into()]));
    }
}
