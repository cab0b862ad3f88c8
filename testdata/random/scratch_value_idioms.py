"""Random idioms of real Scratch projects on single values: comparisons, digits, joins and `mod`."""

from collections.abc import Callable

import edge_values
import sb3
from sb3 import Commands, Expr, Scalar, Value, join, length, letter
from scratch_scene import Scene, number

SPELLED: list[Scalar] = [0, 7, 10, 905, -38, 0.5, -1.25, 1e-7, 1.5e21, 2**31, 10**15, 2**53 + 2]
PLACES: list[Scalar] = [0, 1, 1, 2, 3, -1, 0.5, 1.5, 16, 99, "2", "last", ""]


def compare_constants(s: Scene) -> Commands:
    return [s.compare(s.any_constant(), s.any_constant()) for _ in range(5)]


def compare_tables(s: Scene) -> Commands:
    lefts = s.values(6)
    rights = s.values(4) + [edge_values.similar_text(s.rng, str(left)) for left in lefts[:2]]
    rights = rights[: s.rng.choice([4, 6])]

    def against_all(left: Expr) -> Commands:
        against_constant = s.compare(left, s.any_constant())
        return [against_constant, s.each(rights, lambda right: s.compare(left, right))]

    return s.each(lefts, against_all)


def compare_computed(s: Scene) -> Commands:
    """Each side has a known type, or one of two by turns, and an unknown value."""
    held = s.variable()
    short = s.table([0, 1, 2])

    def body(i: Expr) -> Commands:
        def computed() -> Value:
            choices = [i % 2 == 0, i > 2, i - 2, (i - 2) / (i % 2), short[i], letter(i, "1 a0")]
            return s.rng.choice([*choices, join(i - 2, ""), s.any_constant()])

        return [
            sb3.if_else(i % 3 == 0, held.set(computed()), held.set(computed())),
            s.compare(held, s.rng.choice(["", "true", "false", 0, 1])),
            s.compare(held, computed()),
            s.compare(computed(), s.any_constant()),
        ]

    return s.count(6, body)


def compare_texts(s: Scene) -> Commands:
    text = edge_values.sized_text(s.rng) + s.rng.choice(["", *edge_values.NON_LATIN])
    texts = [edge_values.similar_text(s.rng, text) for _ in range(4)]
    cut = s.rng.randint(0, len(text))
    part = edge_values.similar_text(s.rng, text[cut : cut + s.rng.choice([1, 2, 9])])

    def both(left: Expr, right: Value) -> Commands:
        return [s.compare(left, right), s.note_test(sb3.contains(left, right))]

    def against_all(left: Expr) -> Commands:
        return [both(left, s.constant(part)), s.each([*texts, part], lambda x: both(left, x))]

    return s.each(texts, against_all)


def letters_as_numbers(s: Scene) -> Commands:
    pools: list[list[Scalar]] = [SPELLED, SPELLED[:4], [*edge_values.NUMERIC_TEXT]]
    pool = s.rng.choice(pools)

    def spell(item: Expr) -> Commands:
        source = s.rng.choice([item, number(item), sb3.round_(item), 0 - item, item / 3])
        walk = s.count(length(source) + 2, lambda i: s.use(letter(i - 1, source)))
        return [s.note(length(source)), s.use(letter(s.rng.choice(PLACES), source)), walk]

    return s.each(s.rng.choices(pool, k=4), spell)


def join_digits(s: Scene) -> Commands:
    """A number is built one digit at a time, and used after each."""
    digits = s.rng.choice(["0123456789", "0019", "9", "0123456789-.e "])
    source = "".join(s.rng.choices(digits, k=edge_values.digit_count(s.rng)))
    built = s.variable()

    def step(i: Expr) -> Commands:
        digit = s.rng.choice([letter(i, source), number(letter(i, source)), i * 7 % 10])
        joined = join(built, digit) if s.chance(0.6) else join(digit, built)
        return [built.set(joined), s.use(built)]

    start = s.pick("", "", "-", "0", "0.", number(1), number(-1))
    return [built.set(start), s.count(len(source) + 1, step), s.use(built)]


def join_numbers(s: Scene) -> Commands:
    """Numbers are joined and taken apart again, as coordinates are."""
    held = s.variable()
    large = 10 ** edge_values.digit_count(s.rng) - 1

    def pack(x: Expr, i: Expr) -> Commands:
        parts: list[Value] = [x, number(x), i - 1, i - 2, letter(i, x), letter(2, x), "", 0, "-"]
        joined = join(*s.rng.choices(parts[:6], k=1), *s.rng.choices(parts, k=s.rng.randint(1, 2)))
        front = join(letter(1, held), letter(2, held))
        return [s.use(joined), held.set(joined), s.use(s.rng.choice([held, front]))]

    firsts = s.rng.sample([0, 5, 42, 907, -3, 0.5, float(large), 99999999], 3)
    return s.each(firsts, lambda x: s.count(3, lambda i: pack(x, i)))


