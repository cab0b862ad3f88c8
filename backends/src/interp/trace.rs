//! The execution trace of `run --trace`: each statement as it is executed, with its result.

use std::io::Write;

use cranelift_entity::SecondaryMap;
use irtool_ir::text::{FunctionText, Name};
use irtool_ir::{FuncId, Module, Op, Statement, StmtId};
use irtool_runtime::Value;

/// Longer values are cut.
const SHOWN: usize = 60;

pub struct Tracer {
    lines: SecondaryMap<FuncId, SecondaryMap<StmtId, String>>,
}

impl Tracer {
    pub fn new(module: &Module) -> Tracer {
        let mut lines: SecondaryMap<FuncId, SecondaryMap<StmtId, String>> = SecondaryMap::new();
        for function in module.bodies.iter() {
            let (text, name) =
                (FunctionText::new(&module.symbols, function), Name('@', &module.symbols.funcs[function.id].name));
            function.all_statements().for_each(|id| lines[function.id][id] = format!("{name}: {}", text.statement(id)));
        }
        Tracer { lines }
    }

    /// Shows a statement before it runs, if it has no result or if other statements run before it has one.
    pub fn announce(&self, function: FuncId, id: StmtId, statement: &Statement) {
        let is_call = statement.as_call().is_some()
            || matches!(statement.as_op(), Some((Op::Apply | Op::ApplyIn | Op::Resume, _)));
        // A `trap` is shown when the stack is unwound.
        let has_no_result = statement.as_def().is_none() && !matches!(statement, Statement::Trap(_));
        if is_call || has_no_result {
            self.show(function, id, None);
        }
    }

    pub fn show(&self, function: FuncId, id: StmtId, result: Option<&Value>) {
        let shown = result.filter(|value| value.bits() != Value::UNIT.bits()).map(|value| {
            let text: String = value.to_string().chars().take(SHOWN).collect();
            if value.as_str().is_some() { format!("  ; {text:?}") } else { format!("  ; {}", text.escape_debug()) }
        });
        // A trace that nobody reads any more is no reason to stop the program.
        let _ = std::io::stderr()
            .write_all(format!("{}{}\n", self.lines[function][id], shown.unwrap_or_default()).as_bytes());
    }
}
