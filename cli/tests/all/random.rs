//! Seeded random programs, with any control flow, must do the same however they are compiled.
//!
//! `IRTOOL_SEEDS=0..20000` runs more than the quick batch.

use std::fmt::Write;

use fastrand::Rng;
use irtool::frontends::RunOptions;
use irtool::ir::text;
use irtool::passes::Step;
use irtool::{Pipeline, Toolchain};

use crate::support::{Way, files, load, parse, ways};

/// Whatever is not a container. Containers hold only these, so no program makes a cycle.
const SCALAR: &str = "unit|bool|int|num|str";
const KINDS: [&str; 7] = ["int", "num", "bool", "str", SCALAR, "list", "record<@Box>"];
const FUNCTIONS: usize = 4;

struct Generator {
    rng: Rng,
    text: String,
    values: usize,
    function: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn def(&mut self, typ: &str, rhs: &str) -> String {
        self.values += 1;
        self.line(&format!("    %{}: {typ} = {rhs}", self.values));
        format!("%{}", self.values)
    }

    fn variable(&mut self, typ: &str) -> String {
        format!("v{}_{}", KINDS.iter().position(|&kind| kind == typ).unwrap(), self.rng.usize(..2))
    }

    fn constant(&mut self, typ: &str) -> String {
        match typ {
            "int" => self.pick(&["0", "1", "2", "-1", "3", "140737488355328", "-9223372036854775808"]).into(),
            "num" => self.pick(&["0.0", "-0.0", "1.0", "2.5", "-3.0", "4.0", "1e308", "inf", "nan"]).into(),
            "bool" => self.pick(&["true", "false"]).into(),
            "str" => self.pick(&["\"\"", "\"a\"", "\"12\"", "\"text\""]).into(),
            "list" => self.def(typ, "list_new"),
            SCALAR => {
                let typ = self.pick(&KINDS[..4]);
                self.constant(typ)
            }
            _ => self.def(typ, "new @Box()"),
        }
    }

    /// An operation whose operands are random values of the types in braces.
    fn apply(&mut self, typ: &str, pattern: &str, depth: usize) -> String {
        let mut rhs = String::new();
        for (index, part) in pattern.split(['{', '}']).enumerate() {
            let kind = match part {
                "any" => SCALAR,
                "box" => KINDS[6],
                other => other,
            };
            rhs += &if index % 2 == 0 { part.to_owned() } else { self.value(kind, depth + 1) };
        }
        self.def(typ, &rhs)
    }

    fn value(&mut self, typ: &str, depth: usize) -> String {
        let patterns: &[&str] = match typ {
            "int" => &[
                "add {int}, {int}",
                "mul {int}, {int}",
                "rem {int}, 3",
                "to_int {num}",
                "list_len {list}",
                "str_len {str}",
            ],
            "num" => &[
                "add {num}, {num}",
                "mul {num}, {num}",
                "div {num}, {num}",
                "rem {num}, {num}",
                "to_num {any}, {num}",
                "round {num}",
            ],
            "bool" => &[
                "lt {num}, {num}",
                "eq {int}, {int}",
                "is {any}, str",
                "is {any}, ordered",
                "not {bool}",
                "and {bool}, {bool}",
            ],
            "str" => &["concat {str}, \"ab\"", "str_at {str}, {int}", "to_str {any}", "to_str {list}"],
            _ => &[],
        };
        match self.rng.usize(..if depth > 2 { 5 } else { 10 }) {
            0 => self.constant(typ),
            1..=2 => {
                let slot = self.variable(typ);
                self.def(typ, &format!("load ${slot}"))
            }
            3..=4 => {
                let global = self.variable(typ);
                self.def(typ, &format!("load @{global}"))
            }
            5 if typ == SCALAR => {
                let pattern = self.pick(&["list_get {list}, {int}, {any}", "get {box}, @item", "get {box}, @fixed"]);
                let found = self.apply("any", pattern, depth);
                self.def(SCALAR, &format!("cast {found}"))
            }
            6 if typ == SCALAR && self.function + 1 < FUNCTIONS => {
                let callee = self.rng.usize(self.function + 1..FUNCTIONS);
                self.apply(typ, &format!("call @f{callee}({{any}}, {{list}})"), depth)
            }
            5 if typ == "num" => self.apply(typ, "get {box}, @count", depth),
            _ if typ == SCALAR => {
                let typ = self.pick(&KINDS[..4]);
                self.value(typ, depth)
            }
            5..=6 if typ == "list" => self.def(typ, "load @items"),
            5..=7 if typ == KINDS[6] => self.def(typ, "load @box"),
            _ if patterns.is_empty() => self.value(typ, 3),
            _ => {
                let pattern = self.pick(patterns);
                self.apply(typ, pattern, depth)
            }
        }
    }

