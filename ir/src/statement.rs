//! Statements and their operands.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{BlockId, ExternId, FieldId, FuncId, GlobalId, Op, ShapeId, SlotId, SsaId, TextId, Traits, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Const {
    Unit,
    Bool(bool),
    Int(i64),
    /// The bits of a double, so that NaN equals itself and -0 does not equal 0. See [`Const::num`].
    Num(#[serde(with = "crate::serial::double")] u64),
    Str(TextId),
}

impl Const {
    pub fn num(value: f64) -> Const {
        Const::Num(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    pub fn typ(self) -> Type {
        match self {
            Const::Unit => Type::UNIT,
            Const::Bool(false) => Type::FALSE,
            Const::Bool(true) => Type::TRUE,
            Const::Int(value) => Type::of_int(value),
            Const::Num(bits) => Type::of_num(f64::from_bits(bits)),
            Const::Str(_) if self == Const::empty_text() => Type::EMPTY,
            Const::Str(_) => Type::TEXT,
        }
    }

    /// The empty string, which is the first text of every module.
    pub fn empty_text() -> Const {
        Const::Str(cranelift_entity::EntityRef::new(0))
    }

    /// The value of a singleton type.
    pub fn sole_value_of(typ: Type) -> Option<Const> {
        [Const::Unit, Const::Bool(false), Const::Bool(true), Const::num(f64::NAN), Const::empty_text()]
            .into_iter()
            .find(|c| c.typ() == typ)
    }
}

/// An operand that names a declaration or a type, and is not a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol {
    Func(FuncId),
    Extern(ExternId),
    Global(GlobalId),
    Shape(ShapeId),
    Field(FieldId),
    Slot(SlotId),
    Type(Type),
}

/// An operand. It computes nothing, so expressions do not nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    Value(SsaId),
    Const(Const),
    Symbol(Symbol),
}

impl Atom {
    pub const UNIT: Atom = Atom::Const(Const::Unit);

    pub fn as_value(self) -> Option<SsaId> {
        if let Atom::Value(value) = self { Some(value) } else { None }
    }

    pub fn as_const(self) -> Option<Const> {
        if let Atom::Const(constant) = self { Some(constant) } else { None }
    }

    pub fn as_int(self) -> Option<i64> {
        if let Atom::Const(Const::Int(integer)) = self { Some(integer) } else { None }
    }

    pub fn as_num(self) -> Option<f64> {
        if let Atom::Const(Const::Num(bits)) = self { Some(f64::from_bits(bits)) } else { None }
    }

    /// The value of an integer constant, or of a double constant that is whole, is not -0 and is below 2^53.
    pub fn as_whole(self) -> Option<i64> {
        let of_double = |number: f64| {
            let whole = number as i64;
            ((whole as f64).to_bits() == number.to_bits() && whole.unsigned_abs() < 1 << 53).then_some(whole)
        };
        self.as_int().or_else(|| of_double(self.as_num()?))
    }

    pub fn as_symbol(self) -> Option<Symbol> {
        if let Atom::Symbol(symbol) = self { Some(symbol) } else { None }
    }
}

macro_rules! atoms_from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Atom {
            fn from(source: $source) -> Atom {
                $convert(source)
            }
        }
    )*};
}

atoms_from! {
    SsaId => Atom::Value,
    Const => Atom::Const,
    Symbol => Atom::Symbol,
    bool => |value| Atom::Const(Const::Bool(value)),
    i64 => |value| Atom::Const(Const::Int(value)),
    f64 => |value| Atom::Const(Const::num(value)),
    TextId => |id| Atom::Const(Const::Str(id)),
    FuncId => |id| Atom::Symbol(Symbol::Func(id)),
    ExternId => |id| Atom::Symbol(Symbol::Extern(id)),
    GlobalId => |id| Atom::Symbol(Symbol::Global(id)),
    ShapeId => |id| Atom::Symbol(Symbol::Shape(id)),
    FieldId => |id| Atom::Symbol(Symbol::Field(id)),
    SlotId => |id| Atom::Symbol(Symbol::Slot(id)),
    Type => |typ| Atom::Symbol(Symbol::Type(typ)),
}

/// A definition of an SSA value. Every operation, call and phi is the right-hand side of one.
#[derive(Clone, Debug, PartialEq)]
pub struct SSADef {
    pub id: SsaId,
    pub typ: Type,
    pub rhs: Rhs,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Rhs {
    /// An operation of the table, calls included.
    Op(Op, SmallVec<[Atom; 3]>),
    /// Selects the input of the predecessor that control came from. The phis of a block are evaluated simultaneously.
    Phi(Vec<(BlockId, Atom)>),
}

impl Rhs {
    pub fn op(op: Op, operands: &[Atom]) -> Rhs {
        Rhs::Op(op, operands.into())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Def(SSADef),
    Assign(SlotId, Atom),
    Jump(BlockId),
    /// Goes to the first block if the condition is true, else to the second.
    Branch(Atom, [BlockId; 2]),
    /// Goes to the target at the operand's index, or to the last target if the index is out of range.
    Switch(Atom, Vec<BlockId>),
    Return(Atom),
    /// Ends the run with this message.
    Trap(Atom),
}

impl Statement {
    pub fn as_def(&self) -> Option<&SSADef> {
        if let Statement::Def(def) = self { Some(def) } else { None }
    }

