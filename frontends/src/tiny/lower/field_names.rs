//! Finds the uses of fields that no record has. A record gets all its fields from its literal, so such a use could only
//! trap.

use std::collections::BTreeSet;

use irtool_ir::Diagnostic;
use rustc_hash::FxHashMap;

use crate::tiny::syntax::Word;

/// Each search for a near name reads all names, so only this many unknown names get one.
const MAX_SUGGESTIONS: usize = 100;

#[derive(Default)]
pub(super) struct FieldNames<'s> {
    /// The names in record literals.
    declared: BTreeSet<&'s str>,
    /// The names after a `.`.
    used: Vec<Word<'s>>,
}

impl<'s> FieldNames<'s> {
    pub fn declare(&mut self, name: Word<'s>) {
        self.declared.insert(name.text);
    }

    pub fn note_use(&mut self, name: Word<'s>) {
        self.used.push(name);
    }

    /// An error for each use of an unknown name. The whole program must have been lowered.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let mut suggestions = FxHashMap::default();
        let mut errors = Vec::new();
        for name in self.used.iter().filter(|name| !self.declared.contains(name.text)) {
            if suggestions.len() < MAX_SUGGESTIONS {
                suggestions.entry(name.text).or_insert_with(|| self.nearest(name.text));
            }
            let mut message = format!("no record has a field `{}`", name.text);
            if let Some(Some(nearest)) = suggestions.get(name.text) {
                message += &format!("; did you mean `{nearest}`?");
            }
            errors.push(Diagnostic::at(name.at, message));
        }
        errors
    }

    /// The declared name with the least edit distance, if that is at most a third of the length.
    fn nearest(&self, unknown: &str) -> Option<&'s str> {
        let scored = self.declared.iter().map(|&name| (strsim::damerau_levenshtein(unknown, name), name));
        let (distance, nearest) = scored.min()?;
        (distance <= unknown.chars().count().div_ceil(3)).then_some(nearest)
    }
}
