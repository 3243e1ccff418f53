"""The triangles that a sweep follows. Loose erosion passes a tight fit at once, but may miss a grazing corner."""

from collections.abc import Callable, Sequence

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bounds import grown, meet, point_bounds
from ..geometry.solids import bounds_of
from .penetration import intersecting
from .shapes import Shape

STAGES = 4
PEAK_PROBES = 16


class Erosion:
    """Strict at first, then loose where the bodies are in contact, and only if that doesn't help, loose all over."""

    def __init__(self, movers: Sequence[Shape], obstacles: Sequence[Shape], tolerance: float) -> None:
        self._bodies, self._tolerance = (movers, obstacles), tolerance
        self._triangles: list[Array] | None = None
        self._strict: list[Array] = []  # what has not been in contact yet
        self.stage = 0

    @property
    def are_loose(self) -> bool:
        return self.stage == STAGES

    @property
    def triangles(self) -> list[Array]:
        """The mover's and the obstacle's, each in its rest frame."""
        if self._triangles is None:
            self._triangles, self._strict = self._all(loose=False), self._all(loose=False)
        return self._triangles

    def loosen(self, matrix: Array, all_over: bool) -> None:
        """`matrix` places the movers where they are in contact."""
        strict, self._triangles = self._strict, self._all(loose=True)
        self.stage = STAGES if all_over else self.stage + 1
        if self.are_loose:
            return
        contacts = [shared for *_, shared in intersecting(*self._bodies, matrix, self._tolerance)]
        for index, to_rest in enumerate((np.linalg.inv(matrix), np.eye(4))):
            boxes, away = point_bounds(strict[index].transpose(2, 0, 1)), np.ones(strict[index].shape[2], bool)
            for contact in contacts:
                away &= ~meet(boxes, grown(bounds_of(contact.transform(to_rest[:3])), self._tolerance))
            strict[index] = strict[index].compress(away, 2)
            self._triangles[index] = np.concatenate([self._triangles[index], strict[index]], axis=2)

    def _all(self, loose: bool) -> list[Array]:
        return [
            np.concatenate([shape.eroded(self._tolerance, loose).triangles for shape in shapes], axis=2)
            for shapes in self._bodies
        ]


def next_peak(height: Callable[[float], float], start: float, end: float, step: float) -> float:
    """Where a quantity that is rising at `start` stops, to within about `step`."""
    low = high = best = start
    most, stride = height(start), step
    while high < end:
        high, stride = min(best + stride, end), 2 * stride
        if (value := height(high)) <= 1.001 * most:
            break
        low, best, most = best, high, value
    for _ in range(PEAK_PROBES):
        if high - low <= step:
            break
        probe = (low + best) / 2 if best - low > high - best else (best + high) / 2
        if (value := height(probe)) > most:
            best, probe, most = probe, best, value
        low, high = (probe, high) if probe < best else (low, probe)
    return best
