//! The analyses, and the verifier on IR that has been edited at random.

use std::rc::Rc;

use fastrand::Rng;
use irtool::Toolchain;
use irtool::ir::analysis::{Analyses, Analysis, Cfg, Dataflow, Dominators, ModRef, PostDominators, Solution};
use irtool::ir::{Atom, BlockId, Const, Function, Module, Op, Position, Rule, Statement, StmtId, Type, verify};
use irtool::passes::remove_unreachable;

use crate::random::{program, seeds};
use crate::support::{load, parse, root};

/// The blocks that can be reached without going through `avoided`.
fn reachable(function: &Function, avoided: BlockId) -> Vec<BlockId> {
    let (mut found, mut pending) = (Vec::new(), vec![function.entry()]);
    while let Some(block) = pending.pop() {
        if block != avoided && !found.contains(&block) {
            found.push(block);
            pending.extend(function.successors(block));
        }
    }
    found
}

#[test]
fn dominators_match_their_definition_on_random_graphs() {
    for seed in seeds(1000) {
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(1..24);
        let blocks = (0..count).map(|block| {
            let targets: Vec<String> = (0..rng.usize(1..4)).map(|_| format!("b{}", rng.usize(..count))).collect();
            format!("b{block}: switch 0, {}\n", targets.join(", "))
        });
        let module = parse(&format!("func @main() -> unit {{\n jump b0\n{}}}", blocks.collect::<String>())).module;
        let function = &module.bodies[module.main().unwrap()];
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        for &a in cfg.order() {
            let without = reachable(function, a);
            cfg.order()
                .iter()
                .for_each(|&b| assert_eq!(dominators.dominates(a, b), !without.contains(&b), "seed {seed}"));
        }
    }
}

struct StatementCount(usize);

impl Analysis for StatementCount {
    fn compute(function: &Function, _: &mut Analyses) -> StatementCount {
        StatementCount(function.all_statements().count())
    }
}

#[test]
fn an_analysis_is_kept_until_what_it_depends_on_changes() {
    let mut module = parse("func @main() -> unit {\n jump next\nnext:\n return\n}").module;
    let (main, mut analyses) = (module.main().unwrap(), Analyses::default());
    let function = &mut module.bodies[main];
    let (cfg, count) = (analyses.get::<Cfg>(function), analyses.get::<StatementCount>(function));
    assert!(Rc::ptr_eq(&count, &analyses.get(function)));

    function.insert_op(Position::Start(function.entry()), Type::UNIT, Op::Poll, &[]);
    assert!(Rc::ptr_eq(&cfg, &analyses.get(function)));
    assert_eq!((count.0, analyses.get::<StatementCount>(function).0), (2, 3));

    function.split_edge(function.entry(), cfg.order()[1]);
    assert_eq!(analyses.get::<Cfg>(function).order().len(), 3);
    let current = analyses.get::<Cfg>(function);
    assert!(!Rc::ptr_eq(&current, &analyses.get(&function.clone())), "a clone may go another way");
}

/// Whether something may still be printed.
struct WillPrint;

impl Dataflow for WillPrint {
    type Fact = bool;
    const BACKWARD: bool = true;

    fn boundary(&self) -> bool {
        false
    }

    fn join(&self, fact: &mut bool, other: &bool) {
        *fact |= other;
    }

    fn transfer(&self, function: &Function, id: StmtId, fact: &mut bool) {
        *fact |= matches!(function[id].as_op(), Some((Op::Print, _)));
    }
}

#[test]
fn facts_flow_backward_around_loops() {
    let text = "func @main(%c: bool) -> unit {\n jump a\na:\n %0: unit = print 1\n jump b\nb:\n branch %c, a, c\nc:\n return\n}";
    let module = parse(text).module;
    let function = &module.bodies[module.main().unwrap()];
    let solution = Solution::of(&WillPrint, function, &Cfg::new(function));
    assert_eq!(
        function.blocks().map(|block| *solution.leaving(block).unwrap()).collect::<Vec<_>>(),
        [true, true, true, false]
    );
}

