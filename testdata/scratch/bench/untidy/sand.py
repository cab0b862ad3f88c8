"""Falling sand, water, oil and fire, with a paint bucket that flood fills from a stack.

Materials are strides of names and numbers; cells below and above the grid read as "".
The size is the number of frames.
"""

from idioms import SavedWorkload, chain, saved
from sb3 import Project, broadcast_and_wait, if_, if_else, repeat, repeat_until, stop, when_received
from workload import count

SIZE, SMALL_SIZE = 600, 4
MATERIALS = (
    "air gas 1 no  stone solid 9 no  sand powder 5 no  water liquid 3 no  oil liquid 2 yes "
    "wood solid 9 yes  fire fire 1 no  smoke smoke 0 no"
).split()


def build(size: int) -> Project:
    w = SavedWorkload()
    grid = w.stage.list("grid", ["2", *["1"] * 60, *(3, 3, 4, "1") * 8, "2"])
    materials, moved = (
        w.stage.list("materials", MATERIALS),
        w.stage.list("last moved", ["", "", 310, 311]),
    )
    width, height, frame, brush = saved(w.stage, WIDTH="96", HEIGHT="72", frame=311, brush="water")
    s = w.project.sprite("Simulation")
    todo = s.list("fill stack")
    i, x, cell, other, state, d, done, t = saved(
        s, i=6913, x="", cell="1", other="", state="gas", dir="-1", moved="false", temp=4
    )
    roll = w.seed.set(w.seed * 16807 % 2147483647)

    reset = s.proc("clear screen")
    reset.define(
        grid.clear(),
        moved.clear(),
        count(
            i,
            0,
            width * height,
            moved.add(""),
            chain(
                (
                    (i % width == 0) | (i % width == width - 1) | ((i < width) & (i % 24 > 1)),
                    grid.add(2),
                ),
                (
                    (i % (width * 14) < width) & (i % 31 < 17),
                    if_else(i % 62 < 31, grid.add(2), grid.add(6)),
                ),
                otherwise=grid.add(1),
            ),
        ),
    )
    attempt = s.proc("try move by %s", "offset")
    to = i + attempt["offset"]
    attempt.define(
        if_(done == "true", stop()),
        other.set(grid[to]),
        if_(other == "", grid.set(i, 1), done.set("true"), stop()),
        if_else(
            state == "smoke",
            t.set(other == 1),
            t.set(materials[other * 4 - 1] < materials[cell * 4 - 1]),
        ),
        if_(
            t == "true",
            grid.set(to, cell),
            grid.set(i, other),
            moved.set(to, frame),
            done.set("true"),
        ),
    )
    burn = s.proc("ignite %s", "index")
    burn.define(
        other.set(grid[burn["index"]]),
        chain(
            (
                materials[other * 4] == "yes",
                [grid.set(burn["index"], 7), moved.set(burn["index"], frame)],
            ),
            (other == 4, grid.set(i, 8)),
        ),
    )
    update = s.proc("update cell")
    update.define(
        state.set(materials[cell * 4 - 2]),
        if_(state == "solid", stop()),
        done.set("false"),
        roll,
        d.set(w.seed % 2 * 2 - 1),
        chain(
            (
                state == "fire",
                [
                    if_(w.seed % 3 == 0, burn(i + d), burn(i - width), burn(i + width)),
                    if_(w.seed % 11 == 0, grid.set(i, 8)),
                ],
            ),
            (
                state == "smoke",
                if_else(w.seed % 29 == 0, grid.set(i, 1), [attempt(width + d), attempt(d)]),
            ),
            otherwise=[
                attempt(0 - width),
                attempt(d - width),
                attempt(0 - d - width),
                if_(state == "liquid", attempt(d), attempt(0 - d)),
            ],
        ),
    )
    tick = s.proc("tick")
    tick.define(
        count(
            i, 1, grid.length(), cell.set(grid[i]), if_(cell > 1, if_(moved[i] != frame, update()))
        )
    )
    paint = s.proc("paint %s at %s", "material", "index")
    paint.define(
        cell.set((materials.index_of(paint["material"]) + 3) / 4),
        count(x, paint["index"], 4, if_(grid[x] == 1, grid.set(x, cell))),
    )
    bucket = s.proc("bucket %s at %s", "material", "index")
    bucket.define(
        cell.set((materials.index_of(bucket["material"]) + 3) / 4),
        other.set(grid[bucket["index"]]),
        t.set(0),
        if_((other == cell) | (other == 2), stop()),
        todo.clear(),
        todo.add(bucket["index"]),
        repeat_until(
            (todo.length() == 0) | (t > 399),
            x.set(todo[todo.length()]),
            todo.delete(todo.length()),
            if_(
                grid[x] == other,
                grid.set(x, cell),
                t.change(1),
                todo.add(x + 1),
                todo.add(x - 1),
                todo.add(x + width),
                todo.add(x - width),
            ),
        ),
    )
    s.script(when_received("reset"), reset())
    s.script(
        when_received("tick"),
        roll,
        paint(brush, width * (height - 2) + 2 + w.seed % (width - 6)),
        if_(frame % 25 == 24, roll, bucket(brush, 1 + w.seed % grid.length())),
        tick(),
    )

    n, last, runs = saved(w.sprite, i=6913, colour="2", strokes="0")
    draw = w.sprite.proc("draw")
    draw.define(
        last.set(""),
        runs.set(0),
        count(n, 1, grid.length(), if_(grid[n] != last, last.set(grid[n]), runs.change(n * last))),
        w.mix(runs),
    )
    return w.finish(
        width.set(96),
        height.set(72),
        frame.set(0),
        repeat(
            size,
            if_(frame % 600 == 0, broadcast_and_wait("reset")),
            chain(
                (frame % 70 < 25, brush.set("sand")),
                (frame % 70 < 45, brush.set("water")),
                (frame % 70 < 62, brush.set("oil")),
                otherwise=brush.set("fire"),
            ),
            broadcast_and_wait("tick"),
            draw(),
            frame.change(1),
        ),
        warp=False,
    )
