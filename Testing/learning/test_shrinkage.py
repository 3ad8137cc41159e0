"""The shrinkage learner against other solvers, against known truths, and on awkward tables."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils import estimator_checks
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

from VoxelRadiomicsLib.learning import outcomes
from VoxelRadiomicsLib.learning import ridge as solver
from VoxelRadiomicsLib.learning.losses import CoxLoss, LogisticLoss
from VoxelRadiomicsLib.learning.shrinkage import calibration, fitting, priors
from VoxelRadiomicsLib.learning.shrinkage.estimators import ShrinkageClassifier, ShrinkageCox
from VoxelRadiomicsLib.learning.shrinkage.fitting import expected_seconds, fit_binary, fit_survival
from VoxelRadiomicsLib.learning.shrinkage.methods import describe
from VoxelRadiomicsLib.runtime.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")


class Binary(NamedTuple):
    labels: np.ndarray

    @classmethod
    def drawn(cls, truth, random):
        return cls((random.random(len(truth)) < expit(truth - 0.7)).astype(int))

    @classmethod
    def of(cls, positive):
        return cls(positive.astype(int))

    def loss(self):
        return LogisticLoss(self.labels)

    def fit(self, x, groups=None, seed=0):
        return fit_binary(x, self.labels, groups, seed)

    def reference(self, z, variances, rows):
        """Return scikit-learn's coefficients of a ridge on some of the rows."""
        # Columns scaled by their prior SDs need only one penalty. The prevalence's log-odds are the
        # centre of the intercept's prior, which scikit-learn cannot take, so tests balance them.
        assert self.labels.mean() == 0.5
        design = np.column_stack([z, np.ones(len(z))])
        design *= np.sqrt([*variances, solver.INTERCEPT_VARIANCE])
        model = LogisticRegression(C=1, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
        model.fit(design[rows], self.labels[rows])
        return model.coef_[0, :-1] * np.sqrt(variances)


class Survival(NamedTuple):
    events: np.ndarray
    times: np.ndarray

    @classmethod
    def drawn(cls, truth, random):
        times = random.exponential(np.exp(-truth))
        censoring = random.exponential(2, len(truth))
        return cls((times < censoring).astype(int), np.minimum(times, censoring))

    @classmethod
    def of(cls, positive):
        return cls(positive.astype(int), np.where(positive, 1.0, 2.0))

    def loss(self):
        return CoxLoss(self.events, self.times)

    def fit(self, x, groups=None, seed=0):
        return fit_survival(x, self.events, self.times, groups, seed)

    def target(self):
        return Surv.from_arrays(self.events, self.times)

    def reference(self, z, variances, rows):
        """Return scikit-survival's coefficients of a ridge on some of the rows."""
        model = CoxPHSurvivalAnalysis(alpha=1 / variances, ties="breslow", tol=1e-14)
        return model.fit(z[rows], self.target()[rows]).coef_


both_kinds = pytest.mark.parametrize("kind", [Binary, Survival])


def rows_of(outcome, rows):
    return type(outcome)(*(column[rows] for column in outcome))


def cohort(kind, rows=80, columns=12, seed=0):
    """Return correlated columns, and an outcome that the first of them causes."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(rows, 1))
    return x, kind.drawn(2 * x[:, 0], random)


def reference_cohort(kind, rows, columns):
    """As `cohort`, with classes of one size or with many tied times."""
    x, outcome = cohort(kind, rows, columns)
    if kind is Survival:
        return x, Survival(outcome.events, np.ceil(outcome.times * 5))
    noisy = 2 * x[:, 0] + np.random.default_rng(1).logistic(size=rows)
    return x, Binary.of(noisy > np.median(noisy))


@pytest.fixture
def exact_solver(monkeypatch):
    """Solve so closely that differences beyond 1e-5 cannot be the solver's."""
    monkeypatch.setattr(solver, "TOLERANCE", 1e-15)


@both_kinds
@pytest.mark.parametrize(("rows", "columns"), [(120, 8), (40, 90), (1300, 200)])
def test_each_subsets_ridge_is_an_independent_solvers(kind, rows, columns):
    z, outcome = reference_cohort(kind, rows, columns)
    random = np.random.default_rng(2)
    included = random.random((2, rows)) < [[1.0], [0.7]]
    variances = 10 ** random.uniform(-3, 0, (2, columns))
    fits = solver.fit_ridge(z, outcome.loss(), included.astype(float), variances)
    for found, own_rows, own_variances in zip(fits.coefficients, included, variances, strict=True):
        error = found - outcome.reference(z, own_variances, own_rows)
        # An objective within the tolerance of its minimum implies this bound.
        assert np.sum(error**2 / own_variances) / 2 < solver.TOLERANCE * rows


@both_kinds
def test_a_loss_has_the_slope_and_curvature_of_its_values(kind):
    _, outcome = reference_cohort(kind, 60, 1)
    random = np.random.default_rng(3)
    scores, change = random.normal(size=(2, 4, 60))
    included = (random.random((4, 60)) < 0.7).astype(float)
    step = 1e-4
    before, here, after = (
        outcome.loss().expand(scores + sign * step * change, included) for sign in (-1, 0, 1)
    )
    slopes = (after.values - before.values) / (2 * step)
    curvatures = (after.values - 2 * here.values + before.values) / step**2
    assert -np.vecdot(here.residuals, change) == pytest.approx(slopes, rel=step)
    assert here.curvature_along(change) == pytest.approx(curvatures, rel=step)


def null_residuals_of(outcome):
    """Return observed less expected: the prevalence, or Nelson and Aalen's cumulative hazard."""
    if isinstance(outcome, Binary):
        return outcome.labels - outcome.labels.mean()
    events, times = outcome
    at_risk = (times[None, :] >= times[:, None]).sum(axis=1)
    return events - (times[None, :] <= times[:, None]) @ (events / at_risk)


@both_kinds
@pytest.mark.usefixtures("exact_solver")
def test_the_whole_learner_is_what_its_methods_text_says(kind, monkeypatch):
    x, outcome = reference_cohort(kind, 60, 15)
    x[:, 1] = np.exp(2 * x[:, 1])
    x[::7, 2] = np.nan
    folds = np.arange(60) % 10
    monkeypatch.setattr(fitting, "stratified_folds", lambda *_: folds[None])
    z = np.nan_to_num((x - np.nanmean(x, axis=0)) / np.nanstd(x, axis=0)).clip(-2.5, 2.5)

    def ridge(rows):
        residuals = null_residuals_of(rows_of(outcome, rows))
        strengths = np.corrcoef(residuals, z[rows].T)[0, 1:] ** 4
        shares = 0.95 * strengths / strengths.sum() + 0.05 / 15
        return outcome.reference(z, shares * 1.5 / null_residuals_of(outcome).var(), rows)

    held_out = np.zeros(60)
    for fold in range(10):
        train = folds != fold
        held_out[~train] = (z[~train] - z[train].mean(axis=0)) @ ridge(train)
    everyone = np.ones(60, bool)
    slope = outcome.reference(held_out[:, None], np.array([0.5**2]), everyone)
    assert slope > calibration.LEAST_SLOPE
    assert outcome.fit(x).coefficients == pytest.approx(slope * ridge(everyone), abs=1e-5)


@both_kinds
def test_the_score_is_a_sum_of_clipped_terms(kind):
    x, outcome = cohort(kind)
    x[:, 3] = 7.0
    x[:, 4] = np.nan
    x[0, 1] = np.nan
    x[1, 0] = 1000
    fit = outcome.fit(x)
    assert fit.columns.tolist() == [0, 1, 2, *range(5, 12)]
    z = np.nan_to_num((x[:, fit.columns] - fit.centres) / fit.scales)
    assert fit.score(x) == pytest.approx(fit.intercept + z.clip(-2.5, 2.5) @ fit.coefficients)
    if kind is Binary:
        assert fit.offset == pytest.approx(logit(outcome.labels.mean()))
    else:
        assert (fit.intercept, fit.offset) == (0, 0)


@both_kinds
def test_a_large_cohort_gives_the_true_coefficients(kind):
    random = np.random.default_rng(4)
    rows = 20_000
    x = random.uniform(-1, 1, (rows, 4)) * np.sqrt(3)
    truth = np.array([1.0, -0.5, 0.2, 0.0])
    fit = kind.drawn(x @ truth, random).fit(x)
    # A row gives information of at least 0.1 about a coefficient.
    standard_error = 1 / np.sqrt(0.1 * rows)
    assert fit.coefficients / fit.scales == pytest.approx(truth, abs=3 * standard_error)
    if kind is Binary:
        assert fit.intercept + fit.offset == pytest.approx(-0.7, abs=3 * standard_error)


@both_kinds
def test_a_wide_table_is_calibrated_on_new_patients(kind):
    """Calibration slopes of 0.8 to 1.25 are what prediction models are commonly asked for."""
    slopes = []
    for seed in range(8):
        x, outcome = cohort(kind, 1200, 300, seed)
        fit = rows_of(outcome, slice(200)).fit(x[:200])
        scores = fit.score(x[200:])[:, None]
        new = rows_of(outcome, slice(200, None))
        if kind is Binary:
            slopes.append(LogisticRegression(C=1e6).fit(scores, new.labels).coef_.item())
        else:
            slopes.append(CoxPHSurvivalAnalysis().fit(scores, new.target()).coef_.item())
    assert 0.8 < np.mean(slopes) < 1.25


@both_kinds
def test_a_column_that_matters_only_beside_another_enters(kind):
    random = np.random.default_rng(5)
    cause, nuisance = random.normal(size=(2, 2000))
    x = np.column_stack([cause + nuisance, nuisance])
    fit = kind.drawn(cause, random).fit(x)
    assert np.corrcoef(fit.score(x), cause)[0, 1] > 0.95


def test_one_cause_is_found_among_many_columns_of_noise():
    x, outcome = cohort(Binary, 2060, 168)
    fit = rows_of(outcome, slice(60)).fit(x[:60])
    assert fit.coefficients.argmax() == 0
    ridge = LogisticRegression().fit(x[:60], outcome.labels[:60])
    new_x, new_labels = x[60:], outcome.labels[60:]
    rival = roc_auc_score(new_labels, ridge.decision_function(new_x))
    assert roc_auc_score(new_labels, fit.score(new_x)) > rival


def spread_on_noise(kind, copies, give_groups):
    """Return the median SD of new patients' scores, when each training patient has some rows."""
    spreads = []
    for seed in range(15):
        random = np.random.default_rng(seed)
        x, new_x = random.normal(size=(2, 50, 100))
        outcome = kind.drawn(np.zeros(50), random)
        rows = random.permutation(np.repeat(np.arange(50), copies))
        # Codes with gaps, as a bootstrap sample has.
        groups = 3 * rows + 1 if give_groups else None
        spreads.append(rows_of(outcome, rows).fit(x[rows], groups).score(new_x).std())
    return np.median(spreads)


NEGLIGIBLE_SPREAD = np.log(1.1)


@both_kinds
def test_noise_gives_scores_near_zero(kind):
    assert spread_on_noise(kind, copies=1, give_groups=False) < NEGLIGIBLE_SPREAD


@both_kinds
def test_copies_of_a_patient_do_not_vouch_for_each_other(kind):
    assert spread_on_noise(kind, copies=3, give_groups=True) < NEGLIGIBLE_SPREAD
    assert spread_on_noise(kind, copies=3, give_groups=False) > NEGLIGIBLE_SPREAD


@both_kinds
def test_a_score_that_points_the_wrong_way_keeps_a_small_positive_slope(kind):
    x, outcome = cohort(kind)
    found = calibration.calibrate(-x[:, 0], outcome.loss())
    assert found.slope == calibration.LEAST_SLOPE > 0
    assert found.intercept == 0


@both_kinds
def test_held_out_outcomes_do_not_reach_a_folds_priors(kind):
    z, outcome = cohort(kind)
    included = (np.arange(80) < 60)[None].astype(float)
    # Reversing the held-out rows keeps the whole table's information, which all folds share.
    changed = rows_of(outcome, np.r_[0:60, 79:59:-1])
    expected = priors.prior_variances(z, outcome.loss(), included)
    assert priors.prior_variances(z, changed.loss(), included) == pytest.approx(expected)


@both_kinds
@pytest.mark.usefixtures("exact_solver")
def test_units_and_column_order_change_nothing(kind):
    x, outcome = cohort(kind)
    random = np.random.default_rng(6)
    units = random.choice([-1, 1], 12) * 10.0 ** random.integers(-9, 9, 12)
    other = ((x + 100) * units)[:, random.permutation(12)]
    assert outcome.fit(other).score(other) == pytest.approx(outcome.fit(x).score(x), abs=1e-5)


def test_only_the_order_of_times_matters():
    x, outcome = cohort(Survival)
    stretched = Survival(outcome.events, 365 * outcome.times**2)
    assert np.array_equal(stretched.fit(x).coefficients, outcome.fit(x).coefficients)


@pytest.mark.usefixtures("exact_solver")
def test_swapping_the_classes_negates_the_ranking():
    x, outcome = cohort(Binary)
    swapped = Binary(1 - outcome.labels)
    assert np.corrcoef(swapped.fit(x).score(x), outcome.fit(x).score(x))[0, 1] == pytest.approx(-1)


@both_kinds
@pytest.mark.usefixtures("exact_solver")
def test_the_seed_changes_the_slope_and_not_the_ranking(kind):
    x, outcome = cohort(kind)
    first, second = (outcome.fit(x, seed=seed).coefficients for seed in (0, 1))
    assert first[0] != second[0]
    assert first / first[0] == pytest.approx(second / second[0], abs=1e-5)


@both_kinds
def test_threads_repeat_a_seeds_fit_and_leave_the_table_alone(kind):
    x, outcome = cohort(kind)
    x.flags.writeable = False

    def coefficients(seed):
        return outcome.fit(x, seed=seed).coefficients

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(coefficients, range(16)))
    assert np.array_equal(together, [coefficients(seed) for seed in range(16)])


