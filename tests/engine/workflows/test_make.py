import io
import json
import math
import threading
from contextlib import suppress

import pytest
import trimesh
import yaml
from opentopos.engine.backends.handoff import pending_requests
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.files import write_file
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.workflows.build import refresh
from opentopos.tests.support.scripted_model import (
    CHEST,
    ScriptedModel,
    box_script,
    chest,
    fenced,
    kind_of,
    row_of_drawers,
    verdict,
)
from opentopos.tests.support.servers import ChatServer, Fault, system_text
from PIL import Image

BODY, LID, LEG = CHEST["parts"]
RAISES = fenced("def build_lid():\n    return 1 / 0\n")


def hinge(runs):
    joints = yaml.safe_load((runs.root / "src" / "joints.yaml").read_bytes())["joints"]
    return next(joint for joint in joints if joint["name"] == "lid_hinge")


def with_limit(upper):
    """The lid swings round until it meets the back of the body, at 180 degrees."""
    design = chest()
    design["joints"][1]["limit"] = [0, upper]
    return design


def test_a_first_time_pass_costs_one_agent_for_four_legs(runs):
    model = ScriptedModel()
    result = runs.make(model)
    report = json.loads((runs.root / "run_report.json").read_bytes())
    assert (result.exit_status, report["passed"], report["stop_reason"]) == (0, True, "passed")
    assert sorted(model.kinds) == sorted(
        ["design", "judge", *(f"{role}:{part}" for role in ("part", "judge") for part in ("Body", "Lid", "Leg"))]
    )
    assert report["model_calls"] == 8
    assert report["cost_usd"] == pytest.approx(8 * (1000 * 2 + 200 * 10) / 1e6)
    assert sum(task["cost_usd"] for task in report["tasks"]) == pytest.approx(report["cost_usd"])
    assert (runs.root / "artifacts" / "object.urdf").read_text(encoding="utf-8").count('<link name="Leg_') == 4
    for name in ("plan.json", "plan.expanded.json", "events.jsonl", "src/build.py", "trajectories/03_part_Leg.json"):
        assert (runs.root / name).is_file()

    again = ScriptedModel()
    assert runs.resume(again).exit_status == 0
    assert again.asked == []


def test_design_faults_go_back_before_any_part_is_paid_for(runs):
    broken = chest()
    broken["joints"][1]["axis"] = [0, 0, 0]
    adrift = {"joints": {"lid_hinge": {"axis": [-1, 0, 0]}}, "parts": {"Lid": {"world_xyz": [0, 0, 0.9]}}}
    mended = {"parts": {"Lid": {"world_xyz": LID["world_xyz"]}}}
    model = ScriptedModel(answers={"design": [fenced(broken), fenced(adrift), fenced(mended)]})
    assert runs.make(model).passed
    assert model.kinds[:3] == ["design"] * 3
    assert "joints[lid_hinge].axis: an axis can't be zero" in model.said_to("design", 1)
    assert "Lid" in model.said_to("design", 2)


def test_nearly_right_replies_cost_no_turn_and_a_designs_faults_cost_one(runs):
    broken = chest()
    broken["parts"][0]["material"], broken["joints"][0]["parent"] = "teak", "Bodi"
    broken["parts"][1]["world_xyz"], broken["mounting"] = [0, 0, 0.9], "ceiling"
    answers = {
        "design": [fenced(broken), f"```jsonc\n// corrected\n{json.dumps(CHEST)[:-1]},}}\n```"],
        "part:Lid": [fenced(box_script(LID)) + "\nUse it so:\n" + fenced("lid = build_lid()\n")],
        "judge": ["My verdict: " + verdict(0.9).removeprefix("```json").removesuffix("```")],
    }
    model = ScriptedModel(answers=answers)
    assert runs.make(model).passed and len(model.kinds) == 9
    assert all(word in model.said_to("design", 1) for word in ("mounting", "teak", "Bodi", "`floating`"))


