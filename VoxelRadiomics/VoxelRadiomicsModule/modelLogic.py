"""The logic for a model on one patient: its decision map, and what can be made of that."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from VoxelRadiomicsLib.config.colours import word_colour
from VoxelRadiomicsLib.images.grid import Grid
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule import layouts, rois, volumes
from VoxelRadiomicsModule.baseLogic import Exchange
from VoxelRadiomicsModule.environment import RESOURCES
from VoxelRadiomicsModule.imageLogic import ImageLogic
from VoxelRadiomicsModule.jobs import Steps
from VoxelRadiomicsModule.overlays import makeOverlay, showAsImage
from VoxelRadiomicsModule.results import Result, addTable
from VoxelRadiomicsModule.rois import Roi
from VoxelRadiomicsModule.volumes import Node

_TERM = "term "
_DEMO_PATIENT = 53
"""Has both planted regions, and was not among those that trained the demo's model."""


def sumOf(summary: Mapping[str, Any]) -> list[tuple[str, float]]:
    """Return the lines of the sum that gives a prediction."""
    lines = [
        ("intercept", summary["intercept"]),
        *summary["parts"].items(),
        ("unmapped terms", summary["unmapped"]),
    ]
    if summary["offset"] is None:
        return [*lines, ("= log hazard ratio", summary["decision_value"])]
    return [
        *lines,
        ("= decision value", summary["decision_value"]),
        ("prevalence offset", summary["offset"]),
        ("probability", summary["probability"]),
    ]


