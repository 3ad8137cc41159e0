"""Giving commands the options that they share. Each is named after a field of the settings."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from VoxelRadiomicsLib.runtime.errors import InputError

Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace our earlier results, never other files.")
]
OutFolder = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")
]
CohortTable = Annotated[
    Path, typer.Argument(metavar="COHORT.csv", help="patient_id, NAME_image, NAME_mask, ...")
]
PAIR = tuple[float, float]


@dataclass(frozen=True)
class Option:
    """One option. Its default is the library's, so the command passes on only what is stated."""

    name: str
    type: Any
    placeholder: str
    help: str
    parse: Callable[[str], Any] | None = None
    """Turns its text into the library's value, raising ValueError if it cannot."""

    def parameter(self) -> inspect.Parameter:
        """Return it as the parameter that Typer looks for."""
        # Typer names a switch and its negation by itself.
        flags = [] if self.type is bool else [f"--{self.name.replace('_', '-')}"]
        option = typer.Option(
            *flags, metavar=self.placeholder or None, help=self.help, show_default=False
        )
        return inspect.Parameter(
            self.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[self.type | None, option],
        )

    def value(self, given: Any) -> Any:
        """Return what the user typed as the library takes it."""
        if self.parse is None:
            return given
        try:
            return self.parse(given)
        except ValueError:
            raise InputError(f"{self.name} must be {self.placeholder}, not '{given}'.") from None


def numbers(text: str) -> list[float]:
    """Parse numbers that are separated by commas."""
    return [float(part) for part in text.split(",")]


def with_options(*options: Option) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options. It gets those that the user stated, as its `options`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def run(**given: Any) -> None:
            stated = {}
            for option in options:
                value = given.pop(option.name)
                if value is not None:
                    stated[option.name] = option.value(value)
            command(options=stated, **given)

        own = inspect.signature(command).parameters.values()
        parameters = [parameter for parameter in own if parameter.name != "options"]
        parameters += [option.parameter() for option in options]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
