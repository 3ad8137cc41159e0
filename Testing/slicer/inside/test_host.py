"""The host is only as good as its likeness to PythonQt and to Slicer's widgets."""

import ast
import inspect
import json
import re
from pathlib import Path

import pytest
import slicer

from Testing.slicer.host import binding, desktop, strict, views, widgets
from Testing.slicer.host.start import MODULE_FOLDER
from Testing.support import DATA, needs_data

RELEASES = ("v5.10.0", "v5.12.3")
SOURCES = [
    Path(MODULE_FOLDER, "VoxelRadiomics.py"),
    *Path(MODULE_FOLDER, "VoxelRadiomicsModule").rglob("*.py"),
]


def behaviours(qt):
    combo, spin, whole, button = (
        qt.QComboBox(),
        qt.QDoubleSpinBox(),
        qt.QSpinBox(),
        qt.QPushButton(),
    )
    combo.addItems(["a", "b"])
    gone = qt.QLabel()
    binding.delete(gone.native)

    def assigned(widget, name, value):
        setattr(widget, name, value)
        return getattr(widget, name)

    def received(signature, make_handler, widget=None, act=lambda widget: widget.click()):
        widget, got = widget or qt.QPushButton(), []
        if "(" in signature:
            widget.connect(signature, make_handler(got.append))
        else:
            getattr(widget, signature).connect(make_handler(got.append))
        act(widget)
        return got

    def one(note):
        return lambda x: note(x)

    def default(note):
        return lambda n="d": note(n)

    return {
        "combo.currentText": lambda: combo.currentText,
        "combo.currentText()": lambda: combo.currentText(),
        "combo.count()": lambda: combo.count(),
        "table.rowCount()": lambda: qt.QTableWidget().rowCount(),
        "spin.value=2.5 ->property": lambda: assigned(spin, "value", 2.5),
        "spin.setValue slot": lambda: spin.setValue(1.0),
        "button.text=.. ->property": lambda: assigned(button, "text", "go"),
        "unknown attr on C++-made obj": lambda: assigned(button, "unknown", 1),
        "overwrite slot": lambda: assigned(button, "click", 1),
        "write read-only prop": lambda: assigned(combo, "count", 3),
        "int prop <- 2.7": lambda: assigned(whole, "value", 2.7),
        "int slot <- 2.7": lambda: (whole.setValue(0), whole.setValue(2.7), whole.value)[-1],
        "str prop <- 5": lambda: assigned(button, "text", 5),
        "str prop <- None": lambda: assigned(button, "text", None),
        "slot kwargs": lambda: spin.setValue(val=1.0),
        "enum prop type is int": lambda: isinstance(button.focusPolicy, int),
        "connect('clicked(bool)', f(x))": lambda: received("clicked(bool)", one),
        "connect('clicked(bool)', f())": lambda: received(
            "clicked(bool)", lambda note: lambda: note("called")
        ),
        "connect('clicked(bool)', f(n='d'))": lambda: received("clicked(bool)", default),
        "connect('clicked()', f(n='d'))": lambda: received("clicked()", default),
        "clicked.connect(f(*a))": lambda: received("clicked", lambda note: lambda *a: note(a)),
        "clicked.connect(f(x))": lambda: received("clicked", one),
        "clicked.connect(f(n='d'))": lambda: received("clicked", default),
        "currentIndexChanged.connect": lambda: received(
            "currentIndexChanged", one, combo, lambda w: w.setCurrentIndex(1)
        ),
        "spin.valueChanged.connect": lambda: received(
            "valueChanged", one, spin, lambda w: w.setValue(7)
        ),
        "connect misspelt signal": lambda: button.connect("clickd()", print),
        # Qt 6 has dropped this overload, so the module must not use it.
        "'currentIndexChanged(QString)'": lambda: (
            combo.connect("currentIndexChanged(QString)", lambda: None) == binding.IS_PYQT
        ),
        "exception in slot propagates": lambda: received("clicked()", lambda note: lambda: 1 / 0),
        "deleted object bool": lambda: bool(gone),
        "deleted object use": lambda: gone.text,
    }


@needs_data
def test_qt_behaves_as_pythonqt_does(user):
    import qt

    lines = (DATA / "slicer/pythonqt_behaviour.txt").read_text().splitlines()
    expected, found = dict(map(str.strip, line.split("|")) for line in lines), {}
    for name, attempt in behaviours(qt).items():
        try:
            found[name] = repr(attempt())
        except Exception as error:
            found[name] = f"RAISES {type(error).__name__}"
    printed, strict.problems[:] = "\n".join(strict.problems), []
    assert found == expected
    assert "clickd" in printed
    assert "ZeroDivisionError" in printed


@needs_data
@pytest.mark.parametrize("release", RELEASES)
def test_stand_ins_offer_only_what_slicer_does(release):
    api = json.loads((DATA / "slicer/widget_api.json").read_text())[release]
    kinds = [*widgets.CUSTOM.values(), views.qMRMLSliceWidget, views.qSlicerLayoutManager]
    for kind in (*kinds, desktop.qSlicerApplication):
        family, name = [], kind.CLASS
        while name in api:
            family.append(api[name])
            name = api[name]["base"]
        assert set(kind.PROPERTIES) <= {
            p for own in family for p, mode in own["properties"].items() if mode == "rw"
        }
        assert set(kind.METHODS) <= {m for own in family for m in own["slots"] + own["invokables"]}
        assert set(kind.SIGNALS) <= {s for own in family for s in own["signals"]}


@needs_data
@pytest.mark.parametrize("release", RELEASES)
def test_util_calls_fit_each_release(release):
    signatures = json.loads((DATA / "slicer/widget_api.json").read_text())[release]["util"]
    nodes = [node for source in SOURCES for node in ast.walk(ast.parse(source.read_text()))]
    calls = [
        n
        for n in nodes
        if isinstance(n, ast.Call) and re.fullmatch(r"slicer\.util\.\w+", ast.unparse(n.func))
    ]
    assert len(calls) > 15
    for call in calls:
        signature = inspect.signature(eval(f"lambda {signatures[call.func.attr]}: 0"))
        signature.bind(*call.args, **{keyword.arg: None for keyword in call.keywords})


def test_the_module_comes_from_the_chosen_folder(user):
    import VoxelRadiomicsLib

    assert Path(slicer.util.modulePath("VoxelRadiomics")).parent == Path(MODULE_FOLDER)
    assert Path(MODULE_FOLDER).is_relative_to(Path(VoxelRadiomicsLib.__file__).parents[1])
