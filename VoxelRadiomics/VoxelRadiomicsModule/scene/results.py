"""Results in the scene. Each is a table node that refers to its sources and to its maps.

Every node costs the desktop time, and a place in each of its lists. So a result's many maps are
stacked in two hidden nodes, and a map gets a node of its own only when it is shown or asked for.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import slicer

from VoxelRadiomicsLib.images.grid import Array, Grid
from VoxelRadiomicsLib.runtime.errors import InputError, suggestion
from VoxelRadiomicsModule.scene import looks, overlays, volumes
from VoxelRadiomicsModule.scene.facts import FACTS, Facts, Used, factsOf, storeFacts
from VoxelRadiomicsModule.scene.nodes import (
    Node,
    fileUnder,
    idOf,
    nodesOf,
    references,
    removeNodes,
    rowsOf,
)
from VoxelRadiomicsModule.scene.rois import Roi
from VoxelRadiomicsModule.scene.sources import Source, Stamp
from VoxelRadiomicsModule.worker.jobs import Pause, Steps

KEY = "VoxelRadiomics.Key"
"""The attribute that names a node within its result."""
_OWNER = "VoxelRadiomicsResult"
_IS_PASSING = "VoxelRadiomics.Passing"
_IS_MARKED = "VoxelRadiomics.OutOfDate"
_MARK = " (out of date)"
_STACK_VALUES = "stacked values"
_STACK_VOXELS = "stacked voxels"


def usedOf(source: Source, name: str = "") -> Used:
    """Record a source as it is now."""
    return Used(
        stamp=Stamp.of(source),
        segment=source.roi.segment,
        fatSegment=source.fat.segment if source.fat else None,
        bodySegment=source.body.segment if source.body else None,
        name=name,
    )


@dataclass(frozen=True)
class Result:
    """A table with maps, which knows whether anything that it came from has changed."""

    table: Node

    @classmethod
    def create(cls, table: Node, facts: Facts, sources: Sequence[Source]) -> "Result":
        """Make a table a result. `facts.used` has an entry for each source."""
        for place, source in enumerate(sources):
            table.SetNodeReferenceID(f"Source{place}", source.volume.GetID())
            for role, part in (("Roi", source.roi), ("Fat", source.fat), ("Body", source.body)):
                if part:
                    table.SetNodeReferenceID(f"{role}{place}", idOf(part.node))
        storeFacts(table, facts)
        if sources:
            fileUnder(table, sources[-1].volume)
        return cls(table)

    @classmethod
    def all(cls, kind: str | None = None) -> list["Result"]:
        """Return the scene's results, oldest first."""
        results = [cls(node) for node in nodesOf("vtkMRMLTableNode") if node.GetAttribute(FACTS)]
        return [result for result in results if kind in (None, result.facts.kind)]

    @classmethod
    def find(cls, node: Node) -> "Result | None":
        """Return the result that a map or a table belongs to, if any."""
        table = node and (node.GetNodeReference(_OWNER) or node)
        return cls(table) if table and table.GetAttribute(FACTS) else None

    @classmethod
    def of(cls, node: Node) -> "Result":
        """Return the result that a map or a table belongs to."""
        result = cls.find(node)
        if result is None:
            raise InputError("That is no map or table of VoxelRadiomics, or its table was deleted.")
        return result

    @property
    def facts(self) -> Facts:
        """What was stored with it."""
        return factsOf(self.table)

    @property
    def sources(self) -> list[Source]:
        """What it was computed from."""

        def part(role: str, segment: str | None) -> Roi | None:
            return None if segment is None else Roi(self.table.GetNodeReference(role), segment)

        return [
            Source(
                volume=self.table.GetNodeReference(f"Source{place}"),
                roi=Roi(self.table.GetNodeReference(f"Roi{place}"), used.segment),
                fat=part(f"Fat{place}", used.fatSegment),
                body=part(f"Body{place}", used.bodySegment),
            )
            for place, used in enumerate(self.facts.used)
        ]

    @property
    def lead(self) -> Node:
        """The volume that its maps are shown over and move with, if that is still there."""
        return self.table.GetNodeReference(f"Source{len(self.facts.used) - 1}")

    @property
    def outputs(self) -> dict[str, Node]:
        """The nodes that belong to it, by key."""
        nodes = references(self.table, "Output")
        return {node.GetAttribute(KEY): node for node in nodes}

    def add(self, key: str, node: Node) -> None:
        """Make a node part of the result."""
        node.SetAttribute(KEY, key)
        node.SetNodeReferenceID(_OWNER, self.table.GetID())
        self.table.AddNodeReferenceID("Output", node.GetID())
        if not node.GetHideFromEditors():
            fileUnder(node, self.table)
        if self.isMarked:
            _markName(node, True)

    def addMap(self, key: str, name: str, array: Array, grid: Grid) -> Node:
        """Add a map as a volume with its colours and legend."""
        node = volumes.addVolume(name, array, grid, self.lead)
        overlays.makeOverlay(node, looks.lookOf(self.facts, key, self.isMarked))
        self.add(key, node)
        return node

    def addStack(self, names: Sequence[str], values: Array, voxels: Array, grid: Grid) -> None:
        """Keep maps, given by map and voxel, with the voxels' flat indices on a grid."""
        for key, array in ((_STACK_VALUES, values[None]), (_STACK_VOXELS, voxels[None, None])):
            name = f"{self.table.GetName()} {key}"
            self.add(key, volumes.addVolume(name, array, None, hidden=True))
        storeFacts(self.table, replace(self.facts, stacked=list(names), stackGrid=grid))

    def _stack(self) -> tuple[Array, Array] | None:
        nodes = [self.outputs.get(key) for key in (_STACK_VALUES, _STACK_VOXELS)]
        if not all(node and node.GetImageData() for node in nodes):
            return None
        values, voxels = map(volumes.voxelsOf, nodes)
        return values[0], voxels[0, 0]

    def stackedAt(self, position: Array) -> dict[str, float]:
        """Return each stacked map's value at a position in the lead's space, if they have one."""
        stack = self._stack()
        grid = self.facts.stackGrid
        index = volumes.flatIndexAt(grid, position) if grid else None
        if stack is None or index is None:
            return {}
        values, voxels = stack
        places = np.flatnonzero(voxels == index)
        if not len(places):
            return {}
        return dict(zip(self.facts.stacked, values[:, places[0]].tolist(), strict=True))

    def featureMap(self, feature: str, keep: bool) -> Node:
        """Return a feature map's node. Unless it is kept, `dropPassingMaps` removes it again."""
        node = self.outputs.get(feature)
        if node is None:
            node = self._unstacked(feature)
            node.SetAttribute(_IS_PASSING, "1")
        if keep:
            node.RemoveAttribute(_IS_PASSING)
        return node

    def _unstacked(self, feature: str) -> Node:
        stack = self._stack()
        facts = self.facts
        if stack is None or facts.stackGrid is None:
            raise InputError(
                f"The map {feature} is no longer in the scene. Compute the maps again."
            )
        values, voxels = stack
        array = np.full(facts.stackGrid.shape, np.nan, np.float32)
        array.reshape(-1)[voxels] = values[facts.stacked.index(feature)]
        return self.addMap(feature, f"{facts.case} {feature}", array, facts.stackGrid)

    def whyOutOfDate(self) -> str:
        """Say what has changed since it was computed, or return ""."""
        if self.facts.changedBefore:
            return self.facts.changedBefore
        sources = self.sources
        for used, source in zip(self.facts.used, sources, strict=True):
            if change := used.stamp.changeIn(source):
                return change
        if len({source.volume.GetTransformNodeID() for source in sources}) > 1:
            return "its images have been moved apart"
        return ""

    @property
    def isMarked(self) -> bool:
        """Whether it was out of date at the last `recheck`."""
        return bool(self.table.GetAttribute(_IS_MARKED))

    def recheck(self) -> bool:
        """Keep the maps with their image, and grey them while they are out of date."""
        outputs = self.outputs
        for key, node in outputs.items():
            if node.IsA("vtkMRMLTransformableNode") and key not in (_STACK_VALUES, _STACK_VOXELS):
                volumes.moveWith(node, self.lead)
        isOutOfDate = bool(self.whyOutOfDate())
        if isOutOfDate != self.isMarked:
            self.table.SetAttribute(_IS_MARKED, "1" if isOutOfDate else None)
            for node in (self.table, *outputs.values()):
                _markName(node, isOutOfDate)
            for key in outputs:
                self.restyle(key)
        return isOutOfDate

    def restyle(self, key: str) -> None:
        """Give a map the colours and legend that it should now have."""
        node = self.outputs.get(key)
        if node and node.IsA("vtkMRMLScalarVolumeNode") and not node.GetHideFromEditors():
            overlays.restyle(node, looks.lookOf(self.facts, key, self.isMarked))

    @property
    def nodes(self) -> list[Node]:
        """All its nodes, in the order to remove them in."""
        return [*reversed(self.outputs.values()), self.table]

    def replacing(self, earlier: Sequence["Result"]) -> Steps[None]:
        """Remove earlier results, a node at a time, and take over their maps' names."""
        for result in earlier:
            for node in result.nodes:
                removeNodes([node])
                yield Pause.BREATHE
        for node in self.outputs.values():
            name = re.sub(r"_\d+$", "", node.GetName())
            if not slicer.mrmlScene.GetFirstNodeByName(name):
                node.SetName(name)

    @contextmanager
    def removedOnFailure(self) -> Iterator[None]:
        """Leave no half-made result behind if the work on it fails or is cancelled."""
        try:
            yield
        except BaseException:
            removeNodes(self.nodes)
            raise


