//! Long runs end in the memory that they had a tenth of the way in. Nothing else runs in this process meanwhile.

use std::io::Write;
use std::path::Path;

use irtool::backends::Backend;
use irtool::frontends::{Pace, RunOptions, Source};
use irtool::runtime::Plain;
use irtool::{Pipeline, Toolchain};

const CYCLES: &str = "
    fn main() {
        let kept = [nil];
        let i = 0;
        while i < 10000000 {
            let node = { next: nil, name: str(i) };
            node.next = [node];
            kept[len(args())] = node;
            i = i + 1;
            if i % 1000000 == 0 { print(i); }
        }
    }";

/// Each call holds a list and some text when the innermost traps.
const TRAPPING: &str = "
    func @descend(%text: str, %n: int) -> int {
        %longer: str = concat %text, \"and some more text\"
        %list: list = list_new
        %0: unit = list_push %list, %longer
        %1: int = div 1, %n
        %m: int = sub %n, 1
        %2: int = call @descend(%longer, %m)
        %3: unit = print %list
        return %2
    }
    func @main() -> int {
        %0: int = call @descend(\"\", 20)
        return %0
    }";

/// What the process holds that is not a file's, in KiB.
fn resident() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim().trim_end_matches(" kB").parse().unwrap()
}

/// Takes a reading at each line that a program prints.
#[derive(Default)]
struct Readings(Vec<u64>);

impl Write for Readings {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.extend(bytes.contains(&b'\n').then(resident));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl Readings {
    fn assert_flat(self, what: &str, backend: &dyn Backend) {
        let (first, last) = (self.0[0], self.0[9]);
        println!("{what} on {}: {first} KiB after a tenth, and {last} at the end", backend.name());
        assert!(self.0.len() == 10 && 10 * last <= 11 * first, "{:?}", self.0);
    }
}

fn run(source: &Source, backend: &dyn Backend, frames: u64, output: &mut dyn Write) {
    let toolchain = Toolchain::default();
    let compiled = toolchain.compile(toolchain.load(source, None).unwrap(), &Pipeline::level(2), backend).unwrap();
    let options = RunOptions { pace: Pace::Deterministic, frames: Some(frames), ..RunOptions::default() };
    let finished = compiled.run(&options, output).unwrap();
    assert!(finished.trap.is_none() && finished.leaked == 0, "{finished:?}");
}

fn main() {
    // `cargo test NAME` asks for other tests.
    if std::env::args().skip(1).any(|word| !word.starts_with('-') && !"soak".contains(&word))
        || !cfg!(target_os = "linux")
    {
        return;
    }
    let project =
        |name: &str| Source::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata").join(name)).unwrap();
    let native: Vec<_> = Toolchain::default().backends.into_iter().filter(|backend| backend.needs_flat()).collect();
    // Compiling with LLVM leaves the process larger, which would loosen the bound, so these go first.
    for &backend in &native {
        for (what, source) in
            [("a million frames", project("soak/soak.sb3")), ("ten million cycles", Source::new("a.tiny", CYCLES))]
        {
            let mut readings = Readings::default();
            run(&source, backend, 1_000_000, &mut readings);
            readings.assert_flat(what, backend);
        }
    }
    for &backend in &native {
        let toolchain = Toolchain::default();
        let program = toolchain.load(&Source::new("a.ir", TRAPPING), None).unwrap();
        let compiled = toolchain.compile(program, &Pipeline::level(2), backend).unwrap();
        let (machine, main) = (compiled.machine(), compiled.machine().image().main().unwrap());
        let thousand_runs = |_| {
            (0..1000).for_each(|_| assert!(machine.call(main, Vec::new(), &mut Plain(&mut std::io::sink())).is_err()));
            resident()
        };
        Readings((0..10).map(thousand_runs).collect()).assert_flat("ten thousand trapping runs", backend);
    }
    let small = project("scratch/semantics/infer_repeat_count_read_once.sb3");
    for &backend in &native {
        let hundred_loads = |_| {
            (0..100).for_each(|_| run(&small, backend, 1, &mut std::io::sink()));
            resident()
        };
        Readings((0..10).map(hundred_loads).collect()).assert_flat("a thousand loads", backend);
    }
}
