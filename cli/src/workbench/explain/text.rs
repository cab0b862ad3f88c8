//! Formats an explanation as text for the terminal. Each cause is printed once, at the first variable that it affects.

use rustc_hash::FxHashSet;

use super::{CalleeKind, Ending, Explanation, Held, Hotspot, Ranking, RunSummary, RuntimeCall, Spot, Variable};
use crate::console::terminal::{BAD, BOLD, DIM, DOUBTFUL, GOOD, inert, styled};
use crate::workbench::grouped;

/// Longer names and types push their own line to the right, and no other.
const MAX_COLUMN: usize = 32;
/// The most runtime calls that are shown under one loop or function.
const MAX_CALLS: usize = 8;
/// Runtime calls with a smaller share of the work are not shown.
const LEAST_SHARE: f64 = 0.005;
/// The length of a shorter list or text explains nothing.
const LEAST_LENGTH: u64 = 16;

#[derive(Default)]
struct Page<'a> {
    lines: Vec<String>,
    told: FxHashSet<&'a str>,
}

pub fn layout(explanation: &Explanation) -> String {
    let Explanation { ranked_by, run, loops, hot_functions, functions } = explanation;
    let mut page = Page::default();
    let heading = match ranked_by {
        _ if loops.is_empty() && hot_functions.is_empty() => "No loop is left",
        Ranking::Run => "Loops and functions, the hottest first by a short run",
        Ranking::Profile => "Loops and functions, the hottest first by the profile",
        Ranking::Depth => "Loops, the hottest first by their depth",
    };
    page.lines.push(styled(BOLD, heading));
    page.lines.extend(run.as_ref().and_then(note_on).map(inert));

    let mut hotspots: Vec<&Hotspot> = loops.iter().chain(hot_functions).collect();
    hotspots.sort_by(|first, second| second.share.unwrap_or(0.0).total_cmp(&first.share.unwrap_or(0.0)));
    (1..).zip(hotspots).for_each(|(number, found)| page.add_hotspot(number, found, *ranked_by));

    page.lines.extend((!functions.is_empty()).then(|| format!("\n{}", styled(BOLD, "Types"))));
    for function in functions {
        page.lines.push(format!("\n{}", inert(&function.name)));
        page.add_variables(&function.variables);
    }
    page.lines.join("\n") + "\n"
}

/// What a user must know to trust the counts.
fn note_on(run: &RunSummary) -> Option<String> {
    let message = run.message.as_deref().unwrap_or_default();
    Some(match run.ending {
        Ending::Finished => return None,
        Ending::Fuel => "The run was stopped before its end. A larger --fuel lets it go further.".into(),
        Ending::TimeLimit => "The run was stopped at its --time-limit, so the counts differ from run to run.".into(),
        Ending::Trap => format!("The run ended in a trap: {message}"),
        Ending::NotStarted => format!("The program could not be run: {message}"),
    })
}

