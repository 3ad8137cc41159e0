"""Groups of correlated terms, which make a model of many terms readable."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.scaling import centres_and_scales, standardised
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.terms import Term

MOST_TERMS_SHOWN_ALONE = 12
"""A model with no more terms than this has a group for each."""

LEAST_CORRELATION = 0.7
"""Between a term and the leader of its group, in either direction."""

_MOST_GROUPS = 8


@dataclass(frozen=True)
class TermGroup:
    """Terms of one channel that tell much the same, or all that remain of a channel."""

    name: str
    members: tuple[int, ...]
    """Their places among the model's terms, from the largest coefficient down."""
    share: float | None = None
    """Of the score's variance in the training patients. The groups' shares add up to 1."""
    is_remainder: bool = False


def each_alone(terms: Sequence[Term]) -> tuple[TermGroup, ...]:
    """Return a group for each term."""
    return tuple(TermGroup(term.column.name, (place,)) for place, term in enumerate(terms))


def group_terms(
    terms: Sequence[Term], z_scores: Array, alone: Collection[int] = ()
) -> tuple[TermGroup, ...]:
    """Return the groups, the largest share first and remainders last.

    Args:
        z_scores: By training row and term.
        alone: The places of terms that are always shown by themselves, as clinical ones are.
    """
    shares = _shares(terms, z_scores)

    def group(name: str, members: Sequence[int], is_remainder: bool = False) -> TermGroup:
        share = None if shares is None else round(float(shares[list(members)].sum()), 6)
        return TermGroup(name, tuple(members), share, is_remainder)

    if len(terms) <= MOST_TERMS_SHOWN_ALONE:
        alone = range(len(terms))
    singles = [group(terms[place].column.name, [place]) for place in alone]
    others = [place for place in range(len(terms)) if place not in alone]
    clusters = _clusters(terms, z_scores, others)
    groups = _by_share([group(_name(terms[own[0]], len(own)), own) for own in clusters])
    remaining: dict[str, list[int]] = {}
    for small in groups[_MOST_GROUPS:]:
        remaining.setdefault(_source(terms[small.members[0]].column), []).extend(small.members)
    remainders = [
        group(f"Other {source}", _by_size(terms, members), is_remainder=True)
        for source, members in remaining.items()
    ]
    return (*_by_share(singles + groups[:_MOST_GROUPS]), *remainders)


def _by_share(groups: Sequence[TermGroup]) -> list[TermGroup]:
    return sorted(groups, key=lambda group: -abs(group.share or 0))


def _shares(terms: Sequence[Term], z_scores: Array) -> Array | None:
    """Return each term's covariance with the score, over the score's variance."""
    contributions = z_scores * [term.coefficient for term in terms]
    contributions -= contributions.mean(axis=0)
    scores = contributions.sum(axis=1)
    if not scores.any():
        return None
    return np.asarray(scores @ contributions / (scores @ scores))


def _clusters(terms: Sequence[Term], z_scores: Array, places: Sequence[int]) -> list[list[int]]:
    """Let the largest term that has no group yet gather those that correlate with it."""
    unit = standardised(z_scores, *centres_and_scales(z_scores)) / np.sqrt(len(z_scores))
    sources = np.array([_source(term.column) for term in terms])
    waiting = np.array(_by_size(terms, places), int)
    clusters = []
    while len(waiting):
        leader = waiting[0]
        is_alike = np.abs(unit[:, leader] @ unit)[waiting] >= LEAST_CORRELATION
        joins = (is_alike & (sources[waiting] == sources[leader])) | (waiting == leader)
        clusters.append(waiting[joins].tolist())
        waiting = waiting[~joins]
    return clusters


def _by_size(terms: Sequence[Term], places: Sequence[int]) -> list[int]:
    return sorted(places, key=lambda place: -abs(terms[place].coefficient))


def _source(column: Column) -> str:
    """Terms are grouped within these, so that a group has either one map or none."""
    if column.kind in ("mean", "variance"):
        return f"{column.channel} features"
    if column.kind == "region":
        return f"{column.channel} whole-region features"
    return {"word": "words", "shape": "shape features"}.get(column.kind, "columns")


def _name(leader: Term, size: int) -> str:
    return leader.column.name if size == 1 else f"{leader.column.name} and {size - 1} like it"
