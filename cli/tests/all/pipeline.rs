//! The structure of the middle end, and the order of its passes.

use std::path::{Path, PathBuf};

use irtool::ir::{Op, Type};
use irtool::passes::pipeline::{CLEANUPS, CONSTRAINTS, PHASES};
use irtool::passes::{Pass, Placement, Step, flattening};
use irtool::{Pipeline, Toolchain};

use crate::command::Folder;
use crate::support::{files, load, parse, root};

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    entries.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

#[test]
fn no_pass_imports_another_or_uses_what_a_plug_in_cannot() {
    let source = root().join("passes/src");
    assert!(source.read_dir().unwrap().count() <= 15);
    let roles = ["lower", "scalar", "memory", "loops", "ipo"];
    let public = ["analysis", "utils", "rules", "Pass", "PassContext", "PassOption", "View"];
    let mut checked = 0;
    for path in roles.iter().flat_map(|role| rust_files(&source.join(role))) {
        let text = std::fs::read_to_string(&path).unwrap();
        for (_, rest) in text.match_indices("crate::").map(|(at, found)| text.split_at(at + found.len())) {
            let names =
                rest.strip_prefix('{').map_or(rest.split([':', ';', ')']).next(), |list| list.split('}').next());
            let is_public = names.unwrap().split(',').all(|name| public.contains(&name.trim()));
            assert!(is_public, "{path:?} uses crate::{}", rest.lines().next().unwrap());
            checked += 1;
        }
        // A path with as many `super`s as the file is deep within its role would reach a sibling pass.
        let depth =
            path.strip_prefix(&source).unwrap().components().count() - 1 - usize::from(path.ends_with("mod.rs"));
        assert!(depth == 0 || !text.contains(&"super::".repeat(depth)), "{path:?} reaches out of its pass");
    }
    assert!(checked > 50);
    for path in ["analysis", "utils", "rules"].iter().flat_map(|layer| rust_files(&source.join(layer))) {
        let text = std::fs::read_to_string(&path).unwrap();
        assert!(!roles.iter().any(|role| text.contains(&format!("crate::{role}"))), "{path:?} imports a pass");
        assert!(!text.contains("pub(crate) fn"), "{path:?} has a function that only built-in passes can use");
    }
}

#[test]
fn every_level_keeps_the_constraints_on_the_order_of_passes() {
    let toolchain = Toolchain::default();
    for level in 0..=2 {
        let steps = [toolchain.expanded_steps(&Pipeline::level(level), 1), flattening()].concat();
        let first = |name: &str| steps.iter().position(|step| step.name == name);
        for constraint in CONSTRAINTS {
            let positions = first(constraint.before).zip(first(constraint.after));
            assert!(positions.map_or(level < 2, |(before, after)| before < after), "-O{level}: {}", constraint.reason);
        }
    }
}

#[test]
fn every_name_of_a_pass_is_its_own() {
    let mut names: Vec<&str> = Toolchain::default().passes.iter().flat_map(Pass::names).collect();
    assert!(["mem2reg", "gvn", "sccp", "dse", "licm"].iter().all(|name| names.contains(name)));
    let count = names.len();
    names.sort_unstable();
    names.dedup();
    assert_eq!(names.len(), count);
}

#[test]
fn the_clean_ups_reach_a_fixed_point_after_every_phase() {
    let toolchain = Toolchain::default();
    for path in [files("scratch/bench/workloads", "sb3"), files("tiny/bench", "tiny")].concat() {
        let mut module = load(&path).module;
        for phase in PHASES.iter().filter(|phase| phase.passes.last() == Some(&"cleanup")) {
            let run = |module: &mut _, names: &[&str]| {
                let passes = names.iter().map(|&name| name.into()).collect();
                toolchain.optimise(module, &Pipeline { passes, ..Pipeline::default() }, &mut ()).unwrap();
            };
            run(&mut module, phase.passes);
            let mut again = module.clone();
            run(&mut again, CLEANUPS);
            assert!(again.to_string() == module.to_string(), "{path:?} after `{}`", phase.name);
        }
    }
}

