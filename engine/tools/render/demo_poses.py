"""Joint values that show a mechanism at work: at its limits, and on the way there."""

import math
from collections.abc import Sequence

import numpy as np

from ...asset.design import Joint
from ...motion.mechanism import Mechanism

Values = dict[str, float]
MAX_LIMIT_POSES = 4
SHOWN_TURN = 2 * math.pi / 3  # of a continuous joint: a half or whole turn would look like none


def _ends(mechanism: Mechanism, joint: Joint) -> tuple[float, float]:
    """The limit further from rest, then the other."""
    lower, upper = mechanism.limit_of(joint) or (0.0, SHOWN_TURN)
    return (upper, lower) if upper >= -lower else (lower, upper)


def _groups(mechanism: Mechanism, targets: Values) -> list[Values]:
    """As few poses as show every target, given that some joints only move while others are shut."""
    poses: list[Values] = []
    for name, value in targets.items():
        for pose in poses:
            merged = mechanism.with_requirements({**pose, name: value})
            shown = [name, *(other for other in pose if pose[other] == targets.get(other))]
            if all(merged[other] == targets[other] for other in shown):
                pose.update(merged)
                break
        else:
            poses.append(mechanism.with_requirements({name: value}))
    return poses


def limit_values(mechanism: Mechanism, drivers: Sequence[Joint] | None = None) -> list[Values]:
    """Wide open first; then the other limits, for joints that move both ways."""
    poses = []
    for end in (0, 1):
        targets = {
            joint.name: _ends(mechanism, joint)[end] for joint in (mechanism.drivers if drivers is None else drivers)
        }
        poses += _groups(mechanism, {name: value for name, value in targets.items() if value})
    return poses[:MAX_LIMIT_POSES]


def _turns(mechanism: Mechanism, opened: Values) -> dict[str, int]:
    """In which turn each joint moves: after those that it needs to have moved."""
    needs = {
        name: [other for other, moved in mechanism.with_requirements({name: value}).items() if moved and other != name]
        for name, value in opened.items()
    }
    turns = dict.fromkeys(opened, 0)
    for _ in opened:
        turns = {name: max((turns.get(other, 0) + 1 for other in needs[name]), default=0) for name in opened}
    return turns


def motion_values(mechanism: Mechanism, frames: int) -> tuple[list[Values], bool]:
    """The frames of a film, and whether it loops by itself; if not, it is played forth and back."""
    if mechanism.drivers and not any(mechanism.limit_of(joint) or joint.requires for joint in mechanism.drivers):
        angles = np.linspace(0, 2 * math.pi, frames, endpoint=False).tolist()
        return [{joint.name: angle for joint in mechanism.drivers} for angle in angles], True
    poses = limit_values(mechanism)
    if not poses:
        return [], False
    turns = _turns(mechanism, poses[0])
    film = []
    for time in np.linspace(0, max(turns.values()) + 1, frames).tolist():
        progress = {name: min(max(time - turn, 0.0), 1.0) for name, turn in turns.items()}
        # Half eased: a full ease would spend too many of the few frames near the ends.
        eased = {name: (share + share * share * (3 - 2 * share)) / 2 for name, share in progress.items()}
        film.append(mechanism.with_requirements({name: poses[0][name] * share for name, share in eased.items()}))
    return film, False
