import code

import slicer

from Testing.docs.snippets import blocks, lay_out
from Testing.support import ROOT


class Console(code.InteractiveConsole):
    """Slicer's console takes a line at a time, so a block needs a blank line after it."""

    def showsyntaxerror(self, *arguments, **options):
        raise

    def showtraceback(self):
        raise


def test_the_console_snippets_typed_line_by_line(user, tmp_path, monkeypatch):
    lay_out(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"slicer": slicer}
    console = Console(names)
    for block in blocks(ROOT / "docs/slicer.md", "python"):
        for line in block.splitlines():
            wants_more = console.push(line)
        assert not wants_more
    user.settle()
    assert names["habitats"].GetSegmentation().GetNumberOfSegments() > 1
    assert names["ratings"].GetNumberOfRows() == 5
    assert list((tmp_path / "cohort_maps").rglob("ngtdm_Contrast.nrrd"))
    assert (tmp_path / "results/report.html").is_file()
