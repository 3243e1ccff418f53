"""Edits at awkward moments, missing folders and failing tasks: nothing is lost, and nothing goes round for ever."""

import json
import shutil
import threading

import pytest
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.orchestrator import inspection, tool_tasks
from opentopos.engine.orchestrator.state import StateFile
from opentopos.engine.substrate.errors import InputError, TaskError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling.part_builds import build_part
from opentopos.engine.workflows.build import build, refresh, restore
from opentopos.tests.support.part_scripts import wait_until
from opentopos.tests.support.runs import SLOW_ACTIONS, light_plan
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, box_script, fenced, verdict, write_workspace
from opentopos.tests.support.servers import Fault

BODY, LID, LEG = CHEST["parts"]
BRASS = {"edit": [fenced({"materials": {"oak": {"prompt": "polished brass"}}})]}


def write_script(runs, part, source=None):
    source = source or box_script(part, bevel=0.001)
    (runs.root / "src" / "parts" / f"{part['name']}.py").write_text(source, encoding="utf-8")
    return source


def impatient(runs):
    """A host that cancels a run that keeps going round."""
    host = runs.host(listener=lambda event: event.get("id", "").startswith("r6.") and host.cancel.set())
    return host


def taller_lid(runs):
    mesh = build_part(runs.blender, Workspace(runs.root), "Lid", runs.script("Lid"))
    vertices = mesh.vertices.copy()
    vertices[vertices[:, 2] > 0.311, 2] += 0.05
    return Mesh.flat_shaded(vertices, mesh.triangles)


def fail(*_):
    raise TaskError("The exporter crashed.")


def test_a_script_saved_during_the_last_measurement_is_not_rolled_back(runs, monkeypatch):
    inspect, saved = inspection.Inspector.inspect, []

    def inspect_while_the_person_saves(self):
        result, state = inspect(self), StateFile(Workspace(runs.root)).state
        if state.round == 1 and state.phase == "deciding" and not saved:
            saved.append(write_script(runs, BODY))
        return result

    monkeypatch.setattr(inspection.Inspector, "inspect", inspect_while_the_person_saves)
    runs.make(ScriptedModel(answers={"judge": [verdict(0.6, ("Lid", "Better.")), verdict(0.4)]}), fix_rounds=1)
    assert [runs.script("Body")] == saved


def test_a_script_saved_after_a_crash_in_mid_rollback_is_kept(runs):
    runs.make(ScriptedModel())
    with StateFile(Workspace(runs.root)).changing() as state:
        state.unwritten = {"parts/Lid.py": state.files["parts/Body.py"]}
    mine = write_script(runs, LID)
    refresh(runs.root, {}, runs.host())
    assert runs.script("Lid") == mine


def test_a_joint_saved_while_the_design_agent_works_is_kept(runs):
    runs.make(ScriptedModel())
    path = runs.root / "src" / "joints.yaml"

    def save_when_designed(event):
        if (event.get("action"), event.get("state")) == ("design", "idle"):
            path.write_bytes(path.read_bytes().replace(b"1.5]", b"1.25]"))

    write_script(runs, LID)
    assert runs.resume(ScriptedModel(), runs.host(listener=save_when_designed)).passed
    assert b"1.25]" in path.read_bytes()


def test_a_script_written_before_its_entry_in_the_design_is_the_persons(runs):
    write_workspace(runs.root)
    shutil.copy(runs.plan, runs.root)
    design = runs.root / "src" / "design.json"
    design.write_text(json.dumps({"parts": [BODY | {"material": None}], "robot_name": "box"}), encoding="utf-8")
    refresh(runs.root, {}, runs.host())
    design.write_text(json.dumps(CHEST), encoding="utf-8")
    model = ScriptedModel()
    assert runs.resume(model).passed and model.kinds == ["judge"]


def test_editing_a_rejected_part_by_hand_answers_the_rejection(runs):
    runs.make(ScriptedModel())
    runs.decide(action="reject", part="Lid", note="Softer.")
    refresh(runs.root, {}, runs.host())
    mine = write_script(runs, LID)
    assert runs.resume(ScriptedModel(), impatient(runs)).passed
    assert runs.script("Lid") == mine


def test_a_judge_that_waits_for_a_failing_task_stops_the_run(runs, monkeypatch):
    plan = json.loads(runs.plan.read_bytes())
    next(task for task in plan["tasks"] if task["action"] == "judge")["needs"].append("07_glb")
    runs.plan.write_text(json.dumps(plan), encoding="utf-8")
    monkeypatch.setattr(tool_tasks, "export_glb", fail)
    report = runs.make(ScriptedModel(), impatient(runs)).report
    assert report["stop_reason"] == "failed" and "The exporter crashed." in report["message"]


def test_a_reshaped_part_stands_until_an_edit_asks_for_another_box(runs):
    runs.make(ScriptedModel())
    taller_lid(runs).save(runs.root / "src" / "parts" / "Lid.npz")
    assert runs.resume(ScriptedModel()).passed

    wider = LID | {"world_extents": [0.44, 0.3, 0.02]}
    model = ScriptedModel({"parts": [wider]}, {"edit": [fenced({"parts": {"Lid": wider}})]})
    assert runs.edit(model, "A wider lid").report["stop_reason"] == "locked"
    assert runs.resume(model, unlock=True).passed
    assert model.kinds.count("fix:Lid") == 1


