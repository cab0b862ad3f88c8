//! The window in which a Scratch project is played. It uses only the public API of [`irtool_scratch_host::Player`].
//!
//! Two threads share the work, so that the window answers whatever the project is doing, and drawing gets a core of its own.
//!
//! ```text
//!   the caller's thread                          the window's thread
//!   compiles, and then runs  ── frames ───────►  app: winit's events
//!   the project: session     ◄─ mailbox ───────  controls: keys and clicks; view: pixels
//! ```

mod app;
mod ask;
mod controls;
mod frames;
mod keyboard;
mod layout;
mod mailbox;
mod session;
mod toolbar;
mod view;

use std::rc::Rc;
use std::sync::Arc;
use std::sync::mpsc::channel;
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow};
use irtool_hosts::{Compiled, Pace, RunOptions, Runner};
use irtool_player::options::RunFlags;
use irtool_player::window::{Window, WindowFlags};
use irtool_scratch_host::Primitives;

use crate::app::Setup;
use crate::frames::FrameSender;
use crate::mailbox::{Mailbox, Mode};
use crate::session::{Plan, Session};

/// Opens a window, which shows progress until it is given a program. This is an [`irtool_player::window::Open`].
pub fn open(title: &str, flags: &WindowFlags, run: &RunFlags) -> Result<Box<dyn Window>> {
    let is_scripted = run.deterministic || run.play.frames.is_some() || run.play.events.is_some();
    let mailbox = Arc::new(Mailbox::new(if is_scripted { Mode::Running } else { Mode::Waiting }));
    let setup = Setup {
        title: title.to_owned(),
        scale: flags.scale,
        is_full_screen: flags.full_screen,
        draws_every_frame: run.deterministic,
        mailbox: mailbox.clone(),
    };
    let (opened, opening) = channel();
    // Drawing a costume recurses on its SVG.
    let serve = move || irtool_runtime::on_large_stack(|| app::serve(setup, opened))?;
    let thread = std::thread::Builder::new().name("window".into()).spawn(serve)?;
    let Ok(frames) = opening.recv() else {
        return Err(outcome(thread).err().unwrap_or_else(|| anyhow!("it was closed at once")));
    };
    let plan = Plan { is_unattended: run.deterministic, is_turbo: run.turbo, is_muted: flags.mute };
    let link = Rc::new(Link { mailbox, frames, thread: Some(thread).into() });
    Ok(Box::new(OpenWindow { link, plan, records_input: flags.record_input.is_some() }))
}

fn outcome(thread: JoinHandle<Result<()>>) -> Result<()> {
    thread.join().map_err(|_| anyhow!("the window's thread has panicked"))?
}

/// The project's end of the connection to the window's thread.
struct Link {
    mailbox: Arc<Mailbox>,
    frames: FrameSender,
    thread: std::cell::Cell<Option<JoinHandle<Result<()>>>>,
}

impl Link {
    /// Lets the window draw the frames that it still has, and waits until it is gone.
    fn close(&self) -> Result<()> {
        self.frames.end();
        self.thread.take().map_or(Ok(()), outcome)
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // Another error is on its way to the user, or the window would have been closed already.
        let _ = self.close();
    }
}

struct OpenWindow {
    link: Rc<Link>,
    plan: Plan,
    records_input: bool,
}

impl Window for OpenWindow {
    fn progress(&self) -> Box<dyn Fn(String)> {
        let mailbox = self.link.mailbox.clone();
        Box::new(move |step| mailbox.set_progress(step))
    }

    fn adjust(&self, options: &mut RunOptions) {
        // An unattended play must end as `run` does with the same options.
        options.is_interactive = !self.plan.is_unattended;
        options.stored_settings |= options.is_interactive;
        options.records_input = self.records_input;
        if self.records_input {
            // A replay could not know how much the real clock had let each script do.
            options.pace = Pace::Deterministic;
        }
    }

    fn attach(&self, compiled: Compiled, runner: &'static dyn Runner) -> Result<Compiled> {
        let table = runner.as_any().and_then(|runner| runner.downcast_ref::<Primitives>());
        let table = table.context("only a Scratch project can be played in a window")?;
        let (link, plan) = (self.link.clone(), self.plan);
        Ok(compiled.running_with(move |machine, options, _| {
            Session::new(table, machine.clone(), options, &link, plan)?.play()
        }))
    }
}
