import numpy as np
import pytest
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

import VoxelRadiomicsLib as vr
from VoxelRadiomicsLib.features.windows.sweep import Block
from VoxelRadiomicsLib.measuring.dictionary import Dictionary
from VoxelRadiomicsLib.measuring.poolings.moments import pool_moments


def test_moments_by_block_equal_those_of_the_whole_map():
    values = np.random.default_rng(0).normal(1e6, 1, (3, 100))
    values[1, ::3] = values[2, :40] = np.nan
    mean, variance, _ = pool_moments(
        Block(None, part) for part in np.split(values, [10, 45], axis=1)
    )
    np.testing.assert_allclose(
        [mean, variance], [np.nanmean(values, axis=1), np.nanvar(values, axis=1)], 1e-9
    )


@pytest.mark.parametrize("size", [3, 16, 37])
def test_words_are_the_mixtures_own_predictions(size):
    x = np.random.default_rng(size).normal(size=(2000, 5)).astype(np.float32).astype(float)
    mixture = GaussianMixture(size, covariance_type="diag", random_state=0).fit(x)
    words = Dictionary(
        np.zeros(5), np.ones(5), mixture.weights_, mixture.means_, mixture.covariances_
    ).assign(x)
    np.testing.assert_array_equal(words, mixture.predict(x))


def clustered(random, shares, voxels=300):
    return 10 * np.eye(4)[random.choice(4, voxels, p=shares)] + random.normal(size=(voxels, 4))


def test_the_gap_statistic_finds_the_clusters():
    tables = [clustered(np.random.default_rng(seed), [0.25] * 4) for seed in range(4)]
    assert len(vr.VisualWords(n_words="gap", max_voxels=600).fit(tables).dictionary_.weights) == 4


@pytest.mark.parametrize("method", ["gmm", "kmeans"])
def test_words_and_cox_make_a_pipeline(method):
    random = np.random.default_rng(0)
    shares = random.dirichlet([3] * 4, 50)
    tables, y = (
        [clustered(random, own) for own in shares],
        np.column_stack([np.ones(50), 1 / shares[:, 0]]),
    )
    pipeline = make_pipeline(
        vr.VisualWords(n_words=4, method=method, max_voxels=2000), vr.CoxLasso()
    )
    assert pipeline.fit(tables[:30], y[:30]).score(tables[30:], y[30:]) > 0.85
