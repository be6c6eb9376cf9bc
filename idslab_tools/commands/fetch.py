"""`idslab fetch`: fill the data folder, from the network or from what the user has brought."""

from collections.abc import Callable, Sequence
from pathlib import Path

from idslab.data import catalogue
from idslab.data.catalogue.fetch import data_folder, fetch_into
from idslab.errors import IdslabError, unknown
from idslab_files import bring, mirror


def fetch(
    names: Sequence[str], full: bool, brought: Sequence[Path], say: Callable[[str], None]
) -> None:
    """Get and verify the named downloads, or all of them."""
    folder, known = data_folder(), catalogue.downloads(full or bool(brought))
    folders = {name: [name] for name in known} | {catalogue.NETWORKS: ["recordings", "captures"]}
    for name in names:
        if name.strip().lower() not in folders:
            raise unknown("dataset", name, folders)
    wanted = {x: known[x] for name in names or known for x in folders[name.strip().lower()]}
    if brought:
        if not names:
            raise IdslabError("Say which dataset it is: idslab fetch cicids2017 --from <path>.")
        bring(brought, folder, wanted)
    missing = [f for name in wanted for f in wanted[name] if not (folder / name / f.name).exists()]
    sizes = [file.size for file in missing if file.urls or mirror()]
    say(f"To download: {len(sizes)} files, {sum(sizes) / 1e6:,.0f} MB, into {folder}")
    # What must be got by hand comes last, so that its error holds up nothing else.
    for name in sorted(wanted, key=lambda name: not all(file.urls for file in wanted[name])):
        paths = fetch_into(name, wanted[name], progress=True)
        say(f"{name}: verified {len(paths)} {'files' if len(paths) > 1 else 'file'}")
