"""The asset at one level of detail: a version of each piece, less the faces that never show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....geometry.arrays import Array
from ....geometry.shells import compacted
from ....geometry.transforms import transformed
from ....motion.mechanism import Mechanism
from ....substrate.errors import InputError
from ..frames import is_mirrored
from .decimation import DEFAULT_ERROR, Piece, Version
from .visibility import exposures, revealing_poses

LOD_SHARES = (0.5, 0.2)  # of LOD 0's triangles
GLIMPSED = 0.01
MOST_TRIANGLES = 200_000  # whatever the budget: more would find no room in the atlas


@dataclass(frozen=True, eq=False)
class Patch:
    """One side of a piece, in the world at rest."""

    piece: Piece
    vertices: Array
    triangles: Array
    exposures: Array
    error: float


Level = list[Patch]


def triangles_in(level: Level) -> int:
    return sum(len(patch.triangles) for patch in level)


class Levels:
    def __init__(self, mechanism: Mechanism, pieces: Sequence[Piece]) -> None:
        self._instances, self._pieces, self._poses = mechanism.assembly.instances, pieces, revealing_poses(mechanism)
        self._costs = sorted({version.cost for piece in pieces for version in piece.versions})
        self._shown = dict.fromkeys(pieces, 1.0)  # the share of each piece's triangles that last showed

    def all(self, budget: int | None) -> list[Level]:
        """LOD 0, 1 and 2."""
        first = self._at(max(DEFAULT_ERROR, self._cost_for(MOST_TRIANGLES)))
        if budget:
            first = self._within(min(budget, MOST_TRIANGLES))
        levels = [first]
        for share in LOD_SHARES:
            levels.append(min(levels[-1], self._at(self._cost_for(share * triangles_in(first))), key=triangles_in))
        return levels

    def _within(self, budget: int) -> Level:
        """What is hidden is known only after decimating, so the guess is corrected until it holds."""
        aim, cost = float(budget), -1.0
        while cost < self._costs[-1]:
            cost = max(self._cost_for(aim), next(later for later in self._costs if later > cost))
            if triangles_in(level := self._at(cost)) <= budget:
                return level
            aim *= 0.99
        raise InputError(
            f"A budget of {budget:,} triangles can't be met. The least that can be had is {triangles_in(level)}."
        )

    def _cost_for(self, aim: float) -> float:
        """The lowest at which no more triangles than these are expected to show; or else the highest."""
        totals = np.zeros(len(self._costs))
        for piece, shown in self._shown.items():
            counts = np.full(len(totals), np.inf)
            for version in piece.versions:
                counts[np.searchsorted(self._costs, version.cost) :] = len(version.triangles)
            totals += shown * counts
        return self._costs[min(int((totals > aim).sum()), len(totals) - 1)]

    def _at(self, cost: float) -> Level:
        sides: list[tuple[Piece, Version, Array, Array]] = []
        for piece in self._pieces:
            instance, version = self._instances[piece.instance], piece.within(cost)
            vertices = transformed(version.vertices, instance.matrix)
            front = version.triangles[:, :: -1 if is_mirrored(instance) else 1]
            shown_sides = [front] if piece.closed and not piece.glazed else [front, front[:, ::-1]]
            sides += [(piece, version, vertices, side) for side in shown_sides]
        faces = [
            (piece.instance, vertices[triangles], piece.clear or piece.bends) for piece, _, vertices, triangles in sides
        ]
        level, self._shown = [], dict.fromkeys(self._pieces, 0.0)
        for (piece, version, vertices, triangles), found in zip(sides, exposures(faces, self._poses), strict=True):
            if piece.bends:  # so it hides nothing for certain, and any of it may show
                found[found == 0] = GLIMPSED
            if (shown := found > 0).any():
                self._shown[piece] += float(shown.mean())
                level.append(Patch(piece, *compacted(vertices, triangles[shown]), found[shown], version.error))
        return level
