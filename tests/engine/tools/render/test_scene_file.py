import json
from dataclasses import replace

import numpy as np
import pytest
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.render.scene_file import scene_data, write_scene
from opentopos.tests.support.mechanisms import cabinet, four_bar, with_part


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def test_the_scene_holds_each_instance_with_a_material_for_each_region(workspace):
    assembly = cabinet()
    text = write_scene(workspace, assembly).read_text(encoding="utf-8")
    scene = json.loads(text)
    instances = by_name(scene["instances"])
    door = instances["Door_1"]
    assert workspace.root.parent.name not in text
    assert [scene["materials"][key]["name"] for key in door["materials"]] == ["oak", "glass"]
    assert np.linalg.det(door["matrix"]) == pytest.approx(-1)
    assert door["mesh"] == instances["Door_0"]["mesh"]
    shown = Mesh.load(workspace.path(door["mesh"]))
    assert list(shown.uv_maps) == ["UVMap"]
    assert replace(shown, uv_maps={}).digest == assembly.meshes["Door_1"].digest


def test_an_unbuilt_part_has_its_box_and_colour(workspace):
    scene = scene_data(workspace, replace(with_part(cabinet(), "Drawer", color_rgba=(0.5, 1, 0, 1)), meshes={}))
    drawer = by_name(scene["instances"])["Drawer"]
    assert drawer["mesh"] is None
    assert drawer["box"]["extents"][0] == pytest.approx(0.5)
    assert scene["materials"][drawer["materials"][0]]["color"] == pytest.approx([0.214, 1, 0, 1], abs=1e-3)


def test_a_passive_joint_carries_the_curve_that_closes_its_loop(workspace):
    assembly = four_bar()
    followers = [joint for joint in scene_data(workspace, assembly)["joints"] if joint["follows"]]
    assert [joint["name"] for joint in followers] == [joint.name for joint in assembly.joints if joint.passive]
    for joint in followers:
        driven, own = joint["follows"]["samples"][20]
        assert Mechanism(assembly).resolve({joint["follows"]["joint"]: driven})[joint["name"]] == pytest.approx(own)
