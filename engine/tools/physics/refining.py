"""Cutting those pieces further whose hulls reach deep into the way of another body."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...geometry.arrays import Array
from ...geometry.hulls import Hull, shallowest_overlap
from .encounters import Encounter, near_boxes, overlaps
from .pieces import Piece, PieceTree

MAX_CUTS = 64  # for one pair of bodies
MAX_ROUNDS = 12
TRIMMABLE_SHARE = 0.01  # of the smaller body's size: a shallower overlap is trimmed away instead


@dataclass(frozen=True, eq=False)
class Placed:
    """A piece of one instance, in the world at rest."""

    instance: str
    matrix: Array
    tree: PieceTree
    piece: Piece

    @cached_property
    def hull(self) -> Hull:
        return self.piece.hull.transformed(self.matrix)

    def children(self) -> list["Placed"]:
        return [Placed(self.instance, self.matrix, self.tree, child) for child in self.tree.children(self.piece)]


def hulls_of(pieces: Sequence[Placed]) -> list[Hull]:
    return [placed.hull for placed in pieces]


def pieces_to_cut(
    encounter: Encounter, still: Sequence[Placed], moving: Sequence[Placed], least: float
) -> list[Placed]:
    """The pieces to replace by their children, so that what overlap remains is shallow or real."""
    trimmable = max(least, TRIMMABLE_SHARE * encounter.size)
    cut: list[Placed] = []
    fresh = {*still, *moving}
    for _ in range(MAX_ROUNDS):
        children: dict[Placed, list[Placed]] = {}
        involved: set[Placed] = set()
        for _, step, a, b in _deep_overlaps(encounter, still, moving, fresh, trimmable):
            if a not in children and b not in children and len(cut) < MAX_CUTS:
                depth = shallowest_overlap(a.hull, b.hull, encounter.ends(step))[1]
                airier = max(a, b, key=lambda placed: placed.piece.air)
                if depth < trimmable or not airier.children():
                    continue
                children[airier] = airier.children()
                cut.append(airier)
            involved |= {a, b}
        if not children or len(cut) >= MAX_CUTS:
            break
        fresh = {child for found in children.values() for child in found}
        # Only what overlapped can still overlap.
        still, moving = (
            [child for placed in side if placed in involved for child in children.get(placed, [placed])]
            for side in (still, moving)
        )
    return cut


def _deep_overlaps(
    encounter: Encounter, still: Sequence[Placed], moving: Sequence[Placed], fresh: set[Placed], trimmable: float
) -> list[tuple[float, int, Placed, Placed]]:
    """Deepest first: the depth, the step, and the pair."""
    rows = near_boxes(encounter, hulls_of(still), hulls_of(moving), 0.0)
    for wanted in (fresh, {placed for placed in (*still, *moving) if placed.piece.air > trimmable**3 / 8}):
        in_still, in_moving = (np.array([placed in wanted for placed in side], bool) for side in (still, moving))
        rows = rows.where(in_still[rows.index[:, 0]] | in_moving[rows.index[:, 1]])
    deepest = [
        (float(-steps.gaps.min()), int(steps.index[steps.gaps.argmin(), 2]), still[a], moving[b])
        for a, b, steps in overlaps(encounter, hulls_of(still), hulls_of(moving), rows, trimmable).by_pair()
    ]
    return sorted(deepest, key=lambda overlap: -overlap[0])
