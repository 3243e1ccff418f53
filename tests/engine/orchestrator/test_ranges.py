import pytest
from opentopos.engine.asset.family import Family
from opentopos.engine.asset.patch import patch_design
from opentopos.engine.orchestrator.ranges import narrowing
from opentopos.tests.support.family_fixtures import parametric_chest

FAILING = {"width": 0.9, "blocks": 3, "knob": True, "finish": "steel"}


@pytest.mark.parametrize(
    ("fails", "blamed", "left"),
    [
        (lambda values: values["width"] > 0.8, "width", "0.3 to 0.775 m"),
        (lambda values: values["blocks"] == 3, "blocks", "1 to 2"),
        (lambda values: values["knob"], "knob", "false"),
        (lambda values: values["finish"] == "steel" and values["width"] > 0.7, "width", "0.3 to 0.65 m"),
    ],
)
def test_only_the_parameter_at_fault_is_narrowed_and_no_more_than_needed(fails, blamed, left):
    family = Family(parametric_chest())
    name, narrowed = narrowing(family, FAILING, lambda values: "an error" if fails(values) else None)
    assert (name, narrowed.parameters[name].allowed) == (blamed, left)
    assert narrowed.parameters | {name: family.parameters[name]} == family.parameters


def test_no_setting_that_breaks_a_constraint_is_tried():
    family = Family(patch_design(parametric_chest(), {"constraints": ["width / blocks > 0.19"]}))

    def fault(values):
        assert family.allows(values)
        return "an error" if values["width"] > 0.8 else None

    assert narrowing(family, FAILING, fault)[0] == "width"
