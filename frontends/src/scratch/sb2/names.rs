//! Makes up the ids of variables, lists and messages, which Scratch 2 knows only by name.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashSet;

/// Targets are numbered by their layer, so the stage is the first.
pub const STAGE: usize = 0;

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Variable,
    List,
}

#[derive(Default)]
pub struct Names {
    /// The ids of all that the stage declares or uses.
    global: FxHashSet<String>,
    /// In lower case, as Scratch renames them.
    messages: IndexSet<String>,
}

fn message_id(name: &str) -> String {
    format!("Message {name}")
}

impl Names {
    /// The stage must be read before any sprite. A sprite's own variable shares the id of a global one of its name,
    /// and hides it.
    pub fn id(&mut self, target: usize, kind: Kind, name: &str) -> String {
        let global = format!("{kind:?} {name}");
        if target == STAGE {
            self.global.insert(global.clone());
        }
        if self.global.contains(&global) { global } else { format!("{target} {global}") }
    }

    pub fn message(&mut self, name: &str) -> String {
        let name = name.to_lowercase();
        let id = message_id(&name);
        self.messages.insert(name);
        id
    }

    /// The name for each id. Scratch 3 has no empty message, so that one takes the first free name like `message1`.
    pub fn into_messages(self) -> IndexMap<String, String> {
        let mut candidates = (1_usize..).map(|number| format!("message{number}"));
        let free = candidates.find(|name| !self.messages.contains(name)).expect("only so many names are taken");
        let entry = |name: String| (message_id(&name), if name.is_empty() { free.clone() } else { name });
        self.messages.into_iter().map(entry).collect()
    }
}
