"""An assembly as JSON and arrays: all that Blender needs to show it, with paths relative to the workspace."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint
from ...asset.materials import Material
from ...geometry.mesh import Mesh
from ...geometry.quads import quads_of
from ...geometry.transforms import transformed
from ...motion.mechanism import Mechanism
from ...motion.skinning import Skin, influences
from ...substrate.cache import Cache
from ...substrate.files import digest, write_file, write_json
from ...substrate.workspace import Workspace
from ..flexible.skins import skins_of
from .textures import mesh_uvs, texture_maps
from .weathering import weathered

SCENE_VERSION = 1
FOLLOW_SAMPLES = 65
TRACK_STEP = math.radians(2)


def _material_entry(workspace: Workspace, material: Material) -> dict[str, Any]:
    maps = vars(texture_maps(workspace, material))
    return {
        "name": material.name,
        "color": list(material.linear_color),
        "metallic": material.metallic,
        "roughness": material.roughness,
        "transparency": material.transparency,
        **{f"{role}_map": workspace.relative(path) if path else None for role, path in maps.items()},
        **{name: getattr(material, name) for name in ("coverage", "transmission", "emission", "uv_map")},
        "look": material.look and material.look.model_dump(mode="json"),
    }


def _material_key(workspace: Workspace, entry: dict[str, Any]) -> str:
    """Changes with the look, so that Blender can keep a material for as long as its key stays."""
    picture = entry["base_color_map"] or ""
    return digest(entry, workspace.path(picture).read_bytes() if picture.startswith("src/") else b"")


def _display_mesh(
    workspace: Workspace, mesh: Mesh, materials: Sequence[Material], editable: bool, skin: Skin | None
) -> str:
    weights = dict(zip(("bones", "weights"), influences(skin.weights), strict=True)) if skin else {}
    key = (
        mesh.digest,
        [material.tile_size for material in materials],
        editable,
        *(a.tobytes() for a in weights.values()),
    )
    path = Cache(workspace, "display").path(key, ".npz")
    if not path.is_file():
        mesh = replace(mesh, uv_maps=mesh.uv_maps or {"UVMap": mesh_uvs(mesh, materials)})
        faces = {"quads": quads_of(mesh, [*mesh.uv_maps.values(), *mesh.colors.values()])} if editable else {}
        write_file(path, mesh.to_bytes(**faces, **weights))
    return workspace.relative(path)


def _bones(skin: Skin) -> list[dict[str, Any]]:
    """One that doesn't stretch has its tie's name."""
    return [
        {"name": f"stretch {n}" if bone.target else bone.tie, **bone._asdict()} for n, bone in enumerate(skin.bones)
    ]


def appearance(
    workspace: Workspace, assembly: Assembly, names: Sequence[str], editable: bool = False, may_bake: bool = True
) -> dict[str, Any]:
    """The scene's `materials` and `instances`, for the instances named. An `editable` mesh has quads and weights."""
    keys: dict[Material, str] = {}
    entries, instances, skins = {}, [], skins_of(workspace, assembly) if editable else {}
    for name in names:
        instance, mesh = assembly.instances[name], assembly.meshes.get(name)
        part, materials = instance.part, assembly.materials(name)
        if mesh:
            mesh, materials = weathered(workspace, assembly, name, may_bake)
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
                "mesh": _display_mesh(workspace, mesh, materials, editable, skins.get(name)) if mesh else None,
                "bones": _bones(skins[name]) if name in skins else [],
                "materials": [keys[material] for material in materials],
            }
        )
    return {"materials": entries, "instances": instances}


def _track(mechanism: Mechanism, joint: Joint) -> list[list[float]] | None:
    """Rows of a value, how far the origin has moved, and the turn. They span the track, as a limit may be widened."""
    if not (joint.path and (carriage := mechanism.motions[joint.name].carriage)):
        return None
    ends = [*mechanism.travel(joint), *filter(math.isfinite, carriage.room)]
    lower, upper, origin = min(ends), max(ends), np.array(joint.origin_xyz)
    even = np.linspace(lower, upper, 2 + int((upper - lower) * carriage.rate / TRACK_STEP))
    values = np.unique(np.round([0, *even, *carriage.breaks(lower, upper)], 6))
    rows = np.column_stack([values, transformed(origin, carriage.at(values)) - origin, carriage.turns(values)])
    bent = np.abs(np.diff(np.diff(rows, axis=0) / np.diff(values)[:, None], axis=0)).max(axis=1) > 1e-6
    return list(rows[[True, *bent, True]].round(6).tolist())


def _follows(mechanism: Mechanism, joint: Joint) -> dict[str, Any] | None:
    if not (joint.passive and mechanism.drivers_of(joint)):
        return None
    driver, inputs, outputs = mechanism.follow_curve(joint, FOLLOW_SAMPLES)
    return {"joint": driver, "samples": [[float(x), float(y)] for x, y in zip(inputs, outputs, strict=True)]}


def scene_data(
    workspace: Workspace, assembly: Assembly, scripts: Mapping[str, str] | None = None, may_bake: bool = True
) -> dict[str, Any]:
    """`scripts` has a digest of each part's script, which tells a new version from one that was only built again."""
    shown = appearance(workspace, assembly, list(assembly.instances), editable=True, may_bake=may_bake)
    added = assembly.overrides.added
    own = {name: mesh.digest for name, mesh in assembly.meshes.items() if mesh.authored}
    mechanism = Mechanism(assembly)
    for entry in shown["instances"]:
        entry["script"] = (scripts or {}).get(entry["part"], "")
        entry["own_material"] = assembly.material(entry["name"]).name
    return {
        "version": SCENE_VERSION,
        "name": assembly.design.robot_name,
        "materials": shown["materials"],
        "instances": [entry for entry in shown["instances"] if entry["name"] not in added],
        "added": [entry for entry in shown["instances"] if entry["name"] in added],
        "overrides": {**assembly.overrides.model_dump(mode="json"), "meshes": own},
        "joints": [
            {**joint.model_dump(mode="json"), "follows": _follows(mechanism, joint), "track": _track(mechanism, joint)}
            for joint in assembly.joints
            if joint.child not in added
        ],
        "loops": [loop.model_dump(mode="json") for loop in assembly.loops],
    }


def write_scene(
    workspace: Workspace,
    assembly: Assembly,
    scripts: Mapping[str, str] | None = None,
    inbox_read_at: float = 0,
    may_bake: bool = True,
) -> Path:
    path = workspace.cache("scene.json")
    write_json(path, scene_data(workspace, assembly, scripts, may_bake) | {"inbox_read_at": inbox_read_at})
    return path