/// Moves, drops and copies statements, and takes operands and targets from other functions and another module.
#[test]
fn the_verifier_never_panics_whatever_is_edited() {
    let mut seen = Vec::new();
    let modules: Vec<Module> = (0..64).map(|seed| parse(&program(seed)).module).collect();
    for seed in seeds(1500) {
        let mut rng = Rng::with_seed(seed);
        let (mut module, other) = (modules[seed as usize % 32].clone(), &modules[32 + seed as usize % 32]);
        let strange: Vec<Statement> =
            other.bodies.iter().flat_map(|body| body.all_statements().map(|id| body[id].clone())).collect();
        if seed % 8 == 0 {
            module = parse("func @main() -> unit {\n %0: unit = print 1\n jump next\nnext:\n return\n}").module;
        }
        let id = rng.choice(module.bodies.ids()).unwrap();
        let function = &mut module.bodies[id];
        for _ in 0..rng.usize(1..3) {
            let statements: Vec<StmtId> = function.all_statements().collect();
            let (a, b) = (rng.choice(statements.clone()).unwrap(), rng.choice(statements).unwrap());
            let stranger = rng.choice(&strange).unwrap();
            let atom =
                stranger.operands().find(|atom| atom.as_value().is_none()).unwrap_or(Atom::Const(Const::Num(u64::MAX)));
            match rng.usize(..6) {
                0 => function.remove(a),
                1 if a != b => function.move_to(a, Position::Before(b)),
                2 => _ = function.insert(Position::Before(b), function[a].clone()),
                3 => {
                    function.update(a, |statement| statement.operands_mut().take(1).for_each(|operand| *operand = atom))
                }
                4 => function.update(a, |statement| {
                    statement.blocks_mut().zip(stranger.blocks()).for_each(|(own, other)| *own = other)
                }),
                _ => function[a]
                    .as_def()
                    .map(|def| def.id)
                    .into_iter()
                    .for_each(|value| function.set_type(value, Type::NEVER)),
            }
        }
        seen.extend(verify(&module).err().into_iter().flat_map(|errors| errors.0).map(|error| error.rule.unwrap()));
    }
    use Rule::*;
    for rule in
        [ForeignId, UndefinedValue, UseBeforeDef, Redefinition, MissingTerminator, AfterTerminator, TypeMismatch]
    {
        assert!(seen.contains(&rule), "{rule:?} never came up");
    }
}

#[test]
fn machine_code_is_traced_to_statements_and_has_no_jump_table_in_it() {
    let cases: String = (0..9).map(|case| format!("b{case}: return {}\n", 70 + case * case)).collect();
    let text =
        format!("form flat\nfunc @f(%x: int) -> int {{\nswitch %x, b0, b1, b2, b3, b4, b5, b6, b7, b8\n{cases}}}");
    let module = irtool::ir::text::parse(&text).unwrap();
    let (function, code) =
        irtool::backends::Backend::disassemble(&irtool::backends::Cranelift, &module, 2).unwrap().remove(0);
    let from = |id| code.iter().filter(move |it| it.statement == Some(id)).map(|it| it.text.as_str());
    let mut statements = module.bodies[function].all_statements();
    let last = from(statements.next().unwrap()).next_back().unwrap();
    assert!(last.contains(" jmp r") || last.contains(" br x"), "{last}");
    assert!(statements.all(|id| from(id).any(|text| text.contains(" ret"))));
}

/// A function whose blocks each go to up to three others, or return.
pub fn random_graph(rng: &mut Rng) -> Module {
    let count = rng.usize(1..16);
    let blocks = (0..count).map(|block| {
        let targets: Vec<String> = (0..rng.usize(..4)).map(|_| format!("b{}", rng.usize(..count))).collect();
        let end = if targets.is_empty() { "return".into() } else { format!("switch 0, {}", targets.join(", ")) };
        format!("b{block}: {end}\n")
    });
    let mut module = parse(&format!("func @main() -> unit {{\n jump b0\n{}}}", blocks.collect::<String>())).module;
    remove_unreachable(module.bodies.iter_mut().next().unwrap(), &mut Analyses::default());
    module
}

