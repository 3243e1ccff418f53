"""Thin walls and wires that change sides during a motion, looked for where their triangles cross."""

from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Array, point_of, spread
from ..geometry.transforms import transformed
from .penetration import Penetration
from .shapes import Shape, shape_at
from .thin_walls import slip
from .wires import wire_slip

TRACED_POINTS = 4
CANDIDATE_POINTS = 256


def first_slip(
    movers: Sequence[Shape],
    obstacles: Sequence[Shape],
    sides: tuple[Array, Array],
    poses: tuple[Array, Array, Array],
    tolerance: float,
) -> tuple[float, Penetration] | None:
    """The share of the way from the first pose to the last at which they meet.

    `sides` are both bodies' triangles that cross near the second pose, in the mover's rest frame.
    """
    before, now, after = poses
    own, other = (triangles.mean(axis=0).T[spread(triangles.shape[2], CANDIDATE_POINTS)] for triangles in sides)
    # A wire's triangles are long, so only the nearest are sure to lie at the crossing.
    apart = np.linalg.norm(own[:, None] - other, axis=2)
    nearest = own[apart.min(axis=1).argmin()], other[apart.min(axis=0).argmin()]
    for point in np.concatenate([*(side[spread(len(side), TRACED_POINTS)] for side in (own, other)), nearest]):
        mover, obstacle = shape_at(movers, point), shape_at(obstacles, transformed(point[None], now)[0])
        slipped = slip(mover, obstacle, point, before, after, tolerance)
        if slipped := slipped or wire_slip(mover, obstacle, point, poses, tolerance):
            return slipped[0], Penetration(mover.name, obstacle.name, 0.0, True, point_of(slipped[1]))
    return None
