"""One body's motion against another, and coordinates in which it is simple.

Each motion charts triangles as boxes of three coordinates. It leaves the first two alone, and adds to the third at the
rate `drift`: so a wheel in its fork, or a drawer on its runners, is cleared for its whole travel at once.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from ..geometry.arrays import Array
from ..geometry.transforms import into_frame, transformed, turning_axis
from ..geometry.triangles import edges_of, transformed_triangles
from .rollers import Rollers

AXIS_PRECISION = 0.02  # in tolerances: how closely a motion must follow one axis to be treated as a turn or a slide


class Chart(Protocol):
    @property
    def frame(self) -> Array:
        """From the obstacle's rest frame to the one that is charted."""

    @property
    def drift(self) -> float: ...

    @property
    def period(self) -> float | None:
        """Of the third coordinate."""

    def at(self, time: float) -> Array:
        """From the mover's rest frame to the obstacle's."""

    def chart(self, triangles: Array, window: tuple[float, float] | None) -> tuple[Array, Array, Array]:
        """Each triangle's lowest and highest coordinates, and how much cutting each of its edges would tighten them.

        With a window, the triangles are the mover's, in its rest frame; without, the obstacle's, in `frame`.
        """

    def reach(self, triangles: Array, start: float, end: float) -> float:
        """The furthest that a point of the mover's triangles travels."""


def _plain_chart(triangles: Array) -> tuple[Array, Array, Array]:
    return triangles.min(axis=0), triangles.max(axis=0), np.abs(edges_of(triangles[:, :2])).max(axis=1)


@dataclass(frozen=True, eq=False)
class Slide:
    frame: Array
    start: Array
    drift = 1.0
    period = None

    def at(self, time: float) -> Array:
        matrix = self.start.copy()
        matrix[:3, 3] += time * self.frame[2, :3]
        return matrix

    def chart(self, triangles: Array, window: tuple[float, float] | None) -> tuple[Array, Array, Array]:
        return _plain_chart(transformed_triangles(triangles, self.frame @ self.start) if window else triangles)

    def reach(self, triangles: Array, start: float, end: float) -> float:
        return end - start


@dataclass(frozen=True, eq=False)
class Turn:
    """Charts radius, height and angle."""

    frame: Array
    start: Array
    drift = 1.0
    period = math.tau

    def at(self, time: float) -> Array:
        turn = np.eye(4)
        turn[:2, :2] = [[math.cos(time), -math.sin(time)], [math.sin(time), math.cos(time)]]
        return np.asarray(np.linalg.inv(self.frame) @ turn @ self.frame @ self.start)

    def chart(self, triangles: Array, window: tuple[float, float] | None) -> tuple[Array, Array, Array]:
        triangles = transformed_triangles(triangles, self.frame @ self.start) if window else triangles
        x, y, z = triangles.transpose(1, 0, 2)
        dx, dy = edges_of(triangles[:, :2]).transpose(1, 0, 2)
        radii = np.sqrt(x * x + y * y)
        along = np.clip(-(x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-30), 0, 1)
        inner = np.sqrt((x + along * dx) ** 2 + (y + along * dy) ** 2)
        edge = np.sqrt(dx * dx + dy * dy)  # however long a triangle is along the axis, a narrow one has a tight box
        angles = np.arctan2(y, x)
        angles -= math.tau * np.rint((angles - angles[0]) / math.tau)
        first, last = angles.min(axis=0), angles.max(axis=0)
        on_axis = last - first > math.pi - 1e-9
        low = np.stack([np.where(on_axis, 0, inner.min(axis=0)), z.min(axis=0), first])
        return low, np.stack([radii.max(axis=0), z.max(axis=0), np.where(on_axis, first + math.tau, last)]), edge

    def reach(self, triangles: Array, start: float, end: float) -> float:
        across = transformed_triangles(triangles, self.frame @ self.start)[:, :2]
        return math.sqrt((across**2).sum(axis=1).max()) * (end - start)


@dataclass(frozen=True, eq=False)
class Screw:
    """Charts where a point's helix crosses the plane z = 0, and its height. Time is the distance advanced."""

    frame: Array
    start: Array
    twist: float  # radians a metre
    by_radius: bool = False  # charts only radius and height, which is tighter for a face that spans many turns
    drift = 1.0
    period = None

    def at(self, time: float) -> Array:
        matrix = Turn(self.frame, self.start).at(time * self.twist)
        matrix[:3, 3] += time * self.frame[2, :3]
        return matrix

    def chart(self, triangles: Array, window: tuple[float, float] | None) -> tuple[Array, Array, Array]:
        (inner, low, first), (outer, high, last), edge = Turn(self.frame, self.start).chart(triangles, window)
        if self.by_radius:
            return np.stack([inner, 0 * low, low]), np.stack([outer, 0 * low, high]), edge
        x, y, z = (transformed_triangles(triangles, self.frame @ self.start) if window else triangles).swapaxes(0, 1)
        angles, span = np.arctan2(y, x), last - first
        phases = angles - math.tau * np.rint((angles - angles[0]) / math.tau) - self.twist * z
        # Between the corners, the angle is only nearly linear.
        slack = span * np.minimum((outer / np.maximum(inner, 1e-12) - 1) / 4 + span**2 / 16, 1)
        middle, half = (phases.max(axis=0) + phases.min(axis=0)) / 2, np.ptp(phases, axis=0) / 2 + slack
        # How far that sector of a ring reaches towards +x, +y, -x and -y.
        offsets = np.abs((middle - np.arange(4)[:, None] * math.pi / 2 + math.pi) % math.tau - math.pi)
        cosines = np.cos((offsets - half).clip(0))
        reaches = np.maximum(inner * cosines, outer * cosines)
        edge = edge / 4 + np.abs(edges_of(np.hypot(x, y))) + outer * np.abs(edges_of(phases))
        return np.vstack([-reaches[2:], low]), np.vstack([reaches[:2], high]), edge

    def reach(self, triangles: Array, start: float, end: float) -> float:
        return math.hypot(Turn(self.frame, self.start).reach(triangles, start, end) * self.twist, end - start)


