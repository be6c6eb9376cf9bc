"""Which bytes a lesson reads, for its results file and for deciding whether to run it again."""

import pooch

from idslab.data import catalogue
from idslab.data.catalogue import fetch
from idslab_files import Paths, list_paths


def full_at_hand(what: Paths) -> bool:
    """Say whether a catalogue dataset's full download is already in the data folder."""
    dataset = catalogue.find(what)
    if dataset is None or not dataset.full:
        return False
    return all((fetch.data_folder() / dataset.name / file.name).exists() for file in dataset.full)


def checksums(
    what: Paths, source: str, full: bool = False, part: str | None = None
) -> dict[str, str]:
    """Return the SHA-256 of each file that loading `what` reads."""
    dataset = catalogue.find(what)
    if dataset is None:
        paths = [path for path, _ in list_paths(what)]
        names = [path.name for path in paths]
        return {
            (path.name if names.count(path.name) == 1 else str(path)): pooch.file_hash(str(path))
            for path in paths
        }
    if source == "practice":
        from idslab.data.simulated import practice, traffic  # real data needs neither

        profile = (
            practice.PROFILES / f"{dataset.name}.json" if dataset.releases else traffic.__file__
        )
        return {f"{dataset.name} (simulated)": pooch.file_hash(str(profile))}
    files = dataset.files(full, part)
    return {dataset.place(file): file.sha256 for file in files}
