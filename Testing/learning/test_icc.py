import numpy as np
import pytest
from scipy import stats

from VoxelRadiomicsLib.learning.icc import category, icc

# Six targets and four judges, from Shrout and Fleiss (1979), who give ICC(1,1) = 0.17.
RATINGS = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]], float
)


def test_the_published_example():
    assert np.round(icc(RATINGS), 2).tolist() == [0.17, -0.13, 0.72]


@pytest.mark.parametrize("methods", [2, 3, 6])
def test_equals_scipys_analysis_of_variance(methods):
    random = np.random.default_rng(methods)
    table = random.normal(size=(20, 1)) + random.normal(size=(20, methods))
    for ranked, values in ((False, table), (True, stats.rankdata(table).reshape(table.shape))):
        ratio = stats.f_oneway(*values).statistic
        assert icc(table, ranked=ranked).icc == pytest.approx((ratio - 1) / (ratio + methods - 1))
        assert icc(table, ranked=ranked, paper_formula=True).icc == pytest.approx(
            (ratio - 1) / (ratio + 1)
        )


def test_a_rescaled_or_constant_feature_is_not_excellent():
    values = np.linspace(1, 2, 10)
    assert icc(np.column_stack([values, 13 * values]), ranked=True).icc < 0
    assert category(icc(np.ones((10, 3)), ranked=True).icc) == "undefined"
    assert list(map(category, (0.9, 0.75, 0.5, 0.499))) == ["excellent", "good", "moderate", "poor"]
