"""Take charge of the threads that NumPy and SciPy use for matrix products."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  # its threads must be there to be found
from threadpoolctl import ThreadpoolController


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_thread_each() -> Iterator[int]:
    """Give each matrix product one thread for a while. Yield how many threads were allowed."""
    allowed = min((pool["num_threads"] for pool in _pools().info()), default=1)
    with _pools().limit(limits=1):
        yield allowed
