"""Which bodies come near each other, how they then move, and which of their hulls get too close."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...collision.broad_phase import pairs_that_can_meet
from ...geometry.arrays import Array
from ...geometry.bounds import corners_of, meet, point_bounds
from ...geometry.convex_distance import separations
from ...geometry.hulls import Hull
from ...geometry.transforms import IDENTITY, slide_direction, transformed
from ...motion.mechanism import Mechanism
from ...motion.trajectory import trajectories_of
from ...substrate.files import digest

BATCH = 2048


@dataclass(frozen=True, eq=False)
class Encounter:
    """Two bodies, in world coordinates at rest. The smaller one moves in the frame of the other."""

    still: str
    moving: str
    steps: Array  # (K, 3, 4, 4): the pose at the start, middle and end of each step
    size: float  # the diagonal of the smaller body
    both_turn: bool  # in the world

    @cached_property
    def digest(self) -> str:
        return digest(self.steps.tobytes(), self.size)

    @cached_property
    def slide(self) -> Array | None:
        """The direction of the motion, if it is all one straight slide."""
        return slide_direction(self.steps.reshape(-1, 4, 4))

    def within(self, step: int, count: int) -> Array:
        """(count + 1, 4, 4): poses spread over a step, on the parabola through its three."""
        t = np.linspace(0, 1, count + 1)[:, None]
        weights = np.hstack([(1 - t) * (1 - 2 * t), 4 * t * (1 - t), t * (2 * t - 1)])
        return np.asarray(np.tensordot(weights, self.steps[step], 1))

    def ends(self, steps: Array | int) -> Array:
        """(N, 4, 4): the poses at which some steps start and end."""
        return np.asarray(self.steps[steps, ::2].reshape(-1, 4, 4))


@dataclass(frozen=True, eq=False)
class Approaches:
    """One row for each hull of the still body, hull of the moving one, and step in which they may be too close."""

    index: Array  # (N, 3)
    needs: Array  # (N,): the gap wanted, plus how far the moving hull's arc leaves the straight line within the step
    gaps: Array  # (N,)
    directions: Array  # (N, 3): zero where they meet

    def where(self, rows: Array) -> "Approaches":
        return Approaches(self.index[rows], self.needs[rows], self.gaps[rows], self.directions[rows])

    def by_pair(self) -> Iterator[tuple[int, int, "Approaches"]]:
        order = np.lexsort(self.index.T[::-1])
        changes = np.flatnonzero(np.diff(self.index[order, :2], axis=0).any(axis=1)) + 1
        for rows in np.split(order, changes) if len(order) else ():
            yield int(self.index[rows[0], 0]), int(self.index[rows[0], 1]), self.where(rows)


def encounters_of(mechanism: Mechanism, bounds: Mapping[str, Array]) -> Iterator[Encounter]:
    """Every pair of bodies whose `bounds` meet, at rest or while one driver goes through its travel."""
    sizes = {name: float(np.linalg.norm(np.ptp(box, axis=0))) for name, box in bounds.items()}
    for pair in pairs_that_can_meet(mechanism, {name: box[None] for name, box in bounds.items()}):
        still, moving = sorted((pair[1], pair[0]), key=lambda body: -round(sizes[body], 6))
        steps = _steps(mechanism, still, moving)
        corners = transformed(corners_of(bounds[moving]), steps.reshape(-1, 4, 4))
        near = meet(point_bounds(corners.reshape(-1, 24, 3), 1), bounds[still])
        if near.any():
            turn = all(any(not motion.slides for motion in mechanism.chain(body)) for body in pair)
            yield Encounter(still, moving, steps[near], sizes[moving], turn)


def _steps(mechanism: Mechanism, still: str, moving: str) -> Array:
    """Each driver moves with the joints that it requires opened just enough, and again with them opened wide."""
    down, up = mechanism.branches(moving, still)
    steps = [np.tile(IDENTITY, (1, 3, 1, 1))]
    for driver in mechanism.drivers_between(moving, still):
        wide = {name: mechanism.travel(name)[value > 0] for name, value in mechanism.prerequisites(driver).items()}
        for whole in (*trajectories_of(mechanism, driver), *(trajectories_of(mechanism, driver, wide) if wide else ())):
            trajectory = whole.up_to_repeat(down + up)
            times = trajectory.times(down + up)
            thirds = np.column_stack([times[:-1], (times[:-1] + times[1:]) / 2, times[1:]])
            steps.append(trajectory.matrices(moving, still, thirds))
    rounded = np.concatenate(steps).round(9) + 0.0
    return np.array(list({step.tobytes(): step for step in rounded}.values()))


def near_boxes(encounter: Encounter, still: Sequence[Hull], moving: Sequence[Hull], gaps: Array | float) -> Approaches:
    """The rows whose boxes come within the gaps (one for each pair of hulls, or one for all), not yet measured."""
    boxes, gaps = np.array([hull.bounds for hull in still]), np.broadcast_to(gaps, (len(still), len(moving)))
    rotations = np.ascontiguousarray(encounter.steps[:, :, :3, :3].reshape(-1, 3))
    index, needs = [np.zeros((0, 3), int)], [np.zeros(0)]
    for number, hull in enumerate(moving if still else ()):
        points = (rotations @ hull.points.T).reshape(len(encounter.steps), 3, 3, -1) + encounter.steps[:, :, :3, 3:]
        bulges = np.sqrt(((points[:, 1] - (points[:, 0] + points[:, 2]) / 2) ** 2).sum(axis=1).max(axis=1))
        reach, margins = point_bounds(points, (1, 3)), gaps[:, number, None] + bulges.max()
        close = np.flatnonzero(meet(boxes, point_bounds(reach, (0, 1)), margins))
        others, steps = np.nonzero(meet(boxes[close, None], reach[None], margins[close, None]))
        index.append(np.column_stack([close[others], np.full(len(steps), number), steps]))
        needs.append(gaps[close[others], number] + bulges[steps])
    rows = np.concatenate(index)
    return Approaches(rows, np.concatenate(needs), np.zeros(len(rows)), np.zeros((len(rows), 3)))


def too_close(encounter: Encounter, still: Sequence[Hull], moving: Sequence[Hull], rows: Approaches) -> Approaches:
    """Those of the rows in which the hulls can't be shown to stay as far apart as they need."""
    gaps, directions = np.zeros(len(rows.index)), np.zeros((len(rows.index), 3))
    for batch, points, swept in _batches(encounter, still, moving, rows):
        gaps[batch], directions[batch] = separations(points, swept, rows.needs[batch])
    return Approaches(rows.index, rows.needs, gaps, directions).where(gaps <= rows.needs)


