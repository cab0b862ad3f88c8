//! The way of a frame: from the project's thread, through the painter's, to the window's.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use irtool_scratch_host::overlay::{MonitorView, Overlay};
use irtool_scratch_host::{Painter, RgbaImage, Scene};
use winit::event_loop::EventLoopProxy;

/// A project that gets this many frames ahead of the painter waits for it.
const MOST_AHEAD: usize = 4;
/// Once a picture has taken this long, the project waits even with one frame. More would only add to the delay.
const SLOW_PICTURE: Duration = Duration::from_millis(100);
/// How often a waiting project looks whether it should give up.
const NAP: Duration = Duration::from_millis(20);

/// What is drawn over a frame's stage.
pub struct Foreground {
    pub monitors: Vec<MonitorView>,
    pub question: Option<Question>,
    pub is_turbo: bool,
}

pub struct Question {
    pub number: u64,
    /// To show above the box for the answer. It is empty if a bubble shows it.
    pub text: String,
}

/// What the window needs to know of a project before its first frame.
pub struct Setting {
    pub stage_size: [u32; 2],
    pub overlay: Overlay,
}

pub struct Painting {
    pub stage: RgbaImage,
    pub scale: f64,
    /// None if only the scale is new.
    pub foreground: Option<Foreground>,
}

/// What the window has yet to take.
#[derive(Default)]
pub struct News {
    pub setting: Option<Setting>,
    pub painting: Option<Painting>,
}

pub struct Frames {
    /// If not, a painter that has fallen behind paints only the latest frame.
    paints_every_frame: bool,
    state: Mutex<State>,
    changed: Condvar,
    waker: OnceLock<EventLoopProxy<()>>,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Scene, Foreground)>,
    painting_since: Option<Instant>,
    /// The scale that the window wants.
    scale: f64,
    news: News,
    has_ended: bool,
}

impl Frames {
    pub fn new(paints_every_frame: bool) -> Frames {
        Frames { paints_every_frame, state: Mutex::default(), changed: Condvar::new(), waker: OnceLock::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change<R>(&self, edit: impl FnOnce(&mut State) -> R) -> R {
        let result = edit(&mut self.lock());
        self.changed.notify_all();
        result
    }

    fn wake_window(&self) {
        self.waker.get().inspect(|waker| _ = waker.send_event(()));
    }

    /// Makes the window and the painter leave. Nobody waits for a picture that is under way.
    pub fn end(&self) {
        self.change(|state| state.has_ended = true);
        self.wake_window();
    }
}

/// The project's side.
impl Frames {
    pub fn introduce(&self, setting: Setting) {
        self.lock().news.setting = Some(setting);
        self.wake_window();
    }

    /// Waits while the painter is too far behind.
    pub fn send(&self, scene: Scene, foreground: Foreground, gives_up: impl Fn() -> bool) {
        self.change(|state| state.queue.push_back((scene, foreground)));
        self.wait_while(gives_up, |state| {
            let is_slow = state.painting_since.is_some_and(|start| start.elapsed() > SLOW_PICTURE);
            state.queue.len() >= if is_slow { 1 } else { MOST_AHEAD }
        });
    }

    /// Waits until the window has taken the picture of the last frame.
    pub fn flush(&self, gives_up: impl Fn() -> bool) {
        self.wait_while(gives_up, |state| {
            !state.queue.is_empty() || state.painting_since.is_some() || state.news.painting.is_some()
        });
    }

    fn wait_while(&self, gives_up: impl Fn() -> bool, holds: impl Fn(&State) -> bool) {
        let mut state = self.lock();
        while holds(&state) && !state.has_ended && !gives_up() {
            (state, _) = self.changed.wait_timeout(state, NAP).unwrap_or_else(PoisonError::into_inner);
        }
    }
}

/// The window's side.
impl Frames {
    pub fn connect(&self, waker: EventLoopProxy<()>) {
        self.waker.get_or_init(|| waker);
    }

    pub fn set_scale(&self, scale: f64) {
        self.change(|state| state.scale = scale);
    }

    /// None once the frames have ended.
    pub fn take_news(&self) -> Option<News> {
        self.change(|state| (!state.has_ended).then(|| std::mem::take(&mut state.news)))
    }
}

/// The painter's side.
impl Frames {
    /// Paints until the frames end.
    pub fn paint(&self) {
        let mut painter = Painter::default();
        let mut last_scale = None;
        while let Some((frames, scale)) = self.next_job(last_scale) {
            let mut foreground = None;
            for (scene, latest) in frames {
                painter.update(scene);
                foreground = Some(latest);
            }
            let stage = painter.paint(scale).clone();
            last_scale = Some(scale);
            self.change(|state| {
                state.news.painting = Some(Painting { stage, scale, foreground });
                state.painting_since = None;
            });
            self.wake_window();
        }
    }

    /// Waits until the window has taken the last picture, and there are frames to paint or the scale has changed.
    fn next_job(&self, last_scale: Option<f64>) -> Option<(Vec<(Scene, Foreground)>, f64)> {
        let has_work = |state: &State| !state.queue.is_empty() || last_scale.is_some_and(|last| last != state.scale);
        let is_idle = |state: &mut State| !state.has_ended && (state.news.painting.is_some() || !has_work(state));
        let mut state = self.changed.wait_while(self.lock(), is_idle).unwrap_or_else(PoisonError::into_inner);
        let count = if self.paints_every_frame { state.queue.len().min(1) } else { state.queue.len() };
        let frames = state.queue.drain(..count).collect();
        state.painting_since = Some(Instant::now());
        self.changed.notify_all();
        (!state.has_ended).then_some((frames, state.scale))
    }
}
