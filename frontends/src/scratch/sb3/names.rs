//! Finds the variable, list or message that a field means, as Scratch does when it loads a project.

use rustc_hash::{FxHashMap, FxHashSet};

use super::json::{Loose, TargetFile};
use crate::scratch::project::{Datum, Saved};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Variable,
    List,
    Message,
}

impl Kind {
    pub fn of_field(field: &str) -> Option<Kind> {
        match field {
            "VARIABLE" => Some(Kind::Variable),
            "LIST" => Some(Kind::List),
            "BROADCAST_OPTION" => Some(Kind::Message),
            _ => None,
        }
    }
}

/// A target, a kind, and an id or name.
type Key = (usize, Kind, String);

/// Gives an index into the messages for a message, and into the data for the rest.
#[derive(Default)]
pub struct Names {
    stage: usize,
    data: Vec<Datum>,
    messages: Vec<String>,
    by_id: FxHashMap<Key, usize>,
    by_name: FxHashMap<Key, usize>,
    /// What was made for a name that a target used, which may have had to be called something else.
    made_for: FxHashMap<Key, usize>,
    taken: FxHashSet<(Kind, String)>,
}

impl Names {
    pub fn new(targets: &[TargetFile<'_>], stage: usize) -> Names {
        let mut names = Names { stage, ..Names::default() };
        for (owner, target) in targets.iter().enumerate() {
            for (id, entry) in &target.variables.0 {
                names.add((owner, Kind::Variable, id.to_string()), entry.item(0).text(), Saved::Variable(entry.at(1)));
            }
            for (id, entry) in &target.lists.0 {
                names.add((owner, Kind::List, id.to_string()), entry.name.clone(), Saved::List(entry.items.clone()));
            }
        }
        for (id, name) in &targets[stage].broadcasts.0 {
            names.add_blank((stage, Kind::Message, id.to_string()), name.text());
        }
        names
    }

    fn add(&mut self, key: Key, name: String, saved: Saved) -> usize {
        let (owner, kind, _) = key;
        let index = if kind == Kind::Message { self.messages.len() } else { self.data.len() };
        self.by_id.insert(key, index);
        self.by_name.entry((owner, kind, name.clone())).or_insert(index);
        self.taken.insert((kind, name.clone()));
        match kind {
            Kind::Message => self.messages.push(name),
            _ => self.data.push(Datum { name, owner, saved }),
        }
        index
    }

    fn add_blank(&mut self, key: Key, name: String) -> usize {
        let saved = if key.1 == Kind::List { Saved::List(Vec::new()) } else { Saved::Variable(0.0.into()) };
        self.add(key, name, saved)
    }

    fn lookup(&self, table: &FxHashMap<Key, usize>, target: usize, kind: Kind, key: &str) -> Option<usize> {
        [target, self.stage].into_iter().find_map(|owner| table.get(&(owner, kind, key.to_owned())).copied())
    }

    /// By id, or else by name.
    pub fn find(&self, target: usize, kind: Kind, id: &str, name: &str) -> Option<usize> {
        self.lookup(&self.by_id, target, kind, id).or_else(|| self.lookup(&self.by_name, target, kind, name))
    }

    /// What a field `[name, id]` means. An unknown id binds to the stage's thing of that name, or makes one.
    pub fn bind(&mut self, target: usize, kind: Kind, field: &Loose) -> usize {
        let name = field.item(0).text();
        let Some(id) = field.at(1).as_str().map(|_| field.item(1).text()) else {
            let found = self.lookup(&self.by_name, target, kind, &name);
            return found.unwrap_or_else(|| self.add_blank((self.stage, kind, name.clone()), name));
        };
        if let Some(index) = self.lookup(&self.by_id, target, kind, &id) {
            return index;
        }
        let known =
            self.by_name.get(&(self.stage, kind, name.clone())).or(self.made_for.get(&(target, kind, name.clone())));
        let index = known.copied().unwrap_or_else(|| {
            let fresh = unused_name(&name, |name| self.taken.contains(&(kind, name.to_owned())));
            let index = self.add_blank((self.stage, kind, id.clone()), fresh);
            self.made_for.insert((target, kind, name), index);
            index
        });
        self.by_id.insert((target, kind, id), index);
        index
    }

    pub fn name(&self, kind: Kind, index: usize) -> &str {
        if kind == Kind::Message { &self.messages[index] } else { &self.data[index].name }
    }

    pub fn finish(self) -> (Vec<Datum>, Vec<String>) {
        (self.data, self.messages)
    }
}

/// The name itself if it is free, or else with the least free number from 2 in place of any that it ends in.
pub fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let mut candidates = [name.to_owned()].into_iter().chain((2_usize..).map(|number| format!("{stem}{number}")));
    candidates.find(|candidate| !is_taken(candidate)).expect("only so many names are taken")
}
