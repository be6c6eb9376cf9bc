"""Why a mark that a student has lost may not be lost after all. A mark by hand settles these."""

import ast
import re
from dataclasses import dataclass
from functools import cached_property

from nbformat import NotebookNode

from idslab_tools.marking.autograde import ONLY_HIDDEN, RESULT
from idslab_tools.marking.own_words import OwnWords, parse
from idslab_tools.marking.program import answers_of, checks_of
from idslab_tools.marking.rebuild import Part
from idslab_tools.marking.work import (
    Cell,
    Placed,
    calls_a_check,
    defined,
    is_set_up,
    place,
    role,
)
from idslab_tools.runner import editions


@dataclass
class Submission:
    """All that a student handed in for one lesson, beside what marking made of it."""

    source: NotebookNode
    cells: list[Cell]
    marked: NotebookNode
    other_files: list[str]  # their digests

    def doubts(self, part: Part) -> list[str]:
        """List the doubts about an exercise that didn't get its points."""
        signs = {}
        if part.is_blank:
            signs["it is blank, but the student wrote in other cells"] = self._wrote_elsewhere(part)
            signs["it is blank, but another file came too, in set-aside"] = bool(self.other_files)
        if not part.is_written:
            result = part.graded.metadata.get(RESULT, {})
            signs["it fails here, but the student's copy says Right"] = self._saw_right(part)
            signs["it fails, but the student checked a second try"] = self._checked_second_try
            signs["it fails, and a slow cell was stopped"] = result.get("stopped", False)
        signs["it is not in the student's notebook"] = not self._has(part)
        return [doubt for doubt, is_found in signs.items() if is_found]

    @cached_property
    def _placed(self) -> list[Placed]:
        return place(self.source, self.cells)

    def _wrote_elsewhere(self, part: Part) -> bool:
        """Look for anything of the student's own that could be the answer to a blank exercise."""
        own = [x for x in self._placed if x.is_own and x.cell.name != part.answer_name]
        if part.is_written:
            own_words = OwnWords(self.source)
            return any(x.cell.kind != "code" or own_words.in_code(x.cell.source) for x in own)
        return any(self._may_hold_code_for(part, x) for x in own)

    def _may_hold_code_for(self, part: Part, placed: Placed) -> bool:
        """Say so of any cell that has no other job, or that defines what the exercise asks for."""
        cell = placed.cell
        names = defined(re.sub(r"(?m)^[\s`]+", "", cell.source))  # as Markdown may show code
        if names & _asked(part):
            return True
        ours = self.source.cells[placed.at]
        is_in_a_given_place = placed.is_there and (is_set_up(ours) or role(ours).get("solution"))
        is_another_answer = cell.kind == "code" and defined(cell.source) & answers_of(self.source)
        return not (is_in_a_given_place or is_another_answer) and bool(self._beyond_checks(cell))

    def _saw_right(self, part: Part) -> bool:
        """Say whether the check that the student can see fails here, but passed for them."""
        result = part.graded.metadata.get(RESULT, {})
        if result.get("doubted"):
            return True
        if result.get("message", "").endswith(ONLY_HIDDEN):
            return False
        right = [_unspaced(cell.source) for cell in self.cells if cell.says_right]
        return any(call in code for call in _calls(part.graded.source) for code in right)

    @property
    def _checked_second_try(self) -> bool:
        """Look for a check that is not ours, as on an answer under a new name."""
        for cell in (x.cell for x in self._placed if x.is_own and x.cell.kind == "code"):
            rest = self._beyond_checks(cell)
            if calls_a_check(rest) or cell.says_right and rest == cell.source.strip():
                return True
        return False

    def _beyond_checks(self, cell: Cell) -> str:
        """Return what is left of a cell without its copies of our checks, and of their calls."""
        checks = list(checks_of(self.source).values())
        whole = [_unspaced(editions.without_hidden_tests(check)) for check in checks]
        rest = cell.source
        for ours in whole + [call for check in checks for call in _calls(check)]:
            rest = re.sub(r"\s*".join(map(re.escape, ours)), "", rest)
        return rest.strip()

    def _has(self, part: Part) -> bool:
        """Say whether anything is left of an exercise. Another edition may lack it."""
        names = {x.cell.name for x in self._placed if x.cell.name}
        is_answered = any(_asked(part) & defined(cell.source) for cell in self.cells)
        return is_answered or bool(names & {part.name, part.answer_name})


def _asked(part: Part) -> set[str]:
    return defined(part.answer.source) if part.answer else set()


def _calls(check: str) -> list[str]:
    """List the statements by which one of our check cells checks an answer, without spaces."""
    shown = editions.without_hidden_tests(check)
    tree = parse(shown)
    statements = [x for x in tree.body if isinstance(x, ast.Expr)] if tree else []
    texts = [ast.get_source_segment(shown, x) or "" for x in statements]
    return [_unspaced(text) for text in texts if calls_a_check(text)]


def _unspaced(code: str) -> str:
    return "".join(code.split())
