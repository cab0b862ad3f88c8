//! `irtool build`, its executables, and loading what it has written.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use irtool::backends::{Cranelift, Settings};
use irtool::frontends::{Pace, RunOptions};
use irtool::hosts::{Bundle, BundleContents, runner_for};
use irtool::runtime::Artifact;
use irtool::runtime::artifact::{Cpu, FINGERPRINT, decode, encode};
use irtool::{Pipeline, Toolchain};
use irtool_scratch_host::{Event, Player, Primitives};

use crate::command::{Folder, backends};
use crate::support::{lower, root};

const ECHO: &[u8] = b"fn main() { print(args()); }";

fn native_backends() -> impl Iterator<Item = &'static str> {
    backends().filter(|&name| name != "interp")
}

fn testdata(path: &str) -> Vec<u8> {
    std::fs::read(root().join("testdata").join(path)).unwrap()
}

#[test]
fn programs_of_every_front_end_behave_the_same_built_as_run() {
    let paths = ["bril", "stored", "tour", "tiny/tasks.tiny", "scratch/primes.sb3", "wasm/programs"];
    let done = Command::new(root().join("scripts/compare-built"))
        .args([
            "--irtool",
            env!("CARGO_BIN_EXE_irtool"),
            "--backends",
            &native_backends().collect::<Vec<_>>().join(","),
        ])
        .args(["--frames", "30", "--share", "3"])
        .args(paths)
        .current_dir(root().join("testdata"))
        .output()
        .unwrap();
    assert!(
        done.status.success(),
        "{}{}",
        String::from_utf8_lossy(&done.stdout),
        String::from_utf8_lossy(&done.stderr)
    );
}

#[test]
fn a_built_program_takes_arguments_and_the_options_of_run() {
    let folder = Folder::with(&[("echo.tiny", ECHO), ("spin.tiny", b"fn main() { while true {} }")]);
    folder.output("build echo.tiny -o echo");
    assert_eq!(folder.shell("./echo a -5 --state b").output, "[\"a\", \"-5\", \"--state\", \"b\"]\n");
    assert_eq!(folder.shell("./echo --stats s.json -- --help").output, "[\"--help\"]\n");
    assert_eq!(folder.json("s.json")["leaked"], 0);
    let help = folder.shell("./echo --help").output;
    assert!(help.contains("--time-limit") && !help.contains("--screenshot"), "{help}");

    let lost = folder.shell("./echo --state echo");
    assert!(lost.status == 2 && lost.errors.contains("would be lost"), "{lost:?}");
    folder.output("build spin.tiny -O0 --cpu native -o spin");
    let stopped = folder.shell("./spin --time-limit 0.05");
    assert!(stopped.status == 1 && stopped.errors.contains("spin.tiny: still running"), "{stopped:?}");
}

#[test]
fn a_trap_has_the_same_backtrace() {
    let source = b"fn pick(list, at) {\n return list[at];\n}\nfn main() {\n print(1);\n pick([1], 5);\n}";
    let folder = Folder::with(&[("a.tiny", source)]);
    for backend in native_backends() {
        folder.output(&format!("build a.tiny --backend {backend} -o a"));
        let (built, run) = (folder.shell("./a"), folder.shell("irtool run a.tiny"));
        assert!(built.errors.contains("at @pick, line 2\n  at @main, line 6"), "{built:?}");
        assert_eq!((built.status, built.output, built.errors), (run.status, run.output, run.errors));
    }
}

#[test]
fn a_profile_is_applied() {
    let folder = Folder::with(&[("a.tiny", ECHO), ("b.tiny", b"fn main() {}")]);
    folder.output("run a.tiny --profile-out counts");
    folder.output("build a.tiny --profile counts -o a");
    assert_eq!(folder.shell("./a 1").output, "[\"1\"]\n");
    folder.assert_fails("build b.tiny --profile counts -o b", 1, &["another program"]);
}

#[test]
fn what_cannot_be_built_is_refused() {
    let library = b"func @f() -> int {\n return 1\n}";
    let foreign = b"extern @g() -> int io\nfunc @main() -> int {\n %0: int = call @g()\n return %0\n}";
    let folder = Folder::with(&[
        ("a.tiny", ECHO),
        ("library.ir", library),
        ("library.wat", b"(module)"),
        ("foreign.ir", foreign),
    ]);
    folder.assert_fails("build a.tiny --backend interp -o a", 2, &["needs a native back end"]);
    folder.assert_fails("build a.tiny -o b.sb3", 2, &["would pass for a source file"]);
    folder.assert_fails("build a.tiny -o b.o", 2, &["makes an object file"]);
    folder.assert_fails("build library.ir -o a", 1, &["no @main"]);
    folder.assert_fails("build library.wat -o a", 1, &["library.wat: the module exports no function `_start`"]);
    folder.assert_fails("build foreign.ir -o a", 1, &["offers no extern @g"]);
    assert!(!folder.path("a").exists());
}