#[test]
fn post_dominators_match_their_definition_on_random_graphs() {
    let mut checked = 0;
    for seed in seeds(500) {
        let module = random_graph(&mut Rng::with_seed(seed));
        let function = module.bodies.iter().next().unwrap();
        let returns_without = |start: BlockId, avoided: Option<BlockId>| {
            let (mut seen, mut pending) = (Vec::new(), vec![start]);
            while let Some(block) = pending.pop() {
                if Some(block) != avoided && !seen.contains(&block) {
                    seen.push(block);
                    pending.extend(function.successors(block));
                }
            }
            seen.iter().any(|&block| function.successors(block).is_empty())
        };
        let tree = Analyses::default().get::<PostDominators>(function);
        assert!(function.blocks().all(|block| tree.post_dominates(block, block)), "seed {seed}");
        if function.blocks().all(|block| returns_without(block, None)) {
            for (a, b) in function.blocks().flat_map(|a| function.blocks().map(move |b| (a, b))) {
                assert_eq!(tree.post_dominates(a, b), !returns_without(b, Some(a)), "seed {seed}: {a} and {b}");
                checked += 1;
            }
        }
    }
    assert!(checked > 5000);
}

/// An upper bound on the number of prints so far. It has no finite height, so only widening ends a loop. On the edge
/// to a block labelled `reset`, the count is known to be 0.
struct Prints;

impl Dataflow for Prints {
    type Fact = u32;

    fn boundary(&self) -> u32 {
        0
    }

    fn join(&self, fact: &mut u32, other: &u32) {
        *fact = (*fact).max(*other);
    }

    fn transfer(&self, function: &Function, id: StmtId, fact: &mut u32) {
        *fact = fact.saturating_add(matches!(function[id].as_op(), Some((Op::Print, _))).into());
    }

    fn edge(&self, function: &Function, _: BlockId, to: BlockId, _: &u32) -> Option<u32> {
        (function.label(to) == Some("reset")).then_some(0)
    }

    fn widen(&self, fact: &mut u32, previous: &u32) {
        *fact = if *fact > *previous { u32::MAX } else { *previous };
    }
}

#[test]
fn the_solver_learns_from_branches_and_widens() {
    let text = "func @main(%c: bool) -> unit {\n %0: unit = print 1\n jump first\nfirst:\n jump again\nagain:\n \
                %1: unit = print 2\n branch %c, again, reset\nreset:\n return\n}";
    let module = parse(text).module;
    let function = module.bodies.iter().next().unwrap();
    let solution = Solution::of(&Prints, function, &Cfg::new(function));
    let entering: Vec<u32> = function.blocks().map(|block| *solution.entering(block).unwrap()).collect();
    assert_eq!(entering, [0, 1, u32::MAX, 0]);
}

#[test]
fn an_analysis_of_a_module_is_kept_until_the_module_changes() {
    let mut module = parse("var @g: int = 0\nfunc @main() -> unit {\n %0: unit = store @g, 1\n return\n}").module;
    let (main, mut analyses) = (module.main().unwrap(), Analyses::default());
    let first = analyses.of_module::<ModRef>(&module);
    assert!(Rc::ptr_eq(&first, &analyses.of_module(&module)) && !first.of_function(main).writes.is_empty());

    module.symbols.globals.values_mut().for_each(|global| global.typ = Type::ANY);
    assert!(!Rc::ptr_eq(&first, &analyses.of_module(&module)));

    let store = module.bodies[main].find(Op::Store).next().unwrap();
    module.bodies[main].remove(store);
    assert!(analyses.of_module::<ModRef>(&module).of_function(main).writes.is_empty());
}

#[test]
fn every_view_prints_its_snapshot() {
    let toolchain = Toolchain::default();
    let path = root().join("testdata/analyses/sample.ir");
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(path.parent().unwrap());
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for view in &toolchain.views {
        let printed = toolchain.annotate(load(&path).module, view).unwrap();
        settings.bind(|| insta::assert_snapshot!(view.name, printed));
    }
}
