//! Applies a file of [rewrite rules](crate::rules) until none applies, and does nothing else.

use irtool_ir::Module;
use irtool_ir::analysis::Ranges;

use crate::rules::Rules;
use crate::utils::Simplifier;
use crate::{Pass, PassContext, PassOption};

pub const PASS: Pass =
    Pass::on_module("rewrite", "Applies rewrite rules until none applies", run).needs(&["ssa"]).with_options(&[
        PassOption { name: "file", default: "", meaning: "A file of rules to use in place of the built-in ones" },
    ]);

fn run(module: &mut Module, context: &mut PassContext<'_>) {
    let own = match context.option("file") {
        "" => None,
        path => match read(path) {
            Ok(rules) => Some(rules),
            Err(reason) => return context.fail(reason),
        },
    };
    let rules = own.as_ref().unwrap_or(Rules::built_in());
    for function in module.bodies.iter_mut() {
        context.focus(function.id);
        let ranges = context.analyses.get::<Ranges>(function);
        let simplifier = Simplifier { rules, folds: false, externs: &[], ranges: Some(&ranges) };
        context.simplify(&simplifier, function, &mut module.symbols);
    }
}

fn read(path: &str) -> Result<Rules, String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {path}: {error}"))?;
    Rules::parse(&text).map_err(|error| format!("{path}:{error}"))
}
