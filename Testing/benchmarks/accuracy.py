"""The default learner beside ridge and a random forest, on real tables and on the sarcomas' maps.

This takes about ten minutes. A forest has no map, so its cells for maps are empty. The default
learner's constants were chosen on these data, so its figures are somewhat optimistic.
"""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from Testing.benchmarks.sarcoma_voxels import sarcoma_cohort, sarcoma_voxels
from Testing.support import DATA
from VoxelRadiomicsLib.config.colours import STABLE_AGREEMENT
from VoxelRadiomicsLib.config.study_options import StudyOptions
from VoxelRadiomicsLib.learning.analysis import analyse
from VoxelRadiomicsLib.learning.candidates import Candidates
from VoxelRadiomicsLib.learning.judging import judge
from VoxelRadiomicsLib.learning.linear import LinearFit
from VoxelRadiomicsLib.learning.outcomes import Binary
from VoxelRadiomicsLib.learning.shrinkage.estimators import ShrinkageClassifier, ShrinkageCox
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.runtime.progress import silent
from VoxelRadiomicsLib.runtime.workers import Workers

HEADERS = "Measure", "Shrinkage", "Ridge", "Random forest"

HARMFUL_SKILL = -0.02
CAUSES = (
    "PET_firstorder_Mean_mean",
    "PET_firstorder_Skewness_mean",
    "PET_glcm_JointEntropy_mean",
    "CT_firstorder_Median_mean",
    "CT_firstorder_Entropy_mean",
    "CT_glcm_Correlation_mean",
)
CAUSE_LOG_ODDS_PER_SD = 2.5
DRAWS_PER_CAUSE = 8
SHUFFLES = 40


def ridge():
    """Keeping every principal component is a rotation, which changes nothing but the speed."""
    regression = LogisticRegressionCV(
        Cs=np.logspace(-5, 1, 13), cv=5, scoring="neg_log_loss", solver="newton-cholesky"
    )
    return make_pipeline(StandardScaler(), PCA(svd_solver="full"), regression)


def forest():
    return RandomForestClassifier(n_estimators=150, random_state=0)


def fit_ours(x, labels):
    return ShrinkageClassifier().fit(x, labels).linear_


def fit_ridge(x, labels):
    scaler, rotation, regression = ridge().fit(x, labels)
    return LinearFit(
        columns=np.arange(x.shape[1]),
        centres=scaler.mean_,
        scales=scaler.scale_,
        coefficients=regression.coef_[0] @ rotation.components_,
    )


CLASSIFIERS = ShrinkageClassifier, ridge, forest
LINEAR_LEARNERS = fit_ours, fit_ridge


def row(title, values, style=".3f"):
    cells = [format(value, style) for value in values]
    empty = [""] * (len(CLASSIFIERS) - len(cells))
    return title, *cells, *empty


def splits(labels, repeats):
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=1)
    return folds.split(labels, labels)


def auc_and_skill(classifier, x, labels, repeats):
    """Return the mean AUC of the folds, and the Brier skill over all held-out rows."""
    aucs, errors = [], []
    for train, test in splits(labels, repeats):
        probabilities = classifier().fit(x[train], labels[train]).predict_proba(x[test])[:, 1]
        aucs.append(roc_auc_score(labels[test], probabilities))
        errors.extend(probabilities - labels[test])
    return np.mean(aucs), 1 - np.mean(np.square(errors)) / labels.var()


def tables():
    found = []
    for name in pd.read_csv(DATA / "radmlbench/index.csv").table:
        table = pd.read_csv(DATA / f"radmlbench/{name}.csv.gz")
        x = table.drop(columns=["ID", "Target"]).to_numpy(float)
        labels = table.Target.to_numpy(int)
        found.append([auc_and_skill(each, x, labels, repeats=2) for each in CLASSIFIERS])
    aucs, skills = np.moveaxis(found, -1, 0)
    yield row(f"Mean AUC, {len(found)} radMLBench tables", aucs.mean(axis=0))
    yield row("Mean Brier skill", skills.mean(axis=0))
    yield row(f"Tables with skill under {HARMFUL_SKILL}", (skills < HARMFUL_SKILL).sum(axis=0), "d")
    # Tables are the units: the folds of one table share their patients.
    leads = aucs[:, :1] - aucs[:, 1:]
    errors = leads.std(axis=0, ddof=1) / np.sqrt(len(leads))
    cells = map("{:+.3f} ({:.3f})".format, leads.mean(axis=0), errors)
    yield "Shrinkage's lead in AUC (standard error)", "", *cells


def lung_metastasis():
    return sarcoma_cohort().lung_mets.to_numpy()


