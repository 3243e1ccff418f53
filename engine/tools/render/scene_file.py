"""An assembly as JSON and arrays: all that Blender needs to show it, with paths relative to the workspace."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.materials import Material, material_for
from ...geometry.mesh import MESH_VERSION, Mesh
from ...substrate.cache import Cache
from ...substrate.files import digest, write_file, write_json
from ...substrate.workspace import Workspace
from .textures import mesh_uvs, texture_maps

SCENE_VERSION = 1
FOLLOW_SAMPLES = 65


def _material_entry(workspace: Workspace, material: Material) -> dict[str, Any]:
    maps = vars(texture_maps(workspace, material))
    return {
        "name": material.name,
        "color": list(material.linear_color),
        "metallic": material.metallic,
        "roughness": material.roughness,
        "transparency": material.transparency,
        **{f"{role}_map": workspace.relative(path) if path else None for role, path in maps.items()},
    }


def _material_key(workspace: Workspace, entry: dict[str, Any]) -> str:
    """Changes with the look, so that Blender can keep a material for as long as its key stays."""
    picture = entry["base_color_map"] or ""
    return digest(entry, workspace.path(picture).read_bytes() if picture.startswith("src/") else b"")


def _display_mesh(workspace: Workspace, mesh: Mesh, materials: Sequence[Material]) -> str:
    path = Cache(workspace, "display").path((mesh.digest, [material.tile_size for material in materials]), ".npz")
    if not path.is_file():
        buffer = io.BytesIO()
        np.savez(
            buffer,
            version=MESH_VERSION,
            vertices=mesh.vertices,
            triangles=mesh.triangles,
            normals=mesh.normals,
            regions=mesh.regions,
            region_names=np.array(mesh.region_names, dtype=str),
            clear_of=np.array(mesh.clear_of, dtype=str),
            uvs=mesh_uvs(mesh, materials),
        )
        write_file(path, buffer.getvalue())
    return workspace.relative(path)


def appearance(workspace: Workspace, assembly: Assembly, names: Sequence[str]) -> dict[str, Any]:
    """The scene's `materials` and `instances`, for the instances named."""
    keys: dict[Material, str] = {}
    entries, instances = {}, []
    for name in names:
        instance, mesh = assembly.instances[name], assembly.meshes.get(name)
        part = instance.part
        materials = [material_for(assembly.design, part, region) for region in (mesh.region_names if mesh else ("",))]
        for material in materials:
            if material not in keys:
                entry = _material_entry(workspace, material)
                keys[material] = _material_key(workspace, entry)
                entries[keys[material]] = entry
        instances.append(
            {
                "name": name,
                "part": part.name,
                "matrix": instance.matrix.tolist(),
                "box": {"center": list(part.world_xyz), "extents": list(part.world_extents)},
                "mesh": _display_mesh(workspace, mesh, materials) if mesh else None,
                "materials": [keys[material] for material in materials],
            }
        )
    return {"materials": entries, "instances": instances}


def _follows(assembly: Assembly, joint: Joint) -> dict[str, Any] | None:
    if not joint.passive:
        return None
    from ...motion.mechanism import Mechanism

    mechanism = Mechanism(assembly)
    if not mechanism.drivers_of(joint):
        return None
    driver, inputs, outputs = mechanism.follow_curve(joint, FOLLOW_SAMPLES)
    return {"joint": driver, "samples": [[float(x), float(y)] for x, y in zip(inputs, outputs, strict=True)]}


def scene_data(workspace: Workspace, assembly: Assembly) -> dict[str, Any]:
    return {
        "version": SCENE_VERSION,
        "name": assembly.design.robot_name,
        **appearance(workspace, assembly, list(assembly.instances)),
        "joints": [
            {**joint.model_dump(mode="json"), "follows": _follows(assembly, joint)} for joint in assembly.joints
        ],
        "loops": [loop.model_dump(mode="json") for loop in assembly.loops],
    }


def write_scene(workspace: Workspace, assembly: Assembly) -> Path:
    path = workspace.cache("scene.json")
    write_json(path, scene_data(workspace, assembly))
    return path
