import math
import random

import numpy as np
import pytest
from manifold3d import Manifold
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.overrides import Overrides
from opentopos.engine.asset.overriding import as_exported, as_shown
from opentopos.engine.asset.requirements import Requirement
from opentopos.engine.critic.assembly.assembly_checks import check_assembly
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.engine.critic.design.requirement import check_requirements
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.physics.measures import Measurer
from opentopos.tests.support.mechanisms import Y, Z, assemble, box, joint

UP = {"raise": "upper"}


def crane(*requirements, boom=None, limit=(0, math.pi / 2), **fields):
    """A 2 kg post, 0.2 m square and 0.5 m tall, with a boom of 0.6 m and 1 kg, and two pegs on the boom."""
    shapes = {
        "Post": box((-0.1, -0.1, 0), (0.1, 0.1, 0.5)),
        "Boom": boom or box((0, 0.101, 0.48), (0.6, 0.121, 0.5)),
        "Peg": box((0.3, 0.121, 0.485), (0.31, 0.131, 0.495)),
    }
    joints = [
        joint("raise", "Post", "Boom", "revolute", (0, 0.1, 0.48), (0, -1, 0), limit),
        joint("peg", "Boom", "Peg"),
    ]
    parts = {"Post": {"mass": 2}, "Boom": {"mass": 1}}
    parts["Peg"] = {"mass": 0.001, "instances": [{}, {"translation": (0.1, 0, 0)}]}
    asked = [{"text": "so", **requirement} for requirement in requirements]
    return assemble("crane", shapes, joints, part_fields=parts, requirements=asked, **fields)


TRUE = [
    ({"measure": "size_x"}, 0.7),
    ({"measure": "size_x", "pose": UP}, 0.2),
    ({"measure": "max_z", "part": "Boom", "pose": UP}, 1.08),
    ({"measure": "max_z", "part": "Boom", "pose": {"raise": 9}}, 1.08),
    ({"measure": "min_x", "part": "Peg_1"}, 0.4),
    ({"measure": "reach"}, math.hypot(0.6, 0.121)),
    ({"measure": "travel", "joint": "raise"}, math.pi / 2),
    ({"measure": "count", "part": "Peg"}, 2),
    ({"measure": "tilt", "part": "Peg", "pose": {"raise": 0.5}}, 0.5),
    ({"measure": "tilt", "part": "Boom"}, math.pi / 2),
    ({"measure": "mass"}, 3.002),
    ({"measure": "triangles"}, 48),
    ({"measure": "stability", "pose": UP}, 0.1 - 0.111 / 3),
]


@pytest.mark.parametrize(("asked", "true"), TRUE)
def test_a_value_is_met_within_five_percent_and_no_further(workspace, asked, true):
    def errors(value):
        return [one for one in check_requirements(crane(asked | {"value": value}), workspace) if one.is_error]

    assert errors(true * (1 if asked["measure"] == "count" else 1.04)) == []
    for wrong in (1.08 * true, 0.92 * true):
        assert {finding.code for finding in errors(wrong)} == {"requirement"}


def test_a_miss_shows_on_the_boxes_and_names_both_figures():
    boxes = Assembly.of(crane({"text": "it rises to 1.5 m", "measure": "max_z", "pose": UP, "value": 1.5}).design)
    (finding,) = check_design(boxes)
    assert finding.is_error and finding.pose == {"raise": math.pi / 2}
    assert "it rises to 1.5 m" in finding.message and "1080 mm, for 1500 mm" in finding.message


@pytest.mark.parametrize("seed", range(10))
def test_boxes_never_rule_out_what_a_mesh_in_them_could_meet(workspace, seed):
    dice = random.Random(seed)
    boom = Manifold.hull_points(
        [(dice.uniform(0, 0.6), dice.uniform(0.1, 0.2), dice.uniform(0.3, 0.6)) for _ in range(6)]
    )
    built = crane(boom=boom)
    for measure in ("size_x", "size_z", "max_z", "min_x", "reach"):
        asked = Requirement(text="so", measure=measure, part="Boom", pose={"raise": dice.uniform(0, 1.5)}, value=1)
        least, most = Measurer(Mechanism(built), None).of(asked)
        assert least - 1e-8 <= Measurer(Mechanism(built), workspace).of(asked)[0] <= most + 1e-8 < np.inf


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"part": "Jib"}, "no part is named Jib"),
        ({"pose": {"lift": 1}}, "no moving joint is named lift; there are raise"),
    ],
)
def test_what_names_nothing_is_an_error_and_no_pass(asked, cause):
    (finding,) = check_requirements(crane({"measure": "size_x", "value": 0.7, **asked}))
    assert finding.is_error and cause in finding.message


def test_too_many_triangles_go_to_the_parts_that_have_them(workspace):
    ball = Manifold.sphere(0.05, 48).translate((0.05, 0.151, 0.5))
    findings = check_requirements(crane({"measure": "triangles", "range": [None, 900]}, boom=ball), workspace)
    assert (findings[0].mend, findings[0].agent) == (("Boom",), "part")


def test_a_person_who_scales_the_asset_is_not_held_to_the_prompt(workspace):
    larger = as_exported(as_shown(crane({"measure": "size_x", "value": 0.7}), Overrides(scale=(2, 2, 2)), {}))
    assert check_requirements(larger, workspace) == []


@pytest.mark.parametrize(("fields", "severity"), [({"mounting": "floor"}, "error"), ({}, "warning")])
def test_tipping_is_an_error_for_what_is_meant_to_stand(workspace, fields, severity):
    long = crane(boom=box((0, 0.101, 0.48), (0.9, 0.121, 0.5)), **fields)
    assert [one.severity for one in check_assembly(workspace, long) if one.code == "tipping"] == [severity]


def test_a_joint_that_takes_a_further_body_into_the_floor_is_a_warning():
    shapes = {
        "Post": box((-0.1, -0.1, 0), (0.1, 0.1, 0.5)),
        "Boom": box((0, 0.101, 0.48), (0.2, 0.121, 0.5)),
        "Stick": box((0.18, 0.101, 0.501), (0.8, 0.121, 0.52)),
    }
    joints = [
        joint("lower", "Post", "Boom", "revolute", (0, 0.1, 0.48), Y, (0, 1.2)),
        joint("swing", "Boom", "Stick", "revolute", (0.19, 0.11, 0.5), Z, (0, 0.5)),
    ]
    (finding,) = check_design(assemble("digger", shapes, joints))
    assert (finding.joint, finding.parts) == ("lower", ("Stick",)) and "below the floor" in finding.message
