//! The choices that hold throughout one program.
//!
//! Each program leaves out many operations, so that the rest meet each other often. This is swarm testing (Groce, Zhang,
//! Eide, Chen and Regehr, 2012).

use irtool_ir::{Effects, Op, Operand, Regions, Traits, Type};

use super::{Options, is_generated};
use crate::random::dice::Dice;

/// The values that a program with [`Options::scalar`] has.
pub const SCALAR: Type = Type::BOOL.or(Type::INT).or(Type::NUM);

/// A group of operations that a program has or lacks together.
#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Arithmetic,
    /// The [`BITS`] operations.
    Bits,
    LinearMemory,
    /// Tests and conversions of values of any type.
    Dynamic,
    Strings,
    Lists,
    Variables,
    Records,
    Calls,
    Closures,
    Tasks,
    /// Operations that take nothing and concern only the host, such as `poll`.
    Host,
}

/// The arithmetic that only a systems language needs. It is a family apart, so that it does not crowd out the rest.
#[rustfmt::skip]
const BITS: [Op; 22] = [
    Op::DivUnsigned, Op::RemUnsigned, Op::BitOr, Op::BitXor, Op::ShiftLeft, Op::ShiftRightUnsigned, Op::Rotate,
    Op::Rotate32, Op::SignExtend, Op::LeadingZeros, Op::TrailingZeros, Op::CountOnes, Op::Trunc, Op::RoundEven, Op::Min,
    Op::Max, Op::CopySign, Op::ToSingle, Op::ToBits, Op::FromBits, Op::ToBits32, Op::FromBits32,
];

impl Family {
    pub fn of(op: Op) -> Family {
        let info = op.info();
        let takes = |wanted: &[Operand]| info.operands.iter().any(|operand| wanted.contains(operand));
        let touched = info.facts.reads | info.facts.writes;
        match () {
            () if op == Op::Select => Family::Arithmetic,
            () if BITS.contains(&op) => Family::Bits,
            () if touched == Regions::MEMORY => Family::LinearMemory,
            () if op.is(Traits::NESTING) => Family::Closures,
            () if op.is(Traits::TASKS) || info.facts.effects.contains(Effects::YIELDS) => Family::Tasks,
            () if takes(&[Operand::Callee]) => Family::Calls,
            () if takes(&[Operand::Holder, Operand::Shape]) => Family::Records,
            () if touched.contains(Regions::VARIABLE) => Family::Variables,
            () if takes(&[Operand::Anything]) => Family::Dynamic,
            () if takes(&[Operand::Of(Type::LIST)]) || info.result == Type::LIST => Family::Lists,
            () if takes(&[Operand::Of(Type::STR), Operand::Of(Type::ANY)]) || info.result == Type::STR => {
                Family::Strings
            }
            () if info.operands.is_empty() => Family::Host,
            () => Family::Arithmetic,
        }
    }
}

/// For each family, the weights from which a program draws its own.
const WEIGHTS: [(Family, &[usize]); 12] = [
    (Family::Arithmetic, &[2, 4, 8, 16]),
    (Family::Bits, &[0, 0, 0, 6]),
    (Family::LinearMemory, &[0, 0, 0, 0, 8]),
    (Family::Dynamic, &[0, 1, 3]),
    (Family::Strings, &[0, 0, 1, 4]),
    (Family::Lists, &[0, 0, 2, 6]),
    (Family::Variables, &[0, 2, 6]),
    (Family::Records, &[0, 0, 2, 6]),
    (Family::Calls, &[0, 1, 3]),
    (Family::Closures, &[0, 0, 0, 0, 3]),
    (Family::Tasks, &[0, 0, 0, 0, 0, 2]),
    (Family::Host, &[0, 0, 0, 0, 1]),
];

const SCALAR_FAMILIES: [Family; 6] =
    [Family::Arithmetic, Family::Bits, Family::LinearMemory, Family::Dynamic, Family::Variables, Family::Calls];

