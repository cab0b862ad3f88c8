//! Borrow inference: decides which values need a reference of their own.
//!
//! Most values that are loaded from memory need none. Each load is first assumed to borrow from the memory that it
//! reads. It becomes owned only if [`ModRef`] finds a statement that may overwrite that memory while the value is live.

use cranelift_entity::SecondaryMap;
use irtool_ir::analysis::{Cfg, Liveness, ModRef, Region};
use irtool_ir::{Atom, BlockId, Const, Function, Op, Scope, SsaId, Statement, StmtId, Traits, Type};

/// What keeps a value alive.
#[derive(Clone, Copy, Default, PartialEq)]
enum Owner {
    /// The value cannot be on the heap.
    #[default]
    Uncounted,
    /// The value stays alive for the whole call. It is a parameter, or a `const` of a global or of such a value.
    Caller,
    /// The value is borrowed from this memory, which nothing writes while the value is live.
    Memory(Region),
    /// The value is an alias of an owned value, which stays alive for longer.
    Source,
    /// The value is owned: the function holds a reference to it.
    Function,
}

pub struct Ownership {
    owners: SecondaryMap<SsaId, Owner>,
}

/// For a `cast` or an `assume`, the value whose reference the result shares.
fn aliased_value(statement: &Statement) -> Option<SsaId> {
    let (op, operands) = statement.as_op()?;
    if op.is_copy() && op.is(Traits::BORROWED) { operands[0].as_value() } else { None }
}

/// Whether an alias is used only within its own block, at whose end its source is still live.
fn outlives_uses(function: &Function, liveness: &Liveness, source: SsaId, alias: SsaId) -> bool {
    let block = function.home(alias);
    let is_local = |&user: &StmtId| function.block_of(user) == block && !function[user].is_phi();
    let is_live_in = |&next: &BlockId| liveness.live_in(next).binary_search(&source).is_ok();
    function.users(alias).iter().all(is_local) && function.successors(block).iter().any(is_live_in)
}

impl Ownership {
    /// Also returns the liveness of the values that are owned or are borrowed from memory.
    pub fn decide(scope: Scope<'_>, cfg: &Cfg, modref: &ModRef) -> (Ownership, Liveness) {
        let function = scope.function;
        let statements = || cfg.order().iter().flat_map(|&block| function.statements(block)).map(|id| &function[id]);
        let counted_result = |statement: &Statement| Some(statement.as_def().filter(|def| def.typ.is_counted())?.id);

        let mut ownership = Ownership { owners: SecondaryMap::new() };
        for &param in function.params().iter().filter(|&&param| function.type_of(param).is_counted()) {
            ownership.owners[param] = Owner::Caller;
        }
        for statement in statements() {
            if let Some(result) = counted_result(statement) {
                ownership.owners[result] = ownership.optimistic_owner(scope, modref, statement);
            }
        }
        let liveness = Liveness::new(function, cfg, |value| ownership.is_borrowed(value) || ownership.owns(value));
        for &block in cfg.order() {
            ownership.own_overwritten_values(scope, block, modref, &liveness);
        }
        // If a value has had to become owned, memory may no longer hold it, so its aliases cannot borrow from memory.
        for statement in statements() {
            if let Some(result) = counted_result(statement)
                && let Some(source) = aliased_value(statement).filter(|&source| ownership.is_held_here(source))
            {
                let can_borrow = ownership.owns(source) && outlives_uses(function, &liveness, source, result);
                ownership.owners[result] = if can_borrow { Owner::Source } else { Owner::Function };
            }
        }
        (ownership, liveness)
    }

    /// The owner of a definition's result, if no memory were ever overwritten.
    fn optimistic_owner(&self, scope: Scope<'_>, modref: &ModRef, statement: &Statement) -> Owner {
        if let Some((Op::Box, &[value])) = statement.as_op()
            && !scope.function.type_of(value).overlaps(Type::WIDE)
        {
            return Owner::Uncounted;
        }
        if let Some(source) = aliased_value(statement).filter(|&source| self.is_borrowed(source)) {
            return self.owners[source];
        }
        let outlives_call = |value: SsaId| matches!(self.owners[value], Owner::Uncounted | Owner::Caller);
        if statement.is(Traits::BORROWED) && statement.uses().all(outlives_call) {
            return modref.region_loaded(scope, statement).map_or(Owner::Caller, Owner::Memory);
        }
        Owner::Function
    }

    /// Makes each borrowed value owned if a statement of the block may overwrite its memory while it is live.
    fn own_overwritten_values(&mut self, scope: Scope<'_>, block: BlockId, modref: &ModRef, liveness: &Liveness) {
        let function = scope.function;
        let mut live = liveness.live_out(function, block);
        for id in function.statements_backwards(block).take_while(|&id| !function[id].is_phi()) {
            let statement = &function[id];
            if let Some(def) = statement.as_def() {
                live.remove(&def.id);
            }
            if modref.may_write_any(scope, statement) {
                // A borrowed operand must stay alive throughout the statement. A consumed one is retained before it.
                for (operand, expected) in statement.operands().zip(scope.expected(statement)) {
                    if !expected.is_consumed() {
                        live.extend(operand.as_value());
                    }
                }
                for &value in &live {
                    if let Owner::Memory(region) = self.owners[value]
                        && modref.may_write(scope, statement, region)
                    {
                        self.owners[value] = Owner::Function;
                    }
                }
                live.retain(|&value| self.is_borrowed(value));
            }
            live.extend(statement.uses().filter(|&value| self.is_borrowed(value)));
        }
    }

    fn is_borrowed(&self, value: SsaId) -> bool {
        matches!(self.owners[value], Owner::Memory(_))
    }

    fn is_held_here(&self, value: SsaId) -> bool {
        matches!(self.owners[value], Owner::Function | Owner::Source)
    }

    pub fn owns(&self, value: SsaId) -> bool {
        self.owners[value] == Owner::Function
    }

    /// Whether an operand may be on the heap.
    pub fn is_counted(&self, scope: Scope<'_>, atom: Atom) -> bool {
        match atom {
            Atom::Value(value) => self.owners[value] != Owner::Uncounted,
            Atom::Const(Const::Str(text)) => scope.symbols.texts()[text].len() > 1,
            _ => false,
        }
    }
}
