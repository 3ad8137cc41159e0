"""The methods section, written from what ran."""

from VoxelRadiomicsLib.config.colours import STABLE_AGREEMENT
from VoxelRadiomicsLib.learning.results import Analysis
from VoxelRadiomicsLib.report.image_methods import preparation, windows
from VoxelRadiomicsLib.report.study import Study
from VoxelRadiomicsLib.runtime.version import __version__

_CLUSTERINGS = {"kmeans": "k-means", "gmm": "a diagonal Gaussian mixture"}


def methods(study: Study) -> list[str]:
    """Return the paragraphs."""
    paragraphs = [f"The analysis used VoxelRadiomics {__version__} on {len(study.ids)} rows."]
    for name, settings in study.model.images.items():
        paragraphs.append(f"{preparation(name, settings)} {windows(settings)}")
    if study.trained and study.roster:
        pooling = study.trained.options.pooling[0].replace("_", " and ")
        paragraphs.append(
            f"The saved model's pooling over the ROI was '{pooling}', leaving out undefined "
            f"voxels. Shape was measured on the marching-cubes mesh of the "
            f"{study.model.channels.lead} mask at 1 mm (or on its own grid if finer), before any "
            "resegmentation."
        )
    if study.trained:
        paragraphs.append(_modelling(study.trained))
    if study.analysis:
        paragraphs.append(_validation(study.analysis))
    return paragraphs


def _modelling(analysis: Analysis) -> str:
    options = analysis.options
    fitted = analysis.fitted[analysis.saved]
    status = "fixed" if options.use else "candidate"
    sentences = [
        f"The model started from {len(fitted.inputs.columns)} {status} features, as z-scores with "
        "missing values set to the training mean."
    ]
    if dictionary := fitted.inputs.dictionary:
        sentences.append(
            f"Features were the frequencies of {len(dictionary.weights)} visual words, learnt by "
            f"{_CLUSTERINGS[options.clustering]} on an equal number of voxels from each training "
            "patient."
        )
    sentences.append(fitted.diagnostics.methods)
    if fitted.refitted:
        kept = ", with the dictionary held fixed" if dictionary else ""
        sentences.append(
            f"This fitting was repeated on {options.refits} stratified bootstrap samples of the "
            f"patients{kept}. A patient's interval spans the middle 95% of those refits' scores, "
            f"and a voxel is stable where {STABLE_AGREEMENT:.1%} of them agree on its sign."
        )
    return " ".join(sentences)


def _validation(analysis: Analysis) -> str:
    options = analysis.options
    sentences = [
        _design(analysis),
        f"Intervals are percentiles of the fold-averaged metric over {options.bootstraps} "
        "resamples of the patients, each scored on one repeat of the folds, with the fitted models "
        "held fixed.",
    ]
    if permutations := analysis.permutations:
        sentences.append(
            f"The permutation test repeated {permutations.test.repeated} on "
            f"{len(permutations.null)} shuffles of the outcome."
        )
    sentences.append(f"The random seed was {options.seed}.")
    return " ".join(sentences)


def _design(analysis: Analysis) -> str:
    options = analysis.options
    if analysis.headline == "external":
        return "The frozen model was applied without refitting."
    if analysis.headline == "selection":
        return (
            "The features were fixed beforehand, so cross-validated scores are optimistic if they "
            "were picked on these patients."
        )
    in_folds = analysis.fitted[analysis.saved].diagnostics.methods_in_folds
    details = f" ({in_folds})" if in_folds else ""
    return (
        f"Performance was estimated by repeating all these steps inside {options.outer_repeats} x "
        f"{options.folds} stratified outer folds, split by patient{details}."
    )
