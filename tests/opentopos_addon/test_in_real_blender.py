"""The built zip, installed with no network into the Blender that $OPENTOPOS_TEST_BLENDER names."""

import json
import os
import threading
import time
from contextlib import suppress
from xml.etree import ElementTree

import psutil
import pytest
import trimesh
from opentopos.engine.backends.vision import TEST_COLOURS
from opentopos.opentopos_addon.client.runner import Runner
from opentopos.tests.support import unrendered
from opentopos.tests.support.real_blender import MODULE, blender_program, has_window_tools
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script, fenced
from opentopos.tests.support.servers import DUMMY_KEY, ChatServer, MessagesServer

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not blender_program(), reason="OPENTOPOS_TEST_BLENDER is not set")]
needs_window = pytest.mark.skipif(not has_window_tools(), reason="needs Xvfb and xdotool")

PREFERENCES = f"bpy.context.preferences.addons['{MODULE}'].preferences"
WHEELS = ("anthropic", "pydantic", "yaml", "manifold3d", "PIL", "psutil", "filelock")


def hinge_origin(folder):
    urdf = ElementTree.parse(folder / "artifacts" / "object.urdf")
    return [float(number) for number in urdf.find("joint[@name='lid_hinge']/origin").get("xyz").split()]


def test_headless_generate_needs_online_mode(installed, tmp_path):
    result = installed.headless(f"bpy.ops.opentopos.generate(prompt='a chest', output_dir={str(tmp_path / 'a')!r})")
    assert result.returncode == 1
    assert "--online-mode" in result.stdout
    assert not (tmp_path / "a").exists()


def test_headless_generate_makes_an_asset_and_the_key_is_only_in_its_own_file(installed, tmp_path):
    (tmp_path / "key").write_text(DUMMY_KEY, encoding="utf-8")
    # This is the run that really renders, so it has one part and no motion.
    model = ScriptedModel({**CHEST, "parts": [{**CHEST["parts"][0], "world_xyz": [0, 0, 0.1]}], "joints": []})
    folder, command_lines = tmp_path / "chest é", []

    def respond(body):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                command_lines.append(process.cmdline())
        return model(body)

    code = f"""
import pathlib, sys
{PREFERENCES}.anthropic_key = pathlib.Path({str(tmp_path / "key")!r}).read_text()
pathlib.Path({str(tmp_path / "key")!r}).unlink()
bpy.ops.opentopos.generate(prompt='a chest', output_dir={str(folder)!r})
assert bpy.data.objects['Body'].data.materials
assert not set({WHEELS}) & set(sys.modules)
bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / "scene.blend")!r}, compress=False)
bpy.ops.wm.save_userpref()
"""
    with MessagesServer(respond) as server:
        result = installed.headless(code, "--online-mode", ANTHROPIC_BASE_URL=server.url)
    assert result.returncode == 0, result.stdout
    assert json.loads((folder / "run_report.json").read_bytes())["passed"]
    assert all(DUMMY_KEY in repr(headers) for headers in server.headers)
    assert any("launch.py" in " ".join(words) for words in command_lines)
    assert DUMMY_KEY not in result.stdout + repr(command_lines)
    files = [*tmp_path.rglob("*"), *installed.home.glob("profile/config/*"), *installed.home.rglob(".user/**/*")]
    holders = [path for path in files if path.is_file() and DUMMY_KEY.encode() in path.read_bytes()]
    assert "userpref.blend" in [path.name for path in files]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("keys.json", 0o600)]


def test_the_preferences_choose_agents_and_judge_and_a_server_gets_only_its_own_key(installed):
    with MessagesServer(lambda _: "ok") as agents, ChatServer(lambda _: ", ".join(TEST_COLOURS)) as judge:
        code = f"""
chosen = {PREFERENCES}
chosen.judge_backend, chosen.judge_model, chosen.judge_base_url = 'openai', 'local-eyes', '{judge.url}/v1'
chosen.server_key = 'for-the-server'
bpy.ops.opentopos.test_connection()
chosen.server_key = ''
"""
        result = installed.headless(code, "--online-mode", OPENAI_API_KEY="for-openai", **agents.environment)
    assert result.returncode == 0, result.stdout
    assert agents.requests
    assert {body["model"] for body in judge.requests} == {"local-eyes"}
    assert {headers["authorization"] for headers in judge.headers} == {"Bearer for-the-server"}