class ModelLogic(ImageLogic):
    """Images are keyed by the names that the model gives them, such as "PET" and "CT"."""

    def loadDemo(self) -> tuple[dict[str, Node], Node, str]:
        """Generate a patient. Returns the volumes by name, the ROI, and a model's path."""
        import SimpleITK as sitk

        from VoxelRadiomicsLib.cohort.demo import demo_patient

        patient, images = demo_patient(_DEMO_PATIENT), {}
        for name, image in (("PET", patient.pet), ("CT", patient.ct)):
            images[name] = volumes.addVolume(
                f"Demo {name}", sitk.GetArrayFromImage(image), Grid.of(image)
            )
            showAsImage(images[name], name)
        roi = rois.addRoi(
            "Demo ROI",
            sitk.GetArrayFromImage(patient.mask),
            Grid.of(patient.mask),
            "Tumour",
            images["CT"],
        )
        layouts.showLinked(list(images.values()), focus=roi)
        return images, roi, str(RESOURCES / "Demo" / "model.json")

    def describeModel(self, path: str, *, wait: bool = True) -> Any:
        """Return a model's images with their settings, those required, its columns and equation."""
        return self._start(lambda exchange: exchange.call("describeModel", path=str(path)), wait)

    def applyModel(
        self,
        path: str,
        images: Mapping[str, Node],
        roi: Any,
        *,
        clinical: Mapping[str, Any] | None = None,
        fat: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | None = None,
        wait: bool = True,
    ) -> Any:
        """Return the decision map, and show it beside the images. `roi` may be keyed too."""

        def steps(exchange: Exchange) -> Steps:
            model = yield from exchange.call("describeModel", path=str(path))
            specs, inputs = {}, []
            for name, volume in images.items():
                own = rois.roiOf(roi.get(name) if isinstance(roi, Mapping) else roi)
                inputs.append((volume, own, rois.fingerprint(own, volume)))
                if settings := model["images"].get(name):
                    extras = (fat or {}).get(name), (body or {}).get(name)
                    specs[name] = exchange.scan(volume, own, settings["modality"] == "pet", *extras)
            lead = next((images[name] for name in model["images"] if name in images), None)
            if lead is None:
                raise InputError(
                    "The model needs the image "
                    f"{' and '.join(model['images']) or 'settings, and has none'}."
                )
            for name in specs:
                if images[name].GetTransformNodeID() != lead.GetTransformNodeID():
                    raise InputError(
                        f"'{images[name].GetName()}' and '{lead.GetName()}' are under different "
                        "transforms. Harden those first."
                    )
            found = yield from exchange.call(
                "predict", path=str(path), specs=specs, clinical=dict(clinical or {})
            )
            return self._addPrediction(
                found, sorted(inputs, key=lambda entry: entry[0] is lead), "Decision"
            )

        return self._start(steps, wait)

    def _addPrediction(
        self, found: dict[str, Any], inputs: list[tuple[Node, Roi, str]], name: str
    ) -> Node:
        """The last input is the one that the map is shown over."""
        summary, lead = found["summary"], inputs[-1][0]
        result = Result.create(
            addTable(f"{name} sum", ("part", "value"), sumOf(summary)),
            "decision",
            inputs,
            {"summary": summary},
        )
        unit = "log hazard ratio" if summary["offset"] is None else "log-odds"
        scales = {
            "decision": ("diverging", (-summary["limit"], summary["limit"]), unit),
            "stability": ("sequential", (0.5, 1), "agreement"),
        }
        for key, path in (
            found["maps"] | {_TERM + term: p for term, p in found["contributions"].items()}
        ).items():
            title = f"{name} map" if key == "decision" else f"{name} {key}"
            node = volumes.addVolume(
                title, *volumes.readImage(path), lead, hidden=key not in scales
            )
            if key in scales:
                makeOverlay(node, *scales[key])
            result.add(key, node)
        decisionMap = result.maps["decision"]
        layouts.showLinked([volume for volume, _, _ in inputs], decisionMap, decisionMap)
        return decisionMap

    def summaryOf(self, decisionMap: Node) -> dict[str, Any]:
        """Return the probability and the sum behind it: intercept, parts, unmapped and offset."""
        return dict(Result.of(decisionMap).facts["summary"])

    def showDecision(self, decisionMap: Node, stability: bool = False) -> None:
        """Show the decision map, or its stability, in the linked layout."""
        result = Result.of(decisionMap)
        if stability and "stability" not in result.maps:
            raise InputError(
                "This model has no stability map: that needs a bagged model without visual words."
            )
        if images := [volume for volume, _ in result.inputs if volume]:
            layouts.showLinked(images, result.maps["stability" if stability else "decision"])

    def contributionsAt(self, decisionMap: Node, ras: Any) -> dict[str, float]:
        """Return the intercept and each mapped term at a position; nothing outside the ROI."""
        result = Result.of(decisionMap)
        if np.isnan(value := volumes.valueAt(decisionMap, ras)):
            return {}
        terms = {
            key.removeprefix(_TERM): volumes.valueAt(node, ras)
            for key, node in result.maps.items()
            if key.startswith(_TERM)
        }
        return ({"intercept": result.facts["summary"]["intercept"]} | terms if terms else {}) | {
            "= here": value
        }

    def thresholdMap(self, node: Node, threshold: float, above: bool = True) -> Node:
        """Return a new segmentation of a map's voxels at or above a value, or at or below it."""
        values = volumes.arrayOf(node.GetImageData())
        voxels, sign = (values >= threshold, "\u2265") if above else (values <= threshold, "\u2264")
        if not voxels.any():
            raise InputError(
                f"No voxel is {sign} {threshold:g}: the map runs from {np.nanmin(values):.3g} to "
                f"{np.nanmax(values):.3g}."
            )
        title = f"{node.GetName()} {sign} {threshold:g}"
        segmentation = rois.addSegmentation(
            title, voxels, volumes.gridOf(node), {1: (title, (0.0, 0.62, 0.45))}, node
        )
        segmentation.GetDisplayNode().SetVisibility2DFill(False)
        return segmentation

    def habitats(self, decisionMap: Node) -> tuple[Node, Node]:
        """Return the visual words as a segmentation, and a table of shares and coefficients."""
        result = Result.of(decisionMap)
        if "words" not in result.maps:
            raise InputError(
                "This model has no visual words. Train one with the visual-words preset."
            )
        if not {"habitats", "shares"} <= result.maps.keys():
            source, coefficients = result.maps["words"], result.facts["summary"]["words"]
            labels = volumes.arrayOf(source.GetImageData())
            counts = np.bincount(labels[labels > 0])
            words = np.flatnonzero(counts).tolist()
            segments = {word: (f"Word {word}", word_colour(word)) for word in words}
            rows = [
                (word, counts[word] / counts.sum(), coefficients.get(str(word), 0.0))
                for word in words
            ]
            result.add(
                "habitats",
                rois.addSegmentation("Habitats", labels, volumes.gridOf(source), segments, source),
            )
            result.add("shares", addTable("Habitat shares", ("word", "share", "coefficient"), rows))
        return result.maps["habitats"], result.maps["shares"]