    fn statement(&mut self) {
        let typ = self.pick(&KINDS);
        let variable = self.variable(typ);
        match self.rng.usize(..10) {
            0..=2 => {
                let value = self.value(typ, 0);
                self.line(&format!("    ${variable} = {value}"));
            }
            3..=4 => {
                let value = self.value(typ, 0);
                self.def("unit", &format!("store @{variable}, {value}"));
            }
            _ => {
                let pattern = self.pick(&[
                    "print {any}",
                    "print {any}",
                    "print {list}",
                    "yield {any}",
                    "list_push {list}, {any}",
                    "list_set {list}, {int}, {any}",
                    "list_insert {list}, {int}, {any}",
                    "list_remove {list}, {int}",
                    "set {box}, @item, {any}",
                    "set {box}, @count, {num}",
                ]);
                self.apply("any", pattern, 0);
            }
        }
    }

    /// Each block spends one unit of fuel, so any graph of jumps ends.
    fn function(&mut self) {
        self.line(&format!("func @f{}(%a: {SCALAR}, %l: list) -> {SCALAR} {{\n    slot $fuel: int", self.function));
        let slots = KINDS.iter().enumerate().flat_map(|(kind, typ)| [0, 1].map(|at| (format!("$v{kind}_{at}"), typ)));
        slots.clone().for_each(|(slot, typ)| self.line(&format!("    slot {slot}: {typ}")));
        for (slot, typ) in slots {
            let value = self.constant(typ);
            self.line(&format!("    {slot} = {value}"));
        }
        self.line("    $v4_0 = %a\n    $v5_0 = %l\n    $fuel = 8\n    jump b0");
        let blocks = self.rng.usize(1..6);
        for block in 0..blocks {
            let cold = self.pick(&["", "", "", "", "cold "]);
            self.line(&format!("{cold}b{block}:"));
            let fuel = self.def("int", "load $fuel");
            let (less, empty) =
                (self.def("int", &format!("sub {fuel}, 1")), self.def("bool", &format!("le {fuel}, 0")));
            self.line(&format!("    $fuel = {less}\n    branch {empty}, exit, body{block}\nbody{block}:"));
            (0..self.rng.usize(..6)).for_each(|_| self.statement());
            let [a, b, c] = [(); 3].map(|()| self.rng.usize(..blocks));
            let terminator = match self.rng.usize(..5) {
                0 => format!("jump b{a}"),
                1 => format!("switch {}, b{a}, b{b}, b{c}", self.value("int", 0)),
                _ => format!("branch {}, b{a}, b{b}", self.value("bool", 0)),
            };
            self.line(&format!("    {terminator}"));
        }
        self.line("exit:");
        let result = self.value(SCALAR, 0);
        self.line(&format!("    return {result}\n}}"));
    }
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed), text: String::new(), values: 0, function: 0 };
    generator.line(&format!("record @Box {{\n var @item: {SCALAR} = \"item\"\n var @count: num = 0.0\n const @fixed: {SCALAR} = \"fixed\"\n}}"));
    generator.line("const @items: list = [1, \"two\", 3.0]\nconst @box: record<@Box> = new @Box");
    for (kind, typ) in KINDS.iter().enumerate() {
        for at in 0..2 {
            let init = if kind < 5 { generator.constant(typ) } else { ["[]", "new @Box"][kind - 5].into() };
            generator.line(&format!("var @v{kind}_{at}: {typ} = {init}"));
        }
    }
    generator.line("func @main() -> unit {\n %l: list = list_new\n %r: any = call @f0(\"start\", %l)");
    generator.line(" %p: unit = print %r\n return\n}");
    for function in 0..FUNCTIONS {
        generator.function = function;
        generator.function();
    }
    generator.text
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
    for seed in seeds(200) {
        let mut changed = parse(&program(seed));
        let expected = interpreter.run(&changed, &RunOptions::default()).0;
        let mut counts = Vec::new();
        for pass in ["ssa", "unssa", "ssa", "unssa"] {
            let pipeline = Pipeline { passes: vec![pass.into()], ..Pipeline::default() };
            toolchain.optimise(&mut changed.module, &pipeline, &mut ()).unwrap();
            assert_eq!(interpreter.run(&changed, &RunOptions::default()).0, expected, "seed {seed}, after {pass}");
            counts.push(phis(&changed));
        }
        assert_eq!(counts, [counts[0], 0, counts[0], 0], "seed {seed}: the same phis come back");
        lowered += counts[0];
    }
    assert!(lowered > 1000);
}

/// Swaps, drops and repeats words and lines. What still verifies must get through the passes and a back end.
#[test]
fn damaged_text_is_refused_or_compiles() {
    let (mut refused, mut compiled) = (0, 0);
    for seed in seeds(600) {
        let (mut rng, text) = (Rng::with_seed(seed), program(seed % 64));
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
