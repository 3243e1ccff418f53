"""A wire that passes sideways through a wire or a sheet. Rays miss wires, so their outlines are compared instead."""

from itertools import product

import numpy as np
from manifold3d import CrossSection, Manifold

from ..geometry.arrays import Array
from ..geometry.transforms import into_frame, transformed
from .shapes import Shape
from .thin_walls import THIN, is_thin_along, thin_passage

SURROUNDINGS = 6.0  # in tolerances, each way


def wire_slip(
    mover: Shape, obstacle: Shape, point: Array, poses: tuple[Array, Array, Array], tolerance: float
) -> tuple[float, Array] | None:
    """`point`, in the mover's rest frame, is near both bodies at the second of three poses.

    Gives the share of the way from the first pose to the last at which they meet, and where.
    """
    start, here, end = (transformed(point[None], pose)[0] for pose in poses)
    length = float(np.linalg.norm(end - start))
    if length < tolerance / 100:
        return None
    frame, reach = into_frame((end - start) / length, here), SURROUNDINGS * tolerance
    behind = transformed(start[None], frame)[0]
    rays = (mover.manifold, point, frame[2, :3] @ poses[1][:3, :3]), (obstacle.manifold, here, frame[2, :3])
    if np.linalg.norm(behind[:2]) > tolerance:
        return None
    if not any(is_thin_along(solid, place, way, tolerance) for solid, place, way in rays):
        return None
    around = Manifold.cube((2 * reach,) * 3, center=True)
    solids = mover.at(frame @ poses[1]) ^ around, obstacle.at(frame) ^ around
    if not any(solid.project().offset(-THIN * tolerance / 2).is_empty() for solid in solids):
        return None
    moving, standing = (_outline(solid, reach) for solid in solids)
    # A tip that only flicks past comes free with a sideways shift of one tolerance.
    if any((moving.translate(shift) ^ standing).is_empty() for shift in product((-tolerance, 0, tolerance), repeat=2)):
        return None
    x, y = min((polygon.mean(axis=0) for polygon in (moving ^ standing).to_polygons()), key=lambda xy: xy @ xy)
    own, other = (thin_passage(solid, np.array([x, y, -reach]), np.array([x, y, reach]), tolerance) for solid in solids)
    if own is None or other is None:
        return None
    meets, leaves = other[0] - own[1] - behind[2], other[1] - own[0] - behind[2]
    if meets + leaves < 0 or leaves > length:
        return None
    return max(float(meets), 0.0) / length, transformed(np.array([[x, y, other[0] - reach]]), np.linalg.inv(frame))[0]


def _outline(solid: Manifold, reach: float) -> CrossSection:
    """Seen along Z, without what runs along the motion, such as a floor."""
    return solid.project() - solid.slice(-0.99 * reach) - solid.slice(0.99 * reach)
