"""Bubbles, redraws, size, effects, layers, costumes and backdrops."""

from kit import INF, NAN, TRUE, Sample, case, n, switch_costume, value_of
from sb3 import (
    Block,
    Commands,
    Costume,
    Field,
    Project,
    Value,
    block,
    create_clone,
    delete_clone,
    if_,
    join,
    num,
    repeat,
    say,
    stop,
    wait,
    when_cloned,
    when_flag,
)
from statekit import (
    BACKDROP_NAME,
    BACKDROP_NUMBER,
    COSTUME_NAME,
    COSTUME_NUMBER,
    FRAME,
    HIDE,
    NEXT_COSTUME,
    SHOW,
    SIZE,
    Record,
    box,
    change_x,
    name_costumes,
    png,
    rotation_style,
    say_for,
    set_size,
    switch_backdrop,
    think,
    think_for,
    turn_right,
)

CLEAR_EFFECTS = block("looks_cleargraphiceffects")
NEXT_BACKDROP = block("looks_nextbackdrop")


def change_size(amount: Value) -> Block:
    return block("looks_changesizeby", CHANGE=num(amount))


def set_effect(name: str, value: Value) -> Block:
    return block("looks_seteffectto", EFFECT=Field(name), VALUE=num(value))


def change_effect(name: str, amount: Value) -> Block:
    return block("looks_changeeffectby", EFFECT=Field(name), CHANGE=num(amount))


def go_to_layer(end: str) -> Block:
    return block("looks_gotofrontback", FRONT_BACK=Field(end))


def go_layers(way: str, count: Value) -> Block:
    return block("looks_goforwardbackwardlayers", FORWARD_BACKWARD=Field(way), NUM=num(count))


def when_backdrop(name: str) -> Block:
    return block("event_whenbackdropswitchesto", BACKDROP=Field(name))


