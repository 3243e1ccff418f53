import errno
import itertools
import sys
from pathlib import Path

import pytest
from opentopos.engine.orchestrator.state import StateFile
from opentopos.engine.substrate.errors import Stopped
from opentopos.engine.substrate.workspace import Workspace
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script
from opentopos.tests.support.soak import soak


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a fork server")
def test_killed_runs_with_failing_calls_end_with_the_undisturbed_asset(tmp_path):
    trials = soak(tmp_path, range(4))
    assert [trial.faults for trial in trials] == [[]] * 4
    assert sum(trial.kills for trial in trials) and sum(trial.failed_calls for trial in trials)


@pytest.mark.parametrize("name", ["design.json", "joints.yaml", "Lid.py", "03_part_Lid.json"])
def test_a_crash_just_before_a_file_lands_loses_nothing_and_locks_nothing(runs, name):
    replace = Path.replace

    def crashing(path, target):
        if target.name == name:
            raise SystemExit
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", crashing)
        runs.make(ScriptedModel())
    model = ScriptedModel()
    report = runs.resume(model).report
    assert report["passed"] and len(report["iterations"]) == 1 and "design" not in model.kinds
    assert not any(record.locked for record in StateFile(Workspace(runs.root)).state.parts.values())


@pytest.mark.parametrize("writes", [6, 14, 30, 55])
def test_a_disk_that_fills_up_leaves_a_workspace_that_resumes(runs, writes):
    counter, write_bytes = itertools.count(), Path.write_bytes

    def filling(path, data):
        if path.is_relative_to(runs.root) and next(counter) >= writes:
            write_bytes(path, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Stopped, match="disk is full"):
        patch.setattr(Path, "write_bytes", filling)
        runs.make(ScriptedModel())
    assert runs.resume(ScriptedModel()).passed
    assert [runs.script(part["name"]) for part in CHEST["parts"]] == list(map(box_script, CHEST["parts"]))