def sarcoma():
    x, labels = sarcoma_voxels().pooled, lung_metastasis()
    found = [auc_and_skill(each, x, labels, repeats=10) for each in CLASSIFIERS]
    aucs, skills = np.transpose(found)
    yield row("Sarcoma, lung metastasis: AUC", aucs)
    yield row("Its Brier skill", skills)


def correlations(first, second):
    """Return Pearson's r between two maps, inside each tumour."""
    first = first - first.mean(axis=1, keepdims=True)
    second = second - second.mean(axis=1, keepdims=True)
    return np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))


def agreement(learner):
    """Return the median r between the maps of models fitted on different 80% of the patients."""
    voxels, labels = sarcoma_voxels(), lung_metastasis()
    fits = [learner(voxels.pooled[train], labels[train]) for train, _ in splits(labels, repeats=4)]
    pairs = combinations(map(voxels.evidence, fits), 2)
    return np.median([correlations(*pair) for pair in pairs])


def localisation(learner):
    """Return r between the map and that of the outcome's true cause, by study and tumour."""
    voxels = sarcoma_voxels()
    found = []
    for column in map(voxels.names.index, CAUSES):
        cause = voxels.pooled[:, column]
        risks = expit(CAUSE_LOG_ODDS_PER_SD * (cause - np.median(cause)) / cause.std())
        for seed in range(DRAWS_PER_CAUSE):
            labels = (np.random.default_rng(seed).random(len(risks)) < risks).astype(int)
            evidence = voxels.evidence(learner(voxels.pooled, labels))
            found.append(correlations(evidence, voxels.deviations[:, :, column]))
    return np.array(found)


def maps():
    yield row("Agreement of maps from different 80% subsets", map(agreement, LINEAR_LEARNERS))
    found = np.array([localisation(learner) for learner in LINEAR_LEARNERS])
    yield row("Localisation of a known cause, median tumour", np.median(found, axis=2).mean(axis=1))
    yield row("The same, mean over tumours", found.mean(axis=(1, 2)))


def study_of(labels):
    """Return whether a default study is said to beat chance, and its share of stable voxels."""
    voxels = sarcoma_voxels()
    columns = {
        Column("mean" if is_mapped else "shape", name): values
        for name, is_mapped, values in zip(
            voxels.names, voxels.is_mapped, voxels.pooled.T, strict=True
        )
    }
    outcome = Binary(labels=labels, groups=np.arange(len(labels)))
    with Workers(1, None, silent) as workers:
        options = StudyOptions(outcome="y", threads=1)
        analysis = analyse(Candidates("radiomics", columns), outcome, options, workers)
    fitted = analysis.fitted["radiomics"]
    z = voxels.z_maps(fitted.linear)
    signs = np.sign(fitted.linear.intercept + z @ fitted.linear.coefficients)
    evidence = z @ fitted.refitted.coefficients.T + fitted.refitted.shifts
    agreement = (np.sign(evidence) == signs[..., None]).mean(axis=2)
    return judge(analysis).beats_chance, np.mean(agreement >= STABLE_AGREEMENT)


def stability():
    labels = lung_metastasis()
    generators = map(np.random.default_rng, range(SHUFFLES))
    claims, shares = np.transpose([study_of(random.permutation(labels)) for random in generators])
    percentage = partial(row, style=".1%")
    yield percentage("Stable voxels, true labels", [study_of(labels)[1]])
    yield percentage(f"Stable voxels, mean of {SHUFFLES} shuffles", [np.mean(shares)])
    yield percentage("Stable voxels, worst shuffle", [np.max(shares)])
    yield row(f"Of those {SHUFFLES}, said to beat chance", [int(claims.sum())], "d")


def c_index(x, events, times):
    y = np.column_stack([events, times])
    scores = []
    for train, test in splits(events, repeats=10):
        scores.append(ShrinkageCox().fit(x[train], y[train]).score(x[test], y[test]))
    return np.mean(scores)


def survival():
    cohort = sarcoma_cohort()
    for title, event, time in (
        ("recurrence", "dfs_event", "dfs_days"),
        ("death", "os_event", "os_days"),
        ("lung metastasis", "lung_mets", "lung_mets_days"),
    ):
        found = c_index(sarcoma_voxels().pooled, cohort[event], cohort[time])
        yield row(f"Sarcoma, {title}: C-index", [found])
    table = pd.read_csv(DATA / "head_neck/features_survival.csv")
    x = table.loc[:, "10Percentile":].to_numpy()
    found = c_index(x, table.event_overall_survival, table.overall_survival_in_days)
    yield row("Head and neck, death: C-index", [found])


PARTS = tables, sarcoma, maps, stability, survival
