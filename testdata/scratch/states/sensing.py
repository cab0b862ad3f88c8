"""Questions, keys, the mouse, clocks, other sprites, and the hats that input starts."""

from kit import TRUE, Sample, attribute, case, in_warp, label_of, n, value_of, when_timer_above
from sb3 import (
    Block,
    Field,
    Menu,
    Project,
    Value,
    block,
    broadcast,
    create_clone,
    delete_clone,
    if_,
    join,
    num,
    repeat,
    round_,
    say,
    stop,
    wait,
    wait_until,
    when_cloned,
    when_flag,
    when_received,
)
from statekit import (
    ANSWER,
    FRAME,
    HIDE,
    NEXT_COSTUME,
    RESET_TIMER,
    TIMER,
    Record,
    X,
    answer,
    ask,
    box,
    change_x,
    click,
    go_to_xy,
    key,
    key_pressed,
    mouse,
    name_costumes,
    turn_right,
    with_input,
)

MOUSE_DOWN = block("sensing_mousedown")
DAYS_AT_START = 9132


def when_key(name: str) -> Block:
    return block("event_whenkeypressed", KEY_OPTION=Field(name))


def distance_to(place: Value) -> Block:
    menu = Menu("sensing_distancetomenu", "DISTANCETOMENU", place, "_mouse_")
    return block("sensing_distanceto", DISTANCETOMENU=menu)


@case
@with_input(answer(0, "one"), answer(0, "007"), answer(6, ""), answer(9, "4"), answer(9, "five"))
def ask_several(project: Project) -> None:
    record = Record(project)
    project.stage.script(when_flag(), ask("stage?"), record("Stage", FRAME, ANSWER))
    hidden = project.sprite("Hidden", visible=False)
    hidden.script(
        when_flag(), say("stays"), ask(n(0.125).reporter), record("Hidden", FRAME, ANSWER)
    )
    second = project.sprite("Second")
    second.script(when_flag(), say("replaced"), ask("second?"), record("Second", FRAME, ANSWER))
    first = project.sprite("First")
    first.script(
        when_flag(),
        record("before", ANSWER),
        repeat(3, ask("first?"), record("First", FRAME, ANSWER)),  # the last is never answered
    )


@case
@with_input(answer(10, "one"), answer(12, "two"), answer(25, "too late"))
def ask_stopped(project: Project) -> None:
    record = Record(project)
    patient = project.sprite("Patient")
    patient.script(
        when_flag(),
        wait(0.1),
        repeat(3, ask("patient?"), record("Patient", FRAME, ANSWER)),
    )
    parent = project.sprite("Parent")
    parent.script(when_flag(), create_clone())
    parent.script(when_cloned(), ask("clone?"), record("Clone", FRAME, ANSWER))
    parent.script(when_cloned(), wait(0.2), delete_clone())
    quitter = project.sprite("Quitter")
    quitter.script(when_flag(), ask("quitter?"), record("Quitter", FRAME, ANSWER))
    quitter.script(when_flag(), wait(0.1), stop("other scripts in sprite"))
    project.stage.script(when_flag(), wait(0.6), record("stop all", FRAME), stop("all"))


@case
@with_input(answer(5, "one"), answer(8, "two"))
def ask_restarted(project: Project) -> None:
    """Restarting a script leaves its question in the queue, where it takes the first answer."""
    record = Record(project)
    main = project.sprite("Main")
    main.script(when_flag(), broadcast("ask"), wait(0.1), broadcast("ask"))
    main.script(when_received("ask"), ask(join("at ", FRAME)), record("answered", FRAME, ANSWER))


@case
@with_input(
    *[key(1, "a"), key(2, "a", False), key(2, "space"), key(3, "space", False)],
    *[key(3, "left arrow"), key(3, "1"), key(4, "left arrow", False), key(4, "1", False)],
    *[key(4, "enter"), key(4, "B"), key(5, "enter", False), key(5, "b", False), key(5, "?")],
)
def sensing_keys(project: Project) -> None:
    """Each list holds the frames in which that key counts as pressed."""
    record = Record(project)
    names: list[Sample] = [
        *[
            "any",
            "a",
            "A",
            "apple",
            "b",
            "space",
            " ",
            "SPACE",
            "left arrow",
            "enter",
            "1",
            "?",
            "",
        ],
        "65",
        *[n(65), n(97), n(32), n(37), n(49), n(1), n(13), n(63), n(1.5), TRUE],
    ]
    tests = [if_(key_pressed(value_of(name)), record(label_of(name), FRAME)) for name in names]
    project.sprite("Main").script(when_flag(), repeat(6, tests, turn_right(1)))


@case
@with_input(
    mouse(1, 30, -40),
    mouse(2, -240, 180, True),
    mouse(3, 240, -180),
    mouse(4, 0, 0, False),
    mouse(20, 7, 8, True),
)
def sensing_mouse(project: Project) -> None:
    record = Record(project)
    position = [block("sensing_mousex"), block("sensing_mousey")]
    project.sprite("Main").script(
        when_flag(),
        repeat(5, record("mouse", *position, MOUSE_DOWN, distance_to("_mouse_")), turn_right(1)),
        wait_until(MOUSE_DOWN),
        record("pressed", FRAME, *position),
    )


