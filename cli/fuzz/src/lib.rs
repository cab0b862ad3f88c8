//! Fuzz targets. Each takes any bytes, and panics if irtool does, or disagrees with itself. `run` drives them.

mod building;
mod choices;
mod insertions;
mod mutation;
mod readers;

use std::path::{Path, PathBuf};

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 9] = [
    Target { name: "text", run: readers::text, seeds: readers::text_seeds },
    Target { name: "irb", run: readers::binary, seeds: readers::binary_seeds },
    Target { name: "json", run: readers::json, seeds: readers::json_seeds },
    Target { name: "tiny", run: readers::tiny, seeds: || contents(&["tiny", "tiny/staged", "errors"], "tiny") },
    Target { name: "bril", run: readers::bril, seeds: readers::bril_seeds },
    Target { name: "project", run: readers::project, seeds: readers::project_seeds },
    Target { name: "sb2", run: readers::sb2, seeds: readers::sb2_seeds },
    Target { name: "builder", run: building::calls, seeds: choices::seeds },
    Target { name: "mutation", run: mutation::mutate, seeds: choices::seeds },
];

/// The files with an extension in some folders of `testdata`.
fn files(folders: &[&str], extension: &str) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
    let entries = folders.iter().flat_map(|folder| root.join(folder).read_dir().expect("the folder exists")).flatten();
    let mut paths: Vec<_> =
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|own| own == extension)).collect();
    paths.sort();
    paths
}

fn contents(folders: &[&str], extension: &str) -> Vec<Vec<u8>> {
    files(folders, extension).iter().map(|path| std::fs::read(path).expect("the file can be read")).collect()
}

#[cfg(test)]
mod tests {
    /// Overwrites, drops or repeats a few runs of bytes.
    fn mutated(seed: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
        let mut bytes = seed.to_vec();
        for _ in 0..rng.usize(1..4) {
            let [at, from] = [bytes.len(), seed.len()].map(|length| rng.usize(..=length));
            let (dropped, added) =
                (at..bytes.len().min(at + rng.usize(..3)), from..seed.len().min(from + rng.usize(..8)));
            bytes.splice(dropped, seed[added].iter().copied().chain((rng.u8(..8) == 0).then(|| rng.u8(..))));
        }
        bytes
    }

    #[test]
    fn a_short_seeded_round_finds_nothing() {
        for target in &super::TARGETS {
            let (seeds, mut rng) = ((target.seeds)(), fastrand::Rng::with_seed(1));
            for round in 0..300 {
                let bytes = mutated(&seeds[round % seeds.len()], &mut rng);
                let outcome = std::panic::catch_unwind(|| (target.run)(&bytes));
                assert!(outcome.is_ok(), "{} fails on {}", target.name, bytes.escape_ascii());
            }
        }
    }
}
