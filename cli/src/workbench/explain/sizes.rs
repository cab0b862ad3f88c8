//! Measures the lists and texts that a program hands to the runtime, because the cost of a search, a comparison or a
//! move grows with them. The probes are plain IR, which adds each length to a global of its own.

use irtool_backends::Metering;
use irtool_ir::analysis::Site;
use irtool_ir::{
    Access, Atom, Cell, Const, Effects, Function, GlobalId, Init, Module, Op, Position, Regions, Role, StmtId, Symbol,
    Symbols, Traits, Type,
};
use irtool_runtime::Store;
use rustc_hash::FxHashMap;

/// The mean sizes of one statement's operands.
#[derive(Default)]
pub struct Sizes {
    /// The length of each text.
    pub texts: Vec<f64>,
    /// The length of the list.
    pub list: Option<f64>,
    /// The index at which an item is inserted or removed.
    pub index: Option<f64>,
}

#[derive(Clone, Copy)]
enum Measure {
    Text,
    List,
    Index,
}

struct Probe {
    site: Site,
    measure: Measure,
    total: GlobalId,
}

#[derive(Default)]
pub struct Probes {
    probes: Vec<Probe>,
    /// The statements that the probes consist of.
    added: Vec<Site>,
}

impl Probes {
    /// Instruments a module that is ready for its back end.
    pub fn add_to(module: &mut Module) -> Probes {
        let mut all = Probes::default();
        for function in module.bodies.iter_mut() {
            for id in function.all_statements().collect::<Vec<_>>() {
                for (measure, operand) in measured_operands(function, id, &module.symbols) {
                    let name = format!("{}size.{}", Cell::INSTRUMENT, all.probes.len());
                    let zero = Some(Init::Const(Const::num(0.0)));
                    let total = module.symbols.add_global(Cell::new(&name, Access::Var, Type::NUM, zero));
                    all.probes.push(Probe { site: (function.id, id), measure, total });
                    let added = insert_probe(function, id, measure, operand, total);
                    all.added.extend(added.into_iter().map(|id| (function.id, id)));
                }
            }
        }
        all
    }

    /// Reads the sizes, and takes the probes' own work out of the counts.
    pub fn read(&self, store: &Store, counts: &mut FxHashMap<Site, Metering>) -> FxHashMap<Site, Sizes> {
        self.added.iter().for_each(|site| _ = counts.remove(site));
        let mut found: FxHashMap<Site, Sizes> = FxHashMap::default();
        for Probe { site, measure, total } in &self.probes {
            let Some(count) = counts.get(site) else { continue };
            let mean = store.global(*total).as_num().unwrap_or_default() / count.runs as f64;
            let sizes = found.entry(*site).or_default();
            match measure {
                Measure::Text => sizes.texts.push(mean),
                Measure::List => sizes.list = Some(mean),
                Measure::Index => sizes.index = Some(mean),
            }
        }
        found
    }
}

/// The operands whose size may decide what a statement costs. Only a value of a known type can be measured.
fn measured_operands(function: &Function, id: StmtId, symbols: &Symbols) -> Vec<(Measure, Atom)> {
    let Some((op, operands)) = function[id].as_op() else { return Vec::new() };
    let (takes_texts, takes_lists) = match (op, operands) {
        (Op::Call, &[Atom::Symbol(Symbol::Extern(callee)), ..]) => {
            (true, symbols.externs[callee].effects.contains(Effects::READS))
        }
        _ => {
            let facts = op.info().facts;
            let moves_items = facts.writes.contains(Regions::LENGTH) && op.info().roles.contains(&Role::Index);
            (facts.is_pure() && op.is(Traits::ALLOCATES), moves_items)
        }
    };
    let measure_of = |(position, &operand): (usize, &Atom)| {
        let typ = Some(operand).filter(|atom| atom.as_symbol().is_none()).map(|atom| function.type_of(atom))?;
        let measure = match op.role(position) {
            _ if typ.is_never() => return None,
            Role::Index if takes_lists => Measure::Index,
            Role::Container | Role::Passed if takes_lists && typ.is_within(Type::LIST) => Measure::List,
            _ if takes_texts && typ.is_within(Type::STR) => Measure::Text,
            _ => return None,
        };
        Some((measure, operand))
    };
    operands.iter().enumerate().filter_map(measure_of).collect()
}

/// Returns the statements that it inserts.
fn insert_probe(
    function: &mut Function,
    before: StmtId,
    measure: Measure,
    operand: Atom,
    total: GlobalId,
) -> Vec<StmtId> {
    let mut added = Vec::new();
    let mut insert = |typ: Type, op: Op, operands: &[Atom]| {
        let result = function.insert_op(Position::Before(before), typ, op, operands);
        added.extend(result.as_value().and_then(|value| function.definition(value)));
        result
    };
    let size = match measure {
        Measure::Text => insert(Type::SMALL, Op::StrLen, &[operand]),
        Measure::List => insert(Type::SMALL, Op::ListLen, &[operand]),
        Measure::Index => operand,
    };
    // A double is never boxed on the heap, as a large integer would be.
    let size = insert(Type::NUM, Op::ToNum, &[size, 0.0.into()]);
    let old = insert(Type::NUM, Op::Load, &[total.into()]);
    let new = insert(Type::NUM, Op::Add, &[old, size]);
    insert(Type::UNIT, Op::Store, &[total.into(), new]);
    added
}
