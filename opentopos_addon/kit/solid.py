"""The value that every kit shape is: an immutable closed solid with materials."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from manifold3d import Manifold

from .arguments import (
    TINY,
    Array,
    Direction,
    KitError,
    Point,
    Points,
    corners,
    direction,
    each,
    number,
    point,
    point_list,
    positive,
    whole,
)
from .bending import bender
from .edges import edge_cutter
from .surfaces import Surface, fuse, material_id, painted, retagged

Layer = tuple[str, Manifold]
ORIGIN = (0, 0, 0)


def turning(axis: Array, angle: float) -> Array:
    cross = np.cross(np.eye(3), axis)
    return np.asarray(np.eye(3) + math.sin(angle) * cross + (1 - math.cos(angle)) * cross @ cross)


class Solid:
    """Each material's volume is kept apart until the end, so that a cut through it shows that material."""

    def __init__(self, *layers: Layer) -> None:
        grouped: dict[str, list[Manifold]] = {}
        for name, manifold in layers:
            grouped.setdefault(name, []).append(manifold)
        self.layers = [(name, fuse(manifolds)) for name, manifolds in grouped.items()]

    @cached_property
    def manifold(self) -> Manifold:
        # Where faces are flush the first operand shows: tagged details win over the body, later over earlier.
        result = Manifold()
        for _, layer in sorted(self.layers, key=lambda layer: bool(layer[0])):
            result = layer + result
            result.status()  # evaluates now, which fixes the order
        return result

    def __add__(self, other: Any) -> "Solid":
        return union(self, other)

    def __radd__(self, other: Any) -> "Solid":
        return self if isinstance(other, int) and other == 0 else union(other, self)

    __or__ = __add__

    def __sub__(self, other: Any) -> "Solid":
        cutter = union(other).manifold
        return Solid(*((name, layer - retagged(cutter, name)) for name, layer in self.layers))

    def __rsub__(self, other: Any) -> "Solid":
        return union(other) - self

    def __and__(self, other: Any) -> "Solid":
        bound = union(other).manifold
        return Solid(*((name, layer ^ retagged(bound, name)) for name, layer in self.layers))

    def _placed(self, placements: Iterable[tuple[Array, Array]]) -> "Solid":
        surfaces = [(name, Surface.of(layer)) for name, layer in self.layers if not layer.is_empty()]
        return Solid(*((name, s.transformed(*at).manifold()) for at in placements for name, s in surfaces))

    def _about(self, linears: Iterable[Array], center: Array) -> "Solid":
        return self._placed((linear, center - linear @ center) for linear in linears)

    def tag(self, material: str, inside: "Solid | None" = None) -> "Solid":
        """Gives untagged faces a material of the design. With `inside`, paints the surface within that solid."""
        if not (isinstance(material, str) and (not material or (material.isidentifier() and material.isascii()))):
            raise KitError(f"tag: give the name of one of the design's materials, not {material!r:.80}")
        if inside is not None:
            zone = union(inside).manifold
            return Solid(*((name, painted(layer, zone, material)) for name, layer in self.layers))
        if all(name for name, _ in self.layers):
            return Solid((material, self.manifold.as_original(material_id(material))))
        return Solid(*((name, layer) if name else (material, retagged(layer, material)) for name, layer in self.layers))

    def move(self, offset: Point | float, *rest: float) -> "Solid":
        """By (dx, dy, dz)."""
        return self._placed([(np.eye(3), point((offset, *rest) if rest else offset, "move: offset"))])

    def rotate(self, axis: Direction, degrees: float, about: Point = ORIGIN) -> "Solid":
        """Right-handed."""
        linear = turning(direction(axis, "rotate: axis"), math.radians(number(degrees, "rotate: degrees")))
        return self._about([linear], point(about, "rotate: about"))

    def scale(self, factor: float | Sequence[float], about: Point = ORIGIN) -> "Solid":
        """One factor or three."""
        factors = each(factor, 3, "scale: factor")
        positive(np.abs(factors).min(), "scale: factor")
        return self._about([np.diag(factors)], point(about, "scale: about"))

    def mirror(self, axis: Direction, at: float = 0) -> "Solid":
        """Only the reflection, in the plane axis = at."""
        normal = direction(axis, "mirror: axis")
        normal *= np.sign(normal[np.abs(normal).argmax()])
        return self._about([np.eye(3) - 2 * np.outer(normal, normal)], normal * number(at, "mirror: at"))

    def pair(self, axis: Direction, at: float = 0) -> "Solid":
        """Itself and its reflection."""
        return self + self.mirror(axis, at)

    def repeat(self, count: int, step: Point) -> "Solid":
        """A row of `count`, itself first."""
        return self.copies(np.arange(whole(count, "repeat: count"))[:, None] * point(step, "repeat: step"))

    def around(self, count: int, axis: Direction = "z", about: Point = ORIGIN, step: float | None = None) -> "Solid":
        """A ring of `count`, itself first, `step` degrees apart (default: evenly)."""
        count, vector = whole(count, "around: count"), direction(axis, "around: axis")
        angle = math.tau / count if step is None else math.radians(number(step, "around: step"))
        return self._about([turning(vector, index * angle) for index in range(count)], point(about, "around: about"))

    def copies(self, offsets: Points) -> "Solid":
        """One copy moved by each offset."""
        return self._placed((np.eye(3), offset) for offset in point_list(offsets, "copies: offsets", (3,), 1))

    def fit(self, a: Point, b: Point) -> "Solid":
        """Stretched and moved to fill the box exactly. For free forms; do it before cutting bores."""
        (low, high), (old_low, old_high) = corners(a, b, "fit"), np.array(self.bounds)
        factors = (high - low) / np.maximum(old_high - old_low, TINY)
        return self._placed([(np.diag(factors), low - factors * old_low)])

    def wrap(self, axis: Direction = "z", about: Point = ORIGIN) -> "Solid":
        """Bends it round the axis, from flat against a cylinder's side: lettering on a mug or a dial."""
        bend = bender(np.array(self.bounds), direction(axis, "wrap: axis"), point(about, "wrap: about"))
        return Solid(*((name, bend(layer)) for name, layer in self.layers if not layer.is_empty()))

    def rounded(self, edge: float, chamfer: bool = False) -> "Solid":
        """Breaks every sharp outer edge, as left by booleans and lofts. Keep `edge` under half the thinnest wall."""
        if not number(edge, "rounded: edge"):
            return self
        edge = positive(edge, "rounded: edge")
        result = self - Solid(("", edge_cutter(self.manifold, edge, chamfer)))
        # Where several edges meet, their cutters can set a crumb free.
        pieces = sorted(result.manifold.decompose(), key=lambda piece: -piece.volume())
        extra = pieces[len(self.manifold.decompose()) :]
        crumbs = [("", piece) for piece in extra if piece.volume() < piece.surface_area() * edge / 4]
        return result - Solid(*crumbs) if crumbs else result

    @property
    def bounds(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """(lowest corner, highest corner)."""
        if self.manifold.is_empty():
            raise KitError("the solid is empty: a cut removed all of it, or the two sides of an & don't overlap")
        box = tuple(self.manifold.bounding_box())
        return box[:3], box[3:]


def union(*solids: Any) -> Solid:
    """All of them as one; the same as `+`."""
    layers: list[Layer] = []
    for item in solids:
        if isinstance(item, Solid):
            layers += item.layers
        elif hasattr(item, "evaluated_get"):
            from .blender_objects import layers_of

            layers += layers_of(item)
        elif isinstance(item, Iterable) and not isinstance(item, str):
            layers += union(*item).layers
        elif item is not None:
            raise KitError(
                f"expected solids, but found {item!r:.60}. An outline is not a solid until it is extruded, "
                "and a solid is moved with .move((dx, dy, dz))"
            )
    return Solid(*layers)
