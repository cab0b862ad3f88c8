//! Writes an evaluation as CSV, with a row for each program and pipeline.

use anyhow::Result;

use super::summary::{Evaluation, METRICS, extremes, median};

const COLUMNS: [&str; 13] = [
    "program",
    "pipeline",
    "failure",
    "instructions",
    "allocations",
    "statements",
    "code_bytes",
    "compile_ms",
    "compile_ms_min",
    "compile_ms_max",
    "run_ms",
    "run_ms_min",
    "run_ms_max",
];

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe comes first.
fn text(cell: &str) -> String {
    let is_risky = cell.starts_with(['\t', '\r']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if is_risky { format!("'{cell}") } else { cell.to_owned() }
}

pub fn csv(evaluation: &Evaluation) -> Result<String> {
    // Some spreadsheets part cells at semicolons or tabs too, but not within quotes.
    let mut writer = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    let ratios = METRICS.map(|(_, name)| format!("{}_ratio", name.replace(' ', "_")));
    writer.write_record(COLUMNS.map(String::from).into_iter().chain(ratios))?;
    for (program, row) in evaluation.rows() {
        let mut cells = Vec::from([program, &row.pipeline, row.failure.as_deref().unwrap_or_default()].map(text));
        if let Some(it) = &row.measurement {
            let counts = [Some(it.instructions), Some(it.allocations), Some(it.statements), it.code_bytes];
            cells.extend(counts.map(|count| count.map_or(String::new(), |count| count.to_string())));
            let times = [&it.compile_ms, &it.run_ms].map(|times| [median(times)].into_iter().chain(extremes(times)));
            cells
                .extend(times.into_iter().flatten().chain(row.ratios.values().copied()).map(|value| value.to_string()));
        }
        cells.resize(COLUMNS.len() + METRICS.len(), String::new());
        writer.write_record(cells)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
