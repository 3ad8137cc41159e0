"""The top of the panel: installing, the demo, and the job in progress."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from VoxelRadiomicsLib.runtime.errors import Cancelled
from VoxelRadiomicsModule.environment import packagesFolder
from VoxelRadiomicsModule.jobs import Job
from VoxelRadiomicsModule.panel.section import Section
from VoxelRadiomicsModule.panel.widgets import setLabel, showError


class WorkSection(Section):
    def setup(self) -> None:
        self.job: Job | None = None
        self.needsWorker: list[Any] = []
        self.onClick(self.ui.installButton, self.onInstall)
        self.onClick(self.ui.demoButton, self.onDemo)
        self.onClick(self.ui.cancelButton, self.onCancel)
        setLabel(self.ui.statusLabel, "")

    def refresh(self) -> None:
        isInstalled, isFree = self.logic.isInstalled(), self.job is None
        self.ui.installGroup.visible = not isInstalled
        self.ui.installButton.enabled, self.ui.jobGroup.visible = isFree, not isFree
        for widget in self.needsWorker:
            widget.enabled = isInstalled and isFree

    def follow(self, job: Job, onSuccess: Callable[[Any], None] = lambda result: None) -> None:
        """Show a job's progress, and then its error or whatever `onSuccess` makes of its result."""

        def onChange(job: Job) -> None:
            if not job.isDone:
                self.ui.progressBar.value = round(100 * job.share)
                setLabel(self.ui.statusLabel, "\n".join([*job.notes[-1:], f"{job.stage}..."]))
                return
            self.job = None
            isCancelled = isinstance(job.error, Cancelled)
            setLabel(self.ui.statusLabel, _("Cancelled.") if isCancelled else "")
            if not job.error:
                onSuccess(job.result)
            self.panel.refresh()
            if job.error and not isCancelled:
                showError(job.error)

        self.job, job.onChange = job, onChange
        onChange(job)

    def onCancel(self) -> None:
        if self.job:
            self.job.cancel()

    def onInstall(self) -> None:
        wheels = self.ui.wheels.currentPath or None
        question = _("Install Numba, scikit-learn and other packages from {source} into {folder}?")
        question = question.format(source=wheels or _("the internet"), folder=packagesFolder())
        if slicer.util.confirmOkCancelDisplay(question, textFormat=qt.Qt.PlainText):
            self.follow(self.logic.install(wheels, wait=False), lambda _: self.logic.warmUp())

    def onDemo(self) -> None:
        images, roi, model = self.logic.loadDemo()
        self.panel.inputs.choose(images, dict.fromkeys(images, roi))
        self.parameters.update({"model": model})
