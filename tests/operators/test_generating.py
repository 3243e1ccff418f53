import json
import subprocess
import sys

import bpy
import opentopos
import pytest
from opentopos.opentopos_addon.client import runs
from opentopos.opentopos_addon.client.status import part_status, read_status
from opentopos.opentopos_addon.scene.assets import Asset
from opentopos.opentopos_addon.selection import active_asset
from opentopos.tests.support.scripted_model import ScriptedModel, fenced
from opentopos.tests.support.servers import MessagesServer
from PIL import Image

pytestmark = pytest.mark.blender
ops = bpy.ops.opentopos


@pytest.fixture
def model(monkeypatch, without_renders):
    scripted = ScriptedModel(answers={"edit": [fenced({"parts": {"Lid": {"material": "paint"}}})]})
    with MessagesServer(scripted) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        scripted.server = server
        yield scripted


def test_an_asset_is_made_from_a_text_block_then_reviewed_changed_and_restored(model, tmp_path):
    prompt, settings = '--a "chest" 箱 🧰\nwith a lid; $(of oak)', bpy.context.scene.opentopos
    Image.new("RGB", (40, 40), "red").save(tmp_path / "photo é.png")
    ops.add_references(directory=str(tmp_path), files=[{"name": "photo é.png"}])
    ops.new_prompt_text()
    settings.use_text = True
    settings.text.write(prompt)
    folder = tmp_path / "my chest"
    assert ops.generate(output_dir=str(folder)) == {"FINISHED"}
    assert prompt in model.said_to("design")
    assert "image" in [block["type"] for block in model.server.requests[0]["messages"][0]["content"]]
    assert json.loads((folder / "run_report.json").read_bytes())["passed"]
    assert active_asset(bpy.context).collection.name == "chest"
    lid = bpy.data.objects["Lid"]
    first_shape = [tuple(vertex.co) for vertex in lid.data.vertices]

    ops.reject(part="Lid", note="rounder")
    assert "rounder" in model.said_to("fix:Lid")
    assert [tuple(vertex.co) for vertex in lid.data.vertices] != first_shape
    ops.use_version(part="Lid", version=1)
    assert [tuple(vertex.co) for vertex in lid.data.vertices] == first_shape
    assert part_status(read_status(folder), "Lid")["locked"]
    ops.unlock(part="Lid")

    oak = lid.data.materials[0].name
    ops.edit(change="paint the lid")
    assert lid.data.materials[0] == bpy.data.objects["Body"].data.materials[0]
    ops.restore()
    assert lid.data.materials[0].name == oak


@pytest.mark.slow
def test_an_example_plays_with_no_key_and_no_online_access(without_renders, tmp_path):
    bpy.context.preferences.system.use_online_access = False
    ops.generate(example="pedal-bin", output_dir=str(tmp_path))
    assert read_status(tmp_path)["replay"]
    assert json.loads((tmp_path / "run_report.json").read_bytes())["passed"]
    assert all(obj.data.materials for obj in active_asset(bpy.context).objects("part").values())


@pytest.mark.slow
def test_a_batch_makes_a_workspace_for_each_row_and_leaves_the_scene_alone(model, tmp_path):
    (tmp_path / "rows.txt").write_text("a chest\n", encoding="utf-8")
    ops.batch(filepath=str(tmp_path / "rows.txt"), output_dir=str(tmp_path / "out"))
    assert len(list(tmp_path.glob("out/*/artifacts/object.urdf"))) == 1
    assert not bpy.data.objects


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda folder: ops.generate(prompt=" "), "prompt is empty"),
        (lambda folder: ops.generate(example="nothing"), "No example is named 'nothing'"),
        (lambda folder: ops.generate(prompt="a chest", example="chest"), "not both"),
        (lambda folder: ops.generate(prompt="a chest", output_dir=folder), "not empty"),
        (lambda folder: ops.generate(prompt="a chest", output_dir=f"{folder}/new"), "ANTHROPIC_API_KEY"),
        (lambda folder: ops.load(directory=folder), "not a workspace"),
        (lambda folder: ops.batch(filepath=f"{folder}/absent.txt"), "absent.txt: no such file"),
        (lambda folder: ops.export(), "no OpenTopos asset"),
    ],
)
def test_bad_input_raises_names_the_cause_and_leaves_nothing_behind(tmp_path, call, message):
    (tmp_path / "mine.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(RuntimeError, match=message):
        call(str(tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
    assert not (bpy.data.objects or bpy.data.collections or runs.running)


def test_no_model_is_asked_while_online_access_is_off(model, tmp_path):
    bpy.context.preferences.system.use_online_access = False
    with pytest.raises(RuntimeError, match="use_online_access"):
        ops.generate(prompt="a chest", output_dir=str(tmp_path / "chest"))
    assert not model.asked


def test_a_runner_that_crashes_raises_with_its_last_words(monkeypatch, tmp_path):
    monkeypatch.setattr(runs, "runner_command", lambda _: [sys.executable, "-c", "print('noise'); exit('out of luck')"])
    with pytest.raises(RuntimeError, match=r"(?s)ended unexpectedly.*out of luck"):
        ops.generate(prompt="a chest", output_dir=str(tmp_path / "chest"))


@pytest.mark.parametrize("interruption", ["delete", "disable"])
def test_deleting_the_asset_or_disabling_the_addon_ends_its_run(monkeypatch, tmp_path, interruption):
    monkeypatch.setattr(runs, "runner_command", lambda _: [sys.executable, "-c", "import sys; sys.stdin.read()"])
    asset = Asset.create(bpy.context.scene, "chest", str(tmp_path))
    runner = runs.running[runs.start(asset, ["make"])].runner
    runs.tick()
    assert not runner.cancelled
    if interruption == "delete":
        bpy.data.objects.remove(asset.root)
    else:
        opentopos.unregister()
        opentopos.register()
    runs.tick()
    runner.wait(30)
    assert runner.outcome


def test_a_script_that_registers_the_addon_comes_to_an_end():
    subprocess.run([sys.executable, "-c", "import opentopos; opentopos.register()"], check=True, timeout=120)
