//! Random idioms of real Scratch projects on single values: comparisons, digits, joins and `mod`.

use super::Idiom;
use super::blocks::*;
use super::project::Owner;
use super::scene::Scene;
use crate::random::source_values::{
    NON_LATIN, NUMERIC_TEXT, digit_count, remainder_operands, short_text, similar_text, sized_text, word,
};

/// Some are listed several times, to be chosen more often.
pub const ALL: &[Idiom] = &[
    ("compare constants", compare_constants),
    ("compare tables", compare_tables),
    ("compare tables", compare_tables),
    ("compare computed", compare_computed),
    ("compare texts", compare_texts),
    ("letters as numbers", letters_as_numbers),
    ("join digits", join_digits),
    ("join numbers", join_numbers),
    ("join texts", join_texts),
    ("join texts", join_texts),
    ("join texts", join_texts),
    ("join in clones", join_in_clones),
    ("remainders", remainders),
    ("wrap around", wrap_around),
];

const SPELLED: [f64; 12] =
    [0.0, 7.0, 10.0, 905.0, -38.0, 0.5, -1.25, 1e-7, 1.5e21, 2_147_483_648.0, 1e15, 9_007_199_254_740_994.0];

const TWO_TO_32: f64 = 4_294_967_296.0;

fn compare_constants(scene: &Scene<'_>) -> Stack {
    (0..5).flat_map(|_| scene.compare(scene.any_constant(), scene.any_constant())).collect()
}

fn compare_tables(scene: &Scene<'_>) -> Stack {
    let lefts = scene.literals(6);
    let mut rights = scene.literals(4);
    if scene.dice.chance(0.5) {
        let spelled = lefts[..2].iter().filter_map(Value::spelling);
        rights.extend(to_values(spelled.map(|left| similar_text(scene.dice, &left))));
    }
    scene.each(&lefts, |left| {
        stack![scene.compare(left, scene.any_constant()), scene.each(&rights, |right| scene.compare(left, right))]
    })
}

/// Each side has a known type, or one of two by turns, and an unknown value.
fn compare_computed(scene: &Scene<'_>) -> Stack {
    let held = scene.variable();
    let short = scene.table(&values![0, 1, 2]);
    scene.count(6, |i| {
        let computed = || {
            scene.dice.pick(&[
                eq(i % 2, 0),
                gt(i, 2),
                i - 2,
                (i - 2) / (i % 2),
                short.item(i),
                letter(i, "1 a0"),
                join(i - 2, ""),
                scene.any_constant(),
            ])
        };
        stack![
            if_else(eq(i % 3, 0), held.set(computed()), held.set(computed())),
            scene.compare(&held, scene.dice.pick(&values!["", "true", "false", 0, 1])),
            scene.compare(&held, computed()),
            scene.compare(computed(), scene.any_constant()),
        ]
    })
}

fn compare_texts(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let text = sized_text(dice) + dice.pick(&[&[""], &NON_LATIN[..]].concat());
    let texts = to_values((0..4).map(|_| similar_text(dice, &text)));
    let cut = dice.between(0..=text.chars().count());
    let part = similar_text(dice, &text.chars().skip(cut).take(dice.pick(&[1, 2, 9])).collect::<String>());
    let rights = [texts.clone(), values![part]].concat();

    let both = |left: &Value, right: &Value| stack![scene.compare(left, right), scene.note_test(contains(left, right))];
    scene
        .each(&texts, |left| stack![both(left, &scene.constant(&part)), scene.each(&rights, |right| both(left, right))])
}

fn letters_as_numbers(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let pool = dice.pick(&[to_values(SPELLED), to_values(&SPELLED[..4]), to_values(NUMERIC_TEXT)]);
    scene.each(&dice.picks(&pool, 4), |item| {
        let source = dice.pick(&[item.clone(), number(item), round(item), literal(0) - item, item / 3]);
        let place = dice.pick(&values![0, 1, 1, 2, 3, -1, 0.5, 1.5, 16, 99, "2", "last", ""]);
        let walk = scene.count(length(&source) + 2, |i| scene.uses(letter(i - 1, &source)));
        stack![scene.note(length(&source)), scene.uses(letter(place, &source)), walk]
    })
}

/// A number is built one digit at a time, and used after each.
fn join_digits(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let source = word(dice, dice.pick(&["0123456789", "0019", "9", "0123456789-.e "]), digit_count(dice));
    let built = scene.variable();
    let step = |i: &Value| {
        let digit = dice.pick(&[letter(i, &source), number(letter(i, &source)), i * 7 % 10]);
        let joined = if dice.chance(0.6) { join(&built, digit) } else { join(digit, &built) };
        stack![built.set(joined), scene.uses(&built)]
    };
    let start = dice.pick(&values!["", "", "-", "0", "0.", number(1), number(-1)]);
    stack![built.set(start), scene.count(source.len() + 1, step), scene.uses(&built)]
}

/// Numbers are joined and taken apart again, as coordinates are.
fn join_numbers(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let held = scene.variable();
    let pack = |x: &Value, i: &Value| {
        let parts = values![x, number(x), i - 1, i - 2, letter(i, x), letter(2, x), "", 0, "-"];
        let rest = if dice.chance(0.5) { dice.pick(&parts) } else { join(dice.pick(&parts), dice.pick(&parts)) };
        let joined = join(dice.pick(&parts[..6]), rest);
        let front = join(letter(1, &held), letter(2, &held));
        stack![scene.uses(&joined), held.set(&joined), scene.uses(dice.pick(&values![held, front]))]
    };
    let nines = (10_u128.pow(digit_count(dice) as u32) - 1) as f64;
    let firsts = dice.sample(&values![0, 5, 42, 907, -3, 0.5, nines, 99_999_999], 3);
    scene.each(&firsts, |x| scene.count(3, |i| pack(x, i)))
}

