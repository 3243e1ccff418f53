"""Whether two bodies collide anywhere in a box of their drivers' values, by branch and bound.

One joint between them, the pivot, is charted as a sweep charts its motion, which covers its whole range at once. Each
triangle's box is widened by as much as the other joints can move it within a cell. Cells in which some triangles can
still meet are tried at one pose, and then halved.
"""

import heapq
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from ..geometry.arrays import Array, cross
from ..geometry.bounds import corners_of, meet
from ..geometry.transforms import into_frame
from ..geometry.triangles import areas_of, bisected, edges_of, squared_up, transformed_triangles
from ..motion.joint_tree import Motion, Range
from ..motion.trajectory import SAMPLE_STEP
from ..substrate.progress import checkpoint
from .broad_phase import Pair, reach
from .contacts import swept
from .culling import Boxes, waits
from .penetration import Penetration, penetration, shared_volume
from .scene import Scene, rounded
from .shapes import boxes_of, chosen, triangles_of

FINEST = 0.5  # in tolerances: a cell that moves nothing further is measured at its middle
CROWD = 400  # triangles; with fewer, they are cut smaller before a cell is halved
MAX_TRIANGLES = 60_000
MAX_CELLS = 1500
TRACK_POSES = 5  # at which a cell is looked at along a track
SWEEP_COST = 25  # in cells
SHARES = (0.25, 0.5, 0.8)  # the pivot is tried where these shares of the triangles in doubt have met the other body


@dataclass(frozen=True)
class Hit:
    pose: dict[str, float]
    penetration: Penetration | None  # None if the search had to give up here


@dataclass(frozen=True, eq=False)
class _Cell:
    ranges: dict[str, Range]
    sides: tuple[Array, Array]  # the mover's and the obstacle's triangles that can still meet, as they are at rest
    size: float  # that triangles have been cut down to


def colliding_pose(scene: Scene, pair: Pair, ranges: Mapping[str, Range], budget: int = MAX_CELLS) -> Hit | None:
    """Drivers without a range stay at rest."""
    hits = scene.remembered(
        Hit, ("hit", budget, *_key(scene, pair, ranges)), lambda: _Search(scene, pair, ranges).hits(budget)
    )
    return next(iter(hits), None)


def free_until(scene: Scene, pair: Pair, ranges: Mapping[str, Range], driver: str) -> float:
    """How far a driver, whose range starts at rest, is sure to be free wherever the others are."""
    inputs = ("free", driver, *_key(scene, pair, ranges))
    return scene.remembered(float, inputs, lambda: [_Search(scene, pair, ranges, driver).first_doubt(driver)])[0]


def triangles_in_doubt(scene: Scene, pair: Pair, ranges: Mapping[str, Range]) -> tuple[Array, Array]:
    """Of each body's eroded surface, what could meet the other body if the joints between them were independent."""
    return next(
        (cell.sides for cell, _ in _Search(scene, pair, ranges).doubtful(lambda *_: 0)), (np.zeros((3, 3, 0)),) * 2
    )


def _key(scene: Scene, pair: Pair, ranges: Mapping[str, Range]) -> list[object]:
    down, up = scene.mechanism.branches(*pair)
    inside = scene.mechanism.relative(*pair, {name: np.linspace(*ends, 8) for name, ends in ranges.items()})
    shapes = [scene.key_of(scene.bodies[body]) for body in pair]
    return [shapes, [motion.joint.model_dump() for motion in down + up], rounded(inside), ranges]


