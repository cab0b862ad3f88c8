"""The IR as objects that refer to each other.

The attributes that analyses set describe the module as irtool sent it. An edit does not update
them. Only `users`, `block` and `statements` always follow the edits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .results import Analysed, Facts, Operation, Regions


@dataclass(frozen=True)
class Symbol:
    """A function, extern, global, shape or field after `@`, or a slot after `$`."""

    name: str


@dataclass(frozen=True)
class TypeName:
    """A type as an operand, as in `is %x, int`."""

    text: str


class Value(Analysed):
    """A parameter, or the result of a statement. Types are written as in the text form."""

    _SOURCES = {"range": "ranges"}
    range: tuple[int, int] | None
    """The least and the greatest value of an integer or a whole double."""

    def __init__(self, name: str | None, type: str | None) -> None:
        self.name = name
        self.type = type
        self._users: dict[Statement, None] = {}

    def __repr__(self) -> str:
        return f"%{self.name}"

    @property
    def users(self) -> list[Statement]:
        return list(self._users)

    def replace_uses(self, new: Operand) -> None:
        """Makes every user of this value read `new` instead, except for `new` itself."""
        for user in self.users:
            if user is not new:
                user.args = [new if arg is self else arg for arg in user.args]


# A constant is a Python value: None is `()`, an int is an `int`, and a float is a `num`.
Operand = Value | Symbol | TypeName | bool | int | float | str | None


class Statement(Value):
    """An operation, phi, assignment or terminator. It defines a value if it has a type."""

    _SOURCES = Value._SOURCES | {"facts": "facts", "reads": "mod-ref", "writes": "mod-ref"}
    facts: Facts
    """A phi, assignment or terminator is neither pure nor speculatable."""
    reads: Regions
    writes: Regions

    def __init__(
        self,
        op: str,
        args: Iterable[Operand] = (),
        type: str | None = None,
        *,
        labels: Iterable[Block] = (),
        line: int | None = None,
    ) -> None:
        super().__init__(None, type)
        self.op = op
        # A terminator's targets, or the block that each of a phi's args comes from.
        self.labels = list(labels)
        # The line of a front end's source. Otherwise `location` holds irtool's chain of them.
        self.line = line
        self.location: list[dict[str, Any]] = []
        self.block: Block | None = None
        self._before = self._after = self
        self._args: tuple[Operand, ...] = ()
        self.args = args

    def __repr__(self) -> str:
        return f"%{self.name}" if self.name else f"<{self.op}>"

    @property
    def args(self) -> tuple[Operand, ...]:
        """The operands. To change one, assign them all."""
        return self._args

    @args.setter
    def args(self, args: Iterable[Operand]) -> None:
        new = tuple(args)
        for arg in self._args:
            if isinstance(arg, Value):
                arg._users.pop(self, None)
        for arg in new:
            if isinstance(arg, Value):
                arg._users[self] = None
        self._args = new

    def move_before(self, anchor: Statement) -> Statement:
        """Moves this statement, or inserts a new one, which takes the anchor's location."""
        if anchor.block is None:
            raise ValueError(f"{anchor!r} is in no block")
        if anchor is self:
            return self
        if self.block is None and not self.location and self.line is None:
            self.location, self.line = anchor.location, anchor.line
        self._unlink()
        self.block, self._before, self._after = anchor.block, anchor._before, anchor
        self._before._after = anchor._before = self
        return self

    def remove(self) -> None:
        self._unlink()
        self.args = ()

    def _unlink(self) -> None:
        self._before._after, self._after._before = self._after, self._before
        self._before = self._after = self
        self.block = None


