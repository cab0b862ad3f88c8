//! The table of Bril's operations whose operands and result have fixed types.

use irtool_ir::Op;

use super::values::Values;

pub struct Operation {
    pub operands: &'static [Values],
    pub result: Values,
    pub meaning: Meaning,
}

#[derive(Clone, Copy)]
pub enum Meaning {
    Op(Op),
    /// The operation on the characters' places in their order.
    OnRanks(Op),
    /// A function of the prelude, or an extern.
    Primitive(&'static str),
}

pub fn operation(name: &str) -> Option<Operation> {
    const INT: Values = Values::INT;
    const BOOL: Values = Values::BOOL;
    const FLOAT: Values = Values::FLOAT;
    const CHAR: Values = Values::CHAR;
    let same = |name: &str| Op::named(name).expect("the IR has this operation");
    let (operands, result, meaning): (&[Values], _, _) = match name {
        "add" | "sub" | "mul" | "div" => (&[INT; 2], INT, Meaning::Op(same(name))),
        "eq" | "lt" | "le" | "gt" | "ge" => (&[INT; 2], BOOL, Meaning::Op(same(name))),
        "fadd" | "fsub" | "fmul" | "fdiv" => (&[FLOAT; 2], FLOAT, Meaning::Op(same(&name[1..]))),
        "feq" | "flt" | "fle" | "fgt" | "fge" => (&[FLOAT; 2], BOOL, Meaning::Op(same(&name[1..]))),
        "ceq" | "clt" | "cle" | "cgt" | "cge" => (&[CHAR; 2], BOOL, Meaning::OnRanks(same(&name[1..]))),
        "and" | "or" => (&[BOOL; 2], BOOL, Meaning::Op(same(name))),
        "not" => (&[BOOL], BOOL, Meaning::Op(Op::Not)),
        "char2int" => (&[CHAR], INT, Meaning::Primitive("bril.code")),
        "int2char" => (&[INT], CHAR, Meaning::Primitive("bril.int2char")),
        _ => return None,
    };
    Some(Operation { operands, result, meaning })
}
