"""Narrowing joints' limits to the ranges that the checks found free."""

from collections.abc import Iterable

from ..asset.assembly import Assembly
from ..asset.design import MAX_TRAVEL, Joint
from ..asset.finding import Finding, narrowest
from .joint_tree import JointTree, Range


def share_kept(tree: JointTree, joint: Joint, free: Range) -> float:
    lower, upper = tree.travel(joint)
    return min((free[1] - free[0]) / (upper - lower), 1.0) if upper > lower else 1.0


def fit_limits(assembly: Assembly, findings: Iterable[Finding]) -> tuple[tuple[Joint, ...], dict[str, float]]:
    """All joints, narrowed to the errors' free ranges, and the share of its travel that each narrowed driver keeps.

    A blocked continuous joint becomes revolute. Mimics follow their driver; a joint whose `requires` can no longer be
    met can't move at all.
    """
    tree = JointTree(assembly)
    found = narrowest(
        {**({error.joint: error.free_range} if error.joint and error.free_range else {}), **error.free_ranges}
        for error in findings
        if error.is_error
    )
    limits = {name: _within(tree.joints[name], free) for name, free in found.items() if name in tree.motions}
    limits = {name: limit for name, limit in limits.items() if limit != tree.joints[name].limit}
    while stuck := [joint.name for joint in assembly.joints if _is_newly_stuck(tree, joint, limits)]:
        limits.update(dict.fromkeys(stuck, (0.0, 0.0)))
    joints = []
    for joint in assembly.joints:
        limit = _fitted(tree, joint.name, limits) if joint.moves else None
        kind = "revolute" if joint.type == "continuous" else joint.type
        joints.append(joint.model_copy(update={"limit": limit, "type": kind}) if limit else joint)
    return tuple(joints), {name: round(share_kept(tree, tree.joints[name], limit), 4) for name, limit in limits.items()}


def _within(joint: Joint, free: Range) -> Range:
    lower, upper = joint.limit or (-MAX_TRAVEL, MAX_TRAVEL)
    return max(lower, free[0]), min(upper, free[1])


def _fitted(tree: JointTree, name: str, limits: dict[str, Range]) -> Range | None:
    motion = tree.motions[name]
    if motion.source not in limits:
        return None
    lower, upper = sorted(end * motion.multiplier + 0.0 for end in limits[motion.source])
    return _within(motion.joint, (lower, upper))


def _is_newly_stuck(tree: JointTree, joint: Joint, limits: dict[str, Range]) -> bool:
    if not joint.requires or joint.mimic or joint.passive or limits.get(joint.name, joint.limit) == (0.0, 0.0):
        return False
    reached = _fitted(tree, joint.requires.joint, limits)
    return reached is not None and (reached[1] < joint.requires.range[0] or reached[0] > joint.requires.range[1])
