"""How far apart the hulls of two bodies have to stay."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...geometry.arrays import Array
from .encounters import Encounter
from .refining import Placed

NARROW_GAP = 0.0004  # times the asset's tolerance scale
NARROW_SHARE = 0.0005  # of the smaller body's size, where that is more
BULLET_MARGINS = 0.00205  # PyBullet grows every hull by 1 mm
# PyBullet keeps a contact until it has slid by 2% of the smaller link's radius, and jams on one that closes sooner.
# It takes that radius from a box that may be turned, and so larger than ours.
BULLET_MEMORY = 0.02 * 1.3


def narrow_gap(encounter: Encounter, tolerance_scale: float) -> float:
    return max(NARROW_GAP * tolerance_scale, NARROW_SHARE * encounter.size)


def bullet_memory(pieces: Sequence[Placed]) -> float:
    """For the link that these pieces make up."""
    boxes = np.array([placed.hull.bounds for placed in pieces])
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    center = np.average(boxes.mean(axis=1), axis=0, weights=[placed.piece.volume for placed in pieces])
    return BULLET_MEMORY * float(np.linalg.norm(high - low) / 2 + np.linalg.norm((low + high) / 2 - center))


def bullet_gaps(
    encounter: Encounter, still: Sequence[Placed], moving: Sequence[Placed], memories: Mapping[str, float]
) -> Array:
    """(len(still), len(moving)): wide enough that no contact which PyBullet remembers can close."""
    memory = np.minimum.outer(*([memories[placed.instance] for placed in side] for side in (still, moving)))
    if encounter.both_turn:
        # A remembered normal doesn't turn with the bodies, so the contact closes even where they keep their distance.
        return np.asarray(memory + BULLET_MARGINS)
    gaps = np.hypot(memory, BULLET_MARGINS)
    if encounter.slide is not None:
        # Hulls that slide side by side all the way only meet across the motion. That spares thin walls.
        shifts = encounter.steps[..., :3, 3] @ encounter.slide
        first, second = (
            np.array([(along.min(), along.max()) for along in (p.hull.points @ encounter.slide for p in side)])
            for side in (still, moving)
        )
        never_behind = second[:, 1] + shifts.min() >= first[:, :1] - 1e-6
        never_ahead = second[:, 0] + shifts.max() <= first[:, 1:] + 1e-6
        gaps[never_behind & never_ahead] = BULLET_MARGINS
    return np.asarray(gaps)
