//! The list of running scripts, and the ways that scripts start, stop and wait.
//!
//! A thread is known by its identity, as in Scratch: a restart puts a new one in the old one's place, and whoever
//! waited for the old one sees that it has left the list.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use irtool_runtime::{Expiry, TIME_SLICE, Task, Value, text};

use super::World;
use super::stage::Script;
use crate::manifest::Hat;
use crate::values::{name_of, units};

/// A loop without screen refresh yields once its script has polled this often in one turn.
const POLLS_PER_TURN: u64 = 10_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Runnable,
    /// Until the host wakes it.
    Parked,
    UntilNextFrame,
    Done,
    /// Done, by another's doing.
    Killed,
}

/// What a thread checks on each of its turns, before any of its code runs again.
pub enum Wait {
    Time { start: f64, length: f64 },
    Glide { start: f64, length: f64, from: [f64; 2], to: [f64; 2] },
    Threads(Vec<Rc<Thread>>),
}

pub struct Thread {
    pub target: usize,
    pub script: Script,
    pub status: Cell<Status>,
    /// Its place in the list, while it has one.
    pub position: Cell<Option<usize>>,
    /// None until its first turn.
    pub task: RefCell<Option<Task>>,
    /// With whether it runs without screen refresh, where each look at what it waits for asks for a redraw.
    pub wait: RefCell<Option<(Wait, bool)>>,
    /// A wait that the thread's own code takes up on each turn, in place of the scheduler.
    held_wait: Cell<Option<(Wait, bool)>>,
}

impl Thread {
    pub fn has_ended(&self) -> bool {
        matches!(self.status.get(), Status::Done | Status::Killed)
    }

    pub fn is_listed(&self) -> bool {
        self.position.get().is_some()
    }

    pub fn wake(&self) {
        if self.status.get() == Status::Parked {
            self.status.set(Status::Runnable);
        }
    }

    /// Takes it off the list. Unless it is having its turn, what it holds is freed now.
    fn unlist(&self) {
        self.position.set(None);
        self.task.try_borrow_mut().into_iter().for_each(|mut task| *task = None);
        self.wait.take();
    }
}

#[derive(Default)]
pub struct Threads {
    pub list: Vec<Rc<Thread>>,
    /// The list as it was when `stop all` emptied it. The rest of that pass still goes over this.
    pub abandoned: Option<Vec<Rc<Thread>>>,
    pub running: Option<Rc<Thread>>,
    /// Parked threads, each with the time from which it may go on.
    pub sleepers: Vec<(f64, Rc<Thread>)>,
    /// Whether Scratch would have thrown an exception, which ends the frame at once.
    pub thrown: bool,
}

impl Threads {
    pub fn any_alive(&self) -> bool {
        self.list.iter().any(|thread| !thread.has_ended())
    }

    pub fn remove(&mut self, goes: impl Fn(&Thread) -> bool) {
        self.list.extract_if(.., |thread| goes(thread)).for_each(|thread| thread.unlist());
        self.list.iter().enumerate().for_each(|(index, thread)| thread.position.set(Some(index)));
    }

    pub fn forget_abandoned(&mut self) {
        self.abandoned.take().into_iter().flatten().for_each(|thread| thread.unlist());
    }

    pub fn wake_sleepers(&mut self, now: f64) {
        let due = self.sleepers.extract_if(.., |(due, thread)| *due <= now || !thread.is_listed());
        due.for_each(|(_, thread)| thread.wake());
    }

    /// Parks the running thread, and gives it.
    pub fn park(&self) -> Option<Rc<Thread>> {
        self.running.clone().inspect(|thread| thread.status.set(Status::Parked))
    }
}

impl Drop for Threads {
    /// Threads that wait for each other would otherwise keep each other alive.
    fn drop(&mut self) {
        self.remove(|_| true);
        self.forget_abandoned();
    }
}

