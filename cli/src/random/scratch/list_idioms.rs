//! Random idioms of real Scratch projects on lists: odd indices, searches, queues and loops.

use super::Idiom;
use super::blocks::*;
use super::scene::Scene;
use crate::random::source_values::similar_text;

/// Some are listed several times, to be chosen more often.
pub const ALL: &[Idiom] = &[
    ("odd indices", odd_indices),
    ("odd indices", odd_indices),
    ("searches", searches),
    ("searches", searches),
    ("copies", copies),
    ("deque", deque),
    ("deque", deque),
    ("counted loop", counted_loop),
    ("counted loop", counted_loop),
    ("counted loop", counted_loop),
];

/// Whole numbers, fractions, text or a mixture, since each may have its own kind of storage.
fn contents(scene: &Scene<'_>, count: usize) -> Vec<Value> {
    let dice = scene.dice;
    match dice.below(4) {
        0 => to_values((0..count).map(|_| dice.below(50))),
        1 => to_values((0..count).map(|_| dice.below(50) as f64 / 4.0)),
        2 => to_values((0..count).map(|at| format!("a longer item {at}"))),
        _ => scene.literals(count),
    }
}

/// A list with one of these lengths.
fn filled(scene: &Scene<'_>, lengths: &[usize]) -> List {
    scene.table(&contents(scene, scene.dice.pick(lengths)))
}

fn new_item(scene: &Scene<'_>, i: &Value) -> Value {
    scene.dice.pick(&values![i, i, i, i / 2, join("a longer item ", i), scene.any_constant()])
}

/// The copy may read one item too many, which is "" and makes the target's type wider.
fn copy(scene: &Scene<'_>, source: &List, target: &List) -> Stack {
    let times = scene.dice.pick(&[source.length(), source.length(), source.length() + 1]);
    let copying = match scene.dice.below(3) {
        0 => scene.count(times, |i| target.push(source.item(i))),
        1 => scene.count(times, |i| target.insert(1, source.item(i))),
        _ => repeat(times, target.push(source.item(target.length() + 1))),
    };
    stack![target.clear(), copying]
}

fn odd_indices(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let items = filled(scene, &[0, 1, 5, 5]);
    let sorts = [
        values!["last", "last", "random", "any", "all", "LAST", "last ", "first"],
        values!["1", "2", "02", " 3", "2.0", "1e0", "0x2", "", "-0", "Infinity"],
        values![0, 1, 2, 5, 6, 7, -1, 0.5, 1.5, 5.9, -0.5, 4_294_967_297.0, 1e21, true],
    ];
    let indices = dice.sample(&sorts, dice.between(1..=3)).concat();
    let access = |index: &Value| {
        let item = new_item(scene, &items.length());
        let change = dice.pick(&[items.set(index, &item), items.insert(index, &item), items.delete(index)]);
        stack![scene.note(items.item(index)), change, scene.note(&items)]
    };
    let constant: Stack = dice.picks(&indices, 3).iter().flat_map(|index| access(&scene.constant(index))).collect();
    stack![constant, scene.each(&dice.picks(&indices, 8), |index| stack![access(index), access(index)])]
}

/// The list is long enough to earn an index, which must find the first item that `=` accepts.
fn searches(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let spellings = [None, Some("key#"), Some("#"), Some("KEY#"), Some("0#"), Some("#.0"), Some("Ключ #")];
    let spellings = dice.sample(&spellings, dice.pick(&[1, 2, 4, 7]));
    let plain = |_| {
        let n = dice.below(40);
        dice.pick(&spellings).map_or(n.to_value(), |pattern| pattern.replace('#', &n.to_string()).to_value())
    };
    let odd = scene.literals(dice.pick(&[0, 4, 12]));
    let saved = dice.shuffled(&[odd.clone(), (0..dice.between(20..=88)).map(plain).collect()].concat());
    let mut keys = [dice.sample(&saved, 8), odd].concat();
    if dice.chance(0.8) {
        let present = dice.sample(&keys, 6);
        keys.extend(to_values(present.iter().filter_map(Value::spelling).map(|key| similar_text(dice, &key))));
        keys.extend(scene.literals(6));
    }
    let keys = dice.shuffled(&keys);

    let source = scene.table(&saved);
    let is_copied = dice.chance(0.3);
    let items = if is_copied { scene.table(&[]) } else { source.clone() };
    let start = if is_copied { copy(scene, &source, &items) } else { Stack::new() };

    let search = |key: &Value| match dice.chance(0.7) {
        true => scene.note(items.index_of(key)),
        false => scene.note_test(items.contains(key)),
    };
    let change = |key: &Value| {
        let at = dice.pick(&values![1, "last", "random", items.index_of(key), dice.between(2..=20)]);
        let change = match dice.below(7) {
            0 => items.push(key),
            1 => if_then(!items.contains(key), items.push(key)),
            2 => items.insert(at, key),
            3 => items.set(at, dice.pick(&values![key, scene.any_constant()])),
            4 => items.delete(at),
            5 => stack![items.delete(1), items.push(key)],
            _ => stack![items.clear(), scene.count(25, |i| items.push(new_item(scene, i)))],
        };
        // Several searches between two changes give an index the time to be built.
        let period = dice.pick(&[1, 3, 16, 40]);
        stack![if_then(lt(scene.notes.length() % period, 2), change), search(key)]
    };
    let changes = dice.chance(0.6);
    let by_table = scene.each(&keys, |key| if changes { stack![search(key), change(key)] } else { search(key) });
    let by_constant = stack![search(&scene.constant(dice.pick(&keys))), search(&scene.any_constant())];
    stack![start, repeat(dice.pick(&[1, 2, 5]), stack![by_table, by_constant])]
}

