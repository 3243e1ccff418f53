import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from opentopos.engine.substrate import workspace as workspace_module
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.files import write_file
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows.new_workspace import Order, create_workspace


def test_paths_stay_inside_while_other_threads_make_their_folders(workspace):
    def write(number):
        write_file(workspace.cache(str(number // 8), "deep", str(number)), b"")

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(write, range(240)))
    assert len(list(workspace.cache().glob("*/deep/*"))) == 240


def test_the_prefix_that_windows_leaves_in_that_race_changes_nothing(workspace, monkeypatch):
    resolve = Path.resolve
    monkeypatch.setattr(Path, "resolve", lambda path: Path(f"\\\\?\\{resolve(path)}"))
    assert workspace.cache("parts", "a.npz") == workspace.root / "cache" / "parts" / "a.npz"
    assert workspace.path("src", "..", "state.json").name == "state.json"
    assert Workspace(workspace.root).root == workspace.root


@pytest.mark.parametrize("name", ["..", "../x", "src/../../x", os.sep + "x"])
def test_a_name_that_leads_outside_is_refused(workspace, name):
    with pytest.raises(InputError, match="leads outside the workspace"):
        workspace.path(name)


def test_a_folder_too_deep_for_blender_is_refused_before_anything_is_made(tmp_path):
    deep = Workspace(tmp_path.joinpath(*["é" * 55] * 10))
    with pytest.raises(InputError, match=r"bytes, and Blender can't .* more than 913"):
        create_workspace(deep, Order("a chest"), None)
    with pytest.raises(InputError, match="Choose a shorter one"), deep.writing():
        pass
    assert not list(tmp_path.iterdir())


def test_a_folder_too_deep_for_windows_is_refused_unless_long_paths_are_on(tmp_path, monkeypatch):
    deep = Workspace(tmp_path / ("x" * 150))
    if sys.platform != "win32":
        deep.refuse_if_too_deep()
    monkeypatch.setattr(workspace_module, "_has_long_paths", lambda: False)
    with pytest.raises(InputError, match="LongPathsEnabled"):
        deep.refuse_if_too_deep()
