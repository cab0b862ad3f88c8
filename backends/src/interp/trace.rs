//! Shows each statement as it is executed, with the value that it gives.

use std::io::Write;

use cranelift_entity::SecondaryMap;
use irtool_ir::text::{FunctionText, Name};
use irtool_ir::{FuncId, Module, StmtId};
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
