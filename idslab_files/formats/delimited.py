"""Read delimited text a block at a time, so that a large file never sits in memory as text."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from idslab_files.columns import numbers
from idslab_files.errors import IdslabError
from idslab_files.paths import MAX_LINE_LENGTH, File, check_size
from idslab_files.sheet import blank_rows
from idslab_files.threads import in_threads

BLOCK_CHARACTERS = 3_000_000
Footers = Mapping[str, int]  # the line that opens each tool's summary, and that summary's length
TRUTHS = {"True", "TRUE", "true", "False", "FALSE", "false"}  # as Arrow knows them
_GAPS = [" ", *(spelt(gap) for gap in numbers.MISSING for spelt in (str, str.upper, str.title))]
# Where the mark is unclear, only whole numbers are plain. No cell has a "\r": it is read as "\n".
_DECIMAL_POINTS = {".": ".", ",": ",", numbers.UNCLEAR: "\r"}


def without_footers(text: str, footers: Footers) -> str:
    """Remove the summaries that tools put after their flows."""
    for first, lines in footers.items():
        if f"\n{first}" in text or text.startswith(first):
            text = re.sub(rf"(?m)^{first}[,;\t]*$(\n.*){{0,{lines - 1}}}\n?", "", text)
    return text


@dataclass(frozen=True)
class Dialect:
    """How one text file is written."""

    file: File
    header: list[str]
    separator: str
    quote: str | None = '"'
    skip_lines: int = 0  # lines above the first row of data
    width: int = 0  # cells in a row: the header's, and any empty ones after them
    zeek_fields: str = ""  # the #fields line of a Zeek log
    footers: Footers = field(default_factory=dict)
    truths: frozenset[int] = frozenset()  # the positions of columns with True or False at the top

    def cells(self, numeric: set[int], marks: str) -> Iterator[pa.Table]:
        """Yield every row, as `sheet.Cells` describes."""
        return in_threads(partial(self._cells_in, numeric, marks), self._texts(), threads=2)

    def _texts(self) -> Iterator[str]:
        size = 0
        with self.file.open_text() as stream:
            for _ in range(self.skip_lines):
                stream.readline()
            while block := self._next_block(stream):
                size += len(block)
                check_size(self.file.name, size)
                self._check_line_lengths(block)
                text = self.tidy(block)
                if text and not text.isspace():
                    yield text

    def _cells_in(self, numeric: set[int], marks: str, text: str) -> pa.Table:
        if numeric:
            with suppress(pa.ArrowInvalid):  # some cell is no plain number: take them all as text
                cells = self._parse(text, numeric, marks)
                if not blank_rows(cells).any():  # only text can tell a row of "NA" from no row
                    return self._checked(cells, text)
        return self._checked(self._parse(text, set(), marks), text)

    def tidy(self, text: str) -> str:
        """Remove what tools write among their rows."""
        if not self.zeek_fields:
            return without_footers(text, self.footers)
        if set(re.findall(r"#fields\t.*", text)) - {self.zeek_fields}:
            raise IdslabError(f"{self.file.name} joins logs with different #fields. Part them.")
        return re.sub(r"\n#.*", "", f"\n{text}")

    def _next_block(self, stream: IO[str]) -> str:
        """Read some whole rows."""
        # Each block costs some work for each column, so a wide table gets longer blocks.
        size = BLOCK_CHARACTERS * min(8, 1 + self.width // 250)
        text = stream.read(size) + stream.readline(MAX_LINE_LENGTH)
        quotes = self._count_quotes(text)
        # Neither a quoted cell with a line break in it nor a footer may be cut in two.
        while quotes % 2 or any(first in text[-300:] for first in self.footers):
            line = stream.readline(MAX_LINE_LENGTH)
            text += line
            quotes += self._count_quotes(line)
            if not line or len(text) > 2 * size + 1000:
                break
        return text

    def _has_quotes(self, text: str) -> bool:
        return self.quote is not None and self.quote in text

    def _count_quotes(self, text: str) -> int:
        if self.quote and self._has_quotes(text):  # looking is much quicker than counting
            return text.count(self.quote)
        return 0

    def _check_line_lengths(self, text: str) -> None:
        """Measure a line every half of the limit. One that is too long can't lie in between."""
        for place in range(0, len(text), MAX_LINE_LENGTH // 2):
            begin = text.rfind("\n", 0, place) + 1
            end = text.find("\n", place)
            if end < 0:
                end = len(text)
            self.file.check_line_length(end - begin)

    def _parse(self, text: str, numeric: set[int], marks: str) -> pa.Table:
        def on_wrong_width(row: csv.InvalidRow) -> str:
            is_comment = row.text.startswith(("#", "%"))
            if is_comment or not re.search(r"\w", row.text):
                return "skip"
            ragged.append(row)
            return "error"

        ragged: list[csv.InvalidRow] = []
        data = text.encode()
        types = {str(at): self._type_of(at, numeric) for at in range(self.width)}
        try:
            return csv.read_csv(
                pa.BufferReader(data),
                csv.ReadOptions(column_names=types, block_size=len(data) + 1, use_threads=False),
                csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=self.quote or False,
                    newlines_in_values=self._has_quotes(text),
                    invalid_row_handler=on_wrong_width,
                ),
                csv.ConvertOptions(
                    column_types=types,
                    null_values=_GAPS,
                    decimal_point=_DECIMAL_POINTS[marks[0]],
                ),
            )
        except pa.ArrowInvalid as error:
            if numeric and not ragged:
                raise
            what = "a line that can't be read"
            if ragged:
                row = ragged[0]
                what = f"a line of {row.actual_columns} cells where its table has {self.width}"
                what += f": {row.text[:60]!r}"
            raise IdslabError(
                f"{self.file.name} has {what}. If the file is cut off, download it again; "
                "otherwise mend or delete that line."
            ) from error

    def _type_of(self, at: int, numeric: set[int]) -> pa.DataType:
        if at not in numeric:
            return pa.string()
        return pa.bool_() if at in self.truths else pa.float64()

    def _checked(self, cells: pa.Table, text: str) -> pa.Table:
        """Return the columns that have names, once it is sure that nothing is lost or misread."""
        columns, named = cells.columns, len(self.header)
        for nameless in columns[named:]:
            self._check_is_empty(nameless)
        has_quotes = self._has_quotes(text)
        for at, column in enumerate(columns[:named]):
            if column.type == pa.bool_():
                columns[at] = column.cast(pa.float64())
            elif column.type == pa.string() and has_quotes:
                self._check_holds_no_rows(column)
        return pa.table(columns[:named], cells.column_names[:named])

    def _check_is_empty(self, nameless: pa.ChunkedArray) -> None:
        filled = nameless.filter(pc.match_substring_regex(nameless, r"\S"))
        if len(filled):
            raise IdslabError(
                f"{self.file.name} has {filled[0].as_py()!r} beyond the last name in its header. "
                "Give that column a name, or mend the line."
            )

    def _check_holds_no_rows(self, column: pa.ChunkedArray) -> None:
        """After a stray quote, one cell swallows every row up to the next quote."""
        for cell in column.filter(pc.match_substring(column, "\n")).to_pylist():
            if cell.count(self.separator) >= max(2, self.width - 1):
                raise IdslabError(
                    f"{self.file.name} has a quote that doesn't close on its line, at "
                    f"{cell[:40]!r}. Remove or double it."
                )
