"""Which columns of a feature table are offered to the model."""

import logging
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from VoxelRadiomicsLib.cohort.feature_names import is_clinical, is_feature, is_metadata, is_outcome
from VoxelRadiomicsLib.files.tables import Table
from VoxelRadiomicsLib.files.tables.numbers import value_of
from VoxelRadiomicsLib.runtime.errors import InputError, first_few, refuse_all

RECOGNISED = "recognised"
"""As a pattern: the columns that carry a feature's name."""

_MOST_HEADERS_SHOWN = 8


def default_columns(table: Table, free: Sequence[str]) -> list[str]:
    """Return the columns with features' names, unless that would leave other features out.

    Taking every number instead would let follow-up times and other outcomes into the model.
    """
    numeric = [own for own in free if not is_metadata(own) and _holds_numbers(table, own)]
    features = [header for header in numeric if is_feature(header)]
    others = [header for header in numeric if not is_feature(header)]
    unknown = [header for header in others if not is_clinical(header)]
    if not numeric:
        raise InputError(f"'{table.path}' has no column of numbers to predict the outcome from.")
    is_measured = any(_has_fractions(table, header) for header in unknown)
    if not features or is_measured or len(unknown) > len(features):
        raise _choice_needed(table, features, unknown or others)
    unread = [header for header in free if is_feature(header) and header not in set(features)]
    _tell_of(others, "which have no feature's name (--columns or --clinical adds them)")
    _tell_of(unread, "which hold no numbers")
    return features


def _choice_needed(table: Table, features: Sequence[str], unknown: Sequence[str]) -> InputError:
    ways = "'*' for all numbers, patterns such as 'CT_*', or '*,!age' to leave some out"
    if features:
        ways += f"; or '{RECOGNISED}' for only the {len(features)} with a feature's name"
    return InputError(
        f"{len(unknown)} columns of numbers in '{table.path}' have names that could be those of "
        f"features, clinical values or outcomes: {first_few(unknown, _MOST_HEADERS_SHOWN)}. "
        f"Choose the features with --columns: {ways}."
    )


def _tell_of(headers: Sequence[str], why: str) -> None:
    if headers:
        shown = first_few(headers, _MOST_HEADERS_SHOWN)
        logging.getLogger(__name__).warning("Left out %d columns %s: %s", len(headers), why, shown)


def _holds_numbers(table: Table, header: str) -> bool:
    """Text among numbers is a typing error, which reading the column will name."""
    values = (value_of(text) for text in table.texts(header) if text is not None)
    return any(value is not None for value in values)


def _has_fractions(table: Table, header: str) -> bool:
    return any(value is not None and np.mod(value, 1) > 0 for value in table.values(header))


def matching_columns(table: Table, free: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Return the columns that some pattern matches, and none that starts with "!"."""
    patterns = table.rejoined(patterns)
    wanted: set[str] = set()
    unwanted: set[str] = set()
    problems = []
    for pattern in patterns:
        if pattern.startswith("!"):
            matches = _matches(table, list(table.columns), pattern[1:])
            unwanted.update(matches)
        else:
            matches = _matches(table, free, pattern)
            wanted.update(matches)
        if not matches:
            problems.append(f"no column of numbers matches '{pattern}'")
    refuse_all(f"In '{table.path}'", problems)
    if not wanted:
        wanted.update(_matches(table, free, RECOGNISED))
    chosen = [header for header in free if header in wanted and header not in unwanted]
    if not chosen:
        raise InputError(f"--columns {','.join(patterns)} leaves no column of '{table.path}'.")
    named = {pattern.casefold() for pattern in patterns}
    outcomes = [own for own in chosen if is_outcome(own) and own.casefold() not in named]
    if outcomes and "*" in patterns:
        raise InputError(
            f"--columns '*' would take what look like other outcomes: {', '.join(outcomes)}. Leave "
            f"each out, as in '*,!{outcomes[0]}', or name it too if it is known beforehand."
        )
    return chosen


def _matches(table: Table, headers: Sequence[str], pattern: str) -> list[str]:
    if named := [header for header in headers if header.casefold() == pattern.casefold()]:
        return named
    if pattern.casefold() in (RECOGNISED, "recognized"):
        found = list(filter(is_feature, headers))
    else:
        # LIFEx puts units in square brackets, which a pattern would take for a set of letters.
        forms = {pattern.lower(), pattern.lower().replace("[", "[[]")}
        found = [own for own in headers if any(fnmatchcase(own.lower(), form) for form in forms)]
        found = [header for header in found if not is_metadata(header)] or found
    return [header for header in found if _holds_numbers(table, header)]
