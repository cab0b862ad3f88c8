//! Reads and writes an `--input` file, which has one JSON object on each line for one thing that the user does.
//!
//! People type these files, so a value is accepted in any spelling that has only one meaning, such as `5.0` or `"5"`
//! for a frame. Anything else is refused with its line and the cause.

use anyhow::{Context, Result, anyhow, bail, ensure};
use irtool_hosts::Source;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value as Json, json};

use super::World;
use super::input::Input;
use crate::render::Rect;

#[derive(Default)]
pub struct Script {
    /// With their frames, sorted by frame and otherwise in the file's order.
    pub events: Vec<(u64, Input)>,
    /// The frame of the line that ends the run.
    pub frames: Option<u64>,
}

/// A member that is null counts as absent.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a> {
    frame: Json,
    key: Option<&'a RawValue>,
    mouse: Option<Json>,
    down: Option<Json>,
    click: Option<&'a RawValue>,
    #[serde(borrow)]
    answer: Option<&'a RawValue>,
    drag: Option<Json>,
    wheel: Option<String>,
    slider: Option<&'a RawValue>,
    value: Option<f64>,
    button: Option<String>,
}

pub fn read(file: &Source, world: &World<'_>) -> Result<Script> {
    let text = file.text().with_context(|| file.name.clone())?;
    let mut script = Script::default();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        // Files that were joined may each have brought a byte order mark.
        let line = line.trim_start_matches('\u{feff}').trim_end();
        if !line.is_empty() {
            match read_line(line, world).with_context(|| format!("{}, line {number}", file.name))? {
                (frame, Some(input)) => script.events.push((frame, input)),
                (frame, None) => script.frames = Some(frame.min(script.frames.unwrap_or(frame))),
            }
        }
    }
    script.events.sort_by_key(|&(frame, _)| frame);
    Ok(script)
}

/// The line that ends the run has no input.
fn read_line(text: &str, world: &World<'_>) -> Result<(u64, Option<Input>)> {
    ensure!(
        text.trim_start().starts_with('{') && text.contains('}'),
        r#"each line must hold one whole event, such as {{"frame": 5, "key": "space", "down": true}}"#
    );
    let line: Line<'_> = serde_json::from_str(text).map_err(|error| {
        // The line number that serde_json adds is always 1.
        let message = error.to_string();
        let cause = message.rsplit_once(" at line").map_or(message.as_str(), |(cause, _)| cause);
        anyhow!("{cause} at column {}", error.column())
    })?;
    let frame = whole_number(&line.frame).filter(|&frame| frame >= 0.0);
    let frame = frame.with_context(|| format!("\"frame\" must be a whole number from 0, not {}", line.frame))?;
    let down = line.down.as_ref().map(truth).transpose()?;

    let kinds = [line.key, line.click, line.answer, line.slider].map(|member| member.is_some());
    let others = [line.mouse.is_some(), line.drag.is_some(), line.wheel.is_some(), line.button.is_some()];
    let kinds = kinds.into_iter().chain(others);
    ensure!(
        kinds.filter(|&is_given| is_given).count() == 1,
        r#"an event has exactly one of "key", "mouse", "drag", "wheel", "click", "answer", "slider" and "button""#
    );
    Ok((frame as u64, input_of(&line, down, world)?))
}

