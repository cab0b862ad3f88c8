"""A calculator for big numbers held as strings of digits: add, subtract, multiply, long division.

Letters before the start of a number read as "", which counts as 0.
The size is the number of rounds.
"""

from idioms import SavedWorkload, saved
from sb3 import Project, floor, if_, if_else, join, length, letter, repeat, repeat_until, stop
from workload import count

SIZE, SMALL_SIZE = 120, 1


def build(size: int) -> Project:
    w = SavedWorkload()
    s = w.sprite
    result, remainder, order = saved(
        w.stage, result="265252859812191058636308480000000", remainder="0", comparison="less"
    )
    columns = s.list("columns", ["0", 14, 63, 8])
    i, j, k, carry, t, out, quotient, a, b, c, n = saved(
        s, i="0", j=12, k=41, carry="0", temp="", output="", quotient="0", a="1", b="1", c="", n=61
    )

    trim = s.proc("trim %s", "number")
    trim.define(
        i.set(1),
        repeat_until((letter(i, trim["number"]) != 0) | (i == length(trim["number"])), i.change(1)),
        if_(i == 1, result.set(trim["number"]), stop()),
        result.set(""),
        repeat(
            length(trim["number"]) - i + 1,
            result.set(join(result, letter(i, trim["number"]))),
            i.change(1),
        ),
    )
    compare = s.proc("compare %s %s", "a", "b")
    x, y = compare.args
    compare.define(
        order.set("equal"),
        if_(
            length(x) != length(y),
            if_else(length(x) < length(y), order.set("less"), order.set("greater")),
            stop(),
        ),
        count(
            i,
            1,
            length(x),
            if_(letter(i, x) < letter(i, y), order.set("less"), stop()),
            if_(letter(i, x) > letter(i, y), order.set("greater"), stop()),
        ),
    )
    add = s.proc("%s + %s", "a", "b")
    x, y = add.args
    add.define(
        result.set(""),
        carry.set(0),
        i.set(length(x)),
        j.set(length(y)),
        repeat_until(
            (i < 1) & (j < 1) & (carry == 0),
            t.set(letter(i, x) + letter(j, y) + carry),
            carry.set(t > 9),
            result.set(join(t % 10, result)),
            i.change(-1),
            j.change(-1),
        ),
    )
    subtract = s.proc("%s - %s", "a", "b")
    x, y = subtract.args
    subtract.define(
        out.set(""),
        carry.set(0),
        count(
            i,
            0,
            length(x),
            t.set(letter(length(x) - i, x) - letter(length(y) - i, y) - carry),
            if_else(t < 0, [carry.set(1), t.change(10)], carry.set(0)),
            out.set(join(t, out)),
        ),
        trim(out),
    )
    multiply = s.proc("%s * %s", "a", "b")
    x, y = multiply.args
    multiply.define(
        columns.clear(),
        repeat(length(x) + length(y), columns.add(0)),
        count(
            i,
            1,
            length(x),
            t.set(letter(i, x)),
            count(j, 1, length(y), columns.set(i + j, columns[i + j] + t * letter(j, y))),
        ),
        out.set(""),
        carry.set(0),
        repeat(
            columns.length(),
            carry.change(columns["last"]),
            columns.delete("last"),
            out.set(join(carry % 10, out)),
            carry.set(floor(carry / 10)),
        ),
        trim(out),
    )
    divide = s.proc("%s / %s", "a", "b")
    x, y = divide.args
    divide.define(
        quotient.set(""),
        remainder.set(""),
        count(
            k,
            1,
            length(x),
            trim(join(remainder, letter(k, x))),
            remainder.set(result),
            j.set(0),
            compare(remainder, y),
            repeat_until(
                order == "less",
                subtract(remainder, y),
                remainder.set(result),
                j.change(1),
                compare(remainder, y),
            ),
            quotient.set(join(quotient, j)),
        ),
        trim(quotient),
    )
    show = s.proc("show %s", "number")
    show.define(
        t.set(""),
        count(
            i,
            1,
            length(show["number"]),
            t.set(join(t, letter(i, show["number"]))),
            if_((length(t) == 6) | (i == length(show["number"])), w.mix(t), t.set("")),
        ),
    )
    sums = s.proc("do some sums")
    sums.define(
        w.random_below(900),
        a.set(w.random + 1),
        b.set(1),
        repeat(300, add(a, b), a.set(b), b.set(result)),
        show(b),
        w.random_below(20),
        c.set(1),
        count(n, 2, 60 + w.random, multiply(c, n), c.set(result)),
        show(c),
        multiply(c, c),
        add(result, a),
        divide(result, b),
        show(result),
        show(remainder),
        a.set(remainder),
        repeat(2, multiply(a, a), divide(result, b), a.set(remainder)),
        show(a),
    )
    return w.finish(repeat(size, sums()), warp=False)
