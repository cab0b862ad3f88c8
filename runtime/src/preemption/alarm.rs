//! A thread that watches a machine's turns, and raises the turn limit when one of them has used up its time.
//!
//! The running thread only counts its turns, which costs far less than reading the clock.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};

use super::TIME_SLICE;
use crate::Interrupter;

/// How often the thread looks within one time slice.
const LOOKS: u32 = 20;

#[derive(Default)]
struct Turns {
    /// Rises to the next odd number when a turn starts, and to the next even one when it ends.
    current: AtomicU64,
    /// The last value of `current` that lasted for a whole slice.
    expired: AtomicU64,
}

pub struct Alarm {
    turns: Arc<Turns>,
    /// Dropping this ends the thread.
    _running: Sender<()>,
}

impl Alarm {
    pub fn new(interrupter: Interrupter) -> std::io::Result<Alarm> {
        let (sender, receiver) = mpsc::channel();
        let alarm = Alarm { turns: Arc::default(), _running: sender };
        let turns = alarm.turns.clone();
        std::thread::Builder::new().name("alarm".into()).spawn(move || {
            let (mut last_seen, mut looks) = (0, 0);
            while receiver.recv_timeout(TIME_SLICE / LOOKS) == Err(RecvTimeoutError::Timeout) {
                let turn = turns.current.load(Relaxed);
                looks = if turn == last_seen { LOOKS.min(looks + 1) } else { 0 };
                last_seen = turn;
                if looks == LOOKS && turn % 2 == 1 {
                    turns.expired.store(turn, SeqCst);
                    interrupter.expire_turn();
                }
            }
        })?;
        Ok(alarm)
    }

    pub fn start_turn(&self) {
        self.turns.current.store((self.turns.current.load(Relaxed) + 1) | 1, Relaxed);
    }

    pub fn end_turn(&self) {
        self.turns.current.store((self.turns.current.load(Relaxed) | 1) + 1, Relaxed);
    }

    /// Whether the current turn has used up its time.
    pub fn has_rung(&self) -> bool {
        self.turns.expired.load(SeqCst) == self.turns.current.load(Relaxed)
    }
}
