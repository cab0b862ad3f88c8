"""Random Tiny programs that stress objects: aliases, cycles, rare escapes, traps and yields."""

import random
from collections.abc import Callable

# Every object is a node, so most programs do not trap. `link` is a node or nil.
PRELUDE = """\
let kept = [];
let last = nil;
fn node(n) { return { n: n, link: nil, items: [n, 1] }; }
fn twin(n, link) { return { link: link, n: n, items: [0, n] }; }
fn sum(a, b) { return node(a.n + b.n); }
fn either(c, a, b) { if c { return a; } return b; }
fn follow(a) { if a.link == nil { return a; } return a.link; }
fn reach(a, steps) { if steps <= 0 { return a; } return reach(follow(a), steps - 1); }
fn ring(a, b) { a.link = b; b.link = a; return b; }
fn keep(a) { if len(kept) < 20 { push(kept, a); } return a; }
fn insist(a, limit) { if a.n > limit { error(a); } return a; }
fn weigh(a, depth) {
    if a == nil || depth > 3 { return 0; }
    return a.n + len(a.items) + weigh(a.link, depth + 1);
}
fn counter(a) { return fn(step) { a.n = a.n + step; return node(a.n); }; }
fn letters(text, at, a) {
    if at >= len(text) { return a; }
    if text[at] == "+" { a.n = a.n + 1; }
    if text[at] == "*" && a.n % 4 < 3 && a.n >= 0 && a.n < 99 {
        return letters(text, at, node(a.n + 1));
    }
    if text[at] == ">" { return letters(text, at + 1, follow(a)); }
    return letters(text, at + 1, a);
}
fn execute(code, a, b) {
    let vm = { pc: 0, stack: [a, b], fuel: 12 };
    while vm.pc < len(code) && vm.fuel > 0 {
        let op = code[vm.pc];
        let top = vm.stack[len(vm.stack) - 1];
        vm.pc = vm.pc + 1;
        if op == "copy" { push(vm.stack, top); }
        else if op == "new" { push(vm.stack, twin(top.n + 1, top)); }
        else if op == "drop" { if len(vm.stack) > 1 { pop(vm.stack); } }
        else if op == "tie" { top.link = vm.stack[0]; }
        else if op == "keep" { if top.n % 5 == 0 { keep(top); } }
        else if op == "bump" { top.n = top.n + 1; }
        else if top.n % 3 != 0 { vm.pc = op; vm.fuel = vm.fuel - 1; }
    }
    return pop(vm.stack);
}
"""
INSTRUCTIONS = ['"copy"', '"new"', '"drop"', '"tie"', '"keep"', '"bump"', "0", "1", "3"]


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        # How readily it lets an object out, so that some programs keep nearly all to themselves.
        self.openness = self.rng.choice([0, 0.05, 0.3])
        self.names = 0
        self.nodes: list[str] = []
        self.numbers = ["unknown"]
        self.makers: list[str] = []
        self.is_in_task = False

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def index(self) -> str:
        return self.rng.choice(["0", "0", "1", f"{self.rng.choice(self.numbers)} % 2"])

    def number(self, depth: int) -> str:
        deeper = depth + 1
        choices: list[Callable[[], str]] = [
            lambda: str(self.rng.randrange(4)),
            lambda: self.rng.choice(self.numbers),
            lambda: f"{self.node(deeper)}.n",
            lambda: f"({self.number(deeper)} + {self.number(deeper)})",
            lambda: f"{self.node(deeper)}.items[{self.index()}]",
            lambda: f"weigh({self.node(deeper)}, 0)",
        ]
        return self.rng.choice(choices[:2] if depth > 2 else choices)()

    def condition(self, depth: int = 1) -> str:
        deeper = depth + 1
        choices: list[Callable[[], str]] = [
            lambda: f"{self.node(deeper)} == {self.node(deeper)}",
            lambda: f"{self.node(deeper)}.link != nil",
            lambda: f"{self.node(deeper)}.items == {self.node(deeper)}.items",
            lambda: f"{self.number(deeper)} % {self.rng.randint(2, 5)} == 0",
            lambda: f"{self.rng.choice(self.numbers)} < {self.rng.randrange(5)}",
        ]
        return self.rng.choice(choices)()

    def node(self, depth: int = 0) -> str:
        if self.nodes and (depth > 2 or self.rng.random() < 0.55):
            return self.rng.choice(self.nodes)
        deeper = depth + 1

        def code() -> str:
            return ", ".join(self.rng.choices(INSTRUCTIONS, k=self.rng.randint(1, 6)))

        def text() -> str:
            return "".join(self.rng.choices("+*>", k=self.rng.randint(1, 4)))

        choices: list[Callable[[], str]] = [
            lambda: f"node({self.number(deeper)})",
            lambda: f"twin({self.number(deeper)}, {self.node(deeper)})",
            lambda: f"{self.rng.choice(['sum', 'ring'])}({self.node(deeper)}, {self.node(deeper)})",
            lambda: f"either({self.condition(deeper)}, {self.node(deeper)}, {self.node(deeper)})",
            lambda: f"follow({self.node(deeper)})",
            lambda: f"reach({self.node(deeper)}, {self.rng.choice(['1', '2', 'unknown'])})",
            lambda: f"{self.rng.choice(['node', *self.makers])}({self.number(deeper)})",
            lambda: f"execute([{code()}], {self.node(deeper)}, {self.node(deeper)})",
            lambda: f'letters("{text()}", 0, {self.node(deeper)})',
        ]
        return self.rng.choice(choices[:1] if depth > 2 else choices)()

    def loop(self, depth: int) -> str:
        counter = self.fresh("i")
        self.numbers.append(counter)
        leave = f"if {self.condition()} {{ break; }}" if self.rng.random() < 0.2 else ""
        body = f"{self.block(depth + 1)} {leave}"
        self.numbers.pop()
        end = self.rng.choice(["2", "4", "unknown"])
        return f"let {counter} = 0; while {counter} < {end} {{ {body} {counter} = {counter} + 1; }}"

    def closure(self, depth: int) -> str:
        name = self.fresh("f")
        if self.rng.random() < 0.4:
            made = f"counter({self.node(1)})"
        else:
            made = f"fn(n) {{ {self.block(depth + 1)} return twin(n, {self.node(2)}); }}"
        self.makers.append(name)
        return f"let {name} = {made};"

    def task(self, depth: int) -> str:
        name, task, was_in_task = self.fresh("g"), self.fresh("t"), self.is_in_task
        self.is_in_task = True
        body = self.block(depth + 1)
        self.is_in_task = was_in_task
        resumed = f"if !done({task}) {{ print(weigh(resume({task}), 0)); }}"
        rounds = " ".join(f"{resumed} {self.block(3)}" for _ in range(self.rng.randint(1, 3)))
        return f"fn {name}() {{ {body} }} let {task} = spawn {name}(); {rounds}"

    def declaration(self) -> str:
        name, first = self.fresh("v"), self.node()
        self.nodes.append(name)
        return f"let {name} = {first};"

    def escape(self) -> str:
        ways = ["keep({});", "last = {};", "print({});", "insist({}, 40);"]
        return f"if {self.condition()} {{ {self.rng.choice(ways).format(self.node(1))} }}"

    def statement(self, depth: int) -> str:
        kind = self.rng.random() + 0.15 * depth
        if not self.nodes:
            return self.declaration()
        if kind < 0.25:
            return self.loop(depth)
        if kind < 0.35:
            return self.rng.choice([self.closure, self.closure, self.task])(depth)
        if kind < 0.5:
            return f"if {self.condition()} {self.block(depth + 2)} else {self.block(3)}"
        if self.rng.random() < self.openness:
            return self.escape()
        if self.is_in_task and self.rng.random() < 0.3:
            return f"yield {self.rng.choice(['nil', self.node(1)])};"
        choices: list[Callable[[], str]] = [
            self.declaration,
            lambda: f"{self.rng.choice(self.nodes)} = {self.node()};",
            lambda: f"{self.node(1)}.n = {self.number(1)};",
            lambda: f"{self.node(1)}.link = {self.rng.choice(['nil', self.node(1)])};",
            lambda: f"{self.node(1)}.items[{self.index()}] = {self.number(1)};",
            lambda: f"{self.node(1)}.items = {self.node(1)}.items;",
            lambda: f"push({self.node(1)}.items, {self.number(1)});",
            lambda: f"print({self.number(0)}, {self.condition()});",
        ]
        return self.rng.choice(choices)()

    def block(self, depth: int) -> str:
        outer = self.nodes[:], self.makers[:]
        count = self.rng.randint(1, 3) + 3 * (depth == 0)
        statements = [self.statement(depth) for _ in range(count if depth < 3 else 1)]
        if depth == 0:
            shown = [self.rng.choice([name, f"weigh({name}, 0)"]) for name in self.nodes]
            statements.append(f"print({', '.join(shown)}, kept, last);")
        self.nodes, self.makers = outer
        return "{\n" + "\n".join(statements) + "\n}"


def program(seed: int) -> bytes:
    body = Writer(seed).block(0)
    return f"{PRELUDE}fn main() {{\nlet unknown = len(args()) + 3;\n{body}\n}}\n".encode()
