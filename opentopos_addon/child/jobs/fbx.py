"""Writes a rigged FBX for game engines. The scene is built in centimetres with Y up, and exported as it stands."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...scene.materials import material_from
from ...scene.meshes import mesh_from_file
from ...scene.vertex_weights import set_weights

ARMATURE = "Armature"  # by this name Unreal knows that the object is no bone
BONE_LENGTH = 5
MOST_SKINNED_BONES = 48  # each skin lists every bone, so with more the meshes hang from their bones instead


def run(arguments: dict[str, Any]) -> dict[str, Any]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    addon_utils.enable("io_scene_fbx")
    context: Any = bpy.context
    context.scene.unit_settings.scale_length, context.scene.render.fps = 0.01, arguments["rate"]
    armature = _armature([*arguments["bodies"], *(bone for skin in arguments["skins"] for bone in skin["bones"])])
    materials = _materials(arguments["name"], arguments["textures"])
    for skin in arguments["skins"]:
        _add_meshes(skin, armature, materials, skinned=True)
    colliders = []
    for body in arguments["bodies"]:
        _add_meshes(body, armature, materials, skinned=len(armature.data.bones) <= MOST_SKINNED_BONES)
        for number, (points, triangles) in enumerate(body["colliders"]):
            name = f"UCX_{body['name'][:48]}_LOD0_{number:02}"
            colliders.append(_on_bone(name, bpy.data.meshes.new(name), armature, body["name"], (0, 0, 0)))
            colliders[-1].data.from_pydata(points, [], triangles)
        for name, place in body["sites"].items():
            _on_bone(name, None, armature, body["name"], place)
    for name, keys in arguments["takes"].items():
        _add_take(armature, name, keys, arguments["step"])
    context.view_layer.update()
    for collider in colliders:  # only now, since a hidden object isn't put in its place
        collider.hide_viewport = True
    operators: Any = bpy.ops
    with _keying_all_axes():
        operators.export_scene.fbx(
            filepath=arguments["path"],
            use_space_transform=False,
            use_mesh_modifiers=False,
            use_tspace=True,
            mesh_smooth_type="FACE",
            add_leaf_bones=False,
            path_mode="STRIP",
            bake_anim=bool(arguments["takes"]),
            bake_anim_use_all_bones=False,
            bake_anim_use_nla_strips=False,
            bake_anim_force_startend_keying=False,
            bake_anim_step=arguments["step"],
            bake_anim_simplify_factor=0.01,
        )
    return {}


@contextmanager
def _keying_all_axes() -> Iterator[None]:
    """The exporter leaves out the axes of a motion that don't change, and some readers then drop or misplace it.

    Its option against that keys every bone in every take, so that no two takes could play at once.
    """
    curves: Any = import_module("io_scene_fbx.fbx_utils").AnimationCurveNodeWrapper
    original = curves.simplify

    def simplify(self: Any, *arguments: Any) -> None:
        original(self, *arguments)
        if (written := self._frame_write_mask_array) is not None:
            written[:] = written.any(axis=0)

    curves.simplify = simplify
    try:
        yield
    finally:
        curves.simplify = original


def _object(name: str, data: Any, parent: Any = None) -> Any:
    context: Any = bpy.context
    thing = bpy.data.objects.new(name, data)
    context.scene.collection.objects.link(thing)
    thing.parent = parent
    return thing


def _armature(bodies: list[dict[str, Any]]) -> Any:
    """A body's bone points along Y, so that its axes are the file's."""
    context: Any = bpy.context
    context.view_layer.objects.active = armature = _object(ARMATURE, bpy.data.armatures.new(ARMATURE))
    bpy.ops.object.mode_set(mode="EDIT")
    for body in bodies:
        bone = armature.data.edit_bones.new(body["name"])
        bone.head, bone.tail = body["pivot"], Vector(body["pivot"]) + Vector((0, BONE_LENGTH, 0))
        if "axes" in body:
            bone.matrix = Matrix.Translation(body["pivot"]) @ Matrix(body["axes"]).to_4x4()
        bone.parent = armature.data.edit_bones.get(body["parent"] or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    return armature


def _on_bone(name: str, data: Any, armature: Any, bone: str, place: Any) -> Any:
    thing = _object(name, data, armature)
    thing.parent_type, thing.parent_bone = "BONE", bone
    thing.location = Vector(place) - Vector((0, BONE_LENGTH, 0))  # a child hangs from its bone's tail
    return thing


def _materials(name: str, textures: dict[str, str]) -> dict[str, Any]:
    """FBX has no slot for packed occlusion, roughness and metalness: that map is only a file beside it."""
    maps = {f"{role}_map": textures.get(role) for role in ("base_color", "normal", "emission", "metallic_roughness")}
    entry: dict[str, Any] = {"color": (1, 1, 1), "metallic": 0, "roughness": 0.5, "look": None, **maps}
    entry["emission"] = (1, 1, 1) if "emission" in textures else ()
    return {
        kind: material_from({**entry, "name": f"{name}_{kind}", "transparency": transparency}, Path())
        for kind, transparency in (("atlas", 0), ("glass", 0.7))
    }


def _add_meshes(body: dict[str, Any], armature: Any, materials: dict[str, Any], skinned: bool) -> None:
    """Unity groups levels by their names, and Unreal by their parent's type."""
    if not body["meshes"]:
        return
    label = f"{body['name']}_LODs"
    group = _object(label, None) if skinned else _on_bone(label, None, armature, body["name"], (0, 0, 0))
    group["fbx_type"] = "LodGroup"
    for lod, file in body["meshes"].items():
        name = f"{body['name'][:48]}_LOD{lod}"
        mesh = mesh_from_file(Path(file), name)
        # Skins are all bound at the origin, since some readers keep one bind pose for a skeleton.
        mesh.transform(Matrix.Translation(body["pivot"] if skinned else (0, 0, 0)) @ Matrix.Scale(100, 4))
        for kind in body["materials"][lod]:
            mesh.materials.append(materials[kind])
        thing = _object(name, mesh, group)
        if "weights" in body:
            with np.load(body["weights"][lod]) as arrays:
                set_weights(thing, [bone["name"] for bone in body["bones"]], *arrays.values())
        elif skinned:
            thing.vertex_groups.new(name=body["name"]).add(range(len(mesh.vertices)), 1, "REPLACE")
        if skinned:
            thing.modifiers.new(ARMATURE, "ARMATURE").object = armature


def _add_take(armature: Any, name: str, keys: dict[str, list[list[float]]], step: int) -> None:
    armature.animation_data_create().action = bpy.data.actions.new(name)
    for bone_name, rows in keys.items():
        bone = armature.pose.bones[bone_name]
        for number, row in enumerate(rows):
            bone.location, bone.rotation_quaternion, bone.scale = row[:3], row[3:7], row[7:] or (1, 1, 1)
            for path in ("rotation_quaternion", "scale" if row[7:] else "location"):
                bone.keyframe_insert(path, frame=number * step)
        bone.matrix_basis = Matrix()
    armature.animation_data.action = None
