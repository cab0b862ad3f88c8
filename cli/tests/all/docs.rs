//! Holds the manual to the code: the tables that come from it, the examples, and the layers.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use irtool::ir::{Effects, Facts, Module, Op, Operand, Regions, Role, Rule, Symbols};
use irtool::passes::pipeline::{PHASES, Phase};
use irtool::passes::{Observer, Pass, Remark, Step};
use irtool::testing::directives;
use irtool::{Pipeline, Toolchain};
use similar::{Change, TextDiff};

use crate::support::{files, load, lower, root, transcript};

/// Checks a file, or rewrites it when snapshots are being refreshed.
fn assert_file(page: &str, text: &str) {
    let path = root().join("docs").join(page);
    if std::env::var("INSTA_UPDATE").as_deref() == Ok("always") {
        std::fs::write(&path, text).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == text, "docs/{page} is out of date: run scripts/bless");
}

/// The same for the text between two markers.
fn assert_section(page: &str, name: &str, rows: String) {
    let text = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
    let (open, close) = (format!("<!-- generated: {name} -->\n"), "<!-- end -->");
    let (before, rest) = text.split_once(&open).unwrap();
    assert_file(page, &[before, &open, &rows, close, rest.split_once(close).unwrap().1].concat());
}

#[test]
fn the_reference_has_every_operation_and_rule() {
    let symbols = Symbols::default();
    let show = |typ| symbols.show(typ).to_string().replace('|', "\\|");
    let operation = |op: &Op| {
        let info = op.info();
        let operands = info.operands.iter().zip(info.roles).map(|(&operand, role)| {
            let kind = match operand {
                Operand::Of(typ) => show(typ),
                Operand::Consumed(typ) => format!("consumed {}", show(typ)),
                Operand::Anything => "any".into(),
                Operand::AnythingConsumed => "consumed any".into(),
                Operand::Number => "int or num".into(),
                Operand::Holder => "record".into(),
                Operand::Stored => "consumed value".into(),
                Operand::Readable => "*global*, *slot* or *variable*".into(),
                Operand::Writable => "*global* or *variable*".into(),
                Operand::ParentFrame => "environment".into(),
                Operand::TypeName => "*type*".into(),
                Operand::Width => "*width*".into(),
                Operand::Arguments | Operand::Values => "values".into(),
                other => format!("*{other:?}*").to_lowercase(),
            };
            if matches!(role, Role::Name | Role::Read) { kind } else { format!("{kind} ({role:?})").to_lowercase() }
        });
        let Facts { reads, writes, effects, traits } = info.facts;
        let regions = |verb: &str, set: Regions| {
            let names: Vec<&str> = set.iter_names().map(|(name, _)| name).collect();
            (!set.is_empty()).then(|| format!("{verb} {}", names.join(" and ")))
        };
        let flags = (effects - Effects::READS - Effects::WRITES).iter_names().map(|(name, _)| name);
        let flags = flags.chain(traits.iter_names().map(|(name, _)| name)).map(|name| name.replace('_', " "));
        let facts: Vec<String> =
            regions("reads", reads).into_iter().chain(regions("writes", writes)).chain(flags).collect();
        let (operands, facts) = (operands.collect::<Vec<_>>().join(", "), facts.join(", ").to_lowercase());
        format!("| `{}` | {operands} | {} | {facts} | {} |\n", info.name, show(info.result), info.meaning)
    };
    let head = "| Operation | Operands | Result | Facts | Meaning |\n| --- | --- | --- | --- | --- |\n";
    assert_section("ir.md", "operations", head.to_owned() + &Op::ALL.iter().map(operation).collect::<String>());
    let rules = Rule::ALL.iter().map(|rule| format!("| `{}` | {} |\n", rule.name(), rule.help()));
    assert_section(
        "ir.md",
        "rules",
        "| Rule | What it asks |\n| --- | --- |\n".to_owned() + &rules.collect::<String>(),
    );
}

#[test]
fn the_manual_has_every_pass_and_option() {
    let passes = Toolchain::default().passes;
    let rows = passes.iter().flat_map(|pass| {
        let options = pass
            .options
            .iter()
            .map(|option| format!("| `{}<{}={}>` | | {} |\n", pass.name, option.name, option.default, option.meaning));
        let aliases: Vec<String> = pass.aliases.iter().map(|alias| format!("`{alias}`")).collect();
        [format!("| `{}` | {} | {} |\n", pass.name, aliases.join(", "), pass.summary)].into_iter().chain(options)
    });
    assert_section(
        "passes.md",
        "passes",
        "| Pass | Also called | What it does |\n| --- | --- | --- |\n".to_owned() + &rows.collect::<String>(),
    );
    let views = Toolchain::default().views.into_iter().map(|view| format!("| `{}` | {} |\n", view.name, view.summary));
    assert_section(
        "passes.md",
        "views",
        "| Analysis | Shows |\n| --- | --- |\n".to_owned() + &views.collect::<String>(),
    );
}

