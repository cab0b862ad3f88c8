"""Random idioms of real Scratch projects on lists: odd indices, searches, queues and loops."""

from collections.abc import Callable

import edge_values
import sb3
from sb3 import Commands, Expr, List, Scalar, Value
from scratch_scene import Scene

NAMED_INDICES: list[Scalar] = ["last", "last", "random", "any", "all", "LAST", "last ", "first"]
TEXT_INDICES: list[Scalar] = ["1", "2", "02", " 3", "2.0", "1e0", "0x2", "", "-0", "Infinity"]
NUMBER_INDICES: list[Scalar] = [0, 1, 2, 5, 6, 7, -1, 0.5, 1.5, 5.9, -0.5, 2**32 + 1, 1e21, True]


def contents(s: Scene, count: int) -> list[Scalar]:
    """Whole numbers, fractions, text or a mixture, since each may have its own kind of storage."""
    choices: list[list[Scalar]] = [
        [s.rng.randrange(50) for _ in range(count)],
        [s.rng.randrange(50) / 4 for _ in range(count)],
        [f"a longer item {at}" for at in range(count)],
        s.values(count),
    ]
    return s.rng.choice(choices)


def new_item(s: Scene, i: Expr) -> Value:
    return s.rng.choice([i, i, i, i / 2, sb3.join("a longer item ", i), s.any_constant()])


def copy(s: Scene, source: List, target: List) -> Commands:
    """The copy may read one item too many, which is "" and makes the target's type wider."""
    times = s.rng.choice([source.length(), source.length(), source.length() + 1])
    loops: list[Callable[[], Commands]] = [
        lambda: s.count(times, lambda i: target.add(source[i])),
        lambda: s.count(times, lambda i: target.insert(1, source[i])),
        lambda: sb3.repeat(times, target.add(source[target.length() + 1])),
    ]
    return [target.clear(), s.rng.choice(loops)()]


def odd_indices(s: Scene) -> Commands:
    items = s.table(contents(s, s.rng.choice([0, 1, 5, 5])))
    sorts = s.rng.sample([NAMED_INDICES, TEXT_INDICES, NUMBER_INDICES], s.rng.randint(1, 3))
    indices = [index for sort in sorts for index in sort]

    def access(index: Value) -> Commands:
        item = new_item(s, items.length())
        changes = [items.set(index, item), items.insert(index, item), items.delete(index)]
        return [s.note(items[index]), s.rng.choice(changes), s.note(items)]

    constant = [access(s.constant(index)) for index in s.rng.choices(indices, k=3)]
    return [constant, s.each(s.rng.choices(indices, k=8), lambda x: [access(x), access(x)])]


def searches(s: Scene) -> Commands:
    """The list is long enough to earn an index, which must find the first item that `=` accepts."""

    def plain() -> Scalar:
        n = s.rng.randrange(40)
        forms: list[Scalar] = [n, f"key{n}", f"{n}", f"KEY{n}", f"0{n}", f"{n}.0", f"Ключ {n}"]
        return forms[s.rng.choice(styles)]

    styles = s.rng.sample(range(7), s.rng.choice([1, 2, 4, 7]))
    odd = s.values(s.rng.choice([0, 4, 12]))
    saved = odd + [plain() for _ in range(s.rng.randint(20, 88))]
    s.rng.shuffle(saved)
    present = s.rng.sample(saved, 8) + odd
    similar = [edge_values.similar_text(s.rng, str(key)) for key in s.rng.sample(present, 6)]
    keys = present + (similar + s.values(6) if s.chance(0.8) else [])
    s.rng.shuffle(keys)

    source = s.table(saved)
    items = s.table() if s.chance(0.3) else source
    start = [] if items is source else copy(s, source, items)

    def search(key: Value) -> Commands:
        return s.note(items.index_of(key)) if s.chance(0.7) else s.note_test(items.contains(key))

    def change(key: Expr) -> Commands:
        at = s.pick(1, "last", "random", items.index_of(key), s.rng.randint(2, 20))
        changes: list[Commands] = [
            items.add(key),
            sb3.if_(~items.contains(key), items.add(key)),
            items.insert(at, key),
            items.set(at, s.rng.choice([key, s.any_constant()])),
            items.delete(at),
            [items.delete(1), items.add(key)],
            [items.clear(), s.count(25, lambda i: items.add(new_item(s, i)))],
        ]
        # Several searches between two changes give an index the time to be built.
        period = s.rng.choice([1, 3, 16, 40])
        return [sb3.if_(s.notes.length() % period < 2, s.rng.choice(changes)), search(key)]

    changes = s.chance(0.6)
    loop = s.each(keys, lambda key: [search(key), change(key) if changes else []])
    constant = [search(s.constant(s.rng.choice(keys))), search(s.any_constant())]
    return [start, sb3.repeat(s.rng.choice([1, 2, 5]), loop, constant)]


