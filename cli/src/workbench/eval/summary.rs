//! Turns measurements into ratios to the baseline, and computes their geometric means. `--json` writes these types as
//! they are.

use indexmap::IndexMap;
use serde::Serialize;

use super::measure::{Measurement, Outcome};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    Instructions,
    Allocations,
    CodeSize,
    CompileTime,
    RunTime,
}

pub const METRICS: [(Metric, &str); 5] = [
    (Metric::Instructions, "instructions"),
    (Metric::Allocations, "allocations"),
    (Metric::CodeSize, "code size"),
    (Metric::CompileTime, "compile time"),
    (Metric::RunTime, "run time"),
];

pub type Ratios = IndexMap<Metric, f64>;

#[derive(Serialize)]
pub struct Evaluation {
    /// The baseline first.
    pub pipelines: Vec<Summary>,
    pub programs: Vec<Program>,
}

#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    /// Those on which both it and the baseline have been measured.
    pub programs: usize,
    pub geometric_means: Ratios,
}

#[derive(Serialize)]
pub struct Program {
    pub name: String,
    /// One for each pipeline.
    pub results: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub pipeline: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    #[serde(flatten)]
    pub measurement: Option<Measurement>,
    pub ratios: Ratios,
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

pub fn extremes(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().fold(f64::NAN, pick))
}

/// Half the range, as a share of the median.
pub fn spread(values: &[f64]) -> Option<f64> {
    let [least, most] = extremes(values);
    (values.len() > 1).then(|| (most - least) / 2.0 / median(values).max(f64::MIN_POSITIVE))
}

impl Measurement {
    pub fn times(&self, metric: Metric) -> Option<&[f64]> {
        match metric {
            Metric::CompileTime => Some(&self.compile_ms),
            Metric::RunTime => Some(&self.run_ms),
            _ => None,
        }
    }

    pub fn value(&self, metric: Metric) -> f64 {
        match metric {
            Metric::Instructions => self.instructions as f64,
            Metric::Allocations => self.allocations as f64,
            Metric::CodeSize => self.code_bytes.unwrap_or(self.statements) as f64,
            Metric::CompileTime => median(&self.compile_ms),
            Metric::RunTime => median(&self.run_ms),
        }
    }

    /// A count of none is taken as one, which has a logarithm. Bytes are not compared with statements.
    fn ratios_to(&self, baseline: &Measurement) -> Ratios {
        let ratio = |metric| {
            let least = if self.times(metric).is_some() { 1e-6 } else { 1.0 };
            match metric {
                Metric::CodeSize if self.code_bytes.is_some() != baseline.code_bytes.is_some() => {
                    self.statements as f64 / baseline.statements as f64
                }
                _ => self.value(metric).max(least) / baseline.value(metric).max(least),
            }
        };
        METRICS.iter().map(|&(metric, _)| (metric, ratio(metric))).collect()
    }
}

impl Evaluation {
    pub fn new(names: Vec<String>, measured: Vec<(String, Vec<Outcome>)>) -> Evaluation {
        let program =
            |(name, outcomes): (String, Vec<Outcome>)| {
                let compare = |outcome: &Outcome| Some(outcome.as_ref().ok()?.ratios_to(outcomes[0].as_ref().ok()?));
                let ratios: Vec<Ratios> = outcomes.iter().map(|outcome| compare(outcome).unwrap_or_default()).collect();
                let rows = outcomes.into_iter().zip(ratios).zip(names.clone()).map(|((outcome, ratios), pipeline)| {
                    Row { pipeline, failure: outcome.as_ref().err().cloned(), measurement: outcome.ok(), ratios }
                });
                Program { name, results: rows.collect() }
            };
        let mut evaluation =
            Evaluation { pipelines: Vec::new(), programs: measured.into_iter().map(program).collect() };
        for (index, name) in names.into_iter().enumerate() {
            let programs = evaluation.ratios(index, Metric::RunTime).count();
            let mean =
                |metric| (evaluation.ratios(index, metric).map(|it| it.1.ln()).sum::<f64>() / programs as f64).exp();
            let geometric_means = METRICS.iter().filter(|_| programs > 0).map(|it| (it.0, mean(it.0))).collect();
            evaluation.pipelines.push(Summary { name, programs, geometric_means });
        }
        evaluation
    }

    /// Each program's name, and a pipeline's ratio on it.
    pub fn ratios(&self, pipeline: usize, metric: Metric) -> impl Iterator<Item = (&str, f64)> {
        self.programs.iter().filter_map(move |it| Some((it.name.as_str(), *it.results[pipeline].ratios.get(&metric)?)))
    }

    pub fn rows(&self) -> impl Iterator<Item = (&str, &Row)> {
        self.programs.iter().flat_map(|program| program.results.iter().map(|row| (program.name.as_str(), row)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (&str, &Row)> {
        self.rows().filter(|(_, row)| row.failure.is_some())
    }
}
