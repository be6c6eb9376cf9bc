"""The errors whose message is written for the user, and says what to do."""

from collections.abc import Iterable
from difflib import get_close_matches

from idslab_files import IdslabError as IdslabError


def unknown(kind: str, name: object, choices: Iterable[str]) -> IdslabError:
    """Build the error for a name that doesn't exist, pointing to the nearest one that does."""
    choices = list(choices)
    if not choices:
        return IdslabError(f"Unknown {kind} {name!r}: there are none to choose from.")
    typed, spelt = str(name).casefold(), {choice.casefold(): choice for choice in choices}
    containing = [choice for choice in spelt if typed in choice]
    nearest = get_close_matches(typed, containing, 1, 0) or get_close_matches(typed, spelt, 1, 0.4)
    guess = f" Did you mean {spelt[nearest[0]]!r}?" if nearest else ""
    return IdslabError(f"Unknown {kind} {name!r}.{guess} The choices: {', '.join(choices)}.")
