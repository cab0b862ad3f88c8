//! Lowers calls of functions and of externs.

use cranelift_entity::EntityRef;
use irtool_ir::{Atom, ExternId, Facts, FuncId, Repr, Symbol, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::{MAX_DIRECT_PARAMS, store};

use super::{Comparison, Emitter, Lowering, Region, Ty, Unary, Values, offset};

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn call(&mut self, callee: Atom, arguments: &[Atom]) -> E::Value {
        match callee.as_symbol() {
            Some(Symbol::Func(id)) => self.call_function(id, arguments),
            Some(Symbol::Extern(id)) if arguments.len() <= MAX_DIRECT_PARAMS => self.call_extern(id, arguments),
            Some(Symbol::Extern(id)) => self.call_extern_with_array(id, arguments),
            _ => unreachable!("verified: a callee"),
        }
    }

    fn call_function(&mut self, id: FuncId, arguments: &[Atom]) -> E::Value {
        let params = &self.scope.symbols.funcs[id].signature.params;
        let mut values: Values<E> = smallvec::smallvec![self.store];
        values.extend(arguments.iter().zip(params).map(|(&argument, &typ)| self.outgoing(argument, typ)));
        let result = self.e.call(id, &values);
        self.check_call(self.scope.symbols.funcs[id].signature.result);
        result
    }

    /// Calls the entry whose address the store holds, with one word for each argument. Scalars are not boxed.
    fn call_extern(&mut self, id: ExternId, arguments: &[Atom]) -> E::Value {
        let symbols = self.scope.symbols;
        let signature = &symbols.externs[id].signature;
        let words: Values<E> = arguments
            .iter()
            .zip(&signature.params)
            .map(|(&argument, &typ)| self.argument_word(argument, typ))
            .collect();
        let entry = self.e.load(Ty::Word, Region::Constant, self.store, offset(store::extern_word(symbols, id)));
        let hidden = [self.store, self.word(id.index() as u64)];
        let result = self.e.call_indirect(entry, &[&hidden[..], &words].concat());
        if symbols.externs[id].facts() == Facts::PURE {
            self.e.confine_call(result, Region::Runtime);
        }
        for ((&argument, &word), typ) in arguments.iter().zip(&words).zip(&signature.params) {
            if typ.repr() == Repr::Boxed {
                self.drop_temporary(argument, word);
            }
        }
        // Whatever effects the extern declares, it may fail, panic, or return a value of the wrong type.
        self.check_call(signature.result);
        match signature.result.repr() {
            Repr::Int | Repr::Boxed => result,
            Repr::Num => self.e.unary(Unary::BitsToFloat, result),
            Repr::Bool => self.compare_word(Comparison::Ne, result, 0),
            Repr::Unit => self.zero(Repr::Unit),
        }
    }

    /// Leaves the function if a call has trapped, as one of type `never` always has.
    fn check_call(&mut self, result: Type) {
        if !result.is_never() {
            return self.leave_if_trapped();
        }
        self.leave();
        let unreachable = self.block(&[], true);
        self.e.enter(unreachable);
    }

    fn argument_word(&mut self, argument: Atom, param: Type) -> E::Value {
        match param.repr() {
            Repr::Int => self.operand_as(argument, param),
            Repr::Bool => {
                let flag = self.operand_as(argument, param);
                self.e.unary(Unary::FlagToWord, flag)
            }
            // A double's box is its own bits.
            Repr::Unit | Repr::Num | Repr::Boxed => self.boxed_operand(argument),
        }
    }

    fn call_extern_with_array(&mut self, id: ExternId, arguments: &[Atom]) -> E::Value {
        let result_type = self.scope.symbols.externs[id].signature.result;
        let (array, boxes) = self.lay_out(arguments);
        let words = [self.word(id.index() as u64), array, self.word(arguments.len() as u64)];
        let boxed = self.helper(Helper::CallExtern, &words);
        arguments.iter().zip(boxes).for_each(|(&argument, boxed)| self.drop_temporary(argument, boxed));
        self.leave_if_trapped();
        let result = self.unbox(boxed, result_type);
        if result_type.repr() == Repr::Int {
            self.count(boxed, result_type, -1);
        }
        result
    }

    /// Puts the operands' boxes in an array on the stack. Returns the array's address, and the boxes.
    pub(super) fn lay_out(&mut self, operands: &[Atom]) -> (E::Value, Values<E>) {
        let array = self.stack.expect("the prologue has made room");
        let boxes: Values<E> = operands.iter().map(|&operand| self.boxed_operand(operand)).collect();
        for (index, &boxed) in boxes.iter().enumerate() {
            self.e.store(Region::Runtime, boxed, array, offset(index));
        }
        (array, boxes)
    }
}
