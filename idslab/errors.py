"""The errors whose message is written for the user, and says what to do."""

from collections.abc import Iterable
from difflib import get_close_matches


class IdslabError(ValueError):
    """Something is wrong with what was asked for. The command line shows only the message."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> IdslabError:
    """Build the error for a name that doesn't exist, pointing to the nearest one that does."""
    choices = list(choices)
    if not choices:
        return IdslabError(f"Unknown {kind} {name!r}: there are none to choose from.")
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0)[0]
    return IdslabError(
        f"Unknown {kind} {name!r}. Did you mean {nearest!r}? The choices: {', '.join(choices)}."
    )