pub struct Style {
    /// The program's families, each as many times as its weight.
    families: Vec<Family>,
    /// The operations of those families that the program has.
    pub operations: Vec<Op>,
    /// The types of variables, parameters and fields. Some are listed twice, to be chosen more often.
    pub types: Vec<Type>,
    /// The types for the operands that may be `int` or `num`.
    pub numbers: &'static [Type],
    /// The types of the parameters of every closure.
    pub closure_params: Vec<Type>,
    pub closure_result: Type,
    /// The number of statements that the function under test aims for.
    pub size: usize,
    /// The most functions that it calls, directly or not.
    pub functions: usize,
    /// Whether the program consists of small expressions alone. It then runs each on many inputs, and never traps.
    pub is_algebraic: bool,
    /// How often a statement is a branch or a loop.
    pub control_flow: f64,
    /// How often an operation that may trap has no guard. A trap hides all that would follow, so it is mostly 0.
    pub carelessness: f64,
    /// How often a result goes to a variable and is not printed. A print keeps passes from moving stores.
    pub quietness: f64,
    pub declares_narrow_types: bool,
    /// Whether variables become phis, or stay in slots as a front end leaves them.
    pub has_phis: bool,
}

impl Style {
    pub fn new(dice: &Dice, options: &Options) -> Style {
        let allowed = WEIGHTS.iter().filter(|(family, _)| !options.scalar || SCALAR_FAMILIES.contains(family));
        let mut families: Vec<Family> =
            allowed.flat_map(|&(family, weights)| vec![family; dice.pick(weights)]).collect();
        let is_algebraic = dice.chance(0.3);
        if is_algebraic {
            families.retain(|family| matches!(family, Family::Arithmetic | Family::Bits));
        }

        // Leaving out an operation of a small family would mostly make the others pointless.
        let share = dice.pick(&[0.25, 0.5, 1.0]);
        let is_kept = |family| match family {
            Family::Arithmetic | Family::Bits => dice.chance(share),
            Family::Lists | Family::Strings | Family::Dynamic | Family::LinearMemory => dice.chance(0.7),
            _ => true,
        };
        let is_wanted = |&op: &Op| is_generated(op) && families.contains(&Family::of(op)) && is_kept(Family::of(op));
        let operations = Op::ALL.iter().copied().filter(is_wanted).collect();

        let numbers = dice.pick::<&[Type]>(&[&[Type::INT], &[Type::NUM], &[Type::INT, Type::NUM]]);
        let types = match is_algebraic && dice.chance(0.8) {
            true => numbers.to_vec(),
            false => choose_types(dice, options, numbers, &families),
        };
        Style {
            closure_params: (0..dice.below(3)).map(|_| dice.pick(&types)).collect(),
            closure_result: dice.pick(&types),
            families,
            operations,
            types,
            numbers,
            // Code without branches is quick to check, so there can be more of it.
            size: if is_algebraic { 130 } else { dice.pick(&[12, 20, 30, 45, 70]) },
            is_algebraic,
            functions: dice.between(1..=4),
            control_flow: dice.pick(&[0.0, 0.15, 0.25, 0.25, 0.35]),
            carelessness: if is_algebraic { 0.0 } else { dice.pick(&[0.0, 0.0, 0.0, 0.3, 0.8]) },
            quietness: dice.pick(&[0.0, 0.6, 1.0]),
            declares_narrow_types: dice.chance(0.5),
            has_phis: dice.chance(0.8),
        }
    }

    pub fn has(&self, family: Family) -> bool {
        self.families.contains(&family)
    }

    /// None if the program has no operation of the family that was drawn.
    pub fn pick_operation(&self, dice: &Dice) -> Option<Op> {
        let family = dice.pick(&self.families);
        dice.pick_any(self.operations.iter().copied().filter(|&op| Family::of(op) == family))
    }
}

fn choose_types(dice: &Dice, options: &Options, numbers: &[Type], families: &[Family]) -> Vec<Type> {
    let mut types = [numbers, numbers, numbers, &[Type::BOOL]].concat();
    if numbers.contains(&Type::INT) && dice.chance(0.3) {
        types.push(Type::SMALL);
    }
    if numbers.contains(&Type::NUM) && dice.chance(0.6) {
        types.push(dice.pick(&[Type::NATURAL, Type::WHOLE, Type::UNSIGNED, Type::FINITE, Type::ORDERED]));
    }
    if families.contains(&Family::Strings) {
        types.extend([Type::STR; 2]);
    }
    if families.contains(&Family::Lists) {
        types.extend([Type::LIST; 2]);
    }
    if families.contains(&Family::Dynamic) && !options.scalar {
        let unions = [Type::NUM.or(Type::STR), Type::INT.or(Type::UNIT), SCALAR, SCALAR.or(Type::STR)];
        types.extend([Type::ANY, dice.pick(&unions)]);
    }
    types
}
