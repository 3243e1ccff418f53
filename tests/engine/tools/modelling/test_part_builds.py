import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from opentopos.engine.substrate.sandbox import GUARDS, Policy
from opentopos.engine.substrate.workspace import Workspace
from opentopos.engine.tools.modelling.part_builds import PartError, build_part
from opentopos.tests.support.part_scripts import CUBE, build, script

pytestmark = pytest.mark.blender

BOOLEAN = (
    CUBE + "bpy.ops.mesh.primitive_cube_add(size=1, location=(0.5, 0, 0), scale=(1, 2, 2))\n"
    "cutter = bpy.context.object\ncutter.parent = obj\nobj.modifiers.new('', 'BOOLEAN').object = cutter\n"
)
SPHERE = "bpy.ops.mesh.primitive_uv_sphere_add(segments=8, ring_count=6)\nobj = bpy.context.object\n"
EVERYDAY_BLENDER = {
    "boolean": BOOLEAN,
    "subdivision": CUBE + "obj.modifiers.new('', 'SUBSURF').levels = 4",
    "applied bevel": CUBE + "obj.modifiers.new('b', 'BEVEL')\nbpy.ops.object.modifier_apply(modifier='b')",
    "remesh": CUBE + "obj.modifiers.new('', 'REMESH')",
    "text": "bpy.ops.object.text_add()\nobj = bpy.context.object\nobj.data.body = 'Café'\nobj.data.extrude = 0.1",
    "metaball": "bpy.ops.object.metaball_add()\nobj = bpy.context.object",
    "smooth by angle": SPHERE + "bpy.ops.object.shade_smooth_by_angle(angle=1)",
    "reset scene": "bpy.ops.wm.read_factory_settings(use_empty=True)\n" + CUBE,
    "noise": CUBE
    + "from mathutils import noise, bvhtree, kdtree, geometry\nobj.scale.x = 2 + noise.noise((0.1, 0, 0))",
    "numpy": CUBE + "import numpy as np\nobj.scale = np.linalg.solve(np.eye(3), [np.median([1, 3]), np.ones(2).mean(), "
    "np.unique([2.0])[0]])\nstr(np.ones(2)), np.polynomial.Polynomial([1]), np.fft.fft([1]), np.ma.ones(1)",
    "random": CUBE + "import random, numpy as np\nobj.scale = (1 + random.random(), 1 + np.random.rand(), 1)",
    "dataclass": CUBE
    + "import dataclasses\n@dataclasses.dataclass\nclass Size:\n    x: 'float'\nobj.scale.x = Size(2).x",
    "manifold": CUBE + "import manifold3d\nobj.scale.x = manifold3d.Manifold.cube((2, 1, 1)).volume()",
}


def volume(mesh):
    return np.linalg.det(mesh.vertices[mesh.triangles]).sum() / 6


@pytest.mark.parametrize("body", EVERYDAY_BLENDER.values(), ids=EVERYDAY_BLENDER)
def test_the_sandbox_changes_no_mesh(blender, tmp_path, monkeypatch, body):
    # Without Landlock no file at all can be opened, as on an old kernel, and much as on Windows.
    choices = [(), tuple(GUARDS), tuple(guard for guard in GUARDS if guard != "landlock")]
    digests = set()
    for index, guards in enumerate(choices):
        monkeypatch.setattr(blender, "policy", replace(Policy(), guards=guards))
        digests.add(build(blender, Workspace(tmp_path / str(index)), body).digest)
    assert len(digests) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Blender's node assets may be unreadable there")
def test_auto_smooth_finds_blenders_own_node_assets(blender, tmp_path, monkeypatch):
    body = SPHERE + "bpy.ops.object.shade_auto_smooth(angle=0.6)"
    confined = build(blender, Workspace(tmp_path / "confined"), body)
    monkeypatch.setattr(blender, "policy", replace(Policy(), guards=()))
    assert confined.digest == build(blender, Workspace(tmp_path / "free"), body).digest


