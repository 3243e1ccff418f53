import json

import numpy as np
import pytest
import trimesh
from opentopos.engine.substrate.errors import InputError
from opentopos.engine.tools.exports.glb import export_glb
from opentopos.engine.tools.imports.imported import design_names
from opentopos.engine.workflows.build import open_workspace
from opentopos.engine.workflows.host import Host
from opentopos.engine.workflows.importing import import_file
from opentopos.tests.support.command import opentopos
from PIL import Image

pytestmark = pytest.mark.blender


def imported(file, blender, **options):
    result = import_file(file, file.parent / "out", {}, Host(blender=blender), **options)
    return result, json.loads((result.directory / "src" / "design.json").read_text(encoding="utf-8"))


def chest():
    """Y up, with a textured lid."""
    scene, lid = trimesh.Scene(), trimesh.creation.box((0.4, 0.02, 0.3))
    uvs = lid.vertices[:, [0, 2]] + 0.5
    material = trimesh.visual.material.PBRMaterial("paint", baseColorTexture=Image.new("RGB", (4, 4), "red"))
    lid.visual = trimesh.visual.TextureVisuals(uv=uvs, material=material)
    for name, mesh, height in (("the lid", lid, 0.21), ("Body", trimesh.creation.box((0.4, 0.2, 0.3)), 0.1)):
        scene.add_geometry(mesh, name, name, transform=trimesh.transformations.translation_matrix((0, height, 0)))
    return scene


@pytest.mark.parametrize("kind", ["glb", "obj"])
def test_each_object_is_a_part_and_its_texture_reaches_the_export(tmp_path, blender, kind):
    chest().export(tmp_path / f"chest.{kind}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result, design = imported(tmp_path / f"chest.{kind}", blender)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    assert [(joint["parent"], joint["child"]) for joint in design["joints"]] == [("Body", "the_lid")]
    with open_workspace(result.directory, {}, Host(blender=blender)) as session:
        inspection = session.run.inspector.inspect()
        scene = trimesh.load(export_glb(session.run.workspace, inspection.assembly).path)
    assert not inspection.findings and scene.bounds == pytest.approx(chest().bounds, abs=1e-6)
    lid = scene.geometry[scene.graph["the lid"][1]]
    assert np.ptp(lid.visual.uv, axis=0) == pytest.approx((0.4, 0.3), abs=1e-5)
    assert lid.visual.material.baseColorTexture.getpixel((0, 0))[1] < 5


@pytest.mark.parametrize(
    ("name", "factor", "options", "extents"),
    [
        ("a.STL", 100, {}, (0.1, 0.2, 0.3)),
        ("a.stl", 10_000, {}, (10, 20, 30)),
        ("a.stl", 1, {"up": "y"}, (1, 3, 2)),
        ("a.obj", 10, {"units": "cm", "up": "z"}, (0.1, 0.2, 0.3)),
    ],
)
def test_units_and_the_up_axis_are_settled(tmp_path, blender, name, factor, options, extents):
    trimesh.creation.box(np.array((1, 2, 3)) * factor).export(tmp_path / name)
    assert imported(tmp_path / name, blender, **options)[1]["parts"][0]["world_extents"] == pytest.approx(extents)


def test_units_that_are_in_doubt_are_asked_for(tmp_path):
    trimesh.creation.box((10, 20, 30)).export(tmp_path / "a.obj")
    result = opentopos("import", tmp_path / "a.obj", "--out", tmp_path / "out")
    assert result.returncode == 2 and "cm for 0.3 m" in result.stderr and not (tmp_path / "out").exists()


def test_an_image_from_elsewhere_is_left_out(tmp_path, blender):
    Image.new("RGB", (4, 4)).save(tmp_path / "private.png")
    (folder := tmp_path / "download").mkdir()
    (folder / "a.mtl").write_text("newmtl m\nmap_Kd ../private.png\n")
    (folder / "a.obj").write_text("mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl m\nf 1 2 3\n")
    result, _ = imported(folder / "a.obj", blender)
    assert "private.png" in result.notes[1] and not (result.directory / "src" / "textures").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.glb", b"glTF", "damaged"),
        ("a.gltf", b'{"buffers": [{"uri": "../other.bin"}]}', "outside its folder"),
        ("a.fbx", b"nonsense", "can't be read"),
        ("a.dae", b"<COLLADA", "can't be read"),
        ("a.obj", b"v 0 0 0", "no faces"),
        ("a.stl", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("a.step", b"", "can't be imported"),
    ],
)
def test_a_file_that_is_no_mesh_is_named(tmp_path, blender, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        imported(tmp_path / name, blender)


def test_any_names_become_distinct_ones_that_a_design_takes():
    names = design_names(["a-1", "a_1", "A_1", "con", "腕", "手", "1", "x" * 80, "world"])
    assert names[1] == "a_1" and len({name.lower() for name in names}) == 9 and not {"con", "world"} & set(names)
    assert all(name.isascii() and name.isidentifier() and len(name) <= 56 for name in names)


def test_an_obj_as_notepad_saves_it_keeps_its_texture(tmp_path, blender):
    Image.new("RGB", (4, 4), "red").save(tmp_path / "paint.png")
    obj = "mtllib A.MTL\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"
    for name, text in (("b.obj", obj), ("a.mtl", "newmtl m\nmap_Kd Paint.PNG\n")):
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    result, _ = imported(tmp_path / "b.obj", blender)
    (texture,) = (result.directory / "src" / "textures").iterdir()
    assert Image.open(texture).convert("RGB").getpixel((0, 0)) == (255, 0, 0)
