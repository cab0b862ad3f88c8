"""A level editor's save codes: fields and runs of tiles as text, then as digits for the cloud.

Each round edits the level, saves it, uploads it, downloads it and loads it.
The size is the number of rounds.
"""

from idioms import SavedWorkload, saved
from sb3 import (
    Project,
    broadcast_and_wait,
    if_,
    if_else,
    join,
    length,
    letter,
    repeat,
    repeat_until,
    stop,
    when_received,
)
from workload import count

SIZE, SMALL_SIZE = 300, 2
LETTERS = "abcdefghijklmnopqrstuvwxyz"
THINGS = ["coin", "key_red", "door", "spring", "saw blade", "sign_1"]


def build(size: int) -> Project:
    w = SavedWorkload()
    level, objects = (
        w.stage.list("level", ["1"] * 70 + [4, 4, 4]),
        w.stage.list("objects", ["coin", "12.5", "-40"]),
    )
    things, cloud = (
        w.stage.list("object types", THINGS),
        w.stage.list("cloud slots", ["3747194739"]),
    )
    code, title, width, status = saved(
        w.stage, SAVE_CODE="2_my level_80_", level_name="my level", level_width="80", status="ok"
    )

    s = w.project.sprite("Saver")
    # The first nine items are blank, so that every character's number has two digits.
    chars = s.list("characters", [""] * 9 + [*LETTERS, *"0123456789_\\-. #"])
    i, j, c, value, at, tile, run, digits, total, alphabet = saved(
        s,
        i=2401,
        j="1",
        c="_",
        value="",
        read_index=977,
        tile="1",
        run=12,
        encoded="",
        sum="0",
        a_to_z=LETTERS,
    )
    write = s.proc("write %s", "value")
    write.define(
        count(
            j,
            1,
            length(write["value"]),
            c.set(letter(j, write["value"])),
            if_((c == "_") | (c == "\\"), code.set(join(code, "\\"))),
            code.set(join(code, c)),
        ),
        code.set(join(code, "_")),
    )
    step = [c.set(letter(at, code)), at.change(1)]
    read = s.proc("read value")
    read.define(
        value.set(""),
        step,
        repeat_until((c == "_") | (c == ""), if_(c == "\\", step), value.set(join(value, c)), step),
    )
    save = s.proc("save level")
    flush = [if_(run > 1, code.set(join(code, run))), code.set(join(code, letter(tile, alphabet)))]
    save.define(
        code.set(""),
        write(2),
        write(title),
        write(width),
        tile.set(level[1]),
        run.set(0),
        count(
            i,
            1,
            level.length(),
            if_else(level[i] == tile, run.change(1), [flush, tile.set(level[i]), run.set(1)]),
        ),
        flush,
        code.set(join(code, "_")),
        write(objects.length() / 3),
        count(i, 1, objects.length(), write(objects[i])),
    )
    load = s.proc("load level")
    load.define(
        at.set(1),
        read(),
        if_(value != 2, status.set("old version"), stop()),
        read(),
        title.set(value),
        read(),
        width.set(value),
        level.clear(),
        run.set(""),
        step,
        repeat_until(
            c == "_",
            if_else(
                c < "a",
                run.set(join(run, c)),
                [
                    if_(run == "", run.set(1)),
                    tile.set(chars.index_of(c) - 9),
                    repeat(run, level.add(tile)),
                    run.set(""),
                ],
            ),
            step,
        ),
        objects.clear(),
        read(),
        repeat(value * 3, read(), objects.add(value)),
    )
    upload = s.proc("upload")
    upload.define(
        cloud.clear(),
        digits.set(""),
        total.set(0),
        count(
            i,
            1,
            length(code),
            c.set(chars.index_of(letter(i, code))),
            total.set((total * 3 + c) % 89),
            digits.set(join(digits, c)),
            if_(length(digits) > 255, cloud.add(digits), digits.set("")),
        ),
        cloud.add(join(digits, total + 10)),
    )
    download = s.proc("download")
    download.define(
        digits.set(""),
        count(i, 1, cloud.length(), digits.set(join(digits, cloud[i]))),
        code.set(""),
        total.set(0),
        i.set(1),
        repeat(
            length(digits) / 2 - 1,
            c.set(join(letter(i, digits), letter(i + 1, digits))),
            total.set((total * 3 + c) % 89),
            code.set(join(code, chars[c])),
            i.change(2),
        ),
        if_else(
            join(letter(i, digits), letter(i + 1, digits)) == total + 10,
            status.set("ok"),
            status.set("corrupt"),
        ),
    )
    s.script(when_received("save"), save(), upload())
    s.script(when_received("load"), download(), if_(status == "ok", load()))

    n, brush, edits, score = saved(w.sprite, i="", brush="4", edits=31, temp="0")
    new = w.sprite.proc("new level")
    new.define(level.clear(), objects.clear(), width.set(80), repeat(width * 30, level.add(1)))
    edit = w.sprite.proc("edit")
    edit.define(
        edits.change(1),
        title.set(join("my_level #", edits)),
        repeat(
            25,
            w.random_below(20),
            brush.set(w.random + 1),
            w.random_below(level.length()),
            n.set(w.random + 1),
            w.random_below(9),
            repeat(w.random + 1, level.set(n, brush), n.change(1)),
        ),
        repeat(
            3,
            w.random_below(things.length()),
            objects.add(things[w.random + 1]),
            repeat(2, w.random_below(1920), objects.add(w.random / 4 - 240)),
        ),
        repeat_until(objects.length() < 181, objects.delete(1)),
    )
    preview = w.sprite.proc("preview")
    preview.define(
        score.set(0),
        count(n, 1, level.length(), score.change(level[n] * (n % width))),
        w.mix(score),
        n.set(1),
        repeat(
            objects.length() / 3,
            w.mix(things.index_of(objects[n]) + (objects[n + 1] + objects[n + 2] + 480) * 4),
            n.change(3),
        ),
        w.mix(length(code) + length(title) + cloud.length() + length(status)),
    )
    return w.finish(
        edits.set(0),
        repeat(
            size,
            if_(edits % 100 == 0, new()),
            edit(),
            broadcast_and_wait("save"),
            broadcast_and_wait("load"),
            preview(),
        ),
        warp=False,
    )
