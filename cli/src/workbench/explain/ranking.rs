//! Joins what the types say with what the run has counted, and puts the loops and functions in order.

use super::names::Region;
use super::survey::Findings;
use super::work::Work;
use super::{Explanation, Hotspot, Ranking, RunSummary, Spot, share};

/// A function with a smaller share of the work is not listed. Every loop is.
const LEAST_FUNCTION_SHARE: f64 = 0.01;

pub fn rank(findings: Findings, work: Option<Work>, run: Option<RunSummary>) -> Explanation {
    let Findings { mut regions, functions } = findings;
    let profiled: f64 = regions.values().map(|found| found.statements as f64).sum();
    let (ranked_by, total) = match &work {
        _ if profiled > 0.0 => (Ranking::Profile, profiled),
        Some(work) if work.total > 0.0 => (Ranking::Run, work.total),
        _ => (Ranking::Depth, 0.0),
    };
    // A loop that has been unrolled has work, but the survey has found no loop there.
    for region in work.iter().flat_map(|work| work.regions.keys()) {
        regions.entry(region.clone()).or_default();
    }

    let mut ranked = Vec::new();
    for (region, found) in regions {
        let measured = work.as_ref().and_then(|work| Some((work.regions.get(&region)?, work.total)));
        let mut runtime_calls = measured.map_or(Vec::new(), |(own, total)| own.runtime_calls(total));
        let is_loop = matches!(region, Region::Loop { .. }) || found.recursion.is_some();
        let weight = match ranked_by {
            Ranking::Profile => found.statements as f64,
            Ranking::Run | Ranking::Depth => measured.map_or(0.0, |(own, _)| own.cost),
        };
        if !is_loop && weight <= LEAST_FUNCTION_SHARE * total {
            continue;
        }
        if ranked_by == Ranking::Profile {
            // A share of the short run could not be compared with the profile's.
            runtime_calls.iter_mut().for_each(|call| call.share = None);
        }
        let at = match region {
            Region::Loop { at, .. } => at,
            Region::Body { title } => {
                found.recursion.unwrap_or(Spot { function: title, line: None, text: String::new() })
            }
        };
        let hotspot = Hotspot {
            at,
            share: (weight > 0.0).then(|| share(weight, total)),
            rounds: found.rounds.filter(|_| is_loop),
            depth: found.depth,
            unboxed: found.unboxed,
            variables: found.variables,
            allocations: found.allocations,
            calls: found.calls,
            runtime_calls,
        };
        ranked.push(Ranked { weight, is_loop, hotspot });
    }
    // The sort is stable, so the loops that have not run stay in the order of their depth.
    ranked.sort_by(|first, second| second.weight.total_cmp(&first.weight));

    let mut explanation = Explanation { ranked_by, run, loops: Vec::new(), hot_functions: Vec::new(), functions };
    for Ranked { is_loop, hotspot, .. } in ranked {
        let list = if is_loop { &mut explanation.loops } else { &mut explanation.hot_functions };
        list.push(hotspot);
    }
    explanation
}

struct Ranked {
    weight: f64,
    is_loop: bool,
    hotspot: Hotspot,
}
