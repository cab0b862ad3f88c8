//! Lowers Scratch's loops, with the yields that end their iterations.
//!
//! A loop without screen refresh does not yield, but Scratch cuts it off after 500 ms so that other scripts can run. So
//! each iteration of such a loop ends in a checkpoint, unless the loop is [sure to be brief](super::durations).

use anyhow::Result;
use irtool_ir::Arg;

use super::CHECKPOINT;
use super::procedures::Traits;
use super::script::{Script, Warp};
use crate::scratch::project::Node;

/// Each loop keeps its counter across every yield within it, so the code grows with the square of this.
const MAX_LOOPS: usize = 100;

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
        let is_brief = self.shared.procedures.durations(self.target).is_brief_loop(node);
        self.plain_loop(goes_on, |script| {
            script.loops += 1;
            start_round(script);
            let body = node.stack("SUBSTACK");
            let woken = script.watch(body, |script, tail| script.stack(body, tail))?;
            let ended_normally = script.not(woken);
            script.when(ended_normally, |script| script.end_round(node));
            if !is_brief {
                script.checkpoint();
            }
            script.loops -= 1;
            Ok(())
        })
    }

    /// Lets the script be cut off here, if it runs without screen refresh.
    pub(super) fn checkpoint(&mut self) {
        let in_warp = self.in_warp();
        self.when(in_warp, |script| _ = script.call(CHECKPOINT, &[]));
    }

    fn end_round(&mut self, node: &Node) {
        let in_warp = self.in_warp();
        let refreshes = self.not(in_warp);
        self.when(refreshes, Script::give_way);
        let polls = || self.shared.procedures.traits(self.target, std::slice::from_ref(node)).contains(Traits::POLLS);
        if self.warp != Warp::Off && polls() {
            self.yield_if_polled_enough();
        }
    }

    /// Yields if the script runs without screen refresh, and has read the clock, keys or mouse very often.
    fn yield_if_polled_enough(&mut self) {
        let in_warp = self.in_warp();
        self.when(in_warp, |script| {
            let must_yield = script.call("scratch_polled_enough", &[]);
            let [rarely, done] = ["polled", "endif"].map(|label| script.b.block(label));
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