def test_modifiers_are_applied_and_a_parented_cutter_is_left_out(blender, workspace):
    mesh = build(blender, workspace, BOOLEAN)
    assert mesh.bounds == pytest.approx(np.array([[-0.5, -0.5, -0.5], [0, 0.5, 0.5]]))
    assert volume(mesh) == pytest.approx(0.5)


def test_a_mirrored_and_stretched_object_faces_outwards_in_world_coordinates(blender, workspace):
    mesh = build(blender, workspace, SPHERE + "obj.scale = (-2, 1, 3)\nobj.location.z = 5\nobj.rotation_euler.z = 1")
    assert mesh.bounds[:, 2] == pytest.approx([2, 8])
    assert volume(mesh) > 0
    assert mesh.normals == pytest.approx(mesh.flat_shaded(mesh.vertices, mesh.triangles).normals, abs=1e-4)


def test_a_shape_that_blender_orders_by_memory_address_always_has_one_digest(blender, workspace):
    body = "bpy.ops.mesh.primitive_uv_sphere_add()\nobj = bpy.context.object\n#"
    assert len({build(blender, workspace, body + "x" * 333 * index).digest for index in range(4)}) == 1


def test_smooth_shading_comes_out_as_corner_normals(blender, workspace):
    mesh = build(blender, workspace, SPHERE + "bpy.ops.object.shade_smooth()")
    assert (mesh.normals * mesh.vertices[mesh.triangles]).sum(axis=2).min() > 0.99


def test_a_bevelled_curve_becomes_one_copy_of_its_surface(blender, workspace):
    body = "bpy.ops.curve.primitive_bezier_circle_add()\nobj = bpy.context.object\nobj.data.bevel_depth = 0.1"
    assert volume(build(blender, workspace, body)) == pytest.approx(2 * np.pi**2 * 0.01, rel=0.08)


@pytest.mark.parametrize(
    "afterwards",
    [
        "obj.name = 'Another name'",
        "bpy.context.collection.objects.unlink(obj)",
        "obj.hide_viewport = True",
        "bpy.context.collection.hide_viewport = True",
        "bpy.ops.object.mode_set(mode='EDIT')",
        "obj.data.vertices.add(1)\nobj.data.vertices[8].co = (9, 9, 9)",
        "bpy.ops.mesh.primitive_cube_add(size=9)",
    ],
)
def test_the_returned_object_alone_counts_however_it_was_left(blender, workspace, afterwards):
    mesh = build(blender, workspace, CUBE + afterwards)
    assert np.abs(mesh.bounds) == pytest.approx(np.full((2, 3), 0.5))
    assert len(mesh.triangles) == 12


def test_visible_children_belong_to_the_part(blender, workspace):
    body = CUBE + "bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 1))\nbpy.context.object.parent = obj"
    assert volume(build(blender, workspace, body)) == pytest.approx(2)


def test_material_slots_name_the_regions(blender, workspace):
    body = (
        "for name in (None, 'brass', 'brass', 'unused'):\n"
        "    obj.data.materials.append(name and bpy.data.materials.new(name))\n"
        "obj.data.polygons[0].material_index, obj.data.polygons[1].material_index = 1, 2\nobj['clear_of'] = 'Door, Lid'"
    )
    mesh = build(blender, workspace, CUBE + body)
    assert mesh.region_names == ("", "brass")
    assert np.bincount(mesh.regions).tolist() == [8, 4]
    assert mesh.clear_of == ("Door", "Lid")


