"""The paths along which joints move in a simulator, where the URDF's mimics may stand in for loops."""

import math
from collections.abc import Mapping

import numpy as np

from ...asset.design import Joint
from ...motion.mechanism import Mechanism

STEP_ANGLE = math.radians(5)
LEAST_STEPS = 8
MAX_STEPS = 360
MAX_TURNS = 6

Mimics = Mapping[str, tuple[str, float]]  # by passive joint: its driver ("" if none) and multiplier


def joint_values(mechanism: Mechanism, drivers: Mapping[str, float], mimics: Mimics | None = None) -> dict[str, float]:
    """Every moving joint's value: with the loops solved, or with `mimics` in their place."""
    if mimics is None:
        return mechanism.resolve(drivers)
    sources = dict(drivers) | {name: slope * drivers.get(leader, 0.0) for name, (leader, slope) in mimics.items()}
    return {name: motion.multiplier * sources.get(motion.source, 0.0) for name, motion in mechanism.motions.items()}


def prerequisites(mechanism: Mechanism, driver: Joint, near: Mapping[str, float] | None = None) -> dict[str, float]:
    """Where the other drivers must be for this one to move: as close as may be to `near`, or to rest."""
    values = mechanism.with_requirements({**(near or {}), driver.name: max(mechanism.travel(driver), key=abs)})
    return {name: value for name, value in values.items() if name != driver.name}


def mimic_turns(driver: Joint, mimics: Mimics | None) -> int:
    """A mimic never comes round again, so a crank that leads one is given a full turn either way."""
    return 2 if driver.type == "continuous" and any(name == driver.name for name, _ in (mimics or {}).values()) else 1


def paths_of(mechanism: Mechanism, driver: Joint, mimics: Mimics | None = None) -> list[list[dict[str, float]]]:
    """A driver's travel with the joints that it requires opened just enough, and again with them opened wide."""
    least = prerequisites(mechanism, driver)
    most = prerequisites(mechanism, driver, {name: mechanism.travel(name)[value > 0] for name, value in least.items()})
    return [_path(mechanism, driver, others, mimics) for others in ([least] if most == least else [least, most])]


def _path(
    mechanism: Mechanism, driver: Joint, others: Mapping[str, float], mimics: Mimics | None
) -> list[dict[str, float]]:
    """Joint values over a driver's travel. Steps run between the even entries; the odd ones are their middles."""
    lower, upper = mechanism.travel(driver)
    if not mechanism.limit_of(driver):
        # Turn until the slowest gear has been round too.
        followers = [motion for motion in mechanism.motions.values() if motion.source == driver.name]
        slowest = min(abs(motion.multiplier) or 1 for motion in followers if not motion.slides)
        turns = min(max(1 / slowest, mimic_turns(driver, mimics)), MAX_TURNS)
        lower, upper = lower * turns, upper * turns

    def sampled(steps: int) -> list[dict[str, float]]:
        values = np.linspace(lower, upper, 2 * steps + 1).tolist()
        return [joint_values(mechanism, {**others, driver.name: value}, mimics) for value in values]

    rough = sampled(LEAST_STEPS)
    turning = [name for name, motion in mechanism.motions.items() if not motion.slides]
    fastest = np.abs(np.diff([[values[name] for name in turning] for values in rough], axis=0)).max(initial=0)
    steps = min(math.ceil(fastest * 2 * LEAST_STEPS / STEP_ANGLE - 1e-6), MAX_STEPS)
    return rough if steps <= LEAST_STEPS else sampled(steps)
