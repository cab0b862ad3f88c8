//! Seeded random programs, with any control flow, must do the same however they are compiled.
//!
//! `IRTOOL_SEEDS=0..20000` runs more than the quick batch.

use fastrand::Rng;
use irtool::frontends::RunOptions;
use irtool::ir::text;
use irtool::passes::Step;
use irtool::random::{Options, module};
use irtool::{Pipeline, Toolchain};

use crate::support::{Way, files, load, parse, ways};

/// A random module as text. Those that trap are passed over, since a backtrace changes when a module is printed again.
pub fn program(seed: u64) -> String {
    let interpreter = &ways()[0];
    let mut candidates = (seed * 16..).map(|seed| module(seed, &Options::default()).to_string());
    candidates.find(|text| interpreter.run(&parse(text), &RunOptions::default()).1.trap.is_none()).unwrap()
}

pub fn seeds(quick: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("IRTOOL_SEEDS") else { return 0..quick };
    let (first, end) = range.split_once("..").expect("a range such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn every_way_to_run_a_program_agrees() {
    let mut printed = 0;
    for seed in seeds(40) {
        let (text, ways) = (program(seed), ways());
        let run = |way: &Way| {
            let (output, finished) = way.run(&parse(&text), &RunOptions::default());
            (output, finished.trap)
        };
        let expected = run(&ways[0]);
        assert_eq!(expected.1, None, "seed {seed}");
        printed += expected.0.lines().count();
        ways[1..].iter().for_each(|way| assert_eq!(run(way), expected, "seed {seed} on {way}\n{text}"));
    }
    assert!(printed > 200, "the programs do too little to show anything");
}

#[test]
fn passes_in_any_order_keep_behaviour_and_print_what_parses_back() {
    let (toolchain, interpreter) = (Toolchain::default(), &ways()[0]);
    for seed in seeds(150) {
        let mut rng = Rng::with_seed(seed);
        let passes = (0..rng.usize(1..8)).map(|_| rng.choice(&toolchain.passes).unwrap().name.into()).collect();
        let pipeline = Pipeline { passes, verify_each: true, ..Pipeline::default() };
        let mut changed = parse(&program(seed));
        let expected = interpreter.run(&changed, &RunOptions::default()).0;
        toolchain
            .optimise(&mut changed.module, &pipeline, &mut ())
            .unwrap_or_else(|error| panic!("seed {seed}, {pipeline:?}: {error}"));
        let printed = changed.module.to_string();
        let reread = parse(&printed);
        assert_eq!(reread.module.to_string(), printed, "seed {seed}");
        let (output, finished) = interpreter.run(&reread, &RunOptions::default());
        assert_eq!((output, finished.trap), (expected, None), "seed {seed}, {pipeline:?}");
    }
}

#[test]
fn functions_that_are_split_into_small_pieces_keep_behaviour() {
    let (toolchain, ways) = (Toolchain::default(), ways());
    let mut pieces = 0;
    let generated = seeds(60).map(|seed| (format!("seed {seed}"), parse(&program(seed))));
    let written = files("tiny", "tiny").into_iter().map(|path| (format!("{path:?}"), load(&path)));
    for (index, (name, mut changed)) in generated.chain(written).enumerate() {
        let expected = ways[0].run(&changed, &RunOptions::default());
        let steps = format!("inline-primitives,reroll<steps=2>,outline<function=0;piece={}>", 3 + index % 20);
        let pipeline = Pipeline { passes: Step::parse_list(&steps).unwrap(), verify_each: true, ..Pipeline::default() };
        toolchain.optimise(&mut changed.module, &pipeline, &mut ()).unwrap_or_else(|error| panic!("{name}: {error}"));
        pieces += changed.module.symbols.funcs.values().filter(|declared| declared.name.contains(".piece")).count();
        let (output, finished) = ways[0].run(&changed, &RunOptions::default());
        assert_eq!((output, finished.trap), (expected.0, expected.1.trap), "{name}");
    }
    assert!(pieces > 500, "{pieces} pieces");
}

#[test]
fn ssa_and_then_unssa_keep_behaviour_on_any_control_flow() {
    let (toolchain, interpreter) = (Toolchain::default(), &ways()[0]);
    let phis = |program: &irtool::Program| program.module.to_string().matches("= phi ").count();
    let mut lowered = 0;
    for seed in seeds(600) {
        let mut changed = parse(&program(seed));
        let expected = interpreter.run(&changed, &RunOptions::default()).0;
        let mut counts = Vec::new();
        for pass in ["ssa", "unssa"].repeat(3) {
            let pipeline = Pipeline { passes: vec![pass.into()], ..Pipeline::default() };
            toolchain.optimise(&mut changed.module, &pipeline, &mut ()).unwrap();
            assert_eq!(interpreter.run(&changed, &RunOptions::default()).0, expected, "seed {seed}, after {pass}");
            counts.push(phis(&changed));
        }
        // The first round starts from the generator's phis, which need not be those that `ssa` would place.
        assert_eq!(counts[1..], [0, counts[2], 0, counts[2], 0], "seed {seed}: the same phis come back");
        lowered += counts[2];
    }
    assert!(lowered > 1000);
}

/// Swaps, drops and repeats words and lines. What still verifies must get through the passes and a back end.
#[test]
fn damaged_text_is_refused_or_compiles() {
    let (mut refused, mut compiled) = (0, 0);
    let programs: Vec<String> = (0..64).map(program).collect();
    for seed in seeds(600) {
        let (mut rng, text) = (Rng::with_seed(seed), &programs[seed as usize % programs.len()]);
        let mut pieces: Vec<&str> = text.split_inclusive(if rng.bool() { '\n' } else { ' ' }).collect();
        let (a, b) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
        match rng.usize(..3) {
            0 => pieces.swap(a, b),
            1 => pieces[a] = "",
            _ => pieces[a] = pieces[b],
        }
        let text = pieces.concat();
        if let Err(errors) = text::parse(&text) {
            assert!(errors.render("damaged.ir", &text).starts_with("error["));
            refused += 1;
        } else {
            ways().iter().filter(|way| way.backend == "cranelift").for_each(|way| drop(way.compile(&parse(&text))));
            compiled += 1;
        }
    }
    assert!(refused > 100 && compiled > 10, "{refused} refused, {compiled} compiled");
}
