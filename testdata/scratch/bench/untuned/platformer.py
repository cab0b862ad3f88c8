"""A scrolling tile platformer in its demo mode: a player and forty enemy clones share the physics.

Enemies only add whole numbers to shared totals, so the order of threads does not matter.
The size is the number of frames.
"""

from idioms import SavedWorkload, chain, saved
from sb3 import (
    Project,
    abs_,
    broadcast_and_wait,
    contains,
    create_clone,
    floor,
    if_,
    if_else,
    repeat,
    round_,
    stop,
    when_received,
)
from workload import count

SIZE, SMALL_SIZE = 1600, 20
KEYS = ["right", "right", "right up", "right up", "left", "left up", "", "right run"]


def build(size: int) -> Project:
    w = SavedWorkload()
    grid = w.stage.list("TILE GRID", ["2"] * 27 + ["1"] * 21)
    shapes = w.stage.list("TILE SHAPE", ["", "#", "=", "", "", "/"])
    demo = w.stage.list("demo keys", KEYS)
    rows, camera, coins, keys, player_x, player_y, hurt, trail, frame = saved(
        w.stage,
        GRID_HEIGHT="24",
        CAMERA_X=1822.4,
        COINS=17,
        KEYS="",
        PLAYER_X=1840.2,
        PLAYER_Y=144,
        HURT="0",
        trail="0",
        FRAME=812,
    )

    a = w.project.sprite("Actor")
    (
        kind,
        x,
        y,
        sx,
        sy,
        width,
        height,
        falling,
        solid,
        tile,
        index,
        shape,
        mod_x,
        mod_y,
        fix_x,
        fix_y,
        facing,
        t,
    ) = saved(
        a,
        type="player",
        x=1840.2,
        y=144,
        speed_x=3.1,
        speed_y="0",
        width="8",
        height="16",
        falling="0",
        solid="",
        tile="1",
        tile_index=1373,
        tile_shape="",
        mod_x=16.2,
        mod_y=31,
        fix_dx="0",
        fix_dy=-2,
        facing="1",
        temp="",
    )
    get = a.proc("get tile at x %s y %s", "x", "y")
    get.define(
        t.set(floor(get["y"] / 32)),
        index.set(1 + t + floor(get["x"] / 32) * rows),
        if_else(t < rows, tile.set(grid[index]), tile.set("")),
    )
    point = a.proc("fix collision at x %s y %s part %s", "x", "y", "part")
    point.define(
        get(point["x"], point["y"]),
        shape.set(shapes[tile]),
        if_(shape == "", stop()),
        mod_x.set(point["x"] % 32),
        mod_y.set(point["y"] % 32),
        if_(
            shape == "/",
            if_(
                (point["part"] == "feet") & (mod_y < mod_x), y.change(mod_x - mod_y), falling.set(0)
            ),
            stop(),
        ),
        if_((shape == "=") & ((point["part"] != "feet") | (mod_y - fix_y < 32)), stop()),
        solid.set("true"),
        if_(fix_y < 0, y.change(32 - mod_y)),
        if_(fix_x < 0, x.change(32 - mod_x)),
        if_(fix_y > 0, y.change(-0.01 - mod_y)),
        if_(fix_x > 0, x.change(-0.01 - mod_x)),
    )
    fix = a.proc("fix collision in direction %s %s", "dx", "dy")
    fix.define(
        fix_x.set(fix["dx"]),
        fix_y.set(fix["dy"]),
        solid.set(""),
        point(x - width, y - height, "feet"),
        point(x + width, y - height, "feet"),
        point(x - width, y, ""),
        point(x + width, y, ""),
        point(x - width, y + height, "head"),
        point(x + width, y + height, "head"),
    )
    move = a.proc("move")
    move.define(
        x.change(sx),
        fix(sx, 0),
        if_(solid == "true", sx.set(0), facing.set(0 - facing)),
        sy.change(-1.5),
        if_(sy < -20, sy.set(-20)),
        y.change(sy),
        falling.change(1),
        fix(0, sy),
        if_(solid == "true", if_(sy < 0, falling.set(0)), sy.set(0)),
    )
    control = a.proc("player tick")
    control.define(
        t.set(contains(keys, "right") - contains(keys, "left")),
        sx.set(sx * 0.8 + t * (1.2 + contains(keys, "run"))),
        if_(contains(keys, "up") & (falling < 3), sy.set(17)),
        move(),
        get(x, y),
        chain(
            (tile == 4, [grid.set(index, 1), coins.change(1)]),
            (tile == 5, [hurt.change(1), sy.set(12)]),
        ),
        if_((x > 6200) | (y < 0), x.set(80), y.set(400)),
        player_x.set(x),
        player_y.set(y),
    )
    think = a.proc("enemy tick")
    think.define(
        if_(
            kind == "hopper",
            if_(
                falling == 0,
                sy.set(13),
                if_(abs_(player_x - x) < 200, if_else(player_x < x, facing.set(-1), facing.set(1))),
            ),
        ),
        if_(
            (kind == "guard") & (falling == 0),
            get(x + facing * 14, y - height - 8),
            if_(shapes[tile] == "", facing.set(0 - facing)),
        ),
        sx.set(sx * 0.7 + facing * 0.6),
        move(),
        if_((abs_(player_x - x) < 20) & (abs_(player_y - y) < 26), hurt.change(1)),
        trail.change(round_(abs_(x) + abs_(y))),
    )
    spawn = a.proc("spawn")
    spawn.define(
        sx.set(0),
        sy.set(0),
        y.set(400),
        falling.set(9),
        facing.set(1),
        width.set(10),
        height.set(12),
        count(
            t,
            1,
            40,
            x.set(150 + t * 150),
            chain(
                (t % 3 == 0, kind.set("hopper")),
                (t % 3 == 1, kind.set("guard")),
                otherwise=kind.set("walker"),
            ),
            create_clone(),
        ),
        kind.set("player"),
        x.set(80),
        width.set(8),
        height.set(16),
    )
    a.script(when_received("start level"), spawn())
    a.script(when_received("move player"), if_(kind == "player", control()))
    a.script(when_received("move enemies"), if_(kind != "player", think()))

    column, row, ground, i, stamps = saved(
        w.sprite, column=200, row=24, ground=5, i=1657, stamps="0"
    )
    generate = w.sprite.proc("generate level")
    generate.define(
        grid.clear(),
        rows.set(24),
        ground.set(3),
        count(
            column,
            0,
            200,
            w.random_below(10),
            if_((w.random == 0) & (ground < 8), ground.change(1)),
            if_((w.random == 1) & (ground > 2), ground.change(-1)),
            count(
                row,
                0,
                rows,
                chain(
                    ((column == 0) | (column == 199), grid.add(2)),
                    ((row == ground - 1) & (w.random == 0), grid.add(6)),
                    (row < ground, grid.add(2)),
                    ((row == ground) & (w.random == 2), grid.add(5)),
                    ((row == ground + 2) & (column % 9 < 4), grid.add(3)),
                    ((row == ground + 3) & (column % 3 == 0), grid.add(4)),
                    otherwise=grid.add(1),
                ),
            ),
        ),
    )
    draw = w.sprite.proc("draw tiles")
    draw.define(
        camera.change((player_x - camera) / 4),
        if_(camera < 240, camera.set(240)),
        stamps.set(0),
        count(
            column,
            floor((camera - 240) / 32),
            16,
            i.set(column * rows + 1),
            repeat(13, if_(grid[i] > 1, stamps.change(grid[i])), i.change(1)),
        ),
        w.mix(stamps + coins + hurt),
        w.mix(trail),
        trail.set(0),
    )
    return w.finish(
        [v.set(0) for v in (camera, coins, hurt, trail, frame)],
        generate(),
        broadcast_and_wait("start level"),
        repeat(
            size,
            if_(frame % 15 == 0, w.random_below(demo.length()), keys.set(demo[w.random + 1])),
            broadcast_and_wait("move player"),
            broadcast_and_wait("move enemies"),
            draw(),
            frame.change(1),
        ),
        warp=False,
    )
