"""The log-rank test, for rows of which several may belong to one patient."""

import numpy as np

from VoxelRadiomicsLib.images.grid import Array


def log_rank_z(events: Array, times: Array, patients: Array, high: Array) -> float:
    """Return the standardised excess of events among the `high` rows, or NaN if it has no variance.

    A patient's rows are not independent. The variance is therefore also estimated from each
    patient's summed score residuals (Lin and Wei), and the larger of the two is used.
    """
    event_times = np.unique(times[events > 0])
    at_risk = times >= event_times[:, None]
    has_event = (times == event_times[:, None]) & (events > 0)
    at_risk_counts = at_risk.sum(axis=1)
    event_counts = has_event.sum(axis=1)
    high_shares = at_risk[:, high].sum(axis=1) / at_risk_counts
    excess = has_event[:, high].sum() - event_counts @ high_shares
    tie_factors = (at_risk_counts - event_counts) / np.maximum(at_risk_counts - 1, 1)
    variance = np.sum(event_counts * high_shares * (1 - high_shares) * tie_factors)

    if len(np.unique(patients)) < len(patients):
        surprises = has_event - at_risk * (event_counts / at_risk_counts)[:, None]
        residuals = ((high - high_shares[:, None]) * surprises).sum(axis=0)
        variance = max(variance, np.square(np.bincount(patients, residuals)).sum())
    return float(excess / np.sqrt(variance)) if variance > 0 else np.nan
