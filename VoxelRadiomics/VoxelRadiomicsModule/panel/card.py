"""One patient's prediction in large type, with whose it is, its interval and the verdict."""

from typing import Any

from slicer.i18n import tr as _

from VoxelRadiomicsModule.panel.widgets import asToolTip, loadForm, setNote
from VoxelRadiomicsModule.scene.results import Result
from VoxelRadiomicsModule.services.models import summaryIn
from VoxelRadiomicsModule.worker.messages import Summary

_BOLD = "font-weight: bold"


def verdictInFull(summary: Summary) -> str:
    """Return the verdict with the evidence for each answer."""
    if summary.verdict is None:
        return _("This model's file holds no verdict, so its maps may show noise.")
    return "\n".join([summary.verdict.headline, *summary.verdict.findings])


def _probabilityText(probability: float) -> str:
    """No model here can justify a flat 0 or 1."""
    if probability < 0.005:
        return "<0.01"
    return ">0.99" if probability >= 0.995 else f"{probability:.2f}"


class Card:
    def __init__(self, holder: Any, name: str) -> None:
        self._widget, self._ui = loadForm("Card")
        self._widget.objectName = name
        holder.layout().addWidget(self._widget)

    def show(self, result: Result | None, warning: str) -> None:
        """Show a prediction. With a warning that it is not the present one, it is greyed."""
        ui = self._ui
        self._widget.visible = bool(result)
        if result is None:
            return
        summary = summaryIn(result)
        if summary.predicted is not None:
            offset = summary.predicted - summary.decision_value
            ui.probability.text = f"{summary.predicted:.3g}"
            lines = [_("Predicted {outcome}").format(outcome=summary.outcome)]
            ends = [f"{end + offset:.3g}" for end in summary.score_interval or ()]
        elif summary.probability is None:
            ui.probability.text = f"{summary.decision_value:+.2f}"
            lines = [
                _("{score} for {outcome}").format(score=summary.score, outcome=summary.outcome)
            ]
            ends = [f"{end:+.2f}" for end in summary.score_interval or ()]
        else:
            ui.probability.text = _probabilityText(summary.probability)
            lines = [_("Probability of {outcome}").format(outcome=summary.outcome)]
            ends = [_probabilityText(end) for end in summary.probability_interval or ()]
        lines[0] += f": {result.facts.case}"
        if ends:
            lines.append(_("95% interval {0} to {1}").format(*ends))
        for time, chance in summary.survival.items():
            lines.append(_("Free of it at {0}: {1}").format(time, _probabilityText(chance)))
        ui.caption.text = "\n".join(lines)
        verdict = summary.verdict
        ui.verdict.text = verdict.headline if verdict else verdictInFull(summary)
        ui.verdict.toolTip = asToolTip(verdictInFull(summary))
        ui.verdict.styleSheet = _BOLD if verdict and verdict.maps_show_noise else ""
        setNote(ui.warning, warning or "".join(summary.warnings[:1]))
        isMild = not warning and summary.grade == "outside"
        ui.warning.styleSheet = "" if isMild else _BOLD
        ui.warning.toolTip = asToolTip("\n".join(summary.warnings))
        for label in (ui.probability, ui.caption, ui.verdict):
            label.enabled = not warning