@dataclass(frozen=True, eq=False)
class FreeMotion:
    """Any smooth motion, over windows that turn it by little. Charts the boxes that the mover's triangles sweep."""

    frame: Array
    matrices: Callable[[Array], Array]
    rollers: Rollers | None = None
    _poses: dict[tuple[float, float], Array] = field(default_factory=dict)
    drift = 0.0
    period = None

    def at(self, time: float) -> Array:
        return np.asarray(self.matrices(np.array([time]))[0])

    def in_doubt(self, movers: Array, obstacles: Array, start: float, end: float, tolerance: float) -> Array:
        if not self.rollers:
            return movers
        return self.rollers.in_doubt(movers, obstacles, lambda at: self.matrices(start + at * (end - start)), tolerance)

    def _placed(self, triangles: Array, start: float, end: float) -> Array:
        if (start, end) not in self._poses:
            self._poses[start, end] = self.frame @ self.matrices(np.linspace(start, end, 3))
        return np.stack([transformed_triangles(triangles, at) for at in self._poses[start, end]])

    def chart(self, triangles: Array, window: tuple[float, float] | None) -> tuple[Array, Array, Array]:
        placed = self._placed(triangles, *window) if window else np.stack([triangles] * 3)
        bulge = np.abs(placed[0] - 2 * placed[1] + placed[2]).max(axis=0) / 4
        edge = np.abs(edges_of(placed[1])).max(axis=1)
        return placed.min(axis=(0, 1)) - bulge, placed.max(axis=(0, 1)) + bulge, edge

    def reach(self, triangles: Array, start: float, end: float) -> float:
        return 2 * float(np.linalg.norm(np.diff(self._placed(triangles, start, end), axis=0), axis=2).max())


def along_one_axis(matrices: Array, corners: Array, tolerance: float) -> list[tuple[Chart, Array]] | None:
    """If the matrices only turn about, or slide along, one axis: that motion each way, and its time at each matrix."""
    steps = matrices @ np.linalg.inv(matrices[0])
    ways: list[tuple[Chart, Array]]
    if turning := turning_axis(matrices):
        axis, origin = turning
        across, up = into_frame(axis)[:2, :3]
        turned = steps[:, :3, :3] @ across
        times = np.unwrap(np.arctan2(turned @ up, turned @ across))
        ways = [(Turn(into_frame(sign * axis, origin), matrices[0]), sign * times) for sign in (1, -1)]
    else:
        shifts = steps[:, :3, 3]
        longest = shifts[np.linalg.norm(shifts, axis=1).argmax()]
        if np.linalg.norm(longest) < AXIS_PRECISION * tolerance:
            return []
        axis = longest / np.linalg.norm(longest)
        ways = [(Slide(into_frame(sign * axis), matrices[0]), sign * shifts @ axis) for sign in (1, -1)]
    motion, times = ways[0]
    errors = transformed(corners, np.array([motion.at(time) for time in times]) - matrices)
    return ways if np.abs(errors).max() <= AXIS_PRECISION * tolerance else None


def along_a_helix(matrices: Array, corners: Array, tolerance: float) -> tuple[Screw, float] | None:
    """If the matrices advance along an axis in step with turning about it: that motion, and how far it goes.

    The first two matrices must be under half a turn apart.
    """
    if not (turning := turning_axis(matrices)):
        return None
    steps, (axis, origin) = matrices @ np.linalg.inv(matrices[0]), turning
    times = steps[:, :3, 3] @ axis
    if abs(times[-1]) < tolerance:
        return None
    frame, times = into_frame(axis * np.sign(times[-1]), origin), times * np.sign(times[-1])
    if (np.diff(times) <= 0).any():
        return None
    x, y = frame[:2, :3] @ steps[1, :3, :3] @ frame[0, :3]
    motion = Screw(frame, matrices[0], math.atan2(y, x) / times[1])
    errors = transformed(corners, np.array([motion.at(time) for time in times]) - matrices)
    return (motion, float(times[-1])) if np.abs(errors).max() <= AXIS_PRECISION * tolerance else None
