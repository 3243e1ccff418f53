"""`detached`: within its limits, a moving body leaves its parent body or slides out of its guide."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from manifold3d import Manifold

from ...asset.finding import Caused, Finding, narrowest
from ...asset.phrases import joint_value, literal, millimetres, pose_text
from ...collision.contacts import toward_zero
from ...collision.free_travel import Travel
from ...collision.guides import runners_length
from ...collision.proximity import within
from ...collision.scene import Scene, rounded
from ...collision.shapes import Shape, boxes_of, chosen, soup_of_all
from ...geometry.arrays import Array, point_of
from ...geometry.bounds import bounds_around, grown, meet, swept_bounds
from ...geometry.solids import bounds_of
from ...geometry.transforms import into_frame, transformed
from ...geometry.triangles import squared_up
from ...motion.joint_tree import Motion
from ...motion.trajectory import Path, first_time, joint_matrices

TURN_STEP = math.radians(10)
SLIDE_SAMPLES = 25
HALVINGS = 9


@dataclass(frozen=True)
class _Parting:
    free: float  # the joint's own last value at which it is held
    gone: float
    leaves_guide: bool


def find_detached(scene: Scene, travel: Travel) -> Iterator[Caused]:
    """Only within the free ranges: what happens beyond a collision is that collision's doing."""
    found = list(_along_paths(scene, travel))
    ranges = narrowest({path.driver: _short_of(travel, path, times[0])} for path, _, times, _ in found)
    for path, motion, times, leaves_guide in found:
        yield _finding(scene, ranges[path.driver], path, motion, times, leaves_guide)


def _short_of(travel: Travel, path: Path, time: float) -> tuple[float, float]:
    last, (lower, upper) = toward_zero(time * path.end), travel.ranges[path.driver]
    return (lower, last) if path.end > 0 else (last, upper)


def _along_paths(scene: Scene, travel: Travel) -> Iterator[tuple[Path, Motion, tuple[float, float], bool]]:
    for path in travel.paths:
        for name in (name for name in path.values if name in path.moving):
            motion, values = scene.mechanism.motions[name], path.values[name]
            for sign in (1, -1):
                progress = sign * (values - values[0])
                end = min(float(progress.max()), math.inf if motion.slides else math.tau)
                for parting in _partings(scene, motion, sign * end) if end > 0 else ():
                    knots = np.linspace(0, 1, len(values))
                    free, gone = (first_time(knots, progress, sign * value) for value in (parting.free, parting.gone))
                    lower, upper = travel.ranges[path.driver]
                    if lower <= free * path.end <= upper:
                        yield path, motion, (free, gone), parting.leaves_guide


def _partings(scene: Scene, motion: Motion, end: float) -> list[_Parting]:
    child, parent = motion.joint.child, scene.mechanism.body_of[motion.joint.parent]
    if not (scene.is_complete(child) and scene.is_complete(parent)):
        return []
    values = np.linspace(0, end, SLIDE_SAMPLES if motion.slides else max(9, math.ceil(abs(end) / TURN_STEP) + 1))
    matrices, movers, holders = joint_matrices(motion, values), scene.bodies[child], scene.bodies[parent]
    reach = grown(swept_bounds(boxes_of(movers), matrices), 2 * scene.joint_gap)
    holders = chosen(holders, meet(reach[:, None], boxes_of(holders)).any(axis=0))
    inputs = ("detached", scene.key_of(movers), scene.key_of(holders), rounded(matrices))
    return scene.remembered(_Parting, inputs, partial(_measure, scene, motion, movers, holders, values))


