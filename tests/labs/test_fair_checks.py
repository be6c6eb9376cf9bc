"""Whatever the seed, right answers pass every stage, and wrong ones fail with a true hint.

`answers/` has a file for each lab. RIGHT lists whole solutions, each a dictionary by stage, and the
solved edition is one more. WRONG lists (stage, kind of mistake, answer, words of its hint).
NO_SUCH says why a kind of mistake can't be made in this lab.
"""

import re
import runpy
from dataclasses import replace
from functools import cache
from types import ModuleType

import pytest
from helpers import ROOT

from idslab.course import lesson as course
from idslab_tools.runner import lessons

KINDS = {"constant", "majority", "leak", "pasted", "kit"}
LABS = sorted(path.stem for path in ROOT.glob("notebooks/src/labs/*.py"))
every_lab = pytest.mark.parametrize("name", LABS)


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        seeds = range(20)
        if metafunc.function.__name__ != "test_right_answers_pass":
            seeds = seeds if metafunc.config.getoption("every_seed") else seeds[:2]
        metafunc.parametrize("seed", seeds)


@cache
def answers(name):
    return runpy.run_path(str(ROOT / "tests" / "labs" / "answers" / f"{name[:5]}.py"))


@pytest.fixture
def open_lab(monkeypatch):
    """Run a lab's set-up and answers here. Return the lab, and the answer to each stage."""
    monkeypatch.setattr(course, "display", lambda *_, **__: None)
    monkeypatch.setattr(course, "_take_cpus", lambda cpus: None)

    def run(name, source, seed, solved=True):
        notebook = lessons.find(name, solved=solved)
        names = vars(ModuleType("__main__"))
        names |= notebook.defaults | {"source": source, "seed": seed}
        stages = {}
        for cell in notebook.notebook.cells:
            role = cell.metadata.get("nbgrader", {})
            if call := re.fullmatch(r'lab.check\("(\w+)", (\w+)\)', cell.source):
                stages[call[1]] = names[call[2]]
            elif role and not role["grade"]:
                exec(cell.source, names)
        return names["lab"], stages

    return run


def all_pass(lab, solutions):
    for at, solution in enumerate(solutions):
        for stage, answer in solution.items():
            right, message = lab.verdict(stage, answer)
            assert right and message.startswith("✓ Right. "), (at, stage, message)


def all_fail(lab, mistakes):
    for at, (stage, kind, answer, words) in enumerate(mistakes):
        right, message = lab.verdict(stage, answer)
        assert not right and message.startswith("✗") and words in message, (at, kind, message)


@pytest.mark.slow
@every_lab
def test_right_answers_pass(name, seed, open_lab, real_data):
    lab, solved = open_lab(name, "real", seed)
    all_pass(lab, [solved, *answers(name)["RIGHT"]])


@pytest.mark.slow
@every_lab
def test_wrong_answers_fail_with_their_own_hint(name, seed, open_lab, real_data):
    all_fail(open_lab(name, "real", seed)[0], answers(name)["WRONG"])


@pytest.mark.slow
@every_lab
def test_the_checks_are_as_fair_on_practice_data(name, seed, open_lab):
    lab, solved = open_lab(name, "practice", seed)
    all_pass(lab, [solved, *answers(name)["RIGHT"]])
    all_fail(lab, answers(name)["WRONG"])


@every_lab
def test_a_lab_has_answers_of_each_kind(name, open_lab):
    lab, blanks = open_lab(name, "practice", 0, solved=False)
    written = answers(name)
    assert 3 <= len(blanks) <= 5 and len(written["RIGHT"]) >= 2
    assert all(solution.keys() == blanks.keys() for solution in written["RIGHT"])
    assert {stage for stage, *_ in written["WRONG"]} == blanks.keys()
    assert {kind for _, kind, *_ in written["WRONG"]} | written["NO_SUCH"].keys() >= KINDS
    for stage, blank in blanks.items():
        assert lab.verdict(stage, blank) == (False, "Not attempted yet.")
        for odd in ("0.5", 7, [], {"a": 1}, (None, None), len):
            right, message = lab.verdict(stage, lambda *given, odd=odd: odd)
            assert not right and message.startswith("✗"), (stage, odd, message)


@pytest.mark.slow
@every_lab
def test_a_verdict_repeats_and_a_neighbour_gets_another(name, open_lab, real_data):
    def verdicts(lab, stages):
        return {stage: lab.verdict(stage, answer) for stage, answer in stages}

    lab, solved = open_lab(name, "real", 0)
    first = verdicts(lab, solved.items())
    assert first == verdicts(lab, reversed(solved.items()))
    assert first != verdicts(type(lab)(replace(lab.lesson, seed=2**31)), solved.items())
