"""Reads and writes irtool's JSON."""

from __future__ import annotations

import json
import math
import struct
from collections.abc import Iterable
from typing import Any, TypeVar

from .analyses import attach_analyses
from .ir import Block, Function, Module, Operand, Statement, Symbol, TypeName, Value

VERSION = 1
Json = dict[str, Any]
Named = TypeVar("Named")


def loads(text: str | bytes) -> Module:
    """Reads a module, as `irtool opt --emit json` writes it."""
    return read_module(json.loads(text))


def dumps(module: Module) -> str:
    """Writes a module. It is not verified until irtool reads it."""
    document = {"irtool": VERSION, **module.other}
    if module.source is not None:
        document["source"] = module.source
    document["functions"] = [_write_function(function) for function in module]
    return json.dumps(document) + "\n"


def read_module(document: Json) -> Module:
    """Takes the document apart."""
    if document.pop("irtool", None) != VERSION:
        raise ValueError(f"this is not version {VERSION} of irtool's JSON")
    functions = [_read_function(function) for function in document.pop("functions")]
    module = Module(functions, document.pop("source", None))
    attach_analyses(module, document.pop("analyses", {}))
    module.other = document
    return module


def _read_function(source: Json) -> Function:
    params = [Value(param["name"], param["type"]) for param in source.pop("params", [])]
    function = Function(source.pop("name"), params, source.pop("result"))
    sources = source.pop("blocks")
    function.blocks = [Block(block["label"], block.get("cold", False)) for block in sources]
    function.other = source

    blocks = {block.label: block for block in function.blocks}
    values = {param.name: param for param in params}
    unresolved = []
    for block, block_source in zip(function.blocks, sources, strict=True):
        for item in block_source["statements"]:
            labels = [blocks[label] for label in item.get("labels", [])]
            statement = block.append(Statement(item["op"], (), item.get("type"), labels=labels))
            statement.name = item.get("dest")
            statement.location = item.get("loc", [])
            values[statement.name] = statement
            unresolved.append((statement, item.get("args", [])))
    # An operand may be defined further on.
    for statement, args in unresolved:
        statement.args = [_read_operand(arg, values) for arg in args]
    return function


def _read_operand(source: Any, values: dict[str | None, Value]) -> Operand:
    match source:
        case None | bool():
            return source
        case str():
            return values[source[1:]] if source.startswith("%") else Symbol(source)
        case {"int": digits}:
            return int(digits)
        case {"num": number}:
            return float(number)
        case {"str": str(text)}:
            return text
        case {"str": units}:
            return struct.pack(f"<{len(units)}H", *units).decode("utf-16-le", "surrogatepass")
        case {"type": text}:
            return TypeName(text)
    raise ValueError(f"{source!r} is not an operand")


def _unique_names(wishes: Iterable[tuple[Named, str | None]]) -> dict[Named, str]:
    """Gives each thing the name that it wishes for, unless an earlier one has that."""
    wishes = list(wishes)
    owners: dict[str | None, Named] = {}
    for thing, wish in wishes:
        owners.setdefault(wish, thing)
    names = {}
    number = 0
    for thing, wish in wishes:
        name = wish
        while name is None or owners.setdefault(name, thing) is not thing:
            name = f"{wish}.{number}" if wish else str(number)
            number += 1
        names[thing] = name
    return names


def _write_function(function: Function) -> Json:
    values = function.params + [it for it in function.statements if it.type is not None]
    names = _unique_names((value, value.name) for value in values)
    labels = _unique_names((block, block.label) for block in function.blocks)

    def write_statement(statement: Statement) -> Json:
        used = [arg for arg in statement.args if isinstance(arg, Value)]
        lost = [it for it in [*used, *statement.labels] if it not in names and it not in labels]
        if lost:
            raise ValueError(f"{statement!r} in {function!r} uses {lost[0]!r}, which is not there")
        written: Json = {"op": statement.op, "loc": statement.location}
        written["args"] = [_write_operand(arg, names) for arg in statement.args]
        written["labels"] = [labels[block] for block in statement.labels]
        if statement.type is not None:
            written.update(dest=names[statement], type=statement.type)
        if statement.line is not None:
            written["loc"] = [{"function": function.name, "site": statement.line}]
        return written

    def write_block(block: Block) -> Json:
        statements = [write_statement(statement) for statement in block.statements]
        return {"label": labels[block], "cold": block.cold, "statements": statements}

    return {
        "name": function.name,
        **function.other,
        "params": [{"name": names[param], "type": param.type} for param in function.params],
        "result": function.result,
        "blocks": [write_block(block) for block in function.blocks],
    }


def _write_operand(operand: Operand, names: dict[Value, str]) -> Any:
    match operand:
        case None | bool():
            return operand
        case Value():
            return "%" + names[operand]
        case Symbol(name):
            return name
        case TypeName(text):
            return {"type": text}
        case int():
            return {"int": operand}
        case float():
            return {"num": operand if math.isfinite(operand) else repr(operand)}
        case str() if operand.isascii():
            return {"str": operand}
        case str():
            # Code units can hold a lone surrogate, which JSON's strings cannot.
            encoded = operand.encode("utf-16-le", "surrogatepass")
            return {"str": struct.unpack(f"<{len(encoded) // 2}H", encoded)}
    raise TypeError(f"{operand!r} is not an operand")
