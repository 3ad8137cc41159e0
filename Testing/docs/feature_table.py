"""Writes docs/features.md from the catalogue."""

from Testing.support import ROOT
from VoxelRadiomicsLib.config.catalogue import (
    DEFAULT_MAPS,
    IBSI_CODES,
    MAP_FEATURES,
    PYRADIOMICS_FEATURES,
)

FILE = ROOT / "docs/features.md"
HEAD = """# Features

Generated from the catalogue. Every feature is available for whole regions. `gldm` is IBSI's NGLDM.
Default maps are the decision-map paper's 77; the last column marks PyRadiomics' default 107.

| Feature | IBSI code | Map | PyRadiomics |
|---|---|---|---|
"""


def text():
    maps = dict.fromkeys(MAP_FEATURES, "on request") | dict.fromkeys(DEFAULT_MAPS, "default")
    return HEAD + "".join(
        f"| `{name}` | {code} | {maps.get(name, '')} | {'yes' * (name in PYRADIOMICS_FEATURES)} |\n"
        for name, code in IBSI_CODES.items()
    )


if __name__ == "__main__":
    FILE.write_text(text())
