//! The window in which a Scratch project is played. It uses only the public API of [`irtool_scratch_host::Player`].
//!
//! Three threads share the work, so that the window answers however long a frame takes to run or to paint.
//!
//! ```text
//!   the caller's thread                  the painter's thread                the window's thread
//!   compiles, and then runs ── scenes ─► frames: paints them ── pictures ─► app: winit's events; view: pixels
//!   the project: session    ◄─────────────────── mailbox ────────────────── controls: keys and clicks
//! ```

mod app;
mod ask;
mod connection;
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
use std::sync::mpsc::{Receiver, Sender, channel};

use anyhow::{Context, Result, anyhow};
use irtool_hosts::{Compiled, Pace, RunOptions, Runner};
use irtool_player::options::RunFlags;
use irtool_player::window::{Window, WindowFlags};
use irtool_scratch_host::Primitives;

use crate::app::Setup;
use crate::frames::Frames;
use crate::mailbox::{Mailbox, Mode};
use crate::session::{Plan, Session};

/// Opens a window, which shows progress until it is given a program. This is an [`irtool_player::window::Open`].
pub fn open(title: &str, flags: &WindowFlags, run: &RunFlags) -> Result<Box<dyn Window>> {
    let is_scripted = run.deterministic || run.play.frames.is_some() || run.play.events.is_some();
    let mailbox = Arc::new(Mailbox::new(if is_scripted { Mode::Running } else { Mode::Waiting }));
    let frames = Arc::new(Frames::new(run.deterministic));
    let setup = Setup {
        title: title.to_owned(),
        scale: flags.scale,
        is_full_screen: flags.full_screen,
        mailbox: mailbox.clone(),
        frames: frames.clone(),
    };
    let (reporter, reports) = channel();
    spawn("window", move || serve(setup, reporter))?;
    reports.recv().context(PANICKED)??;
    let link = Rc::new(Link { mailbox, frames: frames.clone(), reports: Some(reports).into() });
    spawn("painter", move || {
        let _whatever_ends_it = scopeguard::guard((), |()| frames.end());
        frames.paint();
    })?;
    let plan = Plan { is_unattended: run.deterministic, is_turbo: run.turbo, is_muted: flags.mute };
    Ok(Box::new(OpenWindow { link, plan, records_input: flags.record_input.is_some() }))
}

const PANICKED: &str = "the window's thread has panicked";

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work)?;
    Ok(())
}

/// Reports whether the window has opened, and if so, later how it has ended.
fn serve(setup: Setup, reporter: Sender<Result<()>>) {
    let (mailbox, frames) = (setup.mailbox.clone(), setup.frames.clone());
    let end_play = move || {
        frames.end();
        mailbox.close_unattended();
    };
    let (end_play_at_loss, reporter_at_loss) = (end_play.clone(), reporter.clone());
    connection::on_loss(move || {
        _ = reporter_at_loss.send(Err(anyhow!("the connection to the display is lost")));
        end_play_at_loss();
    });
    let _whatever_ends_it = scopeguard::guard((), |()| end_play());
    _ = reporter.send(app::serve(setup, &|| _ = reporter.send(Ok(()))));
}

/// The project's end of the connection to the window's thread.
struct Link {
    mailbox: Arc<Mailbox>,
    frames: Arc<Frames>,
    /// None once the window is gone.
    reports: std::cell::Cell<Option<Receiver<Result<()>>>>,
}

impl Link {
    /// Waits until the window is gone.
    fn close(&self) -> Result<()> {
        self.mailbox.disconnect();
        self.frames.end();
        self.reports.take().map_or(Ok(()), |reports| reports.recv().context(PANICKED)?)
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
