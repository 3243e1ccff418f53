"""Mass, centre of mass and inertia of the solid that a mesh stands for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...asset.assembly import Assembly
from ...asset.instances import Instance
from ...asset.materials import material_for
from ...geometry.arrays import Array
from ...geometry.graph import components
from ...geometry.mesh import Mesh
from ...geometry.shells import area_vectors, half_edges
from ...geometry.solids import SMALL_HOLES, arrays_of, solid_of
from ...substrate.cache import Cache
from ...substrate.workspace import Workspace

# Simulators refuse a moving body that is lighter or smaller than about this.
LEAST_MASS = 1e-6
LEAST_MOMENT = 1e-13
LEAST_MOMENT_SHARE = 1e-5
BOX_DENSITY = 300  # kg/m³: most of a part's box is air
NEGLIGIBLE = 0.005  # a detail that would change its part's mass by less weighs as the main material


@dataclass(frozen=True, eq=False)
class Inertial:
    mass: float
    center: Array
    inertia: Array  # 3x3, about the centre

    def transformed(self, matrix: Array) -> "Inertial":
        rotation = matrix[:3, :3]
        return Inertial(self.mass, rotation @ self.center + matrix[:3, 3], rotation @ self.inertia @ rotation.T)

    def weighing(self, mass: float) -> "Inertial":
        mass = max(mass, LEAST_MASS)
        inertia = self.inertia * (mass / self.mass)
        return Inertial(mass, self.center, inertia + np.eye(3) * LEAST_MOMENT * (mass < self.mass))

    def about(self, point: Array) -> Array:
        arm = self.center - point
        return np.asarray(self.inertia + self.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm)))

    def principal(self) -> tuple[Array, Array]:
        """The principal moments, and the rotation whose columns are their axes."""
        moments, axes = np.linalg.eigh(self.inertia)
        return moments, axes * np.sign(np.linalg.det(axes))


def speck(center: Array) -> Inertial:
    return Inertial(LEAST_MASS, center, np.eye(3) * LEAST_MOMENT * 2)


def box_inertial(instance: Instance) -> Inertial:
    """A guess for a part that is not built yet: its box, evenly filled."""
    box = instance.box
    mass, spreads = instance.part.mass or max(BOX_DENSITY * box.volume, LEAST_MASS), box.half**2 / 3
    return Inertial(mass, box.center, mass * box.axes @ np.diag(spreads.sum() - spreads) @ box.axes.T)


def combined(inertials: Sequence[Inertial]) -> Inertial:
    mass = sum(each.mass for each in inertials)
    center = np.sum([each.mass * each.center for each in inertials], axis=0) / mass
    return Inertial(mass, center, np.sum([each.about(center) for each in inertials], axis=0))


def world_inertials(workspace: Workspace, assembly: Assembly) -> dict[str, Inertial]:
    """Each instance's at rest, with the masses that the design states."""
    inertials, instances = by_density(workspace, assembly), assembly.instances
    stated = {name: instance.part.mass for name, instance in instances.items() if instance.part.mass}
    left = (assembly.design.mass or 0) - sum(stated.values())
    others = sum(inertial.mass for name, inertial in inertials.items() if name not in stated)
    share = left / others if left > 0 and others else 1.0
    weighed = {name: each.weighing(stated.get(name, share * each.mass)) for name, each in inertials.items()}
    return {name: _as_stated(each, instances[name]) for name, each in weighed.items()}


def _as_stated(measured: Inertial, instance: Instance) -> Inertial:
    part = instance.part
    if not part.center_of_mass:
        return measured
    stated = Inertial(measured.mass, np.array(part.center_of_mass), np.array(part.inertia or np.eye(3)))
    stated = stated.transformed(instance.matrix)
    return stated if part.inertia else Inertial(measured.mass, stated.center, measured.inertia)


