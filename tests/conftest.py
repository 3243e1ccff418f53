import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

MODEL_VARIABLES = ("ANTHROPIC_", "CLAUDE", "OPENAI_", "GEMINI_", "GOOGLE_")


def pytest_collection_modifyitems(items):
    """The examples take minutes. Last, they would all be left to one worker."""
    items.sort(key=lambda item: item.path.name != "test_examples.py")


@pytest.fixture(scope="session", autouse=True)
def no_real_credentials(tmp_path_factory):
    """No test can find the developer's keys, logins or settings."""
    home = str(tmp_path_factory.mktemp("home"))
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(MODEL_VARIABLES) or name.startswith("XDG_"):
                patch.delenv(name)
        for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
            patch.setenv(name, home)
        yield


@pytest.fixture(scope="session")
def blender():
    from opentopos.engine.substrate.blender import Blender

    with Blender() as shared:
        yield shared


@pytest.fixture
def workspace(tmp_path):
    from opentopos.engine.substrate.workspace import Workspace

    root = tmp_path / "espace de travail é"
    root.mkdir()
    return Workspace(root)


@pytest.fixture
def runs(tmp_path, blender, monkeypatch):
    from opentopos.tests.support.runs import Runs

    return Runs(tmp_path, blender, monkeypatch)
