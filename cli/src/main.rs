//! The `irtool` binary, which is the command line with the built-in front ends, passes and back ends.

#[global_allocator]
static ALLOCATOR: irtool::Allocator = irtool::Allocator;

fn main() -> std::process::ExitCode {
    irtool::main(&irtool::Toolchain::default())
}
