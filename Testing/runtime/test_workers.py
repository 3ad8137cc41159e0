"""Only bad input may leave a task out."""

import os
import time
import traceback
from functools import partial

import pytest

import VoxelRadiomicsLib as vr
from VoxelRadiomicsLib.runtime.progress import silent
from VoxelRadiomicsLib.runtime.workers import Failure, Task, Workers


def squares(function):
    tasks = [Task(partial(function, number), f"patient {number}") for number in range(6)]
    with Workers(2, None, silent) as workers:
        return workers.results("Squaring", tasks)


def refusing_three(number, threads):
    if number == 3:
        raise vr.InputError("Not three.")
    return number**2


def with_a_bug(number, threads):
    return {}["typo"] if number == 3 else number**2


def always_dying(number, threads):
    return os._exit(1) if number == 3 else number**2


def dying_once(flag, number, threads):
    if number == 3 and not flag.exists():
        flag.touch()
        os._exit(1)
    return number**2


def test_bad_input_fails_alone():
    assert squares(refusing_three) == [0, 1, 4, Failure("Not three."), 16, 25]


def test_a_programming_error_stops_the_work_with_its_traceback():
    with pytest.raises(KeyError, match="typo") as caught:
        squares(with_a_bug)
    assert "in with_a_bug" in "".join(traceback.format_exception(caught.value))


def test_a_task_whose_process_was_killed_is_tried_again(tmp_path):
    assert squares(partial(dying_once, tmp_path / "died")) == [0, 1, 4, 9, 16, 25]


def test_a_task_that_keeps_killing_its_process_stops_the_work_by_name():
    with pytest.raises(ChildProcessError, match="patient 3 died again"):
        squares(always_dying)


def slowly(number, threads):
    time.sleep(0.1)
    return number


def test_a_lost_scheduler_is_named():
    distributed = pytest.importorskip("distributed")
    tasks = [Task(partial(slowly, number), "a patient") for number in range(100)]
    options = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(protocol="tcp", threads_per_worker=1, **options) as cluster:

        def progress(stage, share):
            if share > 0:
                cluster.close()

        with (
            pytest.raises(ConnectionError, match=r"scheduler at tcp://127.* was lost"),
            Workers(1, cluster.scheduler_address, progress) as workers,
        ):
            workers.results("Waiting", tasks)
