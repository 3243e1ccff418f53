"""Distances between a design's boxes, at rest and as one joint moves."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from ..asset.assembly import Assembly
from ..asset.design import Joint
from ..asset.tolerances import ROUNDING
from ..geometry.arrays import Array
from ..geometry.bounds import bounds_gaps, meeting_pairs
from ..geometry.boxes import Box
from ..geometry.graph import components, groups
from ..geometry.transforms import IDENTITY, transformed
from ..motion.joint_tree import JointTree, Motion
from ..motion.mechanism import Mechanism
from ..motion.trajectory import trajectories_of

_SHARES = np.linspace(0, 1, 13)
_GRID = np.array(list(product((-0.8, -0.4, 0, 0.4, 0.8), repeat=3)))
_FACE_MIDDLES = np.vstack([np.eye(3), -np.eye(3)])


class BoxLayout:
    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self.mechanism = assembly, Mechanism(assembly)
        self.boxes = {name: instance.box for name, instance in assembly.instances.items()}
        self.bodies = JointTree(assembly.rigid).bodies
        self.touching, self.running = assembly.tolerance + ROUNDING, assembly.joint_gap + ROUNDING
        self._stack = cache(lambda *names: Box.stack([self.boxes[name] for name in names]))
        self.travel, self.sweep = cache(lambda motion: self.mechanism.travel(motion.joint)), cache(self._sweep)

    def body(self, instance: str) -> list[str]:
        return self.bodies[self.mechanism.body_of[instance]]

    def is_built(self, instance: str) -> bool:
        return all(name in self.assembly.meshes for name in self.body(instance))

    def _sweep(self, motion: Motion) -> tuple[Array, Array]:
        """(2, K) values, from rest to each end of the travel, and the joint's matrix for each."""
        values = np.outer(self.travel(motion), _SHARES)
        return values, motion.at(values)

    def touching_groups(self, names: list[str]) -> list[list[str]]:
        """The first group has the first name."""
        if len(names) == 1:
            return [names]
        boxes = self._stack(*names)
        pairs = meeting_pairs(boxes.bounds, self.touching)
        links = pairs[boxes[pairs[:, 0]].gaps(boxes[pairs[:, 1]]) <= self.touching]
        return [[names[index] for index in group] for group in groups(components(len(names), links))]

    def is_held(self, names: Sequence[str], others: Sequence[str], matrices: Array = IDENTITY[None]) -> Array:
        """For each matrix that moves `names`: whether any of them is within a running gap of the others."""
        held = np.zeros(matrices.shape[:-2], bool)
        for name in names:
            held |= self._is_near(self.boxes[name], others, matrices)
            if held.all():
                break
        return held

    def _is_near(self, box: Box, others: Sequence[str], matrices: Array) -> Array:
        still, moved = self._stack(*others), box.transformed(matrices.reshape(-1, 4, 4))
        poses, near = np.nonzero(bounds_gaps(moved.bounds[:, None], still.bounds) <= self.running)
        close = poses[moved[poses].gaps(still[near]) <= self.running]
        return np.bincount(close, minlength=len(moved.center)).reshape(matrices.shape[:-2]) > 0

    def meets_own_body(self, instance: str, bounds: Array) -> bool:
        """Whether bounds in an instance's own frame are near the box of another that is fixed to it."""
        others = [name for name in self.body(instance) if name != instance]
        return bool(others and self._is_near(Box.filling(bounds), others, self.assembly.instances[instance].matrix))

    def rides_on_parent(self, instance: str, bounds: Array) -> bool:
        """Whether they stay near the boxes of its parent body throughout its joint's travel."""
        box = Box.filling(bounds).transformed(self.assembly.instances[instance].matrix)
        carriers = self.mechanism.chain(instance)[-1:]
        return any(self._is_near(box, self.body(m.joint.parent), self.sweep(m)[1]).all() for m in carriers)

    def nearest(self, names: Sequence[str], others: Sequence[str], matrix: Array = IDENTITY) -> tuple[float, str, str]:
        """The gap and names of the nearest two boxes, once `names` have moved."""
        still, found = Box.stack([self.boxes[name] for name in others]), []
        for name in names:
            moved = self.boxes[name].transformed(matrix)
            gaps = np.maximum(moved.gaps(still), bounds_gaps(moved.bounds, still.bounds))
            found.append((float(gaps.min()), name, others[int(gaps.argmin())]))
        return min(found)

    def distance_to_axis(self, instance: str, origin: Array, axis: Array) -> float:
        """From the instance's body."""
        return float(Box.along_line(origin, axis).gaps(self._stack(*self.body(instance))).min())

    def span(self, instance: str, axis: Array) -> tuple[float, float]:
        """Of the instance's body along an axis."""
        heights = self._stack(*self.body(instance)).corners @ axis
        return float(heights.min()), float(heights.max())

    def share_inside(self, motion: Motion, value: float) -> float:
        """Of the child body's largest box, in any box of the parent body."""
        box = max((self.boxes[name] for name in self.body(motion.joint.child)), key=lambda box: box.volume)
        box, parent = box.transformed(motion.at(value)), self.body(motion.joint.parent)
        near = np.flatnonzero(bounds_gaps(box.bounds, self._stack(*parent).bounds) == 0)
        inside = [self.boxes[parent[index]].distances(box.points(_GRID)) == 0 for index in near]
        return float(np.any(inside, axis=0).mean())

    def lowest(self, driver: Joint) -> tuple[float, str, float]:
        """The least height of all that a driver moves, the body that gets there, and the driver's value."""
        mechanism, found = self.mechanism, [(math.inf, driver.child, 0.0)]
        bodies = {body for motion in mechanism.moved_by([driver.name]) for body in mechanism.carried[motion.joint.name]}
        for way, body in product(trajectories_of(mechanism, driver), sorted(bodies)):
            matrices = way.matrices(body, self.assembly.root, _SHARES)
            points = np.concatenate([self._outer_points(name) for name in self.body(body)])
            heights = (matrices[:, 2, :3] @ points.T).min(axis=-1) + matrices[:, 2, 3]
            found.append((float(heights.min()), body, way.end * float(_SHARES[heights.argmin()])))
        return min(found)

    def _outer_points(self, name: str) -> Array:
        """Its vertices or, until it is built, the middles of its box's faces: a wheel lacks the corners."""
        if mesh := self.assembly.meshes.get(name):
            return transformed(mesh.vertices, self.assembly.instances[name].matrix)
        return self.boxes[name].points(_FACE_MIDDLES)
