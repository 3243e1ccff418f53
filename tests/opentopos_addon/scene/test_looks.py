import bpy
import numpy as np
import pytest
from opentopos.engine.asset.overrides import Look, Overrides
from opentopos.engine.asset.overriding import as_shown
from opentopos.engine.tools.exports.glb import export_glb
from opentopos.engine.tools.render.look_maps import LookMaps
from opentopos.opentopos_addon.scene.looks import LookReader
from opentopos.tests.support.artist import new_material, painted_material, shader_of
from opentopos.tests.support.mechanisms import assemble, box
from opentopos.tests.support.scenes import empty_scene, show
from PIL import Image

pytestmark = pytest.mark.blender
GLASS = {"texture": {"prompt": "clear glass"}}


@pytest.fixture(autouse=True)
def scene():
    return empty_scene()


def node(material, kind, *sources, **settings):
    made = material.node_tree.nodes.new(f"ShaderNode{kind}")
    for name, value in settings.items():
        setattr(made, name, value)
    for source, target in zip(sources, (one for one in made.inputs if one.enabled), strict=False):
        feed(material, source, target)
    return made


def feed(material, source, target):
    if isinstance(source, bpy.types.NodeSocket):
        material.node_tree.links.new(source, target)
    else:
        target.default_value = source


def pixel(path):
    with Image.open(path) as image:
        return np.asarray(image)[0, 0].tolist()


def test_a_tinted_and_mapped_image_and_its_channels_become_gltf_maps(workspace):
    material = painted_material()
    inputs = shader_of(material).inputs
    picture = inputs["Base Color"].links[0].from_socket
    mapping = node(
        material, "Mapping", node(material, "UVMap", uv_map="Second").outputs[0], (0.5, 0, 0), (0, 0, 0), (2, 3, 1)
    )
    feed(material, mapping.outputs[0], picture.node.inputs[0])
    tinted = node(material, "Mix", 1, picture, (0.214, 1, 1, 1), data_type="RGBA", blend_type="MULTIPLY")
    feed(material, next(one for one in tinted.outputs if one.enabled), inputs["Base Color"])
    feed(material, node(material, "SeparateColor", picture).outputs[1], inputs["Roughness"])
    inputs["Metallic"].default_value = 1
    reader = LookReader(workspace, material)
    look = Look(**reader.look)
    assert look.model_dump(mode="json") == reader.look and not reader.notes
    assert (look.uv_map, look.uv_scale, look.uv_offset) == ("Second", (2, 3), (0.5, 0))
    maps = LookMaps(workspace, look)
    assert pixel(maps.base_color()) == pytest.approx([128, 128, 0], abs=1)
    assert pixel(maps.metallic_roughness())[1:] == pytest.approx([128, 255], abs=1)


def test_what_a_look_cannot_hold_is_named(workspace):
    material = new_material("Fancy")
    inputs = shader_of(material).inputs
    feed(material, node(material, "TexNoise").outputs[0], inputs["Roughness"])
    lost = bpy.data.images.new("Lost", 1, 1)
    lost.source, lost.filepath = "FILE", "//nowhere.png"
    feed(material, node(material, "TexImage", image=lost).outputs[0], inputs["Base Color"])
    inputs["Coat Weight"].default_value = 1
    notes = " ".join(LookReader(workspace, material).notes)
    assert all(words in notes for words in ("Fancy: Noise Texture on Roughness", "Lost is missing", "Coat is left out"))


def test_glass_that_the_user_tints_is_as_clear_as_it_was(workspace):
    assembly = assemble("pane", {"Pane": box((0, 0, 0), (1, 1, 1))}, [], part_fields={"Pane": GLASS})
    show(workspace, assembly)
    glass, tinted = assembly.materials("Pane")[0], bpy.data.objects["Pane"].data.materials[0]
    shader_of(tinted).inputs["Base Color"].default_value = (0, 1, 0, 1)
    reader = LookReader(workspace, tinted)
    theirs = glass.with_look(glass.name, Look(**reader.look))
    assert theirs.color[:3] == (0, pytest.approx(1), 0) and glass.transmission and not reader.notes
    for field in ("transmission", "coverage", "transparency"):
        assert getattr(theirs, field) == pytest.approx(getattr(glass, field), abs=0.01)


def test_pixel_art_stays_sharp_and_unrepeated_in_the_glb(workspace):
    material = painted_material()
    picture = shader_of(material).inputs["Base Color"].links[0].from_node
    picture.interpolation, picture.extension = "Closest", "EXTEND"
    block = assemble("block", {"Block": box((0, 0, 0), (1, 1, 1))}, [])
    looks = {block.material("Block").name: Look(**LookReader(workspace, material).look)}
    glb = export_glb(workspace, as_shown(block, Overrides(looks=looks), {})).path.read_bytes()
    assert b'"samplers":[{"wrapS":33071,"wrapT":33071,"magFilter":9728' in glb
