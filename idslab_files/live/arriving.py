"""A pipe as a sheet. Its text and its packets go through the same code as a file's.

Each source here yields at least once a round, with nothing if need be, so that its reader can stop.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from idslab_files.columns.layouts import Known, Meter
from idslab_files.errors import IdslabError
from idslab_files.formats.dataframes import frame_sheet
from idslab_files.live import pipe as pipes
from idslab_files.live.pipe import Pipe
from idslab_files.packets.pcap import is_capture
from idslab_files.packets.recordings import packets_arriving
from idslab_files.paths import File, undecodable_part
from idslab_files.sheet import NotFlowsError, Sheet
from idslab_files.table import is_json, open_sheet

FIELDS = b"#fields\t"  # begins the line that names the columns of a Zeek log
MOST_UNREADABLE = 100  # lines in one round. With more, this is not the table that it began as
MOST_LINES_IN_A_CELL = 9
NOT_TEXT = rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04|PAR1|ARROW1|\xff{4}"


def arriving_sheet(pipe: Pipe, wanted: list[str], known: Known) -> Sheet:
    """Wait for enough of a pipe to tell what it holds. `wanted` names help to find a header."""
    rounds, start = pipe.rounds(), b""
    for data in rounds:
        start += data
        if len(start) >= 12:
            break
    if not start:
        raise IdslabError(f"Nothing came from {pipe.name}.")
    if re.match(NOT_TEXT, start):
        raise IdslabError(
            f"{pipe.name} is packed. Name the file instead, or unpack it on the way, as zcat does."
        )
    rounds = chain([start], rounds)
    if is_capture(start):
        return _ArrivingPackets(pipe, rounds, known.meter()).sheet()
    return _ArrivingText(pipe, rounds, wanted, known).sheet()


class _ArrivingPackets:
    """Measures the flows of a capture while it is being recorded."""

    def __init__(self, pipe: Pipe, rounds: Iterator[bytes], meter: Meter) -> None:
        self.pipe, self.rounds, self.meter = pipe, rounds, meter
        self.no_flows = meter.close()  # a table with only the columns
        self.notes: list[str] = []  # filled in at the end
        self.told: set[str] = set()
        self.packets = 0

    def sheet(self) -> Sheet:
        sheet = frame_sheet(self.no_flows, self.pipe.name)
        return replace(sheet, notes=self.notes, flows=self.flows, once=True)

    def flows(self, _at_once: bool) -> Iterator[pd.DataFrame]:
        name, count = self.pipe.name, 0
        on_packets: list[str] = []
        try:
            for ended in self._ended(packets_arriving(self._read, name, on_packets)):
                self._tell_news()
                count += len(ended)
                yield ended
        except IdslabError:  # damage loses none of the flows that came before it
            yield self.meter.close()
            raise
        last = self.meter.close()
        yield last
        self.notes.append(f"{name}: {self.packets:,} packets make {count + len(last):,} flows.")
        self.notes += on_packets
        self.notes += [f"{name}: {note}" for note in self.meter.notes]

    def _read(self, _size: int) -> bytes:
        """Wait for some bytes. To the decoder, none would mean the end."""
        return next(filter(None, self.rounds), b"")

    def _ended(self, blocks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """Yield the flows that end in each round."""
        latest, quiet = None, 0.0
        for block, waited in pipes.without_waiting(blocks):
            if block is not None and len(block):
                latest, quiet = block["time"].iloc[-1], 0.0
                self.packets += len(block)
                yield self.meter.feed(block)
            elif latest is None:
                yield self.no_flows
            else:  # the packets' clock is taken to run on, so that their flows time out
                quiet += waited
                yield self.meter.tick(latest + pd.Timedelta(quiet, "s"))

    def _tell_news(self) -> None:
        """Tell each of the meter's notes once, and not again whenever its count grows."""
        for note in self.meter.notes:
            kind = re.sub(r"[\d,]", "", note)
            if kind not in self.told:
                self.told.add(kind)
                self.pipe.tell(f"{self.pipe.name}: {note}")


@dataclass(frozen=True)
class _Lines(File):
    """Some of a pipe's lines, standing in for a file."""

    data: bytes = b""

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        stream = io.BytesIO(self.data)
        yield stream, stream


def _end_of_whole_rows(data: bytes) -> int:
    """Return the place after the last whole row. A quoted cell may hold a few line breaks."""
    end = data.rfind(b"\n") + 1
    if data.lstrip().startswith(b"{"):
        return end
    start = end
    for _ in range(MOST_LINES_IN_A_CELL):
        if data.count(b'"', 0, start) % 2 == 0:
            opens_a_cell = re.search(rb'(?m)(^|[,;])"', data[start:end])
            return start if opens_a_cell else end
        start = data.rfind(b"\n", 0, start - 1) + 1  # go back a line
    return end  # it was a stray quote


def _rows_in(data: bytes) -> Iterator[bytes]:
    """Yield each line, or several where a quoted cell runs over them."""
    row = b""
    for line in data.splitlines(keepends=True):
        row += line
        if _end_of_whole_rows(row) == len(row):
            yield row
            row = b""
    if row:
        yield row