def by_density(workspace: Workspace, assembly: Assembly) -> dict[str, Inertial]:
    """Each instance's at rest, as a solid of its materials."""
    inertials, shared = {}, dict[tuple[str, str], Inertial]()
    for name, instance in assembly.instances.items():
        if (mesh := assembly.meshes.get(name)) is None:
            inertials[name] = speck(instance.box.center)
            continue
        if (key := (instance.part.name, mesh.digest)) not in shared:
            densities = [material_for(assembly.design, instance.part, region).density for region in mesh.region_names]
            shared[key] = inertial_of(workspace, mesh, densities)
        inertials[name] = shared[key].transformed(instance.matrix)
    return inertials


def inertial_of(workspace: Workspace, mesh: Mesh, densities: Sequence[float]) -> Inertial:
    """In the mesh's frame, given the density of each of its regions."""
    cache, key = Cache(workspace, "physics"), ("mass", mesh.digest, list(densities))
    moments = cache.arrays(key, lambda: {"moments": _weighted_moments(mesh, np.array(densities, float))})["moments"]
    mass, middle = float(moments[3, 3]), mesh.bounds.mean(axis=0)
    if mass <= 0:
        return speck(middle)
    offset = moments[:3, 3] / mass
    # An inertia made from a positive covariance meets the triangle inequality, even after rounding.
    spreads, axes = np.linalg.eigh(moments[:3, :3] - mass * np.outer(offset, offset))
    spreads = np.maximum(spreads, max(LEAST_MOMENT, LEAST_MOMENT_SHARE * spreads.max()))
    return Inertial(max(mass, LEAST_MASS), middle + offset, axes @ np.diag(spreads.sum() - spreads) @ axes.T)


def _weighted_moments(mesh: Mesh, densities: Array) -> Array:
    """The density that covers most of the surface fills whatever the regions of other densities don't enclose."""
    corners, middle = mesh.vertices[mesh.triangles], mesh.bounds.mean(axis=0)
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    values, groups = np.unique(densities[mesh.regions], return_inverse=True)
    main = int(np.bincount(groups, areas).argmax())
    remaining, total = solid_of(mesh).manifold, np.zeros((4, 4))
    least = NEGLIGIBLE * values[main] * remaining.volume()
    for group in (group for group in reversed(range(len(values))) if group != main):
        faces = _enclosing(mesh.vertices, mesh.triangles[groups == group], least / abs(values[group] - values[main]))
        if len(faces):
            region = solid_of(Mesh.flat_shaded(mesh.vertices, faces)).manifold
            inside, remaining = remaining.split(region)
            total += values[group] * _moments(*arrays_of(inside), middle)
    return np.asarray(total + values[main] * _moments(*arrays_of(remaining), middle))


def _enclosing(vertices: Array, triangles: Array, volume: float) -> Array:
    """Of the connected patches, those that are nearly closed around more than a volume. The rest are only paint."""
    patches = components(len(vertices), half_edges(triangles))[triangles[:, 0]]
    vectors = area_vectors(vertices, triangles)
    volumes = np.bincount(patches, (vectors * (vertices[triangles[:, 0]] - vertices[patches])).sum(axis=1)) / 3
    openings = np.linalg.norm([np.bincount(patches, column) for column in vectors.T], axis=0)
    closed = openings < SMALL_HOLES * np.bincount(patches, np.linalg.norm(vectors, axis=1))
    return np.asarray(triangles[(closed & (np.abs(volumes) > volume))[patches]])


def _moments(vertices: Array, triangles: Array, origin: Array) -> Array:
    """4x4: the integral of p pᵀ over the solid, for p = (x, y, z, 1) from `origin`, summed over tetrahedra."""
    corners = np.zeros((len(triangles), 4, 4))
    corners[:, :3, :3], corners[:, :, 3] = (vertices - origin)[triangles], 1
    weights = np.linalg.det(corners[:, :3, :3]) / 120
    rows = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
    return np.asarray((rows * weights[:, None, None]).reshape(-1, 4).T @ rows.reshape(-1, 4))
