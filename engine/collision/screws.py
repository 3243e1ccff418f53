"""How far a screw is sure to run free, without following it round every turn."""

from dataclasses import replace

import numpy as np

from ..geometry.bounds import corners_of
from ..motion.trajectory import SAMPLE_STEP, Trajectory
from .broad_phase import Pair
from .charts import along_a_helix
from .gears import MANY_TURNS
from .joint_space import free_until, triangles_in_doubt
from .scene import Scene
from .sweep import Sweep


def screwed_freely(scene: Scene, whole: Trajectory, pair: Pair) -> float:
    """The share of the trajectory; 0 unless one body turns many times in the other, and advances in step."""
    down, up = scene.mechanism.branches(*pair)
    if any(scene.mechanism.joints[motion.source].passive for motion in down + up):
        return 0.0  # a linkage is no screw, and solving it through many turns is slow
    if (turning := whole.turning_rate(down + up) * abs(whole.end)) < MANY_TURNS:
        return 0.0
    matrices = whole.matrices(*pair, np.append(0, np.linspace(SAMPLE_STEP / turning, 1, 8)))
    if not (helix := along_a_helix(matrices, corners_of(scene.body_boxes[pair[0]]), scene.tolerance)):
        return 0.0
    ranges = {name: (value, value) for name, value in whole.held.items()}
    ranges[whole.driver] = min(whole.end, 0), max(whole.end, 0)
    # In a plain hole it is clear whatever its phase; in a tapped one, only along its own helices.
    share = free_until(scene, pair, ranges, whole.driver) / whole.end
    if (1 - share) * turning < MANY_TURNS:
        return share
    (screw, end), shapes = helix, (scene.bodies[pair[0]], scene.bodies[pair[1]])
    exact, radial = (Sweep(*shapes, chart, end, scene.tolerance) for chart in (screw, replace(screw, by_radius=True)))
    return max(share, exact.first_doubt(*triangles_in_doubt(scene, pair, ranges), radial) / end)
