//! The window's thread: opens the window, passes its events on, and presents its pixels.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use irtool_player::failure::INTERRUPTED;
use irtool_scratch_host::settings::Settings;
use softbuffer::Surface;
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::{DeviceEvent, DeviceId, WindowEvent};
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::window::{Fullscreen, Window, WindowId};

use crate::controls::Controls;
use crate::frames::{Frames, News, Setting};
use crate::layout::Layout;
use crate::mailbox::{Mailbox, Mode};
use crate::view::View;

/// How often progress is drawn.
const TICK: Duration = Duration::from_millis(50);

pub struct Setup {
    pub title: String,
    /// Pixels to the stage's unit. None leaves that to the screen's size.
    pub scale: Option<f64>,
    pub is_full_screen: bool,
    pub mailbox: Arc<Mailbox>,
    pub frames: Arc<Frames>,
}

/// Calls `on_open` once the window is open, and returns when it is gone.
pub fn serve(setup: Setup, on_open: &dyn Fn()) -> Result<()> {
    ensure!(std::env::var_os("DISPLAY").is_some_and(|name| !name.is_empty()), "there is no display");
    // winit would panic without it.
    ensure!(xkbcommon_dl::x11::xkbcommon_x11_option().is_some(), "the library libxkbcommon-x11 is not installed");
    let event_loop = EventLoop::builder().with_any_thread(true).build().map_err(without_source_place)?;
    setup.frames.connect(event_loop.create_proxy());
    let mut app = App { setup, on_open: Some(on_open), open: None, failure: None };
    event_loop.run_app(&mut app).map_err(without_source_place)?;
    app.failure.map_or(Ok(()), Err)
}

/// winit starts a message with a line of its own source, as in `os error at FILE:LINE: cause`.
fn without_source_place(error: impl ToString) -> anyhow::Error {
    let text = error.to_string();
    let cause = text.strip_prefix("os error at ").and_then(|rest| rest.split_once(": ")).map(|(_, cause)| cause);
    anyhow!("{}", cause.unwrap_or(&text))
}

struct App<'a> {
    setup: Setup,
    on_open: Option<&'a dyn Fn()>,
    open: Option<Open>,
    failure: Option<anyhow::Error>,
}

struct Open {
    window: Arc<Window>,
    surface: Surface<Arc<Window>, Arc<Window>>,
    controls: Controls,
    view: View,
    is_outdated: bool,
}

impl Open {
    fn new(setup: &Setup, event_loop: &ActiveEventLoop) -> Result<Open> {
        let screen = event_loop.primary_monitor().or_else(|| event_loop.available_monitors().next());
        let density = screen.as_ref().map_or(1.0, |screen| screen.scale_factor());
        let mut layout = Layout { window: [1; 2], density, stage: [Settings::SCRATCH.width, Settings::SCRATCH.height] };
        layout.window = first_size(&layout, setup, screen);
        let attributes = Window::default_attributes()
            .with_title(&setup.title)
            .with_inner_size(PhysicalSize::<u32>::from(layout.window))
            .with_fullscreen(setup.is_full_screen.then_some(Fullscreen::Borderless(None)));
        let window = Arc::new(event_loop.create_window(attributes).map_err(without_source_place)?);
        layout.density = window.scale_factor();
        let context = softbuffer::Context::new(window.clone()).map_err(without_source_place)?;
        let surface = Surface::new(&context, window.clone()).map_err(without_source_place)?;
        setup.frames.set_scale(layout.scale());
        let controls = Controls::new(window.clone(), setup.mailbox.clone());
        Ok(Open { window, surface, controls, view: View::new(layout), is_outdated: true })
    }

    fn fit_to(&mut self, stage: [u32; 2], setup: &Setup) {
        if std::mem::replace(&mut self.view.layout.stage, stage) != stage && self.window.fullscreen().is_none() {
            let size = first_size(&self.view.layout, setup, self.window.current_monitor());
            // If it is granted, an event says so.
            let _ = self.window.request_inner_size(PhysicalSize::<u32>::from(size));
        }
    }

    fn present(&mut self, mailbox: &Mailbox) -> Result<()> {
        let [Some(width), Some(height)] = self.view.layout.window.map(NonZeroU32::new) else { return Ok(()) };
        self.surface.resize(width, height).map_err(without_source_place)?;
        let mut pixels = self.surface.buffer_mut().map_err(without_source_place)?;
        self.view.draw(&mut pixels, mailbox);
        pixels.present().map_err(without_source_place)
    }
}

fn first_size(layout: &Layout, setup: &Setup, screen: Option<winit::monitor::MonitorHandle>) -> [u32; 2] {
    let usual = || screen.map_or(layout.density, |screen| layout.usual_scale(screen.size().into()));
    layout.window_for(setup.scale.unwrap_or_else(usual))
}

impl App<'_> {
    /// Takes what the project has sent, draws, and says how long to wait. None means that the window is done with.
    fn catch_up(&mut self) -> Result<Option<ControlFlow>> {
        let (Some(open), mailbox) = (&mut self.open, &self.setup.mailbox) else { return Ok(None) };
        if mailbox.mode() == Mode::Closed && mailbox.progress().is_some() {
            // Compiling cannot be interrupted, and no result exists yet.
            std::process::exit(INTERRUPTED.into());
        }
        let deadline = mailbox.enforce_deadline();
        let was_asking = open.view.ask.is_some();
        let Some(News { setting, painting }) = self.setup.frames.take_news() else { return Ok(None) };
        if let Some(Setting { stage_size, overlay }) = setting {
            open.view.overlay = Some(overlay);
            open.fit_to(stage_size, &self.setup);
        }
        self.setup.frames.set_scale(open.view.layout.scale());
        if let Some(painting) = painting {
            open.view.update(painting);
            open.is_outdated = true;
        }
        if was_asking != open.view.ask.is_some() {
            // An input method would swallow the keys of a game.
            open.window.set_ime_allowed(!was_asking);
        }
        if std::mem::take(&mut open.is_outdated) || !open.view.has_frame() {
            open.present(mailbox)?;
        }
        let next_tick = (!open.view.has_frame()).then(|| Instant::now() + TICK);
        Ok(Some(deadline.into_iter().chain(next_tick).min().map_or(ControlFlow::Wait, ControlFlow::WaitUntil)))
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let Some(on_open) = self.on_open.take() else { return };
        match Open::new(&self.setup, event_loop) {
            Ok(open) => {
                self.open = Some(open);
                on_open();
            }
            Err(error) => self.failure = Some(error),
        }
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(Open { view, controls, is_outdated, .. }) = &mut self.open else { return };
        let hovered = view.hovered;
        let is_movement = matches!(event, WindowEvent::CursorMoved { .. } | WindowEvent::AxisMotion { .. });
        match event {
            WindowEvent::Resized(size) => view.layout.window = size.into(),
            WindowEvent::ScaleFactorChanged { scale_factor, .. } => view.layout.density = scale_factor,
            event => controls.handle(event, view),
        }
        // A mouse may report a thousand movements in a second.
        *is_outdated |= !is_movement || view.hovered != hovered;
    }

    fn device_event(&mut self, _: &ActiveEventLoop, _: DeviceId, event: DeviceEvent) {
        if let (Some(open), DeviceEvent::Button { button, state }) = (&mut self.open, event) {
            open.controls.note_raw_button(button, state);
        }
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        match self.catch_up() {
            Ok(Some(flow)) => return event_loop.set_control_flow(flow),
            Ok(None) => {}
            Err(error) => self.failure = Some(error),
        }
        event_loop.exit();
    }
}
