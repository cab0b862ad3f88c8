//! The residual code, which is what the evaluator leaves for run time.
//!
//! A version's blocks are abandoned whenever it is evaluated again, so the code is kept in this light form. Only the
//! blocks that remain reachable are linked into a function.

use cranelift_entity::{EntityRef, PrimaryMap};
use irtool_ir::{Atom, BlockId, Op, Rhs, SSADef, SsaId, Statement, StmtId, Type};

use super::remarks::Event;
use super::unfolding::ContextId;
use crate::rules::Operands;

/// A statement of the source, in the function itself or in one unfolded call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ProgramPoint {
    pub context: ContextId,
    pub id: StmtId,
}

pub struct ResidualBlock {
    /// The point of the source at which the block starts.
    pub start: ProgramPoint,
    /// Each statement, with the point of the source that it comes from.
    pub statements: Vec<(Statement, ProgramPoint)>,
    pub events: Vec<(Event, ProgramPoint)>,
}

pub struct ResidualCode {
    pub blocks: PrimaryMap<BlockId, ResidualBlock>,
    /// The type of each value. The parameters come first.
    types: PrimaryMap<SsaId, Type>,
    param_count: usize,
    /// The statements that have been emitted, and other work of the same worth, that the budget has not been charged
    /// for.
    pub uncharged: usize,
}

impl ResidualCode {
    pub fn new(params: &[Type]) -> ResidualCode {
        let types = params.iter().copied().collect();
        ResidualCode { blocks: PrimaryMap::new(), types, param_count: params.len(), uncharged: 0 }
    }

    pub fn params(&self) -> impl Iterator<Item = SsaId> {
        (0..self.param_count).map(SsaId::new)
    }

    pub fn is_param(&self, value: SsaId) -> bool {
        value.index() < self.param_count
    }

    pub fn add_value(&mut self, typ: Type) -> SsaId {
        self.types.push(typ)
    }

    pub fn add_block(&mut self, start: ProgramPoint) -> BlockId {
        self.blocks.push(ResidualBlock { start, statements: Vec::new(), events: Vec::new() })
    }

    pub fn type_of(&self, atom: Atom) -> Type {
        match atom {
            Atom::Value(value) => self.types[value],
            Atom::Const(constant) => constant.typ(),
            Atom::Symbol(_) => Type::NEVER,
        }
    }
}

impl Operands for ResidualCode {
    fn type_of(&self, atom: Atom) -> Type {
        ResidualCode::type_of(self, atom)
    }
}

/// Appends the residual statements for one point of the source to a block.
pub struct Emitter<'a> {
    pub code: &'a mut ResidualCode,
    pub block: BlockId,
    pub point: ProgramPoint,
}

impl Emitter<'_> {
    /// An emitter that appends to the same block, for another point of the source.
    pub fn at(&mut self, point: ProgramPoint) -> Emitter<'_> {
        Emitter { code: self.code, block: self.block, point }
    }

    pub fn emit(&mut self, statement: Statement) {
        self.code.uncharged += 1;
        self.code.blocks[self.block].statements.push((statement, self.point));
    }

    pub fn op(&mut self, typ: Type, op: Op, operands: &[Atom]) -> SsaId {
        let id = self.code.add_value(typ);
        self.emit(Statement::Def(SSADef { id, typ, rhs: Rhs::op(op, operands) }));
        id
    }

    pub fn record(&mut self, event: Event) {
        self.code.blocks[self.block].events.push((event, self.point));
    }
}
