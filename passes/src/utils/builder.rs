//! Building the small functions that a pass adds to a module.

use irtool_ir::{Atom, BlockId, FuncId, Function, Module, Op, Position, Scope, Signature, Statement, Symbols, Type};

/// Appends statements to the current block of a new function. They have no locations, so no backtrace shows them.
///
/// ```
/// use irtool_ir::{Module, Op, Signature, Type, verify};
/// use irtool_passes::utils::FunctionBuilder;
///
/// let mut module = Module::default();
/// let mut builder = FunctionBuilder::new(&mut module, "twice", Signature::new([Type::INT], Type::INT));
/// let x = builder.params()[0];
/// let sum = builder.op(Op::Add, &[x, x]);
/// builder.finish_returning(sum);
/// verify(&module)?;
/// # Ok::<(), irtool_ir::Diagnostics>(())
/// ```
pub struct FunctionBuilder<'a> {
    pub module: &'a mut Module,
    function: Function,
    block: BlockId,
}

impl<'a> FunctionBuilder<'a> {
    pub fn new(module: &'a mut Module, name: &str, signature: Signature) -> FunctionBuilder<'a> {
        let function = Function::new(module.symbols.funcs.next_key(), &signature.params);
        module.symbols.add_function(name, signature);
        FunctionBuilder { module, block: function.entry(), function }
    }

    /// Starts a function that is marked `inline`, and so is inlined wherever it is called.
    pub fn primitive(module: &'a mut Module, name: &str, signature: Signature) -> FunctionBuilder<'a> {
        let builder = FunctionBuilder::new(module, name, signature);
        builder.module.symbols.funcs[builder.function.id].inline = true;
        builder
    }

    pub fn params(&self) -> Vec<Atom> {
        self.function.params().iter().map(|&param| param.into()).collect()
    }

    /// Appends an operation, with the narrowest type that its operands allow.
    pub fn op(&mut self, op: Op, operands: &[Atom]) -> Atom {
        let typ =
            Scope { symbols: &self.module.symbols, function: &self.function }.result_type(op, operands, Type::ANY);
        self.op_as(typ, op, operands)
    }

    /// Appends an operation with a given type, as a cast needs.
    pub fn op_as(&mut self, typ: Type, op: Op, operands: &[Atom]) -> Atom {
        self.function.insert_op(Position::End(self.block), typ, op, operands)
    }

    /// The function, and the place where the next statement would go.
    pub fn end(&mut self) -> (&mut Function, &mut Symbols, Position) {
        (&mut self.function, &mut self.module.symbols, Position::End(self.block))
    }

    /// Adds an empty block, which does not become the current one.
    pub fn block(&mut self) -> BlockId {
        self.function.add_block_at_end()
    }

    /// Makes a block the current one.
    pub fn enter(&mut self, block: BlockId) {
        self.block = block;
    }

    pub fn terminate(&mut self, terminator: Statement) {
        self.function.insert(Position::End(self.block), terminator);
    }

    /// Adds a cold block that only traps.
    pub fn trap(&mut self, message: &str) -> BlockId {
        let (block, message) = (self.block(), self.module.symbols.intern_str(message));
        self.function.set_cold(block, true);
        self.function.insert(Position::End(block), Statement::Trap(message.into()));
        block
    }

    /// Branches to `otherwise` unless the condition holds. The block in which it holds becomes the current one.
    pub fn when(&mut self, condition: Atom, otherwise: BlockId) {
        let next = self.block();
        self.terminate(Statement::Branch(condition, [next, otherwise]));
        self.enter(next);
    }

    /// Branches to `otherwise` unless the value has a type, and returns the value narrowed to that type.
    pub fn narrow(&mut self, value: Atom, typ: Type, otherwise: BlockId) -> Atom {
        let fits = self.op(Op::Is, &[value, typ.into()]);
        self.when(fits, otherwise);
        self.op_as(typ, Op::Assume, &[value])
    }

    /// Adds the function to the module. Every block must have its terminator.
    pub fn finish(self) -> FuncId {
        let id = self.function.id;
        self.module.bodies.insert(self.function);
        id
    }

    /// Ends the current block with a `return`, and finishes.
    pub fn finish_returning(mut self, result: Atom) -> FuncId {
        self.terminate(Statement::Return(result));
        self.finish()
    }
}
