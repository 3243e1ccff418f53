"""An assembly with a person's meshes, objects, deletions and scale."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..geometry.arrays import Array, point_of, unit
from ..geometry.mesh import Mesh
from ..substrate.errors import InputError
from .assembly import Assembly
from .design import Joint, Loop, Part, default_joint_name
from .instances import Instance
from .overrides import Overrides

Pin = TypeVar("Pin", Joint, Loop)


def box_fields(bounds: Array) -> dict[str, Any]:
    low, high = bounds
    return {"world_xyz": tuple(((low + high) / 2).tolist()), "world_extents": tuple((high - low).tolist())}


def with_instance_meshes(assembly: Assembly, meshes: Mapping[str, Mesh]) -> Assembly:
    """Single copies of a part with a shape of their own."""
    own = {name: meshes[name] for name, one in assembly.instances.items() if name in meshes and one.part.instances}
    if not own:
        return assembly
    instances = dict(assembly.instances)
    for name, mesh in own.items():
        instances[name] = replace(instances[name], part=instances[name].part.model_copy(update=box_fields(mesh.bounds)))
    return replace(assembly, instances=instances, meshes={**assembly.meshes, **own})


def as_shown(assembly: Assembly, overrides: Overrides, meshes: Mapping[str, Mesh]) -> Assembly:
    """With the looks and the added objects. Blender applies the deletions and the scale itself."""
    if overrides == assembly.overrides:
        return assembly
    instances, joints = dict(assembly.instances), list(assembly.joints)
    taken = {*instances, *(part.name for part in assembly.design.parts)}
    added = {
        name: parent if parent in instances else assembly.root
        for name, parent in overrides.added.items()
        if name in meshes and name not in taken
    }
    for name, parent in added.items():
        instances[name] = Instance(name, Part(name=name, **box_fields(meshes[name].bounds)), np.eye(4))
        joints.append(Joint(name=default_joint_name(name, "_own"), parent=parent, child=name, type="fixed"))
    parts = (*assembly.design.parts, *(instances[name].part for name in added))
    return replace(
        assembly,
        design=assembly.design.model_copy(update={"parts": parts}),
        instances=instances,
        joints=tuple(joints),
        meshes={**assembly.meshes, **{name: meshes[name] for name in added}},
        overrides=overrides.model_copy(update={"added": added}),
    )


def as_exported(shown: Assembly) -> Assembly:
    removed, scale = shown.instances.keys() & shown.overrides.removed, np.array(shown.overrides.scale)
    if shown.design.requirements and (removed or (scale != 1).any()):  # the person now wants something else
        shown = replace(shown, design=shown.design.model_copy(update={"requirements": ()}))
    assembly = _without(shown, removed) if removed else shown
    return _scaled(assembly, scale) if (scale != 1).any() else assembly


def designed_joints(fitted: Sequence[Joint], exported: Assembly, designed: Mapping[str, Joint]) -> tuple[Joint, ...]:
    """The limits that were changed on the exported assembly's joints, on those of the design (by child)."""
    joints = []
    for joint in fitted:
        if joint.limit and joint not in exported.joints:
            stretch = _stretch(designed[joint.child], np.array(exported.overrides.scale))
            limit = (joint.limit[0] / stretch, joint.limit[1] / stretch)
            joints.append(designed[joint.child].model_copy(update={"type": joint.type, "limit": limit}))
    return tuple(joints)


def _without(assembly: Assembly, removed: set[str]) -> Assembly:
    """What hung on a removed instance hangs on the nearest one above it."""
    instances = {name: one for name, one in assembly.instances.items() if name not in removed}
    if not instances:
        raise InputError("overrides.json: removed: no part is left")
    parents = {joint.child: joint.parent for joint in assembly.joints}

    def above(name: str) -> str | None:
        while name in parents and parents[name] in removed:
            name = parents[name]
        return parents.get(name)

    kept = [joint for joint in assembly.joints if joint.child in instances]
    orphans = sorted((joint for joint in kept if above(joint.child) is None), key=lambda joint: joint.moves)
    root = orphans[0].child if orphans else assembly.root
    kept = [joint for joint in kept if joint.child != root]
    names = {joint.name for joint in kept}
    loops = tuple(loop for loop in assembly.loops if not {loop.a, loop.b} & removed)
    joints = []
    for joint in kept:
        links = {
            field: None for field in ("mimic", "requires") if (to := getattr(joint, field)) and to.joint not in names
        }
        changes = {"parent": above(joint.child) or root, "passive": joint.passive and bool(loops), **links}
        joints.append(joint.model_copy(update=changes))
    left = {one.part.name for one in instances.values()}
    return replace(
        assembly,
        design=assembly.design.model_copy(update={"parts": tuple(p for p in assembly.design.parts if p.name in left)}),
        instances=instances,
        joints=tuple(joints),
        loops=loops,
        meshes={name: mesh for name, mesh in assembly.meshes.items() if name in instances},
    )


