//! What each operation on values means. Native code has inline versions of some, which tests hold to these.

use irtool_ir::Op;

use crate::{List, Trap, Value, View, cast, heap};

/// The most UTF-16 units in one string.
pub const MAX_TEXT: usize = 1 << 29;
/// The most items in one list.
pub const MAX_LIST: usize = 1 << 28;

/// Rounds halves up. Adding 0.5 first would round twice, and lose the sign of zero.
pub fn round(number: f64) -> f64 {
    let up = number.ceil();
    if up - 0.5 > number { up - 1.0 } else { up }
}

pub fn to_num(value: &Value, fallback: f64) -> f64 {
    Some(cast::to_num(value)).filter(|number| !number.is_nan()).unwrap_or(fallback)
}

pub fn same(a: &Value, b: &Value) -> bool {
    match (a.view(), b.view()) {
        (View::Num(a), View::Num(b)) => a == b,
        (View::Int(a), View::Int(b)) => a == b,
        (View::Str(a), View::Str(b)) => a == b,
        _ => a.bits() == b.bits(),
    }
}

#[inline]
pub fn concat(left: Value, right: &Value) -> Result<Value, Trap> {
    make_room_for_text(units(&left).len() + units(right).len())?;
    Ok(left.append(units(right)))
}

#[inline]
pub fn make_room_for_text(length: usize) -> Result<(), Trap> {
    if length > MAX_TEXT {
        return Err(Trap::exhausted(format!("a string would be longer than {MAX_TEXT} units")));
    }
    heap::reserve(size_of::<u16>() * length)
}

/// What `print` shows: the value as text, or for a list its items between commas.
pub fn printed(value: &Value) -> Result<Value, Trap> {
    match value.view() {
        View::List(list) => list.with(|items| cast::join(items, &[u16::from(b',')])),
        View::Record(_) => Ok(cast::text_of(value)),
        _ => Ok(value.clone()),
    }
}

pub(crate) fn list_insert(list: List<'_>, index: i64, item: Value) -> Result<bool, Trap> {
    list.edit(|items| {
        if items.len() >= MAX_LIST {
            return Err(too_many_items());
        }
        if items.len() == items.capacity() {
            heap::reserve(size_of_val(&items[..]))?;
        }
        Ok(within(index, items.len() + 1).map(|index| items.insert(index, item)).is_some())
    })
}

pub(crate) fn too_many_items() -> Trap {
    Trap::exhausted(format!("a list would have more than {MAX_LIST} items"))
}

pub(crate) fn list_push(list: List<'_>, item: Value) -> Result<(), Trap> {
    list_insert(list, list.len() as i64, item).map(drop)
}

pub(crate) fn list_remove(list: List<'_>, index: i64) -> bool {
    list.edit(|items| within(index, items.len()).map(|index| items.remove(index))).is_some()
}

/// Replaces an item that is claimed to exist, and gives it.
pub(crate) fn list_put(list: List<'_>, index: i64, item: Value) -> Result<Value, Trap> {
    let old = list.edit(|items| within(index, items.len()).map(|at| std::mem::replace(&mut items[at], item)));
    old.ok_or_else(|| missing_item(index))
}

fn list_get(list: List<'_>, index: i64) -> Option<Value> {
    list.with(|items| within(index, items.len()).map(|at| items[at].clone()))
}

fn missing_item(index: i64) -> Trap {
    Trap::new(format!("the item at index {index} is claimed to exist, and does not"))
}

fn within(index: i64, length: usize) -> Option<usize> {
    usize::try_from(index).ok().filter(|&index| index < length)
}

fn units(value: &Value) -> &[u16] {
    value.as_str().expect("verified: a string")
}

fn int(value: &Value) -> i64 {
    value.as_int().expect("verified: an integer")
}

pub(crate) fn list(value: &Value) -> List<'_> {
    value.as_list().expect("verified: a list")
}

