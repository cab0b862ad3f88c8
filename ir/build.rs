//! Tells the runtime's build script where these sources are, since they are part of its fingerprint.

fn main() -> Result<(), std::env::VarError> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=sources={}/src", std::env::var("CARGO_MANIFEST_DIR")?);
    Ok(())
}
