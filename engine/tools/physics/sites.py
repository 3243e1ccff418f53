"""What a part's solid shows at a site: how far off it is, how thick a handle is, and how large a cavity."""

import math

import numpy as np
from manifold3d import Manifold

from ...asset.design import Site
from ...geometry.arrays import Array
from ...geometry.solids import arrays_of, bounds_of
from ...geometry.transforms import frame_along
from ...geometry.triangle_tree import TriangleTree
from ...geometry.triangles import triangle_array

FRONT = (0.0, -1.0, 0.0)
BITE = 0.004  # how far behind its face a handle is measured


def is_inside(solid: Manifold, point: Array) -> bool:
    return bool(solid.winding_number(point[None])[0])


def surface_distances(solid: Manifold, sites: tuple[Site, ...]) -> list[float]:
    tree = TriangleTree(triangle_array(*arrays_of(solid)))
    return list(tree.nearest(np.array([site.xyz for site in sites]).T)[0].tolist())


def first_hit(solid: Manifold, point: Array, way: Array) -> float:
    """The distance to the surface along a ray; infinite if there is none."""
    far = float(np.linalg.norm(np.abs(bounds_of(solid) - point).max(axis=0))) + 1
    hits = solid.ray_cast(tuple(point), tuple(point + far * way))
    return float(np.linalg.norm(hits[0].position - point)) if hits else math.inf


def walls_around(solid: Manifold, site: Site) -> Array:
    """(2, 3): how far the solid is from the site, down and up each axis."""
    return np.array([[first_hit(solid, np.array(site.xyz), side * axis) for axis in np.eye(3)] for side in (-1, 1)])


def grasp_at(solid: Manifold, site: Site) -> tuple[Array, Array, float] | None:
    """For fingers that come from the site's direction: the point between them, their closing axis, and their gap."""
    point, outwards = np.array(site.xyz), np.array(site.direction or FRONT)
    if not is_inside(solid, point) or first_hit(solid, point, outwards) < BITE / 4:
        faces = {way: first_hit(solid, point + way * 1e-5 * -outwards, way * outwards) for way in (-1, 1)}
        way = min(faces, key=faces.__getitem__)
        if math.isinf(faces[way]):
            return None
        way = -1 if faces[way] < BITE / 4 else way
        point = point + way * (min(faces.values()) + 1e-4) * outwards
        point += way * min(BITE, first_hit(solid, point, way * outwards) / 2) * outwards
    angles = np.arange(8) * math.pi / 8
    axes = np.column_stack([np.cos(angles), np.sin(angles)]) @ frame_along(outwards)[:3, :2].T
    sides = np.array([[first_hit(solid, point, side * axis) for side in (-1, 1)] for axis in axes])
    if not np.isfinite(sides).all():
        return None
    best = int((sides.sum(axis=1) * (1 + 0.1 * (np.arange(8) % 4 > 0))).argmin())  # square to the world, if as good
    return point + axes[best] * (sides[best, 1] - sides[best, 0]) / 2, axes[best], float(sides[best].sum())
