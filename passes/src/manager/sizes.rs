//! The remarks that every pass gets without asking: which functions it edited, and how their sizes changed.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use cranelift_entity::EntitySet;
use irtool_ir::text::{FunctionText, Name};
use irtool_ir::{Function, Module};

use crate::Remark;

/// Functions go by name, and are compared as text, because a pass may rebuild one without changing it.
pub struct Sizes(BTreeMap<String, Snapshot>);

#[derive(PartialEq)]
struct Snapshot {
    text_hash: u64,
    statements: usize,
}

impl Snapshot {
    fn of(module: &Module, function: &Function) -> Snapshot {
        let mut hasher = DefaultHasher::new();
        FunctionText::new(&module.symbols, function).to_string().hash(&mut hasher);
        Snapshot { text_hash: hasher.finish(), statements: function.size() }
    }
}

impl Sizes {
    pub fn of(module: &Module) -> Sizes {
        let entry =
            |function: &Function| (module.symbols.funcs[function.id].name.clone(), Snapshot::of(module, function));
        Sizes(module.bodies.iter().map(entry).collect())
    }

    /// Adds a remark for each function that has changed since, and of which the pass has said nothing.
    pub fn remark_on_the_rest(mut self, module: &Module, remarks: &mut Vec<Remark>) {
        let mut remarked = EntitySet::new();
        remarked.extend(remarks.iter().filter_map(|remark| remark.function));
        for function in module.bodies.iter() {
            let message = match self.0.remove(&module.symbols.funcs[function.id].name) {
                _ if remarked.contains(function.id) => continue,
                Some(old) if old == Snapshot::of(module, function) => continue,
                Some(old) => format!("edited, from {} statement(s) to {}", old.statements, function.size()),
                None => "added".into(),
            };
            remarks.push(Remark { function: Some(function.id), location: None, message });
        }
        for name in self.0.keys() {
            let function = module.symbols.function_named(name);
            let message = match function {
                Some(id) if remarked.contains(id) => continue,
                Some(_) => "removed".into(),
                None => format!("{}: removed", Name('@', name)),
            };
            remarks.push(Remark { function, location: None, message });
        }
        if remarks.is_empty() {
            remarks.push(Remark { function: None, location: None, message: "found nothing to do".into() });
        }
    }
}
