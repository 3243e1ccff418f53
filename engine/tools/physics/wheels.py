"""The instances that roll on the floor, whose colliders must be truly round."""

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array, cross
from ...geometry.transforms import frame_along, transformed
from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from .primitives import Collider

MAX_CAMBER = 0.35  # the upward part of the axis
ROUNDNESS = 0.93  # its least radius over its greatest
TREAD = 0.85  # the share of the radius beyond which the tyre lies
CROWN = 0.04  # of the radius: how wide a steered wheel's tread is, and how far its shoulders stand back

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)


@dataclass(frozen=True, eq=False)
class Wheel:
    joint: str
    radius: float
    colliders: list[Collider]  # in the frame of its mesh


def wheels_of(mechanism: Mechanism) -> dict[str, Wheel]:
    """By instance."""
    assembly = mechanism.assembly
    axles = {
        name: chain
        for name in assembly.rigid.meshes
        if (chain := mechanism.chain(name)) and chain[-1].joint.type == "continuous"
        if abs(chain[-1].axis[2]) < MAX_CAMBER
    }
    if not axles:
        return {}
    floor = assembly.floor
    return {name: wheel for name, chain in axles.items() if (wheel := _wheel(mechanism, name, chain, floor))}


def _wheel(mechanism: Mechanism, name: str, chain: list[Motion], floor: float) -> Wheel | None:
    assembly, axle = mechanism.assembly, chain[-1]
    mesh, matrix = assembly.meshes[name], assembly.instances[name].matrix
    frame = np.linalg.inv(matrix) @ frame_along(axle.axis, axle.origin)
    points = transformed(mesh.vertices, np.linalg.inv(frame))
    radii = np.hypot(points[:, 0], points[:, 1])
    radius, lowest = float(radii.max()), transformed(mesh.vertices, matrix)[:, 2].min()
    reach = (points[:, :2] @ np.array([np.cos(_ANGLES), np.sin(_ANGLES)])).max(axis=0)
    if lowest > floor + assembly.joint_gap or reach.min() < ROUNDNESS * radius:
        return None
    # The asset stands where its mesh does, even if that is on the flat of a polygon or between two lugs.
    if abs(axle.axis[2]) < 1e-3:
        radius = float(axle.origin[2] - lowest)
    # A wide tread can't pivot on the spot, since its two edges would have to slip.
    steered = any(not above.slides and np.linalg.norm(cross(above.axis, axle.axis)) > 0.5 for above in chain[:-1])
    colliders = []
    for start, end in _tyres(points[mesh.triangles[(radii > TREAD * radius)[mesh.triangles].all(axis=1)], 2], radius):
        middle, half = np.eye(4), (end - start) / 2
        middle[2, 3] = start + half
        sizes = [(radius, CROWN * radius / 2), ((1 - CROWN) * radius, half)] if steered else [(radius, half)]
        colliders += [Collider("cylinder", middle, np.array([r, r, h])).transformed(frame) for r, h in sizes]
    return Wheel(axle.joint.name, radius, colliders) if colliders else None


def _tyres(heights: Array, radius: float) -> list[tuple[float, float]]:
    """Along the axis, given each triangle's corners. Twins that lie close count as one."""
    if not len(heights):
        return []
    order = np.argsort(heights.min(axis=1))
    starts, ends = heights.min(axis=1)[order], np.maximum.accumulate(heights.max(axis=1)[order])
    gaps = np.flatnonzero(starts[1:] - ends[:-1] > radius)
    return list(zip(starts[[0, *(gaps + 1)]].tolist(), ends[[*gaps, -1]].tolist(), strict=True))
