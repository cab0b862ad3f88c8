//! The `irtool` command.

#[global_allocator]
static ALLOCATOR: irtool::Allocator = irtool::Allocator;

fn main() -> std::process::ExitCode {
    irtool::main(&irtool::Toolchain::default())
}
