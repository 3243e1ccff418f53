"""The add-on's link to a real runner, in the ways that differ between systems."""

import os
import sys
import threading

import psutil
import pytest
from opentopos.engine.substrate.workspace import Workspace
from opentopos.opentopos_addon.client.runner import Runner
from opentopos.tests.support import unrendered
from opentopos.tests.support.part_scripts import is_running, wait_until
from opentopos.tests.support.scripted_model import ScriptedModel
from opentopos.tests.support.servers import Fault, MessagesServer


@pytest.mark.parametrize(("ending", "exit_status"), [("cancel", 3), ("kill", None)])
def test_a_run_that_is_cancelled_or_killed_leaves_no_child_and_no_lock_and_resumes(runs, ending, exit_status):
    stalled = threading.Event()
    with MessagesServer(ScriptedModel(answers={"part:Lid": lambda _: stalled.set() or Fault(stall=True)})) as server:
        command = unrendered.command(["make", "箱 🧰", "--out", str(runs.root), "--plan", str(runs.plan)])
        runner = Runner(command, os.environ | server.environment)
        assert stalled.wait(120), runner.outcome
        process = psutil.Process(runner.pid)
        family = [process, *process.children(recursive=True)]
        runner.cancel() if ending == "cancel" else process.kill()
        runner.wait(60)
    assert runner.outcome.exit_status == exit_status
    assert "箱 🧰" in [event.get("prompt") for event in runner.take_events()]
    assert len(family) > 1
    wait_until(lambda: not any(map(is_running, family)), 20)
    with Workspace(runs.root).writing():
        pass
    model = ScriptedModel()
    assert runs.resume(model).passed and "design" not in model.kinds


def test_a_crashed_runners_last_words_arrive_whatever_the_code_page():
    crash = "from opentopos.engine.cli import main\nmain.build_parser = lambda: {}['démo 试']\nmain.main()"
    runner = Runner([sys.executable, "-c", crash], os.environ | {"PYTHONIOENCODING": "cp1252"})
    runner.wait(60)
    assert runner.outcome.is_error and "KeyError: 'démo 试'" in runner.outcome.message