#[test]
fn the_manual_has_every_phase() {
    let phase = |phase: &Phase| {
        let passes: Vec<String> = phase.passes.iter().map(|name| format!("`{name}`")).collect();
        format!("| `{}` | `-O{}` | {} | {} |\n", phase.name, phase.level, passes.join(", "), phase.purpose)
    };
    let head = "| Phase | From | Passes | Purpose |\n| --- | --- | --- | --- |\n";
    assert_section("passes.md", "phases", head.to_owned() + &PHASES.iter().map(phase).collect::<String>());
}

#[test]
fn the_schema_is_that_of_the_json_form() {
    assert_file("ir.schema.json", &irtool::ir::json::schema());
}

#[test]
fn the_tutorials_show_the_code_of_the_examples() {
    let read = |path: &str| std::fs::read_to_string(root().join(path)).unwrap();
    let files = ["Cargo.toml", "src/main.rs", "src/merge_adds.rs", "src/brainfuck.rs", "testdata/passes/chain.ir"];
    let examples = files.map(|file| read(&format!("cli/examples/plugin/{file}")));
    assert!(examples[2].lines().count() <= 40 && examples[3].lines().count() <= 150, "the examples stay short");
    let loop_passes =
        ["plugin/src/unroll.rs", "plugin/src/unswitch.rs"].map(|file| read(&format!("cli/examples/{file}")));
    assert!(loop_passes.iter().all(|pass| pass.lines().count() <= 60), "the loop passes stay short");
    let others = ["double_by_adding.py", "embed.rs", "plugin/src/stopwatch.rs", "plugin/src/rotate.rs"];
    let others = others.map(|file| read(&format!("cli/examples/{file}")));
    let code = examples.concat() + &loop_passes.concat() + &others.concat();
    let tutorials = ["write-a-pass", "loop-pass", "add-an-operation", "add-a-front-end", "scratch-api"];
    for page in tutorials.map(|name| read(&format!("docs/{name}.md"))) {
        let blocks: Vec<_> =
            page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect();
        assert!(blocks.len() > 2);
        blocks
            .iter()
            .filter(|block| !["sh", "text"].contains(&block.0))
            .for_each(|block| assert!(code.contains(block.1), "{}", block.1));
    }
}

#[test]
fn the_examples_in_the_manual_do_what_it_says() {
    let example = |page: &str, after: &str| {
        let text = std::fs::read_to_string(root().join("docs").join(page)).unwrap();
        text.split_once(after).unwrap().1.split("```").nth(1).unwrap().to_owned()
    };
    let tiny = example("tiny.md", "# Tiny");
    let claimed = tiny.split_once("// ").unwrap().1.split_inclusive('\n').next().unwrap();
    assert_eq!(transcript(&lower("a.tiny", &tiny), &[]), claimed);
    assert_eq!(transcript(&lower("a.json", example("ir.md", "sigil only").strip_prefix("json").unwrap()), &[]), "42\n");
    lower("a.ir", &example("ir.md", "# The IR"));
    let main = "func @main() -> unit {\n %0: int = call @total(5)\n %1: unit = print %0\n return\n}";
    assert_eq!(transcript(&lower("a.ir", &(example("ir.md", "## Nested functions") + main)), &[]), "5\n");
}

#[test]
fn the_lower_layers_name_no_source_language() {
    let mut folders = Vec::from(["ir/src", "passes/src", "backends/src"].map(|folder| root().join(folder)));
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
                continue;
            }
            let text = std::fs::read_to_string(&path).unwrap();
            let named = ["Scratch", "sprite", "Tiny", "Bril", "bril"].into_iter().find(|word| text.contains(word));
            assert_eq!(named, None, "{path:?}");
        }
    }
}

#[test]
fn nothing_imports_the_command_line_and_only_that_imports_the_workbench() {
    let sources = root().join("cli/src");
    for entry in walkdir::WalkDir::new(&sources) {
        let path = entry.unwrap().into_path();
        let inner = path.strip_prefix(&sources).unwrap();
        if inner.starts_with("command") || inner == Path::new("lib.rs") || !inner.to_string_lossy().ends_with(".rs") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        for import in text.lines().filter(|line| line.contains("crate::")) {
            let names = |module| {
                import.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == module)
            };
            assert!(!names("command") && (inner.starts_with("workbench") || !names("workbench")), "{path:?}: {import}");
        }
    }
}

fn pages() -> Vec<PathBuf> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|found| found == "md")).chain([root().join("README.md")]).collect()
}

