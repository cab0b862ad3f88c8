"""Alpha-beta on a 10x12 board with make and unmake. A move is four joined digits.

Locals live on a list, results in a variable. No castling or en passant; a game ends when a king
is taken. The size is the number of moves played.
"""

from idioms import SavedWorkload, chain, saved
from sb3 import (
    Commands,
    Expr,
    Project,
    abs_,
    broadcast_and_wait,
    floor,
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

SIZE, SMALL_SIZE = 24, 1
# Scratch ignores case, so white is u to z.
START = "rnbqkbnr/pppppppp/8/8/8/8/uuuuuuuu/xvwyzwvx"
STEPS = "0 -21 -19 -12 -8 8 12 19 21 -11 -9 9 11 -10 -1 1 10".split()
PIECES = (
    "pawn 100 0 0 no  knight 310 2 8 no  bishop 325 10 4 yes  rook 500 14 4 yes "
    "queen 900 10 8 yes  king 20000 10 8 no"
).split()


def build(size: int) -> Project:
    w = SavedWorkload()
    board = w.stage.list("board", [*"#" * 21, -4, "0", -3, -5, -6, "0", "0", -4, "#", "#"])
    history = w.stage.list("history", ["8666", "3555"])
    side, score, best_move, fen, max_depth = saved(
        w.stage, side="1", score=-35, best_move="2344", FEN=START, difficulty="4"
    )
    ai = w.project.sprite("AI")
    letters, steps, pieces = (
        ai.list("letters", "kqrbnp.uvwxyz"),
        ai.list("steps", STEPS),
        ai.list("pieces", PIECES),
    )
    centre, moves, stack, undo = (
        ai.list("centre"),
        ai.list("moves", ["3242"]),
        ai.list("stack"),
        ai.list("undo"),
    )
    sq, to, piece, target, d, t, first, result, nodes = saved(
        ai,
        square=100,
        to="44",
        piece="#",
        target="0",
        dir=18,
        temp="2344",
        first=1,
        return_="",
        nodes=18211,
    )

    setup = ai.proc("set up board")
    setup.define(
        board.clear(),
        centre.clear(),
        history.clear(),
        repeat(21, board.add("#")),
        count(
            sq,
            1,
            length(fen),
            t.set(letter(sq, fen)),
            chain(
                (t == "/", repeat(2, board.add("#"))),
                (t < 9, repeat(t, board.add(0))),
                otherwise=board.add(letters.index_of(t) - 7),
            ),
        ),
        repeat(21, board.add("#")),
        count(sq, 0, 120, centre.add(28 - 4 * (abs_(sq % 10 - 4.5) + abs_(floor(sq / 10) - 5.5)))),
        side.set(1),
        score.set(0),
    )
    add = ai.proc("add move %s %s", "from", "to")
    add.define(
        if_else(
            board[add["to"]] == 0, moves.add(join(*add.args)), moves.insert(first, join(*add.args))
        )
    )
    pawn = ai.proc("pawn moves")
    pawn.define(
        to.set(sq - 10 * side),
        if_(
            board[to] == 0,
            add(sq, to),
            if_(
                (floor((sq - 1) / 10) == 5.5 + 2.5 * side) & (board[to - 10 * side] == 0),
                add(sq, to - 10 * side),
            ),
        ),
        if_(board[to - 1] * side < 0, add(sq, to - 1)),
        if_(board[to + 1] * side < 0, add(sq, to + 1)),
    )
    slide = ai.proc("moves along %s sliding %b", "step", "sliding")
    slide.define(
        to.set(sq + slide["step"]),
        target.set(board[to]),
        repeat_until(
            (target == "#") | (target * side > 0),
            add(sq, to),
            if_(~slide["sliding"] | (target != 0), stop()),
            to.change(slide["step"]),
            target.set(board[to]),
        ),
    )
    generate = ai.proc("generate moves")
    generate.define(
        first.set(moves.length() + 1),
        count(
            sq,
            22,
            78,
            piece.set(board[sq] * side),
            if_(
                piece > 0,
                t.set(piece * 5 - 4),
                if_else(
                    pieces[t] == "pawn",
                    pawn(),
                    count(d, pieces[t + 2], pieces[t + 3], slide(steps[d], pieces[t + 4] == "yes")),
                ),
            ),
        ),
    )

    def decode(move: Expr) -> Commands:
        return [
            sq.set(join(letter(1, move), letter(2, move))),
            to.set(join(letter(3, move), letter(4, move))),
        ]

    make = ai.proc("make %s", "move")
    make.define(
        decode(make["move"]),
        piece.set(board[sq]),
        target.set(board[to]),
        undo.add(make["move"]),
        undo.add(piece),
        undo.add(target),
        undo.add(score),
        if_(abs_(piece) < 6, score.change(side * (centre[to] - centre[sq]))),
        if_(target != 0, score.change(side * (pieces[abs_(target) * 5 - 3] + centre[to]))),
        if_(
            (abs_(piece) == 1) & ((to < 30) | (to > 91)),
            piece.set(5 * side),
            score.change(800 * side),
        ),
        board.set(to, piece),
        board.set(sq, 0),
        side.set(0 - side),
    )
    unmake = ai.proc("unmake")
    unmake.define(
        t.set(undo[undo.length() - 3]),
        decode(t),
        score.set(undo["last"]),
        board.set(to, undo[undo.length() - 1]),
        board.set(sq, undo[undo.length() - 2]),
        repeat(4, undo.delete("last")),
        side.set(0 - side),
    )

    search = ai.proc("search depth %s alpha %s beta %s base %s", "depth", "alpha", "beta", "base")
    depth, alpha, beta, base = search.args
    top = stack.length()
    search.define(
        nodes.change(1),
        if_((depth == 0) | (abs_(score) > 10000), result.set(score * side - depth), stop()),
        generate(),
        stack.add(alpha),
        stack.add(base + 1),
        repeat_until(
            (stack[top] > moves.length()) | ~(stack[top - 1] < beta),
            make(moves[stack[top]]),
            search(depth - 1, 0 - beta, 0 - stack[top - 1], moves.length()),
            unmake(),
            result.set(0 - result),
            if_(
                result > stack[top - 1],
                stack.set(top - 1, result),
                if_(depth == max_depth, best_move.set(moves[stack[top]])),
            ),
            stack.set(top, stack[top] + 1),
        ),
        result.set(stack[top - 1]),
        stack.delete(top),
        stack.delete(top),
        repeat(moves.length() - base, moves.delete(moves.length())),
    )
    think = ai.proc("think")
    think.define(
        moves.clear(),
        stack.clear(),
        undo.clear(),
        nodes.set(0),
        best_move.set(""),
        search(max_depth, -99999, 99999, 0),
        w.mix_inline(nodes + abs_(result)),
        if_(best_move != "", make(best_move), history.add(best_move)),
    )
    ai.script(when_received("new game"), setup())
    ai.script(when_received("computer move"), think())
    return w.finish(
        max_depth.set(4),
        broadcast_and_wait("new game"),
        repeat(
            size,
            broadcast_and_wait("computer move"),
            w.mix(best_move),
            if_((abs_(score) > 10000) | (history.length() > 59), broadcast_and_wait("new game")),
        ),
        warp=False,
    )
