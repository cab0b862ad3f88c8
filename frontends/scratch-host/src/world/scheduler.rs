//! One frame: passes over the list of threads, in which each gets a turn.

use std::rc::Rc;

use irtool_runtime::{Machine, Step, Task, Trap};

use super::World;
use super::threads::{Status, Thread, Wait};

/// What happened in one pass.
#[derive(Default)]
struct Pass {
    ran_code: bool,
    /// Whether a thread's status or the list has changed, so that another pass could go differently.
    changed: bool,
    any_runnable: bool,
    any_ended: bool,
}

impl World<'_> {
    /// Whether any script's code ran.
    pub(super) fn step_frame(&mut self) -> Result<bool, Trap> {
        self.threads.remove(|thread| thread.status.get() == Status::Killed);
        (0..self.stage.edge_hats.len()).try_for_each(|kind| self.test_edge_hats(kind))?;
        self.stage.redraw = false;
        self.clock.start_scripts();
        let mut ran_code = false;
        for passes in 1.. {
            if self.machine.store().is_interrupted() {
                return Err(Trap::interrupted());
            }
            let pass = self.pass(passes == 1)?;
            ran_code |= pass.ran_code;
            self.threads.forget_abandoned();
            self.stage.sweep();
            if std::mem::take(&mut self.threads.thrown) {
                break;
            }
            if pass.any_ended {
                self.threads.remove(Thread::has_ended);
            }
            // Scratch would go on passing over scripts that only wait for the clock, which stands still in a frame.
            let could_go_on = pass.any_runnable && (pass.ran_code || pass.changed || pass.any_ended);
            if !could_go_on || self.clock.ends_frame(passes, self.stage.redraw) {
                break;
            }
        }
        self.stage.note_frame();
        self.check_pictures().map(|()| ran_code)
    }

    fn test_edge_hats(&mut self, kind: usize) -> Result<(), Trap> {
        for (script, thread) in self.start_hats(&self.stage.edge_hats[kind].clone(), None) {
            let Some(test) = self.stage.sprite(thread.target).scripts[script].test else { continue };
            self.current = thread.target;
            let holds =
                self.machine.clone().call(test, vec![self.stage[thread.target].instance.clone()], self)?.is_true();
            let held = std::mem::replace(&mut self.stage[thread.target].edges[script], holds);
            if held || !holds {
                thread.status.set(Status::Done);
            }
        }
        Ok(())
    }

    fn pass(&mut self, is_first: bool) -> Result<Pass, Trap> {
        let (mut pass, machine) = (Pass::default(), self.machine.clone());
        let mut index = 0;
        while let Some(thread) = self.threads.abandoned.as_ref().unwrap_or(&self.threads.list).get(index).cloned() {
            index += 1;
            if is_first && thread.status.get() == Status::UntilNextFrame {
                thread.status.set(Status::Runnable);
            }
            if thread.status.get() == Status::Runnable {
                self.turn(&machine, &thread, &mut pass)?;
                if self.threads.thrown {
                    break;
                }
                // Scratch looks at this place again, where it finds a restart of the same script if there was one.
                index -= usize::from(thread.status.get() == Status::Killed);
            }
            pass.any_runnable |= thread.status.get() == Status::Runnable;
            pass.any_ended |= thread.has_ended();
        }
        Ok(pass)
    }

    fn turn(&mut self, machine: &Machine, thread: &Rc<Thread>, pass: &mut Pass) -> Result<(), Trap> {
        self.current = thread.target;
        if thread.wait.borrow().is_some() && self.keeps_waiting(thread) {
            pass.changed |= thread.status.get() != Status::Runnable;
            return Ok(());
        }
        pass.ran_code = true;
        self.polls = 0;
        self.clock.start_turn();
        self.threads.running = Some(thread.clone());
        let mut task = thread.task.borrow_mut();
        let task = match &mut *task {
            Some(task) => task,
            none => none.insert(self.start_task(thread)?),
        };
        let step = machine.resume(task, self);
        self.threads.running = None;
        if matches!(step?, Step::Done(_)) && !thread.has_ended() {
            thread.status.set(Status::Done);
        }
        if !thread.is_listed() {
            // It will have no other turn, and may be waiting for threads that wait for it.
            thread.wait.take();
        }
        Ok(())
    }

    fn start_task(&self, thread: &Thread) -> Result<Task, Trap> {
        let arguments = vec![self.stage[thread.target].instance.clone()];
        if thread.script.is_preemptible && !self.clock.is_virtual() {
            self.machine.start_preemptible(thread.script.entry, arguments)
        } else {
            self.machine.start(thread.script.entry, arguments)
        }
    }

    pub(super) fn keeps_waiting(&mut self, thread: &Thread) -> bool {
        let Some((mut wait, in_warp)) = thread.wait.take() else { return false };
        let waits = match &mut wait {
            Wait::Time { start, length } => self.clock.frame_time - *start < *length,
            &mut Wait::Glide { start, length, from, to } => {
                let elapsed = self.clock.now() - start;
                let between = [0, 1].map(|axis| from[axis] + elapsed / length * (to[axis] - from[axis]));
                self.stage.move_to(thread.target, if elapsed < length { between } else { to });
                elapsed < length
            }
            Wait::Threads(others) => {
                while others.pop_if(|other| !other.is_listed()).is_some() {}
                let is_busy = |other: &Rc<Thread>| other.is_listed() && other.status.get() == Status::Runnable;
                if !others.is_empty() && !others.iter().rev().any(is_busy) {
                    thread.status.set(Status::UntilNextFrame);
                }
                !others.is_empty()
            }
        };
        if waits {
            self.stage.redraw |= in_warp && thread.status.get() == Status::Runnable;
            *thread.wait.borrow_mut() = Some((wait, in_warp));
        }
        waits
    }
}
