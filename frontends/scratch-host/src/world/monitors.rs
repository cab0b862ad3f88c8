//! Reads the monitors, for the final state and for showing them, and moves their sliders.

use anyhow::{Result, anyhow};
use irtool_ir::{FuncId, Place};
use irtool_runtime::{Trap, Value, cast};
use serde::Serialize;

use super::World;
use super::state::as_datum;
use crate::manifest::{MonitorSpec, Style};
use crate::overlay::{Contents, MonitorView, rows_in};

/// No more of a text could be seen in a monitor.
const MOST_SHOWN_UNITS: usize = 400;

pub struct Monitor {
    pub spec: MonitorSpec,
    pub entry: FuncId,
    pub list: Option<Place>,
    pub setter: Option<FuncId>,
    /// How far a list has been scrolled.
    pub first_row: usize,
}

/// What a monitor shows.
#[derive(Serialize)]
pub struct Reading {
    pub opcode: String,
    /// None unless it is one sprite's own.
    pub sprite: Option<String>,
    /// Its block's fields, such as `VARIABLE`.
    pub params: serde_json::Map<String, serde_json::Value>,
    /// For a list, a copy.
    #[serde(serialize_with = "as_datum")]
    pub value: Value,
}

impl World<'_> {
    fn visible_monitors(&self) -> Vec<usize> {
        (0..self.monitors.len()).filter(|&index| self.monitors[index].spec.visible).collect()
    }

    fn value_of_monitor(&mut self, index: usize) -> Result<Value> {
        let Monitor { spec: MonitorSpec { target, .. }, entry, list, .. } = self.monitors[index];
        self.current = target;
        let value = match list {
            Some(place) => Ok(self.read(target, place)),
            None => self.machine.clone().call(entry, vec![self.stage[target].instance.clone()], self),
        };
        value.map_err(|trap| anyhow!("a monitor has trapped: {}", trap.message()))
    }

    pub(super) fn read_monitors(&mut self) -> Result<Vec<Reading>> {
        let mut readings = Vec::new();
        for index in self.visible_monitors() {
            let value = self.value_of_monitor(index)?;
            let value = value.as_list().map(|list| Value::list(list.to_vec())).unwrap_or(value);
            let MonitorSpec { opcode, sprite, params, shows_zero, .. } = &mut self.monitors[index].spec;
            let value = if *shows_zero && value.as_num() == Some(0.0) { 0.0.into() } else { value };
            *shows_zero = value.as_num().is_some_and(|number| number.to_bits() == 0);
            readings.push(Reading { opcode: opcode.clone(), sprite: sprite.clone(), params: params.clone(), value });
        }
        Ok(readings)
    }

    /// Looking changes nothing that a script could notice, so a project runs the same whether or not it is watched.
    pub(super) fn view_monitors(&mut self) -> Result<Vec<MonitorView>> {
        let random_state = self.random_state;
        let views = self.visible_monitors().into_iter().map(|index| self.view_monitor(index)).collect();
        self.random_state = random_state;
        views
    }

    fn view_monitor(&mut self, index: usize) -> Result<MonitorView> {
        let value = self.value_of_monitor(index)?;
        let Monitor { spec, first_row, .. } = &mut self.monitors[index];
        let mut layout = spec.layout;
        let contents = match value.as_list() {
            Some(list) => {
                let size = if let Style::List { size } = layout.style { size } else { Style::LIST_SIZE };
                layout.style = Style::List { size };
                list.with(|items| {
                    let rows = rows_in(size[1]);
                    *first_row = items.len().saturating_sub(rows).min(*first_row);
                    let shown = items[*first_row..].iter().take(rows + 1).map(shown_text).collect();
                    Contents::Items { first: *first_row, shown, length: items.len() }
                })
            }
            None => Contents::Value { text: shown_value(&value), number: cast::to_num(&value) },
        };
        Ok(MonitorView { index, opcode: spec.opcode.clone(), label: label(spec), layout, contents })
    }

    /// The value is brought into the slider's range, and onto one of its steps.
    pub(super) fn move_slider(&mut self, index: usize, value: f64) -> Result<(), Trap> {
        let Monitor { ref spec, setter: Some(setter), .. } = self.monitors[index] else { return Ok(()) };
        let Style::Slider { min, max, is_discrete } = spec.layout.style else { return Ok(()) };
        let steps_per_unit = if is_discrete { 1.0 } else { 100.0 };
        let value = ((value * steps_per_unit).round() / steps_per_unit).clamp(min.min(max), max.max(min)) + 0.0;
        let arguments = vec![self.stage[spec.target].instance.clone(), value.into()];
        self.machine.clone().call(setter, arguments, self).map(drop)
    }

    /// The slider with this label, as in `speed` or `Cat: speed`.
    pub(super) fn slider_named(&self, name: &str) -> Option<usize> {
        self.monitors.iter().position(|monitor| monitor.setter.is_some() && label(&monitor.spec) == name)
    }
}

fn shown_text(value: &Value) -> String {
    cast::with_text(value, |units| String::from_utf16_lossy(&units[..units.len().min(MOST_SHOWN_UNITS)]))
}

/// Scratch shows at most six decimals.
fn shown_value(value: &Value) -> String {
    let rounded = value.as_num().and_then(|number| cast::to_fixed(number, 6).parse::<f64>().ok());
    shown_text(&rounded.map_or_else(|| value.clone(), Value::from))
}

pub fn label(spec: &MonitorSpec) -> String {
    let choice = spec.params.values().next().and_then(serde_json::Value::as_str).unwrap_or_default();
    let name = match spec.opcode.as_str() {
        "data_variable" | "data_listcontents" => choice.to_owned(),
        "looks_costumenumbername" => format!("costume {choice}"),
        "looks_backdropnumbername" => format!("backdrop {choice}"),
        "sensing_current" => choice.to_lowercase().replace("dayofweek", "day of week"),
        "motion_xposition" => "x position".to_owned(),
        "motion_yposition" => "y position".to_owned(),
        "music_getTempo" => "tempo".to_owned(),
        opcode => opcode.split_once('_').map_or(opcode, |(_, name)| name).to_owned(),
    };
    match &spec.sprite {
        Some(sprite) => format!("{sprite}: {name}"),
        None => name,
    }
}
