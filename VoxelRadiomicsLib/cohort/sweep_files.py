"""Room in the cache for a study's voxel features, from their extraction until its maps."""

import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from VoxelRadiomicsLib.cohort.roster import Roster
from VoxelRadiomicsLib.measuring.columns import Column
from VoxelRadiomicsLib.measuring.sweeps import BYTES_PER_VALUE
from VoxelRadiomicsLib.runtime.cache import cache_folder, cache_limit

SweepFiles: TypeAlias = dict[str, dict[str, Path]]
"""By patient and channel. Those that have no room are absent, and are swept twice."""

_SHARE_OF_FREE_DISK = 0.25
# As long as the cache's other names, so that its trimming knows them too.
_NAME_BYTES = 20
_SECONDS_UNTIL_ABANDONED = 2 * 24 * 3600


@contextmanager
def sweep_files(roster: Roster, columns: Sequence[Column]) -> Iterator[SweepFiles]:
    """Name a file for each sweep that fits, and delete them all afterwards."""
    folder = cache_folder() / "sweeps"
    room = _room_in(folder)
    files: SweepFiles = {}
    for channel in roster.channels.names:
        features = {own.feature for own in columns if own.channel == channel and own.is_mapped}
        for patient in roster.patients:
            size = BYTES_PER_VALUE * len(features) * roster.facts[patient.id][channel].map_voxels
            if 0 < size <= room:
                room -= size
                name = f"{secrets.token_hex(_NAME_BYTES)}.npy"
                files.setdefault(patient.id, {})[channel] = folder / name
    try:
        yield files
    finally:
        for by_channel in files.values():
            for file in by_channel.values():
                with suppress(OSError):
                    file.unlink()


def _room_in(folder: Path) -> float:
    """Return the bytes that may be used, having dropped what killed runs left behind."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in folder.glob("*.npy"):
            if time.time() - file.stat().st_mtime > _SECONDS_UNTIL_ABANDONED:
                file.unlink()
        return min(cache_limit(), _SHARE_OF_FREE_DISK * shutil.disk_usage(folder).free)
    except OSError:
        return 0
