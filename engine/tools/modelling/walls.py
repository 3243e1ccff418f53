"""Keeping a bore from opening its host's walls. Solids come in a frame whose Z is the bore's axis."""

import numpy as np
from manifold3d import CrossSection, Manifold

from ...geometry.solids import bounds_of
from .outlines import extruded, heights, offset, share_in

SOLID = 0.75  # the share of a pin's place that its host fills, unless it has a bore already


def side_openings(host: Manifold, outline: CrossSection, span: tuple[float, float], wall: float) -> int:
    """In how many places around a bore of that outline the host has no wall."""
    band = offset(outline, 2 * wall) - offset(outline, wall)
    return len((band - (host ^ extruded(band, *span)).project()).offset(-wall / 4).decompose())


def makes_hole(host: Manifold, cutter: Manifold) -> bool:
    """A new way through the host, or into a cavity of it, as a notch or a blind hole is not."""
    return bool((host - cutter.hull()).genus() > host.genus())


def within_one_wall(cutter: Manifold, path: Manifold, lump: Manifold, host: Manifold, clearance: float) -> Manifold:
    """What the pin reaches only by sliding along `path` is an obstruction, and is left for the checks to report."""
    bottom, top = heights(lump)
    spans = map(heights, (path ^ host).decompose())
    met = np.array([(bottom, top), *(span for span in spans if span[0] < top and span[1] > bottom)])
    low, high = met.min() - 2 * clearance, met.max() + 2 * clearance
    # A bore that is merely too tight ends at its cap.
    outline = lump.project()
    if not (hollow := (outline.hull() - outline).offset(-clearance)).is_empty():
        caps = [heights(cap) for cap in (host ^ extruded(hollow, low, high)).decompose()]
        low = max([low, *(cap[1] for cap in caps if cap[1] < bottom + clearance)])
        high = min([high, *(cap[0] for cap in caps if cap[0] > top - clearance)])
    cutter = cutter.trim_by_plane((0, 0, 1), low).trim_by_plane((0, 0, -1), -high)
    if share_in(host, extruded(outline.hull(), bottom, top)) >= SOLID:
        for slides in (heights(path)[1] > top + clearance, heights(path)[0] < bottom - clearance):
            cutter = _under_end_cap(cutter, lump, host, clearance) if slides else cutter
            cutter, lump, host = (solid.mirror((0, 0, 1)) for solid in (cutter, lump, host))
    return cutter


def _under_end_cap(cutter: Manifold, lump: Manifold, host: Manifold, clearance: float) -> Manifold:
    """The host's upper end stays closed, but for what passes through it at rest, as a piston's rod does."""
    (bottom, top), cap = heights(lump), 4 * clearance
    far = max(top, heights(cutter)[1]) + cap
    outside = extruded(lump.project().offset(-clearance), bottom, far) - host
    faces = [low for low, high in map(heights, outside.decompose()) if low > bottom + clearance and high > top]
    if not faces:
        return cutter
    passing = lump.trim_by_plane((0, 0, 1), min(faces) - (3 if top > min(faces) - cap else 1) * cap).project()
    around = CrossSection.square((4 * np.abs(bounds_of(cutter)[:, :2]).max(),) * 2, True)
    return cutter - extruded(around - offset(passing, 3 * clearance), min(faces) - cap, far)
