import ast
import graphlib
import subprocess
import sys

from Testing.slicer.launching import HERE, needs_host, run_inside
from Testing.support import ROOT


@needs_host
def test_under_qt_5_from_the_checkout(tmp_path):
    run_inside(tmp_path, HERE / "inside", HOST_QT="PyQt5")


@needs_host
def test_the_panel_imports_nothing_that_slicer_lacks():
    code = """
import sys
from Testing.slicer.host.start import running
before = set(sys.modules)
with running() as user:
    for button in ("demoButton", "computeButton", "applyButton"):
        user.click(button)
    user.set("row1.kind", "T1")
    user.click("placeButton")
    assert user.rows("sumTable")
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True
    )
    lacking = "numba pandas sklearn matplotlib filelock platformdirs loky pywt ruamel highdicom"
    lacking += " bs4 nibabel msgspec jinja2 openpyxl"
    assert "VoxelRadiomicsModule" in loaded.stdout.split()
    assert not set(lacking.split()) & set(loaded.stdout.split())


def test_the_modules_imports_have_no_cycle():
    folder = ROOT / "VoxelRadiomics"
    paths = {
        ".".join(path.relative_to(folder).with_suffix("").parts): path
        for path in folder.glob("VoxelRadiomicsModule/**/*.py")
    }
    imports = {}
    for name, path in paths.items():
        statements = [
            n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.ImportFrom)
        ]
        modules = {n.module for n in statements}
        modules |= {f"{n.module}.{alias.name}" for n in statements for alias in n.names}
        imports[name] = modules & paths.keys()
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("VoxelRadiomicsModule.logic") < order.index(
        "VoxelRadiomicsModule.panel.assembly"
    )
