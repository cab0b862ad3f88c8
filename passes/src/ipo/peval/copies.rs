//! The copies of functions that are made for the constant arguments of calls that stay.

use irtool_ir::analysis::{Analyses, Frequencies};
use irtool_ir::{
    Atom, Const, FuncId, Function, Module, Op, Position, Rhs, Signature, Statement, StmtId, Symbols, Type,
};
use rustc_hash::FxHashMap;

use super::lessons::Lessons;
use super::survey::Survey;

/// A function, and the constant that each of its parameters is fixed to, if any.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub source: FuncId,
    pub fixed: Vec<Option<Const>>,
}

impl Request {
    /// Fixes the arguments that decide something. Of a recursion, only those that can take few values.
    pub fn for_call(
        function: &Function,
        site: StmtId,
        survey: &Survey,
        lessons: &Lessons,
        symbols: &Symbols,
    ) -> Option<Request> {
        let (source, arguments) = function[site].as_call().filter(|_| !function.is_cold(function.block_of(site)))?;
        let fix = |(&param, argument): (_, &Atom)| {
            let pays = || {
                if survey.calls.is_recursive(source) { lessons.steers(param) } else { survey.deciding.contains(&param) }
            };
            argument.as_const().filter(|&constant| pays() || survey.is_pattern(param, constant))
        };
        let fixed: Vec<_> = survey.flows.params(source).iter().zip(arguments).map(fix).collect();
        (fixed.iter().any(Option::is_some) && !symbols.funcs[source].inline).then_some(Request { source, fixed })
    }

    /// Of things that go with the source's parameters, those that go with the copy's.
    fn unfixed<T: Copy>(&self, all: &[T]) -> impl Iterator<Item = T> {
        all.iter().zip(&self.fixed).filter(|pair| pair.1.is_none()).map(|pair| *pair.0)
    }

    /// The copy, with no statement yet.
    pub fn blank(&self, id: FuncId, params: &[Type], source: &Function) -> Function {
        let mut copy = Function::new(id, params);
        for (param, original) in copy.params().to_vec().into_iter().zip(self.unfixed(source.params())) {
            source.name(original).inspect(|name| copy.set_name(param, name));
        }
        copy
    }
}

pub struct Copies {
    pub frequencies: std::rc::Rc<Frequencies>,
    made: FxHashMap<Request, FuncId>,
    requests: FxHashMap<FuncId, Request>,
    /// How many more statements may be copied.
    room: usize,
}

impl Copies {
    pub fn new(module: &Module, room: usize, analyses: &mut Analyses) -> Copies {
        Copies {
            frequencies: analyses.of_module(module),
            made: FxHashMap::default(),
            requests: FxHashMap::default(),
            room,
        }
    }

    /// What a function is to be made from. One that is no copy is its own source.
    pub fn request_for(&self, id: FuncId, module: &Module) -> Request {
        let itself = || Request { source: id, fixed: vec![None; module.bodies[id].params().len()] };
        self.requests.get(&id).cloned().unwrap_or_else(itself)
    }

    /// The copy, and a call of it to stand for this one. None if there is no room for a source of this size.
    pub fn call(
        &mut self,
        request: Request,
        call: &Statement,
        size: usize,
        symbols: &mut Symbols,
    ) -> Option<(FuncId, Rhs)> {
        if !self.made.contains_key(&request) {
            self.room = self.room.checked_sub(size)?;
            let declared = symbols.funcs[request.source].clone();
            let signature = Signature::new(request.unfixed(&declared.signature.params), declared.signature.result);
            let copy = symbols.add_function(&declared.name, signature);
            self.made.insert(request.clone(), copy);
            self.requests.insert(copy, request.clone());
        }
        let copy = self.made[&request];
        Some((copy, Rhs::Op(Op::Call, [copy.into()].into_iter().chain(request.unfixed(call.as_call()?.1)).collect())))
    }
}

/// Stands in for a copy that could not be made.
pub fn forward_to_original(id: FuncId, request: &Request, module: &Module) -> Function {
    let mut copy = Function::new(id, &module.symbols.funcs[id].signature.params);
    let mut params = copy.params().iter().map(|&param| Atom::from(param));
    let arguments = request.fixed.iter().filter_map(|fixed| fixed.map(Atom::from).or_else(|| params.next()));
    let operands: Vec<Atom> = [request.source.into()].into_iter().chain(arguments).collect();
    let end = Position::End(copy.entry());
    let result = copy.insert_op(end, module.symbols.funcs[request.source].signature.result, Op::Call, &operands);
    copy.insert(end, Statement::Return(result));
    copy
}
