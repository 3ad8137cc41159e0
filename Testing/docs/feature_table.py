"""Writes docs/features.md from the catalogue."""

from Testing.support import ROOT
from VoxelRadiomicsLib.config.catalogue import (
    DEFAULT_MAPS,
    IBSI_CODES,
    MAP_FEATURES,
    PYRADIOMICS_FEATURES,
)
from VoxelRadiomicsLib.config.meanings import meaning_of

FILE = ROOT / "docs/features.md"
HEAD = """# Features

Generated from the catalogue. Every feature is available for whole regions. `gldm` is IBSI's NGLDM.
Default maps are the decision-map paper's 77; the last column marks PyRadiomics' default 107. In a
map, a meaning is that of the window around each voxel.

| Feature | Meaning | IBSI code | Map | PyRadiomics |
|---|---|---|---|---|
"""


def text():
    maps = dict.fromkeys(MAP_FEATURES, "on request") | dict.fromkeys(DEFAULT_MAPS, "default")
    lines = []
    for name, code in IBSI_CODES.items():
        in_pyradiomics = "yes" if name in PYRADIOMICS_FEATURES else ""
        cells = f"`{name}`", meaning_of(name), code, maps.get(name, ""), in_pyradiomics
        lines.append(f"| {' | '.join(cells)} |\n")
    return HEAD + "".join(lines)


if __name__ == "__main__":
    FILE.write_text(text())
