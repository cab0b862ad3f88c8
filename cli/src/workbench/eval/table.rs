//! Formats an evaluation as tables for the terminal.

use anstyle::Style;

use super::measure::Measurement;
use super::summary::{Evaluation, METRICS, Metric, median, spread};
use crate::console::terminal::{BAD, BOLD, inert, styled};
use crate::workbench::grouped;

/// With `only_means`, the largest effect of each pipeline stands for the rows of each program.
pub fn table(evaluation: &Evaluation, only_means: bool) -> String {
    let mut parts = Vec::new();
    let head =
        |first: &[&str]| first.iter().copied().chain(METRICS.map(|it| it.1)).map(String::from).collect::<Vec<_>>();
    if !only_means {
        let rows = evaluation.rows().filter_map(|(program, row)| {
            let cells = METRICS.map(|(metric, _)| Some(cell(row.measurement.as_ref()?, metric)));
            [Some(program.to_owned()), Some(row.pipeline.clone())].into_iter().chain(cells).collect()
        });
        parts.push(aligned([head(&["program", "pipeline"])].into_iter().chain(rows).collect(), 2..7));
    }

    let mut rows = vec![head(&[&format!("geometric mean ÷ {}", evaluation.pipelines[0].name), "programs"])];
    rows[0].extend(only_means.then(|| "most instructions".into()));
    for (index, summary) in evaluation.pipelines.iter().enumerate().skip(1) {
        let mean = |(metric, _)| {
            let Some(mean) = summary.geometric_means.get(&metric) else { return "-".to_owned() };
            let measured = evaluation.programs.iter().filter_map(|it| it.results[index].measurement.as_ref());
            match measured.filter_map(|it| it.times(metric).and_then(spread)).collect::<Vec<_>>().as_slice() {
                [] => ratio(*mean),
                spreads => ratio(*mean) + &give_or_take(median(spreads)),
            }
        };
        let worst = evaluation.ratios(index, Metric::Instructions).max_by(|a, b| a.1.total_cmp(&b.1));
        let worst =
            worst.filter(|it| only_means && it.1 > 1.0).map(|(program, most)| format!("{} {program}", ratio(most)));
        rows.push(
            [summary.name.clone(), summary.programs.to_string()]
                .into_iter()
                .chain(METRICS.map(mean))
                .chain(worst)
                .collect(),
        );
    }
    parts.push(aligned(rows, 1..7));

    let failures: String = (evaluation.failures())
        .map(|(program, row)| {
            let reason = inert(format_args!(
                "{program} with `{}`: {}",
                row.pipeline,
                row.failure.as_deref().unwrap_or_default()
            ));
            format!("{}: {reason}\n", styled(BAD, "failed"))
        })
        .collect();
    parts.extend((!failures.is_empty()).then_some(failures));
    parts.join("\n")
}

pub fn ratio(value: f64) -> String {
    match value {
        ..0.01 => format!("{value:.1e}"),
        100.0.. => format!("{value:.0}"),
        _ => format!("{value:.3}"),
    }
}

fn give_or_take(spread: f64) -> String {
    format!(" {:>4}", format!("±{:.0}%", 100.0 * spread))
}

fn cell(measurement: &Measurement, metric: Metric) -> String {
    let value = measurement.value(metric);
    match (measurement.times(metric), metric) {
        (Some(times), _) => format!("{value:.2} ms{}", spread(times).map_or(String::new(), give_or_take)),
        (_, Metric::CodeSize) => {
            grouped(value as u64) + if measurement.code_bytes.is_some() { " B" } else { " statements" }
        }
        _ => grouped(value as u64),
    }
}

/// The first row is the head. The columns in `numbers` are set to the right.
fn aligned(rows: Vec<Vec<String>>, numbers: std::ops::Range<usize>) -> String {
    let width =
        |column| rows.iter().filter_map(|row| Some(str::chars(row.get::<usize>(column)?).count())).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |(index, row): (usize, &Vec<String>)| {
        let padded =
            row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match numbers.contains(&column) {
                true => format!("{cell:>width$}"),
                false => format!("{cell:width$}"),
            });
        styled(if index == 0 { BOLD } else { Style::new() }, padded.collect::<Vec<_>>().join("  ").trim_end()) + "\n"
    };
    rows.iter().enumerate().map(line).collect()
}
