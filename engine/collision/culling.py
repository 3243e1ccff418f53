"""Which of two sets of charted triangles can meet within a window of time. It never drops one that can."""

import numpy as np

from ..geometry.arrays import Array

Boxes = tuple[Array, Array]  # the lowest and the highest coordinates, each (3, N)
SLACK = 1e-9
FEW_PAIRS = 60_000  # up to here, comparing every box with every other is quicker than sorting them into cells
ROWS_PER_BOX = 6


def waits(movers: Boxes, obstacles: Boxes, cell: float, period: float | None) -> tuple[Array, Array]:
    """For each box of either side, how far the movers must drift before it can meet the other side; infinite if never.

    Many boxes are compared with whatever shares a cell of the first two coordinates with them.
    """
    results = np.full(movers[0].shape[1], np.inf), np.full(obstacles[0].shape[1], np.inf)
    if len(results[0]) * len(results[1]) <= FEW_PAIRS:
        in_line = (movers[0][:2, :, None] <= obstacles[1][:2, None] + SLACK) & (
            movers[1][:2, :, None] >= obstacles[0][:2, None] - SLACK
        )
        own, other = np.nonzero(in_line[0] & in_line[1])
        leaves = obstacles[1][2, other] - movers[0][2, own] + SLACK
        leaves = leaves % period if period else np.where(leaves < 0, np.inf, leaves)
        gaps = np.maximum(
            leaves - (movers[1][2] - movers[0][2])[own] - (obstacles[1][2] - obstacles[0][2])[other] - 2 * SLACK, 0
        )
        np.minimum.at(results[0], own, gaps)
        np.minimum.at(results[1], other, gaps)
        return results
    low = np.maximum(movers[0][:2].min(axis=1), obstacles[0][:2].min(axis=1))[:, None] - SLACK
    high = np.minimum(movers[1][:2].max(axis=1), obstacles[1][:2].max(axis=1))[:, None] + SLACK
    shared = [_clipped(boxes, low, high) for boxes in (movers, obstacles)]
    size = _cell_size(np.concatenate([ends - starts for _, starts, ends in shared], axis=1), cell)
    (owners, cells), (other_owners, other_cells) = (_cells(*side, size) for side in shared)
    if not (len(owners) and len(other_owners)):
        return results
    names, numbers = np.unique(np.concatenate([cells, other_cells]), return_inverse=True)
    sides = [
        (owners, numbers[: len(cells)], movers[0].take(owners, 1), movers[1].take(owners, 1)),
        (other_owners, numbers[len(cells) :], obstacles[0].take(other_owners, 1), obstacles[1].take(other_owners, 1)),
    ]
    for side in (0, 1):
        (_, own, lows, highs), (_, other, other_lows, other_highs) = sides[side], sides[1 - side]
        keep = np.ones(len(own), bool)
        for axis in (0, 1):
            least, most = np.full(len(names), np.inf), np.full(len(names), -np.inf)
            np.minimum.at(least, other, other_lows[axis])
            np.maximum.at(most, other, other_highs[axis])
            keep &= (lows[axis] <= most[own] + SLACK) & (highs[axis] >= least[own] - SLACK)
        if not keep.any():
            return results
        sides[side] = sides[side][0][keep], own[keep], lows.compress(keep, 1), highs.compress(keep, 1)
    (owners, cells, lows, highs), (other_owners, other_cells, other_lows, other_highs) = sides
    ahead = _gaps_ahead((cells, lows[2], highs[2]), (other_cells, other_lows[2], other_highs[2]), period)
    behind = _gaps_ahead((other_cells, -other_highs[2], -other_lows[2]), (cells, -highs[2], -lows[2]), period)
    np.minimum.at(results[0], owners, ahead)
    np.minimum.at(results[1], other_owners, behind)
    return results


def _clipped(boxes: Boxes, low: Array, high: Array) -> tuple[Array, Array, Array]:
    """The boxes that reach between `low` and `high`: their indices, and where they start and end there, from `low`."""
    inside = np.flatnonzero(((boxes[0][:2] <= high) & (boxes[1][:2] >= low)).all(axis=0))
    starts, ends = boxes[0][:2].take(inside, 1) - SLACK, boxes[1][:2].take(inside, 1)
    return inside, np.maximum(starts, low) - low, np.minimum(ends, high) - low


def _cell_size(extents: Array, least: float) -> Array:
    """(2, 1): cells grow along long boxes, such as those of a slat along its hinge, until each box touches few."""
    size = np.full((2, 1), least)
    while (spans := extents / size + 1).prod(axis=0).sum() > ROWS_PER_BOX * extents.shape[1] + 2000:
        size[spans.sum(axis=1).argmax()] *= 2
    return size


def _cells(inside: Array, starts: Array, ends: Array, size: Array) -> tuple[Array, Array]:
    """A row for each cell that each box touches: the box's index, and the cell's."""
    first = (starts / size).astype(np.int64)
    spans = (ends / size).astype(np.int64) - first + 1
    counts = spans[0] * spans[1]
    rows = np.repeat(np.arange(len(inside)), counts)
    across, up = np.divmod(np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows], spans[1][rows])
    return inside[rows], (first[0][rows] + across) << 31 | (first[1][rows] + up)


def _gaps_ahead(own: tuple[Array, Array, Array], others: tuple[Array, Array, Array], period: float | None) -> Array:
    """From each (cell, start, end) interval to the next of the others in its cell: 0 where they overlap."""
    (cells, starts, ends), (other_cells, other_starts, other_ends) = own, others
    if period:
        turns, other_turns = np.floor(starts / period) * period, np.floor(other_ends / period) * period
        starts, ends = starts - turns, ends - turns
        other_starts, other_ends = other_starts - other_turns, other_ends - other_turns
    # One sort serves all cells: each gets a stretch of the number line to itself.
    stretch = 4 * max(float(np.abs(values).max()) for values in (starts, ends, other_starts, other_ends)) + 1
    keys = other_cells * stretch + other_ends
    order = np.argsort(keys)
    soonest = np.append(np.minimum.accumulate((other_cells * stretch + other_starts)[order][::-1])[::-1], np.inf)
    found = soonest[np.searchsorted(keys[order], cells * stretch + starts - SLACK)] - cells * stretch
    found[found > stretch / 2] = np.inf
    if period:
        least = np.full(max(cells.max(), other_cells.max()) + 1, np.inf)
        np.minimum.at(least, other_cells, other_starts)
        found = np.minimum(found, least[cells] + period)
    return np.asarray(np.maximum(found - ends - SLACK, 0))
