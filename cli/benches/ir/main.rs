//! How fast the IR is read, how small it is stored, and how each part scales. `docs/performance.md` has the method.
//!
//! `cargo bench --bench ir -- [reading] [size] [scaling] [PROJECT.sb3 ...]`

mod llvm_text;
mod meter;
mod shapes;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use irtool::frontends::Source;
use irtool::ir::{Module, binary, text, verify};
use irtool::passes::{Observer, Pass, Remark, Step};
use irtool::{Pipeline, Toolchain};
use meter::{Cost, Meter, in_use, measure};
use shapes::{SHAPES, Shape, make, make_nested};

const READING_ROUNDS: usize = 10;
const READING_SIZE: usize = 100_000;
const SCALING_ROUNDS: usize = 3;
/// Neither size fits a processor's cache, so the ratio between them measures the algorithms.
const SMALL: usize = 500_000;
const LARGE: usize = 5_000_000;
/// A step that takes less than this on the larger module has no target, since its time is mostly noise.
const LEAST_SECONDS: f64 = 0.05;
/// Every pass but `closures` and `unbox`, which others need, in an order that leaves each some work.
const PASSES: &str = "ssa,inline-primitives,types,peval,specialize,speculate,superblocks,results,promote,forward,fold,rewrite,sccp,cse,narrow,integers,\
                      ranges,dead-stores,select,loop-simplify,licm,sink,simplify-cfg,append-in-place,inline,dce,stack,unssa,coroutines,polls,track-garbage";
/// What gets a process of its own, at each size.
const PARTS: [&str; 3] = ["parser", "closures", "passes"];
/// More than any part needs at its peak.
const BYTES_PER_STATEMENT: usize = 1500;

/// Counts the figures that miss their targets.
struct Targets(usize);

impl Targets {
    fn at_most(&mut self, ratio: f64, target: f64) -> String {
        self.0 += usize::from(ratio > target);
        format!("{ratio:.2}{}", if ratio > target { "!" } else { " " })
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    if let [command, shape, size, part] = arguments.as_slice()
        && command == "costs"
    {
        let size = size.parse().unwrap();
        // What a virtual machine takes to supply a fresh page varies tenfold, with what it has lately given back.
        // The pages are touched as one block, which the allocator gives back. Small blocks would stay with it and spare
        // only the smaller module its page faults, since the larger module's arrays do not fit them.
        drop(std::hint::black_box(vec![1_u8; size * BYTES_PER_STATEMENT]));
        let rows = costs(SHAPES[shape.parse::<usize>().unwrap()].1, size, part);
        rows.iter().for_each(|(name, cost)| println!("{name} {} {}", cost.seconds, cost.bytes));
        return ExitCode::SUCCESS;
    }
    let (projects, parts): (Vec<_>, Vec<_>) = arguments.iter().partition(|word| word.ends_with(".sb3"));
    let wanted = |part: &str| parts.is_empty() || parts.iter().any(|named| *named == part);
    let mut targets = Targets(0);
    if wanted("reading") {
        reading(&mut targets);
    }
    if wanted("size") {
        size(projects.into_iter().map(PathBuf::from).collect(), &mut targets);
    }
    if wanted("scaling") {
        scaling(&mut targets);
    }
    println!("{} figure(s), marked !, miss their target", targets.0);
    ExitCode::from(u8::from(targets.0 > 0))
}

/// The least time of each, with the contenders taking turns.
fn race<const N: usize>(contenders: [&dyn Fn() -> Cost; N]) -> [f64; N] {
    (0..READING_ROUNDS)
        .fold([f64::INFINITY; N], |best, _| std::array::from_fn(|at| best[at].min(contenders[at]().seconds)))
}

fn opt_19(file: &Path) -> Cost {
    let run = || Command::new("opt-19").args(["-passes=verify", "-disable-output"]).arg(file).status();
    measure(0, || assert!(run().expect("opt-19 is in Debian's package llvm-19").success()))
}

fn reading(targets: &mut Targets) {
    println!("Reading and verifying {READING_SIZE} statements, in ns each");
    println!(
        "{:18}{:>8}{:>8}{:>8}{:>8}{:>12}{:>13}",
        "", "calls", ".irb", "text", "opt-19", ".irb/calls", "text/opt-19"
    );
    let folder = tempfile::tempdir().unwrap();
    let (file, empty) = (folder.path().join("module.ll"), folder.path().join("empty.ll"));
    std::fs::write(&empty, "").unwrap();
    for (name, shape) in SHAPES {
        let module = make(shape, READING_SIZE);
        let (packed, printed) = (binary::write(&module), module.to_string());
        std::fs::write(&file, llvm_text::write(&module)).unwrap();
        let [calls, irb, parsed, llvm, start_up] = race([
            &|| measure(0, || make(shape, READING_SIZE)),
            &|| measure(0, || binary::read(&packed).unwrap()),
            &|| measure(0, || text::parse(&printed).unwrap()),
            &|| opt_19(&file),
            &|| opt_19(&empty),
        ]);
        let times = [calls, irb, parsed, llvm - start_up]
            .map(|time| format!("{:8.0}", time * 1e9 / statements(&module) as f64));
        let ratios = [targets.at_most(irb / calls, 1.25), targets.at_most(parsed / (llvm - start_up), 1.0)];
        println!("{name:18}{}{:>12}{:>13}", times.concat(), ratios[0], ratios[1]);
    }
    println!();
}

fn statements(module: &Module) -> usize {
    module.bodies.iter().map(|function| function.size()).sum()
}

fn size(mut projects: Vec<PathBuf>, targets: &mut Targets) {
    if projects.is_empty() {
        let folders =
            ["semantics", "states", "bench/workloads"].map(|folder| Path::new("../testdata/scratch").join(folder));
        let files = folders.iter().flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
        projects = files.filter(|path| path.extension().is_some_and(|extension| extension == "sb3")).collect();
    }
    let lowered = projects.iter().filter_map(|path| Toolchain::default().load(&Source::read(path).unwrap(), None).ok());
    let mut ratios: Vec<f64> = lowered
        .map(|program| binary::write(&program.module).len() as f64 / program.module.to_string().len() as f64)
        .collect();
    ratios.sort_by(f64::total_cmp);
    let (median, worst) = (targets.at_most(ratios[ratios.len() / 2], 1.0 / 3.0), ratios[ratios.len() - 1]);
    println!(
        "Size of .irb over text, for the {} of {} projects that lower: median {median} worst {worst:.2}\n",
        ratios.len(),
        projects.len()
    );
}

/// What each pass cost on its first run.
struct Costs {
    baseline: usize,
    meter: Meter,
    rows: Vec<(&'static str, Cost)>,
}

impl Observer for Costs {
    fn before(&mut self, _: &Pass, _: &Module) {
        self.meter = Meter::start(self.baseline);
    }

