"""Cloth between two seams, such as a gore between two ribs, hangs on bones that stretch from one seam to the other.

Blended between the two ribs' own motions, it would keep its width and stand out from a folded umbrella.
"""

from itertools import combinations

import numpy as np

from ...geometry.arrays import Array, point_of, unit
from ...motion.skinning import Bone

STATIONS = 5  # bones along a seam
SHORTEST_SEAM = 0.1  # of the mesh's diagonal
SIDE_BY_SIDE = 0.6  # of the longer seam
WIDEST_SEAM = 0.08  # of its length: any wider, and it is a ring or a patch
FADE = 0.02  # the lesser tie's weight, by which the stretching bones have taken over


def with_spans(
    vertices: Array, edges: Array, pins: Array, bones: list[Bone], weights: Array, reach: float
) -> tuple[list[Bone], Array]:
    """The ties' bones and weights, and more for each two ties that hold the cloth along seams."""
    second, first = np.argsort(weights, axis=1)[:, -2:].T
    between = np.where((pins < 0) & (weights[np.arange(len(pins)), second] > 1e-3), first + second, -1)
    edges = np.concatenate([edges, edges[:, ::-1]])
    held, free = edges[(pins[edges[:, 0]] >= 0) & (between[edges[:, 1]] >= 0)].T
    leading = (pins[held] == first[free]) | (pins[held] == second[free])
    held, other = held[leading], (between[free] - pins[held])[leading]
    spans, shortest = [], SHORTEST_SEAM * float(np.linalg.norm(np.ptp(vertices, axis=0)))
    facing = set(zip(pins[held].tolist(), other.tolist(), strict=True))
    for a, b in combinations(range(len(bones)), 2):
        if {(a, b), (b, a)} <= facing:
            seams = [vertices[np.unique(held[(pins[held] == x) & (other == y)])] for x, y in ((a, b), (b, a))]
            if found := _stations(seams, shortest, reach):
                spans.append((a, b, *found))
    if not spans:
        return bones, weights
    lesser = np.array([np.minimum(weights[:, a], weights[:, b]) for a, b, *_ in spans])
    bones, rest, columns = list(bones), weights.copy(), []
    for number, (a, b, along, heads, tails) in enumerate(spans):
        share = (lesser.argmax(axis=0) == number) * (lesser[number] / FADE).clip(0, 1)
        columns.append((share * (weights[:, a] + weights[:, b]))[:, None] * _hats(vertices @ along, heads @ along))
        rest[:, [a, b]] *= 1 - share[:, None]
        ends = zip(map(point_of, heads), map(point_of, tails), strict=True)
        bones += [Bone(bones[a].tie, head, bones[b].tie, tail) for head, tail in ends]
    return bones, np.hstack([rest, *columns])


def _hats(places: Array, stations: Array) -> Array:
    return np.column_stack([np.interp(places, stations, row) for row in np.eye(len(stations))])


def _stations(seams: list[Array], shortest: float, reach: float) -> tuple[Array, Array, Array] | None:
    """If the points form two lines side by side: the direction between these, and opposite points on them."""
    one, other = (np.linalg.eigh((seam - seam.mean(axis=0)).T @ (seam - seam.mean(axis=0)))[1][:, 2] for seam in seams)
    # Seams at right angles or more lie side by side in one sense only: across the line between their middles.
    across = unit(seams[1].mean(axis=0) - seams[0].mean(axis=0))
    along = min(unit(one + other), unit(one - other), key=lambda way: abs(way @ across) + 1 - abs(way @ one))
    lows, highs = np.array([(min(seam @ along), max(seam @ along)) for seam in seams]).T
    if (length := highs.min() - lows.max()) < max(shortest, SIDE_BY_SIDE * (highs - lows).max()):
        return None
    stations, lines = np.linspace(lows.max(), highs.min(), STATIONS), []
    for whole in seams:
        seam = whole[np.abs(whole @ along - stations.mean()) <= length / 2 + reach]
        if len(seam) < 2:
            return None
        straight = np.vander(stations, 2) @ np.linalg.lstsq(np.vander(seam @ along, 2), seam, rcond=None)[0]
        hats = _hats(seam @ along, stations)
        line = straight + np.linalg.lstsq(hats, seam - hats @ straight, rcond=0.05)[0]
        if np.linalg.norm(seam - hats @ line, axis=1).max() > WIDEST_SEAM * length + reach:
            return None
        lines.append(line + np.outer(stations - line @ along, along))
    apart = np.linalg.norm(lines[0] - lines[1], axis=1) > reach
    return (along, lines[0][apart], lines[1][apart]) if apart.sum() > 1 else None
