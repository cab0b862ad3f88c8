"""A scripting language: a tokenizer, then recursive descent that evaluates as it parses.

Tokens are (type, text) strides and variables are found by `item # of`.
The size is the number of runs.
"""

from idioms import SavedWorkload, chain, saved, twin_data
from sb3 import (
    Project,
    abs_,
    contains,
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
)
from workload import count

SIZE, SMALL_SIZE = 1000, 2
SOURCE = [
    "steps = 0; n = input % 60 + 3; peak = n;",
    "while n > 1 { if n % 2 ~ 0 { n = n / 2; } else { n = 3 * n + 1; } "
    "steps = steps + 1; peak = max(peak, n); }",
    "print steps; print peak;",
    "a = input + 1071; b = 462; while b > 0 { rest = a % b; a = b; b = rest; } print a;",
    "height = 100.5; speed = 0; time = 0; bounces = 0;",
    "while time < 40 {",
    "  speed = speed - 9.81 * 0.25; height = height + speed * 0.25; time = time + 1;",
    "  if height < 0 { height = -height; "
    "speed = abs(speed) * (0.5 + input % 4 / 10); bounces = bounces + 1; }",
    "}",
    "print floor(height * 1000) + bounces;",
    "total = 0; k = 1; while k < 25 { "
    "total = total + sqrt(k * k + input) / (k + 0.5) - (k % 3 - 1) * 2; k = k + 1; }",
    "print floor(total * 100);",
]


def build(size: int) -> Project:
    w = SavedWorkload()
    twin_data(__file__, SOURCE=SOURCE)
    s = w.sprite
    source, console = w.stage.list("program", SOURCE), w.stage.list("console", [16, "52", 21])
    tokens = s.list("tokens", ["name", "steps", "symbol", "=", "number", "0"])
    names, values, stack = (
        s.list("var names", ["input", "steps"]),
        s.list("var values", [41, "0"]),
        s.list("stack"),
    )
    i, line, ch, word, pos, kind, token, result, t, error = saved(
        s,
        i=26,
        line=13,
        char="",
        word="100",
        pos=541,
        token_type="",
        token="",
        result=9184,
        temp="*",
        error="",
    )
    digit, alpha = contains("0123456789.", ch), contains("abcdefghijklmnopqrstuvwxyz_", ch)

    lex = s.proc("tokenize %s", "text")
    step = [i.change(1), ch.set(letter(i, lex["text"]))]
    lex.define(
        i.set(0),
        step,
        repeat_until(
            i > length(lex["text"]),
            word.set(""),
            chain(
                (ch == " ", step),
                (
                    digit,
                    [
                        repeat_until((ch == "") | ~digit, word.set(join(word, ch)), step),
                        tokens.add("number"),
                        tokens.add(word),
                    ],
                ),
                (
                    alpha,
                    [
                        repeat_until((ch == "") | ~alpha, word.set(join(word, ch)), step),
                        tokens.add("name"),
                        tokens.add(word),
                    ],
                ),
                otherwise=[tokens.add("symbol"), tokens.add(ch), step],
            ),
        ),
    )
    advance = s.proc("next token")
    advance.define(pos.change(2), kind.set(tokens[pos]), token.set(tokens[pos + 1]))
    expect = s.proc("expect %s", "symbol")
    expect.define(
        if_(token != expect["symbol"], error.set(join("expected ", expect["symbol"]))), advance()
    )
    pop = s.proc("pop")
    pop.define(t.set(stack[stack.length()]), stack.delete(stack.length()))

    expression, total, term, factor = (
        s.proc(name) for name in ("expression", "sum", "term", "factor")
    )
    call = s.proc("call %s", "function")
    call.define(
        advance(),
        expression(),
        chain(
            (
                call["function"] == "max",
                [
                    stack.add(result),
                    expect(","),
                    expression(),
                    pop(),
                    if_(t > result, result.set(t)),
                ],
            ),
            (call["function"] == "abs", result.set(abs_(result))),
            (call["function"] == "sqrt", result.set(sqrt(result))),
            (call["function"] == "floor", result.set(floor(result))),
            otherwise=error.set(join("unknown function ", call["function"])),
        ),
        expect(")"),
    )
    factor.define(
        chain(
            (kind == "number", [result.set(token), advance()]),
            (
                kind == "name",
                [
                    word.set(token),
                    advance(),
                    if_else(token == "(", call(word), result.set(values[names.index_of(word)])),
                ],
            ),
            (token == "-", [advance(), factor(), result.set(0 - result)]),
            otherwise=[expect("("), expression(), expect(")")],
        )
    )
    apply = s.proc("apply %s to %s", "operator", "left")
    op, left = apply.args
    apply.define(
        advance(),
        if_else((op == "+") | (op == "-"), term(), if_else(contains("*/%", op), factor(), total())),
        chain(
            (op == "+", result.set(left + result)),
            (op == "-", result.set(left - result)),
            (op == "*", result.set(left * result)),
            (op == "/", result.set(left / result)),
            (op == "%", result.set(left % result)),
            (op == "<", result.set(left < result)),
            (op == ">", result.set(left > result)),
            otherwise=result.set(left == result),
        ),
    )
    term.define(
        factor(),
        repeat_until(~((token == "*") | (token == "/") | (token == "%")), apply(token, result)),
    )
    total.define(term(), repeat_until(~((token == "+") | (token == "-")), apply(token, result)))
    expression.define(
        total(), if_((token == "<") | (token == ">") | (token == "~"), apply(token, result))
    )

    assign = s.proc("set %s to %s", "name", "value")
    assign.define(
        if_else(
            names.contains(assign["name"]),
            values.set(names.index_of(assign["name"]), assign["value"]),
            [names.add(assign["name"]), values.add(assign["value"])],
        )
    )
    statement, body = s.proc("statement"), s.proc("block, running %b", "run")
    body.define(
        expect("{"),
        if_else(
            body["run"],
            [repeat_until((token == "}") | (error != ""), statement()), advance()],
            [
                t.set(1),
                repeat_until(
                    t == 0,
                    if_(token == "{", t.change(1)),
                    if_(token == "}", t.change(-1)),
                    advance(),
                ),
            ],
        ),
    )
    loop = s.proc("while at %s", "start")
    loop.define(
        repeat_until(
            error != "",
            pos.set(loop["start"]),
            advance(),
            expression(),
            if_(result != "true", body(None), stop()),
            body(result == "true"),
        )
    )
    branch = s.proc("if %b", "condition")
    branch.define(
        body(branch["condition"]), if_(token == "else", advance(), body(~branch["condition"]))
    )
    statement.define(
        chain(
            (token == "while", loop(pos)),
            (token == "if", [advance(), expression(), branch(result == "true")]),
            (token == "print", [advance(), expression(), console.add(result), expect(";")]),
            otherwise=[
                stack.add(token),
                advance(),
                expect("="),
                expression(),
                pop(),
                assign(t, result),
                expect(";"),
            ],
        )
    )
    execute = s.proc("run program")
    execute.define(
        [items.clear() for items in (tokens, names, values, stack, console)],
        error.set(""),
        count(line, 1, source.length(), lex(source[line])),
        w.random_below(1000),
        assign("input", w.random),
        pos.set(-1),
        advance(),
        repeat_until((kind == "") | (error != ""), statement()),
        count(i, 1, console.length(), w.mix(abs_(console[i]))),
        w.mix(length(error)),
    )
    return w.finish(repeat(size, execute()), warp=False)
