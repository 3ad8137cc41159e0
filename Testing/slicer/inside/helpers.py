"""What several of the tests in this folder share."""

import os
import shutil
import subprocess

import numpy as np
import SimpleITK as sitk
import slicer
import vtk

from Testing.support import ROOT, array_of, ball, image_of, rotation, saved

RAS = np.array([-1, -1, 1])
YELLOW = (253, 231, 37)
PURPLE = (68, 1, 84)
LAYOUTS = slicer.vtkMRMLLayoutNode
HALF_A_SECOND = 0.5


def command(*arguments):
    """Run the terminal's command in a process of its own, with the worker's packages."""
    code = "import os, sys; sys.path[:0] = sys.argv[1:3]\n"
    code += "os.environ['PYTHONPATH'] = os.pathsep.join(sys.path)\n"
    code += "from VoxelRadiomicsLib.cli import main; main(sys.argv[3:])"
    places = [os.environ["VOXELRADIOMICS_PACKAGES"], ROOT]
    words = [shutil.which("PythonSlicer"), "-c", code, *places, *arguments]
    run = subprocess.run(list(map(str, words)), capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


def visible_volumes():
    nodes = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
    return [node for node in nodes if not node.GetHideFromEditors()]


def shown_map(user):
    return user.views()[-1].layers[1]


def values_of(node):
    return slicer.util.arrayFromVolume(node)


def position_of(path, pick):
    image = sitk.ReadImage(path)
    index = np.unravel_index(pick(array_of(image)), image.GetSize()[::-1])[::-1]
    return RAS * image.TransformIndexToPhysicalPoint([int(i) for i in index])


def position_in(node, pick):
    """Return where in the world a function such as np.nanargmax points in a volume."""
    index = np.unravel_index(pick(values_of(node)), values_of(node).shape)[::-1]
    node.GetIJKToRASMatrix(matrix := vtk.vtkMatrix4x4())
    return (slicer.util.arrayFromVTKMatrix(matrix) @ [*index, 1])[:3]


def assert_shown(user, ras, colour):
    """The overlay is 85% opaque."""
    assert np.abs(user.views()[-1].colour_at(ras) - colour).max() <= 0.15 * 255 + 2


def oblique_files(folder, seed=0):
    """Return an image with one hot voxel, and its mask."""
    values = np.random.default_rng(seed).normal(40, 10, (20, 22, 24)).astype(np.float32)
    values[8, 12, 13] = 500
    geometry = (1.0, 1.5, 2.0), (10, -20, 30), rotation(20, -15, 35)
    image = saved(folder / f"image{seed}.nrrd", image_of(values, *geometry))
    return image, saved(folder / "mask.nrrd", image_of(ball(values.shape, 7), *geometry))


def choose_small_case(user, folder, name="scan", seed=0, labels=False):
    """Load and choose an image with its ROI, for one quick map that is yellow at the hot voxel."""
    image, mask = oblique_files(folder, seed)
    volume = user.load(image, name)
    roi = (
        user.load(mask, f"{name} ROI", True)
        if labels
        else user.load_segmentation(mask, f"{name} ROI")
    )
    user.set_all({"row0.volume": volume, "row0.kind": "Other", "roi": roi, "radius": 1})
    user.tick_features("firstorder_Maximum")
    return volume, roi, position_of(image, np.argmax)


def turned(*nodes):
    """Put nodes under a rotation with a shift, and return its matrix."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation(-30, 10, 50)
    matrix[:3, 3] = 5, 40, -12
    transform = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(matrix))
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    return matrix


def copy_of(study, folder):
    """Return the table and the results of a copy of the `study` fixture."""
    table, results = study
    shutil.copytree(table.parent, folder / "copy")
    return folder / "copy" / table.name, folder / "copy" / results.name
