"""What goes wrong with other tools' exports, and awkward input."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from manifold3d import Manifold
from opentopos.engine.asset.assembly import Assembly
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_glb, export_mjcf, export_urdf
from opentopos.tests.support.machines import chest, crane, small_hinge
from opentopos.tests.support.mechanisms import (
    Z,
    assemble,
    box,
    cabinet,
    cylinder,
    joint,
    part_meshes,
    slider_crank,
    with_joint,
    with_part,
)
from opentopos.tests.support.simulators import (
    LOADERS,
    expected_boxes,
    gltf_errors,
    link_boxes,
    load_mujoco,
    travel_covered,
    urdf_errors,
    urdf_joints,
)

EXPORTS = (export_glb, export_urdf, export_mjcf)


def urdf(folder):
    return ElementTree.parse(folder / "object.urdf").getroot()


def export_all(workspace, assembly):
    return [export(workspace, assembly) for export in EXPORTS]


def contents(workspace):
    return {workspace.relative(path): path.read_bytes() for path in workspace.artifact().rglob("*") if path.is_file()}


def test_mesh_paths_are_relative_and_survive_a_move(exported):
    folder = exported(cabinet)
    files = [mesh.get("filename") for mesh in urdf(folder).iter("mesh")]
    files += [asset.get("file") for asset in ElementTree.parse(folder / "object.xml").findall("asset/*[@file]")]
    assert all(file.startswith("meshes/") and (folder / file).is_file() for file in files)
    assert {f"meshes/{path.name}" for path in (folder / "meshes").iterdir()} == set(files)


def test_mujoco_shows_every_shell_of_a_mesh(workspace):
    apart = box((0, 0, 0), (0.1, 0.1, 0.1)) + box((0.3, 0, 0), (0.4, 0.1, 0.1))
    export_urdf(workspace, assemble("pair", {"Pair": apart}, []))
    assert link_boxes(workspace.artifact(), "mujoco-urdf", {})["Pair"][:, 0] == pytest.approx([0, 0.4], abs=1e-6)
    for path in workspace.artifact("meshes").glob("*.obj"):
        assert {line.split()[0] for line in path.read_text(encoding="utf-8").splitlines()} <= {"v", "vt", "vn", "f"}


def test_meshes_are_z_up_and_the_root_frame_is_the_world(exported):
    folder = exported(cabinet)
    visual = urdf(folder).find("link[@name='Carcass']/visual")
    assert visual.find("origin").attrib == {"xyz": "0 0 0", "rpy": "0 0 0"}
    lines = (folder / visual.find("geometry/mesh").get("filename")).read_text(encoding="utf-8").splitlines()
    heights = [float(line.split()[3]) for line in lines if line.startswith("v ")]
    assert (min(heights), max(heights)) == pytest.approx((0.08, 0.68))


@pytest.mark.parametrize("shape", [box((0, 0, 0), (4e-4, 4e-4, 4e-4)), cylinder((0, 0, 0), (0.02, 0.03, 0.05), 2e-5)])
def test_a_tiny_knob_has_a_lawful_inertia(workspace, shape):
    shapes = {"Base": box((-0.1, -0.1, -0.1), (0.1, 0.1, -0.01)), "Knob": shape}
    export_all(workspace, assemble("radio", shapes, [joint("turn", "Base", "Knob", "continuous", (0, 0, 0), Z)]))
    values = {key: float(text) for key, text in urdf(workspace.artifact()).find("link[2]/inertial/inertia").items()}
    a, b, c = np.linalg.eigvalsh([[values["i" + "".join(sorted(p + q))] for p in "xyz"] for q in "xyz"])
    assert a > 0
    assert a + b > c
    for engine in LOADERS[:2]:
        assert load_mujoco(workspace.artifact(), engine)[0].body("Knob").mass > 0


@pytest.mark.parametrize("faces", [[(0, 1, 2)], [(0, 1, 2), (0, 2, 3)]])
def test_a_flat_mesh_has_a_hull_and_loads(workspace, faces):
    corners = [(0, 0, 0.1), (0.2, 0, 0.1), (0.2, 0.2, 0.2), (0, 0.2, 0.2)][: len(faces) + 2]
    export_all(workspace, assemble("sheet", {"Sheet": Mesh.flat_shaded(corners, faces)}, []))
    for engine in LOADERS[:2]:
        model, _ = load_mujoco(workspace.artifact(), engine)
        assert sorted(model.geom_contype) == [0, 1]
    assert link_boxes(workspace.artifact(), "pybullet", {})["Sheet"][1] == pytest.approx([0.2, 0.2, 0.2], abs=1e-4)


def test_limits_have_effort_and_velocity_to_suit_the_size(exported):
    swing, slew = urdf_joints(exported(small_hinge))["swing"], urdf_joints(exported(crane))["slew"]
    assert 1e-6 < swing.effort < 1e-2
    assert 1e5 < slew.effort < 1e8
    assert 0.1 < slew.velocity < 1 < swing.velocity < 20
    for build in (small_hinge, crane):
        assert all(float(text) > 0 for each in urdf(exported(build)).iter("dynamics") for text in each.attrib.values())


@pytest.mark.parametrize("name", ["3d printer", 'say "<hi> & bye"', "🤖", "Tür\x07\n"])
def test_awkward_names_load_everywhere(workspace, name):
    shapes = {"Base": box((0, 0, 0), (0.1, 0.1, 0.1)), "world": box((0, 0, 0.11), (0.1, 0.1, 0.2))}
    shapes["world_1"] = box((0, 0, 0.21), (0.1, 0.1, 0.3))
    joints = [joint("spin", "Base", "world", "continuous", (0, 0, 0.1), Z), joint("link", "world", "world_1")]
    _, result, _ = export_all(workspace, assemble(name, shapes, joints))
    folder = workspace.artifact()
    assert urdf(folder).get("name").isascii()
    assert urdf(folder).get("name").isidentifier()
    assert "`world_2`" in result.notes[0]
    for engine in LOADERS:
        assert link_boxes(folder, engine, {"spin": np.pi})["world_2"][0] == pytest.approx([-0.1, -0.1, 0.11], abs=1e-5)
    assert json.dumps(urdf(folder).get("name")).encode() in (folder / "object.glb").read_bytes()
    assert urdf_errors(folder) == []


def test_the_srdf_gives_sapien_no_more_pairs_than_it_takes_and_the_closest_first(workspace):
    shapes = {"Base": box((0, 0, 0), (1.3, 0.1, 0.02)), "Key": box((0, 0, 0.021), (0.029, 0.1, 0.03))}
    keys = {"Key": {"instances": [{"translation": (0.03 * n + 0.005 * (n > 3), 0, 0)} for n in range(34)]}}
    press = joint("lift", "Base", "Key", "prismatic", (0, 0, 0.02), Z, (0, 0.002))
    export_urdf(workspace, assemble("piano", shapes, [press], (), keys))
    pairs = [each.attrib for each in ElementTree.parse(workspace.artifact("object.srdf")).getroot()]
    counts = Counter(pair["reason"] for pair in pairs)
    assert (counts["Adjacent"], counts["Default"]) == (34, 31)
    assert {"link1": "Key_3", "link2": "Key_4", "reason": "Never"} in pairs


def test_a_two_colour_link_keeps_both_colours(exported):
    model, _ = load_mujoco(exported(cabinet), "mujoco-urdf")
    visuals = (model.geom_bodyid == model.body("Door_1").id) & (model.geom_contype == 0)
    assert model.geom_rgba[visuals] == pytest.approx(np.array([(0.65, 0.47, 0.28, 1), (0.8, 0.9, 0.92, 0.3)]))


def test_a_mirrored_instance_has_no_scale_and_faces_outwards(exported):
    import trimesh

    folder = exported(cabinet)
    assert not [mesh for mesh in urdf(folder).iter("mesh") if "scale" in mesh.attrib]
    files = [mesh.get("filename") for mesh in urdf(folder).findall("link[@name='Knob_1']/*/geometry/mesh")]
    assert files
    assert all(trimesh.load(folder / file).volume > 0 for file in files)


def test_instances_share_their_files(exported):
    def files(link):
        return [mesh.get("filename") for mesh in urdf(exported(cabinet)).findall(f"link[@name='{link}']//mesh")]

    assert files("Leg_0") == files("Leg_3") != []


def test_a_passive_joint_gets_the_nearest_mimic_and_a_warning_with_its_error(workspace):
    assembly = slider_crank()
    mechanism, warnings = Mechanism(assembly), {f.joint: f for f in export_urdf(workspace, assembly).findings}
    assert warnings.keys() == {"rod_pin", "slider_slide"}
    leader, multiplier = urdf_joints(workspace.artifact())["slider_slide"].mimic
    angles = np.linspace(-np.pi, np.pi, 65)
    miss = max(abs(mechanism.resolve({leader: angle})["slider_slide"] - multiplier * angle) for angle in angles)
    assert warnings["slider_slide"].severity == "warning"
    assert f"{miss * 1000:.1f} mm" in warnings["slider_slide"].message
    assert {f.joint: f for f in export_urdf(workspace, assembly).findings} == warnings


@pytest.mark.parametrize("built", [(), ("Carcass", "Knob")])
def test_parts_without_a_mesh_keep_their_links(workspace, built):
    whole = cabinet()
    assembly = Assembly.of(whole.design, {name: mesh for name, mesh in part_meshes(whole).items() if name in built})
    export_all(workspace, assembly)
    expected = expected_boxes(assembly, Mechanism(assembly).poses({}))
    for engine in LOADERS[:2]:
        assert load_mujoco(workspace.artifact(), engine)[0].nbody == len(whole.instances) + 1
        assert link_boxes(workspace.artifact(), engine, {}).keys() == expected.keys()
    assert gltf_errors(workspace.artifact()) == []


def test_a_joint_without_travel_stays_put(workspace):
    export_all(workspace, with_joint(chest(1), "slide", limit=(0, 0)))
    assert load_mujoco(workspace.artifact(), "mujoco-mjcf")[0].joint("slide_0").limited
    assert gltf_errors(workspace.artifact()) == []


def test_degenerate_faces_and_zero_normals_do_no_harm(workspace):
    assembly = assemble(
        "ball", {"Ball": Manifold.sphere(0.1, 16)}, [], part_fields={"Ball": {"texture": {"prompt": "oak"}}}
    )
    mesh = assembly.meshes["Ball"]
    broken = Mesh.flat_shaded(mesh.vertices, np.concatenate([mesh.triangles, [(0, 0, 1)]]))
    broken = replace(broken, normals=broken.normals * 0, region_names=("", "unused"))
    export_all(workspace, Assembly.of(assembly.design, {"Ball": broken}))
    assert travel_covered(workspace.artifact(), "mujoco-urdf") == {}
    assert gltf_errors(workspace.artifact()) == []


def test_current_exports_are_left_alone_and_damaged_ones_are_made_again(workspace):
    export_all(workspace, cabinet())
    before, times = contents(workspace), {path: path.stat().st_mtime_ns for path in workspace.artifact().rglob("*")}
    export_all(workspace, cabinet())
    assert times == {path: path.stat().st_mtime_ns for path in times}
    workspace.artifact("object.glb").write_bytes(b"edited")
    next(workspace.artifact("meshes").glob("Drawer-visual-*")).unlink()
    for path in workspace.cache("physics").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    export_all(workspace, cabinet())
    assert contents(workspace) == before


def test_output_does_not_depend_on_history_or_threads_and_leaves_nothing_stale(workspace, tmp_path):
    changed = with_part(with_joint(cabinet(), "drawer_slide", limit=(0, 0.1)), "Pull", material="oak")
    export_all(workspace, slider_crank())
    export_all(workspace, cabinet())
    workspace.artifact("meshes", "mine.obj").write_bytes(b"a person's own")
    export_all(workspace, changed)
    fresh = Workspace(tmp_path / "fresh")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda export: export(fresh, replace(changed)), EXPORTS))
    assert contents(workspace) == contents(fresh) | {"artifacts/meshes/mine.obj": b"a person's own"}
