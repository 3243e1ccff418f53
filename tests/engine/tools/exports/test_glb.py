import json
import struct
import subprocess
import sys

import numpy as np
import pytest
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.tests.support.machines import cupboard, gears
from opentopos.tests.support.mechanisms import MECHANISMS, cabinet, four_bar, pedal_lid
from opentopos.tests.support.simulators import expected_boxes, gltf_errors

IMPORT_AND_MEASURE = """
import bpy, json, sys, numpy as np
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.import_scene.gltf(filepath=sys.argv[1])
def box(thing):
    points = np.array([thing.matrix_world @ vertex.co for vertex in thing.data.vertices])
    return [points.min(axis=0).tolist(), points.max(axis=0).tolist()]
found = {}
for frame in (0, 36):
    bpy.context.scene.frame_set(frame)
    found[frame] = {each.name: box(each) for each in bpy.data.objects if each.type == "MESH"}
found["origins"] = {each.name: list(each.matrix_world.translation) for each in bpy.data.objects}
found["images"] = len(bpy.data.images)
open(sys.argv[2], "w", encoding="utf-8").write(json.dumps(found))
"""


def read(folder):
    data = (folder / "object.glb").read_bytes()
    length = struct.unpack_from("<I", data, 12)[0]
    document, binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def floats(index):
        accessor = document["accessors"][index]
        view = document["bufferViews"][accessor["bufferView"]]
        return np.frombuffer(binary, "<f4", view["byteLength"] // 4, view["byteOffset"]).reshape(accessor["count"], -1)

    return document, floats


def tracks(folder, driver):
    """The joint values in a driver's animation, read back from its keys."""
    document, floats = read(folder)
    animation = next(animation for animation in document["animations"] if animation["name"] == driver)
    values = {}
    for channel in animation["channels"]:
        node, keys = (
            document["nodes"][channel["target"]["node"]],
            floats(animation["samplers"][channel["sampler"]]["output"]),
        )
        axis = node["extras"]["joint_axis"]
        if channel["target"]["path"] == "translation":
            values[node["name"]] = (keys - node["translation"]) @ axis
        else:
            values[node["name"]] = 2 * np.unwrap(np.arctan2(keys[:, :3] @ axis, keys[:, 3]))
    return values


@pytest.mark.parametrize("build", [*MECHANISMS, gears, cupboard])
def test_khronos_validator_has_no_complaint(exported, build):
    assert gltf_errors(exported(build)) == []


def test_nodes_follow_the_joint_tree_without_any_scale(exported):
    nodes, assembly = read(exported(cabinet))[0]["nodes"], cabinet()
    edges = {(node["name"], nodes[child]["name"]) for node in nodes for child in node.get("children", ())}
    assert edges == {edge for j in assembly.joints for edge in ((j.parent, j.name), (j.name, j.child))}
    assert not [node for node in nodes if "scale" in node or "matrix" in node]
    assert len({node["mesh"] for node in nodes if node["name"].startswith("Leg_")}) == 1


def test_materials_are_textured_metallic_or_see_through_as_designed(exported):
    materials = {material["name"]: material for material in read(exported(cabinet))[0]["materials"]}
    assert "baseColorTexture" in materials["oak"]["pbrMetallicRoughness"]
    assert materials["brass"]["pbrMetallicRoughness"].get("metallicFactor", 1) == 1
    assert materials["glass"]["alphaMode"] == "BLEND"
    assert 0.3 < materials["glass"]["pbrMetallicRoughness"]["baseColorFactor"][3] < 0.6
    assert materials["glass"]["extensions"]["KHR_materials_transmission"]["transmissionFactor"] > 0.5


@pytest.mark.parametrize("build", [four_bar, pedal_lid, gears])
def test_an_animation_moves_the_followers_with_their_driver(exported, build):
    mechanism = Mechanism(build())
    driver = mechanism.drivers[0]
    values = tracks(exported(build), driver.name)
    assert values.keys() == mechanism.motions.keys()
    assert np.ptp(values[driver.name]) == pytest.approx(np.ptp(mechanism.travel(driver)), abs=1e-5)
    for index, value in enumerate(values[driver.name]):
        keyed = {name: track[index] for name, track in values.items()}
        assert keyed == pytest.approx(mechanism.resolve({driver.name: value}), abs=1e-4)


def test_a_drawers_animation_opens_the_door_that_it_requires(exported):
    values = tracks(exported(cupboard), "slide")
    assert values["slide"].max() == pytest.approx(0.2)
    assert (values["hinge"][values["slide"] > 1e-6] >= 1.6 - 1e-5).all()
    assert [values[name][end] for name in values for end in (0, -1)] == pytest.approx([0] * 4, abs=1e-6)


@pytest.mark.blender
def test_blender_imports_it_in_place_and_plays_it(exported, tmp_path):
    command = [sys.executable, "-c", IMPORT_AND_MEASURE, exported(cabinet) / "object.glb", tmp_path / "found.json"]
    subprocess.run(command, check=True, capture_output=True)
    found, assembly = json.loads((tmp_path / "found.json").read_bytes()), cabinet()
    for frame, values in (("0", {}), ("36", {"drawer_slide": 0.25})):
        for name, corners in expected_boxes(assembly, Mechanism(assembly).poses(values)).items():
            assert np.array(found[frame][name]) == pytest.approx(corners, abs=1e-5), name
    for name in ("door_hinge_1", "Door_1"):
        assert found["origins"][name] == pytest.approx([0.25, -0.202, 0.285], abs=1e-6)
    assert found["images"] > 0
