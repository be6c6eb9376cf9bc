"""Which files are pieces of one recording. A recorder starts a new file now and then: it rotates.

The rule is the same for captures and for logs, and `join_pieces` applies it: the names differ only
in their numbers, and the contents carry on from one another. What "carry on" means is the caller's.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence


def join_pieces(
    names: Sequence[str], by_contents: Callable[[list[int]], list[list[int]]]
) -> list[list[int]]:
    """Group the positions of some files, a list for each recording, in the order of the names.

    Args:
        by_contents: Is given the positions of two or more files with like names, and groups them.
    """
    alike = defaultdict[str, list[int]](list)
    for at, name in enumerate(names):
        alike[_without_numbers(name)].append(at)
    recordings = []
    for positions in alike.values():
        if len(positions) == 1:
            recordings.append(positions)
        else:
            recordings += by_contents(positions)
    return sorted(recordings, key=min)


def _without_numbers(name: str) -> str:
    name = re.sub(r"\.(gz|bz2|xz|zst|lz4)$", "", name)  # the newest piece isn't packed yet
    return re.sub(r"[\d\W_]", "", name)
