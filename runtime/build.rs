//! Derives the runtime's fingerprint from its sources, and from those of the IR, which define an image's symbols and types.
//!
//! Native code relies on the layout of values and of the store, and on what each helper does. So it may run only with the
//! runtime that it was compiled for, and a version number that someone has to remember to raise would not ensure that.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut checksum = crc32fast::Hasher::new();
    for folder in ["src", &std::env::var("DEP_IRTOOL_IR_SOURCES")?] {
        println!("cargo::rerun-if-changed={folder}");
        for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs") {
                checksum.update(&std::fs::read(path)?);
            }
        }
    }
    println!("cargo::rustc-env=IRTOOL_SOURCES_CHECKSUM={:08x}", checksum.finalize());
    Ok(())
}
