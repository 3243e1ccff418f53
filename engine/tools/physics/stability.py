"""Whether an asset that stands on the floor has its centre of mass over its feet."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from manifold3d import CrossSection

from ...asset.assembly import Assembly
from ...geometry.arrays import Array
from ...geometry.transforms import IDENTITY, transformed
from ...substrate.workspace import Workspace
from .mass import combined, world_inertials

FOOT_HEIGHT = 3.0  # in tolerances: what comes this near the lowest point stands on the floor


@dataclass(frozen=True, eq=False)
class Stance:
    center: Array
    feet: tuple[str, ...]
    margin: float  # from the centre to the nearest edge of what it stands on; negative if it tips


def stance_of(workspace: Workspace, assembly: Assembly, poses: Mapping[str, Array]) -> Stance:
    rigid = assembly.rigid
    placed = {
        name: transformed(mesh.vertices, poses.get(name, IDENTITY) @ rigid.instances[name].matrix)
        for name, mesh in rigid.meshes.items()
    }
    level = min(vertices[:, 2].min() for vertices in placed.values()) + FOOT_HEIGHT * assembly.tolerance
    feet = {name: low for name, vertices in placed.items() if len(low := vertices[vertices[:, 2] <= level, :2])}
    inertials = world_inertials(workspace, assembly).items()
    center = combined([inertial.transformed(poses.get(name, IDENTITY)) for name, inertial in inertials]).center
    return Stance(center, tuple(feet), _depth_inside(np.concatenate([*feet.values()]), center[:2], assembly.tolerance))


def _depth_inside(points: Array, point: Array, tolerance: float) -> float:
    """The convex hull of points in a plane."""
    pad = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * tolerance / 20  # a point or a line has a hull too
    hull = np.asarray(CrossSection.hull_points((points[:, None] + pad).reshape(-1, 2)).to_polygons()[0])
    edges, offsets = np.roll(hull, -1, axis=0) - hull, point - hull
    along = np.clip((offsets * edges).sum(axis=1) / (edges**2).sum(axis=1), 0, 1)
    distance = float(np.linalg.norm(offsets - along[:, None] * edges, axis=1).min())
    return distance if (edges[:, 0] * offsets[:, 1] >= edges[:, 1] * offsets[:, 0]).all() else -distance
