"""The motion that shows off one driver: what it requires first, out to each limit, and back to rest."""

import itertools
import math

import numpy as np

from ...asset.design import Joint
from ...geometry.arrays import Array
from ...motion.mechanism import Mechanism
from ..physics.travel import prerequisites

STROKE_SECONDS = 1.5
KEYS_PER_STROKE = 36
WIDEST_KEY_ANGLE = 0.25  # rotations are interpolated the short way round
MAX_KEYS_PER_STROKE = 4000


def animation_of(mechanism: Mechanism, driver: Joint) -> tuple[Array, dict[str, Array]]:
    """Times in seconds, and the values at them of each joint that moves, and of the driver."""
    before = {name: value for name, value in prerequisites(mechanism, driver).items() if value}
    spins = not mechanism.limit_of(driver)
    lower, upper = mechanism.travel(driver)
    ends = [2 * math.pi] if spins else [*(end for end in (upper, lower) if end), 0.0]
    stops = [{}, *([before] if before else []), *({**before, driver.name: end} for end in ends)]
    if before:
        stops.append({driver.name: ends[-1]})
    frames, times = [mechanism.resolve({})], [0.0]
    for start, end in itertools.pairwise(stops):
        stroke = _stroke(mechanism, start, end, KEYS_PER_STROKE, eased=not spins)
        turning = [name for name, motion in mechanism.motions.items() if not motion.slides]
        widest = np.abs(np.diff([[values[name] for name in turning] for values in stroke], axis=0)).max(initial=0)
        if widest > WIDEST_KEY_ANGLE:
            keys = min(math.ceil(KEYS_PER_STROKE * widest / WIDEST_KEY_ANGLE), MAX_KEYS_PER_STROKE)
            stroke = _stroke(mechanism, start, end, keys, eased=not spins)
        times += np.linspace(times[-1], times[-1] + STROKE_SECONDS * (2 if spins else 1), len(stroke))[1:].tolist()
        frames += stroke[1:]
    tracks = {name: np.array([values[name] for values in frames]) for name in mechanism.motions}
    return np.array(times), {name: row for name, row in tracks.items() if name == driver.name or np.ptp(row) > 1e-9}


def _stroke(
    mechanism: Mechanism, start: dict[str, float], end: dict[str, float], keys: int, eased: bool
) -> list[dict[str, float]]:
    shares = np.linspace(0, 1, keys + 1)
    if eased:
        shares = shares * shares * (3 - 2 * shares)
    return [
        mechanism.resolve({name: (1 - share) * start.get(name, 0) + share * end.get(name, 0) for name in start | end})
        for share in shares.tolist()
    ]
