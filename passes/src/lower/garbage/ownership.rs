//! Decides which values need a reference of their own. Most that are read from memory do not.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Liveness, ModRef, Region};
use irtool_ir::{Atom, Const, Op, Scope, SsaId, Statement, Traits, Type};

#[derive(Clone, Copy, Default, PartialEq)]
enum Hold {
    /// It cannot be on the heap.
    #[default]
    Uncounted,
    /// Something else keeps it alive for the whole call: a parameter, or a `const` of something pinned.
    Pinned,
    /// It was read from this memory, which keeps it alive because nothing writes there while it is live.
    Borrowed(Region),
    Owned,
}

pub struct Ownership {
    holds: SecondaryMap<SsaId, Hold>,
}

impl Ownership {
    /// Also gives the liveness of every value that is borrowed or owned.
    pub fn decide(scope: Scope<'_>, cfg: &Cfg, modref: &ModRef) -> (Ownership, Liveness) {
        let function = scope.function;
        let mut ownership = Ownership { holds: SecondaryMap::new() };
        for &param in function.params().iter().filter(|&&param| function.type_of(param).is_counted()) {
            ownership.holds[param] = Hold::Pinned;
        }
        for id in cfg.order().iter().flat_map(|&block| function.statements(block)) {
            if let Some(def) = function[id].as_def().filter(|def| def.typ.is_counted()) {
                ownership.holds[def.id] = ownership.first_guess(scope, modref, &function[id]);
            }
        }
        let liveness =
            Liveness::new(function, cfg, |value| matches!(ownership.holds[value], Hold::Borrowed(_) | Hold::Owned));
        ownership.own_what_may_be_overwritten(scope, cfg, modref, &liveness);
        // If its source has had to be owned, memory may no longer hold it.
        for statement in cfg.order().iter().flat_map(|&block| function.statements(block)).map(|id| &function[id]) {
            if let (Some(def), Some((Op::Assume | Op::Cast, &[Atom::Value(source)]))) =
                (statement.as_def(), statement.as_op())
                && def.typ.is_counted()
                && ownership.owns(source)
            {
                ownership.holds[def.id] = Hold::Owned;
            }
        }
        (ownership, liveness)
    }

    fn first_guess(&self, scope: Scope<'_>, modref: &ModRef, statement: &Statement) -> Hold {
        let sources_are_pinned =
            statement.uses().all(|value| matches!(self.holds[value], Hold::Uncounted | Hold::Pinned));
        match statement.as_op() {
            Some((Op::Box, &[value])) if !scope.function.type_of(value).overlaps(Type::WIDE) => Hold::Uncounted,
            Some((Op::Assume | Op::Cast, &[Atom::Value(source)]))
                if matches!(self.holds[source], Hold::Borrowed(_)) =>
            {
                self.holds[source]
            }
            Some((op, _)) if op.is(Traits::BORROWED) && sources_are_pinned => {
                modref.region_loaded(scope, statement).map_or(Hold::Pinned, Hold::Borrowed)
            }
            _ => Hold::Owned,
        }
    }

    fn own_what_may_be_overwritten(&mut self, scope: Scope<'_>, cfg: &Cfg, modref: &ModRef, liveness: &Liveness) {
        let function = scope.function;
        for &block in cfg.order() {
            let mut live = liveness.live_out(function, block);
            for statement in function.statements_backwards(block).map(|id| &function[id]).take_while(|s| !s.is_phi()) {
                statement.as_def().inspect(|def| _ = live.remove(&def.id));
                let borrowed = |value: &SsaId| matches!(self.holds[*value], Hold::Borrowed(_));
                if !modref.may_write_any(scope, statement) {
                    live.extend(statement.uses().filter(borrowed));
                    continue;
                }
                // An operand that is lent must last through the statement. One that is given is retained before it.
                let operands = statement.operands().zip(scope.expected(statement));
                live.extend(
                    operands.filter(|operand| !operand.1.is_consumed()).filter_map(|operand| operand.0.as_value()),
                );
                live.retain(|&value| match self.holds[value] {
                    Hold::Borrowed(region) if modref.may_write(scope, statement, region) => {
                        self.holds[value] = Hold::Owned;
                        false
                    }
                    hold => matches!(hold, Hold::Borrowed(_)),
                });
                live.extend(statement.uses());
            }
        }
    }

    pub fn owns(&self, value: SsaId) -> bool {
        self.holds[value] == Hold::Owned
    }

    /// Whether the atom may be on the heap.
    pub fn is_counted(&self, scope: Scope<'_>, atom: Atom) -> bool {
        match atom {
            Atom::Value(value) => self.holds[value] != Hold::Uncounted,
            Atom::Const(Const::Str(text)) => scope.symbols.texts()[text].len() > 1,
            _ => false,
        }
    }
}
