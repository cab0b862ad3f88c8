#!/usr/bin/env python3
"""Loop-invariant code motion: moves what is the same in every iteration to the preheader."""

import irtool


def hoist(module: irtool.Module) -> None:
    for function in module:
        for loop in function.loops:
            for statement in loop.statements:
                if (
                    statement.facts.speculatable
                    and not any(arg in loop for arg in statement.args)
                    and not statement.reads.overlaps(loop.writes)
                ):
                    statement.move_before(loop.preheader.terminator)


irtool.run(hoist, needs=["loop-simplify"], analyses=["loops", "facts", "mod-ref"])
