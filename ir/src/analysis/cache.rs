//! Keeps each analysis for as long as the function or module has not changed under it.

use std::any::{Any, TypeId};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{CallGraph, Cfg, Dominators, Liveness, Loops};
use crate::{FuncId, Function, Module, Revision};

/// Something that can be worked out from one function alone.
pub trait Analysis: Any {
    /// Whether it depends only on the blocks and edges, and so outlives edits to other statements.
    const OF_GRAPH: bool = false;

    fn compute(function: &Function, analyses: &mut Analyses) -> Self;
}

/// Something that is worked out from a whole module.
pub trait ModuleAnalysis: Any {
    fn compute(module: &Module, analyses: &mut Analyses) -> Self;
}

/// A function counts its own edits, so a pass never has to say what it has preserved, and cannot get that wrong.
#[derive(Default)]
pub struct Analyses {
    of_functions: FxHashMap<(FuncId, TypeId), (Revision, Rc<dyn Any>)>,
    of_module: FxHashMap<TypeId, Rc<dyn Any>>,
    /// The fingerprint of the module that `of_module` describes.
    fingerprint: u64,
}

impl Analyses {
    /// The result describes the function as it is now. It is not updated by later edits.
    pub fn get<A: Analysis>(&mut self, function: &Function) -> Rc<A> {
        let key = (function.id, TypeId::of::<A>());
        let revision = if A::OF_GRAPH { function.graph_revision() } else { function.revision() };
        if let Some((computed_at, result)) = self.of_functions.get(&key)
            && *computed_at == revision
        {
            return result.clone().downcast().expect("the key has the type");
        }
        let result = Rc::new(A::compute(function, self));
        self.of_functions.insert(key, (revision, result.clone()));
        result
    }

    /// The result describes the module as it is now. Asking takes time in proportion to the module's declarations, so
    /// a pass asks once, and not for each function.
    pub fn of_module<A: ModuleAnalysis>(&mut self, module: &Module) -> Rc<A> {
        let fingerprint = fingerprint(module);
        if std::mem::replace(&mut self.fingerprint, fingerprint) != fingerprint {
            self.of_module.clear();
        }
        if let Some(result) = self.of_module.get(&TypeId::of::<A>()) {
            return result.clone().downcast().expect("the key has the type");
        }
        let result = Rc::new(A::compute(module, self));
        self.of_module.insert(TypeId::of::<A>(), result.clone());
        result
    }
}

/// Declarations are plain data that do not count their edits, so a change to one is seen by hashing them.
fn fingerprint(module: &Module) -> u64 {
    let symbols = &module.symbols;
    let mut hasher = DefaultHasher::new();
    (&module.entries, module.host.is_some(), symbols.shapes.len()).hash(&mut hasher);
    for function in module.bodies.iter() {
        (function.id, function.revision(), symbols.funcs[function.id].signature.result).hash(&mut hasher);
    }
    for place in symbols.places() {
        let cell = symbols.cell(place);
        (cell.typ, cell.access, &cell.init.as_ref().map(std::mem::discriminant)).hash(&mut hasher);
    }
    symbols.shapes.values().for_each(|shape| shape.resume.hash(&mut hasher));
    symbols.externs.values().for_each(|declared| declared.effects.bits().hash(&mut hasher));
    hasher.finish()
}

impl ModuleAnalysis for CallGraph {
    fn compute(module: &Module, _: &mut Analyses) -> CallGraph {
        CallGraph::new(module)
    }
}

impl Analysis for Cfg {
    const OF_GRAPH: bool = true;

    fn compute(function: &Function, _: &mut Analyses) -> Cfg {
        Cfg::new(function)
    }
}

impl Analysis for Dominators {
    const OF_GRAPH: bool = true;

    fn compute(function: &Function, analyses: &mut Analyses) -> Dominators {
        Dominators::new(&analyses.get(function))
    }
}

impl Analysis for Loops {
    const OF_GRAPH: bool = true;

    fn compute(function: &Function, analyses: &mut Analyses) -> Loops {
        Loops::new(&analyses.get(function), &analyses.get(function))
    }
}

/// The liveness of every value. [`Liveness::new`] can follow fewer.
impl Analysis for Liveness {
    fn compute(function: &Function, analyses: &mut Analyses) -> Liveness {
        Liveness::new(function, &analyses.get(function), |_| true)
    }
}
