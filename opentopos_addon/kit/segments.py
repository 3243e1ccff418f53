"""How many straight segments stand for a curve: as few as keep within a chord error that suits the asset's size."""

import math

import numpy as np

from .arguments import Array, unit

RELATIVE_ERROR = 1 / 1250  # of the asset's size: about a pixel where it fills 1200
MAX_ERROR = 0.0004  # within a running clearance, so that a pin of any size turns in its bore
MAX_STEPS = 1024  # in a full circle
WIDEST_TURN = np.cos(np.radians(46))  # over one segment
_WIDEST_TINY_TURN = np.cos(np.radians(92))  # an edge rounded by about a pixel is one smoothly shaded strip
_SHADING_ERROR = np.radians(5)

_asset_size = 1.0


def set_asset_size(size: float) -> None:
    global _asset_size
    _asset_size = size


def chord_error() -> float:
    return min(_asset_size * RELATIVE_ERROR, MAX_ERROR)


def short_length() -> float:
    """Segments that turn by WIDEST_TURN can stand for a curve only if they are no longer than this."""
    return 10 * chord_error()


def arc_steps(radius: float, angle: float, widest_degrees: float) -> int:
    # A curve far larger than the asset will be scaled down, or is a slip of units.
    step = 2 * math.acos(max(1 - chord_error() / min(radius, 4 * _asset_size), 0))
    return max(1, math.ceil(angle / np.clip(step, math.tau / MAX_STEPS, math.radians(widest_degrees)) - 1e-4))


def quarter_steps(radius: float) -> int:
    """Fewer than three would not be shaded as a curve, so there are four, which `kept_rings` can halve."""
    steps = arc_steps(radius, math.pi / 2, 45)
    return 4 if steps < 3 else steps


def circle_steps(radius: float) -> int:
    """A multiple of four, so that a circle reaches its box."""
    return 4 * arc_steps(radius, math.pi / 2, 45 if radius < short_length() else 30)


def sphere_steps(radius: float) -> int:
    """Its triangles grow with the square of this, and a unit sphere is often drawn to be scaled."""
    return min(circle_steps(min(radius, _asset_size / 2)), MAX_STEPS // 4)


def kept_rings(rings: Array, normals: Array, closed: bool, error: float) -> Array:
    """Which rings (R, N, 3) the surface needs, to keep its box, its creases, its shading, and its shape to `error`.

    `normals` is (2, R, N, 3): just before each ring, and just after it. Douglas-Peucker, on all spans at once.
    """
    if closed:
        rings, normals = np.r_[rings, rings[:1]], np.concatenate([normals, normals[:, :1]], axis=1)
    before, after = normals
    keep = (np.abs(before - after) > 0.05).any(axis=(1, 2))
    keep[[0, -1, *rings.min(axis=1).argmin(axis=0), *rings.max(axis=1).argmax(axis=0)]] = True
    while len(dropped := np.flatnonzero(~keep)):
        kept = np.flatnonzero(keep)
        spans = np.searchsorted(kept, dropped)
        first, last = kept[spans - 1], kept[spans]
        chords, offsets = rings[last] - rings[first], rings[dropped] - rings[first]
        squares = _dot(chords, chords)
        shares = np.clip(_dot(offsets, chords) / np.maximum(squares, 1e-30), 0, 1)
        distances = np.linalg.norm(offsets - shares * chords, axis=2) / error
        shading = np.linalg.norm(unit(after[first] + shares * (before[last] - after[first])) - after[dropped], axis=2)
        twists = np.abs(_dot(np.diff(chords, axis=1), after[dropped, 1:])) / (4 * error)
        widest = np.where(squares < (3 * error) ** 2, _WIDEST_TINY_TURN, WIDEST_TURN)
        is_wide = _dot(after[first], before[last]) < widest
        # Shading matters less on a short segment.
        allowed = np.where(squares[..., 0] < (10 * error) ** 2, 2, 1) * _SHADING_ERROR
        misfits = np.maximum(distances, shading / allowed).max(axis=1)
        failing = np.isin(spans, spans[(misfits > 1) | is_wide.any(axis=(1, 2)) | (twists > 1).any(axis=(1, 2))])
        if not failing.any():
            break
        # A span is split where it fits worst or, if that is within the error, in the middle.
        middles = (shares * (1 - shares)).mean(axis=(1, 2))
        order = np.argsort(-np.where(misfits > 1, misfits, middles)[failing], kind="stable")
        keep[dropped[failing][order][np.unique(spans[failing][order], return_index=True)[1]]] = True
    return np.flatnonzero(keep[: len(keep) - closed])


def _dot(first: Array, second: Array) -> Array:
    return np.asarray(np.einsum("...i,...i", first, second)[..., None])
