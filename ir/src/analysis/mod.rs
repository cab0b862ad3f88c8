//! Facts about functions and modules, as side tables. [`Analyses`] caches them, and sees when an edit outdates one.
//!
//! | Question | Analysis |
//! | --- | --- |
//! | What is the shape of the control flow? | [`Cfg`], [`Dominators`], [`PostDominators`], [`Loops`] |
//! | How does a loop count? | [`Induction`] |
//! | How large can this number be? | [`Ranges`] |
//! | Which bits of this integer are fixed, and which matter? | [`KnownBits`], [`DemandedBits`] |
//! | How often does this run? | [`Frequencies`] |
//! | Where does this value come from, and where does it go? | [`ValueFlow`], [`Liveness`], [`CallGraph`] |
//! | Can these two lists be the same? | [`AliasClasses`] |
//! | May this statement read or write that memory? | [`ModRef`], [`MemorySsa`] |
//!
//! [`Dataflow`] and [`ScopedTable`] are the frameworks for an analysis of your own.

mod aliases;
mod cache;
mod calls;
mod cfg;
mod cycles;
mod dataflow;
mod demanded_bits;
mod dominators;
mod flows;
mod frequency;
mod induction;
mod known_bits;
mod liveness;
mod loops;
mod memory_ssa;
mod modref;
mod nesting;
mod post_dominators;
mod ranges;
mod references;
mod scoped;
mod value_flow;

pub use aliases::{AliasClass, AliasClasses};
pub use cache::{Analyses, Analysis, ModuleAnalysis};
pub use calls::CallGraph;
pub use cfg::Cfg;
pub use cycles::Cyclic;
pub use dataflow::{Dataflow, Solution};
pub use demanded_bits::DemandedBits;
pub use dominators::Dominators;
pub use flows::{FlowKind, Node};
pub use frequency::{BlockFrequency, Frequencies, LoopSummary};
pub use induction::{ExitTest, Induction, InductionVariable};
pub use known_bits::{Bits, KnownBits, sign_extend};
pub use liveness::{Liveness, SlotUsage};
pub use loops::Loops;
pub use memory_ssa::{MemorySsa, MemoryState};
pub use modref::{Footprint, ModRef, Region, RegionSet};
pub use nesting::Nesting;
pub use post_dominators::PostDominators;
pub use ranges::{Range, Ranges};
pub use references::{Origin, References};
pub use scoped::ScopedTable;
pub use value_flow::{Edge, Site, ValueFlow};
