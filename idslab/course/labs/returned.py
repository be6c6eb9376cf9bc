"""Read a list of names that a student's function has returned."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from idslab.course.exercises import expect


def as_names(returned: Any, allowed: Collection[str]) -> set[str]:
    """Accept a list, a set or the like of the allowed names. Anything else gets a hint."""
    hint = f"Return a list of names, which may be empty. The names are: {', '.join(allowed)}."
    expect(isinstance(returned, list | tuple | set | np.ndarray | pd.Index | pd.Series), hint)
    expect(all(isinstance(name, str) and name in allowed for name in returned), hint)
    return set(map(str, returned))