def test_by_default_six_parts_are_written_in_one_wave(runs):
    model, together = ScriptedModel(row_of_drawers(6)), threading.Barrier(6, timeout=20)

    def respond(body):
        if kind_of(body).startswith("part:"):
            with suppress(threading.BrokenBarrierError):
                together.wait()
        return model(body)

    assert runs.make(respond).passed and not together.broken


def test_part_agents_are_told_blenders_version(runs):
    runs.make(ScriptedModel())
    assert f"Blender {runs.blender.probe().version}" in system_text(runs.requests_by_kind()["part:Lid"])


def test_verdicts_are_asked_for_with_their_schema(runs):
    runs.make(ScriptedModel())
    with_schema = {kind for kind, body in runs.requests_by_kind().items() if "format" in body["output_config"]}
    assert with_schema == {"judge", "judge:Body", "judge:Lid", "judge:Leg"}


def test_a_design_that_never_validates_stops_and_can_be_resumed(runs):
    model = ScriptedModel(answers={"design": ["I would rather not."]})
    result = runs.make(model)
    assert (result.exit_status, set(model.kinds)) == (3, {"design"})
    assert runs.resume(ScriptedModel()).passed


def test_tracebacks_and_measurements_go_back_in_the_same_conversation(runs):
    model = ScriptedModel(answers={"part:Lid": [RAISES, fenced(box_script(LID, grow=0.012)), fenced(box_script(LID))]})
    report = runs.make(model).report
    assert "ZeroDivisionError" in model.said_to("part:Lid", 1)
    assert "extent by 12 mm" in model.said_to("part:Lid", 2)
    assert report["passed"] and len(report["iterations"]) == 1
    assert (report["parts"]["Lid"]["first_try_ran"], report["parts"]["Leg"]["first_try_ran"]) == (False, True)


def test_a_loose_piece_goes_back_in_its_parts_own_conversation(runs):
    slab, knob = "(-0.2, -0.15, 0.301), (0.2, 0.15, 0.311)", "(0, 0, 0.3122), (0.02, 0.02, 0.321)"
    loose = fenced(f"import kit\ndef build_lid():\n    return kit.finish('Lid', kit.box({slab}), kit.box({knob}))\n")
    model = ScriptedModel(answers={"part:Lid": [loose, fenced(box_script(LID))]})
    report = runs.make(model).report
    assert "floats 1.2 mm" in model.said_to("part:Lid", 1)
    assert report["passed"] and len(report["iterations"]) == 1


def test_a_part_that_raises_skips_the_assembly_and_gets_a_fix_task(runs):
    model = ScriptedModel(answers={"part:Lid": [RAISES]})
    report = runs.make(model).report
    states = {task["id"]: task["status"] for task in report["tasks"]}
    assert (states["03_verify_Lid"], states["06_judge"], states["03_judge_part_Leg"]) == ("failed", "skipped", "done")
    assert "ZeroDivisionError" in model.said_to("fix:Lid")
    assert report["passed"] and [entry["missing_parts"] for entry in report["iterations"]] == [1, 0]


def test_a_part_that_fails_its_judge_is_fixed_while_passes_stick(runs):
    marks = [verdict(0.3, ("Lid", "Round the corners."), rubric="part"), verdict(0.9, rubric="part")]
    model = ScriptedModel(answers={"judge:Lid": marks})
    assert runs.make(model).passed
    assert all(text in model.said_to("fix:Lid") for text in ("matches_brief 0.30", "the proportions", "Round the"))
    assert [model.kinds.count(kind) for kind in ("judge:Lid", "judge:Body", "part:Body", "fix:Body")] == [2, 1, 1, 0]


def test_an_assembly_fix_goes_only_to_the_parts_that_it_names(runs):
    model = ScriptedModel(answers={"judge": [verdict(0.5, ("Leg", "Taper them.")), verdict(0.8)]})
    assert runs.make(model).passed
    assert [kind for kind in model.kinds if kind.startswith("fix")] == ["fix:Leg"]
    assert "Taper them." in model.said_to("fix:Leg") and "geometry_detail 0.50" in model.said_to("fix:Leg")


