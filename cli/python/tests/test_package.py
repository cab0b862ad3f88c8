"""Tests the installed package against the `irtool` on the search path."""

import subprocess
import sys
import tempfile
import typing
import unittest
from pathlib import Path

import irtool

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE.parents[1]
LOOP = PACKAGE / "tests/licm.ir"
LICM = f"exec:'{PACKAGE}/examples/licm.py'"


def tool(*words: str | Path, given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(["irtool", *words], input=given, capture_output=True, text=True)


def output(*words: str | Path, given: str = "") -> str:
    done = tool(*words, given=given)
    assert done.returncode == 0, done.stderr
    return done.stdout


def with_pass(body: str, options: str) -> subprocess.CompletedProcess[str]:
    """Runs a pass on LOOP, in which `main` is that function and `named` has its values."""
    lines = [
        "import irtool",
        "def transform(module):",
        "    main = module.functions[-1]",
        "    named = {value.name: value for value in main.statements}",
        "    entry, head, body, done = main.blocks",
        *("    " + line.strip() for line in body.splitlines()),
        f"irtool.run(transform, {options})",
    ]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "pass.py")
        script.write_text("\n".join(lines))
        return tool("opt", LOOP, "--pass", f"exec:'{sys.executable}' '{script}'")


class Codec(unittest.TestCase):
    def assert_round_trip(self, text: str) -> None:
        again = irtool.dumps(irtool.loads(text))
        self.assertEqual(output("opt", "-", "--emit", "json", given=again), text)

    def test_every_form_of_module_is_kept(self) -> None:
        stored = sorted(ROOT.glob("testdata/stored/*/*.json"))
        programs = [ROOT / "testdata/tiny/nesting.tiny", ROOT / "testdata/tour/score.sb3"]
        programs.append(ROOT / "testdata/programs/linear_memory.ir")
        self.assertGreater(len(stored), 5)
        for path in stored + programs:
            with self.subTest(path):
                self.assert_round_trip(output("opt", path, "--emit", "json"))

    def test_a_pass_keeps_the_linear_memory_and_its_stores(self) -> None:
        program = ROOT / "testdata/programs/linear_memory.ir"
        plain = tool("run", "-O0", program)
        changed = tool("run", "-O0", program, "--pass", LICM)
        self.assertIn("bytes\n", plain.stdout)
        self.assertEqual((changed.stdout, changed.stderr), (plain.stdout, plain.stderr))

    def test_awkward_constants_are_kept(self) -> None:
        spelled = ["-0.0", "nan", "-inf", "1.0", "-9223372036854775808", r'"é\ud800"', "true", "()"]
        prints = "".join(f"%{n}: unit = print {it}\n" for n, it in enumerate(spelled))
        program = f"func @main() -> unit {{\n{prints}return\n}}"
        text = output("opt", "-", "--emit", "json", given=program)
        found = [repr(it.args[0]) for it in irtool.loads(text).functions[0].statements]
        self.assertEqual(found[:8], [*spelled[:5], r"'é\ud800'", "True", "None"])
        self.assert_round_trip(text)


class Passes(unittest.TestCase):
    def test_every_analysis_reaches_its_attribute(self) -> None:
        checks = """[loop] = main.loops
        assert module.operations["div"].facts.effects == {"traps"}
        assert named["product"].facts.pure and not named["one"].facts.speculatable
        assert not named["i"].facts.pure and head.terminator.facts.observable
        assert head.predecessors == [entry, body] and main.order[:2] == [entry, head]
        assert head.successors == [body, done] and body.dominator is head
        assert head.dominates(done) and head.dominates(head) and not body.dominates(done)
        assert head.post_dominator is done and done.post_dominator is None
        assert (loop.preheader, loop.latches, loop.exits) == (entry, [body], [(head, done)])
        assert body.loop is loop and done.loop is None and loop.parent is None
        assert loop.steps == {named["i"]: 1} and loop.trip_count is None
        assert named["i"] in body.live_in and named["i"] not in done.live_in
        assert named["i"].range[0] == 0 and named["more"].range is None
        assert named["total"].reads.overlaps(loop.writes) and not named["total"].writes
        assert not named["scale"].reads.overlaps(loop.writes)
        assert body.frequency > done.frequency
        print("all hold")"""
        done = with_pass(checks, f"analyses={list(typing.get_args(irtool.Analysis))}")
        self.assertEqual((done.returncode, done.stderr), (0, "all hold\n"))

    def test_the_type_lists_every_analysis(self) -> None:
        said = with_pass("", "analyses=['?']").stderr
        self.assertIn("there are " + ", ".join(typing.get_args(irtool.Analysis)) + "\n", said)

    def test_edits_keep_uses_and_names(self) -> None:
        edits = """old = named["product"]
        new = irtool.Statement("sub", [old.args[0], 7], "int").move_before(old)
        new.name = "sum"
        old.replace_uses(new)
        old.remove()
        assert new.users == [named["step"]] and named["scale"].users == [new] and not old.users"""
        done = with_pass(edits, "")
        self.assertIn("%sum: int = sub %scale, 7", done.stdout, done.stderr)
        self.assertIn("%step: int = add %sum, %one", done.stdout)
        self.assertNotIn("mul", done.stdout)

    def test_mistakes_name_their_cause(self) -> None:
        self.assertIn('`loops` needs "loops" among', with_pass("main.loops", "").stderr)
        self.assertIn("no attribute 'lops'", with_pass("main.lops", "").stderr)
        said = with_pass("named['scale'].remove()", "").stderr
        self.assertIn("%product in @main uses %scale, which is not there", said)

    def test_a_path_overlaps_the_paths_that_start_with_it(self) -> None:
        one_list = irtool.Regions([["items", "1"]])
        for path, expected in [([], True), (["items"], True), (["items", "2"], False)]:
            other = irtool.Regions([path])
            self.assertEqual([other.overlaps(one_list), one_list.overlaps(other)], [expected] * 2)
        self.assertFalse(irtool.Regions().overlaps(irtool.Regions([[]])))


class Examples(unittest.TestCase):
    def test_licm_keeps_the_behaviour_of_whole_programs(self) -> None:
        programs = ["bril", "tiny/for_loops.tiny", "tiny/tasks.tiny", "tour/sum.tiny"]
        paths = [ROOT / "testdata" / program for program in programs]
        said = output("check", "-O1", "--backend", "interp", "--pass", LICM, *paths)
        self.assertEqual(said.count(": ok: "), len(said.splitlines()))

    def test_the_manual_shows_the_examples_and_licm_is_short(self) -> None:
        manual = "".join((ROOT / "docs" / page).read_text() for page in ["python.md", "from-c.md"])
        for example in PACKAGE.glob("examples/*.py"):
            self.assertIn(example.read_text(), manual)
        self.assertLess(len((PACKAGE / "examples/licm.py").read_text().splitlines()), 25)
