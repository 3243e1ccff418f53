"""How far a body slides before it leaves what guides it."""

import math
from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold

from ..geometry.arrays import Array
from ..geometry.bisection import bisect
from ..geometry.bounds import bounds_around, grown
from ..geometry.solids import bounds_of
from ..geometry.transforms import transformed
from .penetration import intersecting
from .shapes import Shape

STEEPEST = 0.5  # the sine of a drawer's slope
LOOSEST = 4  # joint gaps: walls this far away no longer make a guide, but keep a body from being called free of one
SHORTEST = 0.25  # of the drawer's length; less is a catch, or the jamb that a sliding door shuts into
OVERLAP = 1.2  # in tolerances: how far solids must overlap to meet once eroded


def guided_length(
    movers: Sequence[Shape], holders: Sequence[Shape], frame: Array, gap: float, tolerance: float
) -> float:
    """How far the movers slide along the frame's Z until no part of them is level with what lies beside their path."""
    own, guide = ([shape.at(frame) for shape in shapes] for shapes in (movers, holders))
    guides = _beside(guide, bounds_around(np.array([bounds_of(solid) for solid in own])), gap)
    runners = _beside(own, guides, gap) if guides is not None else None
    if guides is None or runners is None:
        return math.inf
    engaged = min(guides[1, 2], runners[1, 2]) - max(guides[0, 2], runners[0, 2])
    # What only rests against the end of its parent, like a lid that lifts off, has no guide to leave.
    return float(guides[1, 2] - runners[0, 2]) if engaged > tolerance else math.inf


def _beside(solids: list[Manifold], box: Array, gap: float) -> Array | None:
    """The box around what lies in, or within `gap` of, the column through `box` along Z."""
    found = []
    for solid in solids:
        own, column = bounds_of(solid), grown(box, gap)
        column[:, 2] = own[0, 2] - gap, own[1, 2] + gap
        inside = solid ^ Manifold.cube(tuple(column[1] - column[0])).translate(tuple(column[0]))
        if not inside.is_empty():
            found.append(bounds_of(inside))
    return bounds_around(np.array(found)) if found else None


def runners_length(
    movers: Sequence[Shape], holders: Sequence[Shape], frame: Array, travel: float, gap: float, tolerance: float
) -> float | None:
    """How far the movers slide along the frame's Z until nothing keeps them in line; None if beyond `travel`."""
    way, axes = frame[2, :3], frame[:2, :3]

    def is_flanked(distance: float, axis: Array, reach: float, sides: Sequence[float] = (1, -1)) -> bool:
        matrix = np.eye(4)
        for side in sides:
            matrix[:3, 3] = (distance - OVERLAP * tolerance) * way + side * (reach + OVERLAP * tolerance) * axis
            if not intersecting(movers, holders, matrix, tolerance):
                return False
        return True

    def is_held(distance: float) -> bool:
        return any(is_flanked(distance, axis, reach) for reach in (gap, LOOSEST * gap) for axis in axes)

    # Its weight keeps a drawer on its runners; what slides upright is guided only if it is held all round.
    across = axes if abs(way[2]) > STEEPEST else [axes[np.abs(axes[:, 2]).argmin()]]
    length = np.ptp(transformed(np.concatenate([shape.arrays[0] for shape in movers]), frame)[:, 2])
    held, free = SHORTEST * float(length), travel
    if free <= held or is_held(free):
        return None
    if not all(is_flanked(at, axis, gap) for at in (OVERLAP * tolerance, held) for axis in across):
        # Or it runs between an upper and a lower rail, and ends with nothing beneath it.
        upright = axes[np.abs(axes[:, 2]).argmax()]
        between = len(across) == 1 and all(is_flanked(at, upright, gap) for at in (OVERLAP * tolerance, held))
        if not between or is_flanked(free, upright, gap, [-np.sign(upright[2])]):
            return None
    return bisect(is_held, held, free, tolerance / 8)[0]
