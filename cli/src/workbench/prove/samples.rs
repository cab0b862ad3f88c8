//! Concrete values: the awkward ones that are tried before the solver, and the simplification of a counterexample.

use irtool_ir::text::Name;
use irtool_ir::{Symbols, Type};
use irtool_runtime::{Value, View};

/// The values at which rewrites tend to go wrong, with the simplest of each class first.
pub fn awkward_values(typ: Type) -> Vec<Value> {
    let small = Type::WHOLE_LIMIT as i64;
    let integers =
        [0, 1, -1, 2, -2, 3, 4, -7, 64, i64::MAX, i64::MIN, small - 1, small, -small, -small - 1, (1 << 53) + 1];
    let large = [Type::WHOLE_LIMIT - 1.0, Type::WHOLE_LIMIT, 2_f64.powi(53), 2_f64.powi(63), f64::MAX];
    let magnitudes = [0.0, 1.0, f64::INFINITY, 0.5, 3.0, 2.5, 4.0, 0.1, 0.5_f64.next_down(), 5e-324].into_iter();
    let doubles = magnitudes.chain(large).flat_map(|size| [size, -size]).chain([f64::NAN]);
    let texts = ["", "a", "12", " ", "longer than a key"];

    let mut values = Vec::from(integers.map(Value::from));
    values.extend(doubles.map(Value::from));
    values.extend([false.into(), true.into(), Value::UNIT]);
    values.extend(texts.map(Value::from));
    values.push(Value::list(Vec::new()));
    values.retain(|value| value.has_type(typ));
    values
}

/// At most `count` ways to choose a value from each pool. They are all the ways if there are no more, and otherwise the
/// same random ones each time.
pub fn choices(pools: &[Vec<Value>], count: usize) -> impl Iterator<Item = Vec<Value>> {
    let total = pools.iter().fold(1_usize, |total, pool| total.saturating_mul(pool.len()));
    let mut random = fastrand::Rng::with_seed(0);
    (0..total.min(count)).map(move |number| {
        let mut digits = number;
        let mut choose = |pool: &Vec<Value>| {
            let index = if total <= count { digits % pool.len() } else { random.usize(..pool.len()) };
            digits /= pool.len();
            pool[index].clone()
        };
        pools.iter().map(&mut choose).collect()
    })
}

/// Replaces each value with the earliest one of its pool for which the values still fail.
pub fn simplify(values: &mut [Value], pools: &[Vec<Value>], fails: impl Fn(&[Value]) -> bool) {
    for (index, pool) in pools.iter().enumerate() {
        let original = values[index].clone();
        for candidate in pool.iter().chain([&original]) {
            values[index] = candidate.clone();
            if show(candidate) == show(&original) || fails(values) {
                break;
            }
        }
    }
}

/// A value as the IR spells it, so that no two constants look alike.
pub fn show(value: &Value) -> String {
    show_within(value, 2, None)
}

/// As [`show`], with the name of a record's shape.
pub fn show_in(value: &Value, symbols: &Symbols) -> String {
    show_within(value, 2, Some(symbols))
}

/// The depth is bounded, because a list may contain itself.
fn show_within(value: &Value, depth: u32, symbols: Option<&Symbols>) -> String {
    match (value.view(), symbols) {
        (View::List(_), _) if depth == 0 => "a list".to_owned(),
        (View::List(list), _) => {
            let items: Vec<String> = list.to_vec().iter().map(|item| show_within(item, depth - 1, symbols)).collect();
            format!("[{}]", items.join(", "))
        }
        (View::Record(record), Some(symbols)) => format!("a {}", Name('@', &symbols.shapes[record.shape()].name)),
        _ => {
            let mut texts = Symbols::default();
            value.to_const(&mut texts).map_or("a record".to_owned(), |constant| texts.show_const(constant).to_string())
        }
    }
}
