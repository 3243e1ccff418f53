import functools
import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold
from opentopos.engine.asset.overrides import Look, Overrides, Picture
from opentopos.engine.geometry.hulls import area_vectors
from opentopos.engine.geometry.mesh import Mesh
from opentopos.engine.geometry.rays import Rays
from opentopos.engine.geometry.triangle_tree import TriangleTree
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.exports import export_glb
from opentopos.engine.tools.exports.game import layout
from opentopos.engine.tools.exports.game.decimation import diagonal_of, pieces_of
from opentopos.engine.tools.exports.game.game_export import export_game
from opentopos.tests.support.glb_files import TO_Z_UP, Glb
from opentopos.tests.support.light_joints import joint_faults
from opentopos.tests.support.machines import fan
from opentopos.tests.support.mechanisms import assemble, box, cabinet, cylinder, joint, mesh_of
from opentopos.tests.support.simulators import expected_boxes, gltf_errors
from opentopos.tests.support.three_js import three_js
from PIL import Image

pytestmark = [pytest.mark.blender, pytest.mark.slow]


@pytest.fixture(scope="module", autouse=True)
def small_atlas():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "TEXTURE_SIZES", (512,))
        yield


@pytest.fixture(scope="module")
def shipped(blender, tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("workspace"))

    @functools.cache
    def export(build, triangles=None):
        return export_game(blender, workspace, build(), tmp_path_factory.mktemp("for game é"), triangles).path

    return export


@pytest.fixture(scope="module")
def viewer():
    with three_js() as opened:
        yield opened


def ball_and_plate():
    """A glowing ball, a box sealed inside a crate, and a sheet with one side."""
    sheet = Mesh.flat_shaded([(0.3, 0, 0), (0.5, 0, 0), (0.5, 0, 0.2), (0.3, 0, 0.2)], [(0, 1, 2), (0, 2, 3)])
    ball = mesh_of(Manifold.sphere(0.1, 64).translate((0, 0, 0.3)))
    shapes = {
        "Crate": box((-0.3, -0.1, 0), (0.3, 0.1, 0.2)),
        "Ball": replace(ball, normals=((ball.vertices - (0, 0, 0.3)) * 10)[ball.triangles].astype(np.float32)),
        "Secret": box((-0.05, -0.05, 0.05), (0.05, 0.05, 0.15)),
        "Sheet": sheet,
    }
    fields = {"Ball": {"texture": {"prompt": "glowing red plastic"}}, "Crate": {"texture": {"prompt": "brass"}}}
    return assemble("a/b: c", shapes, [joint(None, "Crate", name) for name in list(shapes)[1:]], part_fields=fields)


def distances(points, corners):
    return TriangleTree(np.ascontiguousarray(corners.transpose(1, 2, 0))).nearest(points.T)[0]


def surface_samples(corners, count=1500):
    return trimesh.sample.sample_surface(trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners)), count, seed=1)[0]


def full_corners(assembly, names=None):
    meshes = [assembly.world_mesh(name) for name in names or assembly.meshes]
    return np.concatenate([mesh.vertices[mesh.triangles] for mesh in meshes])


