"""GLCM maps: 13 matrices slide together, as one lower triangle with the directions as lanes."""

from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from VoxelRadiomicsLib.compiled.jit import Array, inline, kernel
from VoxelRadiomicsLib.compiled.lanes import (
    LANES,
    Lanes,
    add_to,
    any_lane,
    convert,
    floats,
    load,
    lookup,
    maximum,
    store,
    zeros,
)
from VoxelRadiomicsLib.features.formulas.cooccurrence import (
    COOCCURRENCE_NAMES,
    PairSums,
    cooccurrence_features,
    difference_weights,
)
from VoxelRadiomicsLib.features.formulas.maximal_correlation import (
    SINGLE_PRECISION_LIMIT,
    EigenSpace,
    eigen_space,
    maximal_correlation,
    row_start,
)
from VoxelRadiomicsLib.features.windows.directions import store_means
from VoxelRadiomicsLib.features.windows.stencil import (
    DIRECTION_COUNT,
    DIRECTIONS,
    Radii,
    Stencil,
    as_offsets,
    move_counts,
    stencil_of,
    window_places,
)
from VoxelRadiomicsLib.features.windows.tile import Histograms, Tile
from VoxelRadiomicsLib.runtime.errors import InputError


class _Marginals(NamedTuple):
    """Histograms of a window's pairs, in lanes. `by_sum` and `by_difference` are left empty."""

    by_level: Array
    by_sum: Array
    by_difference: Array
    spare: Array


def cooccurrence_maps(tile: Tile, names: Collection[str]) -> dict[str, Array]:
    """Return the GLCM features of each window, averaged over the offsets that hold a pair."""
    distances, with_mcc = tile.settings.distances, "MCC" in names
    if max(distances) > 2 * tile.settings.radius:
        raise InputError(
            f"No pair {max(distances)} voxels apart fits in a window of radius "
            f"{tile.settings.radius}."
        )
    means, directions = zip(*(_at_distance(tile, d, with_mcc) for d in distances), strict=True)
    features = means[0]
    if len(distances) > 1:
        weighted = np.nan_to_num(means) * np.array(directions)[:, None]
        with np.errstate(invalid="ignore"):
            features = weighted.sum(axis=0) / np.sum(directions, axis=0)
    maps = dict(zip(COOCCURRENCE_NAMES, features, strict=False))
    if with_mcc:
        maps["MCC"] = features[-1] + tile.region.flat_mcc
    return maps


def _at_distance(tile: Tile, distance: int, with_mcc: bool) -> tuple[Array, Array]:
    """Return each window's features, with MCC last, and its number of directions with a pair."""
    codes = np.empty((len(tile.levels), DIRECTION_COUNT), np.uint32)
    _pair_codes(tile.levels, distance * DIRECTIONS @ tile.strides, codes)
    strides, top = np.append(tile.strides * DIRECTION_COUNT, 1), tile.top_level
    features = np.empty((len(COOCCURRENCE_NAMES) + with_mcc, len(tile.corners)))
    directions = np.empty(len(tile.corners))
    _sweep(
        np.zeros(row_start(top + 1), np.int16),
        codes,
        as_offsets(_pair_stencil(tile.radii, distance), strides),
        tile.corners,
        tile.histograms,
        _Marginals(*(np.zeros(rows * LANES, np.int16) for rows in (top, 2 * top + 1, top, 1))),
        difference_weights(top),
        tile.logs,
        eigen_space(min(tile.most_levels, SINGLE_PRECISION_LIMIT), np.float32),
        eigen_space(tile.most_levels * with_mcc, np.float64),
        features,
        features[len(COOCCURRENCE_NAMES) :],
        directions,
    )
    return features, directions


@cache
def _pair_stencil(radii: Radii, distance: int) -> Stencil:
    """A voxel's code for a direction is in the window if its neighbour that way is too."""
    widths = 2 * np.array(radii) + 1
    neighbours = window_places(radii)[:, None] + distance * DIRECTIONS
    inside = ((neighbours >= 0) & (neighbours < widths)).all(axis=-1)
    return stencil_of(inside.reshape(*widths, DIRECTION_COUNT))


@kernel
def _pair_codes(levels: Array, steps: Array, codes: Array) -> None:
    for voxel in range(len(levels)):
        own = levels[np.uint64(voxel)]
        for direction in range(DIRECTION_COUNT):
            # A neighbour beyond the tile is in no window, so any voxel can stand in for it.
            other = levels[min(np.uint64(voxel + steps[direction]), np.uint64(len(levels) - 1))]
            cell = row_start(max(own, other)) + min(own, other) * LANES
            codes[np.uint64(voxel), direction] = cell + direction


@kernel
def _sweep(
    table: Array,
    codes: Array,
    stencil: Stencil,
    corners: Array,
    histograms: Histograms,
    marginals: _Marginals,
    weights: Array,
    logs: Array,
    single: EigenSpace,
    double: EigenSpace,
    features: Array,
    mcc: Array,
    directions: Array,
) -> None:
    for k in range(len(corners)):
        move_counts(table, codes, stencil, corners, k)
        levels = histograms.levels[histograms.starts[k] : histograms.starts[k + 1]]
        sums = _pair_sums(table, levels, marginals, weights, logs)
        used = sums.pairs > 0.0
        directions[k] = store_means(features, k, cooccurrence_features(sums), used)
        if len(mcc):
            if len(levels) <= SINGLE_PRECISION_LIMIT:
                value = _mcc(table, levels, marginals.by_level, sums.pairs, single)
            else:
                value = _mcc(table, levels, marginals.by_level, sums.pairs, double)
            store_means(mcc, k, (value,), used)


