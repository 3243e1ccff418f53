from dataclasses import replace

import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.design import Design
from opentopos.engine.critic.design.design_checks import check_design
from opentopos.tests.support.mechanisms import X, Z, assemble, box, cabinet, joint, part_meshes, with_part


def found(assembly, code, built=True):
    findings = check_design(assembly if built else replace(assembly, meshes={}))
    return [(finding.severity, finding.message) for finding in findings if finding.code == code]


def weighing(assembly, mass):
    return Assembly.of(Design.model_validate(assembly.design.model_dump() | {"mass": mass}), part_meshes(assembly))


def oven(wall=0.03, prompt="white enamelled steel", **fields):
    housing = box((0, 0, 0), (0.5, 0.4, 0.3)) - box((wall, -1, wall), (0.5 - wall, 0.4 - wall, 0.3 - wall))
    shapes = {"Housing": housing, "Foot": box((0, 0.4, 0), (0.5, 0.41, 0.02))}
    parts = {"Housing": {"material": "shell", **fields}}
    return assemble(
        "oven", shapes, [joint("on", "Housing", "Foot")], (), parts, materials={"shell": {"prompt": prompt}}
    )


@pytest.mark.parametrize("built", [False, True])
def test_plausible_masses_pass(built):
    assert found(weighing(with_part(cabinet(), "Door", mass=1.5), 16), "mass", built) == []
    assert found(weighing(oven(mass=11), 12), "mass", built) == []


@pytest.mark.parametrize(
    ("assembly", "built", "words"),
    [
        (weighing(cabinet(), 16_000), False, "Masses are in kilograms"),
        (weighing(cabinet(), 900), True, "made of lead"),
        (weighing(cabinet(), 0.3), True, "even a thin shell"),
        (with_part(cabinet(), "Knob", mass=5), False, "Knob can't weigh 5 kg"),
        (weighing(with_part(cabinet(), "Door", mass=6), 12), False, "weigh 12 kg, copies counted, which leaves none"),
        (weighing(with_part(oven(mass=11), "Foot", mass=0.1), 20), False, "add up to 11.1 kg"),
    ],
)
def test_a_mass_that_the_shape_cannot_have_is_an_error(assembly, built, words):
    ((severity, message),) = found(assembly, "mass", built)
    assert severity == "error" and words in message


def test_a_housing_is_not_weighed_as_solid_metal_without_a_word():
    for assembly, built in ((oven(), False), (oven(), True), (weighing(oven(), 12), False)):
        ((severity, message),) = found(assembly, "mass", built)
        assert severity == "warning" and message.startswith("Housing would be weighed as solid metal")
    for sound in (oven(wall=0.001), oven(prompt="cast iron"), oven(prompt="oak"), oven(density=400)):
        assert found(sound, "mass") == []


@pytest.mark.parametrize(
    ("axis", "limit", "kind", "falls"),
    [(X, (-1, 1), "free", True), (X, (0, 1), "free", False), (Z, (-1, 1), "free", False), (X, (-1, 1), "holds", False)],
)
def test_a_free_joint_that_gravity_would_move_is_found_in_the_boxes(axis, limit, kind, falls):
    shapes = {"Post": box((-0.2, -0.1, 0), (0, 0.1, 0.5)), "Flap": box((0.001, 0, 0.4), (0.2, 0.3, 0.41))}
    hinge = joint("hinge", "Post", "Flap", "revolute", (0, 0, 0.4), axis, limit, dynamics={"kind": kind})
    assert len(found(assemble("shelf", shapes, [hinge]), "falls", built=False)) == falls


def with_site(part, kind, xyz):
    return with_part(cabinet(), part, sites=[{"name": "spot", "kind": kind, "xyz": xyz, "direction": (0, -1, 0)}])


@pytest.mark.parametrize(
    ("part", "kind", "xyz", "words"),
    [
        ("Pull", "handle", (0, -0.245, 0.586), None),
        ("Pull", "handle", (0, -0.252, 0.586), None),
        ("Knob", "button", (-0.025, -0.245, 0.3), None),
        ("Carcass", "surface", (0, 0, 0.68), None),
        ("Drawer", "cavity", (0, 0, 0.58), None),
        ("Knob", "handle", (0.025, -0.24, 0.3), "outside the box of Knob"),
        ("Carcass", "surface", (0, 0, 0.3), "away from Carcass"),
        ("Drawer", "cavity", (0, 0, 0.505), "inside the solid"),
        ("Drawer", "cavity", (0.24, 0, 0.67), "no walls"),
        ("Drawer", "handle", (0, -0.22, 0.58), "nothing that two fingers could close on"),
    ],
)
def test_sites_are_checked_against_the_mesh(part, kind, xyz, words):
    messages = [message for _, message in found(with_site(part, kind, xyz), "site")]
    assert len(messages) == bool(words) and all(words in message for message in messages)


def test_two_sites_cannot_share_a_name():
    with pytest.raises(ValueError, match="has the name spot"):
        with_part(
            with_site("Pull", "handle", (0, 0, 0)),
            "Drawer",
            sites=[{"name": "spot", "kind": "cavity", "xyz": (0, 0, 0)}],
        )
