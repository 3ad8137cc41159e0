"""From a model's scores to its verdict."""

from VoxelRadiomicsLib.learning.metrics import CHANCE, Score
from VoxelRadiomicsLib.learning.results import Analysis
from VoxelRadiomicsLib.learning.verdict import NOISE, Answer, Finding, Verdict

SIGNIFICANT_P = 0.05


def judge(analysis: Analysis) -> Verdict:
    """Return the verdict on the saved model, from its least optimistic validation."""
    chance = _against_chance(analysis)
    prevalence = _against_prevalence(analysis)
    baseline = _against_baseline(analysis)
    sentences = []
    if chance.answer == "yes":
        sentences.append("This model beats chance.")
        if prevalence and prevalence.answer != "yes":
            sentences.append("Its probabilities are not shown to beat the prevalence.")
        if baseline:
            verb = "beats" if baseline.answer == "yes" else "is not shown to beat"
            sentences.append(f"It {verb} {_best_baseline(analysis)}, the best simple baseline.")
    elif analysis.headline == "external":
        sentences.append("In these patients, this model is not shown to beat chance.")
        sentences.append("Treat its maps as noise until it is.")
    else:
        sentences.append(f"This model does not beat chance. {NOISE}")
    if analysis.headline == "selection":
        sentences.append("All this is optimistic if its features were picked on these patients.")
    findings = tuple(own for own in (chance, prevalence, baseline) if own)
    return Verdict(" ".join(sentences), findings)


def _answer(lead: Score) -> Answer:
    """Judge a paired lead, which is better when positive."""
    low, _ = lead.interval
    if low > 0:
        return "yes"
    return "not shown" if lead.value > 0 else "no"


def _with_interval(score: Score, style: str) -> str:
    low, high = score.interval
    return f"{score.value:{style}} (95% interval {low:{style}} to {high:{style}})"


def _against_chance(analysis: Analysis) -> Finding:
    score = analysis.ranking(analysis.saved)
    evidence = f"{analysis.outcome.words.ranking_metric} {_with_interval(score, '.2f')}"
    permutations = analysis.permutations
    # Too few shuffles could never give a significant p-value.
    if permutations and permutations.lowest_p_value < SIGNIFICANT_P:
        is_better = permutations.p_value < SIGNIFICANT_P and score.value > CHANCE
        evidence += f"; permutation p = {permutations.p_value:.3g}."
    else:
        low, _ = score.interval
        is_better = low > CHANCE
        evidence += f", where chance is {CHANCE}."
    return Finding("chance", "Does it beat chance?", "yes" if is_better else "no", evidence)


def _against_prevalence(analysis: Analysis) -> Finding | None:
    without_model = analysis.without_model.get("brier")
    if without_model is None:
        return None
    brier = analysis.scores[analysis.headline][analysis.saved]["brier"]
    gain = without_model.minus(brier)
    evidence = (
        f"Its Brier score is {brier.value:.3f} against {without_model.value:.3f}, "
        f"a gain of {_with_interval(gain, '+.3f')}."
    )
    return Finding("prevalence", "Does it beat the prevalence?", _answer(gain), evidence)


def _best_baseline(analysis: Analysis) -> str:
    return max(analysis.baselines, key=lambda name: analysis.ranking(name).value)


def _against_baseline(analysis: Analysis) -> Finding | None:
    if not analysis.baselines:
        return None
    name = _best_baseline(analysis)
    lead = analysis.lead_over(name)
    evidence = (
        f"{name} has {analysis.outcome.words.ranking_metric} {analysis.ranking(name).value:.2f}; "
        f"the model's lead is {_with_interval(lead, '+.2f')}."
    )
    return Finding("baseline", "Does it beat the best simple baseline?", _answer(lead), evidence)
