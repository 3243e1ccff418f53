import errno
import json
import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest
from opentopos.engine.cli.console import printable
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows.build import build
from opentopos.engine.workflows.check import check
from opentopos.engine.workflows.host import Host
from opentopos.tests.support.command import opentopos, start
from opentopos.tests.support.runs import light_plan
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script, chest, write_workspace
from opentopos.tests.support.servers import DUMMY_KEY, Fault, MessagesServer

NO_RENDERS = {"shapes", "usd", "blend", "mjcf", "motion", "views", "limits", "judge", "render_part", "judge_part"}


def test_without_a_key_make_exits_2_and_lists_the_ways_to_connect(tmp_path):
    done = opentopos("make", "a chest", cwd=tmp_path)
    assert done.returncode == 2
    assert all(way in done.stderr for way in ("ANTHROPIC_API_KEY", "handoff", "claude-cli", "demo"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.blender
def test_a_full_run_makes_every_file_and_leaks_the_key_nowhere(tmp_path):
    seen = []
    with MessagesServer(ScriptedModel()) as server:
        process = start("make", 'a "chest" / 箱 🧰', environment=server.environment, cwd=tmp_path)
        finished = threading.Event()

        def watch_children():
            while not finished.wait(0.2):
                with suppress(psutil.Error):
                    for child in psutil.Process(process.pid).children(recursive=True):
                        seen.append(str((child.cmdline(), child.environ())))

        watcher = threading.Thread(target=watch_children)
        watcher.start()
        output, errors = process.communicate(timeout=900)
        finished.set()
        watcher.join()
    assert process.returncode == 0, errors
    assert all(text in output for text in ("Passed", "0.90", "$0.03 for 8 model calls", "Time", "object.urdf"))
    assert "Modelling Leg" in errors
    root = tmp_path / "outputs" / "a-chest-箱"
    wanted = {f"view_00{index}.png" for index in range(8)} | {
        f"object.{end}" for end in ("glb", "urdf", "xml", "blend")
    }
    assert wanted <= {path.name for path in (root / "artifacts").iterdir()}

    assert seen and DUMMY_KEY in str(server.headers[0])
    assert DUMMY_KEY not in "".join([output, errors, *seen])
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and DUMMY_KEY.encode() in path.read_bytes()]

    row = json.loads(opentopos("eval", root, "--json").stdout)["assets"][0]
    assert (row["passed"], row["calls"], row["first_try_box"], row["parts"]) == (True, 8, 3, 3)
    assert row["cost_uncached"] == pytest.approx((2 * row["input_tokens"] + 10 * row["output_tokens"]) / 1e6)
    assert row["cost_cached"] < row["cost_cached_with_thinking"]

    (root / "artifacts" / "object.glb").unlink()
    subprocess.run([sys.executable, root / "src" / "build.py"], check=True, capture_output=True)
    assert (root / "artifacts" / "object.glb").is_file()


def test_a_bad_key_stops_at_once(tmp_path):
    with MessagesServer(lambda _: Fault(401)) as server:
        done = opentopos("make", "a chest", environment=server.environment, cwd=tmp_path)
    assert (done.returncode, len(server.requests)) == (2, 1)
    assert "key" in done.stderr and "Traceback" not in done.stderr


def test_check_reports_on_a_hand_written_workspace_and_leaves_src_alone(tmp_path):
    root = write_workspace(tmp_path / "by hand é")
    (root / "src" / "parts" / "Leg.py").write_bytes(
        box_script(CHEST["parts"][2], grow=0.006).replace("\n", "\r\n").encode("utf-8-sig")
    )
    (root / "src" / "parts" / "Lid.py").unlink()
    before = sorted((root / "src").rglob("*"))
    done = opentopos("check", root, "--json")
    errors = [(f["code"], f["parts"]) for f in json.loads(done.stdout)["findings"] if f["severity"] == "error"]
    assert (done.returncode, errors) == (1, [("part_error", ["Lid"]), ("bbox", ["Leg"])])
    assert sorted((root / "src").rglob("*")) == before


def test_a_bad_design_gets_status_2_and_names_the_file_and_the_field(tmp_path):
    design = chest()
    design["joints"][1]["limits"] = design["joints"][1].pop("limit")
    done = opentopos("build", write_workspace(tmp_path, design))
    assert done.returncode == 2
    assert "design.json: joints[lid_hinge].limits: unknown field; did you mean 'limit'?" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("link", ["artifacts", "cache", "history", "events.jsonl", "src/parts/Lid.py"])
def test_no_link_in_someone_elses_workspace_leads_out_of_it(tmp_path, blender, link):
    root, outside = write_workspace(tmp_path / "theirs"), tmp_path / "mine"
    outside.mkdir()
    (outside / "file").write_text("mine", encoding="utf-8")
    (root / link).unlink(missing_ok=True)
    (root / link).symlink_to(outside / "file" if "." in link else outside)
    with pytest.raises(InputError, match="leads outside the workspace"):
        build(root, {}, Host(blender=blender), render=False)
    assert [(path.name, path.read_bytes()) for path in outside.iterdir()] == [("file", b"mine")]


def test_a_workspace_has_one_writer_at_a_time(tmp_path):
    with Workspace(write_workspace(tmp_path)).writing():
        done = opentopos("build", tmp_path)
    assert done.returncode == 2 and "another OpenTopos process" in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGINT to send there")
def test_ctrl_c_leaves_no_child_and_a_workspace_that_resumes(tmp_path):
    stalled, root = threading.Event(), tmp_path / "chest"

    def stall(_body):
        stalled.set()
        return Fault(stall=True)

    with MessagesServer(ScriptedModel(answers={"part:Lid": stall})) as server:
        plan = light_plan(tmp_path / "plan.json", NO_RENDERS)
        process = start("make", "a chest", "--out", root, "--plan", plan, environment=server.environment)
        assert stalled.wait(120)
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        output = "".join(process.communicate(timeout=60))  # on a busy machine it is cut short, and says so as an error
    assert process.returncode == 3 and "opentopos resume" in output
    assert children and not psutil.wait_procs(children, timeout=20)[1]
    with MessagesServer(ScriptedModel()) as server:
        assert opentopos("resume", root, environment=server.environment).returncode == 0


def test_doctor_says_what_confines_a_script_and_what_is_missing(tmp_path):
    done = opentopos("doctor")
    assert done.returncode == 0
    assert all(text in done.stdout for text in ("built a trial part", "Sandbox", "ANTHROPIC_API_KEY"))
    assert opentopos("doctor", "--blender", tmp_path / "none").returncode == 2


def test_a_models_text_cannot_steer_the_terminal():
    assert printable("a\x1b[2J\x9bé\n") == "a?[2J?é\n"


def test_a_check_that_goes_well_prints_its_result_and_nothing_else(tmp_path):
    done = opentopos("check", write_workspace(tmp_path))
    assert done.stdout == "Measured: no errors, no warnings.\n"
    assert all(re.search(r" \d+/\d+$", line) for line in done.stderr.splitlines())  # on a slow machine


def test_check_works_where_nothing_can_be_written(tmp_path, blender, monkeypatch):
    root, make_folder = write_workspace(tmp_path), os.mkdir

    def refuse(path, *arguments):  # permissions would not bind an administrator
        if str(path).startswith(str(root)):
            raise OSError(errno.EROFS, "Read-only file system")
        make_folder(path, *arguments)

    monkeypatch.setattr(os, "mkdir", refuse)
    assert check(root, {}, Host(blender=blender))[0].summary == "no errors, no warnings"
    assert [path.name for path in root.iterdir()] == ["src"]


def test_a_pipe_gets_utf8_whatever_the_code_page(tmp_path):
    done = opentopos("check", tmp_path / "démo 试", environment={"PYTHONIOENCODING": "cp1252"})
    assert "démo 试: not a workspace" in done.stderr
