//! Records what each pass did to each function, for `page/history.js` to read. Each distinct line of IR is stored once,
//! and each version of a function is stored as a diff against the version before it.

use std::ops::Range;
use std::time::{Duration, Instant};

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::{IndexMap, IndexSet};
use irtool_backends::Instruction;
use irtool_frontends::Outline;
use irtool_ir::text::{FunctionText, Name};
use irtool_ir::{FuncId, Function, LocId, Module, Revision, Signature, StmtId};
use irtool_passes::{Observer, Pass, Remark};
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use crate::console::progress::Progress;

/// After this long a difference is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_millis(50);
/// It is listed among the functions.
const DECLARATIONS: &str = "(globals and fields)";

#[derive(Default, Serialize)]
pub struct History<'a> {
    pub title: String,
    pub backend: &'a str,
    pub failure: Option<String>,
    pub source: Vec<&'a str>,
    pub lines: Vec<Line>,
    pub functions: Vec<String>,
    pub stages: Vec<Stage>,
    /// By function, each instruction and the line of IR that it comes from.
    pub code: IndexMap<usize, Vec<(String, Option<usize>)>>,
}

/// Its text, the lines of the source that it comes from, and blocks: a label's own, or those that a terminator goes to.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Line(String, Vec<usize>, Vec<usize>);

#[derive(Default, Serialize)]
pub struct Stage {
    pass: &'static str,
    milliseconds: f64,
    statements: usize,
    /// Each has its function, its line in the source, and its message.
    remarks: Vec<(Option<usize>, Option<usize>, String)>,
    changes: IndexMap<usize, Change>,
}

#[derive(Serialize)]
struct Change {
    /// Whether the function has been made anew, so that its values are others.
    renumbered: bool,
    /// Each keeps so many lines, drops so many, and adds these.
    edits: Vec<(usize, usize, Vec<usize>)>,
}

#[derive(Default)]
struct Latest {
    revision: Option<Revision>,
    signature: Option<Signature>,
    lines: Vec<usize>,
}

pub struct Recorder<'a> {
    outline: &'a Outline,
    progress: &'a Progress,
    lines: IndexSet<Line, FxBuildHasher>,
    /// By name, which even a pass that makes the module anew keeps.
    functions: IndexMap<String, Latest, FxBuildHasher>,
    history: History<'a>,
}

