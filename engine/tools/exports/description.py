"""object.json: the parts, joints and sites, for programs that act on an asset without reading its geometry."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...asset.design import Joint
from ...geometry.arrays import point_of
from ...geometry.bounds import point_bounds, transformed_bounds
from ...geometry.solids import solid_of
from ...geometry.transforms import transformed
from ...substrate.files import write_json
from ..physics.sites import grasp_at, walls_around
from .joint_values import exported_values
from .model import Model

NUMBERS = ("friction", "damping", "stiffness", "spring_rest", "armature", "effort", "velocity")


def write_description(model: Model, folder: Path) -> Path:
    assembly = model.mechanism.assembly
    description = {
        "version": 1,
        "name": model.name,
        "description": assembly.design.description,
        "mounting": assembly.design.mounting,
        "parameters": assembly.design.parameters,
        "total_mass": _rounded(model.mass),  # SimReady reads this file too, and refuses a `mass` beside the USD's
        "bounds": [point_of(corner) for corner in assembly.bounds],
        "parts": [_part(model, name) for name in model.links],
        "joints": [_joint(model, joint) for joint in assembly.joints],
        "sites": [site for name in model.links for site in _sites(model, name)],
    }
    write_json(folder / "object.json", description)
    return folder / "object.json"


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


def _part(model: Model, name: str) -> dict[str, Any]:
    link, assembly = model.links[name], model.mechanism.assembly
    instance, mesh = assembly.instances[name], assembly.meshes.get(name)
    bounds = point_bounds(transformed(mesh.vertices, instance.matrix)) if mesh else instance.box.bounds
    return {
        "name": link.name,
        "part": link.part,
        "label": link.label,
        "body": model.links[model.mechanism.body_of[name]].name,
        "material": link.material.kind,
        "mass": _rounded(link.inertial.mass),
        "origin_xyz": point_of(link.pivot),
        "bounds": [point_of(corner) for corner in bounds],
        **(
            {"ties": [model.links[tie].name for tie in one.skin.tie_weights]}
            if (one := model.skinned.get(name))
            else {}
        ),
    }


def _joint(model: Model, joint: Joint) -> dict[str, Any]:
    entry = joint.model_dump(mode="json", exclude={"contact_xyz", "dynamics"}, exclude_defaults=True)
    entry |= {"name": model.alias(joint.name), **exported_values(model.mechanism, joint)}
    entry |= {"parent": model.links[joint.parent].name, "child": model.links[joint.child].name}
    if own := model.behaviours.get(joint.name):
        entry["dynamics"] = {"kind": own.kind, **{name: _rounded(getattr(own, name)) for name in NUMBERS}}
        entry["dynamics"]["spring_rest"] += joint.rest
    return entry


def _sites(model: Model, name: str) -> Iterator[dict[str, Any]]:
    link, mechanism = model.links[name], model.mechanism
    instance, mesh = mechanism.assembly.instances[name], mechanism.assembly.meshes.get(name)
    for site, designed in zip(link.sites, instance.part.sites, strict=True):
        carrier = [model.alias(motion.joint.name) for motion in mechanism.chain(name)[-1:]]
        entry = {**site.model_dump(mode="json"), "part": link.name, "joint": next(iter(carrier), None)}
        if mesh and site.kind == "handle" and (grasp := grasp_at(solid_of(mesh).manifold, designed)):
            point, axis = transformed(grasp[0], instance.matrix), instance.matrix[:3, :3] @ grasp[1]
            entry["grasp"] = {"xyz": point_of(point), "axis": point_of(axis), "width": round(grasp[2], 5)}
        if mesh and site.kind == "cavity":
            room = designed.xyz + walls_around(solid_of(mesh).manifold, designed) * np.array([[-1], [1]])
            entry["bounds"] = [point_of(end) for end in transformed_bounds(room.clip(*mesh.bounds), instance.matrix)]
        yield entry
