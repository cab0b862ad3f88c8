//! Value range propagation: removes the comparisons that [`Ranges`] decides, bounds checks among them.
//!
//! It also applies the rewrite rules with those ranges. So a division of a non-negative integer by a power of two
//! becomes a shift, and such a remainder becomes a mask.

use irtool_ir::analysis::{Range, Ranges};
use irtool_ir::{Atom, Function, Repr, SSADef, Scope, Symbols};

use crate::utils::Simplifier;
use crate::{Pass, PassContext};

pub const PASS: Pass =
    Pass::on_function("ranges", "Removes the comparisons and bounds checks that value ranges decide", run)
        .also_called(&["vrp"])
        .needs(&["ssa"]);

fn run(function: &mut Function, symbols: &mut Symbols, context: &mut PassContext<'_>) {
    let ranges = context.analyses.get::<Ranges>(function);
    for id in function.all_statements().collect::<Vec<_>>() {
        let Some(constant) = function[id].as_def().and_then(|def| sole_value(function, &ranges, def)) else { continue };
        if !(Scope { symbols, function }).facts_of(&function[id]).effects.are_observable() {
            function.replace_def(id, constant);
        }
    }
    let simplifier = Simplifier { ranges: Some(&ranges), ..Simplifier::new(context.externs) };
    context.simplify(&simplifier, function, symbols);
}

fn sole_value(function: &Function, ranges: &Ranges, def: &SSADef) -> Option<Atom> {
    let number = || ranges.of(function, def.id.into()).and_then(Range::as_single);
    let constant: Atom = match def.typ.repr() {
        Repr::Bool => ranges.decide(def.id)?.into(),
        Repr::Int => number()?.into(),
        Repr::Num => (number()? as f64).into(),
        Repr::Unit | Repr::Boxed => return None,
    };
    // In code that never runs, a range may contradict a type.
    function.type_of(constant).is_within(def.typ).then_some(constant)
}
