"""Whole runs in this process, against the real SDK and a loopback server."""

import json
import time
from contextlib import contextmanager

import pytest
from opentopos.engine.orchestrator import tool_tasks
from opentopos.engine.orchestrator.actions import ACTIONS
from opentopos.engine.orchestrator.agents import judges
from opentopos.engine.orchestrator.planning import default_plan
from opentopos.engine.substrate.files import replacing, write_json
from opentopos.engine.workflows import make as workflows
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.new_workspace import Order
from opentopos.tests.support.scripted_model import kind_of
from opentopos.tests.support.servers import MessagesServer
from PIL import Image

SLOW_ACTIONS = {"shapes", "usd", "blend", "mjcf", "motion"}
_FINISHED_SCRIPTS = {}


def light_plan(path, without=SLOW_ACTIONS):
    """Write the default plan less some actions."""
    plan = default_plan().only(ACTIONS.keys() - without).model_dump()
    for task in plan["tasks"]:
        task["steps"] = [step for step in task["steps"] if step not in without]
    path.write_text(json.dumps(plan), encoding="utf-8")
    return path


class Runs:
    """Parts are built by real Blender and really measured. Renders are stand-ins, as the scripted judge is blind."""

    def __init__(self, tmp_path, blender, monkeypatch):
        self.root = tmp_path / "an asset é"
        self.blender = blender
        self.plan = light_plan(tmp_path / "plan.json")

        run_script = blender.run_script

        def run_once(*script):  # without a fork, each run of the same few boxes would start a Blender
            run = _FINISHED_SCRIPTS.get(script) or run_script(*script)
            if run.ending == "finished":
                _FINISHED_SCRIPTS[script] = run
            return run

        monkeypatch.setattr(blender, "run_script", run_once)

        def stand_in(_blender, workspace, *_):
            with replacing(workspace.path("view.png")) as scratch:
                Image.new("RGB", (8, 8)).save(scratch)
            return [workspace.path("view.png")]

        for module in (tool_tasks, judges):
            for name in ("render_part", "render_views", "render_limits"):
                monkeypatch.setattr(module, name, stand_in)

    @contextmanager
    def serving(self, model, **server_options):
        with MessagesServer(model, **server_options) as server, pytest.MonkeyPatch.context() as patch:
            for name, value in server.environment.items():
                patch.setenv(name, value)
            self.server = server
            yield

    def host(self, **fields):
        return Host(blender=self.blender, **fields)

    def make(self, model, host=None, order=None, server=None, **options):
        with self.serving(model, **(server or {})):
            return workflows.make(
                Order("a chest", plan=self.plan, **(order or {})), self.root, options, host or self.host()
            )

    def resume(self, model, host=None, unlock=False, answer=None, **options):
        with self.serving(model):
            return workflows.resume(self.root, options, host or self.host(), unlock=unlock, **(answer or {}))

    def edit(self, model, change, unlock=False):
        with self.serving(model):
            return workflows.edit(self.root, change, {}, self.host(), unlock=unlock)

    def requests_by_kind(self):
        return {kind_of(body): body for body in self.server.requests}

    def script(self, part):
        return (self.root / "src" / "parts" / f"{part}.py").read_text(encoding="utf-8")

    def decide(self, **decision):
        write_json(self.root / "inbox" / f"{time.time_ns()}.json", decision)
