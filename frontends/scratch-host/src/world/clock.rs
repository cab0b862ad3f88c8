//! Time, real or virtual, and when a frame ends. This is all that the three paces differ in.

use std::time::{Duration, Instant};

use irtool_runtime::TIME_SLICE;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::settings::Settings;
use crate::values::int32;
use irtool_hosts::Pace;

/// The share of a frame that scripts get.
const WORK_SHARE: f64 = 0.75;
const DETERMINISTIC_PASSES: u32 = 1000;
// In milliseconds since 1970.
const YEAR_2000: f64 = 946_684_800_000.0;
const YEAR_2025: f64 = 1_735_689_600_000.0;

/// Times are whole milliseconds from the start of the first frame.
pub struct Clock {
    pace: Pace,
    /// In frames a second.
    frame_rate: f64,
    work_time: Duration,
    /// Whether a redraw ends the frame, which it does except in turbo mode.
    ends_at_redraw: bool,
    origin: Instant,
    /// That start, since 1970.
    epoch: f64,
    /// How many frames have begun.
    pub frames: u64,
    frame_began: Instant,
    next_frame: Instant,
    /// What the timer and `wait` see: when the scripts of the latest frame began to run.
    pub frame_time: f64,
    timer_zero: f64,
    /// When the running script first asked whether its turn is overdue.
    first_look: Option<Instant>,
}

impl Clock {
    pub fn new(pace: Pace, settings: &Settings) -> Clock {
        let pace = if settings.turbo && pace == Pace::RealTime { Pace::Turbo } else { pace };
        let origin = Instant::now();
        // In deterministic mode the flag is clicked one frame before the first.
        let (epoch, flag) = match pace {
            Pace::Deterministic => (YEAR_2025, -(1000.0 / settings.frame_rate).floor()),
            _ => (Timestamp::now().as_millisecond() as f64, 0.0),
        };
        Clock {
            pace,
            frame_rate: settings.frame_rate,
            work_time: Duration::from_secs_f64(WORK_SHARE / settings.frame_rate),
            ends_at_redraw: pace != Pace::Turbo && !settings.turbo,
            origin,
            epoch,
            frames: 0,
            frame_began: origin,
            next_frame: origin,
            frame_time: flag,
            timer_zero: flag,
            first_look: None,
        }
    }

    /// On the virtual clock, turbo mode only keeps a redraw from ending the frame.
    pub(super) fn set_turbo(&mut self, is_on: bool) {
        self.ends_at_redraw = !is_on;
        if !self.is_virtual() {
            self.pace = if is_on { Pace::Turbo } else { Pace::RealTime };
        }
    }

    pub(super) fn is_turbo(&self) -> bool {
        !self.ends_at_redraw
    }

    /// Leaves a pause out of the project's time, so that its timer and its waits go on where they were.
    pub(super) fn skip(&mut self, pause: Duration) {
        if !self.is_virtual() {
            let pause = pause.min(self.frame_began.elapsed());
            self.origin += pause;
            self.epoch += pause.as_millis() as f64;
        }
    }

    pub fn is_virtual(&self) -> bool {
        self.pace == Pace::Deterministic
    }

    /// The number of the frame under way, from 0.
    pub fn frame(&self) -> u64 {
        self.frames.saturating_sub(1)
    }

    pub fn now(&self) -> f64 {
        match self.pace {
            Pace::Deterministic => (self.frame() as f64 * 1000.0 / self.frame_rate).floor(),
            _ => self.origin.elapsed().as_millis() as f64,
        }
    }

    /// When a delay ends. A browser takes it as a 32-bit integer.
    pub fn after(&self, milliseconds: f64) -> f64 {
        self.now() + f64::from(int32(milliseconds).max(0))
    }

    pub(super) fn start_turn(&mut self) {
        self.first_look = None;
    }

    pub(crate) fn is_turn_overdue(&mut self) -> bool {
        !self.is_virtual() && self.first_look.get_or_insert_with(Instant::now).elapsed() >= TIME_SLICE
    }

    pub fn start_frame(&mut self) {
        self.frames += 1;
        self.frame_began = Instant::now();
    }

    pub fn start_scripts(&mut self) {
        self.frame_time = self.now();
    }

    /// Whether the scripts have had all the passes that they get in this frame.
    pub fn ends_frame(&self, passes: u32, redraw: bool) -> bool {
        match self.pace {
            _ if redraw && self.ends_at_redraw => true,
            Pace::Deterministic => passes >= DETERMINISTIC_PASSES,
            Pace::RealTime | Pace::Turbo => self.frame_began.elapsed() >= self.work_time,
        }
    }

    /// Whether to sleep after a frame. In turbo mode, that is only once every script is waiting.
    pub fn waits_after(&self, busy_frame: bool) -> bool {
        self.pace == Pace::RealTime || (self.pace == Pace::Turbo && !busy_frame)
    }

    pub fn sleep_until_next_frame(&mut self) {
        // Counted from when the last frame was due, so that oversleeping does not add up; but lost time is not made up.
        self.next_frame = (self.next_frame + Duration::from_secs_f64(1.0 / self.frame_rate)).max(Instant::now());
        std::thread::sleep(self.next_frame.saturating_duration_since(Instant::now()));
    }

    /// In seconds.
    pub fn timer(&self) -> f64 {
        (self.frame_time - self.timer_zero) / 1000.0
    }

    pub fn reset_timer(&mut self) {
        self.timer_zero = self.frame_time;
    }

    pub fn days_since_2000(&self) -> f64 {
        (self.epoch + self.now() - YEAR_2000) / 86_400_000.0
    }

    pub fn calendar(&self) -> DateTime {
        let zone = if self.pace == Pace::Deterministic { TimeZone::UTC } else { TimeZone::system() };
        zone.to_datetime(Timestamp::from_millisecond((self.epoch + self.now()) as i64).unwrap_or(Timestamp::MAX))
    }
}
