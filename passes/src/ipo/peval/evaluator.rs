//! One attempt at one function: walks each version until no pattern widens any more.

use std::collections::BTreeSet;

use cranelift_entity::EntityRef;
use indexmap::IndexMap;
use irtool_ir::{Bodies, SsaId, Symbols, Type};
use irtool_runtime::Extern;
use rustc_hash::FxBuildHasher;

use super::calls::{Call, Calls};
use super::code::{Code, Site};
use super::copies::Request;
use super::heap::Known;
use super::lessons::{Lessons, Overflow};
use super::state::State;
use super::survey::Survey;
use super::versions::{Clue, Meeting, Rank, Version, VersionId};

/// The pass's options say what these are.
#[derive(Clone, Copy)]
pub struct Limits {
    pub size: usize,
    pub growth: usize,
    pub work: usize,
}

impl Limits {
    pub fn min(self, other: Limits) -> Limits {
        Limits {
            size: self.size.min(other.size),
            growth: self.growth.min(other.growth),
            work: self.work.min(other.work),
        }
    }
}

pub struct Evaluator<'a> {
    pub bodies: &'a Bodies,
    pub symbols: &'a mut Symbols,
    pub externs: &'a [Extern],
    pub survey: &'a Survey,
    pub lessons: &'a mut Lessons,
    /// Its work counts down.
    pub limits: Limits,
    pub notes_times: bool,
    pub code: Code,
    pub calls: Calls,
    pub meetings: IndexMap<Site, Meeting, FxBuildHasher>,
    /// The first is the entry's.
    pub versions: Vec<Version>,
    pub waiting: BTreeSet<(Rank, VersionId)>,
    /// How often a walk has found its way through static data.
    pub reads: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(
        bodies: &'a Bodies,
        symbols: &'a mut Symbols,
        externs: &'a [Extern],
        survey: &'a Survey,
        lessons: &'a mut Lessons,
        limits: Limits,
    ) -> Evaluator<'a> {
        let (notes_times, calls, meetings, versions, waiting, reads) = Default::default();
        let code = Code::new(&[]);
        Evaluator {
            bodies,
            symbols,
            externs,
            survey,
            lessons,
            limits,
            notes_times,
            code,
            calls,
            meetings,
            versions,
            waiting,
            reads,
        }
    }

    /// What has been drafted is paid for too, since one step can build a whole heap.
    pub fn spend(&mut self, work: usize) -> Result<(), Overflow> {
        let work = work + 2 * std::mem::take(&mut self.code.unpaid);
        self.limits.work = self.limits.work.saturating_sub(work);
        if self.limits.work == 0 { Err(Overflow) } else { Ok(()) }
    }

    /// `params` are the types of those that are not fixed.
    pub fn settle(&mut self, request: &Request, params: &[Type]) -> Result<(), Overflow> {
        self.code = Code::new(params);
        let arguments = request.fixed.iter().map(|fixed| fixed.map(Clue::Const)).collect();
        let call = self.calls.insert_full(Call { function: request.source, site: None, arguments }).0;
        let (source, mut params) = (self.body(call), (0..).map(|index| Known::Dynamic(SsaId::new(index))));
        let given = request.fixed.iter().filter_map(|fixed| fixed.map(Known::Static).or_else(|| params.next()));
        let given: IndexMap<SsaId, Known> = source.params().iter().copied().zip(given).collect();

        let site = Site { call, id: source.first_after_phis(source.entry()) };
        let values = self.meeting(site).live.iter().map(|live| given[&live.value]).collect();
        let pattern = State { values, ..State::default() };
        self.versions.push(Version { site, pattern, key: Default::default(), block: None, exits: Vec::new() });
        self.walk(0)?;
        while let Some((_, version)) = self.waiting.pop_first() {
            self.walk(version)?;
        }
        Ok(())
    }
}
