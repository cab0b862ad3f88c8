"""Runs a Python function as an `exec:` pass."""

import contextlib
import json
import sys
from collections.abc import Callable, Sequence

from .codec import dumps, read_module
from .ir import Module
from .results import Analysis


def run(
    transform: Callable[[Module], None],
    *,
    needs: Sequence[str] = (),
    analyses: Sequence[Analysis] = (),
) -> None:
    """Reads a module from standard input, lets `transform` edit it, and writes it out.

    irtool first runs the passes that the pass `needs`, and supplies the `analyses`. To do that it
    starts the script a second time, and `transform` is called only then. What `transform` prints
    goes to standard error.
    """
    if sys.stdin.isatty():
        sys.exit(f"this is a pass. Run it as: irtool opt --pass 'exec:python3 {sys.argv[0]}' FILE")
    document = json.load(sys.stdin.buffer)
    if (needs or analyses) and "analyses" not in document:
        json.dump({"request": {"needs": needs, "analyses": analyses}}, sys.stdout)
        return
    module = read_module(document)
    with contextlib.redirect_stdout(sys.stderr):
        transform(module)
    sys.stdout.write(dumps(module))
