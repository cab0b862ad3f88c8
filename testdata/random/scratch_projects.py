"""Random Scratch projects that end, and that stress types.

Most of what each does is what fast code bets on: counters, indices and plain numbers. How often
something odd comes instead differs from project to project, so that bets are both won and lost.

Half of the projects are made of the idioms of real projects instead, with values at the edges of
irtool's representations.
"""

import random
from collections.abc import Callable

import sb3
import scratch_list_idioms
import scratch_value_idioms
from sb3 import Commands, Expr, List, Procedure, Scalar, Target, Value, Variable
from scratch_scene import Scene

PLAIN: list[Scalar] = [0, 1, 1, 2, 3, 4, 5, 7, 10, 255]
EDGES: list[Scalar] = [-1, -3, 0.5, 2.5, -0.25, 2**31, 2**47 - 2, 2**47, 2**53 - 1, 1e308, 5e-324]
NUMERIC_TEXT: list[Scalar] = ["-0", "01", " 2 ", "1e3", "0x10", "1.0", "Infinity", "-Infinity"]
WORDS: list[Scalar] = [
    "",
    " ",
    "a",
    "A",
    "NaN",
    "last",
    "all",
    "true",
    "É",
    "triangle",
    "infinity",
    "1234567",
    "12345678",
    "12345679x",
    "TRIANGLES",
]
DIVISORS = [2, 2, 3, 4, 5, 8, 10, 256]


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.oddness = self.rng.choice([0, 0.02, 0.1, 0.3])
        self.uses_text = self.rng.random() < 0.5
        self.project = sb3.Project()
        self.sprite = self.project.sprite("Sprite")
        self.variables = [self.owner().var(f"v{at}", self.literal()) for at in range(3)]
        self.counters = [self.owner().var(f"i{at}", 1) for at in range(2)]
        self.lists = [self.new_list(f"l{at}") for at in range(2)]
        self.procedures: list[Procedure] = []
        self.arguments: list[Expr] = []
        self.loops = 0

    def owner(self) -> Target:
        return self.rng.choice([self.project.stage, self.sprite])

    def new_list(self, name: str) -> List:
        if self.uses_text and self.rng.random() < 0.15:
            return self.owner().list(name, ["01", "02", "03"])
        return self.owner().list(name, [self.literal() for _ in range(self.rng.choice([0, 5, 12]))])

    def is_odd(self) -> bool:
        return self.rng.random() < self.oddness

    def literal(self) -> Scalar:
        odd = EDGES + (NUMERIC_TEXT + WORDS if self.uses_text else [])
        return self.rng.choice(odd if self.is_odd() else PLAIN)

    def variable(self) -> Variable:
        return self.rng.choice(self.variables + (self.counters if self.is_odd() else []))

    def leaf(self) -> Expr:
        return self.rng.choice([*self.variables, *self.counters, *self.arguments])

    def index(self, depth: int = 1) -> Value:
        """Whole, unless something odd has happened."""
        if self.is_odd():
            return self.value(depth)
        counter, divisor = self.rng.choice(self.counters), self.rng.choice(DIVISORS)
        if depth > 2:
            return counter
        choices: list[Callable[[], Value]] = [
            lambda: counter,
            lambda: counter,
            lambda: self.leaf(),
            lambda: counter + self.index(depth + 1),
            lambda: counter - self.literal(),
            lambda: self.leaf() * self.index(depth + 1) + 1,
            lambda: self.expression(depth + 1) % divisor + 1,
            lambda: self.leaf() // divisor % self.rng.choice(DIVISORS) + self.index(depth + 1),
        ]
        return self.rng.choice(choices)()

    def value(self, depth: int = 0) -> Value:
        return self.literal() if self.rng.random() < 0.25 else self.expression(depth)

    def expression(self, depth: int) -> Expr:
        if depth > 2 or self.rng.random() < 0.3:
            return self.leaf()
        items, deeper = self.rng.choice(self.lists), depth + 1
        functions = ["abs", "floor", "ceiling", "sqrt"]
        choices: list[Callable[[], Expr]] = [
            lambda: items[self.index(deeper)],
            lambda: items[self.index(deeper)],
            lambda: self.expression(deeper) + self.value(deeper),
            lambda: self.expression(deeper) - self.value(deeper),
            lambda: self.expression(deeper) * self.value(deeper),
            lambda: self.expression(deeper) / self.value(deeper),
            lambda: self.expression(deeper) % self.value(deeper),
            lambda: sb3.mathop(self.rng.choice(functions), self.value(deeper)),
            lambda: sb3.round_(self.value(deeper)),
            lambda: self.rng.choice([items.length(), items.index_of(self.value(deeper))]),
        ]
        # One side of a join is short, so that no loop doubles a string.
        texts: list[Callable[[], Expr]] = [
            lambda: sb3.join(self.leaf(), sb3.letter(self.index(deeper), self.value(deeper))),
            lambda: sb3.join(self.literal(), self.value(deeper)),
            lambda: sb3.letter(self.index(deeper), self.value(deeper)),
            lambda: sb3.length(self.value(deeper)),
            lambda: self.condition(deeper),
        ]
        return self.rng.choice(choices + (texts if self.uses_text else []))()

    def condition(self, depth: int = 1) -> Expr:
        compare = self.rng.choice([sb3.lt, sb3.gt, sb3.eq])
        other = self.rng.choice(WORDS) if self.is_odd() else self.value(depth + 1)
        test = compare(self.expression(depth), other)
        if depth > 1 or self.rng.random() < 0.7:
            return test
        contains = [self.rng.choice(self.lists).contains(other), sb3.contains(self.leaf(), other)]
        return self.rng.choice(
            [~test, test & self.condition(2), test | self.condition(2), *contains]
        )

    def loop(self, depth: int) -> Commands:
        counter, times = self.rng.choice(self.counters), self.rng.randint(2, 7)
        start = counter.set(self.value(2) if self.is_odd() else self.rng.randint(0, 2))
        step = counter.change(self.index(2) if self.is_odd() else self.rng.choice([1, 1, 2, -1]))
        body = [self.stack(depth + 1), step]
        if self.rng.random() < 0.7:
            return [start, sb3.repeat(self.leaf() % times if self.is_odd() else times, body)]
        # Only this loop writes its own counter, and so it ends.
        self.loops += 1
        own = self.sprite.var(f"rounds{self.loops}")
        ends = (own > times) | self.condition() if self.is_odd() else own > times
        return [start, own.set(0), sb3.repeat_until(ends, own.change(1), body)]

    def command(self, depth: int) -> Commands:
        items, kind = self.rng.choice(self.lists), self.rng.random()
        if kind < 0.35 - 0.15 * depth:
            return self.loop(depth)
        if kind < 0.45 - 0.1 * depth:
            return sb3.if_else(self.condition(), self.stack(depth + 2), self.stack(depth + 3))
        if kind > 0.88 and self.procedures and depth < 2:
            return self.rng.choice(self.procedures)(self.index(2), self.value(1))
        choices: list[Callable[[], Commands]] = [
            lambda: self.variable().set(self.value()),
            lambda: self.variable().set(self.index()),
            lambda: self.variable().change(self.value()),
            lambda: self.variable().change(items[self.index()]),
            lambda: items.set(self.index(), self.value(1)),
            lambda: items.add(self.value(1)),
        ]
        rare: list[Callable[[], Commands]] = [
            lambda: items.insert(self.index(), self.value(1)),
            lambda: items.delete(self.index()),
            lambda: sb3.say(self.value(1)),
            lambda: sb3.wait(0),
            lambda: sb3.if_(self.condition(), sb3.stop()),
        ]
        return self.rng.choice(rare if self.rng.random() < 0.15 else choices)()

    def stack(self, depth: int) -> Commands:
        return [self.command(depth) for _ in range(self.rng.randint(1, max(1, 4 - depth)))]

    def add_procedure(self) -> None:
        name = f"block{len(self.procedures)} %s %s"
        procedure = self.sprite.proc(name, "n", "x", warp=self.rng.random() < 0.85)
        self.arguments = [*procedure.args]
        n = self.arguments[0]
        if self.rng.random() < 0.3:
            again = [procedure(n - 1, self.value(1)) for _ in range(self.rng.randint(1, 2))]
            body = [self.stack(3), sb3.if_((n > 0) & (n < 4), again), self.stack(3)]
        else:
            body = [self.loop(0), self.stack(2)]
        procedure.define(body)
        self.procedures.append(procedure)
        self.arguments = []

    def write(self) -> sb3.Project:
        for _ in range(self.rng.choice([1, 1, 2])):
            self.add_procedure()
        main = [self.stack(3), self.procedures[-1](self.rng.randint(0, 3), self.value(1))]
        if self.rng.random() < 0.3:
            self.sprite.script(sb3.when_cloned(), self.stack(1))
            main.insert(self.rng.randint(0, 2), sb3.repeat(2, sb3.create_clone()))
        if self.rng.random() < 0.3:
            self.sprite.script(sb3.when_received("go"), self.stack(1))
            send = self.rng.choice([sb3.broadcast, sb3.broadcast_and_wait])
            main.insert(self.rng.randint(0, 2), send("go"))
        self.sprite.script(sb3.when_flag(), main)
        return self.project


def idiom_project(seed: int) -> sb3.Project:
    rng = random.Random(seed)
    project = sb3.Project()
    sprite = project.sprite("Sprite")
    reuses_variables = rng.random() < 0.4
    main: list[Commands] = []
    idioms = scratch_value_idioms.IDIOMS + scratch_list_idioms.IDIOMS
    for at, idiom in enumerate(rng.choices(idioms, k=rng.randint(1, 3))):
        procedure = sprite.proc(f"{idiom.__name__} {at}", warp=rng.random() < 0.8)
        procedure.define(idiom(Scene(rng, project.stage, sprite, reuses_variables)))
        main.append(procedure())
    # A second run starts from what the first left in the variables and lists.
    sprite.script(sb3.when_flag(), sb3.repeat(2, main) if rng.random() < 0.2 else main)
    return project


def project(seed: int) -> bytes:
    return (idiom_project(seed) if seed % 2 else Writer(seed).write()).to_bytes()
