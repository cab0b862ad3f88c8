//! The edge values that the idioms of Tiny and of Scratch share.

use super::dice::Dice;

const fn two_to(power: u32) -> f64 {
    (1_u128 << power) as f64
}

pub const NUMBERS: [f64; 18] =
    [0., 1., 1., 2., 7., 9., 10., 16., 255., 1000., -1., -12., 0.5, -0.25, 1e-7, two_to(31), two_to(53), 1e21];
pub const BLANKS: [&str; 8] = ["", "", " ", "  ", "\t", "\n", "\u{a0}", "\u{feff}"];
pub const FLAGS: [&str; 8] = ["true", "TRUE", "True", "false", "FALSE", "true ", "1", "0"];

#[rustfmt::skip]
pub const NUMERIC_TEXT: [&str; 39] = [
    "7", "007", " 1", "1 ", "+1", "1.", "1.0", ".5", "0.50", "-0", "00", "16", "1000",
    "1e3", "1E3", "1e21", "1e+21", "1e-7", "1e999", "0x10", "0X10", "0b11", "0o7",
    "Infinity", "-Infinity", "9007199254740993", "00000000000000000001",
    // These only look like numbers.
    "infinity", "INFINITY", "NaN", "nan", "-", ".", "e", "1e", "-0x10", "1 2", "1,5", "٣",
];

/// "_" and "[" lie between the upper-case letters and the lower-case ones.
pub const WORDS: [&str; 14] =
    ["a", "A", "b", "Z", "_", "[", "@", "ab", "aB", "apple", "Apple", "APPLES", "Triangle", "a1"];

#[rustfmt::skip]
pub const NON_LATIN: [&str; 33] = [
    "é", "É", "ÿ", "Ÿ", "µ", "ß", "ẞ", "SS", "ж", "Ж", "привет", "ПРИВЕТ", "中", "\u{ff21}",
    // Sigma lowers by its place in a word, dotted I to two units, and the Kelvin sign to ASCII.
    "Σ", "σ", "ς", "ΟΔΟΣ", "οδος", "οδοσ", "ΣΑΣ Α", "İ", "i\u{307}", "ı", "I", "i", "\u{212a}", "k",
    // These are surrogate pairs. The last two are the cases of one letter.
    "😀", "😁", "a😀", "\u{10400}", "\u{10428}",
];

const ALPHABETS: [&str; 8] = ["ab", "abcXYZ_", "0123456789", "01 .-e", "aéÉÿ\x7f\u{80}", "aЖж\u{100}", "aΣİ", "a😀"];
const LENGTHS: [usize; 20] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 14, 15, 16, 17, 31, 32, 33, 63, 64, 65];

const POWERS_OF_TWO: [f64; 11] =
    [1., 2., 8., 256., two_to(16), two_to(31), two_to(32), two_to(47), two_to(53), two_to(63), two_to(64)];
const WHOLE: [f64; 11] =
    [0., 3., 7., 10., 360., 1000., two_to(31) - 1., two_to(32) - 1., two_to(32) + 1., two_to(47) - 1., two_to(53) - 1.];
const FRACTIONAL_OR_HUGE: [f64; 7] = [0.5, 0.1, 2.5, two_to(32) + 0.5, 5e-324, 1e21, 1e308];

/// A text of `count` characters from an alphabet.
pub fn word(dice: &Dice, alphabet: &str, count: usize) -> String {
    dice.picks(&alphabet.chars().collect::<Vec<_>>(), count).into_iter().collect()
}

/// A text whose length is near a size at which its storage may change.
pub fn sized_text(dice: &Dice) -> String {
    text_of_size(dice, dice.pick(&LENGTHS))
}

pub fn short_text(dice: &Dice) -> String {
    text_of_size(dice, dice.between(0..=4))
}

/// The size is in UTF-16 code units.
fn text_of_size(dice: &Dice, size: usize) -> String {
    let mut letters: Vec<char> = word(dice, dice.pick(&ALPHABETS), size).chars().collect();
    if size > 0 && dice.chance(0.2) {
        // One wide unit decides how all the others are stored.
        letters[dice.pick(&[0, size / 2, size - 1])] = dice.pick(&['é', 'Ж']);
    }
    while letters.iter().map(|letter| letter.len_utf16()).sum::<usize>() > size {
        letters.pop();
    }
    letters.into_iter().collect()
}

/// The same text, perhaps in another case or with one end changed.
pub fn similar_text(dice: &Dice, text: &str) -> String {
    let mut shorter = text.to_owned();
    shorter.pop();
    let changed = format!("{shorter}b");
    dice.pick(&[text.to_owned(), text.to_uppercase(), text.to_lowercase(), shorter, changed, format!("{text}a")])
}

/// Few digits, or about as many as a 32-bit integer or a double holds exactly.
pub fn digit_count(dice: &Dice) -> usize {
    dice.pick(&[1, 2, 2, 3, 4, 7, 8, 9, 10, 14, 15, 16, 17, 18, 19, 20, 22])
}

/// They are often of one sign and one sort, so that a range analysis has something to find.
pub fn remainder_operands(dice: &Dice, count: usize) -> Vec<f64> {
    let sorts: [&[f64]; 4] = [&POWERS_OF_TWO, &WHOLE, &WHOLE[..6], &FRACTIONAL_OR_HUGE];
    let pool = dice.sample(&sorts, dice.between(1..=2)).concat();
    let signs = dice.pick::<&[f64]>(&[&[1.0], &[-1.0], &[1.0, -1.0], &[1.0, -1.0]]);
    (0..count).map(|_| dice.pick(&pool) * dice.pick(signs)).collect()
}
