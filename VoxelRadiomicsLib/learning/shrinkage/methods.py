"""The shrinkage learner in the words of a paper's methods section."""

from VoxelRadiomicsLib.learning.outcomes.base import Outcome
from VoxelRadiomicsLib.learning.outcomes.continuous import Continuous
from VoxelRadiomicsLib.learning.shrinkage.calibration import LEAST_SLOPE, SLOPE_SD
from VoxelRadiomicsLib.learning.shrinkage.fitting import CLIP, FOLDS
from VoxelRadiomicsLib.learning.shrinkage.priors import (
    CORRELATION_POWER,
    EVEN_SHARE,
    SIGNAL_TO_NOISE,
)


def describe(kind: type[Outcome]) -> str:
    """Return the sentences that say how a model of some kind of outcome was fitted."""
    model = kind.words.regression
    if kind.has_intercept:
        target = "the outcome"
        target_again = "the outcome"
        calibrated = "slope and intercept were"
    else:
        target = "the null model's martingale residuals"
        target_again = "those residuals"
        calibrated = "slope was"
    sentences = [
        f"The features were converted to z-scores and clipped at ±{CLIP:g}; constant "
        "features were left out.",
        f"A ridge {model} was fitted on all of them, with a normal prior of mean 0 on each "
        "coefficient and no search for a penalty.",
        f"Of the total prior variance, {1 - EVEN_SHARE:.0%} was shared among the features in "
        f"proportion to r^{CORRELATION_POWER}, r being a feature's correlation with {target}, "
        f"and {EVEN_SHARE:.0%} evenly; the total was {SIGNAL_TO_NOISE:g} divided by the variance "
        f"of {target_again}.",
        f"The score's {calibrated} then recalibrated on held-out scores from up to {FOLDS} "
        "stratified folds of the training patients, in each of which the correlations and the "
        f"regression were recomputed; the slope had a normal prior of mean 0 and SD {SLOPE_SD:g}, "
        f"and a floor of {LEAST_SLOPE:g}.",
    ]
    if kind is Continuous:
        sentences.append("The outcome was taken as z-scores, with a residual variance of 1.")
    return " ".join(sentences)