def awkward_tables():
    """Yield a table whose first column is higher in the positive rows, and those rows."""
    random = np.random.default_rng(7)
    positive = np.arange(40) < 15
    cause = 3.0 * positive + random.normal(size=40)
    noise = random.normal(size=(40, 5))
    sparse = np.where(np.arange(40)[:, None] % 20 == np.arange(5), noise, np.nan)
    tables = {
        "one column": cause[:, None],
        "duplicated columns": np.tile(cause[:, None], 30),
        "heavy ties": np.column_stack([cause, noise]).round().clip(0, 2),
        "mostly missing": np.column_stack([cause, sparse]),
        "zeros and ones": np.column_stack([cause > 1.5, noise > 0, np.arange(40) == 3]),
        "separable": np.column_stack([positive, noise]),
        "a wild outlier": np.column_stack([cause, np.r_[1e12, noise[1:, 0]]]),
    }
    for name, x in tables.items():
        yield pytest.param(x, positive, id=name)
    yield pytest.param(np.array([[3.0], [4.0], [1.0], [0.0]]), np.arange(4) < 2, id="two and two")
    two = np.arange(40) < 2
    yield pytest.param(np.column_stack([9.0 * two, noise]), two, id="two in a class")


@both_kinds
@pytest.mark.parametrize(("x", "positive"), list(awkward_tables()))
def test_an_awkward_table_is_ranked_rightly(kind, x, positive):
    fit = kind.of(positive).fit(x)
    scores = fit.score(x.astype(float))
    assert fit.coefficients[0] > 0
    assert roc_auc_score(positive, scores) > 0.9


