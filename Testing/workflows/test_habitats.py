"""Planted tissues come back as habitats, under the same numbers in new patients."""

import numpy as np
import pandas as pd
import pytest
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter
from sklearn.metrics import adjusted_rand_score

import VoxelRadiomicsLib as vr
from Testing import cohorts
from Testing.support import array_of, ball, cli, files_in, image_of
from VoxelRadiomicsLib.files.itk_files import read_with_itk
from VoxelRadiomicsLib.learning.habitats import learn_habitats, repeatability

SHAPE = (36, 36, 36)
SUV = np.array([0.8, 2.0, 5.0, 9.0])
HU = np.array([-90, 15, 85, 45])
"""Outside the ROI, then in each tissue."""


def patient(seed, tissues=(1, 2, 3)):
    random = np.random.default_rng([3, seed])
    tumour = ball(SHAPE, 15)
    field = gaussian_filter(random.normal(size=SHAPE), 9)
    cuts = np.linspace(0, 1, len(tissues) + 1)[1:-1] + random.uniform(-0.1, 0.1, len(tissues) - 1)
    planted = tumour * np.array(tissues)[np.digitize(field, np.quantile(field[tumour], cuts))]
    arrays = {
        "PET_image": (SUV[planted] * random.normal(1, 0.1, SHAPE)).astype(np.float32),
        "CT_image": random.normal(HU[planted], 12).astype(np.int16),
        "mask": tumour,
        "planted": planted.astype(np.uint8),
    }
    return {name: image_of(array, (2, 2, 2)) for name, array in arrays.items()}


def cohort_of(folder, patients):
    rows = [cohorts.write_patient(folder, id_, images) for id_, images in patients.items()]
    return cohorts.write_table(folder, rows)


def against_planted(labels, planted):
    truth = array_of(sitk.Resample(planted, labels, interpolator=sitk.sitkNearestNeighbor))
    found = array_of(labels)
    inside = (found > 0) & (truth > 0)
    return truth[inside], found[inside]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habitats")
    cohort = cohort_of(folder, {f"Secret{seed}": patient(seed) for seed in range(5)})
    return vr.find_habitats(cohort, folder / "out", threads=1)


def test_planted_tissues_come_back_with_their_number_shares_and_measures(found):
    shares = pd.read_csv(found.folder / "features.csv", index_col=0)
    assert list(shares) == ["word_01", "word_02", "word_03"]
    for seed, id_ in enumerate(shares.index):
        labels = read_with_itk(found.folder / f"maps/{id_}/words.nrrd")
        assert adjusted_rand_score(*against_planted(labels, patient(seed)["planted"])) > 0.8
        counts = np.bincount(array_of(labels).ravel())[1:]
        np.testing.assert_allclose(shares.loc[id_], counts / counts.sum())
    np.testing.assert_allclose(found.summary.PET, SUV[1:], rtol=0.1)
    np.testing.assert_allclose(found.summary.CT, HU[1:], atol=6)
    files = files_in(found.folder)
    shared = [name for name in files if name.startswith(("habitats", "provenance", "figures/"))]
    assert [name for name in shared if b"Secret" in files[name]] == []


def test_a_new_patient_who_lacks_a_tissue_keeps_the_others_numbers(found, tmp_path):
    new = patient(9, tissues=(1, 3))
    cohort = cohort_of(tmp_path, {"N": new})
    command = "habitats", cohort, "--dictionary", found.folder / "habitats.json", "--threads", 1
    assert "would not be used" in cli(*command, "--words", 2, "--out", tmp_path / "out", status=2)
    cli(*command, "--out", tmp_path / "out")
    truth, labels = against_planted(
        read_with_itk(tmp_path / "out/maps/N/words.nrrd"), new["planted"]
    )
    assert [np.bincount(labels[truth == tissue]).argmax() for tissue in (1, 3)] == [1, 3]
    assert adjusted_rand_score(truth, labels) > 0.8


def test_a_file_that_is_no_dictionary_is_refused(found, tmp_path):
    with pytest.raises(vr.InputError, match="not a dictionary of habitats"):
        vr.find_habitats("cohort.csv", tmp_path, dictionary=found.folder / "provenance.json")


def test_one_tumour_is_divided_with_no_cohort():
    own = patient(1)
    labels = vr.divide_tumour({"PET": own["PET_image"], "CT": own["CT_image"]}, own["mask"])
    assert adjusted_rand_score(*against_planted(labels, own["planted"])) > 0.8


@pytest.mark.parametrize("size", [2, 4, 6])
def test_the_number_of_clusters_is_found_and_only_shared_ones_repeat(size):
    random = np.random.default_rng(size)
    angles = 2 * np.pi * np.arange(size) / size
    centres = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    samples = [random.normal(centres[random.integers(size, size=300)]) for _ in range(6)]
    dictionary = learn_habitats(samples, None, "gmm", 0).dictionary
    assert len(dictionary.weights) == size
    shared = repeatability(samples, dictionary, "gmm", 0)
    apart = [random.normal(random.normal(0, 1, 2), 1, (300, 2)) for _ in range(6)]
    chance = repeatability(apart, learn_habitats(apart, 4, "gmm", 0).dictionary, "gmm", 0)
    assert np.median(shared.rand) > 0.8 > np.median(chance.rand)
