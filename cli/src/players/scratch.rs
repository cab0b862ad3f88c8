//! The player that `irtool build` makes a Scratch project from.

#[global_allocator]
static ALLOCATOR: irtool_player::Allocator = irtool_player::Allocator;

fn main() -> std::process::ExitCode {
    let open_window: Option<irtool_player::window::Open> = cfg_select! {
        feature = "window" => Some(irtool_window::open),
        _ => None,
    };
    irtool_player::main(|_| Ok(irtool_scratch_host::Primitives::standard()), open_window)
}
