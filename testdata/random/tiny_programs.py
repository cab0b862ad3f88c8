"""Random Tiny programs that end, and that stress types. Most do not trap.

Half of them start with idioms on text, remainders and lists.
"""

import random
from collections.abc import Callable

import tiny_idioms

PLAIN = ["0", "1", "1", "2", "3", "5", "8"]
EDGES = [
    "(-0)",
    "(-2)",
    "0.5",
    "(0 / 0)",
    "(1 / 0)",
    "140737488355327",
    "9007199254740992",
    "1e308",
]
TEXTS = ['""', '"a"', '"12"', '"-0"', '"word"']
PRELUDE = """\
let items = [1, 2, 3, 4, 5, 6, 7, 8];
let mixed = [1, "2", nil, true];
let point = { x: 1, tag: nil };
let total = 0;
fn number(v) { if type(v) == "number" { return v; } return len(str(v)); }
fn place(n) { if n >= 0 && n < 1e9 { return floor(n) % 4; } return 0; }
"""


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.oddness = self.rng.choice([0, 0.03, 0.15, 0.4])
        self.names = 0
        # What is in scope. Only its own loop assigns a counter.
        self.numbers, self.values = ["total", "point.x"], ["point.tag"]
        self.counters: list[str] = []
        self.functions: list[str] = []

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def is_odd(self) -> bool:
        return self.rng.random() < self.oddness

    def index(self) -> str:
        if not self.counters or self.is_odd():
            return f"place({self.number(2)})"
        i, j = self.rng.choice(self.counters), self.rng.choice(self.counters)
        return self.rng.choice([i, f"{i} + 1", f"({i} * 3 + {j}) % 8", f"floor({i} / 2)"])

    def number(self, depth: int = 0) -> str:
        if depth > 2 or self.rng.random() < 0.3:
            literal = self.rng.choice(EDGES if self.is_odd() else PLAIN)
            return self.rng.choice([literal, self.rng.choice(self.numbers + self.counters)])
        deeper = depth + 1
        choices: list[Callable[[], str]] = [
            lambda: f"({self.number(deeper)} {self.rng.choice('+-')} {self.number(deeper)})",
            lambda: f"({self.number(deeper)} {self.rng.choice('*/%')} {self.number(deeper)})",
            lambda: f"{self.rng.choice(['floor', 'abs', 'sqrt', '-'])}({self.number(deeper)})",
            lambda: f"{self.rng.choice(['min', 'max'])}({self.pair(deeper)})",
            lambda: f"items[{self.index()}]",
            lambda: f"number({self.value(deeper)})",
        ]
        return self.rng.choice(choices)()

    def pair(self, depth: int) -> str:
        return f"{self.number(depth)}, {self.number(depth)}"

    def assign(self) -> str:
        """An operator that assigns to a number."""
        return self.rng.choice(["=", "=", "=", "+=", "-=", "*=", "/=", "%="])

    def value(self, depth: int = 0) -> str:
        deeper = depth + 1
        choices: list[Callable[[], str]] = [
            lambda: self.rng.choice(self.values),
            lambda: self.rng.choice([*TEXTS, "nil"]),
            lambda: self.number(deeper),
            lambda: self.condition(deeper),
            lambda: f"mixed[place({self.number(deeper)})]",
            lambda: f"str({self.value(deeper)}) + {self.rng.choice(TEXTS)}",
            lambda: f"num(str({self.value(deeper)}))",
            lambda: f"join([{self.pair(deeper)}, {self.value(deeper)}], {self.rng.choice(TEXTS)})",
        ]
        return self.rng.choice(choices[:2] if depth > 2 else choices)()

    def condition(self, depth: int = 1) -> str:
        if self.rng.random() < 0.25:
            return f"({self.value(depth + 1)} == {self.value(depth + 1)})"
        order = self.rng.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"({self.number(depth)} {order} {self.number(depth)})"

    def for_loop(self, depth: int) -> str:
        """It does not run over `items`, because the body may push to that list without end."""
        headers = [
            (self.counters, f"{self.rng.randint(0, 2)}..{self.rng.randint(2, 7)}"),
            (self.counters, f"place({self.number(2)})..place({self.number(2)}) + 3"),
            (self.numbers, f"[{self.pair(2)}]"),
            (self.values, self.rng.choice(["mixed", *TEXTS])),
        ]
        scope, sequence = self.rng.choice(headers)
        variable = self.fresh("x")
        scope.append(variable)
        jump = self.rng.choice(["break", "continue"])
        skip = f"if {self.condition()} {{ {jump}; }}" if self.rng.random() < 0.3 else ""
        body = self.block(depth + 1)
        scope.remove(variable)
        return f"for {variable} in {sequence} {{ {skip} {body} }}"

    def loop(self, depth: int) -> str:
        if self.rng.random() < 0.5:
            return self.for_loop(depth)
        counter = self.fresh("i")
        self.counters.append(counter)
        body = self.block(depth + 1)
        leave = f"if {self.condition()} {{ break; }}" if self.is_odd() else ""
        self.counters.pop()
        test = f"{counter} < {self.rng.randint(2, 7)}"
        return f"let {counter} = 0; while {test} {{ {body} {leave} {counter} = {counter} + 1; }}"

    def function(self, depth: int) -> str:
        """A closure, a recursion or a task, which shares the variables around it."""
        name, n, kind = self.fresh("f"), self.fresh("n"), self.rng.randrange(3)
        self.numbers.append(n)
        body, result = self.block(depth + 1), self.value(1)
        self.numbers.pop()
        if kind == 0:
            task, first = self.fresh("t"), self.number(2)
            rounds = f"print(resume({task})); {self.block(3)} print(resume({task}));"
            declared = f"fn {name}({n}) {{ yield {n}; {body} yield {result}; }}"
            return f"{declared} let {task} = spawn {name}({first}); {rounds}"
        self.functions.append(name)
        if kind == 1:
            return f"let {name} = fn({n}) {{ {body} return {result}; }}; {name}({self.number(2)});"
        again = f"if {n} > 0 && {n} < 4 {{ {name}({n} - 1); }}"
        return f"fn {name}({n}) {{ {again} {body} }} {name}(3);"

    def declaration(self) -> str:
        name, is_number = self.fresh("v"), self.rng.random() < 0.7
        first = self.number() if is_number else self.value()
        (self.numbers if is_number else self.values).append(name)
        return f"let {name} = {first};"

    def statement(self, depth: int) -> str:
        kind = self.rng.random() + 0.15 * depth
        if kind < 0.35:
            return self.loop(depth)
        if kind < 0.45:
            return self.function(depth)
        if kind < 0.55:
            return f"if {self.condition()} {self.block(depth + 2)} else {self.block(3)}"
        # A variable that is never a number would trap, so only the oddest programs assign one.
        careless = self.oddness > 0.3 and self.rng.random() < 0.05
        number = self.value if careless else self.number
        choices: list[Callable[[], str]] = [
            self.declaration,
            lambda: f"{self.rng.choice(self.numbers)} {self.assign()} {number()};",
            lambda: f"total = total + {self.number()};",
            lambda: f"{self.rng.choice(self.values)} = {self.value()};",
            lambda: f"items[{self.index()}] {self.assign()} {number()};",
            lambda: f"mixed[place({self.number(1)})] = {self.value()};",
            lambda: self.rng.choice([f"push(items, {self.number()});", f"print({self.value()});"]),
        ]
        if self.functions and depth < 2 and self.rng.random() < 0.2:
            return f"print({self.rng.choice(self.functions)}({self.number(1)}));"
        return self.rng.choice(choices)()

    def block(self, depth: int) -> str:
        outer = self.numbers[:], self.values[:], self.functions[:]
        count = self.rng.randint(1, 4) + (depth == 0)
        statements = [self.statement(depth) for _ in range(count if depth < 3 else 1)]
        declared = self.numbers[len(outer[0]) :] + self.values[len(outer[1]) :]
        statements += [f"print({', '.join(declared)});"] if declared and depth == 0 else []
        # A loop keeps a reference to the list that it has added its variable to.
        self.numbers[:], self.values[:], self.functions[:] = outer
        return "{\n" + "\n".join(statements) + "\n}"


def program(seed: int) -> bytes:
    body = Writer(seed).block(0)
    prelude = PRELUDE
    if seed % 2:
        prelude += tiny_idioms.functions(random.Random(seed))
        body = f"idioms();\n{body}"
    return f"{prelude}fn main() {{\n{body}\nprint(items, mixed, point, total);\n}}\n".encode()
