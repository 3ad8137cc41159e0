import numpy as np
import pytest
import slicer

from Testing.cohorts import FAT_SPHERES, MRI_SPACING, mri_patient
from Testing.slicer.inside.test_maps import RAS, map_node
from Testing.support import array_of, cli, image_of, saved

GREEN = (0, 158, 115)


def test_spheres_are_placed_dragged_flagged_saved_and_used(user, tmp_path):
    from VoxelRadiomicsLib.files.fat_spheres import read_spheres
    from VoxelRadiomicsLib.images.fat import fat_values

    t1, field, _, tumour, _ = mri_patient(0)
    biased = image_of((t1 * field**0.1).astype(np.float32), MRI_SPACING)
    image, mask = (
        saved(tmp_path / "t1.nrrd", biased),
        saved(tmp_path / "mask.nrrd", image_of(tumour, MRI_SPACING)),
    )
    volume, view = user.load(image, "T1"), user.desktop.views.shown()[0]
    user.set_all({"0.volume": volume, "0.kind": "T1", "roi": user.load_segmentation(mask, "GTV")})
    view.mrmlSliceCompositeNode().SetBackgroundVolumeID(volume.GetID())
    view.logic.FitSliceToAll()
    centres, in_tumour = [RAS * sphere.centre for sphere in FAT_SPHERES], RAS * (39, 39, 20)

    user.click("placeButton")
    for centre in (*centres[:3], in_tumour):
        view.click(centre)
    user.set("fatRadius", 3)
    view.click(RAS * (39, 55, 20))
    user.click("placeButton")
    rows = user.rows("sphereTable")
    assert [row[1] for row in rows] == [3.85] * 4 + [3]
    assert [row[4] for row in rows] == ["", "", "", "touches the tumour", "unlike the rest"]

    view.drag(in_tumour, centres[3])
    user.click_row("sphereTable", 5)
    user.click("deleteSphereButton")
    assert [row[4] for row in user.rows("sphereTable")] == [""] * 4
    # Three millimetres off its centre, a sphere of 3.85 mm cuts a circle of 2.41 mm.
    assert np.abs(view.colour_at(centres[0] + (2.41, 0, 3)) - GREEN).max() < 60
    assert np.ptp(view.colour_at(centres[0] + (3.85, 0, 3))) == 0

    user.click("saveSpheresButton", str(file := tmp_path / "fat.mrk.json"))
    np.testing.assert_allclose(
        [s.centre for s in read_spheres(file)], [s.centre for s in FAT_SPHERES], atol=0.2
    )
    pooled = fat_values(biased, read_spheres(file))
    assert user.text("fatLabel") == f"Pooled mean {pooled.mean():.4g}, SD {pooled.std():.4g}."

    user.tick_features("firstorder_Mean")
    user.click("computeButton")
    options = "--modality", "mr", "--bias-correction", "--features", "firstorder_Mean"
    cli("maps", image, mask, "--fat", file, *options, "--out", tmp_path / "maps")
    ours = slicer.util.arrayFromVolume(map_node("firstorder_Mean"))
    np.testing.assert_allclose(ours, array_of(tmp_path / "maps/firstorder_Mean.nrrd"), 1e-5)

    user.click("normaliseButton")
    normalised = slicer.util.arrayFromVolume(slicer.util.getNode("T1 normalised"))
    in_fat = fat_values(image_of(normalised, MRI_SPACING), read_spheres(file))
    assert (in_fat.mean(), in_fat.std()) == pytest.approx((0, 1), abs=1e-6)

    listed = user.rows("sphereTable")
    assert slicer.mrmlScene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert slicer.mrmlScene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    user.settle()
    assert user.rows("sphereTable") == listed
    slicer.mrmlScene.RemoveNode(user.find("fat").currentNode())
    user.click("loadSpheresButton", str(file))
    assert user.rows("sphereTable") == listed
    assert (
        len(
            [m for m in slicer.util.getNodesByClass("vtkMRMLModelNode") if "spheres" in m.GetName()]
        )
        == 2
    )
