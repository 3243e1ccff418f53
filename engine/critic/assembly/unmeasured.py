"""`unmeasured`: a search that ended at its limit of work, and so can't rule a collision out."""

from ...asset.finding import Caused, Finding
from ...asset.phrases import listing, pose_text
from ...collision.contacts import Unmeasured
from ...collision.scene import Scene

_MESSAGES = {
    "contact": "{bodies} fit so tightly that they could only be sampled beyond {pose}. Leave clearance between them.",
    "turns": (
        "{bodies} were followed only as far as {pose}, where their motion has not yet repeated. Use a gear ratio of "
        "small whole numbers, or leave room for them to pass at any angle."
    ),
    "joints": (
        "{bodies} stay so close over so many poses, such as {pose}, that a collision could not be ruled out. Leave "
        "more clearance between them."
    ),
}


def unmeasured(scene: Scene, search: Unmeasured) -> Caused:
    pose = {name: round(value, 5) for name, value in search.pose.items()}
    finding = Finding(
        code="unmeasured",
        severity="warning",
        parts=search.pair,
        joint=list(pose)[-1],
        message=_MESSAGES[search.cause].format(
            bodies=listing(search.pair), pose=pose_text(scene.mechanism.joints, pose)
        ),
        pose=pose,
        mend=scene.parts_of(search.pair),
    )
    return frozenset(scene.parts_of(search.pair)), finding
