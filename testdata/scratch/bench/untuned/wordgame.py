"""A bot that plays a five-letter guessing game: it strikes out the words that do not fit.

The size is the number of games.
"""

from idioms import SavedWorkload, numbers, saved, twin_data
from sb3 import (
    Project,
    broadcast_and_wait,
    contains,
    if_,
    if_else,
    join,
    letter,
    repeat,
    repeat_until,
    stop,
    when_received,
)
from workload import count

SIZE, SMALL_SIZE = 400, 1


def word_list() -> list[str]:
    below = numbers(5)
    sounds = {"c": "bcddfghkllmnnprrssttwy", "v": "aaeeeiioou"}
    shapes = ["cvcvc", "ccvcv", "cvvcc", "ccvcc", "vccvc", "cvccv"]
    words: set[str] = set()
    while len(words) < 900:
        words.add("".join(sounds[s][below(len(sounds[s]))] for s in shapes[below(len(shapes))]))
    return sorted(words)


def build(size: int) -> Project:
    w = SavedWorkload()
    twin_data(__file__, WORDS=word_list())
    words, board = w.stage.list("word list", word_list()), w.stage.list("board", ["SLATE -y--g"])
    stats = w.stage.list("guess distribution", ["0", 2, 14, 19, 4, "0", "0"])
    secret, guess, marks, won, turn = saved(
        w.stage, answer="crane", guess="SLATE", colours="-y--g", won="no", turn=1
    )

    b = w.project.sprite("Bot")
    left, spare, counts = (
        b.list("possible", ["crane", "brake"]),
        b.list("unused letters", "cr*n*"),
        b.list("letter counts"),
    )
    alphabet = b.list("alphabet", "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    i, j, word, result, score, best, seen, t = saved(
        b, i=3, j=6, word="brake", result="", score=41, best="0", seen="", temp="e"
    )
    mark = b.proc("mark %s against %s", "guess", "answer")
    tried, answer = mark.args
    mark.define(
        spare.clear(),
        result.set(""),
        count(
            j,
            1,
            5,
            if_else(
                letter(j, tried) == letter(j, answer), spare.add("*"), spare.add(letter(j, answer))
            ),
        ),
        count(
            j,
            1,
            5,
            t.set(letter(j, tried)),
            if_else(
                t == letter(j, answer),
                result.set(join(result, "g")),
                if_else(
                    spare.contains(t),
                    [spare.set(spare.index_of(t), "*"), result.set(join(result, "y"))],
                    result.set(join(result, "-")),
                ),
            ),
        ),
    )
    start = b.proc("forget everything")
    start.define(left.clear(), count(i, 1, words.length(), left.add(words[i])))
    choose = b.proc("choose a word")
    choose.define(
        if_(
            turn == 1,
            w.seed.set(w.seed * 16807 % 2147483647),
            guess.set(left[w.seed % left.length() + 1]),
            stop(),
        ),
        counts.clear(),
        repeat(26, counts.add(0)),
        count(
            i,
            1,
            left.length(),
            count(
                j, 1, 5, t.set(alphabet.index_of(letter(j, left[i]))), counts.set(t, counts[t] + 1)
            ),
        ),
        best.set(-1),
        count(
            i,
            1,
            left.length(),
            word.set(left[i]),
            score.set(0),
            seen.set(""),
            count(
                j,
                1,
                5,
                t.set(letter(j, word)),
                if_(
                    ~contains(seen, t),
                    seen.set(join(seen, t)),
                    score.change(counts[alphabet.index_of(t)]),
                ),
            ),
            if_(score > best, best.set(score), guess.set(word)),
        ),
    )
    narrow = b.proc("rule out words")
    narrow.define(
        i.set(1),
        repeat_until(
            i > left.length(),
            mark(guess, left[i]),
            if_else(result == marks, i.change(1), left.delete(i)),
        ),
    )
    b.script(when_received("new game"), start())
    b.script(
        when_received("take a turn"),
        choose(),
        mark(guess, secret),
        marks.set(result),
        board.add(join(guess, " ", marks)),
        if_else(marks == "GGGGG", won.set("yes"), narrow()),
    )

    (n,) = saved(w.sprite, i="0")
    return w.finish(
        stats.clear(),
        repeat(7, stats.add(0)),
        repeat(
            size,
            w.random_below(words.length()),
            secret.set(words[w.random + 1]),
            board.clear(),
            won.set("no"),
            turn.set(0),
            broadcast_and_wait("new game"),
            repeat_until(
                (won == "yes") | (turn == 6),
                turn.change(1),
                broadcast_and_wait("take a turn"),
                w.mix(words.index_of(guess)),
            ),
            if_else(
                won == "yes",
                stats.set(board.length(), stats[board.length()] + 1),
                stats.set("last", stats["last"] + 1),
            ),
        ),
        count(n, 1, 7, w.mix(stats[n])),
        warp=False,
    )
