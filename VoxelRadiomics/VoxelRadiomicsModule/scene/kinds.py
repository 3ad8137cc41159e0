"""What a volume is: its kind, its DICOM files, and the corrections that it has had."""

import re
from dataclasses import asdict
from pathlib import Path

import slicer

from VoxelRadiomicsLib.config.modalities import (
    MODALITIES,
    USUAL_NAMES,
    modality_of_name,
    modality_of_tag,
)
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsModule.scene.nodes import Node, storedJson, storeJson
from VoxelRadiomicsModule.worker.messages import Corrections

OTHER = "Other"
_MODALITY_NAMES = [modality.upper() for modality in MODALITIES if modality]
KINDS = tuple(dict.fromkeys((*USUAL_NAMES, *_MODALITY_NAMES, OTHER)))
"""A kind is the name that an image would have in a cohort table. Models may bring further ones."""

_KIND = "VoxelRadiomics.Kind"
_CORRECTIONS = "VoxelRadiomics.Corrections"
_MODALITY_TAG = "0008,0060"
_KIND_OF_WORD = {kind: kind for kind in (*USUAL_NAMES, *_MODALITY_NAMES)} | {
    "SUV": "PET",
    "MRI": "MR",
    "T1W": "T1",
    "T2": "MR",
    "T2W": "MR",
}


def setKind(volume: Node, kind: str | None) -> None:
    """Record a volume's kind. It stays with the volume, so no other can inherit it."""
    storeJson(volume, _KIND, kind)


def kindOf(volume: Node) -> str | None:
    """Return the kind that was set, else that by DICOM, else that by the name, else None."""
    if stated := storedJson(volume, _KIND):
        return str(stated)
    named = _kindInName(volume.GetName() or "")
    tagged = taggedModality(volume)
    if tagged is None or (tagged, named) == ("mr", "ADC"):
        return named
    # Only the name can tell T1 from T2FS.
    return named if named and modality_of_name(named) == tagged else tagged.upper()


def _kindInName(name: str) -> str | None:
    """Only whole words count, since "CTV" is no CT, and a name such as "PET CT" tells nothing."""
    found = set()
    for word in re.findall(r"[A-Z0-9]+", name.upper()):
        found.add(_KIND_OF_WORD.get(word) or _KIND_OF_WORD.get(word.rstrip("0123456789")))
    found.discard(None)
    if found & {"T1", "T2FS", "ADC"}:
        found.discard("MR")
    if len(found) > 1:  # As in "low dose CT".
        found.discard("DOSE")
    return found.pop() if len(found) == 1 else None


def modalityOf(volume: Node, kind: str | None) -> str | None:
    """Return the modality of a volume of some kind. DICOM's tag fills in for an unusual name."""
    if kind == OTHER:
        return None
    return modality_of_name(kind or "") or taggedModality(volume)


def taggedModality(volume: Node) -> str | None:
    """Return the modality of a volume that came through the DICOM browser, or of its clone."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    item = tree.GetItemByDataNode(volume)
    tag = tree.GetItemAttribute(item, "DICOM.Modality") if item else ""
    uids = _instanceUids(volume)
    if not tag and uids and _database():
        tag = _database().instanceValue(uids[0], _MODALITY_TAG)
    if tag:
        return modality_of_tag(tag)
    return "pet" if "Bq" in _unitOf(volume) or "SUV" in _unitOf(volume) else None


def needsSuv(volume: Node, modality: str | None) -> bool:
    """Tell whether a volume is a PET that the DICOM browser loaded in other units than SUV."""
    isPet = (taggedModality(volume) or modality) == "pet"
    isFromDicom = bool(_instanceUids(volume)) or "Bq" in _unitOf(volume)
    return isPet and isFromDicom and "SUVbw" not in _unitOf(volume)


def petFiles(volume: Node, modality: str | None) -> list[Path]:
    """Return the files to take a volume's SUV from, or none if it needs no conversion."""
    if not needsSuv(volume, modality):
        return []
    files = dicomFiles(volume)
    if not files:
        raise InputError(
            f"'{volume.GetName()}' is not in SUV, and its DICOM files are not in Slicer's database "
            "to convert it from. Import the series again."
        )
    return files


def dicomFiles(volume: Node) -> list[Path]:
    """Return the files that a volume was loaded from, or none unless all are still there."""
    uids = _instanceUids(volume) if _database() else []
    files = [Path(_database().fileForInstance(uid)) for uid in uids]
    return files if all(file.is_file() for file in files) else []


def correctionsOf(volume: Node) -> Corrections:
    """Return what this module has done to a volume, or to the one that it was cloned from."""
    return Corrections(**storedJson(volume, _CORRECTIONS) or {})


def setCorrections(volume: Node, corrections: Corrections) -> None:
    """Record what has been done to a volume."""
    storeJson(volume, _CORRECTIONS, asdict(corrections))


def _instanceUids(volume: Node) -> list[str]:
    return (volume.GetAttribute("DICOM.instanceUIDs") or "").split()


def _unitOf(volume: Node) -> str:
    units = volume.GetVoxelValueUnits()
    return (units.GetCodeValue() or "") if units else ""


def _database() -> Node:
    return getattr(slicer, "dicomDatabase", None)
