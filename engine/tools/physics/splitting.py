"""Where to cut a solid so that its halves are closer to convex."""

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array, unit
from ...geometry.hulls import area_vectors
from ...geometry.solids import arrays_of, manifold_from

SAMPLES = 192
FACE_PLANES = 10
MAX_COMPONENTS = 6
OBLIQUE_PENALTY = 1.03
STAND_OFF = 1e-6  # a cut along a face stays this share of the size outside it, and so leaves no skin


def split(vertices: Array, triangles: Array) -> list[Manifold]:
    """Its separate lumps if it has a few, and otherwise the two sides of the best plane."""
    solid = manifold_from(vertices, triangles)
    lumps = list(solid.decompose())
    if 1 < len(lumps) <= MAX_COMPONENTS:
        return lumps
    plane = _best_plane(vertices, triangles, solid.hull())
    return [half for half in solid.split_by_plane(tuple(plane[:3]), plane[3]) if not half.is_empty()]


def _best_plane(vertices: Array, triangles: Array, hull: Manifold) -> Array:
    points, normals, weights = _surface_samples(vertices[triangles])
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    size = float((high - low).max())
    air = _air_in_front(points, normals, hull)
    air[air < 100 * STAND_OFF * size] = 0
    middles = np.column_stack([np.eye(3), (low + high) / 2])
    hollowness = weights * np.sqrt(air)
    if not hollowness.any():
        return np.asarray(middles[(high - low).argmax()])
    hollow = np.flatnonzero(air)
    points, normals, air, hollowness = points[hollow], normals[hollow], air[hollow], hollowness[hollow]
    faces = _spread_over(hollowness, FACE_PLANES)
    offsets = (points[faces] * normals[faces]).sum(axis=1) + STAND_OFF * (size + 1)
    # Across the way in which the hollow's normals fan out: through the axis of a bore, or the middle of an arc.
    fanned = normals - np.average(normals, axis=0, weights=hollowness)
    axes = np.concatenate([np.eye(3), np.linalg.eigh((fanned.T * hollowness) @ fanned)[1].T[1:]])
    heart = np.average(points + normals * air[:, None] / 2, axis=0, weights=hollowness)
    through_heart, along_faces = np.column_stack([axes, axes @ heart]), np.column_stack([normals[faces], offsets])
    planes = np.concatenate([middles[np.argsort(low - high, kind="stable")], through_heart, along_faces])
    scores = _hollowness_left(planes, points, normals) @ hollowness
    scores *= np.where(np.abs(planes[:, :3]).max(axis=1) > 0.9999, 1, OBLIQUE_PENALTY)
    reach = vertices @ planes[:, :3].T - planes[:, 3]
    scores[np.minimum(reach.max(axis=0), -reach.min(axis=0)) < 10 * STAND_OFF * size] = np.inf
    return np.asarray(planes[scores.argmin()])


def _surface_samples(corners: Array) -> tuple[Array, Array, Array]:
    """Points, normals and areas. Small faces get more than their share, or a bore in a large plate would get none."""
    vectors = area_vectors(corners)
    areas = np.linalg.norm(vectors, axis=1)
    chances = 0.7 * areas / areas.sum() + 0.3 * (areas > 1e-12 * areas.sum()) / len(areas)
    random = np.random.default_rng(0)
    faces = np.searchsorted(np.cumsum(chances), (np.arange(SAMPLES) + 0.5) / SAMPLES * chances.sum())
    points = (corners[faces] * random.dirichlet(np.ones(3), SAMPLES)[:, :, None]).sum(axis=1)
    return points, unit(vectors[faces]), areas[faces] / chances[faces]


def _spread_over(weights: Array, count: int) -> Array:
    return np.unique(np.searchsorted(np.cumsum(weights), (np.arange(count) + 0.5) / count * weights.sum()))


def _air_in_front(points: Array, normals: Array, hull: Manifold) -> Array:
    """How far each point is from the hull, along its normal."""
    vertices, triangles = arrays_of(hull)
    vectors = area_vectors(vertices[triangles])
    largest = np.argsort(-np.linalg.norm(vectors, axis=1), kind="stable")[:256]
    outwards = unit(vectors[largest])
    room = (vertices[triangles[largest, 0]] * outwards).sum(axis=1) - points @ outwards.T
    slopes = normals @ outwards.T
    distances = np.where(slopes > 1e-3, room / np.maximum(slopes, 1e-3), np.inf).min(axis=1)
    return np.asarray(np.clip(distances, 0, (vertices @ normals.T).max(axis=0) - (points * normals).sum(axis=1)))


def _hollowness_left(planes: Array, points: Array, normals: Array) -> Array:
    """(planes, samples): the share left of the widest space across which a sample faces another on its side.

    Slicing a tube into rings leaves it all. The root makes freeing one wall worth more than half freeing two.
    """
    ahead = (normals @ points.T - (normals * points).sum(axis=1)[:, None]).astype(np.float32)
    facing = np.maximum(np.minimum(ahead, ahead.T), 0)
    facing /= np.maximum(facing.max(axis=1, keepdims=True), 1e-9)
    above = planes[:, :3] @ points.T > planes[:, 3:]
    return np.asarray(np.sqrt((facing * (above[:, :, None] == above[:, None, :])).max(axis=2)))
