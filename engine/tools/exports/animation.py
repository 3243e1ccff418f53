"""The motions that show a driver at work: what it requires moves first, and its followers go with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...asset.design import Joint
from ...geometry.arrays import Array, dots
from ...geometry.transforms import quaternion, transformed
from ...motion.joint_tree import Motion
from ...motion.mechanism import Mechanism
from ...motion.skinning import Anchor

STROKE_SECONDS = 1.5
KEYS_PER_STROKE = 36
WIDEST_KEY_ANGLE = 0.25  # rotations are interpolated the short way round
MAX_KEYS_PER_STROKE = 40_000
FASTEST_TURN = 12.0  # radians a second, of the driver

Stop = dict[str, float]


@dataclass(frozen=True, eq=False)
class Clip:
    name: str
    times: Array  # in seconds
    tracks: dict[str, Array]  # the values of the driver, and of each joint that leaves its rest


def round_trip(mechanism: Mechanism, driver: Joint) -> Clip:
    """Out to each limit, and back to rest."""
    before, (lower, upper) = mechanism.prerequisites(driver), mechanism.travel(driver)
    ends = [*(end for end in (upper, lower) if end), 0.0] if mechanism.limit_of(driver) else [upper - lower]
    stops = [{}, *([before] if before else []), *({**before, driver.name: end} for end in ends)]
    name = mechanism.assembly.design.alias(driver.name)
    return _clip(name, mechanism, driver, [*stops, *([{driver.name: ends[-1]}] if before else [])])


def clips_of(mechanism: Mechanism, driver: Joint) -> list[Clip]:
    """A loop; or opening to the further limit and closing, and then the same for the other limit, if it isn't rest."""
    before, (lower, upper) = mechanism.prerequisites(driver), mechanism.travel(driver)
    name = mechanism.assembly.design.alias(driver.name)
    if not mechanism.limit_of(driver):
        period = mechanism.period(driver.name, mechanism.moved_by([driver.name]))
        turn = period if period <= 8 * (upper - lower) else upper - lower
        return [_clip(f"{name}_loop", mechanism, driver, [before, {**before, driver.name: turn}])]
    clips = []
    for end, way in zip(sorted((upper, lower), key=abs, reverse=True), ("", "_reverse"), strict=True):
        if end:
            stops = [{}, *([before] if before else []), {**before, driver.name: end}]
            clips.append(_clip(f"{name}_open{way}", mechanism, driver, stops))
            clips.append(_clip(f"{name}_close{way}", mechanism, driver, stops[::-1]))
    return clips


def _clip(name: str, mechanism: Mechanism, driver: Joint, stops: Sequence[Stop]) -> Clip:
    spins = not mechanism.limit_of(driver)
    motions = mechanism.moved_by(dict.fromkeys([driver.name, *(other for stop in stops for other in stop)]))

    def stroke(start: Stop, end: Stop, keys: int) -> Array:
        shares = np.linspace(0, 1, keys + 1)
        shares = shares if spins else shares * shares * (3 - 2 * shares)
        pose = {name: (1 - shares) * start.get(name, 0) + shares * end.get(name, 0) for name in start | end}
        return mechanism.values(motions, {driver.name: 0 * shares, **pose})

    frames, times = [stroke(stops[0], stops[0], 0)], [0.0]
    for start, end in pairwise(stops):
        values = stroke(start, end, KEYS_PER_STROKE)
        turns = np.abs(np.diff(values)) * [[motion.turn_rate] for motion in motions]
        if (keys := int(KEYS_PER_STROKE * turns.max(initial=0) / WIDEST_KEY_ANGLE) + 1) > KEYS_PER_STROKE:
            values = stroke(start, end, min(keys, MAX_KEYS_PER_STROKE))
        turned = abs(end.get(driver.name, 0) - start.get(driver.name, 0)) if not driver.slides else 0
        seconds = max(STROKE_SECONDS * (2 if spins else 1), turned / FASTEST_TURN)
        times += np.linspace(times[-1], times[-1] + seconds, values.shape[1])[1:].tolist()
        frames.append(values[:, 1:])
    tracks = zip((motion.joint.name for motion in motions), np.hstack(frames), strict=True)
    moving = {joint: row for joint, row in tracks if joint == driver.name or np.abs(row).max() > 1e-9}
    return Clip(name, np.array(times), moving)


def node_keys(motion: Motion, values: Array, pivot: Array, axes: Array) -> tuple[Array, Array]:
    """For a node at a joint's pivot: its shifts, and its turns as (x, y, z, w). `axes` takes the world's to its own."""
    matrices = motion.at(values)
    return (transformed(pivot, matrices) - pivot) @ axes.T, turn_keys(axes @ matrices[:, :3, :3] @ axes.T)


def turn_keys(rotations: Array) -> Array:
    """As (x, y, z, w), each on the same side as the one before."""
    turns = np.array([quaternion(turn) for turn in rotations])[:, [1, 2, 3, 0]]
    turns[1:] *= np.cumprod(np.where(dots(turns[1:], turns[:-1]) < 0, -1, 1))[:, None]
    return turns


def anchor_keys(mechanism: Mechanism, anchors: Sequence[Anchor], tracks: Mapping[str, Array]) -> dict[int, Array]:
    """By index, for the anchors that stretch or swing: their (keys, 4, 4) frames, as their ties see them at rest."""
    ties = {anchor.tie for anchor in anchors if anchor.bone.target}
    poses, keys = {tie: mechanism.relative(tie, mechanism.assembly.root, tracks) for tie in ties}, {}
    for number, (tie, frame, bone) in enumerate(anchors):
        if (
            bone.target
            and np.abs((frames := np.linalg.inv(poses[tie]) @ bone.motion(poses) @ frame) - frame).max() > 1e-7
        ):
            keys[number] = frames
    return keys
