"""The first moment of a motion at which two bodies interpenetrate.

The eroded solids can't come to overlap without two triangles crossing. The search halves space and time in turn, drops
the triangles that can't cross, and measures the real solids only in the short windows that are left.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bisection import bisect
from ..geometry.bounds import point_bounds
from ..geometry.triangles import bisected, transformed_triangles, triangles_in
from ..substrate.progress import checkpoint
from .charts import Chart, FreeMotion
from .culling import waits
from .erosion import Erosion, next_peak
from .penetration import Penetration, penetration, shared_volume
from .shapes import Shape
from .slips import first_slip

# In tolerances.
FINEST_CELL = 0.1
STEP = 0.5  # the furthest that a point near a contact moves between two measurements
SHORT = 6.0  # a stretch that costs less to measure than to cull
TRACE = 8.0  # how far a thin wall is followed, each way, to see whether it comes out of another

CROWD = 500  # triangles; beyond this, time is halved in preference to space
MAX_TRIANGLES = 150_000
CONTACTS_BEFORE_LOOSENING = 10  # harmless measurements that mark a tight fit, for which loose erosion is used
MAX_MEASUREMENTS = 400
LAST_SAMPLES = 48
AROUND_A_PEAK = (-0.5, -0.25, 0.25, 0.5)  # in steps


class TooTight(Exception):
    """The bodies stay in contact, just short of a fault, for longer than can be measured."""

    def __init__(self, time: float) -> None:
        super().__init__(time)
        self.time = time


@dataclass(frozen=True)
class Contact:
    free: float  # the last time without a fault
    time: float
    penetration: Penetration


@dataclass(frozen=True, eq=False)
class _Window:
    movers: Array
    obstacles: Array
    start: float
    end: float
    cell: float
    crowded: bool = False  # finer cells have been making more triangles than they drop

    @property
    def size(self) -> int:
        return int(self.movers.shape[2] + self.obstacles.shape[2])


class Sweep:
    """From time 0, which must be free, to `end`."""

    def __init__(
        self, movers: Sequence[Shape], obstacles: Sequence[Shape], motion: Chart, end: float, tolerance: float
    ) -> None:
        self.movers, self.obstacles, self.motion = movers, obstacles, motion
        self.end, self.tolerance = end, tolerance
        self._measurements, self._patience = 0, CONTACTS_BEFORE_LOOSENING
        self._faces = sum(shape.manifold.num_tri() for shape in (*movers, *obstacles))
        self._erosion = Erosion(movers, obstacles, tolerance)
        self._volumes = [(0.0, 0.0)] * 2  # times measured, and the volume that the eroded solids share at each
        self._found: dict[float, Penetration | None] = {}

    def first_contact(self, start: float, end: float, zones: tuple[Array, Array]) -> Contact | None:
        """Between two times. `zones` are the boxes, in each body's rest frame, that the other body can reach."""
        stack, ahead = self._whole(start, end, zones), None
        while stack:
            checkpoint()
            window = stack.pop()
            reach = self.motion.reach(window.movers, window.start, window.end)
            finer = self._finer(window, reach)
            if finer is not None:
                stack += finer[::-1]
            elif contact := self._measure(window, reach):
                return contact
            elif self._measurements > MAX_MEASUREMENTS:
                return self._sampled(window.end)
            elif self._measurements > self._patience and not self._erosion.are_loose:
                ahead = self._at_deepest_contact(window.end, end, self._unit(window, reach) * STEP)
                end = max(ahead.free, window.end) if ahead else end
                self._erosion.loosen(self.motion.at(window.end), all_over=bool(ahead))
                self._patience = self._measurements + CONTACTS_BEFORE_LOOSENING // 2
                stack = self._whole(window.end, end, zones)
        if ahead or not (self._erosion.stage and end == self.end):
            return ahead
        return self._fault_at(end, (end - start) / 2000)

    def first_doubt(self, movers: Array, obstacles: Array, second: "Sweep") -> float:
        """Until when culling alone keeps these triangles, each in its rest frame, apart.

        `second` is the same motion in another chart, and they cull in turn.
        """
        cell = 8 * self.tolerance
        windows = [_Window(movers, transformed_triangles(obstacles, self.motion.frame), 0.0, self.end, cell)]
        while windows and windows[0].cell > FINEST_CELL * self.tolerance and windows[0].size < 2 * MAX_TRIANGLES:
            checkpoint()
            windows = [finer for left in second._culled(windows[0]) for finer in self._refined(left)]
        return windows[0].start if windows else self.end

    def _at_deepest_contact(self, start: float, end: float, step: float) -> Contact | None:
        """Loose erosion could pass over a contact that slowly deepens into a fault."""
        peak = next_peak(self._shared_volume, start, end, step)
        return self._fault_at(peak, step)

    def _sampled(self, start: float) -> Contact:
        """The last resort, which can find a fault but can't rule one out."""
        times = np.linspace(start, self.end, LAST_SAMPLES + 1)
        for time in times[1:].tolist():
            if contact := self._fault_at(time, (self.end - start) / LAST_SAMPLES / 16):
                return contact
        raise TooTight(start)

    def _whole(self, start: float, end: float, zones: tuple[Array, Array]) -> list[_Window]:
        movers, obstacles = (
            triangles_in(triangles, zone) for triangles, zone in zip(self._erosion.triangles, zones, strict=True)
        )
        if movers.size and obstacles.size and isinstance(self.motion, FreeMotion):
            movers = self.motion.in_doubt(movers, obstacles, start, end, self.tolerance)
        if not (movers.size and obstacles.size):
            return []
        size = min(
            np.ptp(point_bounds(triangles.transpose(0, 2, 1).reshape(-1, 3)), axis=0).max()
            for triangles in (movers, obstacles)
        )
        cell = max(size / 6, self.tolerance, 0 if self.motion.drift else self.motion.reach(movers, start, end) / 2)
        return self._culled(_Window(movers, transformed_triangles(obstacles, self.motion.frame), start, end, cell))

    def _finer(self, window: _Window, reach: float) -> list[_Window] | None:
        """What is left of a window after halving its cells or its time; None if it must be measured."""
        brief = reach <= 2 * STEP * self.tolerance
        # Simple solids that meet at a slant make far more small triangles than they have faces to measure.
        if reach <= 2 * SHORT * self.tolerance and window.size > max(2 * CROWD, self._faces):
            return None
        coarse = window.cell > FINEST_CELL * self.tolerance and window.size < MAX_TRIANGLES
        if coarse and not window.crowded and (self.motion.drift or brief or reach <= window.cell):
            return self._refined(window)
        if brief:
            return None
        middle = (window.start + window.end) / 2
        halves = self._culled(replace(window, end=middle)) + self._culled(replace(window, start=middle))
        # Surfaces that stay close all along are parted by finer cells alone, unless they really do collide.
        all_along = len(halves) == 2 and min(half.size for half in halves) > 0.6 * window.size
        worth_it = coarse and all_along and self.motion.drift and reach > SHORT * self.tolerance
        if worth_it and not self._penetration(middle):
            return self._refined(window)
        return [replace(half, crowded=window.crowded and half.size > max(CROWD, window.size / 2)) for half in halves]

    def _refined(self, window: _Window) -> list[_Window]:
        finer = self._culled(replace(window, cell=window.cell / 2), split=True)
        return [replace(rest, crowded=rest.size > max(CROWD, 1.2 * window.size)) for rest in finer]

    def _culled(self, window: _Window, split: bool = False) -> list[_Window]:
        """The window without what can't meet in it; an empty list if that is everything."""
        motion = self.motion
        sides, charts = [], []
        for triangles, times in ((window.movers, (window.start, window.end)), (window.obstacles, None)):
            low, high, edge = motion.chart(triangles, times)
            for _ in range(2 if split else 0):
                large = (
                    np.minimum((high - low)[: 2 if motion.drift else 3].max(axis=0), edge.max(axis=0)) > 3 * window.cell
                )
                if not large.any():
                    break
                halves = bisected(triangles.compress(large, 2), edge.argmax(axis=0)[large])
                triangles, low, high, edge = (
                    np.concatenate([old.compress(~large, -1), new], axis=-1)
                    for old, new in zip(
                        (triangles, low, high, edge), (halves, *motion.chart(halves, times)), strict=True
                    )
                )
            shift = np.array([[0], [0], [motion.drift * window.start if times else 0]])
            sides.append(triangles)
            charts.append((low + shift, high + shift))
        found = waits(charts[0], charts[1], window.cell, motion.period)
        keep = [wait <= motion.drift * (window.end - window.start) for wait in found]
        if not (keep[0].any() and keep[1].any()):
            return []
        start = window.start + max(float(wait.min()) for wait in found)
        return [_Window(sides[0].compress(keep[0], 2), sides[1].compress(keep[1], 2), start, window.end, window.cell)]

    def _penetration(self, time: float) -> Penetration | None:
        if time not in self._found:
            self._found[time] = penetration(self.movers, self.obstacles, self.motion.at(time), self.tolerance)
        return self._found[time]

    def _shared_volume(self, time: float) -> float:
        return shared_volume(self.movers, self.obstacles, self.motion.at(time), self.tolerance)

    def _unit(self, window: _Window, reach: float) -> float:
        """The time in which the window's triangles move by one tolerance."""
        length = window.end - window.start
        return length * self.tolerance / reach if reach > 1e-6 * self.tolerance else self.end / 1000

    def _measure(self, window: _Window, reach: float) -> Contact | None:
        length = window.end - window.start
        steps = max(1, math.ceil(reach / (STEP * self.tolerance)))
        unit = self._unit(window, reach)
        for step in range(1, steps + 1):
            self._measurements += 1
            time = window.start + length * step / steps
            if contact := self._fault_at(time, unit * STEP) or self._peak_before(time, unit * STEP):
                return contact
        return self._slip(window, unit)

    def _peak_before(self, time: float, step: float) -> Contact | None:
        """A graze may be deepest between two measurements, so one that has begun to ease is looked at more closely."""
        self._volumes.append((time, self._shared_volume(time)))
        (_, before), (peak, most), (_, after) = self._volumes[-3:]
        if before <= most > after and most > 1.02 * min(before, after):
            for share in AROUND_A_PEAK:
                if contact := self._fault_at(min(max(peak + share * step, 0.0), self.end), step / 4):
                    return contact
        return None

    def _fault_at(self, time: float, step: float) -> Contact | None:
        """If there is a fault at this time: the moment that it began."""
        if not (found := self._penetration(time)):
            return None
        precision = max(step / 8, 1e-9)
        step = max(step, precision)
        while (free := max(time - step, 0.0)) > 0 and (earlier := self._penetration(free)):
            time, found, step = free, earlier, 2 * step
        free, time = bisect(lambda middle: not self._penetration(middle), free, time, precision)
        return Contact(free, time, self._penetration(time) or found)

    def _slip(self, window: _Window, unit: float) -> Contact | None:
        span = min(TRACE * unit, 0.15) if self.motion.period else TRACE * unit
        start, end = max(window.start - span, 0.0), min(window.end + span, self.end)
        before, now, after = (self.motion.at(time) for time in (start, window.start, end))
        sides = window.movers, transformed_triangles(window.obstacles, np.linalg.inv(self.motion.frame @ now))
        if slipped := first_slip(self.movers, self.obstacles, sides, (before, now, after), self.tolerance):
            time = start + slipped[0] * (end - start)
            return Contact(time, time, slipped[1])
        return None
