"""`bbox`: a part that misses the box that the design gives it."""

import numpy as np

from ...asset.design import Part
from ...asset.finding import Finding
from ...asset.phrases import millimetres, spans, vector
from ...asset.tolerances import BOX_MISS, ROUNDING
from ...geometry.arrays import Array
from ...geometry.mesh import Mesh


def check_box(part: Part, mesh: Mesh, tolerance_scale: float = 1.0) -> Finding | None:
    wanted, found = part.box.bounds, mesh.bounds
    shifts, growths = found.mean(axis=0) - wanted.mean(axis=0), np.ptp(found, axis=0) - np.ptp(wanted, axis=0)
    errors, tolerance = np.maximum(np.abs(shifts), np.abs(growths)), BOX_MISS * tolerance_scale
    axes = np.flatnonzero(errors > tolerance + ROUNDING).tolist()
    if not axes:
        return None
    faults = [
        f"it spans {spans(found, [axis])} and should span {spans(wanted, [axis])} "
        f"(centre off by {millimetres(shifts[axis])}, extent by {millimetres(growths[axis])})"
        for axis in axes
    ]
    message = f"{part.name} misses its box by more than {millimetres(tolerance)}: {'; '.join(faults)}."
    message += _box_hint(part, found, tolerance)
    return Finding(
        code="bbox", severity="error", parts=(part.name,), message=message, depth=float(errors.max()), mend=(part.name,)
    )


def _box_hint(part: Part, found: Array, tolerance: float) -> str:
    extents, wanted = np.ptp(found, axis=0), np.array(part.world_extents)
    if np.abs(extents - wanted).max() <= tolerance:
        return f" The size is right: move it by {vector(np.array(part.world_xyz) - found.mean(axis=0))}."
    if np.abs(np.sort(extents) - np.sort(wanted)).max() <= tolerance:
        return " The extents are right but on the wrong axes: it is turned."
    for factor in (0.5, 2, 100, 1000):
        if np.abs(extents / factor - wanted).max() <= tolerance:
            return f" It is {factor} times its size: world_extents are full lengths, in metres."
    return " Every protrusion counts towards the box."
