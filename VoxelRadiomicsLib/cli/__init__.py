"""The `voxelradiomics` command. Each command imports what it needs, so that --help is instant."""

import sys
from typing import Annotated

import typer

from VoxelRadiomicsLib.cli import cohort_commands, image_commands, study_commands
from VoxelRadiomicsLib.runtime.errors import InputError
from VoxelRadiomicsLib.runtime.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    study_commands.demo,
    image_commands.maps,
    image_commands.features,
    image_commands.compare,
    image_commands.export,
    cohort_commands.cohort,
    cohort_commands.check,
    cohort_commands.extract,
    study_commands.run,
    study_commands.fit,
    study_commands.predict,
    study_commands.figure,
    cohort_commands.robustness,
    cohort_commands.habitats,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Voxel-wise radiomics: feature maps, validated models, and maps of their evidence."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 for bad input, and 1 for anything else, such as a failed patient."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")  # A console may lack a patient ID's letters.
    try:
        app(arguments, prog_name="voxelradiomics")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
