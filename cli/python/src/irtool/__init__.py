"""Passes and front ends for irtool, in Python.

The package wraps irtool's JSON. It computes no analysis and keeps no list of operations: a pass
names what it wants in `run`, and irtool supplies it.
"""

from .codec import dumps, loads
from .ir import Block, Function, Loop, Module, Operand, Statement, Symbol, TypeName, Value
from .passes import run
from .results import Analysis, Facts, NotRequestedError, Operation, Regions

__all__ = [
    "Analysis",
    "Block",
    "Facts",
    "Function",
    "Loop",
    "Module",
    "NotRequestedError",
    "Operand",
    "Operation",
    "Regions",
    "Statement",
    "Symbol",
    "TypeName",
    "Value",
    "dumps",
    "loads",
    "run",
]
