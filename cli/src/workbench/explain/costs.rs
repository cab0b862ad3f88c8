//! The cost model: estimates, in machine operations, what the calls of the runtime and of externs have cost.
//!
//! A run counts the operations of inline code, but cannot see into a call. So a call has a fixed cost, and a further one
//! for each item or code unit that it must visit. The estimates serve to rank, and they are the same on every machine.

use irtool_backends::{Metered, Metering};
use irtool_ir::{Atom, Module, Op, Statement, Symbol};
use irtool_runtime::Extern;

use super::CalleeKind;
use super::sizes::Sizes;

/// An extern without a body is called through the host, with boxed arguments.
const HOSTED_CALL: f64 = 200.0;
/// For each item of a list that an extern reads. A search ends half way on average.
const ITEM_READ: f64 = 8.0;
/// For each item between the place of an insertion or a removal and the nearer end of the list.
const ITEM_MOVED: f64 = 0.5;
/// For each code unit of the longest text, where an extern is given several.
const UNIT_COMPARED: f64 = 2.0;

/// The calls that one statement has made of one function.
pub struct Calls {
    pub name: String,
    pub kind: CalleeKind,
    pub count: f64,
    /// The cost of them all.
    pub cost: f64,
}

pub fn calls_of(
    statement: &Statement,
    metering: &Metering,
    sizes: &Sizes,
    module: &Module,
    externs: &[Extern],
) -> Vec<Calls> {
    let fixed = Metered::CALL_COST as f64;
    if let Some((Op::Call, &[Atom::Symbol(Symbol::Extern(id)), ..])) = statement.as_op() {
        let name = module.symbols.externs[id].name.clone();
        let has_body = externs.iter().find(|offer| offer.name == name).is_some_and(|offer| offer.body.is_some());
        let (kind, fixed) = if has_body { (CalleeKind::Extern, fixed) } else { (CalleeKind::Host, HOSTED_CALL) };
        let longest = sizes.texts.iter().copied().reduce(f64::max).filter(|_| sizes.texts.len() > 1);
        let each = fixed + ITEM_READ * sizes.list.unwrap_or(0.0) + UNIT_COMPARED * longest.unwrap_or(0.0);
        let count = metering.runs as f64;
        return vec![Calls { name, kind, count, cost: count * each }];
    }
    let moved = sizes.list.zip(sizes.index).map_or(0.0, |(length, index)| index.min(length - index).max(0.0));
    let calls = metering.helpers.iter().map(|&(helper, count)| Calls {
        name: helper.name().trim_start_matches("irtool_rt_").to_owned(),
        kind: CalleeKind::Runtime,
        count: count as f64,
        cost: count as f64 * (fixed + ITEM_MOVED * moved),
    });
    calls.collect()
}
