"""`collision`: bodies that interpenetrate somewhere within the joints' limits."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...asset.finding import Caused, Finding
from ...asset.phrases import joint_value, listing, literal, place, pose_text
from ...collision.combinations import Combinations
from ...collision.contacts import Clash, worst_of
from ...collision.free_travel import Travel
from ...collision.penetration import Penetration
from ...collision.scene import Scene
from ...geometry.arrays import Point, point_of
from ...geometry.transforms import transformed
from ...motion.limits import share_kept
from .causes import Cause, cause_of
from .overlap import penetration_text


def find_collisions(scene: Scene, travel: Travel) -> Iterator[Caused]:
    alone: dict[str, list[Clash]] = defaultdict(list)
    for clash in travel.clashes:
        if clash.is_measured:
            alone[clash.path.driver].append(clash)
        else:
            yield _unmeasured(scene, clash)
    causes = {}
    for name, clashes in alone.items():
        joint = scene.mechanism.joints[name]
        clashes.sort(key=lambda clash: clash.free / clash.path.end)
        causes[name] = cause_of(scene, joint, clashes, share_kept(scene.mechanism, joint, travel.ranges[name]))
    combinations = Combinations(scene, travel)
    together = list(combinations.side_by_side())
    for name, clashes in alone.items():
        yield _collision(scene, travel, clashes, causes[name])
    for clash in together:
        advice = (
            "Each joint is free on its own. Narrow a limit, move a joint, or give one a `requires` that keeps the "
            "other out of its way."
        )
        yield _collision(scene, travel, [clash], Cause("together", "joints", advice))
    for _, pose, found in combinations.in_series():
        yield _chain_warning(scene, pose, found)


def _collision(scene: Scene, travel: Travel, clashes: Sequence[Clash], cause: Cause) -> Caused:
    first, joints = clashes[0], scene.mechanism.joints
    joint, free = joints[first.path.driver], travel.ranges[first.path.driver]
    time, found = worst_of(scene, first)
    pose = {name: round(value, 5) for name, value in first.path.pose(time).items()}
    location = _in_world(scene, pose, found)
    hits = [found, *(clash.penetration for clash in clashes if clash.penetration)]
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
        mend=scene.parts_of([found.obstacle, *parts]),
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


def _unmeasured(scene: Scene, clash: Clash) -> Caused:
    joint = scene.mechanism.joints[clash.path.driver]
    finding = Finding(
        code="unmeasured",
        severity="warning",
        parts=clash.pair,
        joint=joint.name,
        message=(
            f"{listing(clash.pair)} rub so tightly that {joint.name} could only be sampled beyond "
            f"{joint_value(joint, clash.free)}. Leave clearance between them."
        ),
        pose=clash.path.pose(clash.time),
        mend=scene.parts_of(clash.pair),
    )
    return frozenset(scene.parts_of(clash.pair)), finding
