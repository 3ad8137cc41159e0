"""What model.json holds, field by field, in the current format.

A change here raises `FORMAT_VERSION` and adds a step to `migrations.py`.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveFloat

from VoxelRadiomicsLib.learning.verdict import Answer
from VoxelRadiomicsLib.measuring.columns import Kind

FORMAT = "VoxelRadiomics model"
FORMAT_VERSION = 2


class Record(BaseModel):
    """Part of a file. It has no other fields, and no number that is not finite."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ColumnRecord(Record):
    """Where an input comes from."""

    kind: Kind
    feature: str
    channel: str | None
    level: str | None


class TermRecord(Record):
    """One term of the score."""

    name: str
    """Its header in features.csv, for readers. Loading goes by `column`."""
    column: ColumnRecord
    coefficient: float
    centre: float
    scale: PositiveFloat
    lowest: float
    highest: float
    clip: PositiveFloat | None
    sd: float | None
    nonzero_share: float | None


class GroupRecord(Record):
    """Some of the `terms`, by their places."""

    name: str
    members: list[NonNegativeInt]
    share: float | None
    is_remainder: bool


class RefitsRecord(Record):
    """The learner's fits on resampled patients, in the z-scores of the whole cohort."""

    spare_terms: list[TermRecord]
    coefficients: list[list[float]]
    intercepts: list[float]
    shifts: list[float]
    repeat_selection: bool


class BaselineRecord(Record):
    """A survival model's cumulative hazard for a score of 0, at even steps and the horizons."""

    times: list[NonNegativeFloat]
    cumulative: list[NonNegativeFloat]


class FindingRecord(Record):
    """One question about the model, and its answer."""

    topic: str
    question: str
    answer: Answer
    evidence: str


class VerdictRecord(Record):
    """What the study's validation showed."""

    headline: str
    findings: list[FindingRecord]


class ChannelRecord(Record):
    """One of the `images`, in one region."""

    image: str
    region: str
    ring_mm: PositiveFloat | None = None


class DictionaryRecord(Record):
    """Visual words: the scaling of the voxel features, then a Gaussian for each word."""

    centres: list[float]
    scales: list[float]
    weights: list[PositiveFloat]
    means: list[list[float]]
    variances: list[list[PositiveFloat]]


class TrainingRecord(Record):
    """The spans of the training scans' measures, and salted hashes of the scans and the rows."""

    spans: dict[str, dict[str, tuple[float, float]]] = {}
    salt: str = ""
    scans: list[str] = []
    witnesses: list[str] = []
    rows: list[str] = []


class ModelRecord(Record):
    """The whole file."""

    format: Literal["VoxelRadiomics model"]
    format_version: int
    outcome: str
    outcome_kind: str
    verdict: VerdictRecord | None
    positive: str
    intercept: float
    offset: float
    terms: list[TermRecord]
    groups: list[GroupRecord]
    images: dict[str, dict[str, Any]]
    """Each image's settings, under the keys of a settings file."""
    channels: list[ChannelRecord]
    lead: str | None
    categories: dict[str, list[str]]
    refits: RefitsRecord | None
    dictionary: DictionaryRecord | None
    risk_cut: float | None
    colour_limit: PositiveFloat
    baseline: BaselineRecord | None = None
    horizons: list[PositiveFloat] = []
    lesions: str | None = None
    training: TrainingRecord = TrainingRecord()
    companions: dict[str, "ModelRecord"] = {}
