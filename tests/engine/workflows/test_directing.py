"""Directing a run before paying for it, and redoing only the parts that a change has made stale."""

import json

import pytest
import trimesh
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.workflows.build import build
from opentopos.tests.support.scripted_model import CHEST, ScriptedModel, chest, fenced

TWO_LEGS = {"parts": {"Leg": {"instances": [{}, {"mirror": "x"}]}}, "mounting": "wall"}


def test_a_design_awaits_approval_and_goes_back_with_a_note_before_any_part_is_paid_for(runs):
    model = ScriptedModel(answers={"edit": [fenced(TWO_LEGS)]})
    result = runs.make(model, order={"review_design": True})
    assert (result.exit_status, result.report["stop_reason"], model.kinds) == (3, "review", ["design"])
    assert all(text in result.report["message"] for text in ("400 x 300 x 321 mm", " kg", "about $", "--approve"))
    assert runs.resume(model).exit_status == 3 and model.kinds == ["design"]

    assert runs.resume(model, answer={"revise": "Only two legs."}).report["stop_reason"] == "review"
    assert model.kinds == ["design", "edit"] and "Only two legs." in model.said_to("edit")
    assert runs.resume(model, answer={"approve": True}).passed
    assert model.kinds.count("edit") == 1 and "Only two legs." in model.said_to("judge")
    with pytest.raises(InputError, match="No design awaits"):
        runs.resume(model, answer={"approve": True})


def test_the_panel_gets_the_boxes_and_the_estimates_while_the_run_waits(runs):
    model, seen = ScriptedModel(), []

    def listener(event):
        if event["kind"] == "status" and "approval" in event["stage"] and not seen:
            status, scene = (json.loads((runs.root / "cache" / f"{n}.json").read_bytes()) for n in ("status", "scene"))
            seen.extend([status["proposal"], len(scene["instances"]), list(model.kinds)])
            runs.decide(action="approve_design")

    assert runs.make(model, runs.host(listener=listener, attached=True), {"review_design": True}).passed
    proposal, boxes, calls = seen
    assert (proposal["size"], proposal["joints"], boxes, calls) == ([0.4, 0.3, 0.321], 1, 6, ["design"])
    assert 1 < proposal["mass_kg"] < 20 and 0.03 < proposal["cost_usd"] < 0.3


def test_size_style_and_budget_reach_the_agents_and_a_missed_budget_is_reported(runs):
    model = ScriptedModel()
    report = runs.make(model, order={"size": "0.4 m wide", "style": "Shaker", "triangles": 100}).report
    for kind in ("design", "part:Lid", "judge"):
        assert all(text in model.said_to(kind) for text in ("Size: 0.4 m wide", "Style: Shaker", "asset: 100"))
    assert "triangle budget is about 30" in model.said_to("part:Lid")
    assert [finding["code"] for finding in report["findings"]] == ["triangles"]


def test_a_budget_in_the_design_is_measured_in_each_parts_conversation(runs):
    model = ScriptedModel({**chest(), "triangles": 100})
    runs.make(model)
    # A bevelled box has 44 triangles. A part is told once, and only if it has twice its share.
    assert "44 triangles, where its share of the budget is 12" in model.said_to("part:Leg", 1)
    assert (model.kinds.count("part:Leg"), model.kinds.count("part:Lid")) == (2, 1)


def test_a_colour_and_a_finish_change_with_no_model_and_make_no_part_stale(runs):
    runs.make(ScriptedModel())
    change = {"material": "paint", "color": [1, 0, 0], "finish": "gloss"}
    assert build(runs.root, {}, runs.host(), render=False, formats=["glb"], material=change).passed
    looks = [mesh.visual.material for mesh in trimesh.load(runs.root / "artifacts" / "object.glb").geometry.values()]
    paint = next(look for look in looks if look.name == "paint")
    assert (list(paint.baseColorFactor), paint.roughnessFactor) == ([255, 0, 0, 255], 0.16)
    with pytest.raises(InputError, match="no material or part named pint"):
        build(runs.root, {}, runs.host(), material=change | {"material": "pint"})
    model = ScriptedModel()
    assert runs.resume(model).passed and model.kinds == ["judge"]


@pytest.mark.parametrize(
    ("change", "stale", "told"),
    [
        ({"dimensions": {"wall": 0.02}}, ["Body", "Leg", "Lid"], "No longer: dimension wall = 0.018"),
        ({"joints": {"lid_hinge": {"origin_xyz": [0, 0.151, 0.301]}}}, ["Body", "Lid"], "Now: pivot"),
        ({"joints": {"lid_hinge": {"limit": [0, 1.8]}}}, ["Body", "Lid"], "limit (0.0, 1.8)"),
        ({"dimensions": {"gap": 0.001}, "description": "Another."}, [], ""),
    ],
)
def test_a_part_is_modelled_again_when_what_it_was_told_has_changed(runs, change, stale, told):
    design = chest() | {"dimensions": {"wall": 0.018}}
    runs.make(ScriptedModel(design))
    model = ScriptedModel(CHEST, {"edit": [fenced(change)]})
    assert runs.edit(model, "Change it").passed
    assert sorted(kind[4:] for kind in model.kinds if kind.startswith("fix:")) == stale
    assert all(told in model.said_to(f"fix:{part}") for part in stale)
