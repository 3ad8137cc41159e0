"""The methods paragraph, written from the settings that ran. It covers IBSI's reporting items."""

from collections import Counter
from dataclasses import asdict

from VoxelRadiomicsLib import __version__
from VoxelRadiomicsLib.catalogue import family_of
from VoxelRadiomicsLib.images.deconvolving import ITERATIONS
from VoxelRadiomicsLib.models.redundancy import MAX_VIF
from VoxelRadiomicsLib.models.selection import SHORTLIST
from VoxelRadiomicsLib.settings import Settings
from VoxelRadiomicsLib.study.analysis import Analysis
from VoxelRadiomicsLib.study.fitting import search_repeats
from VoxelRadiomicsLib.study.results import Study

_INTERPOLATIONS = {"spline": "cubic B-spline", "linear": "linear", "nearest": "nearest-neighbour"}
_REFERENCES = {
    "fat": "the pooled voxels of reference fat",
    "zscore": "the ROI",
    "image": "the whole image",
}


def preparation(name: str, settings: Settings) -> str:
    """Describe how an image was corrected, resampled, resegmented and discretised."""
    ibsi = settings.conventions == "ibsi"
    unit = {"ct": " HU", "pet": " SUV"}.get(str(settings.modality), "")
    steps = []
    if settings.psf_fwhm:
        steps.append(
            f"deconvolved ({ITERATIONS} Van Cittert iterations, Gaussian PSF of "
            f"{settings.psf_fwhm:g} mm FWHM)"
        )
    if settings.bias_correction:
        steps.append("corrected for its bias field with N4")
    if settings.normalisation != "none":
        steps.append(
            f"scaled to a mean of 0 and an SD of {settings.normalised_sd:g} in "
            f"{_REFERENCES[settings.normalisation]}"
        )
    if settings.spacing == "native":
        steps.append("kept on its own grid")
    else:
        sizes = " x ".join(
            f"{size:g}" if size else "native" for size in settings.spacing_for((0, 0, 0))
        )
        grid = (
            "centred grid, mask interpolated linearly and cut at 0.5"
            if ibsi
            else "corner-aligned grid, nearest-neighbour mask, pixel type kept"
        )
        rounding = ", rounded to whole HU" * (ibsi and settings.modality == "ct")
        steps.append(
            f"resampled to {sizes} mm by {_INTERPOLATIONS[settings.interpolation]} interpolation "
            f"({grid}{rounding})"
        )
    text = f"{name} was {', then '.join(steps)}."
    text += f" The ROI was grown by {settings.margin:g} mm." * bool(settings.margin)
    if settings.range:
        text += (
            f" Voxels outside {settings.range[0]:g} to {settings.range[1]:g}{unit} were excluded."
        )
    if settings.outliers:
        text += f" Voxels over {settings.outliers:g} SDs from the ROI's mean were excluded."
    if settings.bin_width:
        own = "the ROI's minimum" if ibsi else "the multiple of that width below the ROI's minimum"
        origin = own if settings.bin_origin is None else f"{settings.bin_origin:g}{unit}"
        return (
            f"{text} Grey levels had a fixed width of {settings.bin_width:g}{unit}, from {origin}."
        )
    if settings.bin_range:
        low, high = settings.bin_range
        return (
            f"{text} There were {settings.bin_count} grey levels from {low:g} to {high:g} for all "
            "patients; "
            "that range was fixed before cross-validation, without the outcome."
        )
    return f"{text} Each ROI's range was cut into {settings.bin_count} grey levels."


def _windows(settings: Settings) -> str:
    families = ", ".join(
        f"{count} {family}" for family, count in Counter(map(family_of, settings.maps)).items()
    )
    cut = "cut by the ROI" if settings.masked else "not cut by the ROI"
    text = (
        f"{len(settings.maps)} maps ({families}) were computed in a window "
        f"{2 * settings.radius + 1} voxels wide, {cut}, "
        f"under {'IBSI' if settings.conventions == 'ibsi' else 'PyRadiomics'} conventions. "
        "GLCMs were symmetric, "
        f"unweighted and at Chebyshev distance {' and '.join(map(str, settings.distances))}; GLCM "
        "and GLRLM features "
        "were averaged over the directions (IBSI 3D averaged, ITBB); neighbourhoods had distance 1 "
        "and coarseness 0."
    )
    for name in (
        name.removeprefix("filter_") for name in settings.maps if family_of(name) == "filter"
    ):
        own = settings.all_filters[name]
        stated = {
            key: v
            for key, v in asdict(own).items()
            if v != getattr(type(own), key, None) and key != "kind"
        }
        if stated:
            text += (
                f" {name} was a {own.kind} filter "
                f"({', '.join(f'{key} {v}' for key, v in stated.items())})."
            )
    return text


