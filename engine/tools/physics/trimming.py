"""Planes that cut two bodies' hulls back until they stay apart, except where the solids themselves collide."""

from collections.abc import Sequence

import numpy as np

from ...geometry.arrays import Array
from ...geometry.hulls import shallowest_overlap
from ...geometry.transforms import transformed
from .encounters import Approaches, Encounter, near_boxes, too_close
from .refining import Placed, hulls_of

OVERSHOOT = 0.03  # of the gap: cut this much more with every round, which clears the steps nearby as well
MAX_ROUNDS = 24
THINNEST_LEFT = 0.00005
SPARE_SHARE = 0.7  # of its width: the most that a hull gives up alone
GOUGE_SHARE = 0.25
EVERYTHING = np.array([0.0, 0.0, 0.0, -1.0])  # a plane with nothing below it


class _Side:
    """One body's hulls as they are cut, and the planes that did it."""

    def __init__(self, placed: Sequence[Placed], clashes: Array, weight: float) -> None:
        self.placed, self.weight = placed, weight
        self.clashing = np.asarray(clashes.any(axis=1))
        self.hulls = hulls_of(placed)
        self.left = np.ones(len(placed), bool)
        self.planes: list[list[Array]] = [[] for _ in placed]

    def cut(self, index: int, plane: Array) -> None:
        hull = self.hulls[index].below(plane)
        if hull is not self.hulls[index]:
            self.planes[index].append(plane)
        if hull is None:
            self.left[index] = False
        else:
            self.hulls[index] = hull

    def matters_less(self, index: int, other: "_Side", its_index: int, share: float) -> bool:
        """Than a share of another hull: both in size, and as a share of its own part."""
        mine, theirs = self.placed[index], other.placed[its_index]
        smaller = self.hulls[index].area < share * other.hulls[its_index].area
        minor = mine.piece.volume / mine.tree.whole.volume < share * theirs.piece.volume / theirs.tree.whole.volume
        return smaller and minor and not self.clashing[index]

    def worth(self, index: int) -> float:
        """How much it would hurt to lose a hull. A part's last hull is the last to go."""
        placed = self.placed[index]
        kin = [number for number, other in enumerate(self.placed) if other.instance == placed.instance]
        all_here = sum(self.placed[number].piece.volume for number in kin) > 0.99 * placed.tree.whole.volume
        return self.hulls[index].area * self.weight * (1000 if all_here and self.left[kin].sum() == 1 else 1)


def trimming_planes(
    encounter: Encounter, still: Sequence[Placed], moving: Sequence[Placed], gaps: Array | float, clashing: Array
) -> list[Array]:
    """(N, 4) for each piece, the still ones first. Clashing pairs are left to meet."""
    # What moves is what holds things and gets handled: a drawer's wall matters more than the one it slides along.
    first, second = _Side(still, clashing, 1), _Side(moving, clashing.T, 10)
    rows = near_boxes(encounter, first.hulls, second.hulls, gaps)
    in_still, in_moving, steps_taken = rows.index.T
    # Pieces that jam anyway are parted only at rest: pair by pair, they would be worn down until they no longer did.
    in_motion = np.abs(encounter.steps - np.eye(4)).max(axis=(1, 2, 3))[steps_taken] > 0
    rows = rows.where(
        ~(clashing[in_still, in_moving] | first.clashing[in_still] & second.clashing[in_moving] & in_motion)
    )
    for number in range(1, MAX_ROUNDS + 1):
        rows = too_close(encounter, first.hulls, second.hulls, rows)
        if not len(rows.index):
            break
        for a, b, steps in rows.by_pair():
            if first.left[a] and second.left[b]:
                if number < MAX_ROUNDS:
                    _part(encounter, first, a, second, b, steps, number * OVERSHOOT)
                else:
                    _drop_lesser(first, a, second, b)
        rows = rows.where(first.left[rows.index[:, 0]] & second.left[rows.index[:, 1]])
    return [np.array(planes).reshape(-1, 4) for planes in first.planes + second.planes]


def _drop_lesser(first: _Side, a: int, second: _Side, b: int) -> None:
    side, index = (first, a) if first.worth(a) < second.worth(b) else (second, b)
    side.cut(index, EVERYTHING)


def _part(encounter: Encounter, first: _Side, a: int, second: _Side, b: int, rows: Approaches, more: float) -> None:
    """Clear the worst step, and with the same plane all the others if one hull can spare that."""
    still, moving = first.hulls[a], second.hulls[b]
    closest = np.flatnonzero(rows.gaps <= rows.gaps.min() + 1e-6)
    worst, need = closest[len(closest) // 2], float(rows.needs.max())
    ends, gap = encounter.ends(rows.index[worst, 2]), need * (1 + more)
    normal, overlap = shallowest_overlap(still, moving, ends, rows.directions[worst])
    if overlap < -need * (1 + OVERSHOOT / 2) and more < 4 * OVERSHOOT:
        return  # an earlier cut cleared it
    depth, back = overlap + gap, -normal @ ends[0, :3, :3]
    heights, back_heights = still.points @ normal, moving.points @ back
    width, back_width = float(np.ptp(heights)), float(np.ptp(back_heights))
    poses = encounter.ends(rows.index[:, 2])
    alone = float((transformed(moving.points, poses) @ normal).min()) - gap
    back_normals = poses[:, :3, :3] @ back
    back_alone = float((still.points @ back_normals.T - (back_normals * poses[:, :3, 3]).sum(axis=1)).min()) - gap
    options = [
        (heights.max() - alone, width, first, a, np.append(normal, alone)),
        (back_heights.max() - back_alone, back_width, second, b, np.append(back, back_alone)),
    ]
    if first.clashing[a] != second.clashing[b]:
        affordable = [options[int(first.clashing[a])]]  # an obstruction must not be whittled away
    else:
        affordable = [option for option in options if option[0] <= min(2 * depth, SPARE_SHARE * option[1])]
    best = min(affordable, key=lambda o: o[0] / o[1] * o[2].placed[o[3]].piece.solidity, default=None)
    share = best[0] / best[1] if best else depth / (width + back_width)
    if share > GOUGE_SHARE and len(affordable) < 2:
        for side, index, other, gouged in ((first, a, second, b), (second, b, first, a)):
            if (not best or best[2] is other) and side.matters_less(index, other, gouged, share / 2):
                side.cut(index, EVERYTHING)  # better to lose a pin than to gouge a wheel for it
                return
    if best:
        best[2].cut(best[3], best[4])
        return
    if depth > width + back_width - 2 * THINNEST_LEFT:
        _drop_lesser(first, a, second, b)
        return
    # Each gives in proportion to its width, as long as it keeps some.
    given = np.clip(depth * width / (width + back_width), depth - back_width + THINNEST_LEFT, width - THINNEST_LEFT)
    offset = heights.max() - max(given, 0)
    first.cut(a, np.append(normal, offset))
    for pose in ends:
        if second.left[b]:
            second.cut(b, np.append(-normal @ pose[:3, :3], normal @ pose[:3, 3] - offset - gap))
