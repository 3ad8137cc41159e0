"""Maps must be right voxel by voxel. Fusing restores their mean, so that alone proves little."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import SimpleITK as sitk

import VoxelRadiomicsLib as vr
from Testing.support import array_of, ball, image_of, rotation
from VoxelRadiomicsLib.images.masks import Mask
from VoxelRadiomicsLib.learning.outcomes import Binary
from VoxelRadiomicsLib.measuring.channels import Channel, Channels
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.terms import Term

CENTRE = np.array([30.0, -20.0, 45.0])
PET_SLOPE = np.array([0.05, -0.03, 0.08])
CT_SLOPE = np.array([-2.0, 3.0, 1.0])


def positions(image):
    indices = np.moveaxis(np.indices(image.GetSize()[::-1])[::-1], 0, -1)
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return indices @ axes.T + image.GetOrigin()


def on_grid(values, size, spacing, direction):
    """Return an image around CENTRE, whose values are a function of the offset from there."""
    origin = CENTRE - direction @ (np.multiply(np.subtract(size, 1), spacing) / 2)
    blank = image_of(np.zeros(size[::-1]), spacing, origin.tolist(), direction)
    return image_of(values(positions(blank) - CENTRE), spacing, origin.tolist(), direction)


def term(channel, coefficient, centre, scale, kind="mean"):
    column = Column(kind, "filter_Intensity", channel)
    limits = {"lowest": -1e9, "highest": 1e9}
    return Term(column=column, coefficient=coefficient, centre=centre, scale=scale, **limits)


def model_of(terms, *channels):
    return vr.Model(
        outcome="y",
        outcome_type=Binary,
        positive="1",
        intercept=0.25,
        offset=0.0,
        terms=tuple(terms),
        channels=Channels(channels, lead="CT"),
    )


def intensities(spacing):
    return vr.Settings(spacing=spacing, interpolation="linear", features="filter_Intensity")


@pytest.mark.parametrize("lead_is_first", [True, False])
def test_each_voxel_of_the_fused_map_has_the_evidence_of_its_own_position(lead_is_first):
    """Linear ramps survive interpolation exactly, on oblique and flipped grids too."""
    pet = on_grid(lambda at: 5 + at @ PET_SLOPE, (21, 19, 17), (3, 3, 4), rotation(20, -10, 35))
    ct_grid = (40, 44, 24), (1.5, 1.5, 2.5), np.diag([-1.0, 1, -1])
    ct = on_grid(lambda at: 40 + at @ CT_SLOPE, *ct_grid)
    mask = on_grid(lambda at: np.linalg.norm(at, axis=-1) < 18, *ct_grid)
    channels = [Channel("CT", intensities(2)), Channel("PET", intensities(3))]
    terms = [term("PET", 2.0, 4.0, 0.5), term("CT", -0.7, 35.0, 10.0)]
    model = model_of(terms, *(channels if lead_is_first else channels[::-1]))
    result = model.predict({"PET": pet, "CT": ct}, mask)

    assert result.decision_map.GetDirection() == ct.GetDirection()
    offsets = positions(result.decision_map) - CENTRE
    expected = 0.25 + 2.0 * (1 + offsets @ PET_SLOPE) / 0.5 - 0.7 * (5 + offsets @ CT_SLOPE) / 10
    added = sum(part.constant for part in result.maps.partial.values())
    interior = np.linalg.norm(offsets, axis=-1) < 10
    found = array_of(result.decision_map)[interior]
    np.testing.assert_allclose(found - added, expected[interior], atol=1e-4)
    # A map that is misplaced by one voxel of its own would be far outside that tolerance.
    assert np.abs(np.diff(expected, axis=0)).min() > 0.1
    assert result.map_mean == pytest.approx(result.decision_value, abs=1e-6)


def test_a_variance_term_maps_each_voxels_squared_deviation():
    values = np.random.default_rng(0).normal(40, 10, (12, 12, 12))
    roi = ball(values.shape, 4)
    model = model_of([term("CT", 1.5, 80.0, 20.0, "variance")], Channel("CT", intensities(1)))
    result = model.predict({"CT": image_of(values)}, image_of(roi))
    found = array_of(sitk.Resample(result.decision_map, image_of(values)))[roi]
    squares = (values[roi] - values[roi].mean()) ** 2
    np.testing.assert_allclose(found, 0.25 + 1.5 * (squares - 80) / 20, atol=1e-3)


@dataclass(frozen=True)
class UpperHalf:
    name: str = "upper"
    suffix: str = "_upper"

    def applied_to(self, scan):
        voxels = scan.mask.voxels.copy()
        voxels[: len(voxels) // 2] = False
        return replace(scan, mask=Mask(voxels, scan.mask.grid).cropped())


def test_one_image_can_give_a_channel_for_each_of_two_regions():
    values = np.random.default_rng(0).normal(40, 10, (12, 12, 12))
    roi = ball(values.shape, 4)
    channels = Channel("CT", intensities(1)), Channel("CT", intensities(1), UpperHalf())
    model = model_of([term("CT", 1, 0, 1), term("CT_upper", 1, 0, 1)], *channels)
    result = model.predict({"CT": image_of(values)}, image_of(roi))
    assert result.values == {
        "CT_filter_Intensity_mean": pytest.approx(values[roi].mean()),
        "CT_upper_filter_Intensity_mean": pytest.approx(values[6:][roi[6:]].mean()),
    }
