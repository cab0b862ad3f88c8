//! Prints control-flow graphs in Graphviz's DOT language.

use std::fmt::{Display, from_fn};

use super::{FunctionText, memory};
use crate::{Module, Statement};

/// Draws each function as a cluster of its blocks. Cold blocks are dashed. A note gives the layout of the memory.
pub fn dot(module: &Module) -> impl Display {
    // Within quotes, only these three characters are special to Graphviz.
    let escaped =
        |text: &dyn Display| text.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    from_fn(move |f| {
        writeln!(f, "digraph module {{\n  node [shape=box, fontname=monospace]")?;
        if module.symbols.memory.is_declared() {
            write!(f, "  memory [shape=note, label=\"{}\\l", memory::head(&module.symbols.memory))?;
            for segment in &module.symbols.memory.data {
                write!(f, "data {}: {} byte(s)\\l", segment.address, segment.bytes.len())?;
            }
            writeln!(f, "\"]")?;
        }
        for function in module.bodies.iter() {
            let (text, id) = (FunctionText::new(&module.symbols, function), function.id);
            writeln!(f, "  subgraph cluster_{id} {{\n    label=\"{}\"", escaped(&text.head()))?;
            for block in function.blocks() {
                write!(f, "    {id}_{block} [label=\"{}:\\l", escaped(&text.label(block)))?;
                function
                    .statements(block)
                    .try_for_each(|statement| write!(f, "  {}\\l", escaped(&text.statement(statement))))?;
                writeln!(f, "\"{}]", if function.is_cold(block) { ", style=dashed" } else { "" })?;
                for (index, target) in function.successors(block).iter().enumerate() {
                    let label = match &function[function.terminator(block)] {
                        Statement::Branch(..) => (index == 0).to_string(),
                        Statement::Switch(_, targets) if index + 1 < targets.len() => index.to_string(),
                        _ => String::new(),
                    };
                    writeln!(f, "    {id}_{block} -> {id}_{target} [label=\"{label}\"]")?;
                }
            }
            writeln!(f, "  }}")?;
        }
        writeln!(f, "}}")
    })
}
