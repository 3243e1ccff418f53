"""How much of a motion of many turns has to be swept."""

import math

import numpy as np

from ..geometry.arrays import spread
from ..geometry.transforms import transformed
from ..motion.trajectory import Trajectory
from .broad_phase import Pair
from .joint_space import colliding_pose, triangles_in_doubt
from .scene import Scene
from .shapes import united

MANY_TURNS = 15.0  # radians, of the joints between two bodies
FEW_CELLS = 100
MAX_POINTS = 3000
MAX_TURNS_COMPARED = 1000


def sufficient_part(scene: Scene, whole: Trajectory, pair: Pair) -> Trajectory | None:
    """The start of a trajectory, in which two bodies collide if they ever do; None if they surely don't."""
    mechanism, (down, up) = scene.mechanism, scene.mechanism.branches(*pair)
    whole = whole.until(mechanism.period(whole.driver, down + up))
    if whole.turning_rate(down + up) * abs(whole.end) < MANY_TURNS or any(m.carriage for m in down + up):
        return whole
    ranges = {name: (value, value) for name, value in whole.held.items()}
    ranges[whole.driver] = min(whole.end, 0), max(whole.end, 0)
    if len(down) == len(up) == 1 and all(m.source == whole.driver and not m.slides for m in down + up):
        # Two gears: each turn of the faster one is like its first, if it leaves the other's teeth where teeth were.
        slow = int(abs(up[0].multiplier) < abs(down[0].multiplier))
        wheel, turn = (down + up)[slow], math.tau / abs((down + up)[1 - slow].multiplier)
        teeth = triangles_in_doubt(scene, pair, ranges)[slow].transpose(0, 2, 1).reshape(-1, 3)
        if not len(teeth):
            return None
        turns = spread(math.ceil(abs(whole.end) / turn), MAX_TURNS_COMPARED)
        angles = math.copysign(turn, whole.end) * wheel.multiplier * turns[1:]
        teeth, solid = np.unique(teeth, axis=0), united(scene.bodies[pair[slow]])
        if all(solid.contains(transformed(teeth[spread(len(teeth), MAX_POINTS)], at)).all() for at in wheel.at(angles)):
            return whole.until(turn)
    # A screw in a plain hole is clear whatever its phase.
    return whole if colliding_pose(scene, pair, ranges, FEW_CELLS) else None
