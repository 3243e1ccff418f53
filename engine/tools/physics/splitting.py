"""Where to cut a solid so that its halves are closer to convex."""

import numpy as np
from manifold3d import Manifold

from ...geometry.arrays import Array, unit
from ...geometry.hulls import Hull, area_vectors
from ...geometry.shells import half_edges
from ...geometry.solids import arrays_of

SAMPLES = 192
FACE_PLANES = 10
MAX_COMPONENTS = 6
OBLIQUE_PENALTY = 1.03
CLEAN = 0.55  # the share of the air that a clean cut takes out
BROAD = 0.12
STAND_OFF = 1e-6  # a cut along a face stays this share of the size outside it, and so leaves no skin


def split(solid: Manifold, hull: Hull, only_cleanly: bool) -> list[Manifold]:
    """Its separate lumps if it has a few, and otherwise the two sides of the best plane; or nothing.

    A clean cut takes most of the air out at once, as one between a panel and its knob does.
    """
    lumps = list(solid.decompose())
    if 1 < len(lumps) <= MAX_COMPONENTS:
        return lumps
    vertices, triangles = arrays_of(solid)
    size = float(np.ptp(hull.bounds, axis=0).max())
    points, normals, weights = _surface_samples(vertices[triangles])
    air = _air_in_front(points, normals, hull)
    hollow = np.flatnonzero(air > 100 * STAND_OFF * size)
    if not len(hollow):
        return []
    points, normals, air, weights = points[hollow], normals[hollow], air[hollow], weights[hollow]
    faces = np.column_stack([normals, (points * normals).sum(axis=1) + STAND_OFF * (size + 1)])
    enough = hull.volume - CLEAN * (hull.volume - solid.volume())
    planes = (*_broadest(faces, weights), _between_boxes(vertices[triangles], size))
    volumes = [_volume_in_hulls(vertices, triangles, plane) for plane in planes]
    if min(volumes) < enough:
        return _halves(solid, planes[int(np.argmin(volumes))])
    return [] if only_cleanly else _halves(solid, _best_plane(hull, faces, points, air, weights * np.sqrt(air)))


def _halves(solid: Manifold, plane: Array) -> list[Manifold]:
    return [half for half in solid.split_by_plane(tuple(plane[:3]), plane[3]) if not half.is_empty()]


def _volume_in_hulls(vertices: Array, triangles: Array, plane: Array) -> float:
    """Around the two sides of a plane. Their points are enough for that, and far cheaper than a cut."""
    heights, edges = vertices @ plane[:3] - plane[3], half_edges(triangles)
    below, above = edges[(heights[edges[:, 0]] < 0) & (heights[edges[:, 1]] >= 0)].T
    shares = heights[below] / (heights[below] - heights[above])
    rim = vertices[below] + shares[:, None] * (vertices[above] - vertices[below])
    sides = (np.concatenate([vertices[side], rim]) for side in (heights < 0, heights >= 0))
    return float(sum(Manifold.hull_points(points).volume() for points in sides if len(points) > 3))


def _broadest(planes: Array, weights: Array) -> Array:
    """Of the samples' planes, those that hold a good share of the area."""
    _, first, groups = np.unique(planes.round(4) + 0.0, axis=0, return_index=True, return_inverse=True)
    shares = np.bincount(groups.ravel(), weights) / weights.sum()
    return np.asarray(planes[[first[n] for n in np.argsort(-shares, kind="stable")[:1] if shares[n] > BROAD]])


def _between_boxes(corners: Array, size: float) -> Array:
    """The plane across an axis that leaves the two smallest boxes. It finds a panel that is ribbed or rounded."""
    lows, highs = corners.min(axis=1), corners.max(axis=1)
    best = np.inf, np.array([1.0, 0, 0, lows[0, 0]])
    for axis in range(3):
        cuts = (np.unique(lows[:, axis])[:, None] + np.array([-1, 1]) * STAND_OFF * (size + 1)).ravel()
        volumes = np.zeros(len(cuts))
        for sign, starts in ((1, lows[:, axis]), (-1, -highs[:, axis])):
            order = np.argsort(starts, kind="stable")
            extents = np.maximum.accumulate(highs[order]) - np.minimum.accumulate(lows[order])
            sides = extents[np.searchsorted(starts[order], sign * cuts) - 1]
            sides[:, axis] = sign * cuts - starts.min()
            volumes += np.where(sides[:, axis] > size / 500, sides.prod(axis=1), np.inf)
        if np.min(volumes) < best[0]:
            best = np.min(volumes), np.append(np.eye(3)[axis], cuts[np.argmin(volumes)])
    return best[1]


def _best_plane(hull: Hull, faces: Array, points: Array, air: Array, hollowness: Array) -> Array:
    (low, high), normals = hull.bounds, faces[:, :3]
    middles = np.column_stack([np.eye(3), (low + high) / 2])
    # Across the way in which the hollow's normals fan out: through the axis of a bore, or the middle of an arc.
    fanned = normals - np.average(normals, axis=0, weights=hollowness)
    axes = np.concatenate([np.eye(3), np.linalg.eigh((fanned.T * hollowness) @ fanned)[1].T[1:]])
    heart = np.average(points + normals * air[:, None] / 2, axis=0, weights=hollowness)
    through_heart, along_faces = np.column_stack([axes, axes @ heart]), faces[_spread_over(hollowness, FACE_PLANES)]
    planes = np.concatenate([middles[np.argsort(low - high, kind="stable")], through_heart, along_faces])
    scores = _hollowness_left(planes, points, normals) @ hollowness
    scores *= np.where(np.abs(planes[:, :3]).max(axis=1) > 0.9999, 1, OBLIQUE_PENALTY)
    reach = hull.points @ planes[:, :3].T - planes[:, 3]
    scores[np.minimum(reach.max(axis=0), -reach.min(axis=0)) < 10 * STAND_OFF * (high - low).max()] = np.inf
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


def _air_in_front(points: Array, normals: Array, hull: Hull) -> Array:
    """How far each point is from the hull, along its normal."""
    vertices, triangles, vectors = hull.points, hull.triangles, hull.area_vectors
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