def overlapping(uvs):
    """How many of about 500 triangles have their middle inside another."""
    origins, inverses = uvs[:, 0], np.linalg.pinv(uvs[:, 1:] - uvs[:, :1])
    weights = np.einsum("pti,tij->ptj", uvs[:: len(uvs) // 500 + 1].mean(axis=1)[:, None] - origins, inverses)
    return int((((weights > 1e-3).all(axis=2) & (weights.sum(axis=2) < 0.999)).sum(axis=1) > 1).sum())


@pytest.mark.parametrize("build", [cabinet, fan, ball_and_plate])
def test_khronos_validator_has_no_complaint_about_any_level(shipped, build):
    files = sorted(shipped(build).parent.glob("*.glb"))
    assert len(files) == 3
    assert [gltf_errors(file.parent, file.name) for file in files] == [[]] * 3


def test_each_body_is_one_mesh_and_only_glass_takes_a_second_material(shipped):
    glb = Glb(shipped(cabinet))
    drawn = [(name, material["name"]) for name, material, _ in glb.primitives()]
    opaque = [(name, "cabinet_atlas") for name in ("Carcass", "Drawer", "Door_0", "Door_1")]
    assert sorted(drawn) == sorted([*opaque, ("Door_0", "cabinet_glass"), ("Door_1", "cabinet_glass")])
    assert not any(material.get("doubleSided") for material in glb.json["materials"])
    figures = json.loads(shipped(cabinet).with_suffix(".json").read_bytes())
    assert (figures["lods"][0]["triangles"], figures["lods"][0]["draw_calls"]) == (len(glb.corners()), len(drawn))


@pytest.mark.parametrize("build", [cabinet, fan])
def test_no_two_faces_share_a_place_in_the_atlas_or_in_a_bodys_lightmap(shipped, build):
    glb, coarse = Glb(shipped(build)), Glb(next(shipped(build).parent.glob("*_LOD2.glb")))
    atlas = np.concatenate([glb.corners("TEXCOORD_0"), coarse.corners("TEXCOORD_0")])
    for uvs in (atlas, *(glb.corners("TEXCOORD_1", name) for name, _, _ in glb.primitives())):
        assert 0 <= uvs.min() < uvs.max() <= 1
        assert overlapping(uvs) == 0


def test_it_lies_within_the_stated_error_and_keeps_its_wires(shipped):
    assembly, light = fan(), Glb(shipped(fan)).corners()
    full, stated = full_corners(assembly), json.loads(shipped(fan).with_suffix(".json").read_bytes())["lods"][0]
    assert len(light) < 0.6 * len(full)
    assert stated["error_share"] <= 0.002
    assert distances(surface_samples(light), full).max() <= 1.15 * stated["error"]
    spokes = surface_samples(full_corners(assembly, ["Guard"]))
    spokes = spokes[np.hypot(spokes[:, 0], spokes[:, 2] - 0.27) > 0.045]
    assert distances(spokes, light).max() < 0.0014


def test_a_budget_is_met_or_refused_with_the_least_that_can_be_had(shipped):
    assert 1600 < len(Glb(shipped(fan, 2000)).corners()) <= 2000
    with pytest.raises(InputError, match=r"budget of 20 triangles can't be met") as refusal:
        shipped(fan, 20)
    least = int(re.search(r"had is (\d+)", str(refusal.value))[1])
    assert len(Glb(shipped(fan, least)).corners()) <= least < 1600


def test_light_joints_cover_their_travel_where_far_coarser_ones_would_not(blender, workspace):
    ring = cylinder((0, 0, 0), (0, 0, 0.05), 0.2, 96) - cylinder((0, 0, -1), (0, 0, 1), 0.151, 96)
    shapes = {"Ring": ring, "Disc": cylinder((0, 0, 0), (0, 0, 0.05), 0.15, 96)}
    assembly = assemble("bearing", shapes, [joint("spin", "Ring", "Disc", "continuous", (0, 0, 0), (0, 0, 1))])
    diagonal = diagonal_of(assembly)
    pieces = pieces_of(workspace, blender, assembly, diagonal)
    assert joint_faults(assembly, pieces, 0.0025 * diagonal) == []
    assert joint_faults(assembly, pieces, 0.0025 * diagonal, error=0.03)


def test_the_further_levels_have_a_half_and_a_fifth_of_the_triangles(shipped):
    files = sorted(shipped(ball_and_plate).parent.glob("*.glb"))
    first, *further = (len(Glb(path).corners()) for path in files)
    assert np.divide(further, first) == pytest.approx([0.5, 0.2], rel=0.25)


def test_a_grille_stays_open_in_its_coarsest_version(blender, workspace):
    wires = [cylinder((0.01 * n, 0, 0), (0.01 * n, 0, 0.2), 0.001, 8) for n in range(21)]
    rails = [cylinder((0, 0, z), (0.2, 0, z), 0.001, 8) for z in (0, 0.07, 0.14, 0.2)]
    assembly = assemble("grille", {"Grille": sum(wires + rails, Manifold())}, [])
    (piece,) = pieces_of(workspace, blender, assembly, 1.0)
    starts = np.random.default_rng(0).uniform((0, -1, 0), (0.2, -1, 0.2), (2000, 3))
    full, coarsest = (
        Rays(version.vertices[version.triangles]).escape(starts, np.tile((0, 1, 0), (2000, 1))).mean()
        for version in (piece.versions[0], piece.versions[-1])
    )
    assert coarsest > 0.8 * full


def test_faces_that_no_pose_reveals_are_dropped_and_a_sheet_gets_both_sides(shipped):
    light = Glb(shipped(ball_and_plate)).corners()
    assert distances(np.array([[0, 0.05, 0.1]]), light)[0] == pytest.approx(0.05, abs=1e-3)
    normals = trimesh.triangles.normals(light[light[:, :, 0].mean(axis=1) > 0.31])[0]
    assert sorted(normals[:, 1].round()) == [-1, -1, 1, 1]
    # The drawer's floor and the back of its cavity show only when it is out.
    inside = np.array([[0, 0.1, 0.509], [0, 0.182, 0.3]])
    assert distances(inside, Glb(shipped(cabinet)).corners()).max() < 0.002


def test_a_frame_is_not_see_through_where_its_pane_joins_it(shipped):
    glb = Glb(shipped(cabinet))
    opaque = np.concatenate([found["POSITION"] for _, look, found in glb.primitives() if "alphaMode" not in look])
    # A look that goes in at the pane's edge, and on through the slit to the back of the frame.
    eye, way = np.array([[-0.2, -0.213, 0.3]]), trimesh.util.unitize([[-1, 0.4, 0]])
    unculled = opaque[(area_vectors(opaque) @ way.T)[:, 0] < 0]
    assert (eye + way * Rays(unculled).cast(eye, way, 1).distances)[0, 1] == pytest.approx(-0.202, abs=5e-4)


def test_unitys_mask_has_metalness_occlusion_and_smoothness(shipped):
    folder = shipped(cabinet).parent
    orm, mask = (np.asarray(Image.open(folder / f"cabinet_{role}.png"), int) for role in ("orm", "unity_mask"))
    assert np.abs(mask[..., [1, 3, 0]] - np.abs(orm - (0, 255, 0))).max() <= 1
    assert len(Glb(shipped(cabinet)).json["images"]) == 3


def test_the_bake_has_each_materials_look_the_full_meshs_normals_and_occlusion(shipped):
    glb = Glb(shipped(ball_and_plate))
    ((_, material, corners),) = glb.primitives()
    # Off the middle, where a face's own normal would be right anyway.
    at = {name: np.einsum("k,tki->ti", (0.6, 0.25, 0.15), values) for name, values in corners.items()}
    radial, pbr = (at["POSITION"] - (0, 0, 0.3)) * 10, material["pbrMetallicRoughness"]
    ball, uvs = at["POSITION"][:, 2] > 0.203, at["TEXCOORD_0"]
    crate = ~ball & (np.abs(at["POSITION"][:, 1]) > 0.099)
    colors, orm = glb.texels(pbr["baseColorTexture"], uvs), glb.texels(material["occlusionTexture"], uvs)
    assert np.median(colors[ball], axis=0) == pytest.approx(np.array([0xBF, 0x2A, 0x26]) / 255, abs=0.01)
    assert orm[crate] == pytest.approx(np.tile([1, 0.3, 1], (crate.sum(), 1)), abs=0.03)
    assert orm[ball & (radial[:, 2] < -0.85), 0].mean() < 0.85
    glow = glb.texels(material["emissiveTexture"], uvs)
    assert (np.median(glow[ball, 0]), glow[crate].max()) == (1, 0)
    x, y, z = (2 * glb.texels(material["normalTexture"], uvs) - 1).T[..., None]
    normals, tangents = trimesh.util.unitize(at["NORMAL"]), trimesh.util.unitize(at["TANGENT"][:, :3])
    shaded = x * tangents + y * np.cross(normals, tangents) * at["TANGENT"][:, 3:] + z * normals
    mapped, plain = (np.linalg.norm(found - radial, axis=1)[ball].mean() for found in (shaded, normals))
    assert mapped < min(0.7 * plain, 0.02)


def test_a_persons_texture_uvs_and_vertex_colours_are_baked(blender, workspace, tmp_path):
    mesh = mesh_of(box((0, 0, 0), (1, 1, 1)))
    corners = mesh.vertices[mesh.triangles].astype(np.float32)
    layers = {"uv_maps": {"Mine": corners[:, :, [0, 2]]}, "colors": {"Paint": np.tile([1, 1, 0, 1], (12, 3, 1))}}
    workspace.path("src", "textures").mkdir(parents=True)
    picture = Image.new("RGB", (64, 64), "cyan")
    picture.paste("magenta", (0, 0, 64, 32))
    picture.save(workspace.path("src", "textures", "mine.png"))
    look = Look(color=(1, 1, 1, 1), color_map=Picture(file="mine.png"), vertex_colors=True)
    assembly = assemble("own", {"Cube": replace(mesh, authored=True, region_names=("Mine",), **layers)}, [])
    glb = Glb(
        export_game(blender, workspace, replace(assembly, overrides=Overrides(looks={"Mine": look})), tmp_path).path
    )
    ((_, material, found),) = glb.primitives()
    heights = found["POSITION"][:, :, 2].mean(axis=1)
    colors = glb.texels(material["pbrMetallicRoughness"]["baseColorTexture"], found["TEXCOORD_0"].mean(axis=1))
    assert colors[np.isclose(heights, 2 / 3)].round(2).tolist() == [[1, 0, 0]] * 4
    assert colors[np.isclose(heights, 1 / 3)].round(2).tolist() == [[0, 1, 0]] * 4


def test_the_colliders_are_convex_shapes_of_their_bodies_and_have_no_material(shipped):
    glb, assembly = Glb(shipped(cabinet)), cabinet()
    nodes, shapes = glb.json["nodes"], glb.json["extensions"]["OMI_physics_shape"]["shapes"]
    slide = next(node for node in nodes if node["name"] == "drawer_slide")
    bodies = [nodes[child].get("extensions", {}).get("OMI_physics_body") for child in slide["children"]]
    meshes = [glb.json["meshes"][shapes[body["collider"]["shape"]]["convex"]["mesh"]] for body in bodies if body]
    assert not [mesh for mesh in meshes if "material" in mesh["primitives"][0]]
    points = np.concatenate([glb.array(mesh["primitives"][0]["attributes"]["POSITION"]) for mesh in meshes])
    points, full = (points + slide["translation"]) @ TO_Z_UP, full_corners(assembly, ["Drawer", "Pull"])
    assert np.r_[points.min(0), points.max(0)] == pytest.approx(np.r_[full.min((0, 1)), full.max((0, 1))], abs=0.005)


def moved_box(assembly, names, values):
    boxes = expected_boxes(assembly, Mechanism(assembly).poses(values))
    corners = np.concatenate([boxes[name] for name in names]) @ TO_Z_UP.T
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def test_three_js_finds_a_drawer_by_name_and_plays_its_clips(shipped, viewer):
    found, assembly = viewer.load(shipped(cabinet)), cabinet()
    assert {"Drawer", "Pull", "Door_0", "Door_1", "drawer_slide"} <= found["nodes"].keys()
    assert not [name for name, node in found["nodes"].items() if "collider" in name and node["type"] == "Mesh"]
    for clip, value in (("drawer_slide_open", 0.25), ("drawer_slide_close", 0)):
        viewer.play(clip)
        expected = moved_box(assembly, ["Drawer", "Pull"], {"drawer_slide": value})
        assert viewer.box_of("Drawer") == pytest.approx(expected, abs=0.002)
    assert not viewer.complaints


def test_assimp_finds_the_fbxs_bones_clips_and_colliders_in_centimetres(shipped, viewer, tmp_path):
    if not shutil.which("assimp"):
        pytest.skip("assimp is not on PATH")
    folder = shutil.copytree(shipped(cabinet).parent, tmp_path / "moved")
    subprocess.run(["assimp", "export", "cabinet.fbx", "read.glb"], cwd=folder, check=True, capture_output=True)
    found, assembly = viewer.load(folder / "read.glb"), cabinet()
    nodes = found["nodes"]
    assert {name for name in nodes if nodes[name]["type"] == "Bone"} == {"Carcass", "Drawer", "Door_0", "Door_1"}
    assert [node["scale"] for node in nodes.values()] == pytest.approx(np.ones((len(nodes), 3)), abs=1e-4)
    assert sorted(name.partition("|")[2] for name in found["clips"]) == sorted(
        animation["name"] for animation in Glb(shipped(cabinet)).json["animations"]
    )
    viewer.play("Armature|door_hinge_1_open")
    expected = 100 * moved_box(assembly, ["Door_1", "Knob_1"], {"door_hinge_1": 1.75})
    assert viewer.box_of("Door_1_LOD0") == pytest.approx(expected, abs=0.25)
    assert nodes["UCX_Door_1_LOD0_00"]["parent"] == "Door_1"
    assert viewer.box_of("Door_1") == pytest.approx(expected, abs=0.8)  # the bone, with its colliders


def test_three_js_plays_two_of_the_fbxs_takes_at_once(shipped, viewer):
    viewer.load(shipped(cabinet).with_suffix(".fbx"))
    values, assembly = {"drawer_slide": 0.25, "door_hinge_1": 1.75}, cabinet()
    for name in values:
        viewer.play(f"Armature|{name}_open")
    for names in (["Drawer", "Pull"], ["Door_1", "Knob_1"]):
        assert viewer.box_of(f"{names[0]}_LOD0") == pytest.approx(100 * moved_box(assembly, names, values), abs=0.25)


def test_names_survive_three_js_and_godot(workspace, viewer):
    peg = mesh_of(cylinder((0, 0, 0.1), (0, 0, 0.2), 0.01))
    peg = replace(peg, regions=np.arange(len(peg.triangles), dtype=np.int32) % 2, region_names=("", "red"))
    shapes = {"Base": box((-0.1, -0.1, 0), (0.3, 0.1, 0.1)), "Peg": peg}
    joints = [joint("hand_wheel", "Base", "Peg", "continuous", (0, 0, 0.1), (0, 0, 1))]
    fields = {"Peg": {"instances": [{}, {"translation": (0.2, 0, 0)}]}}
    assembly = assemble("Base", shapes, joints, part_fields=fields, materials={"red": {"prompt": "red paint"}})
    nodes = viewer.load(export_glb(workspace, assembly).path)["nodes"]
    assert viewer.box_of("Peg_1") == pytest.approx(moved_box(assembly, ["Peg_1"], {}), abs=1e-5)
    assert (nodes["Peg_1"]["parent"], nodes["hand_wheel_1_node"]["parent"]) == ("hand_wheel_1_node", "Base")
