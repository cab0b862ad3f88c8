//! Random numbers, the functions of mathematics, and the slow paths of the operators on text.

use irtool_runtime::{Value, cast, text};

use super::In::{self, *};
use super::{Cares, Primitive};
use crate::values::{compare, degrees, looks_whole, number, radians, truth};

const NUMBERS: &[In] = &[Num("NUM1"), Num("NUM2")];
const NUMBER: &[In] = &[Num("NUM")];
const BOUNDS: &[In] = &[Any("FROM", Cares::empty()), Any("TO", Cares::empty())];

pub fn all() -> Vec<Primitive> {
    vec![
        // Only stored files of version 0.1.0 call this.
        Primitive::typed("scratch_modulo", NUMBERS, |dividend: f64, divisor: f64| {
            let rest = dividend % divisor;
            if rest / divisor < 0.0 { rest + divisor } else { rest }
        }),
        Primitive::part("scratch_read_truth", truth),
        Primitive::host("operator_random", BOUNDS, |world, a| {
            let (from, to) = (number(&a[0]), number(&a[1]));
            let (low, high) = if from <= to { (from, to) } else { (to, from) };
            match a.iter().all(looks_whole) {
                _ if low == high => low,
                true => low + (world.random() * (high + 1.0 - low)).floor(),
                false => world.random() * (high - low) + low,
            }
        }),
        Primitive::typed("scratch_sin", NUMBER, |angle: f64| ten_decimals(radians(angle).sin())),
        Primitive::typed("scratch_cos", NUMBER, |angle: f64| ten_decimals(radians(angle).cos())),
        Primitive::typed("scratch_tan", NUMBER, |angle: f64| match angle % 360.0 {
            90.0 | -270.0 => f64::INFINITY,
            -90.0 | 270.0 => f64::NEG_INFINITY,
            angle => ten_decimals(radians(angle).tan()),
        }),
        Primitive::typed("scratch_asin", NUMBER, |x: f64| degrees(x.asin())),
        Primitive::typed("scratch_acos", NUMBER, |x: f64| degrees(x.acos())),
        Primitive::typed("scratch_atan", NUMBER, |x: f64| degrees(x.atan())),
        Primitive::typed("scratch_ln", NUMBER, f64::ln),
        Primitive::typed("scratch_log", NUMBER, |x: f64| x.ln() / std::f64::consts::LN_10),
        Primitive::typed("scratch_exp", NUMBER, f64::exp),
        Primitive::typed("scratch_exp10", NUMBER, |x: f64| 10_f64.powf(x)),
        Primitive::typed("operator_contains", &[Text("STRING1"), Text("STRING2")], text::contains_caseless),
        Primitive::part("scratch_count_letters", |value: &Value| cast::with_text(value, <[u16]>::len) as i32),
        Primitive::part("scratch_digit", digit),
        Primitive::part("scratch_compare", |left: &Value, right: &Value| compare(left, right) as i32),
    ]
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

/// The digit of a natural number at an index from 0, or -1 if it has none there.
fn digit(number: i64, index: i64) -> i32 {
    let mut buffer = itoa::Buffer::new();
    let letter = usize::try_from(index).ok().and_then(|index| buffer.format(number).as_bytes().get(index));
    letter.map_or(-1, |letter| i32::from(letter - b'0'))
}