#[test]
fn a_pass_can_be_placed_at_any_phase_and_be_disabled_by_any_name() {
    let placed = Pass::on_function("mine", "", |_, _, _| {}).placed(Placement::After("inline"));
    let toolchain = Toolchain::default().with_pass(placed);
    let names = |level: u8, passes: &str, disabled: &[&str]| {
        let disabled = disabled.iter().map(|&name| name.into()).collect();
        let pipeline = Pipeline { level, passes: Step::parse_list(passes).unwrap(), disabled, ..Pipeline::default() };
        toolchain.expanded_steps(&pipeline, 1).iter().map(Step::to_string).collect::<Vec<_>>().join(" ")
    };
    assert!(names(2, "", &[]).contains(" dce mine licm speculate "));
    assert!(!names(1, "", &[]).contains("mine") && !names(2, "", &["mine"]).contains("mine"));
    assert!(names(2, "before-loops:inline<loop=9>", &[]).contains(" inline<loop=9> select "));
    assert_eq!(names(0, "dce,after-loops:exec:cat,before-inline:gvn", &[]), "gvn exec:cat dce");
    assert!(names(2, "", &[]).contains(" cse ") && !names(2, "", &["gvn"]).contains(" cse "));
    assert_eq!(Step::parse_list("after-lops:dce").unwrap_err(), "there is no phase \"lops\"; did you mean `loops`?");
}

#[test]
fn the_counter_of_the_tour_is_an_integer() {
    let mut module = load(&root().join("testdata/tour/sum.tiny")).module;
    Toolchain::default().optimise(&mut module, &Pipeline::level(2), &mut ()).unwrap();
    let main = &module.bodies[module.main().unwrap()];
    let remainders: Vec<Type> = main.find(Op::Rem).map(|id| main.def(id).typ).collect();
    assert_eq!(remainders, [Type::INT]);
    assert!(main.all_statements().any(|id| main[id].is_phi() && main.def(id).typ == Type::INT));
}

#[test]
fn a_file_of_rules_is_applied_and_a_faulty_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let rewrite = |rules: &str| {
        let path = folder.path().join("my.rules");
        std::fs::write(&path, rules).unwrap();
        let text = "func @f(%x: int, %y: int) -> int {\n %a: int = mul 2, %x\n %b: int = add %a, %y\n return %b\n}";
        let mut module = parse(text).module;
        let passes = Step::parse_list(&format!("rewrite<file={}>", path.display())).unwrap();
        let outcome = Toolchain::default().optimise(&mut module, &Pipeline { passes, ..Pipeline::default() }, &mut ());
        outcome.map_or_else(|error| error.to_string(), |()| module.to_string())
    };
    assert!(
        rewrite("\u{feff}; doubling\r\ndouble: mul(x: int, 2)\r\n  => add(x, x)\r\n").contains("%a: int = add %x, %x")
    );
    assert!(rewrite("swap: add(x, y) => add(y, x)").ends_with("the rules never end: `swap` still applies"));
    assert!(rewrite("grow: add(x, y) => add(add(x, 0), y)").ends_with("`grow` still applies"));
    assert!(rewrite("truth: add(x, y) => true").ends_with("the rule `truth` gives `true` in place of `int`"));
    assert!(rewrite("\nbad: plus(x, y) => x").contains("my.rules:2:6: there is no operation `plus`"));
}

#[test]
fn the_command_prints_the_pipeline_and_knows_the_standard_names() {
    let folder =
        Folder::with(&[("a.ir", b"func @main() -> int {\n slot $x: int\n $x = 1\n %0: int = load $x\n return %0\n}")]);
    let printed = folder.output("opt --print-pipeline --pass after-inline:dse --disable-pass gvn");
    assert!(printed.contains("types, cleanup\n(added)            dse\nspeculate "), "{printed}");
    assert!(
        printed.contains("fixed point: fold, simplify-cfg, forward,")
            && printed.contains("peval before inline, because")
    );
    assert!(!folder.output("opt --print-pipeline -O1").contains("peval"));
    assert!(folder.output("opt --list-passes").contains("(also called mem2reg)"));
    assert!(folder.output("opt --pass mem2reg a.ir").contains("return 1"));
    folder.assert_fails("opt --pass mem2regs a.ir", 2, &["did you mean `mem2reg`?"]);
}

#[test]
fn a_long_chain_of_additions_folds_in_any_order_of_blocks() {
    let link = |at: usize| format!("b{at}:\n %x{at}: int = add %x{}, %two\n jump b{}\n", at - 1, at + 1);
    let links: Vec<String> = (1..=2000).map(link).collect();
    for body in [links.concat(), links.iter().rev().cloned().collect()] {
        let text = format!(
            "func @main(%x0: int) -> int {{\nentry:\n %two: int = add 1, 1\n jump b1\n{body}b2001:\n return %x2000\n}}"
        );
        let mut module = parse(&text).module;
        let pipeline = Pipeline { passes: Step::parse_list("fold").unwrap(), ..Pipeline::default() };
        Toolchain::default().optimise(&mut module, &pipeline, &mut ()).unwrap();
        assert!(module.to_string().contains("%x2000: int = add %x0, 4000"));
    }
}
