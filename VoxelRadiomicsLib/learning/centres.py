"""Leaving one centre out: each centre's own score, and whether their mean can be trusted."""

import numpy as np
import pandas as pd

from VoxelRadiomicsLib.images.grid import Array
from VoxelRadiomicsLib.learning.held_out import HeldOut
from VoxelRadiomicsLib.learning.metrics import Score
from VoxelRadiomicsLib.learning.outcomes.base import Outcome

LEAST_SHARE_SCORED = 0.5
"""With fewer of the patients in centres that can be scored, no overall score is given."""


def centre_table(
    names: Array, held_out: HeldOut, outcome: Outcome, resamples: Array
) -> pd.DataFrame:
    """Return centres.csv. A centre with no pair of patients to compare has no score."""
    rows = []
    for name, mask, values in zip(names, held_out.masks, held_out.values, strict=True):
        own = outcome.rows(mask)
        replicates = own.ranking(values[mask], resamples[:, mask])
        score = Score(float(own.ranking(values[mask])[0]), np.nan, replicates)
        low, high = score.interval
        rows.append(
            {
                "centre": str(name),
                "patients": own.patients,
                "cases": int(outcome.strata[mask].sum()),
                "pairs": int(own.pairs(np.ones((1, len(own))))[0]),
                outcome.ranking_metric: score.value,
                "low": low,
                "high": high,
            }
        )
    return pd.DataFrame(rows)


def is_representative(table: pd.DataFrame) -> bool:
    """Tell whether enough of the patients are in centres that could be scored."""
    scored = table.patients[table.pairs > 0].sum()
    return bool(scored >= LEAST_SHARE_SCORED * table.patients.sum())
