//! Decides what each key and click is meant for: a button, the ask box, a monitor or the project.

use std::sync::Arc;

use irtool_scratch_host::Input;
use irtool_scratch_host::overlay::Hit;
use winit::event::{ElementState, Ime, KeyEvent, MouseScrollDelta, WindowEvent};
use winit::keyboard::{Key, KeyCode, ModifiersState, NamedKey};
use winit::window::{Fullscreen, Window};

use crate::keyboard::Keyboard;
use crate::layout::Point;
use crate::mailbox::{Mailbox, Mode, Scroll};
use crate::toolbar::Button;
use crate::view::View;

/// On a touchpad, this many pixels make one notch of a wheel.
const NOTCH: f64 = 24.0;
/// X11's numbers for a wheel that reports its notches as clicks.
const WHEEL_BUTTONS: std::ops::RangeInclusive<u32> = 4..=7;

/// What the mouse's button has been pressed on, and is still held on.
#[derive(Clone, Copy)]
enum Grab {
    Stage,
    Slider(usize),
    Scrollbar(usize),
}

pub struct Controls {
    window: Arc<Window>,
    mailbox: Arc<Mailbox>,
    keyboard: Keyboard,
    modifiers: ModifiersState,
    /// In the window's pixels.
    pointer: Point,
    grab: Option<Grab>,
    /// The part of a notch that the wheel has turned upwards.
    wheel: f64,
    /// Whether the next turn of the wheel only repeats the last.
    expects_echo: bool,
}

impl Controls {
    pub fn new(window: Arc<Window>, mailbox: Arc<Mailbox>) -> Controls {
        Controls {
            window,
            mailbox,
            keyboard: Keyboard::default(),
            modifiers: ModifiersState::empty(),
            pointer: [0.0; 2],
            grab: None,
            wheel: 0.0,
            expects_echo: false,
        }
    }

