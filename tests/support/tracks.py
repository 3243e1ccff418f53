"""Mechanisms that run on tracks, with real grooves."""

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold
from opentopos.engine.geometry.tracks import Track
from opentopos.engine.geometry.transforms import transformed
from opentopos.tests.support.mechanisms import X, Z, assemble, box, cylinder, joint

CORNER = ((0, 0, 0.1), (0.5, 0, 0.1), (0.5, 0.5, 0.1))
S_CURVE = ((0, -0.1, 0.02), (0, -0.1, 0.25), (0, 0, 0.25), (0, 0, 0.45))
OVERHEAD = ((0, 0, 0), (0, 0, 2.3), (0, 2.6, 2.3))


def along(points, bend, axis, width, low, high):
    """A band around a path, between two heights along its axis."""
    track = Track(points, bend, axis)
    line, headings = track.at(np.union1d(track.joins, np.linspace(0, track.length, 160)))
    side = 1e-5 * np.column_stack([-np.sin(headings), np.cos(headings)])
    band = CrossSection([np.vstack([line - side, (line + side)[::-1]])]).offset(width / 2, JoinType.Round, 2, 16)
    return Manifold.extrude(band.simplify(2e-5), high - low).translate((0, 0, low)).transform(track.frame[:3])


def cart(obstacle=None, **changes):
    rail = along(CORNER, 0.2, Z, 0.04, -0.1, -0.001)
    run = {"path": CORNER, "bend": 0.2, **changes}
    return assemble(
        "cart",
        {"Rail": rail + obstacle if obstacle else rail, "Cart": box((0.05, -0.03, 0.1), (0.15, 0.03, 0.14))},
        [joint("run", "Rail", "Cart", "path", **{"origin": (0.1, 0, 0.1), "axis": Z, "limit": (0, 0.7), **run})],
    )


def _cheeks(points, bend, groove, half, low, high):
    cheek = box((half, *low), (half + 0.02, *high)) - along(points, bend, X, groove, half - 0.01, half + 0.012)
    return cheek + cheek.mirror(X) + box((-half - 0.02, low[0], low[1] - 0.02), (half + 0.02, high[0], low[1] + 0.001))


def tambour(slats=14, groove=0.008, **changes):
    """At rest its last slats are already round the first bend."""
    frame = _cheeks(S_CURVE, 0.04, groove, 0.2, (-0.12, 0.01), (0.03, 0.47))
    slat = box((-0.21, -0.1025, 0.021), (0.21, -0.0975, 0.036))
    run = {"path": S_CURVE, "bend": 0.04, "mimic": {"joint": "run_0"}, "dynamics": {"kind": "holds"}, **changes}
    return assemble(
        "tambour",
        {"Frame": frame, "Slat": slat},
        [joint("run", "Frame", "Slat", "path", (0, -0.1, 0.0285), X, (0, 0.2), **run)],
        part_fields={"Slat": {"instances": [{"along": 0.017 * number} for number in range(slats)]}},
        mounting="wall",
    )


def sectional_door(obstacle=None):
    """Four panels, each on two rollers 5 cm from its edges."""
    frame = _cheeks(OVERHEAD, 0.35, 0.042, 1.0, (-0.05, -0.03), (2.65, 2.35))
    panel = box((-0.998, -0.015, 0.015), (0.998, 0.015, 0.485))
    for height in (0.05, 0.45):
        panel += cylinder((-1.01, 0, height), (1.01, 0, height), 0.02)
    run = {"path": OVERHEAD, "bend": 0.35, "trail_xyz": (0, 0, 0.45), "mimic": {"joint": "lift_0"}}
    return assemble(
        "door",
        {"Frame": frame + obstacle if obstacle else frame, "Panel": panel},
        [joint("lift", "Frame", "Panel", "path", (0, 0, 0.05), X, (0, 2.1), **run)],
        part_fields={"Panel": {"instances": [{"translation": (0, 0, 0.5 * number)} for number in range(4)]}},
        mounting="wall",
    )


def off_path(joint, point, pose):
    return joint.carriage.track.locate(transformed(np.array(point), pose))[1]
