"""The paths that one instance follows, as seen from another."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from ..asset.design import Joint
from ..geometry.arrays import Array
from ..geometry.transforms import transformed
from .mechanism import Mechanism

FIRST_STEPS = 8
MAX_STEPS = 256
MAX_COMBINED_DRIVERS = 3


def paths_between(
    mechanism: Mechanism, observer: str, mover: str, tolerance: float, combined: bool = True
) -> list[Array]:
    """Each is (K, 4, 4), from the mover's part frame to the observer's, as one driver goes from 0 to a limit.

    Straight lines between poses stay within `tolerance` of the true path. Any other drivers between the two are held
    at rest and, if `combined`, at their limits too. The first path is the rest pose alone.
    """
    paths = [_relative_poses(mechanism, observer, mover, [{}])]
    corners = mechanism.assembly.instances[mover].part.box.corners
    drivers = mechanism.drivers_between(observer, mover)
    for driver in drivers:
        others = [other for other in drivers if combined and other is not driver]
        for held, end in product(_held_values(mechanism, others), filter(None, mechanism.travel(driver))):
            steps = FIRST_STEPS
            while True:
                # It starts just off 0, where what the driver `requires` is already in force.
                values = np.linspace(end * 1e-7, end, steps + 1).tolist()
                path = _relative_poses(mechanism, observer, mover, [{**held, driver.name: x} for x in values])
                points = transformed(corners, path)
                # The bend over two steps is four times that over one.
                bend = np.linalg.norm(points[1:-1] - (points[:-2] + points[2:]) / 2, axis=-1).max() / 4
                if steps >= MAX_STEPS or (bend <= tolerance and _turn_per_step(mechanism, driver, end / steps) < 1):
                    break
                steps = min(MAX_STEPS, int(steps * max(1.25, np.sqrt(bend / tolerance))) + 1)
            paths.append(path)
    return paths


def _turn_per_step(mechanism: Mechanism, driver: Joint, step: float) -> float:
    """Whole turns between samples would look like no motion at all."""
    turning = [motion for motion in mechanism.motions.values() if motion.source == driver.name and not motion.slides]
    return max((abs(motion.multiplier * step) for motion in turning), default=0.0)


def _held_values(mechanism: Mechanism, drivers: Sequence[Joint]) -> Iterator[dict[str, float]]:
    stops = {driver.name: sorted({0.0, *mechanism.travel(driver)}) for driver in drivers}
    if len(drivers) < MAX_COMBINED_DRIVERS:
        yield from (dict(zip(stops, values, strict=True)) for values in product(*stops.values()))
    else:
        yield {}


def _relative_poses(mechanism: Mechanism, observer: str, mover: str, samples: Sequence[Mapping[str, float]]) -> Array:
    poses = (mechanism.poses(mechanism.with_requirements(values)) for values in samples)
    pairs = np.array([(pose[observer], pose[mover]) for pose in poses])
    instances = mechanism.assembly.instances
    return np.asarray(np.linalg.inv(pairs[:, 0] @ instances[observer].matrix) @ pairs[:, 1] @ instances[mover].matrix)
