"""A solid as a few convex hulls: cut by planes while its hulls hold air, then merged where that adds little."""

import heapq
from dataclasses import dataclass
from itertools import count

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array
from ...geometry.bounds import meet
from ...geometry.hulls import Hull, area_vectors, hull_of, reduced
from ...geometry.solids import arrays_of
from .splitting import split

FEW = 5  # beyond so many hulls, the price of another rises steeply
MAX_CUTS = 100
SEE_THROUGH = 0.7  # a ring or a frame covers less of its hull's broad side than this
AIR_IN_PART = 0.004  # of the hull around the whole solid: hulls are also merged if that adds less
STRAY_PROBES = 2  # so many covered ones cost as much as a hull, and twice as many four times that


@dataclass(frozen=True, eq=False)
class Fit:
    """What colliders are judged by: their volume, with more for each point that they should have left free."""

    price: float  # the volume of air that one more collider must spare
    shallow: float  # air that is no deeper on average, as in a dish, is only worth a clean cut
    probes: Array  # (N, 3)

    def cost(self, hull: Hull) -> float:
        return hull.volume + self.price * (self.covered(hull) / STRAY_PROBES) ** 2

    def price_of(self, count: int) -> float:
        return self.price * max(count / FEW, 1) ** 3

    def covered(self, hull: Hull) -> int:
        return int(hull.contains(self.probes).sum()) if len(self.probes) else 0


def decompose(solid: Manifold, fit: Fit) -> list[Hull]:
    return _merged(_cut(solid, fit), fit, AIR_IN_PART * solid.hull().volume())


def _cut(solid: Manifold, fit: Fit) -> list[Hull]:
    """The piece with most air first."""
    order = count()
    pieces: list[tuple[float, int, Manifold, Hull]] = []
    halves = [solid]
    for cuts in count():
        for half in halves:
            if hull := hull_of(arrays_of(half)[0]):
                heapq.heappush(pieces, (half.volume() - fit.cost(hull), next(order), half, hull))
        # Cuts are worth more than they seem, since pieces that have nothing between them are merged again.
        if not pieces or -pieces[0][0] < fit.price_of(len(pieces) // 2) or cuts == MAX_CUTS:
            break
        excess, _, piece, hull = heapq.heappop(pieces)
        shallow = -excess < fit.price + fit.shallow * hull.area / 2 and fit.covered(hull) < STRAY_PROBES
        if len(halves := split(piece, hull, only_cleanly=shallow and not _is_frame(piece, hull))) < 2:
            halves = []
            heapq.heappush(pieces, (0.0, next(order), piece, hull))
    return [hull for *_, hull in sorted(pieces, key=lambda piece: piece[1])]


def _is_frame(piece: Manifold, hull: Hull) -> bool:
    vertices, triangles = arrays_of(piece)
    own, whole = (
        np.abs(v @ hull.broad_normals[0]).sum() for v in (area_vectors(vertices[triangles]), hull.area_vectors)
    )
    return bool(own < SEE_THROUGH * whole)


def _merged(hulls: list[Hull], fit: Fit, least: float) -> list[Hull]:
    """The cheapest pair first, while it adds less than a hull's price, or than `least`."""
    left: dict[int, tuple[Hull, Hull, float]] = {}
    offers: list[tuple[float, int, int, Hull]] = []
    order = count()

    def add(full: Hull) -> None:
        hull = reduced(full) or full
        key, own = next(order), fit.cost(hull)
        for other_key, (_, other, cost) in left.items():
            near = meet(hull.bounds, other.bounds, 3 * fit.price ** (1 / 3))
            if near and (both := hull_of(np.concatenate([hull.points, other.points]))):
                heapq.heappush(offers, (fit.cost(both) - own - cost, other_key, key, both))
        left[key] = full, hull, own

    for hull in hulls:
        add(hull)
    while offers and offers[0][0] < max(fit.price_of(len(left)), least):
        _, first, second, both = heapq.heappop(offers)
        if first in left and second in left:
            del left[first], left[second]
            add(both)
    return [hull for hull, *_ in left.values()]