def _stretch(joint: Joint, scale: Array) -> float:
    """How much longer the joint's travel gets."""
    if joint.path:
        legs = np.diff(joint.path, axis=0)
        return float(np.linalg.norm(legs * scale, axis=1).sum() / np.linalg.norm(legs, axis=1).sum())
    return float(np.linalg.norm(scale * joint.axis)) if joint.type == "prismatic" else 1.0


def _scaled_pin(pin: Pin, scale: Array) -> Pin:
    points = {field: getattr(pin, field, None) for field in ("origin_xyz", "contact_xyz", "trail_xyz")}
    changes = {field: point_of(scale * point, 9) for field, point in points.items() if point}
    if pin.axis:
        slides = isinstance(pin, Joint) and pin.type == "prismatic"
        changes["axis"] = point_of(unit(scale * pin.axis) * (1 if slides else np.sign(scale.prod())), 12)
    return pin.model_copy(update=changes)


def _scaled_joint(joint: Joint, scale: Array, stretches: Mapping[str, float]) -> Joint:
    scaled = _scaled_pin(joint, scale)
    if joint.path:
        path, axis = tuple(point_of(scale * point, 9) for point in joint.path), point_of(unit(joint.axis / scale), 12)
        tightest = np.abs(scale)[np.abs(axis) < 0.99].min()
        scaled = scaled.model_copy(update={"path": path, "axis": axis, "bend": joint.bend * float(tightest)})
    return with_units(scaled, stretches)


def with_units(joint: Joint, stretches: Mapping[str, float]) -> Joint:
    """With each joint's values multiplied by its stretch."""
    changes: dict[str, Any] = {"rest": joint.rest * stretches[joint.name]}
    if joint.limit:
        changes["limit"] = tuple(end * stretches[joint.name] for end in joint.limit)
    if joint.mimic:
        multiplier = joint.mimic.multiplier * stretches[joint.name] / stretches[joint.mimic.joint]
        changes["mimic"] = joint.mimic.model_copy(update={"multiplier": multiplier})
    if joint.requires:
        ends = tuple(end * stretches[joint.requires.joint] for end in joint.requires.range)
        changes["requires"] = joint.requires.model_copy(update={"range": ends})
    return joint.model_copy(update=changes)


def _scaled_mass(part: Part, linear: Array, growth: float) -> dict[str, Any]:
    changes: dict[str, Any] = {"mass": part.mass and part.mass * growth}
    if part.center_of_mass:
        changes["center_of_mass"] = point_of(linear @ part.center_of_mass, 9)
    if part.inertia:
        covariance = growth * linear @ (np.trace(part.inertia) / 2 * np.eye(3) - part.inertia) @ linear.T
        changes["inertia"] = tuple(map(tuple, (np.trace(covariance) * np.eye(3) - covariance).tolist()))
    return changes


def _scaled(assembly: Assembly, scale: Array) -> Assembly:
    """The scale goes into the meshes, since instances' matrices must stay rigid."""
    instances, meshes, design, growth = {}, {}, assembly.design, abs(float(scale.prod()))
    shared: dict[tuple[str, bytes], Mesh] = {}
    for name, one in assembly.instances.items():
        matrix, local = one.matrix.copy(), np.eye(4)
        matrix[:3, 3] *= scale
        local[:3, :3] = (matrix[:3, :3].T * scale @ matrix[:3, :3]).round(7) + 0.0
        corners = one.part.box.corners @ local[:3, :3].T
        box = box_fields(np.array([corners.min(axis=0), corners.max(axis=0)]))
        sites = tuple(s.model_copy(update={"xyz": point_of(local[:3, :3] @ s.xyz, 9)}) for s in one.part.sites)
        changes = {**box, "sites": sites, **_scaled_mass(one.part, local[:3, :3], growth)}
        if (flexible := one.part.flexible) and flexible.ends:
            ends = tuple(point_of(local[:3, :3] @ end, 9) for end in flexible.ends)
            changes["flexible"] = flexible.model_copy(update={"ends": ends})
        instances[name] = Instance(name, one.part.model_copy(update=changes), matrix)
        if mesh := assembly.meshes.get(name):
            key = mesh.digest, local.tobytes()
            meshes[name] = shared[key] = shared.get(key) or mesh.transformed(local)
    parts = {one.part.name: one.part for one in instances.values()}
    stretches = {joint.name: _stretch(joint, scale) for joint in assembly.joints}
    return replace(
        assembly,
        design=design.model_copy(update={"parts": tuple(parts.values()), "mass": design.mass and design.mass * growth}),
        instances=instances,
        joints=tuple(_scaled_joint(joint, scale, stretches) for joint in assembly.joints),
        loops=tuple(_scaled_pin(loop, scale) for loop in assembly.loops),
        meshes=meshes,
    )
