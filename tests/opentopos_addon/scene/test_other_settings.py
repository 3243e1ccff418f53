"""A scene that shows one setting of a family is brought to another."""

import json

import pytest
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.asset.family import Family
from opentopos.tests.support.family_fixtures import FOLDER
from opentopos.tests.support.mechanisms import box, mesh_of
from opentopos.tests.support.scenes import distance_from_engine, empty_scene, pose, show

pytestmark = pytest.mark.blender


@pytest.mark.parametrize(
    ("name", "changes", "posed"),
    [
        ("pumpjack", {"facing": "left", "weight": True, "reach": 0.18}, {"drive": 1.0}),
        ("cabinet", {"drawers": 3, "height": 0.8, "depth": 0.5, "gallery": False}, {"slide_1": 0.1}),
    ],
)
def test_the_parts_and_the_pose_follow_there_and_back(workspace, name, changes, posed):
    family, asset = Family(json.loads((FOLDER / name / "design.json").read_bytes())), None
    empty_scene()
    for number, values in enumerate((family.values, family.setting(changes), family.values)):
        design = family.design(values)
        assembly = Assembly.of(design, {part.name: mesh_of(box(*part.box.bounds)) for part in design.parts})
        asset = show(workspace, assembly, asset)
        if number == 0:
            pose(asset, posed)
        assert asset.objects("part").keys() == assembly.instances.keys()
        assert distance_from_engine(assembly, posed) < 3e-4
