//! Control flow and calls, and which lowering each operation gets.

use cranelift_entity::EntityRef;
use irtool_ir::analysis::Loops;
use irtool_ir::{Atom, BlockId, ExternId, Op, Place, Repr, Statement, Symbol, Type};
use irtool_runtime::native::Helper;
use irtool_runtime::store;
use smallvec::SmallVec;

use super::{Comparison, Emitter, Lowering, Region, Unary, offset};

type Values<E> = SmallVec<[<E as Emitter>::Value; 4]>;

impl<E: Emitter> Lowering<'_, E> {
    pub(super) fn statement(&mut self, block: BlockId, statement: &Statement, loops: &Loops) {
        match statement {
            // An operand of type `never` has no value, so this statement never runs, and no lowering has to expect one.
            Statement::Def(def) if statement.uses().any(|value| self.type_of(value.into()).is_never()) => {
                self.values[def.id] = Some(self.zero(def.typ.repr()));
            }
            Statement::Def(def) => {
                let (op, operands) = statement.as_op().expect("phis are block parameters");
                let (value, given) =
                    (self.operation(op, operands, def.typ), self.scope.result_type(op, operands, def.typ));
                // What never gives a value may be declared to give any.
                self.values[def.id] = Some(if given.is_never() { self.zero(def.typ.repr()) } else { value });
            }
            Statement::Assign(..) => unreachable!("verified: flat IR has no slots"),
            Statement::Jump(target) => {
                let (target, arguments) = self.edge(block, *target);
                self.e.jump((target, &arguments));
            }
            &Statement::Branch(condition, [yes, no]) => {
                let condition = self.operand_as(condition, Type::BOOL);
                // Cranelift takes the second way first. If that left the loop, it would lay the loop out in pieces, and
                // compute invariants anew in the rest of it.
                let leaves = |to: BlockId| loops.innermost(block).is_some_and(|header| !loops.contains(header, to));
                let swaps = leaves(no) && !leaves(yes);
                let (condition, yes, no) =
                    if swaps { (self.e.unary(Unary::Not, condition), no, yes) } else { (condition, yes, no) };
                let (yes, no) = (self.edge(block, yes), if yes == no { None } else { Some(self.edge(block, no)) });
                match no {
                    Some(no) => self.e.branch(condition, (yes.0, &yes.1), (no.0, &no.1)),
                    None => self.e.jump((yes.0, &yes.1)),
                }
            }
            Statement::Switch(index, targets) => self.switch(block, *index, targets),
            Statement::Return(value) => {
                let value = self.operand_as(*value, self.scope.symbols.funcs[self.scope.function.id].signature.result);
                self.e.ret(value);
            }
            Statement::Trap(message) => {
                let message = self.boxed_operand(*message);
                self.helper(Helper::Trap, &[message]);
                self.leave();
            }
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId) -> (E::Block, Values<E>) {
        match self.counting_edge(from, to) {
            Some(block) => (block, SmallVec::new()),
            None => self.direct_edge(from, to),
        }
    }

    pub(super) fn direct_edge(&mut self, from: BlockId, to: BlockId) -> (E::Block, Values<E>) {
        let function = self.scope.function;
        let arguments =
            function.phi_inputs(from, to).map(|(phi, input)| self.operand_as(input, function.type_of(phi))).collect();
        (self.blocks[to].expect("a successor is reachable"), arguments)
    }

    fn switch(&mut self, block: BlockId, index: Atom, targets: &[BlockId]) {
        let index = self.operand_as(index, Type::INT);
        let landings: Vec<E::Block> = targets.iter().map(|_| self.block(&[], false)).collect();
        let (&default, cases) = landings.split_last().expect("verified: a target");
        self.e.switch(index, cases, default);
        for (&landing, &target) in landings.iter().zip(targets) {
            self.e.enter(landing);
            let (target, arguments) = self.edge(block, target);
            self.e.jump((target, &arguments));
        }
    }

    /// Gives the result in the representation of `result`.
    fn operation(&mut self, op: Op, operands: &[Atom], result: Type) -> E::Value {
        use Op::*;
        let place = Place::accessed_by(op, operands);
        match (op, operands, place) {
            (Neg | Abs | Floor | Ceil | Round | Sqrt | Not | ToInt, &[a], _) => self.unary(op, a),
            (Add | Sub | Mul | Div | Rem | Eq | Ne | Lt | Le | Gt | Ge | And | Or, &[a, b], _) => self.binary(op, a, b),
            (Below | BitAnd | ShiftRight, &[a, b], _) => self.on_bits(op, a, b),
            (Select, &[a, b, truth], _) => {
                let (a, b, truth) = (self.operand(a), self.operand(b), self.operand_as(truth, Type::BOOL));
                self.e.select(truth, a, b)
            }
            (Stopping, [], _) => self.is_stopping(),
            (WordKey, &[value], _) => self.word_key(value),
            (ListAt, &[list, index], _) => self.list_at(list, index, result),
            (ToNum, &[value, fallback], _) => self.read_as_number(value, fallback),
            (Is, &[value, Atom::Symbol(Symbol::Type(typ))], _) => self.is(value, typ),
            (Box, &[value], _) if self.type_of(value).repr() == Repr::Int && result.repr() == Repr::Boxed => {
                let integer = self.operand(value);
                self.box_int(integer, self.type_of(value), |this| {
                    this.helper_that_can_trap(Helper::BoxIntToKeep, &[integer])
                })
            }
            (Assume | Box, &[value], _) => self.operand_as(value, result),
            (Cast, &[value], _) => self.cast(value, result),
            (StrLen, &[text], _) => self.str_len(text),
            (StrAt, &[text, index], _) => self.str_at(text, index),
            (ListLen, &[list], _) => self.list_len(list),
            (ListGet, &[list, index, fallback], _) => {
                let item = self.list_get(list, index, fallback);
                self.unbox(item, result)
            }
            (ListSet, &[list, index, item], _) => self.list_set(list, index, item),
            (ListPush, &[list, item], _) => self.list_push(list, item),
            (Load | Get, _, Some(place)) => self.read(place, operands),
            (New | Local, &[Atom::Symbol(Symbol::Shape(shape)), ref given @ ..], _) => self.record(op, shape, given),
            (Same, &[a, b], _) => self.same(a, b),
            (Run, &[frames], _) => {
                let frames = self.boxed_operand(frames);
                self.helper_that_can_trap(Helper::Run, &[frames])
            }
            (Call, [Atom::Symbol(head), arguments @ ..], _) => self.call(*head, arguments),
            (ToStr, &[value], _) => self.read_as_text(value),
            (ListNew, [], _) => self.helper_that_can_trap(Helper::ListNew, &[]),
            (Concat, &[left, right], _) => self.concat(left, right),
            (ListInsert | ListRemove, &[list, index, ref item @ ..], _) => {
                let mut words = vec![self.boxed_operand(list), self.operand_as(index, Type::INT)];
                words.extend(item.iter().map(|&item| self.boxed_operand(item)));
                let done = match op {
                    ListInsert => self.helper_that_can_trap(Helper::ListInsert, &words),
                    _ => self.helper(Helper::ListRemove, &words),
                };
                self.unbox(done, Type::BOOL)
            }
            _ => {
                self.action(op, operands, place);
                self.zero(Repr::Unit)
            }
        }
    }

    /// An operation that gives `unit`.
    fn action(&mut self, op: Op, operands: &[Atom], place: Option<Place>) {
        match (op, operands, place) {
            (Op::Store | Op::Set, _, Some(place)) => self.write(place, operands),
            (Op::ListPut, &[list, index, item, Atom::Symbol(Symbol::Type(old))], _) => {
                self.list_put(list, index, item, old)
            }
            (Op::Retain | Op::Release, &[value], _) => {
                if self.type_of(value).is_counted() {
                    let boxed = self.boxed_operand(value);
                    self.count(boxed, self.type_of(value), if op == Op::Retain { 1 } else { -1 });
                }
            }
            (Op::Print, &[value], _) => {
                let boxed = self.boxed_operand(value);
                self.helper(Helper::Print, &[boxed]);
                self.drop_temporary(value, boxed);
                self.leave_if_trapped();
            }
            (Op::ListClear, &[list], _) => {
                let list = self.boxed_operand(list);
                self.helper(Helper::ListClear, &[list]);
            }
            (Op::Poll, [], _) => {
                let is_stopping = self.is_stopping();
                self.trap_if(is_stopping, |this| this.helper(Helper::OverLimit, &[]));
            }
            _ => unreachable!("verified: {op:?} may not stand in flat IR with these operands"),
        }
    }

    fn is_stopping(&mut self) -> E::Value {
        let limit = self.e.load_shared(self.store, offset(store::STACK_LIMIT));
        self.compare_word(Comparison::Eq, limit, store::INTERRUPTED)
    }

    fn cast(&mut self, value: Atom, typ: Type) -> E::Value {
        let fits = self.is(value, typ);
        let fails = self.e.unary(Unary::Not, fits);
        self.trap_if(fails, |this| {
            let boxed = this.boxed_operand(value);
            let nothing = this.helper(Helper::FailedCast, &[boxed]);
            this.drop_temporary(value, boxed);
            nothing
        });
        self.operand_as(value, typ)
    }

    fn read_as_text(&mut self, value: Atom) -> E::Value {
        let boxed = self.boxed_operand(value);
        let convert = |this: &mut Self| this.helper_that_can_trap(Helper::ToStr, &[boxed]);
        if !self.type_of(value).overlaps(Type::STR) {
            return convert(self);
        }
        let is_text = self.is(value, Type::STR);
        self.choose((is_text, super::Ty::Word), |_| boxed, convert)
    }

    fn call(&mut self, head: Symbol, arguments: &[Atom]) -> E::Value {
        match head {
            Symbol::Func(id) => {
                let params = &self.scope.symbols.funcs[id].signature.params;
                let mut values: Values<E> = smallvec::smallvec![self.store];
                values.extend(arguments.iter().zip(params).map(|(&argument, &typ)| self.operand_as(argument, typ)));
                let result = self.e.call(id, &values);
                self.leave_if_trapped();
                result
            }
            Symbol::Extern(id) => self.call_extern(id, arguments),
            _ => unreachable!("verified: a callee"),
        }
    }

    /// Puts the operands' boxes in an array. Gives its address, and the boxes.
    pub(super) fn lay_out(&mut self, operands: &[Atom]) -> (E::Value, Values<E>) {
        let array = self.stack.expect("the prologue has made room");
        let boxes: Values<E> = operands.iter().map(|&operand| self.boxed_operand(operand)).collect();
        for (index, &boxed) in boxes.iter().enumerate() {
            self.e.store(Region::Runtime, boxed, array, offset(index));
        }
        (array, boxes)
    }

    fn call_extern(&mut self, id: ExternId, arguments: &[Atom]) -> E::Value {
        let declared = &self.scope.symbols.externs[id];
        let (array, boxes) = self.lay_out(arguments);
        let words = [self.word(id.index() as u64), array, self.word(arguments.len() as u64)];
        let boxed = self.helper(Helper::CallExtern, &words);
        arguments.iter().zip(boxes).for_each(|(&argument, boxed)| self.drop_temporary(argument, boxed));
        // Whatever effects it declares, the host may fail, or give a result of the wrong type.
        self.leave_if_trapped();
        let result = self.unbox(boxed, declared.signature.result);
        if declared.signature.result.repr() == Repr::Int {
            self.count(boxed, declared.signature.result, -1);
        }
        result
    }
}
