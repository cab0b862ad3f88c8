"""A DDA ray caster with barrels: a draw list kept in depth order, consumed from its front.

The size is the number of frames.
"""

from idioms import SavedWorkload, cos, numbers, saved, sin, twin_data
from sb3 import (
    Project,
    abs_,
    broadcast_and_wait,
    floor,
    if_,
    if_else,
    length,
    letter,
    repeat,
    repeat_until,
    round_,
    stop,
    when_received,
)
from workload import count

SIZE, SMALL_SIZE = 2100, 3
TEXTURE = "9876678987655678765445676543345665433456765445678765567898766789"


def map_rows() -> list[str]:
    below = numbers(11)

    def cell(x: int, y: int) -> str:
        if x in (0, 47) or y in (0, 47):
            return "1"
        if 20 < x < 27 and 20 < y < 27:
            return "."
        if x % 12 == 6 and y % 12 > 5 or below(40) == 0:
            return str(2 + below(3))
        return "b" if below(60) == 0 else "."

    return ["".join(cell(x, y) for x in range(48)) for y in range(48)]


def build(size: int) -> Project:
    w = SavedWorkload()
    twin_data(__file__, MAP=map_rows(), TEXTURE=TEXTURE)
    rows = w.stage.list("map", map_rows())
    world = w.stage.list("world", ["1"] * 49 + ["0"] * 46 + ["1"])
    barrels = w.stage.list("entities", ["barrel", 3.5, 7.5])
    draw, depths = w.stage.list("draw"), w.stage.list("draw dist")
    px, py, heading, res, fov, size_, texture = saved(
        w.stage,
        player_x=17.204,
        player_y=30.881,
        player_dir=1243,
        RES="4",
        FOV="0.66",
        map_size=48,
        texture=TEXTURE,
    )

    r = w.project.sprite("Raycaster")
    (
        dirx,
        diry,
        rx,
        ry,
        mapx,
        mapy,
        ddx,
        ddy,
        sdx,
        sdy,
        stepx,
        stepy,
        side,
        hit,
        dist,
        x,
        i,
        t,
        lo,
        hi,
    ) = saved(
        r,
        dir_x=0.29,
        dir_y=-0.95,
        ray_x=-0.3,
        ray_y=-1.1,
        map_x=12,
        map_y="0",
        delta_x=3.2,
        delta_y=0.87,
        side_x=18.4,
        side_y=21.7,
        step_x="-1",
        step_y="-1",
        side="y",
        hit="1",
        distance="",
        x=240,
        i=115,
        temp=".",
        low=31,
        high=30,
    )
    load = r.proc("load map")
    load.define(
        world.clear(),
        barrels.clear(),
        size_.set(length(rows[1])),
        count(
            mapy,
            1,
            rows.length(),
            count(
                i,
                1,
                size_,
                t.set(letter(i, rows[mapy])),
                if_(t == "b", barrels.add("barrel"), barrels.add(i - 0.5), barrels.add(mapy - 0.5)),
                if_else((t == ".") | (t == "b"), world.add(0), world.add(t)),
            ),
        ),
    )
    r.script(when_received("init"), load())

    queue = r.proc("queue %s x %s dist %s u %s", "type", "x", "dist", "u")
    queue.define(
        lo.set(1),
        hi.set(depths.length()),
        repeat_until(
            lo > hi,
            t.set(floor((lo + hi) / 2)),
            if_else(depths[t] < queue["dist"], hi.set(t - 1), lo.set(t + 1)),
        ),
        depths.insert(lo, queue["dist"]),
        t.set(lo * 3 - 2),
        draw.insert(t, queue["u"]),
        draw.insert(t, queue["x"]),
        draw.insert(t, queue["type"]),
    )
    cast = r.proc("single ray %s", "camera x")
    cast.define(
        rx.set(dirx + diry * fov * cast["camera x"]),
        ry.set(diry - dirx * fov * cast["camera x"]),
        mapx.set(floor(px)),
        mapy.set(floor(py)),
        ddx.set(abs_(1 / rx)),
        ddy.set(abs_(1 / ry)),
        if_else(
            rx < 0,
            [stepx.set(-1), sdx.set((px - mapx) * ddx)],
            [stepx.set(1), sdx.set((mapx + 1 - px) * ddx)],
        ),
        if_else(
            ry < 0,
            [stepy.set(-1), sdy.set((py - mapy) * ddy)],
            [stepy.set(1), sdy.set((mapy + 1 - py) * ddy)],
        ),
        hit.set(0),
        repeat_until(
            hit > 0,
            if_else(
                sdx < sdy,
                [sdx.change(ddx), mapx.change(stepx), side.set("x")],
                [sdy.change(ddy), mapy.change(stepy), side.set("y")],
            ),
            hit.set(world[mapy * size_ + mapx + 1]),
        ),
        if_else(
            side == "x",
            [dist.set(sdx - ddx), t.set(py + dist * ry)],
            [dist.set(sdy - ddy), t.set(px + dist * rx), hit.change(4)],
        ),
        queue(hit, x, dist, floor(t % 1 * 8)),
    )
    raycast = r.proc("raycast")
    raycast.define(
        dirx.set(sin(heading)),
        diry.set(cos(heading)),
        x.set(res / 2 - 240),
        repeat_until(x > 240, cast(x / 240), x.change(res)),
        i.set(1),
        repeat(
            barrels.length() / 3,
            rx.set(barrels[i + 1] - px),
            ry.set(barrels[i + 2] - py),
            dist.set(rx * dirx + ry * diry),
            if_(
                dist > 0.3,
                x.set((rx * diry - ry * dirx) / (dist * fov) * 240),
                if_(abs_(x) < 240, queue(barrels[i], round_(x), dist, "")),
            ),
            i.change(3),
        ),
    )
    r.script(when_received("raycast"), raycast())

    player = w.project.sprite("Player")
    blocked, turn = saved(player, blocked="false", turn="0")
    try_move = player.proc("try move %s %s", "dx", "dy")
    mx, my = try_move.args
    try_move.define(
        if_(
            world[floor(py + my * 4) * size_ + floor(px + mx * 4) + 1] > 0,
            blocked.set("true"),
            stop(),
        ),
        px.change(mx),
        py.change(my),
    )
    player.script(when_received("init"), px.set(23.37), py.set(24.61), heading.set(10), turn.set(0))
    player.script(
        when_received("move"),
        blocked.set("false"),
        try_move(sin(heading) * 0.11, 0),
        try_move(0, cos(heading) * 0.11),
        if_else(blocked == "true", turn.set(7), turn.set(turn * 0.8)),
        heading.change(turn + 0.25),
    )

    h, v, ink, kind = saved(w.sprite, height=41.7, v=8, ink="0", type="barrel")
    paint = w.sprite.proc("paint")
    paint.define(
        repeat_until(
            depths.length() == 0,
            kind.set(draw[1]),
            h.set(300 / (depths[1] + 0.01)),
            if_(h > 360, h.set(360)),
            if_else(
                kind == "barrel",
                ink.set(round_(h * 0.6)),
                [
                    ink.set(kind * 10),
                    if_else(
                        h < 24,
                        ink.change(round_(h)),
                        count(
                            v, 0, 8, ink.change(floor(letter(v * 8 + draw[3] + 1, texture) * h / 8))
                        ),
                    ),
                ],
            ),
            w.mix(ink + draw[2] + 240),
            depths.delete(1),
            repeat(3, draw.delete(1)),
        )
    )
    return w.finish(
        res.set(2),
        fov.set(0.66),
        draw.clear(),
        depths.clear(),
        broadcast_and_wait("init"),
        repeat(size, broadcast_and_wait("move"), broadcast_and_wait("raycast"), paint()),
        warp=False,
    )
