//! The code that is left for run time, as it is drafted. A draft may be abandoned, so none of it is a function yet.

use cranelift_entity::{EntityRef, PrimaryMap};
use irtool_ir::{Atom, BlockId, Op, Rhs, SSADef, SsaId, Statement, StmtId, Type};

use super::calls::CallId;
use super::report::Note;
use crate::rules::Operands;

/// A statement of the source, in one of the calls that are unfolded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub call: CallId,
    pub id: StmtId,
}

pub struct Draft {
    /// The statement where it starts.
    pub start: Site,
    pub statements: Vec<(Statement, Site)>,
    pub notes: Vec<(Note, Site)>,
}

pub struct Code {
    pub blocks: PrimaryMap<BlockId, Draft>,
    /// The parameters come first.
    types: PrimaryMap<SsaId, Type>,
    params: usize,
    /// How many statements have been drafted, or their worth in work, since the evaluator last paid.
    pub unpaid: usize,
}

impl Code {
    pub fn new(params: &[Type]) -> Code {
        Code { blocks: PrimaryMap::new(), types: params.iter().copied().collect(), params: params.len(), unpaid: 0 }
    }

    pub fn is_param(&self, value: SsaId) -> bool {
        value.index() < self.params
    }

    pub fn add_value(&mut self, typ: Type) -> SsaId {
        self.types.push(typ)
    }

    pub fn add_block(&mut self, start: Site) -> BlockId {
        self.blocks.push(Draft { start, statements: Vec::new(), notes: Vec::new() })
    }

    pub fn type_of(&self, atom: Atom) -> Type {
        match atom {
            Atom::Value(value) => self.types[value],
            Atom::Const(constant) => constant.typ(),
            Atom::Symbol(_) => Type::NEVER,
        }
    }
}

impl Operands for Code {
    fn type_of(&self, atom: Atom) -> Type {
        Code::type_of(self, atom)
    }
}

/// Writes what one statement of the source leaves.
pub struct Pen<'a> {
    pub code: &'a mut Code,
    pub block: BlockId,
    pub site: Site,
}

impl Pen<'_> {
    pub fn write(&mut self, statement: Statement) {
        self.code.unpaid += 1;
        self.code.blocks[self.block].statements.push((statement, self.site));
    }

    pub fn op(&mut self, typ: Type, op: Op, operands: &[Atom]) -> SsaId {
        let id = self.code.add_value(typ);
        self.write(Statement::Def(SSADef { id, typ, rhs: Rhs::op(op, operands) }));
        id
    }

    pub fn note(&mut self, note: Note) {
        self.code.blocks[self.block].notes.push((note, self.site));
    }
}
