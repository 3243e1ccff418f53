"""Pieces whose solids, and not just their hulls, run into each other. Those must jam a simulator too."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array
from ...geometry.hulls import shallowest_overlap
from ...geometry.solids import bounds_of
from .encounters import Encounter, near_boxes, overlaps
from .refining import Placed, hulls_of

MAX_POSES_IN_STEP = 24


def clashing_pairs(encounter: Encounter, still: Sequence[Placed], moving: Sequence[Placed], tolerance: float) -> Array:
    """(len(still), len(moving)): true where two pieces overlap by more than `tolerance`."""
    hulls = hulls_of(still), hulls_of(moving)
    rows = overlaps(encounter, *hulls, near_boxes(encounter, *hulls, 0.0), tolerance)
    suspects: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    for row in rows.index.tolist():
        suspects[still[row[0]].instance, moving[row[1]].instance].append(row)
    clashing = np.zeros((len(still), len(moving)), bool)
    for index in map(np.array, suspects.values()):
        first, second = ([side[n] for n in np.unique(index[:, column])] for column, side in enumerate((still, moving)))
        solid, other, inverse = _solid_around(first), _solid_around(second), np.linalg.inv(first[0].matrix)
        counts = _poses_needed(encounter, still, moving, index)
        for step in np.unique(index[:, 2]).tolist():
            here = index[:, 2] == step
            poses = encounter.within(step, int(counts[here].max()))
            continues = step - 1 in index[:, 2] and np.array_equal(encounter.steps[step - 1, 2], poses[0])
            for number, pose in enumerate(poses):
                # The two solids, which mostly miss each other, are far cheaper to ask than every pair of pieces.
                relative = (inverse @ pose @ second[0].matrix)[:3]
                pairs = [(a, b) for a, b, _ in index[here].tolist() if not clashing[a, b]]
                asked_already = continues and number == 0
                if pairs and not asked_already and _is_deep(solid ^ other.transform(relative), tolerance):
                    for a, b in pairs:
                        clashing[a, b] = _clash(still[a], moving[b], pose, relative, tolerance)
    return clashing


def _solid_around(pieces: Sequence[Placed]) -> Manifold:
    """What their part has within the box around them."""
    corners = np.concatenate([placed.piece.vertices for placed in pieces])
    low, size = corners.min(axis=0), np.ptp(corners, axis=0)
    return pieces[0].tree.whole.solid ^ Manifold.cube(tuple(size * 1.02)).translate(tuple(low - size * 0.01))


def _poses_needed(encounter: Encounter, still: Sequence[Placed], moving: Sequence[Placed], index: Array) -> Array:
    """For each row, enough that neither piece jumps over the other."""
    a, b, steps = index.T
    thickness, its_thickness = (np.array([placed.hull.thickness for placed in side]) for side in (still, moving))
    middles = np.array([(*placed.hull.bounds.mean(axis=0), 1) for placed in moving])
    changes = encounter.steps[steps, 2] - encounter.steps[steps, 0]
    travels = np.linalg.norm(changes @ middles[b, :, None], axis=(1, 2))
    return np.asarray(np.clip(np.ceil(2 * travels / (thickness[a] + its_thickness[b])), 1, MAX_POSES_IN_STEP))


def _is_deep(shared: Manifold, tolerance: float) -> bool:
    """Whether the shared solid could be more than a graze: a sheet that passes right through shares little."""
    return bool(shared.volume() > tolerance**3 / 4 and np.sort(np.ptp(bounds_of(shared), axis=0))[1] > tolerance)


def _clash(still: Placed, moving: Placed, pose: Array, relative: Array, tolerance: float) -> bool:
    depth = shallowest_overlap(still.hull, moving.hull, pose[None])[1]
    if depth <= tolerance:
        return False
    shared = still.piece.solid ^ moving.piece.solid.transform(relative)
    if shared.volume() <= 0:
        return False
    if 2 * shared.volume() > tolerance * shared.surface_area():
        return True
    # A sheet or a corner shares little volume however far it goes in, but then it shares all that its hull does.
    first, second = (Manifold.hull_points(placed.piece.hull.points) for placed in (still, moving))
    return bool(depth > 1.5 * tolerance and shared.volume() > 0.8 * (first ^ second.transform(relative)).volume())
