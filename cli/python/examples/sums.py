#!/usr/bin/env python3
"""A front end for a language in which each line is some integers, and prints their sum."""

import sys
from pathlib import Path

from irtool import Function, Module, Operand, Statement, dumps

main = Function("main")
entry = main.add_block("entry")
for line, text in enumerate(Path(sys.argv[1]).read_text().splitlines(), start=1):
    total: Operand = 0
    for word in text.split():
        total = entry.append(Statement("add", [total, int(word)], "int", line=line))
    entry.append(Statement("print", [total], "unit", line=line))
entry.append(Statement("return"))
print(dumps(Module([main], source=sys.argv[1])))
