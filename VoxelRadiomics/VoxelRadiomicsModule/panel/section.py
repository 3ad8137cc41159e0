"""What the panel's sections share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from VoxelRadiomicsLib.runtime.errors import Cancelled, InputError
from VoxelRadiomicsModule.jobs import Job
from VoxelRadiomicsModule.panel.widgets import showError

if TYPE_CHECKING:
    from VoxelRadiomicsModule.panel.assembly import Panel


class Section:
    """`setup` binds and connects the controls once, and `refresh` shows the present state."""

    def __init__(self, panel: "Panel") -> None:
        self.panel, self.ui = panel, panel.ui
        self.logic, self.parameters = panel.logic, panel.parameters
        self.setup()

    def setup(self) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError

    def on(self, widget: Any, signal: str, handler: Callable[[], object]) -> None:
        """Call a handler when the user causes a signal, and show what it refuses."""

        def guarded() -> None:
            if self.parameters.isQuiet:
                return
            try:
                handler()
            except (InputError, OSError) as error:
                showError(error)
            self.panel.refresh()

        widget.connect(signal, guarded)

    def onClick(self, button: Any, handler: Callable[[], object]) -> None:
        """Connect a button that is quick."""
        self.on(button, "clicked()", handler)

    def onWork(self, button: Any, handler: Callable[[], object]) -> None:
        """Connect a button that needs the worker, and so waits its turn."""
        self.panel.work.needsWorker.append(button)
        self.onClick(button, handler)


class FileFacts:
    """What the worker says of a file, asked for again whenever the path or the file changes."""

    def __init__(self, panel: "Panel", read: Callable[[str], Job]) -> None:
        self._panel, self._read = panel, read
        self._key: Any = None
        self.value: Any = None
        self.problem = ""

    def follow(self, path: str | Path) -> Any:
        """Return the facts, or None until they have arrived."""
        isReady = Path(path).is_file() and self._panel.logic.isInstalled()
        key = (str(path), Path(path).stat().st_mtime_ns) if isReady else None
        if key != self._key:
            self._key, self.value, self.problem = key, None, ""
            if key:
                self._read(str(path)).onChange = lambda job: self._arrive(job, key)
        return self.value

    def _arrive(self, job: Job, key: Any) -> None:
        if not job.isDone or key != self._key:
            return
        if isinstance(job.error, Cancelled):
            self._key = None
        else:
            self.value, self.problem = job.result, str(job.error or "")
        self._panel.refreshSoon()
