"""The numbers that a patient can give a model."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["mean", "variance", "word", "region", "shape", "biomarker", "table"]

_MAPPED_KINDS = ("mean", "variance", "word")


@dataclass(frozen=True)
class Column:
    """One number for each patient."""

    kind: Kind
    """A pooled map, a word's frequency, a whole-region or shape feature, a biomarker such as
    SUVmax, or a table's column."""
    feature: str
    """The feature's name, the word's number from 1, or the table's header."""
    channel: str | None = None
    """None for shape, which is the leading channel's, for words and for a table's column."""
    level: str | None = None
    """For a column of categories, the one that counts as 1."""

    @property
    def name(self) -> str:
        """The header in features.csv."""
        if self.kind == "word":
            return f"word_{int(self.feature):02}"
        if self.channel is not None and self.kind != "biomarker":
            return f"{self.channel}_{self.feature}_{self.kind}"
        return self.feature if self.level is None else f"{self.feature}={self.level}"

    @property
    def is_mapped(self) -> bool:
        """Whether it is a mean over voxels, and so projects back onto them exactly."""
        return self.kind in _MAPPED_KINDS
