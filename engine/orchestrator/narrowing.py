"""Narrowing limits to their free ranges, and remembering that they were designed wider."""

import math
from collections.abc import Iterable, Iterator

from ..asset.assembly import Assembly
from ..asset.finding import Finding
from ..asset.overriding import designed_joints
from ..asset.phrases import interval
from ..motion.fitted_limits import fit_limits
from .sources import Sources
from .state import Narrowing

MIN_TRAVEL_KEPT = 0.7
# A joint is jammed with under this share of the design's travel, if that is also a small turn or slide. A design
# whose limit is in degrees or millimetres is put right by narrowing it, too.
JAMMED_SHARE = 0.1
SMALL_TURN = math.radians(15)
SMALL_SLIDE = 0.1  # of the child's length


def narrow_limits(sources: Sources, assembly: Assembly, findings: Iterable[Finding], requested: bool = False) -> None:
    """A limit of the user's own is narrowed only at their request."""
    fitted, shares = fit_limits(assembly, findings)
    wide = sources.latest_joints()
    fitted = designed_joints(fitted, assembly, wide.current)
    narrow = wide.changed(fitted, by_user=False).changed(fitted if requested else (), by_user=True)
    sources.state.narrowings = _standing(sources) + [
        Narrowing(before=before, after=after, share=shares.get(after.name), requested=requested)
        for before, after in zip(wide.joints, narrow.joints, strict=True)
        if before != after
    ]
    sources.write_joints(narrow)


def widen_limits(sources: Sources, requested: bool = False) -> None:
    """For a fresh attempt, which must be measured on the travel that was designed."""
    if standing := [one for one in _standing(sources) if requested or not one.requested]:
        joints = sources.latest_joints()
        ends = {one.before.child: {"limit": one.before.limit, "type": one.before.type} for one in standing}
        wide = [joint.model_copy(update=ends.get(joint.child)) for joint in joints.joints]
        sources.write_joints(joints.changed(wide, by_user=False).changed(wide if requested else (), by_user=True))


def _standing(sources: Sources) -> list[Narrowing]:
    limits = {child: joint.limit for child, joint in sources.joints().current.items()}
    return [one for one in sources.state.narrowings if limits.get(one.after.child) == one.after.limit]


def narrowed_shares(sources: Sources) -> dict[str, float]:
    return {one.after.name: one.share for one in _standing(sources) if one.share is not None}


def limit_findings(sources: Sources) -> Iterator[Finding]:
    joints, shares = sources.joints(), narrowed_shares(sources)
    for child, joint in joints.current.items():
        if not (joint.limit and joint.moves) or joint.mimic or joint.passive:
            continue
        length = max(sources.blueprint().instances[child].part.world_extents)
        small = joint.limit[1] - joint.limit[0] < (SMALL_SLIDE * length if joint.slides else SMALL_TURN)
        if jammed := small and joints.travel_left(child) < JAMMED_SHARE:
            message = (
                f"{joint.name} is jammed: src/joints.yaml leaves it {interval(*joint.limit)}, which is "
                f"{joints.travel_left(child):.0%} of the design's travel. Fix what stops it, or the design's limit."
            )
        elif joint.name in shares:
            message = (
                f"{joint.name} collided, so its limit was narrowed to the free range: "
                f"{shares[joint.name]:.0%} of its travel."
            )
        else:
            continue
        yield Finding(
            code="limit_narrowed",
            severity="error" if jammed else "warning",
            parts=(child,),
            joint=joint.name,
            agent="joints",
            message=f"{message} Delete its entry from src/joints.yaml to get the design's back.",
        )
