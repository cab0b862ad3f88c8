//! Bit-level simplification: removes the masks and sign extensions that change no bit that matters.
//!
//! A 32-bit language truncates the result of each operation. Most of those truncations are needless, for one of two
//! reasons. [`KnownBits`] may show that the operand has those bits already, as a byte that was just loaded has. Or
//! [`DemandedBits`] may show that a use ignores them, as an addition does whose own result is truncated.
//!
//! The two steps run one after the other. Together, they could each remove the mask that the other relies on.

use irtool_ir::analysis::{Bits, DemandedBits, KnownBits};
use irtool_ir::{Atom, Function, Op, Operand, Repr, Scope, StmtId, Symbols, Type};

use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("bits", "Removes the masks and sign extensions that known or demanded bits make needless", run)
        .also_called(&["bdce"])
        .keeping_modref()
        .needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    if !function.uses(Op::BitAnd) && !function.uses(Op::SignExtend) {
        return;
    }
    let known = context.analyses.get::<KnownBits>(function);
    for id in function.all_statements().collect::<Vec<_>>() {
        let Some(def) = function[id].as_def().filter(|def| def.typ.repr() == Repr::Int) else { continue };
        let constant = known.of(def.id.into()).as_constant().map(|bits| Atom::from(bits.cast_signed()));
        let Some(replacement) = constant.or_else(|| unchanged_operand(function, &known, id)) else { continue };
        if !(Scope { symbols, function }).facts_of(&function[id]).effects.are_observable() {
            replace(function, id, replacement);
        }
    }
    let demanded = context.analyses.get::<DemandedBits>(function);
    for id in function.all_statements().collect::<Vec<_>>() {
        bypass_truncations(function, &demanded, id);
    }
}

/// A mask or an extension, which passes on some bits of its operand and overwrites the others.
struct Truncation {
    source: Atom,
    kept: u64,
    /// Whether the other bits become copies of the highest kept bit, and not zeros.
    is_signed: bool,
}

impl Truncation {
    fn by(op: Op, operands: &[Atom]) -> Option<Truncation> {
        match (op, operands.get(1)?.as_int()?) {
            (Op::BitAnd, mask) => {
                Some(Truncation { source: operands[0], kept: mask.cast_unsigned(), is_signed: false })
            }
            (Op::SignExtend, bits @ 1..64) => {
                Some(Truncation { source: operands[0], kept: !(u64::MAX << bits), is_signed: true })
            }
            _ => None,
        }
    }

    fn leaves_unchanged(&self, source: Bits) -> bool {
        let must_be_zero = if self.is_signed { !(self.kept >> 1) } else { !self.kept };
        source.greatest() & must_be_zero == 0
    }
}

fn unchanged_operand(function: &Function, known: &KnownBits, id: StmtId) -> Option<Atom> {
    let (op, operands) = function[id].as_op()?;
    let truncation = Truncation::by(op, operands)?;
    truncation.leaves_unchanged(known.of(truncation.source)).then_some(truncation.source)
}

/// A mask also shows the verifier that its result is `small`, so it stays for the uses that rely on that.
fn replace(function: &mut Function, id: StmtId, replacement: Atom) {
    let def = function.def(id);
    if function.type_of(replacement).is_within(def.typ) {
        return function.replace_def(id, replacement);
    }
    let value = def.id;
    for user in function.users(value) {
        if takes_any_integer(function, user) {
            let substitute =
                |operand: &mut Atom| *operand = if *operand == value.into() { replacement } else { *operand };
            function.update(user, |statement| statement.operands_mut().for_each(substitute));
        }
    }
}

/// Whether a statement, and the type of its result, stay valid with any integer in the place of another.
fn takes_any_integer(function: &Function, id: StmtId) -> bool {
    let is_arithmetic = |op: Op| {
        let accepts = |operand: &Operand| matches!(operand, Operand::Number | Operand::Of(Type::INT) | Operand::Width);
        op.info().operands.iter().all(accepts)
    };
    match function[id].as_op() {
        Some((op, _)) => is_arithmetic(op),
        None => function[id].as_def().is_some_and(|phi| phi.typ == Type::INT),
    }
}

fn bypass_truncations(function: &mut Function, demanded: &DemandedBits, id: StmtId) {
    let Some((_, operands)) = function[id].as_op().filter(|_| takes_any_integer(function, id)) else { return };
    for index in 0..operands.len() {
        let operand = function[id].operands().nth(index).expect("the statement has that many operands");
        let truncation = function.made_by(operand).and_then(|(op, operands)| Truncation::by(op, operands));
        let is_needless = |truncation: &Truncation| demanded.by(&function[id], index) & !truncation.kept == 0;
        if let Some(Truncation { source, .. }) = truncation.filter(is_needless) {
            function
                .update(id, |statement| statement.operands_mut().nth(index).into_iter().for_each(|it| *it = source));
        }
    }
}
