"""What commands show: progress with the time left, and tables."""

import logging
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import typer

from VoxelRadiomicsLib.config.forecast import in_words
from VoxelRadiomicsLib.runtime.progress import Progress

_SECONDS_BETWEEN_LINES = 15


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, because the progress bars redirect it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Yield a callback that draws bars in a terminal, and writes occasional lines to a log."""
    logger = logging.getLogger("VoxelRadiomicsLib")
    handler = _ToStandardError(logging.WARNING)
    logger.addHandler(handler)
    try:
        with _bars() if sys.stderr.isatty() else _lines() as progress:
            yield progress
    finally:
        logger.removeHandler(handler)


@contextmanager
def _bars() -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    columns = rich.TextColumn("{task.description}"), rich.BarColumn(), rich.TaskProgressColumn()
    left = rich.TimeRemainingColumn(elapsed_when_finished=True)
    with rich.Progress(
        *columns, left, console=Console(stderr=True), speed_estimate_period=3600
    ) as bars:
        tasks: dict[str, rich.TaskID] = {}

        def report(stage: str, share: float) -> None:
            if stage not in tasks or (share < 1 and bars.tasks[tasks[stage]].finished):
                tasks[stage] = bars.add_task(stage, total=1)
            bars.update(tasks[stage], completed=share)

        yield report


@contextmanager
def _lines() -> Iterator[Progress]:
    current = ""
    started = 0.0
    written = 0.0

    def report(stage: str, share: float) -> None:
        nonlocal current, started, written
        now = time.monotonic()
        if stage != current:
            current = stage
            started = now
            written = now
            print(f"{stage}...", file=sys.stderr)
        elif 0 < share < 1 and now - written > _SECONDS_BETWEEN_LINES:
            written = now
            left = (now - started) * (1 - share) / share
            print(f"{stage}: {share:.0%}, {in_words(left)} left", file=sys.stderr)

    yield report


def show_table(frame: Any) -> None:
    """Print a pandas table."""
    print(frame.to_string(index=False, na_rep="", float_format="{:.4g}".format))


def finish(failures: Mapping[str, str], written: object) -> None:
    """Say where the results are. If a patient failed, name each and exit with 1."""
    print(f"Wrote {written}")
    if failures:
        print(
            f"{len(failures)} of the patients failed and were left out: {', '.join(failures)}",
            file=sys.stderr,
        )
        raise typer.Exit(1)
