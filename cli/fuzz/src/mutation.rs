//! Edits a valid module, in any of its forms. If that still verifies, every back end must run it alike.

use std::sync::LazyLock;

use irtool::frontends::{RunOptions, Source};
use irtool::ir::{Access, Atom, Function, Module, Op, Place, Position, Rhs, Statement, StmtId, Symbols, Type, verify};
use irtool::passes::{Step, distrust};
use irtool::{CheckOptions, Pipeline, Program, Toolchain};

use crate::choices::Choices;
use crate::insertions::Site;
use crate::{files, insertions};

static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| {
    let (toolchain, mut modules) = (Toolchain::default(), Vec::new());
    let paths = [(&["passes", "programs"][..], "ir"), (&["tiny"], "tiny"), (&["bril"], "bril")]
        .map(|(folders, kind)| files(folders, kind));
    for path in paths.concat() {
        let program = toolchain.load(&Source::read(path).expect("it exists"), None).expect("it is valid");
        for (level, passes) in [(0, "dce"), (0, "coroutines"), (2, "track-garbage")] {
            let (mut module, passes) = (program.module.clone(), Step::parse_list(passes).expect("they are passes"));
            toolchain
                .optimise(&mut module, &Pipeline { level, passes, ..Pipeline::default() }, &mut ())
                .expect("it is valid");
            modules.push(module);
        }
        modules.push(program.module);
    }
    modules.retain(|module| module.main().is_some() && module.bodies.iter().map(Function::size).sum::<usize>() < 400);
    modules
});

pub fn mutate(bytes: &[u8]) {
    let mut choices = Choices(bytes);
    let (mut module, level) = (MODULES[choices.below(MODULES.len())].clone(), choices.pick(&[2, 0]));
    let mut is_changed = false;
    // An edit that breaks a rule is undone, so that the others can add up.
    for _ in 0..8 {
        let mut edited = module.clone();
        if !choices.0.is_empty() && edit(&mut edited, &mut choices).is_some() && verify(&edited).is_ok() {
            (module, is_changed) = (edited, true);
        }
    }
    let main = module.main().expect("each has one");
    let word = |typ: &Type| if typ.is_within(Type::BOOL) { "true" } else { "3" }.to_owned();
    let arguments = module.symbols.funcs[main].signature.params.iter().map(word).collect();
    let options = CheckOptions {
        fuel: 20_000,
        run: RunOptions { arguments, ..RunOptions::default() },
        ..CheckOptions::default()
    };
    // This is what becomes of any file, so that a false claim is a trap and no finding.
    distrust(&mut module);
    let program = Program { module, trusted: true };
    match is_changed.then(|| Toolchain::default().check(program.clone(), &Pipeline::level(level), &options)) {
        Some(Ok(verdict)) => assert!(verdict.culprit.is_none(), "{verdict}\n{:#}", program.module),
        Some(Err(error)) => assert!(error.to_string() == "it cannot be run", "{error:#}\n{:#}", program.module),
        None => {}
    }
}

fn edit(module: &mut Module, choices: &mut Choices<'_>) -> Option<()> {
    let id = choices.pick(&module.bodies.ids());
    let (function, symbols) = (&mut module.bodies[id], &mut module.symbols);
    let all: Vec<StmtId> = function.all_statements().collect();
    let (target, other) = (choices.pick(&all), choices.pick(&all));
    let mut statement = function[target].clone();
    match choices.below(10 + insertions::ALL.len()) {
        0..=2 => {
            let (at, new) = (choices.below(statement.operands().count().max(1)), atom(function, other, choices)?);
            *statement.operands_mut().nth(at)? = new;
        }
        3 => {
            let Statement::Def(def) = &mut statement else { return None };
            let operands = function[target].operands().chain(function[other].operands()).take(choices.below(5));
            def.rhs = Rhs::Op(choices.pick(Op::ALL), operands.collect());
        }
        4 => {
            let Statement::Def(def) = &mut statement else { return None };
            def.typ = if choices.flag() { def.typ.meet(choices.typ()) } else { def.typ.join(choices.typ()) };
        }
        5 => *statement.targets_mut().get_mut(choices.below(2))? = function.block_of(other),
        6 => {
            let def = function[other].as_def()?;
            let (typ, rhs) = (def.typ, def.rhs.clone());
            function.insert_def(Position::Before(target), typ, rhs);
        }
        7 if target != other => function.move_to(target, Position::Before(other)),
        8 => {
            statement.as_def()?;
            let replacement = atom(function, other, choices)?;
            function.replace_def(target, replacement);
            return Some(());
        }
        7 | 9 => edit_declaration(symbols, choices)?,
        insertion => return insertions::ALL[insertion - 10](&mut Site { module, function: id, target, choices }),
    }
    function.replace(target, statement);
    Some(())
}

fn atom(function: &Function, donor: StmtId, choices: &mut Choices<'_>) -> Option<Atom> {
    match choices.below(8) {
        0 => Some(choices.int().into()),
        1 => Some(choices.num().into()),
        2 => Some(choices.pick(&[Atom::UNIT, true.into(), false.into()])),
        3 => Some(choices.typ().into()),
        4 | 5 => function[donor].operands().nth(choices.below(3)),
        _ => function[donor].as_def().map(|def| def.id.into()),
    }
}

fn edit_declaration(symbols: &mut Symbols, choices: &mut Choices<'_>) -> Option<()> {
    let places: Vec<Place> = symbols.places().collect();
    let cell = symbols.cell_mut(*places.get(choices.below(places.len().max(1)))?);
    cell.access = choices.pick(&[cell.access, Access::Const, Access::Var, Access::Shared]);
    cell.typ = cell.typ.join(choices.typ());
    Some(())
}
