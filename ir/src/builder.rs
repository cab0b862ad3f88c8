//! Makes modules by calls. The text parser and the front ends are its clients, and what it gives is verified.

use crate::{
    Atom, BlockId, Diagnostics, FuncId, Function, HostSection, LocId, Location, Module, Op, Position, Rhs, SSADef,
    Scope, Signature, Site, SlotId, SsaId, Statement, Symbol, Symbols, Type, verify,
};

/// Declare things first and define functions later, in any order, so that they can refer to each other.
#[derive(Default)]
pub struct ModuleBuilder {
    module: Module,
}

impl ModuleBuilder {
    pub fn new() -> ModuleBuilder {
        ModuleBuilder::default()
    }

    /// For declaring globals, shapes, externs and texts.
    pub fn symbols(&mut self) -> &mut Symbols {
        &mut self.module.symbols
    }

    pub fn declare_function(&mut self, name: &str, signature: Signature) -> FuncId {
        self.symbols().add_function(name, signature)
    }

    /// Starts the body of a declared function, at its entry block.
    pub fn define(&mut self, id: FuncId) -> FunctionBuilder<'_> {
        let function = Function::new(id, &self.module.symbols.funcs[id].signature.params);
        FunctionBuilder { block: function.entry(), function, module: self, location: None }
    }

    pub fn add_entry(&mut self, id: FuncId) {
        self.module.entries.push(id);
    }

    pub fn set_host(&mut self, host: HostSection) {
        self.module.host = Some(host);
    }

    pub fn set_flat(&mut self) {
        self.module.flat = true;
    }

    /// Gives a verified module, or every broken rule.
    pub fn finish(self) -> Result<Module, Diagnostics> {
        verify(&self.module).map(|()| self.module)
    }
}

/// Appends statements to the current block of one function.
pub struct FunctionBuilder<'m> {
    module: &'m mut ModuleBuilder,
    function: Function,
    block: BlockId,
    location: Option<LocId>,
}

impl FunctionBuilder<'_> {
    pub fn symbols(&mut self) -> &mut Symbols {
        self.module.symbols()
    }

    /// What has been built so far.
    pub fn function(&self) -> &Function {
        &self.function
    }

    pub fn param(&self, index: usize) -> SsaId {
        self.function.params()[index]
    }

    /// An id to use now and define later, with [`FunctionBuilder::push`].
    pub fn reserve_value(&mut self) -> SsaId {
        self.function.reserve_value()
    }

    pub fn name(&mut self, value: SsaId, name: &str) {
        self.function.set_name(value, name);
    }

    pub fn slot(&mut self, name: &str, typ: Type) -> SlotId {
        self.function.add_slot(name, typ)
    }

    /// A block to jump to now and fill later. It takes its place in the function when it is first entered.
    pub fn block(&mut self, label: &str) -> BlockId {
        self.function.reserve_block(Some(label))
    }

    pub fn enter(&mut self, block: BlockId) {
        if !self.function.has_block(block) {
            self.function.place_block(block, None);
        }
        self.block = block;
    }

    pub fn label_current(&mut self, label: &str) {
        self.function.set_label(self.block, label);
    }

    pub fn mark_current_cold(&mut self) {
        self.function.set_cold(self.block, true);
    }

    /// Says where the next statements come from, and gives the previous answer for [`FunctionBuilder::restore`].
    pub fn locate(&mut self, site: Site) -> Option<LocId> {
        let location = Location { function: Some(self.function.id), site, inlined_at: None };
        let id = self.symbols().locations.push(location);
        self.location.replace(id)
    }

    pub fn restore(&mut self, location: Option<LocId>) {
        self.location = location;
    }

    pub fn push(&mut self, statement: Statement) {
        let id = self.function.insert(Position::End(self.block), statement);
        self.function.set_location(id, self.location);
    }

    /// Defines a value of a stated type.
    pub fn def(&mut self, typ: Type, rhs: Rhs) -> Atom {
        let id = self.reserve_value();
        self.push(Statement::Def(SSADef { id, typ, rhs }));
        id.into()
    }

    /// Defines a value of the type that the operation gives.
    pub fn op(&mut self, op: Op, operands: &[Atom]) -> Atom {
        let scope = Scope { symbols: &self.module.module.symbols, function: &self.function };
        self.def(scope.result_type(op, operands, Type::ANY), Rhs::op(op, operands))
    }

    pub fn call(&mut self, callee: Symbol, arguments: &[Atom]) -> Atom {
        self.op(Op::Call, &[&[callee.into()], arguments].concat())
    }

    pub fn assign(&mut self, slot: SlotId, value: Atom) {
        self.push(Statement::Assign(slot, value));
    }

    pub fn jump(&mut self, target: BlockId) {
        self.push(Statement::Jump(target));
    }

    pub fn branch(&mut self, condition: Atom, if_true: BlockId, if_false: BlockId) {
        self.push(Statement::Branch(condition, [if_true, if_false]));
    }

    pub fn ret(&mut self, value: Atom) {
        self.push(Statement::Return(value));
    }

    /// Adds the body to the module.
    pub fn finish(self) {
        self.module.module.bodies.insert(self.function);
    }
}
