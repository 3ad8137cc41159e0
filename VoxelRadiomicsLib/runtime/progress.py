"""Progress reports, and the thread pool that long work runs on."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias, TypeVar

Progress: TypeAlias = Callable[[str, float], None]
"""Called on the caller's thread with a stage's name and its finished share, from 0 to 1."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def silent(stage: str, share: float) -> None:
    """Ignore a progress report."""


def part_of(progress: Progress, stage: str, start: float, width: float) -> Progress:
    """Report a step's progress as the stretch from `start` to `start + width` of a longer stage."""
    return lambda _step, share: progress(stage, start + width * share)


def thread_count(threads: int | None) -> int:
    """Return `threads`, or the number of cores that this process may use."""
    if threads:
        return threads
    # A cluster job may use only the cores it was given.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None
) -> Iterator[Result]:
    """Yield `function(item)` in order, working only a few items ahead of the reader.

    That bounds the results held in memory, and the wait when the reader stops early.
    """
    workers = thread_count(threads)
    if workers == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 3 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
