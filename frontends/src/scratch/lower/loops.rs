//! Lowers Scratch's loops, with the yields that end their iterations.
//!
//! Scratch cuts a loop without screen refresh off after 500 ms, so that other scripts can run. A yield in every such loop
//! would keep the optimiser from it, so a loop that can be cut off is *strip-mined*. An inner loop runs a strip of
//! iterations and cannot yield, and an outer one looks at the clock between the strips.
//!
//! ```text
//! strip:  left = 4096
//! loop:   while the loop goes on { body;  left -= 1;  if left == 0 { if overdue { yield };  jump strip } }
//! ```
//!
//! That still makes the custom block a coroutine, which is slow to call, and keeps the optimiser from any loop around
//! this one. So it is done for each outermost loop, and for an inner one only if that [may stall](super::stalls).

use anyhow::Result;
use irtool_ir::{Arg, Id, Op, Type};

use super::procedures::Traits;
use super::script::{Script, Warp};
use super::stalls::may_stall;
use crate::scratch::project::Node;
use crate::scratch::values::number;

/// Each loop keeps its counter across every yield within it, so the code grows with the square of this.
const MAX_LOOPS: usize = 100;

/// The iterations in a strip: many enough to pay for a look at the clock, and few enough to end soon.
fn strip_length(body: Traits) -> i64 {
    if body.contains(Traits::LOOPS) {
        32
    } else if body.contains(Traits::ACTS) {
        128
    } else {
        4096
    }
}

/// The start of a strip, and the slot that counts its iterations down.
#[derive(Clone, Copy)]
struct Strip {
    start: Id,
    left: Id,
}

impl Script<'_, '_> {
    fn plain_loop(
        &mut self,
        goes_on: impl FnOnce(&mut Self) -> Result<Arg>,
        iterate: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let [head, body, done] = ["loop", "round", "endloop"].map(|label| self.b.block(label));
        self.b.jump(head);
        self.b.enter(head);
        let condition = goes_on(self)?;
        self.b.branch(condition, body, done);
        self.b.enter(body);
        iterate(self)?;
        self.b.jump(head);
        self.b.enter(done);
        Ok(())
    }

    /// A loop block: while `goes_on`, it runs `start_round` and the block's stack, and then yields as Scratch does.
    pub fn repeat(
        &mut self,
        node: &Node,
        goes_on: impl FnOnce(&mut Self) -> Result<Arg>,
        start_round: impl FnOnce(&mut Self),
    ) -> Result<()> {
        if self.loops == MAX_LOOPS {
            return Err(self.error(node, &format!("is a loop in more loops than the limit of {MAX_LOOPS} allows")));
        }
        let strip = self.start_strip(node);
        self.plain_loop(goes_on, |script| {
            script.loops += 1;
            start_round(script);
            let body = node.stack("SUBSTACK");
            let woken = script.watch(body, |script, tail| script.stack(body, tail))?;
            let ended_normally = script.not(woken);
            script.when(ended_normally, |script| script.end_round(node));
            strip.inspect(|&strip| script.count_down(strip));
            script.loops -= 1;
            Ok(())
        })
    }

    /// Starts the outer loop of a loop that can be cut off. It returns None for any other loop.
    fn start_strip(&mut self, node: &Node) -> Option<Strip> {
        let procedure = self.frame.as_ref().filter(|_| self.warp != Warp::Off)?.procedure;
        let procedures = &self.shared.procedures;
        let length = strip_length(procedures.traits(self.target, node.stack("SUBSTACK")));
        let is_one_strip = node.literal("TIMES").is_some_and(|times| number(times) <= length as f64);
        let is_outermost = self.loops == 0 && !procedures.is_repeated(self.target, procedure);
        let may_stall = || may_stall(&self.project().targets[self.target].procedures, node);
        if is_one_strip || !(is_outermost && self.project().has_several_scripts() || may_stall()) {
            return None;
        }
        let strip = Strip { start: self.b.block("strip"), left: self.b.slot("strip_left", Type::INT) };
        self.b.jump(strip.start);
        self.b.enter(strip.start);
        self.b.assign(strip.left, length.into());
        Some(strip)
    }

    fn count_down(&mut self, Strip { start, left }: Strip) {
        let fewer = self.with_slot(Op::Sub, left, 1_i64.into());
        self.b.assign(left, fewer);
        let goes_on = self.b.op(Op::Gt, &[fewer, 0_i64.into()]);
        let [next, pause] = ["next", "endstrip"].map(|label| self.b.block(label));
        self.b.branch(goes_on, next, pause);
        self.b.enter(pause);
        self.cut_off_if("scratch_is_overdue");
        self.b.jump(start);
        self.b.enter(next);
    }

    fn end_round(&mut self, node: &Node) {
        let in_warp = self.in_warp();
        let refreshes = self.not(in_warp);
        self.when(refreshes, Script::give_way);
        let polls = || self.shared.procedures.traits(self.target, std::slice::from_ref(node)).contains(Traits::POLLS);
        if self.warp != Warp::Off && polls() {
            self.cut_off_if("scratch_polled_enough");
        }
    }

    /// Yields if the script runs without screen refresh, and an extern says that it has run for long enough.
    pub(super) fn cut_off_if(&mut self, test: &str) {
        let in_warp = self.in_warp();
        self.when(in_warp, |script| {
            let must_yield = script.call(test, &[]);
            let [rarely, done] = ["overdue", "endif"].map(|label| script.b.block(label));
            script.b.branch(must_yield, rarely, done);
            script.b.enter_cold(rarely);
            script.call("scratch_redraw", &[]);
            script.give_way();
            script.b.jump(done);
            script.b.enter(done);
        });
    }

    pub fn wait_while(&mut self, condition: impl FnOnce(&mut Self) -> Result<Arg>) -> Result<()> {
        self.plain_loop(condition, |script| {
            let in_warp = script.in_warp();
            script.when(in_warp, |script| _ = script.call("scratch_redraw", &[]));
            script.give_way();
            Ok(())
        })
    }
}
