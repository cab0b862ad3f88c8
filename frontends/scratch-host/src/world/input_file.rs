//! Reads an `--input` file: one JSON object on each line, for a key, the mouse, a click or an answer.
//!
//! People type these files, so a value is accepted in any spelling that has only one meaning, such as `5.0` or `"5"`
//! for a frame. Anything else is refused with its line and the cause.

use anyhow::{Context, Result, anyhow, bail, ensure};
use irtool_runtime::Value;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::input::Input;
use super::stage::Stage;
use crate::render::Rect;
use irtool_hosts::Source;

pub enum Event {
    Input(Input),
    Answer(Value),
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
}

/// The events with their frames, sorted by frame and otherwise in the file's order.
pub fn read(file: &Source, stage: &Stage) -> Result<Vec<(u64, Event)>> {
    let text = file.text().with_context(|| file.name.clone())?;
    let mut events = Vec::new();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        // Files that were joined may each have brought a byte order mark.
        let line = line.trim_start_matches('\u{feff}').trim_end();
        if !line.is_empty() {
            events.push(read_line(line, stage).with_context(|| format!("{}, line {number}", file.name))?);
        }
    }
    events.sort_by_key(|&(frame, _)| frame);
    Ok(events)
}

fn read_line(text: &str, stage: &Stage) -> Result<(u64, Event)> {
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

    let event = match (line.key, line.mouse, line.click, line.answer) {
        (Some(key), None, None, None) => {
            let down = down.context("a key needs \"down\": true or false")?;
            Event::Input(Input::key(&as_text("key", key)?, down)?)
        }
        (None, Some(mouse), None, None) => Event::Input(Input::Mouse(point(&mouse, stage.edges())?, down)),
        (None, None, Some(name), None) => {
            let name = as_text("click", name)?;
            let target =
                stage.original_named(&name).with_context(|| format!("there is no sprite {name:?} to click"))?;
            Event::Input(Input::Click(target))
        }
        (None, None, None, Some(answer)) => Event::Answer(as_text("answer", answer)?.as_str().into()),
        _ => bail!("an event has exactly one of \"key\", \"mouse\", \"click\" and \"answer\""),
    };
    Ok((frame as u64, event))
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

fn point(value: &Json, edges: Rect) -> Result<[f64; 2]> {
    let numbers: Option<Vec<f64>> = value.as_array().and_then(|items| items.iter().map(whole_number).collect());
    let Some(&[x, y]) = numbers.as_deref() else { bail!("\"mouse\" must be two whole numbers, [x, y], not {value}") };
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
