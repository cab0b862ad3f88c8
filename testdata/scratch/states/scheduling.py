"""When scripts yield: warp, recursion, promise blocks, and the blocks that the editor hides."""

from kit import case, condition, in_warp
from sb3 import (
    Commands,
    Condition,
    Field,
    Procedure,
    Project,
    block,
    broadcast_and_wait,
    forever,
    if_,
    if_else,
    join,
    num,
    repeat,
    repeat_until,
    stop,
    wait,
    wait_until,
    when_flag,
    when_received,
)
from statekit import (
    FRAME,
    TIMER,
    Record,
    answer,
    ask,
    key,
    key_pressed,
    one_pass_per_frame,
    say_for,
    turn_right,
    with_input,
)

YES = block("operator_not", OPERAND=Condition(None))
PROMISE = say_for("", 0)


@case
@with_input(key(9, "space"))
def warp_polling(project: Project) -> None:
    record = Record(project)
    main = project.sprite("Main")
    rounds, now = main.vars("rounds now")
    look = main.proc("look", warp=False)
    look.define(now.set(block("sensing_dayssince2000") + block("sensing_mousex")))
    tick = rounds.change(1)
    loops: dict[str, Commands] = {
        "timer": repeat_until(TIMER > 0.1, tick),
        "polls in a callee": repeat(6000, look(), tick),
        "inner loop without polls": repeat(4000, now.set(TIMER + TIMER + TIMER), repeat(2, tick)),
        "count evaluated once": repeat(TIMER * 0 + 15000, tick),
        "key": repeat_until(key_pressed("space"), tick),
        "no polls": repeat(25000, tick),
    }
    in_warp(
        main, [[rounds.set(0), loop, record(label, FRAME, rounds)] for label, loop in loops.items()]
    )
    project.stage.script(when_flag(), repeat(12, record("other script", FRAME)))


@case
def warp_waiting(project: Project) -> None:
    record = Record(project)
    ready = project.stage.var("ready")
    main = project.sprite("Main", visible=False)
    in_warp(
        main,
        record.span("wait", wait(0.1)),
        record.span("wait 0", repeat(3, wait(0), wait(-1))),
        record.span("short waits", repeat(3, wait(0.001))),
        record.span("until true", wait_until(YES)),
        record.span("until timer", wait_until(TIMER > 0.4)),
        record.span("until another script", ready.set(1), wait_until(ready == 4)),
        record.span("quick receiver", broadcast_and_wait("quick")),
        record.span("parked receiver", broadcast_and_wait("parked")),
    )
    main.script(when_received("quick"), repeat(2, record("quick", FRAME)))
    main.script(when_received("parked"), say_for("parked", 0.1))
    project.stage.script(when_flag(), wait_until(ready == 1), repeat(3, ready.change(1)))


@case
def recursion_mutual(project: Project) -> None:
    """Only the nearest enclosing calls and C-blocks count when a call is judged recursive."""
    record = Record(project)
    one_pass_per_frame(project, 40)
    main = project.sprite("Main")

    def define(label: str, caller: Procedure, callee: Procedure, depth: int, loop: bool) -> None:
        call: Commands = callee(caller["n"] - 1)
        for _ in range(depth):
            call = repeat(1, call) if loop else if_(YES, call)
        caller.define(record(label, FRAME), if_(caller["n"] == 0, stop()), call)

    shapes = [(0, 0), (1, 0), (1, 1), (2, 1), (2, 2), (3, 2), (3, 0), (4, 0), (5, 0)]
    for ping_depth, pong_depth, loop in [
        *((*shape, False) for shape in shapes),
        (1, 1, True),
        (2, 2, True),
    ]:
        label = f"{'repeat' if loop else 'if'} {ping_depth} {pong_depth}"
        ping, pong = (main.proc(f"{name} {label} %s", "n", warp=False) for name in ("ping", "pong"))
        define(label, ping, pong, ping_depth, loop)
        define(label, pong, ping, pong_depth, loop)
        main.script(when_flag(), ping(6), record(label, FRAME))