def copies(s: Scene) -> Commands:
    source = s.table(contents(s, s.rng.choice([0, 3, 9, 20])))
    target = s.table(contents(s, s.rng.choice([0, 2])))
    change = s.rng.choice([source.set(1, s.any_constant()), source.delete(1), target.add(1)])
    read = s.count(target.length() + 1, lambda i: s.use(target[i]))
    back = copy(s, target, source) if s.chance(0.5) else []
    return sb3.repeat(2, copy(s, source, target), change, read, back)


def deque(s: Scene) -> Commands:
    """Phases that fill, drain or rotate a list, so that its storage grows, shifts and empties."""
    items = s.table(contents(s, s.rng.choice([0, 0, 3, 8, 16, 33])))
    state = s.variable()
    size = items.length()
    holds_counts = s.chance(0.5)

    def middle() -> Value:
        return s.pick(2, size - 1, size // 2, state % (size + 2))

    def put(i: Expr) -> Commands:
        item = state if holds_counts else new_item(s, i)
        at = s.rng.choice([1, 1, 1, "last", size + 1, middle(), middle()])
        return items.add(item) if s.chance(0.4) else items.insert(at, item)

    def take() -> Commands:
        at = s.rng.choice([1, 1, 1, "last", size, middle()])
        return [s.note(items[at]), items.delete(at)]

    def step(i: Expr) -> Commands:
        choices: list[Callable[[], Commands]] = [
            lambda: put(i),
            lambda: [put(i), put(i)],
            lambda: take(),
            lambda: [take(), put(i)],
            lambda: [put(i), put(i), take()],
            lambda: sb3.if_else(state % 8 < s.rng.randint(2, 6), put(i), take()),
            lambda: [take(), items.set(middle(), state), put(i)],
        ]
        return [state.set(state * 75 % 65537), s.rng.choice(choices)()]

    def phase() -> Commands:
        if s.chance(0.2):
            return s.rng.choice([items.clear(), sb3.repeat(size + 1, take())])
        loop = s.count(s.rng.choice([3, 9, 17, 40, 70, 140]), step)
        return [loop, s.note(size, items[1], items["last"])]

    phases = [phase() for _ in range(s.rng.randint(2, 4))]
    return [state.set(s.rng.randint(1, 999)), sb3.repeat(s.rng.randint(1, 3), phases)]


def counted_loop(s: Scene) -> Commands:
    """The index starts or ends just outside the list, and the body may change the list's length."""
    items = s.table(contents(s, s.rng.choice([0, 1, 4, 8, 9, 17])))
    other = s.table(contents(s, s.rng.choice([3, 8, 17])))
    i, total = s.variable(), s.variable()
    size = items.length()
    stride = s.rng.choice([1, 1, 1, 2, -1, -1])

    def near() -> Expr:
        return s.rng.choice([i, i, i, i + 1, i - 1, size - i, i * 2])

    accesses: list[Commands] = [
        total.change(items[near()]),
        total.change(items[near()] * other[near()]),
        s.note(items[near()]),
        items.set(near(), items[near()] + 1),
        other.set(near(), items[near()]),
    ]
    body = s.rng.sample(accesses, s.rng.randint(1, 3))
    if s.chance(0.5):
        resizes = [items.delete(i), items.delete(1), items.delete("last"), items.clear()]
        resizes += [items.add(i), items.insert(1, i), sb3.repeat(9, items.add(i))]
        resize = s.rng.choice(resizes)
        if s.chance(0.3):
            resize = s.procedure(lambda _: resize)(i)
        when = s.rng.choice([i == 2, i == size, i % 2 == 0, i > -9])
        # The bound on the length ends a loop that runs to the end of the list.
        body.insert(s.rng.randint(0, len(body)), sb3.if_(when & (size < 40), resize))

    first, slack = s.rng.choice([-1, 0, 1, 1, 1, 2]), s.rng.choice([-1, 0, 0, 1, 2])
    start = i.set(first if stride > 0 else size + 1 - first)
    ended = i > size + slack if stride > 0 else i < 1 - slack
    steps = [*body, i.change(stride)] if s.chance(0.5) else [i.change(stride), *body]
    times = s.pick(size, size + slack, len(items.initial) + slack)
    loop = s.rng.choice([sb3.repeat(times, steps), sb3.repeat_until(ended, steps)])
    return [total.set(0), sb3.repeat(s.rng.randint(1, 2), start, loop, s.note(total, i))]


IDIOMS = [odd_indices, odd_indices, searches, searches, copies, deque, deque, *[counted_loop] * 3]