impl World<'_> {
    /// Starts the scripts under a hat, in one target or in all from front to back. Gives their indices and threads.
    pub(super) fn start_hats(&mut self, hat: &Hat, only: Option<usize>) -> Vec<(usize, Rc<Thread>)> {
        let mut started = Vec::new();
        for target in only.map_or_else(|| self.stage.layers.clone(), |target| vec![target]).into_iter().rev() {
            let first = started.len();
            let sprite = self.stage.sprite(target);
            for &script in sprite.scripts_by_hat.get(hat).into_iter().flatten() {
                let old = self.stage[target].threads[script].as_ref().filter(|old| old.is_listed());
                if !hat.restarts() && old.is_some_and(|old| !old.has_ended()) {
                    continue;
                }
                let place = old.filter(|_| hat.restarts()).and_then(|old| old.position.get());
                let position = Cell::new(Some(place.unwrap_or(self.threads.list.len())));
                let thread = Rc::new(Thread {
                    target,
                    script: sprite.scripts[script],
                    status: Cell::new(Status::Runnable),
                    position,
                    task: None.into(),
                    wait: None.into(),
                    held_wait: None.into(),
                });
                match place {
                    Some(place) => std::mem::replace(&mut self.threads.list[place], thread.clone()).unlist(),
                    None => self.threads.list.push(thread.clone()),
                }
                started.push((script, thread));
            }
            started[first..]
                .iter()
                .for_each(|(script, thread)| self.stage[target].threads[*script] = Some(thread.clone()));
        }
        started
    }

    pub fn broadcast(&mut self, name: &Value) -> Vec<(usize, Rc<Thread>)> {
        let hat = self.messages.get(&text::to_lower(units(name))).cloned();
        hat.map(|hat| self.start_hats(&hat, None)).unwrap_or_default()
    }

    /// The hats fire even if the backdrop stays.
    pub fn switch_backdrop(&mut self, index: Option<f64>) -> Vec<(usize, Rc<Thread>)> {
        let stage = self.stage.stage;
        index.inspect(|&index| self.stage.wear(stage, index));
        self.start_hats(&Hat::Backdrop(name_of(&self.stage.costume_name(stage)).to_uppercase()), None)
    }

    pub fn switch_backdrop_and_wait(&mut self, index: Option<f64>, in_warp: bool) -> bool {
        let started = self.switch_backdrop(index);
        self.threads.thrown = self.wait_for(started, in_warp);
        self.threads.thrown
    }

    /// Always true, for the block to yield on.
    fn begin_waiting(&mut self, wait: Wait, in_warp: bool) -> bool {
        self.threads.running.as_ref().inspect(|thread| *thread.wait.borrow_mut() = Some((wait, in_warp)));
        self.stage.redraw |= in_warp;
        true
    }

    pub fn wait_for(&mut self, started: Vec<(usize, Rc<Thread>)>, in_warp: bool) -> bool {
        !started.is_empty()
            && self.begin_waiting(Wait::Threads(started.into_iter().map(|start| start.1).collect()), in_warp)
    }

    pub fn wait(&mut self, seconds: f64, in_warp: bool) -> bool {
        self.stage.request_redraw();
        (!in_warp || seconds > 0.0) && self.pause(seconds, in_warp)
    }

    /// For a block that [waits sometimes](crate::Waits::Sometimes), and gives what this gives.
    pub fn pause(&mut self, seconds: f64, in_warp: bool) -> bool {
        self.begin_waiting(Wait::Time { start: self.clock.frame_time, length: 1000.0 * seconds }, in_warp)
    }

    /// For a block that [parks](crate::Waits::Parked). Its script goes on in the first later frame that is due.
    pub fn sleep(&mut self, milliseconds: f64) {
        let sleeper = self.threads.park().map(|thread| (self.clock.after(milliseconds), thread));
        self.threads.sleepers.extend(sleeper);
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.threads.running.as_ref().is_some_and(|thread| thread.status.get() == Status::Parked)
    }

    pub fn glide(&mut self, seconds: f64, to: [f64; 2], in_warp: bool) -> bool {
        if seconds <= 0.0 {
            self.stage.move_to(self.current, to);
            return false;
        }
        let from = [self.pose().x, self.pose().y];
        self.begin_waiting(Wait::Glide { start: self.clock.now(), length: seconds * 1000.0, from, to }, in_warp)
    }

    /// Leaves the wait that has just begun to the running script, which calls [`World::resume_held_wait`] on each turn.
    pub(crate) fn hold_wait(&mut self) {
        self.threads.running.as_ref().inspect(|thread| thread.held_wait.set(thread.wait.take()));
    }

    /// Takes one step of the held wait, or drops it if it is no longer wanted. Gives whether it goes on.
    pub(crate) fn resume_held_wait(&mut self, is_wanted: bool) -> bool {
        let Some(thread) = self.threads.running.clone() else { return false };
        thread.wait.replace(thread.held_wait.take().filter(|_| is_wanted));
        let goes_on = self.keeps_waiting(&thread);
        self.hold_wait();
        goes_on
    }

    pub fn has_polled_enough(&self) -> bool {
        self.polls >= POLLS_PER_TURN
    }

    /// Is called when the running script is cut off.
    ///
    /// A recursion gets very deep far sooner here. If it may be waiting for another script or for input, it is parked
    /// for the time that Scratch would have taken, so that its stack grows no faster than there.
    pub(super) fn cut_off(&mut self, expiry: Expiry) {
        self.stage.request_redraw();
        let has_company = self.threads.list.len() > 1 || !self.stage.edge_hats.is_empty() || self.polls > 0;
        if expiry == Expiry::Depth && has_company {
            self.sleep(TIME_SLICE.as_millis() as f64);
        }
    }

    fn stop_target(&mut self, target: usize, spared: Option<&Rc<Thread>>) {
        self.drop_questions_of(target);
        self.stop_sounds_awaited_by(target);
        for thread in self.stage[target].threads.iter().flatten() {
            if thread.is_listed() && !spared.is_some_and(|spared| Rc::ptr_eq(spared, thread)) {
                thread.status.set(Status::Killed);
            }
        }
    }

    pub(crate) fn end_script(&mut self) {
        self.threads.running.as_ref().inspect(|thread| thread.status.set(Status::Done));
    }

    pub fn stop_others(&mut self) {
        self.stop_target(self.current, self.threads.running.clone().as_ref());
    }

    pub fn stop_all(&mut self) {
        self.silence_all();
        self.stop_all_sounds();
        self.devices.history.clear();
        for target in self.stage.living() {
            self.stage.clear_effects(target);
            self.stage[target].voice.clear_effects();
        }
        self.stage.clones.clone().into_iter().for_each(|clone| self.dispose(clone));
        self.threads.running.as_ref().inspect(|thread| thread.status.set(Status::Killed));
        let list = std::mem::take(&mut self.threads.list);
        if self.threads.abandoned.is_none() {
            list.iter().for_each(|thread| thread.position.set(None));
            self.threads.abandoned = Some(list);
        } else {
            list.iter().for_each(|thread| thread.unlist());
        }
    }

    pub fn create_clone(&mut self, parent: usize) {
        if let Some(clone) = self.stage.add_clone(parent, self.machine.store()) {
            self.start_hats(&Hat::Cloned, Some(clone));
        }
    }

    fn dispose(&mut self, clone: usize) {
        if self.stage.remove_clone(clone) {
            self.stop_target(clone, None);
            self.clear_bubble(clone);
        }
    }

    /// Whether that has stopped the running script.
    pub fn delete_clone(&mut self) -> bool {
        self.dispose(self.current);
        self.threads.running.as_ref().is_some_and(|thread| thread.has_ended())
    }
}
