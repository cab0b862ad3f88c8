//! The settings that TurboWarp stores in a project: frame rate, turbo mode, stage size, fencing and limits.
//!
//! They are one line of a comment on the stage: a JSON object that may hold `Infinity`, followed by `MARKER`. The host
//! section keeps what the project asks for, and a run [bounds](Settings::bounded) that, since either may be hostile.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use serde_json::value::RawValue;

const MARKER: &str = " // _twconfig_";

/// The greatest width and height of the stage.
pub const MAX_SIDE: u32 = 4096;
/// A run that sleeps between frames cannot be stopped, so no frame lasts longer than a second.
const MIN_FRAME_RATE: f64 = 1.0;
/// This limit is TurboWarp's own.
const MAX_FRAME_RATE: f64 = 250.0;
/// A stored frame rate of 0 stands for that of the screen.
const SCREEN_FRAME_RATE: f64 = 60.0;
/// Adding or deleting a clone takes time in proportion to the number of clones.
const MAX_CLONES: u32 = 50_000;
/// The clone limit of a project that asks for none.
const UNLIMITED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// In frames a second.
    pub frame_rate: f64,
    /// Whether a frame goes on after a redraw has been requested.
    pub turbo: bool,
    pub width: u32,
    pub height: u32,
    /// Whether sprites are kept on the stage, limited in size, and sensed only on the stage.
    pub fencing: bool,
    pub max_clones: u32,
    /// Whether the pen's size and the pitch effect have Scratch's ranges, and a change of volume or effect waits a frame.
    pub misc_limits: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings::SCRATCH
    }
}

impl Settings {
    /// How the official VM behaves.
    pub const SCRATCH: Settings = Settings {
        frame_rate: 30.0,
        turbo: false,
        width: 480,
        height: 360,
        fencing: true,
        max_clones: 300,
        misc_limits: true,
    };

    /// Reads the stage's `comments`. As in TurboWarp, only the first comment with the marker counts, and it is ignored
    /// if it is malformed.
    pub fn stored_in(comments: Option<&RawValue>) -> Settings {
        comments.and_then(stored_object).map(|stored| Settings::from_json(&stored)).unwrap_or_default()
    }

    fn from_json(stored: &Json) -> Settings {
        let frame_rate = stored["framerate"].as_f64().map(|rate| match rate {
            ..0.0 => MIN_FRAME_RATE,
            0.0 => SCREEN_FRAME_RATE,
            _ => rate.min(MAX_FRAME_RATE),
        });
        let side = |name: &str| {
            let length = to_number(&stored[name]).filter(|&length| length != 0.0)?;
            Some(length.max(1.0).round() as u32)
        };
        let option = |name: &str| stored["runtimeOptions"].get(name);
        // A clone is made while the count is below the limit, so a fraction rounds up.
        let max_clones = option("maxClones").map(|limit| to_number(limit).unwrap_or(0.0).ceil() as u32);
        Settings {
            frame_rate: frame_rate.unwrap_or(Settings::SCRATCH.frame_rate),
            turbo: is_truthy(&stored["turbo"]),
            width: side("width").unwrap_or(Settings::SCRATCH.width),
            height: side("height").unwrap_or(Settings::SCRATCH.height),
            fencing: option("fencing").is_none_or(is_truthy),
            max_clones: max_clones.unwrap_or(Settings::SCRATCH.max_clones),
            misc_limits: option("miscLimits").is_none_or(is_truthy),
        }
    }

    pub fn is_default(&self) -> bool {
        *self == Settings::SCRATCH
    }

    /// The nearest settings that are within irtool's limits.
    pub fn bounded(self) -> Settings {
        Settings {
            frame_rate: self.frame_rate.clamp(MIN_FRAME_RATE, MAX_FRAME_RATE),
            width: self.width.clamp(1, MAX_SIDE),
            height: self.height.clamp(1, MAX_SIDE),
            max_clones: self.max_clones.min(MAX_CLONES),
            ..self
        }
    }

    /// Says how a run will differ from these settings, if it will.
    pub fn warning(self, are_honoured: bool) -> Option<String> {
        if !are_honoured {
            let ignored = self.differences_from(Settings::SCRATCH)?;
            return Some(format!(
                "the project stores settings for TurboWarp ({ignored}), which are ignored as in Scratch; \
                 --stored-settings honours them"
            ));
        }
        // Many projects ask for unlimited clones, and hardly any reaches our limit.
        let max_clones = if self.max_clones == UNLIMITED { MAX_CLONES } else { self.max_clones };
        let (wanted, granted) = (Settings { max_clones, ..self }, self.bounded());
        let (excess, nearest) = wanted.differences_from(granted).zip(granted.differences_from(wanted))?;
        Some(format!("the stored settings ({excess}) are beyond the limits, so the project runs with {nearest}"))
    }

    /// Describes those of its settings that the other does not share.
    fn differences_from(self, other: Settings) -> Option<String> {
        let clones = match self.max_clones {
            UNLIMITED => "no clone limit".to_owned(),
            limit => format!("a clone limit of {limit}"),
        };
        let stage_differs = self.width != other.width || self.height != other.height;
        let differences = [
            (self.frame_rate != other.frame_rate).then(|| format!("a frame rate of {}", self.frame_rate)),
            (self.turbo && !other.turbo).then(|| "turbo mode".to_owned()),
            stage_differs.then(|| format!("a stage of {} by {}", self.width, self.height)),
            (!self.fencing && other.fencing).then(|| "no fencing".to_owned()),
            (self.max_clones != other.max_clones).then_some(clones),
            (!self.misc_limits && other.misc_limits).then(|| "no miscellaneous limits".to_owned()),
        ];
        differences.into_iter().flatten().reduce(|list, next| format!("{list}, {next}"))
    }
}

#[derive(Deserialize)]
struct Comment {
    text: String,
}

fn stored_object(comments: &RawValue) -> Option<Json> {
    // Each comment is parsed alone, so that damage in another does no harm.
    let comments: IndexMap<String, &RawValue> = serde_json::from_str(comments.get()).ok()?;
    let mut texts = comments.values().filter_map(|comment| serde_json::from_str::<Comment>(comment.get()).ok());
    let comment = texts.find(|comment| comment.text.contains(MARKER))?;
    let line = comment.text.lines().find_map(|line| line.strip_suffix(MARKER))?;
    // JSON lacks these two words. Every setting takes the replacement as it would take the word.
    serde_json::from_str(&line.replace("Infinity", "1e308").replace("NaN", "null")).ok()
}

/// JavaScript's conversion of a scalar to a number. None stands for NaN.
fn to_number(value: &Json) -> Option<f64> {
    match value {
        Json::Bool(truth) => Some(f64::from(*truth)),
        Json::String(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        _ => value.as_f64(),
    }
}

/// JavaScript's conversion to a boolean.
fn is_truthy(value: &Json) -> bool {
    match value {
        Json::Null => false,
        Json::Bool(truth) => *truth,
        Json::Number(number) => number.as_f64() != Some(0.0),
        Json::String(text) => !text.is_empty(),
        Json::Array(_) | Json::Object(_) => true,
    }
}
