import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.asset.family import Family
from opentopos.engine.backends.replay import EXAMPLES
from opentopos.engine.critic.design.drafts import check_draft
from opentopos.engine.orchestrator.replies import code_block
from opentopos.engine.substrate.documents import validate
from opentopos.tests.support.scripted_model import chest


def faults_of(design):
    before = copy.deepcopy(design)
    faults, findings = check_draft(design, lambda data: Assembly.of(validate(data, Design, "design.json")))
    assert design == before
    return faults + [finding.message for finding in findings if finding.is_error]


def recorded(example):
    answer = (EXAMPLES / example / "answers" / "01_design.1.md").read_text("utf-8")
    return Family(json.loads(code_block(answer, "json"))).plain()


def test_faults_of_every_step_are_told_together_and_none_is_made_up():
    design = chest()
    design["parts"][0] |= {"material": "teak", "colour": [1, 0, 0, 1]}
    design["parts"][1]["clear_of"] = ["Wing"]
    design["parts"] += [
        {"name": name, "world_xyz": [x, 0, 0.2], "world_extents": [0.02] * 3} for name, x in (("Knob", 2), ("Tag", -2))
    ]
    design["joints"][1]["axis"] = [0, 0, 0]
    design["joints"] += [
        {"parent": "Body", "child": "Knob", "type": "fixed"},
        {"parent": "Bodi", "child": "Tag", "type": "fixed"},
    ]
    design["loops"] = [{"a": "Lid", "b": "Strut", "origin_xyz": [0, 0, 0], "axis": [1, 0, 0]}]
    wanted = ["colour", "axis can't be zero", "'teak'", "named Wing", "named Bodi", "named Strut", "Knob"]
    found = faults_of(design)
    assert len(found) == len(wanted) and all(words in fault for words, fault in zip(wanted, found, strict=True)), found


@pytest.mark.parametrize("example", ["pedal-bin", "bench-vise", "tricycle"])
@pytest.mark.parametrize("slip", [{"type": "hinge"}, {"parent": "Nothing"}])
def test_one_slip_in_any_joint_of_a_sound_design_is_the_only_fault(example, slip):
    for index in range(len(recorded(example)["joints"])):
        design = recorded(example)
        design["joints"][index] |= slip
        found = faults_of(design)
        assert found and all(design["joints"][index]["name"] in fault for fault in found), found


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data())
def test_any_damage_gives_faults_and_no_crash(data):
    design = chest()
    junk = st.sampled_from([None, "Lid", "Leg_0", "a b", 3, [], {}, [[]], {"joint": "lid_hinge"}, "deleted"])
    for _ in range(data.draw(st.integers(1, 4))):
        spots = places(design)
        holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
        holder[key] = copy.deepcopy(data.draw(junk))
        if holder[key] == "deleted":
            del holder[key]
    design["colour"] = "red"
    assert any("colour" in fault for fault in faults_of(design))