def _modelling(analysis: Analysis) -> str:
    options, fitted = analysis.options, analysis.fitted[analysis.main]
    own, rows = fitted.estimator, len(fitted.x)
    text = (
        f"The model started from {len(fitted.columns)} {'fixed' if options.use else 'candidate'} "
        "features, as z-scores with missing values set to the training mean."
    )
    if fitted.dictionary:
        method = "k-means" if options.clustering == "kmeans" else "a diagonal Gaussian mixture"
        text += (
            f" Features were the frequencies of {len(fitted.dictionary.weights)} visual words, "
            f"learnt by {method} "
            "on an equal number of voxels from each training patient."
        )
    if options.time:
        return (
            f"{text} A Cox model with Breslow ties and an L1 penalty was fitted, the penalty being "
            f"chosen by {options.folds}-fold cross-validated partial likelihood."
        )
    if not options.use:
        rule = (
            "without the outcome"
            if options.literal
            else "keeping of each pair the feature more correlated with the outcome"
        )
        text += (
            " Redundant features were dropped by pairwise correlation and then until every VIF "
            f"was under {MAX_VIF:g}, {rule}, which left {len(own.candidates_)}. "
            f"Forward selection added up to {options.max_features}"
            + f", trying the {SHORTLIST} most promising at each step"
            * (len(own.candidates_) > SHORTLIST)
            + "."
        )
    choice = (
        "by hand"
        if own.choose
        else "as the fewest features, then the lowest C, within one standard error of the best"
    )
    return (
        f"{text} Class-balanced L1 logistic regression was scored by the average stratified Brier "
        "score (ASB) over "
        f"{search_repeats(options, rows, False)} x {own.assignments_.max() + 1} folds, for "
        f"{len(own.c_values)} values of C from {own.c_values[0]:g} to {own.c_values[-1]:g}. "
        f"C = {own.c_:.3g} with "
        f"{own.point_[1] + 1} features was chosen {choice}. "
        "The final coefficients are the mean over "
        f"{options.bootstraps} {'plain' if options.literal else 'stratified'} bootstrap samples."
    )


def _validation(analysis: Analysis) -> str:
    options, rows = analysis.options, len(analysis.outcome.labels)
    if analysis.validation == "nested":
        inner = (
            f" (inner search: {search_repeats(options, rows, True)} x {options.folds} folds)"
            * (not options.time)
        )
        text = (
            "Performance was estimated by repeating all these steps inside "
            f"{options.outer_repeats} x {options.folds} stratified outer folds, split by "
            f"patient{inner}."
        )
    elif analysis.validation == "external":
        text = "The frozen model was applied without refitting."
    else:
        text = (
            "The features were fixed beforehand, so cross-validated scores are optimistic if they "
            "were picked on these patients."
        )
    text += (
        f" Intervals are percentiles of the fold-averaged metric over {options.bootstraps} "
        "resamples of the patients, each scored on one repeat of the folds, with the fitted models "
        "held fixed."
    )
    if analysis.null is not None:
        text += (
            f" The permutation test repeated the search on {len(analysis.null)} shuffles of the "
            "outcome."
        )
    return f"{text} The random seed was {options.seed}."


def methods(study: Study) -> list[str]:
    """Return the paragraphs."""
    paragraphs = [f"The analysis used VoxelRadiomics {__version__} on {len(study.ids)} rows."]
    paragraphs += [
        f"{preparation(name, own)} {_windows(own)}" for name, own in study.model.images.items()
    ]
    if study.trained and study.roster:
        pooling = study.trained.options.pooling[0].replace("_", " and ")
        paragraphs.append(
            f"The saved model's pooling over the ROI was '{pooling}', leaving out undefined "
            "voxels. Shape was measured on the "
            f"marching-cubes mesh of the {next(iter(study.model.images))} mask at 1 mm (or on its "
            "own grid if finer), before any resegmentation."
        )
    if study.analysis:
        paragraphs.append(
            " ".join(
                [
                    *([_modelling(study.trained)] if study.trained else []),
                    _validation(study.analysis),
                ]
            )
        )
    return paragraphs
