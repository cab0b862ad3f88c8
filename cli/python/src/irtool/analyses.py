"""Sets the attributes of a module's objects from the analyses that irtool has sent."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .ir import Block, Function, Loop, Module, Statement, Value
from .results import Facts, Operation, Regions

Json = dict[str, Any]

# A phi, assignment or terminator is no operation, and stays where it is.
_NOT_AN_OPERATION = Facts(
    effects=frozenset(),
    traits=frozenset(),
    pure=False,
    observable=True,
    speculatable=False,
    may_leave=False,
)


def attach_analyses(module: Module, analyses: Json) -> None:
    if "operations" in analyses:
        module.operations = {name: _operation(row) for name, row in analyses["operations"].items()}
    for function in module:
        found = {name: it[function.name] for name, it in analyses.items() if name != "operations"}
        _attach_to_blocks(function, found)
        _attach_to_values(function, found)
        _attach_loops(function, found)


def _facts(source: Json) -> Facts:
    return Facts(
        effects=frozenset(source["effects"]),
        traits=frozenset(source["traits"]),
        pure=source["pure"],
        observable=source["observable"],
        speculatable=source["speculatable"],
        may_leave=source["may_leave"],
    )


def _operation(row: Json) -> Operation:
    return Operation(
        roles=tuple(row["roles"]),
        result=row["result"],
        reads=frozenset(row["reads"]),
        writes=frozenset(row["writes"]),
        facts=_facts(row["facts"]),
        meaning=row["meaning"],
    )


def _blocks_by_label(function: Function) -> dict[str, Block]:
    return {block.label: block for block in function.blocks}


def _values_by_name(function: Function) -> dict[str | None, Value]:
    return {value.name: value for value in [*function.params, *function.statements]}


def _attach_to_blocks(function: Function, found: Json) -> None:
    blocks = _blocks_by_label(function)
    if "cfg" in found:
        function.order = [blocks[label] for label in found["cfg"]["order"]]
        for label, predecessors in found["cfg"]["predecessors"].items():
            blocks[label].predecessors = [blocks[other] for other in predecessors]
    for label, node in found.get("dominators", {}).items():
        blocks[label].dominator = blocks.get(node["parent"])
        blocks[label].dominator_span = range(node["first"], node["last"] + 1)
    for label, parent in found.get("post-dominators", {}).items():
        blocks[label].post_dominator = blocks.get(parent)
    for label, frequency in found.get("likelihood", {}).items():
        blocks[label].frequency = frequency
    if "liveness" in found:
        values = _values_by_name(function)
        for label, names in found["liveness"].items():
            blocks[label].live_in = [values[name] for name in names]


def _attach_to_values(function: Function, found: Json) -> None:
    def per_statement(analysis: str) -> Iterator[tuple[Statement, Any]]:
        for block in function.blocks if analysis in found else []:
            yield from zip(block.statements, found[analysis][block.label], strict=True)

    for statement, facts in per_statement("facts"):
        statement.facts = _facts(facts) if facts else _NOT_AN_OPERATION
    for statement, footprint in per_statement("mod-ref"):
        statement.reads = Regions(footprint["reads"])
        statement.writes = Regions(footprint["writes"])
    if "ranges" in found:
        for value in [*function.params, *function.statements]:
            bounds = found["ranges"].get(value.name)
            value.range = (int(bounds[0]), int(bounds[1])) if bounds else None


def _attach_loops(function: Function, found: Json) -> None:
    if "loops" not in found:
        return
    blocks = _blocks_by_label(function)
    for block in function.blocks:
        block.loop = None
    loops: dict[str, Loop] = {}
    # An outer loop comes first here, so that it is known to its inner loops, and they override it.
    for source in reversed(found["loops"]):
        members = [blocks[label] for label in source["blocks"]]
        loop = Loop(blocks[source["header"]], members, blocks.get(source["preheader"]))
        loop.parent = loops.get(source["parent"])
        loop.latches = [blocks[label] for label in source["latches"]]
        loop.exits = [(blocks[inside], blocks[target]) for inside, target in source["exits"]]
        for block in members:
            block.loop = loop
        loops[source["header"]] = loop
    function.loops = list(reversed(loops.values()))

    values = _values_by_name(function)
    for header, induction in found.get("induction", {}).items():
        count = induction["trip_count"]
        loops[header].trip_count = None if count is None else int(count)
        loops[header].steps = {values[phi]: int(step) for phi, step in induction["steps"].items()}
