"""Outside tools must find a flexible part where the engine has it, or at least on its ties."""

import shutil
import subprocess

import bpy
import mujoco
import numpy as np
import pytest
from opentopos.engine.geometry.transforms import transformed
from opentopos.engine.geometry.triangle_tree import TriangleTree
from opentopos.engine.geometry.triangles import triangle_array
from opentopos.engine.motion.mechanism import Mechanism
from opentopos.engine.tools.exports import export_urdf, export_usd
from opentopos.engine.tools.exports.blend_file import export_blend
from opentopos.engine.tools.exports.game import layout
from opentopos.engine.tools.exports.game.game_export import export_game
from opentopos.engine.tools.flexible.skins import posed_vertices
from opentopos.tests.support.flexibles import FOLDED, RAISED, boom, umbrella
from opentopos.tests.support.glb_files import TO_Z_UP
from opentopos.tests.support.scenes import shown_vertices
from opentopos.tests.support.simulators import gltf_errors, link_boxes, usd_errors
from opentopos.tests.support.three_js import three_js


@pytest.fixture(scope="module")
def viewer():
    with three_js() as opened:
        yield opened


def distance(workspace, assembly, name, values, points):
    """The furthest that a point is from the engine's surface, or that their bounds differ."""
    posed = posed_vertices(workspace, assembly, Mechanism(assembly).poses(values))[name]
    off = TriangleTree(triangle_array(posed, assembly.meshes[name].triangles)).nearest(points[::7].T)[0].max()
    return max(off, *(np.abs(end(posed, axis=0) - end(points, axis=0)).max() for end in (np.min, np.max)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("build", "clip", "share", "values"),
    [(umbrella, "fold_0", 0.5, FOLDED), (boom, "shoulder", 1 / 3, {"shoulder": 0.8})],
)
def test_the_glb_is_valid_and_bends_in_three_js(exported, workspace, viewer, build, clip, share, values):
    assert gltf_errors(exported(build)) == []
    viewer.load(exported(build) / "object.glb")
    viewer.play(clip, share)
    for name in build().flexible:
        assert distance(workspace, build(), name, values, viewer.vertices_of(f"{name}-skin") @ TO_Z_UP) < 0.002
    assert viewer.complaints == []


@pytest.mark.slow
@pytest.mark.blender
def test_the_game_glb_and_fbx_bend_too(blender, workspace, viewer, tmp_path, monkeypatch):
    if not shutil.which("assimp"):
        pytest.skip("assimp is not on PATH")
    monkeypatch.setattr(layout, "TEXTURE_SIZES", (256,))
    export_game(blender, workspace, boom(), tmp_path)
    assert gltf_errors(tmp_path, "boom.glb") == []
    subprocess.run(["assimp", "export", "boom.fbx", "read.glb"], cwd=tmp_path, check=True, capture_output=True)
    for file, suffix, unit in (("boom.glb", "-skin", 1), ("read.glb", "_LOD0", 100)):
        viewer.play(next(clip for clip in viewer.load(tmp_path / file)["clips"] if clip.endswith("shoulder_open")))
        for name in boom().flexible:
            points = viewer.vertices_of(name + suffix) @ TO_Z_UP / unit
            assert distance(workspace, boom(), name, {"shoulder": 0.8}, points) < 0.002, (file, name)


def test_mujoco_draws_a_skin_that_follows_its_bodies(exported, workspace):
    model = mujoco.MjModel.from_xml_path(str(exported(boom) / "object.xml"))
    data, scene = mujoco.MjData(model), mujoco.MjvScene(model, 100)
    for name, value in RAISED.items():
        data.joint(name).qpos = value
    mujoco.mj_forward(model, data)
    mujoco.mjv_updateScene(model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), mujoco.mjtCatBit.mjCAT_ALL, scene)
    skins = np.split(scene.skinvert.reshape(-1, 3).astype(float), model.skin_vertadr[1:])
    drawn = dict(zip(boom().flexible, skins, strict=True))
    assert distance(workspace, boom(), "Cable", RAISED, drawn["Cable"]) < 1e-4
    pin = transformed(np.array([0, -0.025, 0.22]), Mechanism(boom()).poses(RAISED)["Lower"])
    assert np.linalg.norm(drawn["Spring_1"] - pin, axis=1).min() < 0.009
    assert model.body("Cable").geomnum == 0


def test_in_the_urdf_each_rib_carries_its_piece_of_the_canopy(exported):
    poses = Mechanism(umbrella()).poses(FOLDED)
    boxes = link_boxes(exported(umbrella), "mujoco-urdf", Mechanism(umbrella()).resolve(FOLDED))
    rib = umbrella().world_mesh("Rib_0").transformed(poses["Rib_0"]).bounds
    assert np.ptp(boxes["Rib_0"], axis=0)[1] > 0.35 and boxes["Rib_0"][:, 2] == pytest.approx(rib[:, 2], abs=0.03)
    assert np.ptp(boxes["Shaft"], axis=0)[:2].max() < 0.06 and "Canopy" not in boxes


def test_the_formats_that_cannot_bend_say_so(workspace):
    for export in (export_urdf, export_usd):
        (note,) = export(workspace, boom()).notes
        assert "can't bend Spring_0, Spring_1 and Cable" in note
    assert usd_errors(workspace.artifact()) == []


@pytest.mark.blender
def test_the_blend_file_folds_alone_with_scripts_disabled(blender, workspace, tmp_path):
    alone = shutil.copy(export_blend(blender, workspace, umbrella()), tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(alone), use_scripts=False)
    bpy.data.objects["fold_0"]["value"] = FOLDED["fold_0"]
    bpy.data.objects["fold_0"].update_tag()
    assert distance(workspace, umbrella(), "Canopy", FOLDED, shown_vertices(bpy.data.objects["Canopy"])) < 1e-4
