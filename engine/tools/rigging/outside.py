"""How much of what is seen from outside has changed."""

from collections.abc import Iterable, Mapping

import numpy as np

from ...geometry.arrays import Array
from ...geometry.bounds import bounds_around
from ...geometry.mesh import Mesh
from ...geometry.rays import Rays, sphere_points
from ...geometry.transforms import frame_along

DIRECTIONS, RAYS_ACROSS = 32, 96
DEPTH = 0.004  # of the size, along a ray


def _corners(meshes: Iterable[Mesh]) -> Array:
    return np.concatenate([mesh.vertices[mesh.triangles] for mesh in meshes])


def changed_shares(before: Iterable[Mesh], after: Mapping[str, Mesh]) -> dict[str, float]:
    """By what is seen there now, or "" for nothing: the share of the earlier view that is at another depth."""
    old, new = _corners(before), _corners(after.values())
    bounds = bounds_around(np.concatenate([old, new]))
    size, steps = float(np.linalg.norm(np.ptp(bounds, axis=0))), np.linspace(-0.5, 0.5, RAYS_ACROSS)
    grid = size * np.stack(np.broadcast_arrays(steps[:, None], steps, -0.6), axis=-1).reshape(-1, 3)
    ways = sphere_points(DIRECTIONS).astype(float)
    origins = np.concatenate([grid @ frame_along(way)[:3, :3].T for way in ways])
    was, now = (
        Rays(one - bounds.mean(axis=0)).cast(origins, ways.repeat(len(grid), 0), 2 * size) for one in (old, new)
    )
    is_hit = was.triangles >= 0
    # Through an open underside one sees the backs of faces, and that is the inside.
    is_inside = is_hit & (was.from_behind != (was.from_behind[is_hit].mean() > 0.5))
    changed = now.triangles[(np.abs(now.distances - was.distances) > DEPTH * size) & ~is_inside]
    owners = np.repeat(np.arange(1, len(after) + 1), [len(mesh.triangles) for mesh in after.values()])
    counts = np.bincount(np.where(changed < 0, 0, owners[changed]), minlength=len(after) + 1)
    return dict(zip(["", *after], (counts / max(is_hit.sum(), 1)).tolist(), strict=True))
