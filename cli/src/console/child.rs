//! Runs a child process with a time limit and bounded output, for work that may crash, hang or print without end.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::thread::spawn;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::failure::Failure;

/// How much is kept of what a child prints.
const KEPT: u64 = 1 << 20;
/// How soon Ctrl-C is noticed.
const TICK: Duration = Duration::from_millis(50);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C, `kill` and a closed terminal make [`run`] stop its child, and fail with [`Failure::Interrupted`].
pub fn listen_for_signals() -> Result<()> {
    super::signals::listen(|_| INTERRUPTED.store(true, Ordering::Relaxed))
}

/// This program, with all that is plugged into it.
pub fn own_command(name: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe().context("cannot find this program's own file")?);
    command.arg(name).env("NO_COLOR", "1").env("RUST_BACKTRACE", "0");
    Ok(command)
}

#[derive(Clone, Default, PartialEq)]
pub struct Printed {
    pub start: String,
    /// The CRC-32 of all of it.
    pub digest: u32,
}

impl Printed {
    fn read(mut pipe: impl Read) -> Printed {
        let (mut start, mut hasher, mut buffer) = (Vec::new(), crc32fast::Hasher::new(), vec![0; 1 << 16]);
        let _ = pipe.by_ref().take(KEPT).read_to_end(&mut start);
        hasher.update(&start);
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            hasher.update(&buffer[..length]);
        }
        Printed { start: String::from_utf8_lossy(&start).into_owned(), digest: hasher.finalize() }
    }
}

pub struct Ended {
    /// None if it was still running at the limit.
    pub status: Option<ExitStatus>,
    pub output: Printed,
    pub errors: Printed,
    pub time: Duration,
}

impl Ended {
    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

pub fn run(command: &mut Command, limit: Duration) -> Result<Ended> {
    // In a group of its own, it can be stopped with all that it has started.
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    let mut child = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    let (start, group, (sender, exit)) = (Instant::now(), Pid::from_child(&child), channel());
    let output = child.stdout.take().map(|pipe| spawn(|| Printed::read(pipe)));
    let errors = child.stderr.take().map(|pipe| spawn(|| Printed::read(pipe)));
    spawn(move || sender.send(child.wait()));

    let mut status = None;
    while status.is_none() && start.elapsed() < limit && !INTERRUPTED.load(Ordering::Relaxed) {
        status = exit.recv_timeout(TICK).ok().transpose()?;
    }
    let time = start.elapsed();
    // It fails if they have all ended already.
    let _ = kill_process_group(group, Signal::KILL);
    if INTERRUPTED.load(Ordering::Relaxed) {
        return Err(Failure::Interrupted.into());
    }
    let [output, errors] =
        [output, errors].map(|reader| reader.and_then(|reader| reader.join().ok()).unwrap_or_default());
    Ok(Ended { status, output, errors, time })
}
