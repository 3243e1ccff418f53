"""`collision`: bodies that interpenetrate somewhere within the joints' limits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...asset.finding import Caused, Finding
from ...asset.phrases import listing, literal, place, pose_text
from ...collision.combinations import ChainCollision, Combinations
from ...collision.contacts import Collision, worst_of
from ...collision.free_travel import FreeTravel
from ...collision.penetration import Penetration
from ...collision.scene import Scene
from ...geometry.arrays import Point, point_of
from ...geometry.transforms import transformed
from ...motion.fitted_limits import share_kept
from .causes import Cause, cause_of
from .overlap import penetration_text
from .unmeasured import unmeasured

TOGETHER = Cause(
    "together",
    "joints",
    "Each joint is free on its own. Narrow a limit, move a joint, or give one a `requires` that keeps the other out of "
    "its way.",
)


def find_collisions(scene: Scene, travel: FreeTravel) -> Iterator[Caused]:
    alone: dict[str, list[Collision]] = defaultdict(list)
    for collision in sorted(travel.collisions, key=lambda collision: abs(collision.free)):
        alone[collision.trajectory.driver].append(collision)
    causes = {}
    for name, collisions in alone.items():
        joint = scene.mechanism.joints[name]
        causes[name] = cause_of(scene, joint, collisions, share_kept(scene.mechanism, joint, travel.ranges[name]))
    combinations = Combinations(travel)
    together = [*combinations.side_by_side(), *combinations.in_series()]
    for name in (driver.name for driver in scene.mechanism.drivers if driver.name in alone):
        yield _collision(scene, travel, alone[name], causes[name])
    for found in (*together, *travel.unmeasured):
        if isinstance(found, Collision):
            yield _collision(scene, travel, [found], TOGETHER)
        elif isinstance(found, ChainCollision):
            yield _chain_warning(scene, found.pose, found.penetration)
        else:
            yield unmeasured(scene, found)


def _collision(scene: Scene, travel: FreeTravel, collisions: Sequence[Collision], cause: Cause) -> Caused:
    first, joints = collisions[0], scene.mechanism.joints
    joint, free = joints[first.trajectory.driver], travel.ranges[first.trajectory.driver]
    time, found = worst_of(scene, first)
    pose = {name: round(value, 5) for name, value in first.trajectory.pose(time).items()}
    location = _in_world(scene, pose, found)
    hits = [found, *(collision.penetration for collision in collisions)]
    parts = tuple(dict.fromkeys(name for hit in hits for name in (hit.mover, hit.obstacle)))
    others = [f"{hit.mover} hits {hit.obstacle}" for hit in hits if {hit.mover, hit.obstacle} - set(parts[:2])]
    message = (
        f"{joint.name} is free only within {literal(free)} of {_travel_text(scene.mechanism.limit_of(joint))}. "
        f"With {pose_text(joints, pose)}, {penetration_text(found)} at {place(location)}. "
        + (f"Also, {listing(others)}. " if others else "")
        + cause.advice
    )
    finding = Finding(
        code="collision",
        severity="error",
        parts=parts,
        joint=joint.name,
        message=message,
        free_range=free,
        free_ranges={joint.name: free},
        depth=found.depth,
        location=location,
        pose=pose,
        agent=cause.agent,
        mend=scene.parts_of([first.penetration.mover if cause.changes_mover else found.obstacle, *parts]),
    )
    return (cause.name, scene.part_of(joint.child), joint.type, frozenset(scene.parts_of(parts))), finding


def _travel_text(limit: tuple[float, float] | None) -> str:
    return f"its limit {literal(limit)}" if limit else "a full turn"


def _in_world(scene: Scene, pose: Mapping[str, float], found: Penetration) -> Point:
    return point_of(transformed(np.array([found.point]), scene.mechanism.poses(pose)[found.obstacle])[0])


def _chain_warning(scene: Scene, pose: dict[str, float], found: Penetration) -> Caused:
    joints, location = scene.mechanism.joints, _in_world(scene, pose, found)
    finding = Finding(
        code="collision",
        severity="warning",
        parts=(found.mover, found.obstacle),
        joint=list(pose)[-1],
        message=(
            f"With {pose_text(joints, pose)}, {penetration_text(found)} at {place(location)}. It takes several joints "
            "of one chain to get there, so whatever drives the asset can avoid it."
        ),
        depth=found.depth,
        location=location,
        pose=pose,
        agent="joints",
    )
    return scene.part_of(scene.mechanism.body_of[found.mover]), finding
