"""Passed means that the request was met."""

import json

import pytest
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.workflows.make import demo
from opentopos.engine.workflows.recording import record_run
from opentopos.tests.support.scripted_model import ScriptedModel, chest, fenced, verdict

pytestmark = pytest.mark.blender

YES = {"evidence": "It shows.", "met": True, "instruction": "", "target": "Lid"}
NO = {"evidence": "The lid is flat.", "met": False, "instruction": "Dome it.", "target": "Lid"}


def judged(*fixes, **fields):
    return fenced(json.loads(verdict(0.9, *fixes).strip("`json")) | fields)


def asking(*requirements, **fields):
    return chest() | {"requirements": list(requirements), **fields}


def test_a_miss_on_the_boxes_goes_back_before_any_part_is_paid_for(runs):
    design = asking({"text": "half a metre wide", "measure": "size_x", "value": 0.5})
    patch = {"requirements": [{"text": "40 cm wide", "measure": "size_x", "value": 0.4}]}
    model = ScriptedModel(answers={"design": [fenced(design), fenced(patch)]})
    report = runs.make(model).report
    assert model.kinds[:2] == ["design", "design"] and "400 mm, for 500 mm" in model.said_to("design", 1)
    assert "40 cm wide: size_x is 400 mm" in model.said_to("judge")
    assert [(one["text"], one["met"], one["by"]) for one in report["requirements"]] == [("40 cm wide", True, "code")]


@pytest.mark.parametrize("listed", [True, False])
def test_a_no_fails_a_high_score_and_goes_to_whoever_can_fix_it(runs, listed):
    def reply(mark):
        return judged(requirements={"R1": mark}) if listed else judged(others=[{"text": "a domed lid", **mark}])

    model = ScriptedModel(asking({"text": "a domed lid"}) if listed else chest(), {"judge": [reply(NO), reply(YES)]})
    first = runs.make(model, fix_rounds=0)
    assert first.exit_status == 1 and "the request is not met (a domed lid)" in first.report["message"]
    assert "The lid is flat." in (runs.root / "report.html").read_text(encoding="utf-8")
    assert runs.resume(model, fix_rounds=1).report["passed"]
    assert 'Not met: "a domed lid". The lid is flat. Dome it.' in model.said_to("fix:Lid")


def test_a_judge_that_skips_a_requirement_is_asked_again(runs):
    model = ScriptedModel(asking({"text": "a domed lid"}), {"judge": [judged(), judged(requirements={"R1": YES})]})
    assert runs.make(model).report["passed"] and "omits these requirements: R1" in model.said_to("judge", 1)


def test_what_the_design_cannot_express_is_told_and_costs_no_fix_round(runs):
    model = ScriptedModel(asking(unmet=["The lining can't tear."]))
    result = runs.make(model)
    assert (result.exit_status, result.report["stop_reason"], model.kinds.count("judge")) == (1, "unmet", 1)
    assert "The lining can't tear" in result.report["message"]
    assert [finding["code"] for finding in result.report["findings"]] == ["unmet"]


def test_a_redesigned_part_gets_the_critics_wishes_but_no_scores_of_the_old_design(runs):
    taller = {"parts": {"Lid": {"geometry_strategy": "Now domed."}}}
    first = verdict(0.5, ("@placement", "Dome the lid."), ("Lid", "Add a handle."))
    model = ScriptedModel(answers={"judge": [first, verdict(0.9)], "build": [fenced(taller)]})
    assert runs.make(model).report["passed"]
    assert "Add a handle." in model.said_to("fix:Lid") and "0.50" not in model.said_to("fix:Lid")


def test_parts_are_told_the_colours_and_the_style_that_they_share(runs):
    model = ScriptedModel(asking(style="Every pull is a half moon."))
    runs.make(model)
    assert "half moon" in model.said_to("part:Leg") and "green paint, #33664c" in model.said_to("part:Leg")


def test_a_recorded_run_replays_from_its_folder(runs, tmp_path, monkeypatch):
    made = runs.make(ScriptedModel(), order={"size": "small"}).report
    with pytest.raises(InputError, match="holds something else"):
        record_run(runs.root, runs.root)
    record_run(runs.root, tmp_path / "chest")
    monkeypatch.setattr("opentopos.engine.orchestrator.tool_tasks.render_motion", lambda *_: None)
    again = demo(str(tmp_path / "chest"), tmp_path / "again", {}, runs.host()).report
    assert (again["passed"], again["model_calls"], again["replay"]) == (True, made["model_calls"], True)
