"""Solids in the world at rest, with what the checks derive from them. Nothing is computed until it is needed."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from manifold3d import Manifold
from numpy.typing import ArrayLike

from ..geometry.arrays import Array
from ..geometry.solids import arrays_of, bounds_of, manifold_from, union
from ..geometry.triangle_tree import TriangleTree
from ..geometry.triangles import edges_of, normals_of, triangle_array

EROSION = 0.5  # in tolerances: two eroded solids that don't cross leave their solids at most one tolerance deep
LOOSE_EXCESS = 1.03  # so that a fit of exactly one tolerance leaves a gap between loose ones
CORNER_REACH = 3**0.5  # how much further a cube's corner moves than its faces

T = TypeVar("T")


class Shape:
    def __init__(self, name: str, make: Callable[[], Manifold], box: Array) -> None:
        self.name = name
        self._make = make
        self.box = box
        self._eroded: dict[tuple[float, bool], Shape] = {}
        self._unions: dict[tuple[Shape, ...], Shape] = {}

    @classmethod
    def of(cls, name: str, manifold: Manifold) -> "Shape":
        return cls(name, lambda: manifold, bounds_of(manifold))

    @cached_property
    def manifold(self) -> Manifold:
        return self._make().as_original()  # one id of its own tells its faces in a boolean's result

    @cached_property
    def arrays(self) -> tuple[Array, Array]:
        return arrays_of(self.manifold)

    @cached_property
    def triangles(self) -> Array:
        return triangle_array(*self.arrays)

    @cached_property
    def tree(self) -> TriangleTree:
        return TriangleTree(self.triangles)

    @property
    def islands(self) -> list["Shape"]:
        """Its unconnected solids."""
        return [self] if self._apart is None else self._apart

    @cached_property
    def _apart(self) -> list["Shape"] | None:
        """Not the shape itself, which would then outlive its last use."""
        solids = self.manifold.decompose()
        return None if len(solids) == 1 else [Shape.of(self.name, solid) for solid in solids]

    def contains(self, points: Array) -> Array:
        return np.array(self.manifold.winding_number(np.ascontiguousarray(points)), bool)

    def at(self, matrix: Array) -> Manifold:
        return self.manifold.transform(np.ascontiguousarray(matrix[:3]))

    def eroded(self, tolerance: float, loose: bool = False) -> "Shape":
        """The shape with its surface drawn in, so that touching and tight fits become clearances.

        No point moves by more than half the tolerance; in a loose one the faces do, and corners go further.
        """
        if (tolerance, loose) not in self._eroded:
            # Not deferred: Python 3.11 locks each cached property, and two threads would take the locks crosswise.
            inset = self._inset(tolerance, loose)
            self._eroded[tolerance, loose] = Shape.of(self.name, inset)
        return self._eroded[tolerance, loose]

    def _inset(self, tolerance: float, loose: bool) -> Manifold:
        vertices, indices = self.arrays
        faces, corners = normals_of(self.triangles), indices.T
        normals = _mitres(self.triangles, faces, corners, len(vertices))
        insets = np.full(len(vertices), EROSION * tolerance)
        if loose:
            slopes = np.ones(len(vertices))
            cosines = np.where(faces.any(axis=0), (normals[corners] * faces.T).sum(axis=2), 1)
            np.minimum.at(slopes, corners.ravel(), cosines.ravel())
            insets *= LOOSE_EXCESS / np.maximum(slopes, 1 / CORNER_REACH)
        # A thin wall keeps some thickness: no vertex goes past its middle.
        unsure = np.arange(len(vertices))
        for _ in range(6):
            unsure = unsure[~self.contains(vertices[unsure] - 2.05 * insets[unsure, None] * normals[unsure])]
            if not len(unsure):
                break
            insets[unsure] *= 0.55
        return manifold_from(vertices - insets[:, None] * normals, indices)

    def with_others(self, others: tuple["Shape", ...]) -> "Shape":
        if others not in self._unions:
            self._unions[others] = Shape.of(self.name, union([shape.manifold for shape in (self, *others)]))
        return self._unions[others]


def _mitres(triangles: Array, faces: Array, corners: Array, count: int) -> Array:
    """For each vertex, the direction that moves all of its faces outwards most evenly."""
    edges = edges_of(triangles)
    edges /= np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-30)
    angles = np.arccos(np.clip(-(edges * edges[[2, 0, 1]]).sum(axis=1), -1, 1))

    def summed(values: Array) -> Array:
        return np.stack([np.bincount(corners.ravel(), (angles * row).ravel(), count) for row in values], axis=1)

    # Least squares; the ridge settles the directions that flat or smooth surroundings leave open.
    spreads = summed((faces[:, None] * faces).reshape(9, -1)).reshape(-1, 3, 3) + 0.05 * np.eye(3)
    directions = np.linalg.solve(spreads, summed(faces)[..., None])[..., 0]
    return np.asarray(directions / np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-30))


def united(shapes: Sequence[Shape]) -> Shape:
    return shapes[0].with_others(tuple(shapes[1:])) if len(shapes) > 1 else shapes[0]


def boxes_of(shapes: Sequence[Shape]) -> Array:
    return np.array([shape.box for shape in shapes]).reshape(-1, 2, 3)


def triangles_of(shapes: Sequence[Shape]) -> Array:
    return np.concatenate([shape.triangles for shape in shapes], axis=2)


def chosen(items: Sequence[T], mask: ArrayLike) -> list[T]:
    return [items[index] for index in np.flatnonzero(mask).tolist()]


def shape_at(shapes: Sequence[Shape], point: Array) -> Shape:
    """The one that holds the point, or else is nearest to it."""
    if len(shapes) == 1:
        return shapes[0]
    boxes = boxes_of(shapes)
    to_boxes = np.linalg.norm(np.clip(point, boxes[:, 0], boxes[:, 1]) - point, axis=1)
    best, least = shapes[0], np.inf
    for index in np.argsort(to_boxes, kind="stable").tolist():
        shape = shapes[index]
        if to_boxes[index] < least:
            distance = 0 if shape.contains(point[None])[0] else shape.tree.nearest(point[:, None])[0][0]
            if distance < least:
                best, least = shape, distance
    return best
