"""report.html of a study, or of a frozen model's predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from VoxelRadiomicsLib.models.outcome import METRIC_NAMES
from VoxelRadiomicsLib.progress import Progress
from VoxelRadiomicsLib.report import performance, structure
from VoxelRadiomicsLib.report.gallery import gallery, word_card
from VoxelRadiomicsLib.report.methods import methods
from VoxelRadiomicsLib.report.page import Files, render
from VoxelRadiomicsLib.study.results import Study


def study_report(study: Study, progress: Progress) -> Files:
    """Yield the figures' files and the page."""
    analysis, predictions = study.analysis, study.predictions
    context: dict[str, Any] = {
        "study": study,
        "model": study.model,
        "analysis": analysis,
        "trained": study.trained,
        "terms": study.terms().to_dict("records"),
        "predictions": predictions.to_dict("records"),
        "status": study.roster.status().to_dict("records") if study.roster else [],
        "methods": methods(study),
        "most_correlated": structure.MOST_CORRELATED,
    }
    if analysis:
        metric = analysis.outcome.ranking_metric
        leads = {
            (row.validation, row.reference): row for row in analysis.comparisons().itertuples()
        }
        context |= {
            "metric": metric,
            "metric_name": METRIC_NAMES[metric],
            "leads": leads,
        }
    return render("study.html", _drawings(study, predictions), progress, **context)


def _drawings(study: Study, predictions: Any) -> dict[str, Callable[[], Figure]]:
    drawings: dict[str, Callable[[], Figure]] = {}
    analysis, model = study.analysis, study.model
    if analysis:
        labels = analysis.outcome.labels
        drawings["intervals"] = partial(performance.intervals, analysis)
        if model.is_survival:
            high = (
                predictions["held_out_high_risk" if study.trained else "high_risk"].to_numpy() > 0
            )
            drawings["kaplan_meier"] = partial(performance.kaplan_meier, analysis, high)
        else:
            risks = predictions[
                "held_out_probability" if study.trained else "probability"
            ].to_numpy()
            drawings["roc"] = partial(performance.roc, analysis)
            drawings["calibration"] = partial(performance.calibration, risks, labels)
            drawings["decision_curve"] = partial(performance.decision_curve, risks, labels)
    if trained := study.trained:
        fitted = trained.fitted[trained.main]
        drawings["correlations"] = partial(structure.correlations, fitted)
        if not model.is_survival:
            drawings["out_of_bag"] = partial(performance.out_of_bag, trained)
            drawings["search"] = partial(structure.search_grid, fitted)
        if trained.null is not None:
            drawings["permutations"] = partial(performance.permutations, trained)
        if "words" in trained.options.pooling and trained.options.word_sweep:
            drawings["word_sweep"] = partial(performance.word_sweep, trained)
        if study.surrogate:
            drawings["surrogate"] = partial(
                performance.fidelity, study.surrogate, trained.outcome.labels
            )
    if study.gap:
        drawings["gap"] = partial(structure.gap_curve, study.gap)
    if any(0 in found.sections for found in study.mapped.values()):
        drawings["gallery"] = partial(gallery, study)
    for term in sorted(model.terms, key=lambda term: -abs(term.coefficient)):
        for row, found in study.mapped.items() if term.column.kind == "word" else ():
            if section := found.sections.get(int(term.column.feature)):
                drawings[f"card_{term.column.name}"] = partial(
                    word_card, model, term, section, study.ids[row]
                )
    return drawings