@case
def sensing_clocks_and_surroundings(project: Project) -> None:
    record = Record(project)
    units = ["YEAR", "MONTH", "DATE", "DAYOFWEEK", "HOUR", "MINUTE", "SECOND", "second", "WEEK"]
    clocks = [
        record("timer", TIMER),
        record("days", block("sensing_dayssince2000")),
        record("current", *(block("sensing_current", CURRENTMENU=Field(unit)) for unit in units)),
    ]
    constants = ["username", "loudness", "loud", "online"]
    project.sprite("Main").script(
        when_flag(),
        [clocks, wait(1.1), clocks, RESET_TIMER, record("timer", TIMER), wait(1), clocks],
        [record(name, block(f"sensing_{name}")) for name in constants],
        block("sensing_setdragmode", DRAG_MODE=Field("draggable")),
        [go_to_xy(5, 6), record("draggable still moves", X)],
        block("sensing_setdragmode", DRAG_MODE=Field("not draggable")),
    )


@case
def sensing_other_sprites(project: Project) -> None:
    record = Record(project)
    name_costumes(project.stage, "day", "night")
    project.stage.properties |= {"currentCostume": 1, "volume": 80}
    project.stage.var("score", "on stage")
    post = project.sprite("Post", x=30, y=-40, direction=-45, size=66.6, volume=25, visible=False)
    post.costumes = [box("up", 20, 20), box("down", 20, 20)]
    score = post.var("score", 1)
    post.script(when_flag(), NEXT_COSTUME, create_clone(), score.set("original"))
    post.script(when_cloned(), change_x(100), score.set("clone"))
    project.sprite("7", x=-8, y=2.5).var("score", "seven")

    main = project.sprite("Main")
    name = main.var("name")
    properties = [
        *["x position", "y position", "direction", "costume #", "costume name", "size", "volume"],
        *["backdrop #", "background #", "backdrop name", "score", "unknown"],
    ]

    def read(owner: Value) -> list[Block]:
        return [*(attribute(wanted, owner) for wanted in properties), distance_to(owner)]

    computed = main.proc("read computed")
    computed.define(record("computed", name, *read(name)))
    names: list[Sample] = ["Post", "_stage_", "Stage", "post", n(7)]
    main.script(
        when_flag(),
        wait(0.1),
        [record(owner, *read(owner)) for owner in ("Post", "_stage_", "Nobody")],
        [[name.set(value_of(owner)), computed()] for owner in names],
    )
    project.stage.script(when_flag(), record("distance from the stage", distance_to("Post")))


@case
@with_input(
    *[key(1, "a"), key(2, "a", False), key(3, "A"), key(4, "a", False), key(12, "a"), key(13, "a")],
    *[key(20, "space"), key(20, "up arrow"), key(21, "5"), key(22, "enter"), key(23, "z")],
)
def hat_keys(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main")
    main.script(when_key("a"), record.span("a, not restarted", wait(0.2)))
    main.script(when_key("any"), record("any", FRAME))
    main.script(when_key("space"), record("order", "space"), create_clone(), change_x(1))
    for name in ("up arrow", "5", "enter"):
        main.script(when_key(name), record("order", name, X))
    project.stage.script(when_key("space"), record("order", "stage"))
    project.stage.script(when_key("z"), record("order", "z"), stop("all"))


@case
@with_input(
    click(1, "Button"),
    click(3, "Button"),
    click(15, "Stage"),
    click(16, "Hidden"),
    click(17, "Button"),
    click(17, "Stage"),
)
def hat_clicks(project: Project) -> None:
    record = Record(project)
    sprite_clicked, stage_clicked = (
        block("event_whenthisspriteclicked"),
        block("event_whenstageclicked"),
    )
    button = project.sprite("Button")
    button.script(when_flag(), create_clone(), change_x(50))
    button.script(sprite_clicked, record.span("restarted", wait(0.2)))
    button.script(stage_clicked, record("stage hat on a sprite", FRAME, X))
    project.sprite("Hidden").script(sprite_clicked, HIDE, record("Hidden", FRAME))
    project.stage.script(stage_clicked, record("Stage", FRAME))
    project.stage.script(sprite_clicked, record("sprite hat on the stage", FRAME))


@case
def hat_timer_in_clones(project: Project) -> None:
    """A clone copies its parent's last test, so one made above the threshold does not fire."""
    record = Record(project)
    main = project.sprite("Main")
    name, threshold = main.var("name"), main.var("threshold", 0.2)
    now = block("sensing_dayssince2000")
    frame = project.stage.var("frame")
    project.stage.script(
        when_flag(), repeat(60, frame.set(round_((now - DAYS_AT_START) * 86400 * 30)), wait(0))
    )
    main.script(when_timer_above(threshold), record("fired", name, frame))
    in_warp(
        main,
        [name.set("early clone"), create_clone()],
        [name.set("slow clone"), threshold.set(0.5), create_clone()],
        [name.set("original"), threshold.set(0.2), wait(0.3)],
        [name.set("late clone"), create_clone(), name.set("original")],
        [wait(0.5), RESET_TIMER],
    )
    for level in (-2, 10):
        loud = block(
            "event_whengreaterthan", WHENGREATERTHANMENU=Field("LOUDNESS"), VALUE=num(level)
        )
        project.stage.script(loud, record("loudness above", level))
