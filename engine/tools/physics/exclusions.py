"""The pairs of instances between which a simulator should look for no contact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...collision.broad_phase import Pair, pairs_that_can_meet, reach
from ...collision.scene import Scene
from ...collision.unproved import Unproved, unproved_pairs
from ...geometry.arrays import Array
from ...geometry.bounds import bounds_around, grown, meet, point_bounds
from ...geometry.convex_distance import separations
from ...geometry.transforms import IDENTITY, transformed
from ...motion.mechanism import Mechanism
from ...motion.trajectory import trajectories_of
from ...substrate.workspace import Workspace
from .primitives import Collider

POSES = 9  # along each trajectory
MARGIN = 0.02  # of the asset's size: for joints that overshoot their limits, and for engines that grow shapes


@dataclass(frozen=True)
class Contacts:
    excluded: list[Pair] = field(default_factory=list)  # instances
    kept: list[Pair] = field(default_factory=list)  # bodies that can meet, with none of their instances excluded
    hidden: list[Pair] = field(default_factory=list)  # bodies that collide, whose colliders are too coarse to show it
    ungated: list[Pair] = field(default_factory=list)  # likewise, that may collide when a `requires` is ignored


def contacts_of(workspace: Workspace, mechanism: Mechanism, colliders: Mapping[str, Sequence[Collider]]) -> Contacts:
    """Bodies that the sweeps have proved clear are excluded.

    Other instances keep their contact if their colliders are apart wherever the meshes are known to be.
    """
    assembly = mechanism.assembly
    points = {
        name: [transformed(collider.hull.points, assembly.instances[name].matrix) for collider in own]
        for name, own in colliders.items()
        if own
    }
    members = {body: found for body, names in mechanism.bodies.items() if (found := [n for n in names if n in points])}
    if len(members) < 2:
        return Contacts()
    bounds = {name: bounds_around(np.concatenate(own)) for name, own in points.items()}
    boxes = {
        body: grown(np.array([bounds[n] for n in names]), MARGIN * assembly.size) for body, names in members.items()
    }
    unproved = {frozenset(entry.pair): entry for entry in unproved_pairs(Scene(workspace, assembly))}
    contacts = Contacts()
    for pair in pairs_that_can_meet(mechanism, boxes):
        own, other = (members[body] for body in pair)
        close = [(own[a], other[b]) for a, b in _near(mechanism, pair, boxes)]
        if entry := unproved.get(frozenset(pair)):
            poses = _clear_poses(mechanism, pair, entry)
            close = [(a, b) for a, b in close if _touch(points[a], points[b], poses, assembly.tolerance / 10)]
            (contacts.hidden if entry.collides else contacts.ungated).extend([pair] if close else [])
            contacts.kept.extend([] if close else [pair])
        contacts.excluded.extend(close)
    return contacts


def _near(mechanism: Mechanism, pair: Pair, boxes: Mapping[str, Array]) -> list[list[int]]:
    if len(boxes[pair[0]]) == len(boxes[pair[1]]) == 1:
        return [[0, 0]]
    own, other = (reach(mechanism, boxes[b], chain) for b, chain in zip(pair, mechanism.branches(*pair), strict=True))
    return list(np.argwhere(meet(own[:, None], other)).tolist())


def _clear_poses(mechanism: Mechanism, pair: Pair, entry: Unproved) -> Array:
    drivers = [] if entry.collides else mechanism.drivers_between(*pair)
    trajectories = [trajectory for driver in drivers for trajectory in trajectories_of(mechanism, driver)]
    return np.concatenate([IDENTITY[None], *(each.matrices(*pair, np.linspace(0, 1, POSES)) for each in trajectories)])


def _touch(moving: Sequence[Array], still: Sequence[Array], poses: Array, gap: float) -> bool:
    boxes = np.array([point_bounds(points) for points in still])
    for points in moving:
        posed = transformed(points, poses)
        for other, near in zip(still, meet(boxes[:, None], point_bounds(posed), gap), strict=True):
            if count := int(near.sum()):
                sets = np.broadcast_to(other.T, (count, *other.T.shape)), posed[near].transpose(0, 2, 1)
                if (separations(*sets, np.full(count, gap))[0] < gap).any():
                    return True
    return False