fn input_of(line: &Line<'_>, down: Option<bool>, world: &World<'_>) -> Result<Option<Input>> {
    let edges = world.stage.edges();
    Ok(Some(match line {
        Line { key: Some(key), .. } => {
            Input::key(&as_text("key", key)?, down.context("a key needs \"down\": true or false")?)?
        }
        Line { mouse: Some(at), .. } => Input::Mouse { at: point("mouse", at, edges)?, down },
        Line { drag: Some(to), .. } => Input::Drag { to: point("drag", to, edges)? },
        Line { wheel: Some(direction), .. } => match direction.to_lowercase().as_str() {
            way @ ("up" | "down") => Input::Wheel { is_up: way == "up" },
            _ => bail!("the wheel turns \"up\" or \"down\", not {direction:?}"),
        },
        Line { click: Some(name), .. } => {
            let name = as_text("click", name)?;
            ensure!(world.stage.original_named(&name).is_some(), "there is no sprite {name:?} to click");
            Input::Click(name)
        }
        Line { answer: Some(answer), .. } => Input::Answer(as_text("answer", answer)?),
        Line { slider: Some(label), value, .. } => {
            let label = as_text("slider", label)?;
            ensure!(world.slider_named(&label).is_some(), "there is no slider {label:?}");
            Input::Slider { label, value: value.context("a slider needs a number as its \"value\"")? }
        }
        Line { button, .. } => match button.as_deref().unwrap_or_default().to_lowercase().as_str() {
            "flag" => Input::Flag,
            "stop" => Input::Stop,
            "turbo" => Input::Turbo(down.context("the turbo button needs \"down\": true or false")?),
            "close" => return Ok(None),
            other => bail!("there is no button {other:?}: there are \"flag\", \"stop\", \"turbo\" and \"close\""),
        },
    }))
}

/// The line for an input, with its line feed.
pub fn line(frame: u64, input: &Input) -> String {
    let whole = |point: &[f64; 2]| point.map(|coordinate| coordinate as i32);
    let object = match input {
        Input::Key { name, down } => json!({"frame": frame, "key": name, "down": down}),
        Input::Mouse { at, down: None } => json!({"frame": frame, "mouse": whole(at)}),
        Input::Mouse { at, down } => json!({"frame": frame, "mouse": whole(at), "down": down}),
        Input::Drag { to } => json!({"frame": frame, "drag": whole(to)}),
        Input::Wheel { is_up } => json!({"frame": frame, "wheel": if *is_up { "up" } else { "down" }}),
        Input::Click(name) => json!({"frame": frame, "click": name}),
        Input::Answer(text) => json!({"frame": frame, "answer": text}),
        Input::Slider { label, value } => json!({"frame": frame, "slider": label, "value": value}),
        Input::Flag => json!({"frame": frame, "button": "flag"}),
        Input::Stop => json!({"frame": frame, "button": "stop"}),
        Input::Turbo(is_on) => json!({"frame": frame, "button": "turbo", "down": is_on}),
    };
    format!("{object}\n")
}

/// The line that ends a run after so many frames.
pub fn last_line(frames: u64) -> String {
    format!("{}\n", json!({"frame": frames, "button": "close"}))
}

fn whole_number(value: &Json) -> Option<f64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    // Adding 0 turns -0 into 0.
    (number.fract() == 0.0).then_some(number + 0.0)
}

fn truth(value: &Json) -> Result<bool> {
    let truth = value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok());
    truth.with_context(|| format!("\"down\" must be true or false, not {value}"))
}

fn point(member: &str, value: &Json, edges: Rect) -> Result<[f64; 2]> {
    let numbers: Option<Vec<f64>> = value.as_array().and_then(|items| items.iter().map(whole_number).collect());
    let Some(&[x, y]) = numbers.as_deref() else { bail!("{member:?} must be two whole numbers, [x, y], not {value}") };
    let Rect { right, top, .. } = edges;
    ensure!(
        x.abs() <= right && y.abs() <= top,
        "the mouse is off the stage, which reaches to x = ±{right} and y = ±{top}"
    );
    Ok([x, y])
}

/// A number without quotes is the text that was typed, so that the answer 1.50 keeps its last digit.
fn as_text(member: &str, value: &RawValue) -> Result<String> {
    match serde_json::from_str(value.get()) {
        Ok(Json::String(text)) => Ok(text),
        Ok(Json::Number(_)) => Ok(value.get().to_owned()),
        _ => bail!("{member:?} must be text, not {value}"),
    }
}
