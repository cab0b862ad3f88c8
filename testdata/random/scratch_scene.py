"""What a random Scratch idiom is built from: values of every kind, and places to keep them."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence

import edge_values
import sb3
from sb3 import Commands, Expr, List, Procedure, Scalar, Target, Value, Variable

KINDS: list[Sequence[Scalar]] = [
    [True, False],
    edge_values.NUMBERS,
    edge_values.BLANKS,
    edge_values.FLAGS,
    edge_values.NUMERIC_TEXT,
    edge_values.WORDS,
    edge_values.NON_LATIN,
]
COMPARISONS = [sb3.lt, sb3.eq, sb3.gt]


def number(value: Value) -> Expr:
    """A literal in a block is text, and arithmetic makes a number of it. This keeps -0."""
    return sb3.block("operator_multiply", NUM1=sb3.num(value), NUM2=sb3.num(1))


class Scene:
    """The variables and lists of one idiom. The final state shows every value that it notes."""

    def __init__(self, rng: random.Random, stage: Target, sprite: Target, reuses: bool) -> None:
        self.rng = rng
        self.stage = stage
        self.sprite = sprite
        # A variable that an earlier idiom has used holds several types by turns.
        self.spare = list(sprite.variables.values()) if reuses else []
        rng.shuffle(self.spare)
        self.notes = stage.list(self.fresh("notes"))

    def fresh(self, prefix: str) -> str:
        targets = (self.stage, self.sprite)
        taken = sum(len(t.variables) + len(t.lists) + len(t.scripts) for t in targets)
        return f"{prefix} {taken}"

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *values: Value) -> Value:
        return self.rng.choice(values)

    def variable(self) -> Variable:
        """No other part of this idiom has it. The caller sets it before reading it."""
        if self.spare:
            return self.spare.pop()
        leftover = self.values(1)[0] if self.chance(0.3) else 0
        return self.rng.choice([self.stage, self.sprite]).var(self.fresh("variable"), leftover)

    def table(self, items: Iterable[Scalar] = ()) -> List:
        return self.rng.choice([self.stage, self.sprite]).list(self.fresh("list"), items)

    def procedure(self, body: Callable[[Expr], Commands]) -> Procedure:
        """A custom block of one argument. `body` must not declare another."""
        procedure = self.sprite.proc(self.fresh("block") + " %s", "x")
        procedure.define(body(procedure["x"]))
        return procedure

    def values(self, count: int) -> list[Scalar]:
        """Mostly of one or two kinds, so that a list of them has a narrow type."""
        kinds = self.rng.sample(KINDS, self.rng.choice([1, 1, 2, 2, len(KINDS)]))
        return [self.rng.choice(self.rng.choice(kinds)) for _ in range(count)]

    def constant(self, value: Scalar) -> Value:
        """The value as it is typed, or blocks that compute it."""
        if isinstance(value, bool):
            return sb3.eq(1, int(value))
        if self.chance(0.6):
            return value
        if isinstance(value, str):
            cut = self.rng.randint(0, len(value))
            return sb3.join(value[:cut], value[cut:])
        return number(value)

    def any_constant(self) -> Value:
        if self.chance(0.1):
            return number(self.rng.choice([0, 1, -1])) / self.pick(0, "-Infinity")
        return self.constant(self.values(1)[0])

    def count(self, times: Value, body: Callable[[Variable], Commands]) -> Commands:
        """A loop whose counter goes up from 1."""
        i = self.variable()
        return [i.set(1), sb3.repeat(times, body(i), i.change(1))]

    def each(self, values: Sequence[Scalar], body: Callable[[Expr], Commands]) -> Commands:
        """A loop over a list of the values, which the optimiser cannot take for constants."""
        table = self.table(values)
        times = self.pick(len(values), table.length(), table.length() + 1)
        if self.chance(0.5):
            return self.count(times, lambda i: body(table[i]))
        held = self.variable()
        return self.count(times, lambda i: [held.set(table[i]), body(held)])

    def note(self, *values: Value) -> Commands:
        return [self.notes.add(value) for value in values]

    def note_test(self, test: Expr) -> Commands:
        """A test is compiled differently as a value and as a branch."""
        return (
            self.note(test) if self.chance(0.5) else sb3.if_else(test, self.note(1), self.note(0))
        )

    def compare(self, left: Value, right: Value) -> Commands:
        if self.chance(0.5):
            left, right = right, left
        comparisons = self.rng.sample(COMPARISONS, self.rng.randint(1, 3))
        return [self.note_test(comparison(left, right)) for comparison in comparisons]

    def use(self, value: Expr, ways: int = 2) -> Commands:
        """Use a value in some of these ways: as it is, as a number, as text, in a test."""
        uses: list[Callable[[], Commands]] = [
            lambda: self.note(value),
            lambda: self.note(value + 1),
            lambda: self.note(1 / number(value)),
            lambda: self.note(sb3.length(value)),
            lambda: self.note(sb3.join(value, self.any_constant())),
            lambda: self.note(sb3.letter(self.rng.choice([1, 2, sb3.length(value)]), value)),
            lambda: self.note(self.table(range(10, 22))[value]),
            lambda: self.compare(value, self.any_constant()),
            lambda: self.compare(value, self.rng.choice(["", 0, 5, number(value)])),
        ]
        return [use() for use in self.rng.sample(uses, ways)]
