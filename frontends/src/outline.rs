//! A program as its author sees it, so that the workbench can speak in the terms of the source.

use std::sync::Arc;

use irtool_ir::{LocId, Module, Site, SourceMap, Symbols, Type};
use rustc_hash::FxHashMap;

use crate::Source;

#[derive(Default)]
pub struct Outline {
    lines: Vec<SourceLine>,
    by_site: FxHashMap<Site, usize>,
    /// What the source calls each global, field, extern or operation that it has a word for, by its name in the IR.
    pub names: FxHashMap<String, String>,
    pub advice: Advice,
    /// Why the source cannot be shown, if it cannot.
    pub warning: Option<String>,
}

pub struct SourceLine {
    pub text: String,
    /// The script that it is in, for a source whose lines have no numbers.
    pub script: Option<Arc<str>>,
}

/// How to keep a variable a number.
#[derive(Clone, Copy)]
pub struct Advice {
    /// Where something else is put in it.
    pub on_write: &'static str,
    /// The values that `on_write` works for.
    pub convertible: Type,
    /// If it starts as something else.
    pub on_start: &'static str,
}

impl Default for Advice {
    fn default() -> Advice {
        Advice {
            on_write: "if it is always a number, convert it there with `to_num`",
            convertible: Type::INT.or(Type::BOOL).or(Type::STR).or(Type::UNIT),
            on_start: "if a number will do, let it start as one",
        }
    }
}

impl Outline {
    /// The lines of a text, if the module is located by line.
    pub fn of(source: &Source, module: &Module) -> Outline {
        let has_lines = module.symbols.locations.values().all(|location| matches!(location.site, Site::Line(_)));
        let text = source.text().ok().filter(|_| has_lines);
        let Some(map) = text.and_then(|text| SourceMap::of(text.trim_start_matches('\u{feff}')).ok()) else {
            return Outline::of_locations(module);
        };
        let mut outline = Outline::default();
        for (number, line) in (1..).zip(map.lines()) {
            outline.push(line.to_owned(), Some(Site::Line(number)), None);
        }
        outline
    }

    /// For a module whose source is not at hand: the locations themselves.
    pub fn of_locations(module: &Module) -> Outline {
        let mut outline = Outline::default();
        for location in module.symbols.locations.keys().filter_map(|id| module.symbols.user_chain(Some(id)).next()) {
            if !outline.by_site.contains_key(&location.site) {
                outline.push(location.to_string(), Some(location.site.clone()), Some(location.function.clone()));
            }
        }
        outline
    }

    /// Adds the line that the statements with this site come from.
    pub fn push(&mut self, text: String, site: Option<Site>, script: Option<Arc<str>>) {
        if let Some(site) = site {
            self.by_site.entry(site).or_insert(self.lines.len());
        }
        self.lines.push(SourceLine { text, script });
    }

    pub fn lines(&self) -> &[SourceLine] {
        &self.lines
    }

    /// The index of a statement's line and then of each call that it was inlined through, with the function of each.
    pub fn lines_of<'s>(
        &self,
        symbols: &'s Symbols,
        location: Option<LocId>,
    ) -> impl Iterator<Item = (usize, &'s str)> {
        symbols.user_chain(location).filter_map(|link| Some((*self.by_site.get(&link.site)?, &*link.function)))
    }
}
