"""Workspaces that 0.1.0 wrote open whole.

The archive has three runs of the scripted chest, less their caches and meshes: one finished and then edited, one that
its cost cap stopped in a fix round, and one with the user's script, mesh and limit, and a decision still in its inbox.
"""

import json
import tarfile
from pathlib import Path

import pytest
import trimesh
from opentopos.engine.substrate.files import write_file
from opentopos.engine.workflows.build import build, restore
from opentopos.engine.workflows.check import check
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script, fenced

BODY, LID, LEG = CHEST["parts"]
ARCHIVE = Path(__file__).with_name("data") / "workspaces-0.1.0.tar.xz"


def unpack(runs, name):
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            if member.isfile() and member.name.startswith(name):
                write_file(runs.root / Path(member.name).relative_to(name), archive.extractfile(member).read())


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and "cache" not in path.relative_to(folder).parts]
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize("name", ["finished", "stopped", "edited"])
def test_check_measures_each_and_changes_nothing(runs, name):
    unpack(runs, name)
    before = contents(runs.root)
    assert check(runs.root, {}, runs.host())[0].findings == ()
    assert contents(runs.root) == before


def test_a_finished_one_builds_resumes_and_restores_without_a_model_and_can_be_edited(runs):
    unpack(runs, "finished")
    write_file(runs.root / "artifacts" / "view_000.png", b"a picture of this version")
    report = build(runs.root, {}, runs.host(), render=False).report
    assert (report["passed"], report["stop_reason"], report["changes"]) == (True, "passed", ["Make it brass"])
    assert report["model_calls"] == 10 and "artifacts/view_000.png" in report["files"]
    idle = ScriptedModel()
    assert runs.resume(idle).passed and idle.kinds == []

    report = restore(runs.root, {}, runs.host()).report
    assert (report["stop_reason"], report["changes"]) == ("passed", [])
    assert b"oiled oak" in (runs.root / "src" / "design.json").read_bytes()

    moved = {"joints": {"lid_hinge": {"origin_xyz": [0, 0.151, 0.301]}}}
    model = ScriptedModel(answers={"edit": [fenced(moved)]})
    assert runs.edit(model, "Move the hinge").passed
    assert sorted(kind for kind in model.kinds if not kind.startswith("judge")) == ["edit", "fix:Body", "fix:Lid"]


def test_a_pivot_moved_by_hand_before_the_upgrade_makes_its_parts_stale(runs):
    unpack(runs, "finished")
    design = runs.root / "src" / "design.json"
    design.write_bytes(design.read_bytes().replace(b"[0, 0.15, 0.301]", b"[0, 0.151, 0.301]"))
    model = ScriptedModel()
    assert runs.resume(model).passed and {"fix:Body", "fix:Lid"} < set(model.kinds)


def test_a_stopped_one_takes_up_its_half_done_round_and_pays_for_no_script_twice(runs):
    unpack(runs, "stopped")
    assert build(runs.root, {}, runs.host(), render=False).report["stop_reason"] == "budget"
    model = ScriptedModel()
    report = runs.resume(model, max_cost=5).report
    assert report["passed"] and [entry["score"] for entry in report["iterations"]] == pytest.approx([0.6, 0.9])
    assert all(kind.startswith("judge") for kind in model.kinds)
    assert runs.script("Lid") == box_script(LID, bevel=0.0021)


def test_the_users_script_mesh_limit_and_decision_all_stand(runs):
    unpack(runs, "edited")
    moved = {"joints": {"lid_hinge": {"origin_xyz": [0, 0.151, 0.301]}}}
    model = ScriptedModel(answers={"edit": [fenced(moved)]})
    assert runs.edit(model, "Move the hinge").passed and model.kinds == ["edit", "judge"]
    assert runs.script("Body") == box_script(BODY, bevel=0.001)
    assert trimesh.load(runs.root / "artifacts" / "object.glb").bounds[1][1] == pytest.approx(0.371, abs=1e-4)
    joints = (runs.root / "src" / "joints.yaml").read_text(encoding="utf-8")
    assert all(text in joints for text in ("0.151", "1.25]", "# clears the shelf"))
    assert all(part["locked"] for part in json.loads((runs.root / "cache" / "status.json").read_bytes())["parts"])


def test_a_design_changed_since_overrides_all_but_the_field_that_was_edited(runs):
    unpack(runs, "edited")
    design = runs.root / "src" / "design.json"
    design.write_bytes(design.read_bytes().replace(b"[0, 0.15, 0.301]", b"[0, 0.151, 0.301]"))
    inspection, notes = check(runs.root, {}, runs.host())
    hinge = inspection.assembly.joints[-1]
    assert (hinge.origin_xyz[1], hinge.limit, len(notes)) == (0.151, (0, 1.25), 1)
