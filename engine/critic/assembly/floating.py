"""`floating`: pieces that nothing holds, and moving bodies that don't reach their parents."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ...asset.finding import Caused, Finding
from ...asset.phrases import listing, millimetres, place
from ...collision.free_travel import FreeTravel
from ...collision.proximity import nearest_of, within
from ...collision.scene import Scene, rounded
from ...collision.shapes import Shape, boxes_of, chosen
from ...collision.support import steps_to, touching_groups
from ...geometry.arrays import Array, Point, point_of
from ...geometry.bounds import bounds_around, grown, meet, swept_bounds
from ...geometry.transforms import IDENTITY
from ...substrate.progress import counting


@dataclass(frozen=True)
class _Adrift:
    instances: tuple[str, ...]
    whole: bool  # all of those instances, and not just pieces of them
    from_parent: bool  # it is the body's main group, which misses the parent body
    gap: float
    nearest: str
    low: Point
    high: Point


def find_floating(scene: Scene, travel: FreeTravel) -> Iterator[Caused]:
    mechanism = scene.mechanism
    for body, shapes in counting("Looking for loose pieces", scene.bodies.items()):
        motion = next(iter(mechanism.chain(body)[-1:]), None)
        parent = mechanism.body_of[motion.joint.parent] if motion else None
        # A part that is missing may be the very one that holds the rest.
        if not scene.is_complete(body) or (parent and not scene.is_complete(parent)):
            continue
        holders, poses = [], IDENTITY[None]
        if motion and parent:
            poses = motion.at(np.concatenate([steps_to(scene, motion, shapes, end) for end in travel.of(motion)]))
            near = meet(
                swept_bounds(scene.body_boxes[body][None], poses), boxes_of(scene.bodies[parent]), 2 * scene.joint_gap
            )
            holders = chosen(scene.bodies[parent], near) or scene.bodies[parent]
        inputs = ("floating", body, scene.key_of(shapes), scene.key_of(holders), rounded(poses))
        for adrift in scene.remembered(_Adrift, inputs, partial(_measure, scene, body, holders, poses)):
            yield _finding(scene, body, adrift)


def _measure(scene: Scene, body: str, holders: list[Shape], poses: Array) -> list[_Adrift]:
    """A group that doesn't touch the rest of its body, like a twin wheel, must ride on the parent in every pose."""
    linked = touching_groups([island for shape in scene.bodies[body] for island in shape.islands], scene.tolerance)
    linked.sort(key=lambda group: (all(i.name != body for i in group), -sum(i.manifold.volume() for i in group)))
    riding = np.array([within(group, holders, poses[: None if linked[1:] else 1], scene.joint_gap) for group in linked])
    found = [_adrift(scene, linked[0], holders, from_parent=True)] if holders and not riding[:, 0].any() else []
    # Where no group rides, the whole body is `detached`.
    supported = riding[:, 0] & (riding | ~riding.any(axis=0)).all(axis=1)
    supported[riding.sum(axis=1).argmax()] |= not supported.any()
    held = [island for group in chosen(linked, supported) for island in group]
    return found + [_adrift(scene, group, held, from_parent=False) for group in chosen(linked, ~supported)]


def _adrift(scene: Scene, group: list[Shape], held: list[Shape], from_parent: bool) -> _Adrift:
    gap, own, nearest = nearest_of(group, held)
    names = tuple(dict.fromkeys([own.name, *(island.name for island in group)]))
    whole = len(group) == sum(len(scene.shapes[name].islands) for name in names)
    low, high = bounds_around(np.array([island.manifold.bounding_box() for island in group]))
    return _Adrift(names, whole, from_parent, round(gap, 6), nearest.name, point_of(low), point_of(high))


def _finding(scene: Scene, body: str, adrift: _Adrift) -> Caused:
    names, nearest, gap = adrift.instances, adrift.nearest, millimetres(adrift.gap)
    span = f"from {place(adrift.low)} to {place(adrift.high)}"
    joint = scene.mechanism.chain(body)[-1].joint.name if adrift.from_parent else None
    if joint:
        message = (
            f"Nothing holds {names[0]}: it is {gap} from {nearest}, which {joint} joins it to, and spans {span}. "
            f"Bring them within {millimetres(scene.joint_gap)} of each other, with a hinge, pin or runner if need be."
        )
    else:
        subject = listing(names) if adrift.whole else f"A piece of {listing(names)}"
        verb = "float together" if adrift.whole and len(names) > 1 else "floats"
        rest = f"the rest of {nearest}" if nearest in names else nearest
        message = f"{subject} {verb} {gap} from {rest}, spanning {span}. Close the gap, so that they touch or overlap."
    agent: Literal["part", "build"] = "part"
    if adrift.whole and _boxes_are_apart(scene, names, nearest, scene.joint_gap * (2 if joint else 1)):
        agent = "build"
        message += " Their boxes in the design are apart too, so the placement has to change."
    # A small gap within the person's model is as they made it. A wide one is a piece in the wrong part.
    is_original = all(scene.assembly.instances[name].part.is_original for name in (*names, nearest))
    finding = Finding(
        code="floating",
        severity="warning" if is_original and not joint and adrift.gap <= 2 * scene.joint_gap else "error",
        parts=(*names, nearest) if joint else names,
        joint=joint,
        message=message,
        location=point_of(np.add(adrift.low, adrift.high) / 2),
        agent=agent,
        mend=scene.parts_of([*names, nearest]),
    )
    return (frozenset(scene.parts_of(names)), adrift.from_parent, agent), finding


def _boxes_are_apart(scene: Scene, names: tuple[str, ...], other: str, slack: float) -> bool:
    """Whether no script could close the gap and still meet its box."""
    boxes = np.array([bounds_around(scene.assembly.box_corners(name)) for name in names])
    return not meet(grown(boxes, slack), bounds_around(scene.assembly.box_corners(other))).any()