def test_the_build_agent_mends_placement_and_only_what_it_changed_is_redone(runs):
    thick = {**LEG, "world_extents": [0.05, 0.05, 0.1]}
    answers = {
        "judge": [verdict(0.5, ("@placement", "Thicker legs.")), verdict(0.8)],
        "build": [fenced({"parts": {"Leg": {"world_extents": thick["world_extents"]}}})],
        "fix:Leg": [fenced(box_script(thick))],
    }
    model = ScriptedModel(answers=answers)
    assert runs.make(model).passed
    assert sorted(model.kinds[8:]) == ["build", "fix:Body", "fix:Leg", "judge", "judge:Body", "judge:Leg"]


def test_the_build_agent_cannot_remove_a_locked_part(runs):
    runs.make(ScriptedModel())
    (runs.root / "src" / "parts" / "Leg.py").write_text(box_script(LEG, bevel=0.001), encoding="utf-8")
    answers = {
        "judge": [verdict(0.5, ("@placement", "No legs.")), verdict(0.9)],
        "build": [fenced({"parts": {"Leg": None}, "joints": {"leg_mount": None}, "mounting": "wall"})],
    }
    model = ScriptedModel(answers=answers)
    assert "Leg" in runs.resume(model).report["parts"]
    assert "The user has locked Leg" in model.said_to("build", 1)


def test_the_joints_agent_mends_articulation_in_joints_yaml(runs):
    answers = {
        "judge": [verdict(0.5, ("@joints", "Open further.")), verdict(0.8)],
        "joints": [fenced({"joints": {"lid_hinge": {"limit": [0, 1.9]}}})],
    }
    model = ScriptedModel(answers=answers)
    assert runs.make(model).passed
    assert model.kinds[8:] == ["joints", "judge"]
    assert hinge(runs)["limit"] == [0, 1.9]


@pytest.mark.parametrize(
    ("scores", "reason", "best"),
    [
        ([0.3, 0.4, 0.5, 0.6], "max_iterations", 3),
        ([0.5, 0.51], "saturation", 1),
        ([0.6, 0.45, 0.3], "regression", 0),
    ],
)
def test_each_stop_rule_delivers_the_best_iteration(runs, scores, reason, best):
    model = ScriptedModel(answers={"judge": [verdict(score, ("Lid", "Better.")) for score in scores]})
    result = runs.make(model)
    assert (result.exit_status, result.report["stop_reason"]) == (1, reason)
    assert [entry["score"] for entry in result.report["iterations"]] == pytest.approx(scores)
    assert result.report["verdict"]["score"] == pytest.approx(scores[best])
    assert runs.script("Lid") == box_script(LID, bevel=round(0.002 + 0.0001 * best, 5))


def test_the_cap_stops_with_the_best_so_far_and_resume_repeats_no_call(runs):
    marks = [verdict(0.6, ("Lid", "Better.")), verdict(0.9)]

    def usage(body):
        return {"input": 1000, "output": 95_000 if "# The script as it stands" in json.dumps(body) else 100}

    result = runs.make(ScriptedModel(answers={"judge": marks}), server={"usage": usage}, max_cost=1.0)
    assert (result.exit_status, result.report["stop_reason"]) == (3, "budget")
    assert result.report["verdict"]["score"] == pytest.approx(0.6)
    assert runs.script("Lid") == box_script(LID) and (runs.root / "artifacts" / "object.glb").is_file()

    assert runs.resume(ScriptedModel()).report["stop_reason"] == "budget"
    model = ScriptedModel()
    assert runs.resume(model, max_cost=5).passed
    assert sorted(model.kinds) == ["judge", "judge:Lid"]
    assert runs.script("Lid") == box_script(LID, bevel=0.0021)


