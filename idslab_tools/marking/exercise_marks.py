"""Read a notebook's marks back from the gradebook, with all that was given by hand."""

from dataclasses import dataclass, field

from nbgrader.api import Gradebook, SubmittedNotebook

from idslab_tools.marking import hand_marks
from idslab_tools.marking.autograde import RESULT
from idslab_tools.marking.doubts import Submission
from idslab_tools.marking.hand_marks import HandMark, Work
from idslab_tools.marking.rebuild import parts


@dataclass
class Exercise:
    """One line of a student's marks."""

    title: str
    points: float
    automatic: float | None  # None if only a person can say
    by_hand: HandMark = HandMark()
    name: str = ""  # nbgrader's
    unfinished: str = ""  # why its check gave no score, if that is so
    message: str = ""
    answer: str = ""
    comment: str = ""
    doubts: list[str] = field(default_factory=list)  # until it is marked by hand
    differs_in_group: bool = False

    @property
    def score(self) -> float | None:
        """Return its score, or None if it waits for a mark by hand."""
        score = self.automatic if self.by_hand.score is None else self.by_hand.score
        if score is None and self.points:
            return None
        return (score or 0) + (self.by_hand.extra_credit or 0)

    @property
    def notes(self) -> list[str]:
        if self.differs_in_group:
            return ["the group's members have different marks for one file. Give them one mark"]
        if self.doubts and not self.by_hand.is_given:
            return [f"{'; '.join(self.doubts)}. Mark it in Formgrader"]
        return []


def number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2):g}"


def read_exercises(
    book: Gradebook, submitted: SubmittedNotebook, work: Submission
) -> list[Exercise]:
    """List a marked notebook's exercises."""
    # A new file may have come beside the same notebook, which is not marked again.
    hand_marks.follow(book, submitted, Work(work.source, work.marked, work.other_files))
    grades = {grade.name: grade for grade in submitted.grades}
    comments = {comment.name: comment.manual_comment for comment in submitted.comments}
    exercises = []
    for part in parts(work.marked):
        grade, result = grades[part.name], part.graded.metadata.get(RESULT, {})
        doubts = _earlier_version(hand_marks.earlier_marks(book, grade.id))
        if grade.auto_score is not None and grade.auto_score < grade.max_score:
            doubts += work.doubts(part)
        exercise = Exercise(
            title=part.title,
            points=grade.max_score,
            automatic=grade.auto_score,
            by_hand=HandMark(grade.manual_score, grade.extra_credit),
            name=part.name,
            unfinished=result.get("unfinished", ""),
            message=result.get("message", ""),
            answer=part.answer.source if part.answer else "",
            comment=comments.get(part.answer_name) or "",
            doubts=doubts,
        )
        exercises.append(exercise)
    return exercises


def _earlier_version(marks: list[HandMark]) -> list[str]:
    """Tell the instructor the last mark that they gave, so that it is easy to give again."""
    given = [mark for mark in marks if mark.is_given]
    if not given:
        return ["its comment was for an earlier version"] if marks else []
    score, extra_credit = given[-1]
    words = [] if score is None else [number(score)]
    if extra_credit is not None:
        words.append(f"{number(extra_credit)} extra")
    return [f"its mark by hand ({' and '.join(words)}) was for an earlier version"]


def share(copies: list[Exercise]) -> None:
    """Give a group one mark for one exercise of one file. `copies` has each member's."""
    marks = {x.by_hand for x in copies if x.by_hand.is_given}
    comment = next((x.comment for x in copies if x.comment), "")
    doubts = list(dict.fromkeys(doubt for x in copies for doubt in x.doubts))
    for copy in copies:
        copy.comment, copy.doubts = copy.comment or comment, doubts
        if len(marks) == 1:
            (copy.by_hand,) = marks
    for copy in copies:
        copy.differs_in_group = any(other.score != copy.score for other in copies)
