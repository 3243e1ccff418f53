"""The triangles that a sweep follows. Loose cores pass a tight fit at once, but may let a corner brush by unseen."""

from collections.abc import Callable, Sequence

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bounds import grown, meet, point_bounds
from ..geometry.solids import bounds_of
from .penetration import clashing
from .shapes import Shape

STAGES = 4
PEAK_PROBES = 16


class Cores:
    """Strict at first, then loose where the bodies rub, and only if that doesn't help, loose all over."""

    def __init__(self, movers: Sequence[Shape], obstacles: Sequence[Shape], tolerance: float) -> None:
        self._bodies, self._tolerance = (movers, obstacles), tolerance
        self._soups: list[Array] | None = None
        self._strict: list[Array] = []  # what has not rubbed yet
        self.stage = 0

    @property
    def are_loose(self) -> bool:
        return self.stage == STAGES

    @property
    def soups(self) -> list[Array]:
        """The mover's and the obstacle's, each in its rest frame."""
        if self._soups is None:
            self._soups, self._strict = self._all(loose=False), self._all(loose=False)
        return self._soups

    def loosen(self, matrix: Array, all_over: bool) -> None:
        """`matrix` places the movers where they rub."""
        strict, self._soups = self._strict, self._all(loose=True)
        self.stage = STAGES if all_over else self.stage + 1
        if self.are_loose:
            return
        rubs = [shared for *_, shared in clashing(*self._bodies, matrix, self._tolerance)]
        for index, to_rest in enumerate((np.linalg.inv(matrix), np.eye(4))):
            boxes, away = point_bounds(strict[index].transpose(2, 0, 1)), np.ones(strict[index].shape[2], bool)
            for rub in rubs:
                away &= ~meet(boxes, grown(bounds_of(rub.transform(to_rest[:3])), self._tolerance))
            strict[index] = strict[index].compress(away, 2)
            self._soups[index] = np.concatenate([self._soups[index], strict[index]], axis=2)

    def _all(self, loose: bool) -> list[Array]:
        return [
            np.concatenate([shape.core(self._tolerance, loose).soup for shape in shapes], axis=2)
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
