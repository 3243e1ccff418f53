"""What holds a moving body: how far its joint goes before it leaves its parent body, or slides out of its guide."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, cross
from ..geometry.bisection import bisect
from ..geometry.bounds import corners_of, grown, meet, meeting_pairs, swept_bounds
from ..geometry.graph import groups
from ..geometry.transforms import IDENTITY, into_frame
from ..geometry.triangles import squared_up
from ..motion.joint_tree import Motion
from ..substrate.progress import checkpoint
from .guides import guided_length, runners_length
from .proximity import within
from .scene import Scene, rounded
from .shapes import Shape, boxes_of, chosen, triangles_of

STEP = 2.0  # in joint gaps: the furthest that a point moves between two poses, so a gap that goes unseen is small
MIN_POSES, MAX_POSES = 5, 400


@dataclass(frozen=True)
class Parting:
    free: float  # the joint's own last value at which it is held
    gone: float
    leaves_guide: bool


def touching_groups(shapes: Sequence[Shape], limit: float) -> list[list[Shape]]:
    """The shapes, grouped where they come within a distance of each other at rest."""
    labels = np.arange(len(shapes))
    for one, other in meeting_pairs(boxes_of(shapes), 1.01 * limit):
        checkpoint()
        if labels[one] != labels[other] and within([shapes[one]], [shapes[other]], IDENTITY[None], limit)[0]:
            labels[labels == labels[one]] = labels[other]
    return [[shapes[index] for index in members] for members in groups(labels)]


def steps_to(scene: Scene, motion: Motion, movers: Sequence[Shape], end: float) -> Array:
    """The joint's values, from 0, at which support is measured."""
    arm = float(np.linalg.norm(cross(corners_of(boxes_of(movers)) - motion.origin, motion.axis), axis=-1).max())
    speed = max(motion.slides, arm * motion.turn_rate)
    end = end if motion.slides else math.copysign(min(abs(end), math.tau), end)
    return np.linspace(0, end, min(MIN_POSES + int(abs(end) * speed / (STEP * scene.joint_gap)), MAX_POSES))


def partings(scene: Scene, motion: Motion, end: float) -> list[Parting]:
    """At most one, on the joint's way from 0 to `end`."""
    child, parent = motion.joint.child, scene.mechanism.body_of[motion.joint.parent]
    movers, holders = scene.bodies[child], scene.bodies[parent]
    values = steps_to(scene, motion, movers, end)
    reach = grown(swept_bounds(boxes_of(movers), motion.at(values)), 2 * scene.joint_gap)
    holders = chosen(holders, meet(reach[:, None], boxes_of(holders)).any(axis=0))
    inputs = ("parting", scene.key_of(movers), scene.key_of(holders), rounded(motion.at(values)))
    return scene.remembered(Parting, inputs, lambda: _measure(scene, motion, movers, holders, values))


def _measure(scene: Scene, motion: Motion, movers: list[Shape], holders: list[Shape], values: Array) -> list[Parting]:
    def held(at: Array) -> Array:
        return within(movers, holders, motion.at(at), scene.joint_gap)

    if not (holding := held(values))[0]:
        return []  # `floating` says so
    end, guided = float(values[-1]), math.inf
    if motion.is_straight:
        frame = squared_up(into_frame(motion.axis * np.sign(end)), triangles_of(movers), triangles_of(holders))
        guided = guided_length(movers, holders, frame, scene.joint_gap, scene.tolerance)
        travel = min(abs(end), guided - scene.joint_gap)
        guided = runners_length(movers, holders, frame, travel, scene.joint_gap, scene.tolerance) or guided
    if not holding[np.abs(values) < guided].all():
        last, gone = values[holding.argmin() - 1 : holding.argmin() + 1].tolist()
        return [
            Parting(
                bisect(lambda at: held(np.array([at]))[0], last, gone, abs(gone - last) / 100)[0],
                end if not holding[-1] else gone,
                False,
            )
        ]
    if guided <= abs(end):
        return [Parting(math.copysign(guided - scene.tolerance / 2, end), end, True)]
    return []
