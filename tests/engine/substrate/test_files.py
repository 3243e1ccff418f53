"""Windows refuses to replace, move or delete a file that is open, and to open one that is being replaced."""

import threading
from pathlib import Path

import pytest
from opentopos.engine.substrate import files
from opentopos.engine.substrate.files import write_file, write_json
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows.new_workspace import Order, create_workspace
from opentopos.tests.support.systems import windows_only


@pytest.fixture
def refuse(monkeypatch):
    def patch(method, times=2):
        original, refusals = getattr(Path, method), [PermissionError(13, "Access is denied")] * times

        def held(path, *arguments):
            if refusals:
                raise refusals.pop()
            return original(path, *arguments)

        monkeypatch.setattr(Path, method, held)

    return patch


def test_a_write_waits_for_a_reader_that_holds_the_file(tmp_path, refuse):
    refuse("replace")
    write_file(tmp_path / "status.json", "new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


@windows_only
def test_a_write_waits_for_a_file_that_is_really_open(tmp_path):
    write_file(tmp_path / "status.json", "old")
    with (tmp_path / "status.json").open("rb") as reader:
        threading.Timer(0.1, reader.close).start()
        write_file(tmp_path / "status.json", "new")
        assert reader.closed
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, refuse, monkeypatch):
    write_file(tmp_path / "object.glb", "old")
    monkeypatch.setattr(files, "PAUSES", (0,))
    refuse("replace")
    with pytest.raises(PermissionError, match=r"open in another program.*object\.glb"):
        write_file(tmp_path / "object.glb", "new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_new_workspace_waits_for_a_scanner_that_holds_one_of_its_files(tmp_path, refuse):
    refuse("rename")
    create_workspace(Workspace(tmp_path / "chest"), Order("a chest"), None)
    assert (tmp_path / "chest" / "state.json").is_file()


def test_the_panel_reads_a_status_that_was_just_being_replaced(tmp_path, refuse):
    from opentopos.opentopos_addon.client.status import STATUS_VERSION, read_status

    write_json(tmp_path / "cache" / "status.json", {"version": STATUS_VERSION, "running": False})
    refuse("read_bytes")
    assert read_status(tmp_path)["running"] is False


def test_a_file_that_is_written_again_as_it_is_stays_the_same_file(tmp_path):
    write_file(path := tmp_path / "object.json", "same")
    before = path.stat().st_ino
    write_file(path, "same")
    assert path.stat().st_ino == before and list(tmp_path.iterdir()) == [path]
    write_file(path, "else")
    assert path.read_text() == "else"
