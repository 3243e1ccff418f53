"""`tipping`: a floor-standing asset whose centre of mass, at rest, is not over its feet."""

from collections.abc import Iterator

import numpy as np
from manifold3d import CrossSection

from ...asset.finding import Caused, Finding
from ...asset.phrases import millimetres, place
from ...collision.scene import Scene
from ...geometry.arrays import Array, point_of
from ...geometry.transforms import transformed
from ...tools.physics.mass import combined, world_inertials

FOOT_HEIGHT = 3.0  # in tolerances: what comes this near the lowest point stands on the floor
MAX_LIFT = 0.05  # as a share of its height: an asset that starts higher above the floor isn't standing on it


def find_tipping(scene: Scene) -> Iterator[Caused]:
    assembly = scene.assembly
    if assembly.design.mounting != "floor" or assembly.unbuilt or any(scene.problems.values()):
        return
    floor = min(shape.box[0, 2] for shape in scene.shapes.values())
    if floor > max(MAX_LIFT * assembly.bounds[1, 2], scene.joint_gap):
        return
    placed = (transformed(assembly.meshes[name].vertices, assembly.instances[name].matrix) for name in scene.shapes)
    feet = [vertices[vertices[:, 2] <= floor + FOOT_HEIGHT * scene.tolerance, :2] for vertices in placed]
    if not len(points := np.concatenate(feet)):
        return
    middle = combined([*world_inertials(scene.workspace, scene.whole).values()]).center
    beyond = _distance_outside(points, middle[:2], scene.tolerance)
    if beyond > scene.tolerance:
        standing = tuple(name for name, foot in zip(scene.shapes, feet, strict=True) if len(foot))
        message = (
            f"The asset would tip over: its centre of mass, at {place(middle)}, is {millimetres(beyond)} outside what "
            "it stands on. Widen or weight the base, or set the design's mounting to wall or handheld."
        )
        yield (
            None,
            Finding(
                code="tipping",
                severity="warning",
                parts=standing,
                message=message,
                location=point_of(middle),
                agent="build",
            ),
        )


def _distance_outside(points: Array, point: Array, tolerance: float) -> float:
    """From the convex hull of points in a plane; 0 inside it."""
    pad = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * tolerance / 20  # a point or a line has a hull too
    hull = np.asarray(CrossSection.hull_points((points[:, None] + pad).reshape(-1, 2)).to_polygons()[0])
    edges, offsets = np.roll(hull, -1, axis=0) - hull, point - hull
    if (edges[:, 0] * offsets[:, 1] >= edges[:, 1] * offsets[:, 0]).all():
        return 0.0
    along = np.clip((offsets * edges).sum(axis=1) / (edges**2).sum(axis=1), 0, 1)
    return float(np.linalg.norm(offsets - along[:, None] * edges, axis=1).min())
