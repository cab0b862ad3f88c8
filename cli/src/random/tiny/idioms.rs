//! Random Tiny functions that join and compare text, take remainders, and resize lists in loops.

use crate::random::dice::Dice;
use crate::random::source_values::{
    BLANKS, NON_LATIN, NUMERIC_TEXT, remainder_operands, short_text, similar_text, sized_text,
};

/// A program traps with this message if a join does not give the text that its generator has worked out. Every back end
/// shares the runtime's strings, so a fault there needs a result from elsewhere to show.
pub const WRONG_RESULT: &str = "the generator expected another result";

const IDIOMS: [fn(&Dice) -> String; 8] =
    [join_texts, join_texts, join_texts, compare_texts, digits, remainders, counted_loop, counted_loop];

/// Declares `idioms()`, and what it calls.
pub fn functions(dice: &Dice) -> String {
    let chosen = dice.picks(&IDIOMS, dice.between(1..=2));
    let blocks: String = chosen.into_iter().map(|idiom| format!("{{\n{}\n}}\n", idiom(dice))).collect();
    format!(
        "fn expect(got, wanted) {{ if got != wanted {{ print(got, wanted); error(\"{WRONG_RESULT}\"); }} }}\n\
         fn joined(left, right) {{ return left + right; }}\n\
         fn idioms() {{\n{blocks}}}\n"
    )
}

fn quoted(text: &str) -> String {
    let spell = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(spell).collect::<String>())
}

/// The places that hold the texts of [`join_texts`].
const PLACES: [&str; 5] = ["a", "b", "c", "texts[0]", "box.text"];

#[derive(Clone)]
enum Part {
    /// An index into [`PLACES`].
    Place(usize),
    Literal(String),
}

/// The parts are joined into the place.
struct Assignment {
    place: usize,
    parts: Vec<Part>,
}

fn assignments(dice: &Dice) -> Vec<Assignment> {
    let [text, other, older] = dice.sample(&[0, 1, 2, 3, 4], 3)[..] else { unreachable!("three are drawn") };
    let copy =
        |place, sources: &[usize]| Assignment { place, parts: sources.iter().map(|&it| Part::Place(it)).collect() };
    let grow = |place, source| {
        let mut parts = vec![Part::Place(source)];
        parts.insert(usize::from(dice.chance(0.6)), Part::Literal(short_text(dice)));
        Assignment { place, parts }
    };
    match dice.below(6) {
        0 => vec![grow(text, text)],
        1 => {
            let mut of_three = grow(text, text);
            of_three.parts.push(Part::Literal(String::new()));
            vec![of_three, grow(text, text)]
        }
        2 => vec![grow(other, text), copy(text, &[other])],
        3 => vec![copy(older, &[text]), grow(text, text), grow(older, older)],
        4 => vec![grow(other, text), grow(older, text)],
        _ => vec![copy(other, &[text, text])],
    }
}

/// Texts grow from each other, so they may share storage that only one can extend.
fn join_texts(dice: &Dice) -> String {
    let mut texts = PLACES.map(|_| sized_text(dice));
    let [a, b, c, item, field] = texts.each_ref().map(|text| quoted(text));
    let start = format!("let a = {a}; let b = {b}; let c = {c}; let texts = [{item}]; let box = {{ text: {field} }};");
    let body: Vec<Assignment> = (0..dice.between(2..=4)).flat_map(|_| assignments(dice)).collect();

    let limit = dice.pick(&[1, 3, 10, 36, 70]);
    let mut times = 0;
    while times < limit && texts.iter().all(|text| text.chars().count() < 200) {
        for Assignment { place, parts } in &body {
            let text_of = |part: &Part| match part {
                Part::Place(source) => texts[*source].clone(),
                Part::Literal(text) => text.clone(),
            };
            texts[*place] = parts.iter().map(text_of).collect();
        }
        times += 1;
    }

    let spell = |Assignment { place, parts }: &Assignment| {
        let spell_part = |part: &Part| match part {
            Part::Place(source) => PLACES[*source].to_owned(),
            Part::Literal(text) => quoted(text),
        };
        let parts: Vec<String> = parts.iter().map(spell_part).collect();
        let is_call = parts.len() == 2 && dice.chance(0.3);
        let joined = if is_call { format!("joined({})", parts.join(", ")) } else { parts.join(" + ") };
        format!("{} = {joined}; ", PLACES[*place])
    };
    let body: String = body.iter().map(spell).collect();
    let check = |(place, text): (&&str, &String)| format!("\nexpect({place}, {});", quoted(text));
    let checks: String = PLACES.iter().zip(&texts).map(check).collect();
    format!("{start}\nlet i = 0; while i < {times} {{ {body}i = i + 1; }}{checks}")
}

