"""Look at the top of a file to find its separator, its header and its first rows."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from idslab.data.files import File
from idslab.errors import IdslabError

MAX_COLUMNS = 10_000
MAX_LINE_LENGTH = 1_000_000
HEAD_ROWS = 2_000
SEPARATORS = ",;\t| "

# How files that get mistaken for tables begin, and what to say of each.
_IMPOSTORS = {
    r"version https://git-lfs": "a Git LFS pointer, not the data. Download the file it points to",
    r"\s*<(!doctype|html|head|\?xml)": "a web page, not the data. Download the raw file instead",
    r"BZh\d|.7zXZ|7z..'|Rar!": "packed in a way that the kit can't read. Unpack it first",
    r"PK\x03\x04": "a workbook or an archive. Save it as CSV, or unpack it",
    r"\s*(\[\s*)?\{\s*\"": "JSON, not a table. Save it as CSV or Parquet",
    r"(?s:.{0,200})\x00": "not UTF-8 text (UTF-16, or a binary file). Save it as 'CSV UTF-8'",
}


class NotFlowsError(IdslabError):
    """A sound file that holds no labelled flows. In a folder it is passed over."""


@dataclass(frozen=True)
class Layout:
    """The shape of one file."""

    file: File
    header: list[str]  # as written; in a file with no header, its first row
    head: list[list[str]]  # the first rows under the header
    estimated_rows: int
    separator: str | None = None  # None for Parquet
    quote: str = '"'
    skip_lines: int = 0  # lines above the first row of data

    def without_header(self, names: list[str]) -> "Layout":
        """Take the line we had read as a header for the first row of data."""
        head = [self.header, *self.head]
        return replace(self, header=names, head=head, skip_lines=self.skip_lines - 1)


def candidate_layouts(file: File) -> list[Layout]:
    """List the ways to read a file: one for each of its top lines that could be the header."""
    with file.open_bytes() as stream:
        is_parquet = stream.read(4) == b"PAR1"
    if is_parquet:
        layouts = [_parquet_layout(file)]
    else:
        lines = first_lines(file)
        is_arff = any(line.lower().startswith("@relation") for line in lines)
        layouts = [_arff_layout(file, lines)] if is_arff else _text_layouts(file, lines)
    if len(layouts[0].header) > MAX_COLUMNS:
        raise IdslabError(
            f"{file.name} has {len(layouts[0].header):,} columns, over the limit of "
            f"{MAX_COLUMNS:,}. Keep one flow a row, and only the columns you need."
        )
    return layouts


def check_line(file: File, line: str) -> str:
    """Pass on a line that was read with a length limit, unless it reached that limit."""
    if len(line) >= MAX_LINE_LENGTH:
        raise IdslabError(
            f"{file.name} has a line over the limit of {MAX_LINE_LENGTH:,} characters. "
            "The kit expects one flow a line: check that this is the right file."
        )
    return line


def first_lines(file: File, limit: int | None = HEAD_ROWS) -> list[str]:
    """Read the top of a text file, and refuse one that is empty or is something else."""
    lines, size = [], 0
    with file.open_text() as stream:
        for line in islice(iter(lambda: stream.readline(MAX_LINE_LENGTH), ""), limit):
            lines.append(line)
            size += len(line)
            if limit and size > 4 * MAX_LINE_LENGTH:
                break
    start = "".join(lines[:20])
    for pattern, explanation in _IMPOSTORS.items():
        if re.match(pattern, start, re.IGNORECASE):
            raise IdslabError(f"{file.name} is {explanation}.")
    if not any(line.strip() for line in lines):
        raise IdslabError(f"{file.name} is empty. Download or export it again.")
    return [check_line(file, line) for line in lines]


def split_rows(lines: list[str], separator: str, quote: str = '"') -> list[tuple[int, list[str]]]:
    """Return each row that holds something, with the number of lines up to its end."""
    reader = csv.reader(lines, delimiter=separator, quotechar=quote)
    try:
        return [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error:  # a quote that never closes: not this separator
        return []


def _usual_width(rows: list[tuple[int, list[str]]]) -> tuple[int, int]:
    """Return how many rows share the commonest width above one, and that width."""
    widths = Counter(len(row) for _, row in rows if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))


def _text_layouts(file: File, lines: list[str]) -> list[Layout]:
    def evidence(separator: str) -> int:
        rows = split_rows(lines[:100], separator)
        count, width = _usual_width(rows)
        # Spaces also pad names and labels, and fill prose, so they are a last resort.
        return int(count > max(2, 0.9 * len(rows))) if separator == " " else count * count * width

    separator = max(SEPARATORS, key=evidence)
    rows = split_rows(lines, separator)
    _, width = _usual_width(rows)
    estimate = file.size * len(lines) // sum(map(len, lines))
    rows = [(n, row[1:] if row[0] == "#fields" else row) for n, row in rows]  # Zeek's header
    cells = [row for _, row in rows]
    layouts = [
        Layout(file, row + [""] * (width - len(row)), cells[at + 1 :], estimate, separator, '"', n)
        for at, (n, row) in enumerate(rows[:30])
        # A title fills a cell or two; a header fills most of its row.
        if width and 2 * sum(bool(cell.strip()) for cell in row) > width
    ]
    if not layouts:
        raise NotFlowsError(
            f"{file.name} is not a table: found no columns separated by commas, semicolons or tabs."
        )
    return layouts


def _arff_layout(file: File, lines: list[str]) -> Layout:
    attribute = re.compile(r"""\s*@attribute\s+(?:'([^']*)'|"([^"]*)"|(\S+))""", re.IGNORECASE)
    names = ["".join(found.groups("")) for line in lines if (found := attribute.match(line))]
    marks = [line.strip().lower() for line in lines]
    if "@data" not in marks:
        raise IdslabError(f"{file.name} is cut off before its @data line. Download it again.")
    top = marks.index("@data") + 1
    head = [row for _, row in split_rows(lines[top:], ",", "'")]
    return Layout(file, names, head, file.size * len(lines) // sum(map(len, lines)), ",", "'", top)


def _parquet_layout(file: File) -> Layout:
    with file.open_bytes() as stream:
        try:
            table = pq.ParquetFile(stream)
            batches = islice(table.iter_batches(HEAD_ROWS), 1)
            rows = [row for batch in batches for row in batch.to_pylist()]
        except (pa.ArrowInvalid, OSError) as error:
            raise IdslabError(f"{file.name} is cut off or damaged. Download it again.") from error
    head = [["" if cell is None else str(cell) for cell in row.values()] for row in rows]
    return Layout(file, table.schema_arrow.names, head, table.metadata.num_rows)