class _Search:
    def __init__(self, scene: Scene, pair: Pair, ranges: Mapping[str, Range], avoided: str | None = None) -> None:
        self._scene, self._pair, self._ranges = scene, pair, dict(ranges)
        down, up = scene.mechanism.branches(*pair)
        self._motions, self._signs = up[::-1] + down, [-1] * len(up) + [1] * len(down)
        own, other = (
            reach(scene.mechanism, boxes_of(scene.bodies[b]), chain) for b, chain in zip(pair, (down, up), strict=True)
        )
        near = meet(own[:, None], other)
        self._shapes = chosen(scene.bodies[pair[0]], near.any(axis=1)), chosen(scene.bodies[pair[1]], near.any(axis=0))
        self._drivers = [[driver.name for driver in scene.mechanism.drivers_of(m.joint)] for m in self._motions]
        if all(motion.carriage for motion in self._motions):  # a track has no chart, so a still slide is the pivot
            still = self._motions[0].joint.model_copy(update={"type": "prismatic", "path": ()})
            self._motions, self._signs = [Motion.of(still, "", 0), *self._motions], [1, *self._signs]
            self._drivers.insert(0, [])
        if near.any():
            self._choose_pivot(avoided)

    def hits(self, budget: int) -> list[Hit]:
        """At most one."""

        def promise(cell: _Cell, moved: float) -> float:
            """As cells shrink, much surface stays in doubt only around a real collision."""
            return -math.sqrt(math.prod(areas_of(side).sum() for side in cell.sides)) / moved

        for cell, finest in self.doubtful(promise):
            line = {name: self._tried(name, ends, finest) for name, ends in cell.ranges.items()}
            if along := self._culled(replace(cell, ranges=line), finely=False):
                pose = max(along[1], key=self._shared_volume)
                if found := penetration(*self._shapes, self._matrix(pose), self._scene.tolerance):
                    return [Hit(pose, found)]
                # Thin walls that pass through each other show it at no single pose.
                if finest:
                    if hit := self._swept(line):
                        return [hit]
                    budget -= SWEEP_COST
            if (budget := budget - 1) <= 0:
                return [Hit({name: sum(ends) / 2 for name, ends in line.items()}, None)]
        return []

    def _matrix(self, pose: Mapping[str, float]) -> Array:
        return self._scene.mechanism.relative(*self._pair, pose)

    def _shared_volume(self, pose: Mapping[str, float]) -> float:
        return shared_volume(*self._shapes, self._matrix(pose), self._scene.tolerance)

    def _tried(self, driver: str, ends: Range, finest: bool) -> Range:
        """All of the pivot's range. Of another's, the middle, or a limit: collisions are mostly deepest there."""
        limits = [end for end, limit in zip(ends, self._ranges[driver], strict=True) if end == limit and not finest]
        value = sum(limits or ends) / len(limits or ends)
        return ends if driver == self._pivot.source else (value, value)

    def first_doubt(self, driver: str) -> float:
        def nearest(cell: _Cell) -> float:
            return min(cell.ranges[driver], key=abs)

        cells = enumerate(self.doubtful(lambda cell, _: abs(nearest(cell))))
        doubts = (nearest(cell) for number, (cell, finest) in cells if finest or number == MAX_CELLS)
        return next(doubts, max(self._ranges[driver], key=abs))

    def doubtful(self, rank: Callable[[_Cell, float], float]) -> Iterator[tuple[_Cell, bool]]:
        """The cells in which triangles can meet, each with whether it is of the finest."""
        order, cells = count(1), [(0.0, 0, self._whole())] if self._shapes[0] else []
        while cells:
            checkpoint()
            if left := self._culled(heapq.heappop(cells)[2]):
                cell, _, moves = left
                widest = max(moves, key=moves.__getitem__)
                finest = moves[widest] <= FINEST * self._scene.tolerance
                yield cell, finest
                low, high = cell.ranges[widest]
                for half in () if finest else ((low, (low + high) / 2), ((low + high) / 2, high)):
                    part = replace(cell, ranges={**cell.ranges, widest: half})
                    heapq.heappush(cells, (rank(part, moves[widest]), next(order), part))

    def _choose_pivot(self, avoided: str | None) -> None:
        """The joint that moves the bodies furthest, which halving would cost most."""
        corners = [corners_of(boxes_of(shapes)).reshape(-1, 3) for shapes in self._shapes]

        def merit(index: int) -> tuple[bool, bool, bool, float]:
            motion, span = self._motions[index], float(np.ptp(spans[index]))
            arm = min(np.linalg.norm(cross(side - motion.origin, motion.axis), axis=1).max() for side in corners)
            moved = span if motion.slides else min(span, math.tau) * float(arm)
            is_driven = motion.source in self._ranges and span > 0
            return not motion.carriage, is_driven, avoided not in self._drivers[index], moved

        spans = self._spans(self._ranges)
        self._index = max(range(len(self._motions)), key=merit)
        self._pivot = self._motions[self._index]
        self._frame = into_frame(self._pivot.axis * self._signs[self._index], self._pivot.origin)
        if self._pivot.slides:
            self._frame = squared_up(self._frame, *map(triangles_of, self._shapes))

    def _whole(self) -> _Cell:
        own, other = (
            triangles_of([s.eroded(self._scene.tolerance, loose=True) for s in side]) for side in self._shapes
        )
        return _Cell(self._ranges, (own, other), max(float(np.ptp(side, axis=(0, 2)).max()) for side in (own, other)))

    def _spans(self, ranges: Mapping[str, Range]) -> Array:
        """(joints, 2): the least and the greatest value of each joint in a cell."""
        passive = [motion.source not in ranges for motion in self._motions]
        steps = [np.linspace(low, high, 5 if any(passive) and high > low else 2) for low, high in ranges.values()]
        values = self._scene.mechanism.values(self._motions, dict(zip(ranges, np.ix_(*steps), strict=True)))
        flat = values.reshape(len(values), -1)
        bends = (np.abs(np.diff(values, 2, axis)).reshape(len(values), -1) for axis in range(1, values.ndim))
        bulge = sum(bend.max(axis=1, initial=0) / 4 for bend in bends)
        return np.column_stack([flat.min(axis=1) - bulge, flat.max(axis=1) + bulge])

    def _culled(
        self, cell: _Cell, finely: bool = True
    ) -> tuple[_Cell, list[dict[str, float]], dict[str, float]] | None:
        """Without what can't meet; poses worth trying; and how far each driver moves the rest, the pivot aside."""
        spans, index, tolerance = self._spans(cell.ranges), self._index, self._scene.tolerance
        middles, halves = spans.mean(axis=1), np.ptp(spans, axis=1) / 2
        # From each body towards the pivot.
        rows = list(range(len(spans) - 1, index, -1)), list(range(index))
        chains = [
            [(self._motions[row], sign != self._signs[row], middles[row], halves[row]) for row in side]
            for side, sign in zip(rows, (1, -1), strict=True)
        ]
        (start, end), period = spans[index], None if self._pivot.slides else math.tau
        sides, size = list(cell.sides), cell.size
        while True:
            (own, _, own_moves), (other, _, other_moves) = charts = [
                _charted(side, chain, self._frame, self._pivot.slides)
                for side, chain in zip(sides, chains, strict=True)
            ]
            shift = np.array([[0], [0], [start]])
            found = waits((own[0] + shift, own[1] + shift), other, size / 3, period)
            keep = [wait <= end - start for wait in found]
            if not (keep[0].any() and keep[1].any()):
                return None
            moved = np.concatenate([own_moves[:, keep[0]].max(axis=1), other_moves[:, keep[1]].max(axis=1)])
            sides = [side.compress(kept, 2) for side, kept in zip(sides, keep, strict=True)]
            lengths = [edges[:, kept] for (_, edges, _), kept in zip(charts, keep, strict=True)]
            longest, left = max(float(edges.max()) for edges in lengths), sum(side.shape[2] for side in sides)
            size, coarse = min(size, longest), longest > 2 * moved.max(initial=0) and left < MAX_TRIANGLES
            if longest <= FINEST * tolerance or not ((finely and coarse) or left < CROWD / 2):
                break
            size = 0.6 * longest
            for side, edges in enumerate(lengths):
                large = edges.max(axis=0) > size
                halved = bisected(sides[side].compress(large, 2), edges.argmax(axis=0)[large])
                sides[side] = np.concatenate([sides[side].compress(~large, 2), halved], axis=2)
        poses = [{name: (low + high) / 2 for name, (low, high) in cell.ranges.items()}]
        moves = dict.fromkeys(cell.ranges, 0.0)
        if self._pivot.source in cell.ranges:
            inside = np.sort(np.minimum(start + found[0] + (own[1][2] - own[0][2]) / 2, end)[keep[0]])
            values = inside[(np.array(SHARES) * len(inside)).astype(int)] / self._pivot.multiplier
            poses = [{**poses[0], self._pivot.source: value} for value in set(values.tolist())]
        else:
            moves |= self._shares(index, halves[index] * self._scene.assembly.size, cell)
        for row, distance in zip(rows[0] + rows[1], moved.tolist(), strict=True):
            for name, share in self._shares(row, distance, cell).items():
                moves[name] += share
        return _Cell(cell.ranges, (sides[0], sides[1]), size), poses, moves

    def _shares(self, row: int, distance: float, cell: _Cell) -> dict[str, float]:
        """A joint's movement, put down to whichever of its drivers has been halved least."""
        names = [name for name in self._drivers[row] if np.ptp(cell.ranges.get(name, 0))]
        return {max(names, key=lambda n: np.ptp(cell.ranges[n]) / np.ptp(self._ranges[n])): distance} if names else {}

    def _swept(self, ranges: Mapping[str, Range]) -> Hit | None:
        """Through the middle of a cell, along the pivot."""
        middle = {name: (low + high) / 2 for name, (low, high) in ranges.items()}
        driver = self._pivot.source if self._pivot.source in ranges else [*self._drivers[self._index], *ranges][0]
        low, high = ranges[driver]

        def matrices_at(times: Array) -> Array:
            return self._scene.mechanism.relative(*self._pair, {**middle, driver: low + times * (high - low)})

        turn = self._pivot.turn_rate * abs(self._pivot.multiplier) * (high - low)
        stops = swept(*self._shapes, matrices_at, np.linspace(0, 1, 9 + int(turn / SAMPLE_STEP)), self._scene.tolerance)
        hits = (Hit({**middle, driver: low + stop.time * (high - low)}, stop.penetration) for stop in stops)
        return next(hits, None)


