"""The person's word is final: review, locks, hand edits, and changes by prompt."""

import json
import threading
import time

import pytest
import trimesh
import yaml
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling.part_builds import build_part
from opentopos.engine.workflows.build import build, refresh, restore
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script, fenced, verdict

BODY, LID, LEG = CHEST["parts"]


def status(runs):
    path = runs.root / "cache" / "status.json"
    return json.loads(path.read_bytes()) if path.exists() else {"parts": []}


def wait_for(runs, **wanted):
    """Until each named part is in the given (state, version)."""
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        shown = {part["name"]: (part["state"], part["version"]) for part in status(runs)["parts"]}
        if wanted.items() <= shown.items():
            return
        time.sleep(0.05)
    raise AssertionError(f"{wanted} never came: {shown}")


def reviewing(runs, model, person):
    """Make with review on, while `person(host)` acts from another thread."""
    host, faults = runs.host(attached=True), []

    def act():
        try:
            person(host)
        except BaseException as fault:
            faults.append(fault)
            host.cancel.set()

    thread = threading.Thread(target=act)
    thread.start()
    result = runs.make(model, host, {"review": True})
    thread.join()
    assert not faults
    return result


def accept(runs, *parts):
    for part in parts:
        runs.decide(action="accept", part=part)


def edit_hinge(runs, **fields):
    path = runs.root / "src" / "joints.yaml"
    data = yaml.safe_load(path.read_bytes())
    data["joints"][-1].update(fields)
    path.write_text("# my note\n" + yaml.safe_dump(data), encoding="utf-8")
    return path


def test_assembly_waits_for_review_and_a_note_goes_to_the_parts_agent(runs):
    model = ScriptedModel()

    def person(_host):
        wait_for(runs, Body=("review", 1), Lid=("review", 1), Leg=("review", 1))
        accept(runs, "Body", "Lid")
        wait_for(runs, Lid=("accepted", 1))
        runs.decide(action="reject", part="Lid", note="Softer edges, please.")
        wait_for(runs, Lid=("review", 2))
        assert "judge" not in model.kinds
        accept(runs, "Lid", "Leg")

    assert reviewing(runs, model, person).passed
    assert "Softer edges, please." in model.said_to("fix:Lid")
    assert runs.script("Lid") == box_script(LID, bevel=0.0021)

    runs.decide(action="use_version", part="Lid", version=1)
    refresh(runs.root, {}, runs.host())
    assert runs.script("Lid") == box_script(LID)


def test_decisions_survive_a_restart(runs):
    def person(host):
        wait_for(runs, Body=("review", 1), Lid=("review", 1), Leg=("review", 1))
        accept(runs, "Body", "Leg")
        wait_for(runs, Body=("accepted", 1), Leg=("accepted", 1))
        host.cancel.set()

    assert reviewing(runs, ScriptedModel(), person).exit_status == 3
    assert runs.resume(ScriptedModel()).report["stop_reason"] == "review"
    accept(runs, "Lid")
    assert runs.resume(ScriptedModel()).passed


def test_a_run_stops_and_asks_when_only_a_locked_part_could_mend_it(runs):
    runs.make(ScriptedModel())
    mine = box_script(LID, bevel=0.001)
    (runs.root / "src" / "parts" / "Lid.py").write_text(mine, encoding="utf-8")
    model = ScriptedModel(answers={"judge": [verdict(0.4, ("Lid", "Crisper."))]})
    result = runs.resume(model)
    assert (result.exit_status, result.report["stop_reason"], model.kinds) == (3, "locked", ["judge"])
    assert (runs.script("Lid"), status(runs)["locked_parts"]) == (mine, ["Lid"])

    assert runs.resume(ScriptedModel(), unlock=True).passed
    assert runs.script("Lid") == box_script(LID, bevel=0.0011)


def test_a_rollback_never_reverts_an_edit_made_in_mid_run(runs):
    marks = [verdict(score, ("Lid", "Better.")) for score in (0.6, 0.45, 0.3, 0.3)]
    mine = box_script(BODY, bevel=0.001)

    def judge(_body):
        if len(marks) == 3:
            (runs.root / "src" / "parts" / "Body.py").write_text(mine, encoding="utf-8")
        return marks.pop(0) if len(marks) > 1 else marks[0]

    result = runs.make(ScriptedModel(answers={"judge": judge}))
    assert result.exit_status == 1 and result.report["delivered_iteration"] > 0
    assert runs.script("Body") == mine


def test_a_joint_changed_by_hand_is_kept_and_locked_against_the_joints_agent(runs):
    runs.make(ScriptedModel())
    path = edit_hinge(runs, limit=[0, 1.0])
    mine = path.read_bytes()
    answers = {
        "judge": [verdict(0.5, ("@joints", "Open further."))],
        "joints": [fenced({"joints": {"lid_hinge": {"limit": [0, 1.9]}}})],
    }
    model = ScriptedModel(answers=answers)
    runs.resume(model)
    assert "The user has locked lid_hinge" in model.said_to("joints", 1)
    assert path.read_bytes() == mine


