"""The demo: a whole study on a generated cohort."""

from pathlib import Path

from VoxelRadiomicsLib.cohort.demo import PATIENTS, SETTINGS, write_demo_cohort
from VoxelRadiomicsLib.report.study import Study
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder, PathLike
from VoxelRadiomicsLib.runtime.progress import Progress, silent
from VoxelRadiomicsLib.workflows.study import run_study


def run_demo(
    out: PathLike,
    *,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Study:
    """Generate the cohort in `out`/cohort, and run the usual study on it into `out`."""
    progress("Generating the cohort", 0.0)
    with OutputFolder(Path(out, "cohort"), {"demo": PATIENTS}, ["cohort.csv"], overwrite) as folder:
        table = write_demo_cohort(folder.stage).name
    progress("Generating the cohort", 1.0)
    return run_study(
        folder.path / table,
        "metastasis",
        out,
        settings=SETTINGS,
        overwrite=overwrite,
        threads=threads,
        progress=progress,
    )
