"""Which bodies can meet, told from boxes around all that their joints can do."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bounds import bounds_around, meet, meeting_pairs, swept_bounds
from ..motion.joint_tree import Motion
from ..motion.mechanism import Mechanism
from ..motion.trajectory import SAMPLE_STEP
from ..substrate.progress import checkpoint

Pair = tuple[str, str]  # two bodies
OVERSHOOT = 0.02  # of a passive joint's travel: it may go a little further between the poses at which that was found


def reach(mechanism: Mechanism, boxes: Array, chain: Sequence[Motion]) -> Array:
    """Around each of (N, 2, 3) boxes, wherever a chain of joints can take it."""
    checkpoint()
    for motion in reversed(chain):
        low, high = mechanism.travel(motion.joint)
        extra = OVERSHOOT * (high - low) if mechanism.joints[motion.source].passive else 0
        span = min(high - low + 2 * extra, math.inf if motion.slides else math.tau)
        values = low - extra + np.linspace(0, span, 3 + int(span * motion.turn_rate / SAMPLE_STEP))
        boxes = swept_bounds(boxes, motion.at(values))
    return boxes


def pairs_that_can_meet(mechanism: Mechanism, boxes: Mapping[str, Array]) -> list[Pair]:
    """`boxes` are (N, 2, 3) for each body. In each pair, the one that is later among them comes first."""
    bodies, known = list(boxes), {(body, 0): own for body, own in boxes.items()}

    def reached(body: str, chain: list[Motion]) -> Array:
        for count in range(1, len(chain) + 1):
            if (body, count) not in known:
                known[body, count] = reach(mechanism, known[body, count - 1], [chain[-count]])
        return known[body, len(chain)]

    def can_meet(body: str, other: str) -> bool:
        down, up = mechanism.branches(body, other)
        return bool(meet(reached(body, down)[:, None], reached(other, up)).any())

    if not bodies:
        return []
    in_world = np.array([bounds_around(reached(body, mechanism.chain(body))) for body in bodies])
    return [(bodies[b], bodies[a]) for a, b in meeting_pairs(in_world) if can_meet(bodies[b], bodies[a])]
