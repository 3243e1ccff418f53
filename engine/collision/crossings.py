"""Where two drivers bring their bodies together, told from boxes: a clash may need both within a narrow stretch."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..geometry.arrays import Array
from ..motion.trajectory import relative_matrices
from .contacts import Pair
from .scene import Scene
from .shapes import boxes_of

STEPS = 48  # of each driver's travel
VALUES = 6  # shared between the stretches
WIDE = 0.6  # of the travel: the even grid covers a longer stretch well enough


def crossing_values(scene: Scene, pair: Pair, swept: Mapping[str, Array], held: Mapping[str, Array]) -> Iterator[float]:
    """Shares of the held driver's travel. `swept` and `held` give every joint's value at each of STEPS steps."""
    down, up = scene.mechanism.branches(*pair)
    matrices = relative_matrices(down, up, STEPS**2, lambda name: np.add.outer(held[name], swept[name]).ravel())
    matrices = matrices.reshape(STEPS, STEPS, 4, 4)
    ones, others = (boxes_of(scene.bodies[body]) for body in pair)
    inverses = np.linalg.inv(matrices)
    depths = np.max(
        [
            np.minimum(_overlap(one, other, matrices), _overlap(other, one, inverses))
            for one in ones
            for other in others
        ],
        axis=(0, 2),
    )
    edges = np.flatnonzero(np.diff(np.concatenate([[False], depths > 0, [False]]))).reshape(-1, 2)
    stretches = [(start, end) for start, end in edges.tolist() if end - start < WIDE * STEPS][:VALUES]
    for start, end in stretches:
        between = np.linspace(start, end - 1, VALUES // len(stretches) + 1)[1:-1]
        yield from (float(step) / (STEPS - 1) for step in (start + depths[start:end].argmax(), *between))


def _overlap(moving: Array, still: Array, matrices: Array) -> Array:
    """How far two boxes overlap along the still one's axes, plus what the moving one covers in half a step each way."""
    centres = matrices[..., :3, :3] @ moving.mean(axis=0) + matrices[..., :3, 3]
    halves = np.abs(matrices[..., :3, :3]) @ np.ptp(moving, axis=0) / 2
    slack = sum(np.abs(np.gradient(centres, axis=axis)) + np.abs(np.gradient(halves, axis=axis)) for axis in (0, 1)) / 2
    gaps = np.abs(centres - still.mean(axis=0)) - halves - np.ptp(still, axis=0) / 2
    return np.asarray((slack - gaps).min(axis=-1))
