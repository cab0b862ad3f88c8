//! The options that choose the pass pipeline, and those that show what its passes do.

use clap::{Args, ValueEnum};
use irtool_passes::Step;

use crate::Pipeline;
use crate::files::InputPath;

#[derive(Args)]
pub struct Passes {
    /// Run the passes of this optimisation level, from 0 to 2 [default: 0 for opt and for fuzz --pass, otherwise 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2), overrides_with = "level")]
    level: Option<u8>,
    /// Set the back end's own optimisation level [default: the same as -O]
    #[arg(long, value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(0..=2))]
    effort: Option<u8>,
    /// Run these passes after those of the level, as in `--pass a --pass b` or `--passes 'a,b<key=value>'`. `exec:COMMAND` runs an external program as a pass. `before-PHASE:PASS` and `after-PHASE:PASS` put a pass between the phases that `opt --print-pipeline` shows
    #[arg(long = "pass", visible_alias = "passes", value_name = "PASSES", value_parser = Steps::parse)]
    passes: Vec<Steps>,
    /// Skip this pass wherever the pipeline has it
    #[arg(long = "disable-pass", value_name = "NAME")]
    disabled: Vec<String>,
    /// Optimise with this profile, which `irtool run --profile-out` has written
    #[arg(long, value_name = "FILE")]
    pub profile: Option<InputPath>,
    /// Run the verifier after each pass
    #[arg(long)]
    verify_each: bool,
}

/// The value of an option that lists passes.
#[derive(Clone)]
pub struct Steps(pub Vec<Step>);

impl Steps {
    pub fn parse(text: &str) -> Result<Steps, String> {
        Step::parse_list(text).map(Steps)
    }

    /// Joins the values of an option that is given several times.
    pub fn concat(lists: &[Steps]) -> Vec<Step> {
        lists.iter().flat_map(|Steps(steps)| steps.clone()).collect()
    }
}

impl Passes {
    pub fn pipeline(&self, default_level: u8) -> Pipeline {
        Pipeline {
            level: self.level.unwrap_or(default_level),
            effort: self.effort,
            passes: Steps::concat(&self.passes),
            disabled: self.disabled.clone(),
            verify_each: self.verify_each,
            ..Pipeline::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Watching passes, on standard error")]
pub struct Watch {
    /// Print the IR before each run of these passes
    #[arg(long, value_name = "PASSES", value_parser = Steps::parse)]
    pub print_before: Vec<Steps>,
    /// Print the IR after each run of these passes
    #[arg(long, value_name = "PASSES", value_parser = Steps::parse)]
    pub print_after: Vec<Steps>,
    /// Print the IR after every pass
    #[arg(long)]
    pub print_after_all: bool,
    /// Print the IR after each pass that changes it, whole or as a diff
    #[arg(long, value_name = "HOW", value_enum, num_args = 0..=1, require_equals = true, default_missing_value = "whole")]
    pub print_changed: Option<Changes>,
    /// Print how long each pass took
    #[arg(long)]
    pub time_passes: bool,
    /// Print optimisation remarks, which say what each pass did or why it did not
    #[arg(long)]
    pub remarks: bool,
    /// Number each run of a pass on a function or the module, and skip those after the first N
    #[arg(long, value_name = "N")]
    pub bisect_limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Changes {
    Whole,
    Diff,
}
