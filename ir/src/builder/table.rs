//! Calls through a table of functions.
//!
//! A module is a whole program, so the IR needs no indirect call: a table is a function that switches to direct calls.
//! Every analysis then sees the targets as it sees any callee, and the verifier checks their signatures.

use super::{Arg, Builder, FunctionFlags, Id, Terminator, Ty};
use crate::{Op, Type};

impl Builder {
    /// Defines a function that takes an index and then `params`, and calls the target at that index with them. Any other
    /// index traps. The function has no location, so backtraces leave it out.
    ///
    /// ```
    /// use irtool_ir::{Builder, FunctionFlags, Op, Type};
    ///
    /// let mut builder = Builder::new();
    /// let int = Type::INT.into();
    /// let targets = [Op::Neg, Op::CountOnes].map(|op| {
    ///     let function = builder.function(op.info().name, &[int], int, FunctionFlags::default());
    ///     let mut body = builder.body(function);
    ///     let result = body.op(op, &[body.params()[0].into()]);
    ///     body.ret(result);
    ///     function
    /// });
    /// builder.function_table("unary", &[int], int, &targets);
    /// assert!(builder.finish()?.to_string().contains("call @count_ones("));
    /// # Ok::<(), irtool_ir::Diagnostics>(())
    /// ```
    pub fn function_table(&mut self, name: &str, params: &[Ty], result: Ty, targets: &[Id]) -> Id {
        let place = self.place();
        let function = self.function(name, &[&[Type::INT.into()], params].concat(), result, FunctionFlags::default());
        let cases: Vec<Id> = (0..=targets.len()).map(|_| self.reserve()).collect();
        let mut body = self.body(function);
        let mut arguments = body.params().iter().map(|&param| Arg::from(param));
        // A function whose definition was refused may have no parameter.
        let index = arguments.next().unwrap_or(Arg::Int(0));
        let arguments: Vec<Arg> = arguments.collect();
        body.terminate(Terminator::Switch(index, &cases));
        for (&case, &target) in cases.iter().zip(targets) {
            body.enter(case);
            let value = body.op_as(result, Op::Call, &[&[target.into()], &arguments[..]].concat());
            body.ret(value);
        }
        body.enter_cold(cases[targets.len()]);
        body.trap("the table has no function at this index");
        self.return_to(place);
        function
    }
}
