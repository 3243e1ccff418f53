"""An asset with its instances, joints and meshes in place: what checks, renders and exports read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Array
from ..geometry.bounds import bounds_around
from ..geometry.mesh import Mesh
from ..substrate.files import digest
from .design import Design, Joint, Loop
from .instances import Instance, expand_instances, expand_joints, expand_loops
from .materials import Material, material_for
from .overrides import Overrides
from .tolerances import RUNNING, TOUCHING, scale_for


@dataclass(frozen=True, eq=False)
class Assembly:
    design: Design
    instances: Mapping[str, Instance]
    joints: tuple[Joint, ...]  # between instances
    loops: tuple[Loop, ...]
    # By instance name, before the instance's matrix. Copies share one Mesh unless the engine cut them differently.
    # A part that has not been built has no entry.
    meshes: Mapping[str, Mesh]
    overrides: Overrides = field(default_factory=Overrides)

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

    @property
    def unbuilt(self) -> list[str]:
        """The instances that should have a mesh, and have none."""
        return [name for name, one in self.instances.items() if name not in self.meshes and not one.part.empty]

    @cached_property
    def flexible(self) -> list[str]:
        """The instances that bend. The root never does, which it can be only once the user has deleted its parent."""
        return [name for name, one in self.instances.items() if one.part.flexible and name != self.root]

    @property
    def rigid(self) -> "Assembly":
        """Without the flexible instances, which take no part in collisions, support or cuts."""
        return self._without_flexible if self.flexible else self

    @cached_property
    def _without_flexible(self) -> "Assembly":
        above = {joint.child: joint.parent for joint in self.joints if joint.child in self.flexible}
        kept = (joint for joint in self.joints if joint.child not in above)
        rigid = replace(
            self,
            instances={name: one for name, one in self.instances.items() if name not in above},
            joints=tuple(j.model_copy(update={"parent": above[j.parent]}) if j.parent in above else j for j in kept),
            meshes={name: mesh for name, mesh in self.meshes.items() if name not in above},
        )
        vars(rigid)["size"] = self.size  # and so the same tolerances
        return rigid

    def world_mesh(self, instance: str) -> Mesh:
        return self.meshes[instance].transformed(self.instances[instance].matrix)

    def materials(self, instance: str) -> list[Material]:
        """One for each region of its mesh."""
        mesh = self.meshes.get(instance)
        return [self.material(instance, region) for region in (mesh.region_names if mesh else ("",))]

    def material(self, instance: str, region: str = "") -> Material:
        """A person's mesh may also name another part's own material, or one of the person's looks."""
        looks, part = self.overrides.looks, self.instances[instance].part
        material = material_for(self.design, part, region)
        if region and region not in self.design.materials:
            if region in looks:
                return material.with_look(region, looks[region])
            shared = region.partition("-")[0]
            material = material_for(self.design, part, shared) if shared in self.design.materials else material
            material = self._unnamed_materials.get(shared, material)
        if material.wear:  # each mesh has maps of its own
            first, mesh = self.meshes.get(part.instance_names[0]), self.meshes.get(instance)
            owner = part.name if first and mesh and first.digest == mesh.digest else instance
            material = replace(material, name=f"{material.name}-{owner}")
        return material.with_look(material.name, looks[material.name]) if material.name in looks else material

    @cached_property
    def _unnamed_materials(self) -> dict[str, Material]:
        materials = (material_for(self.design, part) for part in self.design.parts)
        return {material.name: material for material in materials}

    def box_corners(self, name: str) -> Array:
        """(8, 3): the corners of the design's box for an instance, in the world at rest."""
        return self.instances[name].box.corners

    @cached_property
    def bounds(self) -> Array:
        """(2, 3): around all of the design's boxes."""
        return bounds_around(np.array([instance.box.corners for instance in self.instances.values()]))

    @cached_property
    def size(self) -> float:
        """The longest side."""
        return float(np.ptp(self.bounds, axis=0).max())

    @cached_property
    def floor(self) -> float:
        """The height of the meshes' lowest point."""
        rows = ((mesh.vertices, self.instances[name].matrix[2]) for name, mesh in self.meshes.items())
        return min((float((vertices @ row[:3]).min() + row[3]) for vertices, row in rows), default=0.0)

    @property
    def tolerance_scale(self) -> float:
        return scale_for(self.size)

    @property
    def tolerance(self) -> float:
        return TOUCHING * self.tolerance_scale

    @property
    def joint_gap(self) -> float:
        return RUNNING * self.tolerance_scale

    @cached_property
    def digest(self) -> str:
        meshes = {name: mesh.digest for name, mesh in self.meshes.items()}
        return digest(self.design.model_dump(), [joint.model_dump() for joint in self.joints], meshes)
