//! The player that `irtool build` makes a program of IR, Tiny, Bril or WebAssembly from.

#[global_allocator]
static ALLOCATOR: irtool_player::Allocator = irtool_player::Allocator;

fn main() -> std::process::ExitCode {
    irtool_player::main(irtool_hosts::runner_for, None)
}
