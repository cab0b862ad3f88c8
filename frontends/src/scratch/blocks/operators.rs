//! Arithmetic and logic.

use anyhow::Result;
use irtool_ir::{Arg, Op};

use super::In::{self, *};
use super::{Block, Body};
use crate::scratch::lower::Script;
use crate::scratch::project::Node;

const NUMBERS: &[In] = &[Num("NUM1"), Num("NUM2")];
const NUMBER: &[In] = &[Num("NUM")];
const TRUTHS: &[In] = &[Bool("OPERAND1"), Bool("OPERAND2")];

pub fn all() -> Vec<Block> {
    vec![
        Block::new("operator_add", NUMBERS, Body::Op(Op::Add)),
        Block::new("operator_subtract", NUMBERS, Body::Op(Op::Sub)),
        Block::new("operator_multiply", NUMBERS, Body::Op(Op::Mul)),
        Block::new("operator_divide", NUMBERS, Body::Op(Op::Div)),
        Block::new("operator_mod", NUMBERS, Body::Prelude),
        Block::new("operator_round", NUMBER, Body::Op(Op::Round)),
        Block::new("operator_and", TRUTHS, Body::Op(Op::And)),
        Block::new("operator_or", TRUTHS, Body::Op(Op::Or)),
        Block::new("operator_not", &[Bool("OPERAND")], Body::Op(Op::Not)),
        Block::new("operator_mathop", NUMBER, Body::Lowered(mathop)),
    ]
}

fn mathop(script: &mut Script<'_, '_>, node: &Node, input: &[Arg]) -> Result<Arg> {
    Ok(match script.choice(node, "OPERATOR")?.to_lowercase().as_str() {
        "abs" => script.b.op(Op::Abs, input),
        "floor" => script.b.op(Op::Floor, input),
        "ceiling" => script.b.op(Op::Ceil, input),
        "sqrt" => script.b.op(Op::Sqrt, input),
        "e ^" => script.call("scratch_exp", input),
        "10 ^" => script.call("scratch_exp10", input),
        name @ ("sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "ln" | "log") => {
            script.call(&format!("scratch_{name}"), input)
        }
        _ => 0.0.into(),
    })
}