fn copies(scene: &Scene<'_>) -> Stack {
    let source = filled(scene, &[0, 3, 9, 20]);
    let target = filled(scene, &[0, 2]);
    let change = scene.dice.pick(&[source.set(1, scene.any_constant()), source.delete(1), target.push(1)]);
    let read = scene.count(target.length() + 1, |i| scene.uses(target.item(i)));
    let back = if scene.dice.chance(0.5) { copy(scene, &target, &source) } else { Stack::new() };
    repeat(2, stack![copy(scene, &source, &target), change, read, back])
}

/// Phases that fill, drain or rotate a list, so that its storage grows, shifts and empties.
fn deque(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let items = filled(scene, &[0, 0, 3, 8, 16, 33]);
    let state = &scene.variable();
    let size = &items.length();
    let holds_counts = dice.chance(0.5);

    let middle = || dice.pick(&values![2, size - 1, mathop("floor", size / 2), state % (size + 2)]);
    let put = |i: &Value| {
        let item = if holds_counts { state.to_value() } else { new_item(scene, i) };
        let at = dice.pick(&values![1, 1, 1, "last", size + 1, middle(), middle()]);
        if dice.chance(0.4) { items.push(item) } else { items.insert(at, item) }
    };
    let take = || {
        let at = dice.pick(&values![1, 1, 1, "last", size, middle()]);
        stack![scene.note(items.item(&at)), items.delete(&at)]
    };
    let step = |i: &Value| {
        let moves = match dice.below(7) {
            0 => put(i),
            1 => stack![put(i), put(i)],
            2 => take(),
            3 => stack![take(), put(i)],
            4 => stack![put(i), put(i), take()],
            5 => if_else(lt(state % 8, dice.between(2..=6)), put(i), take()),
            _ => stack![take(), items.set(middle(), state), put(i)],
        };
        stack![state.set(state * 75 % 65537), moves]
    };
    let phase = |_| {
        if dice.chance(0.2) {
            return dice.pick(&[items.clear(), repeat(size + 1, take())]);
        }
        let steps = scene.count(dice.pick(&[3, 9, 17, 40, 70, 140]), step);
        stack![steps, scene.note(size), scene.note(items.item(1)), scene.note(items.item("last"))]
    };
    let phases = (0..dice.between(2..=4)).flat_map(phase).collect();
    stack![state.set(dice.between(1..=999)), repeat(dice.between(1..=3), phases)]
}

/// The index starts or ends just outside the list, and the body may change the list's length.
fn counted_loop(scene: &Scene<'_>) -> Stack {
    let dice = scene.dice;
    let first_size = dice.pick(&[0, 1, 4, 8, 9, 17]);
    let items = filled(scene, &[first_size]);
    let other = filled(scene, &[3, 8, 17]);
    let (i, total) = (&scene.variable(), &scene.variable());
    let size = &items.length();
    let stride = dice.pick(&[1, 1, 1, 2, -1, -1]);

    let near = || dice.pick(&values![i, i, i, i + 1, i - 1, size - i, i * 2]);
    let accesses = [
        total.change(items.item(near())),
        total.change(items.item(near()) * other.item(near())),
        scene.note(items.item(near())),
        items.set(near(), items.item(near()) + 1),
        other.set(near(), items.item(near())),
    ];
    let mut body = dice.sample(&accesses, dice.between(1..=3));
    if dice.chance(0.5) {
        let mut resize = dice.pick(&[
            items.delete(i),
            items.delete(1),
            items.delete("last"),
            items.clear(),
            items.push(i),
            items.insert(1, i),
            repeat(9, items.push(i)),
        ]);
        if dice.chance(0.3) {
            resize = scene.procedure(|_| resize).call(values![i]);
        }
        let when = dice.pick(&[eq(i, 2), eq(i, size), eq(i % 2, 0), gt(i, -9)]);
        // The bound on the length ends a loop that runs to the end of the list.
        body.insert(dice.between(0..=body.len()), if_then(when & lt(size, 40), resize));
    }
    body.insert(if dice.chance(0.5) { body.len() } else { 0 }, i.change(stride));

    let (first, slack) = (dice.pick(&[-1, 0, 1, 1, 1, 2]), dice.pick(&[-1, 0, 0, 1, 2]));
    let start = i.set(if stride > 0 { literal(first) } else { size + 1 - first });
    let walk = match dice.chance(0.5) {
        true => repeat(dice.pick(&values![size, size + slack, first_size as i32 + slack]), body.concat()),
        false => repeat_until(if stride > 0 { gt(i, size + slack) } else { lt(i, 1 - slack) }, body.concat()),
    };
    stack![total.set(0), repeat(dice.between(1..=2), stack![start, walk, scene.note(total), scene.note(i)])]
}
