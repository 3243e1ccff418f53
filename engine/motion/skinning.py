"""How a flexible instance follows its ties: bones, and each vertex's weights on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..geometry.arrays import Array, Point, unit
from ..geometry.transforms import IDENTITY, frame_along, transformed

INFLUENCES = 4  # bones for each vertex, as game engines allow
SHORTEST = 1e-3  # of its length at rest, below which a bone is not squeezed

Poses = Mapping[str, Array]  # each instance's motion from rest; a missing one is at rest


class Bone(NamedTuple):
    """It rides on an instance. One with a `target` also turns and stretches, to keep its tail on that instance."""

    tie: str
    head: Point
    target: str | None = None
    tail: Point | None = None

    @property
    def frame(self) -> Array:
        """In the world at rest: at its head, with Z towards its tail."""
        along = unit(np.subtract(self.tail, self.head)) if self.tail else IDENTITY[2, :3]
        return frame_along(along, np.array(self.head))

    def motion(self, poses: Poses) -> Array:
        """4x4, from rest; or a stack of them, for poses that are stacks."""
        own = poses.get(self.tie, IDENTITY)
        if not (self.target and self.tail):
            return own
        reached = transformed(np.array(self.tail), np.linalg.inv(own) @ poses.get(self.target, IDENTITY))
        before, after = np.subtract(self.tail, self.head), reached - self.head
        scale = np.maximum(np.linalg.norm(after, axis=-1) / np.linalg.norm(before), SHORTEST)[..., None, None]
        # Two half turns make the shortest swing from one direction to the other.
        along, middle = unit(before), unit(unit(before) + unit(after) + 1e-9 * self.frame[:3, 0])
        swing = (2 * middle[..., None] * middle[..., None, :] - np.eye(3)) @ (2 * np.outer(along, along) - np.eye(3))
        stretch = np.tile(IDENTITY, (*after.shape[:-1], 1, 1))
        stretch[..., :3, :3] = swing @ (np.eye(3) + (scale - 1) * np.outer(along, along))
        stretch[..., :3, 3] = self.head - stretch[..., :3, :3] @ self.head
        return np.asarray(own @ stretch)


class Anchor(NamedTuple):
    """A bone, or one end of one that stretches, as a child of the instance that holds it there."""

    tie: str
    frame: Array
    bone: Bone


@dataclass(frozen=True, eq=False)
class Skin:
    vertices: Array  # in the world at rest
    bones: tuple[Bone, ...]
    weights: Array  # (V, bones): each row sums to 1

    def posed(self, poses: Poses) -> Array:
        """The vertices, in the world."""
        motions = np.array([bone.motion(poses)[:3].ravel() for bone in self.bones])
        blended = (self.weights @ motions).reshape(-1, 3, 4)
        return np.asarray(np.einsum("vij,vj->vi", blended[:, :, :3], self.vertices) + blended[:, :, 3])

    @cached_property
    def anchors(self) -> list[Anchor]:
        """For formats with no constraints, where only keys stretch a bone: without keys, each end stays on its tie."""
        tails = [
            Anchor(bone.target, frame_along(bone.frame[:3, 2], np.array(bone.tail)), bone)
            for bone in self.bones
            if bone.target
        ]
        return [*(Anchor(bone.tie, bone.frame, bone) for bone in self.bones), *tails]

    @cached_property
    def anchor_weights(self) -> Array:
        heads, tails = self.weights.copy(), []
        for column, bone in enumerate(self.bones):
            if bone.tail:
                span = np.subtract(bone.tail, bone.head)
                tails.append(heads[:, column] * ((self.vertices - bone.head) @ span / (span @ span)).clip(0, 1))
                heads[:, column] -= tails[-1]
        return limited(np.column_stack([heads, *tails]))

    @cached_property
    def tie_weights(self) -> dict[str, Array]:
        """For formats whose only bones are bodies."""
        ties = np.array([anchor.tie for anchor in self.anchors])
        return {tie: self.anchor_weights[:, ties == tie].sum(axis=1) for tie in dict.fromkeys(ties.tolist())}


def limited(weights: Array) -> Array:
    """At most INFLUENCES in a row. The next largest is taken off them all, so a weight fades out and never jumps."""
    kept = weights.clip(0)
    if kept.shape[1] > INFLUENCES:
        kept = kept * (1 + 1e-6 * np.arange(kept.shape[1]))  # so that equal weights don't all vanish
        kept = (kept - np.partition(kept, -INFLUENCES - 1, axis=1)[:, -INFLUENCES - 1, None]).clip(0)
    kept[kept < 1e-4 * kept.max(axis=1, keepdims=True)] = 0
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def influences(weights: Array) -> tuple[Array, Array]:
    """(V, INFLUENCES) columns and their weights, largest first. An unused place has column 0."""
    padded = np.pad(weights, ((0, 0), (0, INFLUENCES)))
    columns = np.argsort(-padded, axis=1, kind="stable")[:, :INFLUENCES]
    strongest = np.take_along_axis(padded, columns, 1)
    return np.where(strongest > 0, columns, 0), strongest
