"""The patient of a cohort who is in the scene, and what of theirs has been edited."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import slicer

from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene import rois
from VoxelRadiomicsModule.scene.nodes import Node, nodesOf, storedJson, storeJson
from VoxelRadiomicsModule.scene.rois import Roi
from VoxelRadiomicsModule.scene.sources import FAT, areSamePlaces, sphereNumbers

_RECORD = "VoxelRadiomics.Patient"


@dataclass(frozen=True)
class Contour:
    """One mask of the table, which several images and columns may share."""

    headers: list[str]
    images: list[str]
    segment: str
    """Its ID in the segmentation."""
    askedName: str | None
    """The name by which the table or the user asked for it."""
    unitesLesions: bool
    """Whether it shows several lesions as one, and so cannot take the place of their masks."""


@dataclass(frozen=True)
class State:
    """All that can be edited, by image."""

    contours: dict[str, str]
    spheres: dict[str, list[float]]

    def changesFrom(self, earlier: "State") -> "State":
        """Return the entries that differ from an earlier state's."""
        return State(
            {name: own for name, own in self.contours.items() if own != earlier.contours.get(name)},
            {
                name: own
                for name, own in self.spheres.items()
                if not areSamePlaces(own, earlier.spheres.get(name, []))
            },
        )

    def __bool__(self) -> bool:
        return bool(self.contours or self.spheres)


@dataclass(frozen=True)
class _Record:
    id: str
    table: str | None
    names: list[str]
    contours: list[Contour]
    saved: State


@dataclass(frozen=True)
class LoadedPatient:
    """The nodes of a patient, each keyed by the image's name. It is all saved with the scene."""

    node: Node

    @classmethod
    def create(
        cls,
        patientId: str,
        table: str | None,
        images: Mapping[str, Node],
        contours: list[tuple[Contour, Node]],
    ) -> "LoadedPatient":
        """Record nodes that have just been loaded as one patient's."""
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetName("VoxelRadiomics patient")
        slicer.mrmlScene.AddNode(node)
        names = list(images)
        for place, volume in enumerate(images.values()):
            node.SetNodeReferenceID(f"Image{place}", volume.GetID())
        for contour, segmentation in contours:
            for name in contour.images:
                node.SetNodeReferenceID(f"Roi{names.index(name)}", segmentation.GetID())
        patient = cls(node)
        patient._store(
            _Record(patientId, table, names, [own for own, _ in contours], State({}, {}))
        )
        patient.markSaved(table, patient.state())
        return patient

    @classmethod
    def inScene(cls) -> "LoadedPatient | None":
        """Return the patient who was loaded last, unless all their volumes have been deleted."""
        records = [own for own in nodesOf("vtkMRMLScriptedModuleNode") if own.GetAttribute(_RECORD)]
        patients = [cls(node) for node in records]
        present = [patient for patient in patients if patient.images or patient.decisionMap]
        return present[-1] if present else None

    @property
    def _record(self) -> _Record:
        fields = storedJson(self.node, _RECORD)
        fields["contours"] = [Contour(**own) for own in fields["contours"]]
        fields["saved"] = State(**fields["saved"])
        return _Record(**fields)

    def _store(self, record: _Record) -> None:
        storeJson(self.node, _RECORD, asdict(record))

    def _byName(self, role: str) -> dict[str, Node]:
        names = enumerate(self._record.names)
        nodes = {name: self.node.GetNodeReference(f"{role}{place}") for place, name in names}
        return {name: node for name, node in nodes.items() if node}

    @property
    def id(self) -> str:
        """The patient's ID in the table."""
        return self._record.id

    @property
    def table(self) -> str | None:
        """The cohort table, or its edited copy once edits are saved. None if it was not found."""
        return self._record.table

    @property
    def images(self) -> dict[str, Node]:
        """The volumes."""
        return self._byName("Image")

    @property
    def rois(self) -> dict[str, Node]:
        """The segmentations. Images that share a mask share a node."""
        return self._byName("Roi")

    @property
    def fat(self) -> dict[str, Node]:
        """The lists of fat spheres."""
        nodes = {name: volume.GetNodeReference(FAT) for name, volume in self.images.items()}
        return {name: own for name, own in nodes.items() if own and own.IsA("vtkMRMLMarkupsNode")}

    @property
    def decisionMap(self) -> Node:
        """The study's map, if the patient was loaded with results."""
        return self.node.GetNodeReference("DecisionMap")

    def setDecisionMap(self, node: Node) -> None:
        """Record the study's map."""
        self.node.SetNodeReferenceID("DecisionMap", node.GetID())

    def contourOf(self, name: str) -> Contour:
        """Return the contour of an image that has one."""
        (contour,) = (own for own in self._record.contours if name in own.images)
        return contour

    def roiOf(self, name: str) -> Roi:
        """Return the tumour's segment: the one that was loaded, or the only one in its place."""
        node = self.rois[name]
        segments = list(rois.segmentsOf(node))
        if self.contourOf(name).segment in segments:
            return Roi(node, self.contourOf(name).segment)
        if len(segments) == 1:
            return Roi(node, segments[0])
        raise InputError(
            f"The tumour's segment was deleted from '{node.GetName()}', which now has "
            f"{len(segments)}. Leave just the one that is the tumour."
        )

    def state(self) -> State:
        """Return the present state. A deleted node has nothing to save."""
        images = self.images
        contours = {}
        for contour in self._record.contours:
            present = [name for name in contour.images if name in images and name in self.rois]
            if present:
                contours[present[-1]] = self._fingerprint(present[-1])
        spheres = {name: sphereNumbers(points, images[name]) for name, points in self.fat.items()}
        return State(contours, {name: own for name, own in spheres.items() if own})

    def _fingerprint(self, name: str) -> str:
        try:
            return rois.fingerprint(self.roiOf(name), self.images[name])
        except InputError:
            return ""

    def changes(self) -> State:
        """Return what has changed since it was loaded or saved."""
        return self.state().changesFrom(self._record.saved)

    def edits(self) -> list[str]:
        """Return the table's headers of what has changed since it was loaded or saved."""
        changes = self.changes()
        masks = [header for name in changes.contours for header in self.contourOf(name).headers]
        return masks + [f"{name}_fat" for name in changes.spheres]

    def markSaved(self, table: str | None, state: State) -> None:
        """Record that a state is the one in a table."""
        self._store(replace(self._record, table=table, saved=state))