def _markName(node: Node, isOutOfDate: bool) -> None:
    name = node.GetName().removesuffix(_MARK)
    node.SetName(name + _MARK if isOutOfDate else name)


def isPassing(node: Node) -> bool:
    """Tell whether a map has a node only while it is on show."""
    return bool(node.GetAttribute(_IS_PASSING))


def dropPassingMaps(shown: Node) -> None:
    """Remove the nodes of maps that were only looked at, other than the one on show."""
    passing = filter(isPassing, nodesOf("vtkMRMLScalarVolumeNode"))
    # A clone has the attribute too, but its result does not know it.
    ours = [node for node in passing if (own := Result.find(node)) and node in own.outputs.values()]
    removeNodes(node for node in ours if node is not shown)


def orphanedOutputs() -> list[Node]:
    """Return the hidden nodes whose result has been deleted, which the user cannot reach."""
    nodes = nodesOf("vtkMRMLScalarVolumeNode")
    hidden = [node for node in nodes if node.GetHideFromEditors() and node.GetAttribute(KEY)]
    return [node for node in hidden if not node.GetNodeReference(_OWNER)]


class FeatureMapNodes(Mapping[str, Any]):
    """A result's maps by feature. Each gets its volume node when it is first asked for."""

    def __init__(self, result: Result) -> None:
        self.result = result
        self._features = [feature for (feature,) in rowsOf(result.table, "feature")]

    def __getitem__(self, feature: str) -> Node:
        if feature not in self:
            raise KeyError(f"No map called '{feature}' was computed.{suggestion(feature, self)}")
        if not self.result.table.GetScene():
            raise InputError("These maps have been deleted, or replaced by newer ones.")
        return self.result.featureMap(feature, keep=True)

    def __contains__(self, feature: object) -> bool:
        return feature in self._features

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        return f"<{len(self)} feature maps of {self.result.facts.case}>"
