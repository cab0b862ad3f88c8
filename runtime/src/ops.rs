//! The meaning of each operation on values, which constant folding and the interpreter use.
//!
//! Native code has inline versions of most operations, and [`formulas`](crate::formulas) restates them for a solver.
//! Tests compare both with the definitions here.

use std::cmp::Ordering;
use std::mem::take;

use irtool_ir::Op;
use irtool_ir::analysis::sign_extend;

use crate::memory::Memory;
use crate::{Context, List, Trap, Value, View, cast, heap};

/// The most UTF-16 units in one string.
pub const MAX_TEXT: usize = 1 << 29;
/// The most items in one list.
pub const MAX_LIST: usize = 1 << 28;
/// What `to_bits` gives for NaN.
pub const NAN_BITS: u64 = 0x7ff8_0000_0000_0000;
/// What `to_bits32` gives for NaN.
pub const SINGLE_NAN_BITS: u32 = 0x7fc0_0000;

/// Rounds halves up. Adding 0.5 first would round twice, and lose the sign of zero.
pub fn round(number: f64) -> f64 {
    let up = number.ceil();
    if up - 0.5 > number { up - 1.0 } else { up }
}

#[inline]
pub fn to_num(value: &Value, fallback: f64) -> f64 {
    Some(cast::to_num(value)).filter(|number| !number.is_nan()).unwrap_or(fallback)
}

pub fn same(a: &Value, b: &Value) -> bool {
    match (a.view(), b.view()) {
        (View::Num(a), View::Num(b)) => a == b,
        (View::Int(a), View::Int(b)) => a == b,
        // The keys are remembered, and native code compares them before it calls this.
        (View::Str(first), View::Str(second)) => a.str_key() == b.str_key() && (a.str_key() >= 0 || first == second),
        _ => a.bits() == b.bits(),
    }
}

#[inline]
pub fn concat(left: Value, right: &Value) -> Result<Value, Trap> {
    make_room_for_text(units(&left).len() + units(right).len())?;
    Ok(left.concat(right))
}

