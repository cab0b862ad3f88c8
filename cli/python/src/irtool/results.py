"""The plain data that irtool's analyses give, and the error for one that was not requested."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

Analysis = Literal[
    "operations",
    "facts",
    "cfg",
    "dominators",
    "post-dominators",
    "loops",
    "induction",
    "liveness",
    "ranges",
    "mod-ref",
    "likelihood",
]


class NotRequestedError(AttributeError):
    """A pass has read a result that irtool has not supplied."""


class Analysed:
    """An object whose attributes are partly set by analyses."""

    # The analysis that sets each such attribute.
    _SOURCES: ClassVar[dict[str, Analysis]] = {}

    # Type checkers must not see this method, or they would accept any misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            if name not in self._SOURCES:
                return object.__getattribute__(self, name)
            raise NotRequestedError(
                f'`{name}` needs "{self._SOURCES[name]}" among the analyses of irtool.run. '
                "What the pass has added itself is not analysed."
            )


@dataclass(frozen=True)
class Facts:
    """What an operation may do besides computing its result."""

    effects: frozenset[str]
    traits: frozenset[str]
    pure: bool
    """The result depends only on the operands, and nothing else happens."""
    observable: bool
    """It must run even if its result is unused."""
    speculatable: bool
    """It may be hoisted above a branch, if the memory that it reads is the same there."""
    may_leave: bool
    """The run may end or be suspended here, so that the host sees memory."""


@dataclass(frozen=True)
class Operation:
    """A row of the operation table. Its facts are the worst case over all operands."""

    roles: tuple[str, ...]
    result: str
    reads: frozenset[str]
    writes: frozenset[str]
    facts: Facts
    meaning: str


class Regions:
    """A set of parts of memory. Each is a path, which covers all the paths that start with it."""

    def __init__(self, paths: Iterable[Sequence[str]] = ()) -> None:
        self.paths = frozenset(tuple(path) for path in paths)
        self._prefixes = {path[:end] for path in self.paths for end in range(len(path) + 1)}

    def __bool__(self) -> bool:
        return bool(self.paths)

    def __repr__(self) -> str:
        return f"Regions({sorted(self.paths)})"

    def overlaps(self, other: Regions) -> bool:
        """Whether some memory may be in both sets."""
        is_apart = self.paths.isdisjoint(other._prefixes) and other.paths.isdisjoint(self._prefixes)
        return not is_apart
