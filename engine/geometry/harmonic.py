"""Harmonic interpolation over a mesh: values given at some vertices, and as even as can be between them."""

import numpy as np

from .arrays import Array, cross, dots
from .graph import components, groups

SMALLEST_BLOCK = 48
FLATTEST = 1e-5  # a triangle's area over the square of its sides, below which it is taken to have that much


def cotangent_springs(vertices: Array, triangles: Array) -> tuple[Array, Array]:
    """(3T, 2) links and their stiffnesses, which make up the surface's Laplacian."""
    corners = vertices[triangles]
    out, back = corners[:, [1, 2, 0]] - corners, corners[:, [2, 0, 1]] - corners
    areas = np.maximum(np.linalg.norm(cross(out[:, 0], back[:, 0]), axis=1), FLATTEST * dots(out, out).sum(axis=1))
    return triangles[:, [1, 2, 2, 0, 0, 1]].reshape(-1, 2), (dots(out, back) / (2 * areas[:, None] + 1e-30)).ravel()


def harmonic(links: Array, stiffnesses: Array, given: Array, values: Array) -> Array:
    """(N, K) `values`, with the rows that are not `given` solved for. Zero where no link leads to a given row."""
    real = links[:, 0] != links[:, 1]
    (rows, columns), springs = np.concatenate([links[real], links[real, ::-1]]).T, np.tile(stiffnesses[real], 2)
    count, solved = len(values), values * given[:, None].astype(float)
    diagonal, loads = np.bincount(rows, springs, count) * (1 + 1e-12) + 1e-12, np.zeros_like(solved)
    held = given[columns] & ~given[rows]
    np.add.at(loads, rows[held], springs[held, None] * solved[columns[held]])
    free = ~given[rows] & ~given[columns]
    rows, columns, springs = rows[free], columns[free], springs[free]
    blocks = _blocks(np.flatnonzero(~given), count, rows, columns)
    block_of, place = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for number, block in enumerate(blocks):
        block_of[block], place[block] = number, np.arange(len(block))
    order = np.argsort(block_of[rows], kind="stable")
    entries = np.split(order, np.searchsorted(block_of[rows[order]], np.arange(1, len(blocks))))
    # The matrix is block tridiagonal: eliminate forwards, and substitute backwards.
    eliminated, carried = [], None
    for number, (block, own) in enumerate(zip(blocks, entries, strict=False)):
        size, ahead = len(block), len(blocks[number + 1]) if number + 1 < len(blocks) else 0
        own = own[block_of[columns[own]] >= number]
        matrix = np.hstack([np.diag(diagonal[block]), np.zeros((size, ahead)), loads[block]])
        at = place[rows[own]], place[columns[own]] + size * (block_of[columns[own]] - number)
        np.subtract.at(matrix, at, springs[own])
        if carried is not None:
            matrix[:, :size] -= carried[:, :size]
            matrix[:, size + ahead :] -= carried[:, size:]
        eliminated.append(np.linalg.solve(matrix[:, :size], matrix[:, size:]))
        carried = matrix[:, size : size + ahead].T @ eliminated[-1]
    after = solved[:0]
    for block, factors in zip(blocks[::-1], eliminated[::-1], strict=True):
        solved[block] = after = factors[:, len(after) :] - factors[:, : len(after)] @ after
    return np.asarray(solved)


def _blocks(nodes: Array, count: int, rows: Array, columns: Array) -> list[Array]:
    """The nodes in breadth-first levels, so that a link stays within a block or leads to one beside it."""
    labels, levels = components(count, np.column_stack([rows, columns])), np.full(count, -1)
    neighbours, degrees = columns[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=count)
    starts, front, level = np.cumsum(degrees) - degrees, np.unique(labels[nodes]), 0
    while len(front):
        levels[front], counts = level, degrees[front]
        reached = neighbours[np.repeat(starts[front] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())]
        front, level = np.unique(reached[levels[reached] < 0]), level + 1
    blocks: list[Array] = []
    for group in groups(labels[nodes] * level + levels[nodes]):
        small = blocks and len(blocks[-1]) < SMALLEST_BLOCK
        blocks.append(np.concatenate([blocks.pop(), nodes[group]]) if small else nodes[group])
    return blocks
