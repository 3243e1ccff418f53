"""The GLB of one level of detail. Its nodes are object.glb's, with one mesh for each body."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ....geometry.arrays import Array
from ..frames import Y_UP, identifier
from ..gltf import VERTEX_DATA, Gltf
from ..gltf_nodes import NodeNames, add_clip, joint_extras
from ..gltf_skins import GltfSkins, weight_attributes
from .game_rig import Body, Rig
from .layout import Primitive

SHAPES, BODIES = "OMI_physics_shape", "OMI_physics_body"


def game_glb(
    rig: Rig, primitives: Sequence[Primitive], textures: Mapping[str, Path], transmission: float, first: bool
) -> bytes:
    """Only the first level has the colliders."""
    mechanism, gltf = rig.mechanism, Gltf()
    names, name = NodeNames(mechanism.assembly), identifier(mechanism.assembly.design.robot_name)
    maps = {role: gltf.texture(path) for role, path in textures.items() if role != "unity_mask"}
    kinds = sorted({primitive.clear for primitive in primitives})
    materials = {clear: _material(gltf, name, maps, clear, transmission) for clear in kinds}
    drawn: dict[str, list[dict[str, Any]]] = {body: [] for body in (*rig.bodies, *rig.skins)}
    for primitive in primitives:
        entry = _primitive(
            gltf, primitive, np.zeros(3) if primitive.body in rig.skins else rig.bodies[primitive.body].pivot
        )
        drawn[primitive.body].append({**entry, "material": materials[primitive.clear]})

    holders, nodes = {}, {}
    for body in rig.bodies.values():
        fields: dict[str, Any] = {}
        if drawn[body.name]:
            fields["mesh"] = gltf.add("meshes", name=f"{body.name}-mesh", primitives=drawn[body.name])
        nodes[body.name] = gltf.add("nodes", name=names[body.name], **fields)
        for marker, place in (body.markers | body.sites).items():
            gltf.attach(nodes[body.name], gltf.add("nodes", name=names[marker], translation=(Y_UP @ place).tolist()))
        fields = {"name": names.whole}
        if body.joint and body.parent:
            offset = Y_UP @ (body.pivot - rig.bodies[body.parent].pivot)
            fields = {"name": names[body.joint.name], "translation": offset.tolist()}
            fields["extras"] = joint_extras(mechanism, body.joint, Y_UP)
        holders[body.name] = gltf.add("nodes", children=[nodes[body.name]], **fields)
        if body.parent:
            gltf.attach(nodes[body.parent], holders[body.name])
        if first and body.colliders:
            _add_colliders(gltf, body, holders[body.name])
    carriers = {member: (nodes[body], rig.bodies[body].pivot, Y_UP) for member, body in mechanism.body_of.items()}
    skins = GltfSkins(gltf, mechanism, carriers)
    skinned = [skins.add(names[member], skin, drawn[member]) for member, skin in rig.skins.items() if drawn[member]]
    gltf.add("scenes", name=f"{name}-scene", nodes=[holders[mechanism.assembly.root], *skinned])
    places = {b.joint.name: (holders[b.name], b.pivot, Y_UP) for b in rig.bodies.values() if b.joint}
    for clip in rig.clips:
        add_clip(gltf, mechanism, clip, places)
        skins.add_keys(clip)
    return gltf.to_bytes()


def _material(gltf: Gltf, name: str, maps: Mapping[str, Any], clear: bool, transmission: float) -> int:
    pbr = {"baseColorTexture": maps["base_color"], "metallicRoughnessTexture": maps["orm"]}
    fields = {"pbrMetallicRoughness": pbr, "normalTexture": maps["normal"], "occlusionTexture": maps["orm"]}
    if "emission" in maps:
        fields.update(emissiveTexture=maps["emission"], emissiveFactor=[1, 1, 1])
    if clear:
        fields["alphaMode"] = "BLEND"
    if clear and transmission:
        fields["extensions"] = gltf.extension("KHR_materials_transmission", transmissionFactor=transmission)
    return gltf.add("materials", name=f"{name}_glass" if clear else f"{name}_atlas", **fields)


def _primitive(gltf: Gltf, primitive: Primitive, pivot: Array) -> dict[str, Any]:
    tangents = np.column_stack([primitive.tangents[:, :3] @ Y_UP.T, primitive.tangents[:, 3]])
    attributes = {
        "POSITION": gltf.accessor((primitive.vertices - pivot) @ Y_UP.T, VERTEX_DATA, bounded=True),
        "NORMAL": gltf.accessor(primitive.normals @ Y_UP.T, VERTEX_DATA),
        "TANGENT": gltf.accessor(tangents, VERTEX_DATA),
        "TEXCOORD_0": gltf.accessor(primitive.uvs * (1, -1) + (0, 1), VERTEX_DATA),
        "TEXCOORD_1": gltf.accessor(primitive.lightmap_uvs * (1, -1) + (0, 1), VERTEX_DATA),
    }
    if primitive.weights is not None:
        attributes |= weight_attributes(gltf, primitive.weights)
    return {"attributes": attributes, "indices": gltf.indices(primitive.triangles)}


def _add_colliders(gltf: Gltf, body: Body, holder: int) -> None:
    """No node shows their meshes, so a viewer that doesn't know the extensions draws nothing."""
    # Not "kinematic": Godot's AnimatableBody3D stays behind when its parent moves, and a StaticBody3D goes along.
    gltf.lists["nodes"][holder]["extensions"] = gltf.extension(BODIES, motion={"type": "static"})
    if SHAPES not in gltf.extensions:
        gltf.extensions |= gltf.extension(SHAPES, shapes=[])
    shapes = gltf.extensions[SHAPES]["shapes"]
    for number, hull in enumerate(body.colliders):
        name, points = f"{body.name}-collider{number}", gltf.accessor(hull.points @ Y_UP.T, VERTEX_DATA, bounded=True)
        faces = {"attributes": {"POSITION": points}, "indices": gltf.indices(hull.triangles)}
        shapes.append({"type": "convex", "convex": {"mesh": gltf.add("meshes", name=name, primitives=[faces])}})
        extension = gltf.extension(BODIES, collider={"shape": len(shapes) - 1})
        gltf.attach(holder, gltf.add("nodes", name=name, extensions=extension))
