"""Where two bodies first run into each other along a motion."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bounds import bounds_around, corners_of, grown, meet, swept_bounds, transformed_bounds
from ..geometry.transforms import IDENTITY, into_frame, turning_axis
from ..geometry.triangles import squared_up, transformed_triangles
from ..motion.joint_tree import Motion
from ..motion.trajectory import MIN_SAMPLES, Trajectory, first_time
from .broad_phase import Pair
from .charts import FreeMotion, Slide, along_one_axis
from .penetration import Penetration, penetration, shared_volume
from .rollers import Rollers
from .scene import Scene, rounded
from .shapes import Shape, boxes_of, chosen, triangles_of
from .sweep import Contact, Sweep, TooTight

# A free range ends this far before the fault begins: about half way back to where the bodies first touch.
SLIDE_MARGIN = 0.45  # in tolerances
TURN_MARGIN = math.radians(0.3)


@dataclass(frozen=True)
class Stop:
    free: float  # the last time without a fault
    time: float
    penetration: Penetration | None  # None if the sweep had to give up here


@dataclass(frozen=True, eq=False)
class Collision:
    trajectory: Trajectory
    pair: Pair  # the mover's body, then the obstacle's
    free: float  # the driver's value up to which there is none
    time: float
    penetration: Penetration


@dataclass(frozen=True)
class Unmeasured:
    """A search that ended at its limit of work, with nothing found."""

    pair: Pair
    cause: Literal["contact", "turns", "joints"]
    pose: dict[str, float]  # where it ended


def first_collision(
    scene: Scene, trajectory: Trajectory, pair: Pair, start: float = 0.0
) -> Collision | Unmeasured | None:
    """The two bodies are known to be free until the time `start`."""
    down, up = scene.mechanism.branches(*pair)
    matrices_at, times = partial(trajectory.matrices, *pair), trajectory.times(down + up)
    times = times[max(min(int(np.searchsorted(times, start)) - 1, len(times) - MIN_SAMPLES), 0) :]
    matrices = matrices_at(times)
    movers, obstacles = within_reach(scene, pair, swept_bounds(boxes_of(scene.bodies[pair[0]]), matrices))
    if not movers:
        return None
    inputs = ("sweep", scene.key_of(movers), scene.key_of(obstacles), rounded(matrices), float(times[0]))
    sweep = partial(swept, movers, obstacles, tolerance=scene.tolerance, rollers=_rollers(down, up))
    stops = scene.remembered(Stop, inputs, partial(_in_stages, sweep, matrices_at, times, trajectory.breaks(down + up)))
    if not stops:
        return None
    stop = min(stops, key=lambda stop: (not stop.penetration, stop.time))
    if not stop.penetration:
        return Unmeasured(pair, "contact", trajectory.pose(stop.time))
    free = short_of(scene, trajectory.driver, stop.free * trajectory.end)
    return Collision(trajectory, pair, free, stop.time, stop.penetration)


def _rollers(down: Sequence[Motion], up: Sequence[Motion]) -> Rollers | None:
    if up or len(down) > 1 or not (carriage := down[0].carriage):
        return None
    return Rollers(
        [np.array(at) for at in (down[0].joint.origin_xyz, down[0].joint.trail_xyz) if at], carriage.track.inverse
    )


def _in_stages(
    sweep: Callable[..., list[Stop]], matrices_at: Callable[[Array], Array], times: Array, breaks: list[float]
) -> list[Stop]:
    """A track's lines and arcs one at a time, since a slide or a turn is far quicker to sweep than any motion."""

    def stage(start: float, length: float) -> list[Stop]:
        shares = np.linspace(0, 1, max(math.ceil(len(times) * length), MIN_SAMPLES)) if breaks else times
        stops = sweep(lambda own: matrices_at(start + own * length), shares)
        return [Stop(start + stop.free * length, start + stop.time * length, stop.penetration) for stop in stops]

    return next(filter(None, (stage(start, end - start) for start, end in pairwise([0.0, *breaks, 1.0]))), [])


