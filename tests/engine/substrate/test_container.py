"""The runner claims an AppContainer only when a child has proved it, and works without one."""

import socket
import sys

import pytest
from opentopos.engine.substrate import blender as blender_module
from opentopos.engine.substrate import sandbox_runs
from opentopos.engine.substrate.blender import Blender
from opentopos.engine.substrate.blender_child import Child
from opentopos.opentopos_addon.child.guards.trial import Trial
from opentopos.tests.support.part_scripts import CUBE, build
from opentopos.tests.support.systems import UNDER_WINE, windows_only


@pytest.mark.parametrize(
    ("readable", "reachable", "possible"),
    [
        (True, True, "read a private file and open a connection"),
        (True, False, "read a private file"),
        (False, True, "open a connection"),
        (False, False, None),
    ],
)
def test_a_trial_names_what_is_still_possible(tmp_path, readable, reachable, possible):
    if readable:
        (tmp_path / "private").touch()
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        if reachable:
            listener.listen()
        trial = Trial(tmp_path / "private", listener.getsockname()[1])
        if possible:
            with pytest.raises(OSError, match=f"could still {possible}$"):
                trial.run()
        else:
            trial.run()


def test_a_container_in_which_blender_cannot_start_is_given_up_before_any_script_runs(workspace, monkeypatch):
    class FailingInContainer(Child):
        def __init__(self, executable, role, contained):
            super().__init__(sys.executable if contained else executable, role)  # Python refuses Blender's options

    monkeypatch.setattr(sandbox_runs, "CAN_CONTAIN", True)
    monkeypatch.setattr(blender_module, "Child", FailingInContainer)
    with Blender(jobs=1) as blender:
        blender.warm_up(trusted=False)
        assert len(build(blender, workspace, CUBE).triangles) == 12
        info = blender.probe()
    assert "AppContainer" not in info.guards and "audit hook" in info.guards
    assert info.warnings[0].startswith("The sandbox has no AppContainer on this system: ")


@windows_only
def test_a_container_that_holds_nothing_back_is_not_claimed(workspace, monkeypatch):
    import ctypes

    from opentopos.engine.substrate import windows_container

    def ordinary_token():
        token = ctypes.c_void_p()
        own = windows_container._own_token()
        assert windows_container._security.DuplicateTokenEx(own, 0, None, 2, 1, ctypes.byref(token))
        return token.value

    monkeypatch.setattr(windows_container, "_container_token", ordinary_token)
    with Blender(jobs=1) as blender:
        info = blender.probe()
        assert len(build(blender, workspace, CUBE).triangles) == 12
    assert "AppContainer" not in info.guards
    assert "a trial could still read a private file and open a connection" in info.warnings[0]
    assert "may read your files and use the network" in info.warnings[-1]


@windows_only
def test_windows_proves_its_container_and_token_and_wine_is_told_that_it_has_neither(blender):
    info = blender.probe()
    assert ("AppContainer" in info.guards) == ("restricted token" in info.guards) != UNDER_WINE
    assert any("may read your files" in warning for warning in info.warnings) == UNDER_WINE
