//! The analyses of bits and of 32-bit counters, held to what the operations compute.

use fastrand::Rng;
use irtool::ir::analysis::{Analyses, Bits, DemandedBits, Induction, Ranges};
use irtool::ir::{Op, Operand, Type};
use irtool::runtime::{Value, ops};

use crate::random::seeds;
use crate::support::parse;

const MASK: i64 = 0xffff_ffff;

/// The operations that take two integers.
fn binary_operations() -> Vec<Op> {
    let takes_integer = |operand: &Operand| matches!(operand, Operand::Number | Operand::Of(Type::INT));
    let fits = |op: &Op| {
        let info = op.info();
        info.operands.len() == 2 && info.operands.iter().all(takes_integer) && info.result.overlaps(Type::INT)
    };
    Op::ALL.iter().copied().filter(fits).filter(|op| op.info().facts.reads.is_empty()).collect()
}

fn word(rng: &mut Rng) -> u64 {
    let bits = rng.u64(..).unbounded_shr(rng.u32(..=64));
    if rng.u8(..4) == 0 { !bits } else { bits }
}

fn apply(op: Op, a: u64, b: u64) -> Option<u64> {
    let result = ops::eval(op, &mut [a, b].map(|word| Value::from(word.cast_signed())))?;
    Some(result.ok()?.as_int()?.cast_unsigned())
}

#[test]
fn every_result_has_its_known_bits() {
    let operations = binary_operations();
    let mut informative = 0;
    for seed in seeds(50_000) {
        let mut rng = Rng::with_seed(seed);
        let op = *rng.choice(&operations).unwrap();
        let [a, b] = [(); 2].map(|()| word(&mut rng));
        let [known_a, known_b] = [a, b].map(|value| {
            let known = if rng.bool() { u64::MAX } else { !word(&mut rng) };
            Bits { zeros: !value & known, ones: value & known }
        });
        let Some(result) = apply(op, a, b) else { continue };
        let known = Bits::apply(op, known_a, known_b);
        assert!(known.admits(result), "{op:?} of {a:#x} and {b:#x} is {result:#x}, not {known:x?}");
        informative += usize::from(known != Bits::default());
    }
    assert!(informative > 20_000, "{informative}");
}

#[test]
fn no_bit_that_is_not_demanded_changes_the_result() {
    let operations = binary_operations();
    let mut narrowed = 0;
    for seed in seeds(4000) {
        let mut rng = Rng::with_seed(seed);
        let op = *rng.choice(&operations).unwrap();
        let [input, constant, mask] = [(); 3].map(|()| word(&mut rng));
        let is_first = rng.bool();
        let written = constant.cast_signed();
        let operands = if is_first { format!("%x, {written}") } else { format!("{written}, %x") };
        let program = parse(&format!(
            "func @f(%x: int) -> int {{\n %y: int = {} {operands}\n %z: int = bit_and %y, {}\n return %z\n}}",
            op.info().name,
            mask.cast_signed()
        ));
        let function = program.module.bodies.iter().next().unwrap();
        let demanded = Analyses::default().get::<DemandedBits>(function).of(function.params()[0]);
        let result = |x: u64| if is_first { apply(op, x, constant) } else { apply(op, constant, x) }.map(|y| y & mask);
        assert_eq!(result(input ^ (rng.u64(..) & !demanded)), result(input), "{}", program.module);
        narrowed += usize::from(demanded != u64::MAX);
    }
    assert!(narrowed > 1000, "{narrowed}");
}

#[test]
fn a_truncated_counter_has_the_trip_count_and_the_range_of_a_run() {
    let mut counted = 0;
    for seed in seeds(6000) {
        let mut rng = Rng::with_seed(seed);
        let edge = rng.choice([0, 0, 20, 1 << 31]).unwrap();
        let [start, bound] = [(); 2].map(|()| (edge + rng.i64(-12..13)) & MASK);
        let step = rng.i64(-4..5) & rng.choice([MASK, -1]).unwrap();
        let relation = rng.choice([Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne, Op::Ne, Op::Below]).unwrap();
        let (tested, goes_on_if, is_left) = (rng.usize(..4), rng.bool(), rng.bool());
        let name = ["%i", "%sum", "%next", "%signed"][tested];
        let operands = if is_left { format!("{name}, {bound}") } else { format!("{bound}, {name}") };
        let targets = if goes_on_if { "head, done" } else { "done, head" };
        let program = parse(&format!(
            "func @f() -> unit {{\nentry:\n jump head\nhead:\n %i: int = phi [entry: {start}], [head: %next]\n \
             %sum: int = add %i, {step}\n %next: int = bit_and %sum, {MASK}\n %signed: int = sign_extend %sum, 32\n \
             %c: bool = {} {operands}\n branch %c, {targets}\ndone:\n return\n}}",
            relation.info().name
        ));
        let function = program.module.bodies.iter().next().unwrap();
        let header = function.blocks().nth(1).unwrap();
        let mut analyses = Analyses::default();
        let Some(trips) = analyses.get::<Induction>(function).trip_count(header).filter(|&trips| trips < 100) else {
            continue;
        };
        let phi = function.def(function.phis(header).next().unwrap()).id;
        let range = analyses.get::<Ranges>(function).of(function, phi.into()).unwrap();
        let mut counter = start;
        for trip in 0..=trips {
            assert!(range.contains(counter), "{counter} is outside {range}\n{}", program.module);
            let sum = counter + step;
            let value = [counter, sum, sum & MASK, i64::from(sum as i32)][tested];
            let operands = if is_left { [value, bound] } else { [bound, value] };
            let holds = ops::eval(relation, &mut operands.map(Value::from)).unwrap().unwrap().is_true();
            assert_eq!(holds == goes_on_if, trip < trips, "after {trip} of {trips} trips\n{}", program.module);
            counter = sum & MASK;
        }
        counted += usize::from(trips > 0);
    }
    assert!(counted > 100, "{counted}");
}
