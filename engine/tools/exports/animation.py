"""The motion that shows off one driver: what it requires first, out to each limit, and back to rest."""

from itertools import pairwise

import numpy as np

from ...asset.design import Joint
from ...geometry.arrays import Array
from ...motion.mechanism import Mechanism

STROKE_SECONDS = 1.5
KEYS_PER_STROKE = 36
WIDEST_KEY_ANGLE = 0.25  # rotations are interpolated the short way round
MAX_KEYS_PER_STROKE = 40_000
FASTEST_TURN = 12.0  # radians a second, of the driver


def animation_of(mechanism: Mechanism, driver: Joint) -> tuple[Array, dict[str, Array]]:
    """Times in seconds, and the values at them of each joint that moves, and of the driver."""
    before, spins = mechanism.prerequisites(driver), not mechanism.limit_of(driver)
    lower, upper = mechanism.travel(driver)
    ends = [upper - lower] if spins else [*(end for end in (upper, lower) if end), 0.0]
    stops = [{}, *([before] if before else []), *({**before, driver.name: end} for end in ends)]
    if before:
        stops.append({driver.name: ends[-1]})
    motions = mechanism.moved_by([driver.name, *before])

    def stroke(start: dict[str, float], end: dict[str, float], keys: int) -> Array:
        shares = np.linspace(0, 1, keys + 1)
        shares = shares if spins else shares * shares * (3 - 2 * shares)
        pose = {name: (1 - shares) * start.get(name, 0) + shares * end.get(name, 0) for name in start | end}
        return mechanism.values(motions, {driver.name: 0 * shares, **pose})

    frames, times = [np.zeros((len(motions), 1))], [0.0]
    for start, end in pairwise(stops):
        values = stroke(start, end, KEYS_PER_STROKE)
        turns = np.abs(np.diff(values[[not motion.slides for motion in motions]]))
        if (keys := int(KEYS_PER_STROKE * turns.max(initial=0) / WIDEST_KEY_ANGLE) + 1) > KEYS_PER_STROKE:
            values = stroke(start, end, min(keys, MAX_KEYS_PER_STROKE))
        turned = abs(end.get(driver.name, 0) - start.get(driver.name, 0)) if spins else 0
        seconds = max(STROKE_SECONDS * (2 if spins else 1), turned / FASTEST_TURN)
        times += np.linspace(times[-1], times[-1] + seconds, values.shape[1])[1:].tolist()
        frames.append(values[:, 1:])
    tracks = zip((motion.joint.name for motion in motions), np.hstack(frames), strict=True)
    return np.array(times), {name: row for name, row in tracks if name == driver.name or np.ptp(row) > 1e-9}
