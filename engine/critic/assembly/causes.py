"""Why a joint collides, told by trying the usual mistakes' remedies on the real meshes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product, takewhile
from typing import Literal

import numpy as np

from ...asset.design import Joint
from ...asset.phrases import literal
from ...collision.contacts import Collision, fault_at
from ...collision.scene import Scene
from ...geometry.arrays import Array, point_of
from ...geometry.bounds import point_bounds
from ...geometry.transforms import into_frame, transformed
from ...motion.joint_tree import Motion
from ...substrate.progress import checkpoint

PROBES = (0.5, 0.97, 0.1, 0.25, 0.75)  # shares of the travel at which a remedy is tried
OPENINGS = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5)  # shares of another joint's travel
SEVERING_POSES = 16
MOSTLY_FREE = 0.5
BLOCKED_AT_ONCE = 0.25


@dataclass(frozen=True)
class Cause:
    name: str
    agent: Literal["part", "joints"]
    advice: str
    changes_mover: bool = False


def cause_of(scene: Scene, joint: Joint, collisions: Sequence[Collision], kept: float) -> Cause:
    """`collisions` are all of the joint's, the earliest first, and `kept` is the share of its travel that is free."""
    found = collisions[0].penetration
    if kept < BLOCKED_AT_ONCE and (follower := _meshing_follower(scene, collisions[0])):
        advice = (
            f"They are geared. If they mesh, the multiplier of {follower} must be minus the ratio of their teeth "
            "(plus, inside a ring), and a tooth of one must face a gap of the other at rest."
        )
        return Cause("gearing", "joints", advice)
    if kept < MOSTLY_FREE and (shut_in := _shut_in(scene, joint, collisions)):
        return shut_in
    if kept < MOSTLY_FREE and not any(joint.name in linkage.drivers for linkage in scene.mechanism.linkages):
        for remedy, cause in _remedies(scene, joint, kept):
            if _clears(scene, remedy, collisions):
                return cause
    if kept >= MOSTLY_FREE and joint.limit:
        advice = "The limit is probably too generous: narrow it to the free range, or else make room."
        return Cause("limit", "joints", advice)
    if _would_sever(scene, collisions[0]):
        advice = (
            f"Cutting its path out of {found.obstacle} would sever that: give {found.mover} a slot or a bend there."
        )
        return Cause("mover", "part", advice, changes_mover=True)
    advice = (
        f"{found.obstacle} is in the way, perhaps solid where it should be hollow: cut the path of {found.mover} out "
        f"of it, or make {found.mover} smaller there."
    )
    return Cause("obstacle", "part", advice)


def _meshing_follower(scene: Scene, collision: Collision) -> str | None:
    """The mimic, if the two bodies are wheels that turn together."""
    down, up = scene.mechanism.branches(*collision.pair)
    wheels = [motion for motion in down + up if motion.joint.type == "continuous"]
    if len(down) == len(up) == 1 and len(wheels) == 2 and down[0].source == up[0].source:
        return next(motion.joint.name for motion in wheels if motion.joint.mimic)
    return None


def _would_sever(scene: Scene, collision: Collision) -> bool:
    """Whether the obstacle, such as a plain axle, falls apart without what the mover passes through."""
    mover, obstacle = (scene.shapes[n].manifold for n in (collision.penetration.mover, collision.penetration.obstacle))
    pieces = len(obstacle.decompose())
    times = collision.time + (1 - collision.time) * np.linspace(0, 1, SEVERING_POSES) ** 2  # closest where it began
    for matrix in collision.trajectory.matrices(*collision.pair, times):
        checkpoint()
        obstacle -= mover.transform(np.ascontiguousarray(matrix[:3]))
    return sum(piece.volume() > 0.005 * obstacle.volume() for piece in obstacle.decompose()) > pieces


def _shut_in(scene: Scene, joint: Joint, collisions: Sequence[Collision]) -> Cause | None:
    """As a drawer is by its door: all is clear once another joint has moved."""
    mechanism, pairs = scene.mechanism, dict.fromkeys(collision.pair for collision in collisions)
    values = _probes(scene, joint, collisions)

    def is_clear(other: Joint, opening: float) -> bool:
        poses = [{joint.name: value, other.name: opening} for value in values]
        return not any(fault_at(scene, pair, mechanism.relative(*pair, pose)) for pose in poses for pair in pairs)

    for other in mechanism.drivers_between(*collisions[0].pair):
        for end in filter(None, other.limit or ()) if other.name != joint.name else ():
            if clear := list(takewhile(partial(is_clear, other), (share * end for share in OPENINGS))):
                advice = (
                    f"It moves clear once {other.name} has moved: give it `requires` with joint {other.name} and range "
                    f"{literal(sorted((clear[0], clear[-1])))}."
                )
                return Cause("requires", "joints", advice)
    return None


def _remedies(scene: Scene, joint: Joint, kept: float) -> Iterator[tuple[Joint, Cause]]:
    if joint.path:
        return
    axis, origin = np.array(joint.axis), np.array(joint.origin_xyz)
    turns = joint.type != "prismatic"
    if joint.limit and kept < BLOCKED_AT_ONCE:
        advice = f"The axis is probably reversed: with axis {literal(-axis)} it moves clear."
        advice += " If that opens it the wrong way, the hinge is on the wrong edge." if turns else ""
        yield joint.model_copy(update={"axis": point_of(-axis)}), Cause("reversed", "joints", advice)
    if not turns or joint.child not in scene.shapes:
        return
    frame = into_frame(axis, origin)
    low, high = point_bounds(transformed(scene.shapes[joint.child].arrays[0], frame))
    spots = list(product((low[0], high[0]), (low[1], high[1]))) if joint.limit else [tuple((low + high)[:2] / 2)]
    for spot in sorted(spots, key=lambda spot: round(float(np.hypot(*spot)), 6)):
        moved: Array = origin + np.array(spot) @ frame[:2, :3]
        for direction in (axis, -axis) if joint.limit else (axis,):
            fault = "The hinge is probably on the wrong edge" if joint.limit else "The axis is probably off centre"
            advice = f"{fault}: with origin_xyz {literal(moved)} and axis {literal(direction)} it moves clear."
            remedy = joint.model_copy(update={"origin_xyz": point_of(moved), "axis": point_of(direction)})
            yield remedy, Cause("origin", "joints", advice)


def _clears(scene: Scene, remedy: Joint, collisions: Sequence[Collision]) -> bool:
    mechanism, motion = scene.mechanism, Motion.of(remedy, remedy.name, 1.0)
    pairs = dict.fromkeys(
        [*(collision.pair for collision in collisions), (remedy.child, mechanism.body_of[remedy.parent])]
    )
    for pair in pairs:
        down, up = mechanism.branches(*pair)
        moving = [step.joint.name for step in down + up if step.source == remedy.name]
        if moving != [remedy.name] or collisions[0].trajectory.held or not set(pair) <= scene.bodies.keys():
            return False
    values = _probes(scene, remedy, collisions)
    return not any(fault_at(scene, pair, motion.at(value)) for value in values for pair in pairs)


def _probes(scene: Scene, joint: Joint, collisions: Sequence[Collision]) -> list[float]:
    # Each collision is tried again where it began, lest the probes step over a small obstacle.
    values = [share * end for share in PROBES for end in scene.mechanism.travel(joint.name) if end]
    return values + [collision.trajectory.end * min(collision.time + 0.02, 1) for collision in collisions]
