//! The analyses and utilities for loops, against what random programs really do.

use std::fmt::Write;

use fastrand::Rng;
use irtool::frontends::RunOptions;
use irtool::ir::analysis::{Analyses, Cfg, Induction, Loops, Ranges};
use irtool::ir::{Atom, BlockId, Function, Op, Position, Repr, Type, verify};
use irtool::passes::utils::{canonical_loops, clone_blocks, repair_ssa};
use irtool::{Pipeline, Program, Toolchain};

use crate::analyses::random_graph;
use crate::random::{program, seeds};
use crate::support::{parse, transcript, ways};

/// What a program prints on the interpreter, which must not trap.
fn output(program: &Program) -> String {
    let (printed, ending) = ways()[0].run(program, &RunOptions::default());
    assert_eq!(ending.trap, None, "{}", program.module);
    printed
}

fn in_ssa(text: &str) -> Program {
    let mut program = parse(text);
    let pipeline = Pipeline { passes: vec!["ssa".into()], ..Pipeline::default() };
    Toolchain::default().optimise(&mut program.module, &pipeline, &mut ()).unwrap();
    program
}

#[test]
fn every_loop_of_a_random_graph_gets_its_canonical_form() {
    let mut count = 0;
    for seed in seeds(1000) {
        let mut module = random_graph(&mut Rng::with_seed(seed));
        let function = module.bodies.iter_mut().next().unwrap();
        let headers = Analyses::default().get::<Loops>(function).headers().len();
        let loops: Vec<_> = canonical_loops(function, &mut Analyses::default()).collect();
        let cfg = Cfg::new(function);
        assert_eq!(loops.len(), headers, "seed {seed}");
        for found in loops {
            let mut predecessors = cfg.predecessors(found.header).to_vec();
            predecessors.sort_by_key(|&block| block != found.preheader);
            assert_eq!(predecessors, [found.preheader, found.latch], "seed {seed}");
            assert_eq!(cfg.successors(found.preheader).len(), 1, "seed {seed}");
            let mut sources = found.exits.iter().flat_map(|&exit| cfg.predecessors(exit));
            assert!(sources.all(|from| found.blocks.contains(from)), "seed {seed}");
            count += 1;
        }
        verify(&module).unwrap();
    }
    assert!(count > 500);
}

/// Clones a random set of blocks, and then sends each edge at random to a block or to its clone.
fn duplicate_at_random(function: &mut Function, rng: &mut Rng) {
    let blocks: Vec<BlockId> = function.blocks().skip(1).filter(|_| rng.bool()).collect();
    let clones = clone_blocks(function, &blocks);
    for from in function.blocks().collect::<Vec<_>>() {
        for &block in &blocks {
            let (old, new) = if rng.bool() { (block, clones.block(block)) } else { (clones.block(block), block) };
            function.retarget(from, old, new);
        }
    }
    repair_ssa(function, &mut Analyses::default());
}

#[test]
fn any_edge_may_go_to_a_clone_and_ssa_is_repaired() {
    for seed in seeds(100) {
        let (mut changed, mut rng) = (in_ssa(&program(seed)), Rng::with_seed(seed));
        let expected = output(&changed);
        changed.module.bodies.iter_mut().for_each(|function| duplicate_at_random(function, &mut rng));
        verify(&changed.module).unwrap_or_else(|errors| panic!("seed {seed}: {errors}"));
        assert_eq!(output(&changed), expected, "seed {seed}");
    }
}

#[test]
fn a_square_keeps_its_type_through_a_slot_and_a_false_one_traps() {
    let text = "func @main(%x: num, %y: num) -> unit {\n slot $s: num\n $s = %x\n %a: num = load $s\n %b: num = load $s\n \
                %0: unsigned|plus_inf|nan = mul %x, %x\n %1: unsigned|plus_inf|nan = mul %a, %b\n %2: unit = print %1\n \
                %3: unsigned|plus_inf|nan = mul %x, %y\n %4: unit = print %3\n return\n}";
    let from_a_file = Program { trusted: false, ..parse(text) };
    assert_eq!(transcript(&from_a_file, &["-3.0", "-2.0"]), "9\n6\n");
    let failed = transcript(&from_a_file, &["-3.0", "2.0"]);
    assert!(failed.starts_with("9\n") && failed.contains("`negative` is not of the type"), "{failed}");
}

