"""Where bodies first run into each other along a path."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bounds import bounds_around, corners_of, grown, meet, swept_bounds, transformed_bounds
from ..geometry.transforms import into_frame, turning_axis
from ..geometry.triangles import squared_up, transformed_triangles
from ..motion.trajectory import Path, first_time
from .charts import FreeMotion, Slide, along_one_axis
from .penetration import Penetration, clashing, penetration
from .scene import Scene, rounded
from .shapes import Shape, boxes_of, chosen, soup_of_all
from .sweep import Contact, Sweep, TooTight

Pair = tuple[str, str]  # two bodies

# A free range ends this far before the fault begins: about half way back to where the bodies first touch.
SLIDE_MARGIN = 0.45  # in tolerances
TURN_MARGIN = math.radians(0.3)


@dataclass(frozen=True)
class _Found:
    free: float
    time: float
    penetration: Penetration | None  # None if the sweep had to give up here


@dataclass(frozen=True, eq=False)
class Clash:
    path: Path
    pair: Pair  # the mover's body, then the obstacle's
    free: float  # the driver's value up to which there is none
    time: float
    penetration: Penetration | None

    @property
    def is_measured(self) -> bool:
        return self.penetration is not None


def pairs_along(scene: Scene, path: Path) -> Iterator[Pair]:
    """The bodies that the path moves against each other, and whose swept boxes meet."""
    bodies, boxes = list(scene.bodies), np.array(list(scene.body_boxes.values()))
    moved = []
    for index, body in enumerate(bodies):
        chain = scene.mechanism.chain(body)
        if any(motion.joint.name in path.moving for motion in chain):
            moved.append(index)
        elif not any(path.values[motion.joint.name][0] for motion in chain):
            continue
        boxes[index] = swept_bounds(boxes[index][None], path.matrices(chain, (), path.times(chain)))[0]
    for index in moved:
        for other in np.flatnonzero(meet(boxes[index], boxes)).tolist():
            down, up = scene.mechanism.branches(bodies[index], bodies[other])
            moves, other_moves = (any(m.joint.name in path.moving for m in branch) for branch in (down, up))
            if moves and (not other_moves or index > other):
                yield bodies[index], bodies[other]


def first_clash(scene: Scene, path: Path, pair: Pair) -> Clash | None:
    down, up = scene.mechanism.branches(*pair)
    matrices_at, times = partial(path.matrices, down, up), path.times(down + up)
    matrices = matrices_at(times)
    movers, obstacles = within_reach(scene, pair, swept_bounds(boxes_of(scene.bodies[pair[0]]), matrices))
    if not movers:
        return None
    inputs = ("sweep", scene.key_of(movers), scene.key_of(obstacles), rounded(matrices))
    results = scene.remembered(_Found, inputs, lambda: _sweep(movers, obstacles, matrices_at, times, scene.tolerance))
    if not results:
        return None
    found = min(results, key=lambda result: result.time)
    slides = scene.mechanism.joints[path.driver].type == "prismatic"
    free = max(found.free * abs(path.end) - (SLIDE_MARGIN * scene.tolerance if slides else TURN_MARGIN), 0)
    return Clash(path, pair, toward_zero(math.copysign(free, path.end)), found.time, found.penetration)


def toward_zero(value: float) -> float:
    return math.trunc(value * 1e5) / 1e5 + 0.0


def within_reach(scene: Scene, pair: Pair, mover_boxes: Array) -> tuple[list[Shape], list[Shape]]:
    """The instances of each body that matter, given boxes around the first one's in the second one's frame."""
    movers, obstacles = scene.bodies[pair[0]], scene.bodies[pair[1]]
    near = meet(mover_boxes[:, None], boxes_of(obstacles))
    return chosen(movers, near.any(axis=1)), chosen(obstacles, near.any(axis=0))


def fault_at(scene: Scene, pair: Pair, matrix: Array, deepest: bool = False) -> Penetration | None:
    movers, obstacles = within_reach(scene, pair, transformed_bounds(boxes_of(scene.bodies[pair[0]]), matrix))
    if not movers:
        return None

    def measure() -> list[Penetration]:
        found = penetration(movers, obstacles, matrix, scene.tolerance, deepest)
        return [found] if found else []

    inputs = ("pose", scene.key_of(movers), scene.key_of(obstacles), rounded(matrix), deepest)
    return next(iter(scene.remembered(Penetration, inputs, measure)), None)


def worst_of(scene: Scene, clash: Clash) -> tuple[float, Penetration]:
    """A time, from the clash on, at which it shows best."""
    assert clash.penetration
    times = np.linspace(clash.time, 1, 7)
    matrices = clash.path.matrices(*scene.mechanism.branches(*clash.pair), times)
    movers, obstacles = [scene.shapes[clash.penetration.mover]], [scene.shapes[clash.penetration.obstacle]]

    def volumes() -> list[float]:
        return [sum(both.volume() for *_, both in clashing(movers, obstacles, at, scene.tolerance)) for at in matrices]

    inputs = ("volumes", scene.key_of(movers + obstacles), rounded(matrices))
    worst = int(np.argmax(np.round(np.divide(scene.remembered(float, inputs, volumes), scene.tolerance**3), 3)))
    found = fault_at(scene, clash.pair, matrices[worst], deepest=True)
    return (float(times[worst]), found) if found else (clash.time, clash.penetration)


def _sweep(
    movers: Sequence[Shape],
    obstacles: Sequence[Shape],
    matrices_at: Callable[[Array], Array],
    times: Array,
    tolerance: float,
) -> list[_Found]:
    matrices = matrices_at(times)
    if not np.allclose(matrices[0], np.eye(4)) and (found := penetration(movers, obstacles, matrices[0], tolerance)):
        return [_Found(0.0, 0.0, found)]
    boxes = bounds_around(boxes_of(movers)), bounds_around(boxes_of(obstacles))

    def zones(along: Array) -> tuple[Array, Array]:
        reached = swept_bounds(boxes[1][None], np.linalg.inv(along))[0], swept_bounds(boxes[0][None], along)[0]
        return grown(reached[0], tolerance), grown(reached[1], tolerance)

    ways = along_one_axis(matrices, corners_of(boxes[0]), tolerance)
    if ways is None:
        turning = turning_axis(matrices)
        # The axis goes first, where culling is tightest: the links of a flat linkage lie in layers along it.
        frame = into_frame(turning[0])[[2, 0, 1, 3]] if turning else np.eye(4)
        sweep = Sweep(movers, obstacles, FreeMotion(frame, matrices_at), 1.0, tolerance)
        stride = max(1, (len(times) - 1) // max(4, _turns_of(matrices)))
        for first in range(0, len(times) - 1, stride):
            last = min(first + stride, len(times) - 1)
            start, end = float(times[first]), float(times[last])
            if result := _search(sweep, start, end, zones(matrices_at(np.linspace(start, end, 5)))):
                return [result]
        return []
    results = []
    for motion, progress in ways:
        end = min(float(progress.max()), motion.period or math.inf)
        if end < 1e-7:
            continue
        if isinstance(motion, Slide):
            faces = transformed_triangles(soup_of_all(movers), motion.start)
            motion = replace(motion, frame=squared_up(motion.frame, faces, soup_of_all(obstacles)))
        if result := _search(Sweep(movers, obstacles, motion, end, tolerance), 0.0, end, zones(matrices)):
            free, time = (first_time(times, progress, value) for value in (result.free, result.time))
            results.append(_Found(free, time, result.penetration))
    return results


def _turns_of(matrices: Array) -> int:
    """Into how many stretches of 12 degrees the rotation along the matrices falls."""
    cosines = ((matrices[1:, :3, :3] * matrices[:-1, :3, :3]).sum(axis=(1, 2)) - 1) / 2
    return math.ceil(float(np.arccos(np.clip(cosines, -1, 1)).sum()) / math.radians(12))


def _search(sweep: Sweep, start: float, end: float, zones: tuple[Array, Array]) -> _Found | None:
    try:
        contact: Contact | None = sweep.first_contact(start, end, zones)
    except TooTight as stop:
        return _Found(stop.time, stop.time, None)
    return _Found(contact.free, contact.time, contact.penetration) if contact else None
