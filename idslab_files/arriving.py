"""A pipe as a sheet. Its text and its packets go through the same code as a file's.

Each source here yields at least once a round, with nothing if need be, so that its reader can stop.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from idslab_files import pipe as pipes
from idslab_files.errors import IdslabError
from idslab_files.files import MAX_LINE_LENGTH, File
from idslab_files.layouts import Known, Meter
from idslab_files.packets.captures import packets_arriving
from idslab_files.packets.pcap import is_capture
from idslab_files.pipe import Pipe
from idslab_files.recognise import open_sheet
from idslab_files.sheet import NotFlowsError, Sheet
from idslab_files.typed import frame_sheet

FIELDS = b"#fields\t"  # begins the line that names the columns of a Zeek log
MOST_UNREADABLE = 100  # lines in one round. With more, this is not the table that it began as
NOT_TEXT = rb"\x1f\x8b|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|PK\x03\x04|PAR1"


def arriving_sheet(pipe: Pipe, wanted: list[str], known: Known) -> Sheet:
    """Wait for enough of a pipe to tell what it holds. `wanted` names help to find a header."""
    rounds, start = pipe.rounds(), b""
    while len(start) < 12 and (more := next(rounds, None)) is not None:
        start += more
    if not start:
        raise IdslabError(f"Nothing came from {pipe.name}.")
    if re.match(NOT_TEXT, start):
        raise IdslabError(
            f"{pipe.name} is packed. Name the file instead, or unpack it on the way, as zcat does."
        )
    rounds = chain([start], rounds)
    if is_capture(start):
        return _capture_sheet(pipe, rounds, known.meter())
    return _text_sheet(pipe, _whole_lines(pipe, rounds), wanted, known)


def _capture_sheet(pipe: Pipe, rounds: Iterator[bytes], meter: Meter) -> Sheet:
    notes, of_packets, told = list[str](), list[str](), set[str]()

    def flows(_: bool) -> Iterator[pd.DataFrame]:
        decoded = packets_arriving(lambda _: next(filter(None, rounds), b""), pipe.name, of_packets)
        packets, count, latest, quiet = 0, 0, None, 0.0
        try:
            for block, waited in pipes.without_waiting(decoded):
                if block is not None and len(block):
                    ended, latest, quiet = meter.feed(block), block["time"].iloc[-1], 0.0
                    packets += len(block)
                else:  # the packets' clock is taken to run on, so that their flows time out
                    quiet += waited
                    ended = meter.tick(latest + pd.Timedelta(quiet, "s")) if latest else none
                for note in meter.notes:
                    if (kind := re.sub(r"[\d,]", "", note)) not in told:
                        told.add(kind)
                        pipe.tell(f"{pipe.name}: {note}")
                count += len(ended)
                yield ended
        except IdslabError:  # damage loses none of the flows that came before it
            yield meter.close()
            raise
        yield (ended := meter.close())
        notes.append(f"{pipe.name}: {packets:,} packets make {count + len(ended):,} flows.")
        notes.extend([*of_packets, *(f"{pipe.name}: {note}" for note in meter.notes)])

    none = meter.close()
    return replace(frame_sheet(none, pipe.name), notes=notes, flows=flows, once=True)


@dataclass(frozen=True)
class _Lines(File):
    """Some of a pipe's lines, standing in for a file."""

    data: bytes = b""

    @classmethod
    def of(cls, pipe: Pipe, data: bytes) -> "_Lines":
        return cls(Path(pipe.name), len(data), data=data)

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        stream = io.BytesIO(self.data)
        yield stream, stream


def _whole_lines(pipe: Pipe, rounds: Iterator[bytes]) -> Iterator[bytes]:
    """Hold back a row that is still arriving. A Zeek header always begins a new stretch."""
    rest = b""
    for data in rounds:
        data = rest + data
        end = data.rfind(b"\n") + 1
        if not data.lstrip().startswith(b"{"):  # a quoted cell may hold a few line breaks
            before = [end]
            while len(before) < 10 and data.count(b'"', 0, before[-1]) % 2:
                before.append(data.rfind(b"\n", 0, before[-1] - 1) + 1)
            if len(before) < 10 and re.search(rb'(?m)(^|[,;])"', data[before[-1] : end]):
                end = before[-1]
        yield from (
            re.split(rb"(?<=\n)(?=#fields\t)", data[:end]) if FIELDS in data else [data[:end]]
        )
        if len(rest := data[end:]) >= MAX_LINE_LENGTH:
            _Lines.of(pipe, b"").check_line(rest.decode("latin-1"))
    if rest and pipe.stopping:
        pipe.tell(f"{pipe.name}: passed over the last line, which had not all arrived.")
    elif rest:
        yield rest


