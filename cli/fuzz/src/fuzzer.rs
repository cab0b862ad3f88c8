//! libFuzzer on the target that `FUZZ_TARGET` names, whose seeds it first writes to the folder `FUZZ_CORPUS`.

#![no_main]

use std::sync::LazyLock;

use irtool_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    let names: Vec<&str> = TARGETS.iter().map(|target| target.name).collect();
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("the targets are {names:?}"))
});

fn write_seeds() {
    let folder = std::path::PathBuf::from(std::env::var("FUZZ_CORPUS").expect("FUZZ_CORPUS is set"));
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        std::fs::write(folder.join(format!("seed{index}")), seed).expect("the folder can be written");
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| (TARGET.run)(bytes));
