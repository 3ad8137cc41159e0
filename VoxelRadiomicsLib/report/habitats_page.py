"""The tables and report.html of a cohort's habitats."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from VoxelRadiomicsLib.cohort.habitat_maps import Labelled
from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.config.colours import word_colour
from VoxelRadiomicsLib.learning.drawing import Drawing
from VoxelRadiomicsLib.learning.habitats import RESAMPLES, Repeatability
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.model.habitats_file import HabitatDictionary
from VoxelRadiomicsLib.report.image_methods import preparation
from VoxelRadiomicsLib.report.page import Files, render
from VoxelRadiomicsLib.report.pictures import show_image, window_of
from VoxelRadiomicsLib.report.tables import with_ids
from VoxelRadiomicsLib.runtime.progress import Progress

_PANEL_INCHES = 1.5
_OPACITY = 0.8
_HIGHEST_BYTE = 255


@dataclass(repr=False, kw_only=True)
class Habitats:
    """The results of `find_habitats`. `folder` holds their files."""

    folder: Path
    dictionary: HabitatDictionary
    roster: Roster
    labelled: Sequence[Labelled]
    """For each patient of the roster."""
    method: str | None
    """How the dictionary was learnt. None if a saved one was applied."""
    silhouettes: dict[int, float]
    repeatability: Repeatability | None

    def __repr__(self) -> str:
        return (
            f"<{len(self.dictionary)} habitats of {len(self.labelled)} patients in '{self.folder}'>"
        )

    @property
    def failures(self) -> dict[str, str]:
        """Why each patient who was left out could not be used."""
        return self.roster.failures

    @property
    def features(self) -> pd.DataFrame:
        """features.csv: each habitat's share of each ROI."""
        shares = np.array([own.shares for own in self.labelled]).T
        columns = {Column("word", str(word)).name: own for word, own in enumerate(shares, 1)}
        return with_ids(self.roster.ids, columns)

    @property
    def summary(self) -> pd.DataFrame:
        """habitats.csv: each habitat's mean share, and the median patient's plain measures."""
        shares = np.array([own.shares for own in self.labelled])
        table = pd.DataFrame(
            {
                "habitat": np.arange(1, len(self.dictionary) + 1),
                "share": shares.mean(axis=0),
                "patients": np.count_nonzero(shares, axis=0),
            }
        )
        for name in self.labelled[0].medians:
            table[name] = pd.DataFrame([own.medians[name] for own in self.labelled]).median()
        if self.repeatability:
            table["repeat_dice"] = np.median(self.repeatability.dice, axis=0)
        return table


def habitats_report(found: Habitats, progress: Progress) -> Files:
    """Yield the figures' files and the page."""
    channels = found.dictionary.channels
    rand = found.repeatability.rand if found.repeatability else None
    return render(
        "habitats.html",
        {"examples": [_examples(found)], "shares": [_shares(found)]},
        progress,
        found=found,
        rows=found.summary.to_dict("records"),
        colours=[_css_colour(habitat) for habitat in found.summary.habitat],
        units={own.image: found.roster.facts_of(own.name)[0].units for own in channels},
        rand=None if rand is None else np.percentile(rand, [50, 0, 100]).tolist(),
        resamples=RESAMPLES,
        channels=channels,
        preparations=[preparation(own.name, own.settings) for own in channels],
        status=found.roster.status().to_dict("records"),
    )


def _css_colour(habitat: int) -> str:
    return "#" + "".join(f"{round(_HIGHEST_BYTE * part):02x}" for part in word_colour(habitat))


def _examples(found: Habitats) -> Drawing:
    rows = zip(found.roster.ids, found.labelled, strict=True)
    sections = {id_: own.section for id_, own in rows if own.section}
    settings = found.dictionary.channels.by_image
    lead = found.dictionary.channels.leading.image
    windows = {
        name: window_of([section.images[name] for section in sections.values()], own.modality)
        for name, own in settings.items()
    }
    count = len(found.dictionary)
    colours = np.array([(0, 0, 0, 0), *((*word_colour(own + 1), _OPACITY) for own in range(count))])

    def draw(figure: Figure) -> None:
        grid = figure.subplots(len(settings) + 1, len(sections), squeeze=False)
        for column, letter, section in zip(
            grid.T, ascii_uppercase, sections.values(), strict=False
        ):
            for axes, name in zip(column, [*settings, lead], strict=True):
                show_image(axes, section.images[name], settings[name].modality, windows[name])
            labels = np.nan_to_num(section.maps["words"]).astype(int)
            column[-1].imshow(colours[labels], interpolation="none")
            column[0].set_title(letter)
        for axes, name in zip(grid[:, 0], [*settings, "Habitats"], strict=True):
            axes.set_ylabel(name)

    key = ", ".join(
        f"{letter} is {id_}" for letter, id_ in zip(ascii_uppercase, sections, strict=False)
    )
    inches = (0.3 + _PANEL_INCHES * len(sections), 0.3 + _PANEL_INCHES * (len(settings) + 1))
    caption = f"The first patients, where the ROI is widest, on one grey scale. {key}."
    return Drawing("habitats", caption, draw, inches, is_wide=True)


def _shares(found: Habitats) -> Drawing:
    shares = 100 * np.array([own.shares for own in found.labelled])
    shares = shares[np.argsort(shares[:, -1], kind="stable")]

    def draw(figure: Figure) -> None:
        axes = figure.add_subplot()
        bottoms = shares.cumsum(axis=1) - shares
        for habitat, (own, bottom) in enumerate(zip(shares.T, bottoms.T, strict=True), 1):
            axes.bar(range(len(own)), own, 0.9, bottom, color=word_colour(habitat), label=habitat)
        axes.set(xticks=[], xlabel="Patients", ylabel="% of the ROI", ylim=(0, 100))
        figure.legend(title="Habitat", loc="outside right center", reverse=True)

    return Drawing("shares", "Each patient's shares.", draw, (7, 2.6), is_wide=True)
