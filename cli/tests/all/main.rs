//! Every test that needs both a front end and a back end, in one binary so that it is linked only once.

mod command;
mod docs;
mod golden;
mod operations;
mod random;
mod sb3;
mod scratch;
mod support;
