"""The data folder, and the catalogue's files in it: downloaded if need be, and verified."""

import os
from itertools import groupby
from pathlib import Path

import pooch

from idslab.data.catalogue import Dataset
from idslab.errors import IdslabError
from idslab.resources import checkout
from idslab_files import RemoteFile, offline, verified_paths
from idslab_files import UnavailableError as UnavailableError


def data_folder() -> Path:
    """Return IDSLAB_DATA if it is set, else the checkout's data/, else the user's cache."""
    if chosen := os.environ.get("IDSLAB_DATA"):
        folder = Path(chosen).expanduser().absolute()
        if offline() and not folder.is_dir():
            raise IdslabError(
                f"IDSLAB_DATA names {folder}, which is not a folder, and IDSLAB_OFFLINE forbids "
                "downloads. Set it to the absolute path of your data folder."
            )
        return folder
    root = checkout()
    return root / "data" if root else Path(pooch.os_cache("idslab"))


def fetch(dataset: Dataset, files: list[RemoteFile], progress: bool = False) -> list[Path]:
    """Return the verified path of each file, downloading those that are missing."""
    by_folder = groupby(files, lambda file: dataset.place(file).partition("/")[0])
    return [path for name, some in by_folder for path in fetch_into(name, list(some), progress)]


def fetch_into(subfolder: str, files: list[RemoteFile], progress: bool = False) -> list[Path]:
    """Do as `fetch` does, for any subfolder of the data folder."""
    return verified_paths(data_folder() / subfolder, files, progress)
