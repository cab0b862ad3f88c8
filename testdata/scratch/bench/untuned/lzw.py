"""A text compressor: LZW with a list as its dictionary, and two printable characters for each code.

Each round makes up a story, compresses it, and expands it again. The size is the number of rounds.
"""

from idioms import SavedWorkload, saved, twin_data
from sb3 import Project, floor, if_, if_else, join, length, letter, repeat, repeat_until, round_
from workload import count

SIZE, SMALL_SIZE = 40, 1
WORDS = (
    "the the the a and and of to in cat dog wizard castle forest dragon river went saw found "
    "took said little old dark golden quickly never again under over with was"
).split()
ALPHABET = "abcdefghijklmnopqrstuvwxyz .,"
SYMBOLS = "abcdefghijklmnopqrstuvwxyz!$%&*?"


def build(size: int) -> Project:
    w = SavedWorkload()
    twin_data(__file__, WORDS=WORDS, ALPHABET=ALPHABET, SYMBOLS=SYMBOLS)
    s = w.sprite
    words, log = w.stage.list("words", WORDS), w.stage.list("results", ["61% ok", "58% ok"])
    table, codes = (
        s.list("dictionary", [*ALPHABET, "th", "he", "e "]),
        s.list("codes", [20, 8, "5"]),
    )
    story, result, same = saved(w.stage, input="the cat went.", output="", matches="true")
    i, j, c, phrase, entry, t, alphabet, symbols, limit = saved(
        s,
        i=14,
        j="0",
        char=".",
        w="",
        entry="t.",
        temp="0",
        alphabet=ALPHABET,
        symbols=SYMBOLS,
        max_size="600",
    )

    reset = s.proc("reset dictionary")
    reset.define(table.clear(), count(j, 1, length(alphabet), table.add(letter(j, alphabet))))
    compress = s.proc("compress %s", "text")
    compress.define(
        reset(),
        codes.clear(),
        phrase.set(""),
        count(
            i,
            1,
            length(compress["text"]),
            c.set(letter(i, compress["text"])),
            if_else(
                table.contains(join(phrase, c)),
                phrase.set(join(phrase, c)),
                [
                    codes.add(table.index_of(phrase)),
                    if_(table.length() < limit, table.add(join(phrase, c))),
                    phrase.set(c),
                ],
            ),
        ),
        if_(length(phrase) > 0, codes.add(table.index_of(phrase))),
        result.set(""),
        count(
            i,
            1,
            codes.length(),
            result.set(
                join(
                    result,
                    letter(floor(codes[i] / 32) + 1, symbols),
                    letter(codes[i] % 32 + 1, symbols),
                )
            ),
        ),
    )
    find = s.proc("find %s in %s", "letter", "text")
    find.define(
        j.set(1),
        repeat_until(
            (letter(j, find["text"]) == find["letter"]) | (j > length(find["text"])), j.change(1)
        ),
    )
    expand = s.proc("decompress %s", "text")
    expand.define(
        reset(),
        codes.clear(),
        i.set(1),
        repeat(
            length(expand["text"]) / 2,
            find(letter(i, expand["text"]), symbols),
            t.set((j - 1) * 32),
            find(letter(i + 1, expand["text"]), symbols),
            codes.add(t + j - 1),
            i.change(2),
        ),
        phrase.set(table[codes[1]]),
        result.set(phrase),
        codes.delete(1),
        repeat_until(
            codes.length() == 0,
            if_else(
                codes[1] > table.length(),
                entry.set(join(phrase, letter(1, phrase))),
                entry.set(table[codes[1]]),
            ),
            result.set(join(result, entry)),
            if_(table.length() < limit, table.add(join(phrase, letter(1, entry)))),
            phrase.set(entry),
            codes.delete(1),
        ),
    )
    invent = s.proc("make up a story")
    invent.define(
        story.set(""),
        repeat(
            500,
            w.random_below(words.length()),
            story.set(join(story, words[w.random + 1])),
            w.random_below(12),
            if_(w.random == 0, story.set(join(story, "."))),
            if_(w.random == 1, story.set(join(story, ","))),
            story.set(join(story, " ")),
        ),
    )
    test = s.proc("test")
    test.define(
        compress(story),
        count(i, 1, codes.length(), w.mix(codes[i])),
        log.add(join(round_(length(result) * 100 / length(story)), "%")),
        expand(result),
        same.set(result == story),
        if_(same == "true", log.set("last", join(log["last"], " ok"))),
        w.mix(length(result) + length(log["last"])),
    )
    return w.finish(log.clear(), limit.set(600), repeat(size, invent(), test()), warp=False)
