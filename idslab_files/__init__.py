"""From bytes to a table: archives, text, JSON, Parquet, packets and downloads.

You don't need to read this package to follow the course. It knows no model and no lesson, and what
it needs to know of datasets and tools is handed to it. Others import only the names below.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from idslab_files.blocks import Store as Store
    from idslab_files.blocks import numbers_if_all_are as numbers_if_all_are
    from idslab_files.brought import bring as bring
    from idslab_files.errors import IdslabError as IdslabError
    from idslab_files.files import File as File
    from idslab_files.files import Paths as Paths
    from idslab_files.files import list_files as list_files
    from idslab_files.files import list_paths as list_paths
    from idslab_files.files import walk as walk
    from idslab_files.header import Rows as Rows
    from idslab_files.header import first_lines as first_lines
    from idslab_files.header import split_rows as split_rows
    from idslab_files.layouts import Known as Known
    from idslab_files.layouts import Layout as Layout
    from idslab_files.names import Patterns as Patterns
    from idslab_files.names import fold as fold
    from idslab_files.names import match as match
    from idslab_files.names import tidy as tidy
    from idslab_files.names import words as words
    from idslab_files.obtain import mirror as mirror
    from idslab_files.opening import Data as Data
    from idslab_files.opening import is_capture_file as is_capture_file
    from idslab_files.opening import open_source as open_source
    from idslab_files.packets.captures import packets_arriving as packets_arriving
    from idslab_files.packets.captures import read_recordings as read_recordings
    from idslab_files.pieces import join_pieces as join_pieces
    from idslab_files.pipe import Pipe as Pipe
    from idslab_files.pipe import without_waiting as without_waiting
    from idslab_files.remote import RemoteFile as RemoteFile
    from idslab_files.remote import UnavailableError as UnavailableError
    from idslab_files.remote import offline as offline
    from idslab_files.source import Source as Source
    from idslab_files.spool import Sorter as Sorter
    from idslab_files.spool import Spool as Spool
    from idslab_files.values import holds_numbers as holds_numbers
    from idslab_files.values import to_numbers as to_numbers
    from idslab_files.verified import verified_paths as verified_paths
    from idslab_files.writing import EXCEL_MARK as EXCEL_MARK
    from idslab_files.writing import as_text as as_text
    from idslab_files.writing import check_replaceable as check_replaceable
    from idslab_files.writing import csv_text as csv_text
    from idslab_files.writing import holds_work as holds_work
    from idslab_files.writing import replacing as replacing
    from idslab_files.writing import would_lose_work as would_lose_work
    from idslab_files.writing import write_files as write_files

_HOMES = {
    "errors": "IdslabError",
    "opening": "Data is_capture_file open_source",
    "source": "Source",
    "layouts": "Known Layout",
    "names": "Patterns fold match tidy words",
    "files": "File Paths list_files list_paths walk",
    "blocks": "Store numbers_if_all_are",
    "values": "holds_numbers to_numbers",
    "pieces": "join_pieces",
    "verified": "verified_paths",
    "header": "Rows first_lines split_rows",
    "packets.captures": "packets_arriving read_recordings",
    "writing": "EXCEL_MARK as_text check_replaceable csv_text holds_work "
    "replacing would_lose_work write_files",
    "remote": "RemoteFile UnavailableError offline",
    "obtain": "mirror",
    "brought": "bring",
    "pipe": "Pipe without_waiting",
    "spool": "Sorter Spool",
}
__all__ = " ".join(_HOMES.values()).split()


def __getattr__(name: str) -> Any:
    """Import a name on first use, so that `idslab --help` doesn't wait for pandas."""
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"idslab_files.{home}"), name)
    raise AttributeError(f"module 'idslab_files' has no attribute {name!r}")
