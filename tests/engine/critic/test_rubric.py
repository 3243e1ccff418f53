import pytest
from jsonschema import Draft202012Validator
from opentopos.engine.critic.rubric import BUILT_IN_RUBRICS, Rubric, verdict_from, verdict_schema
from opentopos.engine.substrate.documents import read_document
from opentopos.engine.substrate.errors import InputError

ASSEMBLY = read_document(BUILT_IN_RUBRICS / "assembly.yaml", Rubric)


def reply(default, **scores):
    return {"criteria": {c.name: {"score": scores.get(c.name, default), "feedback": ""} for c in ASSEMBLY.criteria}}


def test_the_engine_computes_the_total_and_ignores_the_models():
    verdict = verdict_from(
        reply(0.5, identity_recognizability=1, framing=0) | {"passed": True, "score": 1}, ASSEMBLY, []
    )
    assert (verdict.score, verdict.passed) == (pytest.approx(0.6), False)


def test_the_threshold_itself_passes_and_a_floor_overrules_the_total():
    assert verdict_from(reply(0.65), ASSEMBLY, []).passed
    assert not verdict_from(reply(1, geometry_detail=0.44), ASSEMBLY, []).passed


@pytest.mark.parametrize("score", [8, -0.1, float("nan"), True, None])
def test_a_score_that_is_not_between_0_and_1_is_invalid(score):
    with pytest.raises(InputError, match=r"criteria\.framing\.score"):
        verdict_from(reply(1, framing=score), ASSEMBLY, [])


def test_a_fix_must_name_something_that_exists():
    with pytest.raises(InputError, match="unknown target Wing"):
        verdict_from(reply(1) | {"fixes": [{"target": "Wing", "instruction": ""}]}, ASSEMBLY, ["Lid", "Leg"])


def test_a_part_judges_fix_is_for_that_part_whatever_it_names():
    verdict = verdict_from(
        reply(1) | {"fixes": [{"target": "the handle", "instruction": "Round it."}]}, ASSEMBLY, ["Lid"]
    )
    assert [(fix.target, fix.instruction) for fix in verdict.fixes] == [("Lid", "Round it.")]


def test_the_schema_admits_a_whole_reply_and_no_other():
    admits = Draft202012Validator(verdict_schema(ASSEMBLY, ["Lid", "Leg"])).is_valid
    whole = reply(0.8) | {"keep": "", "fixes": [{"instruction": "Round it.", "target": "Lid"}]}
    assert admits(whole) and verdict_from(whole, ASSEMBLY, ["Lid", "Leg"]).passed
    assert not admits(whole | {"criteria": {}})
    assert not admits(whole | {"fixes": [{"instruction": "", "target": "Wing"}]})
