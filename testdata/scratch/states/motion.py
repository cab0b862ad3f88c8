"""Moving, turning, gliding, and being kept on the stage."""

from kit import INF, NAN, case, in_warp, switch_costume
from sb3 import (
    Block,
    Commands,
    Costume,
    Menu,
    Project,
    Value,
    block,
    join,
    num,
    repeat,
    wait,
    when_flag,
)
from statekit import (
    DIRECTION,
    FRAME,
    HIDE,
    SIZE,
    Record,
    X,
    Y,
    box,
    change_x,
    go_to_xy,
    mouse,
    png,
    point,
    rotation_style,
    set_size,
    svg,
    turn_right,
    with_input,
)


def move(steps: Value) -> Block:
    return block("motion_movesteps", STEPS=num(steps))


def go_to(place: Value) -> Block:
    return block("motion_goto", TO=Menu("motion_goto_menu", "TO", place, "_random_"))


def point_towards(place: Value) -> Block:
    menu = Menu("motion_pointtowards_menu", "TOWARDS", place, "_mouse_")
    return block("motion_pointtowards", TOWARDS=menu)


def glide(seconds: Value, x: Value, y: Value) -> Block:
    return block("motion_glidesecstoxy", SECS=num(seconds), X=num(x), Y=num(y))


def glide_to(seconds: Value, place: Value) -> Block:
    menu = Menu("motion_glideto_menu", "TO", place, "_random_")
    return block("motion_glideto", SECS=num(seconds), TO=menu)


def fence_each_costume(project: Project, costumes: list[Costume], *poses: Commands) -> None:
    """Record, by costume and for each pose, the furthest reach up-right and down-left."""
    record = Record(project)
    main = project.sprite("Main")
    main.costumes = costumes
    for costume in costumes:
        reach = main.proc(f"reach {costume.name}")
        reach.define([go_to_xy(far, far), record(costume.name, X, Y)] for far in (1000, -1000))
        main.script(when_flag(), switch_costume(costume.name), [[pose, reach()] for pose in poses])


def pose(direction: float, size: float) -> Commands:
    return [point(direction), set_size(size)]


POSES = [pose(90, 100), pose(90, 250), pose(90, 35), pose(37, 100), pose(-118, 165)]


