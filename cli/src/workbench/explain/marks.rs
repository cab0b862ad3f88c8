//! Records in source locations which block, operator or built-in function each statement is part of.
//!
//! A location names only a line, and an inlined primitive takes the location of its call. So before any pass runs, each
//! such call gets a location of its own, as if it had been inlined at its line. The passes carry that along, and
//! everything that looks for a line passes over it.

use std::sync::Arc;

use indexmap::IndexMap;
use irtool_frontends::Outline;
use irtool_ir::{Atom, Function, LocId, Location, Module, Op, Site, StmtId, Symbol, Symbols};
use rustc_hash::FxHashMap;

use super::landmarks::{Landmarks, last_part};
use super::names::Names;

/// What a statement is in the source.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Mark {
    /// The source's word for the block, operator or built-in function. For a conversion, it is the one that needs it.
    pub block: Option<String>,
    /// What a conversion converts.
    pub operand: Option<String>,
}

pub struct Marks(FxHashMap<Site, Mark>);

impl Marks {
    pub fn add_to(module: &mut Module, outline: &Outline, landmarks: &Landmarks) -> Marks {
        let names = Names { module, outline, landmarks };
        let mut marked = IndexMap::<Mark, Vec<_>>::new();
        for function in module.bodies.iter() {
            for id in function.all_statements().filter(|&id| names.has_spot((function.id, id))) {
                let mark = mark_of(names, function, id);
                if mark != Mark::default() {
                    marked.entry(mark).or_default().push((function.id, id));
                }
            }
        }

        let mut by_site = FxHashMap::default();
        for (index, (mark, statements)) in marked.into_iter().enumerate() {
            let label: Arc<str> = format!("explain mark {index}").into();
            let site = Site::Label(label.clone());
            for (func, id) in statements {
                let line = module.bodies[func].location(id);
                let runs = module.symbols.runs(line);
                let location = Location { function: label.clone(), site: site.clone(), inlined_at: line, runs };
                module.bodies[func].set_location(id, Some(module.symbols.locations.push(location)));
            }
            by_site.insert(site, mark);
        }
        Marks(by_site)
    }

    pub fn find(&self, symbols: &Symbols, location: Option<LocId>) -> Option<&Mark> {
        let Marks(by_site) = self;
        symbols.chain(location?).find_map(|link| by_site.get(&link.site))
    }
}

fn mark_of(names: Names<'_>, function: &Function, id: StmtId) -> Mark {
    let Some((Op::ToNum | Op::ToStr, &[converted, ..])) = function[id].as_op() else {
        return Mark { block: block_of(names, function, id), operand: None };
    };
    let result_of_block = || {
        let maker = function.definition(converted.as_value()?)?;
        Some(format!("the result of `{}`", block_of(names, function, maker)?))
    };
    let users = function.users(function.def(id).id);
    Mark {
        block: users.into_iter().find_map(|user| block_of(names, function, user)),
        operand: names.name_of_value(function.id, converted).or_else(result_of_block),
    }
}

/// None for a call of one of the program's own functions, and for an operation that the source has no word for.
fn block_of(names: Names<'_>, function: &Function, id: StmtId) -> Option<String> {
    let word_for = |name: &str| names.outline.names.get(name).cloned();
    match function[id].as_op()? {
        (Op::Call, &[Atom::Symbol(Symbol::Func(callee)), ..]) => {
            let name = &names.module.symbols.funcs[callee].name;
            names.title(callee).is_none().then(|| word_for(name).unwrap_or_else(|| last_part(name).to_owned()))
        }
        (Op::Call, &[Atom::Symbol(callee), ..]) => word_for(names.module.symbols.name(callee)?),
        (op, _) => word_for(op.info().name),
    }
}
