"""`overlap`: bodies that move against each other interpenetrate at rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...asset.finding import Caused, Finding
from ...asset.phrases import millimetres, place
from ...collision.broad_phase import Pair
from ...collision.contacts import within_reach
from ...collision.penetration import Penetration, intersecting, penetration
from ...collision.scene import Scene
from ...collision.shapes import Shape, boxes_of
from ...geometry.arrays import Point, point_of
from ...geometry.bounds import meeting_pairs
from ...geometry.solids import bounds_of
from ...geometry.transforms import IDENTITY
from ...substrate.progress import counting

ENGULFED = 0.5  # with this share of a part inside another, the other probably lacks a cavity


@dataclass(frozen=True)
class _Overlap:
    penetration: Penetration
    low: Point
    high: Point
    shares: tuple[float, float]  # of the mover's volume, and of the obstacle's


def find_overlaps(scene: Scene) -> dict[Pair, list[Caused]]:
    bodies, boxes = list(scene.bodies), np.array(list(scene.body_boxes.values()))
    found = {}
    for other, one in counting("Measuring overlaps", meeting_pairs(boxes)):
        pair = bodies[one], bodies[other]
        movers, obstacles = within_reach(scene, pair, boxes_of(scene.bodies[pair[0]]))
        inputs = ("overlap", scene.key_of(movers), scene.key_of(obstacles))
        if movers and (overlaps := scene.remembered(_Overlap, inputs, partial(_measure, scene, movers, obstacles))):
            found[pair] = [_finding(scene, overlap) for overlap in overlaps]
    return found


def _measure(scene: Scene, movers: list[Shape], obstacles: list[Shape]) -> list[_Overlap]:
    whole = penetration(movers, obstacles, IDENTITY, scene.tolerance, deepest=True)
    if whole is None:
        return []
    overlaps = []
    for found in (whole, *_other_pairs(whole, movers, obstacles, scene.tolerance)):
        one, other = scene.shapes[found.mover].manifold, scene.shapes[found.obstacle].manifold
        shared = one ^ other
        low, high = (found.point, found.point) if shared.is_empty() else map(point_of, bounds_of(shared))
        shares = shared.volume() / max(one.volume(), 1e-30), shared.volume() / max(other.volume(), 1e-30)
        overlaps.append(_Overlap(found, low, high, shares))
    return overlaps


def _other_pairs(
    known: Penetration, movers: list[Shape], obstacles: list[Shape], tolerance: float
) -> Iterator[Penetration]:
    for mover, obstacle, _ in intersecting(movers, obstacles, IDENTITY, tolerance):
        is_new = (mover.name, obstacle.name) != (known.mover, known.obstacle)
        if is_new and (found := penetration([mover], [obstacle], IDENTITY, tolerance, deepest=True)):
            yield found


def _finding(scene: Scene, overlap: _Overlap) -> Caused:
    found = overlap.penetration
    names = found.mover, found.obstacle
    inner, outer = names if overlap.shares[0] >= overlap.shares[1] else names[::-1]
    if max(overlap.shares) >= ENGULFED:
        mend = outer, inner
        advice = (
            f"{max(overlap.shares):.0%} of {inner} is inside {outer}, which is probably solid where it should be "
            f"hollow: cut a cavity for {inner}, with clearance."
        )
    elif found.through:
        mend, advice = (outer, inner), "Cut a slot or a hole for it, with clearance, or shorten it."
    else:
        mend, advice = (outer, inner), "Take that space out of one of them, and leave clearance."
    down, up = scene.mechanism.branches(*names)
    finding = Finding(
        code="overlap",
        severity="error",
        parts=names,
        joint=(down + up)[0].joint.name if len(down + up) == 1 else None,
        message=(
            f"At rest, {penetration_text(found)} at {place(found.point)}, and they have to move against each other. "
            f"They share space from {place(overlap.low)} to {place(overlap.high)}. {advice}"
        ),
        depth=found.depth,
        location=found.point,
        mend=scene.parts_of(mend),
    )
    return frozenset(scene.parts_of(names)), finding


def penetration_text(found: Penetration) -> str:
    if found.through:
        return f"{found.mover} passes right through {found.obstacle}"
    return f"{found.mover} is {millimetres(found.depth)} deep in {found.obstacle}"
