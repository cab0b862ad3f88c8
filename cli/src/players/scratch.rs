//! The player that `irtool build` makes a Scratch project from.

#[global_allocator]
static ALLOCATOR: irtool_player::Allocator = irtool_player::Allocator;

fn main() -> std::process::ExitCode {
    irtool_player::main(|_| Ok(irtool_scratch_host::Primitives::standard()))
}
