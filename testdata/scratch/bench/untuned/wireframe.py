"""A 3D model viewer: it parses an OBJ file, then rotates, culls, sorts and outlines the faces.

The size is the number of frames.
"""

import math

from idioms import SavedWorkload, chain, cos, saved, sin, twin_data
from sb3 import (
    Project,
    abs_,
    broadcast_and_wait,
    if_,
    if_else,
    join,
    length,
    letter,
    repeat,
    repeat_until,
    round_,
    sqrt,
    stop,
    when_received,
)
from workload import count

SIZE, SMALL_SIZE = 1600, 2
RINGS, SIDES = 18, 9


def model() -> list[str]:
    """A torus."""
    lines = ["# doughnut", "o Torus"]
    for ring in range(RINGS):
        for side in range(SIDES):
            around, through = math.tau * ring / RINGS, math.tau * side / SIDES
            radius = 1 + 0.4 * math.cos(through)
            point = radius * math.cos(around), 0.4 * math.sin(through), radius * math.sin(around)
            lines.append("v " + " ".join(f"{part:.4f}" for part in point))
    for ring in range(RINGS):
        lines.append("usemtl icing" if ring % 3 else "usemtl dough")
        for side in range(SIDES):
            corners = (0, 0), (1, 0), (1, 1), (0, 1)
            a, b, c, d = ((ring + r) % RINGS * SIDES + (side + s) % SIDES + 1 for r, s in corners)
            lines += [f"f {a} {b} {c}", f"f {a} {c} {d}"]
    return lines


def build(size: int) -> Project:
    w = SavedWorkload()
    twin_data(__file__, MODEL=model())
    source = w.stage.list("obj file", model())
    turn, tilt, distance, focal, mode = saved(
        w.stage, rot_y=212.5, rot_x=-31, camera_z="3", FOV="260", mode="shaded"
    )
    e = w.project.sprite("Engine")
    px, py, pz = (e.list(f"point {axis}", ["1.4000", "1.3064"]) for axis in "xyz")
    sx, sy, sz = (e.list(f"screen {axis}", [88.13, 71.9]) for axis in "xyz")
    faces, parts = (
        e.list("faces", ["1", "10", "11", "dough"]),
        e.list("split", ["f", "162", "1", "154"]),
    )
    order, depths = e.list("draw order", [41, 45]), e.list("depths", [12.2, 12.1])
    i, j, t, material, x, y, z, a, b, c, sin_y, cos_y, sin_x, cos_x, colour, ink = saved(
        e,
        i=163,
        j=12,
        temp="154",
        material="icing",
        x=0.4,
        y=-1.02,
        z=3.3,
        p1="162",
        p2="1",
        p3="154",
        sin_y=-0.53,
        cos_y=-0.84,
        sin_x=-0.51,
        cos_x=0.85,
        colour="",
        ink="0",
    )

    split = e.proc("split %s by %s", "text", "separator")
    split.define(
        parts.clear(),
        parts.add(""),
        count(
            j,
            1,
            length(split["text"]),
            t.set(letter(j, split["text"])),
            if_else(
                t == split["separator"], parts.add(""), parts.set("last", join(parts["last"], t))
            ),
        ),
    )
    load = e.proc("import model")
    load.define(
        [items.clear() for items in (px, py, pz, faces)],
        count(
            i,
            1,
            source.length(),
            split(source[i], " "),
            chain(
                (parts[1] == "v", [px.add(parts[2]), py.add(parts[3]), pz.add(parts[4])]),
                (parts[1] == "usemtl", material.set(parts[2])),
                (
                    parts[1] == "f",
                    [
                        faces.add(parts[2]),
                        faces.add(parts[3]),
                        faces.add(parts[4]),
                        faces.add(material),
                    ],
                ),
            ),
        ),
    )
    project = e.proc("project %s %s %s", "x", "y", "z")
    project.define(
        x.set(project["x"] * cos_y - project["z"] * sin_y),
        t.set(project["x"] * sin_y + project["z"] * cos_y),
        y.set(project["y"] * cos_x - t * sin_x),
        z.set(project["y"] * sin_x + t * cos_x + distance),
        sx.add(x * focal / z),
        sy.add(y * focal / z),
        sz.add(z),
    )
    corners = [a.set(faces[i]), b.set(faces[i + 1]), c.set(faces[i + 2])]
    area = (sx[b] - sx[a]) * (sy[c] - sy[a]) - (sy[b] - sy[a]) * (sx[c] - sx[a])
    sort = e.proc("sort faces")
    sort.define(
        order.clear(),
        depths.clear(),
        i.set(1),
        repeat(
            faces.length() / 4,
            corners,
            if_(
                (mode == "x-ray") | (area > 0),
                z.set(sz[a] + sz[b] + sz[c]),
                j.set(1),
                repeat_until((j > depths.length()) | (depths[j] < z), j.change(1)),
                depths.insert(j, z),
                order.insert(j, i),
            ),
            i.change(4),
        ),
    )
    line = e.proc("line from %s to %s", "from", "to")
    line.define(
        if_((abs_(sx[line["from"]]) > 240) | (abs_(sy[line["from"]]) > 180), stop()),
        x.set(sx[line["to"]] - sx[line["from"]]),
        y.set(sy[line["to"]] - sy[line["from"]]),
        ink.change(round_(sqrt(x * x + y * y))),
    )
    draw = e.proc("draw")
    draw.define(
        count(
            j,
            1,
            order.length(),
            i.set(order[j]),
            corners,
            if_else(faces[i + 3] == "icing", colour.set(90), colour.set(10)),
            if_(mode == "shaded", colour.change(round_(300 / depths[j]))),
            ink.set(0),
            line(a, b),
            line(b, c),
            line(c, a),
            w.mix_inline(ink + colour),
        )
    )
    render = e.proc("render")
    render.define(
        sin_y.set(sin(turn)),
        cos_y.set(cos(turn)),
        sin_x.set(sin(tilt)),
        cos_x.set(cos(tilt)),
        sx.clear(),
        sy.clear(),
        sz.clear(),
        count(i, 1, px.length(), project(px[i], py[i], pz[i])),
        sort(),
        draw(),
    )
    e.script(when_received("load"), load())
    e.script(when_received("render"), render())

    (frame,) = saved(w.sprite, frame=85)
    return w.finish(
        turn.set(0),
        tilt.set(20),
        frame.set(0),
        broadcast_and_wait("load"),
        repeat(
            size,
            turn.change(2.5),
            tilt.change(0.75),
            distance.set(3 + sin(frame * 2) * 0.8),
            if_else(frame % 100 < 85, mode.set("shaded"), mode.set("x-ray")),
            broadcast_and_wait("render"),
            frame.change(1),
        ),
        warp=False,
    )
