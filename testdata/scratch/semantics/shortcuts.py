"""Idioms that irtool lowers in ways of their own: comparing with a literal, digits, searches."""

from kit import (
    FALSE,
    INF,
    NAN,
    TRUE,
    Sample,
    case,
    in_warp,
    label_of,
    n,
    ordering,
    show,
    tabulate,
    value_of,
)
from sb3 import Project, Value, join, length, letter, repeat

KELVIN = "\u212a"
LITERALS = [
    *["", " ", "0", "1", "007", "-0", "a", "K", "#", "ж", "true", "FALSE", "walk", "seven77"],
    *["a long word", "NaN", "Infinity", "infinity", "undefined"],
]
OTHERS: list[Sample] = [
    *[KELVIN, f"wal{KELVIN}", "A", "k", "Ж", "TRUE", "WALK", "seven777"],
    *["A LONG WORD", "a long worm"],
    "1.0",
    "\t",
    *[n(0), n("-0"), n(1), n(7), n(0.5), NAN, INF, TRUE, FALSE],
]
SAMPLES: list[Sample] = [*LITERALS, *OTHERS]


@case
def compare_with_literals(project: Project) -> None:
    main = project.sprite("Main")
    labels, items = main.list("labels", map(label_of, SAMPLES)), main.list("items")
    i, item = main.vars("i item")
    in_warp(
        main,
        [items.add(value_of(sample)) for sample in SAMPLES],
        repeat(
            len(SAMPLES),
            i.change(1),
            item.set(items[i]),
            show(labels[i], join(*(ordering(item, literal) for literal in LITERALS))),
        ),
    )


@case
def string_digits(project: Project) -> None:
    numbers: list[str | float] = [
        0,
        7,
        10,
        999,
        1000,
        9999,
        10000,
        9999999999,
        10000000000,
        2**47,
        -3,
        0.5,
        "-0",
    ]
    pairs: list[tuple[Sample, ...]] = [(n(first), n(5)) for first in numbers]
    pairs += [(n(12), n(second)) for second in numbers]
    pairs += [(n(9999999999), n(9999)), (n(1), ""), ("", n(1)), (TRUE, n(1))]

    def results(first: Value, second: Value) -> list[Value]:
        joined = join(first, second)
        return [
            joined,
            joined + 1,
            length(joined),
            letter(2, joined),
            letter(3, joined) + 1,
            letter(0, joined),
        ]

    tabulate(project, pairs, results)


@case
def list_search_while_growing(project: Project) -> None:
    """A list that is only added to, inserted into and cleared is searched through an index."""
    main = project.sprite("Main")
    wanted, items = main.list("wanted"), main.list("items")
    i, j, row = main.vars("i j row")
    search = main.proc("search")
    search.define(
        j.set(0),
        row.set(""),
        repeat(wanted.length(), j.change(1), row.set(join(row, " ", items.index_of(wanted[j])))),
        show(items.length(), row),
    )
    padding = [items.add(f"word {number}") for number in range(16)]
    in_warp(
        main,
        [wanted.add(value_of(sample)) for sample in SAMPLES],
        padding,
        repeat(wanted.length(), i.change(1), items.add(wanted[i]), search()),
        items.insert(1, "walk"),
        search(),
        items.clear(),
        padding,
        items.add("a"),
        search(),
    )