def margin_of(scene: Scene, driver: str) -> float:
    return SLIDE_MARGIN * scene.tolerance if scene.mechanism.motions[driver].slides else TURN_MARGIN


def short_of(scene: Scene, driver: str, value: float) -> float:
    return toward_zero(math.copysign(max(abs(value) - margin_of(scene, driver), 0), value))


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


def worst_of(scene: Scene, collision: Collision) -> tuple[float, Penetration]:
    """A time, from the collision on, at which it shows best."""
    times = np.linspace(collision.time, 1, 7)
    matrices = collision.trajectory.matrices(*collision.pair, times)
    movers, obstacles = [scene.shapes[collision.penetration.mover]], [scene.shapes[collision.penetration.obstacle]]

    def volumes() -> list[float]:
        return [shared_volume(movers, obstacles, matrix, scene.tolerance) for matrix in matrices]

    inputs = ("volumes", scene.key_of(movers + obstacles), rounded(matrices))
    worst = int(np.argmax(np.round(np.divide(scene.remembered(float, inputs, volumes), scene.tolerance**3), 3)))
    found = fault_at(scene, collision.pair, matrices[worst], deepest=True)
    return (float(times[worst]), found) if found else (collision.time, collision.penetration)


def swept(
    movers: Sequence[Shape],
    obstacles: Sequence[Shape],
    matrices_at: Callable[[Array], Array],
    times: Array,
    tolerance: float,
    rollers: Rollers | None = None,
) -> list[Stop]:
    """Where the motion must stop: once for each way that a turn or a slide goes, and at most once otherwise."""
    matrices = matrices_at(times)
    if not np.allclose(matrices[0], IDENTITY) and (found := penetration(movers, obstacles, matrices[0], tolerance)):
        return [Stop(float(times[0]), float(times[0]), found)]
    boxes = bounds_around(boxes_of(movers)), bounds_around(boxes_of(obstacles))

    def zones(along: Array) -> tuple[Array, Array]:
        reached = swept_bounds(boxes[1][None], np.linalg.inv(along))[0], swept_bounds(boxes[0][None], along)[0]
        return grown(reached[0], tolerance), grown(reached[1], tolerance)

    ways = along_one_axis(matrices, corners_of(boxes[0]), tolerance)
    if ways is None:
        turning = turning_axis(matrices)
        # The axis goes first, where culling is tightest: the links of a flat linkage lie in layers along it.
        frame = into_frame(turning[0])[[2, 0, 1, 3]] if turning else np.eye(4)
        sweep = Sweep(movers, obstacles, FreeMotion(frame, matrices_at, rollers), 1.0, tolerance)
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
            faces = transformed_triangles(triangles_of(movers), motion.start)
            motion = replace(motion, frame=squared_up(motion.frame, faces, triangles_of(obstacles)))
        if result := _search(Sweep(movers, obstacles, motion, end, tolerance), 0.0, end, zones(matrices)):
            free, time = (first_time(times, progress, value) for value in (result.free, result.time))
            results.append(Stop(free, time, result.penetration))
    return results


def _turns_of(matrices: Array) -> int:
    """Into how many stretches of 12 degrees the rotation along the matrices falls."""
    cosines = ((matrices[1:, :3, :3] * matrices[:-1, :3, :3]).sum(axis=(1, 2)) - 1) / 2
    return math.ceil(float(np.arccos(np.clip(cosines, -1, 1)).sum()) / math.radians(12))


def _search(sweep: Sweep, start: float, end: float, zones: tuple[Array, Array]) -> Stop | None:
    try:
        contact: Contact | None = sweep.first_contact(start, end, zones)
    except TooTight as stop:
        return Stop(stop.time, stop.time, None)
    return Stop(contact.free, contact.time, contact.penetration) if contact else None