    pub fn as_op(&self) -> Option<(Op, &[Atom])> {
        if let Rhs::Op(op, operands) = &self.as_def()?.rhs { Some((*op, operands)) } else { None }
    }

    pub fn as_phi(&self) -> Option<&[(BlockId, Atom)]> {
        if let Rhs::Phi(inputs) = &self.as_def()?.rhs { Some(inputs) } else { None }
    }

    /// If the statement calls a function of the module, the callee and the arguments.
    pub fn as_call(&self) -> Option<(FuncId, &[Atom])> {
        match self.as_op()? {
            (Op::Call, [Atom::Symbol(Symbol::Func(callee)), arguments @ ..]) => Some((*callee, arguments)),
            _ => None,
        }
    }

    /// If the statement is a `spawn`, the function that it starts as a task, and the arguments.
    pub fn as_spawn(&self) -> Option<(FuncId, &[Atom])> {
        match self.as_op()? {
            (Op::Spawn, [Atom::Symbol(Symbol::Func(callee)), arguments @ ..]) => Some((*callee, arguments)),
            _ => None,
        }
    }

    /// The function of the module that the statement calls, spawns or otherwise names.
    pub fn named_function(&self) -> Option<FuncId> {
        if let (_, [Atom::Symbol(Symbol::Func(function)), ..]) = self.as_op()? { Some(*function) } else { None }
    }

    /// Whether this is a definition whose operation has all of these traits.
    pub fn is(&self, traits: Traits) -> bool {
        self.as_op().is_some_and(|(op, _)| op.is(traits))
    }

    pub fn is_phi(&self) -> bool {
        self.as_phi().is_some()
    }

    pub fn is_terminator(&self) -> bool {
        !matches!(self, Statement::Def(_) | Statement::Assign(..))
    }

    pub fn operands(&self) -> impl Iterator<Item = Atom> {
        use Statement::*;
        let (plain, inputs): (&[Atom], &[(BlockId, Atom)]) = match self {
            Def(SSADef { rhs: Rhs::Op(_, operands), .. }) => (operands, &[]),
            Def(SSADef { rhs: Rhs::Phi(inputs), .. }) => (&[], inputs),
            Assign(_, atom) | Branch(atom, _) | Switch(atom, _) | Return(atom) | Trap(atom) => {
                (std::slice::from_ref(atom), &[])
            }
            Jump(_) => (&[], &[]),
        };
        plain.iter().copied().chain(inputs.iter().map(|input| input.1))
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Atom> {
        use Statement::*;
        let (plain, inputs): (&mut [Atom], &mut [(BlockId, Atom)]) = match self {
            Def(SSADef { rhs: Rhs::Op(_, operands), .. }) => (operands, &mut []),
            Def(SSADef { rhs: Rhs::Phi(inputs), .. }) => (&mut [], inputs),
            Assign(_, atom) | Branch(atom, _) | Switch(atom, _) | Return(atom) | Trap(atom) => {
                (std::slice::from_mut(atom), &mut [])
            }
            Jump(_) => (&mut [], &mut []),
        };
        plain.iter_mut().chain(inputs.iter_mut().map(|input| &mut input.1))
    }

    /// The SSA values among the operands.
    pub fn uses(&self) -> impl Iterator<Item = SsaId> {
        self.operands().filter_map(Atom::as_value)
    }

    pub fn targets(&self) -> &[BlockId] {
        match self {
            Statement::Jump(target) => std::slice::from_ref(target),
            Statement::Branch(_, targets) => targets,
            Statement::Switch(_, targets) => targets,
            _ => &[],
        }
    }

    pub fn targets_mut(&mut self) -> &mut [BlockId] {
        match self {
            Statement::Jump(target) => std::slice::from_mut(target),
            Statement::Branch(_, targets) => targets,
            Statement::Switch(_, targets) => targets,
            _ => &mut [],
        }
    }

    /// The blocks that the statement names: a terminator's targets, or a phi's predecessors.
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.targets().iter().copied().chain(self.as_phi().into_iter().flatten().map(|input| input.0))
    }

    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let (targets, inputs): (&mut [BlockId], &mut [(BlockId, Atom)]) = match self {
            Statement::Def(SSADef { rhs: Rhs::Phi(inputs), .. }) => (&mut [], inputs),
            other => (other.targets_mut(), &mut []),
        };
        targets.iter_mut().chain(inputs.iter_mut().map(|input| &mut input.0))
    }

    /// The target that a branch or a switch takes when its operand is `constant`.
    pub fn target_for(&self, constant: Const) -> Option<BlockId> {
        match (self, constant) {
            (Statement::Branch(_, targets), Const::Bool(condition)) => Some(targets[usize::from(!condition)]),
            (Statement::Switch(_, targets), Const::Int(index)) => {
                usize::try_from(index).ok().and_then(|index| targets.get(index)).or(targets.last()).copied()
            }
            _ => None,
        }
    }
}
