"""The whole panel: inputs, a tab for each job, the display strip, and the job in progress."""

from typing import Any

from VoxelRadiomicsModule.logic import VoxelRadiomicsLogic
from VoxelRadiomicsModule.panel.choices import Choices
from VoxelRadiomicsModule.panel.cohort import CohortTab
from VoxelRadiomicsModule.panel.context import Context
from VoxelRadiomicsModule.panel.inputs import Inputs
from VoxelRadiomicsModule.panel.leaving import Leaving
from VoxelRadiomicsModule.panel.maps import MapsTab
from VoxelRadiomicsModule.panel.model import ModelTab
from VoxelRadiomicsModule.panel.mri import MriTab
from VoxelRadiomicsModule.panel.review import ReviewTab
from VoxelRadiomicsModule.panel.strip import Strip
from VoxelRadiomicsModule.panel.study import StudyTab
from VoxelRadiomicsModule.panel.widgets import loadForm
from VoxelRadiomicsModule.panel.work import Work


class Panel:
    """Each part is handed the parts that it needs, and none knows the panel."""

    def __init__(self, logic: VoxelRadiomicsLogic) -> None:
        self._logic = logic
        self.widget, ui = loadForm("Panel")
        self._context = context = Context(logic)
        choices = Choices(logic.parameters)
        with context.quietly():
            self._work = Work(context, ui)
            self._inputs = Inputs(context, choices, ui)
            strip = Strip(context, choices, self._inputs, ui)
            maps = MapsTab(context, choices, self._work)
            model = ModelTab(context, choices, self._work)
            mri = MriTab(context, choices, self._work)
            cohort = CohortTab(context, choices, self._work)
            study = StudyTab(context, self._work, cohort)
            review = ReviewTab(context, self._work, cohort, study.results)
        for page, tab in (
            (ui.mapsPage, maps.widget),
            (ui.modelPage, model.widget),
            (ui.mriPage, mri.widget),
            (ui.cohortPage, cohort.widget),
            (ui.studyPage, study.widget),
            (ui.reviewPage, review.widget),
        ):
            page.setWidget(tab)
        self._leaving = Leaving(logic, self._work)
        self._inputs.furtherKinds = model.imageNames
        context.onClick(ui.demoButton, self._onDemo)
        context.beforeRefresh = strip.adoptWhatIsShown
        parts = (self._inputs, strip, maps, model, mri, cohort, study, review, self._work)
        context.refreshers += [part.refresh for part in parts]
        context.refresh()

    def enter(self) -> None:
        """Take up the work again after a visit to another module."""
        self._inputs.removeBackButton()
        self._logic.display.repair()
        self._context.refreshSoon()

    def close(self) -> None:
        """Offer to save any edits, and stop observing the scene."""
        self._leaving.close()
        self._inputs.removeBackButton()
        self._context.close()

    def _onDemo(self) -> None:
        def useModel(demo: Any) -> None:
            _images, _roi, model = demo
            self._logic.parameters.update({"model": model})

        self._work.follow(self._logic.loadDemo(wait=False), useModel)