#[test]
fn trip_counts_are_those_of_a_run() {
    let mut counted = 0;
    for seed in seeds(2000) {
        let mut rng = Rng::with_seed(seed);
        let (typ, suffix) = if rng.bool() { ("int", "") } else { ("num", ".0") };
        let [start, step, bound] = [-9..10, -4..5, -20..21].map(|range| format!("{}{suffix}", rng.i32(range)));
        let relation = rng.choice(["lt", "le", "gt", "ge", "eq", "ne"]).unwrap();
        let counter = rng.choice(["%i", "%j"]).unwrap();
        let operands = if rng.bool() { format!("{counter}, {bound}") } else { format!("{bound}, {counter}") };
        let targets = rng.choice(["again, done", "done, again"]).unwrap();
        let operation = rng.choice(["add", "sub"]).unwrap();
        let program = parse(&format!(
            "func @main() -> unit {{\nentry:\n jump head\nhead:\n %i: {typ} = phi [entry: {start}], [again: %j]\n \
             %j: {typ} = {operation} %i, {step}\n %c: bool = {relation} {operands}\n branch %c, {targets}\n\
             again:\n %0: unit = print 0\n jump head\ndone:\n return\n}}"
        ));
        let function = program.module.bodies.iter().next().unwrap();
        let header = function.blocks().nth(1).unwrap();
        if let Some(trips) = Analyses::default().get::<Induction>(function).trip_count(header) {
            assert_eq!(output(&program).lines().count() as u64, trips, "{}", program.module);
            counted += usize::from(trips > 0);
        }
    }
    assert!(counted > 300, "{counted}");
}

/// Arithmetic on three integers and three doubles, in any control flow. Each block spends fuel, so the program ends.
fn numeric_program(rng: &mut Rng) -> String {
    let integers =
        ["0", "1", "-1", "2", "7", "-5", "64", "140737488355327", "9223372036854775807", "-9223372036854775808"];
    let doubles =
        ["0.0", "1.0", "-1.0", "2.0", "7.0", "-5.0", "-0.0", "0.5", "140737488355327.0", "9007199254740991.0"];
    let constant = |rng: &mut Rng, typ: &str| {
        let end = if rng.u8(..4) == 0 { 10 } else { 6 };
        (if typ == "int" { integers } else { doubles })[rng.usize(..end)].to_owned()
    };
    let mut text = "var @fuel: int = 40\nfunc @main() -> unit {\n".to_owned();
    let slots = || ["int", "num"].into_iter().flat_map(|typ| (0..3).map(move |index| (typ, index)));
    slots().for_each(|(typ, index)| writeln!(text, " slot ${typ}{index}: {typ}").unwrap());
    slots().for_each(|(typ, index)| writeln!(text, " ${typ}{index} = {}", constant(rng, typ)).unwrap());
    let blocks = rng.usize(2..7);
    text += " jump b0\n";
    for block in 0..blocks {
        writeln!(text, "b{block}:\n %f{block}: int = load @fuel\n %g{block}: int = sub %f{block}, 1").unwrap();
        writeln!(text, " %s{block}: unit = store @fuel, %g{block}\n %e{block}: bool = lt %g{block}, 0").unwrap();
        writeln!(text, " branch %e{block}, done, body{block}\nbody{block}:").unwrap();
        let last = rng.usize(..4);
        for index in 0..=last {
            let (name, typ) = (format!("%v{block}_{index}"), rng.choice(["int", "num"]).unwrap());
            writeln!(
                text,
                " {name}a: {typ} = load ${typ}{0}\n {name}b: {typ} = load ${typ}{1}",
                rng.u8(..3),
                rng.u8(..3)
            )
            .unwrap();
            let right = if rng.u8(..3) == 0 { format!("{name}b") } else { constant(rng, typ) };
            let (result, rhs) = match (index == last, typ, rng.u8(..10)) {
                (true, "int", 0) => ("bool", format!("below {name}a, {right}")),
                (true, ..) => {
                    ("bool", format!("{} {name}a, {right}", rng.choice(["lt", "le", "gt", "ge", "eq", "ne"]).unwrap()))
                }
                (_, "int", 0) => ("num", format!("to_num {name}a, 0.0")),
                (_, "int", 1) => (typ, format!("{} {name}a, {right}", rng.choice(["bit_and", "shift_right"]).unwrap())),
                (_, "int", 2) => (
                    typ,
                    format!("{} {name}a, {}", rng.choice(["div", "rem"]).unwrap(), rng.choice([3, 4, -2]).unwrap()),
                ),
                (_, _, 0) => ("int", format!("to_int {name}a")),
                (_, _, 1) => (typ, format!("{} {name}a", rng.choice(["abs", "floor", "round"]).unwrap())),
                (_, _, 2) => (typ, format!("{} {name}a, {right}", rng.choice(["rem", "rem", "div"]).unwrap())),
                (_, _, 3) => (typ, format!("neg {name}a")),
                _ => (typ, format!("{} {name}a, {right}", rng.choice(["add", "add", "sub", "mul"]).unwrap())),
            };
            writeln!(text, " {name}: {result} = {rhs}").unwrap();
            match result {
                "bool" => writeln!(text, " branch {name}, b{}, b{}", rng.usize(..blocks), rng.usize(..blocks)),
                // The reciprocal shows the sign of a zero.
                "num" => writeln!(
                    text,
                    " $num{} = {name}\n {name}r: num = div 1.0, {name}\n {name}p: unit = print {name}r",
                    rng.u8(..3)
                ),
                _ => writeln!(text, " $int{} = {name}\n {name}p: unit = print {name}", rng.u8(..3)),
            }
            .unwrap();
        }
    }
    text + "done:\n return\n}"
}