@pytest.mark.parametrize("function", ["build_drawer_front", "build_DrawerFront", "buildDrawerFront"])
def test_case_and_underscores_in_the_function_name_do_not_matter(blender, workspace, function):
    source = "\ufeff" + script(CUBE).replace("build_part", function).replace("\n", "\r\n")
    assert len(build_part(blender, workspace, "DrawerFront", source).triangles) == 12


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("def build_other(): pass", r"must define build_part\(\).*It defines build_other\(\)"),
        ("def build_part(:\n", r'File "Part.py", line 1\n.*\n.*\nSyntaxError'),
        ("x = '\0'", "null bytes"),
        (script("obj = None"), "returned None.*return obj"),
        (script(CUBE + "obj = [obj]"), "Join the pieces"),
        (script(CUBE + "obj = obj.data"), "Put the mesh in an object"),
        (script(CUBE + "bpy.data.objects.remove(obj)"), "had been removed"),
        (script(CUBE + "obj.data.clear_geometry()"), "has no faces"),
        (script("bpy.ops.curve.primitive_bezier_curve_add()\nobj = bpy.context.object"), "bevel_depth"),
        (script(CUBE + "obj.scale.x = 0"), "scale of zero"),
        (script(CUBE + "obj.location.x = 1e6"), "beyond 10000 m"),
        (script(CUBE + "obj.data.vertices[0].co.x = float('nan')"), "not a number"),
        (script(CUBE + "obj.modifiers.new('', 'ARRAY').count = 90_000"), "over the limit of 1,000,000"),
        (script(CUBE + r"obj['clear_of'] = 'a\x1b[2J'"), "control character"),
        (script("raise SystemExit(0)"), "Don't exit"),
        (script("obj = build_part()"), "RecursionError"),
        (script("raise ValueError('x' * 10**6)"), "ValueError: xxx"),
    ],
)
def test_a_faulty_script_is_told_briefly_how_to_mend_itself(blender, workspace, source, advice):
    with pytest.raises(PartError, match=advice) as caught:
        build_part(blender, workspace, "Part", source)
    assert len(str(caught.value)) < 2000


def test_a_traceback_has_only_the_scripts_lines_and_no_address(blender, workspace):
    with pytest.raises(PartError) as caught:
        build(blender, workspace, "import json\njson.loads(object())")
    assert str(caught.value).splitlines()[:3] == [
        "Traceback (most recent call last):",
        '  File "Part.py", line 4, in build_part',
        "    json.loads(object())",
    ]
    assert str(caught.value).count("File") == 1
    with pytest.raises(PartError, match=r"<object object at 0x\.\.\.>"):
        build(blender, workspace, "raise ValueError(object())")


def test_a_known_mistake_gets_the_kits_hint(blender, workspace):
    with pytest.raises(PartError, match="Hint: "):
        build(blender, workspace, CUBE + "obj.data.use_auto_smooth = True")


def test_meshes_and_failures_are_cached_and_a_damaged_cache_is_rebuilt(blender, workspace, monkeypatch):
    first = build(blender, workspace, CUBE)
    with pytest.raises(PartError) as failure:
        build(blender, workspace, "1 / 0")
    with monkeypatch.context() as patch:
        patch.setattr(blender, "run_script", lambda *_: pytest.fail("ran a script again"))
        assert build(blender, workspace, CUBE).digest == first.digest
        with pytest.raises(PartError) as again:
            build(blender, workspace, "1 / 0")
    assert str(again.value) == str(failure.value)
    next(workspace.cache("parts").glob("*.npz")).write_bytes(b"damaged")
    assert build(blender, workspace, CUBE).digest == first.digest


def test_a_full_disk_is_not_blamed_on_the_script(blender, workspace, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(OSError, match="No space"):
        build(blender, workspace, "import random\nrandom._os._exit(1)")
    assert not workspace.cache("parts").exists()


def test_scripts_built_at_once_each_get_their_own_mesh(blender, workspace):
    with ThreadPoolExecutor(8) as pool:
        meshes = pool.map(lambda size: build(blender, workspace, CUBE + f"obj.scale.x = {size}"), range(1, 25))
    assert [round(volume(mesh)) for mesh in meshes] == list(range(1, 25))
