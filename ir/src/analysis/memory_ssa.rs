//! Memory SSA: tells whether a region can have been written between two statements of a function.
//!
//! As in LLVM's MemorySSA, each statement that may write defines a new version of memory, and versions meet in phis.
//! A question walks back from the later version to the earlier one, and asks [`ModRef`] about each write on the way.
//! Variables, items, lengths and the linear memory have a chain of versions each, so that a walk meets few writes that
//! cannot matter.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::{AliasClass, Cfg, ModRef, Region};
use crate::{BlockId, Regions, Scope, Statement, StmtId};

/// A walk that meets more versions than this gives up, which keeps the cost of a question constant.
const MAX_STEPS: usize = 64;

const CHAINS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Version {
    #[default]
    Entry,
    /// Memory just after this statement.
    Write(StmtId),
    /// Memory on entry to this block, where different versions meet.
    Phi(BlockId),
}

/// The state of memory at one point of a function.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryState([Version; CHAINS]);

/// The analysis stays right while a pass removes or adds statements that do not write.
pub struct MemorySsa<'a> {
    modref: &'a ModRef,
    cfg: &'a Cfg,
    before: SecondaryMap<StmtId, MemoryState>,
    at_end: SecondaryMap<BlockId, MemoryState>,
}

fn chain_of(region: Region) -> usize {
    match region {
        Region::Place(_) => 0,
        Region::Items(_) => 1,
        Region::Length(_) => 2,
        Region::Memory => 3,
    }
}

/// Whether a statement starts a new version in each chain.
fn chains_written(scope: Scope<'_>, statement: &Statement, modref: &ModRef) -> [bool; CHAINS] {
    let writes = scope.facts_of(statement).writes;
    if writes.is_empty() || !modref.may_write_any(scope, statement) {
        return [false; CHAINS];
    }
    let may_write = |part: Regions, region: Region| {
        writes.intersects(part | Regions::ALL) && modref.may_write(scope, statement, region)
    };
    [
        writes.intersects(Regions::VARIABLE | Regions::ALL),
        may_write(Regions::ITEMS, Region::Items(AliasClass::UNKNOWN)),
        may_write(Regions::LENGTH, Region::Length(AliasClass::UNKNOWN)),
        may_write(Regions::MEMORY, Region::Memory),
    ]
}

impl<'a> MemorySsa<'a> {
    pub fn new(scope: Scope<'_>, cfg: &'a Cfg, modref: &'a ModRef) -> MemorySsa<'a> {
        let mut ssa = MemorySsa { modref, cfg, before: SecondaryMap::new(), at_end: SecondaryMap::new() };
        for &block in cfg.order() {
            let mut state = MemoryState(std::array::from_fn(|chain| ssa.version_on_entry(block, chain)));
            for id in scope.function.statements(block) {
                ssa.before[id] = state;
                let statement = &scope.function[id];
                for (version, is_written) in state.0.iter_mut().zip(chains_written(scope, statement, modref)) {
                    if is_written {
                        *version = Version::Write(id);
                    }
                }
            }
            ssa.at_end[block] = state;
        }
        ssa
    }

    fn version_on_entry(&self, block: BlockId, chain: usize) -> Version {
        let mut arriving = self.cfg.predecessors(block).iter().map(|&from| self.at_end[from].0[chain]);
        match arriving.next() {
            None => Version::Entry,
            Some(first) if !self.cfg.heads_cycle(block) && arriving.all(|other| other == first) => first,
            Some(_) => Version::Phi(block),
        }
    }

    /// The state of memory just before a statement that was there when the analysis ran.
    pub fn before(&self, id: StmtId) -> MemoryState {
        self.before[id]
    }

    /// The state of the linear memory just after a statement that writes it.
    pub fn after_write(&self, id: StmtId) -> MemoryState {
        let mut state = self.before[id];
        state.0[chain_of(Region::Memory)] = Version::Write(id);
        state
    }

    /// Whether no path from one point to another writes a region. The earlier point must dominate the later one.
    pub fn is_unchanged(&self, scope: Scope<'_>, region: Region, earlier: MemoryState, later: MemoryState) -> bool {
        self.is_unclobbered(scope, region, earlier, later, |write| self.modref.may_write(scope, write, region))
    }

    /// As [`MemorySsa::is_unchanged`], for a part of a region. `may_clobber` says whether a write may touch that part.
    pub fn is_unclobbered(
        &self,
        scope: Scope<'_>,
        region: Region,
        earlier: MemoryState,
        later: MemoryState,
        may_clobber: impl Fn(&Statement) -> bool,
    ) -> bool {
        let chain = chain_of(region);
        let mut pending: SmallVec<[Version; 8]> = smallvec::smallvec![later.0[chain]];
        let mut seen: SmallVec<[Version; 16]> = smallvec::smallvec![earlier.0[chain]];
        while let Some(version) = pending.pop() {
            if seen.contains(&version) {
                continue;
            }
            seen.push(version);
            match version {
                _ if seen.len() > MAX_STEPS => return false,
                Version::Entry => return false,
                Version::Write(id) if may_clobber(&scope.function[id]) => return false,
                Version::Write(id) => pending.push(self.before[id].0[chain]),
                Version::Phi(block) if self.cfg.predecessors(block).len() > MAX_STEPS => return false,
                Version::Phi(block) => {
                    pending.extend(self.cfg.predecessors(block).iter().map(|&from| self.at_end[from].0[chain]));
                }
            }
        }
        true
    }
}
