"""Which boxes pass through a part's box while the joints move."""

from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from manifold3d import Manifold

from ...collision.broad_phase import reach
from ...geometry.arrays import Array
from ...geometry.bounds import bounds_around, meeting_pairs
from ...geometry.boxes import Box
from ...geometry.solids import block, bounds_of
from ...geometry.transforms import transformed
from ...motion.mechanism import Mechanism
from ...motion.trajectory import paths_between
from ...substrate.progress import checkpoint

PRECISION = 0.5  # in tolerances
WHEEL_SIDES = 32


@dataclass(frozen=True, eq=False)
class Intrusion:
    """Bounds are (2, 3), in the frame of the part intruded on."""

    neighbour: str  # a part
    rest: Array  # around the neighbour's box at rest
    swept: Array  # around all that its box covers of the part's box


def swept_box(mechanism: Mechanism, observer: str, mover: str) -> Array:
    """Around the mover's box on its way relative to the observer, in the mover's own frame at rest."""
    paths = paths_between(mechanism, observer, mover, PRECISION * mechanism.assembly.tolerance, combined=False)
    corners = _outline(mechanism, mover)
    return bounds_around(transformed(corners, np.linalg.inv(paths[0][0]) @ np.concatenate(paths))).round(4)


def intrusions_into(mechanism: Mechanism, part: str) -> list[Intrusion]:
    """As one driver moves at a time. Where an arm can fold onto itself, no part should be hollowed out for it."""
    assembly, intrusions = mechanism.assembly, []
    box, precision = assembly.design.part(part).box, PRECISION * assembly.tolerance
    for name, other in _neighbours(mechanism).get(part, ()):
        checkpoint()
        outline = _outline(mechanism, other)
        places = [transformed(outline, path) for path in paths_between(mechanism, name, other, precision, False)]
        if covered := [bounds for corners in places for bounds in _covered(box, corners, precision)]:
            rest, swept = bounds_around(places[0]), bounds_around(np.array(covered))
            intrusions.append(Intrusion(assembly.instances[other].part.name, rest, swept))
    return intrusions


@lru_cache(maxsize=4)
def _neighbours(mechanism: Mechanism) -> dict[str, list[tuple[str, str]]]:
    """For each part, its copies with the instances of other bodies that may reach them. All briefings share it."""
    instances, neighbours = list(mechanism.assembly.rigid.instances.values()), defaultdict(list)
    reaches = [reach(mechanism, each.box.bounds[None], mechanism.chain(each.name))[0] for each in instances]
    pairs = meeting_pairs(np.array(reaches))
    for one, other in np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0).tolist():
        if mechanism.body_of[instances[one].name] != mechanism.body_of[instances[other].name]:
            neighbours[instances[one].part.name].append((instances[one].name, instances[other].name))
    return neighbours


def _outline(mechanism: Mechanism, name: str) -> Array:
    """The corners of an instance's box in its part's frame; a square box that spins about its middle holds a wheel."""
    instance = mechanism.assembly.instances[name]
    box, placed = instance.part.box, instance.box
    for motion in mechanism.chain(name)[-1:]:
        along = np.abs(motion.axis @ placed.axes)
        main = int(np.argmax(along))
        narrow, wide = np.sort(np.delete(box.half, main))
        centred = np.linalg.norm(np.cross(placed.center - motion.origin, motion.axis)) <= 0.02 * wide
        if not motion.slides and along[main] > 0.999 and centred and narrow >= 0.95 * wide:
            angles = np.linspace(0, 2 * np.pi, WHEEL_SIDES, endpoint=False)
            rim = np.column_stack([np.cos(angles), np.sin(angles)])
            return box.points(np.concatenate([np.insert(rim, main, end, axis=1) for end in (-1, 1)]))
    return box.corners


def _covered(box: Box, corners: Array, precision: float) -> list[Array]:
    """For each step of a moving box (K, N, 3), the bounds of what it covers of `box`, unless it only grazes it."""
    steps = np.concatenate([corners[:-1], corners[1:]], axis=1) if len(corners) > 1 else corners
    depths = np.minimum(steps.max(axis=1) - box.bounds[0], box.bounds[1] - steps.min(axis=1)).min(axis=1)
    shared = (Manifold.hull_points(step) ^ block(box.bounds) for step in steps[depths > precision])
    return [bounds_of(solid).round(5) for solid in shared if solid.volume() > solid.surface_area() * precision / 2]
