"""Random Tiny functions that join and compare text, take remainders, and resize lists in loops."""

import random

import edge_values

# Every back end shares the runtime's text, so a fault there needs a result from elsewhere to show.
WRONG_RESULT = "the generator expected another result"
PRELUDE = f"""\
fn expect(got, wanted) {{ if got != wanted {{ print(got, wanted); error("{WRONG_RESULT}"); }} }}
fn joined(left, right) {{ return left + right; }}
"""


def quoted(text: str) -> str:
    data = text.encode("utf-16-be")
    units = [int.from_bytes(data[at : at + 2]) for at in range(0, len(data), 2)]
    spelled = [chr(u) if u < 127 and chr(u).isalnum() else f"\\u{u:04x}" for u in units]
    return '"' + "".join(spelled) + '"'


def join_texts(rng: random.Random) -> str:
    """Texts grow from each other, so they may share storage that only one can extend."""
    places = ["a", "b", "c", "texts[0]", "box.text"]
    texts = {place: edge_values.sized_text(rng) for place in places}
    a, b, c, item, field = map(quoted, texts.values())
    start = f"let a = {a}; let b = {b}; let c = {c}; let texts = [{item}];"
    start += f" let box = {{ text: {field} }};"

    # Each assignment is a place, and the places or literals that are joined into it.
    assignments: list[tuple[str, list[str]]] = []
    literals: dict[str, str] = {}

    def grown(place: str) -> list[str]:
        part = edge_values.sized_text(rng, 4)
        literals[quoted(part)] = part
        return [place, quoted(part)] if rng.random() < 0.6 else [quoted(part), place]

    for _ in range(rng.randint(2, 4)):
        text, other, older = rng.sample(places, 3)
        assignments += rng.choice(
            [
                [(text, grown(text))],
                [(text, [*grown(text), '""']), (text, grown(text))],
                [(other, grown(text)), (text, [other])],
                [(older, [text]), (text, grown(text)), (older, grown(older))],
                [(other, grown(text)), (older, grown(text))],
                [(other, [text, text])],
            ]
        )
    literals['""'] = ""

    limit, times = rng.choice([1, 3, 10, 36, 70]), 0
    while times < limit and max(map(len, texts.values())) < 200:
        for place, parts in assignments:
            texts[place] = "".join((texts | literals)[part] for part in parts)
        times += 1

    def spell(parts: list[str]) -> str:
        through_a_call = len(parts) == 2 and rng.random() < 0.3
        return f"joined({', '.join(parts)})" if through_a_call else " + ".join(parts)

    body = " ".join(f"{place} = {spell(parts)};" for place, parts in assignments)
    checks = "\n".join(f"expect({place}, {quoted(text)});" for place, text in texts.items())
    return f"{start}\nlet i = 0; while i < {times} {{ {body} i = i + 1; }}\n{checks}"


def each(name: str, items: list[str], body: str) -> str:
    start = f"let {name}s = [{', '.join(items)}]; let {name}_at = 0;"
    step = f"let {name} = {name}s[{name}_at]; {body} {name}_at = {name}_at + 1;"
    return f"{start}\nwhile {name}_at < len({name}s) {{ {step} }}"


def compare_texts(rng: random.Random) -> str:
    pool = edge_values.NON_LATIN + edge_values.NUMERIC_TEXT + edge_values.BLANKS
    text = edge_values.sized_text(rng)
    texts = [edge_values.similar_text(rng, text) for _ in range(3)] + rng.sample(pool, 2)
    items = [quoted(text) for text in texts]
    other = rng.choice([*items, "true", "0", "nil"])
    inner = each("y", items, 'print(x < y, x == y, x + "a" >= y, x + y == y + x);')
    return each("x", items, f"print(x == {other}, num(x), len(x)); {inner}")


def digits(rng: random.Random) -> str:
    """Numbers are spelled and taken apart, and their digits are joined into another number."""
    numbers = ["0", "-0", "905", "-38", "0.5", "1e-7", "1.5e21", "2147483648", "9007199254740993"]
    digit = rng.choice(["s[i]", "str(i * 7 % 10)", "slice(s, i, i + 1)", "str(num(s[i]))"])
    grow = rng.choice([f"built + {digit}", f"{digit} + built"])
    walk = f"built = {grow}; print(num(s[i]), num(built), str(num(built)) == built); i = i + 1;"
    body = f"let s = str(x); print(len(s)); let i = 0; while i < len(s) {{ {walk} }}"
    start = quoted(rng.choice(["", "", "-", "00"]))
    return f"let built = {start}; " + each("x", rng.sample(numbers, 3), body)


def remainders(rng: random.Random) -> str:
    def operands(count: int) -> list[str]:
        return [f"({number!r})" for number in edge_values.remainder_operands(rng, count)]

    scale, divisor = operands(2)
    tables = each("x", operands(4), each("y", operands(3), f"print(1 / (x % y), x % {divisor});"))
    advance = f"word = (word * {rng.choice([69069, -69069, 1103515245])} + i) % 4294967296;"
    show = f"print(word, 1 / ((i - 4) % {divisor}), {scale} % (i - 4), (i - 4) * {scale} % 8);"
    return f"{tables}\nlet word = 1; let i = 0; while i < 9 {{ {advance} {show} i = i + 1; }}"


def counted_loop(rng: random.Random) -> str:
    """The body may resize the list. An index just outside it traps, so most loops test for that."""
    items = ", ".join(str(at) for at in range(rng.choice([1, 4, 8, 9, 17])))
    index = rng.choice(["i", "i", "i + 1", "i - 1"])
    access = rng.choice([f"sum = sum + xs[{index}];", f"xs[{index}] = sum + i;"])
    if rng.random() < 0.85:
        access = f"if {index} >= 0 && {index} < len(xs) {{ {access} }}"
    resizes = [
        "",
        "if len(xs) < 40 { push(xs, i); }",
        "if i % 2 == 0 && len(xs) > 0 { sum = sum + pop(xs); }",
        "if i == 2 { while len(xs) > 0 { pop(xs); } }",
        "if i == 2 { while len(xs) < 35 { push(xs, 0.5); } }",
    ]
    body = " ".join(rng.sample([access, rng.choice(resizes)], 2))
    first, slack = rng.choice([-1, 0, 0, 1]), rng.choice([-1, 0, 0, 1])
    end = rng.choice(["len(xs)", "size"])
    upwards = f"let i = {first}; while i < {end} + {slack} {{ {body} i = i + 1; }}"
    downwards = f"let i = size - 1 - {first}; while i >= {slack} {{ {body} i = i - 1; }}"
    start = f"let xs = [{items}]; let size = len(xs); let sum = 0;"
    return f"{start}\n{rng.choice([upwards, upwards, downwards])}\nprint(sum, i, xs);"


IDIOMS = [*[join_texts] * 3, compare_texts, digits, remainders, *[counted_loop] * 2]


def functions(rng: random.Random) -> str:
    """Declares `idioms()`, and what it calls."""
    chosen = rng.choices(IDIOMS, k=rng.randint(1, 2))
    blocks = "".join(f"{{\n{idiom(rng)}\n}}\n" for idiom in chosen)
    return f"{PRELUDE}fn idioms() {{\n{blocks}}}\n"
