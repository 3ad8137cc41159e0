"""The errors that the library raises on purpose, and help with wording them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

_MOST_PROBLEMS_SHOWN = 100


class InputError(ValueError):
    """Bad input. The message names the cause and the way out, and is shown to users as it is."""


class Cancelled(Exception):
    """Raise this from a progress callback to stop the work that called it."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean ...?" for the known name nearest to a misspelt one, or ""."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def first_few(names: Sequence[str], most: int) -> str:
    """Join the first few names with commas, and end in "..." if there are more."""
    shown = ", ".join(names[:most])
    return f"{shown}, ..." if len(names) > most else shown


def refuse_all(heading: str, problems: Sequence[str]) -> None:
    """Raise one error that lists the problems, if there are any."""
    if not problems:
        return
    if len(problems) == 1:
        raise InputError(f"{heading}: {problems[0].rstrip('.')}.")
    shown = list(problems[:_MOST_PROBLEMS_SHOWN])
    if len(problems) > len(shown):
        shown.append(f"and {len(problems) - len(shown)} more")
    raise InputError(f"{heading}:" + "".join(f"\n  - {problem}" for problem in shown))


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put a name, such as an image's, in front of any complaint about the input."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error
