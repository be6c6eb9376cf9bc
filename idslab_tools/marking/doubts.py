"""Why a mark that a student has lost may not be lost after all. A mark by hand settles these."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nbformat import NotebookNode

from idslab_tools.marking.autograde import RESULT
from idslab_tools.marking.program import answers_of, checks_of
from idslab_tools.marking.rebuild import Part
from idslab_tools.marking.work import Cell, Placed, calls_a_check, defined, place, plain, role
from idslab_tools.runner import editions


@dataclass
class Submission:
    """All that a student handed in for one lesson, beside what marking made of it."""

    source: NotebookNode
    cells: list[Cell]
    marked: NotebookNode
    set_aside: list[Path]

    def doubts(self, part: Part) -> list[str]:
        """List the doubts about an exercise that didn't get its points."""
        result = part.graded.metadata.get(RESULT, {})
        if part.is_written:
            signs = {
                "it is blank, but the student wrote in other cells": self._wrote_elsewhere,
                "it is blank, but another file came too, in set-aside": self._has_other_files,
            }
        else:
            signs = {
                "it fails here, but the student's copy says Right": result.get("doubted", False),
                "it fails, but the student checked a second try": self._checked_second_try,
                "it fails, and a slow cell was stopped": result.get("stopped", False),
            }
        signs["it is not in the student's notebook"] = not self._has(part)
        return [doubt for doubt, is_found in signs.items() if is_found]

    @cached_property
    def _placed(self) -> list[Placed]:
        return place(self.source, self.cells)

    @property
    def _wrote_elsewhere(self) -> bool:
        """Look for any cell of the student's that is neither an answer nor an exercise's code."""
        answers = {role(x)["grade_id"] for x in self.source.cells if role(x).get("solution")}
        own = [x.cell for x in self._placed if x.is_own and x.cell.name not in answers]
        ours = _comments("\n".join(x.source for x in self.source.cells))
        return any(not self._is_exercise_code(x) or _comments(x.source) - ours for x in own)

    def _is_exercise_code(self, cell: Cell) -> bool:
        is_attempt = calls_a_check(cell.source) or defined(cell.source) & answers_of(self.source)
        return cell.kind == "code" and bool(cell.name or is_attempt)

    @property
    def _has_other_files(self) -> bool:
        return any(x.suffix.lower() != ".ipynb" and x.stat().st_size for x in self.set_aside)

    @property
    def _checked_second_try(self) -> bool:
        """Look for a check that is not ours, as on an answer under a new name."""
        ours = [plain(editions.without_hidden_tests(x)) for x in checks_of(self.source).values()]
        for cell in (x.cell for x in self._placed if x.is_own and x.cell.kind == "code"):
            rest = whole = plain(cell.source)
            for check in ours:
                rest = rest.replace(check, "")
            if calls_a_check(rest) or cell.says_right and rest == whole:
                return True
        return False

    def _has(self, part: Part) -> bool:
        """Say whether anything is left of an exercise. Another edition may lack it."""
        names = {x.cell.name for x in self._placed if x.cell.name}
        asked = defined(part.answer.source) if part.answer else set()
        is_answered = any(asked & defined(cell.source) for cell in self.cells)
        return is_answered or bool(names & {part.name, part.answer_name})


def _comments(code: str) -> set[str]:
    return set(re.findall(r"#.*", code))
