//! Clones functions for the constant arguments of calls that are not unfolded.
//!
//! A clone is only declared here. The driver later makes its body, by evaluating the source with those constants.

use std::iter::once;

use irtool_ir::analysis::Node;
use irtool_ir::{
    Atom, Const, FuncId, Function, Module, Op, Position, Rhs, Scope, Signature, SsaId, Statement, StmtId, Symbols, Type,
};
use rustc_hash::FxHashMap;

use super::feedback::Feedback;
use super::source_facts::SourceFacts;

/// A source function with some of its parameters fixed. Its clone takes only the other parameters.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Specialization {
    pub source: FuncId,
    /// For each parameter of the source, the constant that it is fixed to, if any.
    pub constants: Vec<Option<Const>>,
}

impl Specialization {
    /// Fixes the constant arguments of a call that decide a branch in the callee. For a recursive callee it fixes only
    /// those that index static data, because they can take only a few values. It is None if nothing is worth fixing.
    pub fn for_call(
        scope: Scope<'_>,
        call: StmtId,
        facts: &SourceFacts,
        feedback: &Feedback,
    ) -> Option<Specialization> {
        let Scope { symbols, function } = scope;
        let (source, arguments) = function[call].as_call()?;
        if symbols.funcs[source].inline || function.is_cold(function.block_of(call)) {
            return None;
        }
        let is_recursive = facts.calls.is_recursive(source);
        let constant_for = |(&param, argument): (&Node, &Atom)| {
            let constant = argument.as_const()?;
            let pays = if is_recursive { feedback.is_key(param) } else { facts.decides_branch.contains(&param) };
            (pays || facts.is_scanned_string(param, constant)).then_some(constant)
        };
        let constants: Vec<Option<Const>> = facts.params(source).iter().zip(arguments).map(constant_for).collect();
        constants.iter().any(Option::is_some).then_some(Specialization { source, constants })
    }

    /// Takes one item for each parameter of the source, and keeps those of the parameters that are not fixed.
    fn unfixed<T: Copy>(&self, items: &[T]) -> impl Iterator<Item = T> {
        items.iter().zip(&self.constants).filter(|(_, constant)| constant.is_none()).map(|(&item, _)| item)
    }

    /// The arguments of the source: the fixed constants, with the clone's parameters between them.
    pub fn source_arguments(&self, mut params: impl Iterator<Item = SsaId>) -> Vec<Atom> {
        let argument = |constant: &Option<Const>| match *constant {
            Some(constant) => constant.into(),
            None => params.next().expect("the clone has each parameter that is not fixed").into(),
        };
        self.constants.iter().map(argument).collect()
    }

    /// The call of the clone that replaces a call of the source with these arguments.
    pub fn call(&self, clone: FuncId, arguments: &[Atom]) -> Rhs {
        Rhs::Op(Op::Call, once(clone.into()).chain(self.unfixed(arguments)).collect())
    }

    /// A function with no statements, whose parameters are named as the source's are.
    pub fn empty_function(&self, id: FuncId, params: &[Type], source: &Function) -> Function {
        let mut function = Function::new(id, params);
        for (param, original) in function.params().to_vec().into_iter().zip(self.unfixed(source.params())) {
            if let Some(name) = source.name(original) {
                function.set_name(param, name);
            }
        }
        function
    }

    /// A body that only calls the source. It is for a clone that has been declared, but could not be evaluated.
    pub fn thunk(&self, id: FuncId, module: &Module) -> Function {
        let mut thunk = Function::new(id, &module.symbols.funcs[id].signature.params);
        let arguments = self.source_arguments(thunk.params().iter().copied());
        let operands: Vec<Atom> = once(self.source.into()).chain(arguments).collect();
        let end = Position::End(thunk.entry());
        let result = thunk.insert_op(end, module.symbols.funcs[self.source].signature.result, Op::Call, &operands);
        thunk.insert(end, Statement::Return(result));
        thunk
    }
}

/// The clones that have been declared.
pub struct Clones {
    by_specialization: FxHashMap<Specialization, FuncId>,
    specializations: FxHashMap<FuncId, Specialization>,
    /// How many more source statements may be cloned.
    budget: usize,
}

impl Clones {
    pub fn new(budget: usize) -> Clones {
        Clones { by_specialization: FxHashMap::default(), specializations: FxHashMap::default(), budget }
    }

    /// What a function's body is made from. A function that is not a clone is its own source, with nothing fixed.
    pub fn specialization_of(&self, id: FuncId, module: &Module) -> Specialization {
        let itself = || Specialization { source: id, constants: vec![None; module.bodies[id].params().len()] };
        self.specializations.get(&id).cloned().unwrap_or_else(itself)
    }

    /// Finds or declares the clone for a specialisation. It is None if the budget has no room for a source of this
    /// size.
    pub fn declare(&mut self, wanted: &Specialization, source_size: usize, symbols: &mut Symbols) -> Option<FuncId> {
        if let Some(&clone) = self.by_specialization.get(wanted) {
            return Some(clone);
        }
        self.budget = self.budget.checked_sub(source_size)?;
        let declared = symbols.funcs[wanted.source].clone();
        let signature = Signature::new(wanted.unfixed(&declared.signature.params), declared.signature.result);
        let clone = symbols.add_function(&declared.name, signature);
        self.by_specialization.insert(wanted.clone(), clone);
        self.specializations.insert(clone, wanted.clone());
        Some(clone)
    }
}
