"""Which faces can be seen from outside, in any pose."""

from collections.abc import Mapping, Sequence

import numpy as np

from ....geometry.arrays import Array, unit
from ....geometry.hulls import area_vectors
from ....geometry.rays import Rays, scattered
from ....geometry.shading import interpolated
from ....motion.mechanism import Mechanism
from ....substrate.progress import checkpoint
from ...render.demo_poses import limit_values

DRAWN_POSES = 28
RAYS_A_POSE = 3  # for each triangle of the asset. All go to those not yet seen, by their area
MOST_RAYS = 200_000
LIFT = 2e-5  # of the asset's size, by which a ray starts above its face

Pose = Mapping[str, Array]


def revealing_poses(mechanism: Mechanism) -> list[Pose]:
    """Rest, all joints open, and poses in which each driver is at random at rest, at a limit or anywhere."""
    random, drawn = np.random.RandomState(0), {}
    for driver in mechanism.drivers:
        lower, upper = mechanism.travel(driver)
        anywhere = np.linspace(lower, upper, DRAWN_POSES // 2 + 2)[1:-1] + random.uniform(-1, 1) * (upper - lower) / 50
        drawn[driver.name] = random.permutation(np.r_[np.resize([lower, 0, upper], DRAWN_POSES // 2), anywhere])
    mixed = [{name: float(values[n]) for name, values in drawn.items()} for n in range(DRAWN_POSES if drawn else 4)]
    return [mechanism.poses(v) for v in ({}, *limit_values(mechanism), *map(mechanism.with_requirements, mixed))]


def exposures(faces: Sequence[tuple[str, Array, bool]], poses: Sequence[Pose]) -> list[Array]:
    """For each instance, (T, 3, 3) corners at rest and whether they are see-through: how open the faces' fronts lie.

    That is the share of their rays that get out in the first pose that shows them, or half of it if that isn't rest.
    """
    rest = np.concatenate([corners for _, corners, _ in faces]).astype(np.float32)
    counts = [len(corners) for _, corners, _ in faces]
    owners = np.repeat(np.arange(len(faces)), counts)
    opaque = np.array([not clear for _, _, clear in faces])[owners]
    areas, lift = np.linalg.norm(area_vectors(rest), axis=1) + 1e-30, LIFT * np.ptp(rest, axis=(0, 1)).max()
    random, found = np.random.default_rng(0), np.zeros(len(rest))
    for number, pose in enumerate(poses):
        checkpoint()
        # The first poses are the open ones, which say best how much a face shows that was only glimpsed at rest.
        hidden = np.flatnonzero(found < (0.05 if number < 3 else 1e-12))
        if not opaque.any() or not len(hidden):
            break
        matrices = np.array([pose[name][:3] for name, _, _ in faces], np.float32)[owners]
        corners = rest @ matrices[:, :, :3].swapaxes(1, 2) + matrices[:, None, :, 3]
        budget = min(RAYS_A_POSE * len(rest), MOST_RAYS)
        tries = (areas[hidden] / areas[hidden].sum() * budget).astype(int) + (3 if number else 8)
        triangles = np.repeat(hidden, tries)
        weights = random.random((len(triangles), 2), np.float32)
        weights = np.where(weights[:, :1] + weights[:, 1:] > 1, 1 - weights, weights)
        normals = np.repeat(unit(area_vectors(corners[hidden])), tries, axis=0)
        directions = scattered(normals, unit(random.standard_normal((len(triangles), 3), np.float32)))
        out = Rays(corners[opaque]).escape(interpolated(corners, triangles, weights) + lift * normals, directions)
        shares = np.add.reduceat(out, np.cumsum(tries) - tries, dtype=float) / tries
        found[hidden] = np.maximum(found[hidden], shares / (2 if number else 1))
    return np.split(found if opaque.any() else found + 1, np.cumsum(counts)[:-1])
