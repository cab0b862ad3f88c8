//! Holds the manual to the code: the tables that come from it, the examples, and the layers.

use irtool::Toolchain;
use irtool::ir::{Op, Operand, Rule, Symbols};

use crate::support::{lower, root, transcript};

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
        let operands = info.operands.iter().map(|&operand| match operand {
            Operand::Of(typ) => show(typ),
            Operand::Given(typ) => format!("given {}", show(typ)),
            Operand::Anything => "any".into(),
            Operand::AnythingGiven => "given any".into(),
            Operand::Number => "int or num".into(),
            Operand::Holder => "record".into(),
            Operand::Stored => "given value".into(),
            Operand::Readable => "*global*, *slot* or *variable*".into(),
            Operand::Writable => "*global* or *variable*".into(),
            Operand::ParentFrame => "frame".into(),
            Operand::TypeName => "*type*".into(),
            Operand::Arguments | Operand::Values => "(values)".into(),
            other => format!("*{other:?}*").to_lowercase(),
        });
        let effects: Vec<String> = info.effects.iter_names().map(|(name, _)| name.to_lowercase()).collect();
        let operands = operands.collect::<Vec<_>>().join(", ");
        format!("| `{}` | {operands} | {} | {} | {} |\n", info.name, show(info.result), effects.join(" "), info.meaning)
    };
    let head = "| Operation | Operands | Result | Effects | Meaning |\n| --- | --- | --- | --- | --- |\n";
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
            .map(|option| format!("| `{}<{}={}>` | {} |\n", pass.name, option.name, option.default, option.meaning));
        [format!("| `{}` | {} |\n", pass.name, pass.summary)].into_iter().chain(options)
    });
    assert_section("passes.md", "passes", "| Pass | Does |\n| --- | --- |\n".to_owned() + &rows.collect::<String>());
    let views = Toolchain::default().views.into_iter().map(|view| format!("| `{}` | {} |\n", view.name, view.summary));
    assert_section(
        "passes.md",
        "views",
        "| Analysis | Shows |\n| --- | --- |\n".to_owned() + &views.collect::<String>(),
    );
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
    let others = ["double_by_adding.py", "embed.rs", "plugin/src/stopwatch.rs"];
    let code = examples.concat() + &others.map(|file| read(&format!("cli/examples/{file}"))).concat();
    for page in ["docs/write-a-pass.md", "docs/add-a-front-end.md", "docs/scratch-api.md"].map(read) {
        let blocks: Vec<_> =
            page.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()).collect();
        assert!(blocks.len() > 2);
        blocks.iter().filter(|block| block.0 != "sh").for_each(|block| assert!(code.contains(block.1), "{}", block.1));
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