impl<'a> Recorder<'a> {
    pub fn new(outline: &'a Outline, module: &Module, progress: &'a Progress) -> Recorder<'a> {
        let history =
            History { source: outline.lines().iter().map(|line| line.text.as_str()).collect(), ..History::default() };
        let mut recorder =
            Recorder { outline, progress, lines: IndexSet::default(), functions: IndexMap::default(), history };
        recorder.record(Stage { pass: "input", ..Stage::default() }, module);
        recorder
    }

    pub fn finish(self) -> History<'a> {
        History {
            lines: self.lines.into_iter().collect(),
            functions: self.functions.into_keys().collect(),
            ..self.history
        }
    }

    pub fn add_code(&mut self, module: &Module, code: Vec<(FuncId, Vec<Instruction>)>) {
        for (id, instructions) in code {
            let lines = self.print(module, &module.bodies[id]).1;
            let listed =
                instructions.into_iter().map(|it| (it.text, it.statement.and_then(|statement| lines[statement])));
            self.history.code.extend(self.number_of(module, id).map(|number| (number, listed.collect())));
        }
    }

    fn number_of(&self, module: &Module, id: FuncId) -> Option<usize> {
        self.functions.get_index_of(&Name('@', &module.symbols.funcs.get(id)?.name).to_string())
    }

    fn sources(&self, module: &Module, location: Option<LocId>) -> Vec<usize> {
        self.outline.lines_of(&module.symbols, location).map(|found| found.0).collect()
    }

    fn line(&mut self, text: String, sources: Vec<usize>, blocks: Vec<usize>) -> usize {
        self.lines.insert_full(Line(text, sources, blocks)).0
    }

    /// All of a function's lines, and that of each statement.
    fn print(&mut self, module: &Module, function: &Function) -> (Vec<usize>, SecondaryMap<StmtId, Option<usize>>) {
        let (text, mut of_statement) =
            (FunctionText::with_stable_names(&module.symbols, function), SecondaryMap::new());
        let mut lines = vec![self.line(text.head().to_string(), Vec::new(), Vec::new())];
        for block in function.blocks() {
            let cold = if function.is_cold(block) { "cold " } else { "" };
            lines.push(self.line(format!("{cold}{}:", text.label(block)), Vec::new(), vec![block.index()]));
            for id in function.statements(block) {
                let targets = function[id].targets().iter().map(|target| target.index()).collect();
                let line = self.line(
                    format!("  {}", text.statement(id)),
                    self.sources(module, function.location(id)),
                    targets,
                );
                of_statement[id] = Some(line);
                lines.push(line);
            }
        }
        (lines, of_statement)
    }

    fn record(&mut self, mut stage: Stage, module: &Module) {
        let symbols = &module.symbols;
        let cells = symbols.places().map(|place| symbols.cell(place));
        let declared = cells.map(|cell| {
            self.line(format!("{}: {}", Name('@', &cell.name), symbols.show(cell.typ)), Vec::new(), Vec::new())
        });
        let mut now = vec![(DECLARATIONS.to_owned(), Some(Latest { lines: declared.collect(), ..Latest::default() }))];
        for function in module.bodies.iter() {
            let (name, revision) = (Name('@', &symbols.funcs[function.id].name).to_string(), Some(function.revision()));
            let signature = Some(symbols.funcs[function.id].signature.clone());
            let is_same =
                self.functions.get(&name).is_some_and(|it| it.revision == revision && it.signature == signature);
            now.push((name, (!is_same).then(|| Latest { revision, signature, lines: self.print(module, function).0 })));
            stage.statements += function.size();
        }
        let present: IndexSet<&str> = now.iter().map(|it| it.0.as_str()).collect();
        let gone = self.functions.keys().filter(|name| !present.contains(name.as_str()));
        let gone: Vec<_> = gone.map(|name| (name.clone(), Some(Latest::default()))).collect();

        for (name, new) in now.into_iter().chain(gone).filter_map(|(name, new)| Some((name, new?))) {
            let entry = self.functions.entry(name);
            let (number, old) = (entry.index(), entry.or_default());
            let renumbered = old.revision.zip(new.revision).is_some_and(|(old, new)| !old.shares_ids_with(new));
            if old.lines != new.lines {
                stage.changes.insert(number, Change { renumbered, edits: edits(&old.lines, &new.lines) });
            }
            *old = new;
        }
        self.history.stages.push(stage);
    }
}

fn edits(old: &[usize], new: &[usize]) -> Vec<(usize, usize, Vec<usize>)> {
    let operations = capture_diff_slices_deadline(Algorithm::Patience, old, new, Some(Instant::now() + DIFF_TIME));
    let edit = |(tag, old, added): (_, Range<usize>, Range<usize>)| match tag {
        DiffTag::Equal => (old.len(), 0, Vec::new()),
        _ => (0, old.len(), new[added].to_vec()),
    };
    operations.iter().map(|operation| edit(operation.as_tag_tuple())).collect()
}

impl Observer for Recorder<'_> {
    fn wants_remarks(&self) -> bool {
        true
    }

    fn before(&mut self, pass: &Pass, _: &Module) {
        self.progress.tell(format_args!("running the pass `{}`", pass.name));
    }

    fn after(&mut self, pass: &Pass, module: &Module, time: Duration, remarks: &[Remark]) {
        self.record(Stage { pass: pass.name, milliseconds: time.as_secs_f64() * 1000.0, ..Stage::default() }, module);
        let listed = remarks.iter().map(|remark| {
            let function = remark.function.and_then(|id| self.number_of(module, id));
            (function, self.sources(module, remark.location).first().copied(), remark.message.clone())
        });
        let listed = listed.collect();
        self.history.stages.last_mut().expect("it has just been recorded").remarks = listed;
    }
}
