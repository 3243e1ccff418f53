"""`tipping`: a floor-standing asset whose centre of mass, at rest, is not over its feet."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from manifold3d import CrossSection

from ...asset.finding import Caused, Finding
from ...asset.materials import material_for
from ...asset.phrases import millimetres, place
from ...collision.scene import Scene
from ...geometry.arrays import Array, point_of
from ...geometry.mesh import Mesh
from ...geometry.shells import area_vectors
from ...geometry.solids import arrays_of, solid_of
from ...geometry.transforms import transformed

FOOT_HEIGHT = 3.0  # in tolerances: what comes this near the lowest point stands on the floor
MAX_LIFT = 0.05  # as a share of its height: an asset that starts higher above the floor isn't standing on it


def find_tipping(scene: Scene) -> Iterator[Caused]:
    assembly = scene.assembly
    if assembly.design.mounting != "floor" or len(scene.shapes) < len(assembly.instances):
        return
    floor = min(shape.box[0, 2] for shape in scene.shapes.values())
    if floor > max(MAX_LIFT * assembly.bounds[1, 2], scene.joint_gap):
        return
    masses, centres, feet = {}, [], []
    for name, instance in assembly.instances.items():
        mesh = assembly.meshes[name]
        volume, *centre = scene.remembered(float, ("volume", mesh.digest), partial(_volume_and_centre, mesh))
        # Each region counts by its share of the surface.
        areas = np.bincount(mesh.regions, np.linalg.norm(area_vectors(mesh.vertices, mesh.triangles), axis=1))
        densities = [material_for(assembly.design, instance.part, region).density for region in mesh.region_names]
        masses[name] = volume * float(np.average(densities[: len(areas)], weights=areas))
        centres.append(transformed(np.array([centre]), instance.matrix)[0])
        vertices = transformed(mesh.vertices, instance.matrix)
        feet.append(vertices[vertices[:, 2] <= floor + FOOT_HEIGHT * scene.tolerance, :2])
    points = np.concatenate(feet)
    if not len(points) or sum(masses.values()) <= 0:
        return
    middle = np.average(centres, axis=0, weights=list(masses.values()))
    beyond = _distance_outside(points, middle[:2], scene.tolerance)
    if beyond > scene.tolerance:
        standing = tuple(name for name, foot in zip(assembly.instances, feet, strict=True) if len(foot))
        message = (
            f"The asset would tip over: its centre of mass, at {place(middle)}, is {millimetres(beyond)} outside what "
            "it stands on. Widen or weight the base, or set the design's mounting to wall or handheld."
        )
        yield (
            None,
            Finding(
                code="tipping",
                severity="warning",
                parts=standing,
                message=message,
                location=point_of(middle),
                agent="build",
            ),
        )


def _volume_and_centre(mesh: Mesh) -> list[float]:
    vertices, triangles = arrays_of(solid_of(mesh).manifold)
    origin = mesh.bounds.mean(axis=0)
    corners = vertices[triangles] - origin
    volumes = (area_vectors(vertices, triangles) * corners[:, 0]).sum(axis=1) / 3
    centre = origin + volumes @ corners.sum(axis=1) / 4 / max(volumes.sum(), 1e-30)
    return [float(volumes.sum()), *centre.tolist()]


def _distance_outside(points: Array, point: Array, tolerance: float) -> float:
    """From the convex hull of points in a plane; 0 inside it."""
    pad = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]]) * tolerance / 20  # a point or a line has a hull too
    hull = np.asarray(CrossSection.hull_points((points[:, None] + pad).reshape(-1, 2)).to_polygons()[0])
    edges, offsets = np.roll(hull, -1, axis=0) - hull, point - hull
    if (edges[:, 0] * offsets[:, 1] >= edges[:, 1] * offsets[:, 0]).all():
        return 0.0
    along = np.clip((offsets * edges).sum(axis=1) / (edges**2).sum(axis=1), 0, 1)
    return float(np.linalg.norm(offsets - along[:, None] * edges, axis=1).min())
