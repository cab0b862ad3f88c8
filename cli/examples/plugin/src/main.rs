//! irtool's whole command line, with one more front end, four more passes and more Scratch blocks.

mod brainfuck;
mod constants_last;
mod merge_adds;
mod rotate;
mod stopwatch;
mod unroll;
mod unswitch;

fn toolchain() -> irtool::Toolchain {
    let toolchain = irtool::Toolchain::default().with_frontend(&brainfuck::Brainfuck).with_pass(merge_adds::PASS);
    let toolchain = toolchain.with_extern(rotate::operation());
    let toolchain = toolchain.with_pass(unroll::PASS).with_pass(unswitch::PASS);
    toolchain.with_pass(constants_last::PASS).with_frontend(stopwatch::scratch())
}

#[global_allocator]
static ALLOCATOR: irtool::Allocator = irtool::Allocator;

fn main() -> std::process::ExitCode {
    irtool::main(&toolchain())
}

#[test]
fn golden_files() {
    irtool::testing::programs(&toolchain(), "testdata/programs");
    irtool::testing::passes(&toolchain(), "testdata/passes");
    irtool::testing::errors(&toolchain(), "testdata/errors");
}
