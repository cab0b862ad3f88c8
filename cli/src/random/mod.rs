//! The random programs of `irtool fuzz`. A seed always gives the same program, and every program is valid and ends.
//!
//! ```
//! use irtool::random::{Options, module};
//!
//! let scalar = module(7, &Options { scalar: true, ..Options::default() });
//! assert!(irtool::ir::verify(&scalar).is_ok() && scalar.main().is_some());
//! ```

mod dice;
pub mod edge_values;
mod ir;
mod scratch;
mod source_values;
mod tiny;

use clap::ValueEnum;
pub use ir::{Options, is_generated, module};
use irtool_frontends::Source;
pub(crate) use tiny::WRONG_RESULT;

/// The language in which programs are generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
    Ir,
    Tiny,
    Scratch,
}

/// The file that holds the program of a seed. The options apply only to IR.
pub fn source(language: Language, seed: u64, options: &Options) -> Source {
    let (extension, bytes) = match language {
        Language::Ir => ("ir", module(seed, options).to_string().into_bytes()),
        Language::Tiny => ("tiny", tiny::program(seed).into_bytes()),
        Language::Scratch => ("sb3", scratch::project(seed)),
    };
    Source::new(format!("seed{seed}.{extension}"), bytes)
}