fn each(name: &str, items: &[String], body: &str) -> String {
    let start = format!("let {name}s = [{}]; let {name}_at = 0;", items.join(", "));
    let step = format!("let {name} = {name}s[{name}_at]; {body} {name}_at = {name}_at + 1;");
    format!("{start}\nwhile {name}_at < len({name}s) {{ {step} }}")
}

fn compare_texts(dice: &Dice) -> String {
    let text = sized_text(dice);
    let mut items: Vec<String> = (0..3).map(|_| quoted(&similar_text(dice, &text))).collect();
    items.extend(dice.sample(&[&NON_LATIN[..], &NUMERIC_TEXT, &BLANKS].concat(), 2).into_iter().map(quoted));
    let other = dice.pick(&[&items[..], &["true", "0", "nil"].map(String::from)].concat());
    let inner = each("y", &items, r#"print(x < y, x == y, x + "a" >= y, x + y == y + x);"#);
    each("x", &items, &format!("print(x == {other}, num(x), len(x)); {inner}"))
}

/// Numbers are spelled and taken apart, and their digits are joined into another number.
fn digits(dice: &Dice) -> String {
    let numbers = ["0", "-0", "905", "-38", "0.5", "1e-7", "1.5e21", "2147483648", "9007199254740993"];
    let digit = dice.pick(&["s[i]", "str(i * 7 % 10)", "slice(s, i, i + 1)", "str(num(s[i]))"]);
    let grow = dice.pick(&[format!("built + {digit}"), format!("{digit} + built")]);
    let walk = format!("built = {grow}; print(num(s[i]), num(built), str(num(built)) == built); i = i + 1;");
    let body = format!("let s = str(x); print(len(s)); let i = 0; while i < len(s) {{ {walk} }}");
    let start = quoted(dice.pick(&["", "", "-", "00"]));
    format!("let built = {start}; {}", each("x", &dice.sample(&numbers.map(String::from), 3), &body))
}

fn remainders(dice: &Dice) -> String {
    let operands =
        |count| remainder_operands(dice, count).into_iter().map(|number| format!("({number:?})")).collect::<Vec<_>>();
    let [scale, divisor] = &operands(2)[..] else { unreachable!("two are drawn") };
    let tables = each("x", &operands(4), &each("y", &operands(3), &format!("print(1 / (x % y), x % {divisor});")));
    let advance = format!("word = (word * {} + i) % 4294967296;", dice.pick(&[69069, -69069, 1_103_515_245]));
    let show = format!("print(word, 1 / ((i - 4) % {divisor}), {scale} % (i - 4), (i - 4) * {scale} % 8);");
    format!("{tables}\nlet word = 1; let i = 0; while i < 9 {{ {advance} {show} i = i + 1; }}")
}

/// The body may resize the list. An index just outside it traps, so most loops test for that.
fn counted_loop(dice: &Dice) -> String {
    let items: Vec<String> = (0..dice.pick(&[1, 4, 8, 9, 17])).map(|item: u8| item.to_string()).collect();
    let index = dice.pick(&["i", "i", "i + 1", "i - 1"]);
    let mut access = dice.pick(&[format!("sum = sum + xs[{index}];"), format!("xs[{index}] = sum + i;")]);
    if dice.chance(0.85) {
        access = format!("if {index} >= 0 && {index} < len(xs) {{ {access} }}");
    }
    let resize = dice.pick(&[
        "",
        "if len(xs) < 40 { push(xs, i); }",
        "if i % 2 == 0 && len(xs) > 0 { sum = sum + pop(xs); }",
        "if i == 2 { while len(xs) > 0 { pop(xs); } }",
        "if i == 2 { while len(xs) < 35 { push(xs, 0.5); } }",
    ]);
    let body = dice.shuffled(&[&access, resize]).join(" ");
    let [first, slack] = [(); 2].map(|()| dice.pick(&[-1, 0, 0, 1]));
    let end = dice.pick(&["len(xs)", "size"]);
    let walk = match dice.below(3) {
        0 => format!("let i = size - 1 - {first}; while i >= {slack} {{ {body} i = i - 1; }}"),
        _ => format!("let i = {first}; while i < {end} + {slack} {{ {body} i = i + 1; }}"),
    };
    format!("let xs = [{}]; let size = len(xs); let sum = 0;\n{walk}\nprint(sum, i, xs);", items.join(", "))
}
