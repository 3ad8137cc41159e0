"""Voxel-wise radiomics: feature maps, interpretable models, and their decision maps.

Names are imported on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from VoxelRadiomicsLib.config.filter_options import Filter
from VoxelRadiomicsLib.config.settings import Settings
from VoxelRadiomicsLib.runtime.errors import Cancelled, InputError
from VoxelRadiomicsLib.runtime.version import __version__

if TYPE_CHECKING:
    from VoxelRadiomicsLib.features.maps import FeatureMaps, feature_maps
    from VoxelRadiomicsLib.features.regions.extractor import region_features
    from VoxelRadiomicsLib.files.scans import correct_partial_volume
    from VoxelRadiomicsLib.files.settings_files import load_settings
    from VoxelRadiomicsLib.learning.drawing import Drawing
    from VoxelRadiomicsLib.learning.learner import Diagnostics, Learner
    from VoxelRadiomicsLib.learning.linear import LinearFit
    from VoxelRadiomicsLib.learning.shrinkage.estimators import (
        ShrinkageClassifier,
        ShrinkageCox,
        ShrinkageRegressor,
    )
    from VoxelRadiomicsLib.learning.sparse.classifier import DecisionMapClassifier
    from VoxelRadiomicsLib.learning.sparse.cox import CoxLasso
    from VoxelRadiomicsLib.learning.words import VisualWords
    from VoxelRadiomicsLib.model.model import Model
    from VoxelRadiomicsLib.model.model_file import load_model
    from VoxelRadiomicsLib.model.prediction import Prediction
    from VoxelRadiomicsLib.report.study import Study
    from VoxelRadiomicsLib.workflows.check import check_cohort
    from VoxelRadiomicsLib.workflows.cohort import build_cohort
    from VoxelRadiomicsLib.workflows.cohort_maps import cohort_feature_maps
    from VoxelRadiomicsLib.workflows.export import export_map
    from VoxelRadiomicsLib.workflows.extract import cohort_region_features, extract_features
    from VoxelRadiomicsLib.workflows.figure import patient_figure
    from VoxelRadiomicsLib.workflows.fit import fit_table
    from VoxelRadiomicsLib.workflows.habitats import divide_tumour, find_habitats
    from VoxelRadiomicsLib.workflows.predict import predict_cohort
    from VoxelRadiomicsLib.workflows.robustness import run_robustness
    from VoxelRadiomicsLib.workflows.study import run_study

_HOMES = {
    "features.maps": ("FeatureMaps", "feature_maps"),
    "features.regions.extractor": ("region_features",),
    "files.scans": ("correct_partial_volume",),
    "files.settings_files": ("load_settings",),
    "learning.drawing": ("Drawing",),
    "learning.learner": ("Diagnostics", "Learner"),
    "learning.linear": ("LinearFit",),
    "learning.shrinkage.estimators": ("ShrinkageClassifier", "ShrinkageCox", "ShrinkageRegressor"),
    "learning.sparse.classifier": ("DecisionMapClassifier",),
    "learning.sparse.cox": ("CoxLasso",),
    "learning.words": ("VisualWords",),
    "model.model": ("Model",),
    "model.model_file": ("load_model",),
    "model.prediction": ("Prediction",),
    "report.study": ("Study",),
    "workflows.check": ("check_cohort",),
    "workflows.cohort": ("build_cohort",),
    "workflows.cohort_maps": ("cohort_feature_maps",),
    "workflows.export": ("export_map",),
    "workflows.extract": ("cohort_region_features", "extract_features"),
    "workflows.figure": ("patient_figure",),
    "workflows.fit": ("fit_table",),
    "workflows.habitats": ("divide_tumour", "find_habitats"),
    "workflows.predict": ("predict_cohort",),
    "workflows.robustness": ("run_robustness",),
    "workflows.study": ("run_study",),
}

__all__ = [
    "Cancelled",
    "CoxLasso",
    "DecisionMapClassifier",
    "Diagnostics",
    "Drawing",
    "FeatureMaps",
    "Filter",
    "InputError",
    "Learner",
    "LinearFit",
    "Model",
    "Prediction",
    "Settings",
    "ShrinkageClassifier",
    "ShrinkageCox",
    "ShrinkageRegressor",
    "Study",
    "VisualWords",
    "__version__",
    "build_cohort",
    "check_cohort",
    "cohort_feature_maps",
    "cohort_region_features",
    "correct_partial_volume",
    "divide_tumour",
    "export_map",
    "extract_features",
    "feature_maps",
    "find_habitats",
    "fit_table",
    "load_model",
    "load_settings",
    "patient_figure",
    "predict_cohort",
    "region_features",
    "run_robustness",
    "run_study",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
