//! Arithmetic and logic.

use anyhow::Result;
use irtool_ir::{Arg, Op};
use irtool_runtime::cast;

use super::In::{self, *};
use super::{Block, Body};
use crate::scratch::lower::{Cares, Script};
use crate::scratch::project::Node;
use crate::scratch::values::{degrees, looks_whole, number, radians, truth};

const NUMBERS: &[In] = &[Num("NUM1"), Num("NUM2")];
const NUMBER: &[In] = &[Num("NUM")];
const TRUTHS: &[In] = &[Bool("OPERAND1"), Bool("OPERAND2")];
const BOUNDS: &[In] = &[Any("FROM", Cares::empty()), Any("TO", Cares::empty())];

pub fn all() -> Vec<Block> {
    vec![
        Block::new("operator_add", NUMBERS, Body::Op(Op::Add)),
        Block::new("operator_subtract", NUMBERS, Body::Op(Op::Sub)),
        Block::new("operator_multiply", NUMBERS, Body::Op(Op::Mul)),
        Block::new("operator_divide", NUMBERS, Body::Op(Op::Div)),
        Block::new("operator_mod", NUMBERS, Body::Prelude),
        // Only stored files of version 0.1.0 call this.
        Block::typed("scratch_modulo", NUMBERS, |dividend: f64, divisor: f64| {
            let rest = dividend % divisor;
            if rest / divisor < 0.0 { rest + divisor } else { rest }
        }),
        Block::new("operator_round", NUMBER, Body::Op(Op::Round)),
        Block::new("operator_and", TRUTHS, Body::Op(Op::And)),
        Block::new("operator_or", TRUTHS, Body::Op(Op::Or)),
        Block::new("operator_not", &[Bool("OPERAND")], Body::Op(Op::Not)),
        Block::part("scratch_read_truth", truth),
        Block::host("operator_random", BOUNDS, |world, a| {
            let (from, to) = (number(&a[0]), number(&a[1]));
            let (low, high) = if from <= to { (from, to) } else { (to, from) };
            match a.iter().all(looks_whole) {
                _ if low == high => low,
                true => low + (world.random() * (high + 1.0 - low)).floor(),
                false => world.random() * (high - low) + low,
            }
        }),
        Block::new("operator_mathop", NUMBER, Body::Lowered(mathop)),
        Block::typed("scratch_sin", NUMBER, |angle: f64| ten_decimals(radians(angle).sin())),
        Block::typed("scratch_cos", NUMBER, |angle: f64| ten_decimals(radians(angle).cos())),
        Block::typed("scratch_tan", NUMBER, |angle: f64| match angle % 360.0 {
            90.0 | -270.0 => f64::INFINITY,
            -90.0 | 270.0 => f64::NEG_INFINITY,
            angle => ten_decimals(radians(angle).tan()),
        }),
        Block::typed("scratch_asin", NUMBER, |x: f64| degrees(x.asin())),
        Block::typed("scratch_acos", NUMBER, |x: f64| degrees(x.acos())),
        Block::typed("scratch_atan", NUMBER, |x: f64| degrees(x.atan())),
        Block::typed("scratch_ln", NUMBER, f64::ln),
        Block::typed("scratch_log", NUMBER, |x: f64| x.ln() / std::f64::consts::LN_10),
        Block::typed("scratch_exp", NUMBER, f64::exp),
        Block::typed("scratch_exp10", NUMBER, |x: f64| 10_f64.powf(x)),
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

/// The number that `toFixed(10)` would spell.
fn ten_decimals(number: f64) -> f64 {
    // Adding zero turns -0 into the 0 that it is spelt as.
    let scaled = (number + 0.0) * 1e10;
    // Away from a tie the product's own rounding cannot matter, and a quotient of exact numbers rounds as parsing does.
    if scaled.abs() < 1e12 && (scaled - scaled.round()).abs() < 0.499 {
        return scaled.round() / 1e10;
    }
    cast::to_fixed(number, 10).parse().unwrap_or(number)
}