def _charted(
    triangles: Array, chain: Sequence[tuple[Motion, bool, float, float]], frame: Array, slides: bool
) -> tuple[Boxes, Array, Array]:
    """The triangles' boxes in the pivot's chart, their edges' lengths across it, and how far each joint moves them.

    `chain` holds joints from the body towards the pivot, each with whether it is gone through backwards, its middle
    value and half of its range.
    """
    placement = frame
    outer_frames: list[Array] = []
    for motion, backwards, middle, _ in reversed(chain):
        outer_frames.insert(0, placement)
        placement = placement @ (motion.undone if backwards else motion.at)(middle)
    placed = transformed_triangles(triangles, placement)
    # About a turning pivot, each triangle is boxed along its own radius and tangent.
    angles = np.zeros(1) if slides else np.arctan2(placed[:, 1].sum(axis=0), placed[:, 0].sum(axis=0))
    cosines, sines = np.cos(angles), np.sin(angles)

    def along_radius(vectors: Array) -> Array:
        x, y, z = vectors.swapaxes(0, 1)
        return np.stack([x * cosines + y * sines, y * cosines - x * sines, z], axis=1)

    centres, margins, moves = along_radius(placed), np.zeros_like(placed), np.zeros((len(chain), placed.shape[2]))
    for row, ((motion, backwards, middle, half), outside) in enumerate(zip(chain, outer_frames, strict=True)):
        if motion.carriage:
            move, values = motion.undone if backwards else motion.at, middle + half * np.linspace(-1, 1, TRACK_POSES)
            steps = outside @ move(values) @ np.linalg.inv(outside @ move(middle))
            shifts = np.stack([along_radius(transformed_triangles(placed, step) - placed) for step in steps])
            turns, stride = motion.carriage.turning(values), np.linalg.norm(np.diff(shifts, axis=0), axis=2).max(axis=0)
            # Between two poses a point strays from the straight line, by more the further the track turns.
            stray = turns.max() * (stride + half / TRACK_POSES) / 2 + min(turns.sum(), 2) * moves.sum(axis=0)
            centres += (shifts.max(axis=0) + shifts.min(axis=0)) / 2
            margins += np.ptp(shifts, axis=0) / 2 + stray[:, None]
            moves[row] = (stride * (TRACK_POSES - 1) / 2).max(axis=0)
            continue
        twist = outside @ motion.twist @ np.linalg.inv(outside)
        speeds = transformed_triangles(placed, twist)
        if motion.slides:
            margins += half * np.abs(along_radius(speeds))
            moves[row] = half
            continue
        sag = (1 - math.cos(min(half, math.pi))) / 2 * along_radius(twist[:3, :3] @ speeds)
        chord, tilt = 2 * math.sin(min(half, math.pi) / 2), math.hypot(twist[2, 0], twist[2, 1])
        # It also turns whatever the joints before it have moved, but never along its own axis.
        carried = chord * moves.sum(axis=0) * np.array([[1], [1], [tilt]])
        centres += sag
        margins += math.sin(min(half, math.pi / 2)) * np.abs(along_radius(speeds)) + np.abs(sag) + carried
        moves[row] = half * np.sqrt((speeds**2).sum(axis=1).max(axis=0))
    low, high = (centres - margins).min(axis=0), (centres + margins).max(axis=0)
    lengths = np.sqrt((edges_of(placed[:, :2]) ** 2).sum(axis=1))
    if slides:
        return (low, high), lengths, moves
    around = low[0] <= 0
    first = np.where(around, -math.pi, np.arctan2(low[1], np.where(low[1] < 0, low[0], high[0])))
    last = np.where(around, math.pi, np.arctan2(high[1], np.where(high[1] > 0, low[0], high[0])))
    outer = np.hypot(*np.maximum(-low[:2], high[:2]))
    boxes = np.stack([np.maximum(low[0], 0), low[2], angles + first]), np.stack([outer, high[2], angles + last])
    return boxes, lengths, moves