/// Applies an operation to operands of the types that the table asks for, and may take the ones it is given.
///
/// None for the operations that need more than values: those with symbols, claims, control or the host, and those
/// that make or change a list, for which see [`Context::eval`](crate::Context::eval).
pub fn eval(op: Op, operands: &mut [Value]) -> Option<Result<Value, Trap>> {
    use std::mem::take;
    Some(Ok(match (op, operands) {
        (Op::And, [a, b]) => (a.is_true() && b.is_true()).into(),
        (Op::Or, [a, b]) => (a.is_true() || b.is_true()).into(),
        (Op::Below, [a, b]) => ((int(a) as u64) < int(b) as u64).into(),
        (Op::WordKey, [value]) => value.word_key().into(),
        (Op::Select, [a, b, truth]) => take(if truth.is_true() { a } else { b }),
        (Op::Not, [a]) => (!a.is_true()).into(),
        (Op::Same, [a, b]) => same(a, b).into(),
        (Op::Box, [value]) => take(value),
        (Op::ToNum, [value, fallback]) => to_num(value, fallback.as_num()?).into(),
        (Op::ToStr, [value]) => cast::to_str(take(value)),
        (Op::Concat, [left, right]) => return Some(concat(take(left), right)),
        (Op::StrLen, [text]) => (units(text).len() as i64).into(),
        (Op::StrAt, [text, index]) => {
            within(int(index), units(text).len()).map_or(Value::EMPTY, |index| units(text)[index..=index].into())
        }
        (Op::ListLen, [items]) => (list(items).len() as i64).into(),
        (Op::ListGet, [items, index, fallback]) => list_get(list(items), int(index)).unwrap_or_else(|| take(fallback)),
        (Op::ListAt, [items, index]) => {
            return Some(list_get(list(items), int(index)).ok_or_else(|| missing_item(int(index))));
        }
        (_, [a]) => unary(op, a)?,
        (_, [a, b]) => match (a.view(), b.view()) {
            (View::Num(a), View::Num(b)) => compare(op, a, b).or_else(|| on_nums(op, a, b).map(Value::from))?,
            (View::Int(_), View::Int(0)) if matches!(op, Op::Div | Op::Rem) => {
                return Some(Err(Trap::division_by_zero()));
            }
            (View::Int(a), View::Int(b)) => compare(op, a, b).or_else(|| on_ints(op, a, b).map(Value::from))?,
            _ => return None,
        },
        _ => return None,
    }))
}

/// Applies an operation that changes a list, given the operands after that. None for any other operation.
pub(crate) fn edit_list(op: Op, list: List<'_>, operands: &mut [Value]) -> Option<Result<Value, Trap>> {
    use std::mem::take;
    Some(match (op, operands) {
        (Op::ListSet, [index, item]) => {
            Ok(list.edit(|items| within(int(index), items.len()).map(|at| items[at] = take(item))).is_some().into())
        }
        (Op::ListPush, [item]) => list_push(list, take(item)).map(Value::from),
        (Op::ListInsert, [index, item]) => list_insert(list, int(index), take(item)).map(Value::from),
        (Op::ListRemove, [index]) => Ok(list_remove(list, int(index)).into()),
        (Op::ListClear, []) => {
            list.edit(Vec::clear);
            Ok(Value::UNIT)
        }
        _ => return None,
    })
}

fn unary(op: Op, operand: &Value) -> Option<Value> {
    Some(match (op, operand.view()) {
        (Op::Neg, View::Int(a)) => a.wrapping_neg().into(),
        (Op::Neg, View::Num(a)) => (-a).into(),
        (Op::Abs, View::Num(a)) => a.abs().into(),
        (Op::Floor, View::Num(a)) => a.floor().into(),
        (Op::Ceil, View::Num(a)) => a.ceil().into(),
        (Op::Round, View::Num(a)) => round(a).into(),
        (Op::Sqrt, View::Num(a)) => a.sqrt().into(),
        (Op::ToInt, View::Num(a)) => (a as i64).into(),
        _ => return None,
    })
}

fn compare<T: PartialOrd>(op: Op, a: T, b: T) -> Option<Value> {
    let truth = match op {
        Op::Eq => a == b,
        Op::Ne => a != b,
        Op::Lt => a < b,
        Op::Le => a <= b,
        Op::Gt => a > b,
        Op::Ge => a >= b,
        _ => return None,
    };
    Some(truth.into())
}

fn on_nums(op: Op, a: f64, b: f64) -> Option<f64> {
    match op {
        Op::Add => Some(a + b),
        Op::Sub => Some(a - b),
        Op::Mul => Some(a * b),
        Op::Div => Some(a / b),
        Op::Rem => Some(a % b),
        _ => None,
    }
}

fn on_ints(op: Op, a: i64, b: i64) -> Option<i64> {
    match op {
        Op::Add => Some(a.wrapping_add(b)),
        Op::Sub => Some(a.wrapping_sub(b)),
        Op::Mul => Some(a.wrapping_mul(b)),
        Op::Div => Some(a.wrapping_div(b)),
        Op::Rem => Some(a.wrapping_rem(b)),
        Op::BitAnd => Some(a & b),
        Op::ShiftRight => Some(a.wrapping_shr(b as u32)),
        _ => None,
    }
}
