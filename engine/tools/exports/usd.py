"""artifacts/object.usdz, with UsdPhysics. The runner prepares plain data; a child Blender has the USD library."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ...asset.assembly import Assembly
from ...asset.design import Joint, Loop
from ...asset.materials import Material
from ...geometry.arrays import Array, unit
from ...geometry.transforms import quaternion
from ...substrate.blender import Blender
from ...substrate.cache import save_arrays
from ...substrate.files import replacing
from ...substrate.workspace import Workspace
from ..physics.mass import Inertial
from ..render.textures import texture_maps
from .model import Link, Model, model_of
from .stamps import Export, unless_current
from .surfaces import Surface

SKIPPED = "USD was skipped: this Blender has no USD library for Python (pxr)."


def export_usd(blender: Blender, workspace: Workspace, assembly: Assembly) -> Export:
    def write(path: Path) -> Export:
        model, arrays_file = model_of(workspace, assembly), workspace.cache("exports", "usd.npz")
        arrays: dict[str, Array] = {}
        description = _description(workspace, model, arrays)
        try:
            save_arrays(arrays_file, arrays)
            with replacing(path) as scratch:
                if not blender.call("usd", {**description, "arrays": str(arrays_file), "path": str(scratch)})[
                    "written"
                ]:
                    raise _NoLibrary
        except _NoLibrary:
            path.unlink(missing_ok=True)
            return Export(None, [SKIPPED])
        finally:
            arrays_file.unlink(missing_ok=True)
        return Export(path)

    return unless_current(workspace, assembly, "object.usdz", write)


class _NoLibrary(Exception):
    pass


def _description(workspace: Workspace, model: Model, arrays: dict[str, Array]) -> dict[str, Any]:
    mechanism = model.mechanism
    assembly, body_of = mechanism.assembly, mechanism.body_of
    loops = [loop for loop in assembly.loops if body_of[loop.a] != body_of[loop.b]]
    return {
        "name": model.name,
        "anchored": assembly.design.mounting == "wall",
        "materials": [_material(workspace, material, name) for material, name in model.materials.items()],
        "bodies": [_body(model, body, members, arrays) for body, members in mechanism.bodies.items()],
        "joints": [_joint(model, motion.joint) for motion in mechanism.motions.values()],
        "loops": [{"name": f"loop_{n}", **_between(model, loop.a, loop.b, loop)} for n, loop in enumerate(loops)],
    }


def _material(workspace: Workspace, material: Material, name: str) -> dict[str, Any]:
    maps = {role: str(path) for role, path in vars(texture_maps(workspace, material)).items() if path}
    surface: dict[str, Any] = {
        "color": material.linear_color,
        "metallic": material.metallic,
        "roughness": material.roughness,
    }
    if look := material.look:
        surface |= {"emission": look.emission, "has_alpha_map": bool(look.alpha_map)}
    return {"name": name, "friction": material.friction, "maps": maps, **surface}


def _body(model: Model, name: str, members: list[str], arrays: dict[str, Array]) -> dict[str, Any]:
    """Instances on fixed joints make one rigid body: simulators limit how many links an articulation has."""
    pivot, links = model.links[name].pivot, [model.links[member] for member in members]
    parts = [Inertial(x.inertial.mass, x.inertial.center + x.pivot - pivot, x.inertial.inertia) for x in links]
    mass = sum(part.mass for part in parts)
    center = np.sum([part.mass * part.center for part in parts], axis=0) / mass
    moments, axes = Inertial(mass, center, np.sum([part.about(center) for part in parts], axis=0)).principal()
    return {
        "name": name,
        "position": pivot.tolist(),
        "mass": mass,
        "center": center.tolist(),
        "moments": moments.tolist(),
        "axes": quaternion(axes).tolist(),
        "instances": [_instance(model, member, model.links[member], pivot, arrays) for member in members],
    }


def _instance(model: Model, name: str, link: Link, body_pivot: Array, arrays: dict[str, Array]) -> dict[str, Any]:
    for surface in link.surfaces:
        for field in ("vertices", "normals", "uvs", "triangles"):
            arrays[f"{surface.key}.{field}"] = getattr(surface, field)
        arrays |= {f"{surface.key}.{layer}": values for layer, values in _layers(surface).items()}
    for index, hull in enumerate(link.hulls):
        arrays[f"{name}.{index}.vertices"], arrays[f"{name}.{index}.triangles"] = hull.points, hull.triangles
    contact = next((surface.material for surface in link.surfaces if surface.material.friction == link.friction), None)
    return {
        "name": name,
        "position": (link.placement[:3, 3] + link.pivot - body_pivot).tolist(),
        "orientation": quaternion(link.placement[:3, :3]).tolist(),
        "surfaces": [
            {"arrays": each.key, "layers": list(_layers(each)), "material": model.materials[each.material]}
            for each in link.surfaces
        ],
        "hulls": [f"{name}.{index}" for index in range(len(link.hulls))],
        "contact_material": model.materials[contact] if contact else None,
    }


def _layers(surface: Surface) -> dict[str, Array]:
    """A person's further UV maps and vertex colours, by the names of their primvars."""
    uv_maps = [layer for index, layer in enumerate(surface.uv_maps) if index != surface.uv_index]
    colors = {f"color{number}": layer for number, layer in enumerate(surface.colors)}
    return {f"st{number}": layer for number, layer in enumerate(uv_maps, 1)} | colors


def _between(model: Model, a: str, b: str, pin: Joint | Loop) -> dict[str, Any]:
    """The joint's frame in both bodies, with its X along the axis."""
    bodies, axis = [model.mechanism.body_of[name] for name in (a, b)], np.array(pin.axis)
    across = unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin()]))
    return {
        "bodies": bodies,
        "positions": [(np.array(pin.origin_xyz) - model.links[body].pivot).tolist() for body in bodies],
        "orientation": quaternion(np.column_stack([axis, across, np.cross(axis, across)])).tolist(),
    }


def _joint(model: Model, joint: Joint) -> dict[str, Any]:
    """In UsdPhysics' units: degrees for turns."""
    motions = model.mechanism.motions
    dynamics, limit, motion = model.dynamics[joint.name], model.limit(joint), motions[joint.name]
    scale, source_scale = (1 if each.slides else math.degrees(1) for each in (motion, motions[motion.source]))
    return {
        "name": joint.name,
        "slides": motion.slides,
        "limit": [end * scale for end in limit] if limit else None,
        "damping": dynamics.damping / scale,
        "effort": dynamics.effort,
        "friction": dynamics.friction,
        "velocity": dynamics.velocity * scale,
        "mimic": [motion.source, motion.multiplier * scale / source_scale] if joint.mimic else None,
        **_between(model, joint.parent, joint.child, joint),
    }
