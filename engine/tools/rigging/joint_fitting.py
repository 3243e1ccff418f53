"""A joint's axis, from the geometry: guessed from nothing, or fitted where a model has said roughly where it is.

Each candidate has a cost for how unlikely it is. They are tried at a few poses, cheapest first, and pay for the travel
that they lack. `free_ranges` then finds the winner's limits exactly.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...asset.design import Joint, JointType
from ...collision.penetration import shared_volume
from ...collision.proximity import within
from ...collision.scene import Scene
from ...collision.shapes import Shape, boxes_of, chosen, triangles_of
from ...geometry.arrays import Array, cross, point_of
from ...geometry.bounds import bounds_around, meet, point_bounds
from ...geometry.solids import bounds_of, solid_of
from ...geometry.transforms import IDENTITY
from ...motion.joint_tree import Motion
from ...substrate.progress import checkpoint
from .features import PARALLEL, Pin, boxes_in, own_axes, pins_of

TRIED, OPEN = math.radians(90), math.radians(110)  # how far a hinge is tried, and how far a new one goes
STEPS = (0.03, 0.08, 0.17, 0.33, 0.5, 0.75, 1.0)
MAX_PIECES = 40  # of each body, that are searched for pins
DEEP = 0.3  # of its narrower side; what lies less deep in an opening is a door and not a drawer
# How far a stated axis may be from the one that is meant.
NEAR_ANGLE = math.cos(math.radians(20))
NEAR_SHARE = 0.1  # of the child's diagonal
BLOCKED, UNHELD, REVERSED, ASKEW = 3.0, 0.5, 2.2, 0.55  # costs
DOUBT = {"pin": 0.0, "centre": 0.3, "edge": 0.45, "direction": 0.45, "as stated": 0.55}


@dataclass(frozen=True, eq=False)
class _Candidate:
    feature: str
    type: JointType
    axis: Array
    origin: Array
    end: float
    cost: float = 0.0

    def at(self, values: float | Array) -> Array:
        joint = Joint.model_construct(name="", parent="", child="", type=self.type)
        return Motion.of(joint.model_copy(update={"axis": self.axis, "origin_xyz": self.origin}), "", 1).at(values)

    def distance_to(self, point: Array) -> float:
        return float(np.linalg.norm(cross(point - self.origin, self.axis)))


class JointFitter:
    """For one moving joint of the scene. Its child and its parent must have shapes."""

    def __init__(self, scene: Scene, name: str) -> None:
        mechanism, self._scene = scene.mechanism, scene
        motion = mechanism.motions[name]
        self._joint = joint = motion.joint
        self._own, self._holders = scene.bodies[joint.child], scene.bodies[mechanism.body_of[joint.parent]]
        # What moves with this joint, or before it, will not be where it is at rest.
        away = {motion.source, joint.requires.joint if joint.requires else ""}
        self._movers, self._obstacles = list[Shape](), list[Shape]()
        for body, shapes in scene.bodies.items():
            chain = mechanism.chain(body)
            if motion in chain:
                self._movers += shapes
            elif shapes is self._holders or away.isdisjoint(one.source for one in chain):
                self._obstacles += shapes
        self._axes = own_axes(triangles := triangles_of(self._own))
        self._core, self._whole = boxes_in(triangles, self._axes)
        self._centre, self._sides = self._core.mean(axis=0) @ self._axes, np.ptp(self._core, axis=0)
        self._size = float(np.linalg.norm(np.ptp(self._whole, axis=0)))
        self._around = point_bounds(self._axes @ triangles_of(self._holders), (0, 2))

    def guess(self, kind: JointType | None) -> tuple[Joint, str]:
        """With the feature that it was guessed from. Its limit is a usual one, which may not be free."""
        slides = list(self._slides()) if kind in (None, "prismatic") else []
        if kind == "prismatic":
            candidates = slides
        else:
            drawers = [replace(slide, cost=slide.cost + 0.2) for slide in slides if self._is_guided(slide)]
            candidates = [*self._likely_turns(kind), *drawers]
        best = self._best(candidates)
        limits = {"revolute": (0, OPEN), "prismatic": (0, best.end)}
        return self._as_joint(best, type=best.type, limit=limits.get(best.type))

    def fit(self) -> tuple[Joint, str]:
        """The joint on the nearest feature about which it is free to move."""
        joint, slides = self._joint, self._joint.type == "prismatic"
        axis, origin, (lower, upper) = np.array(joint.axis), np.array(joint.origin_xyz), joint.limit or (0, TRIED)
        end = max(lower, upper, key=abs)
        stated = _Candidate("as stated", joint.type, axis, origin, end if slides else min(max(end, -TRIED), TRIED))
        found, reach = [replace(stated, cost=ASKEW)], NEAR_SHARE * self._size + self._scene.joint_gap
        if slides:
            found += [replace(stated, feature="direction", axis=way) for way in self._axes]
        else:
            found += [*self._on_pins(), *(self._on_edges() if joint.limit else self._through_centre())]
            found += [replace(stated, axis=way) for way in self._axes]
        near = []
        for one in found:
            if abs(one.axis @ axis) > NEAR_ANGLE and one.distance_to(origin) < reach:
                cost = one.cost + DOUBT[one.feature] + one.distance_to(origin) / reach
                point = one.origin + one.axis * ((origin - one.origin) @ one.axis)
                near.append(
                    _Candidate(one.feature, joint.type, one.axis * np.sign(one.axis @ axis), point, stated.end, cost)
                )
        if joint.limit and not (lower and upper):
            near += [replace(one, axis=-one.axis, cost=one.cost + REVERSED) for one in near]
        return self._as_joint(self._best(near))

    def _as_joint(self, best: _Candidate, **more: object) -> tuple[Joint, str]:
        fields = {"axis": point_of(best.axis, 9), "origin_xyz": point_of(best.origin), **more}
        return self._joint.model_copy(update=fields), best.feature

    def _best(self, candidates: Iterable[_Candidate]) -> _Candidate:
        ranked = sorted(candidates, key=lambda one: round(one.cost, 6))
        best, least = ranked[0], math.inf
        for one in ranked:
            if one.cost >= least:
                break
            share = self._free_share(one)
            cost = one.cost + BLOCKED * (1 - share)
            if cost < least and (cost := cost + UNHELD * self._unheld_share(one, share)) < least:
                best, least = one, cost
        return best

    @cached_property
    def _shared_at_rest(self) -> float:
        return shared_volume(self._movers, self._obstacles, IDENTITY, self._scene.tolerance)

    def _is_blocked(self, matrix: Array) -> bool:
        """An overlap that was there at rest, such as a pin with no bore, doesn't count."""
        checkpoint()
        tolerance = self._scene.tolerance
        shared = shared_volume(self._movers, self._obstacles, matrix, tolerance)
        return shared > 1.03 * self._shared_at_rest + tolerance**3

    def _free_share(self, one: _Candidate) -> float:
        free = 0.0
        for share in STEPS:
            if self._is_blocked(one.at(share * one.end)):
                break
            free = share
        return free

    def _unheld_share(self, one: _Candidate, share: float) -> float:
        poses = one.at(np.array([0.4, 0.9]) * share * one.end)
        return float(1 - within(self._own, self._holders, poses, self._scene.joint_gap).mean())

    def _slides(self) -> Iterator[_Candidate]:
        """A drawer leaves by the side on which it stands proud."""
        for (index, axis), side in product(enumerate(self._axes), (0, 1)):
            sign = 2 * side - 1
            inset = sign * (self._around[side, index] - self._whole[side, index]) / self._size
            cost = 0.1 * abs(axis[2]) + 0.1 * (1 + math.tanh(5 * inset))
            yield _Candidate("direction", "prismatic", sign * axis, self._centre, 0.75 * self._sides[index], cost)

    def _is_guided(self, slide: _Candidate) -> bool:
        along = np.abs(self._axes @ slide.axis).argmax()
        across = np.delete(np.arange(3), along)
        if self._sides[along] < DEEP * self._sides[across].min():
            return False
        for index in across:
            sideways, play = replace(slide, axis=self._axes[index]), 0.1 * self._sides[index] + self._scene.joint_gap
            if all(any(self._is_blocked(sideways.at(sign * play * share)) for share in (0.3, 1)) for sign in (1, -1)):
                return True
        return False

    def _likely_turns(self, kind: JointType | None) -> Iterator[_Candidate]:
        outwards = self._centre - self._around.mean(axis=0) @ self._axes
        for one in (*self._on_pins(), *(self._through_centre() if kind == "continuous" else self._on_edges())):
            is_centred = one.distance_to(self._centre) < 0.1 * self._size
            cost = DOUBT[one.feature] + (self._oddness(one) if one.feature == "edge" else one.cost)
            if kind == "continuous" or (kind is None and is_centred and one.feature == "pin"):
                yield replace(one, type="continuous", cost=cost + 0.2 * (not is_centred))
                continue
            for axis in (one.axis, -one.axis):
                closes = cross(axis, self._centre - one.origin) @ outwards < 0
                yield replace(one, axis=axis, cost=cost + 0.3 * closes + is_centred * (one.feature == "pin"))

    def _oddness(self, edge: _Candidate) -> float:
        """A hinge is across from the handle; with none, at the back of a lid, or on the outer side of a door."""
        along, thin = np.abs(self._axes @ edge.axis).argmax(), self._sides.argmin()
        if along == thin:
            return 1.0
        index = 3 - along - thin
        way = self._axes[index] * np.sign(self._axes[index] @ (edge.origin - self._centre))
        cost = 0.1 * (1 - self._sides[along] / self._sides.max())
        cost += 0.15 * (1 - way[1]) if abs(self._axes[thin, 2]) > 0.7 else 0.2 * abs(way[2])
        cost += 0.03 * (way @ (self._centre - self._around.mean(axis=0) @ self._axes) < -self._scene.tolerance)
        # A hinge that stands off the parent itself holds nothing, whatever else is fixed to that for now.
        frame = self._scene.assembly.instances[self._joint.parent].box
        cost += 0.02 * (frame.distances(edge.origin) > self._scene.joint_gap)
        return float(cost + 0.5 * (1 + np.clip(3 * way @ self._handle / self._sides[index], -1, 1)))

    @cached_property
    def _handle(self) -> Array:
        """From the middle of the child to that of what stands out of its broad faces."""
        points, thin = np.concatenate([shape.arrays[0] for shape in self._own]), self._sides.argmin()
        levels, (low, high) = points @ self._axes[thin], self._core[:, thin]
        proud = points[np.abs(levels - levels.clip(low, high)) > self._scene.joint_gap]
        return np.asarray(bounds_around(proud).mean(axis=0) - self._centre) if len(proud) else np.zeros(3)

    def _on_edges(self) -> Iterator[_Candidate]:
        for index, axis in enumerate(self._axes):
            corners = {
                tuple(np.insert(corner, index, self._core[:, index].mean())): None
                for box in (self._core, self._whole)
                for corner in product(*np.delete(box, index, axis=1).T)
            }
            yield from (_Candidate("edge", "revolute", axis, corner @ self._axes, TRIED) for corner in corners)

    def _through_centre(self) -> Iterator[_Candidate]:
        """The axis across the two sides that are most alike comes first."""
        centre, sides = self._whole.mean(axis=0) @ self._axes, np.ptp(self._whole, axis=0)
        for index, axis in enumerate(self._axes):
            yield _Candidate("centre", "continuous", axis, centre, TRIED, np.ptp(np.delete(sides, index)) / self._size)

    def _on_pins(self) -> Iterator[_Candidate]:
        """Round features of either body that reach the other, each axis once."""
        gap, found = self._scene.joint_gap, list[_Candidate]()
        for shapes, others in ((self._own, self._holders), (self._holders, self._own)):
            for pin in self._pins(shapes, others):
                is_known = any(
                    abs(one.axis @ pin.axis) > PARALLEL and one.distance_to(pin.centre) < self._scene.tolerance
                    for one in found
                )
                if not is_known:
                    rod = pin.solid(gap)
                    if any(
                        (rod ^ other.manifold).volume()
                        for other in chosen(others, meet(boxes_of(others), bounds_of(rod)))
                    ):
                        found.append(_Candidate("pin", "revolute", pin.axis, pin.centre, TRIED))
        return iter(found)

    def _pins(self, shapes: list[Shape], others: list[Shape]) -> Iterator[Pin]:
        assembly, boxes = self._scene.assembly, boxes_of(others)
        pieces = (
            piece.transform(np.ascontiguousarray(assembly.instances[shape.name].matrix[:3]))
            for shape in shapes
            for piece in solid_of(assembly.meshes[shape.name]).pieces
        )
        near = [piece for piece in pieces if meet(boxes, bounds_of(piece), self._scene.joint_gap).any()]
        for piece in sorted((piece for piece in near if piece.num_vert() >= 16), key=lambda one: -one.volume())[
            :MAX_PIECES
        ]:
            checkpoint()
            yield from pins_of(piece)
