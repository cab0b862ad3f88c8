#!/usr/bin/env python3
"""Removes a store to the linear memory that its block overwrites before anything can see it."""

import irtool


def remove_dead_puts(module: irtool.Module) -> None:
    for function in module:
        for block in function.blocks:
            unseen: dict[tuple[irtool.Operand, ...], irtool.Statement] = {}
            for statement in block.statements:
                if statement.op == "mem_put":
                    address_and_width = statement.args[:2]
                    if address_and_width in unseen:
                        unseen[address_and_width].remove()
                    unseen[address_and_width] = statement
                elif not statement.facts.pure:
                    unseen.clear()


irtool.run(remove_dead_puts, analyses=["facts"])