@needs_window
def test_by_mouse_generate_reject_accept_move_a_hinge_and_export(installed, tmp_path):
    model = ScriptedModel()
    with MessagesServer(model) as server, installed.window(size=(760, 900), **server.environment) as window:
        window.do(f"{PREFERENCES}.output_folder = {str(tmp_path)!r}; bpy.data.objects.remove(bpy.data.objects['Cube'])")
        window.draw_plainly()
        window.skip_renders()
        window.keep_priority()
        window.open_sidebar()
        y = window.click("prompt", across=0.3)
        window.enter("a chest")
        y = window.click("opentopos.generate(", below=y)
        window.wait_for("status().get('proposal') and 'lid_hinge' in bpy.data.objects")
        window.click("opentopos.revise_design(", across=0.7, below=y + 120)
        window.enter("a little wider")
        window.enter()
        window.wait_for("status().get('proposal') and status()['model_calls'] == 2")
        assert model.kinds == ["design", "edit"] and "a little wider" in model.said_to("edit")
        window.click("opentopos.approve_design(", across=0.3, below=y + 120)
        window.wait_for("set(states().values()) == {'review'}")
        assert not (tmp_path / "a-chest" / "artifacts" / "object.urdf").exists()

        y = window.click('opentopos.reject(part="Lid"', across=0.82, below=y + 100)
        window.enter("rounder edges")
        window.enter()
        window.wait_for("states()['Lid'] == 'review' and status()['parts'][1]['versions'] == 2")
        assert [kind for kind in model.kinds if kind.startswith("fix")] == ["fix:Lid"]
        assert "rounder edges" in model.said_to("fix:Lid")
        y = window.click("opentopos.accept_all(", across=0.7, below=y)
        window.wait_for("is_idle()")
        assert window.ask("status()['passed']")
        assert hinge_origin(tmp_path / "a-chest") == pytest.approx([0, 0.15, 0.301])

        calls, lid = len(model.asked), "[number for row in bpy.data.objects['Lid'].matrix_world for number in row]"
        before = window.ask(lid)
        window.click('opentopos.select_joint(joint="lid_hinge"', across=0.12, below=y - 30)
        window.xdotool("mousemove", 200, 400)
        window.enter("gy0.002")
        assert window.ask(lid) == pytest.approx(before, abs=1e-6)
        window.do("bpy.context.preferences.view.filebrowser_display_type = 'SCREEN'")
        window.click("opentopos.export(", below=200)
        window.confirm_file_browser()
        window.wait_for("is_idle()")
        graph = trimesh.load(tmp_path / "chest.glb").graph
        assert graph["lid_hinge"][0][:3, 3] == pytest.approx([0, 0.301, -0.152], abs=1e-6)
        assert len(model.asked) == calls
        window.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'scene.blend')!r})")
        assert not window.tracebacks

    pose = f"""
bpy.ops.wm.open_mainfile(filepath={str(tmp_path / "scene.blend")!r}, use_scripts=False)
assert not hasattr(bpy.context.scene, 'opentopos')
bpy.data.objects['lid_hinge']['value'] = 9.0
bpy.data.objects['lid_hinge'].update_tag()
bpy.context.view_layer.update()
assert abs(bpy.data.objects['Lid'].matrix_world.to_euler().x + 1.5) < 1e-5
"""
    without_addon = installed.headless(pose, "--factory-startup", "--disable-autoexec")
    assert without_addon.returncode == 0, without_addon.stdout


def run_processes(window):
    """The runner and all its children."""
    family = psutil.Process(window.process.pid).children(recursive=True)
    runners = [process for process in family if process.name().startswith("python")]
    return {process for runner in runners for process in (runner, *runner.children(recursive=True))}


def assert_all_end(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while alive := [process for process in processes if is_alive(process)]:
        assert time.monotonic() < deadline, alive
        time.sleep(0.1)


INTERRUPTIONS = {
    "undo": "bpy.ops.ed.undo()",
    "open": "bpy.ops.wm.open_mainfile(filepath=saved)",
    "quit": "bpy.context.preferences.use_preferences_save = False; bpy.ops.wm.quit_blender()",
}


@needs_window
def test_undo_open_and_quit_each_end_the_run_which_can_be_resumed(installed, tmp_path):
    folder, asked, answering = tmp_path / "chest", threading.Semaphore(0), threading.Event()

    def slow_lid(_body):
        asked.release()
        answering.wait(600)
        return fenced(box_script(CHEST["parts"][1]))

    model = ScriptedModel(answers={"part:Lid": slow_lid})
    with MessagesServer(model) as server:
        try:
            with installed.window(size=(700, 600), **server.environment) as window:
                window.draw_plainly()
                window.skip_renders()
                window.keep_priority()
                window.open_sidebar()
                window.do(f"saved = {str(tmp_path / 'other.blend')!r}; bpy.ops.wm.save_as_mainfile(filepath=saved)")
                window.do("bpy.ops.ed.undo_push()")
                window.do(
                    f"bpy.ops.opentopos.generate('EXEC_DEFAULT', True, prompt='chest', output_dir={str(folder)!r})"
                )
                window.wait_for("status().get('proposal')")
                window.do("bpy.ops.opentopos.approve_design()")
                for name, interruption in INTERRUPTIONS.items():
                    assert asked.acquire(timeout=240), name
                    window.wait_for("'lid_hinge' in bpy.data.objects and states()['Leg'] == 'review'")
                    processes = run_processes(window)
                    assert len(processes) > 1
                    if name == "undo":
                        # Undoing something else takes the parts away too, but the run goes on and puts them back.
                        window.do("bpy.ops.object.empty_add('EXEC_DEFAULT', True); bpy.ops.ed.undo()")
                        window.wait_for("'Lid' in bpy.data.objects and 'Empty' not in bpy.data.objects")
                        assert window.ask("bpy.ops.opentopos.cancel.poll()")
                    window.send(interruption) if name == "quit" else window.do(interruption)
                    assert_all_end(processes)
                    if name != "quit":
                        window.wait_for("is_idle()")
                        assert window.ask("'Lid' not in bpy.data.objects")
                        window.do(f"bpy.ops.opentopos.load(directory={str(folder)!r})")
                        window.wait_for("is_idle()")
                        assert window.ask("addon('opentopos_addon.client.status').is_unfinished(status())"), name
                        window.do("bpy.ops.opentopos.resume()")
                assert window.process.wait(60) == 0
                assert not window.tracebacks
        finally:
            answering.set()
        finish = Runner(unrendered.command(["resume", str(folder), "--no-review"]), os.environ | server.environment)
        finish.wait(240)
    assert finish.outcome.exit_status == 0, finish.outcome
    assert json.loads((folder / "run_report.json").read_bytes())["passed"]
    assert (model.kinds.count("design"), model.kinds.count("part:Leg")) == (1, 1)
