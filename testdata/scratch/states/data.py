"""Monitors, random numbers, long lists, odd text, and the remaining operators."""

from kit import FALSE, INF, NAN, attribute, case, in_warp, n, op, pick_random, switch_costume
from sb3 import (
    Block,
    Commands,
    Expr,
    Json,
    List,
    Project,
    Target,
    Value,
    Variable,
    block,
    contains,
    create_clone,
    eq,
    gt,
    if_else,
    join,
    length,
    letter,
    lt,
    mathop,
    repeat,
    round_,
    say,
    wait,
    when_cloned,
    when_flag,
)
from statekit import (
    BACKDROP_NUMBER,
    COSTUME_NUMBER,
    NEXT_COSTUME,
    Record,
    answer,
    ask,
    box,
    go_to_xy,
    key,
    key_pressed,
    name_costumes,
    set_size,
    switch_backdrop,
    turn_right,
    with_input,
)


def monitor(
    project: Project,
    monitor_id: str | None,
    opcode: str,
    params: Json,
    owner: Target | None = None,
    visible: bool = True,
) -> None:
    is_list = opcode == "data_listcontents"
    project.monitors.append(
        {
            "id": monitor_id,
            "mode": "list" if is_list else "default",
            "opcode": opcode,
            "params": params,
            "spriteName": owner.name if owner else None,
            "value": [] if is_list else "stale",
            "width": 0,
            "height": 0,
            "x": 5,
            "y": 5 + 27 * len(project.monitors),
            "visible": visible,
        }
    )


def watch(
    project: Project, cell: Variable | List, owner: Target | None = None, visible: bool = True
) -> None:
    opcode, field = (
        ("data_listcontents", "LIST") if isinstance(cell, List) else ("data_variable", "VARIABLE")
    )
    monitor(project, cell.ref.id, opcode, {field: cell.ref.value}, owner, visible)


def set_shown(cell: Variable | List, shown: bool) -> Block:
    verb = "show" if shown else "hide"
    if isinstance(cell, List):
        return block(f"data_{verb}list", LIST=cell.ref)
    return block(f"data_{verb}variable", VARIABLE=cell.ref)


@case
def monitor_variables_and_lists(project: Project) -> None:
    record = Record(project)
    stage, main = project.stage, project.sprite("Main")
    score, shown, hidden, never, unmonitored = stage.vars("score shown hidden never unmonitored")
    items, shown_list, hidden_list = (
        stage.list(name, ["a", 2]) for name in ("items", "shown list", "hidden list")
    )
    local, local_list = main.var("local", "original"), main.list("local list")
    for cell in (score, hidden, items, hidden_list):
        watch(project, cell)
    for cell in (shown_list, shown, never):
        watch(project, cell, visible=False)
    watch(project, local, main, visible=False)
    watch(project, local_list, main)
    main.script(
        when_flag(),
        [score.set(op("divide", 1, 3)), shown.set(FALSE.reporter), items.add(NAN.reporter)],
        [set_shown(shown, True), set_shown(shown_list, True), set_shown(unmonitored, True)],
        record.span(
            "no redraw", repeat(2, set_shown(hidden, False), set_shown(hidden_list, False))
        ),
        [create_clone(), local_list.add("original")],
    )
    main.script(when_cloned(), local.set("clone"), local_list.add("clone"), set_shown(local, True))


@case
@with_input(answer(0, "hello"))
def monitor_reporters(project: Project) -> None:
    name_costumes(project.stage, "day", "night")
    main = project.sprite("Main", volume=40)
    main.costumes = [box("up", 20, 20), box("down", 20, 20)]
    for opcode in ("motion_xposition", "motion_yposition", "motion_direction", "looks_size"):
        monitor(project, f"Main_{opcode}", opcode, {}, main)
    for kind in ("number", "name"):
        params = {"NUMBER_NAME": kind}
        monitor(project, f"Main_costume_{kind}", "looks_costumenumbername", params, main)
        monitor(project, f"backdropnumbername_{kind}", "looks_backdropnumbername", params)
    for name in ("timer", "answer", "loudness", "username"):
        monitor(project, name, f"sensing_{name}", {})
    monitor(project, "current_year", "sensing_current", {"CURRENTMENU": "YEAR"})
    monitor(project, "current_month", "sensing_current", {"CURRENTMENU": "MONTH"}, visible=False)
    main.script(
        when_flag(),
        [go_to_xy(12.345, -6.0000000001), turn_right(100.5), set_size(77.7), NEXT_COSTUME],
        [switch_backdrop("night"), ask("?"), wait(0.2)],
    )