@inline
def _mcc(table: Array, levels: Array, by_level: Array, pairs: Lanes, space: EigenSpace) -> Lanes:
    matrix = space.matrix
    for a in range(len(levels)):
        source, target = row_start(levels[a]), row_start(a)
        for b in range(a + 1):
            cell = load(table, source + levels[b] * LANES)
            store(matrix, target + b * LANES, convert(cell, matrix.dtype))
        add_to(matrix, target + a * LANES, load(matrix, target + a * LANES))
    return convert(maximal_correlation(space, by_level, 2.0 * pairs, len(levels)), np.float64)


@inline
def _pair_sums(
    table: Array, levels: Array, marginals: _Marginals, weights: Array, logs: Array
) -> PairSums:
    largest, cell_squares, cell_logs = _scan_cells(table, levels, marginals, logs)
    entries, level_total, marginal_logs = zeros(), zeros(), zeros()
    for a in range(len(levels)):
        count = floats(marginals.by_level, a * LANES)
        entries += count
        level_total += count * levels[a]
        marginal_logs += lookup(logs, marginals.by_level, a * LANES)
    pairs = 0.5 * entries
    sum_mean = level_total / pairs
    low, high = np.int64(levels[0]), np.int64(levels[len(levels) - 1])
    deviations, sum_logs = _drain_sums(marginals.by_sum, 2 * low, 2 * high, sum_mean, logs)
    differences, difference_logs = _drain_differences(
        marginals.by_difference, high - low, weights, logs
    )
    return PairSums(
        pairs,
        lookup(logs, marginals.spare, 0),
        largest,
        cell_squares,
        cell_logs,
        marginal_logs,
        sum_mean,
        deviations,
        sum_logs,
        differences,
        difference_logs,
    )


@inline
def _scan_cells(
    table: Array, levels: Array, marginals: _Marginals, logs: Array
) -> tuple[Lanes, Lanes, Lanes]:
    """Fill the marginals, and return the largest cell and the cells' squares and logs."""
    pairs, largest = convert(0, np.int16), convert(0, np.int16)
    squares, cell_logs, diagonal_pairs = convert(0, np.int32), zeros(), pairs
    for a in range(len(levels)):
        i: Any = np.int64(levels[a])
        row = row_start(i)
        same = load(table, row + i * LANES)
        in_row = same
        for b in range(a):
            j: Any = np.int64(levels[b])
            cell = load(table, row + j * LANES)
            if any_lane(cell > 0):
                in_row += cell
                add_to(marginals.by_level, b * LANES, cell)
                add_to(marginals.by_sum, (i + j) * LANES, cell)
                add_to(marginals.by_difference, (i - j) * LANES, cell)
                largest = maximum(largest, cell)
                squares += convert(cell, np.int32) * convert(cell, np.int32)
                cell_logs += lookup(logs, table, row + j * LANES)
        # The symmetric matrix has a pair of equal levels twice in one cell.
        pairs += in_row
        diagonal_pairs += same
        store(marginals.by_level, a * LANES, in_row + same)
        add_to(marginals.by_sum, 2 * i * LANES, same)
        largest = maximum(largest, same + same)
        squares += convert(same, np.int32) * convert(same + same, np.int32)
        cell_logs += lookup(logs, table, row + i * LANES)
    store(marginals.by_difference, 0, diagonal_pairs)
    store(marginals.spare, 0, pairs)
    return (
        convert(largest, np.float64),
        2.0 * convert(squares, np.float64),
        2.0 * (cell_logs + convert(diagonal_pairs, np.float64)),
    )


@inline
def _drain_sums(
    by_sum: Array, low: Any, high: Any, mean: Lanes, logs: Array
) -> tuple[tuple[Lanes, Lanes, Lanes], Lanes]:
    second, third, fourth, count_logs = zeros(), zeros(), zeros(), zeros()
    for k in range(low, high + 1):
        if any_lane(load(by_sum, k * LANES) > 0):
            deviation = k - mean
            weighted = floats(by_sum, k * LANES) * deviation * deviation
            second += weighted
            third += weighted * deviation
            fourth += weighted * deviation * deviation
            count_logs += lookup(logs, by_sum, k * LANES)
            store(by_sum, k * LANES, 0)
    return (second, third, fourth), count_logs


@inline
def _drain_differences(
    by_difference: Array, widest: Any, weights: Array, logs: Array
) -> tuple[tuple[Lanes, ...], Lanes]:
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = count_logs = zeros()
    for k in range(widest + 1):
        if any_lane(load(by_difference, k * LANES) > 0):
            count, weight = floats(by_difference, k * LANES), weights[k]
            s0, s1, s2 = s0 + count * weight[0], s1 + count * weight[1], s2 + count * weight[2]
            s3, s4, s5 = s3 + count * weight[3], s4 + count * weight[4], s5 + count * weight[5]
            s6 = s6 + count * weight[6]
            count_logs = count_logs + lookup(logs, by_difference, k * LANES)
            store(by_difference, k * LANES, 0)
    return (s0, s1, s2, s3, s4, s5, s6), count_logs
