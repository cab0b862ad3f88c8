"""200 particle clones with their own variables, driven by broadcasts, deleted and made again.

Each clone has its own generator and only adds whole numbers to shared totals, so the order of
threads does not matter. The size is the number of frames.
"""

from idioms import SavedWorkload, chain, cos, saved, sin
from sb3 import (
    Field,
    Project,
    abs_,
    block,
    broadcast_and_wait,
    create_clone,
    delete_clone,
    floor,
    if_,
    if_else,
    num,
    repeat,
    round_,
    sqrt,
    stop,
    when_cloned,
    when_received,
)

SIZE, SMALL_SIZE = 120, 45
FIELDS = (
    "attract -90 40 900  attract 110 -20 600  repel 0 -90 1400  swirl 20 90 500  "
    "repel -170 -120 700  swirl -140 110 300  attract 180 100 450  repel 150 -130 800"
).split()


def build(size: int) -> Project:
    w = SavedWorkload()
    fields = w.stage.list("force fields", FIELDS)
    heat, kinds = (
        w.stage.list("heat map", ["0", 3, "0", 12]),
        w.stage.list("kinds", ["spark", "smoke", "rain", "spark"]),
    )
    alive, frame, wind, total, born = saved(
        w.stage, PARTICLES=200, FRAME=977, WIND=-0.04, brightness="0", born=2630
    )
    p = w.project.sprite("Particle", visible=False)
    role, kind, x, y, sx, sy, life, rng, i, dx, dy, t = saved(
        p,
        role="spawner",
        type="rain",
        x="0",
        y="0",
        speed_x="",
        speed_y="",
        life="0",
        rng=70211,
        i=17,
        dx="0",
        dy="0",
        temp="",
    )
    roll = rng.set(rng * 16807 % 2147483647)

    spawn = p.proc("top up")
    spawn.define(
        role.set("clone"),
        repeat(
            200 - alive,
            born.change(1),
            alive.change(1),
            rng.set(born * 7919 + 1),
            kind.set(kinds[born % 4 + 1]),
            create_clone(),
        ),
        role.set("spawner"),
    )
    p.script(when_received("spawn"), if_(role == "spawner", spawn()))
    p.script(when_received("setup"), role.set("spawner"))
    p.script(
        when_cloned(),
        roll,
        t.set(rng % 360),
        roll,
        life.set(40 + rng % 80),
        if_else(
            kind == "rain",
            [x.set(t - 180), y.set(150), sx.set(0), sy.set(-2)],
            [
                x.set(sin(frame * 3) * 120),
                y.set(-60),
                sx.set(sin(t) * (1 + rng % 5)),
                sy.set(cos(t) * 3 + 2),
            ],
        ),
        block("looks_show"),
    )
    forces = p.proc("apply forces")
    forces.define(
        i.set(1),
        repeat(
            fields.length() / 4,
            dx.set(fields[i + 1] - x),
            dy.set(fields[i + 2] - y),
            t.set(dx * dx + dy * dy + 400),
            t.set(fields[i + 3] / (t * sqrt(t))),
            chain(
                (fields[i] == "attract", [sx.change(dx * t), sy.change(dy * t)]),
                (fields[i] == "repel", [sx.change(0 - dx * t), sy.change(0 - dy * t)]),
                otherwise=[sx.change(dy * t), sy.change(0 - dx * t)],
            ),
            i.change(4),
        ),
    )
    physics = p.proc("physics %s", "steps")
    physics.define(
        repeat(
            physics["steps"],
            forces(),
            if_else(
                kind == "smoke",
                [roll, sx.set(sx * 0.95 + wind + (rng % 21 - 10) / 100), sy.set(sy * 0.95 + 0.06)],
                [sx.change(wind / 4), sy.change(-0.09)],
            ),
            x.change(sx / physics["steps"]),
            y.change(sy / physics["steps"]),
            if_(abs_(x) > 220, x.set(220 * (x / abs_(x))), sx.set(sx * -0.7)),
            if_(y > 160, y.set(160), sy.set(0)),
            if_(y < -160, y.set(-160), if_(kind == "rain", life.set(0), stop()), sy.set(sy * -0.6)),
        )
    )
    p.script(
        when_received("move"),
        if_(
            role == "clone",
            physics(10),
            life.change(-1),
            if_(life < 1, alive.change(-1), delete_clone()),
        ),
    )
    p.script(
        when_received("draw"),
        if_(
            role == "clone",
            block("motion_gotoxy", X=num(x), Y=num(y)),
            block("looks_seteffectto", EFFECT=Field("GHOST"), VALUE=num(100 - life)),
            i.set(floor((y + 180) / 60) * 8 + floor((x + 240) / 60) + 1),
            heat.set(i, heat[i] + 1),
            total.change(round_(abs_(x) + abs_(y)) + life),
        ),
    )

    (n,) = saved(w.sprite, i="")
    glow = w.sprite.proc("glow")
    glow.define(
        w.mix(total),
        total.set(0),
        n.set(0),
        repeat(heat.length(), n.change(1), w.mix(heat[n]), heat.set(n, floor(heat[n] / 2))),
    )
    reset = w.sprite.proc("reset")
    reset.define(
        heat.clear(), repeat(48, heat.add(0)), [v.set(0) for v in (alive, frame, total, born)]
    )
    return w.finish(
        reset(),
        broadcast_and_wait("setup"),
        repeat(
            size,
            wind.set(sin(frame * 2) / 10),
            broadcast_and_wait("spawn"),
            broadcast_and_wait("move"),
            broadcast_and_wait("draw"),
            glow(),
            frame.change(1),
        ),
        warp=False,
    )