    fn after(&mut self, pass: &Pass, _: &Module, _: Duration, _: &[Remark]) {
        if self.rows.iter().all(|row| row.0 != pass.name) {
            self.rows.push((pass.name, self.meter.read()));
        }
    }
}

/// Measures one of the [`PARTS`].
fn costs(shape: Shape, size: usize, part: &str) -> Vec<(&'static str, Cost)> {
    let (toolchain, baseline) = (Toolchain::default(), in_use());
    let (mut module, passes) = match part {
        "parser" => {
            let printed = make(shape, size).to_string();
            return vec![("parser", measure(baseline, || text::parse(&printed).unwrap()))];
        }
        "closures" => (make_nested(shape, size), "closures".to_owned()),
        _ => (make(shape, size), PASSES.to_owned()),
    };
    let mut costs = Costs { baseline, meter: Meter::start(baseline), rows: Vec::new() };
    costs.rows.extend((part == "passes").then(|| ("verifier", measure(baseline, || verify(&module).unwrap()))));
    // The least that a pass can do. If this misses the target, that is the machine's caches and no algorithm.
    let walk = || {
        module.bodies.iter().map(|body| body.all_statements().filter(|&id| body[id].is_phi()).count()).sum::<usize>()
    };
    costs.rows.extend((part == "passes").then(|| ("bare-walk", measure(baseline, walk))));
    // A module that is one function is far past the size that the inliner lets a caller grow to.
    let passes =
        if module.bodies.ids().len() < 10 { passes.replace("inline,", "inline<caller=9999999>,") } else { passes };
    let pipeline = Pipeline { passes: Step::parse_list(&passes).unwrap(), ..Pipeline::default() };
    toolchain.optimise(&mut module, &pipeline, &mut costs).unwrap();
    costs.rows
}

/// Each size gets a process of its own, whose allocator keeps the pages that it has been given.
fn costs_apart(shape: usize, size: usize, part: &str) -> Vec<(String, Cost)> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.env("MIMALLOC_PURGE_DELAY", "-1");
    let output = command.args(["costs", &shape.to_string(), &size.to_string(), part]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let row = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        (words[0].to_owned(), Cost { seconds: words[1].parse().unwrap(), bytes: words[2].parse().unwrap() })
    };
    String::from_utf8_lossy(&output.stdout).lines().map(row).collect()
}

fn scaling(targets: &mut Targets) {
    println!("From {SMALL} to {LARGE} statements: the ratios of time and of memory, and the ms for the larger");
    let columns: [Vec<(String, Cost, Cost)>; SHAPES.len()] = std::array::from_fn(|shape| {
        let rounds: Vec<_> = (0..SCALING_ROUNDS)
            .map(|_| [SMALL, LARGE].map(|size| PARTS.map(|part| costs_apart(shape, size, part)).concat()))
            .collect();
        let passes = Toolchain::default().passes.iter().filter(|pass| pass.members().is_empty()).count();
        assert_eq!(rounds[0][0].len(), 3 + passes, "every pass is measured");
        let median = |size: usize, row: usize| Cost::median(rounds.iter().map(|round| round[size][row].1).collect());
        rounds[0][0].iter().enumerate().map(|(row, (name, _))| (name.clone(), median(0, row), median(1, row))).collect()
    });
    println!("{:18}{}", "", SHAPES.map(|(name, _)| format!("{name:>22}")).concat());
    for row in 0..columns[0].len() {
        let cells = columns.iter().map(|column| {
            let (_, small, large) = &column[row];
            let time_target = if large.seconds > LEAST_SECONDS { 15.0 } else { f64::INFINITY };
            let time = targets.at_most(large.seconds / small.seconds, time_target);
            let memory = targets.at_most(large.bytes / small.bytes, 15.0);
            format!("{time:>9}{memory:>7}{:6.0}", large.seconds * 1000.0)
        });
        let cells: String = cells.collect();
        println!("{:18}{cells}", columns[0][row].0);
    }
    println!();
}
