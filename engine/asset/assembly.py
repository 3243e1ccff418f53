"""An asset with its instances, joints and meshes in place: what checks, renders and exports read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.arrays import Array
from ..geometry.mesh import Mesh
from ..substrate.files import digest
from .design import Design, Joint, Loop
from .instances import Instance, expand_instances, expand_joints, expand_loops

FULL_TOLERANCE_SIZE = 0.2


@dataclass(frozen=True, eq=False)
class Assembly:
    design: Design
    instances: Mapping[str, Instance]
    joints: tuple[Joint, ...]  # between instances
    loops: tuple[Loop, ...]
    # By instance name, before the instance's matrix. Copies share one Mesh unless the engine cut them differently.
    # A part that has not been built has no entry.
    meshes: Mapping[str, Mesh]

    @classmethod
    def of(
        cls,
        design: Design,
        part_meshes: Mapping[str, Mesh] | None = None,
        joints: Sequence[Joint] | None = None,
        source: str = "design.json",
    ) -> "Assembly":
        instances = expand_instances(design)
        built = part_meshes or {}
        return cls(
            design,
            instances,
            expand_joints(design, source) if joints is None else tuple(joints),
            expand_loops(design, source),
            {name: built[instance.part.name] for name, instance in instances.items() if instance.part.name in built},
        )

    @cached_property
    def root(self) -> str:
        children = {joint.child for joint in self.joints}
        return next(name for name in self.instances if name not in children)

    def world_mesh(self, instance: str) -> Mesh:
        return self.meshes[instance].transformed(self.instances[instance].matrix)

    def box_corners(self, name: str) -> Array:
        """(8, 3): the corners of the design's box for an instance, in the world at rest."""
        instance = self.instances[name]
        signs = np.array([[x, y, z] for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
        corners = np.array(instance.part.world_xyz) + signs * instance.part.world_extents
        return np.asarray(corners @ instance.matrix[:3, :3].T + instance.matrix[:3, 3])

    @cached_property
    def bounds(self) -> Array:
        """(2, 3): around all of the design's boxes."""
        corners = np.concatenate([self.box_corners(name) for name in self.instances])
        return np.array([corners.min(axis=0), corners.max(axis=0)])

    @cached_property
    def tolerance_scale(self) -> float:
        """What every distance in a check is multiplied by, so that small assets are held to finer limits."""
        return float(np.clip(np.ptp(self.bounds, axis=0).max() / FULL_TOLERANCE_SIZE, 1e-3, 1.0))

    @cached_property
    def digest(self) -> str:
        meshes = {name: mesh.digest for name, mesh in self.meshes.items()}
        return digest(self.design.model_dump(), [joint.model_dump() for joint in self.joints], meshes)
