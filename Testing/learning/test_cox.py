"""Cox-Lasso, the C-index and the log-rank test, against scikit-survival."""

import numpy as np
import pandas as pd
import pytest
from sksurv.compare import compare_survival
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored
from sksurv.util import Surv

import VoxelRadiomicsLib as vr
from Testing.support import DATA, needs_data
from VoxelRadiomicsLib.learning.outcomes.survival import Survival
from VoxelRadiomicsLib.learning.splits import held_out_masks, stratified_folds


def z_scores(x):
    return (x - x.mean(axis=0)) / x.std(axis=0)


def generated(seed=0, rows=150, effect=0.8):
    """The first two of 32 correlated columns drive the hazard. Whole months make many ties."""
    random = np.random.default_rng(seed)
    x = z_scores(random.normal(size=(rows, 32)) + 0.5 * random.normal(size=(rows, 1)))
    months = random.exponential(20 * np.exp(effect * (x[:, 1] - x[:, 0])))
    censored = random.uniform(5, 80, rows)
    return x, Surv.from_arrays(months < censored, np.ceil(np.minimum(months, censored)))


def head_and_neck():
    table = pd.read_csv(DATA / "head_neck/features_survival.csv")
    y = Surv.from_arrays(table.event_overall_survival > 0, table.overall_survival_in_days // 30 + 1)
    return z_scores(table.loc[:, "10Percentile":].to_numpy()), y


@pytest.fixture(params=[generated, pytest.param(head_and_neck, marks=needs_data)])
def table(request):
    return request.param()


def their_lasso(x, y, alphas):
    return CoxnetSurvivalAnalysis(l1_ratio=1, alphas=alphas, tol=1e-14, max_iter=10**6).fit(x, y)


@pytest.mark.parametrize("alpha", [0.15, 0.05, 0.02])
def test_the_lasso_equals_scikit_survivals(table, alpha):
    x, y = table
    theirs = their_lasso(x, y, [alpha])
    ours = vr.CoxLasso(alpha=alpha).fit(x, y)
    assert ours.coef_.any()
    np.testing.assert_allclose(ours.coef_, theirs.coef_[:, 0], atol=1e-4)
    assert ours.score(x, y) == pytest.approx(theirs.score(x, y))


def test_without_a_penalty_it_is_breslows_cox_model(table):
    x, y = table
    x = x[:, [3, 14, 18, 28, 31]]
    theirs = CoxPHSurvivalAnalysis().fit(x, y)
    np.testing.assert_allclose(vr.CoxLasso(alpha=0).fit(x, y).coef_, theirs.coef_, atol=1e-6)


def log_partial_likelihood(scores, y):
    """Breslow's, from its definition."""
    return sum(
        scores[row] - np.log(np.exp(scores[y["time"] >= y["time"][row]]).sum())
        for row in np.flatnonzero(y["event"])
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_penalty_is_the_one_of_highest_cross_validated_likelihood(seed):
    x, y = generated(seed)
    ours = vr.CoxLasso(random_state=seed).fit(x, y)
    # The path falls a hundredfold in 40 steps, from the smallest penalty that keeps no column.
    largest = CoxnetSurvivalAnalysis(l1_ratio=1, n_alphas=2).fit(x, y).alphas_[0]
    alphas = largest * np.geomspace(1, 0.01, 40)[:25]
    folds = stratified_folds(y["event"], np.arange(len(y)), 5, 1, np.random.default_rng(seed))
    gains = np.zeros(len(alphas))
    for test in held_out_masks(folds):
        z = (x - x[~test].mean(axis=0)) / x[~test].std(axis=0)
        for step, beta in enumerate(their_lasso(z[~test], y[~test], alphas).coef_.T):
            gains[step] += log_partial_likelihood(z @ beta, y)
            gains[step] -= log_partial_likelihood(z[~test] @ beta, y[~test])
    assert 0 < gains.argmax() < len(alphas) - 1
    assert ours.alpha_ == pytest.approx(alphas[gains.argmax()], rel=1e-3)
    assert ours.coef_[0] > 0 > ours.coef_[1]


def test_the_c_index_and_log_rank_test_with_tied_scores(table):
    x, y = table
    scores = x[:, 31].round()
    outcome = Survival(events=y["event"].astype(int), times=y["time"], groups=np.arange(len(y)))
    expected = concordance_index_censored(y["event"], y["time"], scores)[0]
    assert outcome.ranking(scores)[0] == pytest.approx(expected)
    # SciPy's variance corrects for ties as well.
    assert outcome.logrank_p(scores > 0) == pytest.approx(compare_survival(y, scores > 0)[1], 1e-6)