fn percent(share: f64) -> String {
    if share < 0.005 { "under 1%".into() } else { format!("{}%", (100.0 * share).round()) }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// How hot a loop or a function is.
fn heat(found: &Hotspot, ranked_by: Ranking) -> String {
    let Some(share) = found.share else {
        return match (ranked_by, found.depth) {
            (Ranking::Run | Ranking::Profile, _) => "not reached".into(),
            (Ranking::Depth, 0) => "yields".into(),
            (Ranking::Depth, depth) => format!("depth {depth}"),
        };
    };
    let iterations = found.rounds.map_or(String::new(), |rounds| format!(", {}", counted(rounds, "iteration")));
    format!("{} of the work{iterations}", percent(share))
}

fn describe(call: &RuntimeCall) -> String {
    let share = call.share.map_or(String::new(), |share| format!("{}: ", styled(BAD, percent(share))));
    let about = if call.estimated { "about " } else { "" };
    let owner = match call.kind {
        CalleeKind::Runtime => "the runtime's",
        CalleeKind::Extern => "the extern",
        CalleeKind::Host => "the host's",
    };
    let mut text = format!("{about}{} of {owner} `{}`", counted(call.count, "call"), call.name);
    text.extend(call.operand.iter().map(|operand| format!(" on {operand}")));
    text.extend(call.block.iter().map(|block| format!(" for `{block}`")));
    text.extend(call.at.iter().map(|at| format!(" in {at}")));
    share + &inert(text)
}

impl<'a> Page<'a> {
    fn add_hotspot(&mut self, number: usize, found: &'a Hotspot, ranked_by: Ranking) {
        let calls: Vec<&RuntimeCall> =
            found.runtime_calls.iter().filter(|call| call.share.is_none_or(|share| share >= LEAST_SHARE)).collect();
        let is_clean = found.unboxed && calls.is_empty();
        let verdict = if is_clean { format!(": {}", styled(GOOD, "unboxed")) } else { String::new() };
        self.lines.push(format!("\n{number}. {} ({}){verdict}", inert(&found.at), heat(found, ranked_by)));
        self.quote(3, &found.at);
        calls.iter().take(MAX_CALLS).for_each(|call| self.add_call(call));
        if calls.len() > MAX_CALLS {
            self.lines.push(format!("   and {} more, which --json lists", calls.len() - MAX_CALLS));
        }
        self.add_variables(&found.variables);
        // Where the run has been, its calls say what did allocate.
        for spot in found.allocations.iter().filter(|_| ranked_by != Ranking::Run || found.share.is_none()) {
            self.lines.push(format!("   may allocate in {}", inert(spot)));
            self.quote(5, spot);
        }
        self.lines.extend(found.calls.iter().map(|callee| format!("   calls {}", inert(callee))));
    }

    fn add_call(&mut self, call: &'a RuntimeCall) {
        self.lines.push(format!("   {}", describe(call)));
        call.at.iter().for_each(|at| self.quote(7, at));
        if let Some(meaning) = call.meaning.filter(|meaning| self.told.insert(meaning)) {
            self.lines.push(format!("       `{}`: {meaning}", call.name));
        }
        for (length, holder, unit) in [(call.list_length, "list", "item"), (call.text_length, "text", "character")] {
            if let Some(length) = length.filter(|&length| length >= LEAST_LENGTH) {
                self.lines.push(format!("       The {holder} has {} on average.", counted(length, unit)));
            }
        }
    }

    fn quote(&mut self, indent: usize, spot: &Spot) {
        if !spot.text.is_empty() {
            self.lines.push(format!("{:indent$}{}", "", styled(DIM, format_args!("| {}", spot.text))));
        }
    }

    fn add_variables(&mut self, variables: &'a [Variable]) {
        let width =
            |column: fn(&Variable) -> &str| variables.iter().map(|it| column(it).chars().count().min(MAX_COLUMN)).max();
        let [names, types] = [width(|it| &it.name), width(|it| &it.typ)].map(Option::unwrap_or_default);
        for variable in variables {
            let mark = match variable.held {
                Held::Dynamic if variable.likely_number => styled(DOUBTFUL, "dynamic, but likely a number"),
                Held::Dynamic => styled(BAD, "dynamic"),
                Held::Boxed => styled(DOUBTFUL, "boxed"),
                Held::Unboxed => String::new(),
            };
            self.lines.push(
                format!("   {:names$}  {:types$}  {mark}", inert(&variable.name), variable.typ).trim_end().into(),
            );
            for cause in &variable.causes {
                if !self.told.insert(&cause.message) {
                    continue;
                }
                self.lines.push(format!("     {}", inert(&cause.message)));
                cause.at.iter().for_each(|at| self.quote(7, at));
                self.lines
                    .extend(cause.mend.iter().map(|mend| format!("       {} {}", styled(GOOD, "fix:"), inert(mend))));
            }
        }
    }
}
