"""The files that go out with a roster's notebooks, such as data. A plan lists them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from idslab.errors import IdslabError
from idslab_files import replacing, walk

Files = dict[str, Path]  # each original, by its path in a handout


def list_files(paths: list[Path], private: list[Path]) -> Files:
    """List files, and the contents of folders. None of those folders may hold a `private` path."""
    files = Files()
    for path in paths:
        if any(x.resolve().is_relative_to(path.resolve()) for x in private):
            raise IdslabError(
                f"{path} would give students the plan or the answer keys. Under `files`, name "
                "only what they need."
            )
        for name, original in _inside(path).items():
            if name.casefold() in map(str.casefold, files):  # as some file systems would see it
                raise IdslabError(f"`files` has two files named {name}. Rename or remove one.")
            _check_no_solutions(original)
            files[name] = original
    return files


def _inside(path: Path) -> Files:
    if path.is_file():
        return {path.name: path}
    if not path.is_dir():
        raise IdslabError(f"There is no {path}. Paths under `files` start from the plan's folder.")
    return {"/".join([path.name, *parts]): file for parts, file in walk(path)}


def _check_no_solutions(file: Path) -> None:
    is_source = file.suffix == ".py" and b"# %%" in file.read_bytes()
    if is_source or file.suffix.lower() == ".ipynb":
        raise IdslabError(
            f"{file} is a notebook or its source, and could give the answers away. Take it out "
            "of `files`: notebooks go under `lessons`."
        )


def copy_missing(files: Files, folder: Path) -> None:
    """Copy into a folder the files that it lacks."""
    for name, original in files.items():
        if not (folder / name).exists():
            with replacing(folder / name) as draft:
                shutil.copyfile(original, draft)


@contextmanager
def folder_with(files: Files, inner: Path = Path()) -> Iterator[Path]:
    """Give a scratch folder that holds only these files, under the path `inner`."""
    with TemporaryDirectory(prefix="idslab-", ignore_cleanup_errors=True) as name:
        (folder := Path(name) / inner).mkdir(parents=True, exist_ok=True)
        copy_missing(files, folder)
        yield Path(name)
