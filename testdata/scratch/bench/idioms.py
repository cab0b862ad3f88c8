"""What the untidy workloads share, on top of sb3.py and workload.py."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from sb3 import Block, Commands, Expr, Scalar, Target, Value, Variable, if_, if_else, mathop
from workload import Workload


class SavedWorkload(Workload):
    """A Workload that was saved after a run, so the shared variables hold leftovers."""

    def __init__(self) -> None:
        super().__init__()
        leftovers: dict[str, Scalar] = {"seed": 1043618065, "random": 3, "checksum": "0"}
        for name, value in leftovers.items():
            self.stage.variables[name] = Variable(self.stage.variables[name].ref, value)


def saved(target: Target, /, **values: Scalar) -> list[Variable]:
    """Declare variables with the values they were saved with."""
    return [target.var(name.replace("_", " ").strip(), value) for name, value in values.items()]


def chain(*cases: tuple[Expr, Commands], otherwise: Commands | None = None) -> Block:
    """Nested if/else over (condition, commands) pairs."""
    (condition, body), *rest = cases
    if rest:
        return if_else(condition, body, chain(*rest, otherwise=otherwise))
    return if_(condition, body) if otherwise is None else if_else(condition, body, otherwise)


def tree(value: Expr, cases: Mapping[int, Commands]) -> Commands:
    """A binary if/else tree on `value`; `cases` maps numbers to commands."""
    keys = sorted(cases)
    if len(keys) == 1:
        return cases[keys[0]]
    low, high = keys[: len(keys) // 2], keys[len(keys) // 2 :]
    halves = [tree(value, {key: cases[key] for key in half}) for half in (low, high)]
    return if_else(value < high[0], *halves)


def sin(degrees: Value) -> Block:
    return mathop("sin", degrees)


def cos(degrees: Value) -> Block:
    return mathop("cos", degrees)


def numbers(seed: int) -> Callable[[int], int]:
    """A generator for data made at build time: returns a function like `random below`."""

    def below(limit: int) -> int:
        nonlocal seed
        seed = seed * 48271 % 2147483647
        return seed % limit

    return below


def twin_data(generator: str, **data: str | Sequence[str]) -> None:
    """Copy strings and lists of strings into the C twin, between its two data comments."""
    out = ""
    for name, value in data.items():
        if isinstance(value, str):
            rows = [f'\n    "{value[i : i + 92]}"' for i in range(0, len(value), 92)]
            out += f"static const char {name}[] ={''.join(rows)};\n"
        else:
            # Spaces inside an item are hidden, so that lines break only between items.
            items = " ".join(f'"{item}",'.replace(" ", "\0") for item in value)
            rows = textwrap.wrap(items, 96, break_long_words=False, break_on_hyphens=False)
            body = "".join(f"    {row}\n" for row in rows).replace("\0", " ")
            out += f"static const char *const {name}[] = {{\n{body}}};\n"
    twin = Path(generator).with_suffix(".c")
    old = twin.read_text()
    new = re.sub(r"(?s)(/\* data \*/\n).*(/\* end of data \*/)", lambda m: m[1] + out + m[2], old)
    if new != old:
        twin.write_text(new)
