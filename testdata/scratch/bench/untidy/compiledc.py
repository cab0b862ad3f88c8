"""The AVL tree of compiledc.c as a C-to-Scratch compiler emits it: a memory list and a stack.

Arguments and locals are stack slots, struct fields are offsets, unsigned arithmetic wraps by `mod`,
loops are basic blocks under a dispatch on a label, and printf's text is in the same memory.
The size is the number of frames.
"""

from idioms import SavedWorkload, saved, tree
from sb3 import (
    Commands,
    Expr,
    Project,
    Value,
    floor,
    if_,
    if_else,
    join,
    length,
    repeat,
    repeat_until,
    stop,
)

SIZE, SMALL_SIZE = 260, 1
KEY, VALUE, LEFT, RIGHT, HEIGHT, COUNT = range(6)
ROOT, FREE_LIST, BRK, STATE, FORMAT, HEAP, TOP = 1, 2, 3, 4, 8, 32, 65536


def build(size: int) -> Project:
    w = SavedWorkload()
    s = w.sprite
    mem = s.list("memory", [4412, "0", 9030, 2890117343, "0", "0", "0", *"nodes: ", *["0"] * 986])
    stdout = s.list("stdout", ["nodes: 1499"])
    sp, ret, r0, r1, label = saved(
        s, stack_pointer="65536", return_value="", r0="0", r1=" ", label="-1"
    )

    class Frame:
        """Declares a function. Its slots, arguments first, are at sp + 0, sp + 1 and so on."""

        def __init__(self, name: str, slots: str) -> None:
            self.slots = slots.split()
            self.proc = s.proc(f"fn_{name}")
            functions[name] = self

        def __getattr__(self, slot: str) -> Expr:
            return mem[sp + self.slots.index(slot)]

        def set(self, slot: str, value: Value) -> Commands:
            return mem.set(sp + self.slots.index(slot), value)

        def leave(self, value: "Value | None" = None) -> Commands:
            return [[] if value is None else ret.set(value), sp.change(len(self.slots)), stop()]

        def define(self, *body: Commands) -> None:
            self.proc.define(sp.change(-len(self.slots)), body)

        def blocks(self, *blocks: Commands) -> None:
            """The label is a global, so a block sets it last."""
            self.define(
                label.set(0), repeat_until(label == -1, tree(label, dict(enumerate(blocks))))
            )

    functions: dict[str, Frame] = {}

    def call(name: str, *args: Value) -> Commands:
        callee = functions[name]
        return [
            [mem.set(sp - (len(callee.slots) - k), arg) for k, arg in enumerate(args)],
            callee.proc(),
        ]

    def get(pointer: Expr, offset: int) -> Expr:
        return mem[pointer + offset]

    def put(pointer: Expr, offset: int, value: Value) -> Commands:
        return [r0.set(pointer + offset), mem.set(r0, value)]

    def jump(condition: Expr, yes: int, no: int) -> Commands:
        return if_else(condition, label.set(yes), label.set(no))

    for name, slots in {
        "rand": "limit",
        "malloc": "p",
        "free": "p",
        "height": "n",
        "count": "n",
        "update": "n l r",
        "rotate_left": "n top",
        "rotate_right": "n top",
        "balance": "n tilt t",
        "insert": "n key value",
        "remove": "n key next",
        "find": "key n",
        "rank": "key n below",
        "sum": "n total",
        "print": "text n",
        "frame": "i key",
    }.items():
        Frame(name, slots)

    f = functions["rand"]
    f.define(
        r0.set(mem[STATE] * 69069 % 4294967296),
        r0.set((r0 + 12345) % 4294967296),
        mem.set(STATE, r0),
        r1.set(floor(r0 / 256)),
        f.leave(r1 % f.limit),
    )
    f = functions["malloc"]
    f.define(
        f.set("p", mem[FREE_LIST]),
        if_(f.p != 0, mem.set(FREE_LIST, get(f.p, LEFT)), f.leave(f.p)),
        f.set("p", mem[BRK]),
        mem.set(BRK, (f.p + 6) % 4294967296),
        f.leave(f.p),
    )
    f = functions["free"]
    f.define(put(f.p, LEFT, mem[FREE_LIST]), mem.set(FREE_LIST, f.p), f.leave())
    for name, offset in (("height", HEIGHT), ("count", COUNT)):
        f = functions[name]
        f.define(r0.set(f.n == 0), if_(r0 == 1, f.leave(0)), f.leave(get(f.n, offset)))
    f = functions["update"]
    f.define(
        call("height", get(f.n, LEFT)),
        f.set("l", ret),
        call("height", get(f.n, RIGHT)),
        f.set("r", ret),
        if_else(f.l > f.r, r1.set(f.l), r1.set(f.r)),
        put(f.n, HEIGHT, r1 + 1),
        call("count", get(f.n, LEFT)),
        f.set("l", ret),
        call("count", get(f.n, RIGHT)),
        put(f.n, COUNT, (f.l + ret + 1) % 4294967296),
        f.leave(),
    )
    for name, up, down in (("rotate_left", RIGHT, LEFT), ("rotate_right", LEFT, RIGHT)):
        f = functions[name]
        f.define(
            f.set("top", get(f.n, up)),
            put(f.n, up, get(f.top, down)),
            put(f.top, down, f.n),
            call("update", f.n),
            call("update", f.top),
            f.leave(f.top),
        )
    f = functions["balance"]

    def lean(heavy: int, light: int, inner: str, outer: str) -> Commands:
        return [
            call("height", get(get(f.n, heavy), heavy)),
            f.set("t", ret),
            call("height", get(get(f.n, heavy), light)),
            if_(f.t < ret, call(inner, get(f.n, heavy)), put(f.n, heavy, ret)),
            call(outer, f.n),
            f.leave(ret),
        ]

    f.define(
        call("update", f.n),
        call("height", get(f.n, LEFT)),
        f.set("tilt", ret),
        call("height", get(f.n, RIGHT)),
        f.set("tilt", f.tilt - ret),
        if_(f.tilt > 1, lean(LEFT, RIGHT, "rotate_left", "rotate_right")),
        if_(f.tilt < -1, lean(RIGHT, LEFT, "rotate_right", "rotate_left")),
        f.leave(f.n),
    )
    f = functions["insert"]
    f.define(
        if_(
            f.n == 0,
            call("malloc"),
            f.set("n", ret),
            put(f.n, KEY, f.key),
            put(f.n, VALUE, f.value),
            put(f.n, LEFT, 0),
            put(f.n, RIGHT, 0),
            put(f.n, HEIGHT, 1),
            put(f.n, COUNT, 1),
            f.leave(f.n),
        ),
        if_(
            f.key == get(f.n, KEY),
            put(f.n, VALUE, (get(f.n, VALUE) + f.value) % 4294967296),
            f.leave(f.n),
        ),
        if_else(
            f.key < get(f.n, KEY),
            *(
                [call("insert", get(f.n, side), f.key, f.value), put(f.n, side, ret)]
                for side in (LEFT, RIGHT)
            ),
        ),
        call("balance", f.n),
        f.leave(ret),
    )
    f = functions["remove"]
    f.blocks(
        [if_(f.n == 0, f.leave(0)), jump(f.key == get(f.n, KEY), 2, 1)],
        [
            if_else(
                f.key < get(f.n, KEY),
                *(
                    [call("remove", get(f.n, side), f.key), put(f.n, side, ret)]
                    for side in (LEFT, RIGHT)
                ),
            ),
            label.set(6),
        ],
        [
            [
                if_(
                    get(f.n, side) == 0,
                    f.set("next", get(f.n, other)),
                    call("free", f.n),
                    f.leave(f.next),
                )
                for side, other in ((LEFT, RIGHT), (RIGHT, LEFT))
            ],
            f.set("next", get(f.n, RIGHT)),
            label.set(3),
        ],
        jump(get(f.next, LEFT) == 0, 5, 4),
        [f.set("next", get(f.next, LEFT)), label.set(3)],
        [
            put(f.n, KEY, get(f.next, KEY)),
            put(f.n, VALUE, get(f.next, VALUE)),
            call("remove", get(f.n, RIGHT), get(f.n, KEY)),
            put(f.n, RIGHT, ret),
            label.set(6),
        ],
        [call("balance", f.n), f.leave(ret)],
    )
    f = functions["find"]
    f.blocks(
        [f.set("n", mem[ROOT]), label.set(1)],
        [if_(f.n == 0, f.leave(0)), r1.set(get(f.n, KEY)), jump(f.key == r1, 3, 2)],
        [
            if_else(f.key < r1, r0.set(f.n + LEFT), r0.set(f.n + RIGHT)),
            f.set("n", mem[r0]),
            label.set(1),
        ],
        f.leave(get(f.n, VALUE)),
    )
    f = functions["rank"]
    f.blocks(
        [f.set("n", mem[ROOT]), f.set("below", 0), label.set(1)],
        [if_(f.n == 0, f.leave(f.below)), jump(f.key > get(f.n, KEY), 2, 3)],
        [
            call("count", get(f.n, LEFT)),
            f.set("below", (f.below + ret + 1) % 4294967296),
            f.set("n", get(f.n, RIGHT)),
            label.set(1),
        ],
        [f.set("n", get(f.n, LEFT)), label.set(1)],
    )
    f = functions["sum"]
    f.define(
        if_(f.n == 0, f.leave(f.total)),
        call("sum", get(f.n, LEFT), f.total),
        r0.set(ret * 33 % 4294967296),
        r0.set((r0 + get(f.n, VALUE)) % 4294967296),
        call("sum", get(f.n, RIGHT), r0),
        f.leave(ret),
    )
    f = functions["print"]
    f.define(
        r1.set(""),
        repeat_until(mem[f.text] == 0, r1.set(join(r1, mem[f.text])), f.set("text", f.text + 1)),
        stdout.add(join(r1, f.n)),
        if_(stdout.length() > 20, stdout.delete(1)),
        f.leave(),
    )
    f = functions["frame"]
    f.blocks(
        [f.set("i", 0), label.set(1)],
        jump(f.i < 400, 2, 7),
        [
            call("rand", 4000),
            f.set("key", ret),
            call("rand", 8),
            if_else(ret < 3, label.set(3), jump(ret < 5, 4, 5)),
        ],
        [call("insert", mem[ROOT], f.key, f.i), mem.set(ROOT, ret), label.set(6)],
        [call("remove", mem[ROOT], f.key), mem.set(ROOT, ret), label.set(6)],
        [call("find", f.key), w.mix(ret), call("rank", f.key), w.mix(ret), label.set(6)],
        [f.set("i", (f.i + 1) % 4294967296), label.set(1)],
        [
            call("sum", mem[ROOT], 0),
            w.mix(ret),
            call("count", mem[ROOT]),
            call("print", FORMAT, ret),
            f.leave(),
        ],
    )

    start = s.proc("_start")
    start.define(
        mem.clear(),
        stdout.clear(),
        repeat(TOP, mem.add(0)),
        sp.set(TOP),
        mem.set(BRK, HEAP),
        mem.set(STATE, 1),
        [mem.set(FORMAT + k, ch) for k, ch in enumerate("nodes: ")],
    )
    return w.finish(start(), repeat(size, call("frame"), w.mix(length(stdout["last"]))), warp=False)