#[inline]
pub(crate) fn prepend(right: Value, left: &Value) -> Result<Value, Trap> {
    make_room_for_text(units(left).len() + units(&right).len())?;
    Ok(right.prepend(left))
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

#[inline]
pub(crate) fn list_insert(list: List<'_>, index: i64, item: Value) -> Result<bool, Trap> {
    if list.len() >= MAX_LIST {
        return Err(too_many_items());
    }
    let Some(index) = within(index, list.len() + 1) else { return Ok(false) };
    list.insert(index, item).map(|()| true)
}

pub(crate) fn too_many_items() -> Trap {
    Trap::exhausted(format!("a list would have more than {MAX_LIST} items"))
}

pub(crate) fn list_push(list: List<'_>, item: Value) -> Result<(), Trap> {
    list_insert(list, list.len() as i64, item).map(drop)
}

#[inline]
pub(crate) fn list_remove(list: List<'_>, index: i64) -> bool {
    usize::try_from(index).is_ok_and(|index| list.remove(index).is_some())
}

/// Replaces an item that is claimed to exist, and gives it.
pub(crate) fn list_put(list: List<'_>, index: i64, item: Value) -> Result<Value, Trap> {
    usize::try_from(index).ok().and_then(|at| list.replace(at, item)).ok_or_else(|| missing_item(index))
}

fn list_set(list: List<'_>, index: i64, item: Value) -> bool {
    usize::try_from(index).is_ok_and(|index| list.replace(index, item).is_some())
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

#[inline]
fn units(value: &Value) -> &[u16] {
    value.as_str().expect("verified: a string")
}

fn int(value: &Value) -> i64 {
    value.as_int().expect("verified: an integer")
}

#[inline]
pub(crate) fn list(value: &Value) -> List<'_> {
    value.as_list().expect("verified: a list")
}

/// Applies an operation to operands of the types that the table asks for. It may move the operands that it consumes.
///
/// The result is None for an operation that needs more than values: one with a symbol, a claim, control flow or the
/// host, or one that makes or changes a list or uses the linear memory, for which see [`Context::eval`].
pub fn eval(op: Op, operands: &mut [Value]) -> Option<Result<Value, Trap>> {
    apply(op, operands, None)
}

/// The meaning of each operation. The match is exhaustive, so a new operation does not compile without one.
#[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
pub(crate) fn apply(op: Op, operands: &mut [Value], context: Option<&Context<'_>>) -> Option<Result<Value, Trap>> {
    let memory = || Some(&context?.machine().store().memory);
    Some(Ok(match op {
        Op::Add => arithmetic(operands, i64::wrapping_add, |a, b| a + b)?,
        Op::Sub => arithmetic(operands, i64::wrapping_sub, |a, b| a - b)?,
        Op::Mul => arithmetic(operands, i64::wrapping_mul, |a, b| a * b)?,
        Op::Div | Op::Rem | Op::DivUnsigned | Op::RemUnsigned if operands[1].as_int() == Some(0) => {
            return Some(Err(Trap::division_by_zero()));
        }
        Op::Div => arithmetic(operands, i64::wrapping_div, |a, b| a / b)?,
        Op::Rem => arithmetic(operands, i64::wrapping_rem, |a, b| a % b)?,
        Op::Neg => match operands[0].as_int() {
            Some(integer) => integer.wrapping_neg().into(),
            None => (-operands[0].as_num()?).into(),
        },
        Op::Abs => operands[0].as_num()?.abs().into(),
        Op::Floor => operands[0].as_num()?.floor().into(),
        Op::Ceil => operands[0].as_num()?.ceil().into(),
        Op::Round => round(operands[0].as_num()?).into(),
        Op::Sqrt => operands[0].as_num()?.sqrt().into(),
        Op::Select => take(&mut operands[if operands[2].is_true() { 0 } else { 1 }]),
        Op::Trunc => operands[0].as_num()?.trunc().into(),
        Op::RoundEven => operands[0].as_num()?.round_ties_even().into(),
        Op::Min => extreme(operands, Ordering::Less)?,
        Op::Max => extreme(operands, Ordering::Greater)?,
        Op::CopySign => operands[0].as_num()?.copysign(canonical(operands[1].as_num()?)).into(),
        Op::ToSingle => f64::from(operands[0].as_num()? as f32).into(),
        Op::ToBits => canonical(operands[0].as_num()?).to_bits().cast_signed().into(),
        Op::FromBits => f64::from_bits(operands[0].as_int()?.cast_unsigned()).into(),
        Op::ToBits32 => i64::from(single_bits(operands[0].as_num()?)).into(),
        Op::FromBits32 => f64::from(f32::from_bits(operands[0].as_int()? as u32)).into(),

        Op::DivUnsigned => on_words(operands, |a, b| a / b)?,
        Op::RemUnsigned => on_words(operands, |a, b| a % b)?,
        Op::BitAnd => on_words(operands, |a, b| a & b)?,
        Op::BitOr => on_words(operands, |a, b| a | b)?,
        Op::BitXor => on_words(operands, |a, b| a ^ b)?,
        Op::ShiftLeft => on_words(operands, |a, count| a.wrapping_shl(count as u32))?,
        Op::ShiftRight => operands[0].as_int()?.wrapping_shr(operands[1].as_int()? as u32).into(),
        Op::ShiftRightUnsigned => on_words(operands, |a, count| a.wrapping_shr(count as u32))?,
        Op::Rotate => on_words(operands, |a, count| a.rotate_left(count as u32))?,
        Op::Rotate32 => on_words(operands, |a, count| (a as u32).rotate_left(count as u32).into())?,
        Op::SignExtend => sign_extend(operands[0].as_int()?, operands[1].as_int()? as u32).into(),
        Op::LeadingZeros => i64::from(operands[0].as_int()?.leading_zeros()).into(),
        Op::TrailingZeros => i64::from(operands[0].as_int()?.trailing_zeros()).into(),
        Op::CountOnes => i64::from(operands[0].as_int()?.count_ones()).into(),

        Op::Eq => order(operands)?.is_some_and(Ordering::is_eq).into(),
        Op::Ne => order(operands)?.is_none_or(Ordering::is_ne).into(),
        Op::Lt => order(operands)?.is_some_and(Ordering::is_lt).into(),
        Op::Le => order(operands)?.is_some_and(Ordering::is_le).into(),
        Op::Gt => order(operands)?.is_some_and(Ordering::is_gt).into(),
        Op::Ge => order(operands)?.is_some_and(Ordering::is_ge).into(),
        Op::Below => ((int(&operands[0]) as u64) < int(&operands[1]) as u64).into(),
        Op::And => (operands[0].is_true() && operands[1].is_true()).into(),
        Op::Or => (operands[0].is_true() || operands[1].is_true()).into(),
        Op::Not => (!operands[0].is_true()).into(),

        Op::Same => same(&operands[0], &operands[1]).into(),
        Op::Box => take(&mut operands[0]),
        Op::ToInt => (operands[0].as_num()? as i64).into(),
        Op::ToNum => to_num(&operands[0], operands[1].as_num()?).into(),
        Op::Numeric => cast::numeric(&operands[0]).into(),
        Op::ToStr => cast::to_str(take(&mut operands[0])),

        Op::Concat => return Some(concat(take(&mut operands[0]), &operands[1])),
        Op::Prepend => return Some(prepend(take(&mut operands[0]), &operands[1])),
        Op::StrLen => (units(&operands[0]).len() as i64).into(),
        Op::StrAt => str_at(units(&operands[0]), int(&operands[1])),
        Op::StrKey => operands[0].str_key().into(),
        Op::WordKey => operands[0].word_key().into(),

        Op::ListNew => context?.machine().store().make_list(Vec::new()),
        Op::ListLen => (list(&operands[0]).len() as i64).into(),
        Op::ListGet => list_get(list(&operands[0]), int(&operands[1])).unwrap_or_else(|| take(&mut operands[2])),
        Op::ListAt => {
            let index = int(&operands[1]);
            return Some(list_get(list(&operands[0]), index).ok_or_else(|| missing_item(index)));
        }
        Op::ListSet => {
            let (context, item) = (context?, take(&mut operands[2]));
            list_set(context.writable_list(&operands[0]), int(&operands[1]), item).into()
        }
        Op::ListPush => {
            let (context, item) = (context?, take(&mut operands[1]));
            return Some(list_push(context.writable_list(&operands[0]), item).map(Value::from));
        }
        Op::ListInsert => {
            let (context, item) = (context?, take(&mut operands[2]));
            return Some(list_insert(context.writable_list(&operands[0]), int(&operands[1]), item).map(Value::from));
        }
        Op::ListRemove => list_remove(context?.writable_list(&operands[0]), int(&operands[1])).into(),
        Op::ListClear => {
            context?.writable_list(&operands[0]).edit(Vec::clear);
            Value::UNIT
        }

        // The interpreter tests the claim of an unchecked access by checking its bounds.
        Op::MemLoad | Op::MemAt => return Some(memory()?.load(int(&operands[0]), int(&operands[1])).map(Value::from)),
        Op::MemStore | Op::MemPut => return Some(write_memory(memory()?, Memory::store, operands)),
        Op::MemFill => return Some(write_memory(memory()?, Memory::fill, operands)),
        Op::MemCopy => return Some(write_memory(memory()?, Memory::copy, operands)),
        Op::MemSize => (memory()?.size() as i64).into(),
        Op::MemGrow => return Some(context?.machine().store().grow_memory(int(&operands[0])).map(Value::from)),

        // The interpreter defines the rest. These need a type or a symbol of the statement,
        Op::Is | Op::Cast | Op::Assume | Op::ListPut => return None,
        Op::Load | Op::Store | Op::New | Op::Local | Op::Get | Op::Set => return None,
        // these need the calls that are under way,
        Op::Call | Op::Frame | Op::FrameFor | Op::NewFrame | Op::Adopt | Op::Closure => return None,
        Op::Apply | Op::ApplyIn | Op::Yield | Op::Spawn | Op::Resume | Op::Done | Op::Run => return None,
        // and these need the host or the interpreter's ledger of references.
        Op::Poll | Op::Stopping | Op::Overdue | Op::Preempt => return None,
        Op::Print | Op::ReadBytes | Op::WriteBytes | Op::Retain | Op::Release | Op::Borrow => return None,
    }))
}

/// Applies one of two functions, to two integers or to two doubles.
#[inline]
fn arithmetic(
    operands: &[Value],
    on_ints: impl Fn(i64, i64) -> i64,
    on_nums: impl Fn(f64, f64) -> f64,
) -> Option<Value> {
    Some(match operands[0].as_num() {
        Some(left) => on_nums(left, operands[1].as_num()?).into(),
        None => on_ints(operands[0].as_int()?, operands[1].as_int()?).into(),
    })
}

/// Applies a function to two integers that are read as unsigned.
#[inline]
fn on_words(operands: &[Value], apply: impl Fn(u64, u64) -> u64) -> Option<Value> {
    Some(apply(operands[0].as_int()?.cast_unsigned(), operands[1].as_int()?.cast_unsigned()).cast_signed().into())
}

/// The double that lies further in this direction, or NaN if either is NaN.
fn extreme(operands: &[Value], direction: Ordering) -> Option<Value> {
    let (a, b) = (operands[0].as_num()?, operands[1].as_num()?);
    let is_first = a.is_nan() || (!b.is_nan() && a.total_cmp(&b) == direction);
    Some(if is_first { a } else { b }.into())
}

/// Native code may leave a NaN with a sign or a payload, which no operation may show.
fn canonical(number: f64) -> f64 {
    if number.is_nan() { f64::from_bits(NAN_BITS) } else { number }
}

fn single_bits(number: f64) -> u32 {
    if number.is_nan() { SINGLE_NAN_BITS } else { (number as f32).to_bits() }
}

fn write_memory(
    memory: &Memory,
    write: impl Fn(&Memory, i64, i64, i64) -> Result<(), Trap>,
    operands: &[Value],
) -> Result<Value, Trap> {
    write(memory, int(&operands[0]), int(&operands[1]), int(&operands[2])).map(Value::from)
}

/// Compares two integers or two doubles. The inner result is None if either is NaN.
#[inline]
fn order(operands: &[Value]) -> Option<Option<Ordering>> {
    Some(match operands[0].as_num() {
        Some(left) => left.partial_cmp(&operands[1].as_num()?),
        None => Some(operands[0].as_int()?.cmp(&operands[1].as_int()?)),
    })
}

fn str_at(text: &[u16], index: i64) -> Value {
    within(index, text.len()).map_or(Value::EMPTY, |index| text[index..=index].into())
}
