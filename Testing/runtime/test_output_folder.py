"""An input, or a file that we did not write, is never replaced."""

import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import VoxelRadiomicsLib as vr
from Testing.support import files_in
from VoxelRadiomicsLib.runtime.output_folder import OutputFolder
from VoxelRadiomicsLib.runtime.ownership import write_file

NAMES = ["a.csv", "z.csv", "figures/roc.png"]


def run(out, text, names=NAMES, overwrite=True, inputs=(), meanwhile=lambda: None):
    with OutputFolder(out, {"job": text}, ["a.csv", "z.csv", "figures"], overwrite, inputs) as own:
        for name in names:
            own.write(name, text)
        meanwhile()


def results(folder):
    return {name: (folder / name).read_text() for name in NAMES if (folder / name).exists()}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["z.csv", "figures/roc.png", "figures"])
def test_a_users_file_in_the_place_of_a_result_is_kept(tmp_path, name, overwrite):
    run(tmp_path, "old", ["a.csv"])
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(vr.InputError, match="is never replaced"):
        run(tmp_path, "old", overwrite=overwrite)
    assert before.items() <= files_in(tmp_path).items()


def test_a_users_file_beside_the_results_stops_nothing(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures/mine.png").write_text("mine")
    run(tmp_path, "old", overwrite=False)
    run(tmp_path, "new", ["a.csv"])
    assert set(files_in(tmp_path)) == {"a.csv", "figures/mine.png", "provenance.json"}


def test_a_result_that_the_user_changed_outlives_overwriting(tmp_path):
    run(tmp_path, "old")
    (tmp_path / "a.csv").write_text("annotated")
    with pytest.raises(vr.InputError, match="changed after it was written"):
        run(tmp_path, "old", overwrite=False)
    run(tmp_path, "new")
    assert results(tmp_path) == dict.fromkeys(NAMES, "new")
    assert (tmp_path / "a_edited.csv").read_text() == "annotated"


@pytest.mark.parametrize("overwrite", [False, True])
def test_an_earlier_result_that_is_now_an_input_is_kept(tmp_path, overwrite):
    run(tmp_path, "old")
    with pytest.raises(vr.InputError, match="The input") as caught:
        run(tmp_path, "new", ["a.csv"], overwrite, [tmp_path / "figures/../z.csv"])
    assert "--overwrite" not in str(caught.value)
    assert results(tmp_path) == dict.fromkeys(NAMES, "old")


@pytest.fixture
def held_open(monkeypatch):
    """Windows cannot move a file that is open. Elsewhere, moving it is made to fail alike."""

    @contextmanager
    def hold(file):
        replace = Path.replace

        def refusing(source, target):
            if file in (source, target):
                raise PermissionError(13, "The file is in use", str(source))
            return replace(source, target)

        with file.open(), monkeypatch.context() as patch:
            if sys.platform != "win32":
                patch.setattr(Path, "replace", refusing)
            yield

    return hold


def test_a_result_that_is_open_is_named_before_any_work(tmp_path, held_open):
    run(tmp_path, "old")
    with held_open(tmp_path / "z.csv"), pytest.raises(vr.InputError, match=r"z\.csv.*Excel"):
        run(tmp_path, "new", meanwhile=lambda: pytest.fail("The work began."))
    assert results(tmp_path) == dict.fromkeys(NAMES, "old")


def test_a_result_opened_during_the_run_costs_neither_old_nor_new_results(tmp_path, held_open):
    run(tmp_path, "old")
    before = files_in(tmp_path)
    holding = held_open(tmp_path / "z.csv")
    with pytest.raises(vr.InputError, match=r"z\.csv.*Excel.*new-results"):
        run(tmp_path, "new", meanwhile=holding.__enter__)
    holding.__exit__(None, None, None)
    assert before.items() <= files_in(tmp_path).items()
    assert results(tmp_path / "new-results") == dict.fromkeys(NAMES, "new")


def test_results_are_staged_in_folders_as_open_as_any_new_one(tmp_path):
    (tmp_path / "plain").mkdir()
    with OutputFolder(tmp_path / "out", {"job": 1}, [], False) as folder:
        modes = {own.stat().st_mode for own in (folder.stage, folder.stage.parent)}
    assert modes == {(tmp_path / "plain").stat().st_mode}


def test_a_lone_file_is_replaced_only_if_it_is_ours_unchanged_and_no_input(tmp_path):
    file = tmp_path / "table.csv"
    write_file(file, b"first", False)
    write_file(file, b"first", False)
    with pytest.raises(vr.InputError, match="--overwrite"):
        write_file(file, b"second", False)
    with pytest.raises(vr.InputError, match="The input"):
        write_file(file, b"second", True, [os.path.join(tmp_path, ".", "table.csv")])  # noqa: PTH118
    write_file(file, b"second", True)
    assert file.read_bytes() == b"second"
    file.write_bytes(b"reviewed")
    with pytest.raises(vr.InputError, match="is never replaced"):
        write_file(file, b"third", True)
    assert file.read_bytes() == b"reviewed"
