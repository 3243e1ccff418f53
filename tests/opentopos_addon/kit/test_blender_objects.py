import numpy as np
import pytest
from opentopos.engine.tools.modelling.part_builds import PartError, build_part

pytestmark = pytest.mark.blender


@pytest.fixture
def build(blender, workspace):
    def run(*lines):
        body = "".join(f"    {line}\n" for line in lines)
        return build_part(blender, workspace, "Thing", f"import bpy, bmesh, kit\ndef build_thing():\n{body}")

    return run


def test_regions_normals_and_clearances_come_through_blender(build):
    mesh = build(
        "plate = kit.box((-.2, -.2, -.1), (.2, .2, 0), .01) - kit.text('AB', (.1, -.1, -.01), (.18, .1, .01), 'z')",
        "return kit.finish('Thing', plate, kit.sphere((0, 0, 0), .05).tag('glass'), clear_of=['Lid', 'Arm'])",
    )
    assert (mesh.region_names, mesh.clear_of) == (("", "glass"), ("Lid", "Arm"))
    corners = mesh.vertices[mesh.triangles]
    top, ball = (np.abs(corners[:, :, 2]) < 1e-7).all(axis=1), mesh.regions == 1
    assert np.abs(mesh.normals[top] - (0, 0, 1)).max() < 0.002
    assert np.abs(mesh.normals[ball] - corners[ball] / 0.05).max() < 0.01


@pytest.mark.parametrize(("facing", "right"), [("-y", (1, 0, 0)), ("y", (-1, 0, 0)), ("x", (0, 1, 0))])
def test_lettering_fills_its_depth_and_reads_from_its_side(build, facing, right):
    mesh = build(f"return kit.finish('Thing', kit.text('L', (-.1, -.1, -.1), (.1, .1, .1), '{facing}'))")
    assert mesh.bounds[:, "xy".index(facing[-1])] == pytest.approx([-0.1, 0.1])
    assert mesh.bounds[:, 2] == pytest.approx([-0.1, 0.1])
    assert (mesh.vertices[mesh.vertices[:, 2] > 0.09] @ right < 0).all()


def test_a_plain_object_mixes_in_with_its_modifiers_and_transform(build):
    mesh = build(
        "bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, .5))",
        "cube = bpy.context.object",
        "cube.name, cube.scale.x = 'Thing', -2",
        "cube.modifiers.new('bevel', 'BEVEL').width = .1",
        "return kit.finish('Thing', cube - kit.box((-2, -2, .5), (2, 2, 2)))",
    )
    assert mesh.bounds == pytest.approx(np.array([(-1, -0.5, 0), (1, 0.5, 0.5)]))
    assert np.linalg.det(mesh.vertices[mesh.triangles]).sum() / 6 == pytest.approx(1 - 12 * 0.005 * 0.9, abs=0.002)


@pytest.mark.parametrize(
    ("lines", "advice"),
    [
        (["bpy.ops.mesh.primitive_plane_add()", "kit.finish('Thing', bpy.context.object)"], "Solidify"),
        (["kit.finish(kit.sphere((0, 0, 0), 1))"], "name comes first"),
        (["kit.box((0, 0, 0), (1, 1, 1), bevel=1)"], r"kit\.box\(a, b, edge=0, chamfer=False\)"),
        (["kit.sphere((0, 0, 0), 1).rotated('x', 9)"], "Did you mean rotate"),
        (["kit.mirror(kit.sphere((0, 0, 0), 1), 'x')"], r"solid\.mirror\(axis, at=0\)"),
        (["bpy.data.meshes.new('m').use_auto_smooth = True"], "removed auto smooth"),
        (
            [
                "bpy.ops.mesh.primitive_cube_add()",
                "cut = bpy.context.object.modifiers.new('cut', 'BOOLEAN')",
                "cut.solver = 'FAST'; cut.solver = 'FLOAT'",
            ],
            'solver = "EXACT"',
        ),
        (["bmesh.ops.create_cone(bmesh.new(), diameter1=1)"], "radius1 and radius2"),
        (["mesh = bmesh.new()", "mesh.verts.new((0, 0, 0))", "mesh.verts[0]"], r"Hint: Call bm\.verts\.ensure"),
        (["bpy.ops.object.mode_set(mode='EDIT')"], "needs an active, selected object"),
        (["Vector((0, 0, 0))"], "from mathutils import Vector"),
    ],
)
def test_a_known_mistake_gets_its_advice(build, lines, advice):
    with pytest.raises(PartError, match=advice):
        build(*lines)