@case
def motion_move_and_turn(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main", x=10, y=-20)
    turn_left = block("motion_turnleft", DEGREES=num(100.5))
    directions: list[Value] = [180, -180, 181, -179.5, 725, "word", INF.reporter]
    main.script(
        when_flag(),
        [move(10), record("move", X, Y)],
        [point(0), move(25), record("move", X, Y)],
        [turn_right(33), move(-12.5), record("move", X, Y)],
        repeat(4, turn_left, move(7), record("turn left", FRAME, DIRECTION, X, Y)),
        [[point(direction), record("point", DIRECTION)] for direction in directions],
        [block("motion_setx", X=num(1.25)), block("motion_sety", Y=num(-7)), record("set", X, Y)],
        [change_x(0.5), block("motion_changeyby", DY=num("1e1")), record("change", X, Y)],
        [go_to_xy("word", NAN.reporter), record("not numbers", X, Y)],
        [go_to_xy(3.0000000001, 3.00000001), record("reported within 1e-9 as whole", X, Y)],
    )
    project.stage.script(when_flag(), go_to_xy(5, 5), turn_right(5), record("stage", X, DIRECTION))


@case
@with_input(mouse(0, -60, 45))
def motion_go_to_and_point_towards(project: Project) -> None:
    record = Record(project)
    project.sprite("Post", x=30, y=-70, visible=False)
    project.sprite("7", x=-15, y=15)
    main = project.sprite("Main")
    places: dict[str, Value] = {
        **{name: name for name in ("Post", "_mouse_", "_random_", "Main", "post", "Stage")},
        "computed name": join("Po", "st"),
        "computed mouse": join("_mouse", "_"),
        "number": block("operator_add", NUM1=num(3), NUM2=num(4)),
    }
    main.script(
        when_flag(),
        [
            [
                go_to_xy(4, 9),
                point(45),
                point_towards(place),
                go_to(place),
                record(label, DIRECTION, X, Y),
            ]
            for label, place in places.items()
        ],
    )


@case
@with_input(mouse(0, 80, 20), mouse(12, -80, -20))
def motion_glide(project: Project) -> None:
    record = Record(project)
    post = project.sprite("Post", x=-40, y=60)
    post.script(when_flag(), repeat(28, change_x(1)))  # a glide's goal is fixed at its start
    main = project.sprite("Main")
    glides = {
        "to x y": glide(0.2, 50, -30),
        "to sprite": glide_to(0.15, "Post"),
        "to mouse": glide_to(0.1, "_mouse_"),
        "to random": glide_to(0.1, "_random_"),
        "to nobody": glide_to(1, "Nobody"),
        "no time": glide(0, 1, 2),
        "negative time": glide(-1, 3, 4),
        "off the stage": glide(0.1, 900, 0),
    }
    main.script(when_flag(), [[step, record(label, FRAME, X, Y)] for label, step in glides.items()])
    main.script(when_flag(), repeat(24, record("path", X)))


@case
def motion_glide_in_warp(project: Project) -> None:
    record = Record(project)
    project.sprite("Post", x=-40, y=60)
    main = project.sprite("Main")
    in_warp(
        main,
        record.span("to x y", glide(0.2, 60, 30)),
        record.span("to sprite", glide_to(0.1, "Post")),
        record.span("hidden", HIDE, repeat(2, glide_to(0.1, "_random_"))),
        record.span("no time", repeat(3, glide(0, X + 1, Y))),
    )
    main.script(when_flag(), repeat(20, record("path", FRAME, X)))
    # Out of warp, a hidden glide asks for no redraw and so takes all the passes of its frames.
    ghost = project.sprite("Ghost", visible=False)
    passes = ghost.var("passes")
    ghost.script(when_flag(), wait(1), record.span("hidden, no warp", glide(0.1, 9, 9)))
    ghost.script(when_flag(), wait(1), repeat(2500, passes.change(1)), record("2500 passes", FRAME))


@case
def fence_svg(project: Project) -> None:
    costumes = [
        box("wide", 120, 40),
        box("small", 12, 9),
        Costume("fractional", svg(70.6, 45.3), (35.3, 22.65)),
        Costume("off centre", svg(80, 50), (10, 65)),
        Costume("shifted view box", svg(60, 44, "-20 12 60 44"), (7, 31)),
        Costume("view box beats size", svg(200, 200, "0 0 50 36"), (25, 18)),
    ]
    fence_each_costume(project, costumes, *POSES)


@case
def fence_png(project: Project) -> None:
    costumes = [
        Costume("resolution 1", png(64, 40), (32, 20)),
        Costume("resolution 2", png(64, 40), (32, 20), resolution=2),
        Costume("resolution 1, off centre", png(51, 37), (5, 44)),
        Costume("resolution 2, off centre", png(151, 87), (21, 100), resolution=2),
    ]
    fence_each_costume(project, costumes, *POSES)


@case
def fence_rotation_styles(project: Project) -> None:
    poses = [
        [rotation_style(style), point(direction)]
        for style in ("left-right", "don't rotate", "all around")
        for direction in (-52, 0, 127)
    ]
    fence_each_costume(project, [Costume("styles", svg(90, 40), (12, 31))], *poses)

    record = Record(project)
    saved = project.sprite("Saved", direction=-90, rotationStyle="left-right", x=400, visible=False)
    saved.costumes = [Costume("flag", svg(90, 40), (12, 31))]
    saved.script(
        when_flag(),
        record("as loaded", X),
        [change_x(0), record("hidden, after a move", X)],
        [set_size(40), turn_right(180), record("size and turn do not fence", X)],
        [move(500), record("move fences", X)],
    )


@case
def fence_missing_asset(project: Project) -> None:
    """Scratch puts its own picture, a question mark, in the place of one it cannot find."""
    costumes = [
        Costume("missing svg", svg(30, 20), (3, 4), missing=True),
        Costume("missing png", png(30, 20), (3, 4), resolution=2, missing=True),
    ]
    fence_each_costume(project, costumes, pose(90, 100), pose(37, 60))
    record = Record(project)
    project.sprites[0].script(
        when_flag(),
        [
            [switch_costume(costume.name), set_size(size), record("size limits", SIZE)]
            for costume in costumes
            for size in (0, 9999)
        ],
    )
