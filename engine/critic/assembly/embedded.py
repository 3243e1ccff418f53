"""Warnings about parts of one body: `buried` and `passes_through`. Such parts may overlap, as a tenon does."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from manifold3d import Manifold

from ...asset.finding import Caused, Finding
from ...asset.phrases import listing, place
from ...collision.scene import Scene
from ...collision.shapes import Shape, boxes_of, chosen
from ...geometry.arrays import Point, point_of
from ...geometry.bounds import meet, meeting_pairs
from ...geometry.solids import bounds_of, union
from ...substrate.progress import checkpoint

MOSTLY = 0.6


@dataclass(frozen=True)
class _Embedding:
    share: float  # of the first part's volume, and of the second's
    other_share: float
    pierces: bool  # the first passes right through the second
    is_pierced: bool
    centre: Point


def find_embedded(scene: Scene) -> Iterator[Caused]:
    for shapes in scene.bodies.values():
        hosts: dict[Shape, list[tuple[Shape, float]]] = {shape: [] for shape in shapes}
        piercings = []
        for two, one in meeting_pairs(boxes_of(shapes), -scene.tolerance / 2):
            checkpoint()
            shape, other = shapes[one], shapes[two]
            inputs = ("embedding", scene.key_of((shape, other)))
            for found in scene.remembered(_Embedding, inputs, partial(_measure, shape, other, scene.tolerance)):
                hosts[shape].append((other, found.share))
                hosts[other].append((shape, found.other_share))
                if found.pierces or found.is_pierced:
                    piercings.append(((shape, other) if found.pierces else (other, shape), found.centre))
        buried = {shape: caused for shape in shapes if (caused := _buried(scene, shape, hosts[shape]))}
        yield from buried.values()
        yield from (_passes_through(scene, *pair, centre) for pair, centre in piercings if pair[0] not in buried)


def _measure(one: Shape, other: Shape, tolerance: float) -> list[_Embedding]:
    shared = one.manifold ^ other.manifold
    if shared.is_empty() or shared.volume() < shared.surface_area() * tolerance / 1000:
        return []
    shares = (shared.volume() / max(shape.manifold.volume(), 1e-30) for shape in (one, other))
    cut = (_is_cut_apart(a, b.manifold, tolerance) for a, b in ((one, other), (other, one)))
    return [_Embedding(next(shares), next(shares), next(cut), next(cut), point_of(bounds_of(shared).mean(axis=0)))]


def _is_cut_apart(shape: Shape, knife: Manifold, tolerance: float) -> bool:
    for island in chosen(shape.islands, meet(boxes_of(shape.islands), bounds_of(knife))):
        least = min(tolerance, float(np.ptp(island.box, axis=0).min()) / 2)
        stumps = (island.manifold - knife).decompose()
        if sum(np.ptp(bounds_of(stump), axis=0).min() > least and stump.volume() > least**3 for stump in stumps) > 1:
            return True
    return False


def _buried(scene: Scene, shape: Shape, hosts: list[tuple[Shape, float]]) -> Caused | None:
    if sum(share for _, share in hosts) <= MOSTLY:
        return None
    around = [host for host, _ in sorted(hosts, key=lambda entry: -round(entry[1], 4))]

    def hidden() -> list[float]:
        return [union([shape.manifold ^ host.manifold for host in around]).volume() / shape.manifold.volume()]

    (share,) = scene.remembered(float, ("buried", scene.key_of([shape, *around])), hidden)
    if share <= MOSTLY:
        return None
    names = [host.name for host in around]
    finding = Finding(
        code="buried",
        severity="warning",
        parts=(shape.name, *names),
        message=f"{share:.0%} of {shape.name} is buried in {listing(names)}. If it is meant to be seen, move it out.",
        location=point_of(shape.box.mean(axis=0)),
        agent="build",
        mend=scene.parts_of([*names, shape.name]),
    )
    return scene.part_of(shape.name), finding


def _passes_through(scene: Scene, piercer: Shape, pierced: Shape, centre: Point) -> Caused:
    names = piercer.name, pierced.name
    finding = Finding(
        code="passes_through",
        severity="warning",
        parts=names,
        message=f"{names[0]} passes right through {names[1]} near {place(centre)}. Shorten it, unless it should.",
        location=centre,
        mend=scene.parts_of(names),
    )
    return scene.parts_of(names), finding