def join_texts(s: Scene) -> Commands:
    """Texts grow from each other, so they may share storage that only one can extend."""
    texts = [s.variable() for _ in range(3)]
    items = s.table(["", edge_values.sized_text(s.rng)])
    source = edge_values.sized_text(s.rng)
    extend = s.procedure(lambda x: [texts[0].set(join(x, "+")), texts[1].set(join("-", x))])

    def step(i: Expr) -> Commands:
        text, other, older = s.rng.sample(texts, 3)
        at = s.pick(1, 2, "last", i % 2 + 1)

        def grown(base: Expr) -> Expr:
            part = s.pick(i, letter(i, source), edge_values.sized_text(s.rng, 4), "x")
            return join(base, part) if s.chance(0.6) else join(part, base)

        # The test keeps a loop from doubling a text without end.
        double = text.set(join(text, s.rng.choice([text, text, other])))
        choices: list[Callable[[], Commands]] = [
            lambda: text.set(grown(text)),
            lambda: text.set(grown(grown(text))),
            lambda: [other.set(grown(text)), text.set(other)],
            lambda: [older.set(text), text.set(grown(text)), older.set(grown(older))],
            lambda: [other.set(grown(text)), older.set(grown(text))],
            lambda: [s.note(text), text.set(grown(text))],
            lambda: items.set(at, grown(items[at])),
            lambda: [older.set(items[at]), items.set(at, grown(older)), older.set(grown(older))],
            lambda: [items.set(at, text), text.set(grown(text))],
            lambda: extend(s.rng.choice([text, grown(text)])),
            lambda: sb3.if_(length(text) + length(other) < 70, double),
            lambda: sb3.if_(i % 5 == 0, text.set(s.rng.choice(["", other, i]))),
            lambda: [s.use(text, 1), text.set(grown(text)), s.use(text, 1)],
            lambda: s.compare(text, other),
        ]
        return s.rng.choice(choices)()

    start = [text.set(s.constant(edge_values.sized_text(s.rng))) for text in texts]
    times = s.rng.choice([1, 3, 10, 36, 70])
    loop = s.count(times, lambda i: [step(i) for _ in range(s.rng.randint(2, 5))])
    return [start, loop, s.note(*texts)]


def join_in_clones(s: Scene) -> Commands:
    """A clone starts with its parent's text and list, and each then changes its own."""
    text = s.sprite.var(s.fresh("own text"), "")
    items = s.sprite.list(s.fresh("own list"), s.values(5))
    in_clone = [text.set(join(text, "c")), items.insert(1, text), items.delete("last")]
    s.sprite.script(sb3.when_cloned(), in_clone, s.note(text))
    grow = [text.set(join(text, "p")), items.delete(1), items.add(text)]
    start = text.set(s.constant(edge_values.sized_text(s.rng)))
    return [start, sb3.repeat(3, grow, sb3.create_clone()), grow, s.note(text)]


def remainders(s: Scene) -> Commands:
    def operands(count: int) -> list[Scalar]:
        odd: list[Scalar] = ["-0", "Infinity", "-Infinity", "", "a"]
        extra = [s.rng.choice(odd)] if s.chance(0.3) else []
        return [*extra, *edge_values.remainder_operands(s.rng, count)]

    def divide(x: Expr) -> Commands:
        by_table = s.each(operands(4), lambda y: s.note(x % y))
        return [by_table, s.note(x % operands(1)[0], number(operands(1)[0]) % x)]

    return [s.note(number(operands(1)[0]) % operands(1)[0]), s.each(operands(5), divide)]


def wrap_around(s: Scene) -> Commands:
    """Counters that cross zero, and the 32-bit arithmetic of compiled C."""
    word = s.variable()

    def step(i: Expr) -> Commands:
        scale, divisor = edge_values.remainder_operands(s.rng, 2)
        factor = s.rng.choice([69069, -69069, 1103515245, -1])
        remainders = [
            (i - 5) % divisor,
            (i - 5) * scale % divisor,
            (5 - i) * -1 % s.rng.choice([1, 2, 4, -4, 3]),
            scale % (i - 5),
            (word + 2147483649) % -4294967296 + 2147483647,
            (0 - word) % (i - 3),
        ]
        advance = word.set((word * factor + i) % s.rng.choice([2**32, 2**32, -(2**32), 2**31 - 1]))
        # The sign of a zero shows in its reciprocal, even after the optimiser has made it an int.
        first, second = s.rng.sample(remainders, 2)
        return [advance, s.note(word, first, 1 / second)]

    return [word.set(s.rng.choice([0, 1, -7])), s.count(10, step)]


IDIOMS = [
    compare_constants,
    compare_tables,
    compare_tables,
    compare_computed,
    compare_texts,
    letters_as_numbers,
    join_digits,
    join_numbers,
    join_texts,
    join_texts,
    join_texts,
    join_in_clones,
    remainders,
    wrap_around,
]
