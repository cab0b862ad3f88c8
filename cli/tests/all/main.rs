//! Every test that needs both a front end and a back end, in one binary so that it is linked only once.

mod analyses;
mod appending;
mod blocks;
mod bril;
mod builder;
mod command;
mod docs;
mod driver;
mod embedding;
mod eval;
mod explain;
mod faulty;
mod forms;
mod garbage;
mod golden;
mod limits;
mod operations;
mod pictures;
mod plugins;
mod random;
mod sb3;
mod scratch;
mod staging;
mod support;
mod terminal;
mod tiny;