@case
def random_draws(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main")
    items, empty = main.list("items", "abcdef"), main.list("empty")
    die = pick_random(1, 6)
    bounds: list[tuple[Value, Value]] = [
        (1, 100),
        (10, -10),
        (0, "1.0"),
        (0.5, 2),
        (4, 4),
        (0, "1e15"),
    ]
    main.script(
        when_flag(),
        [record("pick", pick_random(low, high), pick_random(low, high)) for low, high in bounds],
        record("order", pick_random(1, 9) * 10 - pick_random(die, 99)),
        record("both sides draw", FALSE.reporter & (die > 3), ~FALSE.reporter | (die > 3), die),
        repeat(pick_random(2, 4), record("count drawn once", die)),
        record.span("wait drawn once", wait(pick_random(0.1, 0.3))),
        record("item", items["random"], items["any"], items[join("ran", "dom")], empty["random"]),
        [items.delete("random"), items.insert("random", "new"), items.set("any", die)],
        [empty.delete("random"), empty.set("random", 1), empty.insert("random", "only")],
        record("last", pick_random(0, "1.0")),
    )


@case
def list_long(project: Project) -> None:
    """A list of over 1000 items is written as a hash, which sees every item's type."""
    main = project.sprite("Main")
    i = main.var("i")
    numbers, mixed = main.list("numbers"), main.list("mixed")
    main.list("saved", ["1", 1, "x", True] * 251)
    odd: list[Value] = [
        "1.0",
        "0.5",
        "",
        "\u00e9\U0001f34e",
        "-0",
        n("-0").reporter,
        NAN.reporter,
        INF.reporter,
    ]
    in_warp(
        main,
        repeat(1001, i.change(1), numbers.add(i / 8)),
        repeat(120, i.change(1), mixed.add(i % 3 == 0), [mixed.add(value) for value in odd]),
        [mixed.delete(500), mixed.insert(700, "inserted"), mixed.set("last", "end")],
        Record(project)(
            "read",
            mixed.length(),
            mixed.index_of("END"),
            numbers.contains("125.125"),
            length(numbers),
        ),
    )
    watch(project, numbers, main)


@case
def text_lone_surrogates(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main")
    high, low = main.var("high", "\ud83c"), main.var("low", "\udf4e")
    halves = main.list("halves", ["\udf4e", "\ud83c", "a\ud800b"])
    main.script(
        when_flag(),
        record("joined", join(high, low), join(low, high), halves, length(join(high, low))),
        record("split", letter(1, "\U0001f34e"), letter(2, halves[3])),
        record("compared", high == "\ud83c", high == "\ufffd", high < low, halves.index_of(high)),
        record("contained", contains("\U0001f34e", low)),
        say(join("x" * 329, "\U0001f34e")),  # the bubble's limit cuts the pair
        say(high),
    )


@case
@with_input(key(0, "a"))
def text_that_looks_numeric(project: Project) -> None:
    """Each list holds what "1", "0.5" and "65" do, and then the numbers 1, 0.5 and 65."""
    record = Record(project)
    main = project.sprite("Main")
    for target in (main, project.stage):
        name_costumes(target, "start", "65", "1", "0.5", "x", "y")
    cell, copy = main.vars("cell copy")
    items, pair = main.list("items"), main.list("pair")

    def use(route: str, value: Value) -> Commands:
        return [
            [switch_costume(value), switch_backdrop(value), say(value)],
            [pair.clear(), pair.add(value), pair.add("x")],
            record(route, COSTUME_NUMBER, BACKDROP_NUMBER, key_pressed(value), pair),
        ]

    inner, outer = main.proc("inner %s", "x"), main.proc("outer %s", "x", warp=False)
    inner.define(use("argument", inner["x"]))
    outer.define(inner(outer["x"]))
    by_variable, by_list = main.proc("by variable"), main.proc("by list")
    by_variable.define(copy.set(cell), use("variable", copy))
    by_list.define(use("list", items["last"]))
    spellings = ["1", "0.5", "65"]
    values: list[Value] = [*spellings, *(n(spelling).reporter for spelling in spellings)]
    main.script(
        when_flag(),
        [
            [cell.set(value), by_variable(), items.add(value), by_list(), outer(value)]
            for value in values
        ],
    )


@case
def text_among_arithmetic(project: Project) -> None:
    """Cells that look like counters, whose text reaches one use that can tell it from a number."""
    record = Record(project)
    main = project.sprite("Main")
    name_costumes(main, "start", "2", "1")
    said, worn, added, remote = main.vars("said worn added remote")
    saved = main.var("saved", "0.5")
    digits, halves = main.list("digits"), main.list("halves")
    step = main.proc("step %s", "x")
    step.define(said.change(step["x"] * 2), say(step["x"]))
    main.script(
        when_flag(),
        [said.set(0.5), repeat(2, say(said), said.change(1))],
        [
            worn.set(1),
            repeat(2, switch_costume(worn), record("worn", COSTUME_NUMBER), worn.change(1)),
        ],
        [
            added.set(1),
            repeat(
                2,
                digits.add(added),
                record("digits", digits),
                digits.add(2),
                record("digits", digits),
                added.change(1),
            ),
        ],
        [halves.add(0.5), halves.add(halves[1] + 1), say(halves[1]), say(halves[2])],
        [step(0.25), step(said)],
        repeat(2, say(saved), saved.change(0)),
        [remote.set(0.5), create_clone(), wait(0.1), remote.change(1)],
    )
    main.script(when_cloned(), say(remote))
    project.stage.script(
        when_flag(), wait(0.2), repeat(6, say(attribute("remote", "Main")), wait(0))
    )


@case
def operators(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main")
    a, b, word = main.var("a", 7.5), main.var("b", -2), main.var("word", "Harbour")
    functions = ["abs", "floor", "ceiling", "sqrt", "sin", "cos", "tan", "asin", "acos", "atan"]
    choose = main.proc("choose %b", "test")
    choose.define(if_else(choose["test"], record("chosen", "yes"), record("chosen", "no")))
    tests: list[Expr] = [
        lt(a, b),
        gt(a, b),
        eq(a, "7.50"),
        (a > 0) & (b > 0),
        (a > 0) | (b > 0),
        ~(a > 0),
    ]
    main.script(
        when_flag(),
        record("arithmetic", a + b, a - b, a * b, a / b, a % b, round_(a)),
        record(
            "functions",
            *(mathop(name, a / 10) for name in [*functions, "ln", "log", "e ^", "10 ^"]),
        ),
        record("text", join(word, a), letter(3, word), length(word), contains(word, "RBO")),
        [choose(test) for test in tests],
    )