#[test]
fn lowered_ir_without_its_pictures_gets_a_warning() {
    let folder = Folder::with(&[("a.sb3", &testdata("tour/rocket.sb3")), ("other.sb3", &testdata("tour/score.sb3"))]);
    folder.output("opt a.sb3 -o a.ir");
    folder.output("build a.ir -O0 --no-player -o a --assets a.sb3");
    for assets in ["", " --assets other.sb3"] {
        folder.assert_fails(&format!("build a.ir -O0 --no-player -o a{assets}"), 0, &["costume \"sky\" is missing"]);
    }
}

#[test]
fn a_program_runs_after_its_name_has_been_removed() {
    let folder = Folder::with(&[("a.tiny", ECHO)]);
    assert_eq!(folder.shell("irtool build a.tiny -o a && exec 7<a && rm a && /proc/self/fd/7 x").output, "[\"x\"]\n");
}

#[test]
fn what_c_cannot_call_or_define_is_named() {
    let entries = b"entry func @free(%p: int) -> unit {\n return\n}\nentry func @boxed(%x: any) -> unit {\n return\n}";
    let foreign = b"extern @g(str) -> int io\nentry func @f() -> int {\n %0: int = call @g(\"\")\n return %0\n}";
    let folder = Folder::with(&[("entries.ir", entries), ("foreign.ir", foreign)]);
    folder.assert_fails("opt entries.ir -o a.o", 0, &["@free: it would replace the C library's", "@boxed: it takes"]);
    folder.assert_fails("opt foreign.ir -o a.o", 1, &["@g, and it cannot be a C function"]);
    if cfg!(feature = "llvm") {
        folder.assert_fails("opt foreign.ir -o a.ll", 0, &["this listing cannot be linked"]);
        assert!(folder.read("a.ll").contains("define"));
    }
}

