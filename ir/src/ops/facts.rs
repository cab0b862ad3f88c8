//! What an operation or an extern may do besides computing its result.

bitflags::bitflags! {
    /// The effects of an operation, and all that an extern can declare about itself.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Effects: u8 {
        /// Reads globals, fields, lists or the linear memory.
        const READS = 1 << 0;
        /// Writes globals, fields, lists or the linear memory.
        const WRITES = 1 << 1;
        /// Sees or changes something outside the program's memory.
        const IO = 1 << 2;
        const TRAPS = 1 << 3;
        const YIELDS = 1 << 4;
        /// Returns a new list or record, which has an identity of its own.
        const CREATES = 1 << 5;
        /// For an extern: the only memory that it reads or writes is the lists that it is given.
        const ARGMEM = 1 << 6;
        /// For an extern of two parameters: their order does not matter.
        const COMMUTES = 1 << 7;
    }

    /// The parts of memory that an operation reads or writes, relative to its operands.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Regions: u8 {
        /// The global, field or slot that the statement names.
        const VARIABLE = 1 << 0;
        /// The items of the list that the statement is given.
        const ITEMS = 1 << 1;
        /// The length of the list that the statement is given.
        const LENGTH = 1 << 2;
        const LIST = Regions::ITEMS.bits() | Regions::LENGTH.bits();
        /// Any global, field or list at all, and the linear memory.
        const ALL = 1 << 3;
        /// The bytes and the size of the module's linear memory.
        const MEMORY = 1 << 4;
    }

    /// The properties of an operation that are not effects.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u16 {
        /// The order of the two operands does not matter.
        const COMMUTES = 1 << 0;
        /// The result is a reference that memory or an operand owns. Every other result is owned by its function.
        const BORROWED = 1 << 1;
        /// The statement asserts something that the verifier cannot prove.
        const CLAIM = 1 << 2;
        /// The definition may have a narrower type than the verifier can prove, and that type is then a claim.
        const NARROWS = 1 << 3;
        /// The statement relies on the branches that lead to it, so it must not be hoisted above them.
        const PINNED = 1 << 4;
        /// The operation may allocate, and so may end the run at a memory limit.
        const ALLOCATES = 1 << 5;
        /// The result is NaN if any operand is.
        const PROPAGATES_NAN = 1 << 6;
        /// The operation is one fast machine instruction, so computing it needlessly costs less than a branch.
        const CHEAP = 1 << 7;
        /// The operation belongs to nested functions, and the `closures` pass lowers it.
        const NESTING = 1 << 8;
        /// The operation belongs to tasks, and the `coroutines` pass lowers it.
        const TASKS = 1 << 9;
        /// The operation counts references, and may stand only in flat form.
        const COUNTING = 1 << 10;
        /// The operation only reads a request of the host's, so the run goes on and the host sees nothing.
        const QUERY = 1 << 11;
    }
}

impl Effects {
    /// Whether a statement with these effects must run even if nothing uses its result.
    pub fn are_observable(self) -> bool {
        self.intersects(Effects::WRITES | Effects::IO | Effects::TRAPS | Effects::YIELDS)
    }
}

/// All that an optimisation needs to know about an operation or an extern, apart from its operands and result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub reads: Regions,
    pub writes: Regions,
    /// Has `READS` and `WRITES` exactly when the two sets above are not empty.
    pub effects: Effects,
    pub traits: Traits,
}

impl Facts {
    /// The result depends on the operands alone, and nothing else happens.
    pub const PURE: Facts =
        Facts { reads: Regions::empty(), writes: Regions::empty(), effects: Effects::empty(), traits: Traits::empty() };

    pub(super) const fn reads(self, reads: Regions) -> Facts {
        Facts { reads, effects: self.effects.union(Effects::READS), ..self }
    }

    pub(super) const fn writes(self, writes: Regions) -> Facts {
        Facts { writes, effects: self.effects.union(Effects::WRITES), ..self }
    }

    pub(super) const fn may(self, effects: Effects) -> Facts {
        Facts { effects: self.effects.union(effects), ..self }
    }

    pub(super) const fn with(self, traits: Traits) -> Facts {
        Facts { traits: self.traits.union(traits), ..self }
    }

    /// The facts of an extern that declares these effects. `returns_heap` says whether its result may be an object.
    pub(crate) fn of_extern(declared: Effects, returns_heap: bool) -> Facts {
        let regions = if declared.contains(Effects::ARGMEM) { Regions::LIST } else { Regions::ALL };
        let mut facts = Facts::PURE.may(declared - Effects::ARGMEM - Effects::COMMUTES);
        if declared.contains(Effects::READS) {
            facts.reads = regions;
        }
        if declared.contains(Effects::WRITES) {
            facts.writes = regions;
        }
        facts.traits.set(Traits::COMMUTES, declared.contains(Effects::COMMUTES));
        facts.traits.set(Traits::ALLOCATES, returns_heap || declared.intersects(Effects::CREATES | Effects::WRITES));
        facts
    }

    /// Whether the result depends on the operands alone, and nothing else happens but perhaps an allocation.
    pub fn is_pure(self) -> bool {
        self.effects.is_empty()
    }

    /// Whether the run may end or be suspended at the statement. The host then sees all of memory.
    pub fn may_leave(self) -> bool {
        let reaches_host = self.effects.intersects(Effects::IO | Effects::TRAPS | Effects::YIELDS);
        (reaches_host && !self.traits.contains(Traits::QUERY)) || self.traits.contains(Traits::ALLOCATES)
    }

    /// Whether the statement may also run where the program would not have run it, if memory is the same there.
    pub fn is_speculatable(self) -> bool {
        (self.effects - Effects::READS).is_empty() && !self.traits.contains(Traits::PINNED)
    }
}
