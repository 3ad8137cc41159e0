"""Slicer's real slice pipeline, drawn offscreen."""

import xml.etree.ElementTree as ET

import slicer
import vtk

from Testing.slicer.host.binding import QtWidgets
from Testing.slicer.host.widgets import StandIn

_MANAGERS = ("ModelSlice", "Crosshair", "Markups", "ColorLegend")


class qMRMLSliceWidget(StandIn, QtWidgets.QWidget):
    METHODS = ("mrmlSliceNode", "mrmlSliceCompositeNode")

    def __init__(self, name, orientation, application_logic):
        super().__init__()
        self.logic = slicer.vtkMRMLSliceLogic()
        self.logic.SetMRMLApplicationLogic(application_logic)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        # The layout logic makes the nodes of a layout's views, once it is there.
        node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")
        node = node or self.logic.AddSliceNode(name)
        self.logic.SetSliceNode(node)
        node.SetDefaultOrientation(orientation)
        node.SetOrientationToDefault()
        application_logic.GetSliceLogics().AddItem(self.logic)
        self.renderer, self.canvas = vtk.vtkRenderer(), vtk.vtkRenderWindow()
        self.canvas.SetOffScreenRendering(True)
        self.canvas.SetMultiSamples(0)
        self.canvas.AddRenderer(self.renderer)
        self.mapper, self.actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        self.actor.SetMapper(self.mapper)
        self.actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(self.actor)
        self.interactor = vtk.vtkGenericRenderWindowInteractor()
        self.interactor.SetRenderWindow(self.canvas)
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application_logic)
        names = [f"vtkMRML{part}DisplayableManager" for part in _MANAGERS]
        for manager in (*names, "vtkMRMLSegmentationsDisplayableManager2D"):
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self.managers = factory.InstantiateDisplayableManagers(self.renderer)
        self.managers.SetMRMLDisplayableNode(self.mrmlSliceNode())
        self.observer = slicer.vtkMRMLSliceViewInteractorStyle()
        self.observer.SetSliceLogic(self.logic)
        self.observer.SetDisplayableManagers(self.managers)
        self.observer.SetInteractor(self.interactor)
        self.interactor.Initialize()

    def mrmlSliceNode(self):
        return self.logic.GetSliceNode()

    def mrmlSliceCompositeNode(self):
        return self.logic.GetSliceCompositeNode()

    def set_size(self, width, height):
        self.canvas.SetSize(width, height)
        self.interactor.SetSize(width, height)
        self.logic.ResizeSliceNode(width, height)

    def rendered(self):
        port = self.logic.GetImageDataConnection()
        self.mapper.SetInputConnection(port)
        self.actor.SetVisibility(port is not None)
        self.canvas.Render()
        return self.canvas


class qSlicerLayoutManager(StandIn, QtWidgets.QWidget):
    """It follows the layout node, and linked views broadcast to each other, as on the desktop."""

    METHODS = ("layoutLogic", "setLayout", "sliceWidget", "sliceViewNames")
    SIZE = 900, 620

    def __init__(self, application_logic):
        super().__init__()
        self.application_logic = application_logic
        self.views = {}
        application_logic.SetSliceLogics(vtk.vtkCollection())
        self.logic = slicer.vtkMRMLLayoutLogic()
        self.setFixedSize(*self.SIZE)
        for name, orientation in (("Red", "Axial"), ("Green", "Coronal"), ("Yellow", "Sagittal")):
            self._view(name, orientation)
        self.logic.SetMRMLScene(slicer.mrmlScene)
        self.logic.GetLayoutNode().AddObserver(vtk.vtkCommand.ModifiedEvent, self._arrange)
        self.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)

    def _view(self, name, orientation):
        if name not in self.views:
            self.views[name] = qMRMLSliceWidget(name, orientation, self.application_logic)
            self.views[name].setParent(self)
        return self.views[name]

    def layoutLogic(self):
        return self.logic

    def sliceViewNames(self):
        return list(self.views)

    def sliceWidget(self, name):
        return self.views.get(name)

    def setLayout(self, number):
        self.logic.GetLayoutNode().SetViewArrangement(number)

    def _arrange(self, node, event):
        description = node.GetLayoutDescription(node.GetViewArrangement()) or "<layout/>"
        layouts = ET.fromstring(description).iter("layout")
        rows = [row for layout in layouts if (row := layout.findall("item/view"))]
        for row in rows:
            for element in row:
                if element.get("class") == "vtkMRMLSliceNode":
                    orientation = element.find("property[@name='orientation']").text
                    view = self._view(element.get("singletontag"), orientation)
                    view.set_size(self.SIZE[0] // len(row), self.SIZE[1] // len(rows))