class Block(Analysed):
    _SOURCES = {
        "predecessors": "cfg",
        "dominator": "dominators",
        "dominator_span": "dominators",
        "post_dominator": "post-dominators",
        "loop": "loops",
        "live_in": "liveness",
        "frequency": "likelihood",
    }
    predecessors: list[Block]
    dominator: Block | None
    """The immediate dominator."""
    dominator_span: range
    """The positions of the blocks that it dominates, in a preorder of the dominator tree."""
    post_dominator: Block | None
    loop: Loop | None
    """The innermost loop around it."""
    live_in: list[Value]
    frequency: float
    """How often it is expected to run in one call."""

    def __init__(self, label: str, cold: bool = False) -> None:
        self.label = label
        self.cold = cold
        # The statements are a ring through this one, so that a move takes constant time.
        self._end = Statement("end of block")
        self._end.block = self

    def __repr__(self) -> str:
        return self.label

    @property
    def statements(self) -> list[Statement]:
        """A copy, so that a loop over it may edit the block."""
        found = []
        statement = self._end._after
        while statement is not self._end:
            found.append(statement)
            statement = statement._after
        return found

    @property
    def terminator(self) -> Statement:
        """The last statement."""
        return self._end._before

    @property
    def successors(self) -> list[Block]:
        return list(self.terminator.labels)

    def append(self, statement: Statement) -> Statement:
        return statement.move_before(self._end)

    def dominates(self, other: Block) -> bool:
        return other.dominator_span.start in self.dominator_span


class Loop(Analysed):
    """A natural loop."""

    _SOURCES = {"steps": "induction", "trip_count": "induction"}
    steps: dict[Value, int]
    """The phi of each basic induction variable, and what an iteration adds to it."""
    trip_count: int | None
    """How often it goes back to its header before its exit test fails, if that is a constant."""

    def __init__(self, header: Block, blocks: list[Block], preheader: Block | None) -> None:
        self.header = header
        # With those of inner loops. Each comes after the blocks that dominate it.
        self.blocks = blocks
        self.parent: Loop | None = None
        self.latches: list[Block] = []
        # Each edge that leaves the loop, from its block to its target.
        self.exits: list[tuple[Block, Block]] = []
        self._preheader = preheader
        self._members = frozenset(blocks)

    def __contains__(self, item: Block | Operand) -> bool:
        """Whether a block is in the loop, or an operand is defined in it now."""
        return (item.block if isinstance(item, Statement) else item) in self._members

    @property
    def preheader(self) -> Block:
        if self._preheader is None:
            raise ValueError(f'the loop of {self.header} has no preheader: need "loop-simplify"')
        return self._preheader

    @property
    def statements(self) -> list[Statement]:
        return [statement for block in self.blocks for statement in block.statements]

    @cached_property
    def writes(self) -> Regions:
        """The memory that its statements and their callees may write, when first asked."""
        return Regions(path for statement in self.statements for path in statement.writes.paths)


class Function(Analysed):
    _SOURCES = {"order": "cfg", "loops": "loops"}
    order: list[Block]
    """The blocks in reverse postorder."""
    loops: list[Loop]
    """Inner loops come before those around them."""

    def __init__(self, name: str, params: Iterable[Value] = (), result: str = "unit") -> None:
        self.name = name
        self.params = list(params)
        self.result = result
        # The first is the entry.
        self.blocks: list[Block] = []
        # Its other keys in the JSON, such as "slots".
        self.other: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"@{self.name}"

    @property
    def statements(self) -> list[Statement]:
        return [statement for block in self.blocks for statement in block.statements]

    def add_block(self, label: str) -> Block:
        """The label gets a suffix when it is written, if another block has it too."""
        self.blocks.append(Block(label))
        return self.blocks[-1]


class Module(Analysed):
    _SOURCES = {"operations": "operations"}
    operations: dict[str, Operation]

    def __init__(self, functions: Iterable[Function] = (), source: str | None = None) -> None:
        self.functions = list(functions)
        # The file whose lines the statements name, which `irtool report` shows.
        self.source = source
        # Its other keys in the JSON, such as "globals".
        self.other: dict[str, Any] = {}

    def __iter__(self) -> Iterator[Function]:
        return iter(self.functions)
