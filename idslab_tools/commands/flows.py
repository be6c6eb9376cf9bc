"""`idslab flows`: captures in, a CSV file of flows out."""

from collections.abc import Callable, Sequence
from pathlib import Path

from idslab.data.sources import open_files
from idslab.errors import IdslabError
from idslab_tools.commands import output
from idslab_tools.commands.stdin import piped


def flows(captures: Sequence[str], out: Path | None, say: Callable[[str], None]) -> None:
    """Measure each recording on its own, and write all their flows in order."""
    with piped(captures, say) as pipe:
        source = open_files(pipe or captures, needs_label=False, thorough=False)
        for file in source.files:
            if not file.is_capture:
                raise IdslabError(f"{file.name} is a table already, not a pcap or pcapng capture.")
        # As context, the columns stay as they were measured.
        source = source.with_roles(dict.fromkeys(source.roles, "context"))
        with output.writing(list(source.files[0].columns), out, pipe) as write:
            for _, block in source.blocks():
                write(block)
    for note in source.notes_on_files:
        say(note)
    where = f", written to {out}" if out else ""
    say(f"{sum(source.rows.values()):,} flows{where}.")
