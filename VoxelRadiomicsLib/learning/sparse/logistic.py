"""Balanced L1 logistic regression on many samples of one table at once.

The objective is liblinear's, |b|_1 + C sum(weight x log-loss), on z-scores from each sample's own
training rows. Sixteen samples (folds or bootstrap draws) are solved side by side.
"""

import math
from typing import NamedTuple

import numpy as np

from VoxelRadiomicsLib.compiled.jit import Array, inline, kernel
from VoxelRadiomicsLib.compiled.lanes import LANES, load, store, total, where
from VoxelRadiomicsLib.learning.sparse.newton import Space, solve, solver_space, squared_error


class _Blocks(NamedTuple):
    """Arrays by block of 16 samples, then row or feature, then lane."""

    train: Array
    test: Array
    centres: Array
    inverse_scales: Array


def _in_lanes(by_sample: Array) -> Array:
    blocks = by_sample.reshape(-1, LANES, by_sample.shape[1])
    return blocks.swapaxes(1, 2).astype(np.float32, order="C")


class Samples:
    """A table of z-scores, with the rows that each sample trains on and holds out."""

    def __init__(self, z: Array, labels: Array, counts: Array, penalise_intercept: bool) -> None:
        """`z` is by row and feature, with NaN for missing; `counts` is by sample and row."""
        self.size = len(counts)
        self.labels = labels.astype(np.float64)
        self.columns = np.ascontiguousarray(z.T)
        self.filled_columns = np.nan_to_num(self.columns)
        self.intercept_penalty = float(penalise_intercept)
        # The last block is filled up with the first samples again.
        padded_size = math.ceil(len(counts) / LANES) * LANES
        counts = counts[np.arange(padded_size) % len(counts)].astype(float)
        known = ~np.isnan(z)
        filled = self.filled_columns.T
        totals = np.maximum(counts @ known, 1)
        centres = counts @ filled / totals
        variances = counts @ filled**2 / totals - centres**2
        inverse_scales = (variances > 1e-12) / np.sqrt(np.maximum(variances, 1e-12))
        train = self._balanced(counts) * counts.sum(axis=1, keepdims=True)
        self.centres = centres[: self.size]
        self.inverse_scales = inverse_scales[: self.size]
        self._blocks = _Blocks(
            train=_in_lanes(train),
            test=_in_lanes(self._balanced(counts == 0)),
            centres=_in_lanes(centres),
            inverse_scales=_in_lanes(inverse_scales),
        )

    def _balanced(self, counts: Array) -> Array:
        """Weights that give each class half of a total of 1."""
        classes = np.array([1 - self.labels, self.labels])
        return np.asarray(counts / np.maximum(2 * counts @ classes.T @ classes, 1))

    def try_each(
        self, chosen: list[int], candidates: Array, c: float, start: Array | None = None
    ) -> tuple[Array, Array]:
        """Fit the chosen features with each candidate in turn, from a fit of the chosen alone.

        Returns the fits, which `coefficients` reads, and the held-out average stratified Brier
        score (ASB) by candidate and sample.
        """
        blocks = len(self._blocks.train)
        terms = len(chosen) + 2  # With the intercept and the candidate.
        fits = np.zeros((len(candidates), blocks, terms, LANES), np.float32)
        if start is not None:
            fits[:, :, :-1] = start
        scores = np.empty((len(candidates), blocks, LANES), np.float32)
        space = solver_space(terms, 2 * self.labels - 1)
        penalties = np.append(self.intercept_penalty, np.ones(terms - 1)) / c
        features = np.array(chosen, np.int64), np.asarray(candidates, np.int64)
        _fit_each(self.columns, self._blocks, *features, penalties, space, fits, scores)
        return fits, scores.reshape(len(candidates), -1)[:, : self.size].astype(np.float64)

    def coefficients(self, fit: Array, chosen: list[int], *, own_scale: bool = False) -> Array:
        """Return each sample's intercept and coefficients, for the table's z-scores or its own."""
        own = fit.swapaxes(1, 2).reshape(-1, len(chosen) + 1)[: self.size].astype(np.float64)
        if own_scale:
            return own
        slopes = own[:, 1:] * self.inverse_scales[:, chosen]
        return np.column_stack([own[:, 0] - (slopes * self.centres[:, chosen]).sum(axis=1), slopes])

    def decision_values(self, fit: Array, chosen: list[int]) -> Array:
        """Return each sample's score for every row, imputing that sample's own means."""
        own = self.coefficients(fit, chosen, own_scale=True)
        slopes = own[:, 1:] * self.inverse_scales[:, chosen]
        z = self.columns[chosen]
        shifts = (slopes * self.centres[:, chosen]) @ ~np.isnan(z)
        return np.asarray(own[:, :1] + slopes @ np.nan_to_num(z) - shifts)


@kernel
def _fit_each(
    columns: Array,
    blocks: _Blocks,
    chosen: Array,
    candidates: Array,
    penalties: Array,
    space: Space,
    fits: Array,
    scores: Array,
) -> None:
    terms = len(penalties)
    for block in range(len(blocks.train)):
        for term, feature in enumerate(chosen):
            _set_term(space, term + 1, columns, feature, blocks, block)
        for place, feature in enumerate(candidates):
            _set_term(space, terms - 1, columns, feature, blocks, block)
            fit = fits[place, block]
            for at in range(0, terms * LANES, LANES):
                start = load(fit, at)
                if block:  # The candidate will move these samples much as it moved the last 16.
                    start = (
                        0.5 * start + total(load(fits[place, block - 1], at) - 0.5 * start) / LANES
                    )
                store(space.beta, at, start)
            solve(space, blocks.train[block], penalties)
            for at in range(0, terms * LANES, LANES):
                store(fit, at, load(space.beta, at))
            store(scores[place], block * LANES, 1.0 - squared_error(space, blocks.test[block]))


@inline
def _set_term(
    space: Space, term: int, columns: Array, feature: int, blocks: _Blocks, block: int
) -> None:
    centre = load(blocks.centres[block], feature * LANES)
    inverse_scale = load(blocks.inverse_scales[block], feature * LANES)
    for row, value in enumerate(columns[feature]):
        z = (value - centre) * inverse_scale * load(space.design, row * LANES)
        store(space.design[term], row * LANES, where(z == z, z, 0.0))