def _text_sheet(pipe: Pipe, stretches: Iterator[bytes], wanted: list[str], known: Known) -> Sheet:
    start = _with_header(_first_rows(stretches, known), known)
    try:
        sheet = open_sheet(_Lines.of(pipe, start), wanted, known)
    except NotFlowsError as error:
        raise IdslabError(
            f"{error} If tail left it out, send it first: `(head -n 1 FILE; tail -n 0 -F FILE) |`, "
            "with `head -n 8` for a Zeek log. Or start from the top, with `tail -n +1 -F FILE`."
        ) from error
    passed_over, notes = Counter[str](), list[str]()

    def pass_over(line: str) -> None:
        passed_over.update(["lately", "in all"])
        if passed_over["lately"] > MOST_UNREADABLE:
            raise IdslabError(f"{pipe.name} is no longer the table it began as.")
        notes[:] = [f"{pipe.name}: lines passed over, as unreadable: {passed_over['in all']:,}."]
        pipe.tell(f"{pipe.name}: passed over a line that can't be read: {line[:60]!r}.")

    def read(form: Sheet, data: bytes, numeric: set[int], marks: str) -> Iterator[pa.Table]:
        """Read some lines. If that fails, halve them until the one that is at fault is found."""
        assert form.more
        try:
            yield from list(form.more(_Lines.of(pipe, data))(numeric, marks))
        except IdslabError:
            if len(lines := data.splitlines(keepends=True)) > 1:
                for half in lines[: len(lines) // 2], lines[len(lines) // 2 :]:
                    yield from read(form, b"".join(half), numeric, marks)
                return
            pass_over(data.decode(errors="replace"))

    def cells(numeric: set[int], marks: str) -> Iterator[pa.Table]:
        form, places = sheet, list(range(len(sheet.header)))
        names = list(map(str, places))
        if start.startswith(FIELDS):
            lines = chain([start], stretches)
        else:
            yield from sheet.cells(numeric, marks)
            lines = chain(stretches)
        for data in lines:
            if data.startswith(FIELDS):  # the log was rotated, and may have gained columns
                form = open_sheet(_Lines.of(pipe, data), wanted, known)
                if lost := [name for name in sheet.header if name not in form.header]:
                    raise IdslabError(f"{pipe.name} no longer has {', '.join(lost)}. Start again.")
                places = list(map(form.header.index, sheet.header))
            for block in read(form, data, {places[at] for at in numeric}, marks):
                yield block.select(places).rename_columns(names)
            yield pa.table(dict.fromkeys(names, pa.array([], pa.string())))
            passed_over["lately"] = 0

    return replace(
        sheet, estimated_rows=0, cells=cells, notes=notes, once=True, pass_over=pass_over
    )


def _first_rows(stretches: Iterator[bytes], known: Known) -> bytes:
    """Wait for a flow. Until one comes there is no telling what the columns are, or hold."""
    kinds = [(x.encode(), y.encode()) for layout in known.layouts for x, y in layout.events.items()]
    start = b""
    for data in stretches:
        is_other_events = len(start) > pipes.ENOUGH
        start = data if data.startswith(FIELDS) or is_other_events else start + data
        if start.lstrip().startswith(b"{"):
            wanted = [rb'"%b"\s*:\s*"%b"' % kind for kind in kinds if b'"%b"' % kind[0] in start]
            if re.search(b"|".join(wanted), start):
                break
        elif re.search(rb"\S.*\n\s*[^#\s]", start) or _usual_fields(start, known):
            break
    return start


def _usual_fields(start: bytes, known: Known) -> list[str]:
    """Name the cells of the first row, if it is one that a tool writes with its usual settings."""
    row = re.search(rb"(?m)^[^#\s][^\r\n]*", start)
    for layout in known.layouts if row and not start.startswith(FIELDS) else []:
        if row and layout.usual_row and re.fullmatch(layout.usual_row.encode(), row[0]):
            return layout.usual_fields[: row[0].count(b"\t") + 1]
    return []


def _with_header(start: bytes, known: Known) -> bytes:
    """`tail` begins with a log's last ten lines, and so without its header."""
    fields = _usual_fields(start, known)
    if not fields and not start.startswith(FIELDS):
        start = re.sub(rb"(?m)^#(types|open|close)\t.*\n", b"", start)  # none of them is one
    return FIELDS + "\t".join(fields).encode() + b"\n" + start if fields else start
