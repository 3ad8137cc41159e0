"""Stand-ins for the widgets of Slicer that are in use. A test checks them against Slicer's."""

import io
import xml.etree.ElementTree as ET
from collections import defaultdict
from pathlib import Path

from Testing.slicer.host.binding import IS_PYQT, QtCore, QtWidgets
from Testing.slicer.host.strict import Object


class StandIn:
    BASE = QtWidgets.QWidget
    PROPERTIES = METHODS = SIGNALS = ()

    def __init_subclass__(cls):
        cls.CLASS = cls.__name__

    @property
    def handlers(self):
        return vars(self).setdefault("_handlers", defaultdict(list))

    def send(self, signature, *arguments):
        for handler in self.handlers[signature]:
            handler(*arguments)


def _filled(widget, *children):
    layout = QtWidgets.QHBoxLayout(widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(2)
    for child in children:
        layout.addWidget(child)


class ctkPathLineEdit(StandIn, QtWidgets.QWidget):
    PROPERTIES = ("currentPath", "filters", "nameFilters", "showHistoryButton", "sizeAdjustPolicy")
    SIGNALS = ("currentPathChanged(QString)",)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.edit, browse = QtWidgets.QLineEdit(), QtWidgets.QToolButton()
        browse.setText("...")
        _filled(self, self.edit, browse)
        self.edit.textChanged.connect(lambda text: self.send(self.SIGNALS[0], text))

    currentPath = property(lambda self: self.edit.text(), lambda self, t: self.edit.setText(t))


CUSTOM = {ctkPathLineEdit.CLASS: ctkPathLineEdit}


class UiLoader:
    """Qt's loader builds the form. Stand-ins' properties are then set through the strict `qt`."""

    def load(self, file):
        form, deferred = ET.fromstring(Path(file.fileName()).read_bytes()), []
        for element in form.iter("widget"):
            for entry in element.findall("property") if element.get("class") in CUSTOM else ():
                if entry.get("name") not in ("toolTip", "sizePolicy"):
                    element.remove(entry)
                    deferred.append((element.get("name"), entry.get("name"), _value(entry[0])))
        widget = _load_form(form)
        for owner, name, value in deferred:
            setattr(Object(widget.findChild(QtWidgets.QWidget, owner)), name, value)
        return Object(widget)


def _value(element):
    if element.tag == "stringlist":
        return [item.text for item in element]
    return element.text == "true" if element.tag == "bool" else element.text


def _load_form(form):
    if IS_PYQT:
        from PyQt5 import uic

        for header in form.iter("header"):
            header.text = __name__
        return uic.loadUi(io.BytesIO(ET.tostring(form)))
    from PySide6.QtUiTools import QUiLoader

    loader, buffer = QUiLoader(), QtCore.QBuffer()
    for kind in CUSTOM.values():
        loader.registerCustomWidget(kind)
    buffer.setData(ET.tostring(form))
    return loader.load(buffer)
