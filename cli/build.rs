//! LLVM has hundreds of static constructors, which every run executes. Scattered, they bring in much of its code.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_linux = std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux");
    if is_linux && cfg!(feature = "llvm") {
        // This has lld keep them together, as GNU ld does anyway.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,keep-text-section-prefix");
    }
}
