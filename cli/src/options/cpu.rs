//! The option that says which processors saved machine code is for.

use clap::{Args, ValueEnum};
use irtool_runtime::artifact::Cpu;

#[derive(Args)]
pub struct CpuOption {
    /// Make an executable, an object file or LLVM IR for these processors
    #[arg(long, value_enum, default_value = "common")]
    cpu: Choice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    /// Any of this architecture that is in common use
    Common,
    /// Those with the extensions of this one, for which the code is also tuned
    Native,
}

impl CpuOption {
    pub fn get(&self) -> Cpu {
        match self.cpu {
            Choice::Common => Cpu::Common,
            Choice::Native => Cpu::Native,
        }
    }
}
