"""Find what a student says in a code cell: a comment, a string, or a sentence typed as code."""

import ast
import re
import warnings

from nbformat import NotebookNode

from idslab_tools.marking.work import defined, plain, words
from idslab_tools.runner import editions


class OwnWords:
    """Tells a student's words from those of one lesson."""

    def __init__(self, source: NotebookNode) -> None:
        cells = [*source.cells, *editions.student_edition(source).cells]
        code = [cell.source for cell in cells if cell.cell_type == "code"]
        self._our_texts = {text for cell in code for text in _texts(cell)}
        self._our_names = words("\n".join(code))

    def in_code(self, code: str) -> list[str]:
        """List the student's texts. One word that the code knows, such as a column, is no text."""
        names, found = self._our_names | defined(code), []
        for text in _texts(code):
            said = {word for word in words(text) if not word.isdigit()}
            is_a_name = len(said) == 1 and said <= names
            if said and not is_a_name and text not in self._our_texts:
                found.append(text)
        return found


def parse(code: str) -> ast.Module | None:
    """Read a cell's code without its magics, or return None if it is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(re.sub(r"(?m)^[%!].*", "", code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _texts(code: str) -> list[str]:
    tree = parse(code)
    if tree is None:
        return [plain(code)]
    nodes = list(ast.walk(tree))
    comments = re.findall(r"#.*", code)
    strings = [x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)]
    # A short sentence, such as "It is not linear", happens to be Python.
    bare = [ast.get_source_segment(code, x) or "" for x in nodes if isinstance(x, ast.Expr)]
    sentences = [text for text in bare if re.fullmatch(r"[\w\s,]+", text)]
    return [plain(text) for text in comments + strings + sentences]
