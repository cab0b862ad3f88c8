//! The `irtool` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> std::process::ExitCode {
    irtool::main(&irtool::Toolchain::default())
}
