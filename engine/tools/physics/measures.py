"""The quantities that a requirement can name, on the meshes or, until there are any, on the design's boxes."""

import math
from collections.abc import Mapping

import numpy as np

from ...asset.phrases import listing
from ...asset.requirements import Requirement
from ...geometry.arrays import Array
from ...geometry.transforms import transformed
from ...motion.joint_tree import Range
from ...motion.mechanism import Mechanism, Pose
from ...motion.trajectory import trajectories_of
from ...substrate.errors import InputError
from ...substrate.workspace import Workspace
from ..flexible.skins import posed_vertices
from .mass import world_inertials
from .stability import stance_of

UNKNOWN = (-math.inf, math.inf)
_AROUND = np.array([(math.cos(angle), math.sin(angle), 0) for angle in np.linspace(0, math.tau, 180, endpoint=False)])
_FACES = np.array([[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 4, 5], [2, 3, 6, 7], [0, 2, 4, 6], [1, 3, 5, 7]])


class Measurer:
    """Each result is the least and the most that the quantity can be. With a workspace, the meshes make them equal."""

    def __init__(self, mechanism: Mechanism, workspace: Workspace | None) -> None:
        self._mechanism, self._assembly = mechanism, mechanism.assembly
        self._workspace = None if self._assembly.unbuilt else workspace

    def of(self, requirement: Requirement) -> Range:
        measure, names, values = requirement.measure or "", self._instances(requirement), self.pose(requirement)
        assembly, workspace, poses = self._assembly, self._workspace, self._mechanism.poses(values)
        if measure == "travel":
            spans = [float(np.ptp(self._travel(name))) for name in self._joints(str(requirement.joint))]
            return _exactly(min(spans))
        if measure == "count":
            return _exactly(len(names))
        if measure == "tilt":
            return _exactly(self._tilt(names, values))
        if measure == "mass" and workspace:
            return _exactly(
                sum(one.mass for name, one in world_inertials(workspace, assembly).items() if name in names)
            )
        if measure == "mass":
            return _exactly(assembly.design.mass) if assembly.design.mass and not requirement.part else UNKNOWN
        if measure == "triangles":
            meshes = (mesh for name, mesh in assembly.meshes.items() if name in names)
            return _exactly(sum(len(mesh.triangles) for mesh in meshes)) if workspace else UNKNOWN
        if measure == "stability":
            return _exactly(stance_of(workspace, assembly, poses).margin) if workspace else UNKNOWN
        if measure == "reach":
            ends = self._furthest(names, poses, _AROUND, bool(values))
            least, most = (ends - _AROUND @ assembly.instances[assembly.root].box.center).max(axis=1)
        else:
            kind, axis = measure[:-2], np.eye(3)["xyz".index(measure[-1])]
            high, low = self._furthest(names, poses, np.array([axis, -axis]), bool(values)).T
            least, most = {"size": high + low, "max": high, "min": -low[::-1]}[kind]
        return float(least), float(most)

    def pose(self, requirement: Requirement) -> dict[str, float]:
        """The drivers' values, within their limits."""
        mechanism, values = self._mechanism, {}
        for written, value in requirement.pose.items():
            for motion in map(mechanism.motions.__getitem__, self._joints(written)):
                if mechanism.joints[motion.source].passive or not motion.multiplier:
                    raise InputError(f"{written} is moved by a linkage: name its driver in `pose`")
                lower, upper = self._travel(motion.joint.name)
                own = {"lower": lower, "upper": upper}[value] if isinstance(value, str) else value
                values[motion.source] = min(max(own, lower), upper) / motion.multiplier
        return {name: value for name, value in mechanism.with_requirements(values).items() if value}

    def _travel(self, joint: str) -> Range:
        return self._mechanism.travel(joint)

    def _joints(self, written: str) -> list[str]:
        moving = self._mechanism.motions
        copies = (name for name in moving if name.rpartition("_")[0] == written and name.rpartition("_")[2].isdigit())
        if not (names := [written] if written in moving else list(copies)):
            raise InputError(f"no moving joint is named {written[:60]}; there are {listing(moving, 12) or 'none'}")
        return names

    def _instances(self, requirement: Requirement) -> list[str]:
        instances = self._assembly.instances
        if not (names := [n for n, one in instances.items() if requirement.part in (None, n, one.part.name)]):
            raise InputError(f"no part is named {str(requirement.part)[:60]}")
        return names

    def _furthest(self, names: list[str], poses: Mapping[str, Array], directions: Array, moved: bool) -> Array:
        """(2, directions): how far these instances reach along each, at least and at most."""
        if self._workspace:
            placed = posed_vertices(self._workspace, self._assembly, poses)
            reached = [(placed[name] @ directions.T).max(axis=0) for name in names if name in placed]
            return np.tile(np.max(reached, axis=0) if reached else 0 * directions[:, 0], (2, 1))
        ends = []
        for name in names:
            along = transformed(self._assembly.box_corners(name), poses[name]) @ directions.T
            # A mesh touches each face of its box somewhere, but need not reach a corner.
            known = np.stack([along[_FACES].min(axis=1).max(axis=0), along.max(axis=0)])
            ends.append(known + np.array(UNKNOWN)[:, None] if moved and name in self._assembly.flexible else known)
        return np.asarray(np.max(ends, axis=0))

    def _tilt(self, names: list[str], values: Mapping[str, float]) -> float:
        """The most that any of them leans: on the way to the pose or, with none, as each driver moves."""
        mechanism, root, uprights = self._mechanism, self._assembly.root, [1.0]
        for name in dict.fromkeys(map(mechanism.body_of.__getitem__, names)):
            times = np.linspace(0, 1, 33)
            ways = [
                way for driver in mechanism.drivers_between(name, root) for way in trajectories_of(mechanism, driver)
            ]
            poses: list[Pose] = [{joint: times * value for joint, value in values.items()}] if values else []
            for pose in poses or [{**way.held, way.driver: times * way.end} for way in ways]:
                uprights.append(float(mechanism.relative(name, root, pose)[..., 2, 2].min()))
        return math.acos(max(min(uprights), -1))


def _exactly(value: float) -> Range:
    return value, value