/// Makes each statement trap first unless its operands are in their ranges. Returns how many ranges say something.
fn assert_ranges(function: &mut Function) -> usize {
    let ranges = Analyses::default().get::<Ranges>(function);
    let mut count = 0;
    for id in function.all_statements().filter(|&id| !function[id].is_phi()).collect::<Vec<_>>() {
        for operand in function[id].uses().map(Atom::Value).collect::<Vec<_>>() {
            let (before, repr) = (Position::Before(id), function.type_of(operand).repr());
            let Some(range) = ranges.at(function, id, operand) else { continue };
            count += usize::from(range.magnitude() < 1 << 46);
            let mut tests = vec![(Op::Ge, range.low), (Op::Le, range.high)]
                .into_iter()
                .map(|(op, bound)| {
                    (op, operand, if repr == Repr::Int { Atom::from(bound) } else { Atom::from(bound as f64) })
                })
                .collect::<Vec<_>>();
            if repr == Repr::Num {
                let integer = function.insert_op(before, Type::INT, Op::ToInt, &[operand]);
                let whole = function.insert_op(before, Type::NUM, Op::ToNum, &[integer, 0.0.into()]);
                let [a, b] = [operand, whole]
                    .map(|number| function.insert_op(before, Type::NUM, Op::Div, &[1.0.into(), number]));
                tests.push((Op::Eq, a, b));
            }
            for (op, left, right) in tests {
                let holds = function.insert_op(before, Type::BOOL, op, &[left, right]);
                function.insert_op(before, Type::TRUE, Op::Cast, &[holds]);
            }
        }
    }
    count
}

#[test]
fn every_value_stays_in_its_range_and_the_passes_that_use_ranges_keep_behaviour() {
    let mut bounded = 0;
    for seed in seeds(600) {
        let original = in_ssa(&numeric_program(&mut Rng::with_seed(seed)));
        let expected = output(&original);
        let mut checked = original.clone();
        bounded += assert_ranges(checked.module.bodies.iter_mut().next().unwrap());
        assert_eq!(output(&checked), expected, "seed {seed}");

        for passes in [&["integers", "ranges", "sccp", "cleanup", "licm", "sink"][..], &[]] {
            let level = if passes.is_empty() { 2 } else { 0 };
            let passes = passes.iter().map(|&name| name.into()).collect();
            let mut optimised = original.clone();
            let pipeline = Pipeline { level, passes, verify_each: true, ..Pipeline::default() };
            Toolchain::default()
                .optimise(&mut optimised.module, &pipeline, &mut ())
                .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            assert_eq!(output(&optimised), expected, "seed {seed}\n{}", original.module);
        }
    }
    assert!(bounded > 2000, "{bounded}");
}

#[test]
fn a_double_counter_that_stops_growing_has_no_trip_count() {
    let program = parse(
        "func @main() -> unit {\nentry:\n jump head\nhead:\n %i: num = phi [entry: 9007199254740991.0], [again: %j]\n \
         %done: num = sub %i, 9007199254740991.0\n %c: bool = lt %done, 10.0\n branch %c, again, done\n\
         again:\n %j: num = add %i, 1.0\n jump head\ndone:\n return\n}",
    );
    let function = program.module.bodies.iter().next().unwrap();
    let header = function.blocks().nth(1).unwrap();
    let induction = Analyses::default().get::<Induction>(function);
    assert!(induction.exit_test(header).is_some());
    assert_eq!(induction.trip_count(header), None);
}