    pub fn handle(&mut self, event: WindowEvent, view: &mut View) {
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => self.mailbox.set_mode(Mode::Closed),
            WindowEvent::ModifiersChanged(modifiers) => self.modifiers = modifiers.state(),
            WindowEvent::KeyboardInput { event, .. } if !event.state.is_pressed() => {
                let release = self.keyboard.release(event.physical_key);
                self.post(release);
            }
            // The key that has brought the focus here was not meant for the project.
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } => self.press_key(&event, view),
            WindowEvent::Ime(Ime::Commit(text)) => view.ask.iter_mut().for_each(|ask| ask.insert(&text)),
            WindowEvent::Focused(false) => {
                let releases = self.keyboard.release_all();
                self.post(releases);
            }
            WindowEvent::CursorMoved { position, .. } => self.move_pointer(position.into(), view),
            WindowEvent::CursorLeft { .. } => view.hovered = None,
            WindowEvent::MouseInput { state, .. } if state.is_pressed() => self.press(view),
            WindowEvent::MouseInput { .. } => self.release(view),
            WindowEvent::MouseWheel { .. } if std::mem::take(&mut self.expects_echo) => {}
            WindowEvent::MouseWheel { delta: MouseScrollDelta::LineDelta(_, up), .. } => self.turn(up.into(), view),
            WindowEvent::MouseWheel { delta: MouseScrollDelta::PixelDelta(by), .. } => self.turn(by.y / NOTCH, view),
            _ => {}
        }
    }

    /// winit reports both the press and the release of a wheel's button as a turn. Only the raw event before each tells
    /// them apart.
    pub fn note_raw_button(&mut self, button: u32, state: ElementState) {
        self.expects_echo = WHEEL_BUTTONS.contains(&button) && !state.is_pressed();
    }

    fn post(&self, inputs: impl IntoIterator<Item = Input>) {
        inputs.into_iter().for_each(|input| self.mailbox.post(input));
    }

    /// A press that came while the project stood still would surprise the user when it went on.
    fn is_running(&self) -> bool {
        self.mailbox.mode() == Mode::Running
    }

    fn push(&self, button: Button, view: &mut View) {
        match (button, self.mailbox.mode()) {
            (Button::Flag, Mode::Waiting) | (Button::Pause, Mode::Paused) => self.mailbox.set_mode(Mode::Running),
            (Button::Pause | Button::Stop, Mode::Waiting) => {}
            (Button::Pause, _) => self.mailbox.set_mode(Mode::Paused),
            (Button::Flag | Button::Stop, _) => {
                self.mailbox.post(if button == Button::Flag { Input::Flag } else { Input::Stop });
                self.mailbox.set_mode(Mode::Running);
            }
            (Button::Turbo, _) => {
                view.is_turbo = !view.is_turbo;
                self.mailbox.post(Input::Turbo(view.is_turbo));
            }
            (Button::FullScreen, _) => {
                self.window.set_fullscreen(self.window.fullscreen().is_none().then_some(Fullscreen::Borderless(None)));
            }
        }
    }

    fn press_key(&mut self, event: &KeyEvent, view: &mut View) {
        let is_command = self.modifiers.control_key() || self.modifiers.super_key();
        match (&event.logical_key, &mut view.ask) {
            (&Key::Named(key), _)
                if !event.repeat
                    && let Some(button) = Button::of_key(key) =>
            {
                self.push(button, view)
            }
            (Key::Named(NamedKey::Escape), _) => self.window.set_fullscreen(None),
            _ if is_command && is_q(event) => self.mailbox.set_mode(Mode::Closed),
            (Key::Named(NamedKey::Enter), Some(_)) if event.repeat => {}
            (Key::Named(NamedKey::Enter), Some(ask)) => self.mailbox.post(Input::Answer(ask.take_answer())),
            (&Key::Named(key), Some(ask)) => ask.edit(key),
            (_, Some(ask)) if !is_command => ask.insert(event.text.as_deref().unwrap_or_default()),
            (key, None) if self.is_running() => {
                let inputs = self.keyboard.press(event.physical_key, key);
                self.post(inputs);
            }
            _ => {}
        }
    }

    fn move_pointer(&mut self, pixel: Point, view: &mut View) {
        self.pointer = pixel;
        let layout = view.layout;
        let width = f64::from(layout.window[0]) / layout.density;
        view.hovered = Button::at(pixel.map(|along| along / layout.density), width).filter(|_| self.grab.is_none());
        let at = layout.on_stage(pixel);
        match self.grab {
            None => self.mailbox.post(Input::Mouse { at, down: None }),
            Some(grab) => self.drag(grab, view),
        }
    }

    fn take_hold(&mut self, grab: Grab, view: &View) {
        self.grab = Some(grab);
        self.drag(grab, view);
    }

    fn drag(&self, grab: Grab, view: &View) {
        let Some(overlay) = &view.overlay else { return };
        let [x, y] = view.layout.on_overlay(self.pointer);
        match grab {
            Grab::Stage => self.mailbox.post(Input::Drag { to: view.layout.on_stage(self.pointer) }),
            Grab::Slider(monitor) => self.post(overlay.slide(monitor, x)),
            Grab::Scrollbar(monitor) => {
                overlay.row_at(monitor, y).inspect(|&row| self.mailbox.scroll(Scroll::To { monitor, row }));
            }
        }
    }

    fn monitor_under_pointer(&self, view: &View) -> Option<Hit> {
        view.overlay.as_ref()?.hit(view.layout.on_overlay(self.pointer))
    }

    fn press(&mut self, view: &mut View) {
        let (point, stage) = (view.layout.on_overlay(self.pointer), view.layout.stage);
        if let Some(button) = view.hovered {
            return self.push(button, view);
        }
        if !view.layout.is_on_stage(self.pointer) {
            return;
        }
        if self.mailbox.mode() == Mode::Waiting {
            return self.push(Button::Flag, view);
        }
        if let Some(ask) = view.ask.as_mut().filter(|ask| ask.area(stage).contains(point)) {
            return self.post(ask.is_on_tick(point, stage).then(|| Input::Answer(ask.take_answer())));
        }
        match self.monitor_under_pointer(view) {
            Some(Hit::Scrollbar(monitor)) => self.take_hold(Grab::Scrollbar(monitor), view),
            _ if !self.is_running() => {}
            Some(Hit::Slider(monitor)) => self.take_hold(Grab::Slider(monitor), view),
            Some(Hit::List(_) | Hit::Other) => {}
            None => {
                self.grab = Some(Grab::Stage);
                self.mailbox.post(Input::Mouse { at: view.layout.on_stage(self.pointer), down: Some(true) });
            }
        }
    }

    fn release(&mut self, view: &View) {
        if let Some(Grab::Stage) = self.grab.take() {
            self.mailbox.post(Input::Mouse { at: view.layout.on_stage(self.pointer), down: Some(false) });
        }
    }

    fn turn(&mut self, notches_up: f64, view: &View) {
        self.wheel += notches_up;
        let notches = self.wheel.trunc();
        self.wheel -= notches;
        match self.monitor_under_pointer(view) {
            _ if notches == 0.0 => {}
            Some(Hit::List(monitor) | Hit::Scrollbar(monitor)) => {
                self.mailbox.scroll(Scroll::By { monitor, rows: -notches as isize })
            }
            _ => self.post(self.is_running().then_some(Input::Wheel { is_up: notches > 0.0 })),
        }
    }
}

/// A layout with no Latin letters has the shortcut where a US keyboard has it.
fn is_q(event: &KeyEvent) -> bool {
    match event.logical_key.to_text() {
        Some(letter) if letter.is_ascii() => letter.eq_ignore_ascii_case("q"),
        _ => event.physical_key == KeyCode::KeyQ,
    }
}
