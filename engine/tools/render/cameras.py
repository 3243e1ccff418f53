"""Where the camera stands, and how it is zoomed so that the asset just fills the picture."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...geometry.arrays import Array

DISTANCE = 3.4  # in longest sides: a short telephoto, which keeps parallel edges nearly parallel
FILL = 0.87
CLOSE_FILL = 0.45  # a detail needs its surroundings


class Angle(NamedTuple):
    azimuth: float  # degrees from the front (-Y) towards +X
    elevation: float


VIEW_NAMES = ("front three-quarter", "front", "right", "rear three-quarter", "back", "left", "above", "below")
OTHER_ANGLES = (
    Angle(0, 8), Angle(90, 10), Angle(-145, 24), Angle(165, 12), Angle(-70, 14), Angle(-20, 66), Angle(-32, -32),
)  # fmt: skip
PART_VIEW_NAMES = ("front three-quarter", "rear three-quarter", "front left, from above", "below")
OTHER_PART_ANGLES = (Angle(-145, 24), Angle(-55, 52), Angle(125, -35))


def hero_angle(extents: Array) -> Angle:
    """Three-quarters from the front: higher over a flat asset, and further round a deep one."""
    width, depth, height = np.maximum(extents, 1e-9)
    azimuth = np.interp(depth / width, (0.3, 1.0, 2.5), (30, 35, 52))
    elevation = np.interp(height / max(width, depth), (0.15, 0.8, 2.0), (34, 22, 14))
    return Angle(round(float(azimuth)), round(float(elevation)))


def camera_axes(angle: Angle) -> Array:
    """3x3, in columns: to its right, up, and back from the asset."""
    azimuth, elevation = math.radians(angle.azimuth), math.radians(angle.elevation)
    right = np.array([math.cos(azimuth), math.sin(azimuth), 0])
    back = np.array([right[1] * math.cos(elevation), -right[0] * math.cos(elevation), math.sin(elevation)])
    return np.column_stack([right, np.cross(back, right), back])


def framed_camera(angle: Angle, points: Array, focus: Array | None = None) -> dict[str, Any]:
    """A camera that holds all the points, which are of an asset scaled to about one unit, or zooms in on some."""
    bounds = np.array([points.min(axis=0), points.max(axis=0)])
    matrix = np.eye(4)
    matrix[:3, :3] = camera_axes(angle)
    matrix[:3, 3] = bounds.mean(axis=0) + matrix[:3, 2] * DISTANCE * max(np.ptp(bounds, axis=0).max(), 1e-3)
    local = ((points if focus is None else focus) - matrix[:3, 3]) @ matrix[:3, :3]
    image = local[:, :2] / -local[:, 2:]
    span = max(np.ptp(image, axis=0).max(), 1e-2) / (FILL if focus is None else CLOSE_FILL)
    centre = (image.min(axis=0) + image.max(axis=0)) / 2
    covered = np.ptp(image, axis=0) / span if focus is None else np.ones(2)
    return {
        "matrix": matrix.round(7).tolist(),
        "focal_length": round(float(1 / span), 7),  # in picture widths
        "shift": (centre / span).round(7).tolist(),
        "coverage": covered.round(4).tolist(),  # of the picture's width and height, centred
        # The lights go round with the camera, and dip with it so that an underside is lit too.
        "light_turn": [
            math.radians(max(15 - angle.elevation, 0)) if angle.elevation < 0 else 0.0,
            0.0,
            math.radians(angle.azimuth),
        ],
    }