/// In `expected`, three dots stand for anything.
fn is_like(mut found: &str, expected: &str) -> bool {
    let (first, rest) = expected.split_once("...").unwrap_or((expected, ""));
    let has_each = found.starts_with(first)
        && rest.split("...").all(|part| found.find(part).map(|at| found = &found[at + part.len()..]).is_some());
    has_each && (expected.contains("...") || found == expected)
}

/// An `sh` block that calls irtool must succeed. In a `console` block, each command must print what follows it.
#[test]
fn the_commands_in_the_manual_do_what_it_says() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["testdata", "cli"] {
        std::os::unix::fs::symlink(root().join(name), folder.path().join(name)).unwrap();
    }
    let binaries = Path::new(env!("CARGO_BIN_EXE_irtool")).parent().unwrap();
    let search_path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let shell = |script: &str| {
        let mut command = Command::new("sh");
        let done = command.args(["-ec", script]).env("PATH", &search_path).current_dir(&folder).output().unwrap();
        (done.status.success(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    };
    let mut count = 0;
    for text in pages().into_iter().map(|page| std::fs::read_to_string(page).unwrap()) {
        for (language, block) in text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
            if language == "console" {
                for (command, expected) in block.split("$ ").skip(1).map(|it| it.split_once('\n').unwrap()) {
                    let found = shell(command).1;
                    assert!(is_like(&found, expected), "{command} prints:\n{found}");
                    count += 1;
                }
            } else if language == "sh" && block.lines().any(|line| line.starts_with("irtool ")) {
                let (has_worked, said) = shell(block);
                assert!(has_worked, "{block}{said}");
                count += 1;
            } else if language == "sh" {
                // These build or time irtool, which CI does in other ways.
                let mut scripts =
                    block.lines().flat_map(|line| line.split("&& ")).filter_map(|it| it.split(' ').next());
                assert_eq!(scripts.find(|it| it.contains('/') && !it.contains('=') && !root().join(it).exists()), None);
            }
        }
    }
    assert!(count >= 15, "only {count} were found");
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-").replace(['`', ',', '\''], "")
    };
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0).filter(|it| !it.contains("://"))
        {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{page:?}: {link}");
        }
    }
}

/// The module around the last run of one pass.
struct Around(&'static str, [String; 2]);

impl Observer for Around {
    fn before(&mut self, pass: &Pass, module: &Module) {
        if pass.name == self.0 {
            self.1[0] = module.to_string();
        }
    }

    fn after(&mut self, pass: &Pass, module: &Module, _: Duration, _: &[Remark]) {
        if pass.name == self.0 {
            self.1[1] = module.to_string();
        }
    }
}

#[test]
fn the_manual_has_a_before_and_after_for_every_pass() {
    let toolchain = Toolchain::default();
    let section = |pass: &Pass| {
        let example = |path: &PathBuf| {
            let text = std::fs::read_to_string(path).unwrap();
            let words =
                directives(&text, "opt").join(" ").replace("--passes ", "").replace("--pass ", "").replace(' ', ",");
            let passes =
                Step::parse_list(&words).ok().filter(|steps| steps.iter().any(|step| step.name == pass.name))?;
            let mut around = Around(pass.name, Default::default());
            toolchain
                .optimise(&mut load(path).module, &Pipeline { passes, ..Pipeline::default() }, &mut around)
                .ok()?;
            let [before, after] = &around.1;
            let line =
                |change: Change<&str>| format!("{}{}\n", change.tag(), change.value()).trim_end().to_owned() + "\n";
            let difference: String = TextDiff::from_lines(before, after).iter_all_changes().map(line).collect();
            let point: Vec<&str> = text
                .lines()
                .map_while(|line| line.strip_prefix("; "))
                .take_while(|line| !line.starts_with("opt:"))
                .collect();
            let name = path.file_name()?.to_str()?;
            // Its own tests come first, and of those the shortest.
            let is_own = name.starts_with(&pass.name.replace('-', "_"));
            let shown =
                format!("{} ([{name}](../testdata/passes/{name}))\n\n```diff\n{difference}```\n", point.join("\n"));
            (before != after).then_some((!is_own, difference.lines().count(), shown))
        };
        format!(
            "\n## {}\n\n{}.\n\n{}",
            pass.name,
            pass.summary,
            files("passes", "ir").iter().filter_map(example).min().expect(pass.name).2
        )
    };
    let head = "# Before and after\n\nWhat each [pass](passes.md) does to the shortest of its tests. `scripts/bless` writes this page.\n";
    assert_file(
        "before-and-after.md",
        &(head.to_owned()
            + &toolchain.passes.iter().filter(|pass| pass.members().is_empty()).map(section).collect::<String>()),
    );
}