@case
@with_input(*(answer(0, reply) for reply in "abcdef"))
def promise_ends_loop_body(project: Project) -> None:
    """A round takes one frame if the promise block ends it, and two if the loop also yields."""
    record = Record(project)
    one_pass_per_frame(project, 30)
    main = project.sprite("Main")
    other, rounds = main.vars("other rounds")
    more = other.change(1)
    ends, nested, goes_on = (main.proc(name, warp=False) for name in ("ends", "nested", "goes on"))
    fast = main.proc("fast")
    ends.define(more, PROMISE)
    nested.define(if_(YES, ends()))
    goes_on.define(PROMISE, more)
    fast.define(PROMISE)
    bodies: dict[str, Commands] = {
        "last": [more, PROMISE],
        "not last": [PROMISE, more],
        "in if": if_(YES, PROMISE),
        "in else": if_else(None, more, PROMISE),
        "in if, not last": [if_(YES, PROMISE), more],
        "before an untaken if": [PROMISE, if_(None, more)],
        "in custom block": ends(),
        "in nested custom blocks": nested(),
        "in warp custom block": fast(),
        "custom block goes on": goes_on(),
        "in inner loop": repeat(2, PROMISE),
    }
    for label, body in bodies.items():
        main.script(when_flag(), repeat(3, body), record(label, FRAME))
    main.script(
        when_flag(), repeat_until(rounds == 3, rounds.change(1), PROMISE), record("until", FRAME)
    )
    main.script(when_flag(), forever(record("forever", FRAME), if_(FRAME > 2, stop()), PROMISE))
    project.sprite("Asker").script(
        when_flag(),
        record.span("ask last", repeat(3, ask("last"))),
        record.span("ask not last", repeat(3, ask("not last"), turn_right(1))),
    )


@case
@with_input(answer(0, "a"))
def promise_loses_warp(project: Project) -> None:
    """Each list holds the frames around a loop of three rounds: equal if it still ran in warp."""
    record = Record(project)
    one_pass_per_frame(project, 20)
    main = project.sprite("Main")
    other = main.var("other")
    more = other.change(1)

    def loop(label: str) -> Commands:
        return record.span(label, repeat(3, more))

    ends, goes_on = main.proc("ends", warp=False), main.proc("goes on", warp=False)
    ends.define(PROMISE)
    goes_on.define(PROMISE, loop("inside a plain callee"))
    warp_ends, again = main.proc("warp ends"), main.proc("again")
    warp_ends.define(PROMISE)
    again.define(loop("inside a later warp callee"))
    starts: dict[str, Commands] = {
        "top level": PROMISE,
        "ask": ask("?"),
        "ends an if": if_(YES, PROMISE),
        "inside an if": if_(YES, PROMISE, more),
        "ends a loop": repeat(2, PROMISE),
        "ends a plain callee": ends(),
        "ends a warp callee": warp_ends(),
        "after a plain callee": goes_on(),
        "after a later warp callee": [PROMISE, again()],
        "wait is no promise": wait(0.01),
    }
    for label, start in starts.items():
        fast = main.proc(f"{label} %s", "x")
        fast.define(start, loop(label), record(label, fast["x"]))
        main.script(when_flag(), fast("argument kept"))

    inner, outer = main.proc("inner"), main.proc("outer")
    inner.define(PROMISE, loop("called from warp"))
    outer.define(inner(), loop("its caller"))
    main.script(when_flag(), outer())
    sometimes = main.proc("sometimes %b", "test")
    sometimes.define(if_(sometimes["test"], PROMISE), loop("taken, then not"))
    main.script(when_flag(), sometimes(YES), sometimes(None))


@case
def legacy_blocks(project: Project) -> None:
    """Blocks that the editor no longer offers, but that old projects hold and the VM runs."""
    record = Record(project)
    one_pass_per_frame(project, 12)
    main = project.sprite("Main")
    i = main.var("i")
    counter, increment = block("control_get_counter"), block("control_incr_counter")
    main.script(
        when_flag(),
        block("control_while", CONDITION=condition(counter < 3), SUBSTACK=[increment]),
        record("while", FRAME, counter),
        block("control_clear_counter"),
        block("control_for_each", VARIABLE=i.ref, VALUE=num(2.5), SUBSTACK=record("for each", i)),
        record.span("all at once", block("control_all_at_once", SUBSTACK=[repeat(2, increment)])),
        block("motion_scroll_right", DISTANCE=num(5)),
        block("motion_scroll_up", DISTANCE=num(5)),
        block("motion_align_scene", ALIGNMENT=Field("middle")),
        block("looks_hideallsprites"),
        block("looks_setstretchto", STRETCH=num(50)),
        block("looks_changestretchby", CHANGE=num(5)),
        record("end", FRAME, counter),
    )


@case
def legacy_undefined_reporters(project: Project) -> None:
    """Three old reporters give JavaScript's `undefined`."""
    record = Record(project)
    main = project.sprite("Main")
    for opcode in ("motion_xscroll", "motion_yscroll", "sensing_userid"):
        value = block(opcode)
        main.script(when_flag(), record(opcode, value, value + 1, join(value, ""), ~value))
