//! Keeps the files of the sounds that were played last, so that playing one again does not unpack it again.

use indexmap::IndexMap;

use super::Clip;

/// In bytes. Only clips that are playing can make the cache exceed it.
const BUDGET: usize = 64 << 20;

#[derive(Default)]
pub struct ClipCache {
    /// By the name of the file, with the least recently used first. None is a file that could not be read.
    clips: IndexMap<String, Option<Clip>>,
}

impl ClipCache {
    pub fn get(&mut self, file: &str, read: impl FnOnce() -> Option<Vec<u8>>) -> Option<Clip> {
        if let Some(index) = self.clips.get_index_of(file) {
            let last = self.clips.len() - 1;
            self.clips.move_index(index, last);
            return self.clips[last].clone();
        }
        let clip = read().map(Clip::new);
        self.clips.insert(file.to_owned(), clip.clone());
        self.evict();
        clip
    }

    /// To evict a clip that is playing would free nothing, and its next use would make a second copy.
    fn evict(&mut self) {
        let mut total: usize = self.clips.values().flatten().map(|clip| clip.as_ref().len()).sum();
        self.clips.retain(|_, clip| match clip {
            Some(clip) if total > BUDGET && !clip.is_shared() => {
                total -= clip.as_ref().len();
                false
            }
            _ => true,
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_clip_that_is_not_playing_is_evicted() {
        let mut cache = ClipCache::default();
        let mut reads = String::new();
        let mut get = |file: &str| {
            cache.get(file, || {
                reads.push_str(file);
                Some(vec![0; BUDGET / 3])
            })
        };
        let _playing = get("a");
        for file in ["b", "c", "b", "d", "a", "b", "c"] {
            get(file);
        }
        assert_eq!(reads, "abcdc");
    }
}
