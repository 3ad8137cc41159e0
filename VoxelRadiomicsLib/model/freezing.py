"""From a fitted score to a model that can score new patients."""

from collections.abc import Mapping

import numpy as np

from VoxelRadiomicsLib.learning.results import Analysis, Fitted
from VoxelRadiomicsLib.measuring.channels import Channels
from VoxelRadiomicsLib.model.model import Model
from VoxelRadiomicsLib.model.terms import Term

_BAG_DECIMALS = 5


def freeze(
    analysis: Analysis, name: str, channels: Channels, categories: Mapping[str, list[str]]
) -> Model:
    """Return one of the fitted models with all that it needs, and no patient's row."""
    fitted = analysis.fitted[name]
    linear = fitted.linear
    terms = _terms(fitted)
    headers = {term.column.feature for term in terms}
    return Model(
        outcome=str(analysis.options.outcome),
        outcome_type=type(analysis.outcome),
        positive=analysis.options.positive or "1",
        intercept=float(linear.intercept),
        offset=float(linear.offset),
        terms=terms,
        channels=channels,
        categories={header: levels for header, levels in categories.items() if header in headers},
        bag=None if linear.bag is None else linear.bag.round(_BAG_DECIMALS),
        dictionary=fitted.inputs.dictionary,
        risk_cut=analysis.outcome.cut_of(fitted.values),
    )


def freeze_all(
    analysis: Analysis, channels: Channels, categories: Mapping[str, list[str]]
) -> tuple[Model, dict[str, Model]]:
    """Return the saved model, and the others by name."""
    models = {name: freeze(analysis, name, channels, categories) for name in analysis.fitted}
    return models.pop(analysis.saved), models


def _terms(fitted: Fitted) -> tuple[Term, ...]:
    linear = fitted.linear
    terms = []
    for place, column in enumerate(linear.columns):
        values = fitted.inputs.x[:, column]
        bagged = None if linear.bag is None else linear.bag[:, place + 1]
        term = Term(
            column=fitted.inputs.columns[column],
            coefficient=float(linear.coefficients[place]),
            centre=float(linear.centres[place]),
            scale=float(linear.scales[place]),
            lowest=float(np.nanmin(values)),
            highest=float(np.nanmax(values)),
            sd=None if bagged is None else float(bagged.std(ddof=1)),
            nonzero_share=None if bagged is None else float(np.mean(bagged != 0)),
        )
        terms.append(term)
    return tuple(terms)
