"""A tower defence game that plays itself: waves follow a path, and towers aim and shoot.

Enemies are parallel lists, and towers and shots are strides. A shot finds its enemy by an id.
The size is the number of frames.
"""

from idioms import SavedWorkload, chain, saved
from sb3 import (
    Project,
    broadcast_and_wait,
    floor,
    if_,
    if_else,
    join,
    length,
    letter,
    repeat,
    repeat_until,
    sqrt,
    stop,
    when_received,
)
from workload import count

SIZE, SMALL_SIZE = 7000, 200
PATH = "-240 140 170 140 170 50 -170 50 -170 -40 170 -40 170 -130 -240 -130".split()
# A name, then the cost, range, damage, reload time and aim.
TOWERS = "archer 40 110 3 12 first  cannon 70 90 6 35 strong  frost 55 80 1 20 close".split()
# A letter, then the health, speed and reward.
ENEMIES = "n 14 1.2 3  f 8 2.1 3  t 45 0.7 8".split()
WAVES = ["nnnnnnfn", "nfnfnfff", "ntnntnnf", "ffffftff", "ttnttnft"]


def build(size: int) -> Project:
    w = SavedWorkload()
    path, waves = w.stage.list("path", PATH), w.stage.list("waves", WAVES)
    tower_data, enemy_data = w.stage.list("tower data", TOWERS), w.stage.list("enemy data", ENEMIES)
    ids, ex, ey, health, goal, walked, kinds, effects = enemies = [
        w.stage.list(f"enemy {name}", [value])
        for name, value in [
            ("id", "e88"),
            ("x", "31.5"),
            ("y", "50"),
            ("hp", "9"),
            ("waypoint", "7"),
            ("distance", "640"),
            ("type", "n"),
            ("slowed", ""),
        ]
    ]
    towers, shots = w.stage.list("towers", ["archer", -60, 95, "0", "1"]), w.stage.list("shots")
    money, lives, wave, frame, queue, made = saved(
        w.stage, money=35, lives="20", wave=4, frame=1730, spawn_queue="", next_id=88
    )

    e = w.project.sprite("Enemies")
    i, t, dx, dy, d, speed = saved(e, i=2, temp="", dx=-201.5, dy="0", dist=201.5, speed="1.2")
    spawn = e.proc("spawn %s", "type")
    spawn.define(
        made.change(1),
        ids.add(join("e", made)),
        ex.add(path[1]),
        ey.add(path[2]),
        goal.add(3),
        walked.add(0),
        kinds.add(spawn["type"]),
        effects.add(""),
        health.add(enemy_data[enemy_data.index_of(spawn["type"]) + 1] * (1 + wave * 0.75)),
    )
    remove = e.proc("remove enemy %s", "index")
    remove.define([items.delete(remove["index"]) for items in enemies])
    march = e.proc("move enemies")
    march.define(
        i.set(1),
        repeat_until(
            i > ids.length(),
            t.set(enemy_data.index_of(kinds[i])),
            chain(
                (~(health[i] > 0), [money.change(enemy_data[t + 3]), remove(i)]),
                (path[goal[i]] == "", [lives.change(-1), remove(i)]),
                otherwise=[
                    speed.set(enemy_data[t + 2]),
                    if_(
                        effects[i] != "",
                        speed.set(speed / 2),
                        if_else(effects[i] > 1, effects.set(i, effects[i] - 1), effects.set(i, "")),
                    ),
                    dx.set(path[goal[i]] - ex[i]),
                    dy.set(path[goal[i] + 1] - ey[i]),
                    d.set(sqrt(dx * dx + dy * dy)),
                    if_else(
                        d < speed,
                        goal.set(i, goal[i] + 2),
                        [
                            ex.set(i, ex[i] + dx / d * speed),
                            ey.set(i, ey[i] + dy / d * speed),
                            walked.set(i, walked[i] + speed),
                        ],
                    ),
                    i.change(1),
                ],
            ),
        ),
    )
    e.script(
        when_received("tick enemies"),
        if_(frame % 480 == 0, queue.set(waves[wave % waves.length() + 1]), wave.change(1)),
        if_(frame % 12 == 0, spawn(letter(frame / 12 % length(queue) + 1, queue))),
        march(),
    )

    s = w.project.sprite("Towers")
    n, k, row, target, best, score, dist, done = saved(
        s, i=6, j=2, row=1, target="", best="", score="0", distance=77.1, hit="false"
    )
    measure = s.proc("distance from %s %s to enemy %s", "x", "y", "enemy")
    x, y, enemy = measure.args
    measure.define(
        dist.set(sqrt((ex[enemy] - x) * (ex[enemy] - x) + (ey[enemy] - y) * (ey[enemy] - y)))
    )
    aim = s.proc("find target %s within %s", "mode", "range")
    aim.define(
        target.set(""),
        count(
            k,
            1,
            ids.length(),
            measure(towers[n + 1], towers[n + 2], k),
            if_(
                dist < aim["range"],
                chain(
                    (aim["mode"] == "first", score.set(walked[k])),
                    (aim["mode"] == "strong", score.set(health[k])),
                    otherwise=score.set(0 - dist),
                ),
                if_((target == "") | (score > best), best.set(score), target.set(ids[k])),
            ),
        ),
    )
    fire = s.proc("update towers")
    fire.define(
        n.set(1),
        repeat(
            towers.length() / 5,
            if_else(
                towers[n + 3] > 0,
                towers.set(n + 3, towers[n + 3] - 1),
                [
                    row.set(tower_data.index_of(towers[n])),
                    aim(tower_data[row + 5], tower_data[row + 2]),
                    if_(
                        target != "",
                        towers.set(n + 3, tower_data[row + 4]),
                        shots.add(towers[n]),
                        shots.add(towers[n + 1]),
                        shots.add(towers[n + 2]),
                        shots.add(target),
                        shots.add(tower_data[row + 3] * towers[n + 4]),
                    ),
                ],
            ),
            n.change(5),
        ),
    )
    fly = s.proc("move shot")
    fly.define(
        done.set("true"),
        target.set(ids.index_of(shots[n + 3])),
        if_(target == 0, stop()),
        measure(shots[n + 1], shots[n + 2], target),
        if_(
            dist > 8,
            shots.set(n + 1, shots[n + 1] + (ex[target] - shots[n + 1]) / dist * 7),
            shots.set(n + 2, shots[n + 2] + (ey[target] - shots[n + 2]) / dist * 7),
            done.set("false"),
            stop(),
        ),
        if_(shots[n] == "frost", effects.set(target, 45)),
        if_else(
            shots[n] == "cannon",
            count(
                k,
                1,
                ids.length(),
                measure(shots[n + 1], shots[n + 2], k),
                if_(dist < 30, health.set(k, health[k] - shots[n + 4])),
            ),
            health.set(target, health[target] - shots[n + 4]),
        ),
    )
    update = s.proc("update shots")
    update.define(
        n.set(1),
        repeat_until(
            n > shots.length(),
            fly(),
            if_else(done == "true", repeat(5, shots.delete(n)), n.change(5)),
        ),
    )
    s.script(when_received("tick towers"), fire(), update())

    pick, total = saved(w.sprite, choice="", total="0")
    shop = w.sprite.proc("go shopping")
    shop.define(
        if_else(
            towers.length() < 150,
            [
                w.random_below(3),
                pick.set(w.random * 6 + 1),
                if_(
                    ~(money < tower_data[pick + 1]),
                    money.change(0 - tower_data[pick + 1]),
                    towers.add(tower_data[pick]),
                    w.random_below(400),
                    towers.add(w.random - 200),
                    w.random_below(3),
                    towers.add(95 - w.random * 90),
                    towers.add(0),
                    towers.add(1),
                ),
            ],
            [
                w.random_below(30),
                pick.set(w.random * 5 + 5),
                if_(
                    money > towers[pick] * 60,
                    money.change(towers[pick] * -60),
                    towers.set(pick, towers[pick] + 1),
                ),
            ],
        )
    )
    hud = w.sprite.proc("draw health bars")
    hud.define(
        total.set(0),
        count(
            pick,
            1,
            ids.length(),
            if_(health[pick] > 0, total.change(floor(health[pick] + walked[pick]))),
        ),
        w.mix(total + money + lives + shots.length()),
    )
    new = w.sprite.proc("new game")
    new.define(
        [items.clear() for items in (*enemies, towers, shots)],
        money.set(300),
        lives.set(20),
        wave.set(0),
        frame.set(0),
    )
    return w.finish(
        made.set(0),
        new(),
        repeat(
            size,
            if_(frame % 20 == 0, shop()),
            broadcast_and_wait("tick enemies"),
            broadcast_and_wait("tick towers"),
            frame.change(1),
            if_(lives < 1, new()),
            hud(),
        ),
        warp=False,
    )