def test_separable_classes_earn_certainty_only_with_more_patients():
    probabilities = []
    for per_class in (2, 5, 20, 100):
        positive = np.arange(2 * per_class) < per_class
        x = positive[:, None].astype(float)
        probabilities.append(expit(Binary.of(positive).fit(x).score(x)[0]))
    assert (np.diff([0.5, *probabilities, 1]) > 0).all()


@both_kinds
def test_one_patient_drawn_twice_is_no_evidence(kind):
    x = np.array([[5.0], [5.0], [0.0], [1.0], [0.5], [0.2]])
    fit = kind.of(np.arange(6) < 2).fit(x, groups=np.array([4, 4, 0, 1, 2, 7]))
    assert fit.coefficients[0] > 0
    assert fit.score(x).std() < NEGLIGIBLE_SPREAD


@both_kinds
def test_every_patient_may_have_rows_of_both_classes(kind):
    positive = np.arange(40) % 2 == 0
    x = 3.0 * positive[:, None] + np.random.default_rng(8).normal(size=(40, 3))
    fit = kind.of(positive).fit(x, groups=np.arange(40) // 2)
    assert roc_auc_score(positive, fit.score(x)) > 0.9


@both_kinds
def test_columns_without_any_correlation_get_no_weight(kind):
    x = np.tile([[-1.0], [1.0]], (4, 1))
    fit = kind.of(np.arange(8) < 4).fit(x)
    assert fit.score(x) == pytest.approx(0, abs=1e-9)


def test_uncensored_times_in_perfect_order_stay_finite():
    x = np.linspace(1, 0, 3000)[:, None]
    scores = Survival(np.ones(3000, int), np.arange(3000.0)).fit(x).score(x)
    assert np.isfinite(scores).all()
    assert (np.diff(scores) < 0).all()


def test_what_cannot_be_modelled_is_refused():
    x, outcome = cohort(Binary)
    with pytest.raises(InputError, match="No feature varies between patients, so there is nothing"):
        outcome.fit(np.ones_like(x))
    with pytest.raises(InputError, match="one class only"):
        Binary(np.ones(80, int)).fit(x)
    with pytest.raises(InputError, match="No patient has an event"):
        Survival(np.zeros(80, int), np.ones(80)).fit(x)
    with pytest.raises(InputError, match="each of the 80 rows"):
        outcome.fit(x, groups=np.arange(79))


def test_survival_without_information_has_no_columns():
    x, outcome = cohort(Survival)
    all_at_once = Survival(np.ones(80, int), np.ones(80))
    for fit in (outcome.fit(np.ones_like(x)), all_at_once.fit(x)):
        assert len(fit.columns) == 0
        assert np.array_equal(fit.score(x), np.zeros(80))


@both_kinds
@pytest.mark.parametrize("shape", [(3000, 200), (200, 3000)])
def test_memory_is_a_few_copies_of_the_table(kind, shape):
    x, outcome = cohort(kind, *shape)
    tracemalloc.start()
    try:
        outcome.fit(x)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * x.nbytes


def test_the_classifier_passes_scikit_learns_own_checks():
    results = estimator_checks.check_estimator(ShrinkageClassifier(), on_skip=None)
    assert {result["status"] for result in results} <= {"passed", "skipped"}


def test_the_classifier_is_the_studys_fit_in_the_columns_own_units():
    x, outcome = cohort(Binary)
    x = 40 * x + 300
    x[:, 5] = 1
    patients = np.arange(80) // 2
    names = np.array(["no", "yes"])[outcome.labels]
    model = ShrinkageClassifier(random_state=3).fit(x, names, [f"P{code}" for code in patients])
    fit = outcome.fit(x, patients, seed=3)
    assert model.predict_proba(x)[:, 1] == pytest.approx(expit(fit.score(x) + fit.offset))
    assert np.array_equal(model.predict(x) == "yes", fit.score(x) > 0)
    inside = x.clip(*np.percentile(x, [10, 90], axis=0))
    assert inside @ model.coef_[0] + model.intercept_ == pytest.approx(fit.score(inside))


def test_the_cox_estimator_is_the_studys_fit_in_the_columns_own_units():
    x, outcome = cohort(Survival)
    x = 40 * x + 300
    patients = np.arange(80) // 2
    fit = outcome.fit(x, patients, seed=3)
    inside = x.clip(*np.percentile(x, [10, 90], axis=0))
    c_index = concordance_index_censored(outcome.events == 1, outcome.times, fit.score(x))[0]
    for y in (outcome.target(), np.column_stack(outcome)):
        model = ShrinkageCox(random_state=3).fit(x, y, patients)
        assert model.predict(x) == pytest.approx(fit.score(x))
        assert (inside - x.mean(axis=0)) @ model.coef_ == pytest.approx(fit.score(inside))
        assert model.score(x, y) == pytest.approx(c_index)


def test_the_cox_estimator_works_in_scikit_learns_tools():
    """The checks that fit cannot make a survival outcome, so cross-validation stands in."""
    estimator_checks.check_no_attributes_set_in_init("ShrinkageCox", ShrinkageCox())
    estimator_checks.check_parameters_default_constructible("ShrinkageCox", ShrinkageCox())
    estimator_checks.check_estimators_unfitted("ShrinkageCox", ShrinkageCox())
    x, outcome = cohort(Survival)
    assert cross_val_score(ShrinkageCox(), x, outcome.target(), cv=KFold(3)).min() > 0.5
    with pytest.raises(InputError, match="y needs a row of"):
        ShrinkageCox().fit(x, outcome.times)


def test_the_methods_text_names_the_model_and_its_constants():
    binary, survival = describe(outcomes.Binary), describe(outcomes.Survival)
    assert "logistic" in binary
    assert "Cox" not in binary
    assert "Breslow" in survival
    assert "intercept" not in survival
    for constant in ("±2.5", "95%", "r^4", "was 1.5", "10 stratified", "SD 0.5", "of 0.01"):
        assert constant in binary
        assert constant in survival


@pytest.mark.parametrize("is_survival", [False, True])
def test_the_expected_time_grows_with_the_table(is_survival):
    small = expected_seconds(51, 166, is_survival)
    assert 0 < small < expected_seconds(510, 166, is_survival)
    assert small < expected_seconds(51, 1660, is_survival)