/// Texts grow from each other, so they may share storage that only one can extend.
fn join_texts(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let texts = [(); 3].map(|()| scene.variable());
    let items = scene.table(&values!["", sized_text(dice)]);
    let source = sized_text(dice);
    let extend = scene.procedure(|x| stack![texts[0].set(join(x, "+")), texts[1].set(join("-", x))]);

    let step = |i: &Value| {
        let [text, other, older] = &dice.shuffled(&texts)[..] else { unreachable!("there are three") };
        let at = &dice.pick(&values![1, 2, "last", i % 2 + 1]);
        let grown = |base: &dyn ToValue| {
            let part = dice.pick(&values![i, letter(i, &source), short_text(dice), "x"]);
            if dice.chance(0.6) { join(base, part) } else { join(part, base) }
        };
        match dice.below(14) {
            0 => text.set(grown(text)),
            1 => text.set(grown(&grown(text))),
            2 => stack![other.set(grown(text)), text.set(other)],
            3 => stack![older.set(text), text.set(grown(text)), older.set(grown(older))],
            4 => stack![other.set(grown(text)), older.set(grown(text))],
            5 => stack![scene.note(text), text.set(grown(text))],
            6 => items.set(at, grown(&items.item(at))),
            7 => stack![older.set(items.item(at)), items.set(at, grown(older)), older.set(grown(older))],
            8 => stack![items.set(at, text), text.set(grown(text))],
            9 => extend.call(vec![dice.pick(&values![text, grown(text)])]),
            // The test keeps a loop from doubling a text without end.
            10 => if_then(lt(length(text) + length(other), 70), text.set(join(text, dice.pick(&[text, text, other])))),
            11 => if_then(eq(i % 5, 0), text.set(dice.pick(&values!["", other, i]))),
            12 => stack![scene.one_use(text), text.set(grown(text)), scene.one_use(text)],
            _ => scene.compare(text, other),
        }
    };
    let start: Stack = texts.iter().flat_map(|text| text.set(scene.constant(sized_text(dice)))).collect();
    let steps =
        scene.count(dice.pick(&[1, 3, 10, 36, 70]), |i| (0..dice.between(2..=5)).flat_map(|_| step(i)).collect());
    let notes: Stack = texts.iter().flat_map(|text| scene.note(text)).collect();
    stack![start, steps, notes]
}

/// A clone starts with its parent's text and list, and each then changes its own.
fn join_in_clones(scene: &Scene<'_>) -> Stack {
    let text = &scene.project.variable(Owner::Sprite, "own text", "");
    let items = scene.project.list(Owner::Sprite, "own list", &scene.literals(5));
    let in_clone = stack![text.set(join(text, "c")), items.insert(1, text), items.delete("last")];
    scene.project.script(&stack![when_cloned(), in_clone, scene.note(text)]);
    let grow = stack![text.set(join(text, "p")), items.delete(1), items.push(text)];
    let start = text.set(scene.constant(sized_text(scene.dice)));
    stack![start, repeat(3, stack![grow, create_clone()]), grow, scene.note(text)]
}

fn remainders(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let operands = |count| {
        let odd = dice.chance(0.3).then(|| dice.pick(&["-0", "Infinity", "-Infinity", "", "a"]));
        [to_values(odd), to_values(remainder_operands(dice, count))].concat()
    };
    let operand = || operands(1).remove(0);
    let divide = |x: &Value| {
        let by_table = scene.each(&operands(4), |y| scene.note(x % y));
        stack![by_table, scene.note(x % operand()), scene.note(number(operand()) % x)]
    };
    stack![scene.note(number(operand()) % operand()), scene.each(&operands(5), divide)]
}

/// Counters that cross zero, and the 32-bit arithmetic of compiled C.
fn wrap_around(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let word = &scene.variable();
    let step = |i: &Value| {
        let [scale, divisor] = remainder_operands(dice, 2)[..] else { unreachable!("two are drawn") };
        let factor = dice.pick(&[69069, -69069, 1_103_515_245, -1]);
        let remainders = [
            (i - 5) % divisor,
            (i - 5) * scale % divisor,
            (literal(5) - i) * -1 % dice.pick(&[1, 2, 4, -4, 3]),
            literal(scale) % (i - 5),
            (word + 2_147_483_649.0) % -TWO_TO_32 + i32::MAX,
            (literal(0) - word) % (i - 3),
        ];
        let modulus = dice.pick(&[TWO_TO_32, TWO_TO_32, -TWO_TO_32, i32::MAX.into()]);
        let [first, second] = &dice.sample(&remainders, 2)[..] else { unreachable!("two are drawn") };
        // The sign of a zero shows in its reciprocal, even after the optimiser has made it an integer.
        let notes = stack![scene.note(word), scene.note(first), scene.note(literal(1) / second)];
        stack![word.set((word * factor + i) % modulus), notes]
    };
    stack![word.set(dice.pick(&[0, 1, -7])), scene.count(10, step)]
}
