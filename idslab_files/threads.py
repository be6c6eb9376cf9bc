"""Use a second core. Arrow and NumPy let other threads run while they work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_may_use_threads = True


def use_threads(allowed: bool) -> None:
    """Turn this module's threads on or off. On one CPU they gain nothing, and cost memory."""
    global _may_use_threads
    _may_use_threads = allowed


def ahead(blocks: Iterator[T]) -> Iterator[T]:
    """Make the next block while the caller works on this one."""
    if not _may_use_threads:
        yield from blocks
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def in_threads(work: Callable[[T], R], blocks: Iterable[T], threads: int) -> Iterator[R]:
    """Do as `map`, while the caller goes on. Unlike a pool's `map`, let only one block wait."""
    if not _may_use_threads:
        yield from map(work, blocks)
        return
    pool = ThreadPoolExecutor(threads)
    coming: deque[Future[R]] = deque()
    try:
        for block in blocks:
            coming.append(pool.submit(work, block))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
