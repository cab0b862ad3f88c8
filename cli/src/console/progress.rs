//! Shows a status line on the terminal, with the elapsed time and the step that is running.

use std::io::{IsTerminal, Write, stderr};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";
const NO_WRAP: &str = "\x1b[?7l";
const WRAP: &str = "\x1b[?7h";

/// The line goes when this is dropped.
#[derive(Default)]
pub struct Progress {
    line: Option<(Sender<String>, JoinHandle<()>)>,
    /// Is told of each step too.
    pub listener: Option<Box<dyn Fn(String)>>,
}

impl Progress {
    pub fn on_terminal() -> Progress {
        let (sender, steps) = channel();
        let show = move || {
            let (start, mut step, mut next) = (Instant::now(), String::new(), PATIENCE);
            loop {
                match steps.recv_timeout(TICK) {
                    Ok(new) => step = new,
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) if next == PATIENCE => return,
                    Err(RecvTimeoutError::Disconnected) => return drop(write!(stderr(), "{CLEAR_LINE}")),
                }
                if start.elapsed() >= next {
                    next = start.elapsed() + TICK;
                    drop(write!(stderr(), "{CLEAR_LINE}{NO_WRAP}{:.1} s: {step}{WRAP}", start.elapsed().as_secs_f64()));
                }
            }
        };
        Progress { line: stderr().is_terminal().then(|| (sender, std::thread::spawn(show))), listener: None }
    }

    pub fn tell(&self, step: std::fmt::Arguments<'_>) {
        self.listener.as_ref().inspect(|listener| listener(step.to_string()));
        self.line.as_ref().inspect(|(sender, _)| drop(sender.send(super::terminal::inert(step))));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.line.take() {
            drop(sender);
            drop(thread.join());
        }
    }
}