def test_cancel_stops_resumably(runs):
    host = runs.host()

    def cancel_and_stall(_body):
        host.cancel.set()
        return Fault(stall=True)

    result = runs.make(ScriptedModel(answers={"judge": cancel_and_stall}), host)
    assert (result.exit_status, result.report["stop_reason"]) == (3, "cancel")
    model = ScriptedModel()
    assert runs.resume(model).passed
    assert {kind.split(":")[0] for kind in model.kinds} == {"judge"}


@pytest.mark.parametrize(("upper", "passes"), [(3.6, True), (6.0, False)])
def test_a_collision_that_outlasts_the_fixes_narrows_the_limit(runs, upper, passes):
    result = runs.make(ScriptedModel(with_limit(upper)), fix_rounds=1)
    assert hinge(runs)["limit"][1] == pytest.approx(math.pi, abs=0.06)
    assert result.report["narrowed"]["lid_hinge"] == pytest.approx(math.pi / upper, abs=0.02)
    assert (result.passed, result.exit_status) == (passes, 0 if passes else 1)
    assert "limit_narrowed" in [finding["code"] for finding in result.report["findings"]]


def test_a_verdict_that_omits_a_criterion_is_asked_for_again(runs):
    partial = fenced({"criteria": {"framing": {"score": 1.0, "feedback": "Fine."}}})
    model = ScriptedModel(answers={"judge": [partial]})
    result = runs.make(model)
    assert (result.exit_status, result.passed) == (3, False)
    assert "omits these criteria: identity_recognizability" in model.said_to("judge", 1)


def test_references_reach_the_designer_and_the_judge_who_hears_no_agent(runs, tmp_path):
    Image.new("RGB", (64, 64), "red").save(tmp_path / "photo.webp")
    design = chest()
    design["description"] = design["parts"][0]["geometry_strategy"] = "An unrivalled masterpiece."
    model = ScriptedModel(design)
    runs.make(model, order={"images": [tmp_path / "photo.webp"]})
    images = {kind: json.dumps(body).count('"type": "image"') for kind, body in runs.requests_by_kind().items()}
    assert (images["design"], images["judge"]) == (1, 3)
    assert "masterpiece" not in model.said_to("judge")


def test_an_image_model_paints_each_material_once_and_the_glb_has_its_picture(runs, monkeypatch):
    picture = io.BytesIO()
    Image.new("RGB", (64, 64), (200, 0, 200)).save(picture, "PNG")
    with ChatServer(lambda _: picture.getvalue()) as painter:
        for name, value in painter.environment_for("OPENAI").items():
            monkeypatch.setenv(name, value)
        assert runs.make(ScriptedModel(), image_backend="openai").passed
    assert sorted("oiled oak" in body["prompt"] for body in painter.requests) == [False, True]
    meshes = trimesh.load(runs.root / "artifacts" / "object.glb").geometry.values()
    colors = [mesh.visual.material.baseColorTexture.getpixel((5, 5))[:3] for mesh in meshes]
    assert any(color == pytest.approx((200, 0, 200), abs=4) for color in colors)


def test_an_edited_plan_is_honoured(runs):
    plan = json.loads(runs.plan.read_bytes())
    subgraph = next(task for task in plan["tasks"] if task["kind"] == "subgraph")
    subgraph["steps"].remove("judge_part")
    subgraph["goal"] = "Keep it low-poly."
    plan["tasks"] = [task for task in plan["tasks"] if task["action"] != "urdf"]
    runs.plan.write_text(json.dumps(plan), encoding="utf-8")
    model = ScriptedModel()
    assert runs.make(model).passed
    assert "judge:Lid" not in model.kinds and "Keep it low-poly." in model.said_to("part:Lid")
    assert sorted(path.name for path in (runs.root / "artifacts").glob("object.*")) == ["object.glb"]


def test_an_existing_folder_is_never_overwritten(runs):
    runs.root.mkdir()
    (runs.root / "mine.txt").write_text("mine", encoding="utf-8")
    with pytest.raises(InputError, match="not empty"):
        runs.make(ScriptedModel())
    assert [path.name for path in runs.root.iterdir()] == ["mine.txt"]


