//! The list of commands. Each has its options beside its code, or in [`crate::options`] if another command shares them.

use clap::{Parser, Subcommand};

use super::brili::Interpret;
use super::build::Build;
use super::check::Check;
use super::opt::Opt;
use super::play::PlayInWindow;
use super::test::Test;
use crate::options::{Input, Run};
use crate::workbench::{Eval, Explain, Fuzz, Prove, Reduce, Report, Trial};

/// A compiler research toolkit around one linear SSA IR, and a fast Scratch.
#[derive(Parser)]
#[command(name = "irtool", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Verify a program, run passes on it, and print the resulting IR or code
    #[command(after_help = "Example: irtool opt --pass inline file.ir")]
    Opt(Opt),
    /// Run the verifier on a program, and report every rule that it breaks
    #[command(after_help = "Example: irtool verify file.ir")]
    Verify(Input),
    /// Compile a program and run it
    #[command(after_help = "Example: irtool run project.sb3 --turbo")]
    Run(Run),
    /// Play a Scratch project in a window, with sound
    #[command(after_help = "Example: irtool play project.sb3 --scale 2")]
    Play(PlayInWindow),
    /// Compile a program to an executable that runs without irtool
    #[command(after_help = "Example: irtool build project.sb3 -o game")]
    Build(Build),
    /// Find miscompilations: run a program after every pass and on every back end, and name the first step that changes its behaviour
    #[command(after_help = "Example: irtool check project.sb3 --frames 100")]
    Check(Check),
    /// Run golden tests: files that say what a pass must make of them, and programs with their expected output
    #[command(after_help = "Example: irtool test tests/ --bless")]
    Test(Test),
    /// Check a pipeline on random programs, and reduce the first fault to a golden test
    #[command(after_help = "Example: irtool fuzz --pass 'rewrite<file=my.rules>' --count 500 -o bug.ir")]
    Fuzz(Fuzz),
    /// Reduce a failing program to a few lines of IR and the fewest passes that still fail, and write that as a golden test
    #[command(after_help = "Example: irtool reduce project.sb3 --pass my-pass -o bug.ir")]
    Reduce(Reduce),
    /// Prove with the solver Z3 that a pass keeps each function's behaviour, that two modules agree, or that rewrite rules are right, or else find arguments on which they differ
    #[command(
        after_help = "Example: irtool prove --pass fold file.ir\n         irtool prove before.ir after.ir\n         irtool prove my.rules"
    )]
    Prove(Prove),
    /// Explain why a program is slow: run it briefly, and list its hottest loops with the runtime calls and boxed values that are left in them
    #[command(after_help = "Example: irtool explain project.sb3")]
    Explain(Explain),
    /// Write an HTML page with the source, the IR after each pass, the control-flow graph and the machine code
    #[command(after_help = "Example: irtool report program.tiny -o report.html")]
    Report(Report),
    /// Benchmark pass pipelines on a set of programs, and compare them with a baseline
    #[command(after_help = "Example: irtool eval benchmarks/ --leave-one-out --csv worth.csv")]
    Eval(Eval),
    /// Run the Bril program on standard input, as JSON or text, in place of Bril's reference interpreter
    #[command(after_help = "Example: irtool brili -p 37 5 < add.json")]
    Brili(Interpret),
    /// Print a shell script that completes commands, options and the names of passes
    #[command(after_help = "Example: irtool completions bash > ~/.local/share/bash-completion/completions/irtool")]
    Completions {
        /// The shell that the script is for
        shell: clap_complete::Shell,
    },
    /// Make one attempt for `reduce`, in a process that is allowed to crash
    #[command(hide = true)]
    Trial(Trial),
}
