"""Writing results whole or not at all, and over other work only on request."""

import json
import os
import platform
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeAlias

from filelock import FileLock, Timeout

from VoxelRadiomicsLib.runtime.cache import digest_of, file_digest, library_versions, replacing
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.version import __version__

PathLike: TypeAlias = str | os.PathLike[str]

PROVENANCE = "provenance.json"
_LOCK = ".lock"
_STAGE_PREFIX = ".unfinished-"


def read_provenance(folder: Path) -> dict[str, Any]:
    """Return a folder's record of how we made it, or nothing if it has none."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record: dict[str, Any] = json.loads((folder / PROVENANCE).read_bytes())
        if "voxelradiomics" in record["versions"] and dict(record["outputs"]) and record["work"]:
            return record
    return {}


class OutputFolder:
    """Files are written to `stage`, and moved into the folder once all are complete.

    Args:
        path: The folder.
        work: What is being made, in parts. Earlier results whose parts are all among these are
            replaced without asking, so a study may follow its own extraction.
        names: The files and subfolders that the job may write.
        overwrite: Whether to replace other work too.
        inputs: Files that must never be replaced.
    """

    def __init__(
        self,
        path: PathLike,
        work: Mapping[str, Any],
        names: Iterable[str],
        overwrite: bool,
        inputs: Iterable[Path] = (),
    ) -> None:
        self.path = Path(path)
        self.record: dict[str, Any] = {}
        """What provenance.json will say."""
        self._work = {part: digest_of([value, __version__]) for part, value in work.items()}
        self._names = {*names, PROVENANCE}
        self._overwrite = overwrite
        self._inputs = {source.resolve() for source in inputs}

    def __enter__(self) -> Self:
        try:
            self._is_new = not self.path.exists()
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.path / _LOCK)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"Another run is writing to '{self.path}'. Wait for it, or choose another folder."
            ) from None
        except (FileExistsError, NotADirectoryError, PermissionError) as error:
            raise InputError(
                f"Cannot use '{self.path}' as the output folder: {error.strerror}."
            ) from error
        try:
            self._earlier = self._replaceable()
            for leftover in self.path.glob(f"{_STAGE_PREFIX}*"):
                shutil.rmtree(leftover, ignore_errors=True)
            self.stage = Path(tempfile.mkdtemp(prefix=_STAGE_PREFIX, dir=self.path))
        except BaseException:
            self._lock.release()
            raise
        return self

    def _replaceable(self) -> list[Path]:
        """Return the earlier run's files, having refused to replace whatever must be kept."""
        record = read_provenance(self.path)
        root = self.path.resolve()
        hashes = {root / name: digest for name, digest in record.get("outputs", {}).items()}
        earlier = {
            file: digest
            for file, digest in hashes.items()
            if file.is_file() and file.resolve().is_relative_to(root)
        }
        in_the_way = [root / name for name in sorted(self._names) if (root / name).exists()]
        for source in self._inputs:
            if source in earlier or source in in_the_way:
                raise InputError(
                    f"The input '{source}' would be replaced by the results. Choose another folder."
                )
        if not self._overwrite and (other_work := self._other_work(record, earlier, in_the_way)):
            raise InputError(
                f"'{self.path}' holds {other_work}. "
                "Choose another folder, or replace that with --overwrite."
            )
        return list(earlier)

    def _other_work(
        self, record: Mapping[str, Any], earlier: Mapping[Path, str], in_the_way: Iterable[Path]
    ) -> str | None:
        """Describe what would be lost, unless the folder holds only this job's own results."""
        if not record.get("work", {}).items() <= self._work.items():
            return "results of other inputs or settings"
        for path in in_the_way:
            is_covered_by_record = bool(record) and (path.is_dir() or path.name == PROVENANCE)
            if path not in earlier and not is_covered_by_record:
                return f"'{path.name}', which this run did not write"
        for file, digest in earlier.items():
            if file_digest(file) != digest:
                return f"'{file.name}', which was changed after it was written"
        return None

    def write(self, name: str, content: bytes | str) -> None:
        """Write one file of the results."""
        (self.stage / name).parent.mkdir(parents=True, exist_ok=True)
        (self.stage / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                self._publish()
        finally:
            shutil.rmtree(self.stage, ignore_errors=True)
            self._lock.release()
            if error and self._is_new:
                with suppress(OSError):
                    (self.path / _LOCK).unlink(missing_ok=True)
                    self.path.rmdir()

    def _publish(self) -> None:
        staged = (path for path in self.stage.rglob("*") if path.is_file())
        names = sorted(path.relative_to(self.stage).as_posix() for path in staged)
        versions = {"voxelradiomics": __version__, "python": platform.python_version()}
        record = {
            "versions": versions | library_versions(),
            **self.record,
            "work": self._work,
            "outputs": {name: file_digest(self.stage / name) for name in names},
        }
        self.write(PROVENANCE, json.dumps(record, indent=1) + "\n")
        for file in self._earlier:
            file.unlink()
            with suppress(OSError):  # A folder that still holds something stays.
                for parent in file.relative_to(self.path.resolve()).parents[:-1]:
                    (self.path / parent).rmdir()
        # The record goes first, so that a run cut short here is known to the next as its own.
        for name in (PROVENANCE, *names):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.stage / name).replace(self.path / name)


def write_file(path: PathLike, content: bytes, overwrite: bool) -> None:
    """Write a lone result. A file with other content is replaced only on request."""
    path = Path(path)
    if path.is_dir():
        raise InputError(
            f"'{path}' is a folder. Give the name of the file to write, such as "
            f"{path / 'table.csv'}."
        )
    if path.exists() and not overwrite and path.read_bytes() != content:
        raise InputError(
            f"'{path}' holds other work. Choose another name, or replace it with --overwrite."
        )
    with replacing(path) as draft:
        draft.write_bytes(content)