def test_handoff_stops_for_answers_and_resume_takes_them_in(runs):
    model, waves = ScriptedModel(), []
    result = runs.make(model, backend="handoff")
    while result.exit_status == 3:
        pending = pending_requests(Workspace(runs.root))
        waves.append(len(pending))
        for request in pending:
            system, _, opening = request.request.read_text(encoding="utf-8").partition("<user>")
            body = {"system": [{"text": system}], "messages": [{"content": opening}]}
            request.answer.write_text(model(body), encoding="utf-8")
        result = runs.resume(model)
    assert result.passed and waves == [1, 3, 4]
    assert runs.server.requests == []


def test_a_narrowed_limit_still_counts_after_an_unrelated_change(runs):
    runs.make(ScriptedModel(with_limit(6.0)), fix_rounds=0)
    (runs.root / "src" / "parts" / "Leg.py").write_text(box_script(LEG, bevel=0.001), encoding="utf-8")
    assert not refresh(runs.root, {}, runs.host()).passed
    result = runs.resume(ScriptedModel())
    assert not result.passed and list(result.report["narrowed"]) == ["lid_hinge"]


def test_more_fix_rounds_take_up_an_asset_that_ran_out_of_them_at_its_designed_travel(runs):
    runs.make(ScriptedModel(with_limit(6.0)), fix_rounds=0)
    idle = ScriptedModel()
    assert not runs.resume(idle).passed and idle.kinds == []
    model = ScriptedModel(answers={"joints": [fenced({"joints": {"lid_hinge": {"limit": [0, 2]}}})]})
    result = runs.resume(model, fix_rounds=1)
    assert "[0, 6]" in model.said_to("joints")
    assert (result.passed, result.report["narrowed"], hinge(runs)["limit"]) == (True, {}, [0, 2])


def test_a_finished_asset_is_judged_again_under_a_changed_rubric(runs):
    runs.make(ScriptedModel())
    rubric = {"threshold": 0.8, "criteria": [{"name": "toy", "weight": 1, "description": "Chunky?"}]}
    write_file(runs.root / "rubrics" / "assembly.yaml", yaml.safe_dump(rubric))
    model = ScriptedModel(answers={"judge": [fenced({"criteria": {"toy": {"score": 0.5, "feedback": "No."}}})]})
    assert not runs.resume(model, fix_rounds=0).passed and model.kinds == ["judge"]


def test_a_resumed_run_keeps_the_users_skills(runs, tmp_path):
    write_file(tmp_path / "mine" / "house.MD", "Chamfer every edge by 3 mm.")
    runs.make(ScriptedModel(), skills=[tmp_path / "mine"], max_cost=0)
    model = ScriptedModel()
    assert runs.resume(model, max_cost=5).passed
    assert "Chamfer every edge by 3 mm." in json.dumps(runs.requests_by_kind()["part:Lid"])


def test_a_picture_that_the_image_model_refuses_gives_way_to_the_built_in_texture(runs, monkeypatch):
    events = []
    with ChatServer(lambda _: Fault(400, "content policy")) as painter:
        for name, value in painter.environment_for("OPENAI").items():
            monkeypatch.setenv(name, value)
        assert runs.make(ScriptedModel(), runs.host(listener=events.append), image_backend="openai").passed
    assert any(event["kind"] == "notice" and "content policy" in event["message"] for event in events)


def test_an_asset_that_the_judge_has_failed_is_not_exported_before_its_fix(runs):
    plan, states = json.loads(runs.plan.read_bytes()), []
    next(task for task in plan["tasks"] if task["action"] == "glb")["needs"].append("06_judge")
    runs.plan.write_text(json.dumps(plan), encoding="utf-8")
    host = runs.host(listener=lambda event: event.get("action") == "glb" and states.append(event["state"]))
    assert runs.make(ScriptedModel(answers={"judge": [verdict(0.5, ("Lid", "Softer.")), verdict(0.9)]}), host).passed
    assert states[:4] == ["running", "idle", "running", "done"]