def test_build_leaves_limits_alone_unless_asked_to_fit_them(runs):
    runs.make(ScriptedModel())
    path = edit_hinge(runs, limit=[-1.0, 1.5])
    mine = path.read_bytes()
    assert build(runs.root, {}, runs.host(), render=False).exit_status == 1
    assert path.read_bytes() == mine
    assert build(runs.root, {}, runs.host(), render=False, fit_limits=True).exit_status == 0
    assert yaml.safe_load(path.read_bytes())["joints"][-1]["limit"] == pytest.approx([0, 1.5], abs=0.02)


def test_a_reshaped_mesh_overrides_its_script_and_resets_the_box(runs):
    runs.make(ScriptedModel())
    mesh = build_part(runs.blender, Workspace(runs.root), "Lid", runs.script("Lid"))
    taller = mesh.vertices.copy()
    taller[taller[:, 2] > 0.311, 2] += 0.05
    Mesh.flat_shaded(taller, mesh.triangles).save(runs.root / "inbox" / "lid.npz")
    runs.decide(action="keep_mesh", part="Lid", mesh="inbox/lid.npz")
    assert build(runs.root, {}, runs.host(), render=False).exit_status == 0
    assert trimesh.load(runs.root / "artifacts" / "object.glb").bounds[1][1] == pytest.approx(0.371, abs=1e-4)


def test_a_decision_that_cannot_be_applied_is_named_and_set_aside(runs):
    runs.make(ScriptedModel())
    runs.decide(action="keep_mesh", part="Lid", mesh="../../elsewhere.npz")
    with pytest.raises(InputError, match="mesh: String should match"):
        refresh(runs.root, {}, runs.host())
    assert refresh(runs.root, {}, runs.host()).exit_status == 0


def test_an_edit_redoes_only_what_it_affects_and_can_be_restored(runs):
    runs.make(ScriptedModel())
    before = (runs.root / "artifacts" / "object.glb").read_bytes()
    knob = {"name": "Knob", "world_xyz": [0, -0.1, 0.331], "world_extents": [0.02, 0.02, 0.02]}
    patch = {
        "materials": {"oak": {"prompt": "polished brass"}},
        "parts": {"Knob": knob},
        "joints": {"knob_mount": {"parent": "Lid", "child": "Knob", "type": "fixed"}},
    }
    model = ScriptedModel({"parts": [knob]}, {"edit": [fenced(patch)]})
    assert runs.edit(model, "Make it brass, with a knob").passed
    assert sorted(model.kinds) == ["edit", "judge", "judge:Knob", "part:Knob"]
    assert b"Knob" in (runs.root / "artifacts" / "object.glb").read_bytes()

    assert restore(runs.root, {}, runs.host()).passed
    assert (runs.root / "artifacts" / "object.glb").read_bytes() == before
    with pytest.raises(InputError, match="no earlier version"):
        restore(runs.root, {}, runs.host())


def test_an_edit_asks_before_it_reshapes_an_accepted_part(runs):
    runs.make(ScriptedModel())
    accept(runs, "Leg")
    model = ScriptedModel(answers={"edit": [fenced({"parts": {"Leg": {"geometry_strategy": "Turned."}}})]})
    assert runs.edit(model, "Turned legs").report["stop_reason"] == "locked"
    assert runs.script("Leg") == box_script(LEG)
    assert runs.resume(model, unlock=True).passed
    assert model.kinds.count("edit") == 1 and runs.script("Leg") != box_script(LEG)


def test_an_edit_asks_before_it_removes_a_locked_part_or_changes_a_locked_joint(runs):
    runs.make(ScriptedModel())
    runs.decide(action="accept", part="Leg")
    joints = runs.root / "src" / "joints.yaml"
    joints.write_bytes(joints.read_bytes().replace(b"1.5]", b"1.25]"))
    lowered = {"parts": {"Leg": None}, "joints": {"leg_mount": None, "lid_hinge": {"limit": [0, 1.75]}}}
    model = ScriptedModel(answers={"edit": [fenced(lowered | {"mounting": "wall"})]})
    report = runs.edit(model, "No legs, and open it further").report
    assert report["stop_reason"] == "locked" and "Leg, lid_hinge" in report["message"]
    assert b"1.25]" in joints.read_bytes() and b"Leg_0" in joints.read_bytes()
    assert runs.resume(model, unlock=True).passed and model.kinds.count("edit") == 1
    assert b"1.75]" in joints.read_bytes() and b"Leg_0" not in joints.read_bytes()


@pytest.mark.parametrize("text", ["", "# none\n", "version: 1\njoints:\n"])
def test_a_joints_file_without_entries_gives_the_designs_joints(runs, text):
    runs.make(ScriptedModel())
    (runs.root / "src" / "joints.yaml").write_text(text, encoding="utf-8")
    assert build(runs.root, {}, runs.host(), render=False).passed
    assert b"lid_hinge" in (runs.root / "src" / "joints.yaml").read_bytes()
