//! The `irtool` command on the system's allocator, whose blocks Valgrind can see.

fn main() -> std::process::ExitCode {
    irtool::main(&irtool::Toolchain::default())
}