def overlaps(
    encounter: Encounter, still: Sequence[Hull], moving: Sequence[Hull], rows: Approaches, deeper_than: float
) -> Approaches:
    """Those of the rows in which the hulls may overlap by more than a depth. Minus a gap is a bound on the depth."""
    depths = np.zeros(len(rows.index))
    normals_a, normals_b = (np.array([hull.broad_normals for hull in side], np.float32) for side in (still, moving))
    for batch, points, swept in _batches(encounter, still, moving, rows):
        a, b, steps = rows.index[batch].T
        turned = -normals_b[b] @ encounter.steps[steps, 1, :3, :3].transpose(0, 2, 1).astype(np.float32)
        directions = np.concatenate([normals_a[a], turned], axis=1)
        depths[batch] = ((directions @ points).max(axis=2) - (directions @ swept).min(axis=2)).min(axis=1)
    rows, depths = rows.where(depths > deeper_than), depths[depths > deeper_than]
    meeting = np.zeros(len(depths), bool)
    for batch, points, swept in _batches(encounter, still, moving, rows):
        meeting[batch] = separations(points, swept, np.zeros(len(batch)))[0] == 0
    return Approaches(rows.index, rows.needs, -depths, rows.directions).where(meeting)


def _batches(
    encounter: Encounter, still: Sequence[Hull], moving: Sequence[Hull], rows: Approaches
) -> Iterator[tuple[Array, Array, Array]]:
    """Row numbers, the still hulls' points (N, 3, V), and the moving hulls' at both ends of their steps."""
    if not len(rows.index):
        return
    (points_a, counts_a), (points_b, counts_b) = _padded(still), _padded(moving)
    poses = encounter.steps[:, ::2, :3].astype(np.float32)
    # Batches of like sizes carry little padding.
    order = np.lexsort((counts_a[rows.index[:, 0]], counts_b[rows.index[:, 1]] // 16))
    for batch in np.array_split(order, -(-len(order) // BATCH)):
        a, b, steps = rows.index[batch].T
        points = points_b[b, :, : counts_b[b].max()]
        swept = np.concatenate([poses[steps, end] @ points for end in (0, 1)], axis=2)
        yield batch, points_a[a, :3, : counts_a[a].max()], swept


def _padded(hulls: Sequence[Hull]) -> tuple[Array, Array]:
    counts = np.array([len(hull.points) for hull in hulls])
    slots = np.arange(counts.max())
    starts = np.cumsum(counts) - counts
    points = np.ones((len(hulls), 4, len(slots)), np.float32)
    flat = np.concatenate([hull.points for hull in hulls])
    points[:, :3] = flat[starts[:, None] + slots % counts[:, None]].transpose(0, 2, 1)
    return points, counts