class _ArrivingText:
    """Reads a table while it is being written. A line that can't be read costs only itself."""

    def __init__(
        self, pipe: Pipe, rounds: Iterator[bytes], wanted: list[str], known: Known
    ) -> None:
        self.pipe, self.wanted, self.known = pipe, wanted, known
        self.notes: list[str] = []
        self.passed_over = 0
        self.passed_over_lately = 0
        self.stretches = map(self._only_utf8, self._whole_lines(rounds))
        self.start = _without_half_a_header(_first_rows(self.stretches, known))
        try:
            self.first = self._open(self.start)
        except NotFlowsError as error:
            raise IdslabError(
                f"{error} If tail left it out, send it first: `(head -n 1 FILE; tail -n 0 -F FILE) "
                "|`, with `head -n 8` for a Zeek log. Or start from the top, with "
                "`tail -n +1 -F FILE`."
            ) from error

    def sheet(self) -> Sheet:
        return replace(
            self.first,
            estimated_rows=0,
            cells=self.cells,
            notes=self.notes,
            once=True,
            pass_over=self.pass_over,
        )

    def pass_over(self, line: str) -> None:
        self._count_passed_over()
        self.pipe.tell(f"{self.pipe.name}: passed over a line that can't be read: {line[:60]!r}.")

    def cells(self, numeric: set[int], marks: str) -> Iterator[pa.Table]:
        """Yield every row in the first header's columns, as `sheet.Cells` describes."""
        form = self.first
        places = list(range(len(form.header)))  # of those columns, in the present form
        names = list(map(str, places))
        no_rows = pa.table(dict.fromkeys(names, pa.array([], pa.string())))
        stretches: Iterator[bytes] = self.stretches
        if self.start.startswith(FIELDS):
            stretches = chain([self.start], stretches)
        else:
            yield from form.cells(numeric, marks)
        for data in stretches:
            if data.startswith(FIELDS):  # the log was rotated, and may have gained columns
                form = self._open(data)
                places = self._places_in(form)
            for block in self._read(form, data, {places[at] for at in numeric}, marks):
                yield block.select(places).rename_columns(names)
            yield no_rows
            self.passed_over_lately = 0

    def _whole_lines(self, rounds: Iterator[bytes]) -> Iterator[bytes]:
        """Hold back a row that is still arriving. A Zeek header always begins a new stretch."""
        rest = b""
        for arrived in rounds:
            data = rest + arrived
            end = _end_of_whole_rows(data)
            whole, rest = data[:end], data[end:]
            if FIELDS in whole:
                yield from re.split(rb"(?<=\n)(?=#fields\t)", whole)
            else:
                yield whole
            self._file(rest).check_line_length(len(rest))
        if rest and self.pipe.stopping:
            self.pipe.tell(
                f"{self.pipe.name}: passed over the last line, which had not all arrived."
            )
        elif rest:
            yield rest

    def _only_utf8(self, data: bytes) -> bytes:
        if not undecodable_part(data, self.known.cp1252_phrases):
            return data
        sound = []
        for row in _rows_in(data):
            if excerpt := undecodable_part(row, self.known.cp1252_phrases):
                self._count_passed_over()
                self.pipe.tell(
                    f"{self.pipe.name}: passed over a line that is not UTF-8: {excerpt}."
                )
            else:
                sound.append(row)
        return b"".join(sound)

    def _read(self, form: Sheet, data: bytes, numeric: set[int], marks: str) -> Iterator[pa.Table]:
        """Read some lines. If that fails, halve them until the one that is at fault is found."""
        assert form.more
        cells = form.more(self._file(data))
        try:
            yield from list(cells(numeric, marks))
        except IdslabError:
            lines = data.splitlines(keepends=True)
            middle = len(lines) // 2
            if len(lines) > 1:
                yield from self._read(form, b"".join(lines[:middle]), numeric, marks)
                yield from self._read(form, b"".join(lines[middle:]), numeric, marks)
            else:
                self.pass_over(data.decode(errors="backslashreplace"))  # only to be shown

    def _places_in(self, form: Sheet) -> list[int]:
        if lost := [name for name in self.first.header if name not in form.header]:
            raise IdslabError(f"{self.pipe.name} no longer has {', '.join(lost)}. Start again.")
        return [form.header.index(name) for name in self.first.header]

    def _count_passed_over(self) -> None:
        self.passed_over += 1
        self.passed_over_lately += 1
        name = self.pipe.name
        if self.passed_over_lately > MOST_UNREADABLE:
            raise IdslabError(f"{name} is no longer the table it began as.")
        self.notes[:] = [f"{name}: lines passed over, as unreadable: {self.passed_over:,}."]

    def _open(self, data: bytes) -> Sheet:
        return open_sheet(self._file(data), self.wanted, self.known)

    def _file(self, data: bytes) -> File:
        phrases = self.known.cp1252_phrases
        return _Lines(Path(self.pipe.name), len(data), cp1252_phrases=phrases, data=data)


def _first_rows(stretches: Iterator[bytes], known: Known) -> bytes:
    """Wait for a flow. Until one comes there is no telling what the columns are, or hold."""
    start = b""
    for data in stretches:
        is_other_events = len(start) > pipes.ENOUGH
        if data.startswith(FIELDS) or is_other_events:
            start = b""
        start += data
        if _holds_a_flow(start, known):
            break
    return start


def _holds_a_flow(start: bytes, known: Known) -> bool:
    if not is_json(start):
        has_row_under_a_line = re.search(rb"\S.*\n\s*[^#\s]", start)
        lines = start.decode(errors="replace").splitlines()
        return bool(has_row_under_a_line) or any(map(known.usual_fields, lines))
    signs = []  # of a flow, in JSON that holds other events too
    for key, flow in known.events.items():
        if f'"{key}"'.encode() in start:
            signs.append(rf'"{key}"\s*:\s*"({flow})"'.encode())
    return not signs or any(re.search(sign, start, re.IGNORECASE) for sign in signs)


def _without_half_a_header(start: bytes) -> bytes:
    """`tail` begins with a log's last ten lines, which may hold the end of its header."""
    if start.startswith(FIELDS):
        return start
    return re.sub(rb"(?m)^#(types|open|close)\t.*\n", b"", start)