def test_a_part_unlocked_after_the_last_fix_round_still_gets_its_fix(runs):
    def judge(_body):
        if first := "fix:Body" not in model.kinds:
            write_script(runs, LID)
        return verdict(0.4, ("Body" if first else "Lid", "Crisper."))

    model = ScriptedModel(answers={"judge": judge})
    assert runs.make(model, fix_rounds=1).report["stop_reason"] == "locked"
    assert runs.resume(ScriptedModel(), unlock=True).passed


def test_a_workspace_without_its_history_refuses_to_restore_and_still_works(runs):
    runs.make(ScriptedModel())
    runs.edit(ScriptedModel(answers=BRASS), "Brass")
    shutil.rmtree(runs.root / "history")
    with pytest.raises(InputError, match="history"):
        restore(runs.root, {}, runs.host())
    assert refresh(runs.root, {}, runs.host()).exit_status == 0


def test_a_workspace_without_its_state_resumes_and_asks_for_nothing_again(runs):
    runs.make(ScriptedModel())
    (runs.root / "state.json").write_text(json.dumps({"prompt": "a chest"}), encoding="utf-8")
    model = ScriptedModel()
    assert runs.resume(model).passed and model.kinds == []


def test_a_build_leaves_no_export_of_an_earlier_version(runs, monkeypatch):
    runs.make(ScriptedModel())
    write_script(runs, LID)
    monkeypatch.setattr(tool_tasks, "export_glb", fail)
    files = build(runs.root, {}, runs.host(), render=False).report["files"]
    assert files == ["artifacts/object.json", "artifacts/object.srdf", "artifacts/object.urdf"]
    for part in CHEST["parts"]:
        write_script(runs, part, "raise ValueError")
    assert build(runs.root, {}, runs.host(), render=False).report["files"] == []


def test_an_edit_that_ends_on_bad_input_leaves_no_report_that_says_passed(runs, monkeypatch):
    def refuse(*_):
        raise InputError("Too many triangles.")

    runs.make(ScriptedModel())
    monkeypatch.setattr(inspection, "cut_clearances", refuse)
    with pytest.raises(InputError):
        runs.edit(ScriptedModel(answers=BRASS), "Brass")
    report = json.loads((runs.root / "run_report.json").read_bytes())
    assert (report["passed"], report["message"]) == (False, "Too many triangles.")


def test_a_decision_deletes_no_file_outside_the_inbox(runs):
    write_workspace(runs.root)
    runs.decide(action="accept", part="Lid", mesh="../src/parts/Lid.py")
    with pytest.raises(InputError, match="mesh"):
        refresh(runs.root, {}, runs.host())
    assert runs.script("Lid") == box_script(LID)


def test_a_script_saved_during_the_delivery_is_judged_and_exported(runs):
    saved, model = [], ScriptedModel()

    def save_when_exported(event):
        exported = (event.get("action"), event.get("state")) == ("glb", "done")
        if exported and not saved and StateFile(Workspace(runs.root)).state.outcome:
            saved.append((runs.root / "artifacts" / "object.glb").read_bytes())
            write_script(runs, LID)

    assert runs.make(model, runs.host(listener=save_when_exported)).passed
    assert model.kinds.count("judge") == 2 and (runs.root / "artifacts" / "object.glb").read_bytes() != saved[0]


def test_a_conversation_whose_pictures_were_deleted_goes_on(runs):
    light_plan(runs.plan, SLOW_ACTIONS | {"render_part", "views", "limits"})
    assert runs.make(ScriptedModel(), judge_backend="handoff").report["stop_reason"] == "handoff"
    (runs.root / "view.png").unlink()
    assert runs.resume(ScriptedModel(), judge_backend="anthropic").passed


def test_a_part_rejected_during_the_delivery_is_made_again(runs, monkeypatch):
    export, sent, model = tool_tasks.export_glb, [], ScriptedModel()

    def export_while_the_person_rejects(workspace, assembly):
        if not sent and StateFile(workspace).state.outcome:
            sent.append(runs.decide(action="reject", part="Lid", note="Rounder."))
            wait_until(lambda: StateFile(workspace).state.part("Lid").rejection)
        return export(workspace, assembly)

    monkeypatch.setattr(tool_tasks, "export_glb", export_while_the_person_rejects)
    assert runs.make(model).passed
    assert "Rounder." in model.said_to("fix:Lid")


def test_an_edit_asks_before_it_removes_a_joint_that_the_person_changed(runs):
    runs.make(ScriptedModel())
    runs.decide(action="joints", joints={"Lid": {"limit": [0, 1]}})
    model = ScriptedModel(answers={"edit": [fenced({"parts": {"Lid": None}, "joints": {"lid_hinge": None}})]})
    assert "Locked: lid_hinge" in runs.edit(model, "No lid").report["message"]
    assert runs.resume(model, unlock=True).passed


def test_a_part_that_the_service_rejected_is_asked_for_again_on_resume(runs):
    def reject(_body):
        return Fault(400, "not today")

    assert not runs.make(ScriptedModel(answers={"part:Lid": reject, "fix:Lid": reject}), fix_rounds=0).passed
    assert runs.resume(ScriptedModel()).passed


def test_a_spending_limit_stops_the_run_at_once(runs):
    model = ScriptedModel(answers={"part:Lid": lambda _: Fault(400, "You have reached your API usage limits.")})
    with pytest.raises(InputError, match="raise the spending limit"):
        runs.make(model)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_callback_that_raises_stops_the_run_and_its_spending(runs):
    def listener(event):
        if event["kind"] == "status" and threading.current_thread().name == "opentopos-ticker":
            raise KeyError("mine")

    model = ScriptedModel()
    assert runs.make(model, runs.host(listener=listener), server={"delay": 30}).exit_status == 3
    assert set(model.kinds) <= {"design"}