#[test]
fn an_old_file_becomes_executable() {
    let folder = Folder::with(&[("a.tiny", ECHO), ("a", b"old")]);
    std::fs::set_permissions(folder.path("a"), PermissionsExt::from_mode(0o640)).unwrap();
    folder.output("build a.tiny -o a");
    assert_eq!(folder.path("a").metadata().unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn a_damaged_or_cut_off_executable_gets_a_message() {
    let folder = Folder::with(&[("a.tiny", ECHO)]);
    folder.output("build a.tiny -o a");
    let whole = std::fs::read(folder.path("a")).unwrap();
    let size = whole.len();
    let errors_of = |bytes: &[u8]| {
        // A file that this process has had open for writing may be busy, since another test's child can inherit it.
        std::fs::write(folder.path("draft"), bytes).unwrap();
        let script = "cp draft b && chmod +x b && exec ./b";
        let done =
            Command::new("bash").args(["-c", script]).env("LC_ALL", "C").current_dir(folder.path("")).output().unwrap();
        assert!(done.status.signal().is_none() && !done.status.success() && done.stdout.is_empty(), "{done:?}");
        String::from_utf8_lossy(&done.stderr).into_owned()
    };
    for missing in [1, 100, 500] {
        assert!(errors_of(&whole[..size - missing]).contains("is cut off"));
    }
    for kept in [5000, size / 10, size / 2, size / 10 * 9] {
        assert!(errors_of(&whole[..kept]).contains("Exec format error"));
    }
    for place in [size - 1, size - 500, size / 2] {
        let mut damaged = whole.clone();
        damaged[place] ^= 1;
        assert!(errors_of(&damaged).contains("is damaged"));
    }
    assert!(errors_of(&[&whole[..], b"more"].concat()).contains("is damaged"));
    assert!(folder.shell("irtool-player").errors.contains("holds no program"));
}

#[test]
fn without_its_players_irtool_is_its_own() {
    let folder = Folder::with(&[("a.tiny", ECHO)]);
    let outcome = folder.shell("cp \"$(command -v irtool)\" alone && ./alone build a.tiny -o a && rm alone && ./a run");
    assert!(outcome.output == "[\"run\"]\n" && outcome.errors.contains("holds the whole compiler"), "{outcome:?}");
}

fn artifact(cpu: Cpu) -> Artifact {
    let module =
        Toolchain::default().prepare(lower("a.tiny", "fn main() {}"), &Pipeline::level(2), &Cranelift, &mut ());
    irtool::backends::Backend::emit(&Cranelift, &module.unwrap(), &Settings { cpu, ..Settings::default() }).unwrap()
}

#[test]
fn a_processor_that_lacks_a_feature_gets_a_message() {
    let mut artifact = artifact(Cpu::Native);
    artifact.code.requirements.features.push("avx1024".into());
    let folder = Folder::with(&[]);
    let player = std::fs::read(env!("CARGO_BIN_EXE_irtool-player")).unwrap();
    let bundle = BundleContents { name: "a.tiny".into(), artifact, lean: None, assets: None, is_headless: false };
    std::fs::write(folder.path("draft"), bundle.to_bytes(Some(&player)).unwrap()).unwrap();
    let outcome = folder.shell("cp draft a && chmod +x a && ./a");
    assert!(outcome.status == 1 && outcome.errors.contains("this processor lacks avx1024"), "{outcome:?}");
}

#[test]
fn an_artifact_for_another_runtime_is_refused() {
    let mut bytes = encode(&artifact(Cpu::Common));
    assert!(decode::<Artifact>(&bytes).is_ok());
    bytes[FINGERPRINT.len() - 1] = b'x';
    assert!(decode::<Artifact>(&bytes).err().unwrap().contains("compile it again"));
}

#[test]
#[allow(unsafe_code)]
fn an_embedder_loads_what_has_been_built() {
    let folder = Folder::with(&[("a.tiny", ECHO), ("primes.sb3", &testdata("scratch/primes.sb3"))]);
    folder.output("build a.tiny -o a");
    let bundle = Bundle::open(&folder.path("a")).unwrap();
    let runner = runner_for(bundle.host()).unwrap();
    let mut options = RunOptions { arguments: vec!["x".into()], ..RunOptions::default() };
    let mut output = Vec::new();
    // SAFETY: we have just built it.
    unsafe { bundle.load(runner, &mut options) }.unwrap().run(&options, &mut output).unwrap();
    assert_eq!(output, b"[\"x\"]\n");

    folder.output("build primes.sb3 --no-player -o primes");
    let bundle = Bundle::open(&folder.path("primes")).unwrap();
    let mut options = RunOptions { pace: Pace::Deterministic, ..RunOptions::default() };
    // SAFETY: we have just built it.
    let mut player = unsafe { Player::load(&bundle, Primitives::standard(), &mut options) }.unwrap();
    player.click_flag();
    let mut said = String::new();
    while !player.is_idle() {
        for event in player.step().unwrap() {
            if let Event::Spoke { text, .. } = event {
                said += &format!("{text}\n");
            }
        }
    }
    assert_eq!(said.as_bytes(), testdata("scratch/primes.expected"));
}

/// So a player, or an embedder that only loads, builds none of them.
#[test]
fn the_hosts_depend_on_no_compiler() {
    let tree = |package: &str| {
        let arguments = ["tree", "--offline", "--edges", "normal", "--prefix", "none", "--package"];
        let done =
            Command::new(env!("CARGO")).args(arguments).args(package.split(' ')).current_dir(root()).output().unwrap();
        assert!(done.status.success(), "{done:?}");
        String::from_utf8(done.stdout).unwrap()
    };
    let compiler =
        ["irtool-frontends", "irtool-passes", "irtool-backends", "cranelift-codegen", "capstone", "insta", "wast"];
    let stage = ["resvg", "notosans", "symphonia"];
    let cases = [
        ("irtool-scratch-host", [&compiler[..], &["winit"]].concat()),
        ("irtool --no-default-features", vec!["winit"]),
        ("irtool-player", [&compiler[..], &stage].concat()),
        ("irtool-frontends --no-default-features", [&compiler[1..], &stage].concat()),
        ("irtool-backends", vec!["capstone"]),
    ];
    for (package, unwanted) in cases {
        let tree = tree(package);
        let found: Vec<&str> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
        assert!(found.contains(&"irtool-runtime"));
        assert_eq!(unwanted.iter().find(|name| found.contains(name)), None, "{package}");
    }
}