@case
def looks_timed_bubbles(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main")
    durations: list[Value] = [0.1, 0.034, 0, -1, "word", INF.reporter]
    main.script(
        when_flag(),
        [[say_for("say", seconds), record("ended", FRAME)] for seconds in durations],
        [think_for("think", 0.2), record("ended", FRAME)],
    )
    replaced = project.sprite("Replaced")  # a delay's end clears only its own bubble
    replaced.script(when_flag(), say_for("first", 0.2))
    replaced.script(when_flag(), wait(0.1), think("second"))
    project.sprite("Unfinished").script(when_flag(), think_for("still here", 10))
    project.sprite("Hidden", visible=False).script(when_flag(), say("kept while hidden"))
    stopped = project.sprite("Stopped")  # the delay outlives its script
    stopped.script(when_flag(), say_for("cleared anyway", 0.3), say("unreachable"))
    stopped.script(when_flag(), stop("other scripts in sprite"))
    texts: list[Sample] = [
        n(2.345),
        n(0.004),
        n(-0.999),
        n("1e21"),
        NAN,
        TRUE,
        "2.345",
        "ab" * 170,
        "",
    ]
    project.sprite("Format").script(when_flag(), [think(value_of(text)) for text in texts])


@case
def looks_redraws(project: Project) -> None:
    """Two rounds of a loop take two frames if its body asks for a redraw, and otherwise none."""
    record = Record(project)
    main = project.sprite("Main")
    name_costumes(main, "a", "b")

    def twice(label: str, *body: Commands) -> Commands:
        return record.span(label, repeat(2, body))

    bodies = {
        "say nothing": say(""),
        "change x by 0": change_x(0),
        "turn": turn_right(1),
        "rotation style": rotation_style("all around"),
        "next costume": NEXT_COSTUME,
        "unknown costume": switch_costume("none"),
        "size": change_size(0),
        "effect": change_effect("COLOR", 1),
        "clear effects": CLEAR_EFFECTS,
        "to front": go_to_layer("front"),
        "backward": go_layers("backward", 1),
        "next backdrop": NEXT_BACKDROP,
        "create clone": create_clone(),
        "say": say("hello"),
    }
    main.script(
        when_flag(),
        twice("show", SHOW),
        [twice(f"shown: {label}", body) for label, body in bodies.items()],
        twice("remove a bubble", say("")),
        twice("hide", HIDE),
        [twice(f"hidden: {label}", body) for label, body in bodies.items()],
        twice("show with a bubble", SHOW),
        twice("hide with a bubble", HIDE),
    )
    main.script(when_cloned(), delete_clone())


@case
def looks_size_limits(project: Project) -> None:
    record = Record(project)
    costumes = [
        box("tiny", 2, 2),
        box("wide", 300, 20),
        box("tall", 33, 410),
        Costume("resolution 1", png(70, 48), (35, 24)),
        Costume("resolution 2", png(70, 48), (35, 24), resolution=2),
    ]
    main = project.sprite("Main")
    main.costumes = costumes
    sizes: list[Value] = [-5, 1e6, 120.5, INF.reporter, "word"]
    for costume in costumes:
        steps: Commands = [[set_size(size), record(costume.name, SIZE)] for size in sizes]
        main.script(when_flag(), switch_costume(costume.name), steps)
    main.script(
        when_flag(),
        [switch_costume("tiny"), set_size(5000), switch_costume("wide")],
        record("a new costume keeps the size", SIZE),
        [change_size(0), record("until it changes", SIZE), change_size(-0.25)],
    )
    oversize = project.sprite("Oversize", size=900)
    oversize.costumes = [box("big", 400, 300)]
    oversize.script(when_flag(), record("as loaded", SIZE))
    project.stage.script(when_flag(), set_size(50), record("stage", SIZE))


@case
def looks_effects(project: Project) -> None:
    names = ["COLOR", "FISHEYE", "WHIRL", "PIXELATE", "MOSAIC", "BRIGHTNESS", "GHOST", "BLUR"]
    project.sprite("High").script(when_flag(), [set_effect(name, 250.5) for name in names])
    project.sprite("Low").script(
        when_flag(), repeat(3, [change_effect(name, -45) for name in names])
    )
    project.sprite("Clamped each time").script(
        when_flag(),
        [change_effect("ghost", 150), change_effect("Ghost", -30)],
        [set_effect("WHIRL", INF.reporter), set_effect("COLOR", "word")],
    )
    cleared = project.sprite("Cleared")
    cleared.script(when_flag(), set_effect("MOSAIC", 20), create_clone(), CLEAR_EFFECTS)
    cleared.script(when_cloned(), change_effect("MOSAIC", 1))
    project.stage.script(when_flag(), set_effect("BRIGHTNESS", -20))
    project.stage.script(when_flag(), wait(0.1), change_effect("COLOR", 25))


@case
def looks_layers(project: Project) -> None:
    """Layers decide the order in which scripts start, so a backdrop hat reads them back."""
    record = Record(project)
    moves: dict[str, Commands] = {
        "A": [go_to_layer("front")],
        "B": [go_layers("forward", 2)],
        "C": [go_layers("backward", 99), go_layers("backward", -1)],
        "D": [create_clone(), go_to_layer("back")],
        "E": [go_layers("forward", 1.7), go_layers("backward", "word")],
        "F": [go_layers("forward", 99), go_layers("backward", 4)],
    }
    order = project.stage.var("order")
    for turn, (name, move) in enumerate(moves.items()):
        sprite = project.sprite(name)
        sprite.script(
            when_flag(),
            wait(0.2 * turn),
            move,
            order.set(""),
            NEXT_BACKDROP,
            wait(0.05),
            record("front to back", order),
        )
        sprite.script(when_backdrop("backdrop1"), order.set(join(order, name)))
    project.stage.script(when_flag(), go_to_layer("front"), go_layers("forward", 1))


@case
def looks_costumes_and_backdrops(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main", currentCostume=2)
    name_costumes(main, "a", "b", "c", "2", "next backdrop")
    name_costumes(project.stage, "a", "b", "c", "2", "next costume")
    choices: list[Sample] = [
        *["b", "B", "2", "3", "", " "],
        *[n(2), n(0), n(-1), n(12), n(2.5), NAN, INF, TRUE],
        *["next costume", "previous costume", "next backdrop", "previous backdrop"],
        *["random costume", "random backdrop", "random backdrop", "random backdrop"],
    ]
    main.script(
        when_flag(),
        record("as loaded", COSTUME_NAME, BACKDROP_NAME),
        [
            [
                [switch_costume(value_of(choice)), record("costume", COSTUME_NUMBER)],
                [switch_backdrop(value_of(choice)), record("backdrop", BACKDROP_NUMBER)],
            ]
            for choice in choices
        ],
        repeat(5, NEXT_COSTUME, NEXT_BACKDROP, record("next", COSTUME_NAME, BACKDROP_NAME)),
    )


@case
def looks_backdrop_and_wait(project: Project) -> None:
    record = Record(project)
    name_costumes(project.stage, "start", "quiet", "quick", "slow", "timed")
    main = project.sprite("Main")
    fast = main.proc("fast")
    fast.define(record.span("in warp", switch_backdrop("slow", and_wait=True)))
    choices = ["quiet", "quick", "slow", "next backdrop", "unknown", "random backdrop"]
    main.script(
        when_flag(),
        [record.span(choice, switch_backdrop(choice, and_wait=True)) for choice in choices],
        fast(),
    )
    other = project.sprite("Other")
    other.script(when_backdrop("quick"), record("started", "quick", FRAME))
    other.script(when_backdrop("slow"), record("started", "slow", FRAME), repeat(3, turn_right(5)))
    other.script(when_backdrop("TIMED"), record("started", "timed", FRAME), say_for("timed", 0.1))
    project.stage.script(when_backdrop("slow"), if_(FRAME < 10, wait(0.2)), record("stage", FRAME))