def _measure(scene: Scene, motion: Motion, movers: list[Shape], holders: list[Shape], values: Array) -> list[_Parting]:
    def held(at: Array) -> Array:
        return within(movers, holders, joint_matrices(motion, at), scene.joint_gap)

    if not held(values[:1])[0]:
        return []  # `floating` says so
    end = float(values[-1])
    guided = math.inf
    if motion.slides:
        frame = squared_up(into_frame(motion.axis * np.sign(end)), soup_of_all(movers), soup_of_all(holders))
        guided = _guided_length(movers, holders, frame, scene)
        travel = min(abs(end), guided - scene.joint_gap)
        guided = runners_length(movers, holders, frame, travel, scene.joint_gap, scene.tolerance) or guided
    values = values[np.abs(values) < guided]
    if not (holding := held(values)).all():
        free, gone = values[holding.argmin() - 1], values[holding.argmin()]
        apart = gone
        for _ in range(HALVINGS):
            middle = (free + apart) / 2
            free, apart = (middle, apart) if held(np.array([middle]))[0] else (free, middle)
        return [_Parting(float(free), float(gone), False)]
    if guided <= abs(end):
        return [_Parting(math.copysign(guided - scene.tolerance / 2, end), end, True)]
    return []


def _guided_length(movers: list[Shape], holders: list[Shape], frame: Array, scene: Scene) -> float:
    """How far the movers slide along the frame's Z until no part of them is level with what lies beside their path."""
    own, guide = ([shape.at(frame) for shape in shapes] for shapes in (movers, holders))
    guides = _beside(guide, bounds_around(np.array([bounds_of(solid) for solid in own])), scene.joint_gap)
    runners = _beside(own, guides, scene.joint_gap) if guides is not None else None
    if guides is None or runners is None:
        return math.inf
    engaged = min(guides[1, 2], runners[1, 2]) - max(guides[0, 2], runners[0, 2])
    # What only rests against the end of its parent, like a lid that lifts off, has no guide to leave.
    return float(guides[1, 2] - runners[0, 2]) if engaged > scene.tolerance else math.inf


def _beside(solids: list[Manifold], box: Array, gap: float) -> Array | None:
    """The box around what lies in, or within `gap` of, the column through `box` along Z."""
    found = []
    for solid in solids:
        own, column = bounds_of(solid), grown(box, gap)
        column[:, 2] = own[0, 2] - gap, own[1, 2] + gap
        inside = solid ^ Manifold.cube(tuple(column[1] - column[0])).translate(tuple(column[0]))
        if not inside.is_empty():
            found.append(bounds_of(inside))
    return bounds_around(np.array(found)) if found else None


def _finding(
    scene: Scene, free: tuple[float, float], path: Path, motion: Motion, times: tuple[float, float], leaves_guide: bool
) -> Caused:
    joint, driver = motion.joint, scene.mechanism.joints[path.driver]
    last = toward_zero(times[0] * path.end)
    pose = {name: round(value, 5) for name, value in path.pose(times[1]).items()}
    if leaves_guide:
        fault = f"slides out of its guide in {joint.parent}"
    else:
        fault = f"gets more than {millimetres(scene.joint_gap)} from {joint.parent}"
    if motion.slides:
        advice = f"The limit is probably too generous: keep {driver.name} well within {literal(free)}."
    else:
        advice = (
            f"The axis of {joint.name} probably misses the place where they meet: move its origin_xyz there, or give "
            "the parts a hinge that reaches the axis."
        )
    centre = scene.shapes[joint.child].box.mean(axis=0)
    finding = Finding(
        code="detached",
        severity="error",
        parts=(joint.child, joint.parent),
        joint=driver.name,
        message=(
            f"{joint.child} {fault} beyond {joint_value(driver, last)}, "
            f"as with {pose_text(scene.mechanism.joints, pose)}. {advice}"
        ),
        free_range=free,
        free_ranges={driver.name: free},
        location=point_of(transformed(centre[None], scene.mechanism.poses(pose)[joint.child])[0]),
        pose=pose,
        agent="joints",
        mend=scene.parts_of((joint.child, joint.parent)),
    )
    return scene.parts_of((joint.child, joint.parent)), finding
