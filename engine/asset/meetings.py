"""Where a part meets its neighbours, in its own frame: what its briefing states and the mating check measures."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, point_of
from ..geometry.transforms import transformed
from .assembly import Assembly
from .design import Joint, Point

MAX_ALIKE = 8  # meetings of one kind with one neighbouring part; more would bury the rest of a briefing

Bounds = tuple[Point, Point]


@dataclass(frozen=True)
class Face:
    """The two boxes abut: `patch` is the flat rectangle that they share."""

    neighbour: str
    axis: int
    side: int  # 1 if the neighbour lies towards higher coordinates, else -1
    patch: Bounds
    moves: bool


@dataclass(frozen=True)
class Contact:
    """A joint's contact_xyz, and how near to it the part must come."""

    neighbour: str
    point: Point
    tolerance: float


@dataclass(frozen=True)
class Pivot:
    neighbour: str
    origin: Point
    axis: Point


@dataclass(frozen=True)
class SharedSpace:
    """The boxes of two parts of one body overlap, which leaves open where their surfaces meet."""

    neighbour: str
    bounds: Bounds


Meeting = Face | Contact | Pivot | SharedSpace


def contact_tolerance(assembly: Assembly, joint: Joint) -> float:
    """Each of the two parts may use half of the distance allowed between them."""
    return (assembly.joint_gap if joint.moves else assembly.tolerance) / 2


def meetings_of(assembly: Assembly, part: str) -> tuple[list[Meeting], list[str]]:
    """Merged over the part's instances; and the neighbours that have more meetings than are listed."""
    own = set(assembly.design.part(part).instance_names)
    found: list[Meeting] = []
    for joint in assembly.joints:
        for name, other in ((joint.child, joint.parent), (joint.parent, joint.child)):
            if name in own:
                found += _at_joint(assembly, joint, name, other)
    for loop in assembly.loops:
        for name, other in ((loop.a, loop.b), (loop.b, loop.a)):
            if name in own:
                found.append(_pivot(assembly, name, other, loop.origin_xyz, loop.axis))
    counts: Counter[tuple[type, str]] = Counter()
    listed = []
    for meeting in dict.fromkeys(found):
        counts[type(meeting), meeting.neighbour] += 1
        if counts[type(meeting), meeting.neighbour] <= MAX_ALIKE:
            listed.append(meeting)
    return listed, list(dict.fromkeys(name for (_, name), count in counts.items() if count > MAX_ALIKE))


def _at_joint(assembly: Assembly, joint: Joint, name: str, other: str) -> Iterator[Meeting]:
    instance, neighbour = assembly.instances[name], assembly.instances[other]
    to_own = np.linalg.inv(instance.matrix)
    box, other_box = instance.part.box, neighbour.box.transformed(to_own)
    if joint.type in ("revolute", "continuous") and joint.origin_xyz and joint.axis:
        yield _pivot(assembly, name, other, joint.origin_xyz, joint.axis)
    if joint.contact_xyz:
        point, tolerance = transformed(np.array(joint.contact_xyz), to_own), contact_tolerance(assembly, joint)
        if box.distances(point) <= tolerance:
            yield Contact(neighbour.part.name, _point(point), tolerance)
        if not joint.moves:
            return
    shared = np.array([np.maximum(box.bounds[0], other_box.bounds[0]), np.minimum(box.bounds[1], other_box.bounds[1])])
    depths = shared[1] - shared[0]
    axis, touching = int(np.argmin(depths)), assembly.tolerance
    widest_gap = (assembly.joint_gap if joint.moves else assembly.tolerance) + 1e-9
    offset = other_box.center[axis] - box.center[axis]
    end_to_end = abs(offset) > abs(other_box.bounds[1, axis] - other_box.center[axis] - box.half[axis])
    if other_box.is_aligned and end_to_end and -widest_gap <= depths[axis] <= touching and np.sort(depths)[1] > 0:
        side = 1 if offset > 0 else -1
        shared[:, axis] = box.bounds[max(side, 0), axis] if joint.moves else shared[:, axis].mean()
        yield Face(neighbour.part.name, axis, side, (_point(shared[0]), _point(shared[1])), joint.moves)
    elif not joint.moves and depths[axis] >= 0:
        yield SharedSpace(neighbour.part.name, (_point(shared[0]), _point(shared[1])))


def _pivot(assembly: Assembly, name: str, other: str, origin: Point, axis: Point) -> Pivot:
    instance = assembly.instances[name]
    to_own = np.linalg.inv(instance.matrix)
    along = to_own[:3, :3] @ axis
    along *= np.sign(along[np.argmax(np.abs(along).round(6))])
    return Pivot(assembly.instances[other].part.name, _point(transformed(np.array(origin), to_own)), _point(along))


def _point(values: Array) -> Point:
    return point_of(values, 5)
