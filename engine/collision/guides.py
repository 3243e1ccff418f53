"""A drawer that leaves the runners on either side of it, while a longer surface still lies near it."""

from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Array
from ..geometry.transforms import transformed
from .penetration import clashing
from .shapes import Shape

STEEPEST = 0.5  # the sine of a drawer's slope
LOOSEST = 4  # joint gaps: walls this far away no longer make a guide, but keep a body from being called free of one
SHORTEST = 0.25  # of the drawer's length; less is a catch, or the jamb that a sliding door shuts into
OVERLAP = 1.2  # in tolerances: how far solids must overlap for their cores to meet


def runners_length(
    movers: Sequence[Shape], holders: Sequence[Shape], frame: Array, travel: float, gap: float, tolerance: float
) -> float | None:
    """How far the movers slide along the frame's Z until nothing keeps them in line; None if beyond `travel`."""
    way, axes = frame[2, :3], frame[:2, :3]

    def is_flanked(distance: float, axis: Array, reach: float) -> bool:
        matrix = np.eye(4)
        for side in (1, -1):
            matrix[:3, 3] = (distance - OVERLAP * tolerance) * way + side * (reach + OVERLAP * tolerance) * axis
            if not clashing(movers, holders, matrix, tolerance):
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
        return None
    while free - held > tolerance / 8:
        middle = (held + free) / 2
        held, free = (middle, free) if is_held(middle) else (held, middle)
    return held
