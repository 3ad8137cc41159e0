"""The options of a study, and the presets that fill them in."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from VoxelRadiomicsLib.errors import InputError
from VoxelRadiomicsLib.options import names_in, number, one_of, refuse_unknown, whole_number

C_GRID = tuple(10 ** (step / 3 - 1) for step in range(10))
POOLINGS = ("words", "classical", "mean_variance", "mean", "variance", "volume")
VISUAL_WORD_FEATURES = (
    *("filter_Intensity", "filter_LoG2", "filter_LoG4", "filter_Simoncelli1", "filter_Simoncelli2"),
    *("filter_Gabor", "filter_LawsE5L5L5"),
    *("glcm_JointEnergy", "glcm_JointEntropy", "glcm_Contrast", "glcm_Correlation", "glcm_Idm"),
    *("glcm_ClusterShade", "glcm_ClusterProminence"),
    *("glrlm_ShortRunEmphasis", "glrlm_LongRunEmphasis", "glrlm_RunPercentage"),
    *("glrlm_LowGrayLevelRunEmphasis", "glrlm_HighGrayLevelRunEmphasis"),
    *("glrlm_GrayLevelNonUniformityNormalized", "glrlm_RunLengthNonUniformityNormalized"),
)

_STUDY_PRESETS: dict[str, dict[str, Any]] = {
    "decision-map": {},
    "decision-map-paper": {"repeats": 200, "permutations": 200},
    "visual-words": {"pooling": POOLINGS, "outer_repeats": 1, "word_sweep": (5, 10, 20, 50)},
}
# Image settings for every image, then by modality.
_IMAGE_PRESETS: dict[str, dict[str | None, dict[str, Any]]] = {
    "decision-map": {None: {"radius": 4}},
    "decision-map-paper": {
        None: {"radius": 4, "conventions": "pyradiomics"},
        "ct": {"range": (-230, 600)},
    },
    "visual-words": {
        None: {
            "spacing": 1.0,
            "radius": 2,
            "masked": False,
            "margin": 5.0,
            "distances": (1, 2),
            "features": VISUAL_WORD_FEATURES,
        }
    },
}
PRESETS = tuple(_STUDY_PRESETS)


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """Everything about a study that is not a setting of one image. `of` applies the preset."""

    preset: str = "decision-map"
    outcome: str | None = None
    """The column to predict."""
    time: str | None = None
    """The column of follow-up times, which makes the outcome an event and the model Cox's."""
    positive: str | None = None
    """The outcome's label that counts as 1, where it is not 1, yes or true."""
    clinical: Sequence[str] = ()
    """Columns that join the candidates, as terms with no map."""
    group: str | None = None
    """A column whose equal values mark rows that must share a fold."""
    centre: str | None = None
    """The column for leave-one-centre-out validation; by default, one called centre or center."""
    images: Sequence[str] = ()
    """The images to use; by default, all in the table."""
    image_sets: Sequence[str] = ()
    """Further models, each on some of the images, such as "PET+CT"."""
    pooling: Sequence[str] = ("mean",)
    """One or more of `POOLINGS`. All are compared, and the first is saved as the model."""
    words: int | str | None = None
    """The dictionary's size, or "gap" for the gap statistic; else 50, or half the patients."""
    clustering: str = "gmm"
    """"gmm" or "kmeans"."""
    word_sweep: Sequence[int] = ()
    """Further dictionary sizes to validate, for the curve of performance against size."""
    robust: str | None = None
    """The path of a robustness table. Only features that it rates highly are candidates."""
    min_icc: float = 0.9
    """The lowest ICC that counts as rated highly."""
    use: Sequence[str] = ()
    """Fixed features, in place of the search for them."""
    choose: Sequence[float] | None = None
    """(C, number of features): a point of the search grid, in place of the automatic choice."""
    max_features: int = 10
    folds: int = 5
    repeats: int = 20
    """How often the search repeats its cross-validation. Inside outer folds, at most 20."""
    outer_repeats: int = 10
    bootstraps: int = 1000
    permutations: int = 0
    surrogate: bool | None = None
    """Whether to fit simple PET/CT measures to the model's labels. The paper's preset does."""
    seed: int = 0
    threads: int | None = None
    scheduler: str | None = None
    """The address of a Dask scheduler to spread patients and permutations over."""

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "surrogate": one_of("surrogate", self.surrogate, (None, True, False))
        }
        for name in ("clinical", "images", "image_sets", "use"):
            checked[name] = tuple(dict.fromkeys(names_in(name, getattr(self, name))))
        for name, lowest, highest in (
            ("max_features", 1, 50),
            ("folds", 2, 20),
            ("repeats", 1, 1000),
            ("outer_repeats", 1, 100),
            ("bootstraps", 20, 10_000),
            ("permutations", 0, 100_000),
            ("seed", 0, 2**32 - 1),
        ):
            checked[name] = whole_number(name, getattr(self, name), lowest, highest)
        poolings = (one_of("pooling", name, POOLINGS) for name in names_in("pooling", self.pooling))
        checked["pooling"] = tuple(dict.fromkeys(poolings)) or ("mean",)
        checked["clustering"] = one_of("clustering", self.clustering, ("gmm", "kmeans"))
        checked["min_icc"] = number("min_icc", self.min_icc)
        checked["word_sweep"] = tuple(
            whole_number("word_sweep", k, 2, 250) for k in self.word_sweep
        )
        checked["robust"] = self.robust and os.fspath(self.robust)
        checked["positive"] = None if self.positive is None else str(self.positive)
        if self.words not in (None, "gap"):
            checked["words"] = whole_number("words", self.words, 2, 250)
        if self.time and (self.permutations or self.choose or self.surrogate):
            raise InputError(
                "permutations, choose and surrogate apply to a binary outcome, which has no time."
            )
        if self.threads is not None:
            checked["threads"] = whole_number("threads", self.threads, 1)
        if self.choose is not None:
            checked["choose"] = self._checked_choice(self.choose)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _checked_choice(self, choice: Sequence[float]) -> tuple[float, int]:
        if not isinstance(choice, list | tuple) or len(choice) != 2:
            raise InputError(f"choose needs a value of C and a number of features, not {choice!r}.")
        asked = number("C", choice[0], positive=True)
        nearest = min(C_GRID, key=lambda c: abs(c / asked - 1))
        if abs(nearest / asked - 1) > 0.1:
            grid = ", ".join(f"{c:.3g}" for c in C_GRID)
            raise InputError(f"C = {asked:g} is not on the search grid: {grid}.")
        return nearest, whole_number("The number of features", choice[1], 1)

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "StudyOptions":
        """Return the preset's options, overridden by those given that are not None."""
        refuse_unknown(given, STUDY_KEYS)
        chosen = {key: value for key, value in given.items() if value is not None}
        preset = one_of("preset", chosen.get("preset", "decision-map"), PRESETS)
        defaults = dict(_STUDY_PRESETS[preset])
        if chosen.get("use"):
            # Shuffled labels cannot repeat the way in which the user picked the features.
            defaults.pop("permutations", None)
            defaults.pop("pooling", None)
        if chosen.get("time"):
            defaults.pop("permutations", None)
        return cls(**defaults | chosen | {"preset": preset})

    @property
    def literal(self) -> bool:
        """Whether to follow the decision-map paper to the letter, optimistic scores included."""
        return self.preset == "decision-map-paper"

    @property
    def fewest_patients(self) -> int:
        """How many events, or patients in each class, validation needs."""
        return max(self.folds, 4)

    def image_defaults(self, modality: str | None) -> dict[str, Any]:
        """Return the preset's settings for an image."""
        preset = _IMAGE_PRESETS[self.preset]
        return preset[None] | preset.get(modality, {})

    def to_dict(self) -> dict[str, Any]:
        """Return every option that can change a result, ready for JSON."""
        return {
            k: v for k, v in asdict(self).items() if k not in ("threads", "scheduler", "robust")
        }


STUDY_KEYS = tuple(field.name for field in fields(StudyOptions))
