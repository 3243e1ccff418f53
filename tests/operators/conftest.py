import bpy
import opentopos
import pytest
from opentopos.opentopos_addon.client import runner, runs
from opentopos.tests.support import unrendered
from opentopos.tests.support.scenes import empty_scene


@pytest.fixture(autouse=True)
def addon(monkeypatch):
    monkeypatch.setattr(runner, "NICENESS", 0)  # or it starves beside the other tests
    empty_scene()
    opentopos.register()
    bpy.context.preferences.system.use_online_access = True
    yield
    bpy.context.preferences.system.use_online_access = False
    opentopos.unregister()


@pytest.fixture
def without_renders(monkeypatch):
    monkeypatch.setattr(runs, "runner_command", unrendered.command)
